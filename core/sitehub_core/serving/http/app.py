"""The HTTP server: its routes, and running it until a signal ends it."""

import logging
import os
import re
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from types import FrameType
from typing import NoReturn
from urllib.parse import urlsplit

import anyio
import uvicorn
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from opentelemetry import trace
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sitehub_core.model.wire import SiteStatus
from sitehub_core.serving.caller import ANONYMOUS, Caller, Sites, acting_for
from sitehub_core.serving.fastmcp_private import sdk_server
from sitehub_core.serving.gate import writes
from sitehub_core.serving.http.auth import METADATA_PATH, RESEARCH_PATH, Authenticator
from sitehub_core.serving.http.guards import HostGuard, HttpError, RateLimiter
from sitehub_core.serving.http.listener import local_url
from sitehub_core.serving.http.proxies import refuse_proxied
from sitehub_core.serving.http.writes import answered_on_stream, refusal_of_key, refusing_writes
from sitehub_core.serving.settings import AuthSettings, HttpSettings
from sitehub_core.serving.tools import ToolServer

logger = logging.getLogger(__name__)

Health = Callable[[], Awaitable[Mapping[str, SiteStatus]]]
EndpointsFor = Callable[[Sites], "Endpoints | None"]
"""Gives the endpoints for only those sites, or None if none of them is here. Those for all run the sites."""

_DRAIN_S = 3
_EXIT_S = 4
# Longer than clients and proxies keep an idle connection, so that they never reuse one as we close it.
_KEEP_ALIVE_S = 75
_READINESS_FIELDS = {"state", "items", "progress", "error", "as_of"}
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+")
_METHODS = {
    "/mcp": ("POST", "/mcp is streamable HTTP and takes POST; a client of type SSE needs /sse"),
    RESEARCH_PATH: ("POST", f"{RESEARCH_PATH} is streamable HTTP and takes POST"),
    "/sse": ("GET", "/sse is SSE and takes GET; a client of type streamable HTTP needs /mcp"),
    "/messages": ("POST", "/messages takes an SSE client's POSTs; connect to /sse"),
    "/readyz": ("GET, HEAD", "/readyz takes GET"),
}


