"""Where a site's content is. Commands may say so, where a tool's reply must not."""

from pathlib import Path

from pydantic import SecretStr

from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_gateway.config import SiteConfig


def local_path(site: SiteConfig) -> Path | None:
    """The folder or the file that the site reads on this machine."""
    path, dsn = getattr(site.settings, "path", None), getattr(site.settings, "dsn", None)
    if isinstance(dsn, SecretStr) and dsn.get_secret_value().startswith("sqlite:"):
        return Path(parse_dsn(dsn.get_secret_value()).database)
    return path if isinstance(path, Path) else None


def with_unread_path(problem: str, site: SiteConfig) -> str:
    path = local_path(site)
    return f"{problem} (the path is {path})" if path else problem
