"""Results as arrays, lists and scalars. A dict with a ".kind" is for R to put together."""

from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._utils.messages import Message, Option, Part, Position, Term, Value

KIND = ".kind"
NA_INTEGER = -(2**31)


def encode(value: Any) -> Any:
    """`value` in the forms that reticulate converts faithfully. A table loses its index."""
    if isinstance(value, pd.DataFrame):
        columns = [encode(column) for _, column in value.items()]
        return {KIND: "table", "columns": columns, "names": [*map(str, value.columns)]}
    if isinstance(value, pd.Series):
        if value.dtype.kind == "O" and value.hasnans:  # only a factor can bring R missing text
            value = value.astype("category")
        is_factor = isinstance(value.dtype, pd.CategoricalDtype)
        return encode(value.array if is_factor else value.to_numpy())
    if isinstance(value, pd.Categorical):
        codes = np.where(value.codes < 0, np.int32(NA_INTEGER), value.codes + np.int32(1))
        return {KIND: "factor", "codes": codes, "levels": [*map(text, value.categories)]}
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, Mapping):
        return {text(key): encode(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [encode(part) for part in value]
    if isinstance(value, Term):
        return {KIND: "code", "text": value.r or value.python}
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int) and abs(value) >= 2**31:
        return float(value)
    return str(value) if isinstance(value, Path) else value


def message(said: Message) -> list[dict[str, Any]]:
    """The parts of an error or a warning, which R spells."""
    return [encode(_message_part(part)) for part in said.parts]


def text(label: Any) -> str:
    """A label as a factor's level. Beside missing values, a whole number is held as a float."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    return str(int(float(label))) if isinstance(label, float) else str(label)


def factor(labels: Any, order: Iterable[Any] = ()) -> pd.Categorical:
    """`labels` with the levels in `order`, and then any others, sorted."""
    codes, found = pd.factorize(labels)
    found = found.tolist()
    by_value = sorted(found, key=lambda x: (0, x) if isinstance(x, Real) else (1, str(x)))
    levels = dict.fromkeys(map(text, [*order, *by_value]))
    position = {level: code for code, level in enumerate(levels)}
    recode = np.array([*(position[text(label)] for label in found), -1], np.int32)
    return pd.Categorical.from_codes(
        recode[codes], pd.Index([*levels], dtype=object), validate=False
    )


def levels_of(labels: Any) -> Iterable[Any]:
    """The order of an R factor's levels, for `factor`."""
    return getattr(labels, "categories", ())


def with_factors(table: pd.DataFrame, order: Iterable[Any], *names: str) -> pd.DataFrame:
    """`table`, with the columns of these `names` as factors."""
    return table.assign(**{name: factor(table[name], order) for name in names})


def events(index: pd.MultiIndex) -> pd.DataFrame:
    """The index of `read_fcs` as the columns "sample" and "event", with events from 1."""
    samples = pd.Categorical.from_codes(index.codes[0], [*map(str, index.levels[0])])
    numbers = index.get_level_values("event").to_numpy() + np.int32(1)
    return pd.DataFrame({"sample": samples, "event": numbers})


def matrix(X: Any) -> Any:
    """Cells by markers, for an R function."""
    if sparse.issparse(X):
        return sparse.csc_matrix(X, dtype=np.float64)
    markers = [*map(str, X.columns)] if isinstance(X, pd.DataFrame) else None
    return {KIND: "matrix", "values": np.asarray(X), "markers": markers}


def opaque(array: np.ndarray) -> dict[str, Any]:
    """An array that R only keeps, as a raw vector, so that no bit of it changes."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return {"dtype": array.dtype.str, "shape": list(array.shape), "bytes": flat.view("V1")}


def _message_part(part: Part) -> dict[str, Any]:
    match part:
        case Value(value):
            return {"kind": "value", "value": value}
        case Position(index):
            return {"kind": "position", "index": index + 1}
        case Option(name, value):
            return {"kind": "option", "name": name} | ({} if value is ... else {"value": value})
        case Term(r=str(spelled)):
            return {"kind": "text", "text": spelled}
    return {"kind": "text", "text": str(part)}


def _array(array: np.ndarray) -> Any:
    if array.dtype.kind in "OU":
        is_missing = pd.isna(array)
        values = [*map(text, np.where(is_missing, "", array).tolist())]
        return {KIND: "text", "values": values, "is_missing": is_missing}
    if array.dtype.kind in "iu":
        fits = array.min(initial=0) > -(2**31) and array.max(initial=0) < 2**31
        return array.astype(np.int32 if fits else np.float64, copy=False)
    return array
