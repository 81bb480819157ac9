"""Reading one whole item from an outside server, through the tool that the `get` setting names."""

from dataclasses import replace
from datetime import tzinfo
from typing import Any, NamedTuple

from sitehub_core.model.errors import NotFoundError, RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.model.wire import CallMeta
from sitehub_gateway.clients.errors import MAX_QUOTED_ID_CHARS, TOO_LARGE, ClientError
from sitehub_gateway.clients.outside.arguments import properties_of
from sitehub_gateway.clients.outside.hits import fill_from_hit
from sitehub_gateway.clients.outside.json_values import MISSING, paths_in, text_of, value_at
from sitehub_gateway.clients.outside.replies import OutsideReply, is_result_wrapper, notices_in
from sitehub_gateway.clients.outside.server import OutsideServer, ToolBinding
from sitehub_gateway.config.outside import FieldPaths, GetTool

_STATUS_KEYS = frozenset({"code", "detail", "found", "message", "msg", "ok", "status", "success"})
"""The keys of a bare status reply, such as `{"ok": false}`. An object that has only such keys is not an item."""


class _ItemPage(NamedTuple):
    """One reply of the read tool: its JSON body, and the item's text in it."""

    body: Any
    text: str


class OutsideReader:
    """Calls an outside server's read tool, page by page, and finds the item in its replies."""

    def __init__(
        self, server: OutsideServer, settings: GetTool, hit_fields: FieldPaths, zone: tzinfo
    ) -> None:
        self._server = server
        self._settings = settings
        self._hit_fields = hit_fields
        self._zone = zone
        self.binding = ToolBinding("get", settings.tool, {"item_id": settings.item_id}, settings.arguments)
        self._paged_binding = replace(
            self.binding, argument_names={"item_id": settings.item_id, "offset": settings.offset}
        )
        if "offset" in settings.model_fields_set:
            self.binding = self._paged_binding

    async def load(self, item_id: str, call: CallMeta) -> tuple[Item, list[dict[str, Any]]]:
        """Return a whole item, and the `errors` that came with it if the server is another hub."""
        first_page = await self._read_first_page(item_id, call)
        later_text = await self._read_later_pages(first_page, item_id, call)
        item = Item(item_id, "", first_page.text + later_text)

        item = fill_from_hit(item, first_page.body, self._settings.fields, self._zone)
        # The rest of an item usually stands beside its text, under the names that a hit uses or under our own.
        record = self._parent_of_content(first_page.body)
        item = fill_from_hit(item, record, self._hit_fields, self._zone)
        item = fill_from_hit(item, record, FieldPaths(), self._zone)
        return item, notices_in(first_page.body, self._server.redactor)

    async def check_fields(self, item_id: str, call: CallMeta) -> list[str]:
        """Read an item, and return a warning for each path in the `get.fields` setting that the reply lacks.

        Only `doctor` checks this. A normal read ignores a missing field, since one item may lack what others have.
        """
        page = await self._read_first_page(item_id, call)
        warnings = []
        for field, path in self._settings.fields.model_dump(exclude_unset=True).items():
            if value_at(page.body, path) is MISSING:
                warnings.append(self._describe_missing_field(f"fields.{field}", path, page.body))
        return warnings

    async def _read_first_page(self, item_id: str, call: CallMeta) -> _ItemPage:
        reply = await self._server.call(self.binding, {"item_id": item_id}, call)
        return self._parse_page(reply, item_id)

    async def _read_later_pages(self, page: _ItemPage, item_id: str, call: CallMeta) -> str:
        """Fetch the rest of an item's text after `page`, following `next_offset`. Return "" if there is no paging."""
        if not await self._takes_offset():
            return ""
        text_by_offset: dict[str, str] = {}
        size = 0
        while offset := self._next_offset(page):
            if str(offset) in text_by_offset:
                raise SourceError(
                    "get.next_offset: the server's pages go round in a circle; check get.offset"
                )
            reply = await self._server.call(self._paged_binding, {"item_id": item_id, "offset": offset}, call)
            page = self._parse_page(reply, item_id)
            text_by_offset[str(offset)] = page.text
            size += len(page.text.encode())
            if size > MAX_DOCUMENT_BYTES:
                raise ClientError(TOO_LARGE)
        return "".join(text_by_offset.values())

    async def _takes_offset(self) -> bool:
        """Return whether the owner has set `get.offset`, or the tool has an argument named `offset`."""
        if self.binding is self._paged_binding:
            return True
        return "offset" in properties_of(await self._server.checked_schema(self.binding))

    def _next_offset(self, page: _ItemPage) -> int | str | None:
        offset = value_at(page.body, self._settings.next_offset)
        return offset if type(offset) in (int, str) else None

    def _parse_page(self, reply: OutsideReply, item_id: str) -> _ItemPage:
        """Find an item's text in a reply of the read tool.

        Raises `NotFoundError` if the server has no such item, and `SourceError` if the reply has nothing at the path
        that the `get.content` setting gives.
        """
        if reply.failed:
            raise self._error_for_failure(reply, item_id)
        bodies = reply.json_candidates()
        is_empty = not reply.text.strip() and not any(bodies)
        if is_empty:
            raise self._not_found(item_id)

        path = self._settings.content
        if not path:  # The whole reply is the text.
            body = bodies[0] if bodies else {}
            return _ItemPage(body, text_of(reply.text or bodies[-1]))

        for body in reply.json_candidates_with_embedded():
            content = value_at(body, path)
            if content is None and not _is_item(self._parent_of_content(body)):
                raise self._not_found(item_id)
            if content is not MISSING:
                return _ItemPage(body, text_of(content))

        if _is_refusal(reply):
            raise self._not_found(item_id, reply.text)
        is_prose = not bodies or isinstance(bodies[-1], str)
        if is_prose:
            raise SourceError(
                f"get.content: the reply is plain text, with no field {path!r}; leave content out"
            )
        raise SourceError(self._describe_missing_field("content", path, bodies[0]))

    def _parent_of_content(self, body: Any) -> Any:
        """Return the JSON object that contains the item's text. If `get.content` is `data.body`, that is `data`."""
        parent_path = self._settings.content.rpartition(".")[0]
        return value_at(body, parent_path)

    def _describe_missing_field(self, setting: str, path: str, body: Any) -> str:
        present = self._server.redactor.list_names(paths_in(body))
        return f"get.{setting}: the reply has no field {path!r}; its fields are {present}"

    def _error_for_failure(self, reply: OutsideReply, item_id: str) -> Exception:
        """Return the exception to raise for a failed read.

        MCP has no error code for "no such item", so a failure becomes a `NotFoundError`, unless a hex-site-hub server
        gave another cause. That is the safe guess: after a `NotFoundError`, no stale copy of the item is served.
        """
        if reply.fault == "request":
            return RequestError(self._server.redactor.quote(reply.text))
        if reply.fault == "unavailable":
            return SourceError(self._server.redactor.quote(reply.text))
        return self._not_found(item_id, reply.text)

    def _not_found(self, item_id: str, server_text: str = "") -> NotFoundError:
        problem = f"item {item_id[:MAX_QUOTED_ID_CHARS]!r} not found"
        if server_text.strip():
            problem += f", or cannot be read (the server said: {self._server.redactor.quote(server_text)})"
        return NotFoundError(f"{problem}; use an id from a search result")


def _is_item(record: Any) -> bool:
    """Return whether a JSON object whose text field is null is still an item: it has other fields, and no error."""
    return isinstance(record, dict) and len(record) > 1 and not record.get("error")


def _is_refusal(reply: OutsideReply) -> bool:
    """Return whether a reply says that the item does not exist, although MCP did not mark the reply as an error.

    An example is `{"error": "no such note"}`.
    """
    objects = [body for body in reply.json_candidates() if isinstance(body, dict)]
    records = [body for body in objects if not is_result_wrapper(body)]
    if not records:
        return reply.says_nothing_found or reply.text.strip() == "null"
    return any(record.get("error") or record.keys() <= _STATUS_KEYS for record in records)
