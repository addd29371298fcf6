"""A folder of results that a rerun replaces as a set, among files that it must leave alone."""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path, PurePath

from clustertrust._utils.messages import name_list, warn
from clustertrust.io.atomic import atomic_path, derived_mode

RECORD = ".clustertrust-results.json"  # the last run's inputs, and each result's size and time
STAGING_PREFIX = ".clustertrust-partial-"
EARLIER = "earlier"  # the folder for the last run's files that this run does not replace


@contextmanager
def staged_results(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> Iterator[Path]:
    """Yield a hidden folder in which to write `names`. They move to `folder` if all goes well.

    They arrive in order, so the last one vouches for the others. Whoever cannot read all `inputs`
    cannot read them either.
    """
    sources = [str(path.resolve()) for path in inputs]
    _check_replaceable(folder, names, sources)
    for leftover in folder.glob(f"{STAGING_PREFIX}*"):  # of a run that was killed outright
        shutil.rmtree(leftover, ignore_errors=True)
    mode = derived_mode(inputs)
    is_new = not folder.exists()
    staging = folder / f"{STAGING_PREFIX}{secrets.token_hex(8)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging.mkdir(mode)
        for subfolder in _subfolders(names):
            (staging / subfolder).mkdir(parents=True, exist_ok=True)
        yield staging
        _publish(staging, folder, names, sources, mode)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


def _check_replaceable(folder: Path, names: Sequence[str], sources: list[str]) -> list[str]:
    """The last run's files, or an error if removing them and writing `names` would lose any."""
    for path in (folder / subfolder for subfolder in _subfolders(names)):
        if _is_taken(path) and not path.is_dir():
            raise NotADirectoryError(f"Cannot write results into {path}: it is not a folder.")
    earlier_sources, stamps = _read_record(folder)
    present = [name for name in dict.fromkeys([*stamps, *names]) if _is_taken(folder / name)]
    foreign = [name for name in present if _stamp(folder / name) != stamps.get(name)]
    if foreign:
        raise FileExistsError(
            f"{folder} holds files that clustertrust did not write, or that have changed since: "
            f"{name_list(foreign, most=5)}. Move them, or choose another folder."
        )
    if present and (others := sorted(earlier_sources.difference(sources))):
        raise FileExistsError(
            f"{folder} holds results for files that this run leaves out, such as {others[0]}. "
            "Delete those results, or choose another folder."
        )
    return present


def _publish(
    staging: Path, folder: Path, names: Sequence[str], sources: list[str], mode: int
) -> None:
    stamps = {name: _stamp(staging / name) for name in names}
    present = _check_replaceable(folder, names, sources)
    modes = {name: mode & (folder / name).stat().st_mode for name in present}
    # In this order, a stop at any point leaves the files of one run only, and all are on record.
    _set_aside(folder, [name for name in present if name not in stamps])
    for name in reversed(present):
        (folder / name).unlink(missing_ok=True)
    with atomic_path(folder / RECORD, mode) as temporary:
        temporary.write_text(json.dumps({"inputs": sources, "results": stamps}))
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        with atomic_path(folder / name, modes.get(name, mode)) as temporary:
            shutil.move(staging / name, temporary)  # a subfolder may be on another disk


def _set_aside(folder: Path, names: Sequence[str]) -> None:
    """Keep files that nothing replaces, where they cannot pass for this run's."""
    if not names:
        return
    choices = chain([EARLIER], (f"{EARLIER}_{number}" for number in count(2)))
    earlier = next(folder / choice for choice in choices if not _is_taken(folder / choice))
    warn(
        f"This run does not replace the last one's {name_list(names, most=3)}, so those files go "
        f"to {earlier}. They do not belong to the new results."
    )
    for name in names:
        (earlier / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, earlier / name)
    for subfolder in _subfolders(names):
        with suppress(OSError):
            (folder / subfolder).rmdir()  # only if it is empty


def _read_record(folder: Path) -> tuple[set[str], dict[str, list[int]]]:
    """A record that is absent or damaged vouches for no file, and none reaches outside `folder`."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        sources, entries = set(map(str, record["inputs"])), record["results"].items()
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return set(), {}
    return sources, {
        name: stamp
        for name, stamp in entries
        if not PurePath(name).anchor and ".." not in PurePath(name).parts
    }


def _subfolders(names: Sequence[str]) -> list[PurePath]:
    return sorted({PurePath(name).parent for name in names})


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _stamp(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]
