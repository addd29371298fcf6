"""Which files a user means, and the sample name of each."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePath

from clustertrust.io.suffixes import SUFFIXES

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

MAX_FILES = 100_000


def names_files(X: object) -> bool:
    """Whether an argument is one or more paths, and not data."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, str | os.PathLike)


def list_files(paths: Paths) -> dict[str, Path]:
    """Each sample's file: files in the order given, and a folder's by name."""
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not given or not all(isinstance(path, str | os.PathLike) and path != "" for path in given):
        raise ValueError("paths must be an FCS file, a folder, or a list of one or more of them.")
    files = [file for path in given for file in _files_at(Path(path).expanduser().absolute())]
    if len(files) > MAX_FILES:
        raise ValueError(f"There are {len(files):,} files, past the limit of {MAX_FILES:,}.")
    seen = set()
    for file in files:
        if file.resolve() in seen:
            raise ValueError(f"{file} is given twice.")
        seen.add(file.resolve())
    names = sample_names([Path(os.path.normpath(file)) for file in files])
    return dict(zip(names, files, strict=True))


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    files = sorted(
        entry
        for entry in path.iterdir()
        # macOS leaves a hidden "._name.fcs" beside each file that it copies.
        if entry.suffix.lower() in SUFFIXES and entry.name[0] != "." and not entry.is_dir()
    )
    if not files:
        raise FileNotFoundError(f"The folder {path} holds no .fcs or .lmd file.")
    return files


def sample_names(files: Sequence[PurePath]) -> list[str]:
    """The shortest kind of name that tells all files apart, and can name their copies."""
    # Files on two Windows drives share no folder, so the drive becomes part of the name.
    parts = [(re.sub(r"\W+", "_", file.anchor).strip("_"), *file.parts[1:]) for file in files]
    levels = zip(*(each[:-1] for each in parts), strict=False)
    n_shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    relative = [PurePath(*each[n_shared:]) for each in parts]
    for names in (
        [file.stem for file in files],
        ["_".join(file.with_suffix("").parts) for file in relative],
        ["_".join(file.parts) for file in relative],
    ):
        if len({name.casefold() for name in names}) == len(files):
            return names
    return [f"{number}_{file.stem}" for number, file in enumerate(files, 1)]
