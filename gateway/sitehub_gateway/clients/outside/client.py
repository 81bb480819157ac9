"""The client for a third-party MCP server. The site's `search` and `get` settings say which of its tools to call."""

from dataclasses import replace
from typing import Any

import anyio

from sitehub_core.content.markdown_blocks import heading_sections, read_blocks
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.errors import NoQuestionsError, RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.requests import CONTENTS_ID, ReadRequest, SearchRequest
from sitehub_core.model.source import QUESTION_TYPE
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.document import prepare
from sitehub_core.search.paging import build_page
from sitehub_core.search.query import parse_query
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_gateway.clients.outside.hits import filter_and_sort, search_result
from sitehub_gateway.clients.outside.read import OutsideReader
from sitehub_gateway.clients.outside.replies import site_response
from sitehub_gateway.clients.outside.search import MAX_HITS, HitList, OutsideSearcher, ToolFailedError
from sitehub_gateway.clients.outside.server import OutsideServer
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config.outside import OutsideSettings, SearchTool

SAMPLE_KEYWORDS = ("的", "a", "the", "test", "1", "")
"""The common words with which `doctor` looks for a hit, if `search.sample` is not set."""

_SAMPLE_HITS = 10
_HITS_TO_FILTER = 50
"""How many hits to request when the gateway must filter or sort them, for `tag`, `since`, `until` or `sort`."""
_MAX_RECENT_HITS = 500


