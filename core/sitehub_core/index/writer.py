"""Writing changes to an index, recording with each item the version that was really read from the source.

A long write commits as it goes, newest items first. The recorded versions show which items are done, so the next
ordinary update finishes a write that was interrupted.
"""

import json
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import islice
from typing import Any, NamedTuple

import anyio

from sitehub_core.content.visible import screen_item
from sitehub_core.index.changes import Changes, bucket_in_stamp, key_in_stamp, make_stamp
from sitehub_core.index.state import IndexState
from sitehub_core.index.store import Progress, Store
from sitehub_core.index.tantivy.documents import EncodedItem, encode_item
from sitehub_core.index.tantivy.engine import Writer
from sitehub_core.model.errors import SourceError, StoreError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.model.source import NO_VERSION, BaseSource, Record
from sitehub_core.search.document import parse, prepare
from sitehub_core.search.passages import find_boilerplate

logger = logging.getLogger(__name__)

# A batch is the least that can be committed, so large items go in smaller batches, as do items of unknown size.
_BATCH_SIZE = 100
_BATCH_BYTES = 500_000
_MIN_BATCH_SIZE = 10
_MAX_IDS_PER_READ = 200
_MAX_EXTRA_LISTINGS = 20
"""About the most times that one write fetches the source's list of ids and versions again.

If records carry no version, that list is fetched for each batch. Batches are enlarged to stay within this number.
"""
# The first commit comes soon, so that the newest items can be searched. Then the gap grows, because each commit leaves
# a segment that every search must look into.
_FIRST_COMMIT_S = 2.0
_COMMIT_GAP_GROWTH = 6.0
_MAX_COMMIT_GAP_S = 15.0
# A resumed first build commits more often, because its client may run the hub for only seconds at a time.
_FIRST_COMMIT_IF_RESUMED_S = 0.5
_COMMIT_GAP_GROWTH_IF_RESUMED = 1.5
_MIN_ITEMS_FOR_POOL = 10_000
"""The fewest items for which a write uses a process pool.

For fewer, starting the processes costs more than it saves.
"""
_MAX_BYTES_PER_CHAR = 4

Executor = Callable[..., Awaitable[Any]]
"""Runs a blocking function in a thread, or in another process."""


class TooHeavyError(Exception):
    """A write's records are too large to convert in the server's process, so it must run in a worker process."""


class _Loaded(NamedTuple):
    """The outcome of reading and converting one record."""

    version: str | None
    item: Item | Skipped | None


_MISSING = _Loaded(None, None)


@dataclass(slots=True)
class Write:
    """A set of changes to apply to one index. It can be pickled for another process, and retried after any failure."""

    store: Store
    state: IndexState
    changes: Changes
    is_served: bool
    """Whether searches already use the index being written.

    If not, it replaces the current index once it is complete.
    """

    def report_progress(self, done: int) -> None:
        """Publish how many items are done. A resumed first build also counts the items of its earlier runs."""
        total = len(self.changes.to_load)
        done_earlier = 0
        if not self.state.complete:
            done_earlier = max(self.state.sampled - total, 0)
        self.store.report_progress(Progress(done_earlier + done, done_earlier + total))

    async def run(
        self, source: BaseSource[Any], pool: Sequence[Executor] = (), max_bytes: float = math.inf
    ) -> IndexState:
        """Make all the changes, and return the index's new state.

        A large write spreads the encoding of items over the processes of `pool`. If the records that are read exceed
        `max_bytes` in all, `TooHeavyError` is raised.
        """
        with self.store.open_build(self.state.build).writing() as writer:
            return await _WriteRun(self, source, writer, max_bytes).write_all(pool)

    async def commit_removals(self, source: BaseSource[Any]) -> "Write":
        """Commit only the removals, which need no data from the source. Return a `Write` for the remaining changes."""
        with self.store.open_build(self.state.build).writing() as writer:
            state = await _WriteRun(self, source, writer, max_bytes=0).write_removals()
        return replace(self, state=state, changes=replace(self.changes, to_remove=[]))


