"""One server's entry: a command that starts from any folder with no PATH, or an address."""

import os
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_gateway.cli.client_files.catalogue import McpClient
from sitehub_gateway.cli.client_files.environment import environment_for
from sitehub_gateway.config import Config
from sitehub_gateway.config.model import WebAddress

_KEY_ADVICE = "If the server asks for an API key, add to the entry: "


@dataclass(frozen=True, slots=True)
class ServerEntry:
    """One server's entry in an MCP client's file."""

    fields: dict[str, Any]
    secrets: list[str] = field(default_factory=list)
    """The variables that it needs, and that only the user may put in."""
    notes: list[str] = field(default_factory=list)


def local_entry(client: McpClient, config: Config, *, demo: bool, own_server: bool) -> ServerEntry:
    command = ["serve"]
    if own_server:
        [site] = config.sites.values()
        if not site.source_class:
            raise ConfigError(f"sites.{site.code}: its server runs elsewhere; give its address with --url")
        command = ["site", site.code]
    settings = ["--demo"] if demo else ["--config", str(config.file)] if config.file else []
    environment, secrets = environment_for(config, demo=demo, own_server=own_server)
    # The path is not resolved: a virtual environment's python is a link, and works only under its own name.
    # -P keeps the folder that the client starts in from shadowing our modules.
    arguments = ["-P", "-m", "sitehub_gateway", *command, *settings]
    notes = []
    if " " in sys.executable and not client.takes_spaces:
        notes.append(f"{client.title} cannot start a command with a space in its path; install elsewhere.")
    return ServerEntry(_command_fields(client, sys.executable, arguments, environment), secrets, notes)


def remote_entry(client: McpClient, url: str) -> ServerEntry:
    url = _endpoint(url)
    is_sse = urlsplit(url).path.rstrip("/").endswith("/sse")
    if client.url_key is None:
        return _bridged_entry(client, url, is_sse)
    if is_sse and client.is_toml:
        raise ConfigError(f"--url: {client.title} has no SSE transport; give the address that ends in /mcp")
    kind = {"type": "sse" if is_sse else client.http_type} if client.http_type else {}
    advice = _KEY_ADVICE + (
        'bearer_token_env_var = "HUB_KEY", and set that variable to the key'
        if client.is_toml
        else '"headers": {"Authorization": "Bearer KEY"}'
    )
    return ServerEntry(kind | {client.url_key: url}, notes=[advice])


def _bridged_entry(client: McpClient, url: str, is_sse: bool) -> ServerEntry:
    if not (npx := shutil.which("npx")):
        raise HubError(
            f"{client.title}'s file can only start commands, and the bridge to an address needs Node's npx; "
            "install Node, or add the address in the application, as a custom connector"
        )
    arguments = ["-y", "mcp-remote", url, "--transport", "sse-only" if is_sse else "http-only"]
    if url.startswith("http://"):
        arguments.append("--allow-http")
    if sys.platform == "win32":
        if re.search(r'[&|<>^%"\s]', url):
            raise ConfigError(
                '--url: cmd would misread its & | < > ^ % " or space; give an address without them'
            )
        # The client would split npx's own path at the space in "Program Files".
        fields = _command_fields(client, "cmd", ["/c", "npx", *arguments], {})
    else:
        # npx looks for node and a shell on PATH.
        folders = [Path(program).absolute().parent for program in (npx, shutil.which("node") or npx)]
        path = os.pathsep.join(dict.fromkeys([*map(str, folders), *os.defpath.split(os.pathsep)]))
        fields = _command_fields(client, os.path.abspath(npx), arguments, {"PATH": path})
    advice = '"--header", "Authorization:${HUB_KEY}" in "args", and "HUB_KEY": "Bearer KEY" in "env"'
    return ServerEntry(fields, notes=[_KEY_ADVICE + advice])


def _command_fields(
    client: McpClient, command: str, arguments: list[str], environment: dict[str, str]
) -> dict[str, Any]:
    kind = {"type": client.stdio_type} if client.stdio_type else {}
    return {**kind, "command": command, "args": arguments, **({"env": environment} if environment else {})}


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(TypeAdapter(WebAddress).validate_python(url.strip()).get_secret_value())
    except ValueError:
        raise ConfigError(
            "--url: must be an http or https address, such as http://127.0.0.1:8090/mcp"
        ) from None
    if "@" in parts.netloc:
        raise ConfigError("--url: must hold no user or password; an API key goes in the entry's headers")
    return parts._replace(path=parts.path if parts.path.strip("/") else "/mcp").geturl()
