"""The recipe: what was done to a cohort's files, as plain data that a model can keep."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import name_list, warn
from clustertrust._utils.options import check_choice, check_flag, check_number

MASS_COFACTOR = 5.0
FLOW_COFACTOR = 150.0
TRANSFORMS = ("arcsinh", "none")

Cofactor = float | Mapping[str, float]


class Recipe(TypedDict):
    """How to bring any file to the scale of those that were read."""

    markers: list[str]
    transform: str  # one of TRANSFORMS
    automatic: bool  # whether each file's range of values says if it is already transformed
    cofactors: dict[str, float]  # by marker; empty without a transform
    compensation: bool
    raw: bool


def check_recipe(recipe: Any) -> Recipe:
    """A clean copy of a recipe that has been through JSON, R or an h5ad file."""
    fields = list(Recipe.__annotations__)
    if not isinstance(recipe, Mapping) or set(recipe) != set(fields):
        raise ValueError(
            f"recipe must be a model's recipe_ or a table's attrs['recipe']: a dict of {fields}."
        )
    markers = check_markers(recipe["markers"])
    transform = check_choice("recipe['transform']", recipe["transform"], TRANSFORMS)
    cofactors = recipe["cofactors"] if transform == "arcsinh" else {}
    if transform == "arcsinh" and (
        not isinstance(cofactors, Mapping) or set(cofactors) != set(markers)
    ):
        raise ValueError("recipe['cofactors'] must give one cofactor for each of its markers.")
    return Recipe(
        markers=markers,
        transform=transform,
        automatic=check_flag("recipe['automatic']", recipe["automatic"]),
        cofactors=_check_cofactors(cofactors),
        compensation=check_flag("recipe['compensation']", recipe["compensation"]),
        raw=check_flag("recipe['raw']", recipe["raw"]),
    )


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
    differs = (is_known or is_guessed) and new["cofactors"] != fitted["cofactors"]
    if differs or new["raw"] != fitted["raw"]:
        raise ValueError(
            "X was read with another transform or other cofactors than the fitted cells. Read it "
            "with read_fcs(paths, recipe=model.recipe_)."
        )
    # No error, since one cohort may come compensated already and the next may not.
    if new["compensation"] and not fitted["compensation"]:
        warn(
            "X was read with compensation, and the fitted cells without. Unless that is meant, "
            "read it with read_fcs(paths, recipe=model.recipe_)."
        )


def check_markers(markers: Any) -> list[str]:
    """One or more names."""
    is_list = isinstance(markers, Iterable) and not isinstance(markers, str)
    names = list(markers) if is_list else [markers]
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"markers must be one or more names, not [{name_list(names)}].")
    # A set's order changes from one process to the next.
    return sorted(names) if isinstance(markers, set | frozenset) else list(map(str, names))


def choose_cofactors(
    markers: list[str], given: Any, remembered: Mapping[str, float], default: Callable[[], float]
) -> dict[str, float]:
    """Each marker's cofactor: the user's, else a recipe's, else that of the instrument."""
    if given is not None and not hasattr(given, "items"):
        return dict.fromkeys(markers, check_number("cofactor", given, allow_low=False))
    given = _check_cofactors({} if given is None else given)
    keys = list(map(marker_key, markers))
    unknown = [name for name in given if marker_key(name) not in keys]
    if unknown:
        raise ValueError(
            f"cofactor names {name_list(unknown)}, but the markers are {name_list(markers, 100)}."
        )
    known = {marker_key(name): value for name, value in [*remembered.items(), *given.items()]}
    if not known.keys() >= set(keys):
        known = dict.fromkeys(keys, default()) | known
    return {marker: known[key] for marker, key in zip(markers, keys, strict=True)}


def _check_cofactors(cofactors: Mapping[str, float]) -> dict[str, float]:
    return {
        str(name): check_number(f"The cofactor of {name!r}", value, allow_low=False)
        for name, value in cofactors.items()
    }
