"""Searching an outside server through the tool that the `search` setting names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from sitehub_core.model.errors import RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.wire import CallMeta
from sitehub_gateway.clients.outside.hits import fill_from_hit, id_of
from sitehub_gateway.clients.outside.json_values import MISSING, decode_json, paths_in, value_at
from sitehub_gateway.clients.outside.replies import OutsideReply, notices_in
from sitehub_gateway.clients.outside.server import OutsideServer, ToolBinding
from sitehub_gateway.config.outside import SearchTool

MAX_HITS = 100
"""The most hits that are used from one search. Any further hits are ignored."""

_MAX_QUOTED_PROSE_CHARS = 200
# Such as "total", "totalHits", "count" or "numFound".
_COUNT_KEY = re.compile(
    r"total_?(?:count|results|hits|items)?|(?:result_?)?count|num_?(?:found|results)", re.I
)
# Such as "ok", "status_code", "error" or "message".
_OUTCOME_KEY = re.compile(r"ok|success|status\w*|\w*code|err\w*|message|msg|detail|reason", re.I)
_SUCCESS_VALUES = ("none", "", "[]", "{}", "0", "200", "ok", "success")
"""The values of a field such as `status`, `code` or `error` that mean success, as `str(value).lower()` gives them."""


class ToolFailedError(SourceError):
    """An outside server answered a search with an error of its own."""


@dataclass(frozen=True, slots=True)
class HitList:
    """The hits of one search of an outside server, as items."""

    items: list[Item]
    received: int
    """How many hits the server gave."""
    skipped: int
    """How many hits had no usable id."""
    notices: list[dict[str, Any]]


class OutsideSearcher:
    """Calls an outside server's search tool, and finds the hits in its reply."""

    def __init__(self, server: OutsideServer, settings: SearchTool, zone: tzinfo) -> None:
        self._server = server
        self._settings = settings
        self._zone = zone
        argument_names = {"keyword": settings.keyword}
        if settings.limit:
            argument_names["limit"] = settings.limit
        self.binding = ToolBinding("search", settings.tool, argument_names, settings.arguments)
        self._unseen_fields = settings.fields.model_fields_set | {"id"}
        """The configured fields that have not appeared in any hit yet. Once one hit has a field, its path is proven."""

    async def search(self, keyword: str, limit: int, call: CallMeta) -> HitList:
        """Return the server's hits for `keyword`. `limit` is sent only if the tool has an argument for it."""
        values: dict[str, Any] = {"keyword": keyword}
        if self._settings.limit:
            values["limit"] = limit
        reply = await self._server.call(self.binding, values, call)
        if reply.failed:
            problem = f"its tool {self.binding.tool!r} failed: {self._server.redactor.quote(reply.text)}"
            if reply.fault == "request":
                raise RequestError(problem)
            raise ToolFailedError(problem)

        body, all_hits = self._find_hits(reply)
        hits = all_hits[:MAX_HITS]
        notices = notices_in(body, self._server.redactor) + self._check_fields(hits)

        items: dict[tuple[str, str], Item] = {}
        skipped = 0
        for hit in hits:
            item_id = id_of(hit, self._settings.fields)
            if not item_id:
                skipped += 1
                continue
            item = fill_from_hit(Item(item_id, ""), hit, self._settings.fields, self._zone)
            # A server that searches passages lists an item once for each passage.
            items.setdefault((item.id, item.title), item)
        return HitList(list(items.values()), len(all_hits), skipped, notices)

    def _find_hits(self, reply: OutsideReply) -> tuple[Any, list[Any]]:
        """Return (JSON body, list of hits) from a search reply. The list is empty if the server found nothing.

        Raises `SourceError` if the reply neither has a list of hits nor says that nothing was found.
        """
        bodies = reply.json_candidates_with_embedded()
        values = [decode_json(value_at(body, self._settings.items)) for body in bodies]
        for body, value in zip(bodies, values, strict=True):
            if value is None:
                return body, []
            if isinstance(value, list):
                return body, _flatten(value)
        for body, value in zip(bodies, values, strict=True):
            is_single_hit = isinstance(value, dict) and id_of(value, self._settings.fields)
            if is_single_hit:
                return body, [value]
        for body in bodies:
            if _reports_no_hits(body):
                return body, []
        if _is_blank_or_nothing_found(reply):
            return None, []
        raise SourceError(self._explain_missing_hits(reply, bodies))

    def _explain_missing_hits(self, reply: OutsideReply, bodies: list[Any]) -> str:
        """Return the message for a reply in which no list of hits was found."""
        redactor = self._server.redactor
        is_prose = not bodies or isinstance(bodies[-1], str)
        if is_prose:
            prose = redactor.quote(reply.text, _MAX_QUOTED_PROSE_CHARS)
            return f"its tool {self.binding.tool!r} must answer in JSON, but said: {prose}"
        if self._settings.items:
            problem = f"has no list at {self._settings.items!r}"
        else:
            problem = "is not a list, so name the path to its hits"
        return f"search.items: the reply {problem}; its fields are {redactor.list_names(paths_in(bodies[0]))}"

    def _check_fields(self, hits: Sequence[Any]) -> list[dict[str, Any]]:
        """Return a warning, for the reply's `errors`, if a field in `search.fields` has not appeared in any hit so far.

        Hits are useless without an id or a title, so for those two fields this raises `SourceError`.
        """
        unseen = {}
        for field, path in self._settings.fields.model_dump(include=self._unseen_fields).items():
            if all(value_at(hit, path) is MISSING for hit in hits):
                unseen[field] = path
        self._unseen_fields = set(unseen)
        if not hits or not unseen:
            return []

        present_paths: list[str] = []
        for hit in hits:
            present_paths += paths_in(hit)
        wanted = ", ".join(f"{path!r} (search.fields.{field})" for field, path in unseen.items())
        present = self._server.redactor.list_names(present_paths)
        problem = f"no hit has the field {wanted}; their fields are {present}"
        if "id" in unseen or "title" in unseen:
            raise SourceError(problem)
        return [{"site": "", "error": problem}]


