"""The primitives in torch and Triton. They run wherever their tensors lie."""

from collections.abc import Callable

import numpy as np
import torch

from clustertrust._compute.backend import Backend
from clustertrust._compute.cuda.distance_sums import distance_sums
from clustertrust._compute.cuda.memory import map_chunks
from clustertrust._compute.cuda.move import move
from clustertrust._compute.cuda.nearest import nearest, nearest_in_lists
from clustertrust._compute.cuda.sums import group_sums, neighbor_sums

LONG_COLUMN = 10_000  # rows; shorter columns are not worth a transfer each


class TorchBackend:
    xp = torch

    distance_sums = staticmethod(distance_sums)
    group_sums = staticmethod(group_sums)
    move = staticmethod(move)
    nearest = staticmethod(nearest)
    nearest_in_lists = staticmethod(nearest_in_lists)
    neighbor_sums = staticmethod(neighbor_sums)

    def __init__(self, name: str) -> None:
        self.name = name

    def put(self, array: np.ndarray) -> torch.Tensor:
        if array.ndim == 2 and len(array) >= LONG_COLUMN and array[:, 0].flags.c_contiguous:
            # Rows of a DataFrame, which torch would transpose on one core of the host.
            return torch.stack([self.put(column) for column in array.T], dim=1)
        if any(stride < 0 or stride % array.itemsize for stride in array.strides):
            array = array.copy()  # torch has no such views
        return torch.tensor(array, device=self.name).contiguous()

    def get(self, array: torch.Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def cast(self, array: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        return array.to(dtype)

    def copy(self, array: torch.Tensor) -> torch.Tensor:
        return array.clone(memory_format=torch.contiguous_format)

    def product(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return (left.double() @ right.double()).to(left.dtype)

    def affine(self, values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return self.product(values, weights[:-1]) + weights[-1]

    def row_products(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return (left * right).sum(dim=1)

    def map_chunks[Result](
        self, function: Callable[[slice], Result], length: int, bytes_per_row: int
    ) -> list[Result]:
        return map_chunks(function, length, bytes_per_row, torch.device(self.name))


def run[Result](job: Callable[[Backend], Result], device: str) -> Result:
    """Run `job` on a GPU, whatever the caller's own device and precision, and restore them."""
    with torch.cuda.device(device), torch.autocast("cuda", enabled=False):
        return job(TorchBackend(f"cuda:{torch.cuda.current_device()}"))
