"""Finding the site generators' configurations in a folder, and reading each again only when it changes."""

import os
from pathlib import Path
from typing import NamedTuple

from sitehub_core.sources.folder.config.files import ConfigFiles
from sitehub_core.sources.folder.config.generators import CONFIG_NAMES, read_generator_config
from sitehub_core.sources.folder.config.model import GeneratorConfig
from sitehub_core.sources.folder.config.package_json import BuildCommand, read_build_commands
from sitehub_core.sources.folder.config.watch import FileWatch


class _ConfigKey(NamedTuple):
    """The arguments with which a configuration was read, as the key of a cache."""

    location: str
    hub_folder: Path
    command: BuildCommand | None


class _CachedConfig(NamedTuple):
    """A cached generator configuration, with a `watch` that tells whether its files have changed since."""

    config: GeneratorConfig
    watch: FileWatch


class _CachedCommands(NamedTuple):
    """The cached build commands of a `package.json`, with a `watch` that tells whether the file has changed since."""

    commands: list[BuildCommand]
    watch: FileWatch


class ConfigFinder:
    """Finds the site generators' configurations in folders, and caches each until its files change."""

    def __init__(self) -> None:
        self._configs: dict[_ConfigKey, _CachedConfig] = {}
        self._commands: dict[str, _CachedCommands] = {}

    def configs_in(self, folder: str, hub_folder: Path) -> list[GeneratorConfig]:
        """Return the configurations that are directly in `folder`, or that a script in its `package.json` names.

        `hub_folder` is the folder of pages that the hub serves.
        """
        configs = []
        for name in CONFIG_NAMES:
            location = f"{folder}{os.sep}{name}"
            if os.access(location, os.F_OK):
                configs.append(self._load_config(location, hub_folder))
        for command in self._load_commands(f"{folder}{os.sep}package.json"):
            configs.append(self._load_config(str(command.config_file), hub_folder, command))
        return configs

    def _load_commands(self, package_file: str) -> list[BuildCommand]:
        """Return the build commands of a `package.json`, from the cache if the file is unchanged."""
        if not os.access(package_file, os.F_OK):
            return []
        cached = self._commands.get(package_file)
        if cached and cached.watch.is_unchanged():
            return cached.commands

        watch = FileWatch()
        watch.add(Path(package_file))
        commands = read_build_commands(Path(package_file))
        if commands is None:  # The file may be half saved.
            commands = cached.commands if cached else []
        self._commands[package_file] = _CachedCommands(commands, watch)
        return commands

    def _load_config(
        self, location: str, hub_folder: Path, command: BuildCommand | None = None
    ) -> GeneratorConfig:
        """Return the configuration at `location`, from the cache if its files are unchanged.

        The cache is also used while an editor is in the middle of saving one of the files.
        """
        key = _ConfigKey(location, hub_folder, command)
        cached = self._configs.get(key)
        if cached and cached.watch.is_unchanged():
            return cached.config

        files = ConfigFiles(Path(location))
        if cached and files.is_being_saved:
            return cached.config
        config = read_generator_config(files, hub_folder, command)
        self._configs[key] = _CachedConfig(config, files.watch)
        return config
