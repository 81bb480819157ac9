"""Keeping a site's index equal to its source, without making callers wait for a slow or absent source.

Refreshes run in one task that outlives its callers: at the start, when a call finds the index older than
`refresh_s`, and when a read finds an item gone. So an idle site costs its source nothing. The index is on disk
while that works, and in memory while it does not.
"""

import json
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import anyio

from sitehub_core.index.store import EVERY_ITEM, DiskStore, IndexState, Store
from sitehub_core.index.stored import StoredIndex
from sitehub_core.index.tantivy.documents import digest
from sitehub_core.index.tantivy.retriever import Snapshot
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import DamagedIndexError, RefusedError, SourceError, StoreError
from sitehub_core.model.items import Withheld
from sitehub_core.model.outage import Outage
from sitehub_core.model.source import BaseSource

logger = logging.getLogger(__name__)

SLOW = "the source is slow to answer"
WAITS_BEFORE_GIVING_UP = 2
PURGE_AFTER_S = 86400
_START_DELAY_S = 0.5
_LONGEST_BACKOFF_S = 3600
_HOUSEKEEPING_GAP_S = 3600
_PURGE_POLL_S = 0.5
_MOST_WITHDRAWALS = 1000
_IN_MEMORY = (
    "data_dir is full or cannot be written, so the index is kept in memory; "
    "free some space, or set data_dir to a folder that can be written"
)


def disk_store(code: str, source: BaseSource[Any], data_dir: Path, config: str) -> DiskStore:
    return DiskStore(data_dir, source.settings, digest(f"{config}\0{code}"))


async def keep_house(tidy: Callable[[], Awaitable[None]]) -> None:
    while True:
        await tidy()
        await anyio.sleep(_HOUSEKEEPING_GAP_S)


