"""Noticing when any of the files and folders that a configuration was read from has changed."""

import os
from pathlib import Path

from sitehub_core.sources.folder.files import file_signature, is_settled


class FileWatch:
    """A set of files and folders that can be checked for changes, at the cost of one `stat` each."""

    def __init__(self) -> None:
        self._signatures: dict[Path, str | None] = {}
        self._are_all_settled = True

    def add(self, path: Path) -> None:
        """Start watching a path, which need not exist. Call this before reading the path, so no change is missed."""
        status = _stat(path)
        self._signatures.setdefault(path, _signature(status))
        if status and not is_settled(status):
            self._are_all_settled = False

    def is_unchanged(self) -> bool:
        """Return whether every watched path is certainly the same as when it was added."""
        if not self._are_all_settled:
            return False
        return all(_signature(_stat(path)) == signature for path, signature in self._signatures.items())


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None


def _signature(status: os.stat_result | None) -> str | None:
    return file_signature(status) if status else None
