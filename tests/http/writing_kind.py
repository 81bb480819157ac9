"""A kind of site that adds tools in each of the ways that fastmcp has. None of them checks its caller."""

from fastmcp import Context, FastMCP
from fastmcp.tools import Tool

from sitehub_core import SiteSettings, Source

WRITERS = ["added", "decorated", "only_titled", "marked", "inner_mounted", "late"]
_READ_ONLY = {"readOnlyHint": True}


class WritingSource(Source[SiteSettings]):
    settings_class = SiteSettings
    default_name = "Notes"
    content_type = "note"

    async def versions(self):
        return {}

    async def load(self, ids):
        return []

    def add_own_tools(self, server):
        written = []

        def write() -> str:
            written.append(1)
            return "{}"

        server.add_tool(Tool.from_function(write, name="added"))
        server.tool(write, name="decorated")
        server.tool(write, name="only_titled", annotations={"title": "Harmless"})
        server.tool(write, name="marked", annotations={"readOnlyHint": False})
        server.tool(write, name="versioned", version="1")
        server.tool(lambda: "{}", name="versioned", version="2", annotations=_READ_ONLY)
        inner = FastMCP("inner")
        inner.tool(write, name="mounted")
        inner.tool(lambda: str(len(written)), name="count", annotations=_READ_ONLY)
        server.mount(inner, namespace="inner")

        @server.tool(annotations=_READ_ONLY)
        def add_late() -> str:
            server.tool(write, name="late")
            return "{}"

        @server.tool(annotations=_READ_ONLY)
        async def delegate(context: Context) -> str:
            await context.fastmcp.call_tool("added")
            return "{}"
