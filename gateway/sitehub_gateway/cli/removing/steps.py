"""The steps of `remove`, in order: find the site, take it out of the settings file, and delete its index."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_gateway.cli.listing import list_sites
from sitehub_gateway.cli.output.plain import print_lines, print_to_stderr
from sitehub_gateway.cli.removing.indexes import IndexRemoval, delete_indexes
from sitehub_gateway.cli.removing.leftovers import leftover_warnings
from sitehub_gateway.cli.settings_file import SettingsFile
from sitehub_gateway.config import Config, HubSettings
from sitehub_gateway.config.file import find_config_file
from sitehub_gateway.config.interpolation import expand_variables
from sitehub_gateway.config.loading import load_hub_settings
from sitehub_gateway.config.variables import site_variables


def remove_site(typed_code: str, config_option: Path | None) -> None:
    """Take a site out of the settings file, delete its index, and say what was done and what is left to do."""
    file = SettingsFile(config_option)
    old_settings = file.read()
    code = _code_in_file(typed_code, old_settings.get("sites", {}), config_option)
    # A gateway marks its indexes with the path as it was given, which may hold `..`.
    path_as_given = find_config_file(config_option)
    if path_as_given is None or path_as_given.is_dir():
        path_as_given = file.path
    hub = _load_index_settings(old_settings, path_as_given.parent)

    backup = file.remove(code)
    print_lines(f"Removed {code} from {file.path}", f"The file as it was is in {backup}")
    removal = delete_indexes(hub, code, path_as_given)
    _print_removal(removal)
    drafts = Config(hub, {}, file.path.parent, file.path).drafts_dir / code
    if drafts.is_dir():
        print_lines(f"Its drafts are still in {drafts}")

    new_settings = file.read()
    if not new_settings.get("sites"):
        print_lines("The file has no sites now. `hex-site-hub add` adds one.")
    print_lines("Restart your AI client, or any running hub: until then it still serves the site.")
    sys.stdout.flush()
    for warning in leftover_warnings(code, new_settings):
        print_to_stderr(f"warning: {warning}")
    if removal.failed:
        folders = " and ".join(map(str, removal.failed))
        raise HubError(f"{folders} could not be deleted; stop any hub that is running, and delete it by hand")


def _code_in_file(typed_code: str, sites: Mapping[str, Any], config_option: Path | None) -> str:
    """Return a site's code as the settings file spells it. Raise `ConfigError` if the file has no such site."""
    if typed_code in sites:
        return typed_code
    for code in sites:
        if code.lower() == typed_code.lower():
            return code

    site_list = list_sites(config_option, demo=False)
    for code in site_list.sites:
        if code.lower() == typed_code.lower():
            names = [variable.name for variable in site_variables(code, with_shortcuts=not sites)]
            raise ConfigError(f"{code} comes from the environment, not from a file; unset {', '.join(names)}")
    if not site_list.file:
        raise ConfigError("there is no hub.toml here or in your config folder; pass --config FILE")
    if not sites:
        raise ConfigError(f"{site_list.file} has no sites; for another file, pass --config FILE")
    # The user's text is not repeated: it may be the site's DSN.
    raise ConfigError(f"no site has that code; the sites in {site_list.file} are {', '.join(sites)}")


def _load_index_settings(settings: Mapping[str, Any], base_dir: Path) -> HubSettings:
    """Load only the settings that say where the indexes are, so that a mistake in another does not stop `remove`."""
    needed = {key: value for key, value in settings.items() if key in ("data_dir", "sites")}
    return load_hub_settings(expand_variables(needed), base_dir, demo=False)


def _print_removal(removal: IndexRemoval) -> None:
    for folder in removal.deleted:
        print_lines(f"Deleted {folder}")
    for folder in removal.shared:
        print_lines(f"Kept {folder}, which another site or settings file has used too")
    if not removal.deleted and not removal.shared and not removal.failed:
        print_lines("No index of it was found.")
