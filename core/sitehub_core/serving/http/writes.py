"""Seeing that a request calls a tool that writes, while HTTP can still refuse it."""

import json
from collections import deque
from collections.abc import Collection

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BYTES = 4 << 20
"""The transport refuses a longer request."""


def refusing_calls(tools: Collection[str], refusal: ASGIApp, app: ASGIApp) -> ASGIApp:
    """Such a tool checks its caller too, so a call that is missed here is still refused."""

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        messages: deque[Message] = deque()
        body = bytearray()
        while not messages or (messages[-1].get("more_body") and len(body) <= _MOST_BYTES):
            messages.append(await receive())
            body += messages[-1].get("body", b"")

        async def receive_again() -> Message:
            return messages.popleft() if messages else await receive()

        await (refusal if _calls_one_of(tools, body) else app)(scope, receive_again, send)

    return route


def _calls_one_of(tools: Collection[str], body: bytearray) -> bool:
    try:
        request = json.loads(body)
        return bool(request["method"] == "tools/call" and request["params"]["name"] in tools)
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
