"""The gateway, or one site, over HTTP. A key that is limited to some sites gets a server that has no others."""

import logging
import socket
from typing import NoReturn

from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.serving.caller import Sites
from sitehub_core.serving.http.app import Endpoints, serve_http
from sitehub_core.serving.settings import AuthSettings, HttpSettings
from sitehub_core.serving.site_server import build_site_server
from sitehub_core.site.site import Site
from sitehub_core.site.tools import SiteTools
from sitehub_gateway.config import Config
from sitehub_gateway.hub import Hub
from sitehub_gateway.research import build_research
from sitehub_gateway.server import build_gateway

logger = logging.getLogger(__name__)

_GATEWAY_RATE_PER_MINUTE = 1200
# A gateway sends all of its callers' requests with one token.
_SITE_RATE_PER_MINUTE = 60_000


def serve_gateway(listener: socket.socket, http: HttpSettings, config: Config) -> NoReturn:
    hub = Hub.of(config)

    def endpoints_for(sites: Sites) -> Endpoints | None:
        if sites is None:
            return Endpoints(build_gateway(hub), hub.health, build_research(hub))
        for code in sorted(sites - {code.lower() for code in config.hub.sites}):
            logger.warning("auth: a key is limited to %r, but no site is called that; check its sites", code)
        part = hub.only(sites)
        if not part.sites:
            return None
        return Endpoints(build_gateway(part, runs_hub=False), part.health, build_research(part))

    serve_http(listener, endpoints_for, http, _auth(config, _GATEWAY_RATE_PER_MINUTE))


def serve_site(listener: socket.socket, http: HttpSettings, config: Config, site: Site) -> NoReturn:
    async def health() -> dict[str, SiteStatus]:
        return {site.code: await SiteTools(site).status(CallMeta())}

    endpoints = Endpoints(build_site_server(site, own_tools=True), health)

    def endpoints_for(sites: Sites) -> Endpoints | None:
        return endpoints if sites is None or site.code.lower() in sites else None

    serve_http(listener, endpoints_for, http, _auth(config, _SITE_RATE_PER_MINUTE))


def _auth(config: Config, default_rate: int) -> AuthSettings:
    auth = config.hub.all_auth
    return auth.model_copy(update={"rate_per_minute": default_rate}) if auth.rate_per_minute is None else auth
