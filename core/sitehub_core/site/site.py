"""One site at work: it searches its index, reads its source, and says when it can only give an old copy."""

import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import anyio

from sitehub_core.index.refresher import SLOW, WAITS_BEFORE_GIVING_UP, Refresher, disk_store, keep_house
from sitehub_core.index.stored import MOST_BYTES_IN_PROCESS
from sitehub_core.index.tantivy.retriever import IndexRetriever
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import DamagedIndexError, NotFoundError, RefusedError, SourceError
from sitehub_core.model.items import Skipped
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.model.outage import Outage
from sitehub_core.model.replies import too_old
from sitehub_core.model.requests import ReadRequest, SearchRequest, parse_since, parse_until
from sitehub_core.model.source import BaseSource, LiveSource, Record
from sitehub_core.search.document import Document
from sitehub_core.search.paging import page_of, section_at
from sitehub_core.search.query import Query, Synonyms, implying, parse_query, parse_wordings
from sitehub_core.search.ranking import SearchResults, is_at, run_search
from sitehub_core.search.retriever import Filters, Retriever, Search
from sitehub_core.search.scoring import Scorer, Statistics
from sitehub_core.search.typos import SiteSpellings, spellings_in, suspect_words
from sitehub_core.site.documents import LONG_BYTES, RecentDocuments
from sitehub_core.site.pictures import Pictures
from sitehub_core.sources.live import LiveRetriever
from sitehub_core.text.addresses import address_key, read_address

T = TypeVar("T")

_THREADS = 2
_MOST_FOLDERS_IN_A_KEY = 8
_REFUSED = "the source has refused to be read, so no copy is served; run `hex-site-hub doctor`"


@dataclass(frozen=True, slots=True)
class SiteOptions:
    """The settings that all sites of one configuration share."""

    data_dir: Path
    max_stale_s: float = 86400
    synonyms: Synonyms = ()
    config: str = ""
    """Names the configuration, so that a site can tell the indexes of its own earlier settings."""


@dataclass(frozen=True, slots=True)
class Served(Generic[T]):
    """What a site found, and whether that is up to date."""

    value: T
    stale: tuple[str, float] | None = None
    """Why it comes from an old copy, and when that was made."""
    problems: Sequence[str] = ()
    """Why it may be incomplete."""
    withdrawn_at: int = 0
    """It shows nothing that was withdrawn by then."""


