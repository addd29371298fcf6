"""Whether a cohort's batches are aligned, and which of its groups are protected."""

from dataclasses import replace

import pandas as pd

from clustertrust._utils.messages import Message, Option
from clustertrust.io.fcs.aligning import align_plan, is_protected
from clustertrust.io.fcs.planning import Plan
from clustertrust.io.fcs.reading import read_file
from clustertrust.preprocessing.alignment.record import AlignmentRecord


def align_cohort(
    plan: Plan, sheet: pd.DataFrame | None, compare: str | None, align: bool, is_fitted: bool
) -> Plan:
    """A fitted model gets values as its own were: aligned to them, or not at all."""
    was_aligned = bool(plan.recipe["alignment"]["reference"])
    if was_aligned and not align:
        raise ValueError(
            Message(
                "The model was fitted on aligned batches, so leave out ",
                Option("align", False),
                ".",
            )
        )
    if not align or (sheet is None and not was_aligned):
        return plan
    if is_fitted and not was_aligned:
        remark = "\nBatches are not aligned, since the model's own were not."
        return replace(plan, report=plan.report + remark * (sheet is not None and "batch" in sheet))
    sheet = _as_fitted(sheet, compare, plan.recipe["alignment"])
    return align_plan(plan, sheet, read_file, preview=True)


def _as_fitted(
    sheet: pd.DataFrame | None, compare: str | None, record: AlignmentRecord
) -> pd.DataFrame | None:
    """`sheet`, with the conditions that a model protected, whatever is compared this time."""
    if sheet is not None and record["reference"]:
        for column in (compare, None, *sheet):
            own = _protecting(sheet, column)
            conditions = set() if own is None else set(own.get("condition", ()))
            if any(is_protected(condition, record) for condition in conditions):
                return own
    return _protecting(sheet, compare)


def _protecting(sheet: pd.DataFrame | None, compare: str | None) -> pd.DataFrame | None:
    """`sheet`, with the groups that will be compared among its conditions."""
    if sheet is None or compare is None:
        return sheet
    names = {name.casefold(): name for name in sheet}
    column = sheet.get(compare, sheet.get(names.get(compare.casefold())))
    # A number such as age gives each sample a value of its own, and so makes no groups.
    if column is None or column.name in ("batch", "condition") or column.nunique() > len(sheet) / 2:
        return sheet
    if "condition" not in sheet:
        return sheet.assign(condition=column)
    both = zip(sheet["condition"], column, strict=True)
    return sheet.assign(condition=[f"{condition} / {group}" for condition, group in both])
