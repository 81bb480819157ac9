"""The logic of `search_content`, `search_all` and `get_content`: choose sites, call them at once, build one reply."""

from collections.abc import AsyncIterator, Hashable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NotFoundError, RequestError
from sitehub_core.model.replies import Reply, dumps, search_reply, without_picture
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, ReplyMeta, SiteStatus
from sitehub_core.search.typos import SiteSpellings, apply_corrections, choose_corrections, correctable_query
from sitehub_core.serving.stdio import arrived_at
from sitehub_core.text.addresses import read_address
from sitehub_gateway.clients.errors import BUSY
from sitehub_gateway.clients.factory import build_breaker
from sitehub_gateway.clients.loops import LOOP, has_looped
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config import Config
from sitehub_gateway.hub.admission import Admission
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult
from sitehub_gateway.hub.merge import merge
from sitehub_gateway.hub.redis_client import RedisClient


@dataclass(frozen=True, slots=True)
class _FanOut:
    """One search of several sites: the request as it was finally sent, and each site's result."""

    request: SearchRequest
    results: Sequence[SiteResult]
    corrections: Mapping[str, str] = field(default_factory=dict)
    """The typos that were corrected in the request, each with its correction."""

    @property
    def responses(self) -> list[SiteResponse]:
        """The responses of the sites that answered."""
        return [result.response for result in self.results if result.response]


