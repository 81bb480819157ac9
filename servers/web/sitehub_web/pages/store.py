"""The copies of a site's pages, in a SQLite file that is named by the site's address.

A restart, a build worker, a second gateway and the same site with other settings all read the same copies, so none of
them fetches the site again. Nothing here depends on a setting such as `selector`.
"""

import json
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sitehub_web.addresses import HOME, path_of
from sitehub_web.hashing import digest_of, short_digest_of
from sitehub_web.pages.database import CacheDatabase, compress, decompress
from sitehub_web.pages.page_info import PageInfo, PageState
from sitehub_web.pages.text_hashes import NO_TEXT, TextHashes

_FILE_NAME = "pages-3.sqlite"
"""The SQLite file's name. Raise its number when the table, or the meaning of a stored value, changes."""
_MAX_REDIRECTS = 5
_TABLES = """
CREATE TABLE IF NOT EXISTS pages (
    path TEXT PRIMARY KEY, address TEXT, state TEXT, digest TEXT, conditions TEXT, checked_at REAL, lastmod TEXT,
    is_in_sitemap INTEGER, is_nofollow INTEGER, unlinked_at REAL, was_public INTEGER, failures INTEGER, problem TEXT,
    next_page TEXT, canonical TEXT, feed TEXT, link_hash TEXT, paragraph_hash TEXT, text_hash TEXT, title_hash TEXT,
    links BLOB, hashes BLOB, text BLOB
);
CREATE INDEX IF NOT EXISTS pages_by_check ON pages (checked_at, path);
CREATE INDEX IF NOT EXISTS pages_by_text ON pages (text_hash);
SELECT count(*) FROM pages;
"""


class StoredPage(NamedTuple):
    """What the store knows about one page, apart from the page's text and links."""

    path: str
    address: str
    state: PageState = "gone"
    digest: str = ""
    """A hash of the page's whole HTML or Markdown. It is empty if the page has never been stored."""
    conditions: str = ""
    """A cheap test that the page is unchanged: conditional request headers as JSON, or a file's size and times."""
    checked_at: float = 0
    """The Unix time when the page was last fetched. 0 makes the page due for a recheck at once."""
    lastmod: str = ""
    """The change marker that the sitemap or the feed last gave for the page."""
    is_in_sitemap: bool = False
    is_nofollow: bool = False
    unlinked_at: float = 0
    """The Unix time since when nothing has led to the page, or 0 while something does."""
    was_public: bool = False
    """Whether the page has been readable at some time."""
    failures: int = 0
    """How many of the latest requests for the page have failed in a row."""
    problem: str = ""
    next_page: str = ""
    canonical: str | None = None
    feed: str = ""
    link_hash: str = ""
    paragraph_hash: str = ""
    text_hash: str = ""
    title_hash: str = ""

    @classmethod
    def at(cls, address: str) -> "StoredPage":
        """Return a page that has not been fetched yet."""
        return cls(path_of(address), address)

    @property
    def is_readable(self) -> bool:
        """Whether the page was public and could be read when it was last fetched."""
        return self.state in ("page", "shell")


class PageCopy(NamedTuple):
    """A stored page together with its text. Both are read in one statement, so the digest is that of the text."""

    page: StoredPage
    text: str


_COLUMNS = ", ".join(StoredPage._fields)


