"""The MCP server of one site, with the tools `search_content` and `get_content` and a status resource."""

import logging
from collections.abc import Sequence
from typing import Any

from mcp.server import Server, ServerRequestContext
from mcp.types import ReadResourceResult, TextResourceContents

from sitehub_core.model.tool_schemas import READ_PROPERTIES, SEARCH_PROPERTIES
from sitehub_core.model.wire import STATUS_URI, CallMeta
from sitehub_core.serving.tools import TextTool, ToolServer, build_call_tool_handler, fastmcp_call_meta
from sitehub_core.site.site import Site
from sitehub_core.site.tools import SiteTools

READ_DESCRIPTION = (
    "Read items as Markdown, or a site's contents. Pass a result's section, or a keyword, to get just the relevant "
    "passage. When more follows, the reply has next_offset and an outline of headings."
)


def build_site_server(
    site: Site, *, own_tools: bool = False, draft_tools: Sequence[TextTool] = ()
) -> ToolServer:
    """Build the MCP server that offers one site over stdio or HTTP.

    `own_tools` is set when clients call the site directly, and not through a gateway that started it. The server
    then also has the tools that the site's kind adds.
    """
    instructions = f"Searches and reads one site: {site.name} ({site.source.content_type})."
    # A gateway that started this site logs its calls already, to the same stream.
    log_level = logging.INFO if own_tools else logging.DEBUG
    server = ToolServer(
        f"hex-site-hub-{site.code}",
        instructions,
        tools=[*_build_tools(site, log_level), *draft_tools],
        lifespan=lambda _: site.running(),
    )

    @server.resource(STATUS_URI, name="status", mime_type="application/json")
    async def status() -> str:
        """The site's size, build progress, skipped files and warnings."""
        return await _status_json(site, fastmcp_call_meta())

    if own_tools:
        site.source.add_own_tools(server)
    return server


def build_memory_server(site: Site) -> Server[Any]:
    """Build the MCP server for a site that runs inside the gateway's process.

    It is the MCP SDK's low-level server and not FastMCP, whose overhead a search of all sites would pay once per site.
    """

    async def read_status(context: ServerRequestContext[Any], _: object) -> ReadResourceResult:
        text = await _status_json(site, CallMeta.of(context.meta))
        return ReadResourceResult(contents=[TextResourceContents(uri=STATUS_URI, text=text)])

    tools = _build_tools(site, logging.DEBUG)
    return Server(
        f"hex-site-hub-{site.code}",
        lifespan=lambda _: site.running(),
        on_call_tool=build_call_tool_handler(tools),
        on_read_resource=read_status,
    )


async def _status_json(site: Site, call: CallMeta) -> str:
    status = await SiteTools(site).status(call)
    return status.model_dump_json()


def _build_tools(site: Site, log_level: int) -> list[TextTool]:
    """Build the two tools that every site has: `search_content` and `get_content`."""
    handlers = SiteTools(site)
    search = TextTool.of(
        "search_content",
        f"Search {site.name}. Results come best first; partial marks one that lacks the words in missing.",
        SEARCH_PROPERTIES,
        required=[],
        handler=handlers.search,
        site=site.code,
        log_level=log_level,
    )
    read = TextTool.of(
        "get_content",
        READ_DESCRIPTION,
        READ_PROPERTIES,
        required=["item_id"],
        handler=handlers.read,
        site=site.code,
        log_level=log_level,
    )
    return [search, read]
