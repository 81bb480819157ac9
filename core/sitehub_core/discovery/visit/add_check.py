"""Check a sample of a site's web pages before `add` writes the site into the settings file.

The items are read straight from the site's source, because no index has been built yet.
"""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sitehub_core.discovery.visit.css_visibility import CssFilter
from sitehub_core.discovery.visit.faults import Fault
from sitehub_core.discovery.visit.inspection import Inspection, ServedItem, inspect_item, picture_warnings
from sitehub_core.discovery.visit.sample import SAMPLE_SIZE, choose_sample
from sitehub_core.discovery.visit.shortcode_offers import ItemWithShortcodes, ShortcodeOffer, find_offers
from sitehub_core.discovery.visit.source_reader import (
    LocalSite,
    inventory_from_source,
    load_public_items,
    to_served_item,
)
from sitehub_core.discovery.visit.visitor import VisitLimits, Visitor
from sitehub_core.discovery.visit.zone_inference import infer_zone
from sitehub_core.model.items import Item
from sitehub_core.model.source import BaseSource, CandidateQuery, LiveSource

# Somebody is waiting at a terminal, so `add` gives up on a slow site sooner than `doctor --visit` does.
_PATIENCE = VisitLimits("add", silence_s=5, visit_s=180, first_tries=2)
# The time for reading the items from which the sample is chosen.
_MAX_INVENTORY_S = 120
_MAX_LIVE_SOURCE_ITEMS = 200
# No place has this offset, so it differs from any site's own `timezone`.
_UNUSED_ZONE = "-11:45"


