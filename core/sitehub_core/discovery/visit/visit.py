"""`doctor --visit` on one site: which links were opened, and what was wrong with them."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import unquote

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.discovery.visit.faults import Cause, Fault
from sitehub_core.discovery.visit.inspection import MAX_COMPARED_CHARS, Inspection, inspect, unproven_pictures
from sitehub_core.discovery.visit.local import LocalSite, survey_source
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.passages import Passage, passages_let_in
from sitehub_core.discovery.visit.sample import Survey, chosen
from sitehub_core.discovery.visit.served import ServedSite, read_item, section_links, survey_listing
from sitehub_core.discovery.visit.visitor import Patience, Visitor
from sitehub_core.model.errors import HubError, SourceError

Problem = Literal["dead_link", "hidden_text", "missing_anchor", "not_compared"]

_FAILURES = {"dead_link": "a dead link", "hidden_text": "served text that the page lacks"}
_MOST_IDS = 10
_MOST_EXCERPTS = 3
_SURVEY_S = 30
_VISIT_S = 300
_SILENCE_S = 10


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


async def visit_site(site: ServedSite, homes: Sequence[str], local: LocalSite | None = None) -> Visit:
    """Open a sample of a site's links.

    `homes` are the addresses that the site gives as its own, and no other host is contacted. `local` is the same
    site, if its source is on this machine.
    """
    visit = Visit()
    if not homes:
        visit.warnings.append("no link was opened, as the site names no address of its own; set `base_url`")
        return visit
    shown = _shown_shortcodes(local)
    inspections = []
    async with aclosing(Visitor(homes, Patience("doctor", _SILENCE_S, _VISIT_S))) as visitor:
        survey = await _survey(site, local, visitor)
        visit.elsewhere = survey.elsewhere
        if survey.elsewhere and not survey.prospects:
            visit.warnings.append("no link was opened, as none is on the site's own host; check `base_url`")
        sample = chosen(survey.prospects)
        links = {each.id: each.url for each in survey.prospects}
        let_in = await _let_in(local, sample, shown) if local else {}
        for item_id in sample:
            if visitor.has_given_up:
                visit.warnings.append(
                    "the visit ended early, as the site is busy, slow or down; try again later"
                )
                break
            visit.opened += 1
            try:
                item = await read_item(site, item_id)
            except HubError as error:
                detail = f"could not compare, as it could not be read: {error}"
                visit.findings.append(Finding(item_id, links[item_id], "not_compared", detail))
                continue
            inspection = await inspect(visitor, replace(item, let_in=let_in.get(item_id, ())))
            inspections.append(inspection)
            visit.findings += [
                Finding(item.id, item.url, *_problem(each, shown)) for each in inspection.faults
            ]
            visit.findings += await _anchor_findings(site, inspection)
    visit.warnings += unproven_pictures(inspections)
    return visit


def _shown_shortcodes(local: LocalSite | None) -> Sequence[str]:
    if local and isinstance(local.settings, ShortcodeSettings):
        return local.settings.shown_shortcodes
    return ()


async def _survey(site: ServedSite, local: LocalSite | None, visitor: Visitor) -> Survey:
    """A database names its items' categories and, with nothing let in, their shortcodes. A listing does not."""
    if local and isinstance(local.settings, ShortcodeSettings):
        with suppress(SourceError):  # A search cluster does not list its items.
            async with local.opened(shown_shortcodes=()) as source:
                return await survey_source(
                    source, list((await source.listing()).versions), visitor.may_open, _SURVEY_S
                )
    return await survey_listing(site, visitor.may_open, _SURVEY_S)


async def _let_in(local: LocalSite, ids: Sequence[str], shown: Sequence[str]) -> Mapping[str, list[Passage]]:
    """For each item, the passages that are served only because of `shown_shortcodes`."""
    passages: dict[str, list[Passage]] = defaultdict(list)
    served = await local.texts(ids, shown) if shown else {}
    for name in shown:
        without = await local.texts(list(served), set(shown) - {name})
        for item_id, text in without.items():
            if text != served[item_id] and len(served[item_id]) <= MAX_COMPARED_CHARS:
                passages[item_id] += passages_let_in(name, text, served[item_id])
    return passages


def _problem(fault: Fault, shown: Sequence[str]) -> tuple[Problem, str]:
    match fault.cause:
        case Cause.UNDECIDED:
            return "not_compared", f"could not compare, as its link {fault.detail}"
        case Cause.ABSENT | Cause.BROKEN:
            return "dead_link", f"its link {fault.detail}; check the settings that make links"
        case Cause.REFUSED:
            advice = "if the item is private, leave it out; if not, a firewall may keep programs out"
            return "dead_link", f"its link {fault.detail}; {advice}"
    if not fault.lacking:
        return "hidden_text", f"its link {fault.detail}; if the item is private, leave it out"
    return (
        "hidden_text",
        f"the hub serves text that its page does not show: {_excerpts(fault)}; {_advice(fault, shown)}",
    )


def _excerpts(fault: Fault) -> str:
    excerpts = list(dict.fromkeys(f"“{passage.excerpt}”" for passage in fault.lacking))
    more = f" and {len(excerpts) - _MOST_EXCERPTS} more" if len(excerpts) > _MOST_EXCERPTS else ""
    return ", ".join(excerpts[:_MOST_EXCERPTS]) + more


def _advice(fault: Fault, shown: Sequence[str]) -> str:
    let_in = [name for name in fault.shortcodes if name in shown]
    if let_in:
        return f"take {_quoted(let_in)} out of `shown_shortcodes`"
    if fault.shortcodes:
        return f"in a database, add {_quoted(fault.shortcodes)} to `hidden_shortcodes`; elsewhere, leave the item out"
    if fault.cause is Cause.OTHER_PAGE:
        return "the page lacks its title too, so check the settings that make links, or leave the item out"
    return "if that is private, leave the item out; if it is new, publish the site again"


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


async def _anchor_findings(site: ServedSite, inspection: Inspection) -> list[Finding]:
    item = inspection.item
    is_its_page = all(fault.cause is Cause.LACKS_TEXT for fault in inspection.faults)
    if not (inspection.pages and is_its_page):
        return []
    try:
        absent = _absent_anchors(await section_links(site, item.id), inspection.pages.first)
    except HubError as error:
        if inspection.faults:
            return []
        return [Finding(item.id, item.url, "not_compared", f"could not check its anchors: {error}")]
    if not absent:
        return []
    names = ", ".join(f"#{unquote(name)}" for name in absent)
    return [
        Finding(item.id, item.url, "missing_anchor", f"its page has no anchor {names}; check `generator`")
    ]


def _absent_anchors(links: Sequence[str], page: VisitedPage) -> list[str]:
    fragments = dict.fromkeys(link.partition("#")[2] for link in links)
    # A fragment that starts with a slash is a script's route.
    return [name for name in fragments if name[:1] not in "/!" and not page.has_anchor(name)]
