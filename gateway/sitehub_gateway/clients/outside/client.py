"""The client for a server that knows nothing of this project, through the owner's mapping of its tools."""

from dataclasses import replace
from typing import Any

import anyio

from sitehub_core.content.reader import blocks, heading_sections
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.errors import RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.document import prepare
from sitehub_core.search.paging import page_of
from sitehub_core.search.query import parse_query
from sitehub_core.search.scoring import Scorer, Statistics
from sitehub_gateway.clients.outside.read import OutsideReader
from sitehub_gateway.clients.outside.replies import response_of
from sitehub_gateway.clients.outside.search import (
    MOST_HITS,
    HitList,
    OutsideSearcher,
    ToolFailedError,
    narrowed,
    result_of,
)
from sitehub_gateway.clients.outside.server import OutsideServer
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config.outside import OutsideSettings, SearchTool

_HITS_TO_FILTER = 50
_HITS_REMEMBERED = 500
SAMPLE_KEYWORDS = ("的", "a", "the", "test", "1", "")


class OutsideClient:
    """Searches and reads an outside server as a site."""

    def __init__(self, server: OutsideServer, settings: OutsideSettings, search: SearchTool) -> None:
        self._server, self._settings = server, settings
        self._searcher = OutsideSearcher(server, search, settings.zone)
        self._reader = (
            OutsideReader(server, settings.get, search.fields, settings.zone) if settings.get else None
        )
        # Many tools read the text alone, so an item's title and link are known only from its hit.
        self._recent: dict[str, Item] = {}

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        if not request.keyword:
            return SiteResponse(results=[], summary={"items": None, "updated_at": None})
        if request.offset >= MOST_HITS:
            raise RequestError(f"this site is read to its first {MOST_HITS} hits; lower offset, or add words")
        end, filtering = request.offset + request.limit, request.is_filtered or request.by_date
        count = _HITS_TO_FILTER if filtering else min(end, MOST_HITS)
        found = await self._searcher.find(request.keyword, count, call)
        mapping = self._searcher.settings
        items = narrowed(found.items, request, mapping.fields, self._settings.zone)
        summary: dict[str, Any] = {"matches": len(items)}
        if found.listed >= (count if mapping.limit else MOST_HITS + 1):
            summary["note"] = f"only its first {min(found.listed, MOST_HITS)} hits were looked at"
        if found.skipped:
            summary["skipped"] = found.skipped
        page = items[request.offset : end]
        self._remember(page)
        results = await anyio.to_thread.run_sync(self._results, page, request, call, abandon_on_cancel=True)
        return response_of(results, summary, found.notices)

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        if not self._reader:
            raise RequestError(
                "this site can be searched but not read, as it has no `get`; use the result's url"
            )
        item, notices = await self._reader.load(request.item_id, call)
        if hit := self._recent.get(item.id):
            known = ("title", "url", "updated_at", "tags")
            item = replace(item, **{key: getattr(item, key) or getattr(hit, key) for key in known})
        page = await anyio.to_thread.run_sync(self._page, item, request, call, abandon_on_cancel=True)
        return response_of([page], {}, notices)

    async def status(self, call: CallMeta) -> SiteStatus:
        await self._server.list_tools()
        problems = []
        for binding in filter(None, (self._searcher.binding, self._reader.binding if self._reader else None)):
            try:
                await self._server.schema_of(binding)
            except SourceError as error:
                problems.append(str(error))
        if problems:
            raise SourceError("; ".join(problems))
        warnings = await self._try_a_sample(call) if call.diagnose else []
        return SiteStatus(type=self._settings.type, state="ready", warnings=warnings)

    async def probe(self, call: CallMeta) -> None:
        await self._server.list_tools()

    async def _try_a_sample(self, call: CallMeta) -> list[str]:
        """Fields can be checked only against a real hit. Returns warnings, and raises what is wrong."""
        found = await self._sample(call)
        problems = [notice["error"] for notice in found.notices if not notice.get("stale")]
        if problems:
            raise SourceError("; ".join(problems))
        if not found.items:
            return [
                "its fields are unchecked, as nothing was found; set search.sample to a word that it knows"
            ]
        return await self._reader.absent_fields(found.items[0].id, call) if self._reader else []

    async def _sample(self, call: CallMeta) -> HitList:
        chosen, answered, failure = self._searcher.settings.sample, None, None
        for keyword in [chosen] if chosen else SAMPLE_KEYWORDS:
            try:
                answered = await self._searcher.find(keyword, 10, call)
            except ToolFailedError as error:  # It may refuse just this keyword, as too short.
                failure = failure or error
                continue
            if answered.items or answered.notices:
                break
        if not answered:
            raise failure or SourceError("its search gave no answer")
        return answered

    def _remember(self, items: list[Item]) -> None:
        for item in items:
            self._recent.pop(item.id, None)
            self._recent[item.id] = replace(item, summary="")
        for item_id in list(self._recent)[:-_HITS_REMEMBERED]:
            del self._recent[item_id]

    def _results(self, items: list[Item], request: SearchRequest, call: CallMeta) -> list[dict[str, Any]]:
        query = parse_query(request.keyword, call.synonyms)
        return [self._labelled(result_of(item, query, self._settings.zone)) for item in items]

    def _page(self, item: Item, request: ReadRequest, call: CallMeta) -> dict[str, Any]:
        content = visible_text(item.content, "auto", Rules()).markdown
        # An outside site's anchors are unknown, and a guessed one would make a wrong link.
        sections = tuple(replace(section, anchor="") for section in heading_sections(blocks(content)))
        title = item.title or next((section.heading for section in sections if section.level == 1), item.id)
        document = prepare(
            replace(item, title=title, content=content, sections=sections), self._settings.zone
        )
        query = parse_query(request.keyword, call.synonyms)
        return self._labelled(page_of(document, request, Scorer(query, Statistics(0, {}))))

    def _labelled(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {"site": "", "type": self._settings.type or "item"} | fields
