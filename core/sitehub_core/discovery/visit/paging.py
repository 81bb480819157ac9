"""The pages of one item: a long post or a thread goes on at further addresses."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from sitehub_core.discovery.visit.faults import Cause, LinkError
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.visitor import Visitor

_MOST_PAGES = 20
_PAGE_PARAMETERS = frozenset({"page", "paged", "pg", "pn", "p", "cpage", "start", "offset"})
_NUMBERED_PATH = re.compile(r"(?P<counter>/(?:page[/-]?|p|comment-page-)?|[-_])(?P<number>[0-9]{1,4})$")
# Discuz! rewrites a thread's address so. The last number is the page of the board that led to it.
_REWRITTEN_THREAD = re.compile(r"/[a-z]+-(?P<id>[0-9]+)-(?P<number>[0-9]{1,4})-[0-9]+$")
_SLUG = re.compile(r"[-/][^/]*[^/0-9][^/]*")


class _Address(NamedTuple):
    host: str
    path: str
    """Without `.html` or a last slash."""
    parameters: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, url: str) -> "_Address":
        parts = urlsplit(url)
        path = re.sub(r"(\.html?|/)$", "", unquote(parts.path))
        parameters = {
            (name, value) for name, value in parse_qsl(parts.query) if (name, value) != ("page", "1")
        }
        return cls(parts.netloc, path, frozenset(parameters))

    def continues(self, first: "_Address") -> bool:
        """Whether this is the first page's address, perhaps with a slug after its id and further parameters."""
        if not (self.parameters >= first.parameters and self.path.startswith(first.path)):
            return False
        rest = self.path.removeprefix(first.path)
        return not rest or (first.path[-1:].isdigit() and bool(_SLUG.fullmatch(rest)))


class _PageNumber(NamedTuple):
    number: int
    counter: str
    """What is counted, since a post and its comments are paged apart."""


class ItemPages:
    """The pages of one item that have been opened. Later ones are opened only on demand."""

    def __init__(self, visitor: Visitor, link: str, first: VisitedPage) -> None:
        self._visitor = visitor
        self._own_addresses = [_Address.of(url) for url in dict.fromkeys((link, first.url, *first.canonical))]
        self._linked: dict[_PageNumber, str] = {}
        self._tried: set[_PageNumber] = set()
        self._may_guess = first.is_wordpress
        self._guessed_number = 1
        self._last_guessed = b""
        self._failure: LinkError | None = None
        self.first = first
        self.opened: list[VisitedPage] = []
        self._take(first)

    async def open_next(self) -> bool:
        """Open one more page. False if a visitor gets no more, and `LinkError` if that cannot be told."""
        if self._failure:
            raise self._failure
        untried = self._linked.keys() - self._tried
        if not (untried or self._may_guess):
            return False
        if max(len(self.opened), len(self._tried), self._guessed_number) >= _MOST_PAGES:
            raise LinkError(Cause.UNDECIDED, f"has over {_MOST_PAGES} pages")
        if untried:
            await self._open_linked(min(untried))
        else:
            await self._open_guessed()
        return True

    async def _open_linked(self, number: _PageNumber) -> None:
        self._tried.add(number)
        try:
            self._take(await self._visitor.open(self._linked[number]))
        except LinkError as error:
            if not error.fault.cause.is_proof:
                self._failure = LinkError(Cause.UNDECIDED, f"has a later page that {error}")
                raise self._failure from None

    async def _open_guessed(self) -> None:
        """Some of WordPress's themes, its default among them, give no link to a post's later pages."""
        self._may_guess = False
        self._guessed_number += 1
        address = urldefrag(self.first.url).url
        separator = "&" if "?" in address else "?"
        try:
            page = await self._visitor.open(f"{address}{separator}page={self._guessed_number}")
        except LinkError:
            return  # Nothing says that there is such a page, so its failure excuses no missing text.
        # WordPress answers a number past the end with a page that it has, or with 404.
        is_first_page = page.url == self.first.url or page.text == self.first.text
        self._may_guess = not is_first_page and page.text != self._last_guessed
        self._last_guessed = page.text
        if not any(page.text == known.text for known in self.opened):
            self._take(page)

    def _take(self, page: VisitedPage) -> None:
        self.opened.append(page)
        self._tried.update(_page_numbers(_Address.of(page.url), self._own_addresses))
        # Of several links to one page, the shortest is the least likely to filter or reorder it.
        for link in sorted(page.links, key=len):
            for number in _page_numbers(_Address.of(link), self._own_addresses):
                if number.number > 1:
                    self._linked.setdefault(number, link)


def _page_numbers(link: _Address, own_addresses: Sequence[_Address]) -> Iterator[_PageNumber]:
    """The link's page number, if it leads to a page of the item that has those addresses."""
    for first in own_addresses:
        if link.host == first.host and (number := _page_number(link, first)):
            yield number
            return


def _page_number(link: _Address, first: _Address) -> _PageNumber | None:
    if link.continues(first):
        for name, value in sorted(link.parameters - first.parameters):
            if name in _PAGE_PARAMETERS and re.fullmatch("[0-9]{1,6}", value):
                return _PageNumber(int(value), name)
    if thread := _REWRITTEN_THREAD.search(link.path):
        own = _REWRITTEN_THREAD.search(first.path)
        if (own and own["id"] == thread["id"]) or ("tid", thread["id"]) in first.parameters:
            return _PageNumber(int(thread["number"]), "page")
    if numbered := _NUMBERED_PATH.search(link.path):
        unnumbered = link._replace(path=link.path[: numbered.start()])
        if unnumbered.continues(first):
            return _PageNumber(int(numbered["number"]), numbered["counter"])
    return None
