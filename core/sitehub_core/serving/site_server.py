"""The MCP server of one site, with the tools `search_content` and `get_content` and a status resource."""

import logging

from sitehub_core.model.tool_schemas import READ_PROPERTIES, SEARCH_PROPERTIES
from sitehub_core.model.wire import STATUS_URI, CallMeta
from sitehub_core.serving.server import JsonResource, ToolServer
from sitehub_core.serving.tools import TextTool
from sitehub_core.site.site import Site
from sitehub_core.site.tools import SiteTools

READ_DESCRIPTION = (
    "Read items as Markdown, or a site's contents. Pass a result's section, or a keyword, to get just the relevant "
    "passage. When more follows, the reply has next_offset and an outline of headings."
)


def build_site_server(site: Site) -> ToolServer:
    """Build the MCP server of a site that a gateway runs, in its own process or in a child."""
    name, instructions = describe_site(site)
    tools = site_tools(site, logs_calls=False)  # The gateway logs the calls already, to the same stream.
    return ToolServer(name, instructions, tools, resources=[status_resource(site)], lifespan=site.running)


def describe_site(site: Site) -> tuple[str, str]:
    """Return the name of a site's server, and its instructions for models."""
    return (
        f"hex-site-hub-{site.code}",
        f"Searches and reads one site: {site.name} ({site.source.content_type}).",
    )


def status_resource(site: Site) -> JsonResource:
    """Build the resource that gives a site's status."""

    async def read_status(call: CallMeta) -> str:
        status = await SiteTools(site).status(call)
        return status.model_dump_json()

    description = "The site's size, build progress, skipped files and warnings."
    return JsonResource(STATUS_URI, "status", description, read_status)


def site_tools(site: Site, *, logs_calls: bool) -> list[TextTool]:
    """Build the two tools that every site has: `search_content` and `get_content`."""
    log_level = logging.INFO if logs_calls else logging.DEBUG
    handlers = SiteTools(site)
    search = TextTool(
        "search_content",
        f"Search {site.name}. Results come best first; partial marks one that lacks the words in missing.",
        SEARCH_PROPERTIES,
        required=[],
        handler=handlers.search,
        site=site.code,
        log_level=log_level,
    )
    read = TextTool(
        "get_content",
        READ_DESCRIPTION,
        READ_PROPERTIES,
        required=["item_id"],
        handler=handlers.read,
        site=site.code,
        log_level=log_level,
    )
    return [search, read]
