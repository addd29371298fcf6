"""Temporary changes to the state of the whole process, made safe for concurrent calls."""

import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import wraps
from typing import Any


class SharedContext:
    """A context that the first thread to arrive enters, and the last to leave exits.

    With one each, threads would save and later restore each other's temporary state.
    """

    def __init__(self, make_context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make_context = make_context
        self._lock, self._stack, self._n_inside = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._stack.enter_context(self._make_context())
            self._n_inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._stack.close()

    def __call__[**P, Result](self, function: Callable[P, Result]) -> Callable[P, Result]:
        # Not contextlib's decorator, whose frame would be named as the source of each warning.
        @wraps(function)
        def inside(*arguments: P.args, **options: P.kwargs) -> Result:
            with self:
                return function(*arguments, **options)

        return inside


# scikit-learn and pandas use `catch_warnings`, which leaves filters behind when threads overlap,
# unless Python keeps the filters by thread.
restore_warning_filters = SharedContext(
    nullcontext if getattr(sys.flags, "context_aware_warnings", False) else warnings.catch_warnings
)
