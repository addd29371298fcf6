"""`compare` on an audit and in a cohort: what it finds, what it marks and what it refuses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import clustertrust as ct

NAMES = [f"s{n:02}" for n in range(12)]
SHEET = pd.DataFrame(
    {
        "sample": NAMES,
        "condition": ["before", "treated"] * 6,
        "donor": np.arange(6).repeat(2),
        "dose": [0, 10, 1, 12, 2, 9] * 2,
        "site": ["north"] * 6 + ["south"] * 6,
    }
)


@pytest.fixture(scope="module")
def cells():
    """Treatment triples the T cells, and raises the B cells' CD69 by 1."""
    rng, parts = np.random.default_rng(0), []
    for sample, is_treated in zip(NAMES, SHEET["condition"] == "treated", strict=True):
        sizes = rng.poisson([40 + 80 * is_treated, 100, 400 - 80 * is_treated])
        codes = np.repeat(range(3), sizes)
        values = (
            rng.normal(0, 0.3, (len(codes), 3)) + np.array([[4, 0, 0], [0, 4, 0], [0] * 3])[codes]
        )
        values[:, 2] += is_treated * (codes == 1)
        part = pd.DataFrame(values, columns=["CD3", "CD19", "CD69"])
        parts.append(part.assign(sample=sample, cluster=np.array(["T", "B", "rest"])[codes]))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def report(cells):
    report = ct.audit(cells.iloc[:, :3], cells["cluster"], samples=cells["sample"], n_landmarks=500)
    return replace(report, metadata=SHEET.set_index("sample"))


def row(result, cluster="T"):
    return result.abundance.set_index("cluster").loc[cluster]


def test_an_audit_has_medians_and_counts_by_sample(cells, report):
    expected = cells.groupby(["sample", "cluster"]).median().add_suffix("_median")
    found = report.sample_medians.set_index(["sample", "cluster"])
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-6)
    assert report.counts.to_dict() == pd.crosstab(cells["cluster"], cells["sample"]).to_dict()


def test_it_finds_what_was_planted_and_nothing_else(report):
    result = ct.compare(report, "Condition")
    assert row(result)["contrast"] == "treated vs before"
    assert row(result)["effect_low"] < np.log2(3) < row(result)["effect_high"]
    assert set(result.abundance.query("fdr < 0.05")["cluster"]) == {"T", "rest"}
    (found,) = result.markers.query("fdr < 0.01").itertuples()
    assert (found.cluster, found.marker, found.n_samples) == ("B", "CD69", 12)
    assert found.effect == pytest.approx(1, abs=0.1)
    assert set(result.abundance["caution"]) == {""}
    assert "Tests of abundance: 2 of 3" in repr(result)


def test_the_reference_is_named_or_else_the_first_category(report):
    levels = pd.Categorical(SHEET["condition"], ["treated", "unused", "before"])
    expected = -row(ct.compare(report, "condition"))["effect"]
    for options in ({"reference": "treated"}, {"metadata": SHEET.assign(condition=levels)}):
        found = row(ct.compare(report, "condition", **options))
        assert (found["contrast"], found["effect"]) == (
            "before vs treated",
            pytest.approx(expected),
        )


def test_numbers_are_a_trend_in_any_unit_unless_one_is_the_reference(report):
    found = row(ct.compare(report, "dose", adjust_for="site"))
    sheet = SHEET.assign(dose=SHEET["dose"] * 1e-9)
    scaled = row(ct.compare(report, "dose", adjust_for="site", metadata=sheet))
    assert found["contrast"] == "per unit of dose"
    assert found["effect_low"] > 0
    assert (scaled["effect"] * 1e-9, scaled["fdr"]) == pytest.approx(
        (found["effect"], found["fdr"])
    )
    contrasts = row(ct.compare(report, "dose", reference=0))["contrast"].tolist()
    assert contrasts == [f"{dose} vs 0" for dose in (1, 2, 9, 10, 12)]


def test_a_donors_replicates_count_once(report):
    assert row(ct.compare(report, "site", "donor"))["n_samples"] == 6
    sheet = SHEET.assign(donor=SHEET["donor"] // 2)
    result = ct.compare(report, "condition", "donor", metadata=sheet)
    assert row(result)["n_samples"] == 6
    assert "paired by donor. Those with the same donor and condition were pooled" in result.method


def test_a_covariate_that_pairing_covers_changes_nothing(report):
    plain, adjusted = (ct.compare(report, "condition", "donor", more) for more in (None, ["site"]))
    pd.testing.assert_frame_equal(plain.abundance, adjusted.abundance)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        ({"condition": None}, {}, "with no value for 'condition': 's00'"),
        ({"site": None}, {"adjust_for": "site"}, "with no value for 'site': 's00'"),
        ({"condition": "blank"}, {}, "as alone in a group: 's00'"),
        ({"donor": 9}, {"paired_by": "donor"}, "no partner of the same 'donor': 's00', 's01'"),
    ],
)
def test_samples_that_cannot_take_part_are_named(report, change, options, reason):
    sheet = SHEET.copy()
    sheet.loc[0, list(change)] = list(change.values())
    with pytest.warns(UserWarning, match=reason):
        result = ct.compare(report, "condition", metadata=sheet, **options)
    assert "s00" not in set(result.samples["sample"])
    assert row(result)["fdr"] < 0.01


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"condition": "all"}, {}, "Too few samples.*'all' has 12"),
        ({"condition": ["a"] + ["b"] * 11}, {}, "Too few samples.*'a' has 1, 'b' has 11"),
        ({"condition": None}, {}, "every sample is left out, with no value for 'condition'"),
        ({}, {"paired_by": "site"}, "needs 5 samples, and has 4.*adjust_for"),
        ({"donor": range(12)}, {"paired_by": "donor"}, "there are no pairs"),
        ({"day": ["1", "2"] * 6}, {"adjust_for": "day"}, "'condition' is confounded with 'day'"),
        ({}, {"adjust_for": ["age"]}, "adjust_for must be one of 'condition', 'donor'"),
        ({}, {"adjust_for": "condition"}, "'condition' is named twice"),
        ({}, {"reference": "after"}, "reference must be one of 'before', 'treated'"),
    ],
)
def test_a_question_that_has_no_answer_is_an_error(report, columns, options, message):
    with pytest.raises(ValueError, match=message):
        ct.compare(report, "condition", metadata=SHEET.assign(**columns), **options)