class OutsideClient:
    """Searches and reads an outside server as a site."""

    def __init__(self, server: OutsideServer, settings: OutsideSettings, search_tool: SearchTool) -> None:
        self._server = server
        self._settings = settings
        self._search_tool = search_tool
        self._searcher = OutsideSearcher(server, search_tool, settings.zone)
        self._reader: OutsideReader | None = None
        if settings.get:
            self._reader = OutsideReader(server, settings.get, search_tool.fields, settings.zone)
        self._recent_hits: dict[str, Item] = {}
        """Recent search hits by id, oldest first. They supply the title and URL when a read tool returns only text."""

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        """Search the server, and apply the request's filters, order and offset to its hits."""
        self._refuse_unsupported(request)
        if not request.keyword:
            return SiteResponse(results=[], summary={"items": None, "updated_at": None})
        if request.offset >= MAX_HITS:
            raise RequestError(f"this site is read to its first {MAX_HITS} hits; lower offset, or add words")

        end = request.offset + request.limit
        limit = min(end, MAX_HITS)
        if request.is_filtered or request.by_date:
            limit = _HITS_TO_FILTER
        hits = await self._searcher.search(request.keyword, limit, call)
        items = filter_and_sort(hits.items, request, self._search_tool.fields, self._settings.zone)

        summary: dict[str, Any] = {"matches": len(items)}
        notes = []
        if self._may_have_more(hits, limit):
            notes.append(f"only its first {min(hits.received, MAX_HITS)} hits were looked at")
        if request.also:
            notes.append("it was searched by keyword alone, without also")
        if notes:
            summary["note"] = "; ".join(notes)
        if hits.skipped:
            summary["skipped"] = hits.skipped

        shown = items[request.offset : end]
        self._remember_hits(shown)
        results = await anyio.to_thread.run_sync(self._results, shown, request, call, abandon_on_cancel=True)
        return site_response(results, summary, hits.notices)

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        """Fetch a whole item from the server, and return the part of its text that the request asks for."""
        if request.item_id == CONTENTS_ID and CONTENTS_ID not in self._recent_hits:
            raise RequestError("this site is an outside server, which cannot list its contents; search it")
        if not self._reader:
            raise RequestError(
                "this site can be searched but not read, as it has no `get`; use the result's url"
            )
        item, notices = await self._reader.load(request.item_id, call)
        item = self._fill_from_recent_hit(item)
        page = await anyio.to_thread.run_sync(self._page, item, request, call, abandon_on_cancel=True)
        return site_response([page], {}, notices)

    async def status(self, call: CallMeta) -> SiteStatus:
        """Check that the server has the tools and arguments that the settings name, and return its status.

        With `call.diagnose`, also try a search and a read.
        """
        await self._server.list_tools()
        bindings = [self._searcher.binding]
        if self._reader:
            bindings.append(self._reader.binding)
        problems = []
        for binding in bindings:
            try:
                await self._server.checked_schema(binding)
            except SourceError as error:
                problems.append(str(error))
        if problems:
            raise SourceError("; ".join(problems))
        warnings = await self._check_fields(call) if call.diagnose else []
        return SiteStatus(type=self._settings.type, state="ready", warnings=warnings)

    async def probe(self, call: CallMeta) -> None:
        """Show that the server answers, by listing its tools."""
        await self._server.list_tools()

    def _refuse_unsupported(self, request: SearchRequest) -> None:
        """Raise `RequestError` for an argument that needs more than the titles and summaries of the server's hits."""
        if request.state and self._settings.type != QUESTION_TYPE:
            raise NoQuestionsError("this site is an outside server, which cannot be searched by state")
        unsupported = [name for name in ("like", "without", "state", "count_by") if getattr(request, name)]
        if request.lists_addresses:
            unsupported.append("several addresses")
        if unsupported:
            raise RequestError(
                f"this site is an outside server, which does not take {' or '.join(unsupported)}; "
                "search it by keyword alone"
            )

    def _may_have_more(self, hits: HitList, limit: int) -> bool:
        """Return whether the server may have more hits than the gateway received and looked at."""
        if self._search_tool.limit:
            return hits.received >= limit
        return hits.received > MAX_HITS

    async def _check_fields(self, call: CallMeta) -> list[str]:
        """Run a sample search and read its first hit, to check that the replies have the configured fields.

        Return warnings for minor problems, and raise `SourceError` for the others.
        """
        hits = await self._search_for_sample(call)
        problems = [notice["error"] for notice in hits.notices if not notice.get("stale")]
        if problems:
            raise SourceError("; ".join(problems))
        if not hits.items:
            return [
                "its fields are unchecked, as nothing was found; set search.sample to a word that it knows"
            ]
        if not self._reader:
            return []
        return await self._reader.check_fields(hits.items[0].id, call)

    async def _search_for_sample(self, call: CallMeta) -> HitList:
        """Search for `search.sample`, or else for common words until one of them finds something."""
        sample = self._search_tool.sample
        keywords = (sample,) if sample else SAMPLE_KEYWORDS
        hits = None
        failures = []
        for keyword in keywords:
            try:
                hits = await self._searcher.search(keyword, _SAMPLE_HITS, call)
            except ToolFailedError as error:  # The server may refuse just this keyword, as too short.
                failures.append(error)
                continue
            if hits.items or hits.notices:
                break
        if hits is None:
            raise failures[0]
        return hits

    def _remember_hits(self, items: list[Item]) -> None:
        for item in items:
            self._recent_hits.pop(item.id, None)
            self._recent_hits[item.id] = replace(item, summary="")
        while len(self._recent_hits) > _MAX_RECENT_HITS:
            oldest_id = next(iter(self._recent_hits))
            del self._recent_hits[oldest_id]

    def _fill_from_recent_hit(self, item: Item) -> Item:
        hit = self._recent_hits.get(item.id)
        if not hit:
            return item
        return replace(
            item,
            title=item.title or hit.title,
            url=item.url or hit.url,
            updated_at=item.updated_at or hit.updated_at,
            tags=item.tags or hit.tags,
        )

    def _results(self, items: list[Item], request: SearchRequest, call: CallMeta) -> list[dict[str, Any]]:
        """Return items as search results. This blocks, so it runs in a thread."""
        query = parse_query(request.keyword, call.synonyms)
        results = [search_result(item, query, self._settings.zone) for item in items]
        return [self._with_site_and_type(result) for result in results]

    def _page(self, item: Item, request: ReadRequest, call: CallMeta) -> dict[str, Any]:
        """Return the part of an item's text that a read asks for, as a reply. This blocks, so it runs in a thread."""
        content = visible_text(item.content, "auto", Rules()).markdown
        # An outside site's anchors are unknown, and a guessed one would make a wrong link.
        sections = tuple(replace(section, anchor="") for section in heading_sections(read_blocks(content)))
        top_headings = (section.heading for section in sections if section.level == 1)
        title = item.title or next(top_headings, item.id)
        item = replace(item, title=title, content=content, sections=sections)

        document = prepare(item, self._settings.zone)
        scorer = Scorer(parse_query(request.keyword, call.synonyms), TermStatistics(0, {}))
        return self._with_site_and_type(build_page(document, request, scorer))

    def _with_site_and_type(self, result: dict[str, Any]) -> dict[str, Any]:
        """Put the keys `site` and `type` first in a result. The hub fills in the site's code."""
        return {"site": "", "type": self._settings.type or "item"} | result
