"""Run `doctor --visit` on one site: open a sample of its links as an anonymous visitor, and report what is wrong."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import unquote

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.discovery.visit.faults import Fault, FaultCause
from sitehub_core.discovery.visit.inspection import (
    MAX_COMPARED_CHARS,
    Inspection,
    inspect_item,
    picture_warnings,
)
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.sample import Inventory, choose_sample
from sitehub_core.discovery.visit.source_reader import LocalSite, inventory_from_source
from sitehub_core.discovery.visit.text_comparison import Segment, segments_inside_shortcode
from sitehub_core.discovery.visit.tool_reader import (
    ServedSite,
    inventory_from_tools,
    read_item,
    section_links,
)
from sitehub_core.discovery.visit.visitor import VisitLimits, Visitor
from sitehub_core.model.errors import HubError, SourceError

Problem = Literal["dead_link", "hidden_text", "missing_anchor", "not_compared"]

# The problems that make a site fail. The other two are only warnings.
_FAILURE_DESCRIPTIONS = {"dead_link": "a dead link", "hidden_text": "served text that the page lacks"}
_MAX_IDS_LISTED = 10
_MAX_EXCERPTS_LISTED = 3
# The time for reading the items from which the sample is chosen.
_MAX_INVENTORY_S = 30
# The time for all requests to one site together.
_MAX_VISIT_S = 300
# The longest pause in an answer, and the longest `Retry-After` that is waited for.
_MAX_SILENCE_S = 10


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of the report of `doctor --visit`: a problem with an item's link, or the reason it was not checked."""

    id: str
    url: str
    problem: Problem
    detail: str


@dataclass(slots=True)
class VisitReport:
    """The report of `doctor --visit` on one site, after opening a sample of its links as an anonymous visitor."""

    opened: int = 0
    """The number of items whose links were opened."""
    elsewhere: int = 0
    """The number of items whose links lead to other hosts, and so were not opened."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def error(self) -> str | None:
        """A message that names the items with a dead link or with text that their page hides, if there are any."""
        clauses = []
        for problem, description in _FAILURE_DESCRIPTIONS.items():
            ids = [finding.id for finding in self.findings if finding.problem == problem]
            if ids:
                clauses.append(f"{description} in {_abbreviate_list(ids, _MAX_IDS_LISTED)}")
        if not clauses:
            return None
        return f"a visitor found {', and '.join(clauses)}"


async def visit_site(site: ServedSite, homes: Sequence[str], local: LocalSite | None = None) -> VisitReport:
    """Open a sample of a site's links as an anonymous visitor, and compare the pages with what the hub serves.

    `homes` are the site's base URLs, and only their hosts are contacted. `local` reads the site's database or folder
    directly, and is given only if this machine can do so.
    """
    report = VisitReport()
    if not homes:
        report.warnings.append(
            "no link was opened, as the site names no address of its own; "
            "set `base_url`, or `storage.public_base` for a site of downloads"
        )
        return report

    shown_shortcodes = _shown_shortcodes(local)
    inspections = []
    async with aclosing(Visitor(homes, VisitLimits("doctor", _MAX_SILENCE_S, _MAX_VISIT_S))) as visitor:
        inventory = await _take_inventory(site, local, visitor)
        report.elsewhere = inventory.offsite_count
        if inventory.is_all_offsite:
            report.warnings.append("no link was opened, as none is on the site's own host; check `base_url`")
        sample = choose_sample(inventory.items)
        urls = {profile.id: profile.url for profile in inventory.items}
        shortcode_segments = await _find_shortcode_segments(local, sample, shown_shortcodes)

        for item_id in sample:
            if visitor.has_given_up:
                report.warnings.append(
                    "the visit ended early, as the site is busy, slow or down; try again later"
                )
                break
            report.opened += 1
            try:
                item = await read_item(site, item_id)
            except HubError as error:
                detail = f"could not compare, as it could not be read: {error}"
                report.findings.append(Finding(item_id, urls[item_id], "not_compared", detail))
                continue

            item = replace(item, shortcode_segments=shortcode_segments.get(item_id, ()))
            inspection = await inspect_item(visitor, item)
            inspections.append(inspection)
            for fault in inspection.faults:
                problem, detail = _describe_fault(fault, shown_shortcodes)
                report.findings.append(Finding(item.id, item.url, problem, detail))
            report.findings += await _check_anchors(site, inspection)

    report.warnings += picture_warnings(inspections)
    return report


def _shown_shortcodes(local: LocalSite | None) -> Sequence[str]:
    """Return a site's `shown_shortcodes` setting, or nothing if the site is remote or has no such setting."""
    if local and isinstance(local.settings, ShortcodeSettings):
        return local.settings.shown_shortcodes
    return ()


