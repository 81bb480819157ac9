"""What turns a request away, other than its key: the Host and Origin checks, and the rate limit."""

import math
import socket
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from starlette.requests import Request
from starlette.responses import JSONResponse

from sitehub_core.serving.caller import Caller
from sitehub_core.serving.settings import HttpSettings, host_name, is_loopback

_MINUTE_S = 60


class HttpError(Exception):
    """A refused request, with the cause and the next step."""

    def __init__(self, status: int, code: str, advice: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(advice)
        self.status, self.code, self.headers = status, code, dict(headers or {})

    def response(self) -> JSONResponse:
        return JSONResponse({"error": self.code, "error_description": str(self)}, self.status, self.headers)


class HostGuard:
    """Checks Host and Origin, so that a web page cannot use a browser to reach the server."""

    def __init__(self, http: HttpSettings) -> None:
        own_names = map(host_name, (http.host, http.public_url, socket.gethostname()))
        self._hosts = {*filter(None, own_names), *http.allowed_hosts}
        self._origins = {*http.allowed_origins, "/".join(http.public_url.lower().split("/")[:3])}

    def check(self, request: Request) -> None:
        host = host_name(request.headers.get("host", ""))
        reached_at, _ = request.scope["server"]
        if not (is_loopback(host) or host == reached_at or any(fnmatchcase(host, p) for p in self._hosts)):
            raise HttpError(
                421, "invalid_host", "this host name is not allowed; add it to http.allowed_hosts"
            )
        for origin in filter(None, request.headers.getlist("origin")):
            both_local = is_loopback(host) and is_loopback(host_name(origin))
            if not both_local and origin.lower() not in self._origins:
                raise HttpError(
                    403, "invalid_origin", "this origin is not allowed; add it to http.allowed_origins"
                )


class RateLimiter:
    """A token bucket that holds one minute's requests and refills evenly."""

    def __init__(self, default_per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._default, self._clock = default_per_minute, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, caller: Caller) -> None:
        limit = self._default if caller.rate_per_minute is None else caller.rate_per_minute
        if not limit:
            return
        now, per_second = self._clock(), limit / _MINUTE_S
        self._forget_full_buckets(now)
        counted_at, left = self._buckets.get(caller.id, (now, limit))
        left = min(limit, left + (now - counted_at) * per_second)
        if left < 1:
            wait_s = math.ceil((1 - left) / per_second)
            advice = f"over {limit} requests a minute; try again in {wait_s} s, or raise rate_per_minute"
            raise HttpError(429, "rate_limited", advice, {"Retry-After": str(wait_s)})
        self._buckets[caller.id] = now, left - 1
        self._buckets.move_to_end(caller.id)

    def _forget_full_buckets(self, now: float) -> None:
        """OAuth callers are not known in advance, so they would pile up."""
        while self._buckets and now - next(iter(self._buckets.values()))[0] > _MINUTE_S:
            self._buckets.popitem(last=False)
