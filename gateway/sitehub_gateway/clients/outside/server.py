"""Calling an outside server's tools, with arguments that are checked against the tools' schemas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from mcp import Client, MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS

from sitehub_core.model.errors import SourceError
from sitehub_core.model.wire import CallMeta
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import MAX_WIRE_BYTES, TOO_LARGE, ClientError
from sitehub_gateway.clients.outside.arguments import (
    InputSchema,
    properties_of,
    required_names,
    top_level_name,
    with_argument,
)
from sitehub_gateway.clients.outside.redaction import Redactor
from sitehub_gateway.clients.outside.replies import OutsideReply

_MAX_TOOL_LIST_PAGES = 20


@dataclass(frozen=True, slots=True)
class ToolBinding:
    """How the gateway calls one tool of an outside server: the tool's name, and the arguments that it is sent."""

    setting: str
    """The setting that names the tool, for messages: `search`, `get` or `hub`."""
    tool: str
    argument_names: Mapping[str, str]
    """Maps each of the gateway's argument names to the name that the tool uses, such as `{"keyword": "q"}`."""
    fixed_arguments: Mapping[str, Any]


class OutsideServer:
    """Lists and calls an outside server's tools."""

    def __init__(self, connection: Connection, redactor: Redactor, own_id: str) -> None:
        self.redactor = redactor
        self._connection = connection
        self._own_id = own_id
        self._schemas: dict[str, InputSchema] = {}
        self._listed_by: Client | None = None
        """The MCP client that fetched `_schemas`. A reconnection makes a new client, and the tools are listed again."""

    async def list_tools(self) -> None:
        """Ask the server for its tools, and remember their schemas."""
        self._schemas, self._listed_by = await self._connection.call(_list_schemas)

    async def checked_schema(self, binding: ToolBinding) -> InputSchema:
        """Return a tool's schema. Raises `SourceError` if the tool is missing, or `binding` does not fit it."""
        client = await self._connection.ready()
        if client is not self._listed_by or binding.tool not in self._schemas:
            await self.list_tools()
        if binding.tool not in self._schemas:
            tools = self.redactor.list_names(self._schemas)
            raise SourceError(
                f"{binding.setting}: the server has no tool {binding.tool!r}; its tools are {tools}"
            )
        schema = self._schemas[binding.tool]
        self._check_arguments(binding, schema)
        return schema

    async def call(self, binding: ToolBinding, values: Mapping[str, Any], call: CallMeta) -> OutsideReply:
        """Call a tool with `values`, which are keyed by the gateway's own names for the arguments."""
        schema = await self.checked_schema(binding)
        arguments = dict(binding.fixed_arguments)
        for name, value in values.items():
            arguments = with_argument(arguments, binding.argument_names[name], value, schema)
        # Only the deadline and the route are passed on: the owner's synonyms are no business of an outside server.
        meta = CallMeta(time_s=call.time_s, route=(*call.route, self._own_id))

        reply = await self._connection.call(partial(_call_tool, binding.tool, arguments, meta))
        if sum(map(len, reply.texts)) > MAX_WIRE_BYTES:
            raise ClientError(TOO_LARGE)
        return reply

    def _check_arguments(self, binding: ToolBinding, schema: InputSchema) -> None:
        """Raise `SourceError` if `binding` sends an argument that the tool lacks, or omits one that it requires."""
        declared = properties_of(schema)
        paths = [*binding.argument_names.values(), *binding.fixed_arguments]
        path_by_name = {top_level_name(path, schema): path for path in paths}

        takes_any_argument = not declared or schema.get("additionalProperties")
        unknown = [path for name, path in path_by_name.items() if name not in declared]
        if unknown and not takes_any_argument:
            raise SourceError(
                f"{binding.setting}: the tool {binding.tool!r} has no argument {unknown[0]!r}; "
                f"its arguments are {self.redactor.list_names(declared)}"
            )

        omitted = [name for name in required_names(schema) if name not in path_by_name]
        if omitted:
            raise SourceError(
                f"{binding.setting}: the tool {binding.tool!r} also needs {self.redactor.list_names(omitted)}; "
                f"set that in {binding.setting}.arguments"
            )


async def _list_schemas(client: Client) -> tuple[dict[str, InputSchema], Client]:
    """Return each tool's schema by the tool's name, and the client that listed them."""
    schemas: dict[str, InputSchema] = {}
    cursor = None
    for _ in range(_MAX_TOOL_LIST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            schemas[tool.name] = tool.input_schema
        cursor = page.next_cursor
        if not cursor:
            break
    return schemas, client


async def _call_tool(tool: str, arguments: dict[str, Any], meta: CallMeta, client: Client) -> OutsideReply:
    """Call a tool. If an MCP error only says "invalid arguments" or "not found", return it as a failed reply.

    Some servers reject an unknown id with such an error, so it must not count as a failure of the server.
    """
    try:
        result = await client.call_tool(tool, arguments, meta=cast(Any, meta.as_meta()))
    except MCPError as error:
        reply = OutsideReply([error.message], failed=True)
        is_from_server = type(error) is MCPError  # The SDK raises subclasses for its own failures.
        is_not_found = error.code == INTERNAL_ERROR and reply.says_nothing_found
        is_refusal = error.code == INVALID_PARAMS or is_not_found
        if is_from_server and is_refusal:
            return reply
        raise
    return OutsideReply.from_result(result)
