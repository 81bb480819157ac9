"""One site's index, which is on disk while `data_dir` can be written, and in memory while it cannot."""

import logging
import time
from typing import Any

import anyio

from sitehub_core.index.cleanup import is_purge_due, remove_unused_indexes
from sitehub_core.index.state import IndexState
from sitehub_core.index.store import DiskStore, MemoryStore
from sitehub_core.index.tantivy.engine import Snapshot
from sitehub_core.index.updater import IndexUpdater
from sitehub_core.model.errors import DamagedIndexError, StoreError
from sitehub_core.model.source import BaseSource

logger = logging.getLogger(__name__)

IN_MEMORY_WARNING = (
    "data_dir is full or cannot be written, so the index is kept in memory; "
    "free some space, or set data_dir to a folder that can be written"
)
# There may be room for a probe and none for the index, and a failed build is costly, so the disk is retried slowly.
_BACKOFF_STEP_S = 30
_MAX_BACKOFF_S = 3600
_PURGE_POLL_S = 0.5


class SiteIndex:
    """Sends a site's updates and searches to its index on disk, or to an in-memory index if the disk is unwritable."""

    def __init__(self, code: str, source: BaseSource[Any], disk: DiskStore) -> None:
        self._code = code
        self._source = source
        self._disk = disk
        self._on_disk = IndexUpdater(code, source, disk)
        self._in_memory: IndexUpdater | None = None
        self._memory_listed_epoch = 0
        self._next_disk_attempt = 0.0
        self._backoff_s = 0.0

    @property
    def is_in_memory(self) -> bool:
        return self._in_memory is not None

    @property
    def state(self) -> IndexState | None:
        """The state of the index that searches use."""
        return self._serving.state

    @property
    def is_complete(self) -> bool:
        """Whether a first build has ended."""
        return self.state is not None and self.state.complete

    @property
    def snapshot(self) -> Snapshot | None:
        """The snapshot that searches use, or None. An unfinished first build is used as soon as it holds one item."""
        snapshot = self._serving.snapshot
        if snapshot and (snapshot.items or self.is_complete):
            return snapshot
        return None

    @property
    def latest_write_included(self) -> int:
        """The time, in nanoseconds, up to which the index that searches use includes every write made to disk."""
        if self._serving is self._in_memory:
            return self._memory_listed_epoch
        return self.state.epoch if self.state else 0

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many items are done and how many there are, while the index is written or a slow source is listed."""
        progress = self._on_disk.progress
        if progress is None and self._in_memory:
            progress = self._in_memory.progress
        return progress or self._source.progress

    @property
    def _serving(self) -> IndexUpdater:
        """The index that searches use.

        After a switch to memory, that is the one on disk until the new one is complete.
        """
        if self._in_memory is None or self._in_memory.state is None:
            return self._on_disk
        if self._on_disk.snapshot and not self._in_memory.state.complete:
            return self._on_disk
        return self._in_memory

    async def follow_disk(self) -> bool:
        """Reopen the index on disk, to see other processes' writes. Return False if that index cannot be used."""
        if self._serving is self._in_memory:
            return False
        return await self._on_disk.reopen(with_unsaved_commits=True) is not None

    def discard(self) -> None:
        """Stop using an index that is damaged. The next update builds a new index."""
        self._serving.discard()

    async def update(self, rebuild: bool) -> None:
        """Make the index equal to the source: on disk if that works, and otherwise in memory."""
        self._disk.note_use_of_copies()
        try:
            await self._update_on_disk_or_in_memory(rebuild)
        finally:
            self._disk.note_use_of_copies()  # The source may only now have created the folder.

    async def _update_on_disk_or_in_memory(self, rebuild: bool) -> None:
        if self._should_try_disk() and await self._update_on_disk(rebuild):
            if self._in_memory:
                logger.info("%s: data_dir can be written again", self._code)
            self._in_memory = None
            self._backoff_s = 0
            return
        listed_epoch = self._disk.flags.next_epoch()
        if not self._in_memory:
            logger.warning("%s: %s", self._code, IN_MEMORY_WARNING)
            self._in_memory = IndexUpdater(self._code, self._source, MemoryStore())
            self._memory_listed_epoch = listed_epoch
        await self._in_memory.update(rebuild)
        self._memory_listed_epoch = listed_epoch
        self._on_disk.close()

    async def remove_other_indexes(self, *, at_once: bool) -> None:
        """Remove long-unused indexes and folders of copies from `data_dir`.

        With `at_once`, also those left by this site's earlier settings.
        """
        self._disk.note_use()
        await anyio.to_thread.run_sync(remove_unused_indexes, self._disk, at_once)

    async def purge_if_due(self, *, at_once: bool) -> None:
        """Erase deleted items' text from the index's files, if it has been there long enough.

        With `at_once`, erase it however recent it is, and return only when none is left.
        """
        if self._in_memory:
            return
        while is_purge_due(await self._on_disk.reopen(), at_once=at_once):
            is_purged = await self._on_disk.purge()
            if is_purged or not at_once:
                return
            await anyio.sleep(_PURGE_POLL_S)

    def _should_try_disk(self) -> bool:
        if not self._in_memory:
            return True
        return time.monotonic() >= self._next_disk_attempt and self._disk.has_room()

    async def _update_on_disk(self, rebuild: bool) -> bool:
        """Try to update the index on disk, and return whether that succeeded."""
        # A write can fail for a moment, as when another process has a file open on Windows, so it is tried again.
        # It also fails when its folder is damaged or deleted, so the last attempt starts from nothing.
        for from_nothing in (rebuild, rebuild, True):
            try:
                await self._on_disk.update(from_nothing)
                return True
            except (DamagedIndexError, StoreError):
                logger.debug("%s: the index could not be written", self._code, exc_info=True)
            if not self._disk.has_room():
                break
        self._next_disk_attempt = time.monotonic() + self._backoff_s
        self._backoff_s = min(2 * self._backoff_s + _BACKOFF_STEP_S, _MAX_BACKOFF_S)
        return False
