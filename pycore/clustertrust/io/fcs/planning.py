"""Deciding, before any long work, what will be done to each file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clustertrust._utils.messages import name_list, warn
from clustertrust._utils.options import check_choice, check_flag
from clustertrust._utils.progress import progress
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.panel import Panel, choose_panel
from clustertrust.io.fcs.roles import is_mass_cytometry
from clustertrust.io.fcs.spillover import Compensation, find_compensation
from clustertrust.io.fcs.value_range import TRANSFORMED_LIMIT, looks_transformed
from clustertrust.preprocessing.recipe import (
    FLOW_COFACTOR,
    MASS_COFACTOR,
    TRANSFORMS,
    Cofactor,
    Recipe,
    check_markers,
    check_recipe,
    choose_cofactors,
)


@dataclass(frozen=True)
class Reading:
    """All that a worker needs to read one file."""

    file: FcsFile
    recipe: Recipe
    columns: list[int]  # the channel of each of the recipe's markers
    compensation: Compensation | None
    already_transformed: bool


@dataclass(frozen=True)
class Plan:
    """A cohort's recipe, what it means for each file, and an account of it for the user."""

    recipe: Recipe
    readings: list[Reading]
    report: str


def plan_reading(
    files: Sequence[FcsFile],
    *,
    markers: Iterable[str] | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | None = None,
    raw: bool = False,
    recipe: Mapping[str, Any] | None = None,
) -> Plan:
    """Check every file's panel, spillover and range. The options are those of `read_fcs`."""
    check_choice("transform", transform, (None, "auto", *TRANSFORMS))
    check_choice("compensate", compensate, (None, True, False))
    changes_values = transform == "arcsinh" or cofactor is not None or compensate
    if check_flag("raw", raw) and (changes_values or recipe is not None):
        raise ValueError("raw=True gives values as stored: it takes no transform, recipe or such.")
    earlier = None if recipe is None else check_recipe(recipe)
    if earlier:
        markers = earlier["markers"] if markers is None else markers
        transform = transform or (None if earlier["automatic"] else earlier["transform"])
        compensate = earlier["compensation"] if compensate is None else compensate
        raw = earlier["raw"] and not changes_values
    if raw:
        transform, compensate = "none", False
    if transform == "none" and cofactor is not None:
        raise ValueError("cofactor has no use with transform='none'.")
    automatic = transform in (None, "auto")

    panel = choose_panel(files, None if markers is None else check_markers(markers), raw=raw)
    transformed = [
        not raw
        and transform != "arcsinh"
        and looks_transformed(file, columns, must_be_sure=automatic)
        for file, columns in zip(progress(files, "Checking values"), panel.columns, strict=True)
    ]
    if automatic:
        transform = _decide_transform(files, transformed, earlier, cofactor)
    cofactors = {}
    if transform == "arcsinh":
        linear = [file for file, done in zip(files, transformed, strict=True) if not done]
        remembered = earlier["cofactors"] if earlier else {}
        cofactors = choose_cofactors(
            panel.markers, cofactor, remembered, lambda: _instrument_cofactor(linear or files)
        )
    decided = Recipe(
        markers=panel.markers,
        transform=str(transform),
        automatic=automatic,
        cofactors=cofactors,
        compensation=compensate is None or bool(compensate),
        raw=bool(raw),
    )
    readings = []
    for file, columns, done in zip(files, panel.columns, transformed, strict=True):
        # Spillover is linear, so a matrix left in a transformed file no longer applies.
        compensation = find_compensation(file) if decided["compensation"] and not done else None
        readings.append(Reading(file, decided, columns, compensation, done))
    return Plan(decided, readings, _report(decided, readings, panel))


def _instrument_cofactor(files: Sequence[FcsFile]) -> float:
    example = {is_mass_cytometry(file): file.path for file in files}
    if len(example) > 1:
        raise ValueError(
            f"{example[True]} is from a mass cytometer and {example[False]} is not, so no one "
            "cofactor suits both. Read them apart, or pass cofactor=."
        )
    return MASS_COFACTOR if True in example else FLOW_COFACTOR


def _decide_transform(
    files: Sequence[FcsFile], transformed: list[bool], earlier: Recipe | None, cofactor: Any
) -> str:
    done = [file.path.name for file, is_done in zip(files, transformed, strict=True) if is_done]
    if earlier and earlier["transform"] == "none" and not all(transformed):
        raise ValueError(
            f"The recipe is for files that were already transformed, and "
            f"{files[transformed.index(False)].path} is not. Pass transform='arcsinh' and the "
            "cofactor that those files had, or transform='none'."
        )
    transform = earlier["transform"] if earlier else "none" if all(transformed) else "arcsinh"
    if done and (transform == "arcsinh" or cofactor is not None):
        warn(
            f"The values of {name_list(done, most=5)} stay below {TRANSFORMED_LIMIT}, so they were "
            "taken as already transformed and left as they are. Check that their scale is the "
            "one you need, or pass transform='arcsinh'."
        )
    return transform


def _report(recipe: Recipe, readings: list[Reading], panel: Panel) -> str:
    def some_files(chosen: list[Reading]) -> str:
        if len(chosen) == len(readings):
            return "every file"
        return name_list((reading.file.sample for reading in chosen), most=5)

    n_events = sum(reading.file.n_events for reading in readings)
    lines = [
        f"Read {n_events:,} events from {len(readings):,} file{'s' * (len(readings) > 1)}.",
        f"Markers ({len(panel.markers)}): {name_list(panel.markers, most=100)}.",
    ]
    lines += [f"Left out, {why}: {names}." for why, names in _names_by_value(panel.dropped).items()]
    if recipe["raw"]:
        return "\n".join([*lines, "Values are as stored."])
    compensated = [reading for reading in readings if reading.compensation]
    if compensated:
        lines.append(f"Compensation: its own spillover matrix, in {some_files(compensated)}.")
    else:
        why = "no $SPILLOVER or SPILL calls for any" if recipe["compensation"] else "as asked"
        lines.append(f"Compensation: none, {why}.")
    groups = _names_by_value(recipe["cofactors"])
    if len(groups) == 1:
        lines.append(f"Transform: arcsinh with cofactor {next(iter(groups)):g}.")
    elif groups:
        listed = "; ".join(f"{cofactor:g} for {names}" for cofactor, names in groups.items())
        lines.append(f"Transform: arcsinh with cofactor {listed}.")
    else:
        lines.append("Transform: none.")
    if done := [reading for reading in readings if reading.already_transformed]:
        lines.append(
            f"Taken as already transformed, since values stay below {TRANSFORMED_LIMIT}, and "
            f"neither compensated nor transformed again: {some_files(done)}."
        )
    return "\n".join(lines)


def _names_by_value(values: Mapping[str, Any]) -> dict[Any, str]:
    groups = defaultdict(list)
    for name, value in values.items():
        groups[value].append(name)
    return {value: name_list(names) for value, names in groups.items()}
