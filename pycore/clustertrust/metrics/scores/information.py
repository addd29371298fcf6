"""Entropy, mutual information and its expectation by chance, in nats."""

import math

import numpy as np

from clustertrust._compute.jit import kernel

NEGLIGIBLE_ODDS = 1e-20


def entropy(sizes: np.ndarray) -> float:
    """The entropy of groups of these sizes, none of them empty."""
    shares = sizes / sizes.sum()
    return float((shares * np.log(1 / shares)).sum())


def mutual_information(
    counts: np.ndarray, class_sizes: np.ndarray, cluster_sizes: np.ndarray
) -> float:
    """From a table's nonzero `counts`, and the size of each one's class and cluster."""
    n_cells = counts.sum()
    enrichment = counts * n_cells / (class_sizes * cluster_sizes)
    return max(float((counts * np.log(enrichment)).sum() / n_cells), 0.0)


def expected_mutual_information(class_sizes: np.ndarray, cluster_sizes: np.ndarray) -> float:
    """The mean mutual information over every shuffle of the labels."""
    # Groups of equal size contribute equally, and n cells allow under sqrt(2n) different sizes.
    return _sum_over_sizes(
        *np.unique(class_sizes, return_counts=True),
        *np.unique(cluster_sizes, return_counts=True),
        class_sizes.sum(),
    )


@kernel
def _sum_over_sizes(
    class_sizes: np.ndarray,
    n_classes: np.ndarray,
    cluster_sizes: np.ndarray,
    n_clusters: np.ndarray,
    n_cells: int,
) -> float:
    total = 0.0
    for row in range(len(class_sizes)):
        for column in range(len(cluster_sizes)):
            term = _expected_term(class_sizes[row], cluster_sizes[column], n_cells)
            total += n_classes[row] * n_clusters[column] * term
    return total / n_cells


@kernel
def _expected_term(a: int, b: int, n: int) -> float:
    """The mean of x log(nx / ab), where x is the overlap of random groups of a and b cells."""
    # Hypergeometric odds by recurrence from the mode: no factorials, and no negligible tails.
    mode = (a + 1) * (b + 1) // (n + 2)
    neither = n - a - b
    total, total_odds = 0.0, -1.0  # both directions count the mode
    for step in (1, -1):
        x, odds = mode, 1.0
        while odds > NEGLIGIBLE_ODDS:
            total_odds += odds
            if x > 0 and (step == 1 or x != mode):
                total += odds * x * math.log(n * x / (a * b))
            if step == 1:
                odds *= (a - x) * (b - x) / ((x + 1) * (neither + x + 1))
            else:
                odds *= x * (neither + x) / ((a - x + 1) * (b - x + 1))
            x += step
    return total / total_odds
