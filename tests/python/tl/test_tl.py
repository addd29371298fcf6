import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import clustertrust as ct

CELLS, TRUTH = ct.datasets.simulate_cytometry(1200)
VALUES = CELLS.to_numpy()


@pytest.fixture
def adata():
    names = [f"cell_{number}" for number in range(len(CELLS))]
    obs = pd.DataFrame({"gate": TRUTH.array, "donor": CELLS.index.get_level_values(0)}, names)
    var = pd.DataFrame(index=["CD45/PTPRC", *CELLS.columns[1:]])
    return anndata.AnnData(VALUES.copy(), obs, var)


def labels_of(values, n_clusters=6):
    return ct.TOC(n_clusters).fit_predict(values).astype(str).tolist()


def saved_and_read(adata, folder):
    adata.write_h5ad(folder / "cells.h5ad")
    return anndata.read_h5ad(folder / "cells.h5ad")


def assert_same(first, second):
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second, check_index_type=False)
    else:
        np.testing.assert_array_equal(first, second)


def test_toc_stores_the_models_verdicts(adata):
    model = ct.tl.toc(adata, 12, random_state=3)
    expected = ct.TOC(12, random_state=3).fit(VALUES)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert adata.obs["toc"].cat.categories.tolist() == [str(number) for number in range(12)]
    assert adata.obs["toc"].tolist() == expected.labels_.astype(str).tolist()
    assert adata.obs["toc_runner_up"].tolist() == expected.runner_up_.astype(str).tolist()
    assert adata.obs["toc_state"].cat.categories.tolist() == ["MERGE", "ORBIT", "ESCAPE"]
    assert adata.obs["toc_state"].tolist() == expected.states_.tolist()
    assert adata.obs["toc_confidence"].dtype == np.float64
    np.testing.assert_array_equal(adata.obs["toc_confidence"], expected.confidence_)
    params = adata.uns["toc"]["params"]
    assert (params["n_clusters"], params["random_state"], params["use_rep"]) == (12, 3, "X")
    np.testing.assert_array_equal(adata.X, VALUES)


def test_each_source_is_the_one_clustered(adata):
    adata.layers["some"] = sparse.csr_matrix(VALUES * (np.arange(23) > 8))
    adata.obsm["X_pca"] = VALUES[:, 4:]
    adata.obsm["frame"] = pd.DataFrame(VALUES[:, :6], adata.obs_names)
    adata.var["lineage"] = np.arange(23) % 2 == 0
    for options, values in (
        ({}, VALUES),
        ({"layer": "some"}, adata.layers["some"]),
        ({"use_rep": "X_pca"}, VALUES[:, 4:]),
        ({"n_pcs": 5}, VALUES[:, 4:9]),
        ({"use_rep": "frame", "n_pcs": 4}, VALUES[:, :4]),
        ({"mask_var": "lineage"}, VALUES[:, ::2]),
    ):
        ct.tl.toc(adata, 6, key_added="mine", **options)
        assert adata.obs["mine"].tolist() == labels_of(values), options


def test_many_genes_mean_their_principal_components():
    genes = anndata.AnnData(sparse.csr_matrix((len(VALUES), 2000), dtype=np.float32))
    with pytest.raises(ValueError, match=r"2,000 variables.*scanpy.pp.pca"):
        ct.tl.toc(genes)
    genes.obsm["X_pca"] = VALUES
    ct.tl.toc(genes, 6)
    assert genes.obs["toc"].tolist() == labels_of(VALUES)


