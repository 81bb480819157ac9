"""Find the installed kinds of site (blog, forum and so on), built-in or third-party, through Python entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.source import BaseSource

ENTRY_POINT_GROUP = "hex_site_hub.sites"


@cache
def installed_kinds() -> dict[str, EntryPoint]:
    """Return the entry point of every installed kind of site, by name, without importing any of them."""
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def load_kind(name: str) -> type[BaseSource[Any]]:
    """Import the `BaseSource` subclass that implements a kind of site. Raise `ConfigError` if the import fails."""
    try:
        source_class: type[BaseSource[Any]] = installed_kinds()[name].load()
    except Exception as error:
        raise ConfigError(f"the kind {name!r} cannot be loaded ({error}); reinstall its package") from error
    return source_class
