"""The warnings of `remove` about settings and variables that still name the removed site.

Those settings are not edited: an `only` or a key's `sites` that lost its last code would allow every site.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from sitehub_gateway.config.interpolation import expand_variables, leaves
from sitehub_gateway.config.shortcuts import sites_from_environment
from sitehub_gateway.config.variables import site_variables

_CODE = re.compile(r"[\w-]+")


def leftover_warnings(code: str, settings: Mapping[str, Any]) -> Iterator[str]:
    """Yield a warning for each thing that still names a site. `settings` is the parsed file, without that site."""
    if _names_site(settings.get("only"), code):
        yield f"`only` still names {code}, which can keep the hub from starting; take it out there"
    if _names_site(os.environ.get("HUB_ONLY"), code):
        yield f"HUB_ONLY still names {code}, which can keep the hub from starting; take it out there"

    for holder, table in _access_tables(settings.get("auth")):
        if _names_site(table.get("sites"), code):
            yield f"{holder} still names {code} in `sites`, and would see a new site of that code; edit or delete it"

    for variable in site_variables(code, with_shortcuts=False):
        if len(variable.setting) > 1:
            yield f"{variable.name} still defines the site {code}; unset it, here and in your client's entry"
    if not settings.get("sites"):
        turned_on = ", ".join(sites_from_environment())
        if turned_on:
            yield f"with no site in the file, this shell's variables turn on {turned_on}"


def _access_tables(auth: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield each table under `[auth]` that may have a `sites` list, with the words that name the table."""
    if not isinstance(auth, dict):
        return
    if isinstance(auth.get("oauth"), dict):
        yield "auth.oauth", auth["oauth"]
    if isinstance(auth.get("keys"), list):
        for key in auth["keys"]:
            if isinstance(key, dict):
                yield f"the key {key.get('name')!r}", key


def _names_site(setting: Any, code: str) -> bool:
    """Return whether a list of codes, or a text of codes, has this one."""
    for _, value in leaves(expand_variables(setting)):
        if isinstance(value, str) and code.lower() in _CODE.findall(value.lower()):
            return True
    return False
