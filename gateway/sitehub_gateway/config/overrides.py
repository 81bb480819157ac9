"""Applying `HUB_SITES__CODE__KEY` environment variables to the sites' tables.

pydantic-settings reads the other `HUB_` variables. It cannot know the types inside a site's table, so it would
read the secret `1e5` as a number, and it would take `HUB_SITES__MY_WIKI` for another site than `my-wiki`.
"""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

KeyPath = tuple[str, ...]
"""The keys that lead to a setting, such as `("sites", "blog", "dsn")`."""

KEY_SEPARATOR = "__"
_SITES_PREFIX = "HUB_SITES"


class VariableUse(NamedTuple):
    """An environment variable's name, and the setting that takes its value."""

    name: str
    setting: KeyPath


def site_overrides() -> Iterator[VariableUse]:
    """Yield each non-empty `HUB_SITES…` variable with the setting that it overrides.

    A variable for a whole table comes before the variables for that table's keys, so that the more specific one wins.
    """
    names = sorted(os.environ, key=lambda name: (name.count(KEY_SEPARATOR), name))
    for name in names:
        prefix, *keys = name.split(KEY_SEPARATOR)
        if prefix.upper() == _SITES_PREFIX and os.environ[name]:
            lower_case_keys = [key.lower() for key in keys]
            yield VariableUse(name, ("sites", *lower_case_keys))


def apply_site_overrides(sites: Any) -> Any:
    """Return the `sites` table with the values of all `HUB_SITES…` variables merged in. The argument is not changed."""
    for variable in site_overrides():
        _, *keys_below_sites = variable.setting
        override = parse_json_container(os.environ[variable.name])
        for key in reversed(keys_below_sites):
            override = {key: override}
        sites = _merge(sites, override)
    return sites


def parse_json_container(value: Any) -> Any:
    """Parse a string that holds a JSON array or object, and return any other value unchanged.

    JSON is how an environment variable gives a list or a table.
    """
    looks_like_json = isinstance(value, str) and value.startswith(("[", "{"))
    if not looks_like_json:
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def normalise_variable_key(key: str) -> str:
    """Return a key in lower case and with `_` for `-`, so that `my-wiki` equals a variable's `MY_WIKI`."""
    return key.lower().replace("-", "_")


def _merge(base: Any, override: Any) -> Any:
    """Merge `override` into `base` recursively. Unless both are tables, `override` simply replaces `base`.

    Keys match regardless of case and of `-` or `_`, and keep the spelling that they have in `base`.
    """
    are_both_tables = isinstance(base, Mapping) and isinstance(override, Mapping)
    if not are_both_tables:
        return override
    merged = dict(base)
    base_spellings = {normalise_variable_key(key): key for key in base}
    for key, value in override.items():
        base_key = key if key in base else base_spellings.get(normalise_variable_key(key), key)
        merged[base_key] = _merge(base.get(base_key), value)
    return merged
