"""HTTP middleware that answers 403 when a caller without write permission calls a tool that writes.

The check is made here because the HTTP status must be sent before the transport runs the call. The server checks
again just before each tool runs, so a call that this middleware misses still cannot write.
"""

import json
from collections import deque
from dataclasses import dataclass

from mcp.types import INVALID_REQUEST
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitehub_core.serving.caller import Caller, current_caller
from sitehub_core.serving.gate import NEEDS_WRITE_KEY
from sitehub_core.serving.http.endpoints import EndpointsBySites
from sitehub_core.serving.http.oauth import OAuthResourceServer
from sitehub_core.serving.http.paths import SSE_PATH

_MAX_BODY_BYTES = 4 * 1024 * 1024
"""The size past which a request's body is not read here. The MCP transports refuse a longer body."""


@dataclass(frozen=True, slots=True)
class WriteGateMiddleware:
    """Middleware that reads a POST's body, and answers 403 if the body calls a tool that the caller may not call."""

    app: ASGIApp
    endpoints: EndpointsBySites
    oauth: OAuthResourceServer | None
    resource_path: str
    """The path that the route's clients connect to: `/mcp`, `/sse` or `/research/mcp`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = current_caller()
        if caller.may_write or scope["method"] != "POST":
            await self.app(scope, receive, send)
            return

        request = _BufferedRequest(receive)
        tool_names = _called_tool_names(await request.read_body())
        server = self.endpoints.for_caller(caller).server_at(self.resource_path)
        if tool_names.isdisjoint(await server.writing_tools()):  # The server reports an unknown name.
            await self.app(scope, request.replay, send)
            return

        if self.resource_path == SSE_PATH:
            # An SSE client waits on its stream for an answer even after a 403. So the message goes on to the
            # session, where the gate refuses it with an error. Only the transport's 202 is dropped.
            await self.app(scope, request.replay, _discard)
        refusal = self._refusal_for(caller)
        await refusal(scope, request.replay, send)

    def _refusal_for(self, caller: Caller) -> JSONResponse:
        """Return the 403 response that tells a caller how to get the right to write."""
        if self.oauth and caller.is_oauth:
            return self.oauth.missing_write_scope_error(self.resource_path).to_response()
        # The body is also a JSON-RPC error, whose message clients show to the model.
        error = {"code": INVALID_REQUEST, "message": NEEDS_WRITE_KEY}
        body = {"jsonrpc": "2.0", "id": None, "error": error, "error_description": NEEDS_WRITE_KEY}
        return JSONResponse(body, 403)


class _BufferedRequest:
    """An ASGI request whose body can be read once for inspection, and then again by the app that handles it."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._messages: deque[Message] = deque()

    async def read_body(self) -> bytearray:
        """Read and return the request's body, stopping early once it is longer than `_MAX_BODY_BYTES`."""
        body = bytearray()
        while True:
            message = await self._receive()
            self._messages.append(message)
            body += message.get("body", b"")
            if not message.get("more_body") or len(body) > _MAX_BODY_BYTES:
                return body

    async def replay(self) -> Message:
        """Return the request's next ASGI message, beginning with the messages that `read_body` has consumed."""
        if self._messages:
            return self._messages.popleft()
        return await self._receive()


async def _discard(_: Message) -> None:
    """Drop an ASGI message instead of sending it to the client."""


def _called_tool_names(body: bytearray) -> set[str]:
    """Return the names of the tools that a JSON-RPC message, or a batch of messages, calls."""
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return set()
    batch = parsed if isinstance(parsed, list) else [parsed]
    names = set()
    for message in batch:
        match message:
            case {"method": "tools/call", "params": {"name": str(name)}}:
                names.add(name)
    return names
