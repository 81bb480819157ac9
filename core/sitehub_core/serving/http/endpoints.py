"""The ASGI handlers for the MCP transports and `/readyz`. Callers who may see different sites get separate ones."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from sitehub_core.model.wire import SiteStatus
from sitehub_core.serving.caller import AllowedSites, Caller
from sitehub_core.serving.http.errors import HttpError
from sitehub_core.serving.http.middleware import request_prefix
from sitehub_core.serving.http.paths import MESSAGES_PATH, RESEARCH_PATH
from sitehub_core.serving.server import McpServer

HealthCheck = Callable[[], Awaitable[Mapping[str, SiteStatus]]]
"""A function that returns the status of each site, by code."""

_READINESS_FIELDS = {"state", "items", "progress", "error", "as_of"}


class Endpoints:
    """The ASGI handlers for callers who may see the same sites: MCP over streamable HTTP and SSE, and `/readyz`."""

    def __init__(self, server: McpServer, health: HealthCheck, research: McpServer | None = None) -> None:
        self._server = server
        self._research_server = research
        self._health = health
        self._streamable = _streamable_transport(server)
        self._research_streamable = _streamable_transport(research) if research else None
        self._sse = SseServerTransport(f"{MESSAGES_PATH}/")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the MCP servers' lifespans and their streamable HTTP transports for the `with` block."""
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._streamable.run())
            if self._research_streamable:
                await stack.enter_async_context(self._research_streamable.run())
            yield

    @property
    def has_research(self) -> bool:
        """Whether there is an MCP server for `/research/mcp`. A gateway has one, and a site's own server does not."""
        return self._research_server is not None

    async def has_writing_tool(self) -> bool:
        """Return whether the main MCP server has any tool that is not marked read-only."""
        return bool(await self._server.writing_tools())

    def server_at(self, path: str) -> McpServer:
        """Return the MCP server that handles tool calls at a URL path: the research server or the main one."""
        if path == RESEARCH_PATH and self._research_server:
            return self._research_server
        return self._server

    async def handle_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a streamable HTTP request to the main MCP server."""
        await self._streamable.handle_request(scope, receive, send)

    async def handle_research(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a streamable HTTP request to the MCP server for ChatGPT's deep research."""
        assert self._research_streamable, "the route exists only where there is a research server"
        await self._research_streamable.handle_request(scope, receive, send)

    async def handle_sse(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Open an SSE session with the main MCP server, and serve it until the client disconnects."""
        # The transport tells the client to post its messages to `root_path` followed by `/messages/`.
        scope["root_path"] = request_prefix(scope).link_base
        server = self._server.sdk
        async with self._sse.connect_sse(scope, receive, send) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def handle_sse_message(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a message that an SSE client has posted to the client's session."""
        await self._sse.handle_post_message(scope, receive, send)

    async def handle_readiness(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer `/readyz` with the state of each site.

        The status is 503 only when no site can answer: one site's outage must not take every replica out of service.
        """
        sites = await self._health()
        report = {}
        for code, site in sites.items():
            report[code] = site.model_dump(mode="json", include=_READINESS_FIELDS, exclude_none=True)
        overall_state = _overall_state(sites.values())
        http_status = 503 if overall_state == "down" else 200
        response = JSONResponse({"status": overall_state, "sites": report}, http_status)
        await response(scope, receive, send)


def _streamable_transport(server: McpServer) -> StreamableHTTPSessionManager:
    # With no sessions, any replica can take any request, and a restart loses nothing.
    return StreamableHTTPSessionManager(
        server.sdk, stateless=True, json_response=True, json_cancel_on_disconnect=True
    )


def _overall_state(sites: Iterable[SiteStatus]) -> str:
    """Return `ready` if every site is ready, `degraded` if at least one site can answer, and otherwise `down`."""
    states = {site.state for site in sites}
    if states == {"ready"}:
        return "ready"
    if "ready" in states or "stale" in states:
        return "degraded"
    return "down"


EndpointsFactory = Callable[[AllowedSites], Endpoints | None]
"""A function that builds the `Endpoints` for a set of sites, or returns None if this server has none of them.

The argument None means all sites. Only that `Endpoints` starts and stops the sites, and the others share them.
"""


class EndpointsBySites:
    """Holds one `Endpoints` for each distinct set of sites that a caller can be restricted to."""

    def __init__(self, build_endpoints: EndpointsFactory, selections: Iterable[AllowedSites]) -> None:
        self.for_all_sites = build_endpoints(None)
        self._endpoints: dict[AllowedSites, Endpoints | None] = {None: self.for_all_sites}
        for sites in selections:
            if sites is not None:
                self._endpoints[sites] = build_endpoints(sites)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run every distinct `Endpoints` during the `with` block.

        The one for all sites goes first, as it starts them.
        """
        distinct_endpoints = dict.fromkeys(self._endpoints.values())
        async with AsyncExitStack() as stack:
            for endpoints in distinct_endpoints:
                if endpoints:
                    await stack.enter_async_context(endpoints.running())
            yield

    def for_caller(self, caller: Caller) -> Endpoints:
        """Return the endpoints for the sites that a caller may see, or raise `HttpError` 403 if there are none."""
        endpoints = self._endpoints[caller.sites]
        if endpoints is None:
            raise HttpError(403, "forbidden", "this key is for other sites; use one that covers this server")
        return endpoints
