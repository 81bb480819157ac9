"""Finding kinds of site, ours and other packages', through their entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.source import BaseSource

ENTRY_POINT_GROUP = "hex_site_hub.sites"


@cache
def installed_kinds() -> dict[str, EntryPoint]:
    """Return the entry point of every installed kind, by name, without importing any."""
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def load_kind(name: str) -> type[BaseSource[Any]]:
    """Import a kind's source class. A package that fails to import gives a `ConfigError`."""
    try:
        source_class: type[BaseSource[Any]] = installed_kinds()[name].load()
    except Exception as error:
        raise ConfigError(f"the kind {name!r} cannot be loaded ({error}); reinstall its package") from error
    return source_class
