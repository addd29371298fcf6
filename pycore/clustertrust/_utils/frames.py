"""Data frames and series of other libraries, such as polars and pyarrow, in pandas' terms.

They have no row names, so callers match their rows by position, and never by pandas' index.
"""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd


def foreign_frame(value: Any, name: str) -> pd.DataFrame | None:
    """The columns of another library's data frame, or None for anything else."""
    frame = _wrap(value, name)
    if not isinstance(frame, nw.DataFrame):
        return None
    columns = {column.name: _entries(column) for column in frame.iter_columns()}
    return pd.DataFrame(columns, copy=False)


def foreign_column(value: Any, name: str) -> Any:
    """The entries of another library's series or one-column frame. Anything else is passed on."""
    column = _wrap(value, name)
    if isinstance(column, nw.DataFrame) and column.shape[1] == 1:
        column = column[:, 0]
    return _entries(column) if isinstance(column, nw.Series) else value


def _wrap(value: Any, name: str) -> Any:
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | list):
        return value
    wrapped = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        # Its rows may come in another order each time, and results are matched by position.
        raise ValueError(f"{name} is a lazy frame. Collect it first.")
    return wrapped


def _entries(column: nw.Series[Any]) -> np.ndarray | pd.Categorical:
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_numpy(), column.dtype.categories)
    if column.dtype == nw.Decimal:
        column = column.cast(nw.Float64)
    # A list is a cell's set of labels. pyarrow's to_numpy fills in a categorical's missing values.
    if column.dtype in (nw.List, nw.Categorical):
        return np.fromiter(column.to_list(), object, len(column))
    return column.to_numpy()
