"""The URL paths that the HTTP server answers on, without any proxy's prefix or a trailing slash."""

MCP_PATH = "/mcp"
RESEARCH_PATH = "/research/mcp"
SSE_PATH = "/sse"
MESSAGES_PATH = "/messages"
HEALTH_PATH = "/healthz"
READINESS_PATH = "/readyz"
METADATA_PATH = "/.well-known/oauth-protected-resource"
