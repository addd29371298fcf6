"""A cohort's comparison: checked before the long work, and made after it."""

import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._utils.messages import Message, Option
from clustertrust.io.sample_sheet import SHORT_NAME
from clustertrust.workflows.audit import Audit
from clustertrust.workflows.compare.comparing import answer
from clustertrust.workflows.compare.design import Question, check_question, make_design


@restore_warning_filters
def plan_comparison(
    sheet: pd.DataFrame | None, compare: Any, paired_by: Any, adjust_for: Any, reference: Any
) -> Question | None:
    """The question, if there is one, once it is known that the sheet's samples can answer it."""
    if compare is None:
        given = {"paired_by": paired_by, "adjust_for": adjust_for, "reference": reference}
        for name, value in given.items():
            if value is not None:
                raise _needs(name, "compare")
        return None
    if sheet is None:
        raise _needs("compare", "metadata")
    sheet = sheet.drop(columns=SHORT_NAME)
    question = check_question(sheet, compare, paired_by, adjust_for, reference, "compare")
    with warnings.catch_warnings(action="ignore"):  # the comparison itself will warn
        make_design(sheet, question)
    return question


def add_comparison(report: Audit, question: Question | None) -> Audit:
    if question is None:
        return report
    return replace(report, comparison=answer(report, report.metadata, question))


def _needs(name: str, other: str) -> ValueError:
    return ValueError(Message(Option(name), " has no use without ", Option(other), "."))
