"""From a FlowJo workspace to one population for each event."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust._utils.progress import progress
from clustertrust.io.fcs.events import event_index
from clustertrust.io.fcs.header import FcsFile, check_files
from clustertrust.io.fcs.listing import PathLike, Paths
from clustertrust.io.flowjo.matching import has_same_start, match_files
from clustertrust.io.flowjo.populations import choose_populations
from clustertrust.io.flowjo.workspace import GatePath, WorkspaceSample, apply_gates, read_workspace

UNGATED = "ungated"
# On real workspaces FlowKit's count of a gate is within 0.7% of FlowJo's, or a few events.
COUNT_TOLERANCE = 0.05
COUNT_SLACK = 10


def read_gates(
    workspace: PathLike,
    paths: Paths,
    *,
    populations: Iterable[str] | None = None,
    dataset: int | None = None,
    offsets: str | None = None,
) -> pd.Series:
    """Each event's population by the gates of a FlowJo 10 workspace. It needs FlowKit.

    A file is found in the workspace by its name, or if it was renamed by its keywords. Its gates
    are applied with the workspace's own compensation and axes.

    Parameters
    ----------
    workspace : path
        The .wsp file.
    paths : path or list of paths
        FCS files or their folders, as for `read_fcs`.
    populations : list of str, optional
        The gates to use, by name, or after their parents' where names repeat: "CD4/IFNg+". By
        default, those with no gate below them. An event in several goes to the smallest.
    dataset, offsets
        As for `read_fcs`.

    Returns
    -------
    Series
        Categorical, with a row for every event, indexed by (sample, event). The other events of a
        gated file are "ungated". Those of a file without gates are missing.
    """
    files = check_files(paths, dataset=dataset, offsets=offsets)
    gated = gate_files(workspace, files, populations)
    dtype = next(iter(gated.values())).dtype
    codes = [
        gated[file.sample].codes if file.sample in gated else np.full(file.n_events, -1, np.int8)
        for file in files
    ]
    index = event_index([file.sample for file in files], [np.arange(len(own)) for own in codes])
    gates = pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype)
    return pd.Series(gates, index, name="gate")


def gate_files(
    workspace: PathLike, files: Sequence[FcsFile], populations: Iterable[str] | None
) -> dict[str, pd.Categorical]:
    """The populations of the events of each sample that has gates."""
    samples = _gated_samples(Path(workspace).expanduser(), files)
    names = choose_populations([list(sample.counts) for sample in samples.values()], populations)
    gates = list(names)
    # Bits, since the order of the gates by size is known only after the last file.
    packed, shared = {}, np.zeros((len(gates), len(gates)), np.int64)
    gated = [file for file in files if file.sample in samples]
    for file in progress(gated, "Gating"):
        packed[file.sample] = bits = _membership(samples[file.sample], file, gates)
        shared += [np.bitwise_count(bits & row).sum(axis=1, dtype=np.int64) for row in bits]
    _warn_of_overlaps(names, shared)
    partial = [file.sample for file in gated if not samples[file.sample].counts.keys() >= {*gates}]
    if partial:
        warn(
            f"Not all the gates were drawn on {name_list(partial, most=5)}. There, the events "
            f"outside the gates are missing, and not {UNGATED!r}."
        )

    categories = pd.Index(dict.fromkeys([*names.values(), UNGATED]).keys())
    # Of two gates of one size, the deeper is the more specific.
    largest_first = sorted(range(len(gates)), key=lambda row: (-shared[row, row], len(gates[row])))
    labels = {}
    for file in gated:
        outside = -1 if file.sample in partial else categories.get_loc(UNGATED)
        codes = np.full(file.n_events, outside, np.int16)
        for row in largest_first:
            inside = np.unpackbits(packed[file.sample][row], count=file.n_events).view(bool)
            codes[inside] = categories.get_loc(names[gates[row]])
        labels[file.sample] = pd.Categorical.from_codes(codes, categories)
    return labels


def _gated_samples(workspace: Path, files: Sequence[FcsFile]) -> dict[str, WorkspaceSample]:
    samples = read_workspace(workspace)
    matches = match_files(samples, files)
    if gated := {name: sample for name, sample in matches.items() if sample.counts}:
        return gated
    if not (others := [sample.name for sample in samples if sample.counts]):
        raise ValueError(f"{workspace} has no gates on any sample.")
    raise ValueError(
        f"{workspace} has gates for none of these files, by name or by keywords. It gates "
        f"{name_list(others, most=3)}, and the files are "
        f"{name_list((file.path.name for file in files), most=3)}."
    )


def _membership(sample: WorkspaceSample, file: FcsFile, gates: list[GatePath]) -> np.ndarray:
    """A row of packed bits for each gate, checked against the counts that FlowJo stored."""
    rows = [row for row, gate in enumerate(gates) if gate in sample.counts]
    inside = np.zeros((len(gates), file.n_events), bool)
    if rows:
        inside[rows] = apply_gates(sample, file, [gates[row] for row in rows])
    for row in rows:
        stored, found = sample.counts[gates[row]], np.count_nonzero(inside[row])
        # A gate that FlowJo has not yet counted has 0 or -1.
        if stored > 0 and abs(found - stored) > COUNT_TOLERANCE * stored + COUNT_SLACK:
            text = (
                f"The gate {'/'.join(gates[row])!r} holds {found:,} events of {file.path}, and "
                f"FlowJo counted {stored:,}."
            )
            if not has_same_start(sample, file):
                raise ValueError(f"{text} The workspace seems to be for another file of that name.")
            warn(f"{text} Recalculate and save the workspace, and check that gate if this stays.")
            break
    return np.packbits(inside, axis=1)


def _warn_of_overlaps(names: Mapping[GatePath, str], shared: np.ndarray) -> None:
    """A gate's overlap with its own parent is no news."""
    gates = list(names)
    pairs = [
        (int(shared[row, other]), names[gates[row]], names[gates[other]])
        for row, other in np.argwhere(np.triu(shared, 1))
        if any(ours != theirs for ours, theirs in zip(gates[row], gates[other], strict=False))
    ]
    if pairs:
        pairs.sort(reverse=True)
        listed = "; ".join(f"{n:,} in {one!r} and {other!r}" for n, one, other in pairs[:3])
        rest = f"; and {len(pairs) - 3} more pairs" if len(pairs) > 3 else ""
        warn(
            Message(
                f"Some events lie in two gates, and went to the smaller: {listed}{rest}. ",
                *("To use other gates, name them with ", Option("populations"), "."),
            )
        )
