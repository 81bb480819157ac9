"""Finding out which pages a site announces in its sitemaps and its feed, and which its robots.txt forbids."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote, urljoin, urlsplit

from anyio import to_thread
from protego import Protego

from sitehub_core.model.errors import SourceError
from sitehub_core.model.settings import is_web_address
from sitehub_web.paths import Scope, key_of, may_be_a_page, path_below
from sitehub_web.sitemaps import PageEntry, is_address_or_absolute_path, parse_feed, parse_sitemap

USER_AGENT = "hex-site-hub"
MAX_PAGES = 20_000
OTHER_SITEMAP_NAMES = ("sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml", "sitemap.xml.gz")
"""The names to try for a site's sitemap after `sitemap.xml`."""
_MAX_SITEMAPS = 200
_MAX_SITEMAP_ENTRIES = 10 * MAX_PAGES
_ENTRIES_SAMPLED = 1000
"""How many sitemap entries are looked at to decide whether the site's own sitemap has been found."""

ReadSiteFile = Callable[[str], Awaitable[bytes | None]]
"""A function that returns the file at a URL on the site's host, or None if there is no such file."""


@dataclass(frozen=True, slots=True)
class AnnouncedPages:
    """The pages that a site lists in its sitemaps and its feed, together with the rules of its robots.txt."""

    scope: Scope
    robots: Protego
    entries: dict[str, PageEntry] = field(default_factory=dict)
    """The pages that the sitemaps and the feed list, each under its path as normalised by `key_of`."""
    sitemaps: tuple[str, ...] = ()
    """The URLs of the site's sitemaps. It is empty if they list no page of the site."""
    is_from_last_sitemap: bool = False
    """Whether the site's sitemap is now missing, so that `entries` comes from a saved copy of it."""

    def entry(self, path: str) -> PageEntry | None:
        """Return the sitemap or feed entry for a page, under any spelling of its path, or None if there is none."""
        return self.entries.get(key_of(path))

    def forbids(self, path: str) -> bool:
        """Return whether robots.txt forbids the hub to fetch a page."""
        return not self.robots.can_fetch(self.scope.url_of(path), USER_AGENT)

    def omits(self, path: str) -> bool:
        """Return whether the site has a sitemap, but this page is in neither the sitemap nor the feed.

        Such a page may be a hidden post: site generators build those like any other, and only leave them out of the
        sitemap.
        """
        return bool(self.sitemaps) and key_of(path) not in self.entries


async def read_robots(read_file: ReadSiteFile, scope: Scope) -> Protego:
    """Read and parse the robots.txt of a site's host. A missing file allows everything."""
    data = await read_file(scope.robots_url) or b""
    return Protego.parse(data.decode("utf-8-sig", "replace"))


async def read_announced_pages(
    read_file: ReadSiteFile, scope: Scope, robots: Protego, feed_path: str
) -> AnnouncedPages:
    """Read a site's sitemaps and its feed, and merge the pages that they list. `feed_path` is "" for no feed."""
    sitemaps = _SitemapReader(read_file, scope)
    await sitemaps.read_all(robots)
    feed_entries = await _read_feed(read_file, scope, feed_path)

    entries = await to_thread.run_sync(_entries_by_key, scope, sitemaps.entries)
    sitemap_addresses = tuple(sitemaps.addresses) if entries else ()
    for key, in_feed in _entries_by_key(scope, feed_entries).items():
        in_sitemap = entries.get(key, PageEntry(in_feed.path))
        entries[key] = PageEntry(in_sitemap.path, in_sitemap.lastmod + in_feed.lastmod, in_feed.published)
    return AnnouncedPages(scope, robots, entries, sitemap_addresses)


