"""Chooses the proxy for an outgoing request, from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY.

httpx can read these variables itself, but it sends loopback requests to the proxy, raises ValueError for common
values such as `socks://…` and `[::1]`, and does not tell whether a request that failed went through a proxy.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from sitehub_core.sources.hosts import is_loopback

if TYPE_CHECKING:
    import httpx


class Proxy(NamedTuple):
    """A proxy server, and the environment variable that names it."""

    url: str
    """The proxy's URL. It may hold a password, so messages name `variable` instead."""
    variable: str


def choose_proxy(url: "httpx.URL", proxy_settings: Mapping[str, str]) -> Proxy | None:
    """Return the proxy through which to request a URL, or None to connect directly.

    `proxy_settings` is the result of `urllib.request.getproxies()`.
    """
    if is_loopback(url.host):
        return None
    for entry in proxy_settings.get("no", "").split(","):
        if _matches_no_proxy_entry(url, entry.strip().lower()):
            return None
    for scheme in (url.scheme, "all"):
        proxy_url = proxy_settings.get(scheme)
        if proxy_url:
            return Proxy(_normalise_scheme(proxy_url), f"{scheme.upper()}_PROXY")
    return None


def _matches_no_proxy_entry(url: "httpx.URL", entry: str) -> bool:
    """Return whether one entry of NO_PROXY covers a URL.

    `example.com` covers that host and its subdomains, and `.example.com` only the subdomains. An entry may have a
    scheme or a port, and an IPv6 address may be in brackets.
    """
    if entry == "*":
        return True
    pattern = entry.removeprefix(f"{url.scheme}://").removeprefix("*").removesuffix("/")
    if not pattern:
        return False
    subdomain_suffix = "." + pattern.removeprefix(".")
    spellings = (url.host, f"[{url.host}]", url.netloc.decode())
    return any(host == pattern or host.endswith(subdomain_suffix) for host in spellings)


def _normalise_scheme(proxy_url: str) -> str:
    """Give a proxy's URL a scheme that httpx knows. Clash and GNOME write `socks://` for SOCKS5."""
    if "://" not in proxy_url:
        return f"http://{proxy_url}"
    if proxy_url.startswith("socks://"):
        return "socks5://" + proxy_url.removeprefix("socks://")
    return proxy_url
