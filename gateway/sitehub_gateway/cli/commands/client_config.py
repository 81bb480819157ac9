"""`client-config`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.terminal import printable
from sitehub_gateway.cli.client_files.catalogue import CLIENTS, ClientName, McpClient
from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag, Text

if TYPE_CHECKING:
    from sitehub_gateway.cli.client_files.entries import ServerEntry

_IMPORTING = "paste the entry into its MCP settings, under Add > Import from JSON"


def client_config(
    client: ClientName,
    /,
    *,
    write: Flag = False,
    link: Flag = False,
    site: Text = "",
    url: Text = "",
    file: Path | None = None,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Print the one entry that a client needs, or merge it into the client's file.

    Parameters
    ----------
    client
        The MCP client.
    write
        Merge the entry into the client's file, and keep a backup.
    link
        Print the client's one-click install link instead.
    site
        This site's own server, in place of the gateway.
    url
        A server that is already running at this address.
    file
        With --write: this file, such as a project's, in place of the client's usual one.
    """
    from sitehub_gateway.cli.client_files.entries import local_entry, remote_entry
    from sitehub_gateway.cli.client_files.merging import entry_text
    from sitehub_gateway.config.model import APP_NAME

    if file and not write:
        raise ConfigError("--file says where --write writes; add --write")
    chosen = CLIENTS[client]
    if link:
        _check_link(chosen, url, write=write)
    if url:
        entry = remote_entry(chosen, url)
    else:
        config = options.load(site or None, least_level="warning", own_tools=bool(site))
        entry = local_entry(chosen, config, demo=options.demo, own_server=bool(site))
        site = site and next(iter(config.sites))
    name = f"{APP_NAME}-{site}" if site else APP_NAME
    print(
        chosen.link(name, entry.fields) if link and chosen.link else entry_text(chosen, name, entry.fields),
        flush=True,
    )

    path = Path(os.path.expanduser(file)).absolute() if file else chosen.file() if chosen.file else None
    fields = entry.fields
    try:
        if write:
            fields = _write(chosen, path, name, entry)
        elif link:
            _tell(f"Open this link in a browser, and {chosen.title} will ask whether to add the entry.")
        elif path:
            _tell(f"Add this to {path}, or let --write do it.")
        else:
            _tell(f"In {chosen.title}, {_IMPORTING}.")
    finally:
        if chosen.rewrites_file:
            _tell(
                f"{chosen.title} may undo a change made while it runs. If so, quit it first and do this again."
            )
        _tell_what_to_add(chosen, name, entry, fields)


def _check_link(client: McpClient, url: str, *, write: bool) -> None:
    if write:
        raise ConfigError("--link and --write cannot be used together; choose one")
    if not client.link:
        raise ConfigError(f"--link: {client.title} has no install link; use --write")
    if "?" in url or "#" in url:
        raise ConfigError(
            "--link: what follows ? or # in --url may hold a secret, and links get shared; drop it"
        )


def _write(client: McpClient, path: Path | None, name: str, entry: "ServerEntry") -> dict[str, Any]:
    from sitehub_gateway.cli.client_files.merging import merge_entry

    if path is None:
        raise HubError(f"{client.title} has no file to write to; {_IMPORTING}")
    merged = merge_entry(path, client, name, entry.fields)
    if merged.changed:
        _tell(f"Wrote {name} to {path}. Restart {client.title} to use it.")
    else:
        _tell(f"{path} already has this entry.")
    if merged.backup:
        _tell(f"The file as it was is in {merged.backup}.")
    kept = [key for key in merged.entry.get("env", ()) if key not in entry.fields.get("env", ())]
    if kept:
        _tell(f'Kept in its "env": {", ".join(kept)}.')
    return merged.entry


def _tell_what_to_add(client: McpClient, name: str, entry: "ServerEntry", fields: dict[str, Any]) -> None:
    missing = [variable for variable in entry.secrets if variable not in fields.get("env", ())]
    if missing:
        if client.is_toml:
            lines = " and ".join(f'{variable} = "..."' for variable in missing)
            wanted = f"{lines}, each on a line under [{client.servers_key}.{name}.env]"
        else:
            wanted = '"env": {' + ", ".join(f'"{variable}": "..."' for variable in missing) + "}"
        _tell(
            "The entry is not complete: your settings use variables that may hold secrets, which are never shown."
        )
        _tell(f"Add them to it, with the values that they have in this shell: {wanted}")
    for note in entry.notes:
        _tell(note)


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr)
