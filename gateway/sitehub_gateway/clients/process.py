"""MCP over a child's stdin and stdout, on POSIX.

The SDK's transport reads a line of any length into memory, and leaves a hung child behind a killed gateway.
"""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from sitehub_gateway.clients.errors import MALFORMED, MAX_WIRE_BYTES, TOO_LARGE, ClientError

_PIPE = asyncio.subprocess.PIPE
_STEP_S = 0.7
# Its stdin closes when the gateway ends, however that happens.
_GUARD = 'read -r _; sleep 1; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'


@asynccontextmanager
async def process_streams(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None, *, guarded: bool
) -> AsyncIterator[tuple[Any, Any]]:
    """`guarded` is for a program that may not end when its stdin closes."""
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()
    async with AsyncExitStack() as stack:
        for stream in (to_session, incoming, outgoing, from_session):
            stack.enter_context(stream)
        with anyio.CancelScope(shield=True):
            child = await _spawn(command, env=environment, cwd=folder, stdout=_PIPE, limit=MAX_WIRE_BYTES)
            if guarded:
                with suppress(OSError):
                    stack.push_async_callback(_dismiss, await _spawn_guard(child.pid))
            stack.push_async_callback(_end, child)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_read, child, to_session)
            tasks.start_soon(_write, child, from_session)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()


async def _spawn(command: Sequence[str], **options: Any) -> asyncio.subprocess.Process:
    # In a group of its own, to be ended with all that it starts. It stays in our session, so that the system
    # ends it if it is paused when the gateway dies.
    return await asyncio.create_subprocess_exec(*command, stdin=_PIPE, process_group=0, **options)


async def _spawn_guard(group: int) -> asyncio.subprocess.Process:
    quiet = asyncio.subprocess.DEVNULL
    command = ["/bin/sh", "-c", _GUARD, "hex-site-hub-guard", str(group)]
    return await _spawn(command, env={"PATH": os.defpath}, stdout=quiet, stderr=quiet)


async def _read(child: asyncio.subprocess.Process, session: ObjectSendStream[SessionMessage]) -> None:
    assert child.stdout
    async with session:
        with suppress(anyio.BrokenResourceError):
            while line := await _next_line(child.stdout):
                try:
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:
                    # Anything else is a banner or a stray print. With no line end, the child died as it wrote.
                    if line.startswith("{") and '"jsonrpc"' in line and line.endswith("\n"):
                        raise ClientError(MALFORMED) from None
                else:
                    await session.send(SessionMessage(message))


async def _next_line(stream: asyncio.StreamReader) -> str:
    try:
        return (await stream.readline()).decode(errors="replace")
    except ValueError:
        raise ClientError(TOO_LARGE) from None


async def _write(child: asyncio.subprocess.Process, session: ObjectReceiveStream[SessionMessage]) -> None:
    """Never waits for the child to read: one that hangs must not hold up a caller's cancellation."""
    assert child.stdin
    async with session:
        async for sent in session:
            if child.stdin.is_closing():
                return
            child.stdin.write(
                sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
            )


async def _end(child: asyncio.subprocess.Process) -> None:
    """Close its stdin, then ask, then insist. The signals also reach what it has left running."""
    assert child.stdin
    child.stdin.close()
    await _wait_briefly(child)
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        await _wait_briefly(child)


async def _dismiss(guard: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        guard.kill()
    await _wait_briefly(guard)


async def _wait_briefly(process: asyncio.subprocess.Process) -> None:
    with anyio.move_on_after(_STEP_S, shield=True):
        while process.stdout and await process.stdout.read(1 << 16):
            pass
        await process.wait()
