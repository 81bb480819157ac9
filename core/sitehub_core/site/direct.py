"""Searching and reading a site's source directly, with no index."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import NotFoundError, SourceError
from sitehub_core.model.items import Skipped
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.model.outage import Outage
from sitehub_core.model.source import BaseSource, LiveSource, Record
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import Retriever
from sitehub_core.search.scoring import Scorer
from sitehub_core.site.conversions import ConversionCache
from sitehub_core.site.served import Served
from sitehub_core.sources.live import LiveRetriever

T = TypeVar("T")


def not_found(item_id: str, skipped: Skipped | None) -> NotFoundError:
    """Return the "not found" error for an item id. If the record exists but could not be converted, it says why."""
    reason = f" ({skipped.reason})" if skipped else ""
    return NotFoundError(f"item {item_id[:120]!r} not found{reason}; use an id from a search result")


class SourceReader:
    """Reads, converts and searches one source."""

    def __init__(self, source: BaseSource[Any], threads: anyio.CapacityLimiter) -> None:
        self.conversions = ConversionCache(source.settings.zone)
        self._source = source
        self._threads = threads
        # A search of the source mostly waits for a connection, so it does not take one of the site's few threads.
        self._search_threads = anyio.CapacityLimiter(MAX_CONNECTIONS)

    @property
    def can_search(self) -> bool:
        return isinstance(self._source, LiveSource)

    async def search(self, work: Callable[[Retriever], T]) -> Served[T]:
        """Call `work` in a thread, passing it a retriever that searches the source itself instead of an index."""
        assert isinstance(self._source, LiveSource)
        retriever = LiveRetriever(self._source)
        found = await anyio.to_thread.run_sync(
            work, retriever, limiter=self._search_threads, abandon_on_cancel=True
        )
        return Served(found, problems=list(dict.fromkeys(retriever.problems)))

    async def record(self, item_id: str) -> Record | None:
        for record in await self._source.records([item_id]):
            if record.id == item_id:
                return record
        return None

    async def convert(self, record: Record) -> Document | Skipped | None:
        document = self.conversions.get(record.id, record.version)
        if document:
            return document
        return await anyio.to_thread.run_sync(
            self.conversions.convert, record, limiter=self._threads, abandon_on_cancel=True
        )


class DirectAccess:
    """Searches and reads a site that keeps no index, such as a search cluster or a database with `index = false`."""

    def __init__(self, code: str, reader: SourceReader) -> None:
        self._reader = reader
        self._outage = Outage(f"{code}: source")

    async def retrieve(self, work: Callable[[Retriever], T], deadline: Deadline) -> Served[T]:
        """Run a search on the source."""
        with self._logging_outages():
            return await self._reader.search(work)

    async def document(self, item_id: str, deadline: Deadline) -> Served[Document]:
        """Return an item as the source has it now."""
        with self._logging_outages():
            record = await self._reader.record(item_id)
        if record is None:
            raise not_found(item_id, None)
        document = await self._reader.convert(record)
        if not isinstance(document, Document):
            raise not_found(item_id, document)
        return Served(document)

    async def scorer(self, query: Query) -> Scorer | None:
        """Return None: a scorer needs to know how rare each word is, and this site has no index to tell it."""
        return None

    @contextmanager
    def _logging_outages(self) -> Iterator[None]:
        """Log when the source goes down or comes back. An indexed site's refreshes do this, but this site has none."""
        try:
            yield
        except SourceError as error:
            self._outage.begin(str(error))
            raise
        self._outage.end()
