"""Answering with HTTP 403 a request whose tool call the gate would refuse.

The status must be sent before the transport runs the call. `ToolServer` asks the gate again as each tool is about
to run, so a call that is not seen here still cannot write.
"""

import json
from collections import deque

from mcp.types import INVALID_REQUEST
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitehub_core.serving.caller import Caller
from sitehub_core.serving.gate import NEEDS_WRITE_KEY, may_call
from sitehub_core.serving.tools import ToolServer

_MOST_BYTES = 4 << 20
"""The transport refuses a longer request."""


def refusing_writes(server: ToolServer, caller: Caller, refusal: ASGIApp, transport: ASGIApp) -> ASGIApp:
    """Wrap a transport, so that `refusal` answers a request for any tool that the caller may not call."""

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        messages: deque[Message] = deque()
        body = bytearray()
        while not messages or (messages[-1].get("more_body") and len(body) <= _MOST_BYTES):
            messages.append(await receive())
            body += messages[-1].get("body", b"")

        async def receive_again() -> Message:
            return messages.popleft() if messages else await receive()

        respond = refusal if await _is_refused(server, caller, _tools_called(body)) else transport
        await respond(scope, receive_again, send)

    return route


def answered_on_stream(refusal: ASGIApp, sse_messages: ASGIApp) -> ASGIApp:
    """The refusal for SSE, whose clients wait on their stream for an answer even after a 403.

    The message goes on to the session, where the gate refuses it with an error. Only the transport's 202 is dropped.
    """

    async def drop(_: Message) -> None:
        pass

    async def refuse(scope: Scope, receive: Receive, send: Send) -> None:
        await sse_messages(scope, receive, drop)
        await refusal(scope, receive, send)

    return refuse


def refusal_of_key() -> JSONResponse:
    """The 403 for a key, or for no key. It is also a JSON-RPC error, whose message clients show to the model."""
    error = {"code": INVALID_REQUEST, "message": NEEDS_WRITE_KEY}
    return JSONResponse(
        {"jsonrpc": "2.0", "id": None, "error": error, "error_description": NEEDS_WRITE_KEY}, 403
    )


async def _is_refused(server: ToolServer, caller: Caller, names: set[str]) -> bool:
    if len(names) > 1:  # A batch may hold thousands of made-up names, and each would be a slow search.
        names = names.intersection(tool.name for tool in await server.list_tools())
    for name in names:
        tool = await server.get_tool(name)
        if tool and not may_call(caller, tool):
            return True
    return False


def _tools_called(body: bytearray) -> set[str]:
    """The names of the tools that one message, or a batch of them, calls."""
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
