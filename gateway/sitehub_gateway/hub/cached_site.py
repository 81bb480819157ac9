"""Calling one site through the cache, and deciding when a cached response may be served.

Each site has an epoch: a timestamp that advances whenever its index changes or one of its items is found to be gone
(see `sitehub_core/index/freshness.py`). A cached response may be served only until the epoch advances. The older
responses are then also deleted from Redis.

A site without an index reports no epoch, so the gateway keeps one for it. The gateway advances that epoch whenever a
read finds no item, since the item may have been deleted.
"""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NotFoundError, RefusedError, RequestError, SourceError
from sitehub_core.model.replies import stale_notice, too_old
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, Wanted
from sitehub_core.search.typos import SiteSpellings
from sitehub_core.serving.logs import record_site_call
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.clients.errors import ClientError
from sitehub_gateway.clients.site import SiteResponse, SiteServerClient
from sitehub_gateway.config import HubSettings
from sitehub_gateway.hub.admission import Admission
from sitehub_gateway.hub.redis_client import RedisClient
from sitehub_gateway.hub.redis_entries import Area, CacheEntry, RedisEntries
from sitehub_gateway.hub.single_flight import SingleFlight

_EPOCH_POLL_S = 1
"""How often to check whether a site's index has changed between calls, as it may in a background refresh."""
_MAX_RETRY_GAP_S = 10
"""The longest wait before trying again to delete old responses, after Redis has failed."""

_Send = Callable[[], Awaitable[SiteResponse]]


@dataclass(frozen=True, slots=True)
class SiteResult:
    """How a call to one site ended: with a response, or with an error."""

    site: str
    response: SiteResponse | None = None
    error: HubError | None = None
    cache: Literal["off", "hit", "miss", "stale", "shared"] = "off"
    epoch: int = 0
    """The site's epoch (the version of its content) when the response was made."""

    @property
    def may_be_unnoticed_withdrawal(self) -> bool:
        """Whether the item may have been deleted or made private while cached responses still show it.

        That is so if a read found no item on a site without an index. Such a site cannot tell a deletion from a
        mistyped id, and does not report changes to the cache.
        """
        return isinstance(self.error, NotFoundError) and self.error.epoch is None

    @property
    def outcome(self) -> str:
        """The word for this result in the log: `ok`, `stale`, `refused` or `error`."""
        if self.response is None:
            return "refused" if isinstance(self.error, RequestError) else "error"
        is_stale = any(notice.get("stale") for notice in self.response.errors)
        return "stale" if is_stale else "ok"

    def response_or_raise(self) -> SiteResponse:
        """Return the site's response, or raise its error with the site's code at the start of the message."""
        if self.response:
            return self.response
        assert self.error
        raise type(self.error)(f"{self.site}: {self.error}")


