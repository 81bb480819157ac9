"""Copying the pages in a site's built folder into the page store, whenever they change."""

import errno
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.sources.folder.files import Folder, file_signature, is_oversized, is_settled, read_bounded
from sitehub_core.text.decoding import decode, decode_page
from sitehub_web.addresses import HOME, PathFinder, Scope, address_of_file, path_of
from sitehub_web.pages import docsify
from sitehub_web.pages.announced_pages import (
    MAX_PAGES,
    AnnouncedPages,
    read_announced_pages,
    without_doubled_prefix,
)
from sitehub_web.pages.inspection import inspect_page
from sitehub_web.pages.inventory import Inventory
from sitehub_web.pages.page_info import NOT_TEXT, PageInfo
from sitehub_web.pages.robots import Robots
from sitehub_web.pages.sitemaps import MAX_SITEMAP_BYTES, parse_sitemap
from sitehub_web.pages.store import PageStore, StoredPage

PAGE_SUFFIXES = (".html", ".htm", ".md")
"""The suffixes of the files in a built folder that may be pages. Markdown counts only on a docsify site."""
_ROBOTS_FILE = "robots.txt"
_DAMAGED_SITEMAP = (
    "it is not a whole sitemap, so only the pages that links lead to are read; build the site again"
)


class _PageFile(NamedTuple):
    """The file that holds one page: its name relative to the built folder, and its `stat` result."""

    name: str
    status: os.stat_result


class _SiteFile(NamedTuple):
    """robots.txt, a sitemap or the feed, as it was when it was read."""

    signature: str
    data: bytes | None


class _Scan(NamedTuple):
    """What the last refresh found, by which a read can tell in constant time whether it still holds."""

    files: dict[str, _PageFile]
    site_files: dict[str, _SiteFile]
    referrers: dict[str, str]
    """For each page that only links lead to, the path of the page through which it was reached."""
    inventory: Inventory


