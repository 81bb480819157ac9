"""Find and open the later web pages of one item, since a long post or a forum thread may continue on page 2."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from sitehub_core.discovery.visit.faults import FaultCause, LinkError
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.visitor import Visitor
from sitehub_core.sources.hosts import WebHost, host_of

_MAX_PAGES = 20
_KEEP_BYTES = "surrogateescape"  # With the default, URLs that differ only in GBK escapes would be equal.
_PAGE_PARAMETERS = frozenset({"page", "paged", "pg", "pn", "p", "cpage", "start", "offset"})
_PAGE_PARAMETER_VALUE = re.compile("[0-9]{1,6}")
# The end of a path such as /post/2, /post/page/2, /post/comment-page-2 or /post_2.
_NUMBERED_PATH = re.compile(r"(?P<series>/(?:page[/-]?|p|comment-page-)?|[-_])(?P<number>[0-9]{1,4})$")
# In Discuz!, /thread-12-2-1 is page 2 of thread 12. The last number is the page of the board that linked to it.
_DISCUZ_THREAD_PATH = re.compile(r"/[a-z]+-(?P<id>[0-9]+)-(?P<number>[0-9]{1,4})-[0-9]+$")
# What may follow an id in a path: `-my-title` or `/my-title`, but not a bare number.
_SLUG = re.compile(r"[-/][^/]*[^/0-9][^/]*")
_PATH_ENDING = re.compile(r"(\.html?|/)$")


class _UrlParts(NamedTuple):
    """A URL in a normalised form, in which the URLs of an item's first page and later pages can be compared."""

    host: WebHost | None
    path: str
    """The URL's path, without `.html` or a slash at its end."""
    parameters: frozenset[tuple[str, str]]
    """The URL's query parameters, without `page=1`."""

    @classmethod
    def parse(cls, url: str) -> "_UrlParts":
        parts = urlsplit(url)
        path = _PATH_ENDING.sub("", unquote(parts.path, errors=_KEEP_BYTES))
        parameters = frozenset(parse_qsl(parts.query, errors=_KEEP_BYTES)) - {("page", "1")}
        return cls(host_of(url), path, parameters)

    def extends(self, first: "_UrlParts") -> bool:
        """Return whether this URL equals `first`, apart from added parameters or a slug added after a numeric id."""
        if not self.parameters >= first.parameters or not self.path.startswith(first.path):
            return False
        added_path = self.path.removeprefix(first.path)
        if not added_path:
            return True
        ends_in_id = first.path[-1:].isdigit()
        return ends_in_id and bool(_SLUG.fullmatch(added_path))


class _PageNumber(NamedTuple):
    """The number of one web page of a long post or thread."""

    number: int
    series: str
    """The part of the URL that introduces the number, such as the name of a query parameter.

    It tells the pages of a post from the pages of its comments, which are numbered separately.
    """


