"""The checks of an HTTP request other than authentication: signs of a proxy, Host and Origin, and the rate limit."""

import math
import re
import socket
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

from cachetools import TTLCache
from starlette.requests import Request

from sitehub_core.serving.caller import Caller
from sitehub_core.serving.http.errors import HttpError
from sitehub_core.serving.settings import HttpSettings, host_name
from sitehub_core.sources.hosts import is_loopback

_MINUTE_S = 60

# The standard headers, and those of Cloudflare, Envoy, ngrok, Tailscale and the usual CDNs and hosting panels.
_PROXY_HEADER = re.compile(
    r"""
    forwarded                                                 # forwarded, x-forwarded-for
    | (?:client|real|connecting|remote) -? (?:ip|addr|host)   # x-real-ip, true-client-ip, remote-host
    | ^(?:via|cdn-loop|x-scheme)$
    | ^(?:cf|ngrok|tailscale|x-envoy|x-original)-             # cf-ray, x-original-uri
    """,
    re.VERBOSE,
)


class ProxyGuard:
    """Refuses proxied requests to a server with no authentication, which a proxy or a tunnel could expose publicly."""

    def __init__(self, http: HttpSettings) -> None:
        self._next_step = http.how_to_allow_proxies

    def check(self, request: Request) -> None:
        """Raise `HttpError` 403 if a request shows any sign of having come through a proxy."""
        has_proxy_header = any(_PROXY_HEADER.search(name.replace("_", "-")) for name in request.headers)
        # No MCP client speaks HTTP/1.0. An older nginx that adds no header does, unless it is told otherwise.
        is_from_plain_nginx = request.scope["http_version"] == "1.0"
        if has_proxy_header or is_from_plain_nginx:
            advice = f"this request came through a proxy, and no authentication is set; {self._next_step}"
            raise HttpError(403, "forbidden", advice)


class HostGuard:
    """Checks the Host and Origin headers, so that a foreign web page cannot call the server from a user's browser."""

    def __init__(self, http: HttpSettings) -> None:
        self._host_patterns = set(http.allowed_hosts)
        for address in (http.host, http.public_url, socket.gethostname()):
            own_name = host_name(address)
            if own_name:
                self._host_patterns.add(own_name)
        public_url = urlsplit(http.public_url.lower())
        self._origins = {*http.allowed_origins, f"{public_url.scheme}://{public_url.netloc}"}

    def check(self, request: Request) -> None:
        """Raise `HttpError` 421 if a request's Host is not allowed, or 403 if its Origin is not."""
        host = host_name(request.headers.get("host", ""))
        local_address, _ = request.scope["server"]
        if not self._allows_host(host, local_address):
            advice = "this host name is not allowed; add it to http.allowed_hosts"
            raise HttpError(421, "invalid_host", advice)
        for origin in request.headers.getlist("origin"):
            if origin and not self._allows_origin(origin, host):
                advice = "this origin is not allowed; add it to http.allowed_origins"
                raise HttpError(403, "invalid_origin", advice)

    def _allows_host(self, host: str, local_address: str) -> bool:
        """Return whether a Host is loopback, the IP address that the client connected to, or a configured name."""
        if is_loopback(host) or host == local_address:
            return True
        return any(fnmatchcase(host, pattern) for pattern in self._host_patterns)

    def _allows_origin(self, origin: str, host: str) -> bool:
        """Return whether an Origin is allowed: it is configured, or both the Origin and the Host are loopback."""
        are_both_local = is_loopback(host) and is_loopback(host_name(origin))
        return are_both_local or origin.lower() in self._origins


class _TokenBucket(NamedTuple):
    """One caller's token bucket: how many requests it had left, and when that was last computed."""

    requests_left: float
    counted_at: float


class RateLimiter:
    """A rate limit for each caller: a token bucket that holds one minute's requests and refills evenly."""

    def __init__(self, default_per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._default_per_minute = default_per_minute
        self._clock = clock
        # OAuth callers are not known in advance, so buckets would pile up. After an idle minute a bucket is full,
        # and can be dropped. There is no size limit, since dropping a bucket sooner would reset its caller's count.
        self._buckets: TTLCache[str, _TokenBucket] = TTLCache(maxsize=math.inf, ttl=_MINUTE_S, timer=clock)

    def spend(self, caller: Caller) -> None:
        """Count one request against a caller's rate limit, or raise `HttpError` 429 if the caller has none left."""
        limit = caller.rate_per_minute
        if limit is None:
            limit = self._default_per_minute
        if limit == 0:
            return
        now = self._clock()
        refill_per_second = limit / _MINUTE_S
        bucket = self._buckets.get(caller.id, _TokenBucket(limit, now))
        refilled = (now - bucket.counted_at) * refill_per_second
        requests_left = min(limit, bucket.requests_left + refilled)
        if requests_left < 1:
            wait_s = math.ceil((1 - requests_left) / refill_per_second)
            advice = f"over {limit} requests a minute; try again in {wait_s} s, or raise rate_per_minute"
            raise HttpError(429, "rate_limited", advice, {"Retry-After": str(wait_s)})
        self._buckets[caller.id] = _TokenBucket(requests_left - 1, now)
