"""Each cell's batch, and its stratum: the cells of other batches that it may be compared with."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from clustertrust._compute.groups import rows_by_group
from clustertrust._utils.labels import encode_labels
from clustertrust._utils.messages import Message, Option, warn

# A stratum's name starts with one of these.
CONDITION, CONTROL = "condition ", "control "
ANY_CONDITION = CONDITION + "unknown"

_NO, _YES = {"false", "0", "no", "n", ""}, {"true", "1", "yes", "y", "x"}


class Design(NamedTuple):
    batches: np.ndarray  # positions in `batch_names`
    strata: np.ndarray  # positions in `stratum_names`; negative where the condition is missing
    batch_names: list[str]
    stratum_names: list[str]

    def rows_by_batch(self) -> dict[str, np.ndarray]:
        rows = rows_by_group(self.batches, len(self.batch_names))
        return dict(zip(self.batch_names, rows, strict=True))


def check_design(cells: Any, batch: Any, condition: Any, control: Any) -> Design:
    """From a value per cell. `cells` has their number and index, as `Cells` does."""

    def encode(values: Any, name: str) -> tuple[np.ndarray, list[str]]:
        labels = encode_labels(values, name, like=cells, like_name="cells", minus_one_is_class=True)
        # Whole numbers become floats beside a missing value.
        return labels.codes, [
            str(int(one) if isinstance(one, float) else one) for one in labels.classes
        ]

    batches, batch_names = encode(batch, "batch")
    if n_missing := np.count_nonzero(batches < 0):
        raise ValueError(
            Message(Option("batch"), f" is missing for {n_missing:,} cells. Give every cell one.")
        )
    names = [ANY_CONDITION]
    strata = np.zeros(len(batches), np.int32)
    if condition is not None:
        codes, found = encode(condition, "condition")
        if found:
            strata, names = codes, [condition_stratum(name) for name in found]
    if control is not None:
        codes, found = encode(control, "control")
        for code, name in enumerate(found):
            if (word := name.casefold()) in _NO:
                continue
            if (stratum := CONTROL + _digest("true" if word in _YES else name)) not in names:
                names.append(stratum)
            strata = np.where(codes == code, names.index(stratum), strata)
    unique_names, recode = np.unique(batch_names, return_inverse=True)  # 1 and "1" are one batch
    return Design(recode[batches], strata, unique_names.tolist(), names)


def warn_if_no_control_is_shared(design: Design) -> None:
    """Such controls are of no use, and were likely named by run and not by donor."""
    controls = [code for code, name in enumerate(design.stratum_names) if name.startswith(CONTROL)]
    runs = [np.unique(design.batches[design.strata == code]) for code in controls]
    if runs and len(design.batch_names) > 1 and max(map(len, runs)) < 2:
        warn(
            "No control sample is in more than one batch, so none is used. Give a control the "
            "same name in every batch."
        )


def condition_stratum(name: str) -> str:
    """The name under which a condition's cells are kept."""
    return CONDITION + _digest(name)


def _digest(name: str) -> str:
    """Strata are only ever compared, so a model that is shared need not hold their names."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]
