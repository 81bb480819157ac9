"""The commands that run a server on stdio or over HTTP: `serve` for the gateway, `drafts`, and `site` for one site."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption

if TYPE_CHECKING:
    from socket import socket

    from sitehub_core.serving.settings import HttpSettings
    from sitehub_gateway.config import Config


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class HttpOptions:
    """The options for serving over HTTP."""

    http: FlagOption = False
    """Serve over HTTP, at /mcp (streamable HTTP) and /sse, instead of on stdio."""
    host: str | None = None
    """The address to listen on. Default: 127.0.0.1."""
    port: int | None = None
    """The port to listen on. Default: 8090."""
    allow_anonymous: FlagOption = False
    """Serve other machines, directly or through a proxy, although no API key is set."""

    def reject_if_unused(self) -> None:
        """Raise `ConfigError` if an option such as `--port` is given without `--http`."""
        overrides = self._overrides()
        if overrides and not self.http:
            option = next(iter(overrides)).replace("_", "-")
            raise ConfigError(f"--{option} is for HTTP; add --http")

    def open_port(self, config: "Config") -> "tuple[socket, HttpSettings]":
        """Start listening, and return the socket and the `[http]` settings with these options applied."""
        from sitehub_core.serving.http.listener import listen

        settings = config.hub.http.model_copy(update=self._overrides())
        listener = listen(settings, config.hub.effective_auth)
        return listener, settings

    def _overrides(self) -> dict[str, object]:
        """Return the `[http]` settings that were given on the command line, by name."""
        overrides: dict[str, object] = {}
        if self.host is not None:
            overrides["host"] = self.host
        if self.port is not None:
            overrides["port"] = self.port
        if self.allow_anonymous:
            overrides["allow_anonymous"] = True
        return overrides


_DEFAULT_HTTP_OPTIONS = HttpOptions()


def serve(
    *, http_options: HttpOptions = _DEFAULT_HTTP_OPTIONS, options: ConfigOptions = DEFAULT_CONFIG_OPTIONS
) -> None:
    """Run the gateway, the MCP server for all your sites: on stdio, for a client to start, or over HTTP."""
    config = options.load()
    http_options.reject_if_unused()
    if http_options.http:
        listener, http_settings = http_options.open_port(config)

        from sitehub_gateway.cli.http_server import serve_gateway

        serve_gateway(listener, http_settings, config)
    else:
        from sitehub_core.serving.stdio import serve_stdio
        from sitehub_gateway.hub import Hub
        from sitehub_gateway.server import build_gateway

        serve_stdio(build_gateway(Hub.of(config)))


def drafts(
    *, http_options: HttpOptions = _DEFAULT_HTTP_OPTIONS, options: ConfigOptions = DEFAULT_CONFIG_OPTIONS
) -> None:
    """Run the MCP server with which an assistant drafts posts, answers and newsletters for you to review."""
    config = options.load(own_tools=True)
    config.require_site_for_drafts()
    http_options.reject_if_unused()
    if http_options.http:
        listener, http_settings = http_options.open_port(config)

        from sitehub_gateway.cli.http_server import serve_drafts

        serve_drafts(listener, http_settings, config)
    else:
        from sitehub_core.serving.stdio import serve_stdio
        from sitehub_gateway.drafting import build_drafts_server
        from sitehub_gateway.hub import Hub

        serve_stdio(build_drafts_server(Hub.of(config)))


def site(
    code: str,
    /,
    *,
    http_options: HttpOptions = _DEFAULT_HTTP_OPTIONS,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Run one site's own MCP server, to debug the site or to serve it from another machine.

    Parameters
    ----------
    code
        The site's code, such as blog.
    """
    from sitehub_core.serving.logs import configure_logging
    from sitehub_gateway.clients.factory import config_from_parent, open_site

    # A gateway that starts this command as its child process hands over its own settings.
    parent_config = config_from_parent()
    if parent_config:
        config = parent_config
        configure_logging(config.hub.log_level, as_json=config.hub.log_format == "json")
    else:
        config = options.load(code, own_tools=True)
    only_site = next(iter(config.sites.values()))
    local_site = open_site(config, only_site)

    http_options.reject_if_unused()
    if http_options.http:
        listener, http_settings = http_options.open_port(config)

        from sitehub_gateway.cli.http_server import serve_site

        serve_site(listener, http_settings, config, local_site)
    elif parent_config:
        from sitehub_core.serving.site_server import build_site_server
        from sitehub_core.serving.stdio import serve_stdio

        serve_stdio(build_site_server(local_site))
    else:
        from sitehub_core.serving.own_server import build_own_server
        from sitehub_gateway.drafting import own_draft_tools

        build_own_server(local_site, own_draft_tools(config, local_site)).serve_on_stdio()
