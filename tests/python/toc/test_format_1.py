"""Models of format 1 give what the release that wrote them gave: see stored/write_format_1.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct

FOLDER = Path(__file__).parent / "stored" / "format-1"


@pytest.fixture(params=["recipe", "y", "init"])
def name(request):
    return request.param


@pytest.fixture(params=["as stored", "saved again"])
def model(request, name, tmp_path):
    model = ct.load(FOLDER / f"{name}.ct")
    if request.param == "as stored":
        return model
    model.save(tmp_path / "model.ct")
    return ct.load(tmp_path / "model.ct")


@pytest.fixture
def record(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def test_every_attribute_is_as_it_was(model, record):
    for key, wanted in record["attributes"].items():
        found = getattr(model, key)
        if isinstance(wanted, dict):
            assert {field: found[field] for field in wanted} == wanted
        else:
            assert_array_equal(found, np.array(wanted, np.asarray(found).dtype), err_msg=key)
    assert json.loads(json.dumps(model.annotate().index.tolist())) == record["rows"]


def test_new_cells_get_the_same_results(model, record):
    table = model.annotate(pd.DataFrame(record["new_cells"]))
    assert table[list(record["annotate"])].to_dict("list") == record["annotate"]


@pytest.mark.parametrize("name", ["y", "init"])
def test_a_new_cut_is_the_same(model, record):
    table, wanted = model.cut(record["cut"]["n_clusters"]).annotate(), record["cut"]["cells"]
    assert table[list(wanted)].to_dict("list") == wanted


@pytest.mark.parametrize("name", ["recipe"])
def test_a_new_cut_of_the_hierarchy_is_close(model, record):
    """It follows today's merge cost."""
    cut = model.cut(record["cut"]["n_clusters"])
    assert len(np.unique(cut.labels_)) == record["cut"]["n_clusters"]
    assert ct.ClusterScore(record["cut"]["cells"]["cluster"], cut.labels_).ari > 0.7
