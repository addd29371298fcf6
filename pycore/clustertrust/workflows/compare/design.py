"""From the columns of a sample sheet to a design matrix that can answer the question."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrust._utils.messages import Message, Option, Value, name_list, warn
from clustertrust._utils.options import bad_option, check_choice
from clustertrust.plot.style import printable

MIN_GROUP_SIZE = 2
MIN_RESIDUAL_DF = 2  # that of two samples against two, or of three pairs


@dataclass(frozen=True)
class Question:
    """The arguments of `compare` that name columns of the sheet, and the reference group."""

    column: str
    paired_by: str | None
    adjust_for: list[str]
    reference: Any

    @property
    def columns(self) -> list[str]:
        pair = [] if self.paired_by is None else [self.paired_by]
        return [self.column, *pair, *self.adjust_for]


@dataclass(frozen=True)
class Design:
    """The matrices have a row per unit: a sample, or the replicates within one pair."""

    values: pd.Series  # of the column, by sample; a categorical starts with its reference
    units: np.ndarray  # each sample's row
    tested: pd.DataFrame  # an indicator for each group but the reference, or else the number
    nuisance: np.ndarray  # the intercept, the pairs and the covariates
    is_paired: bool

    @property
    def has_groups(self) -> bool:
        return self.values.dtype == "category"

    def pool(self, table: pd.DataFrame, how: str) -> np.ndarray:
        """The "sum" or "mean" of each unit, from a table that is indexed by sample."""
        table = table.reindex(self.values.index)
        if self.units.max() + 1 < len(table):
            table = table.groupby(self.units).agg(how)
        return table.to_numpy(np.float64)

    def adjusted_for(self, covariate: pd.Series) -> Self:
        columns = self.pool(_columns(covariate.reindex(self.values.index)), "mean")
        return replace(self, nuisance=np.column_stack([self.nuisance, columns]))

    def matrix(self, rows: Any = slice(None)) -> np.ndarray:
        """The tested columns come first."""
        return np.column_stack([self.tested, self.nuisance])[rows]

    def is_compared(self) -> np.ndarray:
        """Units by tested columns: whether the unit is in that group or the reference."""
        if not self.has_groups:
            return np.ones(self.tested.shape, bool)
        is_member = self.tested.to_numpy(bool)
        return is_member | ~is_member.any(axis=1, keepdims=True)

    def is_estimable(self, rows: Any = slice(None)) -> np.ndarray:
        """Whether each tested column says something that the other columns do not."""
        matrix = self.matrix(rows)
        matrix = matrix / np.abs(matrix).max(axis=0).clip(min=1e-300)
        ranks = [_rank(np.delete(matrix, n, axis=1)) for n in range(self.tested.shape[1])]
        return np.less(ranks, _rank(matrix))

    def is_testable(self, rows: np.ndarray) -> np.ndarray:
        """Whether each tested column can still be tested with only these units."""
        tested = self.tested.to_numpy()[rows]
        if len(tested) - _rank(self.matrix(rows)) < MIN_RESIDUAL_DF:
            return np.zeros(tested.shape[1], bool)
        sizes = np.minimum(tested.sum(axis=0), len(tested) - tested.sum())
        return self.is_estimable(rows) & ((sizes >= MIN_GROUP_SIZE) | (not self.has_groups))


def check_question(
    sheet: pd.DataFrame, column: Any, paired_by: Any, adjust_for: Any, reference: Any, name: str
) -> Question:
    """`name` is what the caller's argument for `column` is called."""

    def find(option: str, given: Any) -> str:
        by_spelling = {heading.casefold(): heading for heading in sheet.columns}
        is_known = not isinstance(given, str) or given in sheet
        heading = given if is_known else by_spelling.get(given.casefold(), given)
        return check_choice(option, heading, list(sheet.columns))

    if not len(sheet.columns):
        raise ValueError(Message(Option("metadata"), " has no column but the samples' names."))
    if isinstance(adjust_for, str) or not isinstance(adjust_for, Iterable):
        adjust_for = [] if adjust_for is None else [adjust_for]
    question = Question(
        find(name, column),
        None if paired_by is None else find("paired_by", paired_by),
        [find("adjust_for", covariate) for covariate in adjust_for],
        reference,
    )
    if len(twice := pd.Index(question.columns)[pd.Index(question.columns).duplicated()]):
        raise ValueError(
            f"{twice[0]!r} is named twice. A column is compared, or pairs the samples, or is "
            "adjusted for."
        )
    return question


