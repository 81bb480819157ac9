"""What the three tools and the overview do: choose the sites, call them all at once, and make one reply."""

import json
from collections.abc import AsyncIterator, Hashable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NotFoundError, RequestError
from sitehub_core.model.replies import Reply, dumps, search_reply, without_picture
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.typos import correctable_query, corrected, corrections
from sitehub_core.serving.stdio import arrived_at
from sitehub_core.text.addresses import read_address
from sitehub_gateway.clients.errors import BUSY
from sitehub_gateway.clients.factory import breaker_for
from sitehub_gateway.clients.hub import LOOP, has_looped
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config import Config
from sitehub_gateway.hub.admission import Admission
from sitehub_gateway.hub.cache import CachedSite, SiteResult
from sitehub_gateway.hub.merge import merge
from sitehub_gateway.hub.redis_store import RedisStore

_MOST_WARNINGS = 3


class Hub:
    """Answers searches and reads from a set of sites."""

    def __init__(
        self, config: Config, sites: Mapping[str, CachedSite], store: RedisStore, admission: Admission
    ) -> None:
        self.config, self.sites, self._store, self._admission = config, sites, store, admission

    @classmethod
    def of(cls, config: Config) -> "Hub":
        store, admission = RedisStore(config.hub), Admission()
        sites = {
            code: CachedSite(breaker_for(config, site), store, config.hub, admission)
            for code, site in config.sites.items()
        }
        return cls(config, sites, store, admission)

    def only(self, codes: frozenset[str]) -> "Hub":
        """A hub that knows no other sites. It shares this one's connections, and works while this one runs."""
        sites = {code: site for code, site in self.sites.items() if code.lower() in codes}
        return Hub(self.config, sites, self._store, self._admission)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Connections are made in the background: entering waits for no site."""
        async with self._store.running(), anyio.create_task_group() as tasks:
            for site in self.sites.values():
                tasks.start_soon(site.breaker.run)
            yield
            tasks.cancel_scope.cancel()

    async def search_site(self, site: str, request: SearchRequest, caller: CallMeta) -> str:
        request, [outcome], chosen = await self._search([self._site(site)], request, caller)
        return self._reply(request, _response_of(outcome).results, [outcome], chosen)

    async def search_all(self, codes: Sequence[str], request: SearchRequest, caller: CallMeta) -> str:
        request, outcomes, chosen = await self._search(
            list(dict.fromkeys(self.chosen(codes))), request, caller
        )
        responses = [outcome.response for outcome in outcomes if outcome.response]
        return self._reply(request, merge(responses, request, self.config.hub.synonyms), outcomes, chosen)

    async def read(self, site: str, request: ReadRequest, caller: CallMeta) -> Reply:
        """An address is looked for on the named site first, and then on every other."""
        is_address = bool(read_address(request.item_id))
        named = [self._site(site)] if site or not is_address else []
        others = [each for each in self.sites.values() if is_address and each not in named and each.is_ours]
        async with self._turn(object(), named + others, caller) as started_at:
            outcomes = [await each.read(request, caller, started_at) for each in named]
            if all(isinstance(outcome.error, NotFoundError) for outcome in outcomes):
                outcomes += await anyio.gather(*(each.read(request, caller, started_at) for each in others))
        outcomes.sort(key=lambda outcome: (not outcome.response, isinstance(outcome.error, NotFoundError)))
        if is_address and all(isinstance(outcome.error, NotFoundError) for outcome in outcomes):
            raise NotFoundError("item not found at that address; search for it to see which items link to it")
        response = _response_of(outcomes[0])
        page = response.results[0]
        if request.image and not self.sites[outcomes[0].site].is_ours:
            page = without_picture(page, "this site is an outside server, which gives only text")
        elif request.image and outcomes[0].cache == "stale":
            page = without_picture(page, "the site is down, and only its text was kept")
        errors = {"errors": response.errors} if response.errors else {}
        return Reply(dumps(page | errors), picture=response.picture)

    async def health(self) -> dict[str, SiteStatus]:
        statuses = await anyio.gather(*(site.breaker.status() for site in self.sites.values()))
        return dict(zip(self.sites, statuses, strict=True))

    def chosen(self, codes: Sequence[str]) -> list[CachedSite]:
        """Whom `search_all` asks."""
        sites = [self._site(code) for code in codes if code.lower() != "all" or "all" in self.sites]
        sites = sites or [site for site in self.sites.values() if site.config.settings.in_search_all]
        if not sites:
            raise RequestError(f"no site is searched by default; name some in sites: {', '.join(self.sites)}")
        return sites

    @asynccontextmanager
    async def _turn(
        self, call: Hashable, sites: Sequence[CachedSite], caller: CallMeta
    ) -> AsyncIterator[float]:
        """Yields when the call's deadlines start. They run while it waits for its turn."""
        if caller.route and has_looped(self.config, caller.route):
            raise RequestError(LOOP)
        quickest = min(sites or self.sites.values(), key=lambda site: site.breaker.timeout_s)
        started_at = Deadline.start_of_call(quickest.breaker.timeout_s, arrived_at())
        if not await self._admission.wait(call, quickest.deadline(caller, started_at).for_admission()):
            raise HubError(BUSY)
        with self._admission.running(call):
            yield started_at

    async def _search(
        self, sites: Sequence[CachedSite], request: SearchRequest, caller: CallMeta
    ) -> tuple[SearchRequest, Sequence[SiteResult], dict[str, str]]:
        """The request as it was finally asked, its outcomes, and the slips that were corrected."""
        async with self._turn((request, *sites), sites, caller) as started_at:
            outcomes = await anyio.gather(*(site.search(request, caller, started_at) for site in sites))
            answered = [site for site, outcome in zip(sites, outcomes, strict=True) if outcome.response]
            if any(outcome.response.summary.get("matches", 1) for outcome in outcomes if outcome.response):
                return request, outcomes, {}
            if not all(site.deadline(caller, started_at).allows_another_round() for site in answered):
                return request, outcomes, {}
            if not (chosen := await self._corrections(answered, sites, request, caller, started_at)):
                return request, outcomes, {}
            better = replace(request, keyword=corrected(request.keyword, chosen))
            again = await anyio.gather(*(site.search(better, caller, started_at) for site in answered))
        if not all(outcome.response for outcome in again):
            return request, outcomes, {}
        return better, [*again, *(outcome for outcome in outcomes if not outcome.response)], chosen

    async def _corrections(
        self,
        answered: Sequence[CachedSite],
        asked: Sequence[CachedSite],
        request: SearchRequest,
        caller: CallMeta,
        started_at: float,
    ) -> dict[str, str]:
        async def spellings(sites: Iterable[CachedSite]) -> list[Mapping[str, tuple[str, int]]]:
            return list(
                await anyio.gather(*(site.spellings(request.keyword, caller, started_at) for site in sites))
            )

        if not (query := correctable_query(request, self.config.hub.synonyms)):
            return {}
        if not corrections(query, answers := await spellings(answered)):
            return {}
        # A word that a site which was not asked has is no slip either.
        others = (
            site for site in self.sites.values() if site not in asked and site.config.settings.in_search_all
        )
        return corrections(query, answers + await spellings(others))

    def _site(self, name: str) -> CachedSite:
        for code, site in self.sites.items():
            if name.lower() == code.lower():
                return site
        named = [site for site in self.sites.values() if site.config.name == name]
        if len(named) == 1:
            return named[0]
        problem = f"unknown site {name[:40]!r}" if name else "site is required"
        raise RequestError(f"{problem}; the sites are {', '.join(self.sites)}")

    def _reply(
        self,
        request: SearchRequest,
        results: Sequence[dict[str, Any]],
        outcomes: Sequence[SiteResult],
        chosen: Mapping[str, str],
    ) -> str:
        sites: dict[str, dict[str, Any]] = {}
        errors: list[dict[str, Any]] = []
        for outcome in outcomes:
            if outcome.response:
                named = {} if request.keyword else {"name": self.sites[outcome.site].config.name}
                sites[outcome.site] = named | outcome.response.summary
                errors += outcome.response.errors
            else:
                errors.append({"site": outcome.site, "error": str(outcome.error)})
        metas = [outcome.response.meta for outcome in outcomes if outcome.response]
        lacks_tag = not results and all(meta.known_tags or not meta.frequencies for meta in metas)
        tags = list(dict.fromkeys(tag for meta in metas if lacks_tag for tag in meta.known_tags))
        unknown = [
            word
            for meta in metas[:1]
            for word in meta.unknown_words
            if all(word in other.unknown_words for other in metas)
        ]
        refused = [outcome.site for outcome in outcomes if outcome.verdict == "refused"]
        firsts = [
            result for outcome in outcomes if outcome.response for result in outcome.response.results[:1]
        ]
        return search_reply(
            request,
            results,
            sites,
            errors,
            known_tags=tags,
            unknown_words=unknown,
            refused=refused,
            corrected=chosen,
            firsts=firsts,
        )


