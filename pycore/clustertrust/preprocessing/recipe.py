"""The recipe: what was done to a cohort's files, as plain data that a model can keep."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import Message, Option, Term, name_list, warn
from clustertrust._utils.options import check_choice, check_count, check_flag, check_number
from clustertrust.preprocessing.alignment.record import AlignmentRecord, check_record, no_alignment
from clustertrust.preprocessing.cleanup.gates import Gate, check_gates
from clustertrust.preprocessing.cofactors import MASS_COFACTOR

FORMAT = 2
TRANSFORMS = ("arcsinh", "none")
ALL, NONE, ANY = "all", "none", "any"

Cofactor = float | Mapping[str, float]

_FORMAT_1_FIELDS = {"markers", "transform", "automatic", "cofactors", "compensation", "raw"}
_BY_RECIPE = Term(
    "read_fcs(paths, recipe=model.recipe_)", r="read_fcs(paths, recipe = model$recipe)"
)


class PanelSheet(TypedDict):
    """A panel sheet by column, with a row for each channel or synonym. It may have none."""

    channel: list[str]
    marker: list[str]
    marker_class: list[str]


class Spillover(TypedDict):
    """A spillover matrix, row after row. It may have no channels."""

    channels: list[str]
    values: list[float]


class Recipe(TypedDict):
    """How to bring any file to the scale of those that were read.

    It holds only text, numbers, and lists and dicts of them, so JSON, R and h5ad can store it.
    """

    format: int  # whose rules tell a transformed file from a linear one
    markers: list[str]
    state_markers: list[str]  # those of `markers` that are summarised, and not clustered
    left_out: dict[str, list[str]]  # the other channels, by reason
    panel: PanelSheet
    transform: str  # one of TRANSFORMS
    automatic: bool  # whether each file's range of values says if it is already transformed
    cofactors: dict[str, float]  # by marker; empty without a transform
    estimated: list[str]  # the markers whose cofactor was estimated from files
    cleanup: dict[str, Gate]  # for each step that is on
    compensation: bool
    spillover: Spillover  # in place of each file's own
    compensated: str  # which files' values are, once read: ALL, NONE, or ANY for no check
    raw: bool
    dataset: int  # which of each file's data sets, from 1; 0 if none was chosen
    alignment: AlignmentRecord  # of batches, after every other step


def no_panel() -> PanelSheet:
    """A sheet without rows."""
    return PanelSheet(channel=[], marker=[], marker_class=[])


def no_spillover() -> Spillover:
    """A matrix without channels."""
    return Spillover(channels=[], values=[])


def is_recipe(value: Any) -> bool:
    """Whether `value` has the fields of a recipe of any format."""
    return isinstance(value, Mapping) and set(value) in (
        _FORMAT_1_FIELDS,
        {*Recipe.__annotations__},
    )


def check_recipe(recipe: Any) -> Recipe:
    """A clean copy of a recipe of any format, which may have been through JSON, R or h5ad."""
    if not is_recipe(recipe):
        where = Term(
            "a model's recipe_ or a table's attrs['recipe']",
            r="model$recipe or attr(cells, 'recipe')",
        )
        fields = name_list(Recipe.__annotations__)
        raise ValueError(Message(Option("recipe"), " must be ", where, f", which holds {fields}."))
    if "format" not in recipe:
        recipe = _from_format_1(recipe)
    markers = check_markers(recipe["markers"])
    transform = check_choice("recipe['transform']", recipe["transform"], TRANSFORMS)
    cofactors = recipe["cofactors"] if transform == "arcsinh" else {}
    if transform == "arcsinh" and (
        not isinstance(cofactors, Mapping) or set(cofactors) != set(markers)
    ):
        raise ValueError("recipe['cofactors'] must give one cofactor for each of its markers.")
    state_markers = _texts("state_markers", recipe["state_markers"])
    alignment = check_record(_lists("alignment", recipe["alignment"]))
    if not set(alignment["markers"]) <= set(markers):
        raise ValueError("recipe['alignment'] is for other markers than the recipe's.")
    return Recipe(
        format=check_count("recipe['format']", recipe["format"], high=FORMAT),
        markers=markers,
        state_markers=[marker for marker in markers if marker in state_markers],
        left_out=_lists("left_out", recipe["left_out"]),
        panel=_check_panel(recipe["panel"]),
        transform=transform,
        automatic=check_flag("recipe['automatic']", recipe["automatic"]),
        cofactors=_check_cofactors(cofactors),
        estimated=[name for name in _texts("estimated", recipe["estimated"]) if name in cofactors],
        cleanup=check_gates(recipe["cleanup"]),
        compensation=check_flag("recipe['compensation']", recipe["compensation"]),
        spillover=_check_spillover(recipe["spillover"]),
        compensated=check_choice("recipe['compensated']", recipe["compensated"], (ALL, NONE, ANY)),
        raw=check_flag("recipe['raw']", recipe["raw"]),
        dataset=check_count("recipe['dataset']", recipe["dataset"], low=0),
        alignment=alignment,
    )


def _from_format_1(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """With every later step switched off, so that files are read as they were."""
    return {
        **recipe,
        "format": 1,
        "state_markers": [],
        "estimated": [],
        "cleanup": {},
        "left_out": {},
        "panel": no_panel(),
        "spillover": no_spillover(),
        "compensated": ANY,
        "dataset": 0,
        "alignment": no_alignment(),
    }


def require_recipe(recipe: Recipe | None) -> Recipe:
    """A model's recipe, for reading files."""
    if recipe is None:
        raise ValueError(
            "This model has no recipe to read files by: it was not fitted on FCS files, or their "
            "values or marker names were changed after read_fcs. Fit it on cells as they are read, "
            "or give its predict a table that is prepared in the same way."
        )
    return recipe


