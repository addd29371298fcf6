"""Each cell's sample, from an argument or from the index that `read_fcs` made."""

from typing import Any

import pandas as pd

from clustertrust._utils.labels import Labels, encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.messages import Message, Option


def encode_samples(samples: Any, cells: Cells | Labels) -> Labels | None:
    """The user's `samples`, or else the level "sample" of the cells' index, if there is one."""
    if samples is None:
        if cells.index is None or "sample" not in cells.index.names:
            return None
        samples = sample_level(cells.index)
    encoded = encode_labels(samples, "samples", like=cells, minus_one_is_class=True)
    if not len(encoded.classes):
        raise ValueError(
            Message(
                Option("samples"), " is missing for every cell. Leave it out, or name the samples."
            )
        )
    return encoded


def sample_level(index: pd.Index) -> Any:
    if not isinstance(index, pd.MultiIndex):
        return index.get_level_values("sample")
    level = index.names.index("sample")  # by its codes, as a name for each cell would be slow
    return pd.Categorical.from_codes(index.codes[level], pd.Index(list(index.levels[level])))
