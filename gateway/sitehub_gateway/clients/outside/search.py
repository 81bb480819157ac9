"""Searching through the tool that `search` names: finding the hits, making items of them, and filtering those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

from sitehub_core.content.visible import screened
from sitehub_core.model.errors import RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.requests import SearchRequest, parse_since, parse_until
from sitehub_core.model.wire import CallMeta
from sitehub_core.search.document import prepare
from sitehub_core.search.query import Query
from sitehub_core.search.scoring import Scorer, Statistics
from sitehub_core.search.summaries import result_for
from sitehub_core.text.dates import moment, parse_date
from sitehub_core.text.folding import fold
from sitehub_gateway.clients.outside.replies import MISSING, decoded, notices_in, paths_in, text_of, value_at
from sitehub_gateway.clients.outside.server import OutsideReply, OutsideServer, ToolBinding
from sitehub_gateway.config.outside import FieldPaths, SearchTool

MOST_HITS = 100
_COUNT = re.compile(r"total_?(?:count|results|hits|items)?|(?:result_?)?count|num_?(?:found|results)", re.I)
_OUTCOME = re.compile(r"ok|success|status\w*|\w*code|err\w*|message|msg|detail|reason", re.I)
_ALL_IS_WELL = ("none", "", "[]", "{}", "0", "200", "ok", "success")

_LONGEST_ID, _LONGEST_TITLE, _LONGEST_URL, _LONGEST_SUMMARY = 1000, 1000, 2000, 10_000
_MOST_TAGS = 50


class ToolFailedError(SourceError):
    """The server answered a search with an error of its own."""


@dataclass(frozen=True, slots=True)
class HitList:
    """The hits of one search, as items."""

    items: list[Item]
    listed: int
    """How many hits the server gave."""
    skipped: int
    notices: list[dict[str, Any]]


class OutsideSearcher:
    """Calls the search tool, and finds the hits in its reply."""

    def __init__(self, server: OutsideServer, settings: SearchTool, zone: tzinfo) -> None:
        self._server, self.settings, self._zone = server, settings, zone
        named = {"keyword": settings.keyword} | ({"limit": settings.limit} if settings.limit else {})
        self.binding = ToolBinding("search", settings.tool, named, settings.arguments)
        # A field that any hit has had is mapped rightly, however many others leave it out.
        self._unproven = settings.fields.model_fields_set | {"id"}

    async def find(self, keyword: str, count: int, call: CallMeta) -> HitList:
        values = {"keyword": keyword} | ({"limit": count} if self.settings.limit else {})
        received = await self._server.call(self.binding, values, call)
        if received.failed:
            kind = RequestError if received.fault == "request" else ToolFailedError
            raise kind(f"its tool {self.binding.tool!r} failed: {self._server.redact(received.text)}")
        reply, listed = self._hits_in(received)
        hits, fields = listed[:MOST_HITS], self.settings.fields
        notices = notices_in(reply, self._server.redact) + self._check_fields(hits)
        ids = [id_of(hit, fields) for hit in hits]
        usable = [
            filled(Item(id_, ""), hit, fields, self._zone) for id_, hit in zip(ids, hits, strict=True) if id_
        ]
        unique: dict[tuple[str, str], Item] = {}
        for item in usable:  # A server that searches passages lists an item once for each.
            unique.setdefault((item.id, item.title), item)
        return HitList(list(unique.values()), len(listed), len(hits) - len(usable), notices)

    def _hits_in(self, received: OutsideReply) -> tuple[Any, list[Any]]:
        """The reply, and its list of hits."""
        path, replies = self.settings.items, received.values_anywhere()
        choices = [(reply, decoded(value_at(reply, path))) for reply in replies]
        for reply, hits in choices:
            if hits is None or isinstance(hits, list):
                # A reply in several parts has a list in each.
                return reply, [
                    hit for part in hits or () for hit in (part if isinstance(part, list) else [part])
                ]
        for reply, hits in choices:
            if isinstance(hits, dict) and id_of(hits, self.settings.fields):
                return reply, [hits]
        if empty := list(filter(_counts_nothing, replies)):
            return empty[0], []
        is_json = any(isinstance(reply, dict | list) for reply in received.values()[-1:])
        if not is_json and (received.is_apology or not received.text.strip()):
            return None, []
        redact = self._server.redact
        if not replies or isinstance(replies[-1], str):
            raise SourceError(
                f"its tool {self.binding.tool!r} must answer in JSON, but said: {redact(received.text, 200)}"
            )
        problem = f"has no list at {path!r}" if path else "is not a list, so name the path to its hits"
        raise SourceError(
            f"search.items: the reply {problem}; its fields are {redact.names(paths_in(replies[0]))}"
        )

    def _check_fields(self, hits: Sequence[Any]) -> list[dict[str, Any]]:
        """Hits are useless with no id or title. Without another field they are served, with a notice."""
        paths = self.settings.fields.model_dump(include=self._unproven)
        absent = [key for key, path in paths.items() if all(value_at(hit, path) is MISSING for hit in hits)]
        self._unproven = set(absent)
        if not hits or not absent:
            return []
        wrong = ", ".join(f"{paths[key]!r} (search.fields.{key})" for key in absent)
        there = self._server.redact.names(path for hit in hits for path in paths_in(hit))
        problem = f"no hit has the field {wrong}; their fields are {there}"
        if {"id", "title"} & self._unproven:
            raise SourceError(problem)
        return [{"site": "", "error": problem}]


def _counts_nothing(reply: Any) -> bool:
    """Many servers leave an empty list out, and some a count of zero as well."""
    if not isinstance(reply, dict):
        return False
    values = [(path.rpartition(".")[2], value_at(reply, path)) for path in paths_in(reply)]
    # A failure counts nothing too. "0" is the first of a list of hits under another name.
    if any(key == "0" or _reports_failure(key, value) for key, value in values):
        return False
    return not reply or any(_COUNT.fullmatch(key) and value in (0, "0") for key, value in values)


def _reports_failure(key: str, value: Any) -> bool:
    if isinstance(value, bool):
        return bool(_OUTCOME.fullmatch(key)) and value == key.lower().startswith("err")
    return bool(_OUTCOME.fullmatch(key)) and str(value).lower() not in _ALL_IS_WELL


def id_of(hit: Any, fields: FieldPaths) -> str:
    """Empty unless it could be passed back to `get_content`."""
    value = value_at(hit, fields.id)
    text = text_of(value).strip() if type(value) in (str, int, float) else ""
    return text if len(text) <= _LONGEST_ID else ""


def filled(item: Item, hit: Any, fields: FieldPaths, zone: tzinfo) -> Item:
    """The item, with whatever it lacks taken from `hit`."""
    url = value_at(hit, fields.url)
    url = text_of(url).strip() if isinstance(url, str) and len(url) <= _LONGEST_URL else ""
    tags = re.split(r"[,，\n]", text_of(value_at(hit, fields.tags))[:_LONGEST_SUMMARY])
    return replace(
        item,
        title=item.title or text_of(value_at(hit, fields.title))[:_LONGEST_TITLE].strip(),
        summary=item.summary or text_of(value_at(hit, fields.summary))[:_LONGEST_SUMMARY],
        url=item.url or url or None,
        updated_at=item.updated_at or parse_date(text_of(value_at(hit, fields.updated_at)), zone),
        tags=item.tags or tuple(filter(None, map(str.strip, tags)))[:_MOST_TAGS],
    )


def narrowed(items: Sequence[Item], request: SearchRequest, fields: FieldPaths, zone: tzinfo) -> list[Item]:
    """Applies `tag`, `since`, `until` and `sort`, or says why it cannot."""
    kept = list(items)
    if request.tag:
        _require("tag", "tags", items, fields)
        kept = [item for item in kept if fold(request.tag) in map(fold, item.tags)]
    if since := parse_since(request.since, zone):
        _require("since", "updated_at", items, fields)
        kept = [item for item in kept if _timestamp(item, zone) >= since.timestamp()]
    if until := parse_until(request.until, zone):
        _require("until", "updated_at", items, fields)
        kept = [item for item in kept if item.updated_at and _timestamp(item, zone) < until.timestamp()]
    if request.by_date:
        _require("sort", "updated_at", items, fields)
        kept.sort(key=lambda item: _timestamp(item, zone), reverse=not request.oldest_first)
        kept.sort(key=lambda item: not item.updated_at)
    return kept


def result_of(item: Item, query: Query, zone: tzinfo) -> dict[str, Any]:
    document = prepare(screened(replace(item, title=item.title or item.id)), zone)
    scorer = Scorer(query, Statistics(0, {}))
    result = result_for(scorer.match(document.searchable), document.readable, scorer)
    # The other words may be in text that the hit does not show.
    return {key: value for key, value in result.items() if key not in ("partial", "missing")}


def _require(argument: str, field: str, items: Sequence[Item], fields: FieldPaths) -> None:
    if items and field not in fields.model_fields_set and not any(getattr(item, field) for item in items):
        raise RequestError(
            f"this site's hits have no {field}, so {argument} cannot be applied; leave it out, "
            f"or set search.fields.{field}"
        )


def _timestamp(item: Item, zone: tzinfo) -> float:
    return moment(item.updated_at, zone).timestamp() if item.updated_at else float("-inf")
