"""A persistent MCP connection to one server. The MCP SDK never reconnects, so a background task here does."""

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

from sitehub_gateway.clients.errors import LOST, MALFORMED, ClientError, describe_failure
from sitehub_gateway.clients.transports import Dial

logger = logging.getLogger(__name__)
T = TypeVar("T")

_CONNECT_TIMEOUT_S = 30
_MIN_RESPAWN_GAP_S = 0.5
_MAX_RESPAWN_GAP_S = 10.0
_SENDS_PER_CALL = 2
_NO_HANDSHAKE = "no MCP server answered there; check the site's url or command, and its log"
_DEAD_CONNECTION_ERRORS = (
    ConnectionClosedError,
    SessionNotFoundError,
    anyio.ClosedResourceError,
    anyio.BrokenResourceError,
    RuntimeError,
)


@dataclass(slots=True)
class _Attempt:
    """One attempt to connect, and the state of the connection while it lasts."""

    wanted: anyio.Event = field(default_factory=anyio.Event)
    """Set to make the attempt begin."""
    settled: anyio.Event = field(default_factory=anyio.Event)
    """Set when the attempt has connected or failed."""
    ended: anyio.Event = field(default_factory=anyio.Event)
    """Set when the attempt is over, and a new `_Attempt` has replaced it."""
    scope: anyio.CancelScope | None = None
    """Cancelling this closes the connection. It is None until the attempt begins, as it needs a running event loop."""
    calls: set[anyio.CancelScope] = field(default_factory=set)
    """The cancel scopes of the calls in flight."""
    client: Client | None = None
    problem: str = ""

    @property
    def is_abandoned(self) -> bool:
        return self.scope is not None and self.scope.cancel_called

    def abandon(self) -> None:
        """Close the connection, or stop connecting."""
        if self.scope:
            self.client = None
            self.scope.cancel()


class Connection:
    """An MCP session with one server. It connects at start-up. If the connection breaks, the next call reconnects."""

    def __init__(self, dial: Dial, *, is_process: bool = False) -> None:
        self._dial = dial
        self._is_process = is_process
        self._attempt = _Attempt()
        self._attempt.wanted.set()
        self._last_problem = ""
        self._next_spawn_at = 0.0

    @property
    def is_starting(self) -> bool:
        """Whether the server's process is still starting. That can take seconds, and does not mean that it hangs."""
        is_connecting = self._attempt.wanted.is_set() and not self._attempt.client
        return self._is_process and is_connecting

    async def run(self) -> None:
        """Connect each time a connection is requested, and keep it open until it breaks. Runs until it is cancelled."""
        gap_s = _MIN_RESPAWN_GAP_S
        while True:
            attempt = self._attempt
            await attempt.wanted.wait()
            await self._connect_and_hold(attempt)

            had_connected = attempt.settled.is_set()
            if had_connected:
                gap_s = _MIN_RESPAWN_GAP_S
            else:
                attempt.problem = attempt.problem or _NO_HANDSHAKE
                self._last_problem = attempt.problem
                # A start is costly, so a process that keeps failing is tried less often.
                if self._is_process:
                    self._next_spawn_at = time.monotonic() + gap_s
                    gap_s = min(2 * gap_s, _MAX_RESPAWN_GAP_S)

            self._attempt = _Attempt()
            attempt.settled.set()
            attempt.ended.set()

    def restart(self) -> None:
        """Drop the connection. The next call makes a new one."""
        self._attempt.abandon()

    async def call(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Run `request` with the connected client, and turn any failure into a `ClientError`.

        If the connection turns out to be dead, reconnect and retry once. That is safe, as every request is read-only.
        """
        for _ in range(_SENDS_PER_CALL):
            client = await self.ready()
            attempt = self._attempt
            with anyio.CancelScope() as scope:
                attempt.calls.add(scope)
                try:
                    return await request(client)
                except Exception as error:
                    logger.debug("a call failed", exc_info=True)
                    problem = describe_failure(error)
                    if problem:
                        raise ClientError(problem) from error
                    if not isinstance(error, _DEAD_CONNECTION_ERRORS):
                        raise ClientError(_describe_bad_reply(error)) from error
                    attempt.abandon()
                finally:
                    attempt.calls.discard(scope)
            await attempt.ended.wait()
            if attempt.problem:
                raise ClientError(attempt.problem)
        raise ClientError(LOST)

    async def ready(self) -> Client:
        """Return the connected client, connecting first if need be. Raises `ClientError` if that fails."""
        if self._attempt.client:
            return self._attempt.client
        if self._attempt.is_abandoned:
            await self._attempt.ended.wait()
        if time.monotonic() < self._next_spawn_at:
            raise ClientError(self._last_problem)
        attempt = self._attempt
        attempt.wanted.set()
        await attempt.settled.wait()
        if not attempt.client:
            raise ClientError(attempt.problem or LOST)
        return attempt.client

    async def _connect_and_hold(self, attempt: _Attempt) -> None:
        """Connect, wait until the connection breaks or is abandoned, and then cancel the calls in flight."""
        try:
            with anyio.move_on_after(_CONNECT_TIMEOUT_S) as scope:
                attempt.scope = scope
                async with self._dial() as client:
                    attempt.client = client
                    scope.deadline = math.inf
                    attempt.settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            logger.debug("a connection ended", exc_info=True)
            attempt.problem = describe_failure(error)
        finally:
            attempt.client = None
            for call in attempt.calls:
                call.cancel()


class LazyProcessConnection(Connection):
    """A connection to a child process that is started by the first call, and not with the gateway."""

    def __init__(self, dial: Dial) -> None:
        super().__init__(dial, is_process=True)
        self._first_call = anyio.Event()

    async def run(self) -> None:
        await self._first_call.wait()
        await super().run()

    async def ready(self) -> Client:
        self._first_call.set()
        return await super().ready()


def _describe_bad_reply(error: Exception) -> str:
    """Return the error message for a reply that is an MCP protocol error, or that cannot be parsed."""
    if isinstance(error, MCPError) and error.code != PARSE_ERROR:
        return f"the site's server failed the request (MCP error {error.code}); see its log"
    return MALFORMED
