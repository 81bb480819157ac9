"""The circuit breaker of one site: it enforces deadlines, limits concurrent calls, and skips a site that hangs."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.model.outage import Outage
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import BUSY, ClientError
from sitehub_gateway.clients.site import SiteClient
from sitehub_gateway.config import SiteConfig

T = TypeVar("T")

_MAX_CONCURRENT_CALLS = 8
"""How many calls one site gets at once. Further calls queue, and the wait counts against their deadlines."""
_TIMEOUTS_BEFORE_SKIPPING = 3
_MIN_PROBE_GAP_S = 0.5
_MAX_PROBE_GAP_S = 30.0
_PROBES_BEFORE_RECONNECTING = 2
"""After this many failed probes of a hung site, its child process is restarted or its HTTP connection is reopened."""


class CircuitBreaker:
    """Guards the calls to one site.

    After three timeouts in a row the site counts as hung. Calls then fail at once, and the site is probed in the
    background until it answers again.
    """

    def __init__(
        self, site: SiteConfig, connection: Connection, client: SiteClient, *, in_memory: bool
    ) -> None:
        self.site = site
        self.client = client
        self.in_memory = in_memory
        self.timeout_s = site.settings.timeout_s
        self._connection = connection
        self._slots = anyio.Semaphore(_MAX_CONCURRENT_CALLS, fast_acquire=True)
        self._timeouts_in_a_row = 0
        self._answered_at = 0.0
        self._hung = anyio.Event()
        self._call_skipped = anyio.Event()
        self._outage = Outage(f"{site.code}: site")

    async def run(self) -> None:
        """Keep the connection open, and probe the site whenever it hangs. Runs until it is cancelled."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._connection.run)
            while True:
                await self._hung.wait()
                await self._probe_until_answered()
                self._hung = anyio.Event()
                # One more timeout is enough: a probe may pass while real calls still hang.
                self._timeouts_in_a_row = _TIMEOUTS_BEFORE_SKIPPING - 1

    async def call(self, send: Callable[[CallMeta], Awaitable[T]], meta: CallMeta, deadline: Deadline) -> T:
        """Make one call to the site with `send`. Raises `ClientError` if the site is hung or misses the deadline."""
        self._skip_if_hung()
        started_at = time.monotonic()
        began_in_time = deadline.is_fair_trial(self.timeout_s)
        was_sent_in_time = False
        with deadline.scope():
            async with self._slots:
                was_sent_in_time = deadline.is_fair_trial(self.timeout_s)
                return await self._send(send, meta, deadline)

        # The deadline has passed. A site that answered other calls meanwhile is busy, not hung.
        answered_others = self._answered_at >= started_at
        is_suspect = began_in_time or self._timeouts_in_a_row > 0
        is_silent = is_suspect and not answered_others
        had_whole_timeout = deadline.allowed_s >= self.timeout_s
        spent_time_queueing = had_whole_timeout and not was_sent_in_time

        problem = f"no answer within {round(deadline.allowed_s, 3):g} s"
        if self._connection.is_starting:
            problem += ": its process is still starting; try again"
        elif spent_time_queueing and not is_silent:
            problem = BUSY
        if began_in_time and is_silent:
            self._note_timeout(problem)
        raise ClientError(problem)

    async def status(
        self, deadline: Deadline | None = None, *, diagnose: bool = False, wants_prefixes: bool = False
    ) -> SiteStatus:
        """Return the site's status. A failure is returned as a status too, and does not help to trip the breaker."""
        deadline = deadline or Deadline.after(self.timeout_s)
        with deadline.scope():
            try:
                self._skip_if_hung()
                call = CallMeta(time_s=deadline.allowed_s, diagnose=diagnose, wants_prefixes=wants_prefixes)
                return await self.client.status(call)
            except HubError as error:
                return SiteStatus(state="down", error=str(error))
        if self._connection.is_starting:
            return SiteStatus(state="building", error="its process is still starting")
        return SiteStatus(state="down", error=f"no answer within {deadline.allowed_s:g} s")

    async def _send(self, send: Callable[[CallMeta], Awaitable[T]], meta: CallMeta, deadline: Deadline) -> T:
        """Wait for the connection, call `send` with the time that remains, and record whether the site replied."""
        try:
            await self._connection.ready()
            meta.time_s = deadline.remaining_s
            result = await send(meta)
        except ClientError as error:
            self._outage.begin(str(error))
            raise
        except HubError:
            self._note_answer()  # A refusal is an answer too.
            raise
        self._note_answer()
        return result

    def _skip_if_hung(self) -> None:
        if self._hung.is_set():
            self._call_skipped.set()
            raise ClientError(
                f"skipped, as it gave no answer within {self.timeout_s:g} s several times; it is being probed"
            )

    def _note_answer(self) -> None:
        self._timeouts_in_a_row = 0
        self._answered_at = time.monotonic()
        if self._outage.ongoing:
            self._outage.end()

    def _note_timeout(self, problem: str) -> None:
        self._timeouts_in_a_row += 1
        if self._timeouts_in_a_row >= _TIMEOUTS_BEFORE_SKIPPING:
            self._hung.set()
        if self._hung.is_set() or not self._connection.is_starting:
            self._outage.begin(problem)

    async def _probe_until_answered(self) -> None:
        """Probe the site with exponential backoff until it replies, and reconnect after every second failure."""
        gap_s = _MIN_PROBE_GAP_S
        failures = 0
        while True:
            await self._wait_for_next_probe(gap_s)
            if await self._answers_probe():
                return
            gap_s = min(2 * gap_s, _MAX_PROBE_GAP_S)
            failures += 1
            may_reconnect = not self.in_memory and not self._connection.is_starting
            if may_reconnect and failures % _PROBES_BEFORE_RECONNECTING == 0:
                self._connection.restart()

    async def _wait_for_next_probe(self, gap_s: float) -> None:
        """Sleep for `gap_s`. If a call to the hung site is rejected meanwhile, sleep only for the minimum gap."""
        await anyio.sleep(_MIN_PROBE_GAP_S)
        with anyio.move_on_after(gap_s - _MIN_PROBE_GAP_S):
            await self._call_skipped.wait()
        self._call_skipped = anyio.Event()

    async def _answers_probe(self) -> bool:
        with Deadline.after(self.timeout_s).scope():
            try:
                await self.client.probe(CallMeta(time_s=self.timeout_s, merging=True))
            except ClientError:
                return False
            except HubError:
                return True  # A site that says that its source is down has answered.
            return True
        return False
