"""Independent jobs through joblib, so that a Dask cluster can run them with equal results."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._compute.threads import map_threads, thread_count
from clustertrust._utils.progress import progress


def run_jobs(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    description: str,
    *,
    use_threads: bool = True,
) -> list[Any]:
    """`function(*job)` for each job, on the active joblib backend or else in this process.

    Without `use_threads`, jobs in this process run one by one on the calling thread.
    """
    backend, configured_jobs = get_active_backend()
    parallel = Parallel(
        n_jobs=configured_jobs or (thread_count() if use_threads and len(jobs) > 1 else None),
        prefer="threads" if use_threads else None,
        return_as="generator",
    )

    def collect() -> list[Any]:
        # Arguments travel inside the call. joblib would leave bare ones on a single Dask worker,
        # and they would be lost with it.
        results = parallel(delayed(partial(_on_one_core, function, *job))() for job in jobs)
        return list(progress(results, description, len(jobs)))

    is_dask = type(backend).__name__ == "DaskDistributedBackend"
    with restore_warning_filters, _on_dask(backend) if is_dask else nullcontext():
        # BLAS's limit is shared by all threads, so it is held here until the last job has ended.
        return _on_one_core(collect)


@contextmanager
def _on_dask(backend: Any) -> Iterator[None]:
    """Raise for a job that Dask gives up, as when it kills each worker. joblib would wait on."""
    submit = backend.submit

    def submit_and_watch(batch: Any, callback: Callable[[Any], None]) -> Future[Any]:
        def pass_on_error(done: Future[Any]) -> None:
            if error := done.exception():
                callback(error)

        future = submit(batch, callback)
        future.add_done_callback(pass_on_error)
        return future

    backend.submit = submit_and_watch
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # on purpose: see `collect`
            yield
    finally:
        backend.submit = submit


def _on_one_core(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call with BLAS and OpenMP held to one thread, so that sums round alike everywhere."""
    return map_threads(lambda given: function(*given), [arguments])[0]
