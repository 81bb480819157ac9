"""A site as an MCP server: two tools and a status resource."""

import logging
from typing import Any

from mcp.server import Server, ServerRequestContext
from mcp.types import ReadResourceResult, TextResourceContents

from sitehub_core.model.requests import READ_PROPERTIES, SEARCH_PROPERTIES
from sitehub_core.model.wire import STATUS_URI, CallMeta
from sitehub_core.serving.tools import TextTool, ToolServer, fastmcp_call_meta, on_call_tool
from sitehub_core.site.site import Site
from sitehub_core.site.tools import SiteTools

READ_DESCRIPTION = (
    "Read one item as Markdown. Pass a result's section, or a keyword, to get just the relevant passage. "
    "When more follows, the reply has next_offset and an outline of headings."
)


def build_site_server(site: Site, *, own_tools: bool = False) -> ToolServer:
    """The site's server for stdio or HTTP."""
    instructions = f"Searches and reads one site: {site.name} ({site.source.content_type})."
    # A gateway that started this site logs its calls already, to the same stream.
    tools = _tools(site, logging.INFO if own_tools else logging.DEBUG)
    server = ToolServer(
        f"hex-site-hub-{site.code}", instructions, tools=tools, lifespan=lambda _: site.running()
    )

    @server.resource(STATUS_URI, name="status", mime_type="application/json")
    async def status() -> str:
        """The site's size, build progress, skipped files and warnings."""
        return (await SiteTools(site).status(fastmcp_call_meta())).model_dump_json()

    if own_tools:
        site.source.add_own_tools(server)
    return server


def build_memory_server(site: Site) -> Server[Any]:
    """The site's server inside a gateway. FastMCP's layers would be paid for every site in a fan-out."""

    async def status(context: ServerRequestContext[Any], _: object) -> ReadResourceResult:
        text = (await SiteTools(site).status(CallMeta.of(context.meta))).model_dump_json()
        return ReadResourceResult(contents=[TextResourceContents(uri=STATUS_URI, text=text)])

    return Server(
        f"hex-site-hub-{site.code}",
        lifespan=lambda _: site.running(),
        on_call_tool=on_call_tool(_tools(site, logging.DEBUG)),
        on_read_resource=status,
    )


def _tools(site: Site, log_level: int) -> list[TextTool]:
    handlers = SiteTools(site)
    log = {"site": site.code, "log_level": log_level}
    search_description = (
        f"Search {site.name}. Results come best first; partial marks one that lacks the words in missing."
    )
    search = TextTool.of("search_content", search_description, SEARCH_PROPERTIES, [], handlers.search, **log)
    read = TextTool.of("get_content", READ_DESCRIPTION, READ_PROPERTIES, ["item_id"], handlers.read, **log)
    return [search, read]
