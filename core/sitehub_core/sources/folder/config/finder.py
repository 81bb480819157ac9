"""Finding the configurations in a folder, and reading each again only when it changes."""

import os
from pathlib import Path

from sitehub_core.sources.folder.config.files import ConfigFiles, Watch
from sitehub_core.sources.folder.config.site import CONFIG_NAMES, SiteConfig, read_site_config


class ConfigFinder:
    """Keeps what each configuration said when it was last read."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, Path], tuple[Watch, SiteConfig]] = {}

    def configs_in(self, folder: str, pages: Path) -> list[SiteConfig]:
        """The configurations that are in this very folder. `pages` is the folder that the hub was given."""
        locations = (f"{folder}{os.sep}{name}" for name in CONFIG_NAMES)
        return [self._config(location, pages) for location in locations if os.access(location, os.F_OK)]

    def _config(self, location: str, pages: Path) -> SiteConfig:
        known = self._known.get((location, pages))
        if known and known[0].is_unchanged():
            return known[1]
        files = ConfigFiles(Path(location))
        if known and files.is_being_saved:
            return known[1]
        config = read_site_config(files, pages)
        self._known[location, pages] = (files.watch, config)
        return config