class _WriteRun:
    """One attempt at a `Write`: it loads, encodes and commits the items batch by batch."""

    def __init__(self, write: Write, source: BaseSource[Any], writer: Writer, max_bytes: float) -> None:
        self._write = write
        self._changes = write.changes
        self._state = write.state.model_copy(deep=True)
        self._source = source
        self._writer = writer
        self._writer_lock = anyio.Lock()
        self._bytes_left = max_bytes
        self._waiting_ids = iter(self._changes.to_load)
        self._batch_size = _MIN_BATCH_SIZE
        self._sampled: dict[str, _Loaded] = {}
        self._unsettled_buckets: set[str] = set()  # In these, an item was not as the listing said.
        self._failure: Exception | None = None
        self._has_uncommitted_removal = self._changes.removes_items
        self._items_done = 0
        is_resumed = write.state.was_cut_short
        self._commit_gap_s = _FIRST_COMMIT_IF_RESUMED_S if is_resumed else _FIRST_COMMIT_S
        self._commit_gap_growth = _COMMIT_GAP_GROWTH_IF_RESUMED if is_resumed else _COMMIT_GAP_GROWTH
        self._committed_at = time.monotonic()

    async def write_removals(self) -> IndexState:
        for key in self._changes.to_remove:
            self._remove(key)
        await self._commit(is_last=True)
        return self._state

    async def write_all(self, pool: Sequence[Executor]) -> IndexState:
        self._write.report_progress(0)
        for key in self._changes.to_remove:
            self._remove(key)
        if self._state.boilerplate is None:
            with self._keeping_first_failure():
                await self._find_boilerplate()
            if not self._write.state.was_cut_short:
                # If the time for sampling counted, the first commit would hold only one small batch.
                self._committed_at = time.monotonic()

        executors: list[Executor] = [anyio.to_thread.run_sync]
        if len(self._changes.to_load) >= _MIN_ITEMS_FOR_POOL:
            executors += pool
        await anyio.gather(*(self._write_batches(executor) for executor in executors))

        if self._failure:
            if isinstance(self._failure, SourceError) and self._write.is_served:
                await self._commit(is_last=True)  # Keep what was read before the source went down.
            raise self._failure
        self._record_checksums()
        self._state.complete = True
        await self._commit(is_last=True)
        return self._state

    @contextmanager
    def _keeping_first_failure(self) -> Iterator[None]:
        """Catch an error from the block and keep the first, to be raised once all parallel batches have finished."""
        try:
            yield
        except Exception as error:
            if self._failure is None:
                self._failure = error

    async def _find_boilerplate(self) -> None:
        if self._write.is_served:
            self._state.samplings_begun += 1
            with reporting_store_errors():
                self._write.store.save(self._state)
        self._sampled = await self._load(self._changes.sample)
        items = [loaded.item for loaded in self._sampled.values() if isinstance(loaded.item, Item)]
        self._state.boilerplate = await anyio.to_thread.run_sync(find_boilerplate, map(parse, items))
        self._state.samplings_begun = 0

    def _record_checksums(self) -> None:
        """Save in the state the source's checksum for each bucket (group of ids) that this write covered.

        If an item changed during the write, its bucket gets a blank checksum, so that the next refresh looks at it
        again.
        """
        checksums = self._state.checksums
        for bucket, checksum in self._changes.checksums.items():
            if checksum is None:
                checksums.pop(bucket, None)
            else:
                checksums[bucket] = checksum
        for bucket in self._unsettled_buckets:
            checksums[bucket] = ""

    async def _write_batches(self, executor: Executor) -> None:
        with self._keeping_first_failure():
            while self._failure is None:
                ids = list(islice(self._waiting_ids, self._batch_size))
                if not ids:
                    return
                await self._write_batch(ids, executor)
                self._items_done += len(ids)
                self._write.report_progress(self._items_done)

    async def _write_batch(self, ids: Sequence[str], executor: Executor) -> None:
        loaded = {item_id: self._sampled.pop(item_id) for item_id in ids if item_id in self._sampled}
        loaded |= await self._load([item_id for item_id in ids if item_id not in loaded])
        stamps = {item_id: self._stamp_as_read(item_id, loaded.get(item_id, _MISSING)) for item_id in ids}

        to_encode = []
        for item_id, (_, item) in loaded.items():
            if item and item_id in stamps:
                to_encode.append((item, stamps[item_id]))
        zone = self._source.settings.zone
        outcomes = await executor(_encode_items, to_encode, zone, self._state.boilerplate)

        async with self._writer_lock:
            for item_id, stamp in stamps.items():
                self._remove(key_in_stamp(stamp))
                self._take_notes(item_id, stamp, loaded.get(item_id, _MISSING).item, outcomes.get(item_id))
            encoded = [outcome for outcome in outcomes.values() if isinstance(outcome, EncodedItem)]
            await anyio.to_thread.run_sync(self._writer.add, encoded)
            is_commit_due = time.monotonic() - self._committed_at > self._commit_gap_s
            if self._write.is_served and is_commit_due:
                await self._commit(is_last=False)

    def _stamp_as_read(self, item_id: str, loaded: _Loaded) -> str:
        """Return the stamp (`BUCKET/ID-HASH/VERSION-HASH`) for the version of an item that was really read.

        If the source had listed a different version, also mark the item's bucket for the next refresh to look at again.
        """
        listed_stamp = self._changes.to_load[item_id]
        bucket = bucket_in_stamp(listed_stamp)
        version = NO_VERSION if loaded.version is None else loaded.version
        stamp = make_stamp(bucket, item_id, version)
        if stamp != listed_stamp:
            self._unsettled_buckets.add(bucket)
        return stamp

    async def _load(self, ids: Sequence[str]) -> dict[str, _Loaded]:
        """Read and convert items, and find out the version of each.

        If a record carries no version, the source's list of ids and versions is fetched, and the record is read again.
        If both reads give the same item, it did not change in between, so the version in that list is the right one.
        """
        loaded = await self._read(ids)
        unversioned = [item_id for item_id in loaded if loaded[item_id].version is None]
        if not unversioned:
            return loaded
        buckets = {bucket_in_stamp(self._changes.to_load[item_id]) for item_id in unversioned}
        listing = await self._source.listing(buckets)
        loaded_again = await self._read(unversioned)
        if len(unversioned) == len(ids):
            self._batch_size = max(_BATCH_SIZE, len(self._changes.to_load) // _MAX_EXTRA_LISTINGS)
        for item_id in unversioned:
            item = loaded_again.get(item_id, _MISSING).item
            version = NO_VERSION
            if item == loaded[item_id].item:
                version = listing.versions.get(item_id, NO_VERSION)
            loaded[item_id] = _Loaded(version, item)
        return loaded

    async def _read(self, ids: Sequence[str]) -> dict[str, _Loaded]:
        records: list[Record] = []
        for start in range(0, len(ids), _MAX_IDS_PER_READ):
            records += await self._source.records(ids[start : start + _MAX_IDS_PER_READ], for_index=True)
        size = sum(record.size for record in records)
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise TooHeavyError
        if ids:
            fitting = _BATCH_BYTES * len(ids) // max(size, 1)
            self._batch_size = min(max(fitting, _MIN_BATCH_SIZE), _BATCH_SIZE)
        return await anyio.to_thread.run_sync(_convert_records, records)

    def _take_notes(
        self, item_id: str, stamp: str, item: Item | Skipped | None, outcome: EncodedItem | Skipped | None
    ) -> None:
        """Record in the state whether an item was left out of the index, and any problems for `doctor` to report."""
        key = key_in_stamp(stamp)
        if not isinstance(outcome, EncodedItem):
            self._state.passed_over[key] = stamp
            if key in self._changes.indexed:  # A published item has become a draft, or cannot be read.
                self._has_uncommitted_removal = True
        if isinstance(outcome, Skipped):
            self._state.skipped[key] = _with_item_id(item_id, outcome.reason)
        elif isinstance(item, Item) and item.warnings:
            self._state.warnings[key] = [_with_item_id(item_id, warning) for warning in item.warnings]
        if isinstance(item, Item) and item.withheld:
            self._state.withheld[key] = json.dumps(item.withheld)

    def _remove(self, key: str) -> None:
        state = self._state
        self._writer.remove(key)
        for notes in (state.passed_over, state.skipped, state.warnings, state.withheld):
            notes.pop(key, None)

    async def _commit(self, *, is_last: bool) -> None:
        store = self._write.store
        with reporting_store_errors():
            if self._write.is_served and self._has_uncommitted_removal:
                store.announce_commit()
            self._has_uncommitted_removal = False
            await anyio.to_thread.run_sync(self._writer.commit, is_last)
            if is_last:  # Before the last commit, a file may be half merged.
                self._state.files = store.describe_files(self._state.build)
            if self._write.is_served:
                store.save(self._state)
        self._commit_gap_s = min(self._commit_gap_growth * self._commit_gap_s, _MAX_COMMIT_GAP_S)
        self._committed_at = time.monotonic()


@contextmanager
def reporting_store_errors() -> Iterator[None]:
    """Turn file system errors and tantivy's errors into `StoreError`."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise StoreError(str(error)) from error


def _convert_records(records: Sequence[Record]) -> dict[str, _Loaded]:
    loaded = {}
    for record in records:
        version, item = record.read()
        item = screen_item(item)
        if isinstance(item, Item) and _is_too_large(item.content):
            item = Skipped(item.id, DOCUMENT_TOO_LARGE)
        loaded[record.id] = _Loaded(version, item)
    return loaded


def _is_too_large(content: str) -> bool:
    if len(content) * _MAX_BYTES_PER_CHAR <= MAX_DOCUMENT_BYTES:
        return False
    return len(content.encode(errors="replace")) > MAX_DOCUMENT_BYTES


def _encode_items(
    stamped_items: Sequence[tuple[Item | Skipped, str]], zone: tzinfo, boilerplate: Sequence[int]
) -> dict[str, EncodedItem | Skipped]:
    """Encode each item as tantivy documents, and return them by item id. An item that fails gives a `Skipped`."""
    outcomes: dict[str, EncodedItem | Skipped] = {}
    boilerplate_hashes = frozenset(boilerplate)
    for item, stamp in stamped_items:
        if isinstance(item, Skipped):
            outcomes[item.id] = item
            continue
        try:
            outcomes[item.id] = encode_item(prepare(item, zone, boilerplate_hashes), stamp)
        except Exception as error:
            logger.debug("indexing %r failed", item.id, exc_info=True)
            reason = f"it could not be indexed ({type(error).__name__}); please report this"
            outcomes[item.id] = Skipped(item.id, reason)
    return outcomes


def _with_item_id(item_id: str, note: str) -> str:
    """Prefix a warning or a reason with the item's id if it lacks it, and replace what UTF-8 cannot encode."""
    if not note.startswith(item_id):
        note = f"{item_id}: {note}"
    return note.encode(errors="replace").decode()
