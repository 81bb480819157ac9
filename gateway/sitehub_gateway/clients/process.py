"""The MCP transport over a child process's stdin and stdout, on POSIX.

It replaces the SDK's transport, which has two faults: it reads a line of any length into memory, and it leaves a hung
child running if the gateway is killed.
"""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from sitehub_gateway.clients.errors import MALFORMED, MAX_WIRE_BYTES, TOO_LARGE, ClientError

_EXIT_WAIT_S = 0.7
"""How long a process gets to exit after each step of stopping it."""
_DRAIN_BYTES = 1 << 16
_GUARD_SCRIPT = 'read -r _; sleep 1; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'
"""A shell script that waits for its stdin to close, and then kills the process group `$1`.

Its stdin is a pipe from the gateway, so it closes whenever the gateway ends, even by SIGKILL.
"""


@asynccontextmanager
async def process_streams(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None, *, guarded: bool
) -> AsyncIterator[tuple[Any, Any]]:
    """Start `command`, and yield the streams of incoming and outgoing MCP messages. The child is stopped on exit.

    With `guarded`, a second process ends the child if the gateway is killed. A program that may not exit when its
    stdin closes needs that.
    """
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()
    async with AsyncExitStack() as stack:
        for stream in (to_session, incoming, outgoing, from_session):
            stack.enter_context(stream)
        with anyio.CancelScope(shield=True):
            child = await _spawn(command, env=environment, cwd=folder, stdout=PIPE, limit=MAX_WIRE_BYTES)
            if guarded:
                with suppress(OSError):
                    guard = await _spawn_guard(child.pid)
                    stack.push_async_callback(_stop_guard, guard)
            stack.push_async_callback(_stop_child, child)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_read_messages, child, to_session)
            tasks.start_soon(_write_messages, child, from_session)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()


async def _spawn(command: Sequence[str], **options: Any) -> Process:
    """Start a process in a new process group, so that it can be killed together with its descendants.

    The process stays in the gateway's POSIX session. If it is suspended when the gateway dies, the kernel then sends it
    SIGHUP.
    """
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, process_group=0, **options)


async def _spawn_guard(process_group: int) -> Process:
    """Start a shell that ends `process_group` once the gateway has ended."""
    command = ["/bin/sh", "-c", _GUARD_SCRIPT, "hex-site-hub-guard", str(process_group)]
    return await _spawn(command, env={"PATH": os.defpath}, stdout=DEVNULL, stderr=DEVNULL)


async def _read_messages(child: Process, session: ObjectSendStream[SessionMessage]) -> None:
    """Pass the messages on the child's stdout to the session. Banners and stray prints are skipped."""
    assert child.stdout
    async with session:
        with suppress(anyio.BrokenResourceError):
            while line := await _read_line(child.stdout):
                try:
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:
                    if _is_meant_as_message(line):
                        raise ClientError(MALFORMED) from None
                    continue
                await session.send(SessionMessage(message))


def _is_meant_as_message(line: str) -> bool:
    """Return whether a line looks like a whole JSON-RPC message.

    A line with no newline at its end does not count: the child died while it was writing that line.
    """
    return line.startswith("{") and '"jsonrpc"' in line and line.endswith("\n")


async def _read_line(stream: asyncio.StreamReader) -> str:
    try:
        line = await stream.readline()
    except ValueError:  # The line is over the stream's limit.
        raise ClientError(TOO_LARGE) from None
    return line.decode(errors="replace")


async def _write_messages(child: Process, session: ObjectReceiveStream[SessionMessage]) -> None:
    """Write the session's messages to the child's stdin.

    This never waits for the child to read, because a hung child must not hold up a caller's cancellation.
    """
    assert child.stdin
    async with session:
        async for outgoing in session:
            if child.stdin.is_closing():
                return
            line = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True)
            child.stdin.write(line.encode() + b"\n")


async def _stop_child(child: Process) -> None:
    """Close the child's stdin, then send SIGTERM and SIGKILL to it and to whatever it has left running."""
    assert child.stdin
    child.stdin.close()
    await _wait_for_exit(child)
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal_number)
        await _wait_for_exit(child)


async def _stop_guard(guard: Process) -> None:
    with suppress(ProcessLookupError):
        guard.kill()
    await _wait_for_exit(guard)


async def _wait_for_exit(process: Process) -> None:
    """Wait briefly for a process to exit, and discard its output meanwhile."""
    with anyio.move_on_after(_EXIT_WAIT_S, shield=True):
        while process.stdout and await process.stdout.read(_DRAIN_BYTES):
            pass
        await process.wait()
