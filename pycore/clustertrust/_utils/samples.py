"""Each cell's sample, from an argument or from the index that `read_fcs` made."""

from typing import Any

import pandas as pd

from clustertrust._utils.labels import Labels, encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.messages import Message, Option

MAX_ROWS = 10_000_000  # of a table of samples by clusters


def check_samples(samples: Any, cells: Cells | Labels, n_clusters: int = 1) -> Labels | None:
    """The user's `samples`, or else the level "sample" of the cells' index, if there is one."""
    if samples is None:
        if cells.index is None or "sample" not in cells.index.names:
            return None
        samples = _sample_level(cells.index)
    encoded = encode_labels(samples, "samples", like=cells, minus_one_is_class=True)
    if not len(encoded.classes):
        raise ValueError(
            Message(
                Option("samples"), " is missing for every cell. Leave it out, or name the samples."
            )
        )
    if len(encoded.classes) * n_clusters > MAX_ROWS:
        raise ValueError(
            Message(
                f"{len(encoded.classes):,} samples of {n_clusters:,} clusters are past the limit "
                f"of {MAX_ROWS:,} counts. Check that ",
                Option("samples"),
                " holds sample names and not cell names.",
            )
        )
    return encoded


def _sample_level(index: pd.Index) -> Any:
    if not isinstance(index, pd.MultiIndex):
        return index.get_level_values("sample")
    level = index.names.index("sample")  # by its codes, as a name for each cell would be slow
    return pd.Categorical.from_codes(index.codes[level], pd.Index(list(index.levels[level])))
