"""The choice of device."""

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
from clustertrust._utils.messages import Message, Option, Term, warn
from clustertrust._utils.options import bad_option

# What the CPU must need before a GPU gains. They are estimates, not measurements.
COLD_START_SECONDS = 6  # importing torch, starting CUDA and loading kernels
WARM_START_SECONDS = 0.2
REMEDY = Message(
    Term(
        "Install a CUDA build of torch (pip install torch)", r="Run clustertrust_info(cuda = TRUE)"
    ),
    ", or pass ",
    Option("device", "cpu"),
    ".",
)


def check_device(device: Any) -> str:
    """Refuse a device that is misspelt or absent."""
    if not (isinstance(device, str) and re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device)):
        raise bad_option("device", "'auto', 'cpu', 'cuda' or 'cuda:N'", device)
    if device.startswith("cuda"):
        if find_spec("torch") is None:
            raise RuntimeError(
                Message(Option("device", device), " needs torch, which is not installed. ", REMEDY)
            )
        if _gpu_count() == 0:
            raise RuntimeError(
                Message(Option("device", device), " needs a GPU, but torch sees none. ", REMEDY)
            )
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
            reason = str(error).partition("\n")[0]
            warn(f"The GPU could not be used, so the work goes on with the CPU: {reason}")
        return job(CpuBackend())


def _run_on_gpu[Result](job: Callable[[Backend], Result], device: str) -> Result:
    from clustertrust._compute import cuda

    return cuda.run(job, device)


def _gpu_gains(cpu_seconds: float) -> bool:
    is_warm = sys.modules.get("torch") is not None and _has_started_cuda()
    if cpu_seconds < (WARM_START_SECONDS if is_warm else COLD_START_SECONDS):
        return False
    return is_warm or _finds_gpu()


@cache
def _finds_gpu() -> bool:
    """Cached, so that the advice is given once."""
    has_driver = shutil.which("nvidia-smi") is not None
    if not has_driver and "torch" not in sys.modules:
        return False  # not worth the seconds that importing torch takes
    if find_spec("torch") is not None and _is_cuda_build():
        return _gpu_count() > 0
    if has_driver:
        warn("This machine has an NVIDIA driver, and a GPU could speed this job up. " + REMEDY)
    return False


def _has_started_cuda() -> bool:
    import torch  # waits, if another thread is halfway through this import

    return torch.cuda.is_initialized()


def _is_cuda_build() -> bool:
    import torch

    return torch.backends.cuda.is_built()


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