def _flatten(parts: list[Any]) -> list[Any]:
    """Flatten a list by one level. A reply in several parts has a list of hits in each part."""
    hits = []
    for part in parts:
        if isinstance(part, list):
            hits.extend(part)
        else:
            hits.append(part)
    return hits


def _is_blank_or_nothing_found(reply: OutsideReply) -> bool:
    """Return whether a reply is not JSON, and is blank or says in prose that nothing was found."""
    bodies = reply.json_candidates()
    if bodies and isinstance(bodies[-1], dict | list):
        return False
    return reply.says_nothing_found or not reply.text.strip()


def _reports_no_hits(body: Any) -> bool:
    """Return whether a JSON body means "no hits" although it has no list of hits, as `{"total": 0}` and `{}` do."""
    if not isinstance(body, dict):
        return False
    if not body:
        return True
    has_zero_count = False
    for path in paths_in(body):
        key = path.rpartition(".")[2]
        value = value_at(body, path)
        if key == "0":  # The first of a list of hits, under another name than the one that is mapped.
            return False
        if _is_failure_field(key, value):  # A search that failed counts nothing too.
            return False
        if _COUNT_KEY.fullmatch(key) and value in (0, "0"):
            has_zero_count = True
    return has_zero_count


def _is_failure_field(key: str, value: Any) -> bool:
    """Return whether one field reports a failure, as `"ok": false`, `"error": true` and `"code": 500` do."""
    if not _OUTCOME_KEY.fullmatch(key):
        return False
    if isinstance(value, bool):
        is_error_key = key.lower().startswith("err")
        return value if is_error_key else not value
    return str(value).lower() not in _SUCCESS_VALUES
