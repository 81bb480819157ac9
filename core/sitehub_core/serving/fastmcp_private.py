"""Access to the one private attribute of fastmcp that this project needs.

The attribute may move in any release, so pyproject.toml puts a ceiling on fastmcp's version.
"""

from typing import Any

from fastmcp import FastMCP
from mcp.server import Server


def sdk_server(server: FastMCP[Any]) -> Server[Any]:
    """Return the MCP SDK's low-level server that a FastMCP server wraps. Running it enters FastMCP's lifespan too.

    FastMCP's public ways to run a server are not enough. They cannot use our stdio streams, and they do not cancel an
    HTTP request with a plain JSON response when its client disconnects.
    """
    return server._mcp_server
