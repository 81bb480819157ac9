"""The clients that use an outside server as a site: any MCP server with a tool that searches (`kind = "mcp"`)."""
