"""What reading does to a cohort's files, in words for the user."""

from collections.abc import Sequence

from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.panel import Panel, group_names
from clustertrust.io.fcs.spillover import Decision
from clustertrust.preprocessing.recipe import Recipe


def describe_reading(
    recipe: Recipe,
    panel: Panel,
    n_events: dict[str, int],
    decisions: Sequence[Decision],
    transformed: Sequence[bool],
) -> list[str]:
    """Lines of text. `decisions` and `transformed` are in the order of the samples."""

    def some_files(samples: list[str]) -> str:
        return "every file" if len(samples) == len(n_events) else name_list(samples, most=5)

    state, n_files = panel.state_markers, len(n_events)
    clustered = [marker for marker in panel.markers if marker not in state]
    lines = [
        f"Read {sum(n_events.values()):,} events from {n_files:,} file{'s' * (n_files > 1)}.",
        f"Markers ({len(clustered)}): {name_list(clustered, most=100)}.",
    ]
    if state:
        lines.append(f"State markers, not clustered ({len(state)}): {name_list(state, most=100)}.")
    lines += [f"Left out, {why}: {name_list(names)}." for why, names in panel.left_out.items()]
    if recipe["raw"]:
        return [*lines, "Values are as stored."]
    accounts = group_names(zip(n_events, (each.account for each in decisions), strict=True))
    lines += [f"Compensation: {what}, in {some_files(who)}." for what, who in accounts.items()]
    lines.append(f"Transform: {_describe_transform(recipe)}.")
    if recipe["estimated"]:
        lines.append(
            "Estimated cofactors hold for these files: read others with them or by recipe."
        )
    if done := [sample for sample, is_done in zip(n_events, transformed, strict=True) if is_done]:
        lines.append(
            "Taken as already transformed, by keywords and range of values, and neither "
            f"compensated, cleaned nor transformed again: {some_files(done)}."
        )
    return lines


def _describe_transform(recipe: Recipe) -> str:
    groups = group_names(recipe["cofactors"].items())
    if not groups:
        return "none"
    listed = "; ".join(f"{value:g} for {name_list(names)}" for value, names in groups.items())
    return f"arcsinh with cofactor {f'{next(iter(groups)):g}' if len(groups) == 1 else listed}"
