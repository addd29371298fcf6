"""The members that only a model fitted with names has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clustertrust._utils.options import check_number
from clustertrust.toc.gates.classifier import Calls, Classifier
from clustertrust.toc.gates.learning import Gates
from clustertrust.toc.gates.network import Inputs, Network
from clustertrust.toc.gates.ranges import Ranges
from clustertrust.toc.gates.validation import LEAST_MARGIN, Validation
from clustertrust.toc.model_file.layout import MOST_EXCESS

_LAYERS = Network.DEVICE_FIELDS[1:]
_MARGINS = ("cell_margin", "region_margin")


def pack_gates(gates: Gates) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The entry of the header, and the arrays."""
    classifier, network = gates.classifier, gates.classifier.network
    prefixed = {"input_": network.inputs, "range_": classifier.ranges, "call_": gates.calls}
    arrays = {
        **{start + name: x for start, part in prefixed.items() for name, x in vars(part).items()},
        **{name: getattr(network, name) for name in _LAYERS},
        "region_excess": classifier.region_excess,
        "nearest_ungated": classifier.nearest_ungated,
        **vars(gates.validation),
    }
    return {name: getattr(classifier, name) for name in _MARGINS}, arrays


def unpack_gates(
    margins: Mapping[str, Any], arrays: Mapping[str, np.ndarray], n_names: int
) -> Gates:
    """The reverse of `pack_gates`, from arrays that have been checked."""

    def read(kind: Any, start: str) -> Any:
        return kind(*(arrays[start + name] for name in kind.DEVICE_FIELDS))

    classifier = Classifier(
        n_names,
        Network(read(Inputs, "input_"), *(arrays[name] for name in _LAYERS)),
        read(Ranges, "range_"),
        arrays["region_excess"],
        arrays["nearest_ungated"],
        *(check_number(key, margins[key], low=LEAST_MARGIN, high=MOST_EXCESS) for key in _MARGINS),
    )
    validation = Validation(arrays["confusion"], arrays["is_by_sample"])
    return Gates(classifier, validation, read(Calls, "call_"))
