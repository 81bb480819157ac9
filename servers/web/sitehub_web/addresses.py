"""The addresses of a site's pages, resolved as a browser resolves them.

A page has two names. Its *address* is the part of its URL after `base_url`, percent-encoded as the site wrote it, and
is what the hub requests. Its *path* is the decoded address, and is the id of the page's item.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes

import ada_url

from sitehub_core.sources.folder.files import gitignore_matcher
from sitehub_core.sources.hosts import host_of
from sitehub_web.parameters import without_noise

HOME = "index.html"
"""The path of a site's home page, whose address is empty."""
SCRIPT_SUFFIX = re.compile(r"\.(?:php\d?|aspx?|jsp|cgi|do|action)$", re.I)
"""The ending of a program's file, such as `forum.php`, whose query chooses the page."""
_MAX_ADDRESS_CHARS = 2000
_CACHED_ADDRESSES = 2**16
_PLACEHOLDER_BASE_URL = "http://site.invalid/"
"""The URL against which links are resolved in a built folder that has no `base_url`."""
_SAFE_IN_PATH = "/!$&'()*+,;=:@~"
_ESCAPED_DELIMITER = re.compile(r"%(?=3F|23|26|3D|25)", re.I)
"""The `%` of an escaped `?`, `#`, `&`, `=` or `%`. A query keeps these escaped, since they would change its meaning."""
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
_SITE_TOOL_KEY = re.compile(
    r"(?:^|/)(?:tags?|categor(?:y|ies)|archives?|timeline|search|genindex|py-modindex|标签|分类|归档)$"
)
_LIST_PAGE_KEY = re.compile(
    r"""
      (?:^|/)(?:tags?|categor(?:y|ies)|authors?|series|calendar|标签|分类)(?:/|$)  # tags/redis
    | (?:^|/)(?:404|(?:page|index)[-_/]?\d+)$                                   # blog/page/2
    | (?:^|/)(?:19|20)\d\d(?:[-/]\d\d?){0,2}$                                      # 2024/03
    | [?&](?:paged?|cat|tag|m|author|year|month|date)=                             # ?paged=2
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=_CACHED_ADDRESSES)
def path_of(address: str) -> str:
    """Return the path of the page at an address: `%E5%9B%BE/index.html` gives `图/`."""
    location, question_mark, query = address.partition("?")
    location = _decode(location).replace("?", "%3F")
    location = _INDEX_FILE.sub("", location)
    query = _decode(_ESCAPED_DELIMITER.sub("%25", query))
    return location + question_mark + query or HOME


def address_of_file(name: str) -> str:
    """Return the address of a built folder's file. `about/index.html` has the address `about/`."""
    return quote(_INDEX_FILE.sub("", name), safe=_SAFE_IN_PATH)


def loose_key(path: str) -> str:
    """Return the form that a generator's spellings of one page share: `About/` and `about.html` both give `about`.

    Sitemaps, links and file names differ in case, `.html` and the closing slash. The home page's key is "". On a live
    site, two paths with one key may still be two pages.
    """
    folded = unicodedata.normalize("NFC", path).casefold()
    location, question_mark, query = folded.partition("?")
    return _PAGE_SUFFIX.sub("", location).strip("/") + question_mark + query


def looks_like_a_list(path: str) -> bool:
    """Return whether a path is typical of a list of posts, such as `tags/redis/` or `page/2/`.

    This is only a hint: `git/tag.html` may well be an article.
    """
    return is_site_tool(path) or bool(_LIST_PAGE_KEY.search(loose_key(path)))


def is_site_tool(path: str) -> bool:
    """Return whether a path is that of a site's search or index, such as `tags/`, which a script may fill."""
    return bool(_SITE_TOOL_KEY.search(loose_key(path)))


def extends_path(path: str, other: str) -> bool:
    """Return whether a path is another with more after it: `t/1/print` or `t/1?by=ann`, but not `t/12`, for `t/1`."""
    stem = other.removesuffix("/")
    if path.startswith(stem) and path[len(stem) : len(stem) + 1] in ("/", "?", "&", ";"):
        return True
    location, _, query = path.partition("?")
    other_location, _, other_query = other.partition("?")
    return location == other_location and set(other_query.split("&")) < set(query.split("&"))


def may_be_a_page(address: str) -> bool:
    """Return False for an address whose suffix is that of a picture, a script, a download or another asset."""
    location, _, _ = address.partition("?")
    return not _NON_PAGE_SUFFIX.search(location)


def parse_url(link: str, base: str | None = None) -> ada_url.URL | None:
    """Return the http or https URL that a link on the page at `base` leads to, or None if it leads to no such URL."""
    try:
        url = ada_url.URL(link, base)
    except ValueError:
        return None
    return url if url.protocol in ("http:", "https:") else None


def address_below(url: ada_url.URL, prefix: str) -> str | None:
    """Return the part of a URL after the folder `prefix`, such as `/blog/`, whatever the URL's host.

    Parameters that do not choose the page are removed. Returns None if the URL is not below the folder, or if its
    decoded form could name a file outside a folder.
    """
    segments = url.pathname.split("/")
    prefix_segments = prefix.split("/")[:-1]
    depth = len(prefix_segments)
    if list(map(unquote_to_bytes, segments[:depth])) != list(map(unquote_to_bytes, prefix_segments)):
        return None
    location = "/".join(segments[depth:]).lstrip("/")
    decoded_segments = re.split(r"[/\\]", unquote(location))
    if "." in decoded_segments or ".." in decoded_segments or "%00" in url.href:
        return None
    address = without_noise(location + url.search)
    return address if len(address) <= _MAX_ADDRESS_CHARS else None


class PathFinder:
    """Finds the page that an address means among some known pages, allowing for a generator's loose spellings."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths
        self._paths_by_key = {loose_key(path): path for path in sorted(paths)}

    def find(self, address: str) -> str | None:
        """Return the path of the known page at an address, or else of one that is spelt like it, or else None."""
        path = path_of(address)
        if path in self._paths:
            return path
        location, _, _ = path.partition("?")
        if not location or SCRIPT_SUFFIX.search(location):
            return None
        # A static page is the same whatever its query.
        return self._paths_by_key.get(loose_key(location))


class Scope:
    """The extent of a site: which URLs are below its `base_url`, and which pages its settings include."""

    def __init__(self, base_url: str, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self.has_base_url = bool(base_url)
        self.base_url = base_url or _PLACEHOLDER_BASE_URL
        base = ada_url.URL(self.base_url)
        self.prefix = base.pathname
        self.robots_url = ada_url.join_url(self.base_url, "/robots.txt")
        self._host = host_of(base.href)
        self._matches_include = gitignore_matcher(include) if include else None
        self._matches_exclude = gitignore_matcher(exclude) if exclude else None
        self._resolve_cached = lru_cache(maxsize=4096)(self._resolve)  # Every page repeats the site's menus.

    def url_of(self, address: str) -> str:
        """Return the full URL of the page at an address."""
        return self.base_url + address

    def resolve(self, link: str, base: str = "") -> str | None:
        """Return the address that a link leads to, or None if the link leads outside `base_url`.

        `base` is the URL of the page that holds the link, or of that page's `<base>`.
        """
        if link.startswith(("http://", "https://")):
            base = ""  # Such a link means the same on every page, so all pages can share its cache entry.
        return self._resolve_cached(link, base or self.base_url)

    def is_on_host(self, url: str) -> bool:
        """Return whether a URL is on the site's host and port. Ports 80 and 443 count as the same."""
        return self._host is not None and host_of(url) == self._host

    def excludes(self, path: str) -> bool:
        """Return whether the `exclude` setting matches a page."""
        if not self._matches_exclude:
            return False
        location, _, _ = path.partition("?")
        # A query does not get a page past its pattern. The home page's queries are pages of their own.
        spellings = {*_spellings(path), *_spellings(location or path)}
        return any(map(self._matches_exclude, spellings))

    def wants(self, path: str) -> bool:
        """Return whether a page passes both the `include` and the `exclude` setting."""
        if self.excludes(path):
            return False
        if not self._matches_include:
            return True
        return any(map(self._matches_include, _spellings(path)))

    def _resolve(self, link: str, base: str) -> str | None:
        url = parse_url(link, base)
        if not url or not self.is_on_host(url.origin):
            return None
        return address_below(url, self.prefix)


def _decode(text: str) -> str:
    """Decode percent-encoded UTF-8. Text in another encoding, such as GBK, stays as it is written."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def _spellings(path: str) -> tuple[str, ...]:
    """Return the spellings of a path, so that the patterns `about/**` and `about.html` both match `about/`."""
    key = loose_key(path)
    if not key:
        return (path,)
    return (path, key, f"{key}.html", f"{key}/index.html")
