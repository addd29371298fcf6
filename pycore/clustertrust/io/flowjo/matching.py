"""Which sample of a workspace each FCS file is."""

from collections.abc import Sequence
from itertools import takewhile

from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.keywords import number_in
from clustertrust.io.flowjo.workspace import WorkspaceSample


def match_files(
    samples: Sequence[WorkspaceSample], files: Sequence[FcsFile]
) -> dict[str, WorkspaceSample]:
    """The workspace's sample for each file that has one: by name, or else by its keywords."""
    matches, namesakes = {}, {}
    for file in files:
        namesakes[file.sample] = named = [each for each in samples if _has_name(each, file)]
        if fitting := [each for each in named if not _difference(each, file)]:
            matches[file.sample] = _closest(fitting, file)
    unclaimed = [each for each in samples if each not in matches.values()]
    for file in files:
        if file.sample in matches:
            continue
        if renamed := [each for each in unclaimed if _is_renamed(each, file)]:
            matches[file.sample] = _closest(renamed, file)
        elif others := [
            each for each in namesakes[file.sample] if each in unclaimed and each.counts
        ]:
            raise ValueError(
                f"The workspace was made for another file of the name of {file.path}: "
                f"{_difference(others[0], file)}."
            )
    return {file.sample: matches[file.sample] for file in files if file.sample in matches}


def has_same_start(sample: WorkspaceSample, file: FcsFile) -> bool:
    """Whether both record the same start of the acquisition, which few other files can share."""
    return _share(sample, file, "date") and _share(sample, file, "btim")


def _share(sample: WorkspaceSample, file: FcsFile, keyword: str) -> bool:
    return bool(value := file.keywords.get(keyword)) and sample.keywords.get(keyword) == value


def _has_name(sample: WorkspaceSample, file: FcsFile) -> bool:
    return file.path.name.casefold() in (sample.location.name.casefold(), sample.name.casefold())


def _difference(sample: WorkspaceSample, file: FcsFile) -> str:
    """How the keywords show that the two are different acquisitions, if they do."""
    n_events = int(number_in(sample.keywords.get("tot"), file.n_events))
    if n_events != file.n_events:
        return f"that one had {n_events:,} events, and this one has {file.n_events:,}"
    for name in ("date", "btim"):
        theirs, own = sample.keywords.get(name), file.keywords.get(name)
        if theirs and own and theirs != own:
            return f"that one had the ${name.upper()} {theirs!r}, and this one has {own!r}"
    return ""


def _is_renamed(sample: WorkspaceSample, file: FcsFile) -> bool:
    is_marked = has_same_start(sample, file) or _share(sample, file, "fil")
    return is_marked and not _difference(sample, file)


def _closest(samples: list[WorkspaceSample], file: FcsFile) -> WorkspaceSample:
    """The one whose path ends most like the file's, then has its $FIL, and then has gates."""

    def likeness(sample: WorkspaceSample) -> tuple[int, bool, bool]:
        pairs = zip(sample.location.parts[::-1], file.path.parts[::-1], strict=False)
        n_same = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return n_same, _share(sample, file, "fil"), bool(sample.counts)

    most = max(map(likeness, samples))
    best = [each for each in samples if likeness(each) == most]
    if any(each.counts != best[0].counts for each in best):
        raise ValueError(
            f"{file.path} could be any of the workspace's samples "
            f"{name_list((str(each.location) for each in best), most=5)}. Give it the name and "
            "folder of the right one, or remove the others from the workspace."
        )
    return best[0]
