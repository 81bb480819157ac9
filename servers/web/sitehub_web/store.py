"""The copies of a site's pages, in a SQLite file beside its index.

A restart, a build worker and a second gateway all read them, so none of these fetches the site again.
"""

import hashlib
import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sitehub_web.page import Facts, State

UNLISTED = "unlisted"
"""The mark of a home page that is kept only for its links."""
_FILE = "pages-2.sqlite"
"""Raise the number when the tables, or what `Facts` and verdicts mean, change."""
_TABLES = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS pages (
    path TEXT PRIMARY KEY, state TEXT, digest TEXT, conditions TEXT, checked_at REAL, mark TEXT, published TEXT,
    depth INTEGER, gist TEXT, text_hash TEXT, feed TEXT, problem TEXT, verdict TEXT, judged_as TEXT,
    links BLOB, text BLOB
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
SELECT count(*) FROM pages;
"""


class Page(NamedTuple):
    """What is known of one path, without its text."""

    path: str
    state: State = "gone"
    digest: str = ""
    conditions: str = ""
    """What tells cheaply that it has not changed: request headers as JSON, or a file's size and times."""
    checked_at: float = 0
    mark: str = ""
    published: str = ""
    """Both as the site's listing last gave them."""
    depth: int = 0
    """How many links from the home page or the listing it was found."""
    gist: str = ""
    text_hash: str = ""
    feed: str = ""
    problem: str = ""
    verdict: str = ""
    judged_as: str = ""
    """The digests of the text and the layout for which `verdict` holds."""


_COLUMNS = ", ".join(Page._fields)


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


class PageStore:
    """Keeps pages on disk, or in memory if there is no folder that can be written. Every method blocks."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / _FILE if folder else None
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def pages(self) -> dict[str, Page]:
        return {row[0]: Page(*row) for row in self._run(f"SELECT {_COLUMNS} FROM pages ORDER BY path")}

    def page(self, path: str) -> Page | None:
        rows = self._run(f"SELECT {_COLUMNS} FROM pages WHERE path = ?", path)
        return Page(*rows[0]) if rows else None

    def copy(self, path: str) -> tuple[Page, str] | None:
        """A page with the very text that its digest is of."""
        rows = self._run(f"SELECT {_COLUMNS}, text FROM pages WHERE path = ?", path)
        return (Page(*rows[0][:-1]), zlib.decompress(rows[0][-1]).decode()) if rows else None

    def links(self, path: str) -> list[str]:
        rows = self._run("SELECT links FROM pages WHERE path = ?", path)
        return json.loads(zlib.decompress(rows[0][0])) if rows else []

    def longest_unchecked(self) -> Page | None:
        rows = self._run(f"SELECT {_COLUMNS} FROM pages ORDER BY checked_at LIMIT 1")
        return Page(*rows[0]) if rows else None

    def put(self, page: Page, facts: Facts, text: str = "") -> Page:
        """Only a page that may be served keeps its text."""
        kept = text if facts.state == "page" else ""
        page = page._replace(
            state=facts.state,
            digest=digest_of(text),
            checked_at=time.time(),
            gist=facts.gist,
            text_hash=facts.text_hash,
            feed=facts.feed,
            problem=facts.problem,
        )
        packed = [
            zlib.compress(value.encode(errors="replace"), 1) for value in (json.dumps(facts.links), kept)
        ]
        marks = ", ".join("?" * (len(page) + 2))
        self._run(f"REPLACE INTO pages ({_COLUMNS}, links, text) VALUES ({marks})", *page, *packed)
        return page

    def update(self, path: str, **values: Any) -> None:
        columns = ", ".join(f"{name} = ?" for name in values)
        self._run(f"UPDATE pages SET {columns} WHERE path = ?", *values.values(), path)

    def make_due(self) -> None:
        """Have every page that is served checked again, before any other."""
        self._run("UPDATE pages SET checked_at = 0 WHERE state = 'page'")

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._run("DELETE FROM pages WHERE path = ?", path)

    def note(self, name: str) -> str:
        rows = self._run("SELECT value FROM notes WHERE name = ?", name)
        return rows[0][0] if rows else ""

    def set_note(self, name: str, value: str) -> None:
        if value != self.note(name):
            self._run("REPLACE INTO notes VALUES (?, ?)", name, value)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _run(self, statement: str, *values: Any) -> Sequence[Any]:
        with self._lock:
            if self._file and not self._file.exists():  # Its folder is a cache, which anyone may delete.
                self.close()
            try:
                return self._connected().execute(statement, values).fetchall()
            except (sqlite3.DatabaseError, OSError) as error:
                if not self._file or getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                    raise
                self._give_up_file(self._file, error)
            return self._run(statement, *values)

    def _give_up_file(self, file: Path, error: Exception) -> None:
        """A damaged file is made again. One that cannot be written gives way to memory."""
        self.close()
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            with suppress(OSError):
                return file.unlink()
        self._file = None
        return None

    def _connected(self) -> sqlite3.Connection:
        if not self._connection:
            if self._file:
                self._file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                if not self._file.exists():
                    self._file.touch(mode=0o600)
            self._connection = sqlite3.connect(
                self._file or ":memory:", timeout=20, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(_TABLES)
        return self._connection
