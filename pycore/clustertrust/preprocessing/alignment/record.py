"""An alignment as a recipe keeps it.

The numbers are text: pandas copies a table's recipe at every step, and text costs nothing to copy.
"""

import base64
import io
import zipfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypedDict, cast

import numpy as np

from clustertrust.preprocessing.alignment.correction import Correction, Units
from clustertrust.preprocessing.alignment.fitting import Alignment


class AlignmentRecord(TypedDict):
    """Every list is empty where batches are not aligned."""

    markers: list[str]
    batches: list[str]
    apart: list[str]  # the batches that nothing ties to the others
    files: list[str]  # by their ids, since other files may have the same names
    file_batches: list[str]
    corrections: list[str]  # of each batch
    reference: list[str]  # one entry


def no_alignment() -> AlignmentRecord:
    return AlignmentRecord(
        markers=[], batches=[], apart=[], files=[], file_batches=[], corrections=[], reference=[]
    )


def to_record(
    alignment: Alignment,
    markers: Sequence[str],
    earlier: AlignmentRecord,
) -> AlignmentRecord:
    """`earlier` is the record that `alignment` adds to."""
    points = {name: own.astype(np.float16) for name, own in alignment.reference.items()}
    return AlignmentRecord(
        markers=list(markers),
        batches=list(alignment.corrections),
        apart=list(alignment.apart),
        files=earlier["files"],
        file_batches=earlier["file_batches"],
        corrections=[_pack(vars(one) if one else {}) for one in alignment.corrections.values()],
        reference=earlier["reference"] or [_pack(vars(alignment.units) | points)],
    )


def with_files(record: AlignmentRecord, batches: Mapping[str, str]) -> AlignmentRecord:
    """`record`, knowing the batch of each of these files too."""
    known = batches_by_file(record) | dict(batches)
    return record | {"files": list(known), "file_batches": list(known.values())}


def from_record(record: AlignmentRecord) -> Alignment | None:
    if not record["reference"]:
        return None
    return _from_texts(
        len(record["markers"]),
        record["reference"][0],
        tuple(zip(record["batches"], record["corrections"], strict=True)),
        tuple(record["apart"]),
    )


def batches_by_file(record: AlignmentRecord) -> dict[str, str]:
    return dict(zip(record["files"], record["file_batches"], strict=True))


def batches_apart(record: AlignmentRecord) -> list[str]:
    return [name for name in record["batches"] if name in record["apart"]]


def without_batches(record: AlignmentRecord) -> AlignmentRecord:
    """For others to use: their batch "1" is not ours, and a batch may be named after a sample."""
    shared = no_alignment()
    shared["markers"], shared["reference"] = record["markers"], record["reference"]
    # If there were any, the reference stands for only some of the conditions.
    shared["apart"] = ["another batch"] if record["apart"] else []
    return shared


def check_record(columns: Mapping[str, list[str]]) -> AlignmentRecord:
    """A record from lists of text that may have been damaged."""
    try:
        record = cast(AlignmentRecord, {name: columns[name] for name in no_alignment()})
        if not set(batches_by_file(record).values()) <= set(record["batches"]):
            raise ValueError
        if from_record(record) is None and record != no_alignment():
            raise ValueError
    except (ValueError, LookupError, TypeError, OSError, EOFError, zipfile.BadZipFile):
        raise ValueError("recipe['alignment'] is damaged.") from None
    return record


@lru_cache(maxsize=2)  # every block of every file asks for it
def _from_texts(
    n_markers: int, reference: str, corrections: tuple[tuple[str, str], ...], apart: tuple[str, ...]
) -> Alignment:
    arrays = _unpack(reference)
    units = Units(arrays.pop("mean"), arrays.pop("spread"))
    points = {name: own.astype(np.float32) for name, own in arrays.items()}
    shapes = [units.mean.shape, units.spread.shape, *(own.shape[1:] for own in points.values())]
    if set(shapes) != {(n_markers,)} or (units.spread <= 0).any():
        raise ValueError
    by_batch = {name: _correction(_unpack(text), n_markers) for name, text in corrections}
    return Alignment(units, points, by_batch, list(apart))


def _correction(arrays: dict[str, np.ndarray], n_markers: int) -> Correction | None:
    """The kernels check no bounds, so every shape is checked here."""
    if not arrays:
        return None
    one = Correction(**{name: own.astype(np.float32) for name, own in arrays.items()})
    n_rounds, n_groups = one.biases.shape
    if (
        {one.knots.shape, one.offsets.shape} != {(len(one.knots), n_markers)}
        or {one.centers.shape, one.shifts.shape, one.stretches.shape}
        != {(n_rounds, n_groups, n_markers)}
        or not (one.knots.size and one.biases.size)
    ):
        raise ValueError
    return one


def _pack(arrays: Mapping[str, np.ndarray]) -> str:
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return base64.b64encode(buffer.getvalue()).decode()


def _unpack(text: str) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(base64.b64decode(text))) as file:
        if any(member.compress_type for member in file.zip.infolist()):  # it could be any size
            raise ValueError
        arrays = dict(file)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError
    return arrays
