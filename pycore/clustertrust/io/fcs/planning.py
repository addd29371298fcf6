"""Deciding, before any long work, what will be done to each file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust._utils.options import bad_option, check_choice, check_flag
from clustertrust.io.fcs import spillover
from clustertrust.io.fcs.contents import review_files
from clustertrust.io.fcs.header import FcsFile, read_header
from clustertrust.io.fcs.panel import (
    Layout,
    Panel,
    check_sheet_fits,
    group_names,
    lay_out,
    named_panel,
    other_state_markers,
    shared_panel,
)
from clustertrust.io.fcs.panel_sheet import join_sheets, read_panel_sheet, sheet_rows
from clustertrust.io.fcs.probe import take_probes
from clustertrust.io.fcs.roles import Role, is_mass_cytometry
from clustertrust.io.fcs.spillover_sheet import read_spillover_sheet
from clustertrust.io.fcs.value_range import looks_transformed
from clustertrust.io.sheets import Sheet
from clustertrust.preprocessing.compensation import Compensation
from clustertrust.preprocessing.recipe import (
    ANY,
    FLOW_COFACTOR,
    FORMAT,
    MASS_COFACTOR,
    TRANSFORMS,
    Cofactor,
    PanelSheet,
    Recipe,
    Spillover,
    check_markers,
    check_recipe,
    choose_cofactors,
    no_panel,
    no_spillover,
)


@dataclass(frozen=True)
class Reading:
    """All that a worker needs to read one file."""

    file: FcsFile
    recipe: Recipe
    columns: list[int]  # the channel of each of the recipe's markers
    roles: list[Role]  # of each of the file's channels
    compensation: Compensation | None
    already_transformed: bool


@dataclass(frozen=True)
class Plan:
    """A cohort's recipe, what it means for each file, and an account of it for the user."""

    recipe: Recipe
    readings: list[Reading]  # of the files that have events
    report: str
    files: list[FcsFile]  # all of them


@dataclass(frozen=True)
class _Request:
    """The checked options, with a recipe's choices for those that were not given."""

    earlier: Recipe | None
    markers: list[str] | None
    sheet: PanelSheet
    transform: str | None  # None to judge by the files
    compensate: bool | str
    spillover: Spillover
    raw: bool


def plan_reading(
    files: Sequence[FcsFile],
    *,
    markers: Iterable[str] | None = None,
    panel: Sheet | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | Sheet | None = None,
    raw: bool = False,
    recipe: Mapping[str, Any] | None = None,
) -> Plan:
    """Check every file's panel, spillover and range. The options are those of `read_fcs`."""
    request = _check_request(markers, panel, transform, cofactor, compensate, raw, recipe)
    earlier, rows = request.earlier, sheet_rows(request.sheet)
    dataset = earlier["dataset"] if earlier else 0
    all_files = [
        read_header(file.path, file.sample, dataset, file.offsets)
        if dataset and not file.dataset
        else file
        for file in files
    ]
    remarks = review_files(all_files)
    files = [file for file in all_files if file.n_events]
    probes = take_probes(files)
    layouts = lay_out(files, probes, rows, raw=request.raw)
    if panel is not None and earlier is None:
        check_sheet_fits(layouts, rows)
    chosen = _choose_panel(layouts, request)

    transformed = [
        _is_transformed(layout, probe, columns, request)
        for layout, probe, columns in zip(layouts, probes, chosen.columns, strict=True)
    ]
    transform = request.transform or _decide_transform(files, transformed, earlier, cofactor)
    decisions = [
        spillover.decide(file, probe, request.compensate, request.spillover, is_transformed=done)
        for file, probe, done in zip(files, probes, transformed, strict=True)
    ]
    expected = earlier["compensated"] if earlier and earlier["compensation"] else ANY
    compensated = (
        ANY
        if request.raw
        else spillover.check_alike(files, decisions, expected, request.compensate)
    )
    for probe, decision in zip(probes, decisions, strict=True):
        if decision.compensation:
            decision.compensation.apply(probe)

    cofactors = {}
    if transform == "arcsinh":
        linear = [file for file, done in zip(files, transformed, strict=True) if not done]
        remembered = earlier["cofactors"] if earlier else {}
        cofactors = choose_cofactors(
            chosen.markers, cofactor, remembered, lambda: _instrument_cofactor(linear or files)
        )
    is_repeat = earlier is not None and chosen.markers == earlier["markers"]
    decided = Recipe(
        format=earlier["format"] if earlier else FORMAT,
        markers=chosen.markers,
        state_markers=chosen.state_markers,
        left_out=earlier["left_out"] if earlier and is_repeat else chosen.left_out,
        panel=request.sheet,
        transform=transform,
        automatic=request.transform is None,
        cofactors=cofactors,
        compensation=bool(request.compensate),
        spillover=request.spillover,
        compensated=compensated,
        raw=request.raw,
        dataset=files[0].dataset or 0,
    )
    readings = [
        Reading(file, decided, columns, layout.roles, decision.compensation, done)
        for file, layout, columns, decision, done in zip(
            files, layouts, chosen.columns, decisions, transformed, strict=True
        )
    ]
    report = "\n".join([_report(decided, readings, chosen, decisions), *remarks])
    return Plan(decided, readings, report, all_files)