@dataclass(slots=True)
class PrecheckReport:
    """The results of opening a sample of a site's web pages as an anonymous visitor, before the site is added."""

    has_address: bool = True
    """Whether the site's own URL is known. If it is not, no page is opened."""
    opened: int = 0
    """The number of items whose links were opened."""
    compared: int = 0
    """The number of opened items that a visitor could read in full."""
    faults: list[tuple[ServedItem, Fault]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    offers: list[ShortcodeOffer] = field(default_factory=list)
    timezone: str = ""
    """The time zone that the web pages imply for the source's dates, if it differs from the site's setting."""

    @property
    def unreadable(self) -> list[tuple[ServedItem, Fault]]:
        """The items that an anonymous visitor certainly cannot read, each with the fault that proves so."""
        return [(item, fault) for item, fault in self.faults if fault.cause.is_conclusive]


class _OpenedItem(NamedTuple):
    """An item as its source gave it, with the result of opening the item's link."""

    item: Item
    inspection: Inspection


async def check_before_adding(site: LocalSite, covering_ids: Sequence[str]) -> PrecheckReport:
    """Open a sample of a site's links as an anonymous visitor, starting with the items in `covering_ids`.

    Unless some item turns out to be unreadable for visitors, also infer two settings from the web pages: the shortcodes
    whose text is public, and the site's time zone.
    """
    async with site.open_source() as source:
        homes = [home for home in await source.homes() if home]
        if not homes:
            return PrecheckReport(has_address=False)
        async with aclosing(Visitor(homes, _PATIENCE)) as visitor:
            opened, warnings = await _open_sample(source, visitor, covering_ids)
            report = _summarise([inspection for _, inspection in opened])
            report.warnings += warnings
            if not report.unreadable:
                report.offers = await find_offers(site, _with_unknown_shortcodes(opened), CssFilter(visitor))
                report.timezone = await _find_timezone(site, opened)
    return report


async def _open_sample(
    source: BaseSource[Any], visitor: Visitor, covering_ids: Sequence[str]
) -> tuple[list[_OpenedItem], list[str]]:
    """Choose a sample of a source's items and open their links. Return the opened items, and any warnings."""
    ids = await _list_ids(source)
    # A few links are opened at once, so that a site which is down is given up before its whole source is read.
    ids_by_priority = list(dict.fromkeys([*covering_ids, *ids]))
    probe_ids = ids_by_priority[: _PATIENCE.first_tries]
    opened = await _open_items(source, visitor, probe_ids)
    if visitor.has_given_up:
        return opened, []

    first_ids = [*probe_ids, *covering_ids]
    inventory = await inventory_from_source(source, ids, visitor.may_open, _MAX_INVENTORY_S, first_ids)
    sample = choose_sample(inventory.items, first_ids)
    remaining_ids = [item_id for item_id in sample if item_id not in probe_ids]
    room = SAMPLE_SIZE - len(opened)
    opened += await _open_items(source, visitor, remaining_ids[:room])

    warnings = []
    if inventory.is_all_offsite:
        warnings.append("no page was opened, as no link is on the site's own host; check --base-url")
    if not inventory.is_complete:
        warnings.append("the site is too large to read in time, so a rare category may not have been opened")
    if visitor.has_given_up and len(opened) < len(sample):
        warnings.append(f"only {len(opened)} of {len(sample)} links were opened, as the site is busy or slow")
    return opened, warnings


async def _open_items(source: BaseSource[Any], visitor: Visitor, ids: Sequence[str]) -> list[_OpenedItem]:
    """Load items from a source and open their links, until the site stops answering. Skip links to other hosts."""
    opened = []
    for item in await load_public_items(source, ids):
        if visitor.has_given_up:
            break
        served = to_served_item(source, item)
        if visitor.may_open(served.url) or visitor.may_open(served.page_url):
            opened.append(_OpenedItem(item, await inspect_item(visitor, served)))
    return opened


async def _list_ids(source: BaseSource[Any]) -> list[str]:
    """Return the ids of all of a source's items. For a source that keeps no index, return only the newest 200."""
    # Such a source may be unable to list its items.
    if isinstance(source, LiveSource) and not source.keeps_index:
        newest = await source.candidates(CandidateQuery((), _MAX_LIVE_SOURCE_ITEMS, newest_first=True))
        return [item.id for item in newest]
    listing = await source.listing()
    return list(listing.versions)


def _summarise(inspections: Sequence[Inspection]) -> PrecheckReport:
    """Collect the results of opening single items into one report, with counts, faults and warnings."""
    report = PrecheckReport(opened=len(inspections), warnings=picture_warnings(inspections))
    for inspection in inspections:
        for fault in inspection.faults:
            report.faults.append((inspection.item, fault))
        if not inspection.faults and not inspection.is_picture_without_page:
            report.compared += 1
    return report


def _with_unknown_shortcodes(opened: Sequence[_OpenedItem]) -> list[ItemWithShortcodes]:
    """Return the opened items that have a web page, and that use a shortcode which the hub does not recognise.

    The hub withholds the text inside such a shortcode, in case that text is private.
    """
    items = []
    for item, inspection in opened:
        names = frozenset(withheld.name for withheld in item.withheld if withheld.is_unknown)
        if names and inspection.pages:
            items.append(ItemWithShortcodes(item.id, names, inspection.pages))
    return items


async def _find_timezone(site: LocalSite, opened: Sequence[_OpenedItem]) -> str:
    """Return the `timezone` setting that makes items' dates agree with their web pages, or "" to keep the setting."""
    dated_pages = []
    for item, inspection in opened:
        if inspection.pages and not inspection.pages.first.times.is_empty:
            dated_pages.append((item, inspection.pages.first.times))
    zone = infer_zone(dated_pages, site.settings.zone)
    if zone and await _dates_depend_on_timezone(site, [item for item, _ in dated_pages]):
        return zone
    return ""


async def _dates_depend_on_timezone(site: LocalSite, items: Sequence[Item]) -> bool:
    """Return whether items' dates change with the `timezone` setting, and so are stored without a zone."""
    original_times = {item.id: _times_of(item) for item in items}
    async with site.open_source(timezone=_UNUSED_ZONE) as source:
        reloaded = await load_public_items(source, list(original_times))
    return any(_times_of(item) != original_times[item.id] for item in reloaded)


def _times_of(item: Item) -> list[datetime]:
    """Return an item's times of publication and of last edit, leaving out any that is absent or is only a date."""
    return [moment for moment in (item.published_at, item.updated_at) if isinstance(moment, datetime)]
