"""A pretend GPU. Its tensors lie on the CPU, but it refuses what CUDA would refuse or blur."""

from contextlib import nullcontext

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from clustertrust._compute import cuda
from clustertrust._compute.cuda.move import move, plain_step

GPU = torch.device("cuda:0")

PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "addmm", "addmm_", "einsum", "linear", "cdist"}
ATOMIC_SUMS = {"index_add", "scatter_add", "scatter_reduce", "index_put", "bincount", "cumsum"}
NEED_LONG_INDICES = {"scatter", "gather"}  # in the oldest torch that we support


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


class StrictGpu(TorchFunctionMode):
    """Inside it, a tensor made for `GPU` is an `OnGpu`, and so is all that comes of one."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        operands = tree_leaves((args, kwargs))
        on_gpu = [operand for operand in operands if isinstance(operand, OnGpu)]
        if on_gpu and function == torch.Tensor.device.__get__:
            return GPU
        if on_gpu and name == "cpu":
            return args[0].clone().as_subclass(torch.Tensor)
        if on_gpu:
            check(name, operands, on_gpu)
        stays_on_gpu = bool(on_gpu)
        if kwargs.get("device") is not None:
            stays_on_gpu, kwargs["device"] = torch.device(kwargs["device"]) == GPU, "cpu"
        result = function(*args, **kwargs)
        return tree_map_only(torch.Tensor, to_gpu, result) if stays_on_gpu else result


def to_gpu(tensor):
    return tensor.as_subclass(OnGpu)


def check(name, operands, on_gpu):
    kinds = {tensor.dtype for tensor in on_gpu}
    if name in ("numpy", "__array__"):
        raise TypeError("A tensor on the GPU was handed to NumPy.")
    if name in ("asarray", "as_tensor"):
        raise TypeError(f"{name} moves a tensor to the user's default device.")
    if any(type(one) in (np.ndarray, torch.Tensor) for one in operands):
        raise TypeError(f"{name} mixes arrays on the host and on the GPU.")
    if name in PRODUCTS and kinds != {torch.float64}:
        raise TypeError(f"{name} needs float64: TF32 blurs float32, and CUDA lacks integers.")
    if name.rstrip("_") in ATOMIC_SUMS and any(kind.is_floating_point for kind in kinds):
        raise TypeError(f"{name} adds floats in an order that varies between runs.")
    if name.rstrip("_") in NEED_LONG_INDICES and on_gpu[1].dtype != torch.int64:
        raise TypeError(f"{name} needs int64 indices.")


def plug_in(monkeypatch):
    """Make torch claim one small GPU, and hold each job that it is given to `StrictGpu`."""
    real_run = cuda.run

    def run(job, device):
        with StrictGpu():
            return real_run(job, device)

    monkeypatch.setattr(cuda, "run", run)
    monkeypatch.setitem(move.__globals__, "best_step", lambda device: plain_step)
    answers = {
        "is_available": True,
        "is_initialized": False,
        "device_count": 1,
        "current_device": 0,
        "device": nullcontext(),
        "mem_get_info": (1 << 26, 1 << 27),
        "memory_reserved": 0,
        "memory_allocated": 0,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
