"""Finding out which pages a site announces in its sitemaps and its feed.

These files are only hints, and none of them can fail a site. One that cannot be read now stands as it was last read.
"""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import ada_url
from anyio import to_thread

from sitehub_web.addresses import Scope, address_below, may_be_a_page, parse_url, path_of
from sitehub_web.pages.robots import Robots
from sitehub_web.pages.sitemaps import PageEntry, Sitemap, is_url_or_absolute_path, parse_feed, parse_sitemap
from sitehub_web.pages.store import PageStore, StoredPage

MAX_PAGES = 20_000
OTHER_SITEMAP_NAMES = ("sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml", "sitemap.xml.gz")
"""The names to try for a site's sitemap after `sitemap.xml`."""
_MAX_SITEMAPS = 200
_MAX_SITEMAP_ENTRIES = 10 * MAX_PAGES
_ENTRIES_AT_ONCE = 1000
_LAST_SITEMAPS_NOTE = "last sitemaps"
_LAST_FEED_NOTE = "last feed"
_MISSING_SITEMAP = (
    "the sitemap is missing or damaged, so the pages that it last listed still count as public; "
    "put it back, or if it is gone for good, delete `data_dir`"
)

ReadSiteFile = Callable[[str], Awaitable[bytes | None]]
"""A function that returns the file at a URL on the site's host, or None if it is missing or cannot be read."""


@dataclass(frozen=True, slots=True)
class AnnouncedPages:
    """The pages that a site lists in its sitemaps and its feed."""

    entries: dict[str, PageEntry]
    """Each listed page, by its path."""
    sitemap_paths: frozenset[str]
    """The pages that a sitemap lists, or listed when it could last be read."""
    warnings: Sequence[str]

    @property
    def feed_dates(self) -> dict[str, str]:
        """The date of publication that the feed gives for each page, by path."""
        return {path: entry.published for path, entry in self.entries.items() if entry.published}

    def has_dropped(self, page: StoredPage) -> bool:
        """Return whether a page used to be in the sitemap, and is announced no more."""
        return page.is_in_sitemap and page.path not in self.entries


async def read_announced_pages(
    read_file: ReadSiteFile, store: PageStore, scope: Scope, robots: Robots, feed_address: str
) -> AnnouncedPages:
    """Read a site's sitemaps and its feed, and merge the pages that they list. `feed_address` is "" for no feed."""
    last_sitemaps = await to_thread.run_sync(_load_sitemaps, store)
    reader = _SitemapReader(read_file, scope, last_sitemaps)
    await reader.read_all(robots)
    entries = await to_thread.run_sync(_entries_by_path, scope, reader.entries)
    sitemap_paths = frozenset(entries)
    if entries and reader.sitemaps != last_sitemaps:
        await to_thread.run_sync(store.set_note, _LAST_SITEMAPS_NOTE, json.dumps(reader.sitemaps))

    feed_entries: Sequence[PageEntry] = ()
    if feed_address and not robots.forbids(feed_address):
        feed = await read_file(scope.url_of(feed_address))
        feed_entries = await to_thread.run_sync(_parse_or_restore_feed, feed, store)
    for path, in_feed in _entries_by_path(scope, feed_entries).items():
        in_sitemap = entries.get(path, PageEntry(in_feed.address))
        entries[path] = PageEntry(in_sitemap.address, in_sitemap.lastmod + in_feed.lastmod, in_feed.published)
    return AnnouncedPages(entries, sitemap_paths, list(dict.fromkeys(reader.warnings)))


def without_doubled_prefix(address: str, scope: Scope) -> str | None:
    """Return the address that a sitemap means if it repeats the site's folder, as in `/blog/blog/a/`, or else None."""
    folder = scope.prefix.removeprefix("/")
    if folder and address.startswith(folder):
        return address.removeprefix(folder)
    return None


