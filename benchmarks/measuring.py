"""What the benchmarks share: stdio clients, clocks and memory readings."""

import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.hub import COMMAND, Caller

NEVER_S = 1e9
"""A `refresh_s` that keeps freshness checks out of a measurement."""


def server_parameters(program: str | Path, *arguments: str | Path) -> StdioServerParameters:
    return StdioServerParameters(
        command=str(program),
        args=list(map(str, arguments)),
        env={"FASTMCP_CHECK_FOR_UPDATES": "off"},
        cwd=Path(__file__).parent.parent,
    )


@asynccontextmanager
async def connect(server: StdioServerParameters) -> AsyncIterator[Client]:
    """Start an MCP server on stdio, with its log discarded."""
    with open(os.devnull, "w") as log:
        async with Client(stdio_client(server, log)) as client:
            yield client


@asynccontextmanager
async def gateway(config: Path, python: str | Path = sys.executable) -> AsyncIterator[Caller]:
    async with connect(
        server_parameters(python, "-m", "sitehub_gateway", "serve", "--config", config)
    ) as client:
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


def unmapped_mb(process: psutil.Process) -> float:
    """Return a process's resident memory without its mapped files, which the system can take back. Linux only."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 2**20


def gateway_process() -> psutil.Process:
    [process] = [child for child in psutil.Process().children() if "serve" in _arguments(child)]
    return process


def _arguments(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def build_indexes(config: Path) -> None:
    subprocess.run([*COMMAND, "index", "--config", config], check=True, capture_output=True)
