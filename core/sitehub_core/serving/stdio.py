"""Serving on stdin and stdout, and ending when the client does.

The SDK parses the messages, but the pipes are ours, each on a thread of its own. The SDK reads a line only when the
event loop asks for it, so it can neither tell how long a call has queued nor see the client go while the loop is stuck.
"""

import asyncio
import gc
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast

import anyio
from fastmcp import FastMCP
from fastmcp.server.context import set_transport
from mcp.server import Server
from mcp.server.stdio import stdio_server

from sitehub_core.serving.fastmcp_private import sdk_server

_GRACE_S = 3.0
_ALLOCATIONS_BEFORE_COLLECTING = 10_000
_SWITCH_INTERVAL_S = 0.001

_arrived_at: ContextVar[float] = ContextVar("arrived_at")


def arrived_at() -> float:
    """When the current request was read from stdin, by `time.monotonic`. On any other transport, now."""
    return _arrived_at.get(0) or time.monotonic()


def serve_stdio(server: FastMCP[Any]) -> None:
    """Never returns: a thread that is blocked on a dead source would keep the process alive."""
    # Children watch their own stdin, which closes with this process, so a signal needs no clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    # After each system call, the loop waits this long for every busy thread, and deadlines slip with it.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    stdin, stdout = _take_the_pipes()
    # What has been imported lives as long as the process, and a search makes many objects but few cycles.
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BEFORE_COLLECTING)
    replies = _Writer(stdout)
    anyio.run(_serve, sdk_server(server), stdin, replies)
    replies.finish()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(0)


def _take_the_pipes() -> tuple[int, int]:
    """From here on, a stray print goes to stderr, and a stray read finds nothing."""
    pipes = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if sys.stderr else nothing, 1)
    os.close(nothing)
    return pipes


async def _serve(server: Server[Any], stdin: int, replies: "_Writer") -> None:
    set_transport("stdio")
    pipes = cast(Any, (_lines(stdin), replies))
    async with stdio_server(*pipes) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _lines(stdin: int) -> AsyncIterator[str]:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[tuple[bytes, float]]()

    def read() -> None:
        with suppress(OSError, RuntimeError), open(stdin, "rb") as pipe:
            for line in pipe:
                loop.call_soon_threadsafe(lines.put_nowait, (line, time.monotonic()))
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(lines.put_nowait, (b"", 0))
        time.sleep(_GRACE_S)
        os._exit(0)  # The client has gone, and the event loop is stuck.

    threading.Thread(target=read, daemon=True).start()
    while True:
        line, when = await lines.get()
        if not line:
            return
        _arrived_at.set(when)  # The SDK runs the handler in this task's context.
        yield line.decode(errors="replace")


class _Writer:
    def __init__(self, stdout: int) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=(stdout,), daemon=True)
        self._thread.start()

    async def write(self, line: str) -> None:
        self._lines.put(line.encode(errors="replace"))

    async def flush(self) -> None:
        """The thread flushes each line."""

    def finish(self) -> None:
        self._lines.put(b"")
        self._thread.join()

    def _run(self, stdout: int) -> None:
        try:
            with open(stdout, "wb", closefd=False) as pipe:
                while line := self._lines.get():
                    pipe.write(line)
                    pipe.flush()
        except OSError:  # The client has gone.
            os._exit(0)
