"""A model knows its own PCA in the other language's containers."""

import anndata
import numpy as np
import pytest
from sklearn.decomposition import PCA

import clustertrust as ct
from r_session import needs_r, run_r
from toc_data import blobs

pytestmark = needs_r

IN_R = """
read <- function(name) as.matrix(read.table(name))
in_seurat <- function(loadings) {
  parts <- lapply(list(read("pca"), loadings), `colnames<-`, paste0("PC_", 1:4))
  rownames(parts[[1]]) <- paste0("cell", 1:1000)
  rownames(parts[[2]]) <- paste0("gene", 1:8)
  counts <- Matrix::Matrix(1, 8, 1000, sparse = TRUE, dimnames = lapply(parts[2:1], rownames))
  object <- SeuratObject::CreateSeuratObject(counts)
  object[["pca"]] <- SeuratObject::CreateDimReducObject(parts[[1]], parts[[2]], assay = "RNA",
                                                        key = "PC_")
  object
}
same <- in_seurat(read("loadings"))
save_model(TOC(same, 4, random_state = 0), "r.ct")
model <- load_model("python.ct")
list(
  as.character(predict(model, same)$toc_cluster),
  tryCatch(predict(model, in_seurat(-read("loadings"))), error = conditionMessage)
)
"""


def test_loadings_are_compared_across_languages(tmp_path):
    values, _ = blobs()
    pca, adata = PCA(4), anndata.AnnData(values)
    adata.obsm["X_pca"], adata.varm["PCs"] = pca.fit_transform(values), pca.components_.T
    model = ct.tl.toc(adata, 4, n_pcs=3)
    model.save(tmp_path / "python.ct")
    np.savetxt(tmp_path / "pca", adata.obsm["X_pca"])
    np.savetxt(tmp_path / "loadings", adata.varm["PCs"])

    labels, refusal = run_r(IN_R, tmp_path)
    assert list(labels) == adata.obs["toc"].tolist()
    assert "has other loadings" in refusal[0]

    from_r = ct.load(tmp_path / "r.ct")
    assert ct.tl.annotate(adata, from_r)["cluster"].tolist() == from_r.labels_.tolist()
    adata.varm["PCs"] = -adata.varm["PCs"]
    with pytest.raises(ValueError, match="has other loadings"):
        ct.tl.annotate(adata, from_r)
