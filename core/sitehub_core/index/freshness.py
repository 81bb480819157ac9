"""Deciding whether a site's index is up to date enough to be served. No other module decides this.

A site calls `Freshness.check` before each search. When reading an item shows that it is gone from the source, the site
reports that here, and the item is *withdrawn*: hidden until a refresh removes it from the index. Other processes learn
of withdrawals through `flag_files.py`.

This module also keeps the site's *epoch*: the time, in nanoseconds, of the latest index write or withdrawal. A cached
reply from an earlier epoch must not be served.
"""

import json
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from sitehub_core.index.cleanup import repeat_hourly
from sitehub_core.index.flag_files import EVERY_ITEM, FlagFiles
from sitehub_core.index.refresh_schedule import SLOW, RefreshSchedule, describe_refresh_error
from sitehub_core.index.site_index import IN_MEMORY_WARNING, SiteIndex
from sitehub_core.index.store import DiskStore, index_folder
from sitehub_core.index.tantivy.engine import Snapshot
from sitehub_core.index.verdicts import Building, Fresh, IndexView, Refused, Stale, Verdict
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import DamagedIndexError, RefusedError, SourceError
from sitehub_core.model.items import Withheld
from sitehub_core.model.replies import local_time, too_old
from sitehub_core.model.settings import SiteSettings
from sitehub_core.model.source import BaseSource, LiveSource
from sitehub_core.model.wire import SiteStatus
from sitehub_core.text.hashing import digest

logger = logging.getLogger(__name__)

_MAX_WITHDRAWALS = 1000
"""The most items that are hidden one by one until a refresh. Past this, all are hidden, to limit the flag files."""
_READS_AT_ONCE = 2
_REFUSED = "the source has refused to be read, so no copy is served; run `hex-site-hub doctor`"
_REBUILDING = "the index is being rebuilt"
_TRY_AGAIN = "try again in a few seconds"


def shared_epoch(data_dir: Path, settings: SiteSettings) -> int:
    """Read from disk a site's epoch: the time, in nanoseconds, at which its index last changed or an item was hidden.

    This is for a site that runs in another process on this machine. It works even while that process hangs.
    """
    return FlagFiles(index_folder(data_dir, settings)).read().epoch


@dataclass(frozen=True, slots=True)
class IndexSummary:
    """What an index holds, and what was left out of it."""

    items: int | None
    """The number of indexed items. None until the index's first build has finished."""
    skipped: list[str]
    warnings: list[str]


