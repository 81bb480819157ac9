"""The ASGI application: the routes, and the chain of middleware that guards them.

A request passes these steps in order, and the first step that refuses it decides the response:

1. CORS, if `allowed_origins` is set.
2. A proxy's prefix and trailing slashes are removed from the path. `/healthz` is answered here.
3. The proxy check (403), and the Host (421) and Origin (403) checks.
4. Routing (404). The OAuth metadata is answered here, since clients read it before they have a token.
5. Authentication (401), the caller's sites (403), the method (405), the rate limit (429) and the write gate (403).
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from sitehub_core.serving.caller import ANONYMOUS, current_caller
from sitehub_core.serving.http.auth import Authenticator
from sitehub_core.serving.http.endpoints import Endpoints, EndpointsBySites, EndpointsFactory
from sitehub_core.serving.http.errors import REALM, HttpError, challenge_header
from sitehub_core.serving.http.guards import HostGuard, ProxyGuard, RateLimiter
from sitehub_core.serving.http.middleware import (
    AuthenticationMiddleware,
    CheckMiddleware,
    ErrorMiddleware,
    NormalisePathMiddleware,
    request_prefix,
)
from sitehub_core.serving.http.oauth import OAuthResourceServer
from sitehub_core.serving.http.paths import (
    HEALTH_PATH,
    MCP_PATH,
    MESSAGES_PATH,
    METADATA_PATH,
    READINESS_PATH,
    RESEARCH_PATH,
    SSE_PATH,
)
from sitehub_core.serving.http.write_gate import WriteGateMiddleware
from sitehub_core.serving.settings import AuthSettings, HttpSettings


@dataclass(frozen=True, slots=True)
class _ProtectedRoute:
    """The description of a route that needs a key or a token whenever the server has authentication."""

    path: str
    handler: Callable[[Endpoints, Scope, Receive, Send], Awaitable[None]]
    """The method of `Endpoints` that answers the route."""
    methods: tuple[str, ...]
    wrong_method_advice: str
    resource_path: str
    """The OAuth resource that the route belongs to, which decides a token's audience and the metadata's URL."""
    always_needs_key: bool = False
    """Whether the route always needs credentials, so that nobody can use it on a server with no authentication."""


_PROTECTED_ROUTES = (
    _ProtectedRoute(
        MCP_PATH,
        Endpoints.handle_mcp,
        methods=("POST",),
        wrong_method_advice="/mcp is streamable HTTP and takes POST; a client of type SSE needs /sse",
        resource_path=MCP_PATH,
    ),
    _ProtectedRoute(
        SSE_PATH,
        Endpoints.handle_sse,
        methods=("GET",),
        wrong_method_advice="/sse is SSE and takes GET; a client of type streamable HTTP needs /mcp",
        resource_path=SSE_PATH,
    ),
    _ProtectedRoute(
        MESSAGES_PATH,
        Endpoints.handle_sse_message,
        methods=("POST",),
        wrong_method_advice="/messages takes an SSE client's POSTs; connect to /sse",
        resource_path=SSE_PATH,
    ),
    _ProtectedRoute(
        READINESS_PATH,
        Endpoints.handle_readiness,
        methods=("GET", "HEAD"),
        wrong_method_advice="/readyz takes GET",
        resource_path=MCP_PATH,
        always_needs_key=True,
    ),
)
_RESEARCH_ROUTE = _ProtectedRoute(
    RESEARCH_PATH,
    Endpoints.handle_research,
    methods=("POST",),
    wrong_method_advice="/research/mcp is streamable HTTP and takes POST",
    resource_path=RESEARCH_PATH,
)


class HttpApp:
    """The ASGI application of a gateway or of a site's own server. Requests can be served inside `running()`."""

    def __init__(self, build_endpoints: EndpointsFactory, http: HttpSettings, auth: AuthSettings) -> None:
        self._http = http
        self._auth = auth
        self._authenticator = Authenticator(auth, http.public_url)
        self._rate_limiter = RateLimiter(auth.rate_per_minute or 0)
        self._endpoints = EndpointsBySites(build_endpoints, self._authenticator.site_selections)
        self._router = self._build_router()

    def running(self) -> AbstractAsyncContextManager[None]:
        """Return a context manager that runs the sites and the MCP transports."""
        return self._endpoints.running()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._router(scope, receive, send)

    def _build_router(self) -> Router:
        """Build the outer router, which answers `/healthz` and hands every other path to the guarded router."""
        middleware = []
        if self._http.allowed_origins:
            middleware.append(_cors_middleware(self._http))
        middleware.append(Middleware(ErrorMiddleware))
        middleware.append(Middleware(NormalisePathMiddleware, urlsplit(self._http.public_url).path))
        return Router(
            [Route(HEALTH_PATH, _AnyMethod(_handle_health))],
            default=self._build_guarded_router(),
            middleware=middleware,
            redirect_slashes=False,
        )

    def _build_guarded_router(self) -> Router:
        """Build the router for every path but `/healthz`, behind the proxy, Host and Origin checks."""
        middleware = []
        serves_proxies = self._auth.is_enabled or self._http.allows_anonymous_proxies
        if not serves_proxies:
            middleware.append(Middleware(CheckMiddleware, ProxyGuard(self._http).check))
        middleware.append(Middleware(CheckMiddleware, HostGuard(self._http).check))

        routes = [self._build_protected_route(route) for route in _PROTECTED_ROUTES]
        all_sites = self._endpoints.for_all_sites
        if all_sites and all_sites.has_research:
            routes.append(self._build_protected_route(_RESEARCH_ROUTE))
        if self._authenticator.oauth:
            metadata = _MetadataEndpoint(self._authenticator.oauth, all_sites)
            routes.append(Route(METADATA_PATH + "{suffix:path}", metadata))
        return Router(routes, default=_handle_unknown_path, middleware=middleware, redirect_slashes=False)

    def _build_protected_route(self, route: _ProtectedRoute) -> Route:
        """Build a Starlette route whose requests must pass authentication, the rate limit and the write check first."""

        async def handle(scope: Scope, receive: Receive, send: Send) -> None:
            endpoints = self._endpoints.for_caller(current_caller())
            await route.handler(endpoints, scope, receive, send)

        middleware = [
            Middleware(AuthenticationMiddleware, self._authenticator, route.resource_path),
            Middleware(CheckMiddleware, self._check_caller_has_sites),
            Middleware(CheckMiddleware, partial(_check_key_if_always_needed, route)),
            Middleware(CheckMiddleware, partial(_check_method, route)),
            Middleware(CheckMiddleware, self._check_rate_limit),
            Middleware(WriteGateMiddleware, self._endpoints, self._authenticator.oauth, route.resource_path),
        ]
        return Route(route.path, _AnyMethod(handle), middleware=middleware)

    def _check_caller_has_sites(self, _: Request) -> None:
        """Raise `HttpError` 403 if the current caller may see none of this server's sites."""
        self._endpoints.for_caller(current_caller())

    def _check_rate_limit(self, _: Request) -> None:
        """Count the request against the current caller's rate limit, or raise `HttpError` 429."""
        self._rate_limiter.spend(current_caller())


