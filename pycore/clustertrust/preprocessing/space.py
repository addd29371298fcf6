"""Which values of a container a model was fitted on, and the check that new ones are the same.

Marker names cannot say so: all assays share them, and every PCA has a first component.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.messages import Message, Term
from clustertrust._utils.options import check_choice, check_number

CONTAINERS = ("AnnData", "SummarizedExperiment", "Seurat")
AXES_TOLERANCE = 1e-4  # above the rounding of float32 loadings

_TO_OVERRULE = Term("pass their table to model.annotate.", r="pass their matrix.")


@dataclass(frozen=True)
class Space:
    """A place in a container. An AnnData's X has no name, and nor may a lone assay."""

    container: str  # one of CONTAINERS
    assay: str | None = None
    layer: str | None = None
    dimred: str | None = None  # a reduced dimension, or a key of obsm
    axes: tuple[float, ...] = ()  # `digest_axes` of its loadings, if they were kept

    def __str__(self) -> str:
        if self.dimred is not None:
            is_obsm = self.container == "AnnData"
            return f"obsm[{self.dimred!r}]" if is_obsm else f"the dimred {self.dimred!r}"
        places = {"layer": self.layer, "assay": self.assay}
        named = [f"the {kind} {name!r}" for kind, name in places.items() if name is not None]
        return " of ".join(named) or ("adata.X" if self.container == "AnnData" else "the one assay")


def digest_axes(loadings: np.ndarray) -> tuple[float, ...]:
    """A number per component, which changes with its direction but not with the features' order."""
    return tuple((np.asarray(loadings, np.float64) ** 3).sum(axis=0).tolist())


def check_space(fields: Mapping[str, Any]) -> Space:
    """A space that has been through JSON or R."""
    names = {kind: fields.get(kind) for kind in ("assay", "layer", "dimred")}
    if not all(isinstance(name, str | None) for name in names.values()):
        raise ValueError("An assay, layer or dimred must be named by text.")
    axes = tuple(check_number("axes", axis, low=-np.inf) for axis in fields.get("axes") or ())
    return Space(check_choice("container", fields["container"], CONTAINERS), **names, axes=axes)


def check_same_space(new: Space | None, fitted: Space | None) -> None:
    """Refuse values that are known to mean something else than the fitted ones."""
    if new is None or fitted is None:
        return
    if new.axes and fitted.axes:
        pairs = list(zip(new.axes, fitted.axes, strict=False))  # one may have more components
        size = max(sum(abs(ours) for _, ours in pairs), 0.01)  # symmetric loadings give about 0
        if sum(abs(theirs - ours) for theirs, ours in pairs) > AXES_TOLERANCE * size:
            raise ValueError(
                Message(
                    f"The model was fitted on another PCA: {new} has other loadings, so its "
                    "components mean something else. Project these cells with the fitted "
                    "loadings, and ",
                    _TO_OVERRULE,
                )
            )
    elif _names_differ(new, fitted):
        raise ValueError(
            Message(
                f"The model was fitted on {fitted}, and not on {new}. Choose the same values or, "
                "if these are on the same scale, ",
                _TO_OVERRULE,
            )
        )


def match_components(X: Any, fitted: Space | None, markers: pd.Index | None) -> Any:
    """`X`, with components under a model's names: scanpy's pca_1 is Seurat's PC_1."""
    if fitted is None or fitted.dimred is None or markers is None:
        return X
    wanted = _component_numbers(markers)
    if not (wanted and isinstance(X, pd.DataFrame) and are_first_components(X.columns)):
        return X
    names = dict(zip(wanted, markers, strict=True))
    return X.set_axis([names.get(n, name) for n, name in enumerate(X.columns, 1)], axis=1)


def are_first_components(names: pd.Index) -> bool:
    return _component_numbers(names) == list(range(1, len(names) + 1))


def dimred_key(name: str) -> str:
    """What "X_pca", "pca" and "PCA" have in common."""
    return name.removeprefix("X_").casefold()


def _names_differ(new: Space, fitted: Space) -> bool:
    if new.dimred is not None and fitted.dimred is not None:
        return dimred_key(new.dimred) != dimred_key(fitted.dimred)
    if new.dimred is not None or fitted.dimred is not None:
        return True
    places = [(space.assay, space.layer) for space in (new, fitted)]
    if new.container == fitted.container:
        return places[0] != places[1]
    # Each kind of container has its own name for transformed values, but all agree on "counts".
    is_named = all(place != (None, None) for place in places)
    return is_named and ("counts" in places[0]) != ("counts" in places[1])


def _component_numbers(names: pd.Index) -> list[int] | None:
    """The numbers of components that are named alike, such as PC1 and PC2."""
    matches = [re.fullmatch(r"(.*?)(\d+)", str(name)) for name in names]
    found = [match for match in matches if match]
    is_alike = len(found) == len(names) and len({match[1] for match in found}) == 1
    return [int(match[2]) for match in found] if is_alike else None
