"""Parsers for the files in which a site lists its pages: sitemaps, and RSS or Atom feeds."""

import io
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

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

    address: str
    """The page's address below `base_url`. The parsers put the URL as written here, and it is converted later."""
    lastmod: str = ""
    """A value that changes when the page is said to have changed: `<lastmod>`, a hash of the feed's entry, or both.

    Most sitemaps change it for every page at every build.
    """
    published: str = ""
    """The date of publication as the feed writes it."""


class Sitemap(NamedTuple):
    """The contents of one sitemap file: pages, or the URLs of further sitemaps."""

    pages: list[PageEntry]
    child_urls: list[str]


def is_url_or_absolute_path(text: str) -> bool:
    """Return whether a text is a URL such as `https://example.com/a`, or a path such as `/a`."""
    is_absolute_path = text.startswith("/") and not text.startswith("//")
    return is_web_address(text) or is_absolute_path


def is_sitemap(data: bytes) -> bool:
    """Return whether a file starts as a sitemap does, gzipped or in XML."""
    start = data[:_MAX_CHARS_BEFORE_ROOT_TAG].decode("ascii", "ignore")
    return data.startswith(_GZIP_MAGIC) or bool(_SITEMAP_ROOT_TAG.search(start))


def parse_sitemap(data: bytes) -> Sitemap | None:
    """Parse a sitemap in XML or plain text, gzipped or not.

    Returns None if the data is damaged or is no sitemap, since many servers answer any URL with a page of HTML.
    """
    try:
        if data.startswith(_GZIP_MAGIC):
            data = inflate(data, MAX_SITEMAP_BYTES)
        text = decode(data).strip()
    except (FetchError, UnicodeError):
        return None
    if text.startswith("http"):
        return Sitemap([PageEntry(line.strip()) for line in text.splitlines()], [])
    if not _SITEMAP_ROOT_TAG.search(text[:_MAX_CHARS_BEFORE_ROOT_TAG]):
        return None
    return _parse_xml_sitemap(text)


@lru_cache(maxsize=2)
def parse_feed(data: bytes) -> Sequence[PageEntry] | None:
    """Return the pages that an RSS or Atom feed lists, or None if the data is no feed or cannot be parsed."""
    import feedparser

    try:
        feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    except Exception:  # feedparser lets many errors through, such as for a character reference out of range.
        return None
    if not feed.get("version") and not feed.entries:
        return None
    pages = []
    for entry in feed.entries:
        lastmod = short_digest_of(repr(entry))
        pages.append(PageEntry(entry.get("link", ""), lastmod, entry.get("published", "")))
    return pages


def _parse_xml_sitemap(text: str) -> Sitemap | None:
    try:
        root = ElementTree.fromstring(_BARE_AMPERSAND.sub("&amp;", text))
    except ElementTree.ParseError:
        return None
    pages = []
    for url in root.iterfind("{*}url"):
        lastmod = url.findtext("{*}lastmod", "")
        pages.append(PageEntry(url.findtext("{*}loc", "").strip(), lastmod))
        for translation in url.iterfind("{*}link"):
            pages.append(PageEntry(translation.get("href", "").strip(), lastmod))
    child_urls = []
    for location in root.iterfind("{*}sitemap/{*}loc"):
        child_url = (location.text or "").strip()
        if is_url_or_absolute_path(child_url):
            child_urls.append(child_url)
    return Sitemap(pages, child_urls)