class BuiltFolder:
    """Syncs the page store with the public pages in a built folder (a static site generator's output)."""

    progress = None

    def __init__(self, root: Path, store: PageStore, scope: Scope, encoding: str) -> None:
        self._store = store
        self._scope = scope
        self._encoding = encoding
        self._folder = Folder(root, suffixes=PAGE_SUFFIXES, holds="built page")
        self._copy_lock = threading.Lock()
        self._last_scan: _Scan | None = None

    async def refresh(self) -> Inventory:
        """Copy new and changed pages into the store, and return the pages that a visitor can reach."""
        site_files: dict[str, _SiteFile] = {}

        async def read_site_file(url: str) -> bytes | None:
            # The folder is all that there is of the host, so robots.txt is looked for there even below a prefix.
            address = _ROBOTS_FILE if url == self._scope.robots_url else self._scope.resolve(url)
            if not address:
                return None
            name = path_of(address)
            site_files[name] = await to_thread.run_sync(self._read_site_file, name, abandon_on_cancel=True)
            return site_files[name].data

        # The threads are abandoned on cancel, because a network mount can hang for good.
        files, home, warnings = await to_thread.run_sync(self._list_files, abandon_on_cancel=True)
        robots = Robots(await read_site_file(self._scope.robots_url) or b"", self._scope)
        feed_address = home.feed if home else ""
        announced = await read_announced_pages(read_site_file, self._store, self._scope, robots, feed_address)

        def copy_public_pages() -> _Scan:
            with self._copy_lock:
                return self._copy_public_pages(files, site_files, robots, announced)

        self._last_scan = await to_thread.run_sync(copy_public_pages, abandon_on_cancel=True)
        inventory = self._last_scan.inventory
        return inventory.model_copy(
            update={"warnings": [*warnings, *announced.warnings, *inventory.warnings]}
        )

    async def refresh_item(self, paths: Sequence[str]) -> bool:
        """Return whether the folder needs a `refresh` before the item on these pages is read.

        Only the item's own files and those that make it public are looked at, however large the folder is.
        """
        if not self._last_scan:
            return True
        return await to_thread.run_sync(self._has_changed, self._last_scan, paths, abandon_on_cancel=True)

    async def run(self) -> None:
        """Return at once, because a folder needs no background work between refreshes."""

    async def aclose(self) -> None:
        """Do nothing, because a folder holds no connection to close."""

    def _list_files(self) -> tuple[dict[str, _PageFile], StoredPage | None, list[str]]:
        """List the folder and store its home page. Return the pages' files by path, the home page and any warnings."""
        warnings: list[str] = []
        all_files = {}
        for name, status in self._folder.pages(warnings):
            all_files[path_of(address_of_file(name))] = _PageFile(name, status)
        home = self._copy_page(all_files[HOME], self._store.page(HOME)) if HOME in all_files else None

        # A docsify site's pages are its Markdown files. Any other site's pages are its HTML files.
        is_docsify = home is not None and home.state == "shell"
        files = {path: file for path, file in all_files.items() if docsify.is_markdown(path) == is_docsify}
        if not files:
            raise SourceError("the folder holds no built page; build the site, and set `path` to its output")
        if home:
            files[HOME] = all_files[HOME]
        return files, home, warnings

    def _read_site_file(self, name: str) -> _SiteFile:
        """Read robots.txt, a sitemap or the feed. Only robots.txt must be readable if it exists."""
        file = self._folder.file(name)
        if not file:
            return _SiteFile("", None)
        try:
            status = file.stat()
            if status.st_size > MAX_SITEMAP_BYTES:
                raise OSError(errno.EFBIG, f"it is over {MAX_SITEMAP_BYTES >> 20} MB")
            data = file.read_bytes()
        except OSError as error:
            if name == _ROBOTS_FILE:
                raise SourceError(
                    f"{name} cannot be read ({error.strerror}); check its size and permissions"
                ) from error
            return _SiteFile("", b"")
        return _SiteFile(_settled_signature(status), data)

    def _copy_public_pages(
        self,
        files: dict[str, _PageFile],
        site_files: dict[str, _SiteFile],
        robots: Robots,
        announced: AnnouncedPages,
    ) -> _Scan:
        """Store the pages that a visitor can reach and that the settings allow, and remove all other pages."""
        stored = self._store.pages()
        last_scan = self._last_scan
        if last_scan and _is_unchanged(last_scan, files, site_files, stored):
            return last_scan._replace(files=files, site_files=site_files)

        allowed = {path for path in files if path == HOME or not self._scope.excludes(path)}
        forbidden = {path for path in allowed if robots.forbids(address_of_file(files[path].name))}
        finder = PathFinder(files)
        is_docsify = HOME in stored and stored[HOME].state == "shell"
        # Without a sitemap, nothing tells a hidden post from one that only a script links to.
        damaged_sitemaps = [] if announced.sitemap_paths else _damaged_sitemaps(site_files)
        if (announced.sitemap_paths or damaged_sitemaps) and not is_docsify:
            roots = {HOME, *self._announced_paths(announced, finder)}
        else:
            roots = {HOME, *filter(self._scope.wants, files)}

        referrers = self._copy_reachable(roots, allowed - forbidden, files, stored, finder)
        reached = set(referrers)
        # A page that only this site's settings leave out may be another site's, which shares the store.
        unreached = stored.keys() - reached - {HOME}
        self._store.remove(path for path in unreached if path not in files or self._scope.wants(path))
        unlinked = allowed - forbidden - reached
        inventory = Inventory(
            reached=reached,
            feed_dates=announced.feed_dates,
            unread={"forbidden": self._wanted(forbidden), "unlinked": self._wanted(unlinked)},
            warnings=[f"{name}: {_DAMAGED_SITEMAP}" for name in damaged_sitemaps],
        )
        return _Scan(files, site_files, referrers, inventory)

    def _announced_paths(self, announced: AnnouncedPages, finder: PathFinder) -> Iterator[str]:
        """Yield the path of each file that the sitemap or the feed lists."""
        for entry in announced.entries.values():
            path = finder.find(entry.address)
            meant_address = without_doubled_prefix(entry.address, self._scope)
            if not path and meant_address is not None:
                path = finder.find(meant_address)
            if path:
                yield path

    def _copy_reachable(
        self,
        roots: set[str],
        allowed: set[str],
        files: dict[str, _PageFile],
        stored: dict[str, StoredPage],
        finder: PathFinder,
    ) -> dict[str, str]:
        """Store the allowed pages that `roots` lead to. Return the referrer of each, which is "" for a root."""
        referrers = dict.fromkeys(sorted(roots & allowed), "")
        queue = deque(referrers)
        seen_addresses: set[str] = set()
        while queue:
            if len(referrers) > MAX_PAGES:
                raise SourceError(
                    f"the folder has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`"
                )
            path = queue.popleft()
            self._copy_page(files[path], stored.get(path))
            if len(referrers) == len(allowed):
                continue
            new_addresses = set(self._store.links(path)) - seen_addresses
            seen_addresses |= new_addresses
            for target in map(finder.find, sorted(new_addresses)):
                if target in allowed and target not in referrers:
                    referrers[target] = path
                    queue.append(target)
        return referrers

    def _wanted(self, paths: set[str]) -> list[str]:
        return sorted(filter(self._scope.wants, paths))

    def _has_changed(self, scan: _Scan, paths: Sequence[str]) -> bool:
        """Return whether an item's pages, or a file that leads to them, have changed since a scan."""
        with self._folder.staying_in_place():
            for name, site_file in scan.site_files.items():
                if self._has_site_file_changed(name, site_file):
                    return True
            if paths[0] not in scan.files:
                name = f"{paths[0]}index.html" if paths[0].endswith("/") else paths[0]
                return self._folder.page(name) is not None

            watched = list(paths)
            referrer = scan.referrers.get(paths[0])
            while referrer:
                watched.append(referrer)
                referrer = scan.referrers[referrer]
            return any(self._has_page_changed(scan, path) for path in watched if path in scan.referrers)

    def _has_site_file_changed(self, name: str, site_file: _SiteFile) -> bool:
        file = self._folder.file(name)
        if file and site_file.signature and _signature_of(file) == site_file.signature:
            return False
        return self._read_site_file(name).data != site_file.data

    def _has_page_changed(self, scan: _Scan, path: str) -> bool:
        """Store a page again if its file has been touched, and return whether its text has changed."""
        name = scan.files[path].name
        file = self._folder.page(name)
        stored = self._store.page(path)
        if not file or not stored:
            return True
        try:
            page = self._copy_page(_PageFile(name, file.stat()), stored)
        except OSError:
            return True
        if page.digest == stored.digest:
            return False
        self._last_scan = None
        return True

    def _copy_page(self, file: _PageFile, stored: StoredPage | None) -> StoredPage:
        """Read a page's file into the store, unless its size and times show that it has not changed."""
        if stored and stored.conditions == file_signature(file.status):
            return stored
        page = StoredPage.at(address_of_file(file.name))._replace(conditions=_settled_signature(file.status))
        is_markdown = docsify.is_markdown(page.path)
        try:
            data = read_bounded(self._folder.root / file.name)
            if is_oversized(data):
                return self._store.put(page, PageInfo("unreadable", problem=DOCUMENT_TOO_LARGE))
            text = decode(data, self._encoding) if is_markdown else decode_page(data, self._encoding)
        except OSError as error:
            problem = f"it cannot be read ({error.strerror}); check its permissions"
            return self._store.put(page._replace(conditions=""), PageInfo("unreadable", problem=problem))
        except UnicodeError:
            return self._store.put(page, NOT_TEXT)
        info = inspect_page(text, page.address, self._scope, self._store)
        return self._store.put(page, info, text)


