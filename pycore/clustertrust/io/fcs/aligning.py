"""Batch alignment as a step of reading: which batch each file is of, and its cells' correction."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import Cells, check_matrix
from clustertrust._utils.messages import Message, Option, Term, name_list, warn
from clustertrust._utils.seeds import stream
from clustertrust.io.fcs.planning import Plan, Reading
from clustertrust.io.fcs.provenance import recipe_of
from clustertrust.io.fcs.sources import Sources, file_id
from clustertrust.preprocessing.alignment.design import (
    CONDITION,
    Design,
    check_design,
    condition_stratum,
    warn_if_no_control_is_shared,
)
from clustertrust.preprocessing.alignment.fitting import BATCH_CELLS, describe_apart, fit_alignment
from clustertrust.preprocessing.alignment.preview import preview_table
from clustertrust.preprocessing.alignment.record import (
    AlignmentRecord,
    batches_apart,
    batches_by_file,
    from_record,
    to_record,
    with_files,
)
from clustertrust.preprocessing.recipe import Recipe

EVENTS_PER_BATCH = 3 * BATCH_CELLS  # the clean-up may leave a third
FEWEST_EVENTS_PER_FILE = 1000
DESIGN_COLUMNS = ["batch", "condition", "control"]

type Read = Callable[[Reading, np.ndarray], pd.DataFrame]

_WITH_SHEET = Term(
    "read_fcs(paths, recipe=model.recipe_, metadata=sheet)",
    r="read_fcs(paths, recipe = model$recipe, metadata = sheet)",
    shell="--metadata",
)


def align_plan(
    plan: Plan, sheet: pd.DataFrame | None, read: Read, *, preview: bool = False
) -> Plan:
    """`plan`, with a correction for each file. `sheet` is from `read_metadata`.

    A recipe that has an alignment is extended to the new files. Any other gets one if the sheet
    has two batches or more. Only a sample of each batch is read.
    """
    earlier = plan.recipe["alignment"]
    samples = [reading.file.sample for reading in plan.readings]
    has_batches = sheet is not None and "batch" in sheet and sheet["batch"][samples].nunique() > 1
    if not (earlier["reference"] or has_batches):
        return plan
    ids = {reading.file.sample: file_id(reading.file) for reading in plan.readings}
    table = _design_table(ids, sheet, earlier)
    record, before_and_after = earlier, None
    if preview or not set(table["batch"]) <= set(earlier["batches"]):
        cells = _draw(plan, table, read)[earlier["markers"] or plan.recipe["markers"]]
        record, design = _fit(cells, table, earlier)
        if preview and not np.array_equal(after := _aligned(cells, design, record), cells):
            before_and_after = preview_table(cells, after, design)
    record = with_files(record, {ids[sample]: table["batch"][sample] for sample in ids})
    recipe = plan.recipe | {"alignment": record}
    return replace(
        plan,
        recipe=recipe,
        readings=[
            replace(one, recipe=recipe, batch=table["batch"][one.file.sample])
            for one in plan.readings
        ],
        report=f"{plan.report}\n{describe_alignment(record, earlier)}",
        alignment_preview=before_and_after,
    )


def align_block(values: np.ndarray, reading: Reading) -> None:
    """Align some cells of one file in place. A value that is not finite is left to be named."""
    record = reading.recipe["alignment"]
    if reading.batch is not None and (alignment := from_record(record)):
        columns = [reading.recipe["markers"].index(marker) for marker in record["markers"]]
        own = values[:, columns]
        alignment.correct(own, np.flatnonzero(np.isfinite(own).all(axis=1)), reading.batch)
        values[:, columns] = own


def with_fitted_alignment(cells: pd.DataFrame, sources: Sources, fitted: Recipe) -> pd.DataFrame:
    """`cells` from `read_fcs`, aligned as a model's were, if they are not and can be."""
    earlier, own = fitted["alignment"], recipe_of(cells)
    if not earlier["reference"] or own is None or own["alignment"]["reference"]:
        return cells
    ids = sample_ids(cells, sources)
    if ids is None or not set(earlier["markers"]) <= set(cells):
        return cells
    table = _design_table(ids, None, earlier)
    values = check_matrix(cells, min_cells=1, markers=pd.Index(earlier["markers"])).values
    before = pd.DataFrame(values, cells.index, earlier["markers"], copy=False)
    record, design = _fit(before, table, earlier)
    cells = cells.copy()
    cells[earlier["markers"]] = _aligned(before, design, record)
    cells.attrs = {"recipe": own | {"alignment": record}}
    return cells


def sample_ids(cells: pd.DataFrame, sources: Sources) -> dict[str, str] | None:
    """The file of each sample in a table, if all are known."""
    if "sample" not in cells.index.names:
        return None
    samples = cells.index.unique("sample")
    return {one: sources.ids[one] for one in samples} if samples.isin(sources.ids).all() else None


