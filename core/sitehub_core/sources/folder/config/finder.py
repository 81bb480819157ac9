"""Finding the configurations in a folder, and reading each again only when it changes."""

import os
from pathlib import Path

from sitehub_core.sources.folder.config.commands import BuildCommand, read_commands
from sitehub_core.sources.folder.config.files import ConfigFiles, Watch
from sitehub_core.sources.folder.config.site import CONFIG_NAMES, SiteConfig, read_site_config


class ConfigFinder:
    """Keeps what each configuration said when it was last read."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, Path, BuildCommand | None], tuple[Watch, SiteConfig]] = {}
        self._known_commands: dict[str, tuple[Watch, list[BuildCommand]]] = {}

    def configs_in(self, folder: str, pages: Path) -> list[SiteConfig]:
        """The configurations that are in this very folder, or that its `package.json` names.

        `pages` is the folder that the hub was given.
        """
        locations = (f"{folder}{os.sep}{name}" for name in CONFIG_NAMES)
        usual = [self._config(location, pages) for location in locations if os.access(location, os.F_OK)]
        commands = self._commands(f"{folder}{os.sep}package.json")
        return usual + [self._config(str(command.config), pages, command) for command in commands]

    def _commands(self, package: str) -> list[BuildCommand]:
        if not os.access(package, os.F_OK):
            return []
        known = self._known_commands.get(package)
        if known and known[0].is_unchanged():
            return known[1]
        watch = Watch()
        watch.add(Path(package))
        commands = read_commands(Path(package))
        if commands is None:  # It may be half saved.
            commands = known[1] if known else []
        self._known_commands[package] = (watch, commands)
        return commands

    def _config(self, location: str, pages: Path, command: BuildCommand | None = None) -> SiteConfig:
        known = self._known.get((location, pages, command))
        if known and known[0].is_unchanged():
            return known[1]
        files = ConfigFiles(Path(location))
        if known and files.is_being_saved:
            return known[1]
        config = read_site_config(files, pages, command)
        self._known[location, pages, command] = (files.watch, config)
        return config
