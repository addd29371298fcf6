import pickle
from pathlib import Path

import numpy as np
import pytest

import clustertrust as ct
from clustertrust._utils.messages import Message, Option, Position, Term, Value, message_of


def test_a_message_reads_as_text_and_keeps_its_parts_when_joined():
    message = "In row " + Message(Position(2), ", pass ", Option("raw", True)) + "."
    assert message == "In row 2, pass raw=True."
    assert Message(message, Term("a", r="b")).parts == (
        *("In row ", Position(2), ", pass ", Option("raw", True), "."),
        Term("a", r="b"),
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.float32(2.5), "2.5"),
        (Path("a.fcs"), "'a.fcs'"),
        ((np.int64(1), None), "(1, None)"),
        (list(range(1000)), "[0, 1, 2, 3, 4, ...]"),
        ({"CD3": np.True_}, "{'CD3': True}"),
        (range(3), "range(0, 3)"),
    ],
)
def test_a_value_is_short_and_plain(value, text):
    assert str(Value(value)) == text


@pytest.mark.parametrize("value", [lambda: 0, [(n for n in "ab")], np.zeros(1_000_000), "many"])
def test_an_error_survives_pickling_whatever_it_quotes(value):
    with pytest.raises(ValueError, match=r"^n_neighbors must be") as caught:
        ct.TOC(n_neighbors=value).fit(np.eye(3))
    pickled = pickle.dumps(caught.value)
    assert len(pickled) < 10_000
    message = message_of(pickle.loads(pickled))
    assert (message, message.parts) == (str(caught.value), message_of(caught.value).parts)
    assert message.parts[0] == Option("n_neighbors")
