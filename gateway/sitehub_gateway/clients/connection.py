"""One kept MCP connection. Nothing in the SDK reconnects by itself, so a task of its own does."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import PARSE_ERROR

from sitehub_gateway.clients.errors import LOST, MALFORMED, ClientError, describe
from sitehub_gateway.clients.transports import Dial

logger = logging.getLogger(__name__)
T = TypeVar("T")

_CONNECT_TIMEOUT_S = 30
_FIRST_RESPAWN_S, _LONGEST_RESPAWN_GAP_S = 0.5, 10.0
_NO_HANDSHAKE = "no MCP server answered there; check the site's url or command, and its log"
_BROKEN = (
    ConnectionClosedError,
    SessionNotFoundError,
    anyio.ClosedResourceError,
    anyio.BrokenResourceError,
    RuntimeError,
)


@dataclass(slots=True)
class _Attempt:
    """One try at connecting, and the life of the connection if it is made."""

    wanted: anyio.Event = field(default_factory=anyio.Event)
    settled: anyio.Event = field(default_factory=anyio.Event)
    ended: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope | None = None
    """Made once the attempt begins: connections are built before there is an event loop."""
    calls: set[anyio.CancelScope] = field(default_factory=set)
    client: Client | None = None
    problem: str = ""

    def abandon(self) -> None:
        if self.scope:
            self.client = None
            self.scope.cancel()


class Connection:
    """An MCP session with one server, which is made again whenever it breaks."""

    def __init__(self, dial: Dial, *, is_process: bool = False) -> None:
        self._dial, self._is_process = dial, is_process
        self._attempt = _Attempt()
        self._attempt.wanted.set()
        self._last_problem = ""
        self._not_before = 0.0

    @property
    def starting(self) -> bool:
        """A process takes seconds to start, and that is no fault of the site's."""
        return self._is_process and self._attempt.wanted.is_set() and not self._attempt.client

    async def run(self) -> None:
        gap_s = _FIRST_RESPAWN_S
        while True:
            attempt = self._attempt
            await attempt.wanted.wait()
            await self._hold(attempt)
            if attempt.settled.is_set():
                gap_s = _FIRST_RESPAWN_S
            else:
                self._last_problem = attempt.problem = attempt.problem or _NO_HANDSHAKE
                if self._is_process:  # Starting one is costly, so one that keeps failing is tried less often.
                    self._not_before = time.monotonic() + gap_s
                    gap_s = min(2 * gap_s, _LONGEST_RESPAWN_GAP_S)
            self._attempt = _Attempt()
            attempt.settled.set()
            attempt.ended.set()

    def restart(self) -> None:
        """Drop the connection. The next call makes a new one."""
        self._attempt.abandon()

    async def call(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Every request is read-only, so one that finds the connection dead is sent again on a new one."""
        for _ in range(2):
            client, attempt = await self.ready(), self._attempt
            with anyio.CancelScope() as scope:
                attempt.calls.add(scope)
                try:
                    return await request(client)
                except Exception as error:
                    logger.debug("a call failed", exc_info=True)
                    problem = describe(error)
                    if problem or not isinstance(error, _BROKEN):
                        raise ClientError(problem or _refusal(error)) from error
                    attempt.abandon()
                finally:
                    attempt.calls.discard(scope)
            await attempt.ended.wait()
            if attempt.problem:
                raise ClientError(attempt.problem)
        raise ClientError(LOST)

    async def ready(self) -> Client:
        if client := self._attempt.client:
            return client
        if self._attempt.scope and self._attempt.scope.cancel_called:
            await self._attempt.ended.wait()
        if time.monotonic() < self._not_before:
            raise ClientError(self._last_problem)
        attempt = self._attempt
        attempt.wanted.set()
        await attempt.settled.wait()
        if not attempt.client:
            raise ClientError(attempt.problem or LOST)
        return attempt.client

    async def _hold(self, attempt: _Attempt) -> None:
        """Connect, and stay until the connection breaks."""
        try:
            with anyio.move_on_after(_CONNECT_TIMEOUT_S) as attempt.scope:
                async with self._dial() as attempt.client:
                    attempt.scope.deadline = math.inf
                    attempt.settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            logger.debug("a connection ended", exc_info=True)
            attempt.problem = describe(error)
        finally:
            attempt.client = None
            for call in attempt.calls:
                call.cancel()


def _refusal(error: Exception) -> str:
    if isinstance(error, MCPError) and error.code != PARSE_ERROR:
        return f"the site's server failed the request (MCP error {error.code}); see its log"
    return MALFORMED
