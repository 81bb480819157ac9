"""Writing servers' entries into an MCP client's settings file, while keeping everything else in the file."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from sitehub_core.model.errors import HubError
from sitehub_gateway.cli.atomic_write import replace_file
from sitehub_gateway.cli.client_files.catalogue import McpClient

# The keys of an entry that say how to reach its server, and those that hold credentials for the server.
_TRANSPORT_KEYS = ("type", "command", "args", "url", "baseUrl")
_CREDENTIAL_KEYS = ("headers", "http_headers", "env_http_headers", "bearer_token_env_var")

_DEFAULT_JSON_INDENT = 2
_INDENTED_JSON_KEY = re.compile(r'^(?P<indent>[ \t]+)"', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class MergedFile:
    """The result of writing servers' entries into an MCP client's file. An entry may hold the user's secrets."""

    entries: dict[str, dict[str, Any]]
    """The entries as the file now has them, by name."""
    old_entries: dict[str, dict[str, Any]]
    """Those of the entries that the file already had, as they were."""
    written: list[str]
    """The names of the entries that were added or updated."""
    backup: Path | None = None


def format_entries(client: McpClient, fields_by_name: dict[str, dict[str, Any]]) -> str:
    """Return the text of a client's settings file that holds only these entries, as JSON or TOML."""
    document = {client.servers_key: fields_by_name}
    if client.is_toml:
        return tomlkit.dumps(document).strip()
    return json.dumps(document, ensure_ascii=False, indent=_DEFAULT_JSON_INDENT)


def merge_entries(
    file: Path, client: McpClient, fields_by_name: dict[str, dict[str, Any]], *, keep: Collection[str] = ()
) -> MergedFile:
    """Add or update servers' entries in a client's settings file, in one save, and keep a backup of the old file.

    An entry whose name is in `keep` is added if it is missing, and otherwise stays as it is.
    If the file cannot be parsed or written, leave the file unchanged and raise `HubError`.
    """
    # Edit the target of a symbolic link, so that a link into a repository of dotfiles stays a link.
    path = Path(os.path.realpath(file))
    try:
        return _merge_into_file(path, client, fields_by_name, keep)
    except OSError as error:
        problem = f"cannot be changed ({error.strerror})"
    except json.JSONDecodeError as error:
        problem = f"is not plain JSON (line {error.lineno}: a comment, or a comma too many or too few?)"
    except TOMLKitError as error:
        problem = f"is not valid TOML (line {getattr(error, 'line', '?')})"
    except UnicodeError:
        problem = "is not UTF-8"
    except (ValueError, RecursionError) as error:
        problem = f"is not as a client writes it ({error})"
    raise HubError(f"{file} {problem}, so it is left as it is; add the entry to it by hand")


def _merge_into_file(
    path: Path, client: McpClient, fields_by_name: dict[str, dict[str, Any]], keep: Collection[str]
) -> MergedFile:
    """Read a client's file, merge the entries into its servers, and write the file back if anything changed."""
    old_bytes = path.read_bytes() if os.path.lexists(path) else b""
    encoding = json.detect_encoding(old_bytes)
    old_text = old_bytes.decode(encoding)
    document = _parse(old_text, is_toml=client.is_toml)

    servers = _ensure_servers_table(document, client.servers_key)
    old_entries = {name: servers[name] for name in fields_by_name if isinstance(servers.get(name), dict)}
    written = []
    for name, fields in fields_by_name.items():
        if name in keep and name in old_entries:
            continue
        servers[name] = _merge_fields(old_entries.get(name), fields)
        if servers[name] != old_entries.get(name) or encoding != "utf-8":
            written.append(name)
    entries = {name: servers[name] for name in fields_by_name}
    if not written:
        return MergedFile(entries, old_entries, written)

    if client.is_toml:
        new_text = _edit_toml(old_text, document, client.servers_key, written)
    else:
        new_text = _format_json_like(old_text, document)
    if "\r\n" in old_text:
        new_text = new_text.replace("\n", "\r\n")
    # UTF-8 with no byte-order mark, which some clients cannot read. JavaScript leaves half a surrogate pair
    # where it cuts a string short, and that half must stay an escape.
    new_bytes = new_text.encode(errors="backslashreplace")
    backup = replace_file(path, new_bytes)
    return MergedFile(entries, old_entries, written, backup)


