"""The entry that an MCP client needs, in that client's own form and file."""
