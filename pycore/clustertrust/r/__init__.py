"""The one module that the R package calls. Only plain data crosses, and R counts from 1."""

import io
import platform
import sys
import warnings
from contextlib import redirect_stderr
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, TextIO

from clustertrust._compute.threads import thread_count
from clustertrust._version import __version__
from clustertrust.r import calls, incoming, outgoing, pictures
from clustertrust.r.wording import in_r_terms

NOTICE_OF_LONG_WORK = "will take about"


def call(name: str, arguments: dict[str, Any], is_watched: bool) -> dict[str, Any]:
    """Run a function of `calls` or `pictures`. What it raises or prints is for R to signal."""
    reply: dict[str, Any] = {"warnings": []}
    console, printed = sys.stderr, io.StringIO()

    def keep(message: Warning | str, *_: Any) -> None:
        text = in_r_terms(str(message))
        if NOTICE_OF_LONG_WORK in text:  # of no use once the work is over
            print(text, file=console, flush=True)
        elif text not in reply["warnings"]:
            reply["warnings"].append(text)

    stream: Any = _Terminal(console) if is_watched else printed
    with warnings.catch_warnings(), redirect_stderr(stream):
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("always", RuntimeWarning)
        warnings.showwarning = keep  # type: ignore[assignment]
        try:
            result = (vars(calls) | vars(pictures))[name](**incoming.decode(arguments or {}))
            reply["value"] = outgoing.encode(result)
        except Exception as error:
            reply["error"] = in_r_terms(str(error) or type(error).__name__)
            reply["error_type"] = type(error).__name__
    return reply | {"message": in_r_terms(printed.getvalue())}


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
