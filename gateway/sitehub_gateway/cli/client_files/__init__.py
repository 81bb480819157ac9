"""The work of `client-config`: making the entry that connects an MCP client to the hub, and writing it to its file."""
