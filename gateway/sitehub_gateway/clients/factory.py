"""Building the objects through which the gateway calls a site, and the `Site` itself if it runs in this process."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

from sitehub_core.index.freshness import shared_epoch
from sitehub_core.model.errors import ConfigError
from sitehub_core.site.site import Site, SiteOptions
from sitehub_gateway.clients import transports
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.clients.connection import Connection, LazyProcessConnection
from sitehub_gateway.clients.errors import ClientError
from sitehub_gateway.clients.loops import LOOP, ancestry_variables, hub_id, may_be_wrapped_hub
from sitehub_gateway.clients.site import SiteClient, SiteServerClient
from sitehub_gateway.config import Config, HubSettings, RemoteSettings, SiteConfig
from sitehub_gateway.config.loading import load_site_config
from sitehub_gateway.config.outside import OutsideSettings

# Settings hold passwords, so a child gets them in its environment. Other users can read a command line.
_HANDOVER_VARIABLE = "HEX_SITE_HUB_CHILD"
_SETTINGS_FOR_CHILD = {"data_dir", "max_stale_s", "synonyms", "log_level", "log_format"}


def build_breaker(config: Config, site: SiteConfig) -> CircuitBreaker:
    """Return a circuit breaker around the client and the connection that a site's settings call for."""
    settings = site.settings
    if isinstance(settings, OutsideSettings):
        return _outside_breaker(config, site, settings)

    if isinstance(settings, RemoteSettings):
        connection = Connection(transports.by_url(settings.url, settings.token, settings.headers))
        client = SiteServerClient(connection, lambda: None)  # Its index's epoch cannot be read from here.
        return CircuitBreaker(site, connection, client, in_memory=False)

    if settings.transport == "stdio":
        command, environment = child_command(config, site)
        dial = transports.child_process(command, environment, is_site_server=True)
        connection = Connection(dial, is_process=True)
        client = SiteServerClient(connection, partial(shared_epoch, config.hub.data_dir, settings))
        return CircuitBreaker(site, connection, client, in_memory=False)

    local_site = open_site(config, site)
    connection = Connection(transports.in_memory(local_site))
    client = SiteServerClient(connection, local_site.epoch)
    return CircuitBreaker(site, connection, client, in_memory=True)


def _outside_breaker(config: Config, site: SiteConfig, settings: OutsideSettings) -> CircuitBreaker:
    from sitehub_gateway.clients.outside.client import OutsideClient
    from sitehub_gateway.clients.outside.hub_client import HubClient
    from sitehub_gateway.clients.outside.redaction import Redactor
    from sitehub_gateway.clients.outside.server import OutsideServer

    own_id = hub_id(config)
    connection = _outside_connection(config, settings, own_id)
    server = OutsideServer(connection, Redactor(settings), own_id)
    client: SiteClient = HubClient(server)
    if settings.search:
        client = OutsideClient(server, settings, settings.search)
    return CircuitBreaker(site, connection, client, in_memory=False)


def _outside_connection(config: Config, settings: OutsideSettings, own_id: str) -> Connection:
    if settings.url:
        return Connection(transports.by_url(settings.url, settings.token, settings.headers))
    ancestry = ancestry_variables(own_id)
    if ancestry is None:
        return Connection(_refuse_to_start)

    # The SDK adds only a few harmless variables to these, such as PATH and HOME.
    environment = {name: value.get_secret_value() for name, value in settings.env.items()}
    dial = transports.child_process(settings.command, environment | ancestry, config.base_dir)
    if may_be_wrapped_hub(settings):
        # The first call's route shows a loop before the next process in the loop can start.
        return LazyProcessConnection(dial)
    return Connection(dial, is_process=True)


def _refuse_to_start() -> NoReturn:
    raise ClientError(LOOP)


def open_site(config: Config, site: SiteConfig) -> Site:
    """Return the `Site` for a site that runs on this machine. Raises `ConfigError` for any other."""
    if not site.source_class:
        raise ConfigError(f"sites.{site.code}: this site runs elsewhere, so run the command there")
    config_location = str(config.file or config.base_dir)
    options = SiteOptions(config.hub.data_dir, config.hub.max_stale_s, config.hub.synonyms, config_location)
    return Site(site.code, site.source_class(site.settings), options)


def child_command(config: Config, site: SiteConfig) -> tuple[list[str], dict[str, str]]:
    """Return the command line and the environment that run a site's own server as a child process."""
    hub_table = config.hub.model_dump(mode="json", include=_SETTINGS_FOR_CHILD)
    handover = json.dumps([hub_table, site.code, site.table, config.base_dir, config.file], default=str)
    command = [sys.executable, "-P", "-m", "sitehub_gateway", "site", site.code]
    return command, {**os.environ, _HANDOVER_VARIABLE: handover}


def config_from_parent() -> Config | None:
    """Return the settings that a gateway handed to this process, or None if no gateway started it."""
    handover = os.environ.pop(_HANDOVER_VARIABLE, "")
    if not handover:
        return None
    hub_table, code, site_table, base_dir, file = json.loads(handover)
    hub = HubSettings(**hub_table).model_copy(update={"data_dir": Path(hub_table["data_dir"])})
    sites = {code: load_site_config(code, site_table, Path(base_dir))}
    config_file = Path(file) if file else None
    return Config(hub, sites, Path(base_dir), config_file)
