"""The variables that an entry must carry, since a client passes on next to none of the shell's."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from sitehub_gateway.config import Config
from sitehub_gateway.config.file import leaves, read_file, variables_in
from sitehub_gateway.config.overrides import KeyPath, comparable
from sitehub_gateway.config.variables import variables_in_use

_SECRET_NAME = re.compile("PASS|PWD|SECRET|TOKEN|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
_HTTP_SETTINGS = ("http", "auth", "api_keys")


def environment_for(config: Config, *, demo: bool, own_server: bool) -> tuple[dict[str, str], list[str]]:
    """The variables that can be shown, with their values, and the names of those that may hold a secret."""
    values: dict[str, str] = {}
    secrets: set[str] = set()
    written = read_file(config.file) if config.file else {}
    spared = set() if own_server else _for_own_tools(config, written)
    for name, path in variables_in_use(written, demo=demo):
        if (name, path) in spared or not _is_needed(config, written, path):
            continue
        if (value := _showable(config, name, path)) is None:
            secrets.add(name)
        else:
            values[name] = value
    if any(getattr(site.settings, "command", None) for site in config.sites.values()):
        values["PATH"] = os.environ.get("PATH", os.defpath)  # Another's server may be a script, or start one.
    if (cache := os.environ.get("XDG_CACHE_HOME")) and config.hub.data_dir.is_relative_to(cache):
        values["XDG_CACHE_HOME"] = cache
    return {name: value for name, value in values.items() if name not in secrets}, sorted(secrets)


def _is_needed(config: Config, written: dict[str, Any], path: KeyPath) -> bool:
    if path[0] == "sites" and len(path) > 1:
        return comparable(path[1]) in map(comparable, config.sites)
    # The file's own ${VARIABLES} must be set even where stdio has no use for them.
    return path[0] not in _HTTP_SETTINGS or path[0] in written


def _for_own_tools(config: Config, written: dict[str, Any]) -> set[tuple[str, KeyPath]]:
    """The variables that a gateway starts without. One that has a default would give it a wrong value instead."""
    tables = {
        ("sites", code, key) for code, site in config.sites.items() for key in site.settings.own_tool_keys
    }
    return {
        (name, path)
        for path, value in leaves(written)
        for name in variables_in(value)
        if path[:3] in tables and f"${{{name}}}" in value
    }


def _showable(config: Config, name: str, path: KeyPath) -> str | None:
    setting = _setting(config, path)
    # With a file, a relative path means the same from any folder. Without one, it is relative to this folder.
    if isinstance(setting, SecretStr) and setting.get_secret_value().startswith("sqlite:"):
        return os.environ[name] if config.file else setting.get_secret_value()
    if _SECRET_NAME.search(name) or "command" in path or not _is_plain(setting):
        return None
    return str(setting) if isinstance(setting, Path) and not config.file else os.environ[name]


def _setting(config: Config, path: KeyPath) -> Any:
    """The checked value, as far as the path leads through tables whose keys we define."""
    value: Any = config.hub
    if path[0] == "sites" and len(path) > 1:
        sites = {comparable(code): site.settings for code, site in config.sites.items()}
        value, path = sites[comparable(path[1])], path[2:]
    for key in path:
        if isinstance(value, BaseModel):
            value = getattr(value, key, None)
    return value


def _is_plain(setting: Any) -> bool:
    if isinstance(setting, tuple | list):
        return all(map(_is_plain, setting))
    return isinstance(setting, str | int | float | Path)
