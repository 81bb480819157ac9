"""What the benchmarks share: stdio clients, clocks and memory readings."""

import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.hub import COMMAND, Caller

NEVER_S = 1e9
"""A `refresh_s` that keeps freshness checks out of a measurement."""


def gateway(config: Path, python: str | Path = sys.executable) -> AbstractAsyncContextManager[Caller]:
    return _server(python, "-m", "sitehub_gateway", "serve", "--config", config)


def baseline(config: Path) -> AbstractAsyncContextManager[Caller]:
    return _server(sys.executable, "-m", "benchmarks.baseline", config)


@asynccontextmanager
async def _server(program: str | Path, *arguments: str | Path) -> AsyncIterator[Caller]:
    parameters = StdioServerParameters(
        command=str(program),
        args=list(map(str, arguments)),
        env={"FASTMCP_CHECK_FOR_UPDATES": "off"},
        cwd=Path(__file__).parent.parent,
    )
    with open(os.devnull, "w") as log:
        async with Client(stdio_client(parameters, log)) as client:
            yield Caller(client)


async def timed(caller: Caller, tool: str, **arguments: Any) -> float:
    """Milliseconds. A reply that lacks a site would be quick for the wrong reason, so it ends the run."""
    started = time.perf_counter()
    reply = await caller.call(tool, **arguments)
    elapsed = time.perf_counter() - started
    if "errors" in reply:
        raise RuntimeError(f"{tool}({arguments}) gave {reply['errors']}")
    return 1000 * elapsed


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def resident_mb(process: psutil.Process) -> float:
    """Of the process and all its children. It counts the pages of the index that are mapped in, too."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total / 2**20


def gateway_process() -> psutil.Process:
    [process] = [child for child in psutil.Process().children() if "serve" in _arguments(child)]
    return process


def _arguments(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def build_indexes(config: Path) -> tuple[float, float]:
    """Runs `index`. Returns its seconds, and its peak memory in MB."""
    started, peak = time.perf_counter(), 0.0
    process = psutil.Popen(
        [*COMMAND, "index", "--config", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak = max(peak, resident_mb(process))
        time.sleep(0.2)
    if process.returncode:
        raise RuntimeError(f"`hex-site-hub index --config {config}` failed")
    return time.perf_counter() - started, peak
