import threading

import joblib
import pytest
from threadpoolctl import threadpool_info

from clustertrust._utils.jobs import run_jobs


@pytest.mark.parametrize("use_threads", [True, False])
def test_jobs_keep_their_order_and_get_one_core_each(use_threads):
    def job(number):
        return number, {pool["num_threads"] for pool in threadpool_info()}

    results = run_jobs(job, [(number,) for number in range(5)], "Test", use_threads=use_threads)
    assert results == [(number, {1}) for number in range(5)]


def test_jobs_without_threads_stay_on_the_calling_thread():
    idents = run_jobs(threading.get_ident, [(), ()], "Test", use_threads=False)
    assert idents == [threading.get_ident()] * 2


def test_jobs_follow_the_users_number_of_workers():
    with joblib.parallel_config(n_jobs=1):
        assert run_jobs(threading.get_ident, [(), ()], "Test") == [threading.get_ident()] * 2
