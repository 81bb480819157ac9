"""One refresh of an index: compare checksums with the source, take the write lock, write the changes, and reopen."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import anyio

from sitehub_core.index.changes import SAMPLE_SIZE, Changes, changed_buckets, find_changes
from sitehub_core.index.state import SOURCE_KEY, IndexState
from sitehub_core.index.store import DiskStore, Progress, Store
from sitehub_core.index.tantivy.engine import Snapshot
from sitehub_core.index.worker import WorkerUnavailableError, write_in_worker
from sitehub_core.index.writer import TooHeavyError, Write, reporting_store_errors
from sitehub_core.model.errors import DamagedIndexError, StoreError
from sitehub_core.model.source import BaseSource, Listing
from sitehub_core.text.hashing import digest

logger = logging.getLogger(__name__)

# A larger write would slow the server's searches, so it runs in a worker process.
MAX_BYTES_IN_PROCESS = 500_000
_MAX_ITEMS_IN_PROCESS = 64

_LOCK_POLL_S = 0.1
_MAX_NOTES_LOGGED = 20


class IndexUpdater:
    """Updates one index, on disk or in memory, and holds the most recently opened snapshot of it for searches."""

    def __init__(self, code: str, source: BaseSource[Any], store: Store) -> None:
        self.state: IndexState | None = None
        self.snapshot: Snapshot | None = None
        self._code = code
        self._source = source
        self._store = store
        self._damaged_build = ""
        self._is_updating = False
        self._opened_at = 0.0
        self._open_lock = anyio.Lock(fast_acquire=True)

    @property
    def progress(self) -> Progress | None:
        """The progress of the write that the current update is making, or is waiting for."""
        if not self._is_updating:
            return None
        return self._store.progress()

    def close(self) -> None:
        """Let go of the open snapshot."""
        self.state = None
        self.snapshot = None

    def discard(self) -> None:
        """Stop using a damaged index. The next update rebuilds it, unless another process has done so by then."""
        if self.state:
            self._damaged_build = self.state.build
        self.close()

    async def reopen(self, *, with_unsaved_commits: bool = False) -> IndexState | None:
        """Open the index as last saved by any process, and return its state. Return None if that index is unusable.

        An interrupted write may have committed to tantivy without saving the state file. With `with_unsaved_commits`,
        the index is reopened to pick up such a commit even though the state looks unchanged.
        """
        asked_at = time.monotonic()
        async with self._open_lock:
            state = self._store.state()
            if state is None or state.build == self._damaged_build:
                return None
            if not self._store.is_intact(state):
                # Deleted files stay readable, but altered ones mislead.
                if self._store.has_build(state.build):
                    self.close()
                return None
            is_open = self.state is not None and self.state.epoch == state.epoch
            # Calls that queue for the lock share the first snapshot that is opened after they asked.
            is_recent = self._opened_at > asked_at
            may_have_unsaved_commit = with_unsaved_commits and not state.is_settled and not is_recent
            if not is_open or may_have_unsaved_commit:
                opened_at = time.monotonic()
                try:
                    self.snapshot = await anyio.to_thread.run_sync(self._open_snapshot, state)
                except DamagedIndexError:
                    return None
                self._opened_at = opened_at
            self.state = state
            return state

    async def update(self, rebuild: bool) -> None:
        """Make the index equal to the source. If another process is writing, wait for it and then check again."""
        while not await self._try_update(rebuild):
            pass

    async def purge(self) -> bool:
        """Erase deleted items' text from the disk. Return False if another process is already doing so.

        tantivy drops deleted text only when it happens to merge segments. So this builds a new index beside the one in
        use, and then switches to it.
        """
        assert isinstance(self._store, DiskStore)
        with self._store.purge_lock() as is_held:
            if not is_held:
                return False
            listing = await self._list(None)
            state = await self._write_listing(self._new_state(listing), listing, None, is_served=False)
            while True:
                with self._store.write_lock() as may_write:
                    if may_write:
                        await self._switch_to(state)
                        break
                await anyio.sleep(_LOCK_POLL_S)
        await self._wait_for_write_lock()  # Taking the lock removes the old build.
        return True

    async def _try_update(self, rebuild: bool) -> bool:
        """Make one attempt to bring the index up to date with the source, and return whether it now is.

        If another process is writing, or has just written, wait for it and return False so that the caller tries again.
        """
        state_before = await self.reopen()
        listing = None
        checksums = await self._source.checksums()
        if checksums is None:
            listing = await self._list(None)
            checksums = listing.checksums or {}
        is_current = state_before and state_before.complete and state_before.checksums == checksums
        if is_current and not rebuild:
            return True

        self._is_updating = True
        try:
            with self._store.write_lock() as may_write:
                if may_write:
                    state = await self.reopen(with_unsaved_commits=True)
                    # If another process has written meanwhile, its index may be newer than these checksums.
                    if state is None or state == state_before:
                        old_state = None if rebuild else state
                        buckets = None
                        if listing is None:
                            buckets = changed_buckets(old_state, checksums)
                            listing = await self._list(buckets)
                        await self._write_and_publish(old_state, listing, buckets)
                        return True
            await self._wait_for_write_lock()
            return False
        finally:
            self._is_updating = False

    def _open_snapshot(self, state: IndexState) -> Snapshot:
        return self._store.open_build(state.build).snapshot()

    async def _list(self, buckets: Collection[str] | None) -> Listing:
        """Return the source's ids and versions in the given buckets (groups of ids), or all of them for None.

        If the source provides no checksums, a hash of that whole list is used as its only checksum.
        """
        listing = await self._source.listing(buckets)
        if listing.checksums is not None:
            return listing
        # Only a write saves warnings, so a new warning must cause a write.
        warnings = list(self._source.warnings)

        def hash_listing() -> str:
            return digest(repr((sorted(listing.versions.items()), warnings)))

        checksum = await anyio.to_thread.run_sync(hash_listing)
        return Listing(listing.versions, {"": checksum})

    async def _wait_for_write_lock(self) -> None:
        while True:
            await anyio.sleep(_LOCK_POLL_S)
            with self._store.write_lock() as is_held:
                if is_held:
                    return

    def _new_state(self, listing: Listing) -> IndexState:
        with reporting_store_errors():
            return IndexState(build=self._store.create_build(), sampled=len(listing.versions))

    async def _write_and_publish(
        self, old_state: IndexState | None, listing: Listing, buckets: Collection[str] | None
    ) -> None:
        """Update the index to the ids and versions in `listing`, and make searches use the result.

        The index that `old_state` describes is updated in place. If `old_state` is None, a new index is built.
        """
        state = old_state or self._new_state(listing)
        item_count = len(listing.versions)
        has_outgrown_sample = state.sampled < SAMPLE_SIZE and item_count >= 2 * state.sampled + 4
        if has_outgrown_sample:  # A few pages cannot show which text is boilerplate, so look for it again.
            state = state.model_copy(update={"boilerplate": None, "sampled": item_count})

        # A new build is searched while it is being filled only if there is no complete index to search instead.
        has_complete_index = self.state is not None and self.state.complete
        is_served = old_state is not None or not has_complete_index
        state = await self._write_listing(state, listing, buckets, is_served)
        self._log_new_notes(old_state, state)
        if is_served:
            await self._publish(state)
        else:
            await self._switch_to(state)

    async def _switch_to(self, state: IndexState) -> None:
        """Make a newly built index the current one, after applying the changes that the source has had meanwhile.

        Without that last update, an item that was deleted during the build would reappear.
        """
        current_state = await self.reopen()
        if current_state:
            self._save(_with_unsettled_buckets(current_state, state.checksums))
        listing = await self._list(None)
        state = await self._write_listing(state, listing, None, is_served=False)
        await self._publish(state)

    def _save(self, state: IndexState) -> None:
        with reporting_store_errors():
            self._store.save(state)

    async def _publish(self, state: IndexState) -> None:
        self._save(state)
        if not await self.reopen():
            raise StoreError("what was written cannot be read back")

    async def _write_listing(
        self, state: IndexState, listing: Listing, buckets: Collection[str] | None, is_served: bool
    ) -> IndexState:
        """Update the index that `state` describes to the ids and versions in `listing`, and return its new state.

        Only the given buckets (groups of ids) are updated, or all of them if `buckets` is None.
        """
        listed_buckets = state.checksums if buckets is None else buckets
        # A bucket that stays None is empty now.
        checksums: dict[str, str | None] = dict.fromkeys(listed_buckets)
        checksums |= listing.checksums or {}
        changes = await anyio.to_thread.run_sync(self._find_changes, state, listing, checksums)

        state = _with_unsettled_buckets(state, checksums)
        state.warnings = {**state.warnings, SOURCE_KEY: list(self._source.warnings)}
        if changes.indexed and not state.deleted_since:
            state.deleted_since = time.time()
        write = Write(self._store, state, changes, is_served)
        if is_served:
            self._save(state)  # Every process now knows that a write is under way.
            if changes.to_load and changes.removes_items:
                write = await write.commit_removals(self._source)
        return await self._run(write)

    async def _run(self, write: Write) -> IndexState:
        """Run a small write in this process, and a large write in a worker process if one can be started."""
        if not isinstance(self._store, DiskStore):
            return await write.run(self._source)
        if len(write.changes.to_load) <= _MAX_ITEMS_IN_PROCESS:
            with suppress(TooHeavyError):
                return await write.run(self._source, max_bytes=MAX_BYTES_IN_PROCESS)
        write.report_progress(0)
        with suppress(WorkerUnavailableError):
            return await write_in_worker(self._source, write)
        return await write.run(self._source)

    def _find_changes(self, state: IndexState, listing: Listing, checksums: dict[str, str | None]) -> Changes:
        snapshot = self.snapshot
        is_same_build = self.state is not None and self.state.build == state.build
        if snapshot is None or not is_same_build:
            snapshot = self._open_snapshot(state)
        with snapshot.reading() as index:
            return find_changes(state, index.stamps(checksums), listing, checksums)

    def _log_new_notes(self, old_state: IndexState | None, state: IndexState) -> None:
        old_notes = set()
        if old_state:
            old_notes = set(_notes_of(old_state))
        notes = [note for note in _notes_of(state) if note not in old_notes]
        for note in notes[:_MAX_NOTES_LOGGED]:
            logger.warning("%s: %s", self._code, note)
        unlogged = len(notes) - _MAX_NOTES_LOGGED
        if unlogged > 0:
            logger.warning("%s: and %d more; `hex-site-hub doctor` lists them", self._code, unlogged)


def _with_unsettled_buckets(state: IndexState, buckets: Collection[str]) -> IndexState:
    """Return a copy of the state with the checksums of some buckets (groups of ids) blanked.

    A blank checksum marks the bucket as out of date, so the next refresh finishes a write that was interrupted.
    """
    return state.model_copy(update={"checksums": state.checksums | dict.fromkeys(buckets, "")})


def _notes_of(state: IndexState) -> list[str]:
    skipped = [f"skipped {reason}" for reason in state.skipped.values()]
    return skipped + state.all_warnings()
