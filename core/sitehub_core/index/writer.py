"""Finding what an index lacks, and writing it so that every item is filed under the version that was read.

A long write commits as it goes, newest items first. The stamps in the index say what is done, so one that is cut
short is resumed like any other update.
"""

import json
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import islice
from typing import Any

import anyio

from sitehub_core.content.visible import screened
from sitehub_core.index.store import IndexState, Store
from sitehub_core.index.tantivy.documents import EncodedItem, digest, encode
from sitehub_core.index.tantivy.engine import Writer
from sitehub_core.model.errors import SourceError, StoreError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.model.source import NO_VERSION, BaseSource, Listing, Record
from sitehub_core.search.document import parse, prepare
from sitehub_core.search.passages import find_boilerplate

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 200
_BATCH_SIZE = 100
_MOST_PROOFS = 20
_FIRST_COMMIT_S, _LONGEST_COMMIT_GAP_S = 2.0, 15.0
_HELP_AFTER_S = 1.0

Encoder = Callable[..., Awaitable[Any]]
"""Runs a function in a thread, or in another process."""
_Loaded = tuple[str | None, Item | Skipped | None]
"""The version that was read, and what it gave."""


class TooHeavyError(Exception):
    """Converting these items would hold up the process's other work."""


@dataclass(frozen=True, slots=True)
class Changes:
    """What one write must do for some buckets of an index to equal their listing."""

    stamps: dict[str, str]
    """For each id to load, newest first, its stamp as it was listed."""
    gone: list[str]
    """Keys to remove."""
    indexed: frozenset[str]
    """Those of the keys to load or remove that the index holds."""
    checksums: dict[str, str | None]
    """None for a bucket that is now empty."""
    sample: list[str]
    """The ids to find the boilerplate from."""


