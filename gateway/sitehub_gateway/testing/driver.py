"""A test driver that starts a gateway over one site, and calls it synchronously through a real MCP client."""

import json
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client
from mcp.types import TextContent

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.limits import MAX_REPLY_CHARS
from sitehub_gateway.clients.factory import child_command
from sitehub_gateway.config import Config, HubSettings
from sitehub_gateway.config.loading import load_site_config
from sitehub_gateway.hub import Hub
from sitehub_gateway.server import build_gateway

CODE = "sample"
TRANSPORTS = ("memory", "stdio", "url")
"""The ways in which a gateway reaches a site: in its own process, as a child process, or over HTTP."""
_TIMEOUT_S = 60
_POLL_INTERVAL_S = 0.05


class _ToolOutput(NamedTuple):
    """The text of a tool's result, and whether the result is an error."""

    text: str
    is_error: bool


class Gateway:
    """A synchronous client of a test gateway, whose only site has the code `sample`.

    Every call asserts that the reply is one block of text within the size limit.
    """

    def __init__(self, portal: BlockingPortal, client: Client) -> None:
        self._portal = portal
        self._client = client

    def search(self, keyword: Any = "", **arguments: Any) -> dict[str, Any]:
        """Call `search_content` on the sample site, and return the parsed reply."""
        return self.call("search_content", site=CODE, keyword=keyword, **arguments)

    def read(self, item_id: Any, **arguments: Any) -> dict[str, Any]:
        """Call `get_content` on the sample site, and return the parsed reply."""
        return self.call("get_content", site=CODE, item_id=item_id, **arguments)

    def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """Call a tool, assert that it succeeds with compact JSON, and return the parsed reply."""
        output = self._call_tool(tool, arguments)
        assert not output.is_error, output.text
        reply: dict[str, Any] = json.loads(output.text)
        assert output.text == json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        return reply

    def refusal(self, tool: str, **arguments: Any) -> str:
        """Call a tool, assert that it fails, and return the error message."""
        output = self._call_tool(tool, arguments)
        assert output.is_error, f"the call should have failed, but gave {output.text}"
        return output.text

    def _call_tool(self, tool: str, arguments: dict[str, Any]) -> _ToolOutput:
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [block] = result.content
        assert isinstance(block, TextContent)
        assert result.structured_content is None
        assert len(block.text) <= MAX_REPLY_CHARS
        return _ToolOutput(block.text, result.is_error)


@contextmanager
def open_gateway(table: Mapping[str, Any], folder: Path, way: str = "memory") -> Iterator[Gateway]:
    """Start a gateway over one site, wait until the site's index is built, and yield a client of the gateway.

    `table` is what `[sites.CODE]` would hold. `folder` receives the index, and is the base for relative paths. `way` is
    how the gateway reaches the site: "memory", "stdio" or "url".
    """
    with ExitStack() as stack:
        if way == "url":
            site_server_config = _build_config({**table, "transport": "memory"}, folder)
            url = stack.enter_context(_run_site_server(site_server_config))
            config = _build_config({"url": url}, folder)
        else:
            config = _build_config({**table, "transport": way}, folder)
        portal = stack.enter_context(start_blocking_portal())
        connection = portal.wrap_async_context_manager(_connect(config))
        client = stack.enter_context(connection)
        yield Gateway(portal, client)


def _build_config(table: Mapping[str, Any], folder: Path) -> Config:
    """Build the configuration of a gateway whose only site has the given table."""
    # Not validated, because that would read the developer's own HUB_… variables.
    settings = HubSettings.model_construct(data_dir=folder / "data", log_level="warning")
    site = load_site_config(CODE, {"timeout_s": _TIMEOUT_S, **table}, folder)
    return Config(settings, {CODE: site}, folder)


@asynccontextmanager
async def _connect(config: Config) -> AsyncIterator[Client]:
    """Start a gateway in this process, and yield an MCP client of it once the site has finished building its index."""
    hub = Hub.of(config)
    server = build_gateway(hub).sdk
    async with Client(server) as client:
        with anyio.fail_after(_TIMEOUT_S):
            while await _is_building(hub):
                await anyio.sleep(_POLL_INTERVAL_S)
        yield client


async def _is_building(hub: Hub) -> bool:
    status = await hub.sites[CODE].breaker.status()
    return status.state == "building"


@contextmanager
def _run_site_server(config: Config) -> Iterator[str]:
    """Run the site's own HTTP server in a child process on loopback, and yield the server's `/mcp` URL."""
    port = _free_port()
    command, inherited = child_command(config, config.sites[CODE])
    environment = {name: value for name, value in inherited.items() if not name.upper().startswith("HUB_")}
    http_command = [*command, "--http", f"--port={port}"]
    with subprocess.Popen(http_command, env=environment, stdin=subprocess.PIPE) as server:
        try:
            deadline = Deadline.after(_TIMEOUT_S)
            while not _is_listening(port):
                is_running = server.poll() is None
                assert is_running and deadline.remaining_s, "the site's server did not start"
                time.sleep(_POLL_INTERVAL_S)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
    return int(port)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
