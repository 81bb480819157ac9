"""Finding a site's root from one of its addresses, such as a feed, a sitemap or an article, for the `add` command."""

import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing, suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree

import ada_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page
from sitehub_core.sources.fetcher import Fetched, Fetcher, FetchError, TooLargeError
from sitehub_core.sources.hosts import is_on_host
from sitehub_web.pages.page_links import resolve_base
from sitehub_web.pages.robots import USER_AGENT
from sitehub_web.settings import PAGE_FILE, SCRIPT_FILE, base_url_of

Segments = tuple[str, ...]
"""The segments of a folder's path, percent-encoded. The host's root has none."""

_SILENCE_TIMEOUT_S = 10
_REQUEST_TIMEOUT_S = 20
_MAX_BYTES = 5 << 20
_MIN_MENU_LINKS = 3
"""Fewer links than this are no menu, but rather a post's "previous" and "next"."""

_XML_ROOT = re.compile(r"<(?:rss|feed|rdf:RDF|urlset|sitemapindex)[\s>]")
_HTML_ROOT = re.compile(r"<(?:!doctype html|html)[\s>]", re.I)
_XML_FILE = re.compile(r"\.xml(?:\.gz)?$", re.I)
_FEED_SEGMENT = re.compile(r"feeds?|rss2?|atom|rdf|sitemaps?|.*\.(?:xml|gz|rss|atom)", re.I)
_INDEX_FILE = re.compile(r"(?:index|default)\.\w+", re.I)
_HOME_LINKS = (
    "link[rel~=home i], a[rel~=home i]",
    "a:is([class*=logo i], [id*=logo i], [class*=brand i], [class*=site-title i], [class*=site-name i])",
    ":is([class*=logo i], [id*=logo i], [class*=brand i], [class*=site-title i]):not(html, body) > a",
)
"""The CSS selectors of a link to the home page, the surest first."""
_MENU_LINKS = ":is(nav, header, [role=navigation], #nav, #menu, #header) a[href]"
_LINKS_TO_OTHER_PAGES = "a[href]:not([rel~=nofollow i], [rel~=attachment i])"
_PART_OF_A_PAGE = re.compile(
    r"(?:feed|rss|atom|amp|embed|print|trackback|attachment|comments?|comment-page-\d+|page|reply|edit)(?:/.*)?"
    r"|.*\.(?!s?html?$|php$|aspx?$|jsp$)[a-z][a-z\d]{1,4}",
    re.I,
)
"""A path below a page that names no further page: its feed, its comments, an action on it, or a picture."""
_ITEM_PARAMETER = re.compile(r"[?&](?:p|id|page_id)=\d")


class _Link(NamedTuple):
    """An address on the site's host."""

    segments: Segments
    query: str
    names_a_file: bool

    @classmethod
    def of(cls, url: ada_url.URL) -> "_Link":
        segments = tuple(segment for segment in url.pathname.split("/") if segment)
        names_a_file = bool(PAGE_FILE.fullmatch(url.pathname.rpartition("/")[2]))
        return cls(segments, url.search, names_a_file)

    @property
    def folder(self) -> Segments:
        """The deepest folder that holds the address. What follows a script, as in `index.php/a/`, is no folder."""
        for position, segment in enumerate(self.segments):
            if SCRIPT_FILE.fullmatch(segment):
                return self.segments[:position]
        if self.names_a_file:
            return self.segments[:-1]
        return self.segments

    @property
    def may_be_a_site(self) -> bool:
        """Whether the address is that of a folder or of its index file, and so may be a site's home page."""
        if self.folder == self.segments:
            return True
        is_index_file = bool(_INDEX_FILE.fullmatch(self.segments[-1]))
        return is_index_file and self.folder == self.segments[:-1]


async def find_root(address: str) -> str:
    """Return the root of the site that an address belongs to, with at most one fetch. It is on the same host.

    An address that is a site's home page, or that cannot be fetched, gives `base_url_of(address)`.
    """
    as_typed = base_url_of(address)
    url = ada_url.URL(as_typed)
    if url.pathname == "/":
        return as_typed
    folder = await _find_root_folder(address)
    if folder is None or _is_same_folder(folder, _Link.of(url).segments):
        return as_typed
    return "/".join([url.origin, *folder, ""])


async def _find_root_folder(address: str) -> Segments | None:
    """Fetch an address, and return the folder of the site's root. Return None to keep the address as typed."""
    url = ada_url.URL(address)
    typed = _Link.of(url)
    fetcher = Fetcher(silence_s=_SILENCE_TIMEOUT_S, total_s=_REQUEST_TIMEOUT_S, user_agent=USER_AGENT)
    try:
        async with aclosing(fetcher):
            fetched = await fetcher.get(url.href, max_bytes=_MAX_BYTES)
        if fetched.status != HTTPStatus.OK:
            return None
        text = fetched.text()
        if _is_feed_or_sitemap(text):
            return _root_of_feed_or_sitemap(text, fetched.url)
        return _root_of_page(parse_page(text), fetched, typed)
    except (TooLargeError, UnicodeError):
        if _XML_FILE.search(url.pathname):  # A huge or compressed sitemap.
            return _folder_of_feed(typed)
        return None
    except (FetchError, PageTooComplexError):
        return None


