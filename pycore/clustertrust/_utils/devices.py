"""The choice of device."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from clustertrust._compute.backend import Backend
from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.threads import native_threads_off, thread_count
from clustertrust._utils.messages import Message, Option, Term, message_of, warn
from clustertrust._utils.options import bad_option

# What the CPU must need before a GPU gains. They are estimates, not measurements.
COLD_START_SECONDS = 6  # importing torch, starting CUDA and loading kernels
WARM_START_SECONDS = 0.2

# No one command fits all: torch's default build has no CUDA on Windows, and elsewhere leaves out
# older cards and drivers.
CHOOSE_A_BUILD = Message(
    "the build of torch that fits this card and its driver, with the command from "
    "https://pytorch.org/get-started/locally/",
    Term("", r=" (in a Python of your own, named by RETICULATE_PYTHON)"),
)
OR_THE_CPU = Message(", or pass ", Option("device", "cpu"), ".")
REPLACE_TORCH = Message("Uninstall it, and install ", CHOOSE_A_BUILD, OR_THE_CPU)


def check_device(device: Any) -> str:
    """Refuse a device that is misspelt or absent."""
    if not (isinstance(device, str) and re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device)):
        raise bad_option("device", "'auto', 'cpu', 'cuda' or 'cuda:N'", device)
    if device.startswith("cuda"):
        if obstacle := _why_no_gpu():
            raise RuntimeError(Message(Option("device", device), " needs a GPU, but ", obstacle))
        if int(device.partition(":")[2] or 0) >= _gpu_count():
            raise RuntimeError(f"There is no {device}: use cuda:0 to cuda:{_gpu_count() - 1}.")
    return device


def run_on_device[Result](
    job: Callable[[Backend], Result], device: str, cpu_seconds: float
) -> Result:
    """Run `job(backend)` where `device` says. `cpu_seconds` estimates its cost on one core."""
    check_device(device)
    with native_threads_off():
        if device.startswith("cuda"):
            return _run_on_gpu(job, device)
        # A GPU that torch sees may be full, taken, too old for that torch, or lost in a fork.
        try:
            if device == "auto" and _gpu_gains(cpu_seconds / thread_count()):
                return _run_on_gpu(job, "cuda")
        except (RuntimeError, ImportError, OSError) as error:
            reason = message_of(error)
            reason = Message(reason.partition("\n")[0]) if "\n" in reason else reason
            warn(Message("The GPU could not be used, so the work goes on with the CPU: ", reason))
        return job(CpuBackend())


def _run_on_gpu[Result](job: Callable[[Backend], Result], device: str) -> Result:
    from clustertrust._compute import cuda

    try:
        return cuda.run(job, device)
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        cause = "CUDA error: no kernel image, since this build of torch does not support the card. "
        raise RuntimeError(Message(cause, REPLACE_TORCH)) from error


def _gpu_gains(cpu_seconds: float) -> bool:
    is_warm = sys.modules.get("torch") is not None and _has_started_cuda()
    if cpu_seconds < (WARM_START_SECONDS if is_warm else COLD_START_SECONDS):
        return False
    return is_warm or _finds_gpu()


@cache
def _finds_gpu() -> bool:
    """Cached, so that the advice is given once."""
    if not _has_driver() and "torch" not in sys.modules:
        return False  # not worth the seconds that importing torch takes
    obstacle = _why_no_gpu()
    if obstacle and _has_driver() and not _gpus_are_hidden():
        warn(Message("This machine has an NVIDIA driver, and a GPU could help, but ", obstacle))
    return obstacle is None


def _why_no_gpu() -> Message | None:
    """What keeps torch from a GPU, and the remedy."""
    if find_spec("torch") is None:
        return Message("torch is not installed. Install ", CHOOSE_A_BUILD, OR_THE_CPU)
    if _gpu_count() > 0:
        return None
    if _gpus_are_hidden():
        return Message("CUDA_VISIBLE_DEVICES hides them all. Unset it", OR_THE_CPU)
    if not _has_driver():
        return Message("no NVIDIA driver was found. Install the card's driver", OR_THE_CPU)
    import torch

    if not torch.backends.cuda.is_built():
        return Message("this build of torch has no CUDA. ", REPLACE_TORCH)
    return Message(
        f"torch sees none. It was built for CUDA {torch.version.cuda}. If nvidia-smi shows a card "
        "and a lower CUDA version, update the driver, or replace torch with ",
        CHOOSE_A_BUILD,
        OR_THE_CPU,
    )


def _has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def _gpus_are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def _has_started_cuda() -> bool:
    import torch  # waits, if another thread is halfway through this import

    return torch.cuda.is_initialized()


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