def test_it_needs_samples_and_a_sheet(report):
    for part, message in (("samples", "no samples"), ("metadata", "needs a sample sheet")):
        with pytest.raises(ValueError, match=message):
            ct.compare(replace(report, **{part: None}), "condition")


def test_samples_without_a_clusters_cells_count_only_for_its_abundance(cells):
    is_gone = (cells["cluster"] == "T") & cells["sample"].isin(NAMES[::2])
    labels = cells["cluster"].mask(is_gone | (cells["sample"] == "s11"))
    report = ct.audit(cells.iloc[:, :3], labels, samples=cells["sample"], n_landmarks=500)
    with pytest.warns(UserWarning, match="with no cells: 's11'"):
        result = ct.compare(report, "condition", metadata=SHEET)
    assert row(result)["fdr"] < 1e-4
    untested = result.markers.query("cluster == 'T'")
    assert untested["p_value"].isna().all()
    assert set(untested["caution"]) == {"not tested: too few samples have enough cells"}


def test_a_difference_among_doubtful_cells_is_marked(report):
    samples = report.samples
    n_confident = samples["n_cells"].mask(samples["cluster"] == "T", 30)
    n_confident = n_confident.mask(samples["cluster"] == "B", 10)
    doubted = replace(report, samples=samples.assign(n_confident=n_confident))
    result = ct.compare(doubted, "condition")
    assert row(result)["caution"] == "rests on doubtful cells"
    assert set(result.markers.query("fdr < 0.01")["caution"]) == {"rests on doubtful cells"}


def test_a_difference_that_the_batches_explain_is_marked(report):
    crossed = ct.compare(report, "condition", metadata=SHEET.assign(batch=SHEET["site"]))
    assert row(crossed)["caution"] == ""
    sheet = SHEET.assign(batch=SHEET["condition"], arm=["b", "a"] + ["a", "b"] * 5)
    assert row(ct.compare(report, "arm", metadata=sheet))["caution"] == "goes with the batch"
    with pytest.warns(UserWarning, match="confounded with 'batch'"):
        result = ct.compare(report, "condition", metadata=sheet)
    assert row(result)["caution"] == "goes with the batch"


def test_a_cluster_that_is_split_by_batch_is_marked(cells):
    is_moved = cells["sample"].isin(NAMES[6:]) & (cells["cluster"] == "rest")
    X = cells.iloc[:, :3].assign(CD69=cells["CD69"] + 0.8 * cells["sample"].isin(NAMES[6:]))
    labels, sheet = cells["cluster"].mask(is_moved, "moved"), SHEET.assign(batch=SHEET["site"])
    report = ct.audit(X, labels, samples=cells["sample"], metadata=sheet, n_landmarks=500)
    result = ct.compare(report, "batch")
    for cluster in ("rest", "moved"):
        assert "cluster is split by batch" in row(result, cluster)["caution"]
    assert row(result)["caution"] == ""


def test_each_sample_is_a_point_and_each_pair_a_line(report):
    result = ct.compare(report, "condition", "donor")
    first, *others = ct.plot.comparison(result)
    assert (first.get_title().partition(" ")[0], len(others)) == ("T\nFDR", 2)
    x, y = first.collections[0].get_offsets().T
    np.testing.assert_allclose(y, report.samples.query("cluster == 'T'")["percent"])
    assert (x.round().tolist(), len(first.lines)) == ([0, 1] * 6, 6)
    (only,) = ct.plot.comparison(ct.compare(report, "dose"), "B", "CD69")
    assert only.collections[0].get_offsets()[:, 0].tolist() == SHEET["dose"].tolist()
    with pytest.raises(ValueError, match="clusters must be some of"):
        ct.plot.comparison(result, ["NK"])
    pyplot.close("all")


def test_cd69_t_cells_rise_with_the_dose_in_a_real_study(data_folder):
    table = pd.read_parquet(data_folder / "labelled" / "Activation_live.parquet").iloc[::5]
    sheet = table[["sample", "condition"]].drop_duplicates()
    sheet[["stimulus", "ova"]] = sheet["condition"].str.split(" OVA ", expand=True)
    cells, gates = table[["CD4", "CD8", "CD69", "CD44"]], table["label"].fillna("ungated")
    report = ct.audit(cells, gates, samples=table["sample"], n_landmarks=500)
    found = ct.compare(report, "ova", adjust_for="stimulus", metadata=sheet).abundance
    rising = found.query("effect_low > 0 and fdr < 0.01")["cluster"]
    assert set(rising) == {"CD69+ CD4 T", "CD69+ CD8 T"}
