"""Calling one site through the cache: identical calls share a request, and an old copy stands in for a failure."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import Literal

import anyio

from sitehub_core.index.store import DiskStore
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NotFoundError, RefusedError, RequestError, SourceError
from sitehub_core.model.replies import stale_notice, too_old
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta
from sitehub_core.search.typos import SiteSpellings
from sitehub_core.serving.logs import note_site
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.clients.errors import ClientError
from sitehub_gateway.clients.site import SiteResponse, SiteServerClient
from sitehub_gateway.config import HubSettings
from sitehub_gateway.hub.admission import Admission
from sitehub_gateway.hub.redis_store import CacheEntry, RedisStore


@dataclass(frozen=True, slots=True)
class SiteResult:
    """How a call to one site ended: with a response, or with an error."""

    site: str
    response: SiteResponse | None = None
    error: HubError | None = None
    cache: Literal["off", "hit", "miss", "stale", "shared"] = "off"

    @property
    def verdict(self) -> str:
        if self.response:
            return "stale" if any(notice.get("stale") for notice in self.response.errors) else "ok"
        return "refused" if isinstance(self.error, RequestError) else "error"


class SingleFlight:
    """Lets identical calls that are in flight together share one request."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, tuple[anyio.Event, list[SiteResult]]] = {}

    async def share(self, key: Hashable, fetch: Callable[[], Awaitable[SiteResult]]) -> SiteResult:
        """If the caller that sent the request gives up, the next takes over."""
        while key in self._flights:
            done, results = self._flights[key]
            await done.wait()
            if results:
                return replace(results[0], cache="shared")
        done, results = self._flights[key] = anyio.Event(), []
        try:
            results.append(await fetch())
        finally:
            del self._flights[key]
            done.set()
        return results[0]


