"""Configuring sites without a config file: from shortcut variables such as DOCS_PATH, or for the demo."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sitehub_core.model.kinds import load_kind
from sitehub_gateway.config.overrides import VariableUse, apply_site_overrides

BUILT_IN_KINDS = ("blog", "docs", "qa", "res", "weekly", "gallery")

SITE_VARIABLES = {
    "blog": {"dsn": "MYSQL_DSN"},
    "docs": {"path": "DOCS_PATH", "base_url": "DOCS_BASE_URL"},
    "qa": {"dsn": "POSTGRES_DSN"},
    "res": {"path": "RES_INDEX"},
    "weekly": {"path": "WEEKLY_PATH", "base_url": "WEEKLY_BASE_URL"},
    "gallery": {"dsn": "MYSQL_DSN"},
}
"""For each built-in site, the environment variable that supplies each setting.

A site is turned on when the first variable that is listed for it is set.
"""

STORAGE_VARIABLES = {
    "endpoint": "OSS_ENDPOINT",
    "bucket": "OSS_BUCKET",
    "key_id": "OSS_ACCESS_KEY_ID",
    "secret": "OSS_ACCESS_KEY_SECRET",
}
"""The environment variable for each setting in the `storage` table, the object store for which URLs are signed."""

_SITES_WITH_STORAGE = ("res", "gallery")
# A whole value in matching quotes, such as `"C:\docs"`.
_QUOTED = re.compile(r"""^(?P<quote>["'])(?P<text>.*)(?P=quote)$""")


def sites_from_environment() -> dict[str, dict[str, Any]]:
    """Return the table of each site that a shortcut variable such as DOCS_PATH turns on, by code."""
    storage = _read_variables(STORAGE_VARIABLES)
    sites = {}
    for code, variables in SITE_VARIABLES.items():
        table = _read_variables(variables)
        enabling_key = next(iter(variables))
        if enabling_key not in table:
            continue
        if code in _SITES_WITH_STORAGE and _uses_storage_variables(code, storage):
            table["storage"] = dict(storage)
        sites[code] = table
    return sites


def _uses_storage_variables(code: str, storage: dict[str, Any]) -> bool:
    """Return whether a site should sign its URLs with the object store settings in the `OSS_…` variables.

    Aliyun's own tools read those variables too. So they are used only if, after any `HUB_SITES…` overrides, the site
    has both an endpoint and a bucket, and no `public_base`.
    """
    table = apply_site_overrides({code: {"storage": storage}})
    for key in (code, "storage"):
        table = table.get(key)
        if not isinstance(table, dict):
            return False
    names_bucket = "endpoint" in table and "bucket" in table
    return names_bucket and "public_base" not in table


def shortcuts_in_use() -> Iterator[VariableUse]:
    """Yield each shortcut variable, such as DOCS_PATH, that configures a site, with the setting that it supplies."""
    for code, table in sites_from_environment().items():
        for key, name in SITE_VARIABLES[code].items():
            if key in table:
                yield VariableUse(name, ("sites", code, key))
        for key in table.get("storage", ()):
            yield VariableUse(STORAGE_VARIABLES[key], ("sites", code, "storage", key))


def _read_variables(names_by_key: dict[str, str]) -> dict[str, Any]:
    """Return a table of settings read from the named environment variables. Empty variables are left out."""
    table = {}
    for key, name in names_by_key.items():
        # `set DOCS_PATH="C:\docs" ` on Windows, and Docker's env files, leave the quotes and spaces in.
        value = os.environ.get(name, "").strip()
        if value:
            table[key] = _QUOTED.sub(r"\g<text>", value)
    return table


def create_demo_sites(data_dir: Path) -> dict[str, dict[str, Any]]:
    """Set up the demo content of the six built-in sites, and return each site's table, by code.

    Files are written under `data_dir`, or to a temporary folder if `data_dir` cannot be written.
    """
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _create_demo_sites_in(data_dir / "demo")
    except OSError:
        temporary_folder = Path(tempfile.mkdtemp(prefix="hex-site-hub-demo-"))
        return _create_demo_sites_in(temporary_folder)


def _create_demo_sites_in(folder: Path) -> dict[str, dict[str, Any]]:
    folder.mkdir(mode=0o700, exist_ok=True)
    tables = {}
    for kind in BUILT_IN_KINDS:
        table = load_kind(kind).demo(folder)
        tables[kind] = dict(table or {})
    return tables