def compare(
    state: IndexState, stamps: Collection[str], listing: Listing, checksums: dict[str, str | None]
) -> Changes:
    """`stamps` are the index's, and `checksums` names the buckets that were listed."""
    held = set(map(_key_of, stamps))
    known = {stamp for stamp in (*stamps, *state.passed.values()) if _bucket_of(stamp) in checksums}
    # A key is both held and passed after a commit whose state was never saved.
    doubted = held if state.boilerplate is None else held.intersection(state.passed)
    listed = {
        item_id: _stamp(listing.buckets.get(item_id, ""), item_id, version)
        for item_id, version in listing.versions.items()
    }
    new = {
        item_id: stamp for item_id, stamp in listed.items() if stamp not in known or _key_of(stamp) in doubted
    }
    gone = set(map(_key_of, known)).difference(map(_key_of, listed.values()))
    indexed = gone.union(map(_key_of, new.values())).intersection(held)
    sample = sorted(listed)[:: -(-len(listed) // SAMPLE_SIZE) or 1] if state.boilerplate is None else []
    return Changes(new, list(gone), frozenset(indexed), checksums, sample)


def _stamp(bucket: str, item_id: str, version: str) -> str:
    return f"{bucket}/{digest(item_id)}/{digest(version)}"


def _bucket_of(stamp: str) -> str:
    return stamp.partition("/")[0]


def _key_of(stamp: str) -> str:
    return stamp.split("/")[1]


@dataclass(slots=True)
class Write:
    """One write to one build. It can be sent to another process, and can be run again after any failure."""

    store: Store
    state: IndexState
    changes: Changes
    is_served: bool
    """False for a build that replaces another once it is complete."""

    def report(self, done: int) -> None:
        total = len(self.changes.stamps)
        resumed = 0 if self.state.complete else max(self.state.sampled - total, 0)
        self.store.report(resumed + done, resumed + total)

    async def run(
        self, source: BaseSource[Any], helpers: Sequence[Encoder] = (), most_bytes: float = float("inf")
    ) -> IndexState:
        """With `helpers`, a long write shares its encoding with them. Past `most_bytes` it is `TooHeavyError`."""
        with self.store.open(self.state.build).writing() as writer:
            return await _Run(self, source, writer, most_bytes).to_the_end(helpers)

    async def after_removals(self, source: BaseSource[Any]) -> "Write":
        """Commits the removals alone, which need nothing more from the source, and gives what is left."""
        with self.store.open(self.state.build).writing() as writer:
            state = await _Run(self, source, writer, 0).removals()
        return replace(self, state=state, changes=replace(self.changes, gone=[]))


class _Run:
    def __init__(self, write: Write, source: BaseSource[Any], writer: Writer, most_bytes: float) -> None:
        self._store, self._changes, self._is_served = write.store, write.changes, write.is_served
        self._state, self._report = write.state.model_copy(deep=True), write.report
        self._source, self._writer, self._bytes_left = source, writer, most_bytes
        self._waiting, self._batch_size = iter(self._changes.stamps), _BATCH_SIZE
        self._sampled: dict[str, _Loaded] = {}
        self._inexact: set[str] = set()  # Buckets in which an item was not as listed.
        self._failure: Exception | None = None
        self._filing = anyio.Lock()
        self._done, self._has_withdrawn = 0, False
        self._gap_s, self._committed = _FIRST_COMMIT_S, time.monotonic()

    async def removals(self) -> IndexState:
        for key in self._changes.gone:
            self._remove(key, is_replaced=False)
        await self._commit(is_last=True)
        return self._state

    async def to_the_end(self, helpers: Sequence[Encoder]) -> IndexState:
        state = self._state
        self._report(0)
        for key in self._changes.gone:
            self._remove(key, is_replaced=False)
        with self._noting_failure():
            if state.boilerplate is None:
                self._sampled = await self._load(self._changes.sample)
                items = [item for _, item in self._sampled.values() if isinstance(item, Item)]
                state.boilerplate = await anyio.to_thread.run_sync(find_boilerplate, map(parse, items))
        async with anyio.create_task_group() as tasks:
            waiting = [anyio.CancelScope() for _ in helpers]
            for helper, scope in zip(helpers, waiting, strict=True):
                tasks.start_soon(self._help, helper, scope)
            await self._work(anyio.to_thread.run_sync)
            for scope in waiting:
                scope.cancel()
        if self._failure:
            if isinstance(self._failure, SourceError) and self._is_served:
                await self._commit(is_last=True)
            raise self._failure
        checksums = {**state.checksums, **self._changes.checksums, **dict.fromkeys(self._inexact, "")}
        state.checksums = {bucket: value for bucket, value in checksums.items() if value is not None}
        state.complete = True
        await self._commit(is_last=True)
        return state

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failure = self._failure or error

    async def _help(self, encoder: Encoder, waiting: anyio.CancelScope) -> None:
        with waiting:
            has_a_core = False
            while not has_a_core:  # On a busy machine, a helper would only add its own cost.
                began, used = time.monotonic(), time.process_time()
                await anyio.sleep(_HELP_AFTER_S)
                has_a_core = time.process_time() - used > 0.9 * (time.monotonic() - began)
        await self._work(encoder)

    async def _work(self, encoder: Encoder) -> None:
        with self._noting_failure():
            while not self._failure and (ids := list(islice(self._waiting, self._batch_size))):
                loaded = {item_id: self._sampled.pop(item_id) for item_id in ids if item_id in self._sampled}
                loaded |= await self._load([item_id for item_id in ids if item_id not in loaded])
                await self._file(ids, loaded, encoder)
                self._done += len(ids)
                self._report(self._done)

    async def _load(self, ids: Sequence[str]) -> dict[str, _Loaded]:
        """Where a source tells no version, an item that reads the same around a listing is of the listed one."""
        loaded = await self._read(ids)
        if not (unproven := [item_id for item_id, (version, _) in loaded.items() if version is None]):
            return loaded
        if len(unproven) == len(ids):  # So every batch will cost a listing.
            self._batch_size = max(_BATCH_SIZE, len(self._changes.stamps) // _MOST_PROOFS)
        buckets = {_bucket_of(self._changes.stamps[item_id]) for item_id in unproven}
        versions = (await self._source.listing(buckets)).versions
        again = await self._read(unproven)
        for item_id in unproven:
            item = again.get(item_id, (None, None))[1]
            is_steady = item == loaded[item_id][1]
            loaded[item_id] = versions.get(item_id, NO_VERSION) if is_steady else NO_VERSION, item
        return loaded

    async def _read(self, ids: Sequence[str]) -> dict[str, _Loaded]:
        records: list[Record] = []
        for start in range(0, len(ids), SAMPLE_SIZE):
            records += await self._source.records(ids[start : start + SAMPLE_SIZE], for_index=True)
        self._bytes_left -= sum(record.size for record in records)
        if self._bytes_left < 0:
            raise TooHeavyError
        return await anyio.to_thread.run_sync(lambda: {record.id: _converted(record) for record in records})

    async def _file(self, ids: Sequence[str], loaded: dict[str, _Loaded], encoder: Encoder) -> None:
        stamps = {}
        for item_id in ids:
            listed, version = self._changes.stamps[item_id], loaded.get(item_id, (None, None))[0]
            stamps[item_id] = _stamp(_bucket_of(listed), item_id, NO_VERSION if version is None else version)
            if stamps[item_id] != listed:
                self._inexact.add(_bucket_of(listed))
        items = [(item, stamps[key]) for key, (_, item) in loaded.items() if key in stamps and item]
        outcomes = await encoder(_encoded, items, self._source.settings.zone, self._state.boilerplate)
        by_id = {item.id: (item, outcome) for (item, _), outcome in zip(items, outcomes, strict=True)}
        async with self._filing:
            for item_id, stamp in stamps.items():
                self._note(item_id, stamp, *by_id.get(item_id, (None, None)))
            encoded = [outcome for outcome in outcomes if isinstance(outcome, EncodedItem)]
            await anyio.to_thread.run_sync(self._writer.add, encoded)
            if self._is_served and time.monotonic() - self._committed > self._gap_s:
                await self._commit(is_last=False)

    def _note(
        self, item_id: str, stamp: str, item: Item | Skipped | None, outcome: EncodedItem | Skipped | None
    ) -> None:
        key = _key_of(stamp)
        self._remove(key, is_replaced=isinstance(outcome, EncodedItem))
        if not isinstance(outcome, EncodedItem):
            self._state.passed[key] = stamp
        if isinstance(outcome, Skipped):
            self._state.skipped[key] = _naming(item_id, outcome.reason)
        elif isinstance(item, Item) and item.warnings:
            self._state.warnings[key] = [_naming(item_id, warning) for warning in item.warnings]
        if isinstance(item, Item) and item.withheld:
            self._state.withheld[key] = json.dumps(item.withheld)

    def _remove(self, key: str, *, is_replaced: bool) -> None:
        state = self._state
        self._writer.remove(key)
        for notes in (state.passed, state.skipped, state.warnings, state.withheld):
            notes.pop(key, None)
        self._has_withdrawn |= key in self._changes.indexed and not is_replaced

    async def _commit(self, *, is_last: bool) -> None:
        state = self._state
        with storing():
            if self._has_withdrawn and self._is_served:
                self._store.announce_removal()
            await anyio.to_thread.run_sync(self._writer.commit, is_last)
            if self._has_withdrawn:
                state.withdrawn_at, self._has_withdrawn = time.time_ns(), False
            state.generation = secrets.token_hex(6)
            if is_last:  # Before that, a file may be half merged.
                state.files = self._store.files(state.build)
            if self._is_served:
                self._store.save(state)
        self._gap_s, self._committed = min(2 * self._gap_s, _LONGEST_COMMIT_GAP_S), time.monotonic()


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise StoreError(str(error)) from error


def _converted(record: Record) -> _Loaded:
    version, item = record.read()
    item = screened(item)
    is_long = isinstance(item, Item) and len(item.content) > MAX_DOCUMENT_BYTES // 4
    if isinstance(item, Item) and is_long and len(item.content.encode(errors="replace")) > MAX_DOCUMENT_BYTES:
        item = Skipped(item.id, DOCUMENT_TOO_LARGE)
    return version, item


def _encoded(
    items: Sequence[tuple[Item | Skipped, str]], zone: tzinfo, boilerplate: Sequence[int]
) -> list[EncodedItem | Skipped]:
    outcomes: list[EncodedItem | Skipped] = []
    repeated = frozenset(boilerplate)
    for item, stamp in items:
        try:
            outcomes.append(encode(prepare(item, zone, repeated), stamp) if isinstance(item, Item) else item)
        except Exception as error:
            logger.debug("indexing %r failed", item.id, exc_info=True)
            reason = f"it could not be indexed ({type(error).__name__}); please report this"
            outcomes.append(Skipped(item.id, reason))
    return outcomes


def _naming(item_id: str, note: str) -> str:
    return (note if note.startswith(item_id) else f"{item_id}: {note}").encode(errors="replace").decode()
