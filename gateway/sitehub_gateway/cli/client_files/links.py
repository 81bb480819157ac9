"""One-click install links, each in its client's own form."""

import json
from base64 import b64encode
from typing import Any
from urllib.parse import quote, urlencode


def cursor(name: str, fields: dict[str, Any]) -> str:
    return "cursor://anysphere.cursor-deeplink/mcp/install?" + urlencode(
        {"name": name, "config": _base64(fields)}
    )


def trae(scheme: str, name: str, fields: dict[str, Any]) -> str:
    query = {"type": "stdio" if "command" in fields else "http", "name": name, "config": _base64(fields)}
    return f"{scheme}://trae.ai-ide/mcp-import?{urlencode(query)}"


def cherry_studio(name: str, fields: dict[str, Any]) -> str:
    return "cherrystudio://mcp/install?" + urlencode({"servers": _base64({"mcpServers": {name: fields}})})


def vscode(name: str, fields: dict[str, Any]) -> str:
    return "vscode:mcp/install?" + quote(_json({"name": name, **fields}), safe="")


def _json(value: object) -> str:
    # In ASCII, since a client that decodes with `atob` would garble a Chinese path.
    return json.dumps(value, separators=(",", ":"))


def _base64(value: object) -> str:
    return b64encode(_json(value).encode()).decode()
