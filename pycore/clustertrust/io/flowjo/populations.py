"""Which of a workspace's gates are the populations, and what each is called."""

from collections import Counter
from collections.abc import Iterable, Sequence

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust.io.flowjo.workspace import GatePath


def choose_populations(
    trees: Sequence[Sequence[GatePath]], wanted: str | Iterable[str] | None
) -> dict[GatePath, str]:
    """The `wanted` gates of any file's tree, or else the leaves of the commonest, with names."""
    gates = list(dict.fromkeys(gate for tree in trees for gate in tree))
    if wanted is None:
        chosen = _common_leaves(trees, gates)
        return {gate: short_name(gate, chosen) for gate in chosen}
    names = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else [*wanted]
    if not names:
        raise ValueError(Message(Option("populations"), " must name one or more gates."))
    return {_find(name, gates): name for name in names}


def short_name(gate: GatePath, gates: Sequence[GatePath]) -> str:
    """The gate's name, after as many of its parents' as tell it from the others: CD4/IFNg+."""
    taken = {ending for other in gates if other != gate for ending in _endings(other)}
    return next((ending for ending in _endings(gate) if ending not in taken), _endings(gate)[-1])


def _endings(gate: GatePath) -> list[str]:
    """Shortest first. The last starts with "/", the top of the tree."""
    return ["/".join(("", *gate)[start:]) for start in range(len(gate), -1, -1)]


def _common_leaves(trees: Sequence[Sequence[GatePath]], gates: list[GatePath]) -> list[GatePath]:
    """Controls have trees of their own, and a gate that was tried on one file is no population."""
    counts = Counter(map(frozenset, trees))
    common = max(counts, key=lambda tree: (counts[tree], len(tree)))
    if rare := [short_name(gate, gates) for gate in gates if gate not in common]:
        warn(
            Message(
                f"The files' gates differ, and the commonest tree was taken. To use any of "
                f"{name_list(rare, most=10)}, name the gates that you want with ",
                Option("populations"),
                ".",
            )
        )
    parents = {gate[:-1] for gate in common}
    return [gate for gate in gates if gate in common and gate not in parents]


def _find(name: str, gates: list[GatePath]) -> GatePath:
    found = [gate for gate in gates if name in _endings(gate)]
    if len(found) == 1:
        return found[0]
    choices = name_list((short_name(gate, gates) for gate in found or gates), most=100)
    raise ValueError(
        f"The workspace has {'several gates' if found else 'no gate'} called {name!r} for these "
        f"files. Choose from {choices}."
    )
