"""R and Python give identical numbers for the same seed. R counts from 1."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import clustertrust as ct
from r_session import needs_r, run_r

pytestmark = needs_r

SETUP = """
blood <- simulate_cytometry(1500, random_state = 3)
X <- as.matrix(blood$cells[-(1:2)])
truth <- blood$truth
gates <- replace(truth, -(1:500), NA)
unit <- X / 8
tags <- lapply(as.character(truth), function(x) c(x, if (grepl(" T$", x)) "T"))
model <- TOC(X, 8, random_state = 5)
kmeans <- kmeans_ensemble(X, 6, n_runs = 5, random_state = 5)
by_marker <- function(x, seed) 1 + (x[, 1 + seed %% 23] > 0.2)
by_rank <- function(x, k) (rank(x[, 2], ties.method = "first") * k - 1) %/% nrow(x)
simulate_fcs("files", 1500, random_state = 3)
cells <- read_fcs("files", verbose = FALSE)
"""


def by_marker(X, seed):
    return 1 + (X.iloc[:, seed % 23] > 0.2).to_numpy()


def by_rank(X, k):
    return (X.iloc[:, 1].rank(method="first").to_numpy() * k - 1) // len(X)


def from_one(table, *columns):
    return table.assign(**{name: table[name] + 1 for name in columns or ("cluster", "runner_up")})


def gap(X, labels, **options):
    statistic = ct.SundarTibshiraniGapStatistic(return_params=True, random_state=5, **options)
    return statistic.compute_gap_statistic(X, labels, B=4)[1]


def stream(data, model_type):
    model = ct.OverlapIndex(model_type=model_type, rho=0.8, random_state=5)
    model.partial_fit(data.unit[:1000], data.truth[:1000])
    model.add_batch(data.unit[1000:], data.truth[1000:])
    model.add_sample(data.unit.iloc[0], data.truth[0])
    return model.pair_table()


def overlap(data, **options):
    return ct.OverlapIndex(random_state=5, kmeans_k=3, **options).fit(data.X, data.truth)


def audit_tables(report):
    report.clusters["lineage"] += 1
    tables = [report.cells, report.clusters.reset_index(), report.samples, report.borders]
    return [*tables, report.scores, report.overlap.to_numpy(), report.gap_curve, report.preview]


GAP = """compute_gap_statistic(
  SundarTibshiraniGapStatistic({}, return_params = TRUE, random_state = 5), X, truth, B = 4)"""
STREAM = """{{
  online <- OverlapIndex(model_type = "{}", rho = 0.8, random_state = 5)
  online <- partial_fit(online, unit[1:1000, ], truth[1:1000])
  online <- add_batch(online, unit[1001:1500, ], truth[1001:1500])
  pair_table(add_sample(online, unit[1, ], truth[1]))
}}"""
OVERLAP = "OverlapIndex(X, truth, kmeans_k = 3, random_state = 5)"

# By name: R's expression, and Python's.
CASES = {
    "simulate": ("list(X, truth)", lambda d: [d.X.to_numpy(), d.truth]),
    "TOC": ("predict(model)", lambda d: from_one(d.model.annotate())),
    "TOC of a data frame": (
        "unclass(TOC(as.data.frame(X), 8, random_state = 5))[c('labels', 'states', 'confidence')]",
        lambda d: [d.model.labels_ + 1, d.model.states_, d.model.confidence_],
    ),
    "TOC's clusters": (
        "list(cluster_table(model), model$cluster_centers, model$sigma)",
        lambda d: [
            from_one(d.model.cluster_table().reset_index(), "cluster", "lineage"),
            d.model.cluster_centers_,
            d.model.sigma_,
        ],
    ),
    "TOC with options": (
        "predict(TOC(X, init = 'kmeans', standardize = TRUE, n_landmarks = 500, random_state = 5))",
        lambda d: from_one(
            ct.TOC(init="kmeans", standardize=True, n_landmarks=500, random_state=5)
            .fit(d.X)
            .annotate()
        ),
    ),
    "TOC with names": (
        "predict(TOC(X, y = gates, random_state = 5))",
        lambda d: ct.TOC(random_state=5).fit(d.X, d.truth.where(d.X.index < 500)).annotate(),
    ),
    "predict": ("predict(model, X * 1.1)", lambda d: from_one(d.model.annotate(d.X * 1.1))),
    "cut": ("predict(cut(model, 4))", lambda d: from_one(d.model.cut(4).annotate())),
    "a model saved in Python": (
        "predict(load_model('python.ct'), X * 1.1)",
        lambda d: d.model.annotate(d.X * 1.1),
    ),
    "a model saved in Python, and cut in R": (
        "predict(cut(load_model('python.ct'), 4))",
        lambda d: d.model.cut(4).annotate(),
    ),
    "kmeans_ensemble": (
        "list(kmeans$labels_list, kmeans$centers_list, kmeans$ensemble_summary)",
        lambda d: [d.runs, d.kmeans[1], from_one(d.kmeans[2], "Run")],
    ),
    "ensemble of TOC": (
        "ensemble(TOC(n_clusters = 6), X, 3, subsample = 0.8, random_state = 5)",
        lambda d: [
            run + 1 for run in ct.ensemble(ct.TOC(6), d.X, 3, subsample=0.8, random_state=5)
        ],
    ),
    "ensemble of a function": (
        "ensemble(by_marker, X, 3, random_state = 5)",
        lambda d: ct.ensemble(by_marker, d.X, 3, random_state=5),
    ),
    "cake": ("cake(X, kmeans)$summary", lambda d: ct.cake(d.X, d.runs)[3]),
    "cake by centres": (
        "cake(X, kmeans, 'harmonic_mean', TRUE, kmeans$centers_list, 'affine')$summary",
        lambda d: ct.cake(d.X, d.kmeans[0], "harmonic_mean", True, d.kmeans[1], "affine")[3],
    ),
    "cake_with_consensus": (
        "cake_with_consensus(X, kmeans)$summary",
        lambda d: ct.cake_with_consensus(d.X, d.runs)[5],
    ),
    "consensus_labels": (
        "with(consensus_labels(kmeans, 'best_ref'), list(consensus, consensus_strength, "
        "reference_index - 1))",
        lambda d: ct.consensus_labels(d.runs, "best_ref"),
    ),
    "align_labels": (
        "align_labels(truth, model$labels)",
        lambda d: ct.align_labels(d.truth, d.model.labels_),
    ),
    "pairwise_stability": ("pairwise_stability(kmeans)", lambda d: ct.pairwise_stability(d.runs)),
    "sil_samples": ("sil_samples(X, truth)", lambda d: ct.sil_samples(d.X, d.truth)),
    "sil_samples_stats": (
        "sil_samples_stats(X, kmeans)",
        lambda d: ct.sil_samples_stats(d.X, d.runs),
    ),
    "ClusterScore": (
        "with(list(s = ClusterScore(truth, model$labels)), list(to_dict(s), per_class(s), "
        "as.table(s), overlaps(s)))",
        lambda d: [
            (score := ct.ClusterScore(d.truth, d.model.labels_ + 1)).to_dict(),
            score.per_class().reset_index(),
            score.table().to_numpy(),
            score.overlaps(),
        ],
    ),
    "gap": (GAP.format("'euclidean'"), lambda d: gap(d.X, d.truth)),
    "gap by k-means": (
        GAP.format("use_user_labels = FALSE"),
        lambda d: gap(d.X, d.truth, use_user_labels=False),
    ),
    "gap by a function": (
        GAP.format("function(a, b) apply(abs(t(a) - b[1, ]), 2, max)"),
        lambda d: gap(d.X, d.truth, distance_metric=lambda a, b: cdist(a, b, "chebyshev")),
    ),
    "choose_k": (
        "choose_k(X, 1:12, B = 3, random_state = 5)$table",
        lambda d: ct.choose_k(d.X, range(1, 13), B=3, random_state=5).table,
    ),
    "choose_k of a function": (
        "choose_k(X, 1:4, by_rank, B = 2, random_state = 5)$table",
        lambda d: ct.choose_k(d.X, range(1, 5), by_rank, B=2, random_state=5).table,
    ),
    "OverlapIndex": (
        f"list(summary({OVERLAP}), predict({OVERLAP}, X) - 1, {OVERLAP}$weighted_index)",
        lambda d: [
            (model := overlap(d)).summary().reset_index(),
            model.predict(d.X),
            model.weighted_index,
        ],
    ),
    "OverlapIndex on other cells": (
        f"list(score_fixed({OVERLAP}, X * 1.1, truth)$index, chance_level({OVERLAP}, X, truth, 2), "
        f"cross_fit_score({OVERLAP}, X, truth, 2, random_state = 7))",
        lambda d: [
            overlap(d).score_fixed(d.X * 1.1, d.truth),
            overlap(d).chance_level(d.X, d.truth, 2),
            overlap(d).cross_fit_score(d.X, d.truth, 2, 7),
        ],
    ),
    "BallCover": (
        "pair_table(OverlapIndex(X, truth, model_type = 'BallCover', ballcover_radius = 2))",
        lambda d: overlap(d, model_type="BallCover", ballcover_radius=2).pair_table(),
    ),
    "several labels, sparse": (
        "pair_table(OverlapIndex(Matrix::Matrix(X, sparse = TRUE), tags, random_state = 5))",
        lambda d: ct.OverlapIndex(random_state=5).fit(sparse.csr_array(d.X), d.tags).pair_table(),
    ),
    "Fuzzy": (STREAM.format("Fuzzy"), lambda d: stream(d, "Fuzzy")),
    "Hypersphere": (STREAM.format("Hypersphere"), lambda d: stream(d, "Hypersphere")),
    "audit": (
        "unclass(audit(blood$cells, model$labels, truth, runs = kmeans, random_state = 5))[c("
        "'cells', 'clusters', 'samples', 'borders', 'scores', 'overlap', 'gap_curve', 'preview')]"
        " |> within.list(cells <- cells[-(1:2)])",
        lambda d: audit_tables(
            ct.audit(d.X, d.model.labels_ + 1, d.truth, d.samples, runs=d.runs, random_state=5)
        ),
    ),
    "read_fcs": ("cells", lambda d: from_one(d.cells.reset_index(), "event")),
    "TOC of FCS files": (
        "predict(TOC(cells, 8, random_state = 5))[-(1:2)]",
        lambda d: from_one(ct.TOC(8, random_state=5).fit(d.cells).annotate()),
    ),
    "run_cohort": (
        "run_cohort('files', NULL, TOC(n_clusters = 8, random_state = 5), 1000, verbose = FALSE)"
        "$samples",
        lambda d: from_one(
            ct.run_cohort(
                d.folder / "files", model=ct.TOC(8, random_state=5), sample_size=1000, verbose=False
            ).samples,
            "cluster",
        ),
    ),
}
FILES = """
save_model(TOC(cells, 8, random_state = 5), "r.ct")
write_fcs("files", predict(TOC(cells, y = gates, random_state = 5)), "r_copies")
to_html(audit(blood$cells, truth, model$labels, random_state = 5), "r.html")
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    cells, truth = ct.datasets.simulate_cytometry(1500, random_state=3)
    X = cells.astype(np.float64).reset_index(drop=True)  # R has only doubles
    model = ct.TOC(8, random_state=5).fit(X)
    model.save(folder / "python.ct")
    cases = ",\n".join(f"`{name}` = {code}" for name, (code, _) in CASES.items())
    from_r = run_r(f"{SETUP}{FILES}list({cases})", folder)
    kmeans = ct.kmeans_ensemble(X, 6, n_runs=5, random_state=5)
    return SimpleNamespace(
        from_r=from_r,
        folder=folder,
        X=X,
        unit=X / 8,
        truth=truth.reset_index(drop=True),
        samples=cells.index.get_level_values("sample"),
        tags=[[name, "T"] if str(name).endswith(" T") else [name] for name in truth],
        model=model,
        kmeans=kmeans,
        runs=[run + 1 for run in kmeans[0]],
        cells=ct.read_fcs(folder / "files", verbose=False),
    )


