"""A page's address, and its path: the decoded part below `base_url`, which is also its id."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, unquote, urljoin, urlsplit

from sitehub_core.sources.folder.files import matcher

HOME = "index.html"
_LONGEST_PATH = 2000
_DEFAULT_PORTS = {"http": 80, "https": 443}
_UNKNOWN_SITE = "http://site.invalid/"
_PAGE_SUFFIX = re.compile(r"(?:(?:^|/)index)?\.s?html?$")
_FILE_SUFFIX = re.compile(
    r"\.(?:a?png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|css|m?js|map|json|xml|rss|atom|txt|md|csv|ya?ml|pdf|epub"
    r"|docx?|xlsx?|pptx?|zip|rar|7z|t?gz|bz2|xz|tar|exe|msi|dmg|pkg|apk|deb|rpm|iso|jar|mp[34]|m4a|mov|webm|ogg"
    r"|wav|flac|woff2?|[ot]tf|eot|webmanifest)$",
    re.I,
)
_LISTING = re.compile(
    r"(?:^|/)(?:tags?|categor(?:y|ies)|authors?|series|calendar|标签|分类)(?:/|$)"
    r"|(?:^|/)(?:archives?|timeline|search|404|归档|page/\d+|page[-_]?\d+)$"
    r"|(?:^|/)(?:19|20)\d\d(?:[-/]\d\d?){0,2}$"
    r"|[?&](?:paged?|cat|tag|m|author|year|month|date)="
)


def key_of(path: str) -> str:
    """What a page's spellings share: sitemaps, links and file names differ in case, `.html` and closing slash."""
    path, mark, query = unicodedata.normalize("NFC", path).casefold().partition("?")
    return _PAGE_SUFFIX.sub("", path).strip("/") + mark + query


def looks_like_a_list(path: str) -> bool:
    """Only a sign: `git/tag.html` may well be an article."""
    return bool(_LISTING.search(key_of(path)))


def may_be_a_page(path: str) -> bool:
    return not _FILE_SUFFIX.search(path)


class Scope:
    """Which addresses belong to a site, and which of its pages the settings want."""

    def __init__(self, base_url: str, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self.is_known = bool(base_url)
        self.base_url = base_url or _UNKNOWN_SITE
        self._base = urlsplit(self.base_url)
        self.prefix = unquote(self._base.path)
        self._included = matcher(include) if include else None
        self._excluded = matcher(exclude)
        self._resolved = lru_cache(maxsize=4096)(self._resolve)  # Every page repeats the site's menus.

    def url_of(self, path: str) -> str:
        path, mark, query = ("" if path == HOME else path).partition("?")
        # A `?` in a file's name is kept encoded in its path, to tell it from a query.
        return self.base_url + quote(path, safe="/!$&'()*+,;=:@~").replace("%253F", "%3F") + mark + query

    def path_of(self, link: str, page: str = HOME) -> str | None:
        """Where a link on that page leads, or None if that is not below `base_url`."""
        link = link.strip()
        return self._resolved(link, HOME if link.startswith(("/", "http://", "https://")) else page)

    def _resolve(self, link: str, page: str) -> str | None:
        try:
            address = urljoin(self.url_of(page), link)
            if not self.is_on_host(address):
                return None
        except ValueError:
            return None
        return self.below(address, self.prefix)

    def is_on_host(self, address: str) -> bool:
        parts = urlsplit(address)
        if parts.scheme not in _DEFAULT_PORTS or parts.hostname != self._base.hostname:
            return False
        usual = (None, *_DEFAULT_PORTS.values())
        return parts.port == self._base.port or (parts.port in usual and self._base.port in usual)

    @staticmethod
    def below(address: str, prefix: str) -> str | None:
        parts = urlsplit(address)
        decoded = unquote(parts.path or "/").replace("?", "%3F")
        if not (decoded + "/").startswith(prefix) or len(decoded) > _LONGEST_PATH:
            return None
        path = re.sub(r"(?<![^/])index\.html$", "", decoded[len(prefix) :]).lstrip("/")
        if {".", ".."} & set(re.split(r"[/\\]", path)) or "\0" in path:
            return None
        return (f"{path}?{parts.query}" if parts.query else path) or HOME

    def excludes(self, path: str) -> bool:
        return any(map(self._excluded, _spellings(path)))

    def wants(self, path: str) -> bool:
        return not self.excludes(path) and (not self._included or any(map(self._included, _spellings(path))))


def _spellings(path: str) -> tuple[str, ...]:
    """So that `about/**` and `about.html` both name the page that a site calls `about/` or `about`."""
    key = key_of(path)
    return (path, key, f"{key}.html", f"{key}/index.html") if key else (path,)
