"""What a site answers with: its two tools and its status."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import SourceError
from sitehub_core.model.replies import Reply, dumps, local_time, search_reply, stale_notice, without_picture
from sitehub_core.model.requests import Arguments, SearchRequest
from sitehub_core.model.wire import CallMeta, HitMeta, ReplyMeta, SiteStatus
from sitehub_core.search.ranking import Candidate
from sitehub_core.search.typos import correctable_query, corrected, corrections
from sitehub_core.site.pictures import NoPictureError
from sitehub_core.site.site import Served, Site
from sitehub_core.site.withheld import count_withheld


class SiteTools:
    """Turns a tool call's arguments into a site's reply, whichever server carries it."""

    def __init__(self, site: Site) -> None:
        self._site = site

    async def search(self, arguments: Arguments, call: CallMeta) -> Reply:
        site, request = self._site, arguments.search_request()
        chosen: dict[str, str] = {}
        with self._deadline(call) as deadline:
            if call.spelling:
                spellings = await site.spellings(request.keyword, deadline, call.synonyms)
                return Reply(dumps({"results": []}), ReplyMeta(spellings=spellings))
            answer = await site.search(request, deadline, call.synonyms)
            # A gateway does this itself, since another site may have the word.
            if (
                not call.merging
                and not answer.value.matches
                and (query := correctable_query(request, call.synonyms))
            ):
                chosen = corrections(query, [await site.spellings(request.keyword, deadline, call.synonyms)])
            if chosen:
                request = replace(request, keyword=corrected(request.keyword, chosen))
                answer = await site.search(request, deadline, call.synonyms)
        found, expiries = answer.value, list[float]()
        results = [self._labelled(hit.value, expiries) for hit in found.results]
        summary: dict[str, Any] = {}
        if not request.keyword:
            summary = {"name": site.name, "items": found.statistics.items, "updated_at": found.updated_at}
            summary |= {"tags": list(found.tags)} if found.tags else {}
        if request.keyword or request.is_filtered:
            summary["matches"] = found.matches
        reply = partial(search_reply, request, results, {site.code: summary}, self._errors(answer))
        if not call.merging:
            text = reply(known_tags=found.known_tags, unknown_words=found.unknown_words, corrected=chosen)
            return Reply(text, stale=bool(answer.stale))
        meta = ReplyMeta(
            items=found.statistics.items,
            frequencies=found.statistics.frequencies,
            hits=[_hit_meta(hit) for hit in found.results],
            withdrawn_at=answer.withdrawn_at,
            known_tags=list(found.known_tags),
            unknown_words=list(found.unknown_words),
            expires_at=min(expiries, default=None),
        )
        return Reply(reply(max_chars=None), meta, stale=bool(answer.stale))

    async def read(self, arguments: Arguments, call: CallMeta) -> Reply:
        request, picture = arguments.read_request(), ""
        with self._deadline(call) as deadline:
            answer = await self._site.read(request, deadline, call.synonyms)
        expiries: list[float] = []
        reply = self._labelled(answer.value, expiries)
        if request.image:
            try:
                picture = b64encode(await self._site.pictures.of(reply, deadline.for_picture())).decode()
            except NoPictureError as error:
                reply = without_picture(reply, str(error))
        if errors := self._errors(answer):
            reply["errors"] = errors
        meta = ReplyMeta(withdrawn_at=answer.withdrawn_at, expires_at=min(expiries, default=None))
        return Reply(dumps(reply), meta if call.merging else None, bool(answer.stale), picture)

    async def status(self, call: CallMeta) -> SiteStatus:
        site, refresher = self._site, self._site.refresher
        status = SiteStatus(name=site.name, type=site.source.content_type, state="ready")
        deadline = Deadline.for_call(site.source.settings.timeout_s, call.time_s)
        if refresher:
            status.error = await refresher.freshen(deadline.for_health_check(), counts=False) or None
            status.items = refresher.snapshot.items if refresher.snapshot and refresher.is_complete else None
            status.progress = refresher.progress
            status.skipped, status.warnings = refresher.notes()
            if status.error and status.items is not None and not refresher.is_refused:
                status.state, status.as_of = "stale", local_time(refresher.as_of or 0)
            elif status.error:
                status.state = "down"
            if status.error and (status.progress or not refresher.failure):
                status.state = "building"
        diagnosis = deadline.for_diagnosis()
        try:
            with _within(diagnosis, diagnosis):
                if not refresher:
                    status.items = (
                        await site.search(SearchRequest(limit=1), diagnosis)
                    ).value.statistics.items
                if call.diagnose and status.is_serving:
                    status.warnings = [*status.warnings, *await site.source.diagnose()]
                    status.withheld = await count_withheld(site)
                    status.homes = [home for home in await site.source.homes() if home]
        except SourceError as error:
            status.state, status.error = "down", str(error)
        return status

    def _deadline(self, call: CallMeta) -> AbstractContextManager[Deadline]:
        deadline = Deadline.for_call(self._site.source.settings.timeout_s, call.time_s)
        return _within(deadline, deadline.with_grace() if call.merging else deadline)

    def _labelled(self, fields: dict[str, Any], expiries: list[float]) -> dict[str, Any]:
        """Links are made now, not when indexing, because signed ones expire."""
        result: dict[str, Any] = {"site": self._site.code, "type": self._site.source.content_type}
        for key, value in fields.items():
            if (key == "url" or key.endswith("_url")) and isinstance(value, str):
                link = self._site.source.link(value)
                if link.expires_at:
                    expiries.append(link.expires_at)
                if (value := link.url) is None and key != "url":
                    continue
            result[key] = value
        return result

    def _errors(self, answer: Served[Any]) -> list[dict[str, Any]]:
        if answer.problems:
            return [{"site": self._site.code, "error": answer.problems[0]}]
        return [stale_notice(self._site.code, *answer.stale)] if answer.stale else []


def _hit_meta(hit: Candidate[dict[str, Any]]) -> HitMeta:
    strengths, complete, length = hit.evidence
    rounded = {key: round(strength, 4) for key, strength in strengths.items()}
    return HitMeta(rounded, dict.fromkeys(strengths, 1), complete, length, hit.timestamp)


@contextmanager
def _within(deadline: Deadline, enforced: Deadline) -> Iterator[Deadline]:
    with enforced.scope() as scope:
        yield deadline
    if scope.cancelled_caught:
        raise SourceError(f"no answer within {deadline.allowed_s:g} s")
