"""The MCP servers, their transports (stdio and HTTP), authentication and logging."""

import os

# fastmcp reads these as it is imported. Left alone, it asks the network for updates and loads any `./.env`.
os.environ.update(
    FASTMCP_CHECK_FOR_UPDATES="off",
    FASTMCP_SHOW_SERVER_BANNER="false",
    FASTMCP_ENV_FILE="",
    FASTMCP_LOG_ENABLED="false",
)
