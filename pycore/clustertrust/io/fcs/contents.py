"""What the user must know of the files themselves: no events, several data sets, odd offsets."""

from collections.abc import Sequence

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust.io.fcs.header import FcsFile


def review_files(files: Sequence[FcsFile]) -> list[str]:
    """Warn of events that will be missed, and give lines for the report."""
    if not any(file.n_events for file in files):
        raise ValueError(f"There are no events in {_names(files)}.")
    lines = []
    if empty := [file for file in files if not file.n_events]:
        lines.append(f"No events, and so a sample with no cells: {_names(empty)}.")
        warn(lines[-1])
    several = [file for file in files if len(file.dataset_sizes) > 1]
    if chosen := [file for file in several if file.dataset]:
        lines.append(f"Data set {chosen[0].dataset} was read from {_names(chosen)}.")
    if twice := [file for file in several if file.repeats_events and not file.dataset]:
        lines.append(
            f"Data set 1 was read from {_names(twice)}. Data set 2 holds the same events at full "
            "resolution: choose it with the option 'dataset'."
        )
    if passed := [file for file in several if not (file.dataset or file.repeats_events)]:
        sizes = list(enumerate(passed[0].dataset_sizes, 1))
        listed = ", ".join(f"data set {number} has {size:,}" for number, size in sizes[1:6])
        lines.append(
            f"Only the first of several data sets was read from {_names(passed)}. In "
            f"{passed[0].path.name} it has {sizes[0][1]:,} events, and {listed}"
            f"{f', of {len(sizes):,} data sets' if len(sizes) > 6 else ''}."
        )
        warn(Message(lines[-1], " Choose one with ", Option("dataset", 2), " or another number."))
    for source in sorted({file.offsets for file in files if file.offsets}):
        shifted = _names([file for file in files if file.offsets == source])
        lines.append(f"Offsets disagree, and those in {source.upper()} were used: {shifted}.")
    return lines


def _names(files: Sequence[FcsFile]) -> str:
    return name_list((file.path.name for file in files), most=5)
