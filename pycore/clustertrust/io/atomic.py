"""Files that appear whole or not at all, and that no more people can read than could before."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IMODE, S_IRGRP, S_IROTH, S_IRWXG, S_IRWXO, S_IRWXU

ANY_MODE = 0o777


@contextmanager
def atomic_path(target: str | os.PathLike[str], mode: int = ANY_MODE) -> Iterator[Path]:
    """Yield a temporary path beside `target`, which replaces it if the block succeeds.

    The path is hidden and keeps the suffix, by which some writers choose their format. The file
    gets only the permissions that the umask, `mode` and the file that it replaces all allow.
    """
    target = Path(target)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {target}: it is a folder.")
    earlier = target.stat() if target.exists() else None
    mode &= earlier.st_mode if earlier else ANY_MODE
    temporary = target.with_name(f".partial-{secrets.token_hex(8)}{target.suffix}")
    try:
        temporary.touch(0o666 & (mode | S_IRWXU), exist_ok=False)
        yield temporary
        # Some shared drives have no permissions or groups, and refuse to set them.
        with suppress(PermissionError):
            temporary.chmod(S_IMODE(temporary.stat().st_mode) & mode)
            if earlier and earlier.st_gid != temporary.stat().st_gid:
                os.chown(temporary, -1, earlier.st_gid)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def derived_mode(inputs: Iterable[Path]) -> int:
    """The `mode` for what is made from `inputs`: nothing for those who cannot read them all."""
    shared = ANY_MODE
    for path in inputs:
        shared &= path.stat().st_mode
    return S_IRWXU | (S_IRWXG if shared & S_IRGRP else 0) | (S_IRWXO if shared & S_IROTH else 0)