class ItemPages:
    """The web pages of one post or thread. At first only page 1 is open, and `open_next` opens later pages."""

    def __init__(self, visitor: Visitor, link: str, first: VisitedPage) -> None:
        self._visitor = visitor
        first_page_urls = dict.fromkeys([link, first.url, *first.canonical_urls])
        self._first_page_urls = [_UrlParts.parse(url) for url in first_page_urls]
        self._linked_pages: dict[_PageNumber, str] = {}
        self._tried_pages: set[_PageNumber] = set()
        self._may_guess_next_url = first.is_wordpress
        self._last_guessed_number = 1
        self._last_guessed_text = b""
        self._failure: LinkError | None = None
        self.first = first
        self.opened: list[VisitedPage] = []
        self._add_page(first)

    async def open_next(self) -> bool:
        """Try to open one more web page of a post or thread. Return False if there is no further page to try.

        Raise `LinkError` if there are too many pages, or if a request fails without showing whether the page is public,
        as when the server is busy.
        """
        if self._failure:
            raise self._failure
        untried_pages = self._linked_pages.keys() - self._tried_pages
        if not untried_pages and not self._may_guess_next_url:
            return False
        page_count = max(len(self.opened), len(self._tried_pages), self._last_guessed_number)
        if page_count >= _MAX_PAGES:
            raise LinkError(FaultCause.UNDECIDED, f"has over {_MAX_PAGES} pages")
        if untried_pages:
            await self._open_linked_page(min(untried_pages))
        else:
            await self._open_guessed_page()
        return True

    async def _open_linked_page(self, number: _PageNumber) -> None:
        """Open a later web page that an earlier one links to. If access is denied or the page is missing, skip it."""
        self._tried_pages.add(number)
        try:
            page = await self._visitor.open(self._linked_pages[number])
        except LinkError as error:
            if error.fault.cause.is_conclusive:
                return
            self._failure = LinkError(FaultCause.UNDECIDED, f"has a later page that {error}")
            raise self._failure from None
        self._add_page(page)

    async def _open_guessed_page(self) -> None:
        """Open the next page of a WordPress post by adding `?page=N` to the post's URL.

        Some themes, including WordPress's default, give no link to a post's later pages.
        """
        self._may_guess_next_url = False
        self._last_guessed_number += 1
        url = urldefrag(self.first.url).url
        separator = "&" if "?" in url else "?"
        try:
            page = await self._visitor.open(f"{url}{separator}page={self._last_guessed_number}")
        except LinkError:
            return  # Nothing says that there is such a page, so its failure excuses no missing text.

        # WordPress answers a number past the end with 404, with the first page or with the last page.
        is_first_page = page.url == self.first.url or page.text == self.first.text
        repeats_previous_page = page.text == self._last_guessed_text
        self._may_guess_next_url = not is_first_page and not repeats_previous_page
        self._last_guessed_text = page.text
        if all(page.text != known.text for known in self.opened):
            self._add_page(page)

    def _add_page(self, page: VisitedPage) -> None:
        """Record an opened web page, and its links to further pages of the same post or thread."""
        self.opened.append(page)
        own_number = _find_page_number(page.url, self._first_page_urls)
        if own_number:
            self._tried_pages.add(own_number)
        # Of several links to one page, the shortest is the least likely to filter or reorder the page.
        for link in sorted(page.links, key=len):
            page_number = _find_page_number(link, self._first_page_urls)
            if page_number and page_number.number > 1:
                self._linked_pages.setdefault(page_number, link)


def _find_page_number(url: str, first_page_urls: Sequence[_UrlParts]) -> _PageNumber | None:
    """Return the page number in a URL, or None if the URL is not a numbered page of one particular post.

    `first_page_urls` identifies that post. It holds the known URLs of the post's first page, such as its link and its
    canonical URL.
    """
    link = _UrlParts.parse(url)
    for first in first_page_urls:
        if link.host != first.host:
            continue
        for find_number in (_number_in_query, _number_in_discuz_path, _number_in_path):
            number = find_number(link, first)
            if number:
                return number
    return None


def _number_in_query(link: _UrlParts, first: _UrlParts) -> _PageNumber | None:
    """Return the page number of a link like `/post?page=2`, if the link belongs to the post at `first`."""
    if not link.extends(first):
        return None
    for name, value in sorted(link.parameters - first.parameters):
        if name in _PAGE_PARAMETERS and _PAGE_PARAMETER_VALUE.fullmatch(value):
            return _PageNumber(int(value), name)
    return None


def _number_in_discuz_path(link: _UrlParts, first: _UrlParts) -> _PageNumber | None:
    """Return the page number of a link like `/thread-12-2-1.html`, if the link belongs to the thread at `first`."""
    thread = _DISCUZ_THREAD_PATH.search(link.path)
    if not thread:
        return None
    first_thread = _DISCUZ_THREAD_PATH.search(first.path)
    has_same_id_in_path = first_thread is not None and first_thread["id"] == thread["id"]
    has_same_id_in_query = ("tid", thread["id"]) in first.parameters
    if has_same_id_in_path or has_same_id_in_query:
        return _PageNumber(int(thread["number"]), "page")
    return None


def _number_in_path(link: _UrlParts, first: _UrlParts) -> _PageNumber | None:
    """Return the page number of a link like `/post/page/2`, if the link belongs to the post at `first`."""
    numbered = _NUMBERED_PATH.search(link.path)
    if not numbered:
        return None
    link_without_number = link._replace(path=link.path[: numbered.start()])
    if not link_without_number.extends(first):
        return None
    return _PageNumber(int(numbered["number"]), numbered["series"])
