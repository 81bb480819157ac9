"""The replies of a site's two tools, `search_content` and `get_content`, and the site's status."""

from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from sitehub_core.model.arguments import Arguments
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError, NotFoundError, SourceError
from sitehub_core.model.item_lists import ItemName, possible_items
from sitehub_core.model.replies import Reply, dumps, search_reply, stale_notice, without_picture
from sitehub_core.model.requests import ReadRequest, SearchContext, SearchRequest, Subject
from sitehub_core.model.source import BaseSource
from sitehub_core.model.wire import RELEASE, CallMeta, HitMeta, ReplyMeta, SiteStatus, Wanted, check_release
from sitehub_core.search.card import is_link_field
from sitehub_core.search.results import Rankable, SearchResults
from sitehub_core.search.typos import apply_corrections, choose_corrections, correctable_query
from sitehub_core.site.like import LikeSubjects, resolve_like
from sitehub_core.site.pictures import NoPictureError
from sitehub_core.site.served import Served
from sitehub_core.site.several_items import ItemReply, read_items
from sitehub_core.site.site import Site
from sitehub_core.site.withheld_counts import count_withheld

T = TypeVar("T")

_STRENGTH_DIGITS = 4


class SiteTools:
    """Answers one site's tool calls. It is shared by the site's standalone MCP server and its in-process one."""

    def __init__(self, site: Site) -> None:
        self._site = site

    async def search(self, arguments: Arguments, call: CallMeta) -> Reply:
        """Answer `search_content`.

        A gateway also gets the match statistics that it needs to rank results across sites. Any other caller gets a
        reply that is ready for a model, with typos corrected if nothing matched.
        """
        request = arguments.search_request()
        with self._answering(call) as deadline:
            if call.spelling:
                spellings = await self._site.spellings(request.keyword, deadline, call.synonyms)
                return Reply(dumps({"results": []}), ReplyMeta(spellings=spellings))
            if call.merging:  # The gateway corrects typos itself, since another site may have the word.
                request = replace(request, context=call.context)
                return self._reply_for_gateway(
                    request, await self._site.search(request, deadline, call.synonyms)
                )

            if request.like:
                request = replace(request, context=await self._context_for_like(request.like, deadline))
            served = await self._site.search(request, deadline, call.synonyms)
            fixes = {}
            if not served.value.matches:
                fixes = await self._find_corrections(request, deadline, call)
            if fixes:
                request = replace(request, keyword=apply_corrections(request.keyword, fixes))
                served = await self._site.search(request, deadline, call.synonyms)
        return self._reply_for_model(request, served, fixes)

    async def read(self, arguments: Arguments, call: CallMeta) -> Reply:
        """Answer `get_content`. A gateway asks for one item at a time, and any other caller may name several."""
        if call.merging:
            return await self._read_for_gateway(arguments.read_request(arguments.item_id()), call)
        items = arguments.item_list()
        request = arguments.read_request(items.as_one)
        deadline = Deadline.for_call(self._site.source.settings.timeout_s, call.time_s)

        async def read_by_id(one: ReadRequest, item_id: str) -> ItemReply:
            with _failing_after(deadline):
                served = await self._site.read(replace(one, item_id=item_id), deadline, call.synonyms)
            return await self._item_reply(served, self._linker(), one, deadline)

        async def read_one(one: ReadRequest) -> ItemReply:
            return await self._with_named_item(one.item_id, partial(read_by_id, one))

        return await read_items(items, request, read_one)

    async def status(self, call: CallMeta) -> SiteStatus:
        """Describe the site for `hub://overview` and `doctor`. With `call.diagnose`, run the slow checks too."""
        site = self._site
        deadline = Deadline.for_call(site.source.settings.timeout_s, call.time_s)
        status = SiteStatus(state="ready")
        if site.freshness:
            status = await site.freshness.status(deadline)
        status.name = site.name
        status.type = site.source.content_type
        status.release = RELEASE
        deadline = deadline.for_diagnosis()
        try:
            with _failing_after(deadline):
                if not site.freshness:
                    newest = await site.search(SearchRequest(limit=1), deadline)
                    status.items = newest.value.statistics.items
                if call.wants_prefixes and status.items is not None:
                    status.own_prefixes = await site.own_prefixes(deadline)
                if call.diagnose and status.is_serving:
                    status.warnings += await site.source.diagnose()
                    status.left_out = list(await site.source.left_out())
                    status.withheld = await count_withheld(site)
                    status.homes = [home for home in await site.source.homes() if home]
        except SourceError as error:
            status.state = "down"
            status.error = str(error)
        return status

    @contextmanager
    def _answering(self, call: CallMeta) -> Iterator[Deadline]:
        """Enforce a tool call's deadline on the `with` block, and yield that deadline.

        A `HubError` from the block is given the site's epoch (the time of its latest change), from which the gateway
        can tell whether its cached replies are still valid.
        """
        deadline = Deadline.for_call(self._site.source.settings.timeout_s, call.time_s)
        enforced_deadline = deadline
        if call.merging:
            check_release(call.release)
            enforced_deadline = deadline.with_grace()
        try:
            with _failing_after(enforced_deadline):
                yield deadline
        except HubError as error:
            error.epoch = self._site.epoch()
            raise

    async def _read_for_gateway(self, request: ReadRequest, call: CallMeta) -> Reply:
        """Read one item, or only what it is about, and add the data that the gateway's cache needs."""
        subjects: tuple[Subject, ...] = ()
        with self._answering(call) as deadline:
            if call.wants != "text":
                index_only = call.wants == "indexed_subjects"
                described = await self._site.subjects(request.item_id, deadline, index_only=index_only)
                card, subjects = described.value
                page = card | {"content": "", "total_len": 0}
                served = Served(page, described.epoch, described.is_cacheable, described.stale)
            else:
                served = await self._site.read(request, deadline, call.synonyms)
        linker = self._linker()
        page, picture = await self._item_reply(served, linker, request, deadline)
        meta = ReplyMeta(
            epoch=served.epoch,
            is_cacheable=served.is_cacheable,
            expires_at=linker.first_expiry,
            subjects=subjects,
        )
        return Reply(dumps(page), meta, stale=bool(served.stale), picture=picture)

    async def _item_reply(
        self, served: Served[dict[str, Any]], linker: "_Linker", request: ReadRequest, deadline: Deadline
    ) -> ItemReply:
        """Add links, errors and the picture to a page. If the picture cannot be had, the text is still sent."""
        page = linker.result(served.value)
        picture = ""
        if request.image:
            try:
                jpeg = await self._site.pictures.of(page, deadline.for_picture())
                picture = b64encode(jpeg).decode()
            except NoPictureError as error:
                page = without_picture(page, str(error))
        errors = self._errors(served)
        if errors:
            page["errors"] = errors
        return ItemReply(page, picture)

    async def _with_named_item(self, text: str, use: Callable[[str], Awaitable[T]]) -> T:
        """Call `use` with the id or address of the item that a text names, which may start with this site's code."""
        *first_guesses, last_guess = possible_items(text, self._site.code, [self._site.code])
        for guess in first_guesses:
            with suppress(NotFoundError):
                return await use(guess.item_id)
        return await use(last_guess.item_id)

    async def _context_for_like(self, like: str, deadline: Deadline) -> SearchContext:
        """Work out what the item or the passage in a search's `like` is about."""

        async def describe_item(name: str, wants: Wanted) -> LikeSubjects:
            index_only = wants == "indexed_subjects"
            subjects_of = partial(self._site.subjects, deadline=deadline, index_only=index_only)
            served = await self._with_named_item(name, subjects_of)
            card, subjects = served.value
            return LikeSubjects(subjects, ItemName(self._site.code, card["id"]))

        resolved = await resolve_like(like, [self._site.code], describe_item, takes_bare_ids=True)
        if resolved.item:
            return SearchContext(resolved.subjects, like_id=resolved.item.item_id)
        return SearchContext(resolved.subjects)

    def _linker(self) -> "_Linker":
        return _Linker(self._site.code, self._site.source)

    async def _find_corrections(
        self, request: SearchRequest, deadline: Deadline, call: CallMeta
    ) -> dict[str, str]:
        query = correctable_query(request, call.synonyms)
        if query is None:
            return {}
        spellings = await self._site.spellings(request.keyword, deadline, call.synonyms)
        return choose_corrections(query, [spellings])

    def _reply_for_model(
        self, request: SearchRequest, served: Served[SearchResults], fixes: dict[str, str]
    ) -> Reply:
        found = served.value
        linker = self._linker()
        text = search_reply(
            request,
            [linker.result(hit.value) for hit in found.results],
            {self._site.code: self._summary(request, found)},
            self._errors(served),
            known_tags=found.known_tags,
            unknown_words=found.unknown_words,
            corrected=fixes,
            address_uses={self._site.code: found.address_uses},
        )
        return Reply(text, stale=bool(served.stale))

    def _reply_for_gateway(self, request: SearchRequest, served: Served[SearchResults]) -> Reply:
        found = served.value
        linker = self._linker()
        reply = {
            "results": [linker.result(hit.value) for hit in found.results],
            "sites": {self._site.code: self._summary(request, found)},
            "errors": self._errors(served),
        }
        meta = ReplyMeta(
            items=found.statistics.items,
            frequencies=found.statistics.frequencies,
            hits=[_hit_meta(hit) for hit in found.results],
            known_tags=list(found.known_tags),
            unknown_words=list(found.unknown_words),
            address_uses=dict(found.address_uses),
            epoch=served.epoch,
            is_cacheable=served.is_cacheable,
            expires_at=linker.first_expiry,
        )
        return Reply(dumps(reply), meta, stale=bool(served.stale))

    def _summary(self, request: SearchRequest, found: SearchResults) -> dict[str, Any]:
        """Return what a search reply says about this site under its `sites` key.

        With no keyword, that is the site's name, size, last update and tags. With a keyword or a filter, it includes
        the number of matches, and their counts if they were asked for.
        """
        summary: dict[str, Any] = {}
        if request.is_browsing:
            summary = {
                "name": self._site.name,
                "items": found.statistics.items,
                "updated_at": found.updated_at,
            }
            if found.tags:
                summary["tags"] = list(found.tags)
        if not request.is_browsing or request.is_filtered:
            summary["matches"] = found.matches
        if found.counts:
            summary["counts"] = found.counts.counts
        if found.counts and found.counts.undated:
            summary["undated"] = found.counts.undated
        return summary

    def _errors(self, served: Served[Any]) -> list[dict[str, Any]]:
        if served.problems:
            return [{"site": self._site.code, "error": served.problems[0]}]
        if served.stale:
            return [stale_notice(self._site.code, served.stale.reason, served.stale.as_of)]
        return []


