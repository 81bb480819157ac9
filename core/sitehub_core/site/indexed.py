"""Searching and reading a site that keeps an index. Searches use the index, and items are read from the source.

A search falls back to the source while the index is being built, and a read falls back to the index while the source is
down. `Freshness` decides when the index may be served.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from sitehub_core.index.freshness import Freshness
from sitehub_core.index.refresh_schedule import SLOW, TIMEOUTS_BEFORE_SHORT_WAITS
from sitehub_core.index.tantivy.retriever import IndexRetriever
from sitehub_core.index.updater import MAX_BYTES_IN_PROCESS
from sitehub_core.index.verdicts import Building, Fresh, IndexView, Refused, Stale, Verdict
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import DamagedIndexError, NeedsIndexError, RefusedError, SourceError
from sitehub_core.model.items import Skipped
from sitehub_core.model.source import Record
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import Retriever
from sitehub_core.search.scoring import Scorer
from sitehub_core.site.conversions import LONG_BYTES
from sitehub_core.site.direct import SourceReader, not_found
from sitehub_core.site.served import Served, Staleness

T = TypeVar("T")


class IndexedAccess:
    """Searches and reads a site that keeps an index."""

    def __init__(self, freshness: Freshness, reader: SourceReader) -> None:
        self._freshness = freshness
        self._reader = reader
        self._read_timeouts = 0
        self._is_source_slow_to_search = False

    async def retrieve(self, work: Callable[[Retriever], T], deadline: Deadline) -> Served[T]:
        """Run a search on the index, or on the source while the index is being built."""
        while True:
            verdict = await self._freshness.check(deadline)
            # The damaged index has been discarded, so the next verdict differs.
            with suppress(DamagedIndexError):
                return await self._search(verdict, work, deadline)

    async def document(self, item_id: str, deadline: Deadline) -> Served[Document]:
        """Return an item as the source has it now, or the index's copy if the source cannot be read."""
        epoch = await self._freshness.current_epoch()
        try:
            record = await self._record_in_time(item_id, deadline)
        except RefusedError:
            raise
        except SourceError as error:
            copy = await self._stale_copy(item_id, str(error))
            if copy:
                return copy
            # The answer is not "not found", since an item that the index lacks may be in the source by now.
            raise self._freshness.explain(str(error)) from None

        document = None
        if record:
            document = await self._convert(record, deadline)
        if record is None or not isinstance(document, Document):
            await self._freshness.report_gone(item_id)
            raise not_found(item_id, document if isinstance(document, Skipped) else None)
        # No refresh would notice the end of a version that the index never held.
        is_indexed = await self._look_up(lambda index: _holds_version(index, record, document))
        return Served(document, epoch, is_cacheable=bool(is_indexed))

    async def scorer(self, query: Query) -> Scorer | None:
        """Return a scorer that knows how rare each word is on this site, if there is an index to ask."""
        return await self._look_up(lambda index: index.scorer(query))

    # Searching.

    async def _search(
        self, verdict: Verdict, work: Callable[[Retriever], T], deadline: Deadline
    ) -> Served[T]:
        match verdict:
            case Fresh(epoch, view):
                self._is_source_slow_to_search = False  # During a later build, the source gets a new chance.
                return Served(await view.read(work), epoch)
            case Stale(epoch, view, reason):
                return await self._read_stale(work, epoch, view, reason)
            case Building():
                return await self._search_while_building(verdict, work, deadline)
            case Refused(_, error):
                raise error

    async def _search_while_building(
        self, building: Building, work: Callable[[Retriever], T], deadline: Deadline
    ) -> Served[T]:
        """Search while the index is unfinished: ask the source, or else use the items that are indexed so far.

        The unfinished index is used if the source has no search of its own, cannot do this one, or is too slow.
        """
        prefers_index = building.view is not None and self._is_source_slow_to_search
        if self._reader.can_search and not prefers_index:
            share = deadline.for_source() if building.view else deadline.for_live_search()
            with share.scope() as scope, self._reporting_refusal(), suppress(NeedsIndexError):
                served = await self._reader.search(work)
                return replace(served, epoch=building.epoch, is_cacheable=False)
            self._is_source_slow_to_search |= scope.cancelled_caught
        if building.view is None:
            raise building.error
        return await self._read_stale(work, building.epoch, building.view, building.reason)

    async def _read_stale(
        self, work: Callable[[IndexRetriever], T], epoch: int, view: IndexView, reason: str
    ) -> Served[T]:
        value = await view.read(work)
        return Served(value, epoch, stale=Staleness(reason, view.as_of))

    # Reading.

    async def _record_in_time(self, item_id: str, deadline: Deadline) -> Record | None:
        """Read a record, leaving enough of the deadline to answer from the index if the source is slow.

        If the index has no copy to give, the source gets all the time.
        """
        if not await self._freshness.has_copy(item_id):
            return await self._record(item_id)
        keeps_timing_out = self._read_timeouts >= TIMEOUTS_BEFORE_SHORT_WAITS
        if keeps_timing_out and await self._freshness.is_source_stalled(deadline):
            deadline = deadline.for_short_wait()
        with deadline.for_source().scope():
            return await self._record(item_id)
        self._read_timeouts += 1
        raise SourceError(SLOW)

    async def _record(self, item_id: str) -> Record | None:
        with self._reporting_refusal():
            record = await self._reader.record(item_id)
        self._read_timeouts = 0
        return record

    @contextmanager
    def _reporting_refusal(self) -> Iterator[None]:
        try:
            yield
        except RefusedError:
            self._freshness.report_refusal()
            raise

    async def _stale_copy(self, item_id: str, problem: str) -> Served[Document] | None:
        """Return the index's copy of an item that the source failed to give, if that copy may be served."""
        verdict = await self._freshness.fall_back(problem)
        if verdict is None:
            return None
        with suppress(DamagedIndexError):
            document = await verdict.view.read(lambda index: index.document(item_id))
            if document:
                return Served(document, verdict.epoch, stale=Staleness(verdict.reason, verdict.view.as_of))
        return None

    async def _convert(self, record: Record, deadline: Deadline) -> Document | Skipped | None:
        """Convert a record to a document.

        For a long record, reuse the index's document if it is of the same version.
        """
        conversions = self._reader.conversions
        version = record.version
        if not version or record.size < LONG_BYTES or conversions.get(record.id, version):
            return await self._reader.convert(record)

        def same_version(index: IndexRetriever) -> Document | None:
            return index.document(record.id, version)

        document = await self._look_up(same_version)
        if document is None and record.size > MAX_BYTES_IN_PROCESS:
            # A refresh converts so large a record in a worker process, where it holds up no other call.
            await self._freshness.refresh_now(deadline.for_live_search())
            document = await self._look_up(same_version)
        if document is None:
            return await self._reader.convert(record)
        conversions.put(record.id, version, document)
        return document

    async def _look_up(self, work: Callable[[IndexRetriever], T]) -> T | None:
        """Run `work` on the index however old it is. Return None if there is no index, or it is damaged."""
        view = self._freshness.view()
        if view:
            with suppress(DamagedIndexError):
                return await view.read(work)
        return None


def _holds_version(index: IndexRetriever, record: Record, document: Document) -> bool:
    """Return whether the index holds the version of a record that `document` was converted from.

    If the source gives no versions, the index's copy is compared with the document instead.
    """
    if record.version is not None:
        return index.holds(record.id, record.version)
    copy = index.document(record.id)
    if copy is None:
        return False
    return _shown_parts(copy) == _shown_parts(document)


def _shown_parts(document: Document) -> tuple[object, ...]:
    """Return the parts of a document that a read can show, to compare it with the index's copy.

    The card's summary is left out, because the index makes it without the site's boilerplate and a read does not. Its
    words come from the content, the sections or the author's summary, and those are all included.
    """
    readable = document.readable
    card = {**readable.card, "summary": ""}
    return document.content, card, readable.summary_passages(), list(readable.sections)