def make_design(sheet: pd.DataFrame, question: Question) -> Design:
    """The design for the sheet's samples. Those that cannot take part are named in a warning."""
    sheet = sheet[question.columns].replace([np.inf, -np.inf], np.nan)
    for name in question.columns:
        sheet = _leave_out(sheet, sheet[name].isna(), f"with no value for {name!r}")
    units, is_paired = np.arange(len(sheet)), False
    if question.paired_by is not None:
        sheet, units, is_paired = _pair(sheet, question)
    values = _groups_or_numbers(sheet[question.column], question)
    if values.dtype == "category":
        sizes = pd.Series(units, sheet.index).groupby(values, observed=True).nunique()
        _check_group_sizes(sizes, question)
        if (is_small := values.isin(sizes.index[sizes < MIN_GROUP_SIZE])).any():
            return make_design(_leave_out(sheet, is_small, "as alone in a group"), question)
        tested = pd.get_dummies(values, drop_first=True, dtype=np.float64)
    else:
        tested = (values - values.mean()).to_frame()

    design = Design(values, units, tested, np.ones((units.max() + 1, 1)), is_paired)
    design = replace(
        design, tested=pd.DataFrame(design.pool(tested, "mean"), columns=list(tested.columns))
    )
    covariates = [sheet[question.paired_by].astype("category")] if is_paired else []
    for covariate in [*covariates, *(sheet[name] for name in question.adjust_for)]:
        design = design.adjusted_for(covariate)
        if not design.is_estimable().all():
            raise ValueError(
                f"{question.column!r} is confounded with {covariate.name!r}: the one follows from "
                "the other, so no test can tell their effects apart."
            )
    if (n_units := len(design.tested)) < (needed := _rank(design.matrix()) + MIN_RESIDUAL_DF):
        raise _too_few(question, f"this design needs {needed} samples, and has {n_units}")
    return design


def _leave_out(sheet: pd.DataFrame, is_out: pd.Series, reason: str) -> pd.DataFrame:
    if len(sheet) and is_out.all():
        raise ValueError(f"There is nothing to compare: every sample is left out, {reason}.")
    if is_out.any():
        warn(f"Left out of the comparison, {reason}: {name_list(sheet.index[is_out], most=10)}.")
    return sheet[~is_out]


def _pair(sheet: pd.DataFrame, question: Question) -> tuple[pd.DataFrame, np.ndarray, bool]:
    """The samples that take part, their units, and whether any donor has two values to compare.

    Samples with the same donor and value are replicates, and would overstate the evidence.
    """
    pairs = sheet.groupby(question.paired_by, observed=True)
    is_alone = pairs[question.column].transform("nunique") < 2
    if is_paired := not is_alone.all():
        sheet = _leave_out(sheet, is_alone, f"with no partner of the same {question.paired_by!r}")
    elif pairs.ngroups == len(sheet):
        raise ValueError(
            Message(
                f"No two samples have the same {question.paired_by!r}, so there are no pairs. "
                "Leave out ",
                Option("paired_by"),
                ".",
            )
        )
    replicates = sheet.groupby([question.paired_by, question.column], observed=True, sort=False)
    return sheet, replicates.ngroup().to_numpy(), is_paired


def _groups_or_numbers(values: pd.Series, question: Question) -> pd.Series:
    """Numbers of three or more values, or else groups named as text, with the reference first."""
    if values.dtype.kind in "iuf" and values.nunique() > 2 and question.reference is None:
        return values.astype(np.float64)
    groups = values.astype("category").cat.remove_unused_categories()
    groups = groups.cat.rename_categories(printable)
    names = list(groups.cat.categories)
    if question.reference is None:
        return groups
    if (reference := printable(question.reference)) not in names:
        raise bad_option("reference", f"one of {name_list(names)}", question.reference)
    return groups.cat.reorder_categories(list(dict.fromkeys([reference, *names])))


def _check_group_sizes(sizes: pd.Series, question: Question) -> None:
    is_large = sizes >= MIN_GROUP_SIZE
    if is_large.sum() < 2 or not (question.reference is None or is_large.iloc[0]):
        found = ", ".join(f"{name!r} has {size}" for name, size in sizes.iloc[:10].items())
        reason = (
            f"two groups need at least {MIN_GROUP_SIZE} samples each, but {found or 'none has'}"
        )
        raise _too_few(question, reason)


def _too_few(question: Question, reason: str) -> ValueError:
    text = Message("Too few samples to compare ", Value(question.column), f": {reason}.")
    if question.paired_by is None:
        return ValueError(text + " More cells cannot make up for that.")
    return ValueError(
        Message(
            text,
            f" Those with the same {question.paired_by!r} and {question.column!r} count as one. ",
            "If they are independent, use ",
            Option("adjust_for"),
            " in place of ",
            Option("paired_by"),
            ".",
        )
    )


def _columns(covariate: pd.Series) -> pd.DataFrame:
    """A number, standardised so that its units have no say in a rank, or a group's indicators."""
    if covariate.dtype.kind in "iuf":
        return ((covariate - covariate.mean()) / (covariate.std() or 1)).to_frame()
    return pd.get_dummies(covariate, dtype=np.float64).iloc[:, 1:]


def _rank(matrix: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(matrix)) if matrix.size else 0
