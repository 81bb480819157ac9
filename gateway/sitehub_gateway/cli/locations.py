"""Adding a site's local path to an error message. A command may show that path, but a tool's reply must not."""

from pathlib import Path

from pydantic import SecretStr

from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_gateway.config import SiteConfig


def with_local_path(problem: str, site: SiteConfig) -> str:
    """Return an error message with "(the path is …)" added, if the site reads a file or folder on this machine."""
    path = _local_path(site)
    if path is None:
        return problem
    return f"{problem} (the path is {path})"


def _local_path(site: SiteConfig) -> Path | None:
    """Return the folder, the file or the SQLite database that a site reads on this machine, if it reads one."""
    dsn = getattr(site.settings, "dsn", None)
    if isinstance(dsn, SecretStr) and dsn.get_secret_value().startswith("sqlite:"):
        return Path(parse_dsn(dsn.get_secret_value()).database)
    path = getattr(site.settings, "path", None)
    if isinstance(path, Path):
        return path
    return None