def test_backed_files_views_and_repeated_names(adata, tmp_path):
    adata.X = sparse.csr_matrix(adata.X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    ct.tl.toc(backed, 6)
    backed.file.close()
    assert backed.obs["toc"].tolist() == labels_of(VALUES)

    view = adata[:600]
    with pytest.warns(anndata.ImplicitModificationWarning):
        ct.tl.toc(view, 6)
    assert view.obs["toc"].tolist() == labels_of(VALUES[:600])
    assert "toc" not in adata.obs

    adata.obs_names = ["same"] * len(adata)
    ct.tl.toc(adata, 6)
    ct.tl.audit(adata, "toc", truth="gate")
    assert adata.obs["toc"].tolist() == labels_of(VALUES)


def test_names_and_first_labels_come_from_obs(adata):
    few = adata.obs["few"] = adata.obs["gate"].where(np.arange(len(adata)) % 4 == 0)
    ct.tl.toc(adata, y="few")
    assert adata.obs["toc"][few.notna()].tolist() == few.dropna().tolist()
    adata.obs["numbers"] = np.where(adata.obs["gate"].isna(), np.nan, 10 + 10 * (VALUES[:, 1] > 2))
    ct.tl.toc(adata, init="numbers")
    assert adata.obs["toc"].cat.categories.tolist() == ["10", "20"]
    assert adata.uns["toc"]["params"]["init"] == "numbers"


def test_validation_holds_out_the_samples_of_obs_and_can_be_stored(adata, tmp_path):
    model = ct.tl.toc(adata, y="gate", samples="donor")
    assert "samples" in set(model.validation_["held_out"])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["toc"]["validation"]
    assert stored.index.tolist() == adata.obs["toc"].cat.categories.tolist()
    np.testing.assert_array_equal(stored["recall"], model.validation_["recall"])


def test_audit_equals_the_plain_call_and_leaves_the_clustering(adata):
    adata.obs["again"] = labels_of(VALUES)
    before = adata.obs.copy()
    report = ct.tl.audit(adata, "gate", samples="donor", truth="again", runs=["gate", "again"])
    runs = [before["gate"], before["again"]]
    expected = ct.audit(adata.to_df(), before["gate"], before["again"], before["donor"], runs=runs)
    assert report.scores == expected.scores == adata.uns["gate_audit"]["scores"]
    for name in ("state", "confidence", "runner_up", "cake"):
        column = adata.obs[f"gate_audit_{name}"]
        pd.testing.assert_series_equal(column, expected.cells[name], check_names=False)
    pd.testing.assert_frame_equal(adata.obs[before.columns], before)
    ct.tl.audit(adata, "gate")
    assert "gate_audit_cake" not in adata.obs


def test_audit_finds_the_values_that_toc_clustered(adata, tmp_path):
    adata.layers["doubled"] = 2 * VALUES
    ct.tl.toc(adata, 6, layer="doubled", mask_var=np.arange(23) < 9, standardize=True)
    later = saved_and_read(adata, tmp_path)[:, :20].copy()
    report = ct.tl.audit(later, "toc")
    assert report.markers == adata.var_names[:9].tolist()
    assert report.settings["standardize"]
    assert later.uns["toc_audit"]["params"]["layer"] == "doubled"


@pytest.mark.parametrize(
    ("graph", "n_markers"),
    [({"use_rep": "X_harmony", "n_pcs": 7}, 7), ({"use_rep": "X_harmony"}, 10), ({"n_pcs": 5}, 23)],
)
def test_audit_finds_the_values_behind_leiden(adata, graph, n_markers):
    adata.obsm["X_harmony"], adata.obsm["X_pca"] = VALUES[:, :10], VALUES[:, 3:]
    adata.obs["leiden"] = pd.Categorical(labels_of(VALUES))
    adata.uns.update(leiden={"params": {"resolution": 1}}, neighbors={"params": graph})
    assert len(ct.tl.audit(adata, "leiden").markers) == n_markers
    assert adata.uns["leiden"] == {"params": {"resolution": 1}}


@pytest.mark.parametrize("n_clusters", [1, 6])
def test_results_survive_an_h5ad_file(adata, tmp_path, n_clusters):
    adata.obs["numbers"] = np.where(np.arange(len(adata)) % 9, VALUES[:, 1] > 2, -1)
    ct.tl.toc(adata, n_clusters, random_state=np.random.default_rng(0))
    sheet = pd.DataFrame({"donor": adata.obs["donor"].unique(), "mg/kg": 0.5, "note": None})
    ct.tl.audit(adata, "toc", truth="gate", samples="donor", metadata=sheet)
    assert (adata.uns["toc_audit"]["samples"]["mg_kg"] == 0.5).all()
    ct.tl.audit(adata, "gate" if n_clusters > 1 else "numbers", truth="toc", key_added="other")
    again = saved_and_read(adata, tmp_path)
    assert_same(adata.obs, again.obs)
    assert_same(dict(adata.uns), dict(again.uns))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "X_pac"}, "use_rep must be one of 'X', 'X_pca'"),
        ({"layer": "counts"}, "layer must be one of"),
        ({"use_rep": "X_pca", "mask_var": [True] * 23}, "apply to X"),
        ({"n_pcs": 30}, "n_pcs must be a whole number from 1 to 23"),
        ({"use_rep": "X", "n_pcs": 3}, "n_pcs applies"),
        ({"mask_var": [0, 1]}, "True or False for each of the 23"),
        ({"y": "gates"}, "y='gates' is not a column of adata.obs, which has 'gate', 'donor'"),
        ({"key_added": "a/b"}, "without a slash"),
        ({"n_clusters": 2.5}, "whole number"),
    ],
)
def test_a_mistake_changes_nothing(adata, options, message):
    adata.obsm["X_pca"] = VALUES
    with pytest.raises(ValueError, match=message):
        ct.tl.toc(adata, **options)
    assert adata.obs.columns.tolist() == ["gate", "donor"]
    assert not adata.uns


def test_other_mistakes(adata):
    with pytest.raises(ValueError, match="must be an AnnData, not DataFrame"):
        ct.tl.toc(CELLS)
    with pytest.raises(ValueError, match="key='leiden' is not a column"):
        ct.tl.audit(adata, "leiden")
    with pytest.raises(ValueError, match="would overwrite the clustering"):
        ct.tl.audit(adata, "gate", key_added="gate")
    adata.X[5, 1] = np.nan
    with pytest.raises(ValueError, match="row 'cell_5', column 'CD3'"):
        ct.tl.toc(adata)


def test_anndata_is_refused_where_a_matrix_is_wanted(adata):
    with pytest.raises(ValueError, match=r"not AnnData.*clustertrust\.tl"):
        ct.TOC(3).fit(adata)
