"""A SQLite file that is only a cache: it is made again if it is deleted or damaged, and is in memory if it must be."""

import sqlite3
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_BUSY_TIMEOUT_S = 20
_PREAMBLE = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""


class CacheDatabase:
    """Some tables, plus "notes": strings that are saved under a name. Every method blocks.

    They are kept on disk, or in memory if `file` is None or cannot be written.
    """

    def __init__(self, file: Path | None, tables: str) -> None:
        self._file = file
        self._tables = tables
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def note(self, name: str) -> str:
        """Return the text that `set_note` saved under a name, or "" if there is none."""
        return self._value("SELECT value FROM notes WHERE name = ?", name) or ""

    def set_note(self, name: str, value: str) -> None:
        """Save a string about the whole site under a name."""
        if value != self.note(name):
            self._execute("REPLACE INTO notes VALUES (?, ?)", name, value)

    def close(self) -> None:
        """Close the SQLite connection. The next use of the database opens another."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _value(self, statement: str, *values: Any) -> Any:
        """Run a query, and return the first column of its first row, or None if there is no row."""
        rows = self._execute(statement, *values)
        return rows[0][0] if rows else None

    def _execute(self, statement: str, *values: Any) -> Sequence[Any]:
        """Run a statement and return its rows. If the file cannot be used, start again with empty tables."""
        with self._lock:
            if self._file and not self._file.exists():  # The folder is a cache, which anyone may delete.
                self.close()
            try:
                return self._connect().execute(statement, values).fetchall()
            except (sqlite3.DatabaseError, OSError) as error:
                error_name = getattr(error, "sqlite_errorname", "")
                if not self._file or error_name == "SQLITE_BUSY":
                    raise
                self._abandon_file(self._file, is_damaged=error_name in ("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            return self._execute(statement, *values)

    def _abandon_file(self, file: Path, *, is_damaged: bool) -> None:
        """Delete a damaged file so that it is made again. After any other failure, keep the tables in memory."""
        self.close()
        if is_damaged:
            with suppress(OSError):
                file.unlink()
                return
        self._file = None

    def _connect(self) -> sqlite3.Connection:
        """Return the SQLite connection, opening it and creating the tables if needed."""
        if self._connection:
            return self._connection
        if self._file:
            _create_private_file(self._file)
        self._connection = sqlite3.connect(
            self._file or ":memory:", timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        self._connection.executescript(_PREAMBLE + self._tables)
        return self._connection


def compress(text: str) -> bytes:
    """Compress a text for a BLOB column."""
    return zlib.compress(text.encode(errors="replace"), level=1)


def decompress(data: bytes) -> str:
    """Return the text that `compress` made some bytes from."""
    return zlib.decompress(data).decode()


def _create_private_file(file: Path) -> None:
    """Create a file and the two folders above it, if they are missing, so that only their owner can read them."""
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)
