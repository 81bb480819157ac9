"""The `Site` class, which answers search and read requests from a site's index or from its source."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio

from sitehub_core.index.cleanup import remove_unused_indexes, repeat_hourly
from sitehub_core.index.freshness import Freshness
from sitehub_core.index.store import DiskStore
from sitehub_core.index.tantivy.schema import digest
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import SourceError
from sitehub_core.model.requests import ReadRequest, SearchRequest, parse_since, parse_until
from sitehub_core.model.source import BaseSource, LiveSource
from sitehub_core.search.paging import build_page, section_for_fragment
from sitehub_core.search.query import Query, Synonyms, imply_type_words, parse_query, parse_wordings
from sitehub_core.search.ranking import SearchResults, is_at, run_search
from sitehub_core.search.retriever import Filters, Retriever, Search
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_core.search.typos import SiteSpellings, find_spellings, suspect_words
from sitehub_core.site.direct import DirectAccess, SourceReader
from sitehub_core.site.indexed import IndexedAccess
from sitehub_core.site.pictures import Pictures
from sitehub_core.site.served import Served
from sitehub_core.text.addresses import address_key, read_address

_THREADS = 2
"""The size of each site's own thread limit. Sites do not share one, so a slow site cannot block the others."""
_MAX_OBJECT_KEY_PARTS = 8


@dataclass(frozen=True, slots=True)
class SiteOptions:
    """The settings that all sites of one configuration share."""

    data_dir: Path
    max_stale_s: float = 86400
    synonyms: Synonyms = ()
    config: str = ""
    """The configuration file's path. With the site's code, it marks which index folders belong to this site."""


