"""Time OverlapIndex beside overlapindex, on simulated data. The peer's Fuzzy needs artlib."""

from typing import Any

import numpy as np
import overlapindex
import pandas as pd
from scipy import sparse

from clustertrust import OverlapIndex
from measuring import report, run_parts, seconds


def classes(n_cells: int, n_markers: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_cells)
    centers = rng.standard_normal((n_classes, n_markers), dtype=np.float32)
    return centers[y] + rng.standard_normal((n_cells, n_markers), dtype=np.float32), y


def label_sets(n_cells: int, n_labels: int) -> tuple[np.ndarray, sparse.csr_matrix]:
    """Up to three labels a row, which lies at the sum of their centres."""
    rng = np.random.default_rng(0)
    Y = np.zeros((n_cells, n_labels), dtype=np.int8)
    np.put_along_axis(Y, rng.integers(n_labels, size=(n_cells, 3)), 1, axis=1)
    X = Y @ rng.normal(size=(n_labels, 32)) + rng.normal(size=(n_cells, 32))
    return X, sparse.csr_matrix(Y)


def unit_range(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (X.astype(float) - X.min()) / np.ptp(X.astype(float)), y


def our_seconds(X: Any, y: Any, repeats: int = 2, **options: Any) -> float:
    return seconds(lambda: OverlapIndex(**options).fit(X, y), repeats)


def compare(name: str, X: Any, y: Any, ratio: int, repeats: int = 1, **options: Any) -> None:
    peer = overlapindex.OverlapIndex(kmeans_kwargs={"random_state": 0}, **options)
    peer.fit(X[:200], np.arange(200) % 2)  # imports and compilation are not timed
    theirs = seconds(lambda: peer.fit(X, y), repeats)
    ours = our_seconds(X, y, repeats + 1, **options)
    gap = abs(OverlapIndex(**options).score(X, y) - peer.index)
    value = f"{ours:.3f} s against {theirs:.2f} s: {theirs / ours:.1f}x; index differs by {gap:.0e}"
    report(name, value, f"{ratio}x", theirs / ours >= ratio)


def targets() -> None:
    compare("Default, 100,000 x 32, 14 classes", *classes(100_000, 32, 14), 3, repeats=4)
    X, Y = label_sets(10_000, 200)
    compare("200 labels, 10,000 x 32", X, Y, 3)
    compare("The same, top_m=5", X, Y, 3, multilabel_pair_mode="top_m", top_m=5)
    compare("Fuzzy, 1,000 x 32", *unit_range(*classes(1000, 32, 14)), 100, model_type="Fuzzy")
    X, y = classes(1_000_000, 39, 40)
    small, large = our_seconds(X[:100_000], y[:100_000]), our_seconds(X, y)
    report("Default, 1,000,000 x 39, 40 classes", f"{large:.2f} s", "3 s", large <= 3)
    report("That, over its first 100,000 rows", f"{large / small:.1f}x", "12x", large <= 12 * small)


def shapes() -> None:
    def show(name: str, X: Any, y: Any, **options: Any) -> None:
        print(f"| {name} | {our_seconds(X, y, **options):.3f} s |", flush=True)

    for shape in (1000, 32, 14), (100_000, 3, 14), (100_000, 200, 14), (100_000, 32, 100):
        show("{:,} x {}, {} classes".format(*shape), *classes(*shape))
    show("1,000,000 x 39, 2 classes", *classes(1_000_000, 39, 2))
    X, y = classes(1_000_000, 39, 20)
    show("1,000,000 x 39, 20 classes", X, y)
    show("The same, float64 DataFrame, text labels", pd.DataFrame(X, dtype=float), y.astype(str))
    X, y = classes(100_000, 32, 14)
    show("100,000 x 32 of 0 and 1", X > 2, y)
    wide = sparse.random_array((100_000, 5000), density=0.01, format="csr", random_state=0)
    show("100,000 x 5,000, sparse, 1% filled", wide, y)
    show("KMeans, 100,000 x 32", X, y, model_type="KMeans")
    for model_type in "BallCover", "Fuzzy", "Hypersphere":
        show(
            f"{model_type}, 10,000 x 32", *unit_range(X[:10_000], y[:10_000]), model_type=model_type
        )


if __name__ == "__main__":
    run_parts([targets, shapes], __doc__)
