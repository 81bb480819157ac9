"""The optional cache in Redis.

`mcp:search:{site}:…` holds search results for `cache_ttl_s`. `mcp:stale:{site}:…` holds the last good answers of
sites in other processes for `max_stale_s`, to stand in for them when they are down.
"""

import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

import anyio
from anyio.abc import TaskGroup
from pydantic import BaseModel

from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.model.outage import Outage
from sitehub_core.model.replies import dumps
from sitehub_core.sources.loopback import quickest_address
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config import HubSettings

if TYPE_CHECKING:
    from redis.asyncio import Redis

EMPTY_TTL_S = 10
_LARGEST_ENTRY = 1 << 20
_MOST_WITHDRAWALS = 1000
_KEYS_AT_ONCE = 200

logger = logging.getLogger(__name__)
T = TypeVar("T")
Command = Callable[["Redis"], Awaitable[T]]

WAIT_S = 0.04
"""A call waits at most twice: to read, then to write, purge or fetch a stale copy."""
_COMMAND_TIMEOUT_S, _CHORE_TIMEOUT_S = 2, 60
_REST_S = 1
_WARNING_GAP_S = 3600


class CacheEntry(BaseModel):
    """A site's response as Redis holds it."""

    key: str
    made_at: float
    answer: SiteResponse


class RedisStore:
    """Keeps sites' responses in Redis, and forgets those that show a withdrawn item."""

    def __init__(self, settings: HubSettings) -> None:
        self._settings = settings
        self.enabled = bool(settings.redis_url.get_secret_value())
        self._redis = RedisClient(settings.redis_url.get_secret_value())
        self.running = self._redis.running
        self._withdrawn_at: dict[tuple[str, str], float] = {}
        self._to_purge: dict[str, set[str]] = defaultdict(set)
        self._purging = anyio.Lock()
        # By site: copies are void if they are from before these times, by its clock and by ours.
        self._site_withdrew_at: dict[str, int] = defaultdict(int)
        self._void_before: dict[str, float] = defaultdict(float)
        self._unswept: set[str] = set()
        self.withdrawals = 0
        """Grows whenever a read finds nothing, so that a later search joins none that began before."""

    async def fresh(self, site: str, key: str) -> CacheEntry | None:
        return await self._get(site, f"mcp:search:{site}:{key}", self._settings.cache_ttl_s)

    async def last_good(self, site: str, key: str) -> CacheEntry | None:
        return await self._get(site, f"mcp:stale:{site}:{key}", self._settings.max_stale_s)

    async def put(
        self, site: str, key: str, response: SiteResponse, made_at: float, *, fresh: bool, last_good: bool
    ) -> None:
        ttl_s = (
            self._settings.cache_ttl_s if response.results else min(self._settings.cache_ttl_s, EMPTY_TTL_S)
        )
        wanted = {"search": ttl_s if fresh else 0, "stale": self._settings.max_stale_s if last_good else 0}
        if expires_at := response.meta.expires_at:  # Half of a link's life is left for whoever follows it.
            wanted = {area: min(life, (expires_at - time.time()) / 2) for area, life in wanted.items()}
        lifetimes = {f"mcp:{area}:{site}:{key}": life for area, life in wanted.items() if life >= 0.001}

        async def write(redis: "Redis") -> None:
            for name, life in lifetimes.items():
                entry = CacheEntry(key=name, made_at=made_at, answer=response)
                await redis.set(name, entry.model_dump_json(), px=int(life * 1000))

        if lifetimes and not self._shows_withdrawn(site, response, made_at):
            await self._redis.ask(write)

    async def drop(self, site: str, item_id: str) -> None:
        """A read did not find the item. An id that no cached answer shows was mistyped, and drops nothing."""
        self.withdrawals += 1
        if not self.enabled:
            return
        # Remembered here too, since Redis may be down just now, and come back with the old answers.
        self._withdrawn_at.pop((site, item_id), None)
        self._withdrawn_at[site, item_id] = time.time()
        if len(self._withdrawn_at) > _MOST_WITHDRAWALS:
            forgotten = next(iter(self._withdrawn_at))
            self._void_before[forgotten[0]] = max(
                self._void_before[forgotten[0]], self._withdrawn_at.pop(forgotten)
            )
        waiting = self._to_purge[site]
        if len(waiting) < _MOST_WITHDRAWALS and item_id not in waiting:
            waiting.add(item_id)
            await self._redis.chore(lambda redis: self._purge(redis, site))

    async def note_withdrawal(self, site: str, scope: str, withdrawn_at: int) -> None:
        """Each reply says when its site last saw a withdrawal. Which item that was, it does not say."""
        if self.enabled and withdrawn_at > self._site_withdrew_at[site]:
            self._site_withdrew_at[site] = withdrawn_at
            self._unswept.add(site)
        if site in self._unswept:
            self._unswept.remove(site)
            self._redis.later(lambda redis: self._sweep(redis, site, scope), lambda: self._unswept.add(site))

    async def drop_site(self, site: str, scope: str) -> None:
        if self.enabled:
            self._void_before[site] = time.time()
            self._unswept.add(site)
            await self.note_withdrawal(site, scope, 0)

    async def _sweep(self, redis: "Redis", site: str, scope: str) -> bool:
        """For the other gateways, which may not have heard. `scope` is how the keys to look at begin."""
        async for name, value in _entries(redis, f"mcp:s*:{site}:{scope}*"):
            with suppress(ValueError):
                entry = CacheEntry.model_validate_json(value)
                if self._shows_withdrawn(site, entry.answer, entry.made_at):
                    await redis.unlink(name)
        return True

    async def _purge(self, redis: "Redis", site: str) -> None:
        """Forget every answer that shows a withdrawn item, and then the site's other searches, which count it."""
        async with self._purging:
            mentions = [f'"id":{dumps(item_id)}'.encode() for item_id in self._to_purge.pop(site, ())]
            if not mentions:  # An earlier purge took them along.
                return
            searches, showing = [], []
            async for name, value in _entries(redis, f"mcp:s*:{site}:*"):
                if any(mention in value for mention in mentions):
                    showing.append(name)
                elif name.startswith(b"mcp:search:"):
                    searches.append(name)
            if showing:
                await redis.unlink(*showing, *searches)

    async def _get(self, site: str, name: str, max_age_s: float) -> CacheEntry | None:
        try:
            value: Any = await self._redis.ask(lambda redis: redis.getrange(name, 0, _LARGEST_ENTRY))
            entry = CacheEntry.model_validate_json(value or b"")
        except ValueError:
            return None
        now = time.time()
        current = now - entry.made_at <= max_age_s and (entry.answer.meta.expires_at or now) >= now
        usable = (
            entry.key == name and current and not self._shows_withdrawn(site, entry.answer, entry.made_at)
        )
        return entry if usable else None

    def _shows_withdrawn(self, site: str, response: SiteResponse, made_at: float) -> bool:
        if response.meta.withdrawn_at < self._site_withdrew_at[site] or made_at <= self._void_before[site]:
            return True
        return bool(self._withdrawn_at) and any(
            self._withdrawn_at.get((site, str(result.get("id"))), 0) >= made_at for result in response.results
        )


