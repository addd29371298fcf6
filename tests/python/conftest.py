import pytest

import reference_data
from clustertrust._compute.cpu import CpuBackend


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data. A test that asks for it skips when there is none."""
    folder = reference_data.data_folder()
    if folder is None:
        pytest.skip(f"needs real data: set {reference_data.FOLDER_VARIABLE}")
    return folder


@pytest.fixture(params=["numba", "torch", "cuda"])
def backend(request):
    """Each implementation of the primitives. "torch" is the CUDA code on CPU tensors."""
    if request.param == "numba":
        return CpuBackend()
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    from clustertrust._compute.cuda import TorchBackend

    return TorchBackend("cpu" if request.param == "torch" else "cuda")
