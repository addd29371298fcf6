"""The gap statistic and choose_k."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import sundar_gap_stat
from scipy import sparse

import clustertrust as ct
import reference_data
from gap_cases import random_shape, separated_groups
from measuring import report, run_parts, seconds


def gap(package, X, labels, B=50, **options):
    return package.SundarTibshiraniGapStatistic(**options).compute_gap_statistic(X, labels, B=B)


def speed():
    X, labels = reference_data.simulate_like_samusik(1_000_000)
    job = partial(gap, X=X[:100_000], labels=labels[:100_000], B=100)
    ours, peer = seconds(partial(job, ct), 3), seconds(partial(job, sundar_gap_stat))
    value = f"{ours:.2f} s, peer {peer:.1f} s: {peer / ours:.0f}x"
    report("Gap, 100,000 x 39, B = 100", value, "10x", peer / ours >= 10)
    taken = seconds(partial(gap, ct, X, labels, return_params=True), 2)
    report("Gap and its details, 1,000,000 x 39", f"{taken:.1f} s", "2 s", taken <= 2)
    taken = seconds(partial(ct.choose_k, X), 2)
    report("choose_k, 1 to 30, 1,000,000 x 39", f"{taken:.1f} s", "30 s", taken <= 30)


def shapes():
    rng = np.random.default_rng(0)

    def case(n_cells=20_000, n_markers=39, k=22):
        labels = rng.integers(k, size=n_cells)
        centers = 3 * rng.normal(size=(k, n_markers))
        return centers[labels] + rng.normal(size=(n_cells, n_markers)), labels

    X, labels = case()
    cases = {
        "1,000 x 39": (case(1000), {}),
        "20,000 x 39": ((X, labels), {}),
        "20,000 x 3": (case(n_markers=3), {}),
        "20,000 x 200": (case(n_markers=200), {}),
        "2 clusters": (case(k=2), {}),
        "100 clusters": (case(k=100), {}),
        "Manhattan": ((X, labels), {"distance_metric": "manhattan"}),
        "Cosine": ((X, labels), {"distance_metric": "cosine"}),
        "k-means on the references, 2,000 x 39": (case(2000), {"use_user_labels": False, "B": 10}),
    }
    for name, (data, options) in cases.items():
        ours = seconds(partial(gap, ct, *data, **options), 2)
        peer = seconds(partial(gap, sundar_gap_stat, *data, **options))
        print(f"| {name} | {ours:.3f} s | {peer:.2f} s | {peer / ours:.0f}x |", flush=True)
    others = {
        "DataFrame, string labels": (pd.DataFrame(X), labels.astype(str)),
        "Sparse": (sparse.csr_array(X * (X > 3)), labels),
        "Heavy ties": (X.round(-1), labels),
        "100,000 x 39": case(100_000),
        "1,000,000 x 39": case(1_000_000),
    }
    for name, data in others.items():
        print(f"| {name} | {seconds(partial(gap, ct, *data), 2):.3f} s | | |", flush=True)


def accuracy():
    right = sum(is_decided_as(k, X) for X, k in map(separated_groups, range(100)))
    report("True k on separated groups, decided", f"{right} of 100", "95", right >= 95)
    for name, draw in ("uniform noise", "random"), ("one Gaussian", "standard_normal"):
        rngs = map(np.random.default_rng, range(100, 130))
        right = sum(is_decided_as(1, getattr(rng, draw)(random_shape(rng))) for rng in rngs)
        report(f"k = 1 on {name}, decided", f"{right} of 30", "30", right == 30)


def is_decided_as(k, X):
    choice = ct.choose_k(X)
    return choice.decided and choice.k == k


def real():
    for name, k in (reference_data.CYTOMETRY | reference_data.SCRNA_SEQ).items():
        X, _ = reference_data.load_labelled(name)
        choices = [ct.choose_k(X, rule=rule) for rule in ("near_maximum", "tibshirani", "elbow")]
        found = " | ".join(f"{each.k}{' (decided)' * each.decided}" for each in choices)
        print(f"| {name} | {k} | {found} |", flush=True)


def subsets():
    choices = [
        ct.choose_k(reference_data.load_labelled(name, seed)[0][:n_cells])
        for name in reference_data.CYTOMETRY | reference_data.SCRNA_SEQ
        for seed in range(20, 23)
        for n_cells in (500, 2000)
    ]
    undecided = sum(not each.decided for each in choices)
    value = (
        f"{undecided} of {len(choices)}, {sum(each.at_range_end for each in choices)} at the end"
    )
    report("Real subsets that are undecided", value, "95%", undecided >= 0.95 * len(choices))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*gap does not decide")
    run_parts([speed, shapes, accuracy, real, subsets], __doc__)
