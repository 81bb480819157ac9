"""What has been worked out from a site's page copies under one set of settings, in a SQLite file beside the index."""

import json
from array import array
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from sitehub_web.catalogue.summaries import PageRuns, PageSummary
from sitehub_web.pages.database import CacheDatabase

ARTICLE = "article"
LIST = "list"
EMPTY = "empty"
NOTICE = "notice"
_FILE_NAME = "catalogue-1.sqlite"
"""The SQLite file's name. Raise its number when the tables, or the rules that fill them, change."""
_TABLES = """
CREATE TABLE IF NOT EXISTS summaries (path TEXT PRIMARY KEY, made_from TEXT, summary TEXT, runs BLOB, own_runs BLOB);
CREATE TABLE IF NOT EXISTS verdicts (path TEXT PRIMARY KEY, role TEXT, parts TEXT, feed_date TEXT, outline TEXT);
SELECT count(*) FROM verdicts;
"""


class Verdict(NamedTuple):
    """What one reachable page has turned out to be."""

    role: str
    """`ARTICLE`, or the reason why the page is no item, such as `LIST`, "copy" or "locked"."""
    parts: tuple[str, ...] = ()
    """The paths of the pages of the item that this page starts, continues or copies."""
    feed_date: str = ""
    outline: str = ""
    """A hash of the facts about these pages that the verdict rests on."""


class CatalogueStore(CacheDatabase):
    """The summary of each page and the verdict on it. Every method blocks."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder / _FILE_NAME if folder else None, _TABLES)

    def summary(self, path: str, made_from: str) -> PageSummary | None:
        """Return a page's summary, if it was made from the same copy and layout."""
        summary = self._value(
            "SELECT summary FROM summaries WHERE path = ? AND made_from = ?", path, made_from
        )
        return PageSummary(*json.loads(summary)) if summary else None

    def runs(self, path: str) -> Collection[int]:
        """Return the runs of a summarised page's whole content."""
        return array("I", self._value("SELECT runs FROM summaries WHERE path = ?", path) or b"")

    def own_runs(self, path: str) -> Collection[int]:
        """Return the runs of a summarised page outside its headings and its links into the site."""
        return array("I", self._value("SELECT own_runs FROM summaries WHERE path = ?", path) or b"")

    def put_summary(self, path: str, made_from: str, summary: PageSummary, runs: PageRuns) -> None:
        """Save a page's summary. `made_from` identifies the copy and the layout that it was made from."""
        blobs = [array("I", hashes).tobytes() for hashes in runs]
        self._execute(
            "REPLACE INTO summaries VALUES (?, ?, ?, ?, ?)", path, made_from, json.dumps(summary), *blobs
        )

    def verdict(self, path: str) -> Verdict | None:
        """Return the verdict on a page, or None if a visitor cannot reach the page."""
        rows = self._execute("SELECT role, parts, feed_date, outline FROM verdicts WHERE path = ?", path)
        return _verdict_from(*rows[0]) if rows else None

    def verdicts(self) -> dict[str, Verdict]:
        """Return the verdict on every reachable page, keyed and sorted by path."""
        rows = self._execute("SELECT path, role, parts, feed_date, outline FROM verdicts ORDER BY path")
        return {path: _verdict_from(*fields) for path, *fields in rows}

    def paths_with_role(self, *roles: str) -> set[str]:
        """Return the paths of the pages that have one of some roles, such as `ARTICLE`."""
        statement = "SELECT path FROM verdicts WHERE role IN (SELECT value FROM json_each(?))"
        return {path for (path,) in self._execute(statement, json.dumps(roles))}

    def replace_verdicts(self, verdicts: Mapping[str, Verdict]) -> None:
        """Save the verdict on every reachable page, and forget all other pages."""
        old_verdicts = self.verdicts()
        for path in old_verdicts.keys() - verdicts.keys():
            self._execute("DELETE FROM verdicts WHERE path = ?", path)
        self._execute(
            "DELETE FROM summaries WHERE path NOT IN (SELECT value FROM json_each(?))",
            json.dumps(list(verdicts)),
        )
        for path, verdict in verdicts.items():
            if old_verdicts.get(path) != verdict:
                values = (path, verdict.role, json.dumps(verdict.parts), verdict.feed_date, verdict.outline)
                self._execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", *values)


def _verdict_from(role: str, parts: str, feed_date: str, outline: str) -> Verdict:
    return Verdict(role, tuple(json.loads(parts)), feed_date, outline)
