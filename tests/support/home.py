"""A user who has nothing set up: an empty home folder, and none of the hub's variables."""

import os

import platformdirs

from sitehub_gateway.config.shortcuts import SITE_VARIABLES, STORAGE_VARIABLES

_PREFIXES = ("HUB_", "XDG_", "REDIS_URL", "CLAUDE_", "CODEX_", "COPILOT_", "FORCE_COLOR")
_FOLDERS = {
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "WIN_PD_OVERRIDE_APPDATA": "AppData/Roaming",
    "WIN_PD_OVERRIDE_LOCAL_APPDATA": "AppData/Local",
    "HOME": "",
    "USERPROFILE": "",
}


def move_home(monkeypatch, folder):
    """Makes `folder` the working directory, with the home folder in it. Returns that."""
    shortcuts = {name for names in (*SITE_VARIABLES.values(), STORAGE_VARIABLES) for name in names.values()}
    for name in list(os.environ):
        if name in shortcuts or name.startswith(_PREFIXES):
            monkeypatch.delenv(name)
    home = folder / "home"
    home.mkdir()
    for name, place in _FOLDERS.items():
        monkeypatch.setenv(name, str(home / place))
    monkeypatch.chdir(folder)
    return home


def user_config_file():
    return platformdirs.user_config_path("hex-site-hub", appauthor=False) / "hub.toml"