class _Linker:
    """Generates the URLs in one reply.

    This is done for each reply, and not when indexing, because signed URLs expire.
    """

    def __init__(self, code: str, source: BaseSource[Any]) -> None:
        self._code = code
        self._source = source
        self._expiries: list[float] = []

    @property
    def first_expiry(self) -> float | None:
        return min(self._expiries, default=None)

    def result(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Return an item's fields for a reply, with `site` and `type` added.

        The stored values of `url` and of each `…_url` field are turned into full URLs, which are signed if necessary.
        """
        result: dict[str, Any] = {"site": self._code, "type": self._source.content_type}
        for key, value in fields.items():
            if not is_link_field(key) or not isinstance(value, str):
                result[key] = value
                continue
            link = self._source.link(value)
            if link.expires_at:
                self._expiries.append(link.expires_at)
            if link.url is not None or key == "url":  # Every result has `url`, even if it is null.
                result[key] = link.url
        return result


def _hit_meta(hit: Rankable[dict[str, Any]]) -> HitMeta:
    evidence = hit.evidence
    strengths = {term: round(strength, _STRENGTH_DIGITS) for term, strength in evidence.strengths.items()}
    return HitMeta(strengths, evidence.complete, hit.timestamp)


@contextmanager
def _failing_after(deadline: Deadline) -> Iterator[None]:
    """Cancel the block at the deadline, and raise `SourceError` in its place."""
    with deadline.scope() as scope:
        yield
    if scope.cancelled_caught:
        raise SourceError(f"no answer within {deadline.allowed_s:g} s")
