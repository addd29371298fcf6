import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust._utils.labels import MISSING, UNASSIGNED, encode_labels
from clustertrust._utils.matrix import check_matrix


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([30, 10, 30, 20], [10, 20, 30]),
        (np.array([30, 10, 30, 20], dtype=np.uint8), [10, 20, 30]),
        (np.array([[30.0], [10], [30], [20]]), [10, 20, 30]),
        ([[30], [10], [30], [20]], [10, 20, 30]),
        (pd.array([30, 10, 30, 20], dtype="Int64"), [10, 20, 30]),
        (pd.DataFrame({"gate": list("cacb")}), list("abc")),
        (np.array(["Té", "B", "Té", "NK"]), ["B", "NK", "Té"]),
        (np.array(list("c.a.c.b."))[::2], list("abc")),
        (np.array([b"c", b"a", b"c", b"b"]), [b"a", b"b", b"c"]),
        (pd.Categorical(list("acab"), categories=list("zcba")), list("cba")),
        ([(2, 0), (0, 1), (2, 0), (1, 1)], [(0, 1), (1, 1), (2, 0)]),
        ([1, "1", 1, "a"], ["1", "a", 1]),
        ([2**60 + 2, 2**60, 2**60 + 2, 2**60 + 1], [2**60, 2**60 + 1, 2**60 + 2]),
    ],
)
def test_labels_come_back_as_given(labels, classes):
    encoded = encode_labels(labels)
    assert encoded.classes.tolist() == classes
    assert encoded.codes.tolist() == [2, 0, 2, 1]
    assert encoded.codes.dtype == np.int32


@pytest.mark.parametrize(
    "labels",
    [
        [5, None, -1],
        [5, pd.NA, -1],
        np.array([5, np.nan, -1]),
        pd.array([5, None, -1], dtype="Int64"),
        pd.Categorical([5, None, -1]),
        np.ma.masked_equal([5, 0, -1], 0),
    ],
)
def test_missing_is_never_a_class_and_minus_one_only_in_truth(labels):
    assert encode_labels(labels).codes.tolist() == [0, MISSING, UNASSIGNED]
    assert encode_labels(labels, minus_one_is_class=True).codes.tolist() == [1, MISSING, 0]


def test_series_are_aligned_by_index_and_arrays_by_position():
    cells = check_matrix(pd.DataFrame({"CD4": [1.0, 2, 3]}, index=list("abc")))
    aligned = encode_labels(pd.Series([2, 0, 1], index=list("cab")), like=cells)
    assert aligned.codes.tolist() == [0, 1, 2]
    by_position = encode_labels([2, 0, 1], like=cells)
    assert by_position.codes.tolist() == [2, 0, 1]
    assert list(aligned.index) == list(by_position.index) == list("abc")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "gates has 2 entries, but X has 3"),
        ([0, 1, 2.5], "gates holds 2.5"),
        ([0, 1, np.inf], "gates holds inf"),
        (np.zeros((3, 2)), r"shape \(3, 2\)"),
        ("abc", "but is 'abc'"),
        ([{}, {}, {}], "hashable"),
        (pd.Series([0, 1, 2], index=[0, 1, 5]), "different indexes"),
        (pd.Series([0, 1, 2], index=[0, 1, 1]), "different indexes"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(labels, "gates", like=check_matrix(pd.DataFrame(np.eye(3))))


@pytest.mark.parametrize("convert", [list, np.array, pd.Series, pd.Categorical])
def test_the_text_minus_one_is_unassigned_and_comes_back_as_text(convert):
    given = ["1", "-1", "0", "0", "1", "-1"]
    labels = convert(given)
    assert encode_labels(labels).codes.tolist() == [1, -1, 0, 0, 1, -1]
    assert encode_labels(labels, minus_one_is_class=True).classes.tolist() == ["-1", "0", "1"]
    assert ct.ClusterScore([*"abccab"], labels).n_unassigned == 2
    assert ct.align_labels(labels, labels).tolist() == given
    assert ct.consensus_labels([labels, labels])[0].tolist() == given
    assert ct.ensemble(lambda X, seed: labels, np.eye(6), 2)[0].tolist() == given


def test_labels_by_event_may_cover_more_events_than_the_cells():
    index = pd.MultiIndex.from_product([["a", "b"], range(3)], names=["sample", "event"])
    gates = pd.Series([*"uvwxyz"], index)
    cells = encode_labels(gates.iloc[[5, 1]])
    labels = encode_labels(gates, like=cells)
    assert labels.classes[labels.codes].tolist() == ["z", "v"]
    with pytest.raises(ValueError, match="different indexes"):
        encode_labels(gates[:4], like=cells)
