"""The one module that the R package calls. Only plain data crosses, and R counts from 1."""

import io
import platform
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from importlib.metadata import version
from importlib.util import find_spec
from threading import current_thread, main_thread
from typing import Any, TextIO

from clustertrust._compute.threads import thread_count
from clustertrust._utils.messages import LongWorkWarning, message_of
from clustertrust._version import __version__
from clustertrust.r import calls, incoming, outgoing, pictures


def call(
    name: str, arguments: dict[str, Any], is_watched: bool, show_notice: Callable[[Any], None]
) -> dict[str, Any]:
    """Run a function of `calls` or `pictures`. What it raises or prints is for R to signal."""
    reply: dict[str, Any] = {}
    warned: dict[str, Any] = {}
    printed = io.StringIO()

    def keep(warning: Warning, *_: Any) -> None:
        parts = outgoing.message(message_of(warning))
        # R can be called only on its own thread.
        if isinstance(warning, LongWorkWarning) and current_thread() is main_thread():
            show_notice(parts)
        else:
            warned.setdefault(str(warning), parts)

    stream: Any = _Terminal(sys.stderr) if is_watched else printed
    with warnings.catch_warnings(), redirect_stderr(stream):
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("always", RuntimeWarning)
        warnings.showwarning = keep  # type: ignore[assignment]
        try:
            result = (vars(calls) | vars(pictures))[name](**incoming.decode(arguments or {}))
            reply["value"] = outgoing.encode(result)
        except Exception as error:
            reply["error"] = outgoing.message(message_of(error))
            reply["lacks_library"] = isinstance(error, ModuleNotFoundError)
    return reply | {"warnings": [*warned.values()], "printed": printed.getvalue()}


def describe_python(libraries: list[str]) -> dict[str, Any]:
    """The interpreter, the versions of `libraries`, and the GPUs that torch sees."""
    gpus = []
    if find_spec("torch") is not None:
        import torch

        libraries = [*libraries, "torch"]
        gpus = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
    versions = {"clustertrust": __version__, "Python": platform.python_version()}
    return {
        "versions": versions | {name: version(name) for name in libraries},
        "threads": thread_count(),
        "gpus": gpus,
    }


class _Terminal:
    """R's console. Outside a real terminal it would not be shown progress bars."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def isatty(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
