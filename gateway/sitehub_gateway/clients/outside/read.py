"""Reading one whole item through the tool that `get` names."""

from dataclasses import replace
from datetime import tzinfo
from typing import Any

from sitehub_core.model.errors import NotFoundError, RequestError, SourceError
from sitehub_core.model.items import Item
from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.model.wire import CallMeta
from sitehub_gateway.clients.errors import TOO_LARGE, ClientError
from sitehub_gateway.clients.outside.replies import MISSING, notices_in, paths_in, text_of, value_at
from sitehub_gateway.clients.outside.search import filled
from sitehub_gateway.clients.outside.server import OutsideReply, OutsideServer, ToolBinding, properties
from sitehub_gateway.config.outside import FieldPaths, GetTool

_STATUS_KEYS = frozenset({"code", "detail", "found", "message", "msg", "ok", "status", "success"})


class OutsideReader:
    """Calls the read tool, page by page, and finds the item in its reply."""

    def __init__(
        self, server: OutsideServer, settings: GetTool, hit_fields: FieldPaths, zone: tzinfo
    ) -> None:
        self._server, self._settings, self._hit_fields, self._zone = server, settings, hit_fields, zone
        self.binding = ToolBinding("get", settings.tool, {"item_id": settings.item_id}, settings.arguments)
        self._paged = replace(self.binding, named={**self.binding.named, "offset": settings.offset})
        if "offset" in settings.model_fields_set:
            self.binding = self._paged

    async def load(self, item_id: str, call: CallMeta) -> tuple[Item, list[dict[str, Any]]]:
        """The item, and any notices that came with it."""
        first, text = self._content_in(
            await self._server.call(self.binding, {"item_id": item_id}, call), item_id
        )
        item = Item(item_id, "", text + await self._later_pages(first, item_id, call))
        # The rest of an item usually stands beside its text, under the names that a hit uses.
        beside = value_at(first, self._settings.content.rpartition(".")[0])
        for part, fields in (
            (first, self._settings.fields),
            (beside, self._hit_fields),
            (beside, FieldPaths()),
        ):
            item = filled(item, part, fields, self._zone)
        return item, notices_in(first, self._server.redact)

    async def absent_fields(self, item_id: str, call: CallMeta) -> list[str]:
        """Warnings for `doctor`. A read does without these, as one item may lack what others have."""
        reply, _ = self._content_in(
            await self._server.call(self.binding, {"item_id": item_id}, call), item_id
        )
        return [
            self._no_field(f"fields.{key}", path, reply)
            for key, path in self._settings.fields.model_dump(exclude_unset=True).items()
            if value_at(reply, path) is MISSING
        ]

    async def _later_pages(self, reply: Any, item_id: str, call: CallMeta) -> str:
        if self.binding is not self._paged and "offset" not in properties(
            await self._server.schema_of(self.binding)
        ):
            return ""
        pages: dict[str, str] = {}
        size = 0
        while (offset := value_at(reply, self._settings.next_offset)) and type(offset) in (int, str):
            if str(offset) in pages:
                raise SourceError(
                    "get.next_offset: the server's pages go round in a circle; check get.offset"
                )
            received = await self._server.call(self._paged, {"item_id": item_id, "offset": offset}, call)
            reply, text = self._content_in(received, item_id)
            pages[str(offset)] = text
            size += len(text.encode())
            if size > MAX_DOCUMENT_BYTES:
                raise ClientError(TOO_LARGE)
        return "".join(pages.values())

    def _content_in(self, received: OutsideReply, item_id: str) -> tuple[Any, str]:
        """The reply, and the text in it."""
        path, replies = self._settings.content, received.values()
        if received.failed and received.fault in ("request", "unavailable"):
            raise (RequestError if received.fault == "request" else SourceError)(
                self._server.redact(received.text)
            )
        if received.failed or not (received.text.strip() or any(replies)):
            raise self._not_found(item_id, received.text)
        if not path:
            return next(iter(replies), {}), text_of(received.text or replies[-1])
        for reply in received.values_anywhere():
            content = value_at(reply, path)
            if content is None and not _is_record(reply, path):
                raise self._not_found(item_id)
            if content is not MISSING:
                return reply, text_of(content)
        if _reports_failure(received):
            raise self._not_found(item_id, received.text)
        if not replies or isinstance(replies[-1], str):
            raise SourceError(
                f"get.content: the reply is plain text, with no field {path!r}; leave content out"
            )
        raise SourceError(self._no_field("content", path, replies[0]))

    def _no_field(self, setting: str, path: str, reply: Any) -> str:
        there = self._server.redact.names(paths_in(reply))
        return f"get.{setting}: the reply has no field {path!r}; its fields are {there}"

    def _not_found(self, item_id: str, received: str = "") -> NotFoundError:
        # MCP has no word for "no such item", so any refusal may be one, and no old copy must stand in for it.
        why = (
            f", or cannot be read (the server said: {self._server.redact(received)})"
            if received.strip()
            else ""
        )
        return NotFoundError(f"item {item_id[:120]!r} not found{why}; use an id from a search result")


def _is_record(reply: Any, path: str) -> bool:
    """An item whose text is null is still an item."""
    parent = value_at(reply, path.rpartition(".")[0])
    return isinstance(parent, dict) and len(parent) > 1 and not parent.get("error")


def _reports_failure(received: OutsideReply) -> bool:
    """Many servers refuse an id in a reply that succeeds."""
    records = [reply for reply in received.values() if isinstance(reply, dict) and list(reply) != ["result"]]
    if records:
        return any(record.get("error") or record.keys() <= _STATUS_KEYS for record in records)
    return received.is_apology or received.text.strip() == "null"
