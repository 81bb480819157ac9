"""Serving the gateway, the drafts server, or one site's own server, over HTTP."""

import logging
import socket
from typing import NoReturn

from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.serving.caller import AllowedSites
from sitehub_core.serving.http.endpoints import Endpoints
from sitehub_core.serving.http.runner import serve_http
from sitehub_core.serving.settings import AuthSettings, HttpSettings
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
    """Serve the gateway over HTTP until a signal ends the process.

    If an API key is limited to some sites, its requests go to a separate MCP server that has only those sites. So no
    schema, prompt or error can reveal the other sites.
    """
    hub = Hub.of(config)

    def build_endpoints(sites: AllowedSites) -> Endpoints | None:
        if sites is None:
            return Endpoints(build_gateway(hub), hub.health, build_research(hub))
        _warn_of_unknown_sites(sites, config)
        limited_hub = hub.only(sites)
        if not limited_hub.sites:
            return None
        gateway = build_gateway(limited_hub, runs_hub=False)
        return Endpoints(gateway, limited_hub.health, build_research(limited_hub))

    auth = _auth_with_default_rate(config, _GATEWAY_RATE_PER_MINUTE)
    serve_http(listener, build_endpoints, http, auth)


def serve_drafts(listener: socket.socket, http: HttpSettings, config: Config) -> NoReturn:
    """Serve the drafts server over HTTP until a signal ends the process. A key sees only its own sites."""
    from sitehub_gateway.drafting import build_drafts_server

    hub = Hub.of(config)

    def build_endpoints(sites: AllowedSites) -> Endpoints | None:
        if sites is None:
            return Endpoints(build_drafts_server(hub), hub.health)
        _warn_of_unknown_sites(sites, config)
        limited_hub = hub.only(sites)
        if not any(site.config.draft_kind for site in limited_hub.sites.values()):
            return None
        return Endpoints(build_drafts_server(limited_hub, runs_hub=False), limited_hub.health)

    auth = _auth_with_default_rate(config, _GATEWAY_RATE_PER_MINUTE)
    serve_http(listener, build_endpoints, http, auth)


def serve_site(listener: socket.socket, http: HttpSettings, config: Config, site: Site) -> NoReturn:
    """Serve one site's own MCP server over HTTP until a signal ends the process."""
    from sitehub_core.serving.own_server import build_own_server
    from sitehub_gateway.drafting import own_draft_tools

    async def health() -> dict[str, SiteStatus]:
        status = await SiteTools(site).status(CallMeta())
        return {site.code: status}

    endpoints = Endpoints(build_own_server(site, own_draft_tools(config, site)), health)

    def endpoints_if_allowed(sites: AllowedSites) -> Endpoints | None:
        is_allowed = sites is None or site.code.lower() in sites
        return endpoints if is_allowed else None

    auth = _auth_with_default_rate(config, _SITE_RATE_PER_MINUTE)
    serve_http(listener, endpoints_if_allowed, http, auth)


def _warn_of_unknown_sites(key_sites: frozenset[str], config: Config) -> None:
    """Log a warning for each site code in an API key's `sites` list that is not a configured site."""
    configured_codes = {code.lower() for code in config.hub.sites}
    for code in sorted(key_sites - configured_codes):
        logger.warning("auth: a key is limited to %r, but no site is called that; check its sites", code)


def _auth_with_default_rate(config: Config, default_rate: int) -> AuthSettings:
    """Return the authentication settings, with `default_rate` as the rate limit unless the owner has set one."""
    auth = config.hub.effective_auth
    if auth.rate_per_minute is not None:
        return auth
    return auth.model_copy(update={"rate_per_minute": default_rate})
