"""The one way that kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile at first call, release the GIL and cache on disk. Options go to `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    compile_with = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compile_with(cache=True)(function)
    except RuntimeError:  # a read-only install with no writable home has nowhere to cache
        return compile_with()(function)
