"""Sorting a site's links into kinds, so that a crawl can learn which kinds lead to nothing new.

A forum links each thread in many ways: sorted, filtered, for printing, or to one post. No list of such parameters is
ever complete. But the links of one kind look alike, and a few of them show what all the others would give.
"""

import re
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from sitehub_web.addresses import SCRIPT_SUFFIX
from sitehub_web.parameters import ROUTING_NAMES, Parameter, parameters_of

_NUMBER = re.compile(r"\d+")
_NUMERIC_SEGMENT = re.compile(r"(?:^|[-_/])\d+(?:/|$|\.s?html?$)")
_MAX_PARAMETERS_COMPARED = 6


class LinkKind(NamedTuple):
    """What a link has in common with others that are likely to lead to the same sort of page."""

    shape: str
    is_from_own_shape: bool = False
    """Whether the link is on a page of the same shape, as a calendar's link to the next month is."""
    varied_names: frozenset[str] = frozenset()
    """The parameters in which alone the link differs from some visited page."""
    extends_visited_page: bool = False
    """Whether the link is a visited page's address with further parameters."""


class VisitedAddresses:
    """The addresses that a crawl has visited, indexed so that a link can be compared with all of them at once."""

    def __init__(self) -> None:
        self._whole: set[tuple[str, frozenset[Parameter]]] = set()
        self._without_one: set[tuple[str, frozenset[Parameter], str]] = set()

    def add(self, address: str) -> None:
        """Record that the page at an address has been visited."""
        location, _, _ = address.partition("?")
        parameters = frozenset(parameters_of(address))
        # A bare script, such as `forum.php`, is no page that a parameter would only rearrange.
        if parameters or (location and not SCRIPT_SUFFIX.search(location)):
            self._whole.add((location, parameters))
        for parameter in parameters:
            self._without_one.add((location, parameters - {parameter}, parameter.name))

    def kind_of(self, address: str, referrer_shape: str) -> LinkKind:
        """Return the kind of a link, given the shape of the page that holds it."""
        location, _, _ = address.partition("?")
        parameters = frozenset(parameters_of(address)[:_MAX_PARAMETERS_COMPARED])
        shape = shape_of(address)
        if self._extends_visited_page(location, parameters):
            return LinkKind(shape, extends_visited_page=True)
        varied_names = set()
        for parameter in parameters:
            if (location, parameters - {parameter}, parameter.name) in self._without_one:
                varied_names.add(parameter.name)
        return LinkKind(shape, shape == referrer_shape, frozenset(varied_names))

    def _extends_visited_page(self, location: str, parameters: frozenset[Parameter]) -> bool:
        for size in range(len(parameters)):
            for subset in combinations(parameters, size):
                if (location, frozenset(subset)) in self._whole:
                    return True
        return False


@lru_cache(maxsize=2**16)
def shape_of(address: str) -> str:
    """Return an address with its ids and names blanked out: `topic/12/print?by=ann` gives `topic/#/*?by`."""
    location, _, _ = address.partition("?")
    names = set()
    for name, value in parameters_of(address):
        if name.lower() in ROUTING_NAMES or not name:
            names.add(f"{name}={_path_shape(value, has_query=True)}")
        else:
            names.add(_NUMBER.sub("#", name))
    return f"{_path_shape(location, has_query=bool(names))}?{'&'.join(sorted(names))}"


def is_named_page(address: str) -> bool:
    """Return whether an address is made of names alone, as an author's are. A program's have numbers or a query."""
    return "?" not in address and not _NUMERIC_SEGMENT.search(address)


def _path_shape(location: str, *, has_query: bool) -> str:
    segments = location.rstrip("/").split("/")
    shapes = []
    for position, segment in enumerate(segments):
        is_section = position == 0 and (len(segments) > 1 or has_query or bool(_NUMBER.search(segment)))
        if is_section or segment.isdecimal() or SCRIPT_SUFFIX.search(segment):
            shapes.append(_NUMBER.sub("#", segment))
        else:
            shapes.append("*")
    return "/".join(shapes)