def describe_alignment(record: AlignmentRecord, earlier: AlignmentRecord | None = None) -> str:
    """What was done about batches, for the user."""
    old = earlier["batches"] if earlier else []
    done = [name for name in record["batches"] if name not in record["apart"]]
    new = [name for name in done if name not in old]
    if earlier and earlier["reference"]:
        text = "Batches: files of the recipe's batches got their corrections."
        text += f" Newly aligned to those: {name_list(new)}." * bool(new)
    elif len(done) > 1:
        text = f"The batches {name_list(done)} were aligned, population by population."
    else:
        text = ""
    return f"{text} {describe_apart(batches_apart(record))}".strip()


def is_protected(condition: object, record: AlignmentRecord) -> bool:
    """Whether `record` has cells of this condition of a sheet."""
    return condition_stratum(_as_text(condition).casefold()) in protected_conditions(record)


def protected_conditions(record: AlignmentRecord) -> list[str]:
    """The stratum of each condition that new batches are matched to."""
    strata = alignment.reference if (alignment := from_record(record)) else {}
    return [name for name in strata if name.startswith(CONDITION)]


def _design_table(
    ids: Mapping[str, str], sheet: pd.DataFrame | None, earlier: AlignmentRecord
) -> pd.DataFrame:
    """Each sample's batch, condition and control, as text. A known file stays in its batch."""
    given = pd.DataFrame() if sheet is None else sheet.rename(columns=str.casefold)
    table = given.reindex(index=list(ids), columns=DESIGN_COLUMNS).astype(object)
    table = table.map(_as_text, na_action="ignore").astype(object)
    # A later sheet may spell a model's condition in other capitals.
    table["condition"] = table["condition"].map(str.casefold, na_action="ignore").astype(object)
    known = pd.Series(ids).map(batches_by_file(earlier)).astype(object)
    if len(reused := table.loc[known.isna() & table["batch"].isin(earlier["batches"]), "batch"]):
        warn(
            f"The model has not seen {name_list(reused.index, most=5)}, but has a batch called "
            f"{name_list(reused.unique())}, so they get its correction. If they were measured "
            "apart from it, give their batch a new name."
        )
    table["batch"] = known.where(known.notna(), table["batch"])
    if len(lacking := table.index[table["batch"].isna()]):
        if "batch" in given:
            raise ValueError(
                Message(Option("metadata"), f" gives no batch for {name_list(lacking, most=10)}.")
            )
        table.loc[lacking, "batch"] = _assumed_batch(lacking, ids, earlier, "condition" in given)
    return table


def _as_text(value: object) -> str:
    """The same whether a sheet's column is of whole numbers or not, and never a fraction."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _assumed_batch(
    samples: pd.Index, ids: Mapping[str, str], earlier: AlignmentRecord, has_conditions: bool
) -> str:
    """New files whose batch nobody gave are taken for one."""
    if len(protected_conditions(earlier)) > 1 and not has_conditions:
        warn(
            Message(
                f"The batch and condition of {name_list(samples, most=5)} are not known, so they "
                "are aligned as one new batch, and what their conditions change may be lost. Give "
                "both with ",
                _WITH_SHEET,
                ".",
            )
        )
    return f"new files {min(ids[sample] for sample in samples)}"


def _draw(plan: Plan, table: pd.DataFrame, read: Read) -> pd.DataFrame:
    """Some cells of each file, not aligned. Each batch's controls get a share of their own."""
    n_files = table.groupby(["batch", "control"], dropna=False)["batch"].transform("size")
    parts = []
    for reading in plan.readings:
        n_events = reading.file.n_events
        size = max(EVENTS_PER_BATCH // n_files[reading.file.sample], FEWEST_EVENTS_PER_FILE)
        events = np.sort(stream(0).choice(n_events, min(size, n_events), replace=False))
        part = read(replace(reading, batch=None), events)
        part.attrs = {}
        parts.append(part[np.isfinite(part).all(axis=1)])
    return pd.concat(parts)


def _fit(
    cells: pd.DataFrame, table: pd.DataFrame, earlier: AlignmentRecord
) -> tuple[AlignmentRecord, Design]:
    values = cells.to_numpy()
    by_sample = check_design(Cells(table, None, None), *table[DESIGN_COLUMNS].to_numpy().T)
    rows = table.index.get_indexer(cells.index.get_level_values("sample"))
    design = by_sample._replace(batches=by_sample.batches[rows], strata=by_sample.strata[rows])
    if not earlier["reference"]:
        warn_if_no_control_is_shared(design)
    alignment = fit_alignment(values, design, from_record(earlier))
    if text := describe_apart([name for name in design.batch_names if name in alignment.apart]):
        warn(text)
    return to_record(alignment, cells.columns.tolist(), earlier), design


def _aligned(cells: pd.DataFrame, design: Design, record: AlignmentRecord) -> np.ndarray:
    values = np.array(cells, order="C")
    if alignment := from_record(record):
        alignment.correct_all(values, design)
    return values