def _check_request(
    markers: Any,
    panel: Any,
    transform: str | None,
    cofactor: Any,
    compensate: Any,
    raw: bool,
    recipe: Any,
) -> _Request:
    check_choice("transform", transform, (None, "auto", *TRANSFORMS))
    compensate, matrix = _check_compensate(compensate)
    changes_values = transform == "arcsinh" or cofactor is not None or bool(compensate)
    if (raw := check_flag("raw", raw)) and (changes_values or recipe is not None):
        raise ValueError(
            Message(
                Option("raw", True),
                " gives values as stored: it takes no transform, recipe or such.",
            )
        )
    sheet = no_panel() if panel is None else read_panel_sheet(panel)
    earlier = None if recipe is None else check_recipe(recipe)
    if earlier:
        sheet = join_sheets(sheet, earlier["panel"])
        transform = transform or (None if earlier["automatic"] else earlier["transform"])
        if compensate is None:
            compensate, matrix = earlier["compensation"], earlier["spillover"]
        if compensate is True and earlier["compensated"] == ANY and not matrix["channels"]:
            compensate = spillover.AVAILABLE
        raw = earlier["raw"] and not changes_values
    if raw:
        transform, compensate = "none", False
    if transform == "none" and cofactor is not None:
        raise ValueError(
            Message(Option("cofactor"), " has no use with ", Option("transform", "none"), ".")
        )
    return _Request(
        earlier=earlier,
        markers=None if markers is None else check_markers(markers),
        sheet=sheet,
        transform=None if transform == "auto" else transform,
        compensate=True if compensate is None else compensate,
        spillover=matrix,
        raw=raw,
    )


def _check_compensate(value: Any) -> tuple[bool | str | None, Spillover]:
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value), no_spillover()
    if isinstance(value, str) and value == spillover.AVAILABLE:
        return value, no_spillover()
    if isinstance(value, int | float | list | np.ndarray):
        wanted = "a flag, 'available', or a spillover matrix whose columns name their channels"
        raise bad_option("compensate", wanted, value)
    return True, read_spillover_sheet(value)


def _choose_panel(layouts: Sequence[Layout], request: _Request) -> Panel:
    if request.markers is not None:
        state = other_state_markers(layouts[0], request.markers)
        return named_panel(layouts, request.markers + state, state)
    if request.earlier:
        return named_panel(layouts, request.earlier["markers"], request.earlier["state_markers"])
    return shared_panel(layouts, raw=request.raw)


def _is_transformed(
    layout: Layout, probe: np.ndarray, columns: list[int], request: _Request
) -> bool:
    if request.raw or request.transform == "arcsinh":
        return False
    return looks_transformed(
        layout.file,
        probe,
        [column for column, role in enumerate(layout.roles) if role.is_marker] or columns,
        columns,
        must_be_sure=request.transform is None,
        by_maximum=request.earlier is not None and request.earlier["format"] == 1,
    )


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
    pairs = list(zip(files, transformed, strict=True))
    done = [file.path.name for file, is_done in pairs if is_done]
    linear = [file.path for file, is_done in pairs if not is_done]
    if earlier and earlier["transform"] == "none" and linear:
        raise ValueError(
            Message(
                f"The recipe is for files that were already transformed, and {linear[0]} is not. "
                "Pass ",
                Option("transform", "arcsinh"),
                " and the cofactor that those files had, or ",
                Option("transform", "none"),
                ".",
            )
        )
    transform = earlier["transform"] if earlier else "none" if done and not linear else "arcsinh"
    if done and (transform == "arcsinh" or cofactor is not None):
        warn(
            Message(
                f"The values of {name_list(done, most=5)} were taken as already transformed, and "
                "left as they are. Check that their scale is the one you need, or pass ",
                Option("transform", "arcsinh"),
                ".",
            )
        )
    return transform


def _report(
    recipe: Recipe, readings: list[Reading], panel: Panel, decisions: list[spillover.Decision]
) -> str:
    def some_files(samples: list[str]) -> str:
        return "every file" if len(samples) == len(readings) else name_list(samples, most=5)

    samples = [reading.file.sample for reading in readings]
    n_events = sum(reading.file.n_events for reading in readings)
    state = panel.state_markers
    clustered = [marker for marker in panel.markers if marker not in state]
    lines = [
        f"Read {n_events:,} events from {len(readings):,} file{'s' * (len(readings) > 1)}.",
        f"Markers ({len(clustered)}): {name_list(clustered, most=100)}.",
    ]
    if state:
        lines.append(f"State markers, not clustered ({len(state)}): {name_list(state, most=100)}.")
    lines += [f"Left out, {why}: {name_list(names)}." for why, names in panel.left_out.items()]
    if recipe["raw"]:
        return "\n".join([*lines, "Values are as stored."])
    accounts = group_names(zip(samples, (each.account for each in decisions), strict=True))
    lines += [f"Compensation: {what}, in {some_files(who)}." for what, who in accounts.items()]
    groups = group_names(recipe["cofactors"].items())
    if len(groups) == 1:
        lines.append(f"Transform: arcsinh with cofactor {next(iter(groups)):g}.")
    elif groups:
        listed = "; ".join(f"{value:g} for {name_list(names)}" for value, names in groups.items())
        lines.append(f"Transform: arcsinh with cofactor {listed}.")
    else:
        lines.append("Transform: none.")
    if done := [reading.file.sample for reading in readings if reading.already_transformed]:
        lines.append(
            "Taken as already transformed, by keywords and range of values, and neither "
            f"compensated nor transformed again: {some_files(done)}."
        )
    return "\n".join(lines)
