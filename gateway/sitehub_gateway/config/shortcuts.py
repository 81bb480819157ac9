"""Site tables that nobody wrote: from the short environment variables, or for the demo."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sitehub_core.model.kinds import load_kind
from sitehub_gateway.config.overrides import overridden

BUILT_IN_KINDS = ("blog", "docs", "qa", "res", "weekly", "gallery")

SITE_VARIABLES = {
    "blog": {"dsn": "MYSQL_DSN"},
    "docs": {"path": "DOCS_PATH", "base_url": "DOCS_BASE_URL"},
    "qa": {"dsn": "POSTGRES_DSN"},
    "res": {"path": "RES_INDEX"},
    "weekly": {"path": "WEEKLY_PATH", "base_url": "WEEKLY_BASE_URL"},
    "gallery": {"dsn": "MYSQL_DSN"},
}
"""The first of each turns the site on."""

STORAGE_VARIABLES = {
    "endpoint": "OSS_ENDPOINT",
    "bucket": "OSS_BUCKET",
    "key_id": "OSS_ACCESS_KEY_ID",
    "secret": "OSS_ACCESS_KEY_SECRET",
}


def sites_from_environment() -> dict[str, dict[str, Any]]:
    sites = {
        code: _values(variables)
        for code, variables in SITE_VARIABLES.items()
        if next(iter(variables)) in _values(variables)
    }
    storage = _values(STORAGE_VARIABLES)
    for code in sites.keys() & {"res", "gallery"}:
        if _names_a_bucket(code, storage):
            sites[code]["storage"] = dict(storage)
    return sites


def _names_a_bucket(code: str, storage: dict[str, Any]) -> bool:
    """Aliyun's own tools read these variables too, so some of them alone are not meant for us."""
    table = overridden({code: {"storage": storage}})
    for key in (code, "storage"):
        table = table.get(key) if isinstance(table, dict) else None
    return isinstance(table, dict) and {"endpoint", "bucket"} <= table.keys() and "public_base" not in table


def shortcuts_in_use() -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each variable that `sites_from_environment` reads, with the setting that it feeds."""
    for code, table in sites_from_environment().items():
        yield from (
            (name, ("sites", code, key)) for key, name in SITE_VARIABLES[code].items() if key in table
        )
        yield from (
            (STORAGE_VARIABLES[key], ("sites", code, "storage", key)) for key in table.get("storage", ())
        )


def _values(variables: dict[str, str]) -> dict[str, Any]:
    # `set DOCS_PATH="C:\docs" ` on Windows, and Docker's env files, leave the quotes and spaces in.
    values = {key: os.environ.get(name, "").strip() for key, name in variables.items()}
    return {key: re.sub(r"^([\"'])(.*)\1$", r"\2", value) for key, value in values.items() if value}


def demo_sites(data_dir: Path) -> dict[str, dict[str, Any]]:
    def tables(folder: Path) -> dict[str, dict[str, Any]]:
        folder.mkdir(mode=0o700, exist_ok=True)
        return {kind: dict(load_kind(kind).demo(folder) or {}) for kind in BUILT_IN_KINDS}

    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return tables(data_dir / "demo")
    except OSError:
        return tables(Path(tempfile.mkdtemp(prefix="hex-site-hub-demo-")))