async def _entries(redis: "Redis", pattern: str) -> AsyncIterator[tuple[bytes, bytes]]:
    cursor = None
    while cursor != 0:
        cursor, found = cast(tuple[int, list[bytes]], await redis.scan(cursor or 0, pattern, _KEYS_AT_ONCE))
        names = [name for name in found if name.startswith((b"mcp:search:", b"mcp:stale:"))]
        values: list[Any] = await redis.mget(names) if names else []
        for name, value in zip(names, values, strict=True):
            yield name, value or b""


def connect(url: str) -> "Redis":
    from redis.asyncio import BlockingConnectionPool, Redis

    return Redis.from_pool(BlockingConnectionPool.from_url(url, max_connections=MAX_CONNECTIONS, protocol=2))


class RedisClient:
    """Runs commands so that Redis, whatever state it is in, fails no call and keeps none waiting."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._running: tuple[Redis, TaskGroup] | None = None
        self._overdue: set[anyio.Event] = set()
        self._rest_until = self._next_warning = 0.0
        self._outage = Outage("Redis")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if not (redis := self._open()):
            yield
            return
        try:
            if self._url.startswith("redis://"):  # With TLS, the certificate is checked against the name.
                server = redis.connection_pool.connection_kwargs
                server["host"] = await quickest_address(
                    server.get("host", "localhost"), server.get("port", 6379)
                )
            async with anyio.create_task_group() as tasks:
                self._running = redis, tasks
                yield
                tasks.cancel_scope.cancel()
        finally:
            self._running = None
            with anyio.move_on_after(0.2, shield=True):
                await redis.aclose()

    async def ask(self, command: Command[T]) -> T | None:
        """None if Redis fails or is late. While one command is late, no other is sent."""
        if self._overdue or time.monotonic() < self._rest_until:
            return None
        done, results = await self._start(command, _COMMAND_TIMEOUT_S)
        if not done.is_set():
            self._overdue.add(done)
        return results[0] if results else None

    async def chore(self, command: Command[None]) -> None:
        """Work that may take long, and is tried even while Redis seems to be down."""
        await self._start(command, _CHORE_TIMEOUT_S)

    def later(self, command: Command[bool], on_failure: Callable[[], None]) -> None:
        """Work that no call waits for."""

        async def run(redis: "Redis") -> None:
            if time.monotonic() < self._rest_until or not await self._guarded(
                command, redis, _CHORE_TIMEOUT_S
            ):
                on_failure()

        if self._running:
            self._running[1].start_soon(run, self._running[0])

    def _open(self) -> "Redis | None":
        try:
            return connect(self._url) if self._url else None
        except ValueError:
            self._outage.begin("an option in redis_url is wrong, so nothing is cached; correct it")
            return None

    async def _start(self, command: Command[T], timeout_s: float) -> tuple[anyio.Event, list[T | None]]:
        """Wait only briefly, but let the command finish: a slow first connection would otherwise never be made."""
        done, results = anyio.Event(), list[T | None]()

        async def run(redis: "Redis") -> None:
            try:
                results.append(await self._guarded(command, redis, timeout_s))
            finally:
                self._overdue.discard(done)
                done.set()

        if self._running:
            redis, tasks = self._running
            tasks.start_soon(run, redis)
            with anyio.move_on_after(WAIT_S):
                await done.wait()
        else:
            done.set()
        return done, results

    async def _guarded(self, command: Command[T], redis: "Redis", timeout_s: float) -> T | None:
        from redis.exceptions import ResponseError

        try:
            with anyio.fail_after(timeout_s):
                result = await command(redis)
        except ResponseError as error:  # It is up, but full or read-only, or the key holds something else.
            if time.monotonic() >= self._next_warning:
                self._next_warning = time.monotonic() + _WARNING_GAP_S
                logger.warning(
                    "Redis refused a command (%s); check its maxmemory and ACL", type(error).__name__
                )
            return None
        except Exception as error:
            self._rest_until = time.monotonic() + _REST_S
            self._outage.begin(f"nothing is cached ({type(error).__name__}); check redis_url")
            return None
        self._outage.end()
        return result
