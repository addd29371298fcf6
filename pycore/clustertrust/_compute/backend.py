"""What a method knows of a device: the primitives, and how to move arrays to and from it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Protocol

import numpy as np

type Array = Any  # a NumPy array on the CPU, a torch tensor under CUDA


class Backend(Protocol):
    """Points are finite float32 rows, and indices int64, unless a primitive says otherwise."""

    name: str

    @property
    def xp(self) -> Any:
        """numpy or torch, for the element-wise work that both spell alike."""

    def put(self, array: np.ndarray) -> Array:
        """Move an array to the device. The result may share its memory: never write to it."""

    def get(self, array: Array) -> np.ndarray:
        """Bring an array back."""

    def cast(self, array: Array, dtype: Any) -> Array:
        """The array in one of `xp`'s types. `torch.asarray` would move it to the default device."""

    def copy(self, array: Array) -> Array:
        """A row-major copy, which may be written to."""

    def product(self, left: Array, right: Array) -> Array:
        """`left @ right`, in full precision whatever the user's TF32 setting."""

    def affine(self, values: Array, weights: Array) -> Array:
        """`values @ weights[:-1] + weights[-1]`, in which no row's result depends on the others."""

    def row_products(self, left: Array, right: Array) -> Array:
        """The dot product of each row with the same row of the other."""

    def map_chunks[Result](
        self, function: Callable[[slice], Result], length: int, bytes_per_row: int
    ) -> list[Result]:
        """`function(rows)` for consecutive slices that fit in memory.

        A row's result must not depend on its chunk, and a call must be safe to repeat.
        """

    def nearest(self, queries: Array, references: Array, k: int) -> tuple[Array, Array]:
        """The rows of the k nearest references, nearest first, and their squared distances."""

    def nearest_in_lists(
        self, queries: Array, list_ids: Array, references: Array, candidates: list[Array], k: int
    ) -> tuple[Array, Array]:
        """Like `nearest`, but query i searches the k or more rows `candidates[list_ids[i]]`."""

    def group_sums(self, values: Array, weights: Array, groups: Array, n_groups: int) -> Array:
        """The weighted float64 sum of the rows in each group."""

    def neighbor_sums(self, values: Array, neighbors: Array, weights: Array) -> Array:
        """Row i is the sum over j of `weights[i, j] * values[neighbors[i, j]]`."""

    def move(
        self,
        points: Array,
        rows: Array,
        neighbors: Array,
        rates: Array,
        limits: Array,
        n_steps: int,
    ) -> Array:
        """The points after `n_steps`, in each of which all `rows` move at once.

        Point `rows[i]` goes toward each `neighbors[i, j]` by `rates[i, j]` times their distance
        or by `limits[i, j]`, whichever is less.
        """

    def distance_sums(
        self,
        queries: Array,
        query_groups: Array,
        references: Array,
        reference_groups: Array,
        weights: Array,
        bounds: Array,
    ) -> tuple[Array, Array]:
        """Mean distances by group, as `_compute.cpu.distance_sums` describes."""


class DeviceRecord(Protocol):
    """A dataclass that lists which of its fields move with it: arrays, or other such records."""

    DEVICE_FIELDS: ClassVar[Any]
    __dataclass_fields__: ClassVar[dict[str, Any]]


def transfer[Record: DeviceRecord](record: Record, move: Callable[[Array], Array]) -> Record:
    """A copy of `record` whose `DEVICE_FIELDS` have been moved."""
    parts = {name: getattr(record, name) for name in record.DEVICE_FIELDS}
    moved = {
        name: transfer(part, move) if hasattr(part, "DEVICE_FIELDS") else move(part)
        for name, part in parts.items()
        if part is not None
    }
    return replace(record, **moved)


def concatenate[Record: DeviceRecord](records: list[Record]) -> Record:
    """One record of NumPy arrays from many, row after row."""
    columns = {
        name: np.concatenate([getattr(record, name) for record in records])
        for name in records[0].DEVICE_FIELDS
    }
    return replace(records[0], **columns)
