"""A model labels another AnnData only through the values that it was fitted on."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata.acc import A

import clustertrust as ct

CELLS = ct.datasets.simulate_cytometry(900)[0]
COLUMNS = ["toc", "toc_state", "toc_confidence", "toc_runner_up"]


@pytest.fixture
def adata():
    adata = anndata.AnnData(5 * np.sinh(CELLS.to_numpy()), var=pd.DataFrame(index=CELLS.columns))
    adata.layers["arcsinh"] = CELLS.to_numpy()
    return adata


def with_pca(adata, **options):
    sc.pp.pca(adata, 8, use=A.layers["arcsinh"], **options)
    return adata


def reloaded(model, folder, **options):
    model.save(folder / "model.ct", **options)
    return ct.load(folder / "model.ct")


@pytest.mark.parametrize("cell_results", [True, False])
def test_the_fitted_layer_is_found_and_no_other_is_taken(adata, tmp_path, cell_results):
    other = adata[::2, ::-1].copy()
    model = ct.tl.toc(adata, 5, layer="arcsinh", mask_var=np.arange(23) < 12)
    model = reloaded(model, tmp_path, cell_results=cell_results)
    with pytest.raises(ValueError, match=r"fitted on the layer 'arcsinh', and not on adata\.X"):
        ct.tl.annotate(other, model, use_rep="X")
    assert other.obs.columns.empty
    ct.tl.annotate(other, model)
    pd.testing.assert_frame_equal(other.obs[COLUMNS], adata.obs[COLUMNS][::2], atol=1e-5)
    assert set(ct.tl.audit(other, "toc").markers) == set(CELLS.columns[:12])
    with pytest.raises(ValueError, match=r"lacks markers.*'CD3'"):
        ct.tl.annotate(other[:, other.var_names != "CD3"].copy(), model)
    del other.layers["arcsinh"]
    with pytest.raises(ValueError, match="fitted on the layer 'arcsinh'"):
        ct.tl.annotate(other, model)


@pytest.mark.parametrize("out", [False, {"embedding": A.obsm["pca"], "loadings": A.varm["pca"]}])
def test_another_pca_is_refused(adata, tmp_path, out):
    model = reloaded(ct.tl.toc(with_pca(adata, out=out), 5, n_pcs=6).cut(4), tmp_path)
    for same in (adata[:300, ::-1].copy(), adata[:300, :10].copy()):
        assert ct.tl.annotate(same, model)["cluster"].tolist() == model.labels_[:300].tolist()
        assert len(ct.tl.audit(same, "toc").markers) == 6
    with pytest.raises(ValueError, match="has other loadings"):
        ct.tl.annotate(with_pca(adata[:300].copy(), out=out), model)
    with pytest.raises(ValueError, match="and not on the layer 'arcsinh'"):
        ct.tl.annotate(adata, model, layer="arcsinh")
    adata.obsm = {"X_umap": np.zeros((len(adata), 6))}
    with pytest.raises(ValueError, match=r"adata\.obsm lacks"):
        ct.tl.annotate(adata, model)
    with pytest.raises(ValueError, match=r"and not on obsm\['X_umap'\]"):
        ct.tl.annotate(adata, model, use_rep="X_umap")


def test_a_model_of_a_table_reads_x_and_warns_of_its_scale(adata):
    model = ct.TOC(5).fit(CELLS)
    with pytest.warns(UserWarning, match="far worse"):
        ct.tl.annotate(adata, model)
    assert ct.tl.annotate(adata, model, layer="arcsinh")["cluster"].tolist() == [*model.labels_]


def test_untransformed_values_are_used_only_when_named(adata):
    adata.obs["mine"] = np.arange(len(adata)) % 2
    for call in (ct.tl.toc, lambda *given, **options: ct.tl.audit(*given, "mine", **options)):
        with pytest.raises(ValueError, match=r"adata\.X look like untransformed"):
            call(adata)
        with pytest.warns(UserWarning, match="look like untransformed"):
            call(adata, use_rep="X")


@pytest.mark.parametrize("n_pcs", [None, 4])
def test_audit_takes_the_layer_behind_scanpys_graph(adata, n_pcs):
    graph = {"transformer": "sklearn", "method": "gauss", "n_pcs": n_pcs}
    sc.pp.neighbors(adata, use=A.layers["arcsinh"], **graph)
    adata.obs["leiden"] = pd.Categorical(ct.TOC(4).fit_predict(CELLS))
    adata.uns["leiden"] = {"params": {"resolution": 1}}
    report = ct.tl.audit(adata, "leiden")
    assert report.scores == ct.audit(adata.to_df("arcsinh"), adata.obs["leiden"]).scores

    # scanpy, too, used all of the layer's columns.
    distances = adata.obsp["distances"][[0]]
    gaps = CELLS.to_numpy()[distances.indices] - CELLS.to_numpy()[0]
    np.testing.assert_allclose(distances.data, np.linalg.norm(gaps, axis=1), atol=1e-2)


def test_view_of_a_backed_file_is_refused_before_the_fit(adata, tmp_path, monkeypatch):
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    monkeypatch.setattr(ct.TOC, "fit", None)
    with pytest.raises(ValueError, match=r"view of a backed AnnData.*to_memory"):
        ct.tl.toc(backed[:500], layer="arcsinh")
    backed.file.close()
