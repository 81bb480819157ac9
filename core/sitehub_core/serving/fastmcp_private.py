"""The one private name of fastmcp that is needed. pyproject.toml has a ceiling on its version for this."""

from typing import Any

from fastmcp import FastMCP
from mcp.server import Server


def sdk_server(server: FastMCP[Any]) -> Server[Any]:
    """The SDK's server inside it, which enters its lifespan too.

    FastMCP's public runners take no streams of ours, and do not cancel a JSON request whose client has gone.
    """
    return server._mcp_server
