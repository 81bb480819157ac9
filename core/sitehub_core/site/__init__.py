"""The runtime of one configured site: searching it, reading its items, and answering its MCP tools."""