def check_same_recipe(new: Recipe | None, fitted: Recipe | None) -> None:
    """Refuse cells that `read_fcs` put on another scale than the fitted ones."""
    if new is None or fitted is None:
        return
    # A file that came already transformed has no cofactors to compare.
    is_known = all(
        recipe["raw"] or recipe["cofactors"] or not recipe["automatic"] for recipe in (new, fitted)
    )
    # Nobody chose the default cofactors, so they cannot stand for those of transformed files.
    is_guessed = new["automatic"] and new["cofactors"] and not fitted["cofactors"]
    clustered = [marker for marker in fitted["markers"] if marker not in fitted["state_markers"]]
    differs = any(new["cofactors"].get(name) != fitted["cofactors"].get(name) for name in clustered)
    if ((is_known or is_guessed) and differs) or new["raw"] != fitted["raw"]:
        raise ValueError(
            Message(
                "X was read with another transform or other cofactors than the fitted cells. Read "
                "it with ",
                _BY_RECIPE,
                ".",
            )
        )
    if fitted["alignment"]["reference"] not in ([], new["alignment"]["reference"]):
        raise ValueError(
            Message(
                "The fitted cells' batches were aligned, and X is not aligned to them. Read it "
                "with ",
                _BY_RECIPE,
                ", and give any new batches as ",
                Option("metadata"),
                ".",
            )
        )
    states = new["compensated"], fitted["compensated"]
    if states == (NONE, ALL) and new["compensation"]:
        raise ValueError(
            Message(
                "X is from files with no spillover matrix, and the fitted cells were compensated. "
                "Read it with a matrix as ",
                Option("compensate"),
                " or, if its values are compensated already, with ",
                Option("compensate", "available"),
                ".",
            )
        )
    # No error, since one cohort may come compensated already and the next may not.
    gained = states == (ALL, NONE) or (new["compensation"] and not fitted["compensation"])
    if gained or states == (NONE, ALL):
        new_was, fitted_was = ("with", "without") if gained else ("without", "with")
        warn(
            Message(
                f"X was read {new_was} compensation, and the fitted cells {fitted_was}. Unless "
                "that is meant, read it with ",
                _BY_RECIPE,
                ".",
            )
        )


def inherited_alignment(
    earlier: Recipe | None, markers: list[str], cofactors: Mapping[str, float]
) -> AlignmentRecord:
    """A recipe's alignment, which holds only for its own markers on their own scale."""
    if earlier is None:
        return no_alignment()
    aligned = earlier["alignment"]["markers"]
    if other := [
        name
        for name in aligned
        if name not in markers or cofactors.get(name) != earlier["cofactors"].get(name)
    ]:
        raise ValueError(
            f"The recipe aligns batches, for which it must read {name_list(other)} as it did "
            "before. Leave out the options that choose other markers or another scale."
        )
    return earlier["alignment"]


