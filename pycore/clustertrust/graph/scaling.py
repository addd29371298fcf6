"""The float32 coordinates that the graph is built in, which are free of the data's units."""

from dataclasses import dataclass

import numpy as np

from clustertrust._compute.backend import Array, Backend

MEDIAN_SAMPLE = 1000
VARIANCE_SAMPLE = 100_000
LEAST_SPREAD = 1e-300  # whose inverse is still finite
FARTHEST = 1e6  # in typical spreads; fourth powers of this still fit in float32


@dataclass(frozen=True)
class Scaler:
    """A cell's point is `(values - center) * factors`."""

    center: np.ndarray
    factors: np.ndarray

    def transform(self, backend: Backend, values: np.ndarray) -> Array:
        """Row-major points on the device, for float32 or float64 `values`."""
        xp = backend.xp
        if not self._fits_float32():
            values = values.astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            points = backend.put(values) - backend.put(self.center.astype(values.dtype))
            points *= backend.put(self.factors.astype(values.dtype))
        return backend.cast(xp.clip(points, -FARTHEST, FARTHEST, out=points), xp.float32)

    def inverse_transform(self, points: np.ndarray) -> np.ndarray:
        """Back in the data's units."""
        return points / self.factors + self.center

    def _fits_float32(self) -> bool:
        """Otherwise a product could be 0 times infinity."""
        is_usual = (np.abs(self.center) < 1e30) & (np.abs(np.log10(self.factors)) < 30)
        return bool(is_usual.all())


def uniform_scaler(values: np.ndarray, rows: np.ndarray) -> Scaler:
    """One scale for all markers. As for the other scalers, `rows` are the distinct ones."""
    center, deviations = _deviations(values, rows)
    spread = np.quantile(deviations.max(axis=1), 0.5, method="higher")
    # A value of the data and a power of two add no rounding, so float32 and float64 agree.
    return Scaler(center, np.full(len(center), 2.0 ** -np.frexp(max(spread, LEAST_SPREAD))[1]))


def robust_scaler(values: np.ndarray, rows: np.ndarray) -> Scaler:
    """A scale for each marker that outliers cannot sway."""
    center, deviations = _deviations(values, rows)
    spreads = [np.quantile(off[off > 0], 0.9) if off.any() else 1.0 for off in deviations.T]
    return Scaler(center, 1 / np.maximum(spreads, LEAST_SPREAD))


def standard_scaler(values: np.ndarray, rows: np.ndarray) -> Scaler:
    """Unit variance for each marker."""
    robust = robust_scaler(values, rows)
    sample = (values[rows[:: 1 + len(rows) // VARIANCE_SAMPLE]] - robust.center) * robust.factors
    spreads = sample.std(axis=0)
    return Scaler(robust.center, robust.factors / np.where(spreads > 0, spreads, 1))


def _deviations(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sample = values[rows[:: 1 + len(rows) // MEDIAN_SAMPLE]].astype(np.float64)
    center = np.quantile(sample, 0.5, axis=0, method="lower")
    return center, np.abs(sample - center)
