"""The gate for writing, with tools that a kind of site adds and that make no check of their own."""

import sys
from urllib.parse import urljoin

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.deploy.stack import ROOT
from tests.http.hub import entry, message, post, send, sse_stream
from tests.http.writing_kind import WRITERS
from tests.support.http import HttpServer, open_http

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PROGRAM = """
import sys
from pathlib import Path
sys.path.insert(0, {root!r})
from sitehub_core.serving.http.endpoints import Endpoints
from sitehub_core.serving.http.listener import listen
from sitehub_core.serving.http.runner import serve_http
from sitehub_core.serving.settings import AuthSettings, HttpSettings
from sitehub_core.serving.own_server import build_own_server
from sitehub_core.site.site import Site, SiteOptions
from tests.http.writing_kind import WritingSource

site = Site("notes", WritingSource(WritingSource.settings_class()), SiteOptions(Path(sys.argv[1])))
server = build_own_server(site, [])
if len(sys.argv) == 2:
    server.serve_on_stdio()
http, auth = HttpSettings(port=sys.argv[2]), AuthSettings(**{auth!r})
endpoints = Endpoints(server, dict, research=server)
serve_http(listen(http, auth), lambda _: endpoints, http, auth)
"""


class WritingSite(HttpServer):
    def __init__(self, **auth):
        super().__init__()
        self._program = PROGRAM.format(root=str(ROOT), auth=auth)

    def command(self):
        return [sys.executable, "-c", self._program, str(self.folder / "data"), str(self.port)]


def call(name, **params):
    return message("tools/call", name=name, arguments={}, **params)


def writes_so_far(site, key):
    return int(post(site.url, key, call("inner_count")).json()["result"]["content"][0]["text"])


@pytest.fixture(scope="module")
def keyed(issuer):
    keys = [entry("editor", write=True), entry("owner")]
    with WritingSite(keys=keys, oauth={"issuer": issuer.url}) as site:
        post(site.url, "owner-key", call("add_late"))
        yield site


@pytest.fixture(scope="module")
def keyless():
    with WritingSite() as site:
        post(site.url, None, call("add_late"))
        yield site


@pytest.fixture(params=["a key", "a token", "no key"])
def reader(request, issuer):
    """A site, and the key of a caller who may not write to it."""
    if request.param == "no key":
        return request.getfixturevalue("keyless"), None
    site = request.getfixturevalue("keyed")
    audiences = [site.url, f"{site.base_url}/research/mcp"]
    return site, "owner-key" if request.param == "a key" else issuer.token(audiences, scope="hub:writer")


def test_a_caller_who_may_not_write_gets_403_on_every_route_and_nothing_runs(reader):
    site, key = reader
    before = writes_so_far(site, key)
    bodies = [*map(call, WRITERS), [message(), call("inner_count"), call("added")]]
    with sse_stream(site.sse_url, key) as events:
        urls = [
            site.url,
            f"{site.url}/",
            f"{site.base_url}/research/mcp",
            urljoin(site.sse_url, next(events)),
        ]
        replies = [post(url, key, body) for url in urls for body in bodies]

    assert {reply.status_code for reply in replies} == {403}
    assert all("write" in reply.json()["error_description"] for reply in replies)
    assert writes_so_far(site, key) == before


@pytest.mark.parametrize(
    "body",
    [call("delegate"), call("versioned", _meta={"fastmcp": {"version": "1"}})],
    ids=["tool", "version"],
)
def test_a_write_that_the_request_does_not_name_is_refused_too(reader, body):
    site, key = reader
    before = writes_so_far(site, key)

    result = post(site.url, key, body).json()["result"]

    assert result["isError"]
    assert "needs a key that may write" in result["content"][0]["text"]
    assert writes_so_far(site, key) == before


async def test_a_client_is_told_the_next_step_and_can_go_on_reading(keyed):
    async with open_http(keyed.url, "owner-key") as site:
        with pytest.raises(MCPError, match="set write = true on the key"):
            await site.call("decorated")
        assert (await site.call("search_content"))["results"] == []


async def test_an_sse_client_is_answered_and_not_left_waiting(keyed):
    async with open_http(keyed.sse_url, "owner-key", mode="legacy") as site:
        assert "set write = true on the key" in await site.error("decorated")


async def test_a_write_key_or_the_write_scope_may_write_on_every_transport(keyed, issuer):
    keys = [
        "editor-key",
        issuer.token(keyed.url, scope="hub:read hub:write"),
        issuer.token(keyed.url, scope=None, scp=["hub:write"]),
    ]
    transports = [(keyed.url, "auto"), (keyed.url, "legacy"), (keyed.sse_url, "legacy")]
    before = writes_so_far(keyed, "owner-key")
    for key in keys:
        for url, mode in transports:
            async with open_http(url, key, mode=mode) as site:
                for name in WRITERS:
                    await site.call(name)

    assert writes_so_far(keyed, "owner-key") - before == len(keys) * len(transports) * len(WRITERS)


def test_a_tool_with_no_annotations_makes_the_metadata_name_the_write_scope(keyed):
    metadata = send("GET", f"{keyed.base_url}/.well-known/oauth-protected-resource/mcp").json()
    assert metadata["scopes_supported"] == ["hub:write"]


async def test_stdio_may_write(tmp_path):
    program = PROGRAM.format(root=str(ROOT), auth={})
    parameters = StdioServerParameters(command=sys.executable, args=["-c", program, str(tmp_path)])
    async with Client(stdio_client(parameters, sys.__stderr__)) as client:
        await client.call_tool("decorated")
        assert (await client.call_tool("inner_count")).content[0].text == "1"
