"""How marker names are compared, and which of a table's markers are not to be clustered."""

import re
import unicodedata

import pandas as pd

STATE_MARKERS = "state_markers"  # the key in a table's attrs


def marker_key(name: str) -> str:
    """What stays of a name when case and separators are ignored: HLA-DR is hla_dr."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())


def state_columns(table: pd.DataFrame) -> list[str]:
    """The table's state markers. A table of nothing else was picked out to be clustered."""
    listed = table.attrs.get(STATE_MARKERS, ())
    is_state = table.columns.isin([listed] if isinstance(listed, str) else listed)
    return [] if is_state.all() else table.columns[is_state].tolist()