def _response_of(outcome: SiteResult) -> SiteResponse:
    if not outcome.response:
        assert outcome.error
        raise type(outcome.error)(f"{outcome.site}: {outcome.error}")
    return outcome.response


async def overview_of(hub: Hub) -> str:
    """The resource `hub://overview`: the reply to an empty keyword, with each site's health."""
    newest = hub.search_all(list(hub.sites), SearchRequest(limit=3), CallMeta())
    statuses, text = await anyio.gather(hub.health(), newest)
    reply = json.loads(text)
    reply.pop("hint", None)
    notices = {notice["site"]: notice for notice in reply.get("errors", ())}
    reply["sites"] = {
        code: {"name": site.config.name, "items": None, "updated_at": None}
        | reply["sites"].get(code, {})
        | _health(notices.get(code), statuses[code])
        for code, site in hub.sites.items()
    }
    return dumps(reply)


def _health(notice: dict[str, Any] | None, status: SiteStatus) -> dict[str, Any]:
    """The search may have come from the cache, so the site's own word counts too."""
    if notice and notice.get("stale"):
        health = "stale"
    elif status.state == "building":
        health = "building"
    else:
        health = "down" if notice else status.state.replace("ready", "ok")
    extras = {"progress": status.progress, "warnings": status.warnings[:_MOST_WARNINGS]}
    return {"health": health} | {key: value for key, value in extras.items() if value}
