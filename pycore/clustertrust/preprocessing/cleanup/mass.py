"""Beads, debris and doublets in mass cytometry, from bead metals, DNA and event length.

The constants were set by eye on real files, and err toward keeping events.
"""

from collections.abc import Sequence

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import Events, Gate, new_gate, score_of
from clustertrust.preprocessing.density import robust_sd, valleys

LEAST_BEAD_COUNT = 50  # calibration beads give hundreds or thousands
BEAD_CONTRAST = 6  # a gate lies this many times below the beads, and as far above the cells
FEWEST_BEADS = 3
MOST_BEADS_WITH_DNA = 0.1  # of the events; more are cells with an antibody on a bead's metal

LEAST_CELL_DNA = 20  # counts; with less, the cells were not stained for DNA
DEBRIS_SD = 4
MOST_DEBRIS_DNA = 1 / 3  # of a cell's; kinds of cell differ up to twofold

LENGTH_POWER = 0.5  # event length varies more than DNA, so it counts for less
DOUBLET_SD = 2.75
CLIPPING_ROUNDS = 4
LEAST_DOUBLET_DNA = 1.55  # of a cell's
LEAST_DOUBLET_LENGTH = 1.15  # of a cell's, in the median
PULSE_SD = 3.5  # without DNA, where nothing confirms a long pulse
LEAST_DOUBLET_PULSE = 1.35  # of a cell's


def find_beads(events: Events, channels: CleanupChannels) -> Gate | None:
    """A separate group of events that are bright in the beads' metals."""
    bright = {
        name: events[name] > max(LEAST_BEAD_COUNT, BEAD_CONTRAST**2 * np.median(events[name]))
        for name in channels.beads
    }
    # Beads of another make lack some of the metals.
    names = [name for name, rows in bright.items() if np.count_nonzero(rows) >= FEWEST_BEADS]
    if not names:
        return None
    powers = geometric_mean(names)
    score, is_bead = score_of(events, powers), np.all([bright[name] for name in names], axis=0)
    if np.count_nonzero(is_bead) < FEWEST_BEADS or _are_cells(events, channels, is_bead):
        return None
    cut = np.median(score[is_bead]) / BEAD_CONTRAST
    # The tail of a contaminant thins out upward, whereas beads stand clear of the cells.
    n_just_below = np.count_nonzero((score > cut / 2) & (score <= cut))
    return new_gate(powers, cut) if 4 * n_just_below < np.count_nonzero(score > cut) else None


def find_debris(events: Events, channels: CleanupChannels) -> Gate | None:
    """Events with far less DNA than the cells."""
    if (log_dna := _log_dna_of_cells(events, channels)) is None:
        return None
    below = max(DEBRIS_SD * robust_sd(log_dna), -np.log(MOST_DEBRIS_DNA))
    return new_gate(geometric_mean(channels.dna), np.exp(np.median(log_dna) - below))


def find_doublets(events: Events, channels: CleanupChannels) -> Gate | None:
    """Events with about twice a cell's DNA that also last longer, as dividing cells do not.

    Without DNA, they are the pulses that are far longer and wider than the others.
    """
    pulses = [name for name in pulse_channels(channels) if np.median(events[name]) > 0]
    if _log_dna_of_cells(events, channels) is None:
        least = np.log(LEAST_DOUBLET_PULSE)
        return _above_singlets(events, geometric_mean(pulses), PULSE_SD, least) if pulses else None
    powers, least = geometric_mean(channels.dna), np.log(LEAST_DOUBLET_DNA)
    if pulses:
        dna = score_of(events, powers)
        is_high = dna > LEAST_DOUBLET_DNA * np.median(dna)
        longer = [at for at in pulses if _is_longer(events[at][is_high], events[at][~is_high])]
        if not longer:
            return None
        powers[longer[0]] = LENGTH_POWER
        least += LENGTH_POWER * np.log(LEAST_DOUBLET_LENGTH)
    return _above_singlets(events, powers, DOUBLET_SD, least)


def pulse_channels(channels: CleanupChannels) -> list[str]:
    """Those that are higher for a doublet, the most telling first."""
    return [name for name in (channels.event_length, *channels.pulse_shape) if name]


def geometric_mean(names: Sequence[str]) -> dict[str, float]:
    return {name: round(1 / len(names), 3) for name in names}


def _above_singlets(events: Events, powers: dict[str, float], n_sd: float, least: float) -> Gate:
    """A gate `n_sd` SD above the single cells' log score, and by `least` at least."""
    score = score_of(events, powers)
    singlets = log_score = np.log(score[score > 0])
    for _ in range(CLIPPING_ROUNDS):  # since the doublets raise the median and the spread
        limit = np.median(singlets) + max(n_sd * robust_sd(singlets), least)
        singlets = log_score[log_score <= limit]
    return new_gate(powers, np.exp(limit))


def _are_cells(events: Events, channels: CleanupChannels, rows: np.ndarray) -> bool:
    """Whether too many of `rows` have a cell's DNA to be beads that came with a cell."""
    if (log_dna := _log_dna_of_cells(events, channels)) is None:
        return False
    has_dna = score_of(events, geometric_mean(channels.dna)) > np.exp(np.median(log_dna)) / 2
    return bool(np.mean(rows & has_dna) > MOST_BEADS_WITH_DNA and has_dna[rows].mean() > 0.5)


def _is_longer(lengths: np.ndarray, usual: np.ndarray) -> bool:
    """Whether events last longer than `usual` ones, by a margin and beyond chance."""
    if not len(lengths):
        return False
    excess = np.median(lengths) - np.median(usual)
    standard_error = 1.25 * robust_sd(usual) / np.sqrt(len(lengths))  # of a median
    return bool(excess > max((LEAST_DOUBLET_LENGTH - 1) * np.median(usual), 4 * standard_error))


def _log_dna_of_cells(events: Events, channels: CleanupChannels) -> np.ndarray | None:
    """The log DNA of the largest peak among the events that have plenty, or None without one."""
    if not channels.dna:
        return None
    dna = score_of(events, geometric_mean(channels.dna))
    if not np.mean(dna > LEAST_CELL_DNA) > 0.05:
        return None
    log_dna = np.log(dna[dna > max(np.nanquantile(dna, 0.98) / 20, LEAST_CELL_DNA / 4)])
    peaks = np.digitize(log_dna, valleys(log_dna))
    return log_dna[peaks == np.bincount(peaks).argmax()]
