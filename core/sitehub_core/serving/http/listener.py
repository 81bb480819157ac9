"""Opening the port. This comes before any slow import, so that a mistake is reported at once."""

import errno
import os
import socket

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.serving.settings import AuthSettings, HttpSettings, host_name, is_loopback

_BACKLOG = 2048
_HOW_TO_ALLOW = "add a key (`hex-site-hub key new NAME`, or HUB_API_KEYS), or pass --allow-anonymous"


def listen(http: HttpSettings, auth: AuthSettings) -> socket.socket:
    if not 0 <= http.port <= 65535:
        raise ConfigError(f"--port: {http.port} is not a port; choose one up to 65535")
    try:
        found = socket.getaddrinfo(http.host.strip("[]"), http.port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise ConfigError(_bad_host(http.host)) from None
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    _refuse_open_access(str(address[0]), http, auth)
    try:
        dual = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
        bound = socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=dual)
    except OSError as error:
        if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            raise ConfigError(_bad_host(http.host)) from None
        reason = os.strerror(error.errno or 0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({reason})"
        raise HubError(f"port {http.port} on {http.host} {cause}; choose another with --port") from None
    # asyncio turns Nagle's algorithm off only when the protocol is named. With it on, a reply waits 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _bad_host(host: str) -> str:
    return f"--host: {host!r} is not an address of this machine; use 127.0.0.1, or 0.0.0.0 for all of them"


def _refuse_open_access(address: str, http: HttpSettings, auth: AuthSettings) -> None:
    if auth.keys or auth.oauth:
        return
    public_host = host_name(http.public_url)
    if public_host and not is_loopback(public_host) and not http.allows_anonymous_proxies:
        raise _open_to_anyone(f"{public_host} (http.public_url)", http.how_to_allow_proxies)
    if http.allow_anonymous:
        return
    if not is_loopback(address):
        raise _open_to_anyone(address, _HOW_TO_ALLOW)
    if http.allowed_hosts:
        raise _open_to_anyone(f"{http.allowed_hosts[0]} (http.allowed_hosts)", _HOW_TO_ALLOW)


def _open_to_anyone(place: str, next_step: str) -> ConfigError:
    return ConfigError(
        f"anyone who reaches {place} could read every site, since no authentication is set; {next_step}"
    )
