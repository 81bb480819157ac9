"""The logic of `search_content`, `search_all` and `get_content`: choose sites, call them at once, build one reply."""

from collections.abc import AsyncIterator, Hashable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NoQuestionsError, RequestError
from sitehub_core.model.item_lists import ItemList
from sitehub_core.model.replies import Reply
from sitehub_core.model.requests import ReadRequest, SearchContext, SearchRequest
from sitehub_core.model.source import QUESTION_TYPE
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.typos import SiteSpellings, apply_corrections, choose_corrections, correctable_query
from sitehub_core.serving.stdio import arrived_at
from sitehub_core.site.like import LikeSubjects
from sitehub_gateway.clients.errors import BUSY
from sitehub_gateway.clients.factory import build_breaker
from sitehub_gateway.clients.loops import LOOP, has_looped
from sitehub_gateway.config import Config
from sitehub_gateway.hub.admission import Admission
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult
from sitehub_gateway.hub.fan_out import FanOut, write_reply
from sitehub_gateway.hub.merge import merge
from sitehub_gateway.hub.reading import ItemReader
from sitehub_gateway.hub.redis_client import RedisClient

_NO_QUESTIONS = (
    "state is for sites of questions, and none is searched by default; name one in sites, or leave out state"
)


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
        named = self._site(site)
        fan_out = await self._search([named], request, caller, site_of_bare_id=named.config.code)
        response = fan_out.results[0].response_or_raise()
        return write_reply(fan_out, response.results, self.sites)

    async def search_all(self, codes: Sequence[str], request: SearchRequest, caller: CallMeta) -> str:
        """Answer `search_all`. A site that fails is named in the reply's `errors`."""
        named = self._named_sites(codes)
        sites = self.chosen(codes, only_questions=bool(request.state))
        request = replace(request, context=SearchContext(prefers_whole=True))
        fan_out = await self._search(sites, request, caller)
        if request.state and not named:
            # A remote site or another hub may turn out to have no questions. That is no failure to report.
            results = [result for result in fan_out.results if not isinstance(result.error, NoQuestionsError)]
            if not results:
                raise NoQuestionsError(_NO_QUESTIONS)
            fan_out = replace(fan_out, results=results)
        ranked = merge(fan_out.responses, fan_out.request, self.config.hub.synonyms)
        return write_reply(fan_out, ranked, self.sites)

    async def read(self, site: str, items: ItemList, request: ReadRequest, caller: CallMeta) -> Reply:
        """Answer `get_content`. `request` says which part of each item to read."""
        named = [self._site(site)] if site else []
        code = named[0].config.code if named else ""
        async with self._turn(object(), named or list(self.sites.values()), caller) as started_at:
            reader = ItemReader(self.sites, code, caller, started_at)
            return await reader.read(items, request)

    async def health(self) -> dict[str, SiteStatus]:
        """Return each site's status, by code."""
        statuses = await anyio.gather(*(site.breaker.status() for site in self.sites.values()))
        return dict(zip(self.sites, statuses, strict=True))

    def chosen(self, codes: Sequence[str], *, only_questions: bool = False) -> list[CachedSite]:
        """Return the sites that `search_all` asks: the named sites, or by default those with `in_search_all`.

        With `only_questions`, the default leaves out the sites that are known to have no questions.
        """
        named = self._named_sites(codes)
        if named:
            return named
        sites = self._default_sites()
        if not sites:
            raise RequestError(f"no site is searched by default; name some in sites: {', '.join(self.sites)}")
        if only_questions:
            sites = [site for site in sites if site.config.content_type in (QUESTION_TYPE, "")]
        if not sites:
            raise NoQuestionsError(_NO_QUESTIONS)
        return sites

    def _named_sites(self, codes: Sequence[str]) -> list[CachedSite]:
        if "all" not in self.sites:  # Models write "all" for the default.
            codes = [code for code in codes if code.lower() != "all"]
        return list(dict.fromkeys(self._site(code) for code in codes))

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

    async def _search(
        self, sites: Sequence[CachedSite], request: SearchRequest, caller: CallMeta, site_of_bare_id: str = ""
    ) -> FanOut:
        """Search the sites at once. If nothing matches, correct the keyword's typos and search again."""
        async with self._turn((request, *sites), sites, caller) as started_at:
            like = LikeSubjects()
            if request.like:
                reader = ItemReader(self.sites, site_of_bare_id, caller, started_at)
                like = await reader.resolve_like(request.like)
                request = replace(request, context=replace(request.context, subjects=like.subjects))

            ask = partial(_ask_sites, like=like, caller=caller, started_at=started_at)
            as_typed = FanOut(request, await ask(sites, request))
            # A server that gives no count of its matches is taken to have some.
            if any(response.summary.get("matches", 1) for response in as_typed.responses):
                return as_typed
            answered = [self.sites[result.site] for result in as_typed.results if result.response]
            if not all(site.deadline(caller, started_at).allows_another_round() for site in answered):
                return as_typed
            fixes = await self._find_corrections(answered, sites, request, caller, started_at)
            if not fixes:
                return as_typed
            fixed_request = replace(request, keyword=apply_corrections(request.keyword, fixes))
            retried = await ask(answered, fixed_request)
        if not all(result.response for result in retried):
            return as_typed
        failed = [result for result in as_typed.results if not result.response]
        return FanOut(fixed_request, [*retried, *failed], fixes)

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


async def _ask_sites(
    sites: Sequence[CachedSite],
    request: SearchRequest,
    *,
    like: LikeSubjects,
    caller: CallMeta,
    started_at: float,
) -> list[SiteResult]:
    """Search some sites at once, and return their results in the same order."""
    calls = [site.search(_for_site(site, request, like), caller, started_at) for site in sites]
    return list(await anyio.gather(*calls))


def _for_site(site: CachedSite, request: SearchRequest, like: LikeSubjects) -> SearchRequest:
    """Return a request as one site gets it. Only the site of the item in `like` is told to leave that item out."""
    if like.item is None or like.item.site != site.config.code:
        return request
    return replace(request, context=replace(request.context, like_id=like.item.item_id))
