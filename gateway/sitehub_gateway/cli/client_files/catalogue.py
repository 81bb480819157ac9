"""The MCP clients that `client-config` knows: where each keeps its settings file, and how that file lists a server."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import platformdirs

from sitehub_gateway.cli.client_files import install_links

ClientName = Literal[
    "claude-desktop",
    "claude-code",
    "cursor",
    "trae",
    "trae-cn",
    "cherry-studio",
    "vscode",
    "copilot",
    "codex",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class McpClient:
    """An application that can use the hub, and the form of its settings file."""

    title: str
    file: Callable[[], Path] | None
    """A function that returns the path of the client's user-wide settings file. None if the client has no file."""
    servers_key: str = "mcpServers"
    """The top-level key under which the file lists the servers."""
    is_toml: bool = False
    stdio_type: str | None = "stdio"
    """The `type` field in the entry of a server that is started by a command. None to leave the field out."""
    http_type: str | None = "http"
    """The `type` field in the entry of a server that is reached by URL. None to leave the field out."""
    url_key: str | None = "url"
    """The field that holds the URL in a server's entry. None if the client's file can only start commands."""
    allows_spaces_in_command: bool = True
    """Whether the client can start a server whose program has a space in its path."""
    rewrites_file: bool = False
    """Whether the client overwrites its settings file with its own copy while it runs."""
    install_link: Callable[[str, dict[str, Any]], str] | None = None
    """A function that makes the client's one-click install link from a server's name and its entry's fields."""


def _electron_folder(app_name: str) -> Path:
    """Return the folder in which an Electron application keeps its settings on this operating system."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / app_name
    if sys.platform == "win32" and os.environ.get("APPDATA"):
        return Path(os.environ["APPDATA"], app_name)
    return platformdirs.user_config_path(app_name, appauthor=False, roaming=True)


def _folder_from_variable(variable: str, default_in_home: str = "") -> Path:
    """Return the folder that an environment variable names, or else `default_in_home` in the user's home folder."""
    folder = os.environ.get(variable)
    if folder:
        return Path(folder)
    return Path.home() / default_in_home


def _claude_desktop_file() -> Path:
    folder = _electron_folder("Claude")
    local_app_data = os.environ.get("LOCALAPPDATA")
    if sys.platform == "win32" and local_app_data:
        # Installed as an MSIX package, Claude Desktop reads a private copy of its folder instead.
        private_copies = Path(local_app_data).glob("Packages/Claude_*/LocalCache/Roaming/Claude")
        folder = min(private_copies, default=folder)
    return folder / "claude_desktop_config.json"


def _trae_file() -> Path:
    """Return Trae's settings file, or that of Trae CN if only the Chinese edition is installed."""
    folder = _electron_folder("Trae")
    chinese_folder = _electron_folder("Trae CN")
    if not folder.is_dir() and chinese_folder.is_dir():
        folder = chinese_folder
    return folder / "User" / "mcp.json"


CLIENTS: dict[ClientName, McpClient] = {
    "claude-desktop": McpClient(
        title="Claude Desktop",
        file=_claude_desktop_file,
        stdio_type=None,
        url_key=None,
        rewrites_file=True,
    ),
    "claude-code": McpClient(
        title="Claude Code",
        file=lambda: _folder_from_variable("CLAUDE_CONFIG_DIR") / ".claude.json",
    ),
    "cursor": McpClient(
        title="Cursor",
        file=lambda: Path.home() / ".cursor" / "mcp.json",
        http_type=None,
        install_link=install_links.cursor_link,
    ),
    "trae": McpClient(
        title="Trae",
        file=_trae_file,
        stdio_type=None,
        http_type=None,
        allows_spaces_in_command=False,
        install_link=partial(install_links.trae_link, "trae"),
    ),
    "trae-cn": McpClient(
        title="Trae CN",
        file=lambda: _electron_folder("Trae CN") / "User" / "mcp.json",
        stdio_type=None,
        http_type=None,
        allows_spaces_in_command=False,
        install_link=partial(install_links.trae_link, "trae-cn"),
    ),
    "cherry-studio": McpClient(
        title="Cherry Studio",
        file=None,
        http_type="streamableHttp",
        url_key="baseUrl",
        install_link=install_links.cherry_studio_link,
    ),
    "vscode": McpClient(
        title="VS Code",
        file=lambda: _electron_folder("Code") / "User" / "mcp.json",
        servers_key="servers",
        install_link=install_links.vscode_link,
    ),
    "copilot": McpClient(
        title="Copilot",
        file=lambda: _folder_from_variable("COPILOT_HOME", ".copilot") / "mcp-config.json",
    ),
    "codex": McpClient(
        title="Codex",
        file=lambda: _folder_from_variable("CODEX_HOME", ".codex") / "config.toml",
        servers_key="mcp_servers",
        is_toml=True,
        stdio_type=None,
        http_type=None,
    ),
}