class CachedSite:
    """One site as the hub calls it: first single flight, then the cache, then the circuit breaker."""

    def __init__(
        self, breaker: CircuitBreaker, store: RedisStore, settings: HubSettings, admission: Admission
    ) -> None:
        self.breaker, self.config = breaker, breaker.site
        self._store, self._settings, self._admission = store, settings, admission
        self._single_flight = SingleFlight()
        self._index = DiskStore(settings.data_dir, self.config.settings) if self.config.source_class else None
        self._identity = (version("hex-site-hub"), self.config.settings.digest(), settings.synonyms)
        # Keys begin with it, since one index's withdrawals say nothing of another's under the same code.
        self._scope = _digest(self._index.folder.name)[:8] if self._index else ""

    @property
    def is_ours(self) -> bool:
        """Whether it is a site server of this project, and not another hub or an outside server."""
        return isinstance(self.breaker.client, SiteServerClient)

    async def search(self, request: SearchRequest, caller: CallMeta, started_at: float = 0) -> SiteResult:
        return await self._call(request, partial(self.breaker.client.search, request), caller, started_at)

    async def read(self, request: ReadRequest, caller: CallMeta, started_at: float = 0) -> SiteResult:
        result = await self._call(request, partial(self.breaker.client.read, request), caller, started_at)
        if isinstance(result.error, NotFoundError):
            await self._store.drop(self.config.code, request.item_id)
        return result

    async def spellings(self, keyword: str, caller: CallMeta, started_at: float) -> SiteSpellings:
        """Never from the cache, since only what can be served now counts. A site that cannot say gives none."""
        client, meta = (
            self.breaker.client,
            CallMeta(synonyms=self._settings.synonyms, merging=True, spelling=True),
        )
        with suppress(HubError):
            if self.is_ours:
                send = partial(client.search, SearchRequest(keyword, limit=1))
                return (await self.breaker.call(send, meta, self.deadline(caller, started_at))).meta.spellings
        return {}

    def deadline(self, caller: CallMeta, started_at: float) -> Deadline:
        started_at = started_at or time.monotonic()
        return Deadline.for_site(self.breaker.timeout_s, caller.time_s, started_at, self._admission.calls)

    async def _call(
        self,
        request: SearchRequest | ReadRequest,
        send: Callable[[CallMeta], Awaitable[SiteResponse]],
        caller: CallMeta,
        started_at: float,
    ) -> SiteResult:
        started, deadline = time.monotonic(), self.deadline(caller, started_at)
        meta = CallMeta(synonyms=self._settings.synonyms, merging=True, route=caller.route)
        asked, is_search = (request, caller.route), isinstance(request, SearchRequest)
        key = self._scope + _digest(self._identity, *asked) if self._store.enabled else ""
        fetch = partial(
            self._fetch, key, partial(self.breaker.call, send, meta, deadline), cacheable=is_search
        )
        if is_search:
            flight = asked, deadline.allowed_s, self._store.withdrawals
            result = await self._single_flight.share(flight, fetch)
            if result.cache == "shared" and result.response and self._is_overtaken(result.response):
                result = await self._single_flight.share(flight, fetch)
        else:  # A read that began earlier could still show what has just been withdrawn.
            result = await fetch()
        note_site(self.config.code, time.monotonic() - started, result.verdict, result.cache)
        return result

    async def _fetch(
        self, key: str, call: Callable[[], Awaitable[SiteResponse]], *, cacheable: bool
    ) -> SiteResult:
        code, store, made_at = self.config.code, self._store, time.time()
        # A site in this process falls back on its own index, so it needs no copy.
        keeps_copy = store.enabled and not self.breaker.in_memory
        cacheable = cacheable and store.enabled
        if cacheable and (entry := await store.fresh(code, key)) and self._is_current(entry):
            return SiteResult(code, entry.answer, cache="hit")
        state: Literal["miss", "off"] = "miss" if cacheable else "off"
        try:
            response = self._labelled(await call())
        except HubError as error:
            if isinstance(error, RefusedError):
                await store.drop_site(code, self._scope)
            # A site that answers has its own copy, and knows best whether that may be served.
            may_stand_in = keeps_copy and (isinstance(error, ClientError) or self._keeps_no_index(error))
            if may_stand_in and (entry := await store.last_good(code, key)) and self._is_current(entry):
                notice = stale_notice(code, str(error), entry.made_at)
                return SiteResult(code, replace(entry.answer, errors=[notice]), cache="stale")
            return SiteResult(code, error=error, cache=state)
        await store.note_withdrawal(code, self._scope, response.meta.withdrawn_at)
        if (cacheable or keeps_copy) and not response.errors:
            await store.put(
                code, key, replace(response, picture=""), made_at, fresh=cacheable, last_good=keeps_copy
            )
        return SiteResult(code, response, cache=state)

    def _keeps_no_index(self, error: HubError) -> bool:
        """Whether the failure is that of a server that has no copy of its own to give."""
        return type(error) is SourceError and not self.is_ours

    def _is_current(self, entry: CacheEntry) -> bool:
        """A site on this machine may have seen a withdrawal in any process, and left word in `data_dir`."""
        return not self._index or entry.answer.meta.withdrawn_at >= self._index.marks().withdrawn_at

    def _is_overtaken(self, response: SiteResponse) -> bool:
        """Whether it is from an index, and another process has seen a withdrawal since it was made."""
        return bool(self._index and 0 < response.meta.withdrawn_at < self._index.marks().withdrawn_at)

    def _labelled(self, response: SiteResponse) -> SiteResponse:
        """Under the gateway's code for the site, whatever the site calls itself."""
        for entry in (*response.results, *response.errors):
            entry["site"] = self.config.code
        for notice in response.errors:
            if self._too_old(notice.get("as_of")):
                raise too_old(notice["error"])
        return response

    def _too_old(self, as_of: object) -> bool:
        try:
            age_s = time.time() - datetime.fromisoformat(str(as_of)).timestamp()
        except ValueError:
            return False
        return age_s > self._settings.max_stale_s + 1  # `as_of` is cut to the second.


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()[:32]