class Refresher:
    """Decides when one site's index is refreshed, and where it is kept."""

    def __init__(self, code: str, source: BaseSource[Any], data_dir: Path, config: str = "") -> None:
        self._code, self._source = code, source
        self._disk = disk_store(code, source, data_dir, config)
        source.cache_dir = self._disk.folder
        self._on_disk = StoredIndex(code, source, self._disk)
        self._in_memory: StoredIndex | None = None
        self._next_disk_attempt = self._backoff_s = 0.0
        self._wanted, self._finished, self._opened = anyio.Event(), anyio.Event(), anyio.Event()
        self._checked = self._failed = self._began = self._expired = -math.inf
        self._lost_waits = 0
        self._outage = Outage(f"{code}: source")
        self.refreshing = False
        self.failure = ""
        """Why the last refresh failed, if it did."""
        self.as_of: float | None = None
        """Unix time at which the index last matched the source."""
        self.withdrawn: dict[str, int] = {}
        """When any process found each item gone that the index may still hold, by key."""
        self._withdrawn_at = self._removed_at = self._checked_ns = 0

    @property
    def _serving(self) -> StoredIndex:
        """Each index answers until the one that replaces it is complete."""
        memory = self._in_memory
        has_index = memory and memory.state and (memory.state.complete or not self._on_disk.snapshot)
        return memory if memory and has_index else self._on_disk

    @property
    def snapshot(self) -> Snapshot | None:
        """It may be of a first build that is under way, once that has any item."""
        snapshot = self._serving.snapshot
        return snapshot if snapshot and (snapshot.items or self.is_complete) else None

    @property
    def is_complete(self) -> bool:
        return bool(self._serving.state and self._serving.state.complete)

    @property
    def is_writing(self) -> bool:
        """Whether a write, by any process, may yet add what it has read."""
        return not (self._serving.state and self._serving.state.is_settled)

    @property
    def is_refused(self) -> bool:
        return EVERY_ITEM in self.withdrawn

    @property
    def is_overtaken(self) -> bool:
        """Whether another process has since removed items from an index that this one cannot open."""
        state = self._serving.state
        return self._removed_at > max(self._checked_ns, state.withdrawn_at if state else 0)

    @property
    def withdrawn_at(self) -> int:
        return max(self._withdrawn_at, self._serving.state.withdrawn_at if self._serving.state else 0)

    @property
    def progress(self) -> tuple[int, int] | None:
        writing = self._on_disk.progress or (self._in_memory.progress if self._in_memory else None)
        return writing or self._source.progress

    @property
    def storage_warning(self) -> str:
        return _IN_MEMORY if self._in_memory else ""

    @property
    def expired(self) -> bool:
        """Whether no refresh has succeeded since `expire`."""
        return self._checked < self._expired

    def notes(self) -> tuple[list[str], list[str]]:
        """What was skipped, and the warnings."""
        state, warnings = self._serving.state, [_IN_MEMORY] if self._in_memory else []
        if not state:
            return [], warnings
        return list(state.skipped.values()), warnings + [
            note for notes in state.warnings.values() for note in notes
        ]

    def withheld(self) -> Iterator[list[Withheld]]:
        """What was withheld from each item that has lost something."""
        state = self._serving.state
        for saved in state.withheld.values() if state else ():
            yield [Withheld(*each) for each in json.loads(saved)]

    async def run(self) -> None:
        with anyio.move_on_after(_START_DELAY_S):  # The client's handshake goes first.
            await self._wanted.wait()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_house, self._finished)
            while True:
                self._wanted = anyio.Event()
                await self.refresh()
                await self._wanted.wait()

    async def open(self) -> None:
        """Catch up with what any process has written or seen withdrawn. That does not involve the source."""
        if not self._opened.is_set():
            self._want_refresh()
            await self._opened.wait()
        marks, state = self._disk.marks(), self._on_disk.state
        if marks.generation and marks.generation != (state and state.generation):
            if not self._in_memory and await self._on_disk.reopen(afresh=True):
                self.as_of, self._removed_at = max(self.as_of or 0, self._disk.confirmed_at() or 0), 0
            elif marks.removed_at > self._removed_at:
                self._removed_at = marks.removed_at
                if self.is_overtaken:
                    self.expire()
        # A mark that cannot be deleted must not hide its item for good.
        marked = marks.withdrawn.items()
        if news := {key: at for key, at in marked if at > self.withdrawn.get(key, self._checked_ns)}:
            self.withdrawn |= news
            self.expire()
        self._withdrawn_at = max(self._withdrawn_at, marks.withdrawn_at)

    async def freshen(self, deadline: Deadline, *, counts: bool = True) -> str:
        """Wait for the index to be up to date. Returns why it is not, or nothing if it is.

        After a few waits in vain that `counts`, callers stop waiting until a refresh succeeds.
        """
        now = time.monotonic()
        needed = max(now - self._source.settings.refresh_s, self._expired)
        if self._checked >= needed:
            return ""
        if self._lost_waits >= WAITS_BEFORE_GIVING_UP:
            deadline = deadline.for_glance()
        with deadline.scope():
            while True:
                self._want_refresh()
                await self._finished.wait()
                if self._checked >= needed:
                    return ""
                if self._failed >= now:
                    return self.failure
        self._lost_waits += counts
        if progress := self.progress:
            verb = "updated" if self.is_complete else "built"
            return "the index is being {} ({} of {} items done)".format(verb, *progress)
        if self.refreshing and time.monotonic() - self._began > self._source.settings.timeout_s:
            self._outage.begin(SLOW)
        return self.failure or SLOW

    def expire(self) -> None:
        """Make the next call check the source, however young the index is."""
        self._expired = time.monotonic()

    def withdraw(self, item_id: str) -> None:
        """Keep an item out of every process's replies, until a refresh has looked at the source again."""
        if len(self.withdrawn) < _MOST_WITHDRAWALS:
            self._withdraw(digest(item_id))
        else:
            self.refuse()
        self._wanted.set()

    def refuse(self) -> None:
        """The same for every item."""
        self._withdraw(EVERY_ITEM)

    def _withdraw(self, key: str) -> None:
        self.withdrawn[key] = self._withdrawn_at = time.time_ns()
        self._disk.withdraw(key, self._withdrawn_at)
        self.expire()

    async def tidy(self, *, at_once: bool = False) -> None:
        """Get deleted text off the disk, if it is due. That includes the indexes of other settings."""
        self._disk.note_use()
        await anyio.to_thread.run_sync(self._disk.remove_unused, at_once)
        if self._in_memory or (at_once and self.failure):
            return
        try:
            while self._is_purge_due(await self._on_disk.reopen(), at_once):
                if await self._on_disk.purge() or not at_once:
                    return
                await anyio.sleep(_PURGE_POLL_S)
        except Exception as error:
            logger.warning("%s: deleted text is still on disk: %s", self._code, _in_words(error))
            self.failure = _in_words(error) if at_once else self.failure

    @staticmethod
    def _is_purge_due(state: IndexState | None, at_once: bool) -> bool:
        if not (state and state.complete and state.deleted_since):
            return False
        return at_once or time.time() - state.deleted_since > PURGE_AFTER_S

    async def _keep_house(self, first_refresh: anyio.Event) -> None:
        await first_refresh.wait()
        await keep_house(self.tidy)

    def report_damage(self, snapshot: Snapshot, error: DamagedIndexError) -> None:
        if self.snapshot is snapshot:
            logger.warning("%s: rebuilding the index, because %s", self._code, error)
            self._serving.discard()
            self.expire()

    async def refresh(self, *, rebuild: bool = False) -> None:
        """One attempt. It never raises: see `failure`."""
        self.refreshing = True
        self._began, began_ns = time.monotonic(), time.time_ns()
        began_at = began_ns / 1e9
        try:
            if not self._opened.is_set() and await self._on_disk.reopen():
                self.as_of = self._disk.confirmed_at()
            self._opened.set()
            await self._update(rebuild)
        except Exception as error:
            logger.debug("%s: the refresh failed", self._code, exc_info=True)
            self._failed, self.failure = self._began, _in_words(error)
            self._outage.begin(self.failure)
            if isinstance(error, RefusedError):
                self.refuse()
        else:
            self._serving.store.confirm(began_at)
            self._checked, self.as_of, self._lost_waits, self.failure = self._began, began_at, 0, ""
            self._checked_ns = began_ns
            self.withdrawn = {key: at for key, at in self.withdrawn.items() if at >= began_ns}
            if not self._in_memory:
                self._disk.forget_withdrawals(began_ns)
            self._outage.end()
        finally:
            self.refreshing = False
            self._opened.set()
        finished, self._finished = self._finished, anyio.Event()
        finished.set()

    def _want_refresh(self) -> None:
        if not self.refreshing:
            self._wanted.set()

    async def _update(self, rebuild: bool) -> None:
        tries_disk = not self._in_memory or (
            time.monotonic() >= self._next_disk_attempt and self._disk.has_room()
        )
        if tries_disk and await self._update_on_disk(rebuild):
            if self._in_memory:
                logger.info("%s: data_dir can be written again", self._code)
            self._in_memory, self._backoff_s = None, 0
            return
        if not self._in_memory:
            logger.warning("%s: %s", self._code, _IN_MEMORY)
            self._in_memory = StoredIndex(self._code, self._source, Store())
        await self._in_memory.update(rebuild)
        self._on_disk.release()

    async def _update_on_disk(self, rebuild: bool) -> bool:
        # A write also fails when the folder is damaged or deleted under it, which a new build cures.
        for from_nothing in (rebuild, True):
            try:
                await self._on_disk.update(from_nothing)
                return True
            except (DamagedIndexError, StoreError):
                logger.debug("%s: the index could not be written", self._code, exc_info=True)
            if not self._disk.has_room():
                break
        # There may be room for a probe and none for the index, and a build in vain is costly.
        self._next_disk_attempt = time.monotonic() + self._backoff_s
        self._backoff_s = min(2 * self._backoff_s + 30, _LONGEST_BACKOFF_S)
        return False


def _in_words(error: Exception) -> str:
    if isinstance(error, SourceError):
        return str(error)
    return f"the index could not be updated ({type(error).__name__}); set log_level to debug to see why"
