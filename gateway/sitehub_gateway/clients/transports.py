"""The three ways to reach a site: in memory, as a child process, or by URL."""

import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import SecretStr

from sitehub_core.serving.site_server import build_memory_server
from sitehub_core.site.site import Site
from sitehub_gateway.clients.errors import MAX_WIRE_BYTES, TOO_LARGE, UNREACHABLE, ClientError
from sitehub_gateway.clients.process import process_streams

Dial = Callable[[], AbstractAsyncContextManager[Client]]

_QUEUED_MESSAGES = 1024

_BY_STATUS = {
    **dict.fromkeys((401, 403), "the site refused the gateway; check its token"),
    421: "the site does not answer to that host name; add it to the site's allowed_hosts",
    429: "the site limits the gateway's rate of calls; raise its rate_per_minute",
    **dict.fromkeys((502, 503, 504), UNREACHABLE),
}


def _client(server: Any) -> Client:
    return Client(server, cache=None, validate_tool_results=False)


def in_memory(site: Site) -> Dial:
    return lambda: _client(build_memory_server(site))


def child_process(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None = None, *, own: bool = False
) -> Dial:
    """`own` is for a site server of this project, which ends by itself when the gateway does."""
    environment = {**get_default_environment(), **environment}
    if sys.platform == "win32":  # The SDK puts the child in a job, which ends with the gateway.
        parameters = StdioServerParameters(
            command=command[0], args=[*command[1:]], env=environment, cwd=folder
        )
        return lambda: _client(_queued(stdio_client(parameters, sys.stderr)))
    return lambda: _client(process_streams(command, environment, folder, guarded=not own))


def by_url(url: SecretStr, token: SecretStr, headers: Mapping[str, SecretStr]) -> Dial:
    sent = {name: value.get_secret_value() for name, value in headers.items()}
    if bearer := token.get_secret_value():
        sent["Authorization"] = f"Bearer {bearer}"
    return lambda: _client(_queued(_http_streams(url.get_secret_value(), sent)))


@asynccontextmanager
async def _queued(transport: AbstractAsyncContextManager[tuple[Any, Any]]) -> AsyncIterator[tuple[Any, Any]]:
    """A cancelled call first tells the site so, and the SDK would wait 5 s for a hung site to take that."""
    outgoing, queue = anyio.create_memory_object_stream[SessionMessage](_QUEUED_MESSAGES)
    async with transport as (incoming, wire), anyio.create_task_group() as tasks:

        async def forward() -> None:
            with queue, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in queue:
                    await wire.send(message)

        with outgoing:
            tasks.start_soon(forward)
            yield incoming, outgoing
        tasks.cancel_scope.cancel()


class _ResponseError(ClientError, httpx2.TransportError):
    """As a network error, it fails its own request and leaves the others in flight."""


@asynccontextmanager
async def _http_streams(url: str, headers: Mapping[str, str]) -> AsyncIterator[tuple[Any, Any]]:
    http = await anyio.to_thread.run_sync(_http_client, headers)
    if urlsplit(url).path.rstrip("/").endswith("/sse"):
        async with sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MAX_WIRE_BYTES
        ) as streams:
            yield streams
        return
    transport = streamable_http_client(
        url,
        http_client=http,
        terminate_on_close=False,
        max_sse_event_size=2 * MAX_WIRE_BYTES,
        keep_open_on_network_error=True,
    )
    async with http, transport as streams:
        yield streams


# Loading certificates takes tens of milliseconds, and a site that is down is dialled by every call.
_tls_context = cache(httpx2.create_ssl_context)


def _http_client(headers: Mapping[str, str]) -> httpx2.AsyncClient:
    # No proxy and no redirect: only the host in the settings is contacted. Deadlines are the circuit breaker's job.
    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity", **headers},
        verify=_tls_context(),
        timeout=None,
        trust_env=False,
        event_hooks={"response": [_check_response]},
    )


async def _check_response(response: httpx2.Response) -> None:
    if problem := _BY_STATUS.get(response.status_code):
        raise _ResponseError(problem.replace(";", f" (HTTP {response.status_code});", 1))
    if response.headers.get("content-encoding", "identity") != "identity":
        raise _ResponseError(
            "the site compressed its reply, though asked not to; check the proxy in front of it"
        )
    if response.request.method == "POST" and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    """Stops reading a reply that would fill the memory."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_WIRE_BYTES:
                raise _ResponseError(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
