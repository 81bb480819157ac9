"""Looking at a site's pages before it is added, and telling the owner what a visitor found."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.discovery.sql.proposal import lacks_links
from sitehub_core.discovery.visit.faults import Cause, Fault
from sitehub_core.discovery.visit.inspection import ServedItem
from sitehub_core.discovery.visit.local import LocalSite
from sitehub_core.discovery.visit.look import Look, look_at
from sitehub_core.discovery.visit.offers import Offer
from sitehub_core.model.errors import HubError, SourceError
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.text.words import counted
from sitehub_gateway.cli.adding.owner import TerminalOwner, say
from sitehub_gateway.cli.locations import with_unread_path
from sitehub_gateway.cli.session import run
from sitehub_gateway.config import SiteConfig

_Faults = Sequence[tuple[ServedItem, Fault]]

_ITEMS_NAMED = 10
_LINKS_SHOWN = 2
_BY_HAND = "put the table above in the settings file yourself"


def look_before_adding(
    site: SiteConfig, table: Mapping[str, Any], covering_ids: Sequence[str], owner: TerminalOwner
) -> dict[str, Any]:
    """Open the site's pages as a visitor, and return the settings that they call for.

    Raises `HubError` if a visitor cannot read an item. No text of an item is printed, since it may be private.
    """
    is_read_as_a_visitor = table["kind"] == "web" and "path" not in table
    if is_read_as_a_visitor or lacks_links(table) or not site.source_class:
        return {}
    local = LocalSite(site.source_class, site.settings)
    try:
        look = run(lambda: look_at(local, covering_ids))
    except SourceError as error:
        raise HubError(with_unread_path(str(error), site)) from None
    except HubError:
        raise
    except Exception as error:  # A kind from another package may raise anything.
        raise HubError(f"it could not be read ({type(error).__name__}); check the source") from error
    if look.unreadable:
        raise HubError(_refusal(look, site))
    _report(look, owner)

    settings: dict[str, Any] = {}
    if look.timezone and _zone_is_open(site, table):
        settings["timezone"] = look.timezone
        say(f"Its pages show that its times are in {look.timezone}, so `timezone` is set to that.")
    if accepted := _accepted(look.offers, owner):
        settings["shown_shortcodes"] = accepted
    return settings


def _zone_is_open(site: SiteConfig, table: Mapping[str, Any]) -> bool:
    """Whether it is a database whose time zone no proposal and no preset has named."""
    settings = site.settings
    if not isinstance(settings, SqlSettings):
        return False
    return "timezone" not in table and settings.stored_zone == settings.zone


def _report(look: Look, owner: TerminalOwner) -> None:
    if not look.has_address:
        say("Its address is not known, so none of its pages was opened as a visitor.")
    if look.compared:
        say(f"A visitor can read {look.compared} of the {counted(look.opened, 'item')} that were opened.")
    for detail, items in _by_detail(look.faults).items():
        reason = detail.partition(";")[0]
        owner.warn(
            f"could not compare {_named(items)} with what a visitor sees, as the link {reason}; "
            "run `hex-site-hub doctor --visit` later"
        )
    for warning in look.warnings:
        owner.warn(warning)


def _accepted(offers: Sequence[Offer], owner: TerminalOwner) -> list[str]:
    accepted = []
    for offer in offers:
        seen = f"A visitor sees the text of `{offer.name}` in {counted(offer.pages, 'opened item')}."
        if owner.agrees(f"{seen} Serve that shortcode's text in every item?"):
            accepted.append(offer.name)
        elif owner.is_unattended:
            say(seen)
    if offers and owner.is_unattended:
        names = _as_list([offer.name for offer in offers])
        say(
            "To serve that text in every item, add this to the site's table:", f"  shown_shortcodes = {names}"
        )
    return accepted


def _refusal(look: Look, site: SiteConfig) -> str:
    faults = look.unreadable
    found = [f"{_named(items)}: the link {detail}" for detail, items in _by_detail(faults).items()]
    steps = list(dict.fromkeys(_next_step(item, fault, site) for item, fault in faults))
    shortcodes = sorted({name for _, fault in faults for name in fault.shortcodes})
    if shortcodes and isinstance(site.settings, ShortcodeSettings):
        line = f"hidden_shortcodes = {_as_list(shortcodes)}"
        steps.insert(0, f"If a shortcode hides the text, {_BY_HAND}, with {line}")
    sentences = [
        f"a visitor cannot read {len(faults)} of the {counted(look.opened, 'item')} that were opened",
        *(each[0].upper() + each[1:] for each in found),
        *steps,
        f"If all of it may be served, {_BY_HAND}; `hex-site-hub doctor --visit` then quotes what a page lacks",
    ]
    return ". ".join(sentences)


def _next_step(item: ServedItem, fault: Fault, site: SiteConfig) -> str:
    is_database = isinstance(site.settings, ShortcodeSettings)
    is_local_copy = item.type != "file" and isinstance(getattr(site.settings, "path", None), Path)
    link_may_be_wrong = fault.cause in (Cause.ABSENT, Cause.OTHER_PAGE)
    if is_local_copy and (link_may_be_wrong or fault.cause is Cause.LACKS_TEXT):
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


def _by_detail(faults: _Faults) -> dict[str, list[ServedItem]]:
    grouped = defaultdict(list)
    for item, fault in faults:
        grouped[fault.detail].append(item)
    return grouped


def _named(items: Sequence[ServedItem]) -> str:
    """The items' ids, and the first ones' links. A signed link is shown without its signature."""
    names = [item.id for item in items[:_ITEMS_NAMED]]
    for place, item in enumerate(items[:_LINKS_SHOWN]):
        link = item.page_url or item.url
        is_signed = "signature" in link.lower()
        names[place] += f" ({link.partition('?')[0] if is_signed else link})"
    more = f" and {len(items) - _ITEMS_NAMED} more" if len(items) > _ITEMS_NAMED else ""
    noun = "item" if len(items) == 1 else "items"
    return f"{noun} {', '.join(names)}{more}"


def _as_list(names: Sequence[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
