"""The look that `add` takes at a site's pages before it writes. It reads the source, so no index is built yet."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sitehub_core.discovery.visit.faults import Fault
from sitehub_core.discovery.visit.inspection import Inspection, ServedItem, inspect, unproven_pictures
from sitehub_core.discovery.visit.local import LocalSite, as_served, load, survey_source
from sitehub_core.discovery.visit.offers import Offer, WithheldOnPage, find_offers
from sitehub_core.discovery.visit.plain_sight import PlainSight
from sitehub_core.discovery.visit.sample import SAMPLE_SIZE, chosen
from sitehub_core.discovery.visit.times import zone_shown
from sitehub_core.discovery.visit.visitor import Patience, Visitor
from sitehub_core.model.items import Item
from sitehub_core.model.source import BaseSource, CandidateQuery, LiveSource

_PATIENCE = Patience("add", silence_s=5, visit_s=180, first_tries=2)
_SURVEY_S = 120
_NEWEST_OF_A_LIVE_SOURCE = 200
_UNLIKELY_ZONE = "-11:45"


@dataclass(slots=True)
class Look:
    """What a visitor found on a site that is about to be added."""

    has_address: bool = True
    opened: int = 0
    compared: int = 0
    """How many of the opened items a visitor could read in full."""
    faults: list[tuple[ServedItem, Fault]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    timezone: str = ""
    """The zone that the pages give to the source's times, if the settings give another."""

    @property
    def unreadable(self) -> list[tuple[ServedItem, Fault]]:
        return [(item, fault) for item, fault in self.faults if fault.cause.is_proof]


async def look_at(site: LocalSite, covering_ids: Sequence[str]) -> Look:
    """Open a sample of the site's links, which starts with the items in `covering_ids`."""
    async with site.opened() as source:
        homes = [home for home in await source.homes() if home]
        if not homes:
            return Look(has_address=False)
        async with aclosing(Visitor(homes, _PATIENCE)) as visitor:
            opened, warnings = await _open_sample(source, visitor, covering_ids)
            look = _summary([inspection for _, inspection in opened])
            look.warnings += warnings
            if not look.unreadable:
                look.offers = await find_offers(site, _with_unknown_names(opened), PlainSight(visitor))
                look.timezone = await _timezone(site, opened)
    return look


async def _open_sample(
    source: BaseSource[Any], visitor: Visitor, covering_ids: Sequence[str]
) -> tuple[list[tuple[Item, Inspection]], list[str]]:
    """The items that were opened, and warnings about those that were not."""
    ids = await _ids(source)
    # Two go first, so that a site that is down is given up before all of its source is read.
    scouts = list(dict.fromkeys([*covering_ids, *ids]))[: _PATIENCE.first_tries]
    opened = await _open(source, visitor, scouts)
    if visitor.has_given_up:
        return opened, []

    survey = await survey_source(source, ids, visitor.may_open, _SURVEY_S, [*scouts, *covering_ids])
    sample = chosen(survey.prospects, [*scouts, *covering_ids])
    others = [item_id for item_id in sample if item_id not in scouts]
    opened += await _open(source, visitor, others[: SAMPLE_SIZE - len(opened)])

    warnings = []
    if survey.elsewhere and not survey.prospects:
        warnings.append("no page was opened, as no link is on the site's own host; check --base-url")
    if not survey.is_whole:
        warnings.append("the site is too large to read in time, so a rare category may not have been opened")
    if visitor.has_given_up and len(opened) < len(sample):
        warnings.append(f"only {len(opened)} of {len(sample)} links were opened, as the site is busy or slow")
    return opened, warnings


async def _open(
    source: BaseSource[Any], visitor: Visitor, ids: Sequence[str]
) -> list[tuple[Item, Inspection]]:
    opened = []
    for item in await load(source, ids):
        served = as_served(source, item)
        if visitor.has_given_up:
            break
        if visitor.may_open(served.url) or visitor.may_open(served.page_url):
            opened.append((item, await inspect(visitor, served)))
    return opened


async def _ids(source: BaseSource[Any]) -> list[str]:
    if isinstance(source, LiveSource) and not source.keeps_index:  # It need not list its items.
        newest = await source.candidates(CandidateQuery((), _NEWEST_OF_A_LIVE_SOURCE, newest_first=True))
        return [item.id for item in newest]
    return list((await source.listing()).versions)


def _summary(inspections: Sequence[Inspection]) -> Look:
    look = Look(opened=len(inspections), warnings=unproven_pictures(inspections))
    for inspection in inspections:
        look.faults += [(inspection.item, fault) for fault in inspection.faults]
        if not (inspection.faults or inspection.is_unproven_picture):
            look.compared += 1
    return look


def _with_unknown_names(opened: Sequence[tuple[Item, Inspection]]) -> list[WithheldOnPage]:
    found = []
    for item, inspection in opened:
        names = frozenset(each.name for each in item.withheld if each.is_unknown)
        if names and inspection.pages:
            found.append(WithheldOnPage(item.id, names, inspection.pages))
    return found


async def _timezone(site: LocalSite, opened: Sequence[tuple[Item, Inspection]]) -> str:
    dated = [(item, each.pages.first.times) for item, each in opened if each.pages and each.pages.first.times]
    zone = zone_shown(dated, site.settings.zone)
    if zone and await _follow_the_setting(site, [item for item, _ in dated]):
        return zone
    return ""


async def _follow_the_setting(site: LocalSite, items: Sequence[Item]) -> bool:
    """Whether the items' times have no zone of their own, which shows in their moving with `timezone`."""
    moments = {item.id: _moments(item) for item in items}
    async with site.opened(timezone=_UNLIKELY_ZONE) as source:
        moved = await load(source, list(moments))
    return any(_moments(item) != moments[item.id] for item in moved)


def _moments(item: Item) -> list[datetime]:
    return [when for when in (item.published_at, item.updated_at) if isinstance(when, datetime)]
