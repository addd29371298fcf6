"""How marker names are compared, and which of a table's markers are not to be clustered."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

STATE_MARKERS = "state_markers"  # the key in a table's attrs


def marker_key(name: str) -> str:
    """What stays of a name when case and separators are ignored: HLA-DR is hla_dr."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())


def state_columns(X: Any) -> list[str]:
    """A table's state markers. A table of nothing else was picked out to be clustered."""
    if not isinstance(X, pd.DataFrame) or STATE_MARKERS not in X.attrs:
        return []
    is_state = X.columns.isin(np.ravel(X.attrs[STATE_MARKERS]))
    return [] if is_state.all() else X.columns[is_state].tolist()


def without_state(X: Any) -> Any:
    """What is to be clustered of `X`, which may be any kind of matrix."""
    return X.drop(columns=state) if (state := state_columns(X)) else X


def state_table(X: Any) -> pd.DataFrame | None:
    """What `without_state` leaves out, if anything."""
    return X[state] if (state := state_columns(X)) else None