class Site:
    """A source with its index, ready to be searched and read."""

    def __init__(self, code: str, source: BaseSource[Any], options: SiteOptions) -> None:
        self.code, self.source, self.options = code, source, options
        self.name: str = source.settings.name or source.default_name
        keeps_index = not isinstance(source, LiveSource) or source.keeps_index
        self.refresher = Refresher(code, source, options.data_dir, options.config) if keeps_index else None
        self.pictures = Pictures(source)
        self._zone = source.settings.zone
        # Each site has threads of its own, so that a slow one cannot take them all.
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._live_threads = anyio.CapacityLimiter(MAX_CONNECTIONS)
        self._recent = RecentDocuments(self._zone)
        self._unanswered_reads, self._is_slow_to_search = 0, False
        self._live_outage = Outage(f"{code}: source")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.source.run)
                if self.refresher:
                    tasks.start_soon(self.refresher.run)
                else:
                    tasks.start_soon(keep_house, self.remove_old_indexes)
                yield
                tasks.cancel_scope.cancel()
        finally:
            with anyio.move_on_after(1, shield=True):
                await self.source.aclose()
                await self.pictures.aclose()

    async def remove_old_indexes(self, *, at_once: bool = False) -> None:
        """For a site that keeps no index, but may have kept one. Otherwise its refresher does this."""
        disk = disk_store(self.code, self.source, self.options.data_dir, self.options.config)
        await anyio.to_thread.run_sync(disk.remove_unused, at_once)

    async def search(
        self, request: SearchRequest, deadline: Deadline, synonyms: Synonyms = ()
    ) -> Served[SearchResults]:
        return await self._retrieve(
            lambda found: run_search(found, self._search(request, synonyms)), deadline
        )

    async def spellings(self, keyword: str, deadline: Deadline, synonyms: Synonyms) -> SiteSpellings:
        def look(retriever: Retriever) -> SiteSpellings:
            query = self._query(keyword, synonyms)
            return spellings_in(retriever.lexicon([doubt.text for doubt in suspect_words(query)]), query)

        return (await self._retrieve(look, deadline)).value

    async def read(
        self, request: ReadRequest, deadline: Deadline, synonyms: Synonyms
    ) -> Served[dict[str, Any]]:
        if self.refresher:
            await self.refresher.open()
        withdrawn_at = self.refresher.withdrawn_at if self.refresher else 0
        address, item_id = read_address(request.item_id), request.item_id
        if address:  # If no item is at it, it may yet be an item's id.
            with suppress(SourceError):
                item_id = (await self._retrieve(lambda found: self._id_at(found, item_id), deadline)).value
        document, stale = await self._document(item_id, deadline)
        if address and not (request.section or request.keyword or request.offset):
            request = replace(request, section=section_at(address.fragment, document))

        def query() -> Query:
            return self._query(request.keyword, synonyms)

        scorer = await self._from_index(lambda index: index.scorer(query())) if request.keyword else None
        page = await self._in_thread(
            lambda: page_of(document, request, scorer or Scorer(query(), Statistics(0, {})))
        )
        # No check would notice an item go that the index never held, so no copy of that may be kept.
        return Served(page, stale, withdrawn_at=withdrawn_at if await self._holds(document.item_id) else 0)

    def _query(self, keyword: str, synonyms: Synonyms) -> Query:
        return parse_query(keyword, tuple(dict.fromkeys(self.options.synonyms + synonyms)))

    def _search(self, request: SearchRequest, synonyms: Synonyms) -> Search:
        filters = Filters(
            request.tag, parse_since(request.since, self._zone), parse_until(request.until, self._zone)
        )
        keys, address = tuple[str, ...](), read_address(request.keyword)
        if address:
            # An object's key is stored, and made a link only for a reply.
            folders = address.key.split("/")[1:][-_MOST_FOLDERS_IN_A_KEY:]
            stored = ["/".join(folders[start:]) for start in range(len(folders))]
            own = [key for key in stored if address_key(self.source.link(key).url or "") == address.key]
            keys = (address.key, *(f"/{key}" for key in own))
        groups = tuple(dict.fromkeys(self.options.synonyms + synonyms))
        wordings = (
            () if address and address.has_scheme else parse_wordings(request.keyword, request.also, groups)
        )
        implied = tuple(implying(query, self.source.type_words) for query in wordings)
        return Search(request, implied, filters, keys, anyio.from_thread.check_cancelled)

    def _id_at(self, retriever: Retriever, address: str) -> str:
        search = self._search(SearchRequest(address, limit=1), ())
        found, _ = retriever.addressed(search.address_keys, search)
        return found[0].item_id if found and is_at(found[0], search.address_keys) else address

    async def _retrieve(self, work: Callable[[Retriever], T], deadline: Deadline) -> Served[T]:
        """From the index; else from the source itself; else from as much of a first build as is done."""
        refresher, problem = self.refresher, ""
        live = LiveRetriever(self.source) if isinstance(self.source, LiveSource) else None
        while refresher:  # Again only if the index turns out to be damaged or overtaken.
            await refresher.open()
            can_go_live = live and not refresher.is_complete
            problem = await refresher.freshen(
                deadline.for_first_build() if can_go_live else deadline.for_source()
            )
            await refresher.open()  # Another process may have seen a withdrawal during the wait.
            if refresher.is_overtaken and refresher.expired and not problem:
                continue
            if not (refresher.is_complete and self._may_serve_copy(refresher, problem)):
                break
            if served := await self._served(work, refresher, problem):
                return served
        has_part = bool(refresher and refresher.snapshot and self._may_serve_copy(refresher, problem))
        is_up = not refresher or refresher.progress or not refresher.failure
        if live and is_up and not (has_part and self._is_slow_to_search):
            patience = deadline.for_source() if has_part else deadline.for_live_search()
            with self._watching(), patience.scope() if refresher else anyio.CancelScope():
                found = await anyio.to_thread.run_sync(
                    work, live, limiter=self._live_threads, abandon_on_cancel=True
                )
                return Served(found, problems=list(dict.fromkeys(live.problems)))
            self._is_slow_to_search = True
        partly = f"{problem}; only the newest items were searched"
        if refresher and has_part and (served := await self._served(work, refresher, partly)):
            return served
        raise self._unavailable(problem)

    async def _served(
        self, work: Callable[[Retriever], T], refresher: Refresher, problem: str
    ) -> Served[T] | None:
        stale, withdrawn_at = self._staleness(problem), refresher.withdrawn_at
        return await self._from_index(lambda index: Served(work(index), stale, withdrawn_at=withdrawn_at))

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """With no index, there is no refresh to notice that the source is down."""
        try:
            yield
        except SourceError as error:
            if not self.refresher:
                self._live_outage.begin(str(error))
            raise
        self._live_outage.end()

    async def _document(self, item_id: str, deadline: Deadline) -> tuple[Document, tuple[str, float] | None]:
        """The item as the source has it now, or else the index's copy with why that is given."""
        refresher = self.refresher
        try:
            record = await self._record(item_id, deadline)
        except SourceError as error:
            if not refresher:
                raise
            if not refresher.expired:  # Else a stream of reads could outdate every check before it ends.
                refresher.expire()  # So that searches learn of it too.
            if isinstance(error, RefusedError):
                refresher.refuse()
                raise
            await refresher.open()
            problem = str(error)
            # A withdrawn item may be back by now, so it is neither served nor called not found.
            may_serve = self._may_serve_copy(refresher, problem)
            if may_serve and (copy := await self._from_index(lambda index: index.document(item_id))):
                return copy, self._staleness(problem)
            if problem != SLOW:
                raise self._unavailable(problem) from None
            record = await self._ask_source(item_id)  # With no copy to give, the source gets all the time.
        document = await self._converted(record, deadline) if record else None
        if isinstance(document, Document):
            return document, None
        if refresher:
            await refresher.open()  # A write may have read the item just before it went.
            if refresher.is_writing or await self._holds(item_id):
                refresher.withdraw(item_id)
        reason = f" ({document.reason})" if document else ""
        raise NotFoundError(f"item {item_id[:120]!r} not found{reason}; use an id from a search result")

    async def _holds(self, item_id: str) -> bool:
        return bool(await self._from_index(lambda index: index.holds(item_id)))

    async def _record(self, item_id: str, deadline: Deadline) -> Record | None:
        """Only the source's own time counts as its slowness: converting comes later."""
        refresher = self.refresher
        if not (refresher and refresher.snapshot):
            return await self._ask_source(item_id)
        if refresher.expired and self._unanswered_reads >= WAITS_BEFORE_GIVING_UP:
            await refresher.freshen(deadline.for_glance(), counts=False)
            deadline = deadline.for_glance() if refresher.expired and not refresher.progress else deadline
        with deadline.for_source().scope():
            return await self._ask_source(item_id)
        self._unanswered_reads += 1
        raise SourceError(SLOW)

    async def _ask_source(self, item_id: str) -> Record | None:
        with self._watching():
            records = await self.source.records([item_id])
        self._unanswered_reads = 0
        return next((record for record in records if record.id == item_id), None)

    async def _converted(self, record: Record, deadline: Deadline) -> Document | Skipped | None:
        refresher, version = self.refresher, record.version
        if document := self._recent.get(record):
            return document
        if refresher and version and record.size >= LONG_BYTES:
            document = await self._from_index(lambda index: index.document(record.id, version))
            if not document and record.size > MOST_BYTES_IN_PROCESS:
                refresher.expire()  # The process that builds converts it, where that holds up no other call.
                if (
                    problem := await refresher.freshen(deadline.for_live_search(), counts=False)
                ) and refresher.progress:
                    raise self._unavailable(problem)
                document = await self._from_index(lambda index: index.document(record.id, version))
            if document:
                self._recent.put(record.id, version, document)
                return document
        return await self._in_thread(lambda: self._recent.convert(record))

    async def _from_index(self, read: Callable[[IndexRetriever], T]) -> T | None:
        """None if there is no index, or if it turns out to be damaged."""
        if not self.refresher or not self.refresher.snapshot:
            return None
        snapshot, hidden = self.refresher.snapshot, tuple(self.refresher.withdrawn)

        def work() -> T:
            with snapshot.reading(hidden) as index:
                return read(index)

        try:
            return await self._in_thread(work)
        except DamagedIndexError as error:
            self.refresher.report_damage(snapshot, error)
            return None

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._threads, abandon_on_cancel=True)

    def _may_serve_copy(self, refresher: Refresher, problem: str) -> bool:
        return not (refresher.is_refused or refresher.is_overtaken or (problem and self._too_old(refresher)))

    def _too_old(self, refresher: Refresher) -> bool:
        return time.time() - (refresher.as_of or 0) > self.options.max_stale_s

    def _staleness(self, problem: str) -> tuple[str, float] | None:
        return (problem, self.refresher.as_of or 0) if problem and self.refresher else None

    def _unavailable(self, problem: str) -> SourceError:
        refresher = self.refresher
        if refresher and refresher.is_refused:
            return RefusedError(refresher.failure or _REFUSED)
        if refresher and refresher.snapshot and self._too_old(refresher):
            return too_old(problem)
        if refresher and (refresher.progress or (refresher.refreshing and not refresher.failure)):
            return SourceError(f"{problem}; try again in a few seconds")
        return SourceError(problem or "the index is being rebuilt; try again in a few seconds")
