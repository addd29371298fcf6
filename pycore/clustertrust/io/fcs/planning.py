"""Deciding, before any long work, what will be done to each file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust._utils.options import bad_option, check_choice, check_flag
from clustertrust.io.fcs import spillover
from clustertrust.io.fcs.account import describe_reading
from clustertrust.io.fcs.cleaning import Clean, Cleaning, check_clean, plan_cleanup, pool
from clustertrust.io.fcs.contents import review_files
from clustertrust.io.fcs.header import FcsFile, read_header
from clustertrust.io.fcs.panel import (
    Layout,
    Panel,
    check_sheet_fits,
    lay_out,
    named_panel,
    other_state_markers,
    shared_panel,
)
from clustertrust.io.fcs.panel_sheet import join_sheets, read_panel_sheet, sheet_rows
from clustertrust.io.fcs.probe import take_probes
from clustertrust.io.fcs.roles import is_mass_cytometry
from clustertrust.io.fcs.spillover_sheet import read_spillover_sheet
from clustertrust.io.fcs.value_range import looks_transformed
from clustertrust.io.sheets import Sheet
from clustertrust.preprocessing.cleanup.gates import Gate
from clustertrust.preprocessing.cleanup.preview import GatePreview
from clustertrust.preprocessing.cofactors import estimate_cofactors
from clustertrust.preprocessing.compensation import Compensation
from clustertrust.preprocessing.recipe import (
    ANY,
    FORMAT,
    TRANSFORMS,
    Cofactor,
    PanelSheet,
    Recipe,
    Spillover,
    check_markers,
    check_recipe,
    choose_cofactors,
    inherited_alignment,
    no_panel,
    no_spillover,
)


@dataclass(frozen=True)
class Reading:
    """All that a worker needs to read one file."""

    file: FcsFile
    recipe: Recipe
    columns: list[int]  # the channel of each of the recipe's markers
    compensation: Compensation | None
    cleaning: Cleaning
    already_transformed: bool
    batch: str | None = None  # whose correction in the recipe its cells get


@dataclass(frozen=True)
class Plan:
    """A cohort's recipe, what it means for each file, and an account of it for the user."""

    recipe: Recipe
    readings: list[Reading]  # of the files that have events
    report: str
    files: list[FcsFile]  # all of them
    cleanup_preview: list[GatePreview]
    alignment_preview: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Request:
    """The checked options, with a recipe's choices for those that were not given."""

    earlier: Recipe | None
    markers: list[str] | None
    sheet: PanelSheet
    transform: str | None  # None to judge by the files
    compensate: bool | str
    spillover: Spillover
    clean: dict[str, Gate | float | None]
    raw: bool


def plan_reading(
    files: Sequence[FcsFile],
    *,
    markers: Iterable[str] | None = None,
    panel: Sheet | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | Sheet | None = None,
    clean: Clean | None = None,
    raw: bool = False,
    recipe: Mapping[str, Any] | None = None,
) -> Plan:
    """Check every file's panel, spillover and range. The options are those of `read_fcs`."""
    request = _check_request(markers, panel, transform, cofactor, compensate, clean, raw, recipe)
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

    cleanup = plan_cleanup(layouts, probes, [not done for done in transformed], request.clean)

    def estimate() -> list[float] | None:
        is_used = [not done or all(transformed) for done in transformed]
        parts = zip(layouts, cleanup.cell_probes, chosen.columns, strict=True)
        return _default_cofactors(*zip(*compress(parts, is_used), strict=True))

    cofactors: dict[str, float] = {}
    estimated: list[str] = []
    if transform == "arcsinh":
        cofactors, estimated = choose_cofactors(chosen.markers, cofactor, earlier, estimate)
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
        estimated=estimated,
        cleanup=cleanup.gates,
        compensation=bool(request.compensate),
        spillover=request.spillover,
        compensated=compensated,
        raw=request.raw,
        dataset=files[0].dataset or 0,
        alignment=inherited_alignment(earlier, chosen.markers, cofactors),
    )
    readings = [
        Reading(file, decided, columns, decision.compensation, cleaning, done)
        for file, columns, decision, cleaning, done in zip(
            files, chosen.columns, decisions, cleanup.files, transformed, strict=True
        )
    ]
    n_events = {file.sample: file.n_events for file in files}
    lines = describe_reading(decided, chosen, n_events, decisions, transformed)
    report = "\n".join([*lines, *remarks, *cleanup.notes])
    return Plan(decided, readings, report, all_files, cleanup.preview)


def _check_request(
    markers: Any,
    panel: Any,
    transform: str | None,
    cofactor: Any,
    compensate: Any,
    clean: Any,
    raw: bool,
    recipe: Any,
) -> _Request:
    check_choice("transform", transform, (None, "auto", *TRANSFORMS))
    compensate, matrix = _check_compensate(compensate)
    changes_values = transform == "arcsinh" or cofactor is not None or bool(compensate)
    if (raw := check_flag("raw", raw)) and (changes_values or recipe is not None or clean):
        raise ValueError(
            Message(
                Option("raw", True),
                " gives values as stored: it takes no transform, clean-up, recipe or such.",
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
        transform, compensate, clean = "none", False, False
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
        clean=check_clean(clean, earlier["cleanup"] if earlier else None),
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


def _default_cofactors(
    layouts: Sequence[Layout], probes: Sequence[np.ndarray], columns: Sequence[list[int]]
) -> list[float] | None:
    """A cofactor for each of `columns` from the cells in `probes`, or None for mass cytometry."""
    example = {is_mass_cytometry(layout.file): layout.file.path for layout in layouts}
    if len(example) > 1:
        raise ValueError(
            Message(
                f"{example[True]} is from a mass cytometer and {example[False]} is not, so no one "
                "cofactor suits both. Read them apart, or pass ",
                Option("cofactor"),
                ".",
            )
        )
    if True in example:
        return None
    # A marker may borrow from the whole panel, so that choosing markers changes no cofactor.
    first = layouts[0]
    others = [
        name
        for column, (name, role) in enumerate(zip(first.names, first.roles, strict=True))
        if role.is_marker and column not in columns[0]
        if all(name in layout.names for layout in layouts)
    ]
    values = [
        probe[:, [*own, *map(layout.names.index, others)]]
        for layout, probe, own in zip(layouts, probes, columns, strict=True)
    ]
    return estimate_cofactors(pool(values))[: len(columns[0])].tolist()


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
