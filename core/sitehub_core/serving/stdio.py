"""The stdio transport: serves MCP on stdin and stdout, and ends the process when the client disconnects.

The MCP SDK parses the messages, but this module reads stdin and writes stdout itself, each on its own thread. The SDK's
own reader takes a line only when the event loop asks for one. It could not tell how long a call had been waiting, or
notice a disconnect while the loop is blocked.
"""

import asyncio
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, cast

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server

from sitehub_core.serving.garbage import tune_for_serving
from sitehub_core.serving.server import McpServer

_SHUTDOWN_GRACE_S = 3.0
"""How long the server may take to stop after stdin closes, before the process is ended by force."""
_THREAD_SWITCH_INTERVAL_S = 0.001
_STDIN_FD = 0
_STDOUT_FD = 1
_STDERR_FD = 2

_arrived_at: ContextVar[float] = ContextVar("arrived_at")


class _ClientPipes(NamedTuple):
    """The file descriptors through which the client's requests arrive and our replies leave."""

    requests: int
    replies: int


class _ReceivedLine(NamedTuple):
    """One line from the client, and when it was read, by `time.monotonic`."""

    data: bytes
    arrived_at: float


def arrived_at() -> float:
    """Return when the current request was read from stdin, by `time.monotonic`.

    On other transports, return the time now.
    """
    return _arrived_at.get(None) or time.monotonic()


def serve_stdio(server: McpServer) -> None:
    """Serve MCP on stdin and stdout until the client disconnects, then end the process.

    The function never returns, because a thread that is blocked on a dead source would keep a normal exit waiting.
    """
    # Children watch their own stdin, which closes with this process, so a signal needs no clean-up.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: os._exit(0))
    # After each system call, the loop waits this long for every busy thread, and deadlines slip with it.
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_S)
    pipes = _take_over_stdio()
    tune_for_serving()
    writer = _ReplyWriter(pipes.replies)
    anyio.run(_serve, server.sdk, pipes.requests, writer)
    writer.finish()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(0)


def _take_over_stdio() -> _ClientPipes:
    """Move stdin and stdout to new file descriptors that only the protocol uses, and return those.

    From here on, a stray `print` goes to stderr, and a stray read of stdin finds nothing.
    """
    pipes = _ClientPipes(requests=os.dup(_STDIN_FD), replies=os.dup(_STDOUT_FD))
    null_fd = os.open(os.devnull, os.O_RDWR)
    stray_output_fd = _STDERR_FD if sys.stderr else null_fd
    os.dup2(null_fd, _STDIN_FD)
    os.dup2(stray_output_fd, _STDOUT_FD)
    os.close(null_fd)
    return pipes


async def _serve(server: Server[Any], requests_fd: int, writer: "_ReplyWriter") -> None:
    """Run an MCP server on the client's pipes until the client closes stdin."""
    # The SDK asks for async files, but only iterates over the first, and writes and flushes the second.
    stdin = cast(Any, _read_lines(requests_fd))
    stdout = cast(Any, writer)
    async with stdio_server(stdin, stdout) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _read_lines(requests_fd: int) -> AsyncIterator[str]:
    """Yield the lines that the client sends. A thread reads them, and records when each line arrived."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[_ReceivedLine | None] = asyncio.Queue()

    def read_until_closed() -> None:
        # `call_soon_threadsafe` raises RuntimeError once the event loop has closed.
        with suppress(OSError, RuntimeError), open(requests_fd, "rb") as pipe:
            for data in pipe:
                loop.call_soon_threadsafe(lines.put_nowait, _ReceivedLine(data, time.monotonic()))
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(lines.put_nowait, None)
        time.sleep(_SHUTDOWN_GRACE_S)
        os._exit(0)  # The client has gone, and the event loop is stuck.

    threading.Thread(target=read_until_closed, daemon=True).start()
    while True:
        line = await lines.get()
        if line is None:
            return
        _arrived_at.set(line.arrived_at)  # The SDK runs the handler in this task's context.
        yield line.data.decode(errors="replace")


class _ReplyWriter:
    """A file-like object whose thread writes replies to the client, so that a full pipe never blocks the event loop."""

    def __init__(self, replies_fd: int) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write_queued_lines, args=(replies_fd,), daemon=True)
        self._thread.start()

    async def write(self, line: str) -> None:
        """Queue a line to be written to the client."""
        self._lines.put(line.encode(errors="replace"))

    async def flush(self) -> None:
        """Do nothing: the SDK calls `flush` after each reply, but the writing thread flushes every line itself."""

    def finish(self) -> None:
        """Wait until every queued line has been written, and stop the writing thread."""
        self._lines.put(b"")
        self._thread.join()

    def _write_queued_lines(self, replies_fd: int) -> None:
        try:
            with open(replies_fd, "wb", closefd=False) as pipe:
                while line := self._lines.get():
                    pipe.write(line)
                    pipe.flush()
        except OSError:  # The client has gone.
            os._exit(0)
