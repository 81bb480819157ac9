"""What a site says about its own pages, in robots.txt, its sitemaps and its feed."""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree import ElementTree

from anyio import to_thread
from protego import Protego

from sitehub_core.model.errors import SourceError
from sitehub_core.model.settings import is_web_address
from sitehub_core.sources.fetcher import FetchError, inflate
from sitehub_core.text.decoding import decode
from sitehub_web.paths import Scope, key_of, may_be_a_page

AGENT = "hex-site-hub"
MAX_PAGES = 20_000
MAX_LISTING_BYTES = 50 * 2**20
_MAX_SITEMAPS = 200
USUAL_SITEMAPS = (
    "sitemap.xml",
    "sitemap_index.xml",
    "sitemap-index.xml",
    "wp-sitemap.xml",
    "sitemap.xml.gz",
)

Read = Callable[[str], Awaitable[bytes | None]]
"""Gives the file at an address of the site's host, or None if there is none."""


class Entry(NamedTuple):
    """One page, as the sitemap and the feed give it."""

    path: str
    mark: str = ""
    """Changes when they say that the page has. Most sitemaps say so of every page at every build."""
    published: str = ""


@dataclass(frozen=True, slots=True)
class Listing:
    """Which pages a site announces, and which it keeps from robots."""

    scope: Scope
    robots: Protego
    entries: dict[str, Entry] = field(default_factory=dict)
    """By key."""
    sitemaps: tuple[str, ...] = ()
    """The addresses of those that list any page."""
    is_remembered: bool = False
    """Whether the sitemap is missing, so that the entries are those of the last one."""

    def forbids(self, path: str) -> bool:
        return not self.robots.can_fetch(self.scope.url_of(path), AGENT)

    def omits(self, path: str) -> bool:
        """A hidden post is built like any other, and is only left out of the sitemap."""
        return bool(self.sitemaps) and key_of(path) not in self.entries


async def read_robots(read: Read, scope: Scope) -> Protego:
    data = await read(urljoin(scope.base_url, "/robots.txt"))
    return Protego.parse((data or b"").decode("utf-8-sig", "replace"))


async def read_listing(read: Read, scope: Scope, robots: Protego, feed: str) -> Listing:
    """`feed` is the path that the home page names, if any."""

    sitemaps, listed = await _read_sitemaps(read, scope, robots)
    data = await read(scope.url_of(feed)) if feed else None
    fed = await to_thread.run_sync(_feed_entries, data) if data else ()
    entries = await to_thread.run_sync(_by_key, scope, listed)
    has_pages = bool(entries)
    for key, entry in _by_key(scope, fed).items():
        known = entries.get(key, Entry(entry.path))
        entries[key] = Entry(known.path, known.mark + entry.mark, entry.published)
    return Listing(scope, robots, entries, tuple(sitemaps) if has_pages else ())


async def _read_sitemaps(read: Read, scope: Scope, robots: Protego) -> tuple[list[str], list[Entry]]:
    found: list[str] = []
    entries: list[Entry] = []
    tried: set[str] = set()

    async def follow(address: str, *, is_required: bool = False) -> None:
        if address in tried:
            return
        tried.add(address)
        if len(tried) > _MAX_SITEMAPS or len(entries) > 10 * MAX_PAGES:
            raise SourceError(
                f"the site has over {_MAX_SITEMAPS} sitemaps, or too many pages; use its database"
            )
        data = await read(address)
        sitemap = await to_thread.run_sync(_parse_sitemap, data, urlsplit(address).path) if data else None
        if not sitemap:
            if is_required:  # Going on would take its pages for hidden ones.
                raise SourceError(f"the sitemap {urlsplit(address).path} cannot be read; check that it opens")
            return
        found.append(address)
        entries.extend(sitemap.pages)
        for child in sitemap.children:
            await follow(_on_own_host(child, scope), is_required=True)

    for address in filter(is_web_address, robots.sitemaps):
        await follow(_on_own_host(address, scope))
    for address in [
        *(scope.base_url + name for name in USUAL_SITEMAPS),
        urljoin(scope.base_url, "/sitemap.xml"),
    ]:
        if _by_key(scope, entries[:1000]):
            break
        await follow(address)
    return found, entries


