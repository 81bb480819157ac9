"""Guarding the calls to one site: it bounds their time and number, and skips a site that hangs."""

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

CONCURRENT_CALLS = 8
TIMEOUTS_BEFORE_SKIPPING = 3
_FIRST_PROBE_S, _LONGEST_PROBE_GAP_S = 0.5, 30.0
_PROBES_BEFORE_RECONNECTING = 2


class CircuitBreaker:
    """Opens after several timeouts in a row, and probes the site until it answers again."""

    def __init__(
        self, site: SiteConfig, connection: Connection, client: SiteClient, *, in_memory: bool
    ) -> None:
        self.site, self.client, self.in_memory = site, client, in_memory
        self.timeout_s = site.settings.timeout_s
        self._connection = connection
        self._slots = anyio.Semaphore(CONCURRENT_CALLS, fast_acquire=True)
        self._timeouts = 0
        self._answered_at = 0.0
        self._hung, self._missed = anyio.Event(), anyio.Event()
        self._outage = Outage(f"{site.code}: site")

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._connection.run)
            while True:
                await self._hung.wait()
                await self._probe_until_it_answers()
                # One more timeout is enough: a probe may pass while real calls still hang.
                self._hung, self._timeouts = anyio.Event(), TIMEOUTS_BEFORE_SKIPPING - 1

    async def call(self, send: Callable[[CallMeta], Awaitable[T]], meta: CallMeta, deadline: Deadline) -> T:
        self._skip_if_hung()
        started, is_fair_trial = time.monotonic(), deadline.is_fair_trial(self.timeout_s)
        is_asked_in_time = False
        with deadline.scope():
            async with self._slots:
                is_asked_in_time = deadline.is_fair_trial(self.timeout_s)
                try:
                    await self._connection.ready()
                    result = await send(meta.model_copy(update={"time_s": deadline.remaining_s}))
                except ClientError as error:
                    self._outage.begin(str(error))
                    raise
                except HubError:
                    self._note_answer()  # A refusal is an answer too.
                    raise
                self._note_answer()
                return result
        problem = f"no answer within {round(deadline.allowed_s, 3):g} s"
        # A site that answered others meanwhile is busy, not hung.
        is_silent = self._answered_at < started and (is_fair_trial or self._timeouts)
        if self._connection.starting:
            problem += ": its process is still starting; try again"
        elif not (is_asked_in_time or is_silent) and deadline.allowed_s >= self.timeout_s:
            problem = BUSY  # Most of its time went before the site was asked.
        if is_fair_trial and is_silent:
            self._note_timeout(problem)
        raise ClientError(problem)

    async def status(self, deadline: Deadline | None = None, *, diagnose: bool = False) -> SiteStatus:
        """Never raises, and never counts against the site."""
        deadline = deadline or Deadline.after(self.timeout_s)
        with deadline.scope():
            try:
                self._skip_if_hung()
                return await self.client.status(CallMeta(time_s=deadline.allowed_s, diagnose=diagnose))
            except HubError as error:
                return SiteStatus(state="down", error=str(error))
        if self._connection.starting:
            return SiteStatus(state="building", error="its process is still starting")
        return SiteStatus(state="down", error=f"no answer within {deadline.allowed_s:g} s")

    def _skip_if_hung(self) -> None:
        if self._hung.is_set():
            self._missed.set()
            raise ClientError(
                f"skipped, as it gave no answer within {self.timeout_s:g} s several times; it is being probed"
            )

    def _note_timeout(self, problem: str) -> None:
        self._timeouts += 1
        if self._timeouts >= TIMEOUTS_BEFORE_SKIPPING:
            self._hung.set()
        if self._hung.is_set() or not self._connection.starting:
            self._outage.begin(problem)

    async def _probe_until_it_answers(self) -> None:
        gap_s, failures = _FIRST_PROBE_S, 0
        while True:
            await anyio.sleep(_FIRST_PROBE_S)
            with anyio.move_on_after(gap_s - _FIRST_PROBE_S):  # A caller who missed the site cuts this short.
                await self._missed.wait()
            self._missed = anyio.Event()
            if await self._answers_probe():
                return
            gap_s, failures = min(2 * gap_s, _LONGEST_PROBE_GAP_S), failures + 1
            may_reconnect = not (self.in_memory or self._connection.starting)
            if may_reconnect and failures % _PROBES_BEFORE_RECONNECTING == 0:
                self._connection.restart()

    async def _answers_probe(self) -> bool:
        with Deadline.after(self.timeout_s).scope():
            try:
                await self.client.probe(CallMeta(time_s=self.timeout_s, merging=True))
            except HubError as error:  # To say that its source is down is to answer.
                return not isinstance(error, ClientError)
            return True
        return False

    def _note_answer(self) -> None:
        self._timeouts, self._answered_at = 0, time.monotonic()
        if self._outage.ongoing:
            self._outage.end()
