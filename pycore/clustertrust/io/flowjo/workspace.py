"""The samples of a FlowJo 10 workspace, and FlowKit's application of their gates."""

import array
import copy
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from clustertrust._compute.threads import chunks
from clustertrust._utils.messages import Message, Term
from clustertrust.io.fcs.events import read_records, scaled_values, stored_values
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.keywords import by_plain_name, number_in

type GatePath = tuple[str, ...]  # the names from the top of the tree down

VALUES_AT_ONCE = 8_000_000  # FlowKit holds several copies of them
_BOOLEAN_NODES = ("AndNode", "OrNode", "NotNode")


@dataclass(frozen=True, eq=False)
class WorkspaceSample:
    """What a workspace knows of one FCS file."""

    name: str
    location: PurePosixPath  # where FlowJo last saw the file
    keywords: dict[str, str]  # by plain name
    counts: dict[GatePath, int]  # every gate, with FlowJo's count, or -1
    element: Any  # its XML


def read_workspace(path: Path) -> list[WorkspaceSample]:
    """Every sample, also those of one name, of which FlowKit would keep only the last."""
    _require_flowkit()
    from lxml import etree

    try:
        root = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        root = None
    if root is None or root.get("flowJoVersion") is None:
        raise ValueError(
            f"{path} is not a FlowJo 10 workspace, or is damaged. Save it from FlowJo as .wsp."
        )
    return [_sample(element) for element in root.iterfind("SampleList/Sample[SampleNode]")]


def apply_gates(sample: WorkspaceSample, file: FcsFile, gates: Sequence[GatePath]) -> np.ndarray:
    """Gates by events: whether each event is inside, by the workspace's own compensation."""
    import flowkit

    inside = np.empty((len(gates), file.n_events), bool)
    try:
        parsed = flowkit.parse_wsp(_workspace_of(sample, gates))
        strategy = parsed["samples"][sample.name]["gating_strategy"]
        for run in chunks(file.n_events, VALUES_AT_ONCE // len(file.channels)):
            events = flowkit.Sample(_plain_fcs(file, run), sample.name)
            results = strategy.gate_sample(events)
            for row, gate in zip(inside, gates, strict=True):
                row[run] = results.get_gate_membership(gate[-1], ("root", *gate[:-1]))
    except (OSError, MemoryError):
        raise
    except Exception as error:  # FlowKit passes on whatever an unknown gate or channel raises
        raise ValueError(
            f"FlowKit cannot apply the workspace's gates to {file.path} "
            f"({type(error).__name__}: {error}). They may use a channel that the file lacks, or a "
            "kind of gate or axis that FlowKit does not know."
        ) from error
    return inside


def _require_flowkit() -> None:
    try:
        import flowkit  # noqa: F401
    except ImportError as error:
        remedy = Term(
            "pip install 'clustertrust[flowjo]'",
            r="install flowkit in the Python that clustertrust_info() names, and restart R",
        )
        raise ImportError(Message("Reading a workspace needs FlowKit: ", remedy, ".")) from error


def _sample(element: Any) -> WorkspaceSample:
    node = element.find("SampleNode")
    keywords = {
        each.get("name", ""): each.get("value", "") for each in element.iterfind("Keywords/Keyword")
    }
    uri = "".join(element.xpath("DataSet/@uri"))
    return WorkspaceSample(
        name=node.get("name", ""),
        location=PurePosixPath(unquote(uri).replace("\\", "/")),
        keywords=by_plain_name(keywords),
        counts={path: int(number_in(gate.get("count"), -1)) for path, gate in _gates(node)},
        element=element,
    )


def _gates(node: Any, above: GatePath = ()) -> Iterator[tuple[GatePath, Any]]:
    for child in node.iterfind("Subpopulations/*"):
        if child.tag in ("Population", *_BOOLEAN_NODES):
            path = (*above, child.get("name", ""))
            yield path, child
            yield from _gates(child, path)


def _workspace_of(sample: WorkspaceSample, wanted: Sequence[GatePath]) -> io.BytesIO:
    """A workspace of just this sample and these gates, so that no other can stop FlowKit."""
    from lxml import etree

    original, element = sample.element.getroottree().getroot(), copy.deepcopy(sample.element)
    gates = dict(_gates(element.find("SampleNode")))
    needed = {gate[:depth] for gate in wanted for depth in range(1, len(gate) + 1)}
    # A Boolean gate may refer to any other.
    if not any(gates[path].tag in _BOOLEAN_NODES for path in needed):
        for path in gates.keys() - needed:
            gates[path].getparent().remove(gates[path])
    root = etree.Element(original.tag, original.attrib, original.nsmap)
    etree.SubElement(root, "Groups")
    etree.SubElement(root, "SampleList").append(element)
    return io.BytesIO(etree.tostring(root))


def _plain_fcs(file: FcsFile, run: slice) -> io.BytesIO:
    """Some events as a file of linear floats. FlowKit cannot open all files that `read_fcs` can."""
    import flowio

    stored = stored_values(file, read_records(file, run))
    detectors = {
        column: channel.detector.replace("/", "_")  # as in FlowJo
        for column, channel in enumerate(file.channels)
        if not channel.fault
    }
    values = scaled_values(file, stored, list(detectors), np.float32)
    stream = io.BytesIO()
    flowio.create_fcs(stream, array.array("f", values.tobytes()), [*detectors.values()])
    stream.seek(0)
    return stream