async def _take_inventory(site: ServedSite, local: LocalSite | None, visitor: Visitor) -> Inventory:
    """List a site's items, from its database if that is on this machine, and otherwise through its search tool.

    The database is better, since it gives each item's categories and the names of all its shortcodes.
    """
    if local and isinstance(local.settings, ShortcodeSettings):
        with suppress(SourceError):  # A search cluster cannot list its items.
            # With no shortcode shown, each one is reported as withheld, by name.
            async with local.open_source(shown_shortcodes=()) as source:
                listing = await source.listing()
                ids = list(listing.versions)
                return await inventory_from_source(source, ids, visitor.may_open, _MAX_INVENTORY_S)
    return await inventory_from_tools(site, visitor.may_open, _MAX_INVENTORY_S)


async def _find_shortcode_segments(
    local: LocalSite | None, ids: Sequence[str], shown_shortcodes: Sequence[str]
) -> Mapping[str, list[Segment]]:
    """Return, by item id, the pieces of text that the hub serves only because of the `shown_shortcodes` setting."""
    if not local or not shown_shortcodes:
        return {}
    segments: dict[str, list[Segment]] = defaultdict(list)
    served_texts = await local.load_texts(ids, shown_shortcodes)
    for name in shown_shortcodes:
        other_names = set(shown_shortcodes) - {name}
        texts_when_hidden = await local.load_texts(list(served_texts), other_names)
        for item_id, text_when_hidden in texts_when_hidden.items():
            served_text = served_texts[item_id]
            if text_when_hidden != served_text and len(served_text) <= MAX_COMPARED_CHARS:
                segments[item_id] += segments_inside_shortcode(name, text_when_hidden, served_text)
    return segments


def _describe_fault(fault: Fault, shown_shortcodes: Sequence[str]) -> tuple[Problem, str]:
    """Return the problem code for a fault in an item's web page, and a message that names the next step."""
    match fault.cause:
        case FaultCause.UNDECIDED:
            return "not_compared", f"could not compare, as its link {fault.detail}"
        case FaultCause.ABSENT | FaultCause.BROKEN:
            return "dead_link", f"its link {fault.detail}; check the settings that make links"
        case FaultCause.REFUSED:
            advice = "if the item is private, leave it out; if not, a firewall may keep programs out"
            return "dead_link", f"its link {fault.detail}; {advice}"
    if not fault.missing:
        return "hidden_text", f"its link {fault.detail}; if the item is private, leave it out"

    excerpts = dict.fromkeys(f"“{segment.excerpt}”" for segment in fault.missing)
    quotation = _abbreviate_list(list(excerpts), _MAX_EXCERPTS_LISTED)
    advice = _advise_on_hidden_text(fault, shown_shortcodes)
    return "hidden_text", f"the hub serves text that its page does not show: {quotation}; {advice}"


def _advise_on_hidden_text(fault: Fault, shown_shortcodes: Sequence[str]) -> str:
    """Say what the site's owner should change when the hub serves text that an item's web page does not show."""
    wrongly_shown = [name for name in fault.shortcodes if name in shown_shortcodes]
    if wrongly_shown:
        return f"take {_quote_names(wrongly_shown)} out of `shown_shortcodes`"
    if fault.shortcodes:
        names = _quote_names(fault.shortcodes)
        return f"in a database, add {names} to `hidden_shortcodes`; elsewhere, leave the item out"
    if fault.cause is FaultCause.OTHER_PAGE:
        return "the page lacks its title too, so check the settings that make links, or leave the item out"
    return "if that is private, leave the item out; if it is new, publish the site again"


def _abbreviate_list(entries: Sequence[str], max_listed: int) -> str:
    """Join the first few entries of a list with commas, and count the rest: "a, b and 3 more"."""
    text = ", ".join(entries[:max_listed])
    if len(entries) > max_listed:
        text += f" and {len(entries) - max_listed} more"
    return text


def _quote_names(names: Sequence[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


async def _check_anchors(site: ServedSite, inspection: Inspection) -> list[Finding]:
    """Report a problem if the hub links to an item's sections with an `#anchor` that the item's web page lacks."""
    item = inspection.item
    is_right_page = all(fault.cause is FaultCause.LACKS_TEXT for fault in inspection.faults)
    if not inspection.pages or not is_right_page:
        return []
    try:
        links = await section_links(site, item.id)
    except HubError as error:
        if inspection.faults:  # The item already has a more serious finding.
            return []
        return [Finding(item.id, item.url, "not_compared", f"could not check its anchors: {error}")]

    missing = _find_missing_anchors(links, inspection.pages.first)
    if not missing:
        return []
    anchors = ", ".join(f"#{unquote(anchor)}" for anchor in missing)
    detail = f"its page has no anchor {anchors}; check `generator`"
    return [Finding(item.id, item.url, "missing_anchor", detail)]


def _find_missing_anchors(links: Sequence[str], page: VisitedPage) -> list[str]:
    """Return the `#fragment` of each link that points to no element of a web page, without repeats."""
    missing = []
    for link in links:
        _, _, fragment = link.partition("#")
        is_script_route = fragment.startswith(("/", "!"))
        if fragment and not is_script_route and not page.has_anchor(fragment):
            missing.append(fragment)
    return list(dict.fromkeys(missing))
