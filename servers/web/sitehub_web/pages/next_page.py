"""Finding the link to the next page of a list, a post or a thread.

The link is told by its text, such as `2` or `下一页`, and by its address, which differs from the page's own only in
one number.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, text_of
from sitehub_web.parameters import Parameter, parameters_of

_PAGER_TEXT = re.compile(
    r"\W*(?:(?:第|page)?\s*\d{1,5}\s*[页頁]?|[下后後]一?[页頁]|next(?: page)?|older\b.*|更早.*)\W*|[›»>→]+",
    re.I,
)
_PAGE_ENDING = re.compile(r"(?:(?:^|/)index)?(?:\.s?html?|\.php)?/?$")
_PAGE_NUMBER_AT_END = re.compile(r"(?:(?:^|[-_/])(?:page|index|p)[-_/]?|[-_/])(?P<number>\d{1,5})$", re.I)
"""The end of an address such as `post/2`, `post/page/2`, `post_2` or `index2`."""
_PAGE_NUMBER_AFTER_ID = re.compile(r"(?P<series>.*[a-z]-\d+)-(?P<number>\d{1,5})-\d+")
"""Discuz! writes page 2 of thread 12 as `thread-12-2-1`. The last number is the page of the list that linked to it."""
_SLUG_AFTER_ID = re.compile(r"(?<=/)(\d+)[-/][^/]*[^/\d][^/]*$")
"""The end of `topic/12-my-title` or `topic/12/my-title`, which is also at `topic/12`."""
_PAGE_MARK = re.compile(
    r"第\s*\d+\s*[页頁]|\bpage\s*\d+(?:\s*(?:of|/)\s*\d+)?|[页頁]\s*\d+|[(（\[【]\s*\d+(?:\s*/\s*\d+)?\s*[)）\]】]",
    re.I,
)
"""The words in a title that number a page, such as `第2页`, `Page 2 of 3` or `(2)`."""


class _Position(NamedTuple):
    """One way to read an address as a numbered page: the rest of the address, and the number."""

    location: str
    parameters: frozenset[Parameter]
    number: int


def is_pager_link(link: LexborNode) -> bool:
    """Return whether a link is labelled like one to another page of the same list or text."""
    if "next" in attribute(link, "rel").lower().split():
        return True
    label = text_of(link) or attribute(link, "aria-label") or attribute(link, "title")
    return bool(_PAGER_TEXT.fullmatch(label))


def choose_next_page(own_addresses: Iterable[str], pager_addresses: Iterable[str]) -> str:
    """Return the pager's address that comes soonest after the page's own, or "" if none comes after it.

    A page may have several addresses of its own, such as the one requested and its canonical address.
    """
    own_numbers = {}
    for address in own_addresses:
        for position in [_as_first_page(address), *_numbered_positions(address)]:
            own_numbers[position.location, position.parameters] = position.number

    steps = {}
    for address in pager_addresses:
        for position in _numbered_positions(address):
            own_number = own_numbers.get((position.location, position.parameters))
            if own_number is not None and position.number > own_number:
                steps[address] = position.number - own_number
    return min(steps, key=lambda address: steps[address], default="")


def without_page_marks(text: str) -> str:
    """Remove the words that number a page, such as `第2页`, from a title or another text."""
    return _PAGE_MARK.sub("", text)


def _as_first_page(address: str) -> _Position:
    return _Position(_series_name(_location(address)), frozenset(parameters_of(address)), 1)


def _numbered_positions(address: str) -> Iterator[_Position]:
    """Yield each way to read one of an address's numbers as the number of a page."""
    location = _location(address)
    parameters = frozenset(parameters_of(address))
    for parameter in parameters:
        if parameter.value.isdecimal() and len(parameter.value) <= 9:
            yield _Position(_series_name(location), parameters - {parameter}, int(parameter.value))

    after_id = _PAGE_NUMBER_AFTER_ID.fullmatch(location)
    at_end = _PAGE_NUMBER_AT_END.search(location)
    if after_id:
        yield _Position(after_id["series"], parameters, int(after_id["number"]))
    elif at_end:
        series = _PAGE_ENDING.sub("", location[: at_end.start()], count=1)
        yield _Position(_series_name(series), parameters, int(at_end["number"]))


def _location(address: str) -> str:
    """Return an address without its query, and without an ending such as `/` or `.html`."""
    location, _, _ = address.partition("?")
    return _PAGE_ENDING.sub("", location, count=1)


def _series_name(location: str) -> str:
    return _SLUG_AFTER_ID.sub(r"\1", location).lower()
