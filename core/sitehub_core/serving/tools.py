"""The class of this project's MCP tools, and the two ways of serving them.

`ToolServer` is a FastMCP server for other processes. `build_call_tool_handler` serves the same tools from the SDK's
low-level server, for a site inside the gateway's process.
"""

import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import Any, Self

import fastmcp.exceptions
from fastmcp import FastMCP
from fastmcp.server.dependencies import fastmcp_request_ctx
from fastmcp.tools import Tool, ToolResult
from fastmcp.utilities.versions import VersionSpec
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.types import (
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ContentBlock,
    ImageContent,
    TextContent,
    ToolAnnotations,
)
from pydantic import Field

from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import HubError
from sitehub_core.model.replies import Reply
from sitehub_core.model.tool_schemas import JsonSchema
from sitehub_core.model.wire import CallMeta, ReplyMeta
from sitehub_core.serving.caller import current_caller
from sitehub_core.serving.gate import NEEDS_WRITE_KEY, may_call
from sitehub_core.serving.logs import logged_call

logger = logging.getLogger(__name__)

ToolHandler = Callable[[Arguments, CallMeta], Awaitable[Reply]]

_MAX_QUOTED_NAME_CHARS = 40


class TextTool(Tool):
    """An MCP tool that answers with one block of text and perhaps a picture, or with an error that a model can act on.

    The input schema is written by hand, because clients reject much of what is derived from type hints.
    """

    handler: ToolHandler = Field(exclude=True)
    annotations: ToolAnnotations | None = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    log_level: int = logging.INFO
    site: str = ""
    """The site code that the log shows for this tool's calls. Empty for a gateway's tools."""

    @classmethod
    def of(
        cls,
        name: str,
        description: str,
        properties: JsonSchema,
        required: Sequence[str],
        handler: ToolHandler,
        **fields: Any,
    ) -> Self:
        """Build a tool from the JSON Schema `properties` of its arguments and the names of the required arguments."""
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if required:
            schema["required"] = list(required)
        return cls(name=name, description=description, parameters=schema, handler=handler, **fields)

    async def answer(self, arguments: dict[str, Any], call: CallMeta) -> Reply:
        """Run the tool's handler, log the call, and return the handler's reply. Errors are raised."""
        with logged_call(self.name, self.site, self.log_level) as call_log:
            reply = await self.handler(Arguments(arguments, self.parameters["properties"]), call)
            call_log.outcome = "stale" if reply.stale else "ok"
        return reply

    async def call_for_result(self, arguments: dict[str, Any], call: CallMeta) -> CallToolResult:
        """Run the tool and return its MCP result. An exception becomes a result that is marked as an error."""
        try:
            reply = await self.answer(arguments, call)
        except Exception as error:
            return self._to_result(self._error_reply(error), is_error=True)
        return self._to_result(reply, is_error=False)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        """Run the tool for FastMCP, which has a result type of its own."""
        result = await self.call_for_result(arguments, fastmcp_call_meta())
        return ToolResult(result.content, result.structured_content, result.meta, result.is_error)

    def _to_result(self, reply: Reply, *, is_error: bool) -> CallToolResult:
        """Convert a reply to an MCP result. A tool with an output schema also gives the reply as structured content."""
        content: list[ContentBlock] = [TextContent(type="text", text=reply.text)]
        if reply.picture:
            content.append(ImageContent(type="image", data=reply.picture, mime_type="image/jpeg"))
        structured = None
        if self.output_schema and not is_error:
            structured = json.loads(reply.text)
        meta = reply.meta.as_meta() if reply.meta else None
        return CallToolResult(content=content, structured_content=structured, is_error=is_error, _meta=meta)

    def _error_reply(self, error: Exception) -> Reply:
        """Return the error reply for an exception. Its metadata gives the kind of error, such as `not_found`."""
        if isinstance(error, HubError):
            return Reply(str(error), ReplyMeta.of_error(error))
        # An unforeseen message could hold anything, a password included, so only its type is told.
        error_type = type(error).__name__
        logger.error("%s failed with %s; set log_level to debug to see where", self.name, error_type)
        logger.debug("%s failed", self.name, exc_info=error)
        message = f"an internal error ({error_type}); see the server's log"
        return Reply(message, ReplyMeta(fault="unavailable"))


class ToolServer(FastMCP[Any]):
    """The MCP server for stdio and HTTP. It checks write permission on every tool call, even for tools added later."""

    def __init__(self, name: str, instructions: str, **options: Any) -> None:
        options |= {"mask_error_details": True, "dereference_schemas": False}
        super().__init__(name, instructions, version=version("hex-site-hub"), **options)

    async def call_tool(self, name: str, *arguments: Any, **options: Any) -> ToolResult:
        """Run a tool if the current caller may call it. The error for an unknown name lists the tools.

        FastMCP calls this method again after its middleware, so the gate also sees a call that was redirected.
        """
        try:
            await self._check_write_gate(name, options.get("version"))
            return await super().call_tool(name, *arguments, **options)
        except fastmcp.exceptions.NotFoundError:
            known_names = ", ".join(tool.name for tool in await self.list_tools())
            message = f"unknown tool {name[:_MAX_QUOTED_NAME_CHARS]!r}; the tools are {known_names}"
            raise MCPError(INVALID_PARAMS, message) from None

    async def _check_write_gate(self, name: str, tool_version: VersionSpec | None) -> None:
        """Raise an error unless the current caller may write, or the named tool is read-only."""
        caller = current_caller()
        if caller.may_write:
            return
        tool = await self.get_tool(name, tool_version)
        if tool is None:  # FastMCP has other ways to reach a tool, and nothing says that this one only reads.
            raise fastmcp.exceptions.NotFoundError(name)
        if not may_call(caller, tool):
            raise fastmcp.exceptions.ToolError(NEEDS_WRITE_KEY)


def fastmcp_call_meta() -> CallMeta:
    """Return the `_meta` that a gateway sent with the current request. FastMCP does not pass it to handlers."""
    request = fastmcp_request_ctx.get(None)
    meta = request.meta if request else None
    return CallMeta.of(meta)


def build_call_tool_handler(tools: Sequence[TextTool]) -> Callable[..., Awaitable[CallToolResult]]:
    """Build the `tools/call` handler with which the SDK's low-level server runs the given tools."""
    tools_by_name = {tool.name: tool for tool in tools}

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        tool = tools_by_name[params.name]
        return await tool.call_for_result(params.arguments or {}, CallMeta.of(context.meta))

    return call_tool
