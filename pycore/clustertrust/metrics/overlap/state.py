"""A fitted model as a flat dict of plain arrays and scalars, and back."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.options import check_choice, check_count
from clustertrust._version import __version__
from clustertrust.metrics.overlap.fitting import Fit
from clustertrust.metrics.overlap.pairs import Pairs, all_competitors
from clustertrust.metrics.overlap.prototypes import GEOMETRIES, Prototypes
from clustertrust.metrics.overlap.settings import excluded_labels

FORMAT = 1


def export_state(options: dict[str, Any], fit: Fit) -> dict[str, Any]:
    prototypes, pairs = fit.prototypes, fit.pairs
    options = options | {"random_state": fit.seed}
    if options["exclude_classes"] is not None:
        options["exclude_classes"] = sorted(excluded_labels(options["exclude_classes"]), key=str)
    # JSON's keys are text, and a setting per label must keep its labels as they are.
    tables = {
        name: list(value.items()) for name, value in options.items() if isinstance(value, Mapping)
    }
    scalars = {name: value for name, value in options.items() if name not in tables}
    return {
        "format": FORMAT,
        "version": __version__,
        "options": json.dumps([scalars, tables], default=_plain_option),
        "geometry": prototypes.geometry,
        "r_hat": prototypes.r_hat,
        "n_columns": prototypes.weights.shape[1],
        "weights": prototypes.weights.copy(),
        "owners": prototypes.owners.copy(),
        "extents": prototypes.extents.copy(),
        "labels": label_array(pairs.labels),
        "sizes": pairs.sizes.copy(),
        "competitors": pairs.competitors.copy(),
        # Format 1 has these two names, and stored states must open.
        "events": pairs.n_overlapping.copy(),
        "judged": pairs.n_compared.copy(),
        "markers": label_array([] if fit.markers is None else fit.markers.tolist()),
        "n_missing": fit.n_missing,
        "is_multilabel": fit.is_multilabel,
    }


def import_state(state: Mapping[str, Any]) -> tuple[dict[str, Any], Fit]:
    """Options and fit, whatever a trip through R or a file did to types and memory order."""
    try:
        check_count("format", np.asarray(state["format"]).item(), low=FORMAT, high=FORMAT)
        scalars, tables = json.loads(str(state["options"]))
        options = scalars | {name: dict(items) for name, items in tables.items()}
        return options, _read_fit(state, options["random_state"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"state is not what OverlapIndex.to_state gave: {error!r}.") from None


def label_array(labels: list[Any]) -> np.ndarray:
    """An array of text or numbers where the labels are of one kind, and of objects otherwise."""
    scalars = np.str_ | np.integer | np.floating | np.bool_
    labels = [label.item() if isinstance(label, scalars) else label for label in labels]
    kinds = set(map(type, labels))
    if len(kinds) <= 1 and kinds <= {str, int, float, bool}:
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def _read_fit(state: Mapping[str, Any], seed: int) -> Fit:
    def read(name: str, dtype: type, *shape: int) -> np.ndarray:
        return np.array(state[name], dtype=dtype, order="C").reshape(shape)

    labels, markers = (np.array(state[n], object).ravel().tolist() for n in ("labels", "markers"))
    owners = read("owners", np.int64, -1)
    prototypes = Prototypes(
        check_choice("geometry", str(state["geometry"]), GEOMETRIES),
        read("weights", np.float64, len(owners), int(state["n_columns"])),
        owners,
        read("extents", np.float64, len(owners)),
        float(state["r_hat"]),
    )
    shape = len(labels), np.size(state["competitors"]) // max(1, len(labels))
    competitors, n_overlapping, n_compared = (
        read(name, np.int64, *shape) for name in ("competitors", "events", "judged")
    )
    # The kernels index by these codes unchecked.
    if not (
        np.array_equal(np.unique(owners), np.arange(len(set(labels))))
        and np.isin(competitors, owners).all()
        and (not prototypes.is_online or np.array_equal(competitors, all_competitors(len(labels))))
    ):
        raise ValueError("its owners and competitors do not match its labels")
    pairs = Pairs(
        labels, read("sizes", np.int64, len(labels)), competitors, n_overlapping, n_compared
    )
    index = pd.Index(markers) if markers else None
    return Fit(
        prototypes, pairs, index, int(state["n_missing"]), bool(state["is_multilabel"]), seed
    )


def _plain_option(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"The option {value!r} is not plain data. Pickle the model instead.")
