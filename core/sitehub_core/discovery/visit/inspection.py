"""Opening one item's link, and judging whether a visitor sees what is served."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sitehub_core.discovery.visit.faults import Cause, Fault, LinkError
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.paging import ItemPages
from sitehub_core.discovery.visit.passages import Passage, lacking, letters_of, passages_of
from sitehub_core.discovery.visit.visitor import TO_LOGIN, Visitor

MAX_COMPARED_CHARS = 150_000
_FILE_NAME = re.compile(r"\.(?!s?html?$|php$|aspx?$|jsp$)[a-z][a-z0-9]{1,4}$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ServedItem:
    """What the hub serves of one item."""

    id: str
    type: str
    title: str
    url: str
    content: str
    page_url: str = ""
    """The page that shows a picture or a download, if that is known."""
    let_in: Sequence[Passage] = ()
    """The parts of `content` that `shown_shortcodes` lets in."""


@dataclass(slots=True)
class Inspection:
    """What a visitor found at one item's link."""

    item: ServedItem
    faults: list[Fault] = field(default_factory=list)
    pages: ItemPages | None = None
    """None for a file, and for a link that gave no page."""

    @property
    def is_unproven_picture(self) -> bool:
        """Whether only a picture's file was found. A gallery often keeps a private picture's file open too."""
        return self.item.type == "image" and not self.pages and not self.faults


async def inspect(visitor: Visitor, item: ServedItem) -> Inspection:
    inspection = Inspection(item)
    try:
        inspection.pages = await _open(visitor, item)
        if inspection.pages:
            inspection.faults += await _compare(item, inspection.pages)
    except LinkError as error:
        inspection.faults.append(error.fault)
    return inspection


def unproven_pictures(inspections: Sequence[Inspection]) -> list[str]:
    """A warning, if any picture had no page to compare."""
    count = sum(each.is_unproven_picture for each in inspections)
    if not count:
        return []
    return [
        f"no page is known for {count} of the pictures, so only their files were found; a private picture's "
        "file often opens too, so check yourself that only public ones are served"
    ]


async def _open(visitor: Visitor, item: ServedItem) -> ItemPages | None:
    """The pages to compare, or None for a file that only has to be there."""
    if item.type not in ("image", "file"):
        return ItemPages(visitor, item.url, await visitor.open(item.url))
    names_a_file = bool(_FILE_NAME.search(urlsplit(item.url).path))
    may_be_its_page = item.type == "image" and not names_a_file
    page = None
    if visitor.may_open(item.url):
        page = await visitor.open_file(item.url, may_be_page=may_be_its_page)
    if page and may_be_its_page:
        return ItemPages(visitor, item.url, page)
    if page and (page.is_login or (names_a_file and page.may_be_locked)):
        raise LinkError(Cause.REFUSED, TO_LOGIN)
    if not visitor.may_open(item.page_url):
        return None
    try:
        return ItemPages(visitor, item.page_url, await visitor.open(item.page_url))
    except LinkError as error:
        raise LinkError(error.fault.cause, f"belongs to a page that {error}") from None


async def _compare(item: ServedItem, pages: ItemPages) -> list[Fault]:
    faults = []
    content = item.content
    if len(content) > MAX_COMPARED_CHARS:
        content = content[:MAX_COMPARED_CHARS].rpartition("\n\n")[0]
        faults.append(
            Fault(Cause.UNDECIDED, f"has over {MAX_COMPARED_CHARS:,} characters, and no more were compared")
        )
    passages = [*passages_of(content), *item.let_in]
    page = pages.first
    missing = lacking(passages, page.text)
    shows_nothing = len(missing) == len(passages) and letters_of(item.title) not in page.text
    if shows_nothing:
        _check_it_can_be_read(page)
    if shows_nothing and not passages and page.may_be_locked:
        return [_lack(page, (), shows_nothing)]

    try:
        missing = await _on_no_page(pages, missing)
    except LinkError as error:
        faults.append(error.fault)
        missing = lacking(_opening(content), _all_letters(pages))
    hidden = lacking(missing, b" ".join(each.scripts for each in pages.opened))
    if hidden:
        faults.append(_lack(page, hidden, shows_nothing))
    elif missing:
        faults.append(Fault(Cause.UNDECIDED, "needs a browser for some of its text"))
    return faults


def _check_it_can_be_read(page: VisitedPage) -> None:
    """For a page that shows nothing of its item: raise if that has a cause other than what the page lacks."""
    if page.is_login:
        raise LinkError(Cause.REFUSED, TO_LOGIN)
    if page.looks_like_challenge:
        raise LinkError(Cause.UNDECIDED, "answers with a challenge page")
    if page.is_shell and not page.may_be_locked:
        raise LinkError(Cause.UNDECIDED, "needs a browser")


async def _on_no_page(pages: ItemPages, missing: list[Passage]) -> list[Passage]:
    """What is still missing after the item's later pages, which are opened only while something is."""
    while True:
        missing = lacking(missing, _all_letters(pages))
        if not (missing and await pages.open_next()):
            return missing


def _opening(content: str) -> list[Passage]:
    """The first passage, which no later page can hold. An answer is none, since answers are reordered."""
    before_answers = f"\n{content}".partition("\n# ")[0]
    return passages_of(before_answers)[:1]


def _all_letters(pages: ItemPages) -> bytes:
    """All of the pages at once, since one may end in the middle of a passage."""
    return b" ".join(page.text + b" " + page.attributes for page in pages.opened)


def _lack(page: VisitedPage, hidden: Sequence[Passage], shows_nothing: bool) -> Fault:
    if page.may_be_locked:
        return Fault(Cause.LOCKED, "lacks text, and asks for a login, a password or a payment", hidden)
    if shows_nothing:
        return Fault(Cause.OTHER_PAGE, "shows neither its title nor its text", hidden)
    return Fault(Cause.LACKS_TEXT, "lacks some of its text", hidden)
