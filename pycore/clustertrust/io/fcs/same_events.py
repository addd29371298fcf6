"""Whether a table's labels belong to a file's events, or only to a file of the same name."""

import numpy as np
from scipy import stats

from clustertrust._utils.messages import warn
from clustertrust.io.fcs.events import stored_values
from clustertrust.io.fcs.header import FcsFile, read_header
from clustertrust.io.fcs.label_channels import AddedChannel
from clustertrust.io.fcs.sources import ID_COLUMN, count_in, count_measured, file_id

MOST_TESTED = 1000  # events
FEWEST_TESTED = 200
FEWEST_IN_CLUSTER = 10
# The chance that labels of other events pass. A real clustering's p-value is far below it.
SIGNIFICANCE = 1e-3


def find_data_set(file: FcsFile, ids: set[str]) -> FcsFile:
    """`file`, or unless its data set was chosen, the one with the id that a table has recorded."""
    if file.dataset is None and len(file.dataset_sizes) > 1:
        counts = set(map(count_in, ids))
        for dataset, size in enumerate(file.dataset_sizes, 1):
            if size in counts:
                other = read_header(file.path, file.sample, dataset, file.offsets)
                if file_id(other) in ids:
                    return other
    if others := [each for each in ids if count_in(each) != file.n_events]:
        raise ValueError(
            f"table was made from another file than {file.path}: that one had "
            f"{count_in(others[0]):,} events, and this one has {file.n_events:,}."
        )
    return file


def check_same_events(file: FcsFile, ids: set[str], clusters: AddedChannel) -> None:
    """Refuse a table that has recorded another file. Judge one with no record by its clusters."""
    if not ids:
        _judge_unrecorded(file, clusters)
        return
    own = file_id(file)
    if not (others := ids - {own}):
        return
    # An export changes the values and keeps the rest. So may two equal parts of one acquisition.
    is_dated = bool(file.keywords.get("date") and file.keywords.get("btim"))
    same_start = {each.rpartition("-")[0] for each in others} == {own.rpartition("-")[0]}
    if not (is_dated and same_start and _follow_values(file, clusters)):
        raise ValueError(
            f"table was made from another file than {file.path}: that one had as many events, "
            "but other values or another $DATE or $BTIM."
        )


def _judge_unrecorded(file: FcsFile, clusters: AddedChannel) -> None:
    """Either sign alone may be meant: labels from outside the file, or a table of its start."""
    if _follow_values(file, clusters) is not False:
        return
    unrelated = f"Its clusters are unrelated to the values in {file.path}"
    n_covered = int(clusters.events.max()) + 1
    # The chance that so many rows, drawn from the whole file, would all miss its end.
    if (n_covered / file.n_events) ** len(clusters.events) < SIGNIFICANCE:
        raise ValueError(
            f"table seems to be made from another file. {unrelated}, and its rows stop after "
            f"{n_covered:,} of that file's {file.n_events:,} events."
        )
    warn(
        f"table may be made from another file, or be in another order. {unrelated}. Keep its "
        f"column {ID_COLUMN}, by which the file is checked."
    )


@np.errstate(invalid="ignore")
def _follow_values(file: FcsFile, clusters: AddedChannel) -> bool | None:
    """Whether any channel differs between the clusters, by Kruskal-Wallis. None if it cannot tell.

    Clusters are made from the values, so in their own file some channel always does.
    """
    step = -(-len(clusters.events) // MOST_TESTED) or 1
    events, labels = clusters.events[::step], clusters.values[::step]
    numbers, sizes = np.unique(labels[labels != clusters.default], return_counts=True)
    groups = [events[labels == number] for number in numbers[sizes >= FEWEST_IN_CLUSTER]]
    if len(groups) < 2 or sum(map(len, groups)) < FEWEST_TESTED:
        return None
    records = np.memmap(
        file.path, np.uint8, "r", file.data_start, (file.n_events, file.event_bytes)
    )
    values = stored_values(file, np.asarray(records[np.concatenate(groups)]))
    values = np.nan_to_num(values[:, : count_measured(file)].astype(np.float64))
    values = values[:, (values != values[0]).any(axis=0)]
    if not values.size:
        return None
    by_cluster = np.split(values, np.cumsum([len(group) for group in groups[:-1]]))
    return bool(stats.kruskal(*by_cluster).pvalue.min() < SIGNIFICANCE / values.shape[1])