def _damaged_sitemaps(site_files: dict[str, _SiteFile]) -> list[str]:
    """Return the names of the sitemaps that cannot be parsed. Such a site may still have hidden posts to keep out."""
    names = []
    for name, site_file in site_files.items():
        if "sitemap" in name and site_file.data is not None and parse_sitemap(site_file.data) is None:
            names.append(name)
    return names


def _is_unchanged(
    scan: _Scan, files: dict[str, _PageFile], site_files: dict[str, _SiteFile], stored: dict[str, StoredPage]
) -> bool:
    """Return whether a folder has the same files as in an earlier scan, and the store still has their copies."""
    old_data = {name: site_file.data for name, site_file in scan.site_files.items()}
    new_data = {name: site_file.data for name, site_file in site_files.items()}
    if old_data != new_data or scan.files.keys() != files.keys():
        return False
    for path in scan.inventory.reached:
        signature = file_signature(files[path].status)
        is_copied = path in stored and stored[path].conditions == signature
        if not is_copied or signature != _settled_signature(scan.files[path].status):
            return False
    return True


def _signature_of(file: Path) -> str:
    try:
        return file_signature(file.stat())
    except OSError:
        return ""


def _settled_signature(status: os.stat_result) -> str:
    """Return a file's size and times, or "" if it is so new that it may change again without a change in them."""
    return file_signature(status) if is_settled(status) else ""
