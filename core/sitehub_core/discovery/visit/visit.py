"""One site's visit: which links were opened, and what was wrong with them."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urldefrag

import anyio

from sitehub_core.discovery.visit.page import VisitedPage, is_later_page
from sitehub_core.discovery.visit.passages import Passage, lacking, letters_of, passages_of
from sitehub_core.discovery.visit.sample import (
    MAX_COMPARED_CHARS,
    Result,
    chosen,
    content_of,
    listed,
    section_links,
)
from sitehub_core.discovery.visit.served import ServedSite
from sitehub_core.discovery.visit.visitor import DeadLinkError, UndecidedError, Visitor
from sitehub_core.model.errors import HubError

Problem = Literal["dead_link", "hidden_text", "missing_anchor", "not_compared"]

_FAILURES = {"dead_link": "a dead link", "hidden_text": "served text that the page lacks"}
_FILE_TYPES = ("image", "file")
_MOST_PAGES = 20
_MOST_IDS = 10
_MOST_EXCERPTS = 3
_VISIT_S = 300


@dataclass(frozen=True, slots=True)
class Finding:
    """Something wrong, or unknown, about one item's link."""

    id: str
    url: str
    problem: Problem
    detail: str


@dataclass(slots=True)
class Visit:
    """What a visitor found on one site."""

    opened: int = 0
    elsewhere: int = 0
    """Listed items whose links are not on the site's own host, and were left alone."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def error(self) -> str | None:
        clauses = []
        for problem, words in _FAILURES.items():
            ids = [finding.id for finding in self.findings if finding.problem == problem]
            more = f" and {len(ids) - _MOST_IDS} more" if len(ids) > _MOST_IDS else ""
            if ids:
                clauses.append(f"{words} in {', '.join(ids[:_MOST_IDS])}{more}")
        return f"a visitor found {', and '.join(clauses)}" if clauses else None


async def visit_site(site: ServedSite, homes: Sequence[str]) -> Visit:
    """`homes` are the addresses that the site gives as its own. No other host is contacted."""
    visit = Visit()
    if not homes:
        visit.warnings.append("no link was opened, as the site names no address of its own; set `base_url`")
        return visit
    async with aclosing(Visitor(homes)) as visitor:
        linked = [result for result in await listed(site) if result["url"]]
        own = [result for result in linked if visitor.may_open(result["url"])]
        visit.elsewhere = len(linked) - len(own)
        if linked and not own:
            visit.warnings.append("no link was opened, as none is on the site's own host; check `base_url`")
        sample = await chosen(site, own)
        with anyio.move_on_after(_VISIT_S):
            for result in sample:
                if visitor.has_given_up:
                    break
                visit.findings += await _findings(site, visitor, result)
                visit.opened += 1
    if visit.opened < len(sample):
        visit.warnings.append("the visit ended early, as the site is busy, slow or down; try again later")
    return visit


async def _findings(site: ServedSite, visitor: Visitor, result: Result) -> list[Finding]:
    problems: list[tuple[Problem, str]] = []
    try:
        if result["type"] in _FILE_TYPES:
            await visitor.check(result["url"])
        else:
            problems = await _compare(site, visitor, result)
    except DeadLinkError as error:
        problems = [("dead_link", f"its link {error}; check the settings that make links")]
    except UndecidedError as error:
        problems = [("not_compared", f"could not compare, as its link {error}")]
    except HubError as error:
        problems = [("not_compared", f"could not compare, as it could not be read: {error}")]
    return [Finding(result["id"], result["url"], *problem) for problem in problems]


async def _compare(site: ServedSite, visitor: Visitor, result: Result) -> list[tuple[Problem, str]]:
    url, page = await visitor.open(result["url"])
    content, is_whole = await content_of(site, result["id"])
    passages = passages_of(content)
    missing = lacking(passages, page.text)
    if len(missing) == len(passages) and letters_of(result["title"]) not in page.text:
        if page.looks_like_challenge:
            raise UndecidedError("answers with a challenge page")
        if page.is_shell:
            raise UndecidedError("needs a browser")
    missing, pages = await _on_no_page(visitor, url, page, missing)
    hidden = lacking(missing, b" ".join(each.scripts for each in pages))
    problems: list[tuple[Problem, str]] = []
    if hidden:
        problems.append(("hidden_text", _described(hidden)))
    elif missing:
        raise UndecidedError("needs a browser for some of its text")
    if not is_whole:
        problems.append(("not_compared", f"could not compare past {MAX_COMPARED_CHARS:,} characters"))
    fragments = dict.fromkeys(link.partition("#")[2] for link in await section_links(site, result["id"]))
    # A fragment that starts with a slash is a script's route.
    absent = [name for name in fragments if name[:1] not in "/!" and not page.has_anchor(name)]
    if absent:
        names = ", ".join(f"#{unquote(name)}" for name in absent)
        problems.append(("missing_anchor", f"its page has no anchor {names}; check `generator`"))
    return problems


async def _on_no_page(
    visitor: Visitor, url: str, first: VisitedPage, missing: list[Passage]
) -> tuple[list[Passage], list[VisitedPage]]:
    """What is still missing after the item's later pages, which are opened only while something is."""
    pages, opened = [first], {url}
    # All of the pages at once, since one may end in the middle of a passage.
    while missing := lacking(missing, b" ".join(page.text + b" " + page.attributes for page in pages)):
        later = (link for page in pages for link in page.later_pages if link not in opened)
        linked = next((link for link in later if is_later_page(url, link)), None)
        if not (linked or first.is_wordpress):
            break
        if len(pages) == _MOST_PAGES:
            raise UndecidedError(f"has over {_MOST_PAGES} pages")
        # Some of WordPress's themes, its default among them, give no link to a post's later pages.
        following = linked or f"{urldefrag(url).url}{'&' if '?' in url else '?'}page={len(pages) + 1}"
        try:
            reached, page = await visitor.open(following)
        except DeadLinkError as error:
            if linked:
                raise UndecidedError(f"has a later page that {error}") from None
            break
        if not linked and (reached in opened or page.text == pages[-1].text):
            break
        opened |= {following, reached}
        pages.append(page)
    return missing, pages


def _described(hidden: Sequence[Passage]) -> str:
    excerpts = ", ".join(f"“{passage.excerpt}”" for passage in hidden[:_MOST_EXCERPTS])
    more = f" and {len(hidden) - _MOST_EXCERPTS} more" if len(hidden) > _MOST_EXCERPTS else ""
    names = ", ".join(dict.fromkeys(f'"{passage.shortcode}"' for passage in hidden if passage.shortcode))
    advice = (
        f"in a database, add {names} to `hidden_shortcodes`; elsewhere, leave the item out"
        if names
        else "if that is private, leave the item out; if it is new, publish the site again"
    )
    return f"the hub serves text that its page does not show: {excerpts}{more}; {advice}"
