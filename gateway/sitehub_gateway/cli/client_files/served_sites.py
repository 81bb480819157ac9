"""Telling which sites an entry in an MCP client's file leads to, so that `client-config` can say when that changes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from sitehub_gateway.cli.client_files.merging import MergedFile, server_url
from sitehub_gateway.cli.safe_locations import safe_url
from sitehub_gateway.config.model import APP_NAME
from sitehub_gateway.config.overrides import KEY_SEPARATOR
from sitehub_gateway.config.shortcuts import SITE_VARIABLES
from sitehub_gateway.config.variables import SOURCE_KEYS

_SHORTCUTS = {name for variables in SITE_VARIABLES.values() for name in variables.values()}


@dataclass(frozen=True, slots=True)
class _ServedSites:
    """The sites that an entry leads to. Two entries lead to the same sites if these are equal."""

    description: str = field(compare=False)
    """The sites in words, with no secret."""
    origin: str = field(repr=False)
    """The server's URL, the settings file's real path, `--demo`, or nothing."""
    variables: dict[str, Any] = field(default_factory=dict, repr=False)
    """The entry's variables that choose sites or name their sources."""


def notes_on_served_sites(merged: MergedFile, name: str) -> Iterator[str]:
    """Yield the lines that say so if the entry `name` leads to other sites than it did, or than the gateway's does."""
    now = _served_sites(merged.entries[name])
    if name in merged.old_entries:
        before = _served_sites(merged.old_entries[name])
        if before != now:
            yield f"{name} now leads to other sites than before."
            yield f"  Before: {before.description}"
            yield f"  Now:    {_told_apart(now, before)}"

    if APP_NAME in merged.entries:
        gateway = _served_sites(merged.entries[APP_NAME])
        if gateway.origin != now.origin:
            yield f"{APP_NAME} was left as it is, and leads to other sites than {name}: {gateway.description}"
            yield "To change it too, run this again without --drafts."


def _told_apart(sites: _ServedSites, other: _ServedSites) -> str:
    """Return the description of some sites, and say so if only what is not shown sets them apart from the others."""
    if sites.description != other.description:
        return sites.description
    if sites.origin != other.origin:
        return f"{sites.description}, at another path or with another query"
    return f"{sites.description}, with other values"


def _served_sites(entry: dict[str, Any]) -> _ServedSites:
    """Work out from an entry's URL, arguments and variables which sites it leads to."""
    url = server_url(entry)
    if url:
        return _ServedSites(f"the server at {safe_url(url, with_path=False)}", url)

    arguments = _arguments(entry)
    environment = entry.get("env")
    if not isinstance(environment, dict):
        environment = {}
    file = _config_option(arguments) or environment.get("HUB_CONFIG")
    if "--demo" in arguments:
        origin = "--demo"
        description = "the demo's made-up sites"
    elif file:
        origin = os.path.realpath(os.path.expanduser(str(file).replace("\0", "")))
        description = f"the sites in {file}"
    else:
        origin = ""
        description = "the sites that the hub finds with no --config"

    variables = {}
    for name, value in environment.items():
        is_shortcut_in_use = name in _SHORTCUTS and not origin
        if is_shortcut_in_use or _chooses_sites(name):
            variables[name] = value
    if variables:
        description += f", as set by {', '.join(sorted(variables))}"
    return _ServedSites(description, origin, variables)


def _arguments(entry: dict[str, Any]) -> list[str]:
    arguments = entry.get("args")
    if not isinstance(arguments, list):
        return []
    return [str(argument) for argument in arguments]


def _config_option(arguments: list[str]) -> str | None:
    """Return the file that `--config FILE` or `--config=FILE` names, if the arguments have either."""
    for argument, following in pairwise([*arguments, ""]):
        if argument == "--config":
            return following
        if argument.startswith("--config="):
            return argument.removeprefix("--config=")
    return None


def _chooses_sites(variable: str) -> bool:
    """Return whether a `HUB_` variable says which sites are on or where one's content is, unlike a timeout."""
    match variable.lower().split(KEY_SEPARATOR):
        case ["hub_only"] | ["hub_sites"] | ["hub_sites", _]:
            return True
        case ["hub_sites", _, key]:
            return key in SOURCE_KEYS
        case _:
            return False
