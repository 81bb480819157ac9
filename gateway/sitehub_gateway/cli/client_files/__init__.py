"""The work of `client-config`: making the hub's entry for an MCP client's settings file, and writing it there."""
