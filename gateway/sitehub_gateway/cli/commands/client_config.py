"""The `client-config` command, which connects an MCP client to the hub.

The entry or the install link goes to stdout, and all advice goes to stderr.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_gateway.cli.client_files.catalogue import CLIENTS, ClientName, McpClient
from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption, TextOption
from sitehub_gateway.cli.output.plain import print_to_stderr

if TYPE_CHECKING:
    from sitehub_gateway.cli.client_files.entries import ServerEntry

_HOW_TO_IMPORT = "paste the entry into its MCP settings, under Add > Import from JSON"


def client_config(
    client: ClientName,
    /,
    *,
    write: FlagOption = False,
    link: FlagOption = False,
    drafts: FlagOption = False,
    site: TextOption = "",
    url: TextOption = "",
    file: Path | None = None,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Print the settings entry that connects an MCP client to your sites, or add it to the client's file.

    Parameters
    ----------
    client
        The MCP client to connect.
    write
        Add the entry to the client's settings file, and keep a backup of the file.
    link
        Print the client's one-click install link instead of the entry.
    drafts
        Also connect the server with which an assistant drafts posts, answers and newsletters.
    site
        The code of one site. Connect to that site's own server, instead of the gateway to all sites.
    url
        Connect to a server that is already running at this address.
    file
        With --write: the file to change, such as a project's, instead of the client's usual file.
    """
    from sitehub_gateway.cli.client_files.merging import format_entries

    if file and not write:
        raise ConfigError("--file says where --write writes; add --write")
    if drafts and site:
        raise ConfigError("--drafts is for all sites, and --site for one site's own server; choose one")
    mcp_client = CLIENTS[client]
    if link:
        _check_link_options(mcp_client, url, write=write)

    name, entry = _build_named_entry(mcp_client, options, site, url, drafts=drafts)
    entries = {name: entry}
    if drafts and not url and not link:  # An assistant drafts from what it reads through the gateway.
        gateway_name, gateway_entry = _build_named_entry(mcp_client, options, site, url, drafts=False)
        entries = {gateway_name: gateway_entry, name: entry}
    fields = {server_name: server.fields for server_name, server in entries.items()}
    if link and mcp_client.install_link:
        print(mcp_client.install_link(name, entry.fields), flush=True)
    else:
        print(format_entries(mcp_client, fields), flush=True)

    path = _client_file_path(mcp_client, file)
    try:
        if write:
            fields = _write_entries(mcp_client, path, fields, asked_for=name)
        else:
            print_to_stderr(_how_to_install(mcp_client, path, link=link))
    finally:
        # After a failed write the user adds the entry by hand, and needs this advice all the same.
        if mcp_client.rewrites_file:
            print_to_stderr(
                f"{mcp_client.title} may undo a change made while it runs. If so, quit it first and do this again."
            )
        for server_name, server in entries.items():
            _ask_for_secrets(mcp_client, server_name, server.secrets, fields[server_name])
        for note in entry.notes:
            print_to_stderr(note)


def _check_link_options(client: McpClient, url: str, *, write: bool) -> None:
    """Raise `ConfigError` if `--link` cannot be used with this client or with the other options."""
    if write:
        raise ConfigError("--link and --write cannot be used together; choose one")
    if not client.install_link:
        raise ConfigError(f"--link: {client.title} has no install link; use --write")
    if "?" in url or "#" in url:
        raise ConfigError(
            "--link: what follows ? or # in --url may hold a secret, and links get shared; drop it"
        )


def _build_named_entry(
    client: McpClient, options: ConfigOptions, site: str, url: str, *, drafts: bool
) -> "tuple[str, ServerEntry]":
    """Return the name and the entry of a server: the gateway, the drafts server, or one site's own server."""
    from sitehub_gateway.cli.client_files.entries import ServerCommand, local_entry, remote_entry
    from sitehub_gateway.config.model import APP_NAME, DRAFTS_NAME

    command: ServerCommand = "serve"
    if drafts:
        command = "drafts"
    elif site:
        command = "site"

    if url:
        entry = remote_entry(client, url)
    else:
        config = options.load(site or None, min_log_level="warning", own_tools=command != "serve")
        if drafts:
            config.require_site_for_drafts()
        entry = local_entry(client, config, demo=options.demo, command=command)
        if site:
            site = next(iter(config.sites))  # The code as the settings spell it.
    names = {"serve": APP_NAME, "drafts": DRAFTS_NAME, "site": f"{APP_NAME}-{site}"}
    return names[command], entry


def _client_file_path(client: McpClient, file_option: Path | None) -> Path | None:
    """Return the path that `--file` gives, or else the client's usual settings file. None if the client has none."""
    if file_option:
        return Path(os.path.expanduser(file_option)).absolute()
    if client.file:
        return client.file()
    return None


def _how_to_install(client: McpClient, path: Path | None, *, link: bool) -> str:
    """Return the sentence that tells the user what to do with the printed entry or install link."""
    if link:
        return f"Open this link in a browser, and {client.title} will ask whether to add the entry."
    if path:
        return f"Add this to {path}, or let --write do it."
    return f"In {client.title}, {_HOW_TO_IMPORT}."


def _write_entries(
    client: McpClient, path: Path | None, fields: dict[str, dict[str, Any]], asked_for: str
) -> dict[str, dict[str, Any]]:
    """Merge entries into the client's file and say what changed. Return their fields as the file has them, by name.

    Only the entry `asked_for` is updated. With --drafts, a gateway's entry that is there stays as the user has it.
    """
    from sitehub_gateway.cli.client_files.merging import merge_entries
    from sitehub_gateway.cli.client_files.served_sites import notes_on_served_sites

    if path is None:
        raise HubError(f"{client.title} has no file to write to; {_HOW_TO_IMPORT}")
    merged = merge_entries(path, client, fields, keep=fields.keys() - {asked_for})
    if merged.written:
        print_to_stderr(f"Wrote {' and '.join(merged.written)} to {path}. Restart {client.title} to use it.")
    else:
        print_to_stderr(f"{path} already has this entry.")
    for note in notes_on_served_sites(merged, asked_for):
        print_to_stderr(note)
    if merged.backup:
        print_to_stderr(f"The file as it was is in {merged.backup}.")

    our_variables = fields[asked_for].get("env", ())
    all_variables = merged.entries[asked_for].get("env", ())
    kept_variables = [variable for variable in all_variables if variable not in our_variables]
    if kept_variables:
        print_to_stderr(f'Kept in its "env": {", ".join(kept_variables)}.')
    return merged.entries


def _ask_for_secrets(client: McpClient, name: str, secrets: list[str], fields: dict[str, Any]) -> None:
    """Tell the user to add by hand each secret variable that the entry's `env` still lacks."""
    missing = [variable for variable in secrets if variable not in fields.get("env", ())]
    if not missing:
        return
    if client.is_toml:
        assignments = " and ".join(f'{variable} = "..."' for variable in missing)
        example = f"{assignments}, each on a line under [{client.servers_key}.{name}.env]"
    else:
        members = ", ".join(f'"{variable}": "..."' for variable in missing)
        example = '"env": {' + members + "}"
    print_to_stderr(
        f"The entry {name} is not complete: your settings use variables that may hold secrets, which are never shown."
    )
    print_to_stderr(f"Add them to it, with the values that they have in this shell: {example}")
