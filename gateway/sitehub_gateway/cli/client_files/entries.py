"""Making a server's entry for an MCP client's settings: either a command that starts the server, or its URL."""

import os
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_gateway.cli.client_files.catalogue import McpClient
from sitehub_gateway.cli.client_files.environment import entry_variables
from sitehub_gateway.config import Config
from sitehub_gateway.config.model import WebAddress

ServerCommand = Literal["serve", "drafts", "site"]
"""The subcommand that runs a server."""

_API_KEY_ADVICE = "If the server asks for an API key, add to the entry: "
# The characters that Windows' cmd.exe treats specially in an argument.
_CMD_SPECIAL_CHARACTER = re.compile(r'[&|<>^%"\s]')


@dataclass(frozen=True, slots=True)
class ServerEntry:
    """One server's entry in an MCP client's settings file, with what the user must be told about the entry."""

    fields: dict[str, Any]
    secrets: list[str] = field(default_factory=list)
    """The names of the secret variables that the server needs. The user must add them to the entry by hand."""
    notes: list[str] = field(default_factory=list)
    """Advice to print with the entry."""


def local_entry(client: McpClient, config: Config, *, demo: bool, command: ServerCommand) -> ServerEntry:
    """Return a client's settings entry that starts one of the hub's servers. It works from any folder, with no PATH.

    For the command `site`, `config` holds only that site.
    """
    # -P keeps the folder that the client starts in from shadowing our modules.
    arguments = ["-P", "-m", "sitehub_gateway", command]
    if command == "site":
        [site] = config.sites.values()
        if not site.source_class:
            raise ConfigError(f"sites.{site.code}: its server runs elsewhere; give its address with --url")
        arguments.append(site.code)
    if demo:
        arguments.append("--demo")
    elif config.file:
        arguments += ["--config", str(config.file)]

    # The path is not resolved: a virtual environment's python is a link, and works only under its own name.
    python = sys.executable
    notes = []
    if " " in python and not client.allows_spaces_in_command:
        notes.append(f"{client.title} cannot start a command with a space in its path; install elsewhere.")

    variables = entry_variables(config, demo=demo, can_write=command != "serve")
    fields = _command_fields(client, python, arguments, variables.values)
    return ServerEntry(fields, variables.secret_names, notes)


def remote_entry(client: McpClient, url: str) -> ServerEntry:
    """Return an entry that connects the client to a server which is already running at `url`."""
    url = _endpoint_url(url)
    is_sse = urlsplit(url).path.rstrip("/").endswith("/sse")
    if client.url_key is None:
        return _bridge_entry(client, url, is_sse=is_sse)
    if is_sse and client.is_toml:
        raise ConfigError(f"--url: {client.title} has no SSE transport; give the address that ends in /mcp")

    fields = {}
    if client.http_type:
        fields["type"] = "sse" if is_sse else client.http_type
    fields[client.url_key] = url
    if client.is_toml:
        key_setting = 'bearer_token_env_var = "HUB_KEY", and set that variable to the key'
    else:
        key_setting = '"headers": {"Authorization": "Bearer KEY"}'
    return ServerEntry(fields, notes=[_API_KEY_ADVICE + key_setting])


def _bridge_entry(client: McpClient, url: str, *, is_sse: bool) -> ServerEntry:
    """Return an entry that reaches a URL through npm's `mcp-remote`, for a client that can only start commands."""
    npx = shutil.which("npx")
    if not npx:
        raise HubError(
            f"{client.title}'s file can only start commands, and the bridge to an address needs Node's npx; "
            "install Node, or add the address in the application, as a custom connector"
        )
    transport = "sse-only" if is_sse else "http-only"
    arguments = ["-y", "mcp-remote", url, "--transport", transport]
    if url.startswith("http://"):
        arguments.append("--allow-http")

    if sys.platform == "win32":
        if _CMD_SPECIAL_CHARACTER.search(url):
            raise ConfigError(
                '--url: cmd would misread its & | < > ^ % " or space; give an address without them'
            )
        # The client would split npx's own path at the space in "Program Files".
        fields = _command_fields(client, "cmd", ["/c", "npx", *arguments], {})
    else:
        fields = _command_fields(client, os.path.abspath(npx), arguments, {"PATH": _search_path_for(npx)})
    key_setting = '"--header", "Authorization:${HUB_KEY}" in "args", and "HUB_KEY": "Bearer KEY" in "env"'
    return ServerEntry(fields, notes=[_API_KEY_ADVICE + key_setting])


def _search_path_for(npx: str) -> str:
    """Return a value for PATH on which npx can find node and a shell."""
    node = shutil.which("node") or npx
    folders = [
        str(Path(npx).absolute().parent),
        str(Path(node).absolute().parent),
        *os.defpath.split(os.pathsep),
    ]
    return os.pathsep.join(dict.fromkeys(folders))


def _command_fields(
    client: McpClient, command: str, arguments: list[str], environment: dict[str, str]
) -> dict[str, Any]:
    """Return the fields of an entry that starts a command, in the form that the client expects."""
    fields: dict[str, Any] = {}
    if client.stdio_type:
        fields["type"] = client.stdio_type
    fields["command"] = command
    fields["args"] = arguments
    if environment:
        fields["env"] = environment
    return fields


def _endpoint_url(url: str) -> str:
    """Check the `--url` option, and return the URL of the MCP endpoint. A URL with no path gets `/mcp`."""
    try:
        address = TypeAdapter(WebAddress).validate_python(url.strip())
        parts = urlsplit(address.get_secret_value())
    except ValueError:
        raise ConfigError(
            "--url: must be an http or https address, such as http://127.0.0.1:8090/mcp"
        ) from None
    if "@" in parts.netloc:
        raise ConfigError("--url: must hold no user or password; an API key goes in the entry's headers")
    if not parts.path.strip("/"):
        parts = parts._replace(path="/mcp")
    return parts.geturl()