def _is_feed_or_sitemap(text: str) -> bool:
    """Return whether a document is a feed or a sitemap. Servers often send these with the type of HTML."""
    root = _XML_ROOT.search(text)
    return root is not None and not _HTML_ROOT.search(text, 0, root.start())


def _root_of_feed_or_sitemap(xml: str, address: str) -> Segments:
    """Return the folder that holds a feed's own link and its entries, or a sitemap and the pages that it lists."""
    own_links = []
    entry_links = []
    for parent, written in _xml_links(xml):
        link = _resolve(written, address, address)
        if not link:
            continue
        if parent in ("channel", "feed"):
            own_links.append(link)
        elif parent in ("item", "entry", "url"):
            entry_links.append(link)

    home = _folder_of_feed(_Link.of(ada_url.URL(address)))
    if own_links:
        home = _folder_of_feed(own_links[0])
    return _common_folder([home, *(link.folder for link in entry_links)])


def _xml_links(xml: str) -> Iterator[tuple[str, str]]:
    """Yield the name of the parent element and the address of each link to a page, up to the first XML error."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(("start", "end"))
    open_names = [""]
    with suppress(ElementTree.ParseError, ValueError):
        parser.feed(xml.lstrip())
        for event in parser.read_events():
            element = event[-1]
            assert isinstance(element, ElementTree.Element)
            if event[0] == "start":
                open_names.append(element.tag.rpartition("}")[2])
                continue
            name = open_names.pop()
            if name in ("link", "loc") and element.get("rel", "alternate") == "alternate":
                yield open_names[-1], element.get("href") or element.text or ""


def _folder_of_feed(link: _Link) -> Segments:
    """Return the folder of a feed or a sitemap, without an ending such as `feed/atom/` or `sitemap.xml`."""
    folder = link.folder
    while folder and _FEED_SEGMENT.fullmatch(folder[-1]):
        folder = folder[:-1]
    return folder


def _root_of_page(tree: LexborHTMLParser, fetched: Fetched, typed: _Link) -> Segments | None:
    """Return the root that a page's links point to, or None if the page is a home page or has no links."""
    page = _Link.of(ada_url.URL(fetched.url))
    base = resolve_base(tree, fetched.url)

    def links_in(nodes: Sequence[LexborNode]) -> list[_Link]:
        links = [_resolve(node.attributes.get("href") or "", base, fetched.url) for node in nodes]
        return [link for link in links if link]

    page_links = links_in(tree.css(_LINKS_TO_OTHER_PAGES))
    if typed.may_be_a_site and _has_pages_below(typed, page_links):
        return None

    for selector in _HOME_LINKS:
        home_links = links_in(tree.css(selector))
        if home_links:
            return _common_folder([page.folder, home_links[0].folder])

    # An application such as `/bbs/forum.php` lives in its script's folder, though its menu may link to the main site.
    is_script = any(SCRIPT_FILE.fullmatch(segment) for segment in page.segments)
    links_in_folder = [link for link in page_links if _is_within(link.folder, page.folder)]
    if is_script and len(links_in_folder) > len(page_links) / 2:
        return page.folder

    menu_links = links_in(tree.css(_MENU_LINKS))
    if len(set(menu_links)) < _MIN_MENU_LINKS:
        menu_links = page_links
    if not menu_links:
        return None
    return _common_folder([page.folder, *(link.folder for link in menu_links)])


def _has_pages_below(page: _Link, links: Sequence[_Link]) -> bool:
    """Return whether any of a page's links leads to a further page below it, as on the home page of `/blog/`."""
    # Below `/2024/post/` or `/topic/12`, a number is a page of the same text. Below `/blog/`, it is a post.
    is_numbered = any(segment[0].isdigit() for segment in page.folder)
    for link in links:
        if not _is_within(link.segments, page.folder):
            continue
        rest = "/".join(link.segments[len(page.folder) :])
        if not rest or _INDEX_FILE.fullmatch(rest):
            if _ITEM_PARAMETER.search(link.query) and not is_numbered:
                return True
        elif rest.isdigit():
            if not is_numbered:
                return True
        elif not _PART_OF_A_PAGE.fullmatch(rest):
            return True
    return False


def _resolve(written: str, base: str, page_address: str) -> _Link | None:
    """Resolve a link. Return None if it is invalid, leads to another host, or is only an anchor on its page."""
    written = written.strip()
    if not written or written.startswith("#"):
        return None
    try:
        url = ada_url.URL(written, base)
    except ValueError:
        return None
    if not is_on_host(url.href, page_address):
        return None
    return _Link.of(url)


def _common_folder(folders: Sequence[Segments]) -> Segments:
    """Return the deepest folder that holds all of these folders."""
    common = folders[0]
    for folder in folders:
        while not _is_within(folder, common):
            common = common[:-1]
    return common


def _is_within(folder: Segments, parent: Segments) -> bool:
    return _is_same_folder(folder[: len(parent)], parent)


def _is_same_folder(folder: Segments, other: Segments) -> bool:
    """Return whether two folders are the same, however each is percent-encoded."""
    return unquote_to_bytes("/".join(folder)) == unquote_to_bytes("/".join(other))
