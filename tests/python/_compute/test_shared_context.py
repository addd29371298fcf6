"""Calls from several threads leave the process as they found it."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import matplotlib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import clustertrust as ct
from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._compute.threads import native_threads_off
from toc_data import blobs


def process_state():
    n_threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return list(warnings.filters), n_threads, matplotlib.rcParams["svg.fonttype"]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _several_native_threads():
    with threadpool_limits(2):
        yield


def test_the_first_thread_in_may_be_the_first_out():
    second_is_in, first_is_out = Event(), Event()

    def second():
        with restore_warning_filters, native_threads_off(), warnings.catch_warnings():
            second_is_in.set()
            first_is_out.wait(60)
            return blas_threads()

    before = process_state()
    with ThreadPoolExecutor(1) as pool:
        with restore_warning_filters, native_threads_off():
            with warnings.catch_warnings(action="ignore"):
                seen_by_second = pool.submit(second)
                second_is_in.wait(60)
            assert blas_threads() == {1}
        first_is_out.set()
    assert seen_by_second.result() == {1}
    assert process_state() == before


def test_the_users_own_limits_work_afterwards_from_any_thread():
    def limited():
        with threadpool_limits(1):
            return blas_threads()

    ct.TOC(2).fit(blobs()[0])
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == limited() == {1}


def test_an_error_restores_the_state():
    before = process_state()
    with pytest.raises(ZeroDivisionError), restore_warning_filters, native_threads_off():
        warnings.simplefilter("ignore") or 1 / 0
    assert process_state() == before


def test_concurrent_audits_and_pages_equal_serial_ones(tmp_path):
    X, labels = blobs((150, 100, 50))

    def page(number):
        return ct.audit(X, labels).to_html(tmp_path / f"{number}.html").read_text()

    expected, before = page("serial"), process_state()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(page, range(3))) == [expected] * 3
    assert process_state() == before
