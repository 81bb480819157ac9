"""Listing the environment variables that a configuration uses, and the variables that look like misspelt settings."""

import difflib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from sitehub_gateway.config.interpolation import leaves, variables_in
from sitehub_gateway.config.model import HubSettings
from sitehub_gateway.config.overrides import (
    KEY_SEPARATOR,
    VariableUse,
    normalise_variable_key,
    site_overrides,
)
from sitehub_gateway.config.shortcuts import shortcuts_in_use

SOURCE_KEYS = ("url", "command", "dsn", "hosts", "path", "base_url")
"""The settings that may say where a site's content is. Of those that a site has, the first one does."""

_MIN_TYPO_SIMILARITY = 0.8
"""How close a `HUB_` variable must be to a setting's name, by difflib's ratio, to be reported as a typo."""


def variables_in_use(raw_table: Mapping[str, Any], *, demo: bool = False) -> Iterator[VariableUse]:
    """Yield each environment variable that supplies a setting. Later variables override earlier ones.

    `raw_table` is the parsed config file, before its `${VARIABLE}` references are filled in.
    """
    if not demo and not raw_table.get("sites"):
        yield from shortcuts_in_use()
    if os.environ.get("REDIS_URL") and "redis_url" not in raw_table:
        yield VariableUse("REDIS_URL", ("redis_url",))
    yield from _referenced_variables(raw_table)
    yield from _hub_overrides()
    yield from site_overrides()


def site_variables(code: str, *, with_shortcuts: bool) -> Iterator[VariableUse]:
    """Yield each `HUB_SITES…` variable that may supply a setting of one site. Later variables override earlier ones.

    With `with_shortcuts`, the site's variables such as DOCS_PATH come first.
    """
    shortcuts = shortcuts_in_use() if with_shortcuts else ()
    for variable in (*shortcuts, *site_overrides()):
        is_for_all_sites = len(variable.setting) == 1
        if is_for_all_sites or normalise_variable_key(variable.setting[1]) == normalise_variable_key(code):
            yield variable


def _referenced_variables(raw_table: Mapping[str, Any]) -> Iterator[VariableUse]:
    """Yield each variable that the config file refers to as `${NAME}` and that is set."""
    for setting, value in leaves(raw_table):
        for name in variables_in(value):
            if name in os.environ:
                yield VariableUse(name, setting)


def _hub_overrides() -> Iterator[VariableUse]:
    """Yield each non-empty `HUB_…` variable that overrides a setting outside `sites`, such as HUB_HTTP__PORT."""
    for name, value in os.environ.items():
        if not value or not name.upper().startswith("HUB_"):
            continue
        top_key, *nested_keys = name.lower().removeprefix("hub_").split(KEY_SEPARATOR)
        if top_key in HubSettings.model_fields and top_key != "sites":
            yield VariableUse(name, (top_key, *nested_keys))


def misspelt_variables() -> Iterator[tuple[str, str]]:
    """Yield each `HUB_…` variable that nearly names a setting, with the name that was probably meant.

    Other programs use `HUB_` too, so such a variable can only be a warning, never an error.
    """
    known_keys = [*HubSettings.model_fields, "config"]
    for name in os.environ:
        key, separator, nested_keys = name.lower().removeprefix("hub_").partition(KEY_SEPARATOR)
        if not name.startswith("HUB_") or key in known_keys:
            continue
        if key.startswith("sites_"):
            yield name, "HUB_SITES__CODE__KEY, with two underscores between the parts"
            continue
        close_keys = difflib.get_close_matches(key, known_keys, n=1, cutoff=_MIN_TYPO_SIMILARITY)
        if close_keys:
            yield name, f"hub_{close_keys[0]}{separator}{nested_keys}".upper()
