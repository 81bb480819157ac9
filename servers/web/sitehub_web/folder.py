"""Copying the pages in a site's built folder into the page store, whenever they change."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.sources.folder.files import Folder, is_oversized, is_settled, read_bounded
from sitehub_core.text.decoding import decode
from sitehub_web import docsify
from sitehub_web.announced_pages import MAX_PAGES, AnnouncedPages, read_announced_pages, read_robots
from sitehub_web.extractor import inspect_page
from sitehub_web.last_sitemap import save_or_restore_sitemap
from sitehub_web.page_info import NOT_TEXT, PageInfo
from sitehub_web.paths import HOME, Scope
from sitehub_web.sitemaps import MAX_SITEMAP_BYTES
from sitehub_web.store import UNLISTED, PageStore, StoredPage

PAGE_SUFFIXES = (".html", ".htm", ".md")
"""The suffixes of the files in a built folder that may be pages. Markdown counts only on a docsify site."""


class _PageFile(NamedTuple):
    """The file that holds one page: its name relative to the built folder, and its `stat` result."""

    name: str
    status: os.stat_result


class BuiltFolder:
    """Syncs the page store with the public pages in a built folder (a static site generator's output)."""

    def __init__(self, root: Path, store: PageStore, scope: Scope, encoding: str) -> None:
        self._store = store
        self._scope = scope
        self._encoding = encoding
        self._folder = Folder(root, suffixes=PAGE_SUFFIXES, holds="built page")
        self._copy_lock = threading.Lock()
        self.left_out: Counter[str] = Counter()
        """Counts of the pages left out, as `omitted` (not in the sitemap) or `forbidden` (disallowed by robots.txt)."""
        self.warnings: list[str] = []
        self.has_lost_sitemap = False
        self.progress: tuple[int, int] | None = None

    async def refresh(self) -> None:
        """Copy new and changed pages into the store, and remove those that are gone or no longer public."""
        # The threads are abandoned on cancel, because a network mount can hang for good.
        files, home = await to_thread.run_sync(self._scan, abandon_on_cancel=True)
        feed_path = home.feed if home else ""
        robots = await read_robots(self._read_site_file, self._scope)
        announced = await read_announced_pages(self._read_site_file, self._scope, robots, feed_path)
        announced = await to_thread.run_sync(save_or_restore_sitemap, announced, self._store)
        self.has_lost_sitemap = announced.is_from_last_sitemap
        await to_thread.run_sync(self._copy_public_pages, files, announced, abandon_on_cancel=True)

    async def refresh_pages(self, paths: Sequence[str]) -> None:
        """Bring the stored copies of some pages up to date, by refreshing the whole folder.

        A whole refresh costs little, and also notices that the sitemap has dropped a page.
        """
        await self.refresh()

    async def run(self) -> None:
        """Return at once, because a folder needs no background work between refreshes."""

    async def aclose(self) -> None:
        """Do nothing, because a folder holds no connection to close."""

    def _scan(self) -> tuple[dict[str, _PageFile], StoredPage | None]:
        """List the folder and store its home page. Return the pages' files by path, and the home page."""
        warnings: list[str] = []
        all_files = {}
        for name, status in self._folder.pages(warnings):
            all_files[_path_of_file(name)] = _PageFile(name, status)
        if HOME in all_files:
            home = self._copy_page(HOME, all_files[HOME], self._store.page(HOME))
        else:
            home = None
            self._store.remove([HOME])

        # A docsify site's pages are its Markdown files. Any other site's pages are its HTML files.
        is_docsify = home is not None and home.state == "shell"
        files = {path: file for path, file in all_files.items() if docsify.is_markdown(path) == is_docsify}
        if not files:
            raise SourceError("the folder holds no built page; build the site, and set `path` to its output")
        self.warnings = warnings
        return files, home

    async def _read_site_file(self, address: str) -> bytes | None:
        """Return the bytes of robots.txt, a sitemap or the feed, or None if the folder has no such file."""
        # The folder is all that there is of the host, so robots.txt is looked for there even below a prefix.
        path = "robots.txt" if address == self._scope.robots_url else self._scope.path_of(address)
        if not path:
            return None
        return await to_thread.run_sync(self._read_bytes, path, abandon_on_cancel=True)

    def _read_bytes(self, path: str) -> bytes | None:
        file = self._folder.file(path)
        if not file:
            return None
        try:
            if file.stat().st_size > MAX_SITEMAP_BYTES:
                raise SourceError(f"{path} is over the limit of {MAX_SITEMAP_BYTES // 2**20} MB; split it")
            return file.read_bytes()
        except OSError as error:
            raise SourceError(f"{path} cannot be read ({error.strerror}); check its permissions") from error

    def _copy_public_pages(self, files: dict[str, _PageFile], announced: AnnouncedPages) -> None:
        """Store the pages that the settings, robots.txt and the sitemap allow, and remove all other pages."""
        public_files, left_out = self._select_public(files, announced)
        if len(public_files) > MAX_PAGES:
            raise SourceError(
                f"the folder has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`"
            )
        with self._copy_lock:
            stored = self._store.pages()
            self._store.remove(stored.keys() - public_files.keys() - {HOME})
            keeps_home_only_for_links = HOME in stored and HOME not in public_files
            if keeps_home_only_for_links and stored[HOME].lastmod != UNLISTED:
                self._store.update(HOME, lastmod=UNLISTED)
            for path, file in public_files.items():
                page = self._copy_page(path, file, stored.get(path))
                entry = announced.entry(path)
                published = entry.published if entry else ""
                if page.lastmod or page.published != published:
                    self._store.update(path, lastmod="", published=published)
            self.left_out = left_out

    def _select_public(
        self, files: dict[str, _PageFile], announced: AnnouncedPages
    ) -> tuple[dict[str, _PageFile], Counter[str]]:
        """Return the files of the public pages, and counts of the pages left out.

        The counts are `forbidden` (disallowed by robots.txt) and `omitted` (not in the sitemap).
        """
        public_files = {}
        left_out: Counter[str] = Counter()
        for path, file in files.items():
            if not self._scope.wants(path):
                continue
            if announced.forbids(path):
                left_out["forbidden"] += 1
            elif announced.omits(path) and not docsify.is_markdown(path):
                left_out["omitted"] += 1
            else:
                public_files[path] = file
        return public_files, left_out

    def _copy_page(self, path: str, file: _PageFile, stored: StoredPage | None) -> StoredPage:
        """Read a page's file into the store, unless its size and times show that it has not changed."""
        signature = f"{file.status.st_size} {file.status.st_mtime_ns} {file.status.st_ctime_ns}"
        if stored and stored.conditions == signature:
            return stored
        if not is_settled(file.status):
            signature = ""  # A file that was just written may change again without a change in its times.
        page = stored or StoredPage(path, lastmod=UNLISTED)
        page = page._replace(conditions=signature)
        try:
            data = read_bounded(self._folder.root / file.name)
            if is_oversized(data):
                return self._store.put(page, PageInfo("unreadable", problem=DOCUMENT_TOO_LARGE))
            text = decode(data, self._encoding)
        except OSError as error:
            problem = f"it cannot be read ({error.strerror}); check its permissions"
            return self._store.put(page._replace(conditions=""), PageInfo("unreadable", problem=problem))
        except UnicodeError:
            return self._store.put(page, NOT_TEXT)
        return self._store.put(page, inspect_page(text, path, self._scope), text)


def _path_of_file(name: str) -> str:
    """Return the path of the page that a built file holds: `about/index.html` holds `about/`."""
    path = name.replace("?", "%3F")
    if path.endswith("/index.html"):
        return path.removesuffix("index.html")
    return path