class PageStore(CacheDatabase):
    """The copies of one site's pages. Every method blocks."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder / _FILE_NAME if folder else None, _TABLES)

    def pages(self) -> dict[str, StoredPage]:
        """Return every stored page, keyed and sorted by path."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages ORDER BY path")
        return {page.path: page for page in map(StoredPage._make, rows)}

    def page(self, path: str) -> StoredPage | None:
        """Return the stored page with this path, or None if there is none."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages WHERE path = ?", path)
        return StoredPage(*rows[0]) if rows else None

    def is_empty(self) -> bool:
        """Return whether no page is stored."""
        return not self._execute("SELECT 1 FROM pages LIMIT 1")

    def problems(self) -> dict[str, str]:
        """Return why each page that has a problem could not be read, by path."""
        return dict(self._execute("SELECT path, problem FROM pages WHERE problem != '' AND state != 'gone'"))

    def page_at(self, address: str) -> StoredPage:
        """Return the stored page at an address, or else a page that has not been fetched yet."""
        return self.page(path_of(address)) or StoredPage.at(address)

    def front_page(self) -> StoredPage | None:
        """Return the stored page at which a visit to `base_url` ends: the home page, or the target of its redirects."""
        page = self.page(HOME)
        for _ in range(_MAX_REDIRECTS):
            if not page or page.state != "redirect":
                break
            target = self.redirect_target(page)
            if target is None:
                return None
            page = self.page(path_of(target))
        return page

    def redirect_target(self, page: StoredPage) -> str | None:
        """Return the address that a stored page redirects to, or None if it is no redirect or leads out of the site."""
        if page.state != "redirect":
            return None
        targets = self.links(page.path)
        return targets[0] if targets else None

    def pages_with_text(self, text_hash: str) -> list[StoredPage]:
        """Return the stored pages whose `text_hash` is this one."""
        rows = self._execute(f"SELECT {_COLUMNS} FROM pages WHERE text_hash = ?", text_hash)
        return list(map(StoredPage._make, rows))

    def paths_by_last_check(self) -> list[str]:
        """Return every stored page's path, beginning with the page that has gone longest without being fetched."""
        return [path for (path,) in self._execute("SELECT path FROM pages ORDER BY checked_at")]

    def copy_of(self, path: str) -> PageCopy | None:
        """Return the stored page with this path together with its text, or None if there is none."""
        rows = self._execute(f"SELECT {_COLUMNS}, text FROM pages WHERE path = ?", path)
        if not rows:
            return None
        *fields, text = rows[0]
        return PageCopy(StoredPage(*fields), decompress(text))

    def links(self, path: str) -> list[str]:
        """Return the addresses that a stored page links to. A redirect's only link is its target."""
        links = self._value("SELECT links FROM pages WHERE path = ?", path)
        return json.loads(decompress(links)) if links else []

    def hashes(self, path: str) -> TextHashes:
        """Return the hashes of a stored page's text."""
        hashes = self._value("SELECT hashes FROM pages WHERE path = ?", path)
        return TextHashes(*json.loads(hashes)) if hashes else NO_TEXT

    def put(self, page: StoredPage, info: PageInfo, text: str = "") -> StoredPage:
        """Store a page that was just read, and return it as stored. Only a readable page keeps its text."""
        links = json.dumps(info.links.addresses)
        page = page._replace(
            state=info.state,
            digest=digest_of(text),
            checked_at=time.time(),
            was_public=page.was_public or info.state == "page",
            failures=0,
            problem=info.problem,
            next_page=info.links.next_page,
            canonical=info.links.canonical,
            feed=info.links.feed,
            is_nofollow=info.links.is_nofollow,
            link_hash=short_digest_of(links),
            paragraph_hash=info.paragraph_hash,
            text_hash=info.text_hash,
            title_hash=info.title_hash,
        )
        kept_text = text if page.is_readable else ""
        values = [*page, compress(links), json.dumps(info.hashes), compress(kept_text)]
        placeholders = ", ".join("?" * len(values))
        self._execute(
            f"REPLACE INTO pages ({_COLUMNS}, links, hashes, text) VALUES ({placeholders})", *values
        )
        return page

    def update(self, path: str, **fields: Any) -> None:
        """Change some fields of a stored page. The keywords are the names of columns."""
        assignments = ", ".join(f"{field} = ?" for field in fields)
        self._execute(f"UPDATE pages SET {assignments} WHERE path = ?", *fields.values(), path)

    def forget_links(self, path: str, targets: Collection[str]) -> bool:
        """Remove a page's links to some paths until the page is fetched again. Return whether it had any."""
        links = self.links(path)
        kept = [address for address in links if path_of(address) not in targets]
        if kept == links:
            return False
        kept_json = json.dumps(kept)
        self.update(
            path, links=compress(kept_json), link_hash=short_digest_of(kept_json), conditions="", checked_at=0
        )
        return True

    def make_readable_pages_due(self) -> None:
        """Put every page that may be served at the front of the queue for rechecking."""
        self._execute("UPDATE pages SET checked_at = 0 WHERE state = 'page'")

    def remove(self, paths: Iterable[str]) -> None:
        """Delete the stored pages with these paths."""
        for path in paths:
            self._execute("DELETE FROM pages WHERE path = ?", path)
