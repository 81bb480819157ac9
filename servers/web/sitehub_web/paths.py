"""Conversion between a page's URL and its path.

The path is the percent-decoded part of the URL after `base_url`. It is also the id of the page's item.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, unquote, urljoin, urlsplit

from sitehub_core.sources.folder.files import gitignore_matcher
from sitehub_core.sources.hosts import host_of

HOME = "index.html"
"""The path of a site's home page."""
_MAX_PATH_CHARS = 2000
_PLACEHOLDER_BASE_URL = "http://site.invalid/"
"""The URL against which links are resolved in a built folder that has no `base_url`."""
_PAGE_SUFFIX = re.compile(r"(?:(?:^|/)index)?\.s?html?$")
"""The ending of `a.html`, `a.shtml` or `a/index.htm`."""
_INDEX_FILE = re.compile(r"(?<![^/])index\.html$")
"""A last path segment that is exactly `index.html`."""
_NON_PAGE_SUFFIX = re.compile(
    r"\.(?:a?png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|css|m?js|map|json|xml|rss|atom|txt|md|csv|ya?ml|pdf|epub"
    r"|docx?|xlsx?|pptx?|zip|rar|7z|t?gz|bz2|xz|tar|exe|msi|dmg|pkg|apk|deb|rpm|iso|jar|mp[34]|m4a|mov|webm|ogg"
    r"|wav|flac|woff2?|[ot]tf|eot|webmanifest)$",
    re.I,
)
_LIST_PAGE_KEY = re.compile(
    r"""
      (?:^|/)(?:tags?|categor(?:y|ies)|authors?|series|calendar|标签|分类)(?:/|$)  # tags/redis
    | (?:^|/)(?:archives?|timeline|search|404|归档|page/\d+|page[-_]?\d+)$         # blog/page/2
    | (?:^|/)(?:19|20)\d\d(?:[-/]\d\d?){0,2}$                                      # 2024/03
    | [?&](?:paged?|cat|tag|m|author|year|month|date)=                             # ?paged=2
    """,
    re.VERBOSE,
)


def key_of(path: str) -> str:
    """Return the form that all spellings of a page's path share: `About/` and `about.html` both give `about`.

    Sitemaps, links and file names differ in case, `.html` and the trailing slash. The home page's key is "".
    """
    folded = unicodedata.normalize("NFC", path).casefold()
    page, question_mark, query = folded.partition("?")
    return _PAGE_SUFFIX.sub("", page).strip("/") + question_mark + query


def is_same_page(path: str, other_path: str) -> bool:
    """Return whether two paths are spellings of one page, such as `about/` and `about.html`."""
    return key_of(path) == key_of(other_path)


def looks_like_a_list(path: str) -> bool:
    """Return whether a path is typical of a list of posts, such as `tags/redis/` or `page/2/`.

    This is only a hint: `git/tag.html` may well be an article.
    """
    return bool(_LIST_PAGE_KEY.search(key_of(path)))


def may_be_a_page(path: str) -> bool:
    """Return False for a path whose suffix is that of a picture, a script, a download or another asset."""
    return not _NON_PAGE_SUFFIX.search(path)


def path_below(address: str, prefix: str) -> str | None:
    """Return the decoded part of a URL's path after `prefix`, with its query. The host is ignored.

    Returns None if the URL is not below the prefix, or if its path is unsafe to use as a file's name.
    """
    parts = urlsplit(address)
    decoded = unquote(parts.path or "/").replace("?", "%3F")
    if not f"{decoded}/".startswith(prefix) or len(decoded) > _MAX_PATH_CHARS:
        return None
    path = _INDEX_FILE.sub("", decoded[len(prefix) :]).lstrip("/")
    segments = re.split(r"[/\\]", path)
    if "." in segments or ".." in segments or "\0" in path:
        return None
    if parts.query:
        return f"{path}?{parts.query}"
    return path or HOME


class Scope:
    """The extent of a site: which URLs are below its `base_url`, and which pages its settings include."""

    def __init__(self, base_url: str, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self.has_base_url = bool(base_url)
        self.base_url = base_url or _PLACEHOLDER_BASE_URL
        self._host = host_of(self.base_url)
        self.prefix = unquote(urlsplit(self.base_url).path)
        self._matches_include = gitignore_matcher(include) if include else None
        self._matches_exclude = gitignore_matcher(exclude)
        self._resolve_cached = lru_cache(maxsize=4096)(self._resolve)  # Every page repeats the site's menus.

    @property
    def robots_url(self) -> str:
        """The URL of robots.txt on the site's host."""
        return urljoin(self.base_url, "/robots.txt")

    def url_of(self, path: str) -> str:
        """Return the full URL of the page with this path."""
        if path == HOME:
            return self.base_url
        page, question_mark, query = path.partition("?")
        encoded = quote(page, safe="/!$&'()*+,;=:@~")
        # A path keeps a `?` of a file's name as `%3F`, to tell it from a query. That must not be encoded twice.
        encoded = encoded.replace("%253F", "%3F")
        return self.base_url + encoded + question_mark + query

    def path_of(self, link: str, page: str = HOME) -> str | None:
        """Return the path that a link on `page` leads to, or None if the link leads outside `base_url`."""
        link = link.strip()
        if link.startswith(("/", "http://", "https://")):
            page = HOME  # Such a link means the same on every page, so all pages can share its cache entry.
        return self._resolve_cached(link, page)

    def is_on_host(self, address: str) -> bool:
        """Return whether a URL is on the site's host and port. Ports 80 and 443 count as the same."""
        return self._host is not None and host_of(address) == self._host

    def excludes(self, path: str) -> bool:
        """Return whether the `exclude` setting matches a page."""
        return any(map(self._matches_exclude, _spellings(path)))

    def wants(self, path: str) -> bool:
        """Return whether a page passes both the `include` and the `exclude` setting."""
        if self.excludes(path):
            return False
        if not self._matches_include:
            return True
        return any(map(self._matches_include, _spellings(path)))

    def _resolve(self, link: str, page: str) -> str | None:
        try:
            address = urljoin(self.url_of(page), link)
            if not self.is_on_host(address):
                return None
        except ValueError:
            return None
        return path_below(address, self.prefix)


def _spellings(path: str) -> tuple[str, ...]:
    """Return the spellings of a path, so that the patterns `about/**` and `about.html` both match `about/`."""
    key = key_of(path)
    if not key:
        return (path,)
    return (path, key, f"{key}.html", f"{key}/index.html")
