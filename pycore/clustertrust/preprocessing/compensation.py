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
        stored = np.ascontiguousarray(values[:, self.columns].T)
        dyes = self.inverse.T.astype(stored.dtype) @ stored
        n_bright = int(BRIGHT_SHARE * len(values))
        brightest = np.argpartition(dyes, -n_bright)[:, -n_bright:]
        amounts = np.take_along_axis(dyes, brightest, axis=1)
        dimmest = len(values) // 50
        noise = np.abs(np.partition(stored, dimmest)[:, dimmest])
        expected = np.median(amounts, axis=1)[:, None] * self.matrix
        is_clear = (self.matrix >= MIN_SPILLOVER) & (expected > MIN_SIGNAL * noise)
        is_clear &= ~np.eye(len(stored), dtype=bool) & (amounts.min(axis=1) > 0)[:, None]
        dye, detector = np.nonzero(is_clear)
        shown = stored[detector[:, None], brightest[dye]] / amounts[dye]
        # The lower quartile, since some of the bright cells carry the detector's own dye too.
        return np.partition(shown, n_bright // 4)[:, n_bright // 4] / self.matrix[dye, detector]
