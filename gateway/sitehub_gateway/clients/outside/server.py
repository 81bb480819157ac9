"""Calling an outside server's tools, with arguments that are checked against their schemas and fitted to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from mcp import Client, MCPError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolResult,
    EmbeddedResource,
    TextContent,
    TextResourceContents,
)

from sitehub_core.model.errors import SourceError
from sitehub_core.model.wire import CallMeta, ReplyMeta
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import MAX_WIRE_BYTES, TOO_LARGE, ClientError
from sitehub_gateway.clients.outside.replies import Redactor, decoded, json_within

_NOTHING_FOUND = re.compile(
    r"not found|no such|not exist|\bno (?:\w+ ){0,3}(?:found|results|match)|不存在|未找到|没有?找到|找不到",
    re.I,
)
_LONGEST_APOLOGY = 400
_MOST_TOOL_PAGES = 20

Schema = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ToolBinding:
    """One tool, as the settings name it."""

    setting: str
    tool: str
    named: Mapping[str, str]
    """The tool's argument for each of ours."""
    fixed: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class OutsideReply:
    """A tool's reply."""

    texts: list[str]
    structured: Any = None
    failed: bool = False
    fault: Any = None
    """Whose fault the failure is, if the server is one of ours."""

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def is_apology(self) -> bool:
        """Servers that answer in JSON often say in prose that they found nothing."""
        return len(self.text) <= _LONGEST_APOLOGY and bool(_NOTHING_FOUND.search(self.text))

    def values(self) -> list[Any]:
        """The ways to read it as JSON. Text and structured content often differ by a wrapper."""
        blocks = [value for value in map(decoded, self.texts) if isinstance(value, dict | list)]
        # Python servers send a list as one block for each member.
        found = [blocks, *blocks] if len(blocks) > 1 else blocks
        if isinstance(self.structured, dict) and list(self.structured) == ["result"]:
            return [self.structured, decoded(self.structured["result"]), *found]
        return found if self.structured is None else [self.structured, *found]

    def values_anywhere(self) -> list[Any]:
        """Also JSON amid prose. That may be only a document's example, so it is for finding a named field."""
        values = self.values()
        texts = dict.fromkeys([*self.texts, *(value for value in values if isinstance(value, str))])
        return values + [value for text in texts for value in json_within(text)]


class OutsideServer:
    """Lists and calls an outside server's tools."""

    def __init__(self, connection: Connection, redact: Redactor, own_id: str) -> None:
        self.redact = redact
        self._connection, self._own_id = connection, own_id
        self._listed_by: Client | None = None
        self._schemas: dict[str, Schema] = {}

    async def list_tools(self) -> None:
        self._schemas, self._listed_by = await self._connection.call(_listed)

    async def schema_of(self, binding: ToolBinding) -> Schema:
        """Raises `SourceError` unless the tool is there and takes just what it would be sent."""
        if self._listed_by is not await self._connection.ready() or binding.tool not in self._schemas:
            await self.list_tools()
        if (schema := self._schemas.get(binding.tool)) is None:
            tools = self.redact.names(self._schemas)
            raise SourceError(
                f"{binding.setting}: the server has no tool {binding.tool!r}; its tools are {tools}"
            )
        known, sent = properties(schema), [*binding.named.values(), *binding.fixed]
        roots = {name if name in known else name.partition(".")[0]: name for name in sent}
        unknown = [name for root, name in roots.items() if root not in known]
        if unknown and known and not schema.get("additionalProperties"):
            raise SourceError(
                f"{binding.setting}: the tool {binding.tool!r} has no argument {unknown[0]!r}; "
                f"its arguments are {self.redact.names(known)}"
            )
        required = schema.get("required")
        needed = map(str, required) if isinstance(required, list) else ()
        unset = [name for name in needed if name not in roots]
        if unset:
            raise SourceError(
                f"{binding.setting}: the tool {binding.tool!r} also needs {self.redact.names(unset)}; "
                f"set that in {binding.setting}.arguments"
            )
        return schema

    async def call(self, binding: ToolBinding, values: Mapping[str, Any], call: CallMeta) -> OutsideReply:
        schema, arguments = await self.schema_of(binding), dict(binding.fixed)
        for ours, value in values.items():
            arguments = with_argument(arguments, binding.named[ours], value, schema)
        # Only these two: the owner's synonyms are no business of an outside server.
        meta = cast(Any, CallMeta(time_s=call.time_s, route=(*call.route, self._own_id)).as_meta())

        async def send(client: Client) -> OutsideReply:
            try:
                return _reply_of(await client.call_tool(binding.tool, arguments, meta=meta))
            except MCPError as error:
                # Some servers refuse an id with a protocol error, which says nothing of their health.
                refusal = OutsideReply([error.message], failed=True)
                refused = error.code == INVALID_PARAMS or (
                    error.code == INTERNAL_ERROR and refusal.is_apology
                )
                if refused and type(error) is MCPError:
                    return refusal
                raise

        received = await self._connection.call(send)
        if sum(map(len, received.texts)) > MAX_WIRE_BYTES:
            raise ClientError(TOO_LARGE)
        return received


async def _listed(client: Client) -> tuple[dict[str, Schema], Client]:
    schemas: dict[str, Schema] = {}
    cursor = None
    for _ in range(_MOST_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        schemas |= {tool.name: tool.input_schema for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return schemas, client


def _reply_of(result: CallToolResult) -> OutsideReply:
    parts = [part.resource if isinstance(part, EmbeddedResource) else part for part in result.content]
    texts = [part.text for part in parts if isinstance(part, TextContent | TextResourceContents)]
    return OutsideReply(
        texts, result.structured_content, bool(result.is_error), ReplyMeta.of(result.meta).fault
    )


def properties(schema: Schema) -> Schema:
    found = schema.get("properties")
    return found if isinstance(found, dict) else {}


def with_argument(arguments: Mapping[str, Any], path: str, value: Any, schema: Schema) -> dict[str, Any]:
    """A copy of `arguments` with `value` at a dotted path."""
    name, _, rest = (path, "", "") if path in properties(schema) else path.partition(".")
    wanted = _plain(properties(schema).get(name), schema)
    if not rest:
        return {**arguments, name: _fitted(value, wanted, schema)}
    inner = arguments[name] if isinstance(arguments.get(name), dict) else {}
    return {**arguments, name: with_argument(inner, rest, value, {"$defs": schema.get("$defs"), **wanted})}


def _plain(schema: Any, root: Schema) -> Schema:
    """Looks through the reference, or the union with null, that generated schemas put in the way."""
    if isinstance(schema, dict) and isinstance(choices := schema.get("anyOf"), list):
        real = [choice for choice in choices if choice != {"type": "null"}]
        schema = real[0] if len(real) == 1 else None
    if isinstance(schema, dict) and "$ref" in schema and isinstance(root.get("$defs"), dict):
        schema = root["$defs"].get(str(schema["$ref"]).rpartition("/")[2])
    return schema if isinstance(schema, dict) else {}


def _fitted(value: Any, schema: Schema, root: Schema) -> Any:
    kind = schema.get("type")
    if kind == "array":
        return [_fitted(value, {"type": _plain(schema.get("items"), root).get("type")}, {})]
    if kind == "string":
        return str(value)
    if kind in ("integer", "number") and re.fullmatch(r"-?[0-9]{1,30}", str(value)):
        highest = schema.get("maximum")
        if isinstance(value, int) and isinstance(highest, int | float):  # A count: ids arrive as text.
            return int(min(value, highest))
        return int(value)
    return value
