import os
from pathlib import Path

import pytest

from clustertrust._compute.cpu import CpuBackend
from reference_data import FOLDER_VARIABLE


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data. A test that asks for it skips when there is none."""
    if not os.environ.get(FOLDER_VARIABLE):
        pytest.skip(f"needs real data: set {FOLDER_VARIABLE}")
    return Path(os.environ[FOLDER_VARIABLE])


@pytest.fixture(params=["numba", "torch", "cuda"])
def backend(request):
    """Each implementation of the primitives. "torch" is the CUDA code on CPU tensors."""
    if request.param == "numba":
        return CpuBackend()
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    from clustertrust._compute.cuda import TorchBackend

    return TorchBackend("cpu" if request.param == "torch" else "cuda")
