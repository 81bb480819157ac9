"""Working out what `list` shows, from the settings as they are written. No site is validated or opened."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.kinds import installed_kinds
from sitehub_gateway.cli.safe_locations import HIDDEN, safe_command, safe_path, safe_url
from sitehub_gateway.cli.settings_file import written_sites
from sitehub_gateway.config.file import find_config_file, read_config_file
from sitehub_gateway.config.interpolation import expand_variables
from sitehub_gateway.config.loading import load_hub_settings
from sitehub_gateway.config.overrides import apply_site_overrides
from sitehub_gateway.config.shortcuts import sites_from_environment
from sitehub_gateway.config.variables import SOURCE_KEYS, site_variables

_SQLITE_PREFIX = "sqlite:///"


@dataclass(frozen=True, slots=True)
class ListedSite:
    """One site as `list` shows it. The fields are the keys that `list --json` prints for the site."""

    kind: str
    source: str
    """Where the site's content is, without secrets. Empty if the settings do not say."""
    on: bool
    """False if the `only` setting leaves the site out."""


@dataclass(frozen=True, slots=True)
class SiteList:
    """The settings file in use, if there is one, and the sites by code."""

    file: Path | None
    sites: dict[str, ListedSite]


def list_sites(config_option: Path | None, *, demo: bool) -> SiteList:
    """Return the sites of the settings file and of the environment, or those of the demo."""
    if demo and config_option:
        raise ConfigError("--config and --demo cannot be used together; choose one")
    file = None if demo else find_config_file(config_option)
    raw_table = read_config_file(file) if file else {}
    base_dir = file.parent if file else Path.cwd()

    if demo:
        written = load_hub_settings({}, base_dir, demo=True).sites
    else:
        written = written_sites(raw_table, file)
    tables = apply_site_overrides(written or sites_from_environment())
    if not isinstance(tables, dict):
        raise ConfigError("HUB_SITES: must be written as JSON")

    only_codes = _only_codes(raw_table, base_dir)
    sites = {}
    for code, table in tables.items():
        shown_table = _with_variable_names(code, table, written)
        is_on = not only_codes or code.lower() in only_codes
        sites[code] = ListedSite(_kind(code, shown_table), _source(shown_table, base_dir), is_on)
    return SiteList(file, sites)


def _only_codes(raw_table: Mapping[str, Any], base_dir: Path) -> set[str]:
    """Return the codes that `only` or HUB_ONLY names, or none if that setting cannot be loaded."""
    only = expand_variables(raw_table.get("only", []))
    try:
        return load_hub_settings({"only": only}, base_dir, demo=False).only_codes
    except ConfigError:
        return set()


def _with_variable_names(code: str, table: Any, written: Mapping[str, Any]) -> dict[str, Any]:
    """Return a site's table with `${NAME}` in place of each value that a variable, and not the file, supplies."""
    if not isinstance(table, dict):
        return {}
    written_table = written.get(code)
    if not isinstance(written_table, dict):
        written_table = {}

    shown = dict(table)
    for variable in site_variables(code, with_shortcuts=not written):
        keys_in_site = variable.setting[2:]
        for key in SOURCE_KEYS:
            is_from_variable = key in table and table[key] != written_table.get(key)
            if is_from_variable and keys_in_site in ((), (key,)):
                shown[key] = "${" + variable.name + "}"
    return shown


def _kind(code: str, table: Mapping[str, Any]) -> str:
    """Return a site's kind: its `kind` setting, or else its code. A site that is known only by its `url` is remote."""
    if table.get("kind"):
        return safe_path(str(table["kind"]))
    if code.lower() in installed_kinds():
        return code.lower()
    if "url" in table:
        return "remote"
    return ""


def _source(table: Mapping[str, Any], base_dir: Path) -> str:
    """Return where a site's content is, from the first of its settings that says so."""
    for key in SOURCE_KEYS:
        if table.get(key):
            return _describe_setting(key, table[key], base_dir)
    return ""


def _describe_setting(key: str, value: Any, base_dir: Path) -> str:
    """Return the value of one of the `SOURCE_KEYS`, without its secrets."""
    if key == "command":
        return safe_command(value)
    if key == "hosts" and isinstance(value, list):
        return ", ".join(safe_url(str(host)) for host in value)
    if not isinstance(value, str | Path):
        return HIDDEN

    text = str(value)
    if key == "url":  # Some MCP servers take their API key in the path.
        return safe_url(text, with_path=False)
    if key == "path":
        return _full_path(text, base_dir)
    if text.startswith(_SQLITE_PREFIX):
        file_name, _, _options = text.removeprefix(_SQLITE_PREFIX).partition("?")
        return _full_path(file_name, base_dir)
    return safe_url(text)


def _full_path(text: str, base_dir: Path) -> str:
    """Return a path as an absolute one. A URL, or a path that holds a variable, only loses its secrets."""
    shown = safe_path(text)
    if shown == HIDDEN or "://" in shown or "${" in shown:
        return shown
    return os.path.abspath(base_dir / os.path.expanduser(shown))
