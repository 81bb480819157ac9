"""Open one item's link as an anonymous visitor, and check that the page shows the text which the hub serves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sitehub_core.discovery.visit.faults import Fault, FaultCause, LinkError
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.pagination import ItemPages
from sitehub_core.discovery.visit.text_comparison import (
    Segment,
    find_missing,
    letters_of,
    segments_to_compare,
)
from sitehub_core.discovery.visit.visitor import LEADS_TO_LOGIN, Visitor

MAX_COMPARED_CHARS = 150_000
# An extension such as .jpg or .zip, but not that of a web page, such as .html or .php.
_FILE_EXTENSION = re.compile(r"\.(?!s?html?$|php$|aspx?$|jsp$)[a-z][a-z0-9]{1,4}$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ServedItem:
    """One post, thread, picture or download as the hub serves it: its title, its text and its link."""

    id: str
    type: str
    title: str
    url: str
    content: str
    page_url: str = ""
    """For a picture or a download, the URL of the web page that shows it, if that is known."""
    shortcode_segments: Sequence[Segment] = ()
    """The pieces of `content` that are inside a shortcode, and are served only because `shown_shortcodes` names it."""


@dataclass(slots=True)
class Inspection:
    """The result of opening one item's link as an anonymous visitor."""

    item: ServedItem
    faults: list[Fault] = field(default_factory=list)
    pages: ItemPages | None = None
    """The web pages that were opened. None if the link led to a file, or gave no page."""

    @property
    def is_picture_without_page(self) -> bool:
        """Whether the item is a picture whose image file could be fetched, but which has no web page to check.

        That does not prove the picture public, since galleries often serve private pictures' files to anyone too.
        """
        return self.item.type == "image" and not self.pages and not self.faults


async def inspect_item(visitor: Visitor, item: ServedItem) -> Inspection:
    """Open an item's link, compare the web page with the item's text, and return any faults that were found."""
    inspection = Inspection(item)
    try:
        inspection.pages = await _open_pages(visitor, item)
        if inspection.pages:
            inspection.faults += await _compare_text(item, inspection.pages)
    except LinkError as error:
        inspection.faults.append(error.fault)
    return inspection


def picture_warnings(inspections: Sequence[Inspection]) -> list[str]:
    """Return a warning if some pictures had only a file and no web page to check, and otherwise `[]`."""
    unchecked = [inspection for inspection in inspections if inspection.is_picture_without_page]
    if not unchecked:
        return []
    return [
        f"no page is known for {len(unchecked)} of the pictures, so only their files were found; a private picture's "
        "file often opens too, so check yourself that only public ones are served"
    ]


async def _open_pages(visitor: Visitor, item: ServedItem) -> ItemPages | None:
    """Open the web page that should show an item's text.

    Return None if the item is a picture or a download, and no web page that shows it is known.
    """
    if item.type in ("image", "file"):
        return await _open_file_item(visitor, item)
    return ItemPages(visitor, item.url, await visitor.open(item.url))


async def _open_file_item(visitor: Visitor, item: ServedItem) -> ItemPages | None:
    """Check that a picture or a download exists, and open the web page that shows it, if such a page is known."""
    has_file_extension = bool(_FILE_EXTENSION.search(urlsplit(item.url).path))
    link_may_be_page = item.type == "image" and not has_file_extension
    page = None
    if visitor.may_open(item.url):
        page = await visitor.open_file(item.url, may_be_page=link_may_be_page)
    if page:
        if link_may_be_page:
            return ItemPages(visitor, item.url, page)
        is_locked_file = has_file_extension and page.may_be_locked
        if page.is_login or is_locked_file:
            raise LinkError(FaultCause.REFUSED, LEADS_TO_LOGIN)

    if not visitor.may_open(item.page_url):
        return None
    try:
        page = await visitor.open(item.page_url)
    except LinkError as error:
        raise LinkError(error.fault.cause, f"belongs to a page that {error}") from None
    return ItemPages(visitor, item.page_url, page)


async def _compare_text(item: ServedItem, pages: ItemPages) -> list[Fault]:
    """Compare an item's text with its web pages, and return a fault for text that is missing or was not compared."""
    faults = []
    content = item.content
    if len(content) > MAX_COMPARED_CHARS:
        content, _, _ = content[:MAX_COMPARED_CHARS].rpartition("\n\n")
        detail = f"has over {MAX_COMPARED_CHARS:,} characters, and no more were compared"
        faults.append(Fault(FaultCause.UNDECIDED, detail))

    segments = [*segments_to_compare(content), *item.shortcode_segments]
    first_page = pages.first
    missing = find_missing(segments, first_page.text)
    shows_nothing = len(missing) == len(segments) and letters_of(item.title) not in first_page.text
    if shows_nothing:
        _raise_if_blocked(first_page)
        if not segments and first_page.may_be_locked:
            return [_missing_text_fault(first_page, (), shows_nothing)]

    try:
        missing = await _search_later_pages(pages, missing)
    except LinkError as error:
        # Any missing text could be on the page that failed, except for the item's opening.
        faults.append(error.fault)
        missing = find_missing(_opening_segment(content), _letters_of_pages(pages))

    # Text that is only in a script may well be shown by a browser.
    script_letters = b" ".join(page.scripts for page in pages.opened)
    missing_from_scripts = find_missing(missing, script_letters)
    if missing_from_scripts:
        faults.append(_missing_text_fault(first_page, missing_from_scripts, shows_nothing))
    elif missing:
        faults.append(Fault(FaultCause.UNDECIDED, "needs a browser for some of its text"))
    return faults


def _raise_if_blocked(page: VisitedPage) -> None:
    """Raise `LinkError` if a web page is a login page, a check for bots, or an empty shell that needs a browser."""
    if page.is_login:
        raise LinkError(FaultCause.REFUSED, LEADS_TO_LOGIN)
    if page.looks_like_challenge:
        raise LinkError(FaultCause.UNDECIDED, "answers with a challenge page")
    if page.needs_browser and not page.may_be_locked:
        raise LinkError(FaultCause.UNDECIDED, "needs a browser")


async def _search_later_pages(pages: ItemPages, missing: list[Segment]) -> list[Segment]:
    """Open a post's later pages until all the `missing` text has been found, and return the text that never was."""
    while True:
        missing = find_missing(missing, _letters_of_pages(pages))
        if not missing or not await pages.open_next():
            return missing


def _opening_segment(content: str) -> list[Segment]:
    """Return the piece of text that an item starts with, as a list of one, or `[]` if there is none.

    Even if the item spans several web pages, this piece must be on the first. A forum may reorder a thread's answers,
    so the text from the first answer (the first top-level heading) onwards is ignored.
    """
    before_answers, _, _ = f"\n{content}".partition("\n# ")
    return segments_to_compare(before_answers)[:1]


def _letters_of_pages(pages: ItemPages) -> bytes:
    """Join the texts of all the opened web pages of a post, reduced to letters and digits.

    They are searched as one text, since a page may end in the middle of a paragraph.
    """
    return b" ".join(page.text + b" " + page.attributes for page in pages.opened)


def _missing_text_fault(page: VisitedPage, missing: Sequence[Segment], shows_nothing: bool) -> Fault:
    """Describe why a web page lacks an item's text: the page is locked, is another page, or just omits the text."""
    if page.may_be_locked:
        return Fault(FaultCause.LOCKED, "lacks text, and asks for a login, a password or a payment", missing)
    if shows_nothing:
        return Fault(FaultCause.OTHER_PAGE, "shows neither its title nor its text", missing)
    return Fault(FaultCause.LACKS_TEXT, "lacks some of its text", missing)
