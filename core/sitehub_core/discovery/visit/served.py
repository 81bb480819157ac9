"""Reading a site through its two tools, as a model would."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import anyio

from sitehub_core.content.inline import PLACEHOLDER
from sitehub_core.discovery.visit.inspection import MAX_COMPARED_CHARS, ServedItem
from sitehub_core.discovery.visit.passages import shortcodes_in
from sitehub_core.discovery.visit.sample import (
    HIDING_WORDS,
    SAMPLE_SIZE,
    Prospect,
    Survey,
    folder_of,
    hiding_words,
)
from sitehub_core.model.errors import HubError
from sitehub_core.model.limits import MAX_OFFSET, MAX_PAGE_CHARS, MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta

Result = dict[str, Any]

_MOST_ANCHORS = 12


class _Response(Protocol):
    @property
    def results(self) -> list[Result]: ...


class _Outcome(Protocol):
    @property
    def response(self) -> _Response | None: ...

    @property
    def error(self) -> HubError | None: ...


class ServedSite(Protocol):
    """A site as a gateway calls it, wherever it runs."""

    async def search(self, request: SearchRequest, caller: CallMeta) -> _Outcome: ...

    async def read(self, request: ReadRequest, caller: CallMeta) -> _Outcome: ...


async def survey_listing(site: ServedSite, may_open: Callable[[str], bool], seconds: float) -> Survey:
    """Survey the items that a listing reaches. Of a large site, as many are read as the time allows."""
    linked = [result for result in await _listed(site) if result["url"]]
    prospects = [_prospect(result) for result in linked if may_open(result["url"])]
    if len(prospects) > SAMPLE_SIZE:
        with anyio.move_on_after(seconds):
            for place, prospect in enumerate(prospects):
                with suppress(HubError):
                    prospects[place] = _with_signs(prospect, (await read_item(site, prospect.id)).content)
    return Survey(prospects, elsewhere=len(linked) - len(prospects))


async def read_item(site: ServedSite, item_id: str) -> ServedItem:
    """The item as it is served. A long text is read only a little past what is compared."""
    first = page = await _read(site, ReadRequest(item_id, MAX_PAGE_CHARS))
    content = page["content"]
    while "next_offset" in page and len(content) <= MAX_COMPARED_CHARS:
        page = await _read(site, ReadRequest(item_id, MAX_PAGE_CHARS, page["next_offset"]))
        content += page["content"]
    return ServedItem(
        id=item_id,
        type=first["type"],
        title=first["title"],
        url=first["url"] or "",
        content=content,
        page_url=first.get("page_url", ""),
    )


async def section_links(site: ServedSite, item_id: str) -> list[str]:
    """The links of its sections. Headings with punctuation come first, since their anchors go wrong most."""
    outline = (await _read(site, ReadRequest(item_id, max_len=1))).get("outline", [])
    headings = sorted(outline, key=str.isalnum)[:_MOST_ANCHORS]
    sections = [await _read(site, ReadRequest(item_id, max_len=1, section=heading)) for heading in headings]
    return [section["url"] for section in sections if section["url"]]


async def _listed(site: ServedSite) -> list[Result]:
    """The newest items. If the site has more than a listing reaches, first those that speak of hiding."""
    newest: list[Result] = []
    for offset in range(0, MAX_OFFSET + 1, MAX_RESULTS):
        page = await _found(site, SearchRequest(limit=MAX_RESULTS, offset=offset))
        newest += page
        if len(page) < MAX_RESULTS:
            break
    else:
        for word in HIDING_WORDS:
            newest[:0] = await _found(site, SearchRequest(word, limit=MAX_RESULTS))
    return list({result["id"]: result for result in newest}.values())


def _prospect(result: Result) -> Prospect:
    groups = folder_of(result["id"])
    if "category" in result:
        groups.append(str(result["category"]))
    return Prospect(result["id"], result["url"], frozenset(groups), tags=frozenset(result.get("tags", ())))


def _with_signs(prospect: Prospect, content: str) -> Prospect:
    shortcodes = shortcodes_in(content)
    if PLACEHOLDER in content:
        shortcodes.add(PLACEHOLDER)
    return replace(prospect, shortcodes=frozenset(shortcodes), words=hiding_words(content))


async def _found(site: ServedSite, request: SearchRequest) -> list[Result]:
    outcome = await site.search(request, CallMeta())
    if not outcome.response:
        raise HubError(f"listing its items failed: {outcome.error}")
    return outcome.response.results


async def _read(site: ServedSite, request: ReadRequest) -> Result:
    outcome = await site.read(request, CallMeta())
    if not outcome.response:
        raise HubError(str(outcome.error))
    return outcome.response.results[0]
