"""Which values and columns of an AnnData a call means."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._utils.matrix import check_matrix
from clustertrust._utils.messages import name_list
from clustertrust._utils.options import check_choice, check_count
from clustertrust.preprocessing.space import Space, are_first_components, digest_axes, dimred_key
from clustertrust.preprocessing.untransformed import DIAGNOSIS, looks_untransformed
from clustertrust.toc.model import Model

if TYPE_CHECKING:
    from anndata import AnnData

PCA_KEYS = ("X_pca", "pca")  # of scanpy 1 and 2
PCA_ABOVE = 50  # variables, as in scanpy
MAX_VARIABLES_UNASKED = 500  # more than any antibody panel, and fewer than a transcriptome


@dataclass(frozen=True)
class Source:
    """Where an AnnData keeps the values to cluster."""

    use_rep: str
    layer: str | None = None
    n_pcs: int | None = None
    var_names: list[str] | None = None  # names, since a mask would go stale with a subset

    def cells(self, adata: "AnnData") -> pd.DataFrame:
        """The values under their names. Only the chosen columns are made dense."""
        if self.use_rep == "X":
            values = adata.X if self.layer is None else adata.layers[self.layer]
            values = values[:] if adata.isbacked else values
            columns = adata.var_names
            if self.var_names is not None:
                mask = columns.isin(self.var_names)
                values, columns = values[:, mask], columns[mask]
        elif isinstance(values := adata.obsm[self.use_rep], pd.DataFrame):
            return values.iloc[:, : self.n_pcs]
        else:
            values, stem = values[:, : self.n_pcs], self.use_rep.removeprefix("X_")
            columns = [f"{stem}_{number + 1}" for number in range(values.shape[1])]
        values = check_matrix(values).values if sparse.issparse(values) else np.asarray(values)
        return pd.DataFrame(values, adata.obs_names, columns, copy=False)

    def space(self, adata: "AnnData") -> Space:
        if self.use_rep == "X":
            return Space("AnnData", layer=self.layer)
        return Space("AnnData", dimred=self.use_rep, axes=_axes(adata, self.use_rep))

    def params(self) -> dict[str, Any]:
        """What `recorded_source` needs to find the values again."""
        return {name: value for name, value in vars(self).items() if value is not None}


def check_adata(adata: Any, key_added: Any) -> None:
    """Refuse another container, one that cannot take results, and a key that h5ad cannot hold."""
    from anndata import AnnData

    if not isinstance(adata, AnnData):
        raise ValueError(
            f"adata must be an AnnData, not {type(adata).__name__}. For a table or a matrix, use "
            "clustertrust.TOC or clustertrust.audit."
        )
    if adata.isbacked and adata.is_view:
        raise ValueError(
            "adata is a view of a backed AnnData, which cannot take results. Pass "
            "adata.to_memory(), and keep that."
        )
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise ValueError(f"key_added must be a name without a slash, not {key_added!r}.")


def choose_source(
    adata: "AnnData",
    use_rep: Any = None,
    layer: Any = None,
    n_pcs: Any = None,
    mask_var: Any = None,
) -> Source:
    """Check the user's choice, and fill in scanpy's default."""
    means_variables = layer is not None or mask_var is not None
    if use_rep is None:
        use_rep = "X" if means_variables else _default_rep(adata, n_pcs)
    if check_choice("use_rep", use_rep, ["X", *adata.obsm]) != "X":
        if means_variables:
            raise ValueError(f"layer and mask_var apply to X, and not to use_rep={use_rep!r}.")
        width = adata.obsm[use_rep].shape[1]
        n_pcs = None if n_pcs is None else check_count("n_pcs", n_pcs, high=width)
        return Source(use_rep, n_pcs=n_pcs)
    if n_pcs is not None:
        raise ValueError("n_pcs applies to an entry of adata.obsm, such as 'X_pca', and not to X.")
    if check_choice("layer", layer, [None, *adata.layers]) is None and adata.X is None:
        raise ValueError("adata has no X, so pass layer or use_rep.")
    return Source("X", layer, None, None if mask_var is None else _masked_names(adata, mask_var))


def source_for(model: Model, adata: "AnnData", use_rep: Any, layer: Any) -> Source:
    """The user's choice, or else the place in `adata` that is like the one of the model's fit."""
    fitted = model.space or Space("AnnData")
    if use_rep is None and layer is None:
        if fitted.dimred is not None:
            use_rep = _same_entry(adata, fitted.dimred)
        elif (name := fitted.assay if fitted.layer is None else fitted.layer) in adata.layers:
            layer = name
    source = choose_source(adata, use_rep or "X", layer)
    if source.use_rep == "X" and model.markers is not None:
        return replace(source, var_names=adata.var_names.intersection(model.markers).tolist())
    is_first = model.markers is None or are_first_components(model.markers)
    if source.use_rep != "X" and fitted.dimred is not None and is_first:
        width = min(adata.obsm[source.use_rep].shape[1], model.partition.centers.shape[1])
        return replace(source, n_pcs=width)
    return source


def refuse_untransformed(cells: pd.DataFrame, source: Source) -> None:
    """For values that nobody has named: X often holds the counts, beside a transformed layer."""
    if source.use_rep == "X" and looks_untransformed(cells.to_numpy()):
        raise ValueError(
            f"The values of adata.X {DIAGNOSIS}. Or name a layer, or pass use_rep='X' to use "
            "them as they are."
        )


def recorded_source(adata: "AnnData", key: str) -> tuple[dict[str, Any], bool]:
    """The arguments of `choose_source` behind a clustering, and whether it was standardised."""
    params = _recorded_params(adata, key)
    if "resolution" in params:  # Leiden and Louvain cluster the neighbour graph
        graph = _recorded_params(adata, "neighbors")
        use_rep, layer, n_pcs = (graph.get(name) for name in ("use_rep", "layer", "n_pcs"))
        if use_rep is None:
            use_rep = "X" if n_pcs == 0 or layer is not None else _default_rep(adata, None)
        params = {"use_rep": use_rep, "layer": layer, "n_pcs": None if use_rep == "X" else n_pcs}
    choice = {name: params.get(name) for name in ("use_rep", "layer", "n_pcs")}
    if "var_names" in params:
        choice["mask_var"] = adata.var_names.isin(params["var_names"])
    return choice, bool(params.get("standardize", False))


def obs_column(adata: "AnnData", name: str, value: Any) -> Any:
    """The column of `obs` that a string names. Anything else is passed on."""
    if not isinstance(value, str):
        return value
    if value not in adata.obs:
        raise ValueError(
            f"{name}={value!r} is not a column of adata.obs, which has "
            f"{name_list(adata.obs.columns) or 'none'}."
        )
    return adata.obs[value]


def _default_rep(adata: "AnnData", n_pcs: Any) -> str:
    found = [key for key in PCA_KEYS if key in adata.obsm]
    if found and (adata.n_vars > PCA_ABOVE or n_pcs is not None):
        return found[0]
    if adata.n_vars > MAX_VARIABLES_UNASKED:
        raise ValueError(
            f"adata has {adata.n_vars:,} variables and no PCA in obsm. Normalise it and run "
            "scanpy.pp.pca first, or pass use_rep='X' to use them all."
        )
    return "X"


def _same_entry(adata: "AnnData", dimred: str) -> str:
    alike = [key for key in adata.obsm if dimred_key(key) == dimred_key(dimred)]
    if not alike:
        raise ValueError(
            f"The model was fitted on {dimred!r}, which adata.obsm lacks. Project these cells "
            "into the same space first, as scanpy.tl.ingest does."
        )
    return dimred if dimred in alike else alike[0]


def _axes(adata: "AnnData", key: str) -> tuple[float, ...]:
    """The digest of the loadings that scanpy keeps for an entry of `obsm`, if it has them all."""
    uns_key, varm_key = ("pca", "PCs") if key == "X_pca" else (key, key)
    entry = adata.uns.get(uns_key)
    loadings = entry.get("components") if isinstance(entry, Mapping) else None
    loadings = adata.varm.get(varm_key) if loadings is None else loadings
    if not isinstance(loadings, np.ndarray) or loadings.ndim != 2:
        return ()
    # Dropping variables after the PCA drops their loadings, and leaves the components as they were.
    is_whole = np.allclose(np.square(loadings, dtype=np.float64).sum(axis=0), 1, rtol=0, atol=1e-5)
    return digest_axes(loadings) if is_whole else ()


def _masked_names(adata: "AnnData", mask_var: Any) -> list[str]:
    if isinstance(mask_var, str):
        mask_var = adata.var[check_choice("mask_var", mask_var, adata.var.columns)]
    mask = np.array(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise ValueError(
            f"mask_var must be True or False for each of the {adata.n_vars:,} variables, and True "
            "for some."
        )
    names = adata.var_names[mask]
    if adata.var_names[~mask].isin(names).any():
        raise ValueError("mask_var parts variables of one name. Call var_names_make_unique first.")
    return names.tolist()


def _recorded_params(adata: "AnnData", key: str) -> Mapping[str, Any]:
    entry = adata.uns.get(key)
    return entry.get("params", {}) if isinstance(entry, Mapping) else {}
