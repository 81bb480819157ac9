"""Starting calls in the order of their arrival, and no faster than the gateway finishes them.

Calls that all run at once are all slow, and the sites get the blame. A call that has to wait loses nothing.
"""

import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import anyio

from sitehub_core.model.deadline import Deadline

_AT_ONCE = 4
_WAITING_AFTER_S = 0.2
"""A call that has run this long is taken to be waiting for a site, and no longer holds up the next."""
_LOOK_S, _IDLE_SHARE = 0.005, 0.2


class Admission:
    """One gateway's queue of calls."""

    def __init__(self) -> None:
        self._queue = anyio.Lock(fast_acquire=True)
        self._running: Counter[Hashable] = Counter()
        self._working: dict[Hashable, float] = {}
        self._ended: anyio.Event | None = None

    @property
    def calls(self) -> int:
        """How many are under way, whether they run or wait for their turn."""
        return self._running.total() + self._queue.statistics().tasks_waiting

    async def wait(self, call: Hashable, deadline: Deadline) -> bool:
        """Whether the call's turn came in time. One that can share an identical call's work needs no turn."""
        if call in self._running or (len(self._working) < _AT_ONCE and not self._queue.locked()):
            return True
        with deadline.scope():
            async with self._queue:
                while call not in self._running and self._is_full():
                    self._ended, began, used = anyio.Event(), time.monotonic(), time.process_time()
                    with anyio.move_on_after(_LOOK_S):
                        await self._ended.wait()
                    is_idle = time.process_time() - used < _IDLE_SHARE * _LOOK_S
                    if is_idle and _LOOK_S <= time.monotonic() - began < 2 * _LOOK_S:
                        self._working.clear()  # They are all waiting for sites.
                return True
        return False

    @contextmanager
    def running(self, call: Hashable) -> Iterator[None]:
        self._running[call] += 1
        self._working.setdefault(call, time.monotonic())
        try:
            yield
        finally:
            self._running -= Counter([call])
            self._working.pop(call, None)
            if self._ended:
                self._ended.set()

    def _is_full(self) -> bool:
        earliest = time.monotonic() - _WAITING_AFTER_S
        return sum(started > earliest for started in self._working.values()) >= _AT_ONCE
