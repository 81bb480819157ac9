"""If this fails, fastmcp has moved what serving/fastmcp_private.py relies on."""

from contextlib import asynccontextmanager

import pytest
from mcp import Client
from mcp.server import Server

from sitehub_core.serving.fastmcp_private import sdk_server
from sitehub_core.serving.own_server import OwnServer


@pytest.mark.anyio
async def test_the_sdk_server_inside_fastmcp_has_its_tools_and_shares_one_lifespan():
    events = []

    @asynccontextmanager
    async def lifespan(_):
        events.append("started")
        yield
        events.append("stopped")

    server = OwnServer("sample", "", lifespan=lifespan)
    server.tool(lambda: "hello", name="greet")
    inner = sdk_server(server)
    assert isinstance(inner, Server)
    async with Client(inner) as staying:
        async with Client(inner, mode="legacy"):  # As each SSE session does.
            pass
        assert events == ["started"]
        assert (await staying.call_tool("greet")).content[0].text == "hello"
    assert events == ["started", "stopped"]
