"""What deciding between articles, lists and copies needs to know about one page, once its content has been found.

Texts are compared by their *runs*: every eight consecutive Chinese characters, or 24 Latin letters, whatever markup
and punctuation lie between them.
"""

import heapq
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_core.discovery.visit.logins import asks_for_login_or_payment
from sitehub_web.addresses import may_be_a_page, path_of
from sitehub_web.dom import HEADINGS, attribute, heading_link, text_of
from sitehub_web.pages.link_rules import may_act
from sitehub_web.pages.page_links import LinkResolver
from sitehub_web.reading.metadata import day_of
from sitehub_web.reading.page_reader import PageReader

_RUN_BYTES = 24
_FIRST_BYTE_OF_LETTER = re.compile(rb"[^\x80-\xbf]")
_MAX_LETTERS = 200_000
"""How much of a page is compared with other pages."""
_SKETCH_RUNS = 4
_NOT_LETTER = re.compile(r"[\W_]+")
_DIGITS = re.compile(r"\d+")
_CUT = "\ue000"
"""Stands where a link or a heading was taken out, so that no run spans the gap."""
_MAJOR_HEADINGS = "h1, h2, h3"
_MIN_LINKED_SHARE = 0.8
_MAX_PROMPT_CHARS = 60
_MAX_FORM_CHARS = 500
_FIELDS = "form input:not([type=hidden i])"
_MEDIA = "img, iframe, video, audio, embed, object"


class PageSummary(NamedTuple):
    """The facts about one page's content."""

    title: str
    day: str
    """The day in the page's own byline or metadata, such as `2024-03-01`, or ""."""
    is_locked: bool
    is_thread: bool
    fits_layout: bool
    container_count: int
    has_media: bool
    has_form: bool
    heading_count: int
    """How many of the content's headings are of the three highest ranks."""
    letters: int
    """How many letters the content has in all."""
    own_letters: int
    """How many of them, digits apart, are outside headings and links to other pages of the site."""
    link_letters: int
    links: list[str]
    """The addresses of the site's other pages that the content links to."""
    heading_links: list[str]
    """The addresses that the page's headings link to, inside the content or not."""
    sketch: list[int]
    """The few runs with the lowest hashes. A page that holds this one's text holds these runs."""


class PageRuns(NamedTuple):
    """The hashes of a page's runs."""

    all: set[int]
    own: set[int]
    """The runs outside headings and links to other pages of the site."""


def summarise(page: PageReader, path: str, resolver: LinkResolver) -> tuple[PageSummary, PageRuns]:
    """Return the summary and the runs of the page at `path`. This takes the page's content apart."""

    def target_of(link: LexborNode) -> str | None:
        """Return the address of the site's other page that a link leads to, or None."""
        written = attribute(link, "href")
        address = resolver.resolve(written) if written and not written.startswith("#") else None
        if address is None or path_of(address) == path or not may_be_a_page(address):
            return None
        return None if may_act(link, address) else address

    containers = page.containers
    is_locked = page.is_locked or _is_login_prompt(page)
    day = _own_day(page)
    heading_links = [target_of(link) for link in _links_that_are_headings(page.body)]
    has_media = any(container.css_first(_MEDIA) for container in containers)
    has_form = any(container.css_first(_FIELDS) for container in containers)
    heading_count = sum(len(container.css(_MAJOR_HEADINGS)) for container in containers)
    letters = _letters("".join(container.text() for container in containers))

    links = []
    link_letters = 0
    for container in containers:
        for link in container.css("a[href]"):
            target = target_of(link)
            if target is not None:
                links.append(target)
                link_letters += len(_letters(text_of(link)))
                link.replace_with(_CUT)
    own_pieces = [piece for container in containers for piece in _pieces_of_prose(container)]

    runs = PageRuns(_runs_of([letters]), _runs_of(own_pieces))
    summary = PageSummary(
        title=page.title,
        day=day,
        is_locked=is_locked,
        is_thread=page.is_thread,
        fits_layout=page.fits_layout,
        container_count=len(containers),
        has_media=has_media,
        has_form=has_form,
        heading_count=heading_count,
        letters=min(len(letters), _MAX_LETTERS),
        own_letters=len(_DIGITS.sub("", "".join(own_pieces))),
        link_letters=link_letters,
        links=list(dict.fromkeys(links)),
        heading_links=[address for address in dict.fromkeys(heading_links) if address is not None],
        sketch=heapq.nsmallest(_SKETCH_RUNS, runs.own),
    )
    return summary, runs


def _is_login_prompt(page: PageReader) -> bool:
    """Return whether all of a page's content is one line such as "please log in to read this post"."""
    text = text_of(page.containers[0])
    is_one_line = len(page.containers) == 1 and len(text) <= _MAX_PROMPT_CHARS
    return is_one_line and not page.is_thread and asks_for_login_or_payment(text)


def _own_day(page: PageReader) -> str:
    if page.is_thread:
        return day_of(page.posts[0].posted_at)
    return day_of(page.dates("").published) if page.has_own_date else ""


def _links_that_are_headings(body: LexborNode) -> Iterator[LexborNode]:
    """Yield each link that is nearly all of a major heading's text, as a post's title is in a list."""
    for heading in body.css(_MAJOR_HEADINGS):
        link = heading_link(heading)
        if link and len(text_of(link)) >= _MIN_LINKED_SHARE * len(text_of(heading)):
            yield link


def _pieces_of_prose(container: LexborNode) -> list[str]:
    """Return the letters of an element's text, cut at its headings and forms, which are taken out."""
    for node in reversed(container.css(f"{HEADINGS}, form")):
        # Some frameworks wrap a whole page in a form.
        if node.tag == "form" and len(text_of(node)) > _MAX_FORM_CHARS:
            continue
        if node.mem_id != container.mem_id:
            node.replace_with(_CUT)
        elif node.tag == "form":
            return []
    return [_letters(piece) for piece in container.text().split(_CUT)]


def letters_of(text: str) -> str:
    """Return only the letters and digits of a text, in lower case."""
    return _letters(text).casefold()


def _letters(text: str) -> str:
    return _NOT_LETTER.sub("", text)


def _runs_of(pieces: Iterable[str]) -> set[int]:
    """Return the hashes of the runs in the first `_MAX_LETTERS` of some pieces of text."""
    runs: set[int] = set()
    letters_left = _MAX_LETTERS
    for piece in pieces:
        data = piece[:letters_left].encode(errors="replace")
        letters_left = max(0, letters_left - len(piece))
        letters = _FIRST_BYTE_OF_LETTER.finditer(data, 0, max(0, len(data) - _RUN_BYTES + 1))
        starts = [letter.start() for letter in letters]
        runs.update([zlib.crc32(data[start : start + _RUN_BYTES]) for start in starts])
    return runs