class Endpoints:
    """What one group of callers is served: an MCP server on both transports, and its sites' readiness."""

    def __init__(self, server: ToolServer, health: Health, research: ToolServer | None = None) -> None:
        self._tool_server = server
        self._research_server = research
        self._server = sdk_server(server)
        self._health = health
        self.streamable = _streamable(server)
        self.research = _streamable(research) if research else None
        self.sse = SseServerTransport("/messages/")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.streamable.run(), self.research.run() if self.research else nullcontext():
            yield

    def server_at(self, path: str) -> ToolServer:
        if path == RESEARCH_PATH and self._research_server:
            return self._research_server
        return self._tool_server

    async def has_tool_that_writes(self) -> bool:
        return any(map(writes, await self._tool_server.list_tools()))

    async def open_sse(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self.sse.connect_sse(scope, receive, send) as (reader, writer):
            await self._server.run(reader, writer, self._server.create_initialization_options())

    async def readiness(self, scope: Scope, receive: Receive, send: Send) -> None:
        """503 only when no site can answer: one site's outage must not take every replica out of service."""
        sites = await self._health()
        states = {site.state for site in sites.values()}
        status = "ready" if states == {"ready"} else "degraded" if states & {"ready", "stale"} else "down"
        report = {
            code: site.model_dump(mode="json", include=_READINESS_FIELDS, exclude_none=True)
            for code, site in sites.items()
        }
        response = JSONResponse({"status": status, "sites": report}, 503 if status == "down" else 200)
        await response(scope, receive, send)


def _streamable(server: ToolServer) -> StreamableHTTPSessionManager:
    # With no sessions, any replica can take any request, and a restart loses nothing.
    return StreamableHTTPSessionManager(
        sdk_server(server), stateless=True, json_response=True, json_cancel_on_disconnect=True
    )


class HttpApp:
    """The ASGI app: checks Host and Origin, the caller and their rate limit, then routes to their endpoints."""

    def __init__(self, endpoints_for: EndpointsFor, http: HttpSettings, auth: AuthSettings) -> None:
        self._guard, self._authenticator = HostGuard(http), Authenticator(auth, http.public_url)
        self._rates = RateLimiter(auth.rate_per_minute or 0)
        self._endpoints = {
            sites: endpoints_for(sites) for sites in dict.fromkeys([None, *self._authenticator.site_sets])
        }
        self._public_prefix = urlsplit(http.public_url).path
        self._http = http
        self._serves_proxies = bool(auth.keys or auth.oauth or http.allows_anonymous_proxies)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for endpoints in dict.fromkeys(filter(None, self._endpoints.values())):
                await stack.enter_async_context(endpoints.running())
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller, respond = await self._route(Request(scope))
        except HttpError as refusal:
            # Neither the path nor a header is logged: either may hold a key.
            level = logging.DEBUG if refusal.status in (404, 405, 429) else logging.INFO
            logger.log(level, "HTTP %d to %s: %s", refusal.status, (scope["client"] or "?")[0], refusal)
            caller, respond = ANONYMOUS, refusal.response()
        try:
            with acting_for(caller):
                await respond(scope, receive, send)
        except Exception:
            logger.exception("an HTTP request failed")
            raise

    async def _route(self, request: Request) -> tuple[Caller, ASGIApp]:
        prefix = self._prefix(request)
        path = request.scope["path"].rstrip("/")
        if path.startswith(f"{prefix}/"):  # Proxies may strip it or pass it on.
            path = path.removeprefix(prefix)
        if path == "/healthz":
            return ANONYMOUS, JSONResponse({"status": "ok"})
        if not self._serves_proxies:
            refuse_proxied(request, self._http)
        self._guard.check(request)
        whole = self._endpoints[None]
        is_absent = path.endswith(RESEARCH_PATH) and not (whole and whole.research)
        if self._authenticator.oauth and path.startswith(METADATA_PATH):
            resource = path.removeprefix(METADATA_PATH).removeprefix(prefix)
            ends = ("/mcp", "/sse") if is_absent else (RESEARCH_PATH, "/mcp", "/sse")
            endpoint = next((end for end in ends if (resource or path).endswith(end)), "")
            can_write = bool(whole and await whole.has_tool_that_writes())
            return ANONYMOUS, JSONResponse(self._authenticator.oauth.metadata(endpoint, writes=can_write))
        if path not in _METHODS or is_absent:
            raise HttpError(404, "not_found", "use /mcp for streamable HTTP, or /sse for SSE")
        endpoint = {"/messages": "/sse", "/readyz": "/mcp"}.get(path, path)
        caller = await self._authenticator.identify(request, endpoint)
        endpoints = self._admit(caller, path, request.method)
        # The SSE transport lets only the user who opened a session post to it.
        owner = AccessToken(token="", client_id=f"{caller.id} {caller.may_write}", scopes=[])
        request.scope["user"] = AuthenticatedUser(owner)
        if path == "/sse":
            # A relative address for messages keeps even a prefix that we were never told of.
            request.scope["root_path"] = prefix or (".." if request.scope["path"].endswith("/") else ".")
        handlers: dict[str, ASGIApp] = {
            "/mcp": endpoints.streamable.handle_request,
            "/sse": endpoints.open_sse,
            "/messages": endpoints.sse.handle_post_message,
        }
        if endpoints.research:
            handlers[RESEARCH_PATH] = endpoints.research.handle_request
        handler = handlers.get(path, endpoints.readiness)
        if request.method == "POST" and not caller.may_write:
            refusal = self._refusal_to_write(caller, endpoint)
            if path == "/messages":
                refusal = answered_on_stream(refusal, handler)
            handler = refusing_writes(endpoints.server_at(path), caller, refusal, handler)
        return caller, handler

    def _refusal_to_write(self, caller: Caller, endpoint: str) -> ASGIApp:
        oauth = self._authenticator.oauth
        if oauth and caller.is_oauth:
            return oauth.refusal_to_write(endpoint).response()
        return refusal_of_key()

    def _admit(self, caller: Caller, path: str, method: str) -> Endpoints:
        if not (endpoints := self._endpoints[caller.sites]):
            raise HttpError(403, "forbidden", "this key is for other sites; use one that covers this server")
        if path == "/readyz" and caller is ANONYMOUS:
            advice = "/readyz needs a key, and none is set; make one with `hex-site-hub key new NAME`"
            raise HttpError(401, "unauthorized", advice, {"WWW-Authenticate": 'Bearer realm="hex-site-hub"'})
        allowed, advice = _METHODS[path]
        if method not in allowed.split(", "):
            raise HttpError(405, "method_not_allowed", advice, {"Allow": allowed})
        self._rates.spend(caller)
        return endpoints

    def _prefix(self, request: Request) -> str:
        forwarded = request.headers.get("x-forwarded-prefix", "").rstrip("/")
        return forwarded if _PREFIX.fullmatch(forwarded) else self._public_prefix


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Calls under way may finish, but a stuck source cannot hold the process."""
        threading.Timer(_EXIT_S, _exit).start()
        super().handle_exit(sig, frame)


def serve_http(
    listener: socket.socket, endpoints_for: EndpointsFor, http: HttpSettings, auth: AuthSettings
) -> NoReturn:
    url = local_url(listener)
    app = HttpApp(endpoints_for, http.model_copy(update={"public_url": http.public_url or url}), auth)
    config = uvicorn.Config(
        _with_cors(app, http),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_DRAIN_S,
    )
    server = _Server(config)

    async def serve() -> None:
        async with app.running():
            access = "a key is needed" if auth.keys or auth.oauth else "no key is needed"
            logger.info("serving %s/mcp and %s/sse on %s; %s", url, url, http.host, access)
            await server.serve([listener])

    # uvicorn passes a signal on to the earlier handler when it is done, which must leave the sites to close.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    with acting_for(ANONYMOUS):  # No background task inherits the owner's right to write.
        anyio.run(serve)
    # Ending at once skips the exit hook that sends the last spans.
    if flush_spans := getattr(trace.get_tracer_provider(), "force_flush", None):
        flush_spans()
    _exit()


def _with_cors(app: ASGIApp, http: HttpSettings) -> ASGIApp:
    if not http.allowed_origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=http.allowed_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )


def _exit() -> NoReturn:
    """A thread that is blocked on a dead source would keep a normal exit waiting."""
    sys.stderr.flush()
    os._exit(0)
