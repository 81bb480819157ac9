"""What differs from one client to the next."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import platformdirs

from sitehub_gateway.cli.client_files import links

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
    """Where it keeps the servers for all of a user's projects."""
    servers_key: str = "mcpServers"
    is_toml: bool = False
    stdio_type: str | None = "stdio"
    """The `type` of an entry that starts a command, if it has one."""
    http_type: str | None = "http"
    url_key: str | None = "url"
    """None if its file can only start commands."""
    takes_spaces: bool = True
    """Whether the path of the command may have a space in it."""
    rewrites_file: bool = False
    """Whether it saves its own copy over the file while it runs."""
    link: Callable[[str, dict[str, Any]], str] | None = None
    """Makes its one-click install link from an entry's name and fields."""


def _app_folder(name: str) -> Path:
    """Where an Electron application keeps its settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / name
    if sys.platform == "win32" and os.environ.get("APPDATA"):
        return Path(os.environ["APPDATA"], name)
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def _claude_desktop_file() -> Path:
    folder = _app_folder("Claude")
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        # Installed as an MSIX package, it reads a private copy of that folder instead.
        folder = min(Path(local).glob("Packages/Claude_*/LocalCache/Roaming/Claude"), default=folder)
    return folder / "claude_desktop_config.json"


def _trae_file() -> Path:
    editions = [_app_folder(name) for name in ("Trae", "Trae CN")]
    return next(filter(Path.is_dir, editions), editions[0]) / "User" / "mcp.json"


def _home(variable: str, folder: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / folder)


_trae = partial(McpClient, stdio_type=None, http_type=None, takes_spaces=False)

CLIENTS: dict[ClientName, McpClient] = {
    "claude-desktop": McpClient(
        title="Claude Desktop", file=_claude_desktop_file, stdio_type=None, url_key=None, rewrites_file=True
    ),
    "claude-code": McpClient(title="Claude Code", file=lambda: _home("CLAUDE_CONFIG_DIR") / ".claude.json"),
    "cursor": McpClient(
        title="Cursor", file=lambda: Path.home() / ".cursor" / "mcp.json", http_type=None, link=links.cursor
    ),
    "trae": _trae(title="Trae", file=_trae_file, link=partial(links.trae, "trae")),
    "trae-cn": _trae(
        title="Trae CN",
        file=lambda: _app_folder("Trae CN") / "User" / "mcp.json",
        link=partial(links.trae, "trae-cn"),
    ),
    "cherry-studio": McpClient(
        title="Cherry Studio",
        file=None,
        http_type="streamableHttp",
        url_key="baseUrl",
        link=links.cherry_studio,
    ),
    "vscode": McpClient(
        title="VS Code",
        file=lambda: _app_folder("Code") / "User" / "mcp.json",
        servers_key="servers",
        link=links.vscode,
    ),
    "copilot": McpClient(title="Copilot", file=lambda: _home("COPILOT_HOME", ".copilot") / "mcp-config.json"),
    "codex": McpClient(
        title="Codex",
        file=lambda: _home("CODEX_HOME", ".codex") / "config.toml",
        servers_key="mcp_servers",
        is_toml=True,
        stdio_type=None,
        http_type=None,
    ),
}
