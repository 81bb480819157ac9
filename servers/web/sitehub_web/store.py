"""The store of a site's page copies, in a SQLite file beside the site's index.

A restart, a build worker and a second gateway all read the same copies, so none of them fetches the site again.
"""

import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sitehub_web.hashing import digest_of
from sitehub_web.page_info import PageInfo, PageState

UNLISTED = "unlisted"
"""A special `lastmod` value for a home page that the sitemap leaves out.

Such a page is not served, and is stored only for its links.
"""
_FILE_NAME = "pages-2.sqlite"
"""The SQLite file's name. Raise its number when the tables, or the meaning of a stored value, change."""
_BUSY_TIMEOUT_S = 20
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
_COLUMN_OF_FIELD = {
    "lastmod": "mark",
    "paragraph_hash": "gist",
    "page_type": "verdict",
    "classified_for": "judged_as",
}
"""The fields of `StoredPage` whose columns have another name. Renaming a column would make every site fetch anew."""


class StoredPage(NamedTuple):
    """What the store knows about one page, apart from the page's text and links."""

    path: str
    state: PageState = "gone"
    digest: str = ""
    """A hash of the page's whole HTML or Markdown."""
    conditions: str = ""
    """A cheap test that the page is unchanged: conditional request headers as JSON, or a file's size and times."""
    checked_at: float = 0
    """The Unix time when the page was last fetched. 0 makes the page due for a recheck at once."""
    lastmod: str = ""
    """The change marker, such as `<lastmod>`, that the sitemap or the feed last gave for the page."""
    published: str = ""
    """The date of publication that the feed last gave for the page."""
    depth: int = 0
    """How many links were followed to reach the page from the home page, the sitemap or the feed."""
    paragraph_hash: str = ""
    text_hash: str = ""
    feed: str = ""
    problem: str = ""
    page_type: str = ""
    """The `PageType`, such as `article` or `list`, that the page was last classified as."""
    classified_for: str = ""
    """The hash of the page's text plus the hash of the site's `Layout`, as they were when `page_type` was decided."""

    @property
    def is_readable(self) -> bool:
        """Whether the page was public and could be read when it was last fetched."""
        return self.state in ("page", "shell")


class PageCopy(NamedTuple):
    """A stored page together with its text. Both are read in one statement, so the digest is that of the text."""

    page: StoredPage
    text: str


def _column_of(field: str) -> str:
    return _COLUMN_OF_FIELD.get(field, field)


_COLUMNS = ", ".join(map(_column_of, StoredPage._fields))


class PageStore:
    """The copies of one site's pages, plus "notes": key-value strings about the whole site. Every method blocks.

    They are kept on disk, or in memory if there is no folder that can be written.
    """

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / _FILE_NAME if folder else None
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def pages(self) -> dict[str, StoredPage]:
        """Return every stored page, keyed and sorted by path."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages ORDER BY path")
        return {page.path: page for page in map(StoredPage._make, rows)}

    def page(self, path: str) -> StoredPage | None:
        """Return the stored page with this path, or None if there is none."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages WHERE path = ?", path)
        return StoredPage(*rows[0]) if rows else None

    def page_with_text(self, path: str) -> PageCopy | None:
        """Return the stored page with this path together with its text, or None if there is none."""
        rows = self._execute(f"SELECT {_COLUMNS}, text FROM pages WHERE path = ?", path)
        if not rows:
            return None
        *fields, text = rows[0]
        return PageCopy(StoredPage(*fields), _decompress(text))

    def links(self, path: str) -> list[str]:
        """Return the paths that a stored page links to."""
        links = self._value("SELECT links FROM pages WHERE path = ?", path)
        return json.loads(_decompress(links)) if links else []

    def least_recently_checked(self) -> StoredPage | None:
        """Return the page that has gone longest without being fetched, or None if the store is empty."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages ORDER BY checked_at LIMIT 1")
        return StoredPage(*rows[0]) if rows else None

    def put(self, page: StoredPage, info: PageInfo, text: str = "") -> StoredPage:
        """Store a page that was just read, and return it as stored. Only a page that may be served keeps its text."""
        page = page._replace(
            state=info.state,
            digest=digest_of(text),
            checked_at=time.time(),
            paragraph_hash=info.paragraph_hash,
            text_hash=info.text_hash,
            feed=info.feed,
            problem=info.problem,
        )
        kept_text = text if info.state == "page" else ""
        values = [*page, _compress(json.dumps(info.links)), _compress(kept_text)]
        placeholders = ", ".join("?" * len(values))
        self._execute(f"REPLACE INTO pages ({_COLUMNS}, links, text) VALUES ({placeholders})", *values)
        return page

    def update(self, path: str, **fields: Any) -> None:
        """Change some fields of a stored page. The keywords are the field names of `StoredPage`."""
        assignments = ", ".join(f"{_column_of(field)} = ?" for field in fields)
        self._execute(f"UPDATE pages SET {assignments} WHERE path = ?", *fields.values(), path)

    def make_served_pages_due(self) -> None:
        """Put every page that may be served at the front of the queue for rechecking."""
        self._execute("UPDATE pages SET checked_at = 0 WHERE state = 'page'")

    def remove(self, paths: Iterable[str]) -> None:
        """Delete the stored pages with these paths."""
        for path in paths:
            self._execute("DELETE FROM pages WHERE path = ?", path)

    def note(self, name: str) -> str:
        """Return the text that `set_note` saved under a name, or "" if there is none."""
        return self._value("SELECT value FROM notes WHERE name = ?", name) or ""

    def set_note(self, name: str, value: str) -> None:
        """Save a string about the whole site, such as the JSON of its `Layout`, under a name."""
        if value != self.note(name):
            self._execute("REPLACE INTO notes VALUES (?, ?)", name, value)

    def close(self) -> None:
        """Close the SQLite connection. The next use of the store opens another."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _value(self, statement: str, *values: Any) -> Any:
        """Run a query, and return the first column of its first row, or None if there is no row."""
        rows = self._execute(statement, *values)
        return rows[0][0] if rows else None

    def _execute(self, statement: str, *values: Any) -> Sequence[Any]:
        """Run a statement and return its rows. If the file cannot be used, start again with an empty store."""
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
        """Delete a damaged file so that it is made again. After any other failure, keep the pages in memory."""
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
        self._connection.executescript(_TABLES)
        return self._connection


def _create_private_file(file: Path) -> None:
    """Create a file and the two folders above it, if they are missing, so that only their owner can read them."""
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)


def _compress(text: str) -> bytes:
    return zlib.compress(text.encode(errors="replace"), level=1)


def _decompress(data: bytes) -> str:
    return zlib.decompress(data).decode()
