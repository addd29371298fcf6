"""Labels, markers and row names as JSON and plain arrays, so that no pickle is needed."""

from collections.abc import Mapping, MutableMapping
from typing import Any

import numpy as np
import pandas as pd


def pack_index(index: pd.Index | None, key: str, arrays: MutableMapping[str, np.ndarray]) -> Any:
    """JSON for an index. What is better held as an array goes into `arrays`, under `key`."""
    if index is None:
        return None
    if isinstance(index, pd.MultiIndex):
        arrays[key] = np.array(index.codes)
        levels = [pack_index(level, f"{key}_{n}", arrays) for n, level in enumerate(index.levels)]
        return {"kind": "levels", "levels": levels}
    packed = {"name": _plain(index.name), "dtype": str(index.dtype)}
    if isinstance(index, pd.RangeIndex):
        return packed | {"kind": "range", "range": [index.start, index.stop, index.step]}
    if isinstance(index.dtype, np.dtype) and not index.dtype.hasobject:
        arrays[key] = index.to_numpy()
        return packed | {"kind": "array"}
    if isinstance(index, pd.CategoricalIndex):
        arrays[key] = index.codes
        categories = pack_index(index.categories, f"{key}_0", arrays)
        return packed | {"kind": "categories", "categories": categories, "ordered": index.ordered}
    is_text = index.inferred_type == "string" and not index.hasnans
    return packed | {"kind": "list", "values": index.tolist() if is_text else [*map(_plain, index)]}


def pack_labels(labels: np.ndarray, key: str, arrays: MutableMapping[str, np.ndarray]) -> Any:
    """`pack_index` for an array of labels."""
    return pack_index(pd.Index(labels, dtype=labels.dtype, tupleize_cols=False), key, arrays)


def unpack_index(packed: Any, key: str, arrays: Mapping[str, np.ndarray]) -> pd.Index | None:
    """The reverse of `pack_index`."""
    if packed is None:
        return None
    if packed["kind"] == "levels":
        levels = [unpack_index(one, f"{key}_{n}", arrays) for n, one in enumerate(packed["levels"])]
        names = [_hashable(level["name"]) for level in packed["levels"]]
        return pd.MultiIndex(levels, list(arrays[key]), names=names)
    name = _hashable(packed["name"])
    if packed["kind"] == "range":
        return pd.RangeIndex(*packed["range"], name=name)
    if packed["kind"] == "array":
        return pd.Index(arrays[key], name=name)
    if packed["kind"] == "categories":
        categories = unpack_index(packed["categories"], f"{key}_0", arrays)
        return pd.Index(
            pd.Categorical.from_codes(arrays[key], categories, packed["ordered"]), name=name
        )
    values = np.fromiter(map(_hashable, packed["values"]), object, len(packed["values"]))
    return pd.Index(values, dtype=packed["dtype"], name=name, tupleize_cols=False)


def _plain(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_plain(part) for part in name]
    name = name.item() if isinstance(name, np.generic) else name
    if name is None or name is pd.NA:
        return None
    if type(name) not in (str, int, float, bool):
        raise ValueError(
            f"A model file cannot hold the name {name!r}. Use text, numbers or tuples of them for "
            "labels, markers and rows."
        )
    return name


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
