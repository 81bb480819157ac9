"""The client that uses another hub, with all its sites, as one site of this hub.

An id here includes the other hub's site code: its item `42` on the site `blog` has the id `blog/42`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sitehub_core.model.errors import NotFoundError, RequestError, SourceError
from sitehub_core.model.item_lists import is_split_as_list
from sitehub_core.model.limits import MAX_REPLY_CHARS, MAX_RESULTS
from sitehub_core.model.replies import dumps
from sitehub_core.model.requests import CONTENTS_ID, ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.counts import Tally, group_counts
from sitehub_gateway.clients.errors import (
    MALFORMED,
    MAX_ERROR_CHARS,
    MAX_QUOTED_ID_CHARS,
    TOO_LARGE,
    ClientError,
    site_error,
)
from sitehub_gateway.clients.loops import LOOP
from sitehub_gateway.clients.outside.arguments import allowed_values
from sitehub_gateway.clients.outside.json_values import MISSING, decode_json
from sitehub_gateway.clients.outside.replies import notices_in, site_response
from sitehub_gateway.clients.outside.server import OutsideServer, ToolBinding
from sitehub_gateway.clients.site import SiteResponse

_TEXT_KEYS = ("site", "type", "id", "title", "summary")
_NULLABLE_KEYS = ("url", "updated_at")
_COMBINATIONS: list[tuple[str, type, Callable[[list[Any]], Any]]] = [
    ("items", int, sum),
    ("updated_at", str, max),
    ("matches", int, sum),
    ("undated", int, sum),
]
"""The keys of a site's summary, each with its type and the function that combines several sites' values."""
_COUNTS = TypeAdapter(dict[str, int])
_ADDRESS_USES = TypeAdapter(dict[str, list[str]])


def _binding(tool: str, arguments: Iterable[str]) -> ToolBinding:
    """Return the `ToolBinding` for a tool of another hub. No argument is renamed, as all hubs use the same names."""
    return ToolBinding("hub", tool, {name: name for name in arguments}, {})


_SEARCH = _binding("search_all", ["keyword", "limit", "since", "sort"])
_READ = _binding("get_content", ["site", "item_id", "max_len", "offset", "section", "keyword"])


class HubClient:
    """Searches and reads all of another hub's sites as one site."""

    def __init__(self, server: OutsideServer) -> None:
        self._server = server

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        """Search the other hub with its `search_all`, which has no offset, so the offset is applied here."""
        if request.like:
            raise RequestError(
                "this site is another hub, which is not searched with like; search it by keyword"
            )
        end = request.offset + request.limit
        if end > MAX_RESULTS:
            raise RequestError(
                f"this site is another hub, which ranks only its best {MAX_RESULTS}; lower offset or limit"
            )
        values = {"keyword": request.keyword, "limit": end, "since": request.since, "sort": request.sort}
        if request.also:  # An address may contain a bar, so bars cannot separate them.
            values["also"] = dumps(list(request.also))
        optional = {
            "until": request.until,
            "tag": request.tag,
            "without": "|".join(request.without),
            "state": request.state,
            "count_by": request.count_by,
        }
        values |= {name: value for name, value in optional.items() if value}
        body = await self._call(_binding(_SEARCH.tool, values), values, call)
        if not isinstance(body.get("results"), list) or not isinstance(body.get("sites"), dict):
            raise ClientError(MALFORMED)

        notices = notices_in(body, self._server.redactor)
        if notices and not body["sites"]:  # None of its sites answered.
            raise SourceError("; ".join(notice["error"] for notice in notices))
        results = [_with_site_in_id(result) for result in body["results"] if _is_result(result)]
        summary = _combine_summaries(body["sites"])
        if request.count_by:
            summary["counts"] = _combine_counts(body["sites"], request.count_by)
        response = site_response(results[request.offset : end], summary, notices)
        if request.lists_addresses:
            response.meta.address_uses = _address_uses(body, request.addresses)
        return response

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        """Read the item whose id is `SITE/ID` from the other hub. Only text is read, never a picture."""
        if request.item_id == CONTENTS_ID:
            raise RequestError(
                "this site is another hub; read the contents of one of its sites, as in blog//"
            )
        site, _, item_id = request.item_id.partition("/")
        if not site or not item_id:
            raise _not_found(request.item_id)
        if is_split_as_list(item_id):  # The members of a JSON list are never split.
            item_id = dumps([item_id])
        values = asdict(request) | {"site": site, "item_id": item_id}
        del values["image"]
        try:
            body = await self._call(_READ, values, call)
        except NotFoundError:
            raise
        except RequestError:
            # The caller named no site, only an id, so an unknown site means an unknown item.
            if await self._lacks_site(site):
                raise _not_found(request.item_id) from None
            raise
        if not _is_result(body) or not isinstance(body.get("content"), str):
            raise ClientError(MALFORMED)
        notices = notices_in(body, self._server.redactor)
        body.pop("errors", None)
        return site_response([_with_site_in_id(body)], {}, notices)

    async def status(self, call: CallMeta) -> SiteStatus:
        """Check that the server has the tools of a hub, and return its status.

        With `call.diagnose`, also search it, to report its number of items and its failed sites. Raises `SourceError`
        if that search shows a loop between hubs.
        """
        await self._server.list_tools()
        for binding in (_SEARCH, _READ):
            await self._server.checked_schema(binding)
        if not call.diagnose:
            return SiteStatus(state="ready")
        overview = await self.search(SearchRequest(limit=1), call)
        problems = [notice["error"] for notice in overview.errors]
        if any(LOOP in problem for problem in problems):
            raise SourceError(LOOP)
        return SiteStatus(state="ready", items=overview.summary.get("items"), warnings=problems)

    async def probe(self, call: CallMeta) -> None:
        """Show that the other hub answers, by listing its tools."""
        await self._server.list_tools()

    async def _call(self, binding: ToolBinding, values: dict[str, Any], call: CallMeta) -> dict[str, Any]:
        """Call one of the hub's tools, and return the JSON object that it answers with."""
        reply = await self._server.call(binding, values, call)
        if reply.failed:
            raise site_error(reply.fault, self._server.redactor.quote(reply.text, MAX_ERROR_CHARS))
        # A reply repeats each address that was asked about, however long they are together.
        if len(reply.text) > MAX_REPLY_CHARS + len(dumps(values)):
            raise ClientError(TOO_LARGE)
        body = decode_json(reply.text)
        if not isinstance(body, dict):
            raise ClientError(MALFORMED)
        return body

    async def _lacks_site(self, code: str) -> bool:
        """Return whether the other hub has no site with this code, going by the schema of its `get_content` tool."""
        await self._server.list_tools()  # The hub may have been restarted with other sites.
        schema = await self._server.checked_schema(_READ)
        codes = [str(value).lower() for value in allowed_values(schema, "site")]
        return bool(codes) and code.lower() not in codes


