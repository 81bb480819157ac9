"""The ASGI middleware from which `app.py` builds its chain. The write gate's middleware is in `write_gate.py`."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from sitehub_core.serving.caller import ANONYMOUS, acting_for
from sitehub_core.serving.http.auth import Authenticator
from sitehub_core.serving.http.errors import HttpError

logger = logging.getLogger(__name__)

_ROUTINE_STATUSES = (404, 405, 429)
"""The HTTP error statuses that are too common to be worth logging above the debug level."""
_PREFIX_SCOPE_KEY = "sitehub.prefix"
# A plain path such as `/tools/hub`. Anything like `//other.example.com` or `/..` could lead clients elsewhere.
_SAFE_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+")


@dataclass(frozen=True, slots=True)
class ErrorMiddleware:
    """Middleware that answers an `HttpError` from further down the chain with its JSON response, and logs failures."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            # The default caller is the owner, who may write. No HTTP request may start out as the owner.
            with acting_for(ANONYMOUS):
                await self.app(scope, receive, send)
        except HttpError as refusal:
            _log_refusal(refusal, Request(scope))
            response = refusal.to_response()
            await response(scope, receive, send)
        except Exception:
            logger.exception("an HTTP request failed")
            raise


def _log_refusal(refusal: HttpError, request: Request) -> None:
    # Neither the path nor a header is logged: either may hold a key.
    level = logging.DEBUG if refusal.status in _ROUTINE_STATUSES else logging.INFO
    client_address = request.client.host if request.client else "?"
    logger.log(level, "HTTP %d to %s: %s", refusal.status, client_address, refusal)


class RequestPrefix(NamedTuple):
    """The path prefix under which a reverse proxy exposes the server, from `X-Forwarded-Prefix` or `public_url`."""

    path: str
    """The prefix, such as `/hub`. Empty if none is known."""
    link_base: str
    """What to put before a path such as `/messages` to link to it: the prefix or, if none is known, `.` or `..`."""


def request_prefix(scope: Scope) -> RequestPrefix:
    """Return the proxy's path prefix that `NormalisePathMiddleware` recorded for a request."""
    prefix: RequestPrefix = scope[_PREFIX_SCOPE_KEY]
    return prefix


@dataclass(frozen=True, slots=True)
class NormalisePathMiddleware:
    """Middleware that removes trailing slashes and a proxy's prefix before routing: `/hub/mcp/` becomes `/mcp`.

    The path is rewritten, not redirected, because MCP clients may not follow a redirect.
    """

    app: ASGIApp
    public_prefix: str
    """The path of `public_url`, which is the prefix unless the request has a usable `X-Forwarded-Prefix`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix = self._find_prefix(scope)
        path = scope["path"].rstrip("/")
        if path.startswith(f"{prefix.path}/"):  # A proxy may strip the prefix or pass it on.
            path = path.removeprefix(prefix.path)
        await self.app({**scope, "path": path, _PREFIX_SCOPE_KEY: prefix}, receive, send)

    def _find_prefix(self, scope: Scope) -> RequestPrefix:
        forwarded = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
        prefix = forwarded if _SAFE_PREFIX.fullmatch(forwarded) else self.public_prefix
        if prefix:
            return RequestPrefix(prefix, link_base=prefix)
        # A relative link keeps even a prefix that we were never told of.
        relative_base = ".." if scope["path"].endswith("/") else "."
        return RequestPrefix("", link_base=relative_base)


@dataclass(frozen=True, slots=True)
class CheckMiddleware:
    """Middleware that runs a check on each request before passing it on. The check refuses by raising `HttpError`."""

    app: ASGIApp
    check: Callable[[Request], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.check(Request(scope))
        await self.app(scope, receive, send)


@dataclass(frozen=True, slots=True)
class AuthenticationMiddleware:
    """Middleware that identifies the sender of a request, and makes the sender the `current_caller` from there on."""

    app: ASGIApp
    authenticator: Authenticator
    resource_path: str
    """The OAuth resource that a token must be for, such as `/mcp`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = await self.authenticator.identify(Request(scope), self.resource_path)
        # The SSE transport lets only the user who opened a session post to it. A session keeps its opener's right to
        # write, so the same user's read-only token must count as another user.
        session_owner = AccessToken(token="", client_id=f"{caller.id} {caller.may_write}", scopes=[])
        scope["user"] = AuthenticatedUser(session_owner)
        with acting_for(caller):
            await self.app(scope, receive, send)
