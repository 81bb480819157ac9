"""The index in one store: it follows other processes' writes, and makes its own."""

import logging
import os
import secrets
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import anyio

from sitehub_core.index.store import DiskStore, IndexState, Store
from sitehub_core.index.tantivy.documents import digest
from sitehub_core.index.tantivy.retriever import Snapshot
from sitehub_core.index.worker import WorkerUnavailableError, write_in_worker
from sitehub_core.index.writer import SAMPLE_SIZE, Changes, TooHeavyError, Write, compare, storing
from sitehub_core.model.errors import DamagedIndexError, StoreError
from sitehub_core.model.source import BaseSource, Listing

logger = logging.getLogger(__name__)

MOST_BYTES_IN_PROCESS = 500_000
_MOST_ITEMS_IN_PROCESS = 64
_LOCK_POLL_S = 0.1
_MOST_NOTES_LOGGED = 20


class StoredIndex:
    """One site's index in one store, with the snapshot that is being served."""

    def __init__(self, code: str, source: BaseSource[Any], store: Store) -> None:
        self._code, self._source, self.store = code, source, store
        self.state: IndexState | None = None
        self.snapshot: Snapshot | None = None
        self._damaged_build = ""
        self._busy = False
        self._opening = anyio.Lock(fast_acquire=True)

    @property
    def progress(self) -> tuple[int, int] | None:
        """Of the write that this refresh is making, or waiting for."""
        return self.store.read_progress() if self._busy else None

    def release(self) -> None:
        self.state = self.snapshot = None

    def discard(self) -> None:
        """Give up on the current build: the next refresh makes a new one, unless another process has."""
        if self.state:
            self._damaged_build = self.state.build
        self.release()

    async def reopen(self, *, afresh: bool = False) -> IndexState | None:
        """Follow what any process has written. Returns the stored state, if its index is usable."""
        async with self._opening:
            state = self.store.state()
            if not state or state.build == self._damaged_build:
                return None
            if not self.store.is_intact(state):
                # A deleted index stays readable, but an altered one misleads.
                if os.path.isdir(self.store.path(state.build) or ""):
                    self.release()
                return None
            # A write that was cut short may have committed without saying so.
            if (
                not self.state
                or self.state.generation != state.generation
                or (afresh and not state.is_settled)
            ):
                try:
                    self.snapshot = await anyio.to_thread.run_sync(self._snapshot_of, state)
                except DamagedIndexError:
                    return None
            self.state = state
            return state

    async def update(self, rebuild: bool) -> None:
        while True:
            before, listing = await self.reopen(), None
            if (checksums := await self._source.checksums()) is None:
                listing = await self._listing(None)
                checksums = listing.checksums or {}
            if before and before.complete and before.checksums == checksums and not rebuild:
                return
            self._busy = True
            try:
                with self.store.writing() as allowed:
                    # What another process wrote meanwhile may be newer than this survey.
                    if allowed and (current := await self.reopen(afresh=True)) in (before, None):
                        old = None if rebuild else current
                        listed = None if listing else _changed_buckets(old, checksums)
                        await self._write(old, listing or await self._listing(listed), listed)
                        return
                await self._wait_for_writer()
            finally:
                self._busy = False

    async def purge(self) -> bool:
        """Build the index again beside the one in use, since the engine drops deleted text only as it pleases.

        False if another process is doing so.
        """
        assert isinstance(self.store, DiskStore)
        with self.store.purging() as allowed:
            if not allowed:
                return False
            listing = await self._listing(None)
            state = await self._apply(self._new_state(listing), listing, None, is_served=False)
            is_writer = False
            while not is_writer:
                with self.store.writing() as is_writer:
                    await (self._switch_to(state) if is_writer else anyio.sleep(_LOCK_POLL_S))
        await self._wait_for_writer()  # Taking the lock removes the old build.
        return True

    def _snapshot_of(self, state: IndexState) -> Snapshot:
        return self.store.open(state.build).snapshot()

    async def _listing(self, buckets: Collection[str] | None) -> Listing:
        listing = await self._source.listing(buckets)
        if listing.checksums is not None:
            return listing
        warnings = list(self._source.warnings)  # They are saved by a write, so a new one must cause one.
        checksum = await anyio.to_thread.run_sync(
            lambda: digest(repr((sorted(listing.versions.items()), warnings)))
        )
        return Listing(listing.versions, {"": checksum})

    async def _wait_for_writer(self) -> None:
        while True:
            await anyio.sleep(_LOCK_POLL_S)
            with self.store.writing() as allowed:
                if allowed:
                    return

    def _new_state(self, listing: Listing) -> IndexState:
        with storing():
            return IndexState(build=self.store.create(), sampled=len(listing.versions))

    async def _write(self, old: IndexState | None, listing: Listing, buckets: Collection[str] | None) -> None:
        base, size = old or self._new_state(listing), len(listing.versions)
        # A site that has outgrown the sample of its first days needs its boilerplate found again.
        if base.sampled < SAMPLE_SIZE and size >= 2 * base.sampled + 4:
            base = base.model_copy(update={"boilerplate": None, "sampled": size})
        # Half of a new build is served only where there is nothing better.
        is_served = bool(old) or not (self.state and self.state.complete and self.snapshot)
        state = await self._apply(base, listing, buckets, is_served)
        self._log_notes(old, state)
        await (self._publish(state) if is_served else self._switch_to(state))

    async def _switch_to(self, state: IndexState) -> None:
        """Whatever was withdrawn while this build was filled must not return with it."""
        if current := await self.reopen():
            self._begin(current, state.checksums, is_served=True)
        state = await self._apply(state, await self._listing(None), None, is_served=False)
        await self._publish(state.model_copy(update={"withdrawn_at": time.time_ns()}))

    def _begin(self, base: IndexState, buckets: Collection[str], is_served: bool) -> IndexState:
        """Tells every process that a write is under way. If it is cut short, no checksum vouches for these buckets."""
        state = base.model_copy(update={"checksums": base.checksums | dict.fromkeys(buckets, "")})
        state.generation = secrets.token_hex(6)
        if is_served:
            if isinstance(self.store, DiskStore):  # An earlier write may have died just after a removal.
                is_unsaved = self.store.marks().removed_at > state.withdrawn_at
                state.withdrawn_at = time.time_ns() if is_unsaved else state.withdrawn_at
            with storing():
                self.store.save(state)
        return state

    async def _publish(self, state: IndexState) -> None:
        with storing():
            self.store.save(state)
        if not await self.reopen():
            raise StoreError("what was written cannot be read back")

    async def _apply(
        self, base: IndexState, listing: Listing, buckets: Collection[str] | None, is_served: bool
    ) -> IndexState:
        listed: dict[str, str | None] = dict.fromkeys(base.checksums if buckets is None else buckets)
        listed |= listing.checksums or {}
        changes = await anyio.to_thread.run_sync(self._compare, base, listing, listed)
        base = base.model_copy(update={"warnings": {**base.warnings, "": list(self._source.warnings)}})
        if changes.indexed:
            base.deleted_since = base.deleted_since or time.time()
        write = Write(self.store, self._begin(base, listed, is_served), changes, is_served)
        if is_served and changes.stamps and not changes.indexed.isdisjoint(changes.gone):
            write = await write.after_removals(self._source)
        if isinstance(self.store, DiskStore):
            if len(changes.stamps) <= _MOST_ITEMS_IN_PROCESS:
                with suppress(TooHeavyError):
                    return await write.run(self._source, most_bytes=MOST_BYTES_IN_PROCESS)
            write.report(0)
            with suppress(WorkerUnavailableError):
                return await write_in_worker(self._source, write)
        return await write.run(self._source)

    def _compare(self, state: IndexState, listing: Listing, listed: dict[str, str | None]) -> Changes:
        is_open = self.snapshot and self.state and self.state.build == state.build
        with (self.snapshot if self.snapshot and is_open else self._snapshot_of(state)).reading() as index:
            return compare(state, index.stamps(listed), listing, listed)

    def _log_notes(self, old: IndexState | None, state: IndexState) -> None:
        known = set(_notes_of(old)) if old else set()
        notes = [note for note in _notes_of(state) if note not in known]
        for note in notes[:_MOST_NOTES_LOGGED]:
            logger.warning("%s: %s", self._code, note)
        if more := notes[_MOST_NOTES_LOGGED:]:
            logger.warning("%s: and %d more; `hex-site-hub doctor` lists them", self._code, len(more))


def _notes_of(state: IndexState) -> list[str]:
    warnings = [note for notes in state.warnings.values() for note in notes]
    return [*(f"skipped {note}" for note in state.skipped.values()), *warnings]


def _changed_buckets(old: IndexState | None, checksums: Mapping[str, str]) -> list[str] | None:
    """None for all of them: a small site's size and a source's warnings are known only from a whole listing."""
    if not old or not old.complete or old.sampled < SAMPLE_SIZE or old.warnings.get(""):
        return None
    return [name for name in {*old.checksums, *checksums} if old.checksums.get(name) != checksums.get(name)]
