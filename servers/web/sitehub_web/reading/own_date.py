"""Finding the one date that a page shows for itself, as opposed to the dates of the posts that it lists."""

import re
from collections import defaultdict
from datetime import date, tzinfo
from itertools import islice
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitehub_web.addresses import parse_url
from sitehub_web.dom import (
    attribute,
    heading_link,
    heading_text,
    holder_ids,
    names_of,
    self_and_ancestors,
    text_of,
)
from sitehub_web.reading.authors import find_author, marks_author
from sitehub_web.reading.css_selectors import markup_of
from sitehub_web.reading.metadata import day_of, is_unrelated_to_content
from sitehub_web.reading.timestamps import Timestamp, find_timestamps

_MAX_BYLINE_CHARS = 100
_SENTENCE_ENDS = ("。", "！", "？", "：", ".", "!", "?", ":")
_NEIGHBOURS = 2
_FOOTER_NAMES = frozenset({"footer", "site-footer", "foot", "copyright"})
_BYLINE_NAME = re.compile(r"meta|info|byline|date", re.I)
_LABEL_WORD = re.compile(r"tag|categor|comment", re.I)
_MAX_LINKS = 10
_MAX_TIMESTAMPS = 30
_MAX_LEVELS = 6
"""How many levels above its date the element of a list's entry may be."""


def date_beside_title(body: LexborNode, title: str, zone: tzinfo) -> date | None:
    """Return the date in a short line next to the title's heading, for a theme that gives its byline no class."""
    heading = next((each for each in body.css("h1, h2") if heading_text(each) == title), None)
    if not heading:
        return None
    for line in _neighbours(heading):
        text = text_of(line)
        is_sentence = text.endswith(_SENTENCE_ENDS)
        if len(text) > _MAX_BYLINE_CHARS or is_sentence or line.tag in ("ul", "ol", "table"):
            continue
        if line.tag in ("h2", "h3") and not _is_signed_heading(line):
            continue
        timestamps = list(find_timestamps(line, zone))
        if len(timestamps) == 1:
            return timestamps[0].value
    return None


def _is_signed_heading(heading: LexborNode) -> bool:
    """Return whether a heading names a person, as a post's does, and not a day, a version or another page."""
    return find_author([heading]) is not None and all(map(marks_author, heading.css("a[href]")))


class ShownDates:
    """The timestamps of one page, outside its menus, sidebars and site-wide footer."""

    def __init__(
        self, body: LexborNode, container: LexborNode, url: str, zone: tzinfo, *, is_guess: bool
    ) -> None:
        self._url = url
        self._content_ids = holder_ids([container])
        self._is_guess = is_guess
        """Whether the content's element is a guess. It may then be a part of a list's entry."""
        self._footer_ids = _ids_after_content(body, self._content_ids)
        self._own: list[Timestamp] = []
        self.has_entries = False
        """Whether the page has dates that belong to the entries of a list."""
        timestamps = (each for each in find_timestamps(body, zone) if self._is_about_page(each.node))
        for timestamp in islice(timestamps, _MAX_TIMESTAMPS):
            if self._is_in_entry(timestamp.node):
                self.has_entries = True
            else:
                self._own.append(timestamp)

    def own_dates(self) -> list[date]:
        """Return the dates that belong to no entry of a list, and are not one of several with the same markup."""
        days_by_markup = defaultdict(set)
        for timestamp in self._own:
            days_by_markup[markup_of(timestamp.node)].add(day_of(timestamp.value))
        single = [each for each in self._own if len(days_by_markup[markup_of(each.node)]) == 1]
        return [timestamp.value for timestamp in single if timestamp.value]

    def _is_about_page(self, node: LexborNode) -> bool:
        ancestors = list(self_and_ancestors(node.parent))
        is_in_article = any(ancestor.tag == "article" for ancestor in ancestors)
        for ancestor in ancestors:
            if ancestor.mem_id in self._content_ids:
                break
            if ancestor.mem_id in self._footer_ids:
                return False
            is_footer = ancestor.tag == "footer" or not _FOOTER_NAMES.isdisjoint(names_of(ancestor).split())
            if (is_footer and not is_in_article) or ancestor.tag == "aside":
                return False
            if ancestor.tag != "table" and is_unrelated_to_content(ancestor):
                return False
        return True

    def _is_in_entry(self, node: LexborNode) -> bool:
        """Return whether a date is nearer to a link to another post than to the page's own title or content."""
        for ancestor in islice(self_and_ancestors(node.parent), _MAX_LEVELS):
            if ancestor.tag == "a" and ancestor.css_first("h2, h3, h4, div"):
                return self._leads_elsewhere(ancestor)
            heading = ancestor.css_first("h1, h2, h3, h4")
            if heading and self._leads_elsewhere(heading_link(heading)):
                return True
            holds_content = ancestor.mem_id in self._content_ids and not self._is_guess
            if ancestor.css_first("h1") or holds_content:
                return False
            is_byline = ancestor.tag == "p" or bool(_BYLINE_NAME.search(names_of(ancestor)))
            for link in ancestor.css("a[href]")[:_MAX_LINKS]:
                if self._is_link_to_post(link, is_byline=is_byline):
                    return True
            if heading:
                return False
        return False

    def _is_link_to_post(self, link: LexborNode, *, is_byline: bool) -> bool:
        if not self._leads_elsewhere(link):
            return False
        names = " ".join(names_of(element) for element in islice(self_and_ancestors(link), 2))
        if "title" in names:
            return True
        is_label = attribute(link, "rel") or _LABEL_WORD.search(f"{names} {attribute(link, 'href')}")
        return not (is_byline or is_label or marks_author(link))

    def _leads_elsewhere(self, link: LexborNode | None) -> bool:
        address = attribute(link, "href")
        if not address or address.startswith("#"):
            return False
        target = parse_url(address, self._url)
        return target is not None and _page_of(target.href) != _page_of(self._url)


def _ids_after_content(body: LexborNode, content_ids: set[int]) -> set[int]:
    """Return the `mem_id` of each child of the body that follows the one with the title and the content."""
    ids = set()
    is_after = False
    for child in body.iter():
        if is_after:
            ids.add(child.mem_id)
        elif child.mem_id in content_ids and child.css_first("h1"):
            is_after = True
    return ids


def _page_of(url: str) -> str:
    """Return an address without its host, its fragment and the endings that do not change the page."""
    address, _, _ = unquote(url).partition("#")
    path = address.split("/", 3)[-1] if "//" in address else address
    return path.removesuffix(".html").removesuffix("index").strip("/")


def _neighbours(heading: LexborNode) -> list[LexborNode]:
    """Return the first few nodes with text after a heading, and the one before it."""
    following: list[LexborNode] = []
    sibling = heading.next
    while sibling and len(following) < _NEIGHBOURS:
        if not sibling.is_comment_node and text_of(sibling):
            following.append(sibling)
        sibling = sibling.next
    sibling = heading.prev
    while sibling and (sibling.is_comment_node or not text_of(sibling)):
        sibling = sibling.prev
    return [*following, sibling] if sibling else following
