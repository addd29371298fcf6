"""A few digested values of a table, which show whether it has been changed since it was read.

pandas hands `attrs` on through arithmetic, so a rescaled table still carries its old recipe.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.markers import state_columns
from clustertrust.io.fcs.header import FcsFile
from clustertrust.preprocessing.recipe import Recipe, check_recipe, is_recipe

N_PROBES = 1000  # rows, so that some are left in a table that is filtered to a rare population


def take_fingerprint(cells: pd.DataFrame, files: Sequence[FcsFile], is_cell: np.ndarray) -> str:
    """Text, which pandas copies at no cost. `cells` are the events of `files` where `is_cell`."""
    step = (len(cells) // N_PROBES) | 1  # odd, or keeping every other row could lose all probes
    rows = is_cell.cumsum()[::step] - 1  # what stands for a flagged event is never compared
    return json.dumps(
        {
            "sizes": {file.sample: file.n_events for file in files},
            "markers": list(cells),
            "step": step,
            "letters": _letters(cells.iloc[rows]).tobytes().decode(),
        }
    )


def renew_fingerprint(table: pd.DataFrame, attrs: Mapping[Any, Any]) -> dict[str, str]:
    """The fingerprint in `attrs`, if any, for values that a step of the recipe has changed."""
    if "fingerprint" not in attrs:
        return {}
    taken = json.loads(attrs["fingerprint"])
    letters, probes, rows = _probes(table, taken)
    letters[probes] = _letters(table.iloc[rows])
    return {"fingerprint": json.dumps(taken | {"letters": letters.tobytes().decode()})}


def recipe_of(table: Any) -> Recipe | None:
    """The recipe for just the columns of a table from `read_fcs`, if it can still give them."""
    recipe = table.attrs.get("recipe") if isinstance(table, pd.DataFrame) else None
    if not is_recipe(recipe):
        return None
    checked = check_recipe(recipe)
    if table.columns.has_duplicates or not table.columns.isin(checked["markers"]).all():
        return None
    if was_changed(table):
        return None
    # Batches are aligned by all the markers that they once had, so those are still read.
    needed = [marker for marker in checked["alignment"]["markers"] if marker not in table]
    kept = [*table.columns, *needed]
    if removed := [marker for marker in checked["markers"] if marker not in kept]:
        checked["left_out"].setdefault("not asked for", []).extend(removed)
    checked["markers"] = kept
    checked["state_markers"] = [*state_columns(table), *needed]
    checked["cofactors"] = {
        marker: cofactor for marker, cofactor in checked["cofactors"].items() if marker in kept
    }
    checked["estimated"] = [marker for marker in checked["estimated"] if marker in kept]
    return checked


def was_changed(table: pd.DataFrame) -> bool:
    """Whether a value differs from the one read. Rows and columns may be dropped or reordered."""
    if "fingerprint" not in table.attrs or not {"sample", "event"} <= set(table.index.names):
        return False
    letters, probes, rows = _probes(table, json.loads(table.attrs["fingerprint"]))
    return not np.array_equal(_letters(table.iloc[rows]), letters[probes])


def _probes(table: pd.DataFrame, taken: dict[str, Any]) -> tuple[np.ndarray, Any, np.ndarray]:
    """A fingerprint's letters, which of them the table has values for, and in which rows."""
    markers, step = pd.Index(taken["markers"]), taken["step"]
    letters = np.frombuffer(bytearray(taken["letters"].encode()), np.uint8).reshape(
        -1, len(markers)
    )
    places = _places(table.index, pd.Series(taken["sizes"]))
    rows = np.flatnonzero((places >= 0) & (places % step == 0))
    return letters, np.ix_(places[rows] // step, markers.get_indexer(table.columns)), rows


def _places(index: pd.MultiIndex, sizes: pd.Series) -> np.ndarray:
    """Each row's position among the events of all the files, or -1."""
    events = index.get_level_values("event").to_numpy()
    if events.dtype.kind != "i":
        return np.full(len(index), -1)
    level = index.names.index("sample")
    spans = pd.DataFrame({"start": sizes.cumsum() - sizes, "size": sizes})
    spans = spans.reindex(index.levels[level], fill_value=0)
    start, size = (spans[name].to_numpy()[index.codes[level]] for name in spans)
    return np.where((events >= 0) & (events < size), start + events, -1)


@np.errstate(over="ignore")
def _letters(table: pd.DataFrame) -> np.ndarray:
    """One of 16 letters for each value, by Knuth's multiplicative hash of its bits."""
    bits = table.to_numpy(np.float32).view(np.uint32)
    return (ord("a") + ((bits * np.uint32(2654435761)) >> 28)).astype(np.uint8)
