"""Any MCP server with a tool that searches, as a site (`kind = "mcp"`)."""
