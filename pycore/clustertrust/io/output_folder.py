"""A folder of results that a rerun replaces as a set, among files that it must leave alone."""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from clustertrust._utils.messages import name_list
from clustertrust.io.atomic import atomic_path

RECORD = ".clustertrust-results.json"  # the last run's inputs, and each result's size and time
STAGING_PREFIX = ".clustertrust-partial-"


@contextmanager
def staged_results(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> Iterator[Path]:
    """Yield a hidden folder in which to write `names`. They move to `folder` if all goes well.

    They arrive in order, so the last one vouches for the others.
    """
    sources = [str(path.resolve()) for path in inputs]
    _check_replaceable(folder, names, sources)
    for leftover in folder.glob(f"{STAGING_PREFIX}*"):  # of a run that was killed outright
        shutil.rmtree(leftover, ignore_errors=True)
    is_new = not folder.exists()
    staging = folder / f"{STAGING_PREFIX}{secrets.token_hex(8)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for subfolder in _subfolders(names):
            (staging / subfolder).mkdir(parents=True, exist_ok=True)
        yield staging
        _publish(staging, folder, names, sources)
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


def _publish(staging: Path, folder: Path, names: Sequence[str], sources: list[str]) -> None:
    record = {"inputs": sources, "results": {name: _stamp(staging / name) for name in names}}
    # In this order, a stop at any point leaves the files of one run only, and all are on record.
    for name in reversed(_check_replaceable(folder, names, sources)):
        (folder / name).unlink()
    with atomic_path(folder / RECORD) as temporary:
        temporary.write_text(json.dumps(record))
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        with atomic_path(folder / name) as temporary:  # a subfolder may be on another disk
            shutil.move(staging / name, temporary)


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