def _not_found(item_id: str) -> NotFoundError:
    return NotFoundError(
        f"item {item_id[:MAX_QUOTED_ID_CHARS]!r} not found; use an id from a search result, such as blog/42"
    )


def _is_result(value: Any) -> bool:
    """Return whether a value has the keys that every result of a hub has, with the right types."""
    if not isinstance(value, dict):
        return False
    has_texts = all(isinstance(value.get(key), str) for key in _TEXT_KEYS)
    has_nullables = all(isinstance(value.get(key, MISSING), str | None) for key in _NULLABLE_KEYS)
    return has_texts and has_nullables


def _with_site_in_id(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"id": f"{result['site']}/{result['id']}"}


def _address_uses(body: dict[str, Any], addresses: Sequence[str]) -> dict[str, list[str]]:
    """Return the items that another hub lists for each address, under the ids that they have here."""
    try:
        listed = _ADDRESS_USES.validate_python(body.get("addresses"))
    except ValidationError:
        raise ClientError(MALFORMED) from None
    if not listed.keys() >= set(addresses):  # An address that was not answered would pass for unused.
        raise ClientError(MALFORMED)
    return {address: [name.replace(":", "/", 1) for name in listed[address]] for address in addresses}


def _combine_counts(sites: dict[str, Any], unit: str) -> dict[str, int]:
    """Add up the counts of another hub's sites."""
    total: Counter[str] = Counter()
    try:
        for entry in sites.values():
            total.update(_COUNTS.validate_python(entry["counts"]))
    except (ValidationError, LookupError, TypeError):
        raise ClientError(MALFORMED) from None
    return group_counts(Tally(total.total(), total), unit).counts


def _combine_summaries(sites: dict[str, Any]) -> dict[str, Any]:
    """Combine the per-site summaries in another hub's reply into one: add up the counts, and keep the latest date."""
    entries = [entry for entry in sites.values() if isinstance(entry, dict)]
    summary: dict[str, Any] = {}
    for key, value_type, combine in _COMBINATIONS:
        given = [entry[key] for entry in entries if key in entry]
        if not given:
            continue
        usable: list[Any] = [value for value in given if isinstance(value, value_type)]
        summary[key] = combine(usable) if usable else None
    return summary