def _on_own_host(address: str, scope: Scope) -> str:
    """A site may be built for another address than it is served at. `base_url` decides."""
    parts = urlsplit(address)
    return urljoin(scope.base_url, "/" + parts.path.lstrip("/") + (f"?{parts.query}" if parts.query else ""))


class _Sitemap(NamedTuple):
    pages: list[Entry]
    children: list[str]


def _parse_sitemap(data: bytes, name: str) -> _Sitemap | None:
    """None for a page of HTML, with which many servers answer any address."""
    try:
        text = decode(inflate(data, MAX_LISTING_BYTES) if data[:2] == b"\x1f\x8b" else data).strip()
    except FetchError as error:
        raise SourceError(f"the sitemap {name} {error}") from None
    except UnicodeError:
        return None
    if text.startswith("http"):
        return _Sitemap([Entry(line.strip()) for line in text.splitlines()], [])
    if not re.search(r"<(?:\w+:)?(?:urlset|sitemapindex)\b", text[:4000]):
        return None
    try:  # Generators leave a bare `&` in addresses.
        root = ElementTree.fromstring(re.sub(r"&(?!#?\w+;)", "&amp;", text))
    except ElementTree.ParseError:
        raise SourceError(f"the sitemap {name} is not whole XML; build the site again") from None
    pages = []
    for url in root.iterfind("{*}url"):
        changed = url.findtext("{*}lastmod", "")
        translations = [link.get("href", "") for link in url.iterfind("{*}link")]
        pages += [Entry(address.strip(), changed) for address in (url.findtext("{*}loc", ""), *translations)]
    children = [(loc.text or "").strip() for loc in root.iterfind("{*}sitemap/{*}loc")]
    return _Sitemap(pages, list(filter(_is_address, children)))


@lru_cache(maxsize=2)
def _feed_entries(data: bytes) -> Sequence[Entry]:
    import feedparser

    feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    return [
        Entry(entry.get("link", ""), _digest(repr(entry)), entry.get("published", ""))
        for entry in feed.entries
    ]


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _is_address(text: str) -> bool:
    return is_web_address(text) or (text.startswith("/") and not text.startswith("//"))


def _by_key(scope: Scope, entries: Iterable[Entry]) -> dict[str, Entry]:
    """Turns addresses into paths. Whichever host most of them name stands for `base_url`."""
    parsed = [(urlsplit(entry.path), entry) for entry in entries if _is_address(entry.path)]
    if not parsed:
        return {}
    [(host, _)] = Counter(parts.netloc for parts, _ in parsed).most_common(1)
    own = [(parts, entry) for parts, entry in parsed if parts.netloc == host or scope.is_on_host(entry.path)]
    prefix = scope.prefix
    if host and not scope.is_on_host(f"http://{host}"):
        prefix = _prefix_built_for([unquote(parts.path) or "/" for parts, _ in own], prefix)
    found: dict[str, Entry] = {}
    for _, entry in own:
        path = scope.below(entry.path, prefix)
        if path and (
            may_be_a_page(path) or path.endswith(".js")
        ):  # `/posts/vue.js` is a page without its slash.
            found.setdefault(key_of(path), entry._replace(path=path))
    return found


def _prefix_built_for(paths: list[str], own_prefix: str) -> str:
    if own_prefix != "/" and any(path.startswith(own_prefix) for path in paths):
        return own_prefix
    home = min((path.removesuffix("index.html") for path in paths), key=len)
    return home if home.endswith("/") and all(path.startswith(home) for path in paths) else "/"
