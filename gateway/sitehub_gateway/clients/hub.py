"""The client for another hub's gateway, as one site. Its item `42` on `blog` has the id `blog/42` here.

Hubs may form a loop. A call carries the hubs that it has passed through, and a hub refuses one that has been there
before. A child process is told which hubs started it, so that a hub which is its own ancestor starts no more.
"""

import hashlib
import os
import platform
from dataclasses import asdict
from typing import Any

from sitehub_core.model.errors import NotFoundError, RequestError, SourceError
from sitehub_core.model.limits import MAX_REPLY_CHARS, MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_gateway.clients.errors import LONGEST_ERROR, MALFORMED, TOO_LARGE, ClientError, site_error
from sitehub_gateway.clients.outside.replies import decoded, notices_in, response_of
from sitehub_gateway.clients.outside.server import OutsideServer, ToolBinding
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config import Config
from sitehub_gateway.config.outside import OutsideSettings

_TEXT_KEYS, _NULLABLE_KEYS = ("site", "type", "id", "title", "summary"), ("url", "updated_at")

LOOP = 'a loop between hubs: the call came back to a hub that it had passed; remove a kind = "mcp" site from the circle'
_LONGEST_ROUTE = 8
_ANCESTORS_VARIABLE = "HEX_SITE_HUB_ROUTE"


def _binding(tool: str, *arguments: str) -> ToolBinding:
    return ToolBinding("hub", tool, dict(zip(arguments, arguments, strict=True)), {})


_SEARCH = _binding("search_all", "keyword", "limit", "since", "sort")
_READ = _binding("get_content", "site", "item_id", "max_len", "offset", "section", "keyword")


class HubClient:
    """Searches and reads all of another hub's sites as one."""

    def __init__(self, server: OutsideServer) -> None:
        self._server = server

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        end = request.offset + request.limit
        if end > MAX_RESULTS:
            raise RequestError(
                f"this site is another hub, which ranks only its best {MAX_RESULTS}; lower offset or limit"
            )
        values = {"keyword": request.keyword, "limit": end, "since": request.since, "sort": request.sort}
        optional = {"also": "|".join(request.also), "until": request.until, "tag": request.tag}
        values |= {name: value for name, value in optional.items() if value}
        reply = await self._call(_binding(_SEARCH.tool, *values), values, call)
        if not isinstance(reply.get("results"), list) or not isinstance(reply.get("sites"), dict):
            raise ClientError(MALFORMED)
        notices = notices_in(reply, self._server.redact)
        if notices and not reply["sites"]:
            raise SourceError("; ".join(notice["error"] for notice in notices))
        results = [_renamed(result) for result in reply["results"] if _is_result(result)]
        return response_of(results[request.offset : end], _summed(reply["sites"]), notices)

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        site, _, item_id = request.item_id.partition("/")
        unknown = NotFoundError(
            f"item {request.item_id[:120]!r} not found; use an id from a search result, such as blog/42"
        )
        if not site or not item_id:
            raise unknown
        values = asdict(request) | {"site": site, "item_id": item_id}
        del values["image"]  # Only its text is read.
        try:
            reply = await self._call(_READ, values, call)
        except RequestError as error:
            raise (unknown if str(error).startswith("unknown site") else error) from None
        if not _is_result(reply) or not isinstance(reply.get("content"), str):
            raise ClientError(MALFORMED)
        notices = notices_in(reply, self._server.redact)
        reply.pop("errors", None)
        return response_of([_renamed(reply)], {}, notices)

    async def status(self, call: CallMeta) -> SiteStatus:
        await self._server.list_tools()
        for binding in (_SEARCH, _READ):
            await self._server.schema_of(binding)
        if not call.diagnose:
            return SiteStatus(state="ready")
        overview = await self.search(SearchRequest(limit=1), call)
        problems = [notice["error"] for notice in overview.errors]
        if any(LOOP in problem for problem in problems):
            raise SourceError(LOOP)
        return SiteStatus(state="ready", items=overview.summary.get("items"), warnings=problems)

    async def probe(self, call: CallMeta) -> None:
        await self._server.list_tools()

    async def _call(self, binding: ToolBinding, values: dict[str, Any], call: CallMeta) -> dict[str, Any]:
        received = await self._server.call(binding, values, call)
        if received.failed:
            raise site_error(received.fault, self._server.redact(received.text, LONGEST_ERROR))
        if len(received.text) > MAX_REPLY_CHARS:
            raise ClientError(TOO_LARGE)
        if not isinstance(reply := decoded(received.text), dict):
            raise ClientError(MALFORMED)
        return reply


def _is_result(result: Any) -> bool:
    return (
        isinstance(result, dict)
        and all(isinstance(result.get(key), str) for key in _TEXT_KEYS)
        and all(isinstance(result.get(key, False), str | None) for key in _NULLABLE_KEYS)
    )


def _renamed(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"id": f"{result['site']}/{result['id']}"}


def _summed(sites: dict[str, Any]) -> dict[str, Any]:
    entries = [entry for entry in sites.values() if isinstance(entry, dict)]
    summary: dict[str, Any] = {}
    for key, kind, combine in (("items", int, sum), ("updated_at", str, max), ("matches", int, sum)):
        if any(key in entry for entry in entries):
            values: list[Any] = [entry[key] for entry in entries if isinstance(entry.get(key), kind)]
            summary[key] = combine(values) if values else None
    return summary


def hub_id(config: Config) -> str:
    """The same for every process that runs this config here. Other servers see it, so no DSN goes into it."""
    neighbours = [
        (code, site.settings.command, site.settings.url and site.settings.url.get_secret_value())
        for code, site in config.sites.items()
        if isinstance(site.settings, OutsideSettings)
    ]
    identity = (platform.node(), config.file and os.path.realpath(config.file), [*config.sites], neighbours)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


def has_looped(config: Config, route: tuple[str, ...]) -> bool:
    return hub_id(config) in route or len(route) >= _LONGEST_ROUTE


def child_variables(own_id: str) -> dict[str, str] | None:
    """What a child must be told, or None if starting one would go round a loop."""
    ancestors = os.environ.get(_ANCESTORS_VARIABLE, "").split()
    if own_id in ancestors or len(ancestors) >= _LONGEST_ROUTE:
        return None
    return {_ANCESTORS_VARIABLE: " ".join([*ancestors, own_id])}