def check_markers(markers: Any) -> list[str]:
    """One or more names."""
    names = _as_list(markers)
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"markers must be one or more names, not [{name_list(names)}].")
    # A set's order changes from one process to the next.
    return sorted(names) if isinstance(markers, set | frozenset) else list(map(str, names))


def choose_cofactors(
    markers: list[str],
    given: Any,
    earlier: Recipe | None,
    estimate: Callable[[], list[float] | None],
) -> tuple[dict[str, float], list[str]]:
    """Each marker's cofactor, and the markers whose cofactor is estimated from the files.

    The user's comes first, then a recipe's. `estimate` gives None for mass cytometry.
    """
    if given is not None and not hasattr(given, "items"):
        return dict.fromkeys(markers, check_number("cofactor", given, allow_low=False)), []
    given = _check_cofactors({} if given is None else given)
    keys = list(map(marker_key, markers))
    unknown = [name for name in given if marker_key(name) not in keys]
    if unknown:
        raise ValueError(
            f"cofactor names {name_list(unknown)}, but the markers are {name_list(markers, 100)}."
        )
    remembered = earlier["cofactors"] if earlier else {}
    known = {marker_key(name): value for name, value in [*remembered.items(), *given.items()]}
    guessed = set(map(marker_key, earlier["estimated"] if earlier else ()))
    guessed -= set(map(marker_key, given))
    if lacking := set(keys) - known.keys():
        estimates = estimate()
        guessed |= lacking if estimates else set()
        known = dict(zip(keys, estimates or [MASS_COFACTOR] * len(keys), strict=True)) | known
    cofactors = {marker: known[key] for marker, key in zip(markers, keys, strict=True)}
    return cofactors, [marker for marker in markers if marker_key(marker) in guessed]


def with_fitted_cofactors(cells: pd.DataFrame, own: Recipe, fitted: Recipe) -> pd.DataFrame:
    """`cells`, which were read by `own`, with a model's cofactors in place of estimated ones."""
    changed = {
        marker: wanted
        for marker in own["estimated"]
        if (wanted := fitted["cofactors"].get(marker)) and wanted != own["cofactors"][marker]
    }
    if not changed:
        return cells
    ratios = [own["cofactors"][marker] / wanted for marker, wanted in changed.items()]
    cells = cells.copy()
    cells[list(changed)] = np.arcsinh(np.sinh(cells[list(changed)]) * np.array(ratios, np.float32))
    cells.attrs = {"recipe": own | {"cofactors": own["cofactors"] | changed}}
    return cells


def _check_cofactors(cofactors: Mapping[str, float]) -> dict[str, float]:
    return {
        str(name): check_number(f"The cofactor of {name!r}", value, allow_low=False)
        for name, value in cofactors.items()
    }


def _as_list(value: Any) -> list[Any]:
    """R gives a list of one as its entry, and h5ad gives any list as an array."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _texts(field: str, value: Any) -> list[str]:
    if not all(isinstance(entry, str) for entry in _as_list(value)):
        raise ValueError(f"recipe[{field!r}] must hold only text.")
    return list(map(str, _as_list(value)))


def _lists(field: str, value: Any) -> dict[str, list[str]]:
    if not isinstance(value, Mapping) and _as_list(value):
        raise ValueError(f"recipe[{field!r}] must hold named lists.")
    return {str(name): _texts(field, value[name]) for name in value}


def _check_panel(value: Any) -> PanelSheet:
    columns = _lists("panel", value)
    if columns.keys() != no_panel().keys() or len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"recipe['panel'] must hold {name_list(no_panel())}, of one length.")
    return PanelSheet(
        channel=columns["channel"], marker=columns["marker"], marker_class=columns["marker_class"]
    )


def _check_spillover(value: Any) -> Spillover:
    if isinstance(value, Mapping) and set(value) == set(no_spillover()):
        channels, values = _texts("spillover", value["channels"]), _as_list(value["values"])
        if len(values) == len(channels) ** 2:
            entries = [check_number("A spillover", entry, low=-math.inf) for entry in values]
            return Spillover(channels=channels, values=entries)
    raise ValueError("recipe['spillover'] must hold 'channels', and 'values' for each pair.")