def assert_same(found, wanted, rtol=0):
    """Compare an rpy2 object with Python's, by default bit for bit."""
    from rpy2 import robjects

    if isinstance(found, robjects.ListVector):
        is_named = isinstance(wanted, dict | pd.DataFrame)
        parts = [part for _, part in wanted.items()] if is_named else wanted
        for found_part, part in zip(found, parts, strict=True):
            assert_same(found_part, part, rtol)
    elif isinstance(found, robjects.FactorVector | robjects.StrVector):
        texts = [
            None if x is robjects.NA_Character else x for x in robjects.r["as.character"](found)
        ]
        assert texts == [None if pd.isna(x) else str(x).removesuffix(".0") for x in wanted]
    else:
        numbers = np.array(robjects.r["as.double"](found))
        np.testing.assert_allclose(numbers, np.ravel(wanted, order="F").astype(float), rtol=rtol)


@pytest.mark.filterwarnings("ignore:.*(gap does not decide|single prototype|first arrived)")
@pytest.mark.parametrize("name", CASES)
def test_r_gives_the_same_numbers(data, name):
    # The gap's box rests on LAPACK's eigenvectors, whose last bits differ inside R's process.
    rtol = 1e-12 if name.startswith("gap") else 0
    assert_same(data.from_r.rx2(name), CASES[name][1](data), rtol)