class _SitemapReader:
    """A reader that finds a site's sitemaps, follows their indexes, and collects the pages that they list."""

    def __init__(self, read_file: ReadSiteFile, scope: Scope, last_sitemaps: dict[str, Sitemap]) -> None:
        self._read_file = read_file
        self._scope = scope
        self._last_sitemaps = last_sitemaps
        self._tried_urls: set[str] = set()
        self.sitemaps: dict[str, Sitemap] = {}
        self.entries: list[PageEntry] = []
        self.warnings: list[str] = []

    async def read_all(self, robots: Robots) -> None:
        """Read the sitemaps that robots.txt names, then try the usual names until some page of the site is listed."""
        for url in robots.sitemap_urls:
            await self._read(url, is_named=True)
        guesses = [self._scope.url_of(name) for name in ("sitemap.xml", *OTHER_SITEMAP_NAMES)]
        for url in [*guesses, "/sitemap.xml"]:
            if await self._lists_a_page():
                return
            await self._read(url, is_named=False)
        if self._last_sitemaps and not await self._lists_a_page():
            self.warnings.append(_MISSING_SITEMAP)
            for url, sitemap in self._last_sitemaps.items():
                self._keep(url, sitemap)

    async def _lists_a_page(self) -> bool:
        for start in range(0, len(self.entries), _ENTRIES_AT_ONCE):
            entries = self.entries[start : start + _ENTRIES_AT_ONCE]
            if await to_thread.run_sync(_entries_by_path, self._scope, entries):
                return True
        return False

    async def _read(self, written_url: str, *, is_named: bool) -> None:
        """Read a sitemap, and every sitemap that it names. `is_named` is False for a URL that is only a guess."""
        url = _move_to_own_host(written_url, self._scope)
        if not url or url in self._tried_urls:
            return
        if len(self._tried_urls) >= _MAX_SITEMAPS or len(self.entries) > _MAX_SITEMAP_ENTRIES:
            self.warnings.append(
                f"the site has over {_MAX_SITEMAPS} sitemaps, or too many pages; use its database"
            )
            return
        self._tried_urls.add(url)
        data = await self._read_file(url)
        sitemap = await to_thread.run_sync(parse_sitemap, data) if data else None
        if sitemap is None and is_named and url in self._last_sitemaps:
            self.warnings.append(f"{urlsplit(url).path}: {_MISSING_SITEMAP}")
            sitemap = self._last_sitemaps[url]
        if sitemap is None:
            return
        self._keep(url, sitemap)
        for child_url in sitemap.child_urls:
            await self._read(child_url, is_named=True)

    def _keep(self, url: str, sitemap: Sitemap) -> None:
        self.sitemaps[url] = sitemap
        self.entries.extend(sitemap.pages)


def _parse_or_restore_feed(data: bytes | None, store: PageStore) -> Sequence[PageEntry]:
    """Return a feed's entries and save them, or return the saved entries if the feed cannot be read."""
    entries = parse_feed(data) if data else None
    if entries is None:
        return list(map(PageEntry._make, json.loads(store.note(_LAST_FEED_NOTE) or "[]")))
    store.set_note(_LAST_FEED_NOTE, json.dumps(entries))
    return entries


def _load_sitemaps(store: PageStore) -> dict[str, Sitemap]:
    """Return the sitemaps as they were last read, by URL."""
    sitemaps = {}
    for url, (pages, child_urls) in json.loads(store.note(_LAST_SITEMAPS_NOTE) or "{}").items():
        sitemaps[url] = Sitemap(list(map(PageEntry._make, pages)), child_urls)
    return sitemaps


def _move_to_own_host(written_url: str, scope: Scope) -> str | None:
    """Replace a URL's host with that of `base_url`, since a site may be built for another host."""
    url = parse_url(written_url, scope.base_url)
    if not url:
        return None
    return f"{ada_url.URL(scope.base_url).origin}/{url.pathname.lstrip('/')}{url.search}"


def _entries_by_path(scope: Scope, entries: Iterable[PageEntry]) -> dict[str, PageEntry]:
    """Convert the URLs in sitemap or feed entries to addresses, and return the entries by path.

    Entries for other sites are dropped. A site may have been built for a different host than the one that serves it, so
    the commonest host among the entries counts as the site's own too.
    """
    parsed = []
    for entry in entries:
        url = parse_url(entry.address, scope.base_url) if is_url_or_absolute_path(entry.address) else None
        if url:
            parsed.append((url, entry))
    if not parsed:
        return {}
    origin_counts = Counter(url.origin for url, _ in parsed)
    [(main_origin, _)] = origin_counts.most_common(1)
    prefixes = {origin: scope.prefix for origin in origin_counts if scope.is_on_host(origin)}
    if main_origin not in prefixes:
        pathnames = [url.pathname for url, _ in parsed if url.origin == main_origin]
        prefixes[main_origin] = _prefix_built_for(pathnames, scope.prefix)

    by_path: dict[str, PageEntry] = {}
    for url, entry in parsed:
        prefix = prefixes.get(url.origin)
        address = address_below(url, prefix) if prefix else None
        if address is None:
            continue
        # A listed `/posts/vue.js` is a page without its closing slash.
        if may_be_a_page(address) or address.endswith(".js"):
            by_path.setdefault(path_of(address), PageEntry(address, entry.lastmod, entry.published))
    return by_path


def _prefix_built_for(pathnames: list[str], own_prefix: str) -> str:
    """Return the site's root folder, such as `/blog/`, in sitemap or feed URLs whose host is not that of `base_url`."""
    if own_prefix != "/" and any(pathname.startswith(own_prefix) for pathname in pathnames):
        return own_prefix
    home = min((pathname.removesuffix("index.html") for pathname in pathnames), key=len)
    if home.endswith("/") and all(pathname.startswith(home) for pathname in pathnames):
        return home
    return "/"
