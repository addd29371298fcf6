"""Undoing spillover, and telling from values whether that has been done already."""

from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_CONDITION = 1e8  # past this, float32 values hold nothing that survives the inverse

# Spillover is looked for in the brightest events of each dye, where it must stand out from noise.
MIN_EVENTS = 500
BRIGHT_SHARE = 0.03
MIN_SPILLOVER = 0.05
MIN_SIGNAL = 5  # times the receiving detector's noise
# In eight real files, every pair showed at least 0.96 of its predicted spillover as stored. Once
# compensated, over half of the pairs showed less than 0.3 in the seven with stained cells.
ABSENT_BELOW = 0.3
MIN_ABSENT_PAIRS = 0.4


@dataclass(frozen=True)
class Compensation:
    """`values[:, columns] @ inverse` gives those channels without their spillover."""

    columns: list[int]
    matrix: np.ndarray  # a row for each dye, and a column for each detector
    inverse: np.ndarray

    @classmethod
    def of(cls, columns: list[int], matrix: np.ndarray) -> Self:
        """The compensation that a spillover matrix calls for."""
        if not np.isfinite(matrix).all() or np.linalg.cond(matrix) > MAX_CONDITION:
            raise ValueError("it has no inverse")
        return cls(columns, matrix, np.linalg.inv(matrix))

    def apply(self, values: np.ndarray) -> None:
        """Compensate the linear values of all a file's channels, in place."""
        values[:, self.columns] = values[:, self.columns] @ self.inverse

    def is_done_in(self, values: np.ndarray) -> bool:
        """Whether the linear values of all a file's channels have been compensated already.

        Light only adds up. So in uncompensated values, no detector is much below the spillover
        that a bright dye sends to it.
        """
        if len(values) < MIN_EVENTS:
            return False
        is_absent = self._shown_spillover(values) < ABSENT_BELOW
        fewest = max(min(2, len(is_absent)), MIN_ABSENT_PAIRS * len(is_absent), 1)
        return bool(is_absent.sum() >= fewest)

    def _shown_spillover(self, values: np.ndarray) -> np.ndarray:
        """For each pair of a bright dye and a detector, the share of its spillover that shows."""
        stored = values[:, self.columns].astype(np.float64)
        dyes = stored @ self.inverse
        n_bright = int(BRIGHT_SHARE * len(stored))
        noise = np.abs(np.quantile(stored, 0.02, axis=0))  # how far the dimmest lie from zero
        shares = []
        for dye, spillover in enumerate(self.matrix):
            bright = np.argpartition(dyes[:, dye], -n_bright)[-n_bright:]
            bright = bright[dyes[bright, dye] > 0]
            if not len(bright):
                continue
            expected = dyes[bright, dye, None] * spillover
            clear = (spillover >= MIN_SPILLOVER) & (np.median(expected, 0) > MIN_SIGNAL * noise)
            clear[dye] = False
            shares += np.quantile(stored[bright][:, clear] / expected[:, clear], 0.25, 0).tolist()
        return np.array(shares)
