"""Keeping what a source has worked out in a file beside its index, so that the next process need not do it again."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


class SavedValue(Generic[T]):
    """One value in a JSON file in a source's `cache_dir`. Both methods block, and neither raises.

    A file that cannot be read or written costs only time, since the value can always be worked out again.
    """

    def __init__(self, cache_dir: Path | None, name: str, value_type: type[T]) -> None:
        self._file = cache_dir / f"{name}.json" if cache_dir else None
        self._adapter = TypeAdapter(value_type)

    def load(self) -> T | None:
        """Return the value that any process saved last, or None if there is none."""
        if self._file is None:
            return None
        try:
            return self._adapter.validate_python(json.loads(self._file.read_bytes()))
        except (OSError, ValueError):
            return None

    def save(self, value: T) -> None:
        """Save a value, so that a reader sees either the old one or the new one."""
        if self._file is None:
            return
        data = json.dumps(self._adapter.dump_python(value), separators=(",", ":")).encode()
        folder = self._file.parent
        with suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            descriptor, temporary = tempfile.mkstemp(dir=folder, prefix=f"{self._file.stem}.")
            try:
                with open(descriptor, "wb") as stream:
                    stream.write(data)
                os.replace(temporary, self._file)
            finally:
                Path(temporary).unlink(missing_ok=True)
