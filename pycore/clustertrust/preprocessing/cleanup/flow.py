"""Debris and doublets in flow cytometry, from forward scatter.

The constants were set by eye on real files, and err toward keeping events.
"""

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import Events, Gate, is_flagged, new_gate, score_of
from clustertrust.preprocessing.density import robust_sd, valleys

MOST_DEBRIS_SIZE = 0.5  # of the smallest cells'
SURE_DEBRIS_SIZE = 0.25
MOST_FOOT = 0.7  # from the 1st to the 25th percentile, in interquartile ranges; a Gaussian has 1.2
MOST_STAINED = 0.4  # of the small events, or they are small cells
STAINED_SD = 5

DOUBLET_SD = 4
LEAST_DOUBLET_WIDTH = 1.2  # of a single cell's pulse; monocytes reach 1.15 of a lymphocyte's
MOST_WIDTH_SPREAD = 0.15  # on a log scale; a channel that varies more is no pulse width
MOST_WIDTH_POWER = 0.5
SIZE_BINS, FEWEST_IN_BIN = 12, 20


def find_debris(events: Events, channels: CleanupChannels) -> Gate | None:
    """The first valley in forward scatter, if what lies below it is unlike a population of cells.

    In whole blood that valley may lie above the lymphocytes. They differ from debris by forming a
    whole peak, where debris piles up against the trigger, and by carrying markers.
    """
    name = channels.forward
    if name is None or not _is_signal(size := events[name]):
        return None
    size = size[(size > 0) & (size < np.quantile(size, 0.99))]  # without the piles at either end
    if not len(size) or not (cuts := valleys(size)):
        return None
    cut, next_cut = [*cuts, np.inf][:2]
    least, lower, middle, upper = np.quantile(size[size < cut], [0.01, 0.25, 0.5, 0.75])
    relative_size = middle / np.median(size[(size >= cut) & (size < next_cut)])
    is_piled = lower - least < MOST_FOOT * (upper - lower)
    if relative_size > (MOST_DEBRIS_SIZE if is_piled else SURE_DEBRIS_SIZE):
        return None
    is_small = events[name] < cut
    levels = {marker: _stained_level(events[marker], is_small) for marker in channels.markers}
    gate = new_gate({name: 1}, cut, {marker: at for marker, at in levels.items() if at > 0})
    n_flagged = np.count_nonzero(is_flagged(events, "debris", gate))
    return gate if n_flagged >= (1 - MOST_STAINED) * np.count_nonzero(is_small) else None


def find_doublets(events: Events, channels: CleanupChannels) -> Gate | None:
    """Pulses that are much wider than those of other events of their height."""
    width_powers = pulse_width(events, channels)
    if width_powers is None or channels.forward is None:
        return None
    width = score_of(events, width_powers)
    rows = (width > 0) & (events[channels.forward] > 0)
    log_width = np.log(width[rows])
    log_height = np.log(events[channels.forward][rows]) - log_width
    power = _trend(log_height, log_width)
    excess = log_width - power * log_height
    limit = np.median(excess) + max(DOUBLET_SD * robust_sd(excess), np.log(LEAST_DOUBLET_WIDTH))
    # width / height^power, where the height is the area over the width
    powers = {name: (1 + power) * own for name, own in width_powers.items()}
    powers[channels.forward] = powers.get(channels.forward, 0) - power
    return new_gate({name: round(own, 2) for name, own in powers.items() if own}, np.exp(limit))


def pulse_width(events: Events, channels: CleanupChannels) -> dict[str, float] | None:
    """The score that measures the forward pulse's width, which varies little among single cells.

    Some files call the width "H", so the values decide, where the usual reading fails.
    """
    area, height, width = channels.forward, channels.forward_height, channels.forward_width
    if area is None or not _is_signal(events[area]):
        return None
    candidates: list[dict[str, float]] = [{area: 1, height: -1}] if height else []
    candidates += [{name: 1} for name in (width, height) if name]
    size_spread = _log_spread(events[area])
    for powers in candidates:
        spread = _log_spread(score_of(events, powers))
        if spread < min(MOST_WIDTH_SPREAD, 0.75 * size_spread):
            return powers
    return None


def _is_signal(size: np.ndarray) -> bool:
    """A detector that was switched off records noise around zero."""
    return bool(np.mean(size > 0) > 0.9)


def _log_spread(values: np.ndarray) -> float:
    return robust_sd(np.log(values[values > 0])) if _is_signal(values) else np.inf


def _stained_level(values: np.ndarray, is_small: np.ndarray) -> float:
    """Clear of most cells' values, and at least half as bright as the brightest population.

    For a marker that nearly every cell has, such as CD45, it is half the cells' usual value.
    """
    cells, small = values[~is_small], values[is_small]
    lowest, middle, brightest = np.quantile(cells, [0.1, 0.5, 0.97])
    if lowest > (unstained := _upper_end(small)):
        return max(unstained, middle / 2)
    return max(_upper_end(cells), brightest / 2)


def _upper_end(values: np.ndarray) -> float:
    return float(np.median(values)) + STAINED_SD * robust_sd(values)


def _trend(log_height: np.ndarray, log_width: np.ndarray) -> float:
    """How the width rises with the height. Each size counts the same, however rare it is."""
    low, high = np.quantile(log_height, [0.01, 0.999])
    bins = np.digitize(log_height, np.linspace(low, high, SIZE_BINS))
    groups = [rows for at in np.unique(bins) if (rows := bins == at).sum() >= FEWEST_IN_BIN]
    if len(groups) < 2:
        return 0.0
    x, y = ([np.median(values[rows]) for rows in groups] for values in (log_height, log_width))
    return round(float(np.clip(np.polyfit(x, y, 1)[0], 0, MOST_WIDTH_POWER)), 2)
