"""Replacing a user's file in one step, so that a failed write never leaves half a file."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, data: bytes, *, back_up: bool = True, private: bool = False) -> Path | None:
    """Write `data` to a file atomically, and return the path of the old file's backup if one was made.

    If the file is new or `private` is set, only its owner can read it, even while it is being written. Otherwise the
    file keeps its mode.
    """
    existed = path.exists()
    if existed:
        # Fail if the owner has made the file read-only. A rename would get round that.
        path.open("r+b").close()
    path.parent.mkdir(parents=True, exist_ok=True)

    backup = None
    descriptor, temporary_name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary = Path(temporary_name)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if existed:
            _copy_owner(path, temporary)
            if not private:
                shutil.copymode(path, temporary)
            if back_up:
                backup = _back_up(path)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    return backup


def _back_up(path: Path) -> Path:
    """Copy a file, with its owner and mode, to an unused backup name beside it, and return the copy's path."""
    backup = _unused_backup_path(path)
    backup.touch(mode=0o600, exist_ok=False)
    backup.write_bytes(path.read_bytes())
    _copy_owner(path, backup)
    shutil.copymode(path, backup)
    return backup


def _unused_backup_path(path: Path) -> Path:
    """Return the first of `NAME.bak`, `NAME.1.bak`, `NAME.2.bak` and so on that does not exist."""
    backup = path.with_name(f"{path.name}.bak")
    number = 0
    while os.path.lexists(backup):
        number += 1
        backup = path.with_name(f"{path.name}.{number}.bak")
    return backup


def _copy_owner(original: Path, copy: Path) -> None:
    """Give a file the same user and group as the original, where the system allows that."""
    if not hasattr(os, "chown"):
        return
    status = original.stat()
    with suppress(PermissionError):
        os.chown(copy, status.st_uid, status.st_gid)