class Freshness:
    """Keeps one site's index up to date, and says whether the index may be served."""

    def __init__(self, code: str, source: BaseSource[Any], disk: DiskStore, max_stale_s: float) -> None:
        self._code = code
        self._source = source
        self._disk = disk
        self._max_stale_s = max_stale_s
        self._index = SiteIndex(code, source, disk)
        self._schedule = RefreshSchedule(code, source.settings, self._refresh)
        self._opened = anyio.Event()
        self._read_turns = anyio.Semaphore(_READS_AT_ONCE, fast_acquire=True)
        self._as_of = 0.0
        """The Unix time at which the index last matched the source."""
        self._known_epoch = 0
        """The time, in nanoseconds, of the latest write or hidden item that this process knows of.

        It never decreases.
        """
        self._refresh_start_epoch = 0
        """When the last successful refresh began, in nanoseconds. Items found gone before then need no more hiding."""
        self._unopened_epoch = 0
        """The time, in nanoseconds, of the latest write to disk that this process could not open.

        0 if there is none.
        """
        self._withdrawals: dict[str, int] = {}
        """The items to hide because they are gone from the source: for each id hash, when it was found gone (in ns)."""

    async def run(self) -> None:
        """Refresh the index when asked to, and clean up the disk every hour, until cancelled."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._clean_up_hourly)
            tasks.start_soon(self._schedule.run)

    # What a site asks.

    async def check(self, deadline: Deadline) -> Verdict:
        """Wait a while for a refresh if one is due, and then say whether the index may be served."""
        while True:
            await self._catch_up()
            if self._schedule.is_current:
                return self._verdict(problem="")
            if isinstance(self._source, LiveSource) and not self._index.is_complete:
                problem = await self._wait_for_refresh(deadline.for_first_build(), is_search=True)
            else:
                problem = await self._wait_for_refresh(deadline.for_source(), is_search=True)
            await self._catch_up()  # Another process may have seen a withdrawal during the wait.
            needs_another_refresh = self._is_overtaken and self._schedule.is_expired
            if problem or not needs_another_refresh:
                return self._verdict(problem)

    async def current_epoch(self) -> int:
        """Load other processes' changes to the index, and return the site's epoch. The source is not contacted.

        The epoch is the time, in nanoseconds, at which the index last changed or an item was last hidden.
        """
        await self._catch_up()
        return self._epoch

    def peek_epoch(self) -> int:
        """Return the site's epoch (the time of its latest change) at once, without loading other processes' writes."""
        return max(self._epoch, self._disk.flags.read().epoch)

    def view(self) -> IndexView | None:
        """Return a view of the index without checking that it is up to date, or None if there is no index yet.

        Before serving an item's text from this view, the caller must check that the source still has that version.
        """
        snapshot = self._index.snapshot
        if snapshot is None:
            return None
        return IndexView(
            snapshot, tuple(self._withdrawals), self._as_of, self._read_turns, self._discard_damaged
        )

    async def has_copy(self, item_id: str) -> bool:
        """Return whether the index has a copy of an item that may be served if the source is slow to give it."""
        view = self._servable_view(SLOW)
        if view is None:
            return False
        with suppress(DamagedIndexError):
            return await view.read(lambda index: index.serves(item_id))
        return False

    async def is_source_stalled(self, deadline: Deadline) -> bool:
        """Return whether the source is still unresponsive after an earlier failure.

        To find out, this waits briefly for a refresh. A refresh that succeeds or is making progress gives False.
        """
        if not self._schedule.is_expired:
            return False
        await self._wait_for_refresh(deadline.for_short_wait())
        return self._schedule.is_expired and not self._index.progress

    async def refresh_now(self, deadline: Deadline) -> None:
        """Force a refresh and wait for it. Raise `SourceError` if it is still writing the index at the deadline."""
        self._schedule.expire()
        problem = await self._wait_for_refresh(deadline)
        if problem and self._index.progress:
            raise self.explain(problem)

    def explain(self, problem: str) -> SourceError:
        """Return the error that tells a caller why nothing was served, and whether to try again."""
        if self._is_refused:
            return RefusedError(self._schedule.failure or _REFUSED)
        if self._index.snapshot and self._is_too_old:
            return too_old(problem)
        if not problem:
            return SourceError(f"{_REBUILDING}; {_TRY_AGAIN}")
        is_working = self._schedule.is_refreshing and not self._schedule.failure
        if is_working or self._index.progress:
            return SourceError(f"{problem}; {_TRY_AGAIN}")
        return SourceError(problem)

    # What a site reports.

    async def report_gone(self, item_id: str) -> None:
        """Record that the source no longer has an item. Every process hides the item until a later refresh has run."""
        await self._catch_up()
        if not await self._may_hold(item_id):  # The id was mistyped, or a refresh has removed the item.
            return
        if len(self._withdrawals) < _MAX_WITHDRAWALS:
            self._withdraw(digest(item_id))
        else:
            self._withdraw(EVERY_ITEM)
        self._schedule.request()

    def report_refusal(self) -> None:
        """Record that the source denies access. No process serves any item until a refresh succeeds."""
        self._withdraw(EVERY_ITEM)

    async def fall_back(self, problem: str) -> Stale | None:
        """Record that reading from the source failed.

        Return the index to read instead, or None if it may not be served.
        """
        # Searches must learn of the failure too. But a refresh counts only if it began after the last expiry, so
        # a stream of failing reads must not keep moving that moment.
        if not self._schedule.is_expired:
            self._schedule.expire()
        await self._catch_up()
        view = self._servable_view(problem)
        if view is None:
            return None
        return Stale(self._epoch, view, problem)

    # What the owner is told.

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many items are done and how many there are, while the index is being written."""
        return self._index.progress

    async def status(self, deadline: Deadline) -> SiteStatus:
        """Wait briefly for a refresh if one is due, and describe the index."""
        problem = await self._wait_for_refresh(deadline.for_health_check())
        summary = self.summary()
        status = SiteStatus(
            state="ready",
            items=summary.items,
            progress=self.progress,
            error=problem or None,
            skipped=summary.skipped,
            warnings=summary.warnings,
        )
        if not problem:
            return status
        if summary.items is not None and not self._is_refused:
            status.state = "stale"
            status.as_of = local_time(self._as_of)
        else:
            status.state = "down"
        if self._is_source_up:
            status.state = "building"
        return status

    def summary(self) -> IndexSummary:
        state = self._index.state
        snapshot = self._index.snapshot
        items = None
        skipped: list[str] = []
        warnings = []
        if self._index.is_in_memory:
            warnings.append(IN_MEMORY_WARNING)
        if state:
            skipped += state.skipped.values()
            warnings += state.all_warnings()
        if snapshot and self._index.is_complete:
            items = snapshot.items
        return IndexSummary(items, skipped, warnings)

    def withheld_by_item(self) -> list[list[Withheld]]:
        """Return a list for each indexed item that had text left out, naming the shortcodes or blocks that held it."""
        state = self._index.state
        if state is None:
            return []
        by_item = []
        for saved in state.withheld.values():
            by_item.append([Withheld(*fields) for fields in json.loads(saved)])
        return by_item

    # What the `index` command does.

    async def update(self, *, rebuild: bool) -> IndexSummary:
        """Refresh the index on disk, then erase deleted items' text from its files. Raise `SourceError` on failure."""
        await self._schedule.run_once(partial(self._refresh, rebuild))
        await self._index.remove_other_indexes(at_once=True)
        if self._schedule.failure:
            raise SourceError(self._schedule.failure)
        if self._index.is_in_memory:
            raise SourceError(IN_MEMORY_WARNING)
        try:
            await self._index.purge_if_due(at_once=True)
        except Exception as error:
            raise SourceError(describe_refresh_error(error)) from error
        return self.summary()

    async def clean_up(self) -> None:
        """Remove long-unused indexes from the disk, and erase deleted items' text if it has been there long enough."""
        await self._index.remove_other_indexes(at_once=False)
        try:
            await self._index.purge_if_due(at_once=False)
        except Exception as error:
            logger.warning("%s: deleted text is still on disk: %s", self._code, describe_refresh_error(error))

    async def _clean_up_hourly(self) -> None:
        await self._schedule.wait_for_next_refresh()
        await repeat_hourly(self.clean_up)

    # The decision.

    def _verdict(self, problem: str) -> Verdict:
        """Decide what may be served. `problem` says why the index is not up to date, and is empty if it is."""
        view = self._servable_view(problem)
        if view and self._index.is_complete:
            if problem:
                return Stale(self._epoch, view, problem)
            return Fresh(self._epoch, view)
        reason = f"{problem}; only the newest items were searched"
        if self._is_source_up:
            return Building(self._epoch, view, reason, self.explain(problem))
        if view:
            return Stale(self._epoch, view, reason)
        return Refused(self._epoch, self.explain(problem))

    def _servable_view(self, problem: str) -> IndexView | None:
        if self._is_refused or self._is_overtaken:
            return None
        if problem and self._is_too_old:
            return None
        return self.view()

    @property
    def _epoch(self) -> int:
        return max(self._known_epoch, self._index_epoch)

    @property
    def _index_epoch(self) -> int:
        state = self._index.state
        return state.epoch if state else 0

    @property
    def _is_refused(self) -> bool:
        return EVERY_ITEM in self._withdrawals

    @property
    def _is_overtaken(self) -> bool:
        """Whether the index in use here is superseded by another process's write, which this process cannot open.

        That write may have removed items, so the older index must not be served.
        """
        return self._unopened_epoch > max(self._refresh_start_epoch, self._index.latest_write_included)

    @property
    def _is_too_old(self) -> bool:
        return time.time() - self._as_of > self._max_stale_s

    @property
    def _is_source_up(self) -> bool:
        """Whether the last refresh succeeded, or the current refresh is getting items from the source."""
        return not self._schedule.failure or self._index.progress is not None

    # Keeping up with the source and with other processes.

    async def _refresh(self, rebuild: bool = False) -> None:
        """Update the index from the source, then stop hiding the items found gone before the refresh began."""
        started_at = time.time()
        start_epoch = self._next_epoch()
        if not self._opened.is_set():
            try:
                await self._open_latest()
            finally:
                self._opened.set()
        index_epoch_before = self._index_epoch
        self._known_epoch = self._epoch
        try:
            await self._index.update(rebuild)
        except RefusedError:
            self.report_refusal()
            raise
        has_changed = self._index_epoch != index_epoch_before
        if has_changed and self._index_epoch < self._known_epoch:
            # The index has moved back from memory to an older copy on disk, which cached replies must not outlive.
            self._known_epoch = self._next_epoch()
            self._disk.flags.flag_epoch(self._known_epoch)

        self._as_of = started_at
        self._refresh_start_epoch = start_epoch
        self._withdrawals = {key: epoch for key, epoch in self._withdrawals.items() if epoch >= start_epoch}
        if not self._index.is_in_memory:
            self._disk.confirm(started_at)
            self._disk.flags.forget_withdrawals(start_epoch)

    async def _wait_for_refresh(self, deadline: Deadline, *, is_search: bool = False) -> str:
        """Wait until the deadline for the index to be up to date.

        Return an empty string if it is, or else the reason.
        """
        try:
            return await self._schedule.wait_until_current(deadline)
        except TimeoutError:
            if is_search:  # Other callers wait too briefly to show that the source is slow.
                self._schedule.note_timeout()
        progress = self._index.progress
        if progress:
            done, total = progress
            verb = "updated" if self._index.is_complete else "built"
            return f"the index is being {verb} ({done} of {total} items done)"
        self._schedule.log_if_source_hangs()
        return self._schedule.failure or SLOW

    async def _catch_up(self) -> None:
        """Load other processes' changes: reopen the index if they wrote to it, and hide the items that they found gone.

        The source is not contacted. Caches label results with the site's epoch (the time of its latest change), so a
        new epoch on results from an old index would make them look current. The flag files are therefore read again
        after each `await`, and the epoch is raised only at the end.
        """
        if not self._opened.is_set():
            self._schedule.request_if_idle()
            await self._opened.wait()
        news = self._disk.flags.read()
        followed_epoch = self._index_epoch
        while news.written_epoch and news.written_epoch != followed_epoch:
            followed_epoch = news.written_epoch
            await self._follow_write(followed_epoch)
            news = self._disk.flags.read()
        for key, epoch in news.withdrawals.items():
            # Flags from before the last refresh are ignored, so a flag that cannot be deleted hides nothing for good.
            is_new = epoch >= self._refresh_start_epoch and epoch > self._withdrawals.get(key, 0)
            if is_new:
                self._withdrawals[key] = epoch
                self._schedule.expire()
        self._known_epoch = max(self._known_epoch, news.epoch)

    async def _follow_write(self, written_epoch: int) -> None:
        if await self._open_latest():
            self._unopened_epoch = 0
        elif written_epoch > self._unopened_epoch:
            self._unopened_epoch = written_epoch
            if self._is_overtaken:
                self._schedule.expire()

    async def _open_latest(self) -> bool:
        if not await self._index.follow_disk():
            return False
        self._as_of = max(self._as_of, self._disk.confirmed_at() or 0)
        return True

    async def _may_hold(self, item_id: str) -> bool:
        """Return whether an item is in the index, or could still be added to it by an unfinished write."""
        state = self._index.state
        view = self.view()
        if state is None or view is None or not state.is_settled:
            return True
        with suppress(DamagedIndexError):
            return await view.read(lambda index: index.holds(item_id))
        return True

    def _next_epoch(self) -> int:
        return max(self._disk.flags.next_epoch(), self._epoch + 1)

    def _withdraw(self, key: str) -> None:
        epoch = self._next_epoch()
        self._known_epoch = epoch
        self._withdrawals[key] = epoch
        self._disk.flags.flag_withdrawal(key, epoch)
        self._schedule.expire()

    def _discard_damaged(self, snapshot: Snapshot, error: DamagedIndexError) -> None:
        if self._index.snapshot is snapshot:
            logger.warning("%s: rebuilding the index, because %s", self._code, error)
            self._index.discard()
            self._schedule.expire()
