"""Opening the HTTP server's listening socket.

The socket is opened before any slow import, so that a wrong host or port is reported at once.
"""

import errno
import os
import socket
from typing import Any, NamedTuple

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.serving.settings import MAX_PORT, AuthSettings, HttpSettings, host_name
from sitehub_core.sources.hosts import is_loopback

_BACKLOG = 2048
_HOW_TO_ALLOW = "add a key (`hex-site-hub key new NAME`, or HUB_API_KEYS), or pass --allow-anonymous"
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _BindAddress(NamedTuple):
    """A resolved address that a socket can be bound to."""

    family: socket.AddressFamily
    socket_address: tuple[Any, ...]

    @property
    def ip(self) -> str:
        """The IP address, without the port."""
        return str(self.socket_address[0])


def listen(http: HttpSettings, auth: AuthSettings) -> socket.socket:
    """Open a socket that listens on the configured host and port.

    Raises `ConfigError` if the settings would expose the sites with no authentication, unless the owner allows that.
    """
    if not 0 <= http.port <= MAX_PORT:
        raise ConfigError(f"--port: {http.port} is not a port; choose one up to {MAX_PORT}")
    address = _resolve(http)
    if not auth.is_enabled:
        _refuse_open_access(address.ip, http)
    try:
        is_dual_stack = address.family == socket.AF_INET6 and socket.has_dualstack_ipv6()
        bound = socket.create_server(
            address.socket_address, family=address.family, backlog=_BACKLOG, dualstack_ipv6=is_dual_stack
        )
    except OSError as error:
        raise _bind_error(error, http) from None
    # asyncio turns Nagle's algorithm off only when the protocol is named. With it on, a reply waits 40 ms.
    return socket.socket(address.family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())


def local_url(listener: socket.socket) -> str:
    """Return the URL at which this machine reaches a listening socket, such as `http://127.0.0.1:8090`."""
    host, port, *_ = listener.getsockname()
    host = _LOOPBACK_FOR_WILDCARD.get(host, host)
    is_ipv6 = ":" in host
    if is_ipv6:
        host = f"[{host}]"
    return f"http://{host}:{port}"


def _resolve(http: HttpSettings) -> _BindAddress:
    """Resolve the configured host and port, preferring an IPv4 address if the host has several."""
    try:
        entries = socket.getaddrinfo(http.host.strip("[]"), http.port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise _bad_host_error(http.host) from None
    addresses = [_BindAddress(family, socket_address) for family, *_, socket_address in entries]
    for address in addresses:
        if address.family == socket.AF_INET:
            return address
    return addresses[0]


def _refuse_open_access(ip: str, http: HttpSettings) -> None:
    """Raise `ConfigError` if other machines could reach a server with no authentication, unless that is allowed."""
    public_host = host_name(http.public_url)
    has_public_url = bool(public_host) and not is_loopback(public_host)
    if has_public_url and not http.allows_anonymous_proxies:
        raise _open_access_error(f"{public_host} (http.public_url)", http.how_to_allow_proxies)
    if http.allow_anonymous:
        return
    if not is_loopback(ip):
        raise _open_access_error(ip, _HOW_TO_ALLOW)
    if http.allowed_hosts:
        raise _open_access_error(f"{http.allowed_hosts[0]} (http.allowed_hosts)", _HOW_TO_ALLOW)


def _open_access_error(place: str, next_step: str) -> ConfigError:
    return ConfigError(
        f"anyone who reaches {place} could read every site, since no authentication is set; {next_step}"
    )


def _bind_error(error: OSError, http: HttpSettings) -> HubError:
    """Translate a failure to bind the socket into an error that names the option to change."""
    if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
        return _bad_host_error(http.host)
    if error.errno == errno.EADDRINUSE:
        problem = "is in use"
    else:
        reason = os.strerror(error.errno or 0)
        problem = f"cannot be opened ({reason})"
    return HubError(f"port {http.port} on {http.host} {problem}; choose another with --port")


def _bad_host_error(host: str) -> ConfigError:
    return ConfigError(
        f"--host: {host!r} is not an address of this machine; use 127.0.0.1, or 0.0.0.0 for all of them"
    )
