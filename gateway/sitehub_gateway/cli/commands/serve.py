"""`serve` and `site`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag

if TYPE_CHECKING:
    from socket import socket

    from sitehub_core.serving.settings import HttpSettings
    from sitehub_gateway.config import Config


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class HttpOptions:
    """The options for serving over HTTP."""

    http: Flag = False
    """Serve /mcp (streamable HTTP) and /sse, in place of stdio."""
    host: str | None = None
    """The address to listen on. Default: 127.0.0.1."""
    port: int | None = None
    """The port to listen on. Default: 8090."""
    allow_anonymous: Flag = False
    """Serve beyond loopback, or behind a proxy, although no key is set."""

    def open(self, config: "Config") -> "tuple[socket, HttpSettings] | None":
        """The open port and its settings, or None for stdio."""
        options = {"host": self.host, "port": self.port, "allow_anonymous": self.allow_anonymous or None}
        given = {name: value for name, value in options.items() if value is not None}
        if not self.http:
            if given:
                raise ConfigError(f"--{next(iter(given)).replace('_', '-')} is for HTTP; add --http")
            return None

        from sitehub_core.serving.http.listener import listen

        http = config.hub.http.model_copy(update=given)
        return listen(http, config.hub.all_auth), http


STDIO = HttpOptions()


def serve(*, listening: HttpOptions = STDIO, options: ConfigOptions = DEFAULTS) -> None:
    """Run the gateway: on stdio, for a client to start, or over HTTP."""
    config = options.load()
    if opened := listening.open(config):
        from sitehub_gateway.cli.http_server import serve_gateway

        serve_gateway(*opened, config)

    from sitehub_core.serving.stdio import serve_stdio
    from sitehub_gateway.hub import Hub
    from sitehub_gateway.server import build_gateway

    serve_stdio(build_gateway(Hub.of(config)))


def site(code: str, /, *, listening: HttpOptions = STDIO, options: ConfigOptions = DEFAULTS) -> None:
    """Run one site's own server, to debug it or to serve it from another machine.

    Parameters
    ----------
    code
        The site's code, such as blog.
    """
    from sitehub_core.serving.logs import configure_logging
    from sitehub_gateway.clients.factory import config_from_parent, open_site

    if inherited := config_from_parent():
        configure_logging(inherited.hub.log_level, as_json=inherited.hub.log_format == "json")
    config = inherited or options.load(code, own_tools=True)
    local_site = open_site(config, next(iter(config.sites.values())))
    if opened := listening.open(config):
        from sitehub_gateway.cli.http_server import serve_site

        serve_site(*opened, config, local_site)

    from sitehub_core.serving.site_server import build_site_server
    from sitehub_core.serving.stdio import serve_stdio

    serve_stdio(build_site_server(local_site, own_tools=not inherited))
