"""Checking that a new site's items are public before `add` writes the site, and telling the owner the result.

The pages are opened by `sitehub_core.discovery.visit`. No text of an item is printed, since it may be private.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.discovery.visit.add_check import PrecheckReport, check_before_adding
from sitehub_core.discovery.visit.faults import Fault, FaultCause
from sitehub_core.discovery.visit.inspection import ServedItem
from sitehub_core.discovery.visit.shortcode_offers import ShortcodeOffer
from sitehub_core.discovery.visit.source_reader import LocalSite
from sitehub_core.model.errors import HubError, SourceError
from sitehub_core.model.recognition import Origin
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.text.words import format_count
from sitehub_gateway.cli.adding.owner import TerminalOwner
from sitehub_gateway.cli.locations import with_local_path
from sitehub_gateway.cli.output.plain import print_lines
from sitehub_gateway.cli.session import run_async
from sitehub_gateway.config import SiteConfig

_ItemFaults = Sequence[tuple[ServedItem, Fault]]

_MAX_IDS_SHOWN = 10
_MAX_LINKS_SHOWN = 2
_ADD_BY_HAND = "put the table above in the settings file yourself"


def check_public_pages(
    site: SiteConfig, table: Mapping[str, Any], origin: Origin, owner: TerminalOwner
) -> dict[str, Any]:
    """Open a sample of a site's web pages as an anonymous visitor. Raise `HubError` if an item is not readable there.

    Return any extra settings that were worked out from the pages: `timezone` and `shown_shortcodes`.

    The sample starts with `origin.covering_ids`, a few items that together have every value of a database's flag
    columns, such as a status column.
    """
    # A site that is added by its address is fetched as a visitor anyway.
    is_fetched_as_visitor = table["kind"] == "web" and "path" not in table
    if is_fetched_as_visitor or origin.lacks_links:
        return {}
    if not site.source_class:
        return {}

    local_site = LocalSite(site.source_class, site.settings)
    try:
        report = run_async(lambda: check_before_adding(local_site, origin.covering_ids))
    except SourceError as error:
        raise HubError(with_local_path(str(error), site)) from None
    except HubError:
        raise
    except Exception as error:  # A kind from another package may raise anything.
        raise HubError(f"it could not be read ({type(error).__name__}); check the source") from error
    if report.unreadable:
        raise HubError(_refusal_message(report, site))
    _show_report(report, owner)

    settings: dict[str, Any] = {}
    if report.timezone and _lacks_timezone(site, table):
        settings["timezone"] = report.timezone
        print_lines(f"Its pages show that its times are in {report.timezone}, so `timezone` is set to that.")
    shown_shortcodes = _ask_about_shortcodes(report.offers, owner)
    if shown_shortcodes:
        settings["shown_shortcodes"] = shown_shortcodes
    return settings


def _lacks_timezone(site: SiteConfig, table: Mapping[str, Any]) -> bool:
    """Return whether a site reads a database and has no time zone yet, from its settings table or a CMS preset."""
    settings = site.settings
    if not isinstance(settings, SqlSettings):
        return False
    preset_sets_zone = settings.stored_zone != settings.zone
    return "timezone" not in table and not preset_sets_zone


def _show_report(report: PrecheckReport, owner: TerminalOwner) -> None:
    """Print how many items a visitor could read, and warn of the items that could not be compared with their pages."""
    if not report.has_address:
        print_lines("Its address is not known, so none of its pages was opened as a visitor.")
    if report.compared:
        opened = format_count(report.opened, "item")
        print_lines(f"A visitor can read {report.compared} of the {opened} that were opened.")
    for detail, items in _group_by_detail(report.faults).items():
        # A detail may have advice after a semicolon, and this warning gives its own.
        reason, _, _ = detail.partition(";")
        owner.warn(
            f"could not compare {_describe_items(items)} with what a visitor sees, as the link {reason}; "
            "run `hex-site-hub doctor --visit` later"
        )
    for warning in report.warnings:
        owner.warn(warning)


def _ask_about_shortcodes(offers: Sequence[ShortcodeOffer], owner: TerminalOwner) -> list[str]:
    """Ask the owner which shortcodes' text to serve, and return the names of the accepted shortcodes.

    `offers` holds the CMS shortcodes whose text the site leaves out, although visitors see it on the web pages. With
    `--yes`, none is accepted, and the setting that would serve them is printed instead.
    """
    if not offers:
        return []
    if owner.is_unattended:
        for offer in offers:
            print_lines(_describe_offer(offer))
        names = [offer.name for offer in offers]
        print_lines(
            "To serve that text in every item, add this to the site's table:",
            f"  shown_shortcodes = {_toml_list(names)}",
        )
        return []

    accepted = []
    for offer in offers:
        if owner.agrees(f"{_describe_offer(offer)} Serve that shortcode's text in every item?"):
            accepted.append(offer.name)
    return accepted


def _describe_offer(offer: ShortcodeOffer) -> str:
    return f"A visitor sees the text of `{offer.name}` in {format_count(offer.pages, 'opened item')}."


def _refusal_message(report: PrecheckReport, site: SiteConfig) -> str:
    """Return the error message that names the items which a visitor cannot read, and says what the owner can do."""
    faults = report.unreadable
    opened = format_count(report.opened, "item")
    sentences = [f"a visitor cannot read {len(faults)} of the {opened} that were opened"]
    for detail, items in _group_by_detail(faults).items():
        finding = f"{_describe_items(items)}: the link {detail}"
        sentences.append(finding[0].upper() + finding[1:])

    shortcodes: set[str] = set()
    for _, fault in faults:
        shortcodes.update(fault.shortcodes)
    if shortcodes and isinstance(site.settings, ShortcodeSettings):
        setting = f"hidden_shortcodes = {_toml_list(sorted(shortcodes))}"
        sentences.append(f"If a shortcode hides the text, {_ADD_BY_HAND}, with {setting}")

    for item, fault in faults:
        advice = _advice_for_fault(item, fault, site)
        if advice not in sentences:
            sentences.append(advice)
    sentences.append(
        f"If all of it may be served, {_ADD_BY_HAND}; `hex-site-hub doctor --visit` then quotes what a page lacks"
    )
    return ". ".join(sentences)


def _advice_for_fault(item: ServedItem, fault: Fault, site: SiteConfig) -> str:
    """Return advice on an item that a visitor cannot read. The advice depends on the cause and the kind of source."""
    is_database = isinstance(site.settings, ShortcodeSettings)
    reads_local_path = isinstance(getattr(site.settings, "path", None), Path)
    is_local_copy = reads_local_path and item.type != "file"
    link_may_be_wrong = fault.cause in (FaultCause.ABSENT, FaultCause.OTHER_PAGE)
    may_be_unpublished = link_may_be_wrong or fault.cause is FaultCause.LACKS_TEXT

    if is_local_copy and may_be_unpublished:
        return (
            "The local copy may be ahead of the published site: publish it first, or add the site by its address. "
            "If the links are wrong, pass the right --base-url"
        )
    if is_database and link_may_be_wrong:
        return (
            "If the links are wrong, pass the right --base-url, which for your own tables may be a pattern such as "
            "https://example.com/posts/{slug}. If the items are private, write a `query` that leaves them out"
        )
    if link_may_be_wrong:
        return "If the links are wrong, pass the right --base-url; if the items are gone, take them out of the source"
    if is_database:
        return "To serve only what is public, add the site by its address, or write a `query` that leaves those out"
    return "To serve only what is public, take those items out of the source, or add the site by its address"


def _group_by_detail(faults: _ItemFaults) -> dict[str, list[ServedItem]]:
    """Group items by the description of their fault, such as "answers 404"."""
    items_by_detail = defaultdict(list)
    for item, fault in faults:
        items_by_detail[fault.detail].append(item)
    return items_by_detail


def _describe_items(items: Sequence[ServedItem]) -> str:
    """List items by id for a message, with links for the first few: "items 1 (URL), 2 (URL), 3 and 5 more"."""
    labels = []
    for position, item in enumerate(items[:_MAX_IDS_SHOWN]):
        if position < _MAX_LINKS_SHOWN:
            labels.append(f"{item.id} ({_link_without_signature(item)})")
        else:
            labels.append(item.id)
    noun = "item" if len(items) == 1 else "items"
    description = f"{noun} {', '.join(labels)}"
    omitted = len(items) - _MAX_IDS_SHOWN
    if omitted > 0:
        description += f" and {omitted} more"
    return description


def _link_without_signature(item: ServedItem) -> str:
    """Return an item's link in a form that is safe to print: a signed link loses its query string."""
    link = item.page_url or item.url
    if "signature" not in link.lower():
        return link
    unsigned_link, _, _ = link.partition("?")
    return unsigned_link


def _toml_list(names: Sequence[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