class CachedSite:
    """One site behind the cache. Identical concurrent searches share one request, which tries Redis, then the site."""

    def __init__(
        self, breaker: CircuitBreaker, redis: RedisClient, settings: HubSettings, admission: Admission
    ) -> None:
        self.breaker = breaker
        self.config = breaker.site
        self._settings = settings
        self._admission = admission
        self._single_flight: SingleFlight[SiteResult] = SingleFlight()
        self._cache = None
        if settings.redis_url.get_secret_value():
            self._cache = RedisEntries(redis, self.config, settings)
        self._known_epoch = 0
        self._must_sweep_everything = False
        """Whether the gateway keeps this site's epoch itself, so that a sweep cannot trust the epochs in Redis."""
        self._epoch_changed = anyio.Event()

    @property
    def is_ours(self) -> bool:
        """Whether the site is a site server of this project, and not another hub or an outside server."""
        return isinstance(self.breaker.client, SiteServerClient)

    async def search(self, request: SearchRequest, caller: CallMeta, started_at: float = 0) -> SiteResult:
        """Search the site. Reuse the response of an identical search if one is in flight or cached."""
        started = time.monotonic()
        deadline = self.deadline(caller, started_at)
        search = partial(self.breaker.client.search, request)
        send = partial(self.breaker.call, search, self._meta(caller), deadline)
        request_key = (request, caller.route)
        fetch = partial(self._fetch, request_key, send, is_search=True)

        flight = (request_key, deadline.allowed_s)
        epoch_on_arrival = self._epoch() if flight in self._single_flight else 0
        result, is_shared = await self._single_flight.share(flight, fetch)
        if is_shared and result.response and result.epoch < epoch_on_arrival:
            # The shared search began before a change that this caller may already have seen.
            result, is_shared = await self._single_flight.share(flight, fetch)
        if is_shared:
            result = replace(result, cache="shared")
        record_site_call(self.config.code, time.monotonic() - started, result.outcome, result.cache)
        return result

    async def read(
        self, request: ReadRequest, caller: CallMeta, started_at: float = 0, *, wants: Wanted = "text"
    ) -> SiteResult:
        """Read an item from the site itself, so that an item that has just been removed is not shown.

        Unlike a search, a read never shares another caller's request. A cached copy is used only if the site is down.
        """
        started = time.monotonic()
        read = partial(self.breaker.client.read, request)
        meta = self._meta(caller)
        meta.wants = wants
        send = partial(self.breaker.call, read, meta, self.deadline(caller, started_at))
        result = await self._fetch((request, wants, caller.route), send, is_search=False)
        record_site_call(self.config.code, time.monotonic() - started, result.outcome, result.cache)
        return result

    async def spellings(self, keyword: str, caller: CallMeta, started_at: float) -> SiteSpellings:
        """Ask the site for its spelling of each word in `keyword` that may be a typo.

        Return an empty dictionary if the call fails, or if the site is an outside server or another hub.
        """
        if not self.is_ours:
            return {}
        search = partial(self.breaker.client.search, SearchRequest(keyword, limit=1))
        meta = CallMeta(synonyms=self._settings.synonyms, merging=True, spelling=True)
        try:
            response = await self.breaker.call(search, meta, self.deadline(caller, started_at))
        except HubError:
            return {}
        return response.meta.spellings

    def deadline(self, caller: CallMeta, started_at: float) -> Deadline:
        """Return this site's deadline for a call that started at `started_at`, or that starts now if that is 0."""
        started_at = started_at or time.monotonic()
        return Deadline.for_site(self.breaker.timeout_s, caller.time_s, started_at, self._admission.calls)

    def forget_responses(self) -> None:
        """Invalidate all of the site's cached responses, and have them deleted from Redis in the background.

        This is for a site that does not report its own changes. The gateway advances the epoch (the version of the
        site's content) for it.
        """
        self._must_sweep_everything = True  # Another gateway's entries may be dated by a clock that is ahead.
        self._learn_epoch(max(time.time_ns(), self._known_epoch + 1))

    async def keep_cache_swept(self) -> None:
        """Each time the site's content changes, delete its older responses from Redis. Runs until it is cancelled."""
        swept_epoch = 0
        gap_s = _EPOCH_POLL_S
        while self._cache:
            with anyio.move_on_after(gap_s):
                await self._epoch_changed.wait()
            epoch = self._epoch()
            self._epoch_changed = anyio.Event()
            if epoch == swept_epoch:
                continue
            if await self._cache.sweep(math.inf if self._must_sweep_everything else epoch):
                swept_epoch = epoch
                gap_s = _EPOCH_POLL_S
            else:
                gap_s = min(2 * gap_s, _MAX_RETRY_GAP_S)

    async def clear_cache(self) -> None:
        """Delete all of the site's cached responses from Redis."""
        if self._cache:
            await self._cache.clear()

    def _meta(self, caller: CallMeta) -> CallMeta:
        return CallMeta(synonyms=self._settings.synonyms, merging=True, route=caller.route)

    async def _fetch(self, request_key: object, send: _Send, *, is_search: bool) -> SiteResult:
        """Return a cached response, or else call the site. If the site is down, fall back on a stale copy, if any."""
        code = self.config.code
        areas = self._cache_areas(is_search)
        cache_state: Literal["miss", "off"] = "off"
        if "search" in areas:
            cache_state = "miss"
            entry = await self._current_entry("search", request_key)
            if entry:
                return SiteResult(code, entry.response, cache="hit", epoch=self._known_epoch)

        asked_at = time.time()
        epoch_when_asked = max(time.time_ns(), self._known_epoch)
        try:
            response = self._accept(await send())
        except HubError as error:
            if error.epoch is not None:
                self._learn_epoch(error.epoch)
            elif isinstance(error, RefusedError):
                self.forget_responses()
            if "stale" in areas and self._needs_stand_in(error):
                entry = await self._current_entry("stale", request_key)
                if entry:
                    stand_in = replace(entry.response, errors=[stale_notice(code, str(error), entry.made_at)])
                    return SiteResult(code, stand_in, cache="stale", epoch=self._known_epoch)
            return SiteResult(code, error=error, cache=cache_state)

        epoch = response.meta.epoch
        if epoch is None:  # The site keeps no epoch, so the gateway keeps one for it by its own clock.
            epoch = epoch_when_asked
        else:
            self._learn_epoch(epoch)
        is_cacheable = response.meta.is_cacheable and not response.errors
        if self._cache and areas and is_cacheable:
            entry = CacheEntry(epoch=epoch, made_at=asked_at, response=replace(response, picture=""))
            await self._cache.put(areas, request_key, entry, self._epoch)
        return SiteResult(code, response, cache=cache_state, epoch=epoch)

    def _cache_areas(self, is_search: bool) -> list[Area]:
        """Return the areas of the cache in which to store the response to a search, or to a read.

        The "search" area serves repeated searches. The "stale" area holds copies to serve while the site is down.
        """
        areas: list[Area] = []
        if self._cache and is_search:
            areas.append("search")
        if self._cache and not self.breaker.in_memory:  # A site in this process falls back on its own index.
            areas.append("stale")
        return areas

    async def _current_entry(self, area: Area, request_key: object) -> CacheEntry | None:
        """Return the cached response to a request, or None if there is none or the site has changed since."""
        assert self._cache
        entry = await self._cache.get(area, request_key)
        if entry and entry.epoch >= self._epoch():
            return entry
        return None

    def _needs_stand_in(self, error: HubError) -> bool:
        """Return whether a stale cached response may be served in place of this error.

        It may if the site could not be reached, or if an outside server failed. An error from one of this project's
        site servers is final, since that server has already considered serving its own stale copy.
        """
        is_unreachable = isinstance(error, ClientError)
        is_outside_failure = type(error) is SourceError and not self.is_ours
        return is_unreachable or is_outside_failure

    def _epoch(self) -> int:
        """Return the site's epoch, a timestamp that advances whenever the site's content changes.

        For a site on this machine, the current value is read. For any other site, the last known value is returned.
        """
        client = self.breaker.client
        if isinstance(client, SiteServerClient):
            self._learn_epoch(client.local_epoch() or 0)
        return self._known_epoch

    def _learn_epoch(self, epoch: int) -> None:
        if epoch > self._known_epoch:
            self._known_epoch = epoch
            self._epoch_changed.set()

    def _accept(self, response: SiteResponse) -> SiteResponse:
        """Set `site` in a response's results and errors to the gateway's code for the site, and return the response.

        Raise an error if the site sent a stale copy that is older than `max_stale_s`.
        """
        for entry in (*response.results, *response.errors):
            entry["site"] = self.config.code
        for notice in response.errors:
            if self._is_too_old(notice.get("as_of")):
                error = too_old(notice["error"])
                error.epoch = response.meta.epoch
                raise error
        return response

    def _is_too_old(self, as_of: object) -> bool:
        try:
            age_s = time.time() - datetime.fromisoformat(str(as_of)).timestamp()
        except ValueError:
            return False
        return age_s > self._settings.max_stale_s + 1  # `as_of` is rounded down to the second.