def _check_key_if_always_needed(route: _ProtectedRoute, _: Request) -> None:
    """Raise `HttpError` 401 if an anonymous caller asks for a route that is never open, such as `/readyz`."""
    if route.always_needs_key and current_caller() is ANONYMOUS:
        advice = f"{route.path} needs a key, and none is set; make one with `hex-site-hub key new NAME`"
        raise HttpError(401, "unauthorized", advice, challenge_header({"realm": REALM}))


def _check_method(route: _ProtectedRoute, request: Request) -> None:
    """Raise `HttpError` 405 if a route does not take the request's HTTP method."""
    if request.method not in route.methods:
        headers = {"Allow": ", ".join(route.methods)}
        raise HttpError(405, "method_not_allowed", route.wrong_method_advice, headers)


def _cors_middleware(http: HttpSettings) -> Middleware:
    return Middleware(
        CORSMiddleware,
        allow_origins=http.allowed_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )


@dataclass(frozen=True, slots=True)
class _AnyMethod:
    """A wrapper that makes Starlette's `Route` treat a function as an ASGI app, and send it every HTTP method.

    If Starlette checked the method itself, it would answer 405 before authentication and without our helpful message.
    It would also let a HEAD request open an SSE stream.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


async def _handle_health(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer `/healthz`, which says only that the process is up."""
    response = JSONResponse({"status": "ok"})
    await response(scope, receive, send)


async def _handle_unknown_path(scope: Scope, receive: Receive, send: Send) -> None:
    raise HttpError(404, "not_found", "use /mcp for streamable HTTP, or /sse for SSE")


@dataclass(frozen=True, slots=True)
class _MetadataEndpoint:
    """The ASGI app that serves the OAuth protected resource metadata (RFC 9728)."""

    oauth: OAuthResourceServer
    all_sites: Endpoints | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_writing_tool = self.all_sites is not None and await self.all_sites.has_writing_tool()
        metadata = self.oauth.metadata(self._requested_resource(scope), has_writing_tool=has_writing_tool)
        response = JSONResponse(metadata)
        await response(scope, receive, send)

    def _requested_resource(self, scope: Scope) -> str:
        """Return the path of the resource that an OAuth metadata request is about. It is empty for the whole server.

        For example, a request for `/.well-known/oauth-protected-resource/hub/mcp` gives `/mcp`, if `/hub` is the prefix
        that a proxy adds.
        """
        suffix: str = scope["path_params"]["suffix"]
        # A suffix that is only the prefix is kept, since a prefix such as `/mcp` may be a resource's path too.
        requested = suffix.removeprefix(request_prefix(scope).path) or suffix
        resource_paths = [MCP_PATH, SSE_PATH]
        if self.all_sites and self.all_sites.has_research:
            resource_paths.insert(0, RESEARCH_PATH)  # It ends in `/mcp` too, so it is tried first.
        for path in resource_paths:
            if requested.endswith(path):
                return path
        return ""