class _SitemapReader:
    """A reader that finds a site's sitemaps, follows their indexes, and collects the pages that they list."""

    def __init__(self, read_file: ReadSiteFile, scope: Scope) -> None:
        self._read_file = read_file
        self._scope = scope
        self._tried_addresses: set[str] = set()
        self.addresses: list[str] = []
        self.entries: list[PageEntry] = []

    async def read_all(self, robots: Protego) -> None:
        """Read the sitemaps that robots.txt names, then try the usual names until some page of the site is listed."""
        for address in filter(is_web_address, robots.sitemaps):
            await self._read(_move_to_own_host(address, self._scope))
        base_url = self._scope.base_url
        guesses = [base_url + name for name in ("sitemap.xml", *OTHER_SITEMAP_NAMES)]
        guesses.append(urljoin(base_url, "/sitemap.xml"))
        for address in guesses:
            if _entries_by_key(self._scope, self.entries[:_ENTRIES_SAMPLED]):
                return
            await self._read(address)

    async def _read(self, address: str, *, is_required: bool = False) -> None:
        """Read the sitemap at a URL, and every sitemap that it names."""
        if address in self._tried_addresses:
            return
        self._tried_addresses.add(address)
        if len(self._tried_addresses) > _MAX_SITEMAPS or len(self.entries) > _MAX_SITEMAP_ENTRIES:
            raise SourceError(
                f"the site has over {_MAX_SITEMAPS} sitemaps, or too many pages; use its database"
            )
        name = urlsplit(address).path
        data = await self._read_file(address)
        sitemap = None
        if data:
            sitemap = await to_thread.run_sync(parse_sitemap, data, name)
        if not sitemap:
            if is_required:  # Going on without this sitemap would take its pages for hidden ones.
                raise SourceError(f"the sitemap {name} cannot be read; check that it opens")
            return
        self.addresses.append(address)
        self.entries.extend(sitemap.pages)
        for child_address in sitemap.child_addresses:
            await self._read(_move_to_own_host(child_address, self._scope), is_required=True)


async def _read_feed(read_file: ReadSiteFile, scope: Scope, feed_path: str) -> Iterable[PageEntry]:
    if not feed_path:
        return ()
    data = await read_file(scope.url_of(feed_path))
    if not data:
        return ()
    return await to_thread.run_sync(parse_feed, data)


def _move_to_own_host(address: str, scope: Scope) -> str:
    """Replace a URL's host with that of `base_url`, since a site may be built for another host."""
    parts = urlsplit(address)
    path = "/" + parts.path.lstrip("/")
    if parts.query:
        path += f"?{parts.query}"
    return urljoin(scope.base_url, path)


def _entries_by_key(scope: Scope, entries: Iterable[PageEntry]) -> dict[str, PageEntry]:
    """Convert the URLs in sitemap or feed entries to page paths, and return the entries by normalised path.

    Entries for other sites are dropped. A site may have been built for a different host than the one that serves it, so
    the commonest host among the entries counts as the site's own too.
    """
    entries = [entry for entry in entries if is_address_or_absolute_path(entry.path)]
    if not entries:
        return {}
    hosts = [urlsplit(entry.path).netloc for entry in entries]
    [(main_host, _)] = Counter(hosts).most_common(1)
    own_entries = []
    for entry, host in zip(entries, hosts, strict=True):
        if host == main_host or scope.is_on_host(entry.path):
            own_entries.append(entry)

    prefix = scope.prefix
    if main_host and not scope.is_on_host(f"http://{main_host}"):
        prefix = _prefix_built_for(own_entries, scope.prefix)
    by_key: dict[str, PageEntry] = {}
    for entry in own_entries:
        path = path_below(entry.path, prefix)
        if not path:
            continue
        # A listed `/posts/vue.js` is a page without its closing slash.
        if may_be_a_page(path) or path.endswith(".js"):
            by_key.setdefault(key_of(path), entry._replace(path=path))
    return by_key


def _prefix_built_for(entries: list[PageEntry], own_prefix: str) -> str:
    """Return the site's root path, such as `/blog/`, in sitemap or feed URLs whose host is not that of `base_url`."""
    paths = [unquote(urlsplit(entry.path).path) or "/" for entry in entries]
    if own_prefix != "/" and any(path.startswith(own_prefix) for path in paths):
        return own_prefix
    home = min((path.removesuffix("index.html") for path in paths), key=len)
    if home.endswith("/") and all(path.startswith(home) for path in paths):
        return home
    return "/"
