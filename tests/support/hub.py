"""Driving a gateway, or a site's own server, through a real MCP client."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from sitehub_gateway.config import load_config
from sitehub_gateway.drafting import build_drafts_server
from sitehub_gateway.hub import Hub
from sitehub_gateway.server import build_gateway

COMMAND = [sys.executable, "-m", "sitehub_gateway"]


def write_config(folder, sites, **settings):
    """Writes `hub.toml` with its own data_dir. Deadlines are long and sources always checked, unless given."""
    tables = {
        code: {"timeout_s": 30} | ({} if "url" in table or "command" in table else {"refresh_s": 0}) | table
        for code, table in sites.items()
    }
    values = {"data_dir": folder / "data", **settings, "sites": tables}
    path = folder / "hub.toml"
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in values.items()), encoding="utf-8")
    return path


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


class Caller:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        """The reply as JSON. A tool error fails the test."""
        result = await self.client.call_tool(tool, arguments)
        [block] = result.content
        assert not result.is_error, block.text
        return json.loads(block.text)

    async def error(self, tool, **arguments):
        """The text of the tool error that the call must give."""
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def ids(self, site, keyword="", **arguments):
        reply = await self.call("search_content", site=site, keyword=keyword, **arguments)
        return [result["id"] for result in reply["results"]]

    async def until(self, wanted, tool="search_all", **arguments):
        """Calls again until the reply is as wanted. The test's own timeout ends a wait in vain."""
        while True:
            result = await self.client.call_tool(tool, arguments)
            if not result.is_error and wanted(reply := json.loads(result.content[0].text)):
                return reply
            await anyio.sleep(0.1)


@asynccontextmanager
async def open_hub(config):
    """A gateway in this process: quick to start."""
    async with Client(build_gateway(Hub.of(load_config(config))).sdk) as client:
        yield Caller(client)


@asynccontextmanager
async def open_drafts(config):
    """A drafts server in this process: quick to start."""
    hub = Hub.of(load_config(config, own_tools=True))
    async with Client(build_drafts_server(hub).sdk) as client:
        yield Caller(client)


@asynccontextmanager
async def open_stdio(*arguments, env=None, cwd=None, log=None):
    """The real command as a child process, such as `open_stdio("serve", "--config", path)`."""
    parameters = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], *map(str, arguments)], env=env, cwd=cwd
    )
    async with Client(stdio_client(parameters, log or sys.__stderr__)) as client:
        yield Caller(client)


def run_command(*arguments, env=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        **options,
    )
