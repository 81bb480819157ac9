"""Running Redis commands so that a slow or broken Redis never fails a tool call, and barely delays one."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio.abc import TaskGroup

from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.model.outage import Outage
from sitehub_core.sources.loopback import quickest_address

if TYPE_CHECKING:
    from redis.asyncio import Redis

logger = logging.getLogger(__name__)

T = TypeVar("T")
Command = Callable[["Redis"], Awaitable[T]]

WAIT_S = 0.04
"""How long a tool call waits for one Redis command.

A call to a site waits at most twice: to look in the cache, and then to store the response or fetch a stale copy.
"""
_COMMAND_TIMEOUT_S = 2
_BACKGROUND_TIMEOUT_S = 60
_PAUSE_AFTER_FAILURE_S = 1
_WARNING_GAP_S = 3600


def connect(url: str) -> "Redis":
    """Return a client with a bounded pool. No connection is made until the first command."""
    from redis.asyncio import BlockingConnectionPool, Redis

    pool = BlockingConnectionPool.from_url(url, max_connections=MAX_CONNECTIONS, protocol=2)
    return Redis.from_pool(pool)


class RedisClient:
    """A connection to Redis. A command that fails or takes too long returns None, and does not raise."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._redis: Redis | None = None
        self._tasks: TaskGroup | None = None
        self._late_commands: set[anyio.Event] = set()
        self._paused_until = 0.0
        self._next_warning = 0.0
        self._outage = Outage("Redis")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep the connections open for as long as the block lasts."""
        redis = self._open()
        if redis is None:
            yield
            return
        try:
            # With TLS the name must stay, as the certificate is checked by it.
            if self._url.startswith("redis://"):
                server = redis.connection_pool.connection_kwargs
                server["host"] = await quickest_address(
                    server.get("host", "localhost"), server.get("port", 6379)
                )
            async with anyio.create_task_group() as self._tasks:
                self._redis = redis
                yield
                self._tasks.cancel_scope.cancel()
        finally:
            self._redis = None
            self._tasks = None
            with anyio.move_on_after(0.2, shield=True):
                await redis.aclose()

    async def ask(self, command: Command[T]) -> T | None:
        """Run a Redis command that a tool call is waiting for. Return None if it fails or takes longer than `WAIT_S`.

        A slow command is not cancelled, since a slow first connection would then never be completed. While that command
        is still running, this method sends nothing more and returns None.
        """
        if self._tasks is None or self._late_commands:
            return None
        done = anyio.Event()
        result: T | None = None

        async def run() -> None:
            nonlocal result
            try:
                result = await self._run(command, _COMMAND_TIMEOUT_S)
            finally:
                self._late_commands.discard(done)
                done.set()

        self._tasks.start_soon(run)
        with anyio.move_on_after(WAIT_S):
            await done.wait()
        if not done.is_set():
            self._late_commands.add(done)
        return result

    async def run_to_end(self, command: Command[T]) -> T | None:
        """Run a Redis command for a background task, with a long timeout. Return None if Redis fails."""
        return await self._run(command, _BACKGROUND_TIMEOUT_S)

    def _open(self) -> "Redis | None":
        if not self._url:
            return None
        try:
            return connect(self._url)
        except ValueError:
            self._outage.begin("an option in redis_url is wrong, so nothing is cached; correct it")
            return None

    async def _run(self, command: Command[T], timeout_s: float) -> T | None:
        from redis.exceptions import ResponseError

        if self._redis is None or time.monotonic() < self._paused_until:
            return None
        try:
            with anyio.fail_after(timeout_s):
                result = await command(self._redis)
        except ResponseError as error:  # Redis is up, but it will not run this command.
            self._warn_of_refusal(error)
            return None
        except Exception as error:
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_S
            self._outage.begin(f"nothing is cached ({type(error).__name__}); check redis_url")
            return None
        self._outage.end()
        return result

    def _warn_of_refusal(self, error: Exception) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARNING_GAP_S
            logger.warning("Redis refused a command (%s); %s", type(error).__name__, _advice_on(error))


def _advice_on(error: Exception) -> str:
    from redis import exceptions

    match error:
        case exceptions.OutOfMemoryError():
            return "raise its maxmemory, or set its maxmemory-policy to allkeys-lru"
        case exceptions.AskError() | exceptions.ClusterError():
            return "it is one node of a cluster, so little is cached; point redis_url at a Redis that holds every key"
        case exceptions.ReadOnlyError():
            return "it is a replica; point redis_url at the primary"
        case _:
            return "check that its ACL allows GETRANGE, SET, SCAN and UNLINK, and that only the hub writes to mcp:*"
