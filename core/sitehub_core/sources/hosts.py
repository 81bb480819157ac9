"""The rule for whether a URL is on a site's own host. Crawls, link checks, pictures and redirects all use it."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

import ada_url

from sitehub_core.model.settings import is_web_address

DEFAULT_PORTS = {"http": 80, "https": 443}


class WebHost(NamedTuple):
    """A web server's host name and port. Two URLs are on the same host if their `WebHost`s are equal.

    The port counts, because another port of the same machine is another service.
    """

    name: str
    """The host name, in lower case and in ASCII (IDNA)."""
    port: int | None
    """The port. It is None for 80 and 443, so that a site is one host over both HTTP and HTTPS."""


def host_of(url: str) -> WebHost | None:
    """Return the host of an http or https URL, or None for any other text."""
    if not is_web_address(url):
        return None
    parts = urlsplit(url)
    name = parts.hostname or ""
    if not name.isascii():
        # Python's own `idna` codec reads `ß` as `ss`, so it would pass a host that the client does not connect to.
        name = ada_url.idna.encode(name).decode()
    if not name:
        return None
    if parts.port in DEFAULT_PORTS.values():
        return WebHost(name, None)
    return WebHost(name, parts.port)


def is_on_host(url: str, site_url: str) -> bool:
    """Return whether `url` has the same host name and port as `site_url`, counting 80 and 443 as one port."""
    host = host_of(url)
    return host is not None and host == host_of(site_url)


def is_loopback(host_name: str) -> bool:
    """Return whether a host name or IP address means this machine, as `localhost` and `::1` do."""
    try:
        return ipaddress.ip_address(host_name).is_loopback
    except ValueError:
        return host_name == "localhost"