def test_a_model_saved_in_r_is_the_one_that_python_would_fit(data):
    loaded, fitted = ct.load(data.folder / "r.ct"), ct.TOC(8, random_state=5).fit(data.cells)
    assert loaded.recipe_ == fitted.recipe_
    assert loaded.annotate().index.tolist() == data.cells.index.tolist()
    np.testing.assert_array_equal(loaded.labels_, fitted.labels_ + 1)
    np.testing.assert_array_equal(loaded.cut(4).labels_, fitted.cut(4).labels_ + 1)
    wanted = from_one(fitted.annotate(data.cells))
    pd.testing.assert_frame_equal(loaded.annotate(data.cells), wanted, check_dtype=False)


def test_copies_written_in_r_are_those_of_python(data):
    gates = data.truth.where(data.X.index < 500).array
    table = ct.TOC(random_state=5).fit(data.cells, gates).annotate()
    for copy in ct.write_fcs(data.folder / "files", table, data.folder / "python_copies"):
        assert (data.folder / "r_copies" / copy.name).read_bytes() == copy.read_bytes()


def test_the_page_written_in_r_is_that_of_python(data):
    report = ct.audit(data.X, data.truth, data.model.labels_ + 1, data.samples, random_state=5)
    report.clusters["lineage"] += 1
    wanted = report.to_html(data.folder / "python.html").read_text()
    before, _, after = (data.folder / "r.html").read_text().partition(", R ")
    assert before + after.lstrip("0123456789.") == wanted
