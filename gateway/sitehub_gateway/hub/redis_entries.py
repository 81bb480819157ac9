"""Storing one site's responses in Redis: their keys, their lifetimes, and deleting those that are out of date.

`mcp:search:{site}:…` holds search results for `cache_ttl_s`. `mcp:stale:{site}:…` holds the last good responses for
`max_stale_s`, to serve while the site is down. Only a site that runs in another process has such stale copies.

Each value starts with the site's epoch (the version of its content) in 20 digits, and the JSON follows. So outdated
values can be found by reading only their first bytes.
"""

import hashlib
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from sitehub_core.model.wire import RELEASE
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config import HubSettings, SiteConfig
from sitehub_gateway.hub.redis_client import RedisClient

if TYPE_CHECKING:
    from redis.asyncio import Redis

Area = Literal["search", "stale"]

EMPTY_TTL_S = 10
"""How long a search that found nothing is cached, since the caller may be about to publish what it looked for."""
_EPOCH_DIGITS = 20
_MAX_ENTRY_BYTES = 1 << 20
_KEYS_PER_SCAN = 200


class CacheEntry(BaseModel, defer_build=True):
    """A site's response as Redis holds it."""

    epoch: int
    made_at: float
    """The Unix time at which the site was asked."""
    response: SiteResponse
    key: str = ""
    """The Redis key that this value was stored under. A value that is found under any other key is ignored."""


class RedisEntries:
    """Keeps one site's responses in Redis, each with the site's epoch (the version of its content) at the time."""

    def __init__(self, redis: RedisClient, site: SiteConfig, settings: HubSettings) -> None:
        self._redis = redis
        self._code = site.code
        self._lifetimes: dict[Area, float] = {"search": settings.cache_ttl_s, "stale": settings.max_stale_s}
        self._identity = (RELEASE, site.settings.digest(), settings.synonyms)
        # Two configurations may use one code for different local indexes, whose epochs are unrelated. Remote sites
        # share one scope, because gateways with different keys to one site must sweep each other's entries.
        self._scope = "remote"
        if site.source_class:
            self._scope = site.settings.digest(exclude=site.settings.serving_keys)[:8]

    async def get(self, area: Area, request_key: object) -> CacheEntry | None:
        """Return the cached response to a request, or None if it is missing, malformed or expired."""
        key = self._key(area, request_key)
        value: Any = await self._redis.ask(lambda redis: redis.getrange(key, 0, _MAX_ENTRY_BYTES))
        if not value:
            return None
        try:
            entry = CacheEntry.model_validate_json(value[_EPOCH_DIGITS:])
        except ValueError:
            return None
        now = time.time()
        is_too_old = now - entry.made_at > self._lifetimes[area]
        links_expire_at = entry.response.meta.expires_at
        has_dead_link = links_expire_at is not None and links_expire_at < now
        if entry.key != key or is_too_old or has_dead_link:
            return None
        return entry

    async def put(
        self, areas: list[Area], request_key: object, entry: CacheEntry, current_epoch: Callable[[], int]
    ) -> None:
        """Cache a response in each of the given areas, unless the site's content has changed since it was made."""

        async def write(redis: "Redis") -> None:
            for area in areas:
                lifetime_ms = int(1000 * self._lifetime(area, entry.response))
                if lifetime_ms <= 0 or entry.epoch < current_epoch():
                    continue
                key = self._key(area, request_key)
                body = entry.model_copy(update={"key": key}).model_dump_json()
                await redis.set(key, f"{entry.epoch:0{_EPOCH_DIGITS}}{body}", px=lifetime_ms)
                if entry.epoch < current_epoch():  # A sweep may have passed while the command was on its way.
                    await redis.unlink(key)

        await self._redis.ask(write)

    async def sweep(self, before_epoch: float) -> bool:
        """Delete the site's cached responses whose epoch (content version) is older. Return False if Redis failed."""
        return await self._delete(f"mcp:s*:{self._code}:{self._scope}*", before_epoch)

    async def clear(self) -> None:
        """Delete every cached response under the site's code, including those cached while it had other settings."""
        await self._delete(f"mcp:s*:{self._code}:*", math.inf)

    async def _delete(self, pattern: str, before_epoch: float) -> bool:
        async def scan_and_delete(redis: "Redis") -> bool:
            cursor = 0
            while True:
                cursor, keys = await redis.scan(cursor, pattern, _KEYS_PER_SCAN)
                await _delete_older(redis, keys, before_epoch)
                if cursor == 0:
                    return True

        return bool(await self._redis.run_to_end(scan_and_delete))

    def _key(self, area: Area, request_key: object) -> str:
        text = repr((self._identity, request_key))
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
        return f"mcp:{area}:{self._code}:{self._scope}{digest}"

    def _lifetime(self, area: Area, response: SiteResponse) -> float:
        lifetime_s = self._lifetimes[area]
        if area == "search" and not response.results:
            lifetime_s = min(lifetime_s, EMPTY_TTL_S)
        if response.meta.expires_at:  # Half of a signed link's life is left for whoever follows the link.
            lifetime_s = min(lifetime_s, (response.meta.expires_at - time.time()) / 2)
        return lifetime_s


async def _delete_older(redis: "Redis", keys: list[Any], epoch: float) -> None:
    """Delete those of `keys` whose value has an epoch (content version) older than `epoch`.

    Each Redis command names only one key, as Redis Cluster requires.
    """
    reads = redis.pipeline(transaction=False)
    for key in keys:
        reads.getrange(key, 0, _EPOCH_DIGITS - 1)
    prefixes = await reads.execute(raise_on_error=False)
    deletions = redis.pipeline(transaction=False)
    for key, prefix in zip(keys, prefixes, strict=True):
        if _epoch_of(prefix) < epoch:
            deletions.unlink(key)
    await deletions.execute()


def _epoch_of(value: object) -> int:
    """Return the epoch (content version) that a cached value starts with. A malformed value gives -1, the oldest."""
    if isinstance(value, bytes) and value[:_EPOCH_DIGITS].isdigit():
        return int(value[:_EPOCH_DIGITS])
    return -1
