"""A gateway over one site, behind a real MCP client, for tests that need not be async."""

import json
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client
from mcp.types import TextContent

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.limits import MAX_REPLY_CHARS
from sitehub_core.serving.fastmcp_private import sdk_server
from sitehub_gateway.clients.factory import child_command
from sitehub_gateway.config import Config, HubSettings
from sitehub_gateway.config.loading import site_config
from sitehub_gateway.hub import Hub
from sitehub_gateway.server import build_gateway

CODE = "sample"
WAYS = ("memory", "stdio", "url")
_PATIENCE_S = 60
_POLL_S = 0.05


class Gateway:
    """Its one site has the code `sample`. Every reply is checked to be one bounded block of text."""

    def __init__(self, portal: BlockingPortal, client: Client) -> None:
        self._portal, self._client = portal, client

    def search(self, keyword: Any = "", **arguments: Any) -> dict[str, Any]:
        return self.call("search_content", site=CODE, keyword=keyword, **arguments)

    def read(self, item_id: Any, **arguments: Any) -> dict[str, Any]:
        return self.call("get_content", site=CODE, item_id=item_id, **arguments)

    def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """The reply of a call that must succeed."""
        failed, text = self._send(tool, arguments)
        assert not failed, text
        reply: dict[str, Any] = json.loads(text)
        assert text == json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        return reply

    def refusal(self, tool: str, **arguments: Any) -> str:
        """The error of a call that must fail."""
        failed, text = self._send(tool, arguments)
        assert failed, f"the call should have failed, but gave {text}"
        return text

    def _send(self, tool: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [block] = result.content
        assert isinstance(block, TextContent) and result.structured_content is None
        assert len(block.text) <= MAX_REPLY_CHARS
        return result.is_error, block.text


@contextmanager
def open_gateway(table: Mapping[str, Any], folder: Path, way: str = "memory") -> Iterator[Gateway]:
    """`table` is what `[sites.CODE]` would hold. The index goes in `folder`, where relative paths start too."""
    with ExitStack() as stack:
        config = _config({**table, "transport": "memory" if way == "url" else way}, folder)
        if way == "url":
            config = _config({"url": stack.enter_context(_served(config))}, folder)
        portal = stack.enter_context(start_blocking_portal())
        yield Gateway(portal, stack.enter_context(portal.wrap_async_context_manager(_connected(config))))


def _config(table: Mapping[str, Any], folder: Path) -> Config:
    # Not validated, because that would read the developer's own HUB_… variables.
    settings = HubSettings.model_construct(data_dir=folder / "data", log_level="warning")
    return Config(settings, {CODE: site_config(CODE, {"timeout_s": _PATIENCE_S, **table}, folder)}, folder)


@asynccontextmanager
async def _connected(config: Config) -> AsyncIterator[Client]:
    hub = Hub.of(config)
    async with Client(sdk_server(build_gateway(hub))) as client:
        with anyio.fail_after(_PATIENCE_S):
            while (await hub.sites[CODE].breaker.status()).state == "building":
                await anyio.sleep(_POLL_S)
        yield client


@contextmanager
def _served(config: Config) -> Iterator[str]:
    """The address of the site's own server."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command, inherited = child_command(config, config.sites[CODE])
    environment = {name: value for name, value in inherited.items() if not name.upper().startswith("HUB_")}
    with subprocess.Popen(
        [*command, "--http", f"--port={port}"], env=environment, stdin=subprocess.PIPE
    ) as server:
        try:
            deadline = Deadline.after(_PATIENCE_S)
            while not _listens(port):
                assert server.poll() is None and deadline.remaining_s, "the site's server did not start"
                time.sleep(_POLL_S)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
