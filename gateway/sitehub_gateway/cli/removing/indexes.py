"""Deleting a removed site's indexes, and its copies of fetched pages, from `data_dir`.

Each site that uses such a folder leaves a marker file in it. So the folders are found even if the site's settings no
longer load or have changed, and a folder that another site uses too is recognised.
"""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from sitehub_core.index.cleanup import hub_folders
from sitehub_core.index.store import OWNER_PREFIX, owner_id
from sitehub_core.model.errors import ConfigError
from sitehub_gateway.cli.adding.preview import folders_of
from sitehub_gateway.config import HubSettings
from sitehub_gateway.config.loading import load_site_config


@dataclass(slots=True)
class IndexRemoval:
    """What became of each of a site's folders."""

    deleted: list[Path] = field(default_factory=list)
    shared: list[Path] = field(default_factory=list)
    """The folders that were kept because another site has used them too."""
    failed: list[Path] = field(default_factory=list)


def delete_indexes(hub: HubSettings, code: str, file: Path) -> IndexRemoval:
    """Delete the folders that only this site of this settings file has used."""
    own_markers = _marker_names(file, code)
    current_folders = _current_folders(hub, code, file.parent)
    removal = IndexRemoval()
    for folder in hub_folders(hub.data_dir):
        markers = {marker.name for marker in folder.glob(f"{OWNER_PREFIX}*")}
        if folder not in current_folders and not markers & own_markers:
            continue
        try:
            if markers - own_markers:
                _delete_markers(folder, own_markers)
                removal.shared.append(folder)
            else:
                shutil.rmtree(folder)
                removal.deleted.append(folder)
        except OSError:
            removal.failed.append(folder)
    return removal


def _marker_names(file: Path, code: str) -> set[str]:
    """Return the names that a site's marker file may have, one for each way to spell the settings file's path."""
    spellings = {str(file), os.path.abspath(file), os.path.realpath(file)}
    return {OWNER_PREFIX + owner_id(spelling, code) for spelling in spellings}


def _current_folders(hub: HubSettings, code: str, base_dir: Path) -> list[Path]:
    """Return the folders that a site's present settings name, or none if those settings do not load."""
    try:
        site = load_site_config(code, hub.sites[code], base_dir)
        return folders_of(site, hub.data_dir)
    except ConfigError:
        return []


def _delete_markers(folder: Path, names: Collection[str]) -> None:
    """Withdraw a site's claim to a shared folder, so that removing its last user deletes the folder."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
