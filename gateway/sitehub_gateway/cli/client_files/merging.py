"""Putting one entry into a client's file, and leaving all else in it as it was."""

import itertools
import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from sitehub_core.model.errors import HubError
from sitehub_gateway.cli.client_files.catalogue import McpClient

_TRANSPORT_KEYS = ("type", "command", "args", "url", "baseUrl")
_CREDENTIAL_KEYS = ("headers", "http_headers", "env_http_headers", "bearer_token_env_var")


@dataclass(frozen=True, slots=True)
class MergedFile:
    """The result of writing a server's entry into an MCP client's file."""

    entry: dict[str, Any]
    """As the file now has it, so it may hold the user's secrets."""
    changed: bool
    backup: Path | None = None


def entry_text(client: McpClient, name: str, fields: dict[str, Any]) -> str:
    """A file that has this entry alone."""
    document = {client.servers_key: {name: fields}}
    return (
        tomlkit.dumps(document).strip()
        if client.is_toml
        else json.dumps(document, ensure_ascii=False, indent=2)
    )


def merge_entry(file: Path, client: McpClient, name: str, fields: dict[str, Any]) -> MergedFile:
    path = Path(os.path.realpath(file))  # A link into a repository of dotfiles stays a link.
    try:
        data = path.read_bytes() if os.path.lexists(path) else b""
        text = data.decode(json.detect_encoding(data))
        document = tomlkit.parse(text).unwrap() if client.is_toml else _parsed_json(text)
        servers = _servers_in(document, client.servers_key)
        old = servers.get(name)
        entry = servers[name] = _updated(old, fields)
        if entry == old and json.detect_encoding(data) == "utf-8":
            return MergedFile(entry, changed=False)
        written = (
            _as_toml(text, document, client.servers_key, name) if client.is_toml else _as_json(text, document)
        )
        # UTF-8 with no byte-order mark, which some clients cannot read. JavaScript leaves half a surrogate pair
        # where it cuts a string short, and that must stay an escape.
        data = written.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(errors="backslashreplace")
        return MergedFile(entry, changed=True, backup=replace_file(path, data))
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


def _parsed_json(text: str) -> Any:
    return json.loads(text if text.strip() else "{}", object_pairs_hook=_without_repeats)


def _servers_in(document: Any, key: str) -> dict[str, Any]:
    if not isinstance(document, dict) or not isinstance(servers := document.get(key) or {}, dict):
        raise ValueError(f'it should be an object, and "{key}" another within it')
    document[key] = servers
    return servers


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice, and one of them would be lost")
    return table


def _updated(old: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """What the user added, such as secrets, stays, unless it was meant for another server."""
    if not isinstance(old, dict):
        return fields
    entry = fields | {key: value for key, value in old.items() if key not in (*_TRANSPORT_KEYS, "env")}
    if _address(old) != _address(fields):
        entry = {key: value for key, value in entry.items() if key not in _CREDENTIAL_KEYS}
    elif "command" in fields and isinstance(old.get("env"), dict):
        entry["env"] = old["env"] | fields.get("env", {})
    if _address(old) and _address(old) == _address(fields) and "args" in old and "args" in fields:
        entry["args"] = old["args"]  # A bridge's arguments hold the user's headers.
    return entry


def _address(entry: dict[str, Any]) -> str | None:
    arguments = entry.get("args")
    places = [entry.get("url"), entry.get("baseUrl"), *(arguments if isinstance(arguments, list) else ())]
    return next((text for text in places if isinstance(text, str) and re.match("https?://", text)), None)


def _as_json(text: str, document: dict[str, Any]) -> str:
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return json.dumps(document, ensure_ascii=False, allow_nan=False, indent=indent[1] if indent else 2) + "\n"


def _as_toml(text: str, document: dict[str, Any], servers_key: str, name: str) -> str:
    """Only what differs in the one entry is touched, so that comments stay."""
    edited: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    entry = document[servers_key][name]
    servers = edited.setdefault(servers_key, tomlkit.table(is_super_table=True))
    if isinstance(table := servers.get(name), dict):
        for key in table.keys() - entry.keys():
            del table[key]
        table.update({key: value for key, value in entry.items() if table.get(key) != value})
    else:
        servers[name] = entry
    written = tomlkit.dumps(edited)
    if tomlkit.parse(written).unwrap() != document:
        raise ValueError("its tables are laid out in a way that cannot be edited safely")
    return written


def replace_file(path: Path, data: bytes, *, back_up: bool = True, private: bool = False) -> Path | None:
    """Replace a file in one step, and return its backup if one was made.

    A new or `private` file is its owner's alone from its first byte. Any other keeps its mode.
    """
    existed, backup = path.exists(), None
    if existed:
        path.open("r+b").close()  # A rename would get round a file that its owner made read-only.
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if existed:
            _give_same_owner(path, Path(temporary))
            if not private:
                shutil.copymode(path, temporary)
            backup = _back_up(path) if back_up else None
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    return backup


def _back_up(path: Path) -> Path:
    names = (
        path.with_name(f"{path.name}{f'.{number}' if number else ''}.bak") for number in itertools.count()
    )
    backup = next(name for name in names if not os.path.lexists(name))
    backup.touch(mode=0o600, exist_ok=False)
    backup.write_bytes(path.read_bytes())
    _give_same_owner(path, backup)
    shutil.copymode(path, backup)
    return backup


def _give_same_owner(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(PermissionError):
            os.chown(copy, status.st_uid, status.st_gid)
