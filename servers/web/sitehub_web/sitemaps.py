"""Parsers for the files in which a site lists its pages: sitemaps, and RSS or Atom feeds."""

import io
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

from sitehub_core.model.errors import SourceError
from sitehub_core.model.settings import is_web_address
from sitehub_core.sources.fetcher import FetchError, inflate
from sitehub_core.text.decoding import decode
from sitehub_web.hashing import short_digest_of

MAX_SITEMAP_BYTES = 50 * 2**20
"""The size limit of a sitemap, a feed or robots.txt, also after decompression."""
_GZIP_MAGIC = b"\x1f\x8b"
_SITEMAP_ROOT_TAG = re.compile(r"<(?:\w+:)?(?:urlset|sitemapindex)\b")
_MAX_CHARS_BEFORE_ROOT_TAG = 4000
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")
"""An `&` that starts no entity, as generators leave in URLs such as `?a=1&b=2`."""


class PageEntry(NamedTuple):
    """One page as a sitemap or a feed lists it."""

    path: str
    """The page's path below `base_url`. The parsers put the URL as written here, and it is converted later."""
    lastmod: str = ""
    """A value that changes when the page is said to have changed: `<lastmod>`, a hash of the feed's entry, or both.

    Most sitemaps change it for every page at every build.
    """
    published: str = ""
    """The date of publication as the feed writes it."""


class Sitemap(NamedTuple):
    """The contents of one sitemap file: pages, or the URLs of further sitemaps."""

    pages: list[PageEntry]
    child_addresses: list[str]


def is_address_or_absolute_path(text: str) -> bool:
    """Return whether a text is a URL such as `https://example.com/a`, or a path such as `/a`."""
    is_absolute_path = text.startswith("/") and not text.startswith("//")
    return is_web_address(text) or is_absolute_path


def parse_sitemap(data: bytes, name: str) -> Sitemap | None:
    """Parse a sitemap in XML or plain text, gzipped or not. `name` is only for error messages.

    Returns None if the data is no sitemap, since many servers answer any URL with a page of HTML.
    """
    try:
        if data.startswith(_GZIP_MAGIC):
            data = inflate(data, MAX_SITEMAP_BYTES)
        text = decode(data).strip()
    except FetchError as error:
        raise SourceError(f"the sitemap {name} {error}") from None
    except UnicodeError:
        return None
    if text.startswith("http"):
        return Sitemap([PageEntry(line.strip()) for line in text.splitlines()], [])
    if not _SITEMAP_ROOT_TAG.search(text[:_MAX_CHARS_BEFORE_ROOT_TAG]):
        return None
    return _parse_xml_sitemap(text, name)


@lru_cache(maxsize=2)
def parse_feed(data: bytes) -> Sequence[PageEntry]:
    """Return the pages that an RSS or Atom feed lists."""
    import feedparser

    feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    pages = []
    for entry in feed.entries:
        lastmod = short_digest_of(repr(entry))
        pages.append(PageEntry(entry.get("link", ""), lastmod, entry.get("published", "")))
    return pages


def _parse_xml_sitemap(text: str, name: str) -> Sitemap:
    try:
        root = ElementTree.fromstring(_BARE_AMPERSAND.sub("&amp;", text))
    except ElementTree.ParseError:
        raise SourceError(f"the sitemap {name} is not whole XML; build the site again") from None
    pages = []
    for url in root.iterfind("{*}url"):
        lastmod = url.findtext("{*}lastmod", "")
        pages.append(PageEntry(url.findtext("{*}loc", "").strip(), lastmod))
        for translation in url.iterfind("{*}link"):
            pages.append(PageEntry(translation.get("href", "").strip(), lastmod))
    child_addresses = []
    for location in root.iterfind("{*}sitemap/{*}loc"):
        address = (location.text or "").strip()
        if is_address_or_absolute_path(address):
            child_addresses.append(address)
    return Sitemap(pages, child_addresses)