def _parse(text: str, *, is_toml: bool) -> Any:
    """Parse a client's file into plain dictionaries and lists. An empty file gives an empty dictionary."""
    if is_toml:
        return tomlkit.parse(text).unwrap()
    if not text.strip():
        return {}
    return json.loads(text, object_pairs_hook=_dict_of_unique_keys)


def _dict_of_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dictionary from the members of a JSON object. Raise `ValueError` if a key is repeated."""
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is there twice, and one of them would be lost")
    return members


def _ensure_servers_table(document: Any, servers_key: str) -> dict[str, Any]:
    """Return the table of servers in a client's parsed file, after adding an empty table if the file has none."""
    if isinstance(document, dict):
        servers = document.get(servers_key) or {}
        if isinstance(servers, dict):
            document[servers_key] = servers
            return servers
    raise ValueError(f'it should be an object, and "{servers_key}" another within it')


def _merge_fields(old_entry: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """Merge a server's new `fields` with what the user added to its old entry in the client's file, such as secrets.

    If the server's URL has changed, the old credentials and `env` are dropped: they were meant for another server.
    """
    if not isinstance(old_entry, dict):
        return fields
    old_url = server_url(old_entry)
    is_same_server = old_url == server_url(fields)

    dropped_keys = {*_TRANSPORT_KEYS, "env"}
    if not is_same_server:
        dropped_keys.update(_CREDENTIAL_KEYS)
    user_fields = {key: value for key, value in old_entry.items() if key not in dropped_keys}
    entry = fields | user_fields
    if not is_same_server:
        return entry

    old_environment = old_entry.get("env")
    if "command" in fields and isinstance(old_environment, dict):
        entry["env"] = old_environment | fields.get("env", {})
    both_use_bridge = old_url and "args" in old_entry and "args" in fields
    if both_use_bridge:
        # The arguments of the `mcp-remote` bridge hold the user's headers.
        entry["args"] = old_entry["args"]
    return entry


def server_url(entry: dict[str, Any]) -> str | None:
    """Return the URL that a server's entry connects to, directly or through `mcp-remote`. None for a local server."""
    values = [entry.get("url"), entry.get("baseUrl")]
    arguments = entry.get("args")
    if isinstance(arguments, list):
        values += arguments
    for value in values:
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            return value
    return None


def _format_json_like(old_text: str, document: dict[str, Any]) -> str:
    """Format a document as JSON, with the same indentation as the file's old text."""
    indented_key = _INDENTED_JSON_KEY.search(old_text)
    indent = indented_key["indent"] if indented_key else _DEFAULT_JSON_INDENT
    return json.dumps(document, ensure_ascii=False, allow_nan=False, indent=indent) + "\n"


def _edit_toml(old_text: str, document: dict[str, Any], servers_key: str, names: list[str]) -> str:
    """Return a TOML file's text, edited so that the named servers' entries are the same as in `document`.

    Only the keys that differ are touched, so that the file's comments stay.
    """
    editable: Any = tomlkit.parse(old_text.replace("\r\n", "\n"))
    servers = editable.setdefault(servers_key, tomlkit.table(is_super_table=True))
    for name in names:
        _set_toml_entry(servers, name, document[servers_key][name])

    new_text = tomlkit.dumps(editable)
    if tomlkit.parse(new_text).unwrap() != document:
        raise ValueError("its tables are laid out in a way that cannot be edited safely")
    return new_text


def _set_toml_entry(servers: Any, name: str, entry: dict[str, Any]) -> None:
    """Make one server's table in an editable TOML document equal to `entry`."""
    table = servers.get(name)
    if not isinstance(table, dict):
        servers[name] = entry
        return
    for key in table.keys() - entry.keys():
        del table[key]
    changed_fields = {key: value for key, value in entry.items() if table.get(key) != value}
    table.update(changed_fields)
