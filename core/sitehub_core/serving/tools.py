"""Tools, and the two servers that offer them: FastMCP to other processes, the SDK's own in memory."""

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

from sitehub_core.model.errors import HubError, NotFoundError, RefusedError, RequestError
from sitehub_core.model.replies import Reply
from sitehub_core.model.requests import Arguments, Schema
from sitehub_core.model.wire import CallMeta, ReplyMeta
from sitehub_core.serving.caller import current_caller
from sitehub_core.serving.gate import NEEDS_WRITE_KEY, may_call
from sitehub_core.serving.logs import logged_call

logger = logging.getLogger(__name__)

Handler = Callable[[Arguments, CallMeta], Awaitable[Reply]]


class TextTool(Tool):
    """A tool that answers with one block of text and perhaps a picture, or with an error that a model can act on.

    Its schema is written by hand, because clients reject much of what is derived from type hints.
    """

    handler: Handler = Field(exclude=True)
    annotations: ToolAnnotations | None = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    log_level: int = logging.INFO
    site: str = ""
    """For the log, on a site's own server."""

    @classmethod
    def of(
        cls,
        name: str,
        description: str,
        properties: Schema,
        required: Sequence[str],
        handler: Handler,
        **fields: Any,
    ) -> Self:
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if required:
            schema["required"] = list(required)
        return cls(name=name, description=description, parameters=schema, handler=handler, **fields)

    async def answer(self, arguments: dict[str, Any], call: CallMeta) -> Reply:
        with logged_call(self.name, self.site, self.log_level) as line:
            reply = await self.handler(Arguments(arguments, self.parameters["properties"]), call)
            line["outcome"] = "stale" if reply.stale else "ok"
        return reply

    async def result(self, arguments: dict[str, Any], call: CallMeta) -> CallToolResult:
        try:
            reply, failed = await self.answer(arguments, call), False
        except Exception as error:
            reply, failed = self._error_reply(error), True
        meta = reply.meta.as_meta() if reply.meta else None
        content: list[ContentBlock] = [TextContent(type="text", text=reply.text)]
        if reply.picture:
            content.append(ImageContent(type="image", data=reply.picture, mime_type="image/jpeg"))
        structured = json.loads(reply.text) if self.output_schema and not failed else None
        return CallToolResult(content=content, structured_content=structured, is_error=failed, _meta=meta)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        result = await self.result(arguments, fastmcp_call_meta())
        return ToolResult(result.content, result.structured_content, result.meta, result.is_error)

    def _error_reply(self, error: Exception) -> Reply:
        if isinstance(error, NotFoundError):
            return Reply(str(error), ReplyMeta(fault="not_found"))
        if isinstance(error, RequestError):
            return Reply(str(error), ReplyMeta(fault="request"))
        if isinstance(error, HubError):
            return Reply(
                str(error), ReplyMeta(fault="unavailable", is_refused=isinstance(error, RefusedError))
            )
        # An unforeseen message could hold anything, a password included, so only its type is told.
        kind = type(error).__name__
        logger.error("%s failed with %s; set log_level to debug to see where", self.name, kind)
        logger.debug("%s failed", self.name, exc_info=error)
        return Reply(f"an internal error ({kind}); see the server's log", ReplyMeta(fault="unavailable"))


class ToolServer(FastMCP[Any]):
    """The MCP server for stdio and HTTP. Every call passes the gate for writing, whoever added its tool."""

    def __init__(self, name: str, instructions: str, **options: Any) -> None:
        options |= {"mask_error_details": True, "dereference_schemas": False}
        super().__init__(name, instructions, version=version("hex-site-hub"), **options)

    async def call_tool(self, name: str, *arguments: Any, **options: Any) -> ToolResult:
        """FastMCP calls this again after its middleware, so the gate also sees a call that was redirected."""
        try:
            await self._pass_gate(name, options.get("version"))
            return await super().call_tool(name, *arguments, **options)
        except fastmcp.exceptions.NotFoundError:
            names = ", ".join(tool.name for tool in await self.list_tools())
            raise MCPError(INVALID_PARAMS, f"unknown tool {name[:40]!r}; the tools are {names}") from None

    async def _pass_gate(self, name: str, wanted_version: VersionSpec | None) -> None:
        caller = current_caller()
        if caller.may_write:
            return
        tool = await self.get_tool(name, wanted_version)
        if tool is None:  # FastMCP has other ways to reach a tool, and nothing says that this one only reads.
            raise fastmcp.exceptions.NotFoundError(name)
        if not may_call(caller, tool):
            raise fastmcp.exceptions.ToolError(NEEDS_WRITE_KEY)


def fastmcp_call_meta() -> CallMeta:
    """What a gateway sent beside the current request, which FastMCP does not pass to a handler."""
    request = fastmcp_request_ctx.get(None)
    return CallMeta.of(request.meta if request else None)


def on_call_tool(tools: Sequence[TextTool]) -> Callable[..., Awaitable[CallToolResult]]:
    """The handler of `tools/call` for the SDK's low-level server."""
    by_name = {tool.name: tool for tool in tools}

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        return await by_name[params.name].result(params.arguments or {}, CallMeta.of(context.meta))

    return call_tool
