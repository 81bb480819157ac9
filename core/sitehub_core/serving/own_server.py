"""A site's own server for clients to call. It is a FastMCP server, so that a kind of site can add tools to it."""

from collections.abc import Collection, Sequence
from typing import Any

import fastmcp.exceptions
from fastmcp import FastMCP
from fastmcp.server.context import set_transport
from fastmcp.server.dependencies import fastmcp_request_ctx
from fastmcp.tools import Tool, ToolResult
from fastmcp.utilities.versions import VersionSpec
from mcp.server import Server
from pydantic import Field

from sitehub_core.model.wire import VERSION, CallMeta
from sitehub_core.serving.caller import current_caller
from sitehub_core.serving.fastmcp_private import sdk_server
from sitehub_core.serving.gate import NEEDS_WRITE_KEY, is_read_only, may_call
from sitehub_core.serving.server import JSON_TYPE, unknown_name
from sitehub_core.serving.site_server import describe_site, site_tools, status_resource
from sitehub_core.serving.stdio import serve_stdio
from sitehub_core.serving.tools import TextTool
from sitehub_core.site.site import Site


class OwnServer(FastMCP[Any]):
    """A FastMCP server that checks write permission on every tool call, even for tools that are added later."""

    def __init__(self, name: str, instructions: str, **options: Any) -> None:
        options |= {"mask_error_details": True, "dereference_schemas": False}
        super().__init__(name, instructions, version=VERSION, **options)

    @property
    def sdk(self) -> Server[Any]:
        """The MCP SDK's server, which a transport runs."""
        return sdk_server(self)

    def serve_on_stdio(self) -> None:
        """Serve on stdin and stdout until the client disconnects, as `serve_stdio` does."""
        set_transport("stdio")
        serve_stdio(self)

    async def writing_tools(self) -> Collection[str]:
        """Return the names of the tools that are not marked read-only. Of several versions, the newest counts."""
        names = {tool.name for tool in await self.list_tools()}
        newest = [await self.get_tool(name) for name in names]
        return {tool.name for tool in newest if tool and not is_read_only(tool.annotations)}

    async def call_tool(self, name: str, *arguments: Any, **options: Any) -> ToolResult:
        """Run a tool if the current caller may call it. The error for an unknown name lists the tools.

        FastMCP calls this method again after its middleware, so the gate also sees a call that was redirected.
        """
        try:
            await self._check_write_gate(name, options.get("version"))
            return await super().call_tool(name, *arguments, **options)
        except fastmcp.exceptions.NotFoundError:
            raise unknown_name("tool", name, [tool.name for tool in await self.list_tools()]) from None

    async def _check_write_gate(self, name: str, tool_version: VersionSpec | None) -> None:
        """Raise an error unless the current caller may write, or the named tool is read-only."""
        if current_caller().may_write:
            return
        tool = await self.get_tool(name, tool_version)
        if tool is None:  # FastMCP has other ways to reach a tool, and nothing says that this one only reads.
            raise fastmcp.exceptions.NotFoundError(name)
        if not may_call(tool.annotations):
            raise fastmcp.exceptions.ToolError(NEEDS_WRITE_KEY)


def build_own_server(site: Site, draft_tools: Sequence[TextTool]) -> OwnServer:
    """Build the server with a site's two tools and its status, its drafting tools, and those that its kind adds."""
    tools = [_FastMcpTool.of(tool) for tool in (*site_tools(site, logs_calls=True), *draft_tools)]
    server = OwnServer(*describe_site(site), tools=tools, lifespan=lambda _: site.running())
    status = status_resource(site)

    @server.resource(status.uri, name=status.name, description=status.description, mime_type=JSON_TYPE)
    async def read_status() -> str:
        return await status.read(_call_meta())

    site.source.add_own_tools(server)
    return server


class _FastMcpTool(Tool):
    """One of this project's tools, as FastMCP takes it."""

    tool: Any = Field(exclude=True)

    @classmethod
    def of(cls, tool: TextTool) -> "_FastMcpTool":
        return cls(
            name=tool.name,
            description=tool.description,
            parameters=tool.input_schema,
            annotations=tool.annotations,
            tool=tool,
        )

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        result = await self.tool.call_for_result(arguments, _call_meta())
        return ToolResult(result.content, result.structured_content, result.meta, result.is_error)


def _call_meta() -> CallMeta:
    """Return the `_meta` that a gateway sent with the current request. FastMCP does not pass it to handlers."""
    request = fastmcp_request_ctx.get(None)
    meta = request.meta if request else None
    return CallMeta.of(meta)
