"""Choosing the environment variables to write into the hub's entry in an MCP client's settings file.

A client passes almost none of the shell's variables on to the servers that it starts.
"""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, SecretStr

from sitehub_core.drafts.settings import SECRET_KEYS
from sitehub_gateway.config import Config
from sitehub_gateway.config.file import read_config_file
from sitehub_gateway.config.interpolation import leaves, variables_in
from sitehub_gateway.config.overrides import KeyPath, VariableUse, normalise_variable_key, site_overrides
from sitehub_gateway.config.variables import variables_in_use

_SECRET_NAME = re.compile("PASS|PWD|SECRET|TOKEN|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
_HTTP_ONLY_SETTINGS = ("http", "auth", "api_keys")
# Where in a site's table a secret for drafting may be: in the whole `drafts` table, or in one of its keys.
_DRAFTING_SECRETS = {("drafts",), *(("drafts", key) for key in SECRET_KEYS)}


class EntryVariables(NamedTuple):
    """The environment variables that a server needs when an MCP client starts it."""

    values: dict[str, str]
    """The variables that are safe to print and to write into the entry, with their values."""
    secret_names: list[str]
    """The names of the variables that may hold a secret. Their values are never printed or written."""


def entry_variables(config: Config, *, demo: bool, can_write: bool) -> EntryVariables:
    """Return the environment variables of this shell that the gateway needs when an MCP client starts it.

    With `can_write`, return those that the drafts server or a site's own server needs instead.
    """
    raw_table = read_config_file(config.file) if config.file else {}
    unneeded = set() if can_write else _own_tool_variables(config, raw_table)

    values: dict[str, str] = {}
    secret_names: set[str] = set()
    for use in variables_in_use(raw_table, demo=demo):
        name, key_path = use
        if use in unneeded or not _is_needed_on_stdio(config, raw_table, key_path):
            continue
        value = _public_value(config, name, key_path)
        if value is None:
            secret_names.add(name)
        else:
            values[name] = value
    values |= _system_variables(config)
    data_home = os.environ.get("XDG_DATA_HOME")
    if can_write and data_home and not config.file:  # The default folder of drafts is there.
        values["XDG_DATA_HOME"] = data_home

    # A variable that supplies several settings is secret if any one of them is.
    public_values = {name: value for name, value in values.items() if name not in secret_names}
    return EntryVariables(public_values, sorted(secret_names))


def _system_variables(config: Config) -> dict[str, str]:
    """Return PATH and XDG_CACHE_HOME with their values, each only if the configuration depends on it."""
    values = {}
    starts_outside_server = any(getattr(site.settings, "command", None) for site in config.sites.values())
    if starts_outside_server:
        # An outside server may be a script, or may start one.
        values["PATH"] = os.environ.get("PATH", os.defpath)
    cache_home = os.environ.get("XDG_CACHE_HOME")
    if cache_home and config.hub.data_dir.is_relative_to(cache_home):
        values["XDG_CACHE_HOME"] = cache_home
    return values


def _is_in_a_site(key_path: KeyPath) -> bool:
    """Return whether a path of keys leads into one site's table, as ("sites", "blog", "dsn") does."""
    return key_path[0] == "sites" and len(key_path) > 1


def _is_needed_on_stdio(config: Config, raw_table: dict[str, Any], key_path: KeyPath) -> bool:
    """Return whether a server on stdio needs the variable that supplies the setting at `key_path`."""
    if _is_in_a_site(key_path):
        loaded_codes = {normalise_variable_key(code) for code in config.sites}
        return normalise_variable_key(key_path[1]) in loaded_codes
    top_key = key_path[0]
    if top_key in _HTTP_ONLY_SETTINGS:
        # The file's own ${VARIABLES} must be set even where stdio has no use for them.
        return top_key in raw_table
    return True


def _own_tool_variables(config: Config, raw_table: dict[str, Any]) -> set[VariableUse]:
    """Return the environment variables that a gateway can start without, as only a server that writes uses them.

    They supply the settings for drafting, or for a kind's own tools. A variable that is written with a default, as
    `${NAME:-text}`, is not returned: without the variable, the gateway would get the default, a wrong value.
    """
    own_tool_tables = set()
    for code, site in config.sites.items():
        for key in site.settings.own_tool_keys:
            own_tool_tables.add(("sites", code, key))

    uses = set()
    for key_path, value in leaves(raw_table):
        if key_path[:3] not in own_tool_tables:
            continue
        for name in variables_in(value):
            reference_without_default = "${" + name + "}"
            if reference_without_default in value:
                uses.add(VariableUse(name, key_path))
    for override in site_overrides():
        keys_in_site = override.setting[2:]
        if keys_in_site in _DRAFTING_SECRETS:
            uses.add(override)
    return uses


def _public_value(config: Config, name: str, key_path: KeyPath) -> str | None:
    """Return the value to write for a variable in the MCP client's settings, or None if it may be a secret.

    If there is a `hub.toml`, a relative path starts from that file's folder, so the path is returned unchanged.
    Otherwise it starts from the current folder, which the client does not share, so it is made absolute.
    """
    setting = _loaded_setting(config, key_path)
    if isinstance(setting, SecretStr) and setting.get_secret_value().startswith("sqlite:"):
        if config.file:
            return os.environ[name]
        return setting.get_secret_value()
    may_be_secret = _SECRET_NAME.search(name) or "command" in key_path or not _is_plain_value(setting)
    if may_be_secret:
        return None
    if isinstance(setting, Path) and not config.file:
        return str(setting)
    return os.environ[name]


def _loaded_setting(config: Config, key_path: KeyPath) -> Any:
    """Return the validated value of the setting at `key_path`.

    If `key_path` points inside a list or a free-form table such as `env`, return that whole list or table.
    """
    value: Any = config.hub
    keys = key_path
    if _is_in_a_site(key_path):
        settings_by_code = {
            normalise_variable_key(code): site.settings for code, site in config.sites.items()
        }
        value = settings_by_code[normalise_variable_key(key_path[1])]
        keys = key_path[2:]
    for key in keys:
        if isinstance(value, BaseModel):
            value = getattr(value, key, None)
    return value


def _is_plain_value(setting: Any) -> bool:
    """Return whether a setting is text, a number, a path or a list of those, and so not a secret or a table."""
    if isinstance(setting, tuple | list):
        return all(_is_plain_value(element) for element in setting)
    return isinstance(setting, str | int | float | Path)
