"""One-click install links, which open an MCP client and ask the user whether to add a server's entry."""

import json
from base64 import b64encode
from typing import Any
from urllib.parse import quote, urlencode


def cursor_link(name: str, fields: dict[str, Any]) -> str:
    """Return the link that adds a server's entry to Cursor."""
    query = urlencode({"name": name, "config": _base64_json(fields)})
    return f"cursor://anysphere.cursor-deeplink/mcp/install?{query}"


def trae_link(scheme: str, name: str, fields: dict[str, Any]) -> str:
    """Return the link that adds a server's entry to Trae. `scheme` is the edition: "trae" or "trae-cn"."""
    transport = "stdio" if "command" in fields else "http"
    query = urlencode({"type": transport, "name": name, "config": _base64_json(fields)})
    return f"{scheme}://trae.ai-ide/mcp-import?{query}"


def cherry_studio_link(name: str, fields: dict[str, Any]) -> str:
    """Return the link that adds a server's entry to Cherry Studio."""
    servers = {"mcpServers": {name: fields}}
    query = urlencode({"servers": _base64_json(servers)})
    return f"cherrystudio://mcp/install?{query}"


def vscode_link(name: str, fields: dict[str, Any]) -> str:
    """Return the link that adds a server's entry to VS Code."""
    entry = _ascii_json({"name": name, **fields})
    return "vscode:mcp/install?" + quote(entry, safe="")


def _ascii_json(value: object) -> str:
    """Return compact JSON in ASCII alone, since a client that decodes with `atob` would garble a Chinese path."""
    return json.dumps(value, separators=(",", ":"))


def _base64_json(value: object) -> str:
    return b64encode(_ascii_json(value).encode()).decode()
