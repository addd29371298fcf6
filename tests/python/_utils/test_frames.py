"""polars and pyarrow give what pandas gives, in every call."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import clustertrust as ct
from clustertrust._utils.labels import MISSING, encode_labels
from toc_data import blobs

X, TRUTH = blobs((90, 60, 50), n_markers=3)
FRAME = pd.DataFrame(X, columns=["CD3", "CD4", "CD19"])
NAMES = np.array(["T", "B", "NK"], object)[TRUTH]
RUNS = pd.DataFrame({"first": TRUTH, "second": NAMES, "third": np.minimum(TRUTH, 1)})


@pytest.fixture(params=[pl.from_pandas, pa.table], ids=["polars", "pyarrow"])
def convert(request):
    return request.param


def test_markers_are_matched_by_name(convert):
    model = ct.TOC(3).fit(convert(FRAME))
    assert model.feature_names_in_.tolist() == ["CD3", "CD4", "CD19"]
    reordered = convert(FRAME.iloc[:, ::-1].assign(donor=NAMES))
    assert_frame_equal(model.annotate(reordered), ct.TOC(3).fit(FRAME).annotate(FRAME))
    index = ct.OverlapIndex().fit(FRAME, TRUTH)
    assert_array_equal(index.predict(reordered), index.predict(FRAME))
    with pytest.raises(ValueError, match=r"lacks markers.*'CD4'"):
        model.predict(convert(FRAME.drop(columns="CD4")))


def test_text_and_missing_values_are_named(convert):
    with pytest.raises(ValueError, match="not numeric: 'donor'"):
        ct.TOC(3).fit(convert(FRAME.assign(donor=NAMES)))
    with pytest.raises(ValueError, match="row 7, column 'CD4'"):
        ct.TOC(3).fit(convert(FRAME.assign(CD4=FRAME["CD4"].mask(FRAME.index == 7))))


def test_rows_are_matched_by_position_whatever_the_other_index(convert):
    shuffled, runs = FRAME.set_axis(FRAME.index[::-1]), convert(RUNS)
    wanted = ct.audit(FRAME, NAMES, TRUTH, runs=RUNS).cells.reset_index(drop=True)
    for report in (
        ct.audit(shuffled, runs["second"], convert(RUNS[["first"]]), runs=runs),
        ct.audit(convert(FRAME), pd.Series(NAMES, shuffled.index), runs=runs),
    ):
        assert report.markers == ["CD3", "CD4", "CD19"]
        assert_frame_equal(report.cells.reset_index(drop=True), wanted)
    assert_array_equal(ct.pairwise_stability(runs), ct.pairwise_stability(RUNS))
    table = pd.get_dummies(NAMES)
    found, wanted = ct.OverlapIndex().fit(shuffled, convert(table)), ct.OverlapIndex().fit(X, table)
    assert_frame_equal(found.summary(), wanted.summary())


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (pl.Series(["b", None, "a"]), ["a", "b"]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["a", "b"]),
        (pl.Series(["a", None, "b"], dtype=pl.Enum(["c", "b", "a"])), ["b", "a"]),
        (pl.Series([20, None, 10]), [10, 20]),
        (pl.Series([True, None, False]), [False, True]),
        (pa.array(["b", None, "a"]), ["a", "b"]),
        (pa.array(["b", None, "a"]).dictionary_encode(), ["a", "b"]),
        (pa.chunked_array([pa.array(["b", None, "a"]).dictionary_encode()]), ["a", "b"]),
        (pa.chunked_array([pa.array([20, None, 10]).dictionary_encode()]), [10, 20]),
    ],
)
def test_labels_keep_their_values_and_gaps(labels, classes):
    encoded = encode_labels(labels)
    assert (encoded.codes.tolist(), encoded.classes.tolist()) == ([1, MISSING, 0], classes)


def test_a_clusterer_gets_the_names(convert):
    def gate(cells):
        return cells["CD3"] > 4

    found, wanted = (ct.ensemble(gate, X, 4, subsample=0.8) for X in (convert(FRAME), FRAME))
    assert_array_equal(found, wanted)


def test_lazy_frames_are_refused():
    lazy = pl.from_pandas(FRAME).lazy()
    for name, call in {
        "X": lambda: ct.TOC(3).fit(lazy),
        "labels": lambda: ct.audit(FRAME, lazy),
        "labels_runs": lambda: ct.pairwise_stability(lazy),
        "y": lambda: ct.OverlapIndex().fit(FRAME, lazy),
    }.items():
        with pytest.raises(ValueError, match=f"{name} is a lazy frame. Collect it"):
            call()
