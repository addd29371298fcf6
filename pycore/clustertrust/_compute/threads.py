"""One thread pool, over chunks that do not depend on the number of threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController

_this_thread = threading.local()
_usable_cores = cache(joblib.cpu_count)
_native_pools = cache(ThreadpoolController)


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
        with _native_pools().limit(limits=1):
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
            yield from _pool(os.getpid(), thread_count()).map(function, items)


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`imap_threads`, run to its end."""
    return list(imap_threads(function, items))


@cache
def _pool(process_id: int, n_threads: int) -> ThreadPoolExecutor:
    # Keyed by process: a fork inherits no threads, and R's forks skip Python's at-fork hooks.
    return ThreadPoolExecutor(n_threads, "clustertrust", initializer=_enter_pool)


def _enter_pool() -> None:
    _this_thread.in_pool = _this_thread.is_limited = True
    # OpenMP's limit belongs to the thread that sets it.
    _native_pools().select(user_api="openmp").limit(limits=1)
