"""Choosing the transport and the client for each configured site, and opening those that run on this machine."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePath
from typing import NoReturn

import anyio
from mcp import Client

from sitehub_core.index.freshness import shared_epoch
from sitehub_core.model.errors import ConfigError
from sitehub_core.site.site import Site, SiteOptions
from sitehub_gateway.clients import transports
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import ClientError
from sitehub_gateway.clients.hub import LOOP, HubClient, child_variables, hub_id
from sitehub_gateway.clients.outside.client import OutsideClient
from sitehub_gateway.clients.outside.replies import Redactor
from sitehub_gateway.clients.outside.server import OutsideServer
from sitehub_gateway.clients.site import SiteServerClient
from sitehub_gateway.config import Config, HubSettings, RemoteSettings, SiteConfig
from sitehub_gateway.config.loading import site_config
from sitehub_gateway.config.outside import OutsideSettings

# The environment, unlike the command line, is hidden from other users, and settings hold passwords.
_HANDOVER_VARIABLE = "HEX_SITE_HUB_CHILD"
_SHARED_SETTINGS = {"data_dir", "max_stale_s", "synonyms", "log_level", "log_format"}


def breaker_for(config: Config, site: SiteConfig) -> CircuitBreaker:
    settings, in_memory = site.settings, False
    if isinstance(settings, OutsideSettings):
        own_id = hub_id(config)
        connection = _outside_connection(config, settings, own_id)
        server = OutsideServer(connection, Redactor(settings), own_id)
        client = OutsideClient(server, settings, settings.search) if settings.search else HubClient(server)
        return CircuitBreaker(site, connection, client, in_memory=False)
    local_epoch: Callable[[], int | None] = lambda: None  # noqa: E731
    if isinstance(settings, RemoteSettings):
        connection = Connection(transports.by_url(settings.url, settings.token, settings.headers))
    elif settings.transport == "stdio":
        dial = transports.child_process(*child_command(config, site), own=True)
        connection = Connection(dial, is_process=True)
        local_epoch = partial(shared_epoch, config.hub.data_dir, settings)
    else:
        opened = open_site(config, site)
        local_epoch = opened.epoch
        connection = Connection(transports.in_memory(opened))
        in_memory = True
    return CircuitBreaker(site, connection, SiteServerClient(connection, local_epoch), in_memory=in_memory)


def _outside_connection(config: Config, settings: OutsideSettings, own_id: str) -> Connection:
    if settings.url:
        return Connection(transports.by_url(settings.url, settings.token, settings.headers))
    if (route := child_variables(own_id)) is None:
        return Connection(_refuse_to_start)
    # The SDK adds only a few harmless variables, such as PATH and HOME.
    environment = {name: value.get_secret_value() for name, value in settings.env.items()} | route
    kind = _OnDemand if _may_hide_a_loop(settings) else Connection
    return kind(transports.child_process(settings.command, environment, config.base_dir), is_process=True)


def _refuse_to_start() -> NoReturn:
    raise ClientError(LOOP)


def _may_hide_a_loop(settings: OutsideSettings) -> bool:
    """A hub behind a wrapper, such as ssh, is not told which hubs started it."""
    program, *arguments = settings.command
    is_direct = PurePath(program).stem == "hex-site-hub" or ("-m", "sitehub_gateway") in pairwise(
        arguments[:3]
    )
    return not is_direct and (not settings.search or settings.search.tool in ("search_all", "search_content"))


class _OnDemand(Connection):
    """Starts its process for the first call, whose route shows a loop before the next process can start."""

    def __init__(self, dial: transports.Dial, *, is_process: bool) -> None:
        super().__init__(dial, is_process=is_process)
        self._asked = anyio.Event()

    async def run(self) -> None:
        await self._asked.wait()
        await super().run()

    async def ready(self) -> Client:
        self._asked.set()
        return await super().ready()


def open_site(config: Config, site: SiteConfig) -> Site:
    if not site.source_class:
        raise ConfigError(f"sites.{site.code}: this site runs elsewhere, so run the command there")
    options = SiteOptions(
        config.hub.data_dir, config.hub.max_stale_s, config.hub.synonyms, str(config.file or config.base_dir)
    )
    return Site(site.code, site.source_class(site.settings), options)


def child_command(config: Config, site: SiteConfig) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment of the site's own process."""
    shared = config.hub.model_dump(mode="json", include=_SHARED_SETTINGS)
    handover = json.dumps([shared, site.code, site.table, config.base_dir, config.file], default=str)
    command = [sys.executable, "-P", "-m", "sitehub_gateway", "site", site.code]
    return command, {**os.environ, _HANDOVER_VARIABLE: handover}


def config_from_parent() -> Config | None:
    """The settings that `child_command` handed over, if a gateway started this process."""
    if not (handover := os.environ.pop(_HANDOVER_VARIABLE, "")):
        return None
    shared, code, table, base_dir, file = json.loads(handover)
    hub = HubSettings(**shared).model_copy(update={"data_dir": Path(shared["data_dir"])})
    return Config(hub, {code: site_config(code, table, Path(base_dir))}, Path(base_dir), file and Path(file))
