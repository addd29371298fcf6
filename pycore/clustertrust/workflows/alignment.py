"""`align_batches`."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import check_matrix
from clustertrust._utils.messages import warn
from clustertrust.io.fcs.aligning import sample_ids
from clustertrust.io.fcs.provenance import recipe_of, renew_fingerprint
from clustertrust.io.fcs.sources import Sources
from clustertrust.preprocessing.alignment.design import (
    Design,
    check_design,
    warn_if_no_control_is_shared,
)
from clustertrust.preprocessing.alignment.fitting import Alignment, describe_apart, fit_alignment
from clustertrust.preprocessing.alignment.record import to_record, with_files


def align_batches(
    cells: Any, batch: Any, condition: Any = None, control: Any = None
) -> pd.DataFrame | np.ndarray:
    """Remove the differences between batches, population by population.

    The most typical batch stays as it is, and the others are moved onto it. Batches may differ in
    composition, and a population that only one of them has stays apart.

    Parameters
    ----------
    cells : array-like or DataFrame of shape (n_cells, n_markers)
        Transformed values, such as those of `read_fcs`. State markers are aligned too.
    batch : array-like of shape (n_cells,)
        Each cell's batch.
    condition : array-like of shape (n_cells,), optional
        The groups whose differences must be kept. Cells are compared only with cells of their own
        condition. Batches that no condition or control links are not moved onto each other, and a
        warning names them.
    control : array-like of shape (n_cells,), optional
        True for the cells of a sample that was run in several batches or, if there are several
        such samples, its name. A batch that has one is aligned by it alone.

    Returns
    -------
    DataFrame or ndarray
        Shaped like `cells`. A table from `read_fcs` keeps its recipe, which gains the alignment: a
        model that is fitted on it aligns the files that it labels.
    """
    is_table = isinstance(cells, pd.DataFrame)
    checked = check_matrix(cells, markers=cells.columns if is_table else None)
    design = check_design(checked, batch, condition, control)
    values = np.array(checked.values, order="C")
    warn_if_no_control_is_shared(design)
    alignment = fit_alignment(values, design, None)
    if alignment.apart:
        warn(describe_apart(alignment.apart))
    alignment.correct_all(values, design)
    if checked.markers is None:
        return values
    aligned = pd.DataFrame(values, checked.index, checked.markers, copy=False)
    if is_table:
        aligned.attrs = cells.attrs | _provenance(cells, aligned, alignment, design)
    return aligned


def _provenance(
    cells: pd.DataFrame, aligned: pd.DataFrame, alignment: Alignment, design: Design
) -> dict[str, Any]:
    """The attrs that change. A recipe stays only if reading by it gives the aligned values."""
    recipe = recipe_of(cells)
    if "recipe" not in cells.attrs or len(design.batch_names) == 1:
        return {}
    ids = sample_ids(cells, Sources.of_table(cells))
    if recipe is None or ids is None or recipe["raw"] or recipe["alignment"]["reference"]:
        return {"recipe": None}
    spans = pd.Series(design.batches, cells.index).groupby(level="sample").agg(["min", "max"])
    if (spans["min"] != spans["max"]).any():  # a file is corrected as a whole
        return {"recipe": None}
    files = {ids[sample]: design.batch_names[code] for sample, code in spans["min"].items()}
    record = with_files(to_record(alignment, recipe["markers"], recipe["alignment"]), files)
    return {"recipe": recipe | {"alignment": record}} | renew_fingerprint(aligned, cells.attrs)
