"""`caller_may_write`, as a site's own tool sees it."""

import sys

import pytest

from sitehub_core.serving.caller import caller_may_write
from tests.http.hub import entry
from tests.support.http import HttpServer, open_http

pytestmark = pytest.mark.anyio

PROGRAM = """
import sys
from sitehub_core.serving.caller import caller_may_write
from sitehub_core.serving.http.listener import listen
from sitehub_core.serving.http.app import Endpoints, serve_http
from sitehub_core.serving.settings import AuthSettings, HttpSettings
from sitehub_core.serving.tools import ToolServer

server = ToolServer("asks", "")
server.tool(caller_may_write)
http, auth = HttpSettings(port=sys.argv[1]), AuthSettings(**{auth!r})
serve_http(listen(http, auth), lambda _: Endpoints(server, dict), http, auth)
"""


class Asking(HttpServer):
    def __init__(self, **auth):
        super().__init__()
        self._program = PROGRAM.format(auth=auth)

    def command(self):
        return [sys.executable, "-c", self._program, str(self.port)]


async def may_write(server, key):
    """The answers on every transport."""
    answers = set()
    for url, mode in [(server.url, "auto"), (server.url, "legacy"), (server.sse_url, "legacy")]:
        async with open_http(url, key, mode=mode) as caller:
            answers.add(await caller.call("caller_may_write"))
    return answers


def test_a_caller_that_is_not_on_http_may_write():
    assert caller_may_write()


@pytest.mark.slow
async def test_an_anonymous_caller_may_not_write():
    with Asking() as server:
        assert await may_write(server, None) == {False}


async def test_only_a_write_key_or_a_write_scope_may_write(issuer):
    with Asking(keys=[entry("editor", write=True), entry("owner")], oauth={"issuer": issuer.url}) as server:
        keys = [
            "editor-key",
            "owner-key",
            issuer.token(server.url, scope="hub:read hub:write"),
            issuer.token(server.url, scope=None, scp=["hub:write"]),
            issuer.token(server.url, scope="hub:writer"),
        ]
        assert [await may_write(server, key) for key in keys] == [{True}, {False}, {True}, {True}, {False}]
