"""Detecting loops between hubs that are configured to use each other as sites.

Each call carries a route: the ids of the hubs that it has passed through. A hub refuses a call whose route already has
the hub's own id.

A hub may also start another hub as a child process. The child is told the ids of its ancestors, and if its own id is
among them, it starts no outside server of its own.
"""

import hashlib
import os
import platform
from itertools import pairwise
from pathlib import PurePath

from sitehub_gateway.config import Config
from sitehub_gateway.config.outside import OutsideSettings

LOOP = 'a loop between hubs: the call came back to a hub that it had passed; remove a kind = "mcp" site from the circle'
_MAX_ROUTE_LENGTH = 8
_ANCESTORS_VARIABLE = "HEX_SITE_HUB_ROUTE"


def hub_id(config: Config) -> str:
    """Return a hash that identifies this hub. It is the same in every process on this machine with this config.

    Other servers see the hash, so no DSN goes into it.
    """
    outside_servers = []
    for code, site in config.sites.items():
        if isinstance(site.settings, OutsideSettings):
            url = site.settings.url.get_secret_value() if site.settings.url else None
            outside_servers.append((code, site.settings.command, url))
    config_file = os.path.realpath(config.file) if config.file else None
    identity = (platform.node(), config_file, list(config.sites), outside_servers)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


def has_looped(config: Config, route: tuple[str, ...]) -> bool:
    """Return whether a call has already passed through this hub, or through too many hubs."""
    return hub_id(config) in route or len(route) >= _MAX_ROUTE_LENGTH


def ancestry_variables(own_id: str) -> dict[str, str] | None:
    """Return the environment variables that give a child process the ids of this hub and of the hubs above it.

    Return None if this hub is its own ancestor or has too many ancestors. The child must then not be started.
    """
    ancestors = os.environ.get(_ANCESTORS_VARIABLE, "").split()
    if own_id in ancestors or len(ancestors) >= _MAX_ROUTE_LENGTH:
        return None
    return {_ANCESTORS_VARIABLE: " ".join([*ancestors, own_id])}


def may_be_wrapped_hub(settings: OutsideSettings) -> bool:
    """Return whether an outside server's command may start another hub through a wrapper, such as ssh.

    A wrapper may drop the environment variables that tell a hub its ancestors, so that hub cannot see a loop at
    start-up.
    """
    program, *arguments = settings.command
    runs_hub_program = PurePath(program).stem == "hex-site-hub"
    runs_hub_module = ("-m", "sitehub_gateway") in pairwise(arguments[:3])
    if runs_hub_program or runs_hub_module:
        return False
    return not settings.search or settings.search.tool in ("search_all", "search_content")
