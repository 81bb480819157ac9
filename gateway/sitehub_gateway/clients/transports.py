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

from sitehub_core.serving.site_server import build_site_server
from sitehub_core.site.site import Site
from sitehub_gateway.clients.errors import MAX_WIRE_BYTES, TOO_LARGE, UNREACHABLE, ClientError
from sitehub_gateway.clients.process import process_streams

Dial = Callable[[], AbstractAsyncContextManager[Client]]
"""A function that returns a new MCP client, which connects when it is entered."""

_MAX_QUEUED_MESSAGES = 1024

_REFUSED = "the site refused the gateway; check its token"
# Each message is "cause; next step".
_PROBLEM_BY_STATUS = {
    401: _REFUSED,
    403: _REFUSED,
    421: "the site does not answer to that host name; add it to the site's allowed_hosts",
    429: "the site limits the gateway's rate of calls; raise its rate_per_minute",
    502: UNREACHABLE,
    503: UNREACHABLE,
    504: UNREACHABLE,
}


def _mcp_client(server: Any) -> Client:
    return Client(server, cache=None, validate_tool_results=False)


def in_memory(site: Site) -> Dial:
    """Return a `Dial` for a site whose server runs in this process."""
    return lambda: _mcp_client(build_site_server(site).sdk)


def child_process(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path | None = None,
    *,
    is_site_server: bool = False,
) -> Dial:
    """Return a `Dial` that starts `command` in `folder`, and speaks MCP on its stdin and stdout.

    A site server of this project exits by itself when the gateway does. For any other program, a second process is
    started, which kills the program if the gateway dies.
    """
    environment = {**get_default_environment(), **environment}
    if sys.platform == "win32":  # The SDK puts the child in a job, which ends with the gateway.
        parameters = StdioServerParameters(
            command=command[0], args=list(command[1:]), env=environment, cwd=folder
        )
        return lambda: _mcp_client(_with_send_queue(stdio_client(parameters, sys.stderr)))
    return lambda: _mcp_client(process_streams(command, environment, folder, guarded=not is_site_server))


def by_url(url: SecretStr, token: SecretStr, headers: Mapping[str, SecretStr]) -> Dial:
    """Return a `Dial` for a server's `/mcp` or `/sse` URL."""
    request_headers = {name: value.get_secret_value() for name, value in headers.items()}
    if token.get_secret_value():
        request_headers["Authorization"] = f"Bearer {token.get_secret_value()}"
    return lambda: _mcp_client(_with_send_queue(_http_streams(url.get_secret_value(), request_headers)))


@asynccontextmanager
async def _with_send_queue(
    transport: AbstractAsyncContextManager[tuple[Any, Any]],
) -> AsyncIterator[tuple[Any, Any]]:
    """Put a queue in front of a transport's outgoing stream, so that sending does not wait for the site.

    A cancelled call sends the site a notification, and the SDK would wait 5 s for a hung site to accept it.
    """
    outgoing, queue = anyio.create_memory_object_stream[SessionMessage](_MAX_QUEUED_MESSAGES)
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
    """An HTTP response that cannot be used. It is a `TransportError` so that one request fails, not the session."""


@asynccontextmanager
async def _http_streams(url: str, headers: Mapping[str, str]) -> AsyncIterator[tuple[Any, Any]]:
    """Connect by SSE if `url` ends in `/sse`, or else by streamable HTTP, and yield the message streams."""
    http = await anyio.to_thread.run_sync(_http_client, headers)
    is_sse = urlsplit(url).path.rstrip("/").endswith("/sse")
    if is_sse:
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
    """Return an HTTP client that uses no proxy and follows no redirect, so it contacts only the configured host."""
    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity", **headers},
        verify=_tls_context(),
        timeout=None,  # The circuit breaker keeps the deadlines.
        trust_env=False,
        event_hooks={"response": [_check_response]},
    )


async def _check_response(response: httpx2.Response) -> None:
    """Reject an HTTP response whose status is in `_PROBLEM_BY_STATUS`, and limit the size of a POST's response.

    A compressed response is rejected too, because it could expand past that limit.
    """
    if response.status_code in _PROBLEM_BY_STATUS:
        cause, _, next_step = _PROBLEM_BY_STATUS[response.status_code].partition(";")
        raise _ResponseError(f"{cause} (HTTP {response.status_code});{next_step}")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise _ResponseError(
            "the site compressed its reply, though asked not to; check the proxy in front of it"
        )
    if response.request.method == "POST" and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _BoundedStream(response.stream)


class _BoundedStream(httpx2.AsyncByteStream):
    """A response body that fails once it passes `MAX_WIRE_BYTES`, so that it cannot fill the memory."""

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
