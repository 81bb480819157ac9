"""The `Site` class, which answers search and read requests from a site's index or from its source."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from sitehub_core.index.cleanup import remove_unused_indexes, repeat_hourly
from sitehub_core.index.freshness import Freshness
from sitehub_core.index.shared_thread import check_cancelled
from sitehub_core.index.store import DiskStore, owner_id
from sitehub_core.model.address_lists import address_readings
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import NoQuestionsError, SourceError
from sitehub_core.model.requests import (
    CONTENTS_ID,
    ReadRequest,
    SearchRequest,
    Subject,
    parse_since,
    parse_until,
)
from sitehub_core.model.source import QUESTION_TYPE, BaseSource, LiveSource
from sitehub_core.search.by_address import choose_readings
from sitehub_core.search.contents import contents_item
from sitehub_core.search.document import Document, parse, prepare
from sitehub_core.search.paging import build_page, section_for_fragment
from sitehub_core.search.query import (
    Query,
    Synonyms,
    imply_type_words,
    parse_excluded,
    parse_query,
    parse_wordings,
)
from sitehub_core.search.results import SearchResults
from sitehub_core.search.retriever import AddressQuery, Filters, Retriever, Search
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_core.search.site_search import run_search
from sitehub_core.search.subjects import subjects_of_item
from sitehub_core.search.typos import SiteSpellings, find_spellings, suspect_words
from sitehub_core.site.direct import DirectAccess, SourceReader, not_found
from sitehub_core.site.indexed import IndexedAccess
from sitehub_core.site.pictures import Pictures
from sitehub_core.site.served import Served
from sitehub_core.text.addresses import address_key, exact_key, read_address
from sitehub_core.text.own_prefixes import own_prefix, own_prefixes

_THREADS = 2
"""How many blocking jobs a site runs at once. Each site has its own limit, so a slow one cannot block the others."""
_MAX_OBJECT_KEY_PARTS = 8


@dataclass(frozen=True, slots=True)
class SiteOptions:
    """The settings that all sites of one configuration share."""

    data_dir: Path
    max_stale_s: float = 86400
    synonyms: Synonyms = ()
    config: str = ""
    """The configuration file's path. With the site's code, it marks which index folders belong to this site."""


class ItemSubjects(NamedTuple):
    """An item's result fields, such as its id and title, and what it is about."""

    card: dict[str, Any]
    subjects: tuple[Subject, ...]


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
        owner = owner_id(options.config, code)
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
            self._access = IndexedAccess(self.freshness, reader)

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
        if request.state and self.source.content_type != QUESTION_TYPE:
            raise NoQuestionsError("this site has no questions, so state does not apply to it")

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
        """Return one page of an item's text, or of the site's contents. The request names the item by id or by URL."""
        if request.item_id == CONTENTS_ID:
            request = replace(request, section=request.section.strip("/"))
            served = await self._contents(deadline, is_searched=bool(request.keyword))
        else:
            served = await self._access.document(await self._id_of(request.item_id, deadline), deadline)
        document = served.value

        names_a_place = request.section or request.keyword or request.offset
        if not names_a_place:
            request = replace(request, section=_section_at_address(request.item_id, document))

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
        return Served(page, served.epoch, served.is_cacheable, served.stale, served.problems)

    async def subjects(
        self, id_or_address: str, deadline: Deadline, *, index_only: bool
    ) -> Served[ItemSubjects]:
        """Return what an item is about, for a search with `like`. Unless `index_only`, the source is asked too."""
        item_id = await self._id_of(id_or_address, deadline)
        from_source: Document | None = None

        def describe_with(retriever: Retriever) -> ItemSubjects | None:
            # The index's copy is preferred, since it knows which of its text is the site's boilerplate.
            document = from_source or retriever.document(item_id)
            if document is None:
                return None
            section = _section_at_address(id_or_address, document)
            return ItemSubjects(
                document.readable.card, subjects_of_item(document, retriever.statistics, section)
            )

        served = await self._access.retrieve(describe_with, deadline)
        if served.value is None and index_only:
            raise not_found(item_id, None)
        if served.value is None:
            from_source = (await self._access.document(item_id, deadline)).value
            served = replace(await self._access.retrieve(describe_with, deadline), is_cacheable=False)
        assert served.value
        return Served(served.value, served.epoch, served.is_cacheable, served.stale)

    async def own_prefixes(self, deadline: Deadline) -> list[str]:
        """Return how the site's own addresses start, judging by its settings and by the addresses of its items."""
        # What the owner writes is on the owner's hosts. Any other kind of site may list other people's things.
        is_catalogue = self.source.draft_kind is None

        def count_with(retriever: Retriever) -> list[str]:
            return own_prefixes(retriever.address_keys(), is_catalogue=is_catalogue)

        prefixes = (await self._access.retrieve(count_with, deadline)).value
        with suppress(SourceError):  # Only a database that is down fails here, and its index has answered.
            prefixes += [own_prefix(address_key(home)) for home in await self.source.homes() if home]
        return list(dict.fromkeys(filter(None, prefixes)))

    async def _contents(self, deadline: Deadline, *, is_searched: bool) -> Served[Document]:
        """Return the site's list of contents as a document. Its lines are tokenised only if it `is_searched`."""

        def list_with(retriever: Retriever) -> Document:
            item = contents_item(self.name, retriever.contents(), self.source.folder_of)
            blocks = parse(item) if is_searched else []
            return prepare(item, self.source.settings.zone, blocks=blocks)

        return await self._access.retrieve(list_with, deadline)

    async def _id_of(self, id_or_address: str, deadline: Deadline) -> str:
        """Return the id of the item that has a URL. Any other text is returned unchanged, as it may be an id itself."""
        if not read_address(id_or_address):
            return id_or_address

        def find_with(retriever: Retriever) -> str:
            search = self._plan_search(SearchRequest(id_or_address, limit=1), ())
            found = retriever.addressed(choose_readings(retriever, search))
            if found.at:
                return found.at[0].item_id
            return id_or_address

        with suppress(SourceError):
            served = await self._access.retrieve(find_with, deadline)
            return served.value
        return id_or_address

    def _with_own_synonyms(self, synonyms: Synonyms) -> Synonyms:
        return tuple(dict.fromkeys(self.options.synonyms + synonyms))

    def _plan_search(self, request: SearchRequest, synonyms: Synonyms) -> Search:
        """Parse a request's keyword, its rephrasings (`also`) and its filters. This blocks, so call it in a thread."""
        zone = self.source.settings.zone
        synonyms = self._with_own_synonyms(synonyms)
        filters = Filters(
            tag=request.tag,
            since=parse_since(request.since, zone),
            until=parse_until(request.until, zone),
            state=request.state,
            without=tuple(parse_excluded(text, synonyms) for text in request.without),
        )
        wordings = [
            imply_type_words(query, self.source.type_words)
            for query in parse_wordings(request.wordings, synonyms)
        ]
        addresses = tuple(self._plan_addresses(request.addresses))
        return Search(request, tuple(wordings), filters, addresses, check_cancelled)

    def _plan_addresses(self, typed_addresses: Sequence[str]) -> Iterator[AddressQuery]:
        """Yield a query for each reading of each address."""
        for typed in typed_addresses:
            for text in address_readings(typed):
                address = read_address(text)
                if address:
                    keys = (address.key, *self._object_keys_at(address.key))
                    yield AddressQuery(typed, keys, address.exact_keys)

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


def _section_at_address(id_or_address: str, document: Document) -> str:
    """Return the name of the section that a URL's fragment chooses in its item, or "" if it chooses none."""
    address = read_address(id_or_address)
    if address is None:
        return ""
    is_items_own_fragment = exact_key(document.readable.card["url"] or "") == address.exact_keys[0]
    if is_items_own_fragment:
        return ""
    return section_for_fragment(address.fragment, document)