class Site:
    """A source with its index, ready to be searched and read."""

    def __init__(self, code: str, source: BaseSource[Any], options: SiteOptions) -> None:
        self.code = code
        self.source = source
        self.options = options
        self.name: str = source.settings.name or source.default_name
        self.pictures = Pictures(source)
        self.freshness: Freshness | None = None
        """Keeps the site's index up to date. None for a site that keeps no index."""
        owner = digest(f"{options.config}\0{code}")
        self._disk = DiskStore(options.data_dir, source.settings, owner, source.copies_key)
        source.copies_dir = self._disk.copies_folder
        self._threads = anyio.CapacityLimiter(_THREADS)

        reader = SourceReader(source, self._threads)
        self._access: DirectAccess | IndexedAccess
        if isinstance(source, LiveSource) and not source.keeps_index:
            self._access = DirectAccess(code, reader)
        else:
            source.cache_dir = self._disk.folder
            self.freshness = Freshness(code, source, self._disk, options.max_stale_s)
            self._access = IndexedAccess(self.freshness, reader, self._threads)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the site's background work for as long as the block lasts, and then close its connections."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.source.run)
                if self.freshness:
                    tasks.start_soon(self.freshness.run)
                else:
                    tasks.start_soon(repeat_hourly, self.remove_old_indexes)
                yield
                tasks.cancel_scope.cancel()
        finally:
            with anyio.move_on_after(1, shield=True):
                await self.source.aclose()
                await self.pictures.aclose()

    def epoch(self) -> int | None:
        """Return the site's epoch, or None if the site keeps no index.

        The epoch is the time, in nanoseconds, at which the index last changed or an item was last found gone.
        """
        if self.freshness is None:
            return None
        return self.freshness.peek_epoch()

    async def remove_old_indexes(self, *, at_once: bool = False) -> None:
        """Remove unused indexes from `data_dir`, for a site that keeps no index now but may have had one before."""
        self._disk.note_use_of_copies()
        await anyio.to_thread.run_sync(remove_unused_indexes, self._disk, at_once)

    async def search(
        self, request: SearchRequest, deadline: Deadline, synonyms: Synonyms = ()
    ) -> Served[SearchResults]:
        """Search the site. `synonyms` are the caller's, and add to the site's own."""

        def search_with(retriever: Retriever) -> SearchResults:
            return run_search(retriever, self._plan_search(request, synonyms))

        return await self._access.retrieve(search_with, deadline)

    async def spellings(self, keyword: str, deadline: Deadline, synonyms: Synonyms) -> SiteSpellings:
        """Return spelling corrections from this site's vocabulary, for the words of a keyword that may be typos."""

        def spell_with(retriever: Retriever) -> SiteSpellings:
            query = parse_query(keyword, self._with_own_synonyms(synonyms))
            suspects = [word.text for word in suspect_words(query)]
            return find_spellings(retriever.lexicon(suspects), query)

        served = await self._access.retrieve(spell_with, deadline)
        return served.value

    async def read(
        self, request: ReadRequest, deadline: Deadline, synonyms: Synonyms
    ) -> Served[dict[str, Any]]:
        """Return one page of an item's text. The request names the item by its id or by its URL."""
        address = read_address(request.item_id)
        item_id = request.item_id
        if address:
            item_id = await self._id_at(request.item_id, deadline)
        served = await self._access.document(item_id, deadline)
        document = served.value

        names_a_place = request.section or request.keyword or request.offset
        if address and not names_a_place:
            request = replace(request, section=section_for_fragment(address.fragment, document))

        def parse_keyword() -> Query:
            return parse_query(request.keyword, self._with_own_synonyms(synonyms))

        scorer = None
        if request.keyword:
            query = await anyio.to_thread.run_sync(
                parse_keyword, limiter=self._threads, abandon_on_cancel=True
            )
            scorer = await self._access.scorer(query)

        def cut_page() -> dict[str, Any]:
            return build_page(document, request, scorer or Scorer(parse_keyword(), TermStatistics(0, {})))

        page = await anyio.to_thread.run_sync(cut_page, limiter=self._threads, abandon_on_cancel=True)
        return Served(page, served.epoch, served.is_cacheable, served.stale)

    async def _id_at(self, address: str, deadline: Deadline) -> str:
        """Return the id of the item that has a URL.

        If none is found, return the URL unchanged, as it may be an id itself.
        """

        def find_with(retriever: Retriever) -> str:
            search = self._plan_search(SearchRequest(address, limit=1), ())
            documents, _ = retriever.addressed(search.address_keys, search)
            if documents and is_at(documents[0], search.address_keys):
                return documents[0].item_id
            return address

        with suppress(SourceError):
            served = await self._access.retrieve(find_with, deadline)
            return served.value
        return address

    def _with_own_synonyms(self, synonyms: Synonyms) -> Synonyms:
        return tuple(dict.fromkeys(self.options.synonyms + synonyms))

    def _plan_search(self, request: SearchRequest, synonyms: Synonyms) -> Search:
        """Parse a request's keyword, its rephrasings (`also`) and its filters. This blocks, so call it in a thread."""
        zone = self.source.settings.zone
        filters = Filters(request.tag, parse_since(request.since, zone), parse_until(request.until, zone))
        address = read_address(request.keyword)
        address_keys: tuple[str, ...] = ()
        if address:
            address_keys = (address.key, *self._object_keys_at(address.key))
        wordings = []
        if not (address and address.has_scheme):
            for query in parse_wordings(request.keyword, request.also, self._with_own_synonyms(synonyms)):
                wordings.append(imply_type_words(query, self.source.type_words))
        return Search(request, tuple(wordings), filters, address_keys, anyio.from_thread.check_cancelled)

    def _object_keys_at(self, wanted_key: str) -> list[str]:
        """Return the object-storage keys of the files whose download URL, once normalised, is `wanted_key`.

        The index holds a file's key, such as `tools/a.zip`, and not its URL, which is generated for each reply. So each
        suffix of the URL's path is tried as a key, and is kept if it generates that same URL.
        """
        parts = wanted_key.split("/")[1:][-_MAX_OBJECT_KEY_PARTS:]
        keys = []
        for start in range(len(parts)):
            object_key = "/".join(parts[start:])
            link = self.source.link(object_key)
            if address_key(link.url or "") == wanted_key:
                keys.append(f"/{object_key}")
        return keys
