"""Keeping a server that has no key from being opened to the world by a proxy in front of it."""

import re

from starlette.requests import Request

from sitehub_core.serving.http.guards import HttpError
from sitehub_core.serving.settings import HttpSettings

# The standard headers, and those of Cloudflare, Envoy, ngrok, Tailscale and the usual CDNs and hosting panels.
_PROXY_HEADER = re.compile(
    r"forwarded|(?:client|real|connecting|remote)-?(?:ip|addr|host)"
    r"|^(?:via|cdn-loop|x-scheme)$|^(?:cf|ngrok|tailscale|x-envoy|x-original)-"
)


def refuse_proxied(request: Request, http: HttpSettings) -> None:
    """Raise `HttpError` if the request shows any sign of having come through a proxy."""
    has_proxy_header = any(_PROXY_HEADER.search(name.replace("_", "-")) for name in request.headers)
    # No MCP client speaks HTTP/1.0. An older nginx that adds no header does, unless it is told otherwise.
    is_from_plain_nginx = request.scope["http_version"] == "1.0"
    if has_proxy_header or is_from_plain_nginx:
        advice = (
            f"this request came through a proxy, and no authentication is set; {http.how_to_allow_proxies}"
        )
        raise HttpError(403, "forbidden", advice)
