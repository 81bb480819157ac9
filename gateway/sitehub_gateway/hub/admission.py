"""Starting calls in the order of their arrival, and no faster than the gateway finishes them.

If many calls ran at once, each step of each call would wait behind all the others. A read from a database takes many
steps, so it would miss its deadline, and the site would get the blame.
"""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import anyio

from sitehub_core.model.deadline import Deadline

_TURNS = 4
"""How many calls the gateway works on at once."""
_MAX_TURN_S = 0.2
"""A call that has run this long is taken to be waiting for a site, and gives its turn to the next call."""


class Admission:
    """One gateway's queue of calls. Identical calls share their work, and so they share one turn."""

    def __init__(self) -> None:
        self._turns = anyio.Semaphore(_TURNS, fast_acquire=True)
        self._turn_timers: dict[Hashable, asyncio.TimerHandle] = {}
        self._running: Counter[Hashable] = Counter()

    @property
    def calls(self) -> int:
        """How many calls are running or waiting for a turn."""
        return self._running.total() + self._turns.statistics().tasks_waiting

    async def wait(self, call: Hashable, deadline: Deadline) -> bool:
        """Wait for a call's turn, and return whether the turn came before the deadline.

        On True, the caller must enter `running(call)` at once, since leaving that block gives the turn back.
        """
        if call in self._running:
            return True
        if self._turns.value > 0:  # A free turn is taken even if the deadline has passed.
            self._turns.acquire_nowait()
        else:
            with deadline.scope() as scope:
                await self._turns.acquire()
            if scope.cancelled_caught:
                return False
        if call in self._running:  # An identical call has started meanwhile.
            self._turns.release()
        else:
            self._turn_timers[call] = asyncio.get_running_loop().call_later(_MAX_TURN_S, self._end_turn, call)
        return True

    @contextmanager
    def running(self, call: Hashable) -> Iterator[None]:
        """Count a call as running for as long as the block lasts, and then end its turn."""
        self._running[call] += 1
        try:
            yield
        finally:
            self._running[call] -= 1
            if self._running[call] == 0:
                del self._running[call]
            self._end_turn(call)

    def _end_turn(self, call: Hashable) -> None:
        timer = self._turn_timers.pop(call, None)
        if timer:
            timer.cancel()
            self._turns.release()
