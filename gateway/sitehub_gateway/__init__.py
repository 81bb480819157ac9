"""The gateway: an MCP client of every site, and an MCP server with three read-only tools."""

import sitehub_core.serving  # noqa: F401  This configures fastmcp, so it must run before fastmcp is imported.