class Hub:
    """Answers searches and reads from a set of sites."""

    def __init__(
        self, config: Config, sites: Mapping[str, CachedSite], redis: RedisClient, admission: Admission
    ) -> None:
        self.config = config
        self.sites = sites
        self._redis = redis
        self._admission = admission

    @classmethod
    def of(cls, config: Config) -> "Hub":
        """Create a hub for all configured sites. Nothing starts or connects until its `running()` block is entered."""
        redis = RedisClient(config.hub.redis_url.get_secret_value())
        admission = Admission()
        sites = {}
        for code, site in config.sites.items():
            sites[code] = CachedSite(build_breaker(config, site), redis, config.hub, admission)
        return cls(config, sites, redis, admission)

    def only(self, codes: frozenset[str]) -> "Hub":
        """Return a view of this hub that has only these sites.

        The view shares this hub's connections, so it works only while this hub is running.
        """
        sites = {code: site for code, site in self.sites.items() if code.lower() in codes}
        return Hub(self.config, sites, self._redis, self._admission)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep the sites connected during the `with` block. Entering the block does not wait for them to connect."""
        async with self._redis.running(), anyio.create_task_group() as tasks:
            for site in self.sites.values():
                tasks.start_soon(site.breaker.run)
                tasks.start_soon(site.keep_cache_swept)
            yield
            tasks.cancel_scope.cancel()

    async def clear_cache(self) -> None:
        """Delete the cached responses of this machine's sites from Redis. The hub must not be running."""
        async with self._redis.running():
            for site in self.sites.values():
                if site.config.source_class:
                    await site.clear_cache()

    async def search_site(self, site: str, request: SearchRequest, caller: CallMeta) -> str:
        """Answer `search_content`. If the site fails, its error is raised."""
        fan_out = await self._search([self._site(site)], request, caller)
        response = _response_or_raise(fan_out.results[0])
        return self._reply(fan_out, response.results)

    async def search_all(self, codes: Sequence[str], request: SearchRequest, caller: CallMeta) -> str:
        """Answer `search_all`. A site that fails is named in the reply's `errors`."""
        sites = list(dict.fromkeys(self.chosen(codes)))
        fan_out = await self._search(sites, request, caller)
        return self._reply(fan_out, merge(fan_out.responses, fan_out.request, self.config.hub.synonyms))

    async def read(self, site: str, request: ReadRequest, caller: CallMeta) -> Reply:
        """Answer `get_content`. The request names the item by its id or by its URL."""
        if read_address(request.item_id):
            result = await self._read_address(site, request, caller)
        else:
            named_site = self._site(site)
            async with self._turn(object(), [named_site], caller) as started_at:
                result = await named_site.read(request, caller, started_at)
        response = _response_or_raise(result)
        page = response.results[0]
        if request.image and not self.sites[result.site].is_ours:
            page = without_picture(page, "this site is an outside server, which gives only text")
        elif request.image and result.cache == "stale":
            page = without_picture(page, "the site is down, and only its text was kept")
        if response.errors:
            page = {**page, "errors": response.errors}
        return Reply(dumps(page), picture=response.picture)

    async def health(self) -> dict[str, SiteStatus]:
        """Return each site's status, by code."""
        statuses = await anyio.gather(*(site.breaker.status() for site in self.sites.values()))
        return dict(zip(self.sites, statuses, strict=True))

    def chosen(self, codes: Sequence[str]) -> list[CachedSite]:
        """Return the sites that `search_all` asks: the named sites, or by default those with `in_search_all`."""
        if "all" not in self.sites:  # Models write "all" for the default.
            codes = [code for code in codes if code.lower() != "all"]
        if codes:
            return [self._site(code) for code in codes]
        sites = self._default_sites()
        if not sites:
            raise RequestError(f"no site is searched by default; name some in sites: {', '.join(self.sites)}")
        return sites

    def _default_sites(self) -> list[CachedSite]:
        return [site for site in self.sites.values() if site.config.settings.in_search_all]

    def _site(self, name: str) -> CachedSite:
        """Return the site with this code, or else the only site with this name."""
        for code, site in self.sites.items():
            if name.lower() == code.lower():
                return site
        named = [site for site in self.sites.values() if site.config.name == name]
        if len(named) == 1:
            return named[0]
        problem = f"unknown site {name[:40]!r}" if name else "site is required"
        raise RequestError(f"{problem}; the sites are {', '.join(self.sites)}")

    @asynccontextmanager
    async def _turn(
        self, call: Hashable, sites: Sequence[CachedSite], caller: CallMeta
    ) -> AsyncIterator[float]:
        """Wait until the gateway has room for a call, and yield the moment from which the call's deadlines run."""
        if caller.route and has_looped(self.config, caller.route):
            raise RequestError(LOOP)
        quickest = min(sites or self.sites.values(), key=lambda site: site.breaker.timeout_s)
        started_at = Deadline.start_of_call(quickest.breaker.timeout_s, arrived_at())
        # A site in another process costs the gateway little, and queues its calls in its own circuit breaker.
        if any(site.breaker.in_memory for site in sites):
            deadline = quickest.deadline(caller, started_at)
            if not await self._admission.wait(call, deadline.for_admission()):
                raise HubError(BUSY)
        with self._admission.running(call):
            yield started_at

    async def _read_address(self, site: str, request: ReadRequest, caller: CallMeta) -> SiteResult:
        """Read the item at a URL. Try the named site first, if any, and then all the other sites at once.

        Outside servers and other hubs are tried only if they are named.
        """
        named = [self._site(site)] if site else []
        others = [other for other in self.sites.values() if other.is_ours and other not in named]
        results: list[SiteResult] = []
        async with self._turn(object(), named + others, caller) as started_at:
            for group in (named, others):
                results += await anyio.gather(*(member.read(request, caller, started_at) for member in group))
                if not all(isinstance(result.error, NotFoundError) for result in results):
                    break
        for result in results:
            if result.response:
                return result
        for result in results:
            if result.may_be_unnoticed_withdrawal:
                self.sites[result.site].forget_responses()
        for result in results:
            if not isinstance(result.error, NotFoundError):  # A site that failed may have the item.
                return result
        raise NotFoundError("item not found at that address; search for it to see which items link to it")

    async def _search(self, sites: Sequence[CachedSite], request: SearchRequest, caller: CallMeta) -> _FanOut:
        """Search the sites at once. If nothing matches, correct the keyword's typos and search again."""
        async with self._turn((request, *sites), sites, caller) as started_at:
            results = await anyio.gather(*(site.search(request, caller, started_at) for site in sites))
            as_typed = _FanOut(request, results)
            # A server that gives no count of its matches is taken to have some.
            if any(response.summary.get("matches", 1) for response in as_typed.responses):
                return as_typed
            answered = [self.sites[result.site] for result in results if result.response]
            if not all(site.deadline(caller, started_at).allows_another_round() for site in answered):
                return as_typed
            fixes = await self._find_corrections(answered, sites, request, caller, started_at)
            if not fixes:
                return as_typed
            fixed_request = replace(request, keyword=apply_corrections(request.keyword, fixes))
            retried = await anyio.gather(
                *(site.search(fixed_request, caller, started_at) for site in answered)
            )
        if not all(result.response for result in retried):
            return as_typed
        failed = [result for result in results if not result.response]
        return _FanOut(fixed_request, [*retried, *failed], fixes)

    async def _find_corrections(
        self,
        answered: Sequence[CachedSite],
        asked: Sequence[CachedSite],
        request: SearchRequest,
        caller: CallMeta,
        started_at: float,
    ) -> dict[str, str]:
        """Return the keyword's typos, each with its correction."""

        async def spellings_on(sites: Sequence[CachedSite]) -> list[SiteSpellings]:
            calls = [site.spellings(request.keyword, caller, started_at) for site in sites]
            return list(await anyio.gather(*calls))

        query = correctable_query(request, self.config.hub.synonyms)
        if query is None:
            return {}
        spellings = await spellings_on(answered)
        if not choose_corrections(query, spellings):
            return {}
        # A word is no typo if any of the owner's sites has it, even a site that this search left out.
        spellings += await spellings_on([site for site in self._default_sites() if site not in asked])
        return choose_corrections(query, spellings)

    def _reply(self, fan_out: _FanOut, ranked: Sequence[dict[str, Any]]) -> str:
        sites: dict[str, dict[str, Any]] = {}
        errors: list[dict[str, Any]] = []
        for result in fan_out.results:
            if result.response is None:
                errors.append({"site": result.site, "error": str(result.error)})
                continue
            summary = result.response.summary
            if not fan_out.request.keyword:
                summary = {"name": self.sites[result.site].config.name, **summary}
            sites[result.site] = summary
            errors += result.response.errors
        metas = [response.meta for response in fan_out.responses]
        return search_reply(
            fan_out.request,
            ranked,
            sites,
            errors,
            known_tags=[] if ranked else _tags_to_suggest(metas),
            unknown_words=_words_unknown_everywhere(metas),
            refused=[result.site for result in fan_out.results if result.outcome == "refused"],
            corrected=fan_out.corrections,
            firsts=[response.results[0] for response in fan_out.responses if response.results],
        )


def _tags_to_suggest(metas: Sequence[ReplyMeta]) -> list[str]:
    """Return the sites' commonest tags, to suggest when no site has the tag that a search asked for.

    Return an empty list if some site does have that tag.
    """
    tags = []
    for meta in metas:
        if meta.frequencies and not meta.known_tags:
            return []
        tags += meta.known_tags
    return list(dict.fromkeys(tags))


def _words_unknown_everywhere(metas: Sequence[ReplyMeta]) -> list[str]:
    if not metas:
        return []
    words = metas[0].unknown_words
    for meta in metas[1:]:
        words = [word for word in words if word in meta.unknown_words]
    return words


def _response_or_raise(result: SiteResult) -> SiteResponse:
    """Return a site's response, or raise its error with the site's code at the start of the message."""
    if result.response:
        return result.response
    assert result.error
    raise type(result.error)(f"{result.site}: {result.error}")
