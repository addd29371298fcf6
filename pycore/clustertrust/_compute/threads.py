"""One thread pool, over chunks that do not depend on the number of threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import NamedTuple

import joblib
from threadpoolctl import OpenBLASController, ThreadpoolController, get_cached_controller

from clustertrust._compute.shared_context import SharedContext

_this_thread = threading.local()
_usable_cores = cache(joblib.cpu_count)


def thread_count() -> int:
    """Every usable core, unless OMP_NUM_THREADS says otherwise, as in scikit-learn."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return int(setting) if setting.isdecimal() and int(setting) > 0 else _usable_cores()


def chunks(length: int, size: int) -> list[slice]:
    """Consecutive slices of `size` items that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def native_threads_off() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, so that sums round alike and a fork cannot hang."""
    if getattr(_this_thread, "is_limited", False):  # setting the limit again would take time
        yield
        return
    _this_thread.is_limited = True
    try:
        with _process_limit, _native_pools().per_thread.limit(limits=1):
            yield
    finally:
        _this_thread.is_limited = False


def imap_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield `function(item)` in order, with BLAS and OpenMP held to one thread.

    A call from inside the pool runs in place. Ctrl-C drops the items that have not started.
    """
    if getattr(_this_thread, "in_pool", False):
        yield from map(function, items)
        return
    items = list(items)
    with native_threads_off():
        if len(items) == 1:
            yield function(items[0])
        else:
            yield from _pool(os.getpid(), thread_count()).map(partial(_run_task, function), items)


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`imap_threads`, run to its end."""
    return list(imap_threads(function, items))


@cache
def _pool(process_id: int, n_threads: int) -> ThreadPoolExecutor:
    # Keyed by process: a fork inherits no threads, and R's forks skip Python's at-fork hooks.
    return ThreadPoolExecutor(n_threads, "clustertrust")


def _run_task[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    _this_thread.in_pool = _this_thread.is_limited = True
    if (pools := _native_pools()) is not getattr(_this_thread, "limited_pools", None):
        pools.per_thread.limit(limits=1)  # for good, as the thread is ours
        _this_thread.limited_pools = pools
    return function(item)


class _NativePools(NamedTuple):
    """The loaded BLAS and OpenMP libraries, by what a limit on their threads applies to."""

    per_process: ThreadpoolController
    per_thread: ThreadpoolController


def _native_pools() -> _NativePools:
    # Looked up each time, since SciPy's and scikit-learn's libraries may load after a first call.
    return _split_by_scope(get_cached_controller())


@lru_cache(maxsize=1)
def _split_by_scope(pools: ThreadpoolController) -> _NativePools:
    # A library is selected if it meets any of these.
    shared = pools.select(
        threading_layer=["pthreads", "windows"], internal_api="flexiblas", prefix="vcomp"
    )
    paths = [pool.filepath for pool in pools.lib_controllers if pool not in shared.lib_controllers]
    return _NativePools(shared, pools.select(filepath=paths))


@SharedContext
@contextmanager
def _process_limit() -> Iterator[None]:
    # threadpoolctl ignores all threads but the first to set OpenBLAS's limit, until told
    # otherwise. Here one thread may set the limit and another restore it.
    OpenBLASController.clear_controlling_thread(force=True)
    limit = _native_pools().per_process.limit(limits=1)
    try:
        yield
    finally:
        OpenBLASController.clear_controlling_thread(force=True)
        limit.restore_original_limits()
        OpenBLASController.clear_controlling_thread()
