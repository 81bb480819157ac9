"""Read a site's items through its search and read tools, as an AI assistant would. This works for remote sites too."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import anyio

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.discovery.visit.inspection import MAX_COMPARED_CHARS, ServedItem
from sitehub_core.discovery.visit.sample import (
    SAMPLE_SIZE,
    WARNING_WORDS,
    Inventory,
    ItemProfile,
    find_warning_words,
    folder_groups,
)
from sitehub_core.discovery.visit.text_comparison import find_paired_shortcodes
from sitehub_core.model.errors import HubError
from sitehub_core.model.limits import MAX_OFFSET, MAX_PAGE_CHARS, MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta

_JsonObject = dict[str, Any]

_MAX_ANCHORS_CHECKED = 12


class _ToolResponse(Protocol):
    """The reply of a site's search tool or read tool."""

    @property
    def results(self) -> list[_JsonObject]: ...


class _ToolOutcome(Protocol):
    """The outcome of calling one of a site's tools: either a reply or an error."""

    @property
    def response(self) -> _ToolResponse | None: ...

    @property
    def error(self) -> HubError | None: ...


class ServedSite(Protocol):
    """The interface through which a gateway searches and reads one site, whether the site is local or remote."""

    async def search(self, request: SearchRequest, caller: CallMeta) -> _ToolOutcome: ...

    async def read(self, request: ReadRequest, caller: CallMeta) -> _ToolOutcome: ...


async def inventory_from_tools(
    site: ServedSite, may_open: Callable[[str], bool], seconds: float
) -> Inventory:
    """List the items whose URLs pass `may_open`, by paging through a site's search tool.

    If there are too many to open them all, their texts are read for up to `seconds`, so that the sample of pages to
    open can cover different kinds of content.
    """
    linked_results = [result for result in await _list_items(site) if result["url"]]
    profiles = [_profile_from_result(result) for result in linked_results if may_open(result["url"])]
    if len(profiles) > SAMPLE_SIZE:
        with anyio.move_on_after(seconds):
            for index, profile in enumerate(profiles):
                with suppress(HubError):
                    item = await read_item(site, profile.id)
                    profiles[index] = _add_text_features(profile, item.content)
    return Inventory(profiles, offsite_count=len(linked_results) - len(profiles))


async def read_item(site: ServedSite, item_id: str) -> ServedItem:
    """Read one item through a site's read tool. Of a very long text, only the part that will be compared is read."""
    first_page = await _read(site, ReadRequest(item_id, MAX_PAGE_CHARS))
    content = first_page["content"]
    page = first_page
    while "next_offset" in page and len(content) <= MAX_COMPARED_CHARS:
        page = await _read(site, ReadRequest(item_id, MAX_PAGE_CHARS, page["next_offset"]))
        content += page["content"]
    return ServedItem(
        id=item_id,
        type=first_page["type"],
        title=first_page["title"],
        url=first_page["url"] or "",
        content=content,
        page_url=first_page.get("page_url", ""),
    )


async def section_links(site: ServedSite, item_id: str) -> list[str]:
    """Return the URLs, with their `#anchor`, that the hub gives for up to 12 sections of an item."""
    result = await _read(site, ReadRequest(item_id, max_len=1))
    # Headings with punctuation or spaces come first, since their anchors are the most likely to be wrong.
    headings = sorted(result.get("outline", []), key=str.isalnum)
    links = []
    for heading in headings[:_MAX_ANCHORS_CHECKED]:
        section = await _read(site, ReadRequest(item_id, max_len=1, section=heading))
        if section["url"]:
            links.append(section["url"])
    return links


async def _list_items(site: ServedSite) -> list[_JsonObject]:
    """Return search results for a site's newest items, as far as its search tool can page (1,020 items).

    If the site has more items, also search for words such as "password". Those results are put first, since their items
    may hide text.
    """
    results: list[_JsonObject] = []
    reached_end = False
    for offset in range(0, MAX_OFFSET + 1, MAX_RESULTS):
        page = await _search(site, SearchRequest(limit=MAX_RESULTS, offset=offset))
        results += page
        reached_end = len(page) < MAX_RESULTS
        if reached_end:
            break

    if not reached_end:
        for word in WARNING_WORDS:
            hits = await _search(site, SearchRequest(word, limit=MAX_RESULTS))
            results = hits + results
    results_by_id = {result["id"]: result for result in results}
    return list(results_by_id.values())


def _profile_from_result(result: _JsonObject) -> ItemProfile:
    groups = folder_groups(result["id"])
    if "category" in result:
        groups.append(str(result["category"]))
    return ItemProfile(result["id"], result["url"], frozenset(groups), tags=frozenset(result.get("tags", ())))


def _add_text_features(profile: ItemProfile, content: str) -> ItemProfile:
    """Return a copy of `profile` with two features of the item's text filled in.

    They are the shortcodes that the text uses, and its words, such as "password", that suggest hidden content.
    """
    shortcodes = find_paired_shortcodes(content)
    if PLACEHOLDER in content:  # It stands for a shortcode whose text was withheld.
        shortcodes.add(PLACEHOLDER)
    return replace(profile, shortcodes=frozenset(shortcodes), warning_words=find_warning_words(content))


async def _search(site: ServedSite, request: SearchRequest) -> list[_JsonObject]:
    outcome = await site.search(request, CallMeta())
    if not outcome.response:
        raise HubError(f"listing its items failed: {outcome.error}")
    return outcome.response.results


async def _read(site: ServedSite, request: ReadRequest) -> _JsonObject:
    outcome = await site.read(request, CallMeta())
    if not outcome.response:
        raise HubError(str(outcome.error))
    return outcome.response.results[0]
