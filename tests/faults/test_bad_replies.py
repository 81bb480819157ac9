"""Servers that send rubbish, too much, or nothing."""

import sys

import pytest

from sitehub_gateway.clients import factory
from tests.faults import misbehaving
from tests.faults.watching import errors, found, healed, search, together
from tests.support.daemon import Daemon
from tests.support.hub import open_stdio
from tests.support.processes import descendants

pytestmark = pytest.mark.anyio

TIMEOUTS_BEFORE_SKIPPING = 3
TOO_LARGE = "the site's reply is too large; ask for less, or check the site"
MALFORMED = "the site's reply is malformed; check that the address is this site's MCP server"
UPDATE_IT = (
    "this site's server and the gateway are different releases of hex-site-hub; "
    "update both to the same release, and restart them"
)
PROGRAM = [sys.executable, "-P", misbehaving.__file__]
BOTH = [("bad", "1"), ("other", "1.md")]
PROBLEMS = {
    **dict.fromkeys(["not-json", "wrong-shape", "nested", "bad-result", "cut-short"], MALFORMED),
    **dict.fromkeys(["long", "endless"], TOO_LARGE),
    **dict.fromkeys(misbehaving.OTHER_RELEASES, UPDATE_IT),
}


class Misbehaving(Daemon):
    def command(self):
        return [*PROGRAM, str(self.port)]


@pytest.fixture
def as_child(pages, monkeypatch):
    """The table of a site whose process is the given command."""

    def table(command, **settings):
        monkeypatch.setattr(factory, "child_command", lambda *_: (command, {}))
        return pages.table(transport="stdio", **settings)

    return table


async def assert_each_fault_is_that_sites_alone(hub):
    for keyword, problem in PROBLEMS.items():
        reply = await search(hub, keyword)
        assert (keyword, errors(reply), reply["sites"]) == (
            keyword,
            {"bad": problem},
            {"other": {"matches": 0}},
        )
        reply = await search(hub)
        assert (keyword, found(reply), errors(reply)) == (keyword, BOTH, {})


async def test_a_bad_reply_by_url_is_an_error_for_that_site_alone(hub_with):
    with Misbehaving() as server:
        async with hub_with({"bad": {"url": f"http://{server.host}:{server.port}/mcp"}}) as hub:
            await assert_each_fault_is_that_sites_alone(hub)


async def test_a_bad_reply_from_a_child_is_an_error_for_that_site_alone(hub_with, as_child):
    async with hub_with({"bad": as_child(PROGRAM)}) as hub:
        await assert_each_fault_is_that_sites_alone(hub)
        assert len(descendants(misbehaving.__file__)) == 1
    assert descendants(misbehaving.__file__) == []


async def test_a_site_server_refuses_a_gateway_of_another_release_and_no_other_client(config_with, pages):
    async with open_stdio("site", "docs", "--config", config_with({"docs": pages.table()})) as site:
        old_gateway = {"hex-site-hub": '{"merging": true}'}
        result = await site.client.call_tool("search_content", {"keyword": "缓存"}, meta=old_gateway)
        assert (result.is_error, result.content[0].text) == (True, UPDATE_IT)
        assert found(await site.call("search_content", keyword="缓存")) == [("docs", "1.md")]


async def test_a_hung_server_of_the_older_protocol_does_not_hold_up_cancelled_calls(hub_with, monkeypatch):
    """There, a cancellation is a request of its own, and it hangs too."""
    monkeypatch.setattr("mcp.shared.jsonrpc_dispatcher._ABANDON_WRITE_TIMEOUT", 3600)
    with Misbehaving() as server:
        async with hub_with(
            {"bad": {"url": f"http://{server.host}:{server.port}/mcp", "timeout_s": 0.5}}
        ) as hub:
            await healed(hub)
            with server.frozen():
                replies = await together([search(hub, f"缓存{number}") for number in range(8)])
            assert [errors(reply) for reply in replies] == [{"bad": "no answer within 0.5 s"}] * 8
            assert await healed(hub) == BOTH


async def test_a_child_that_never_answers_is_soon_skipped(hub_with, as_child):
    async with hub_with({"bad": as_child([*PROGRAM, "mute"], timeout_s=0.2)}) as hub:
        *first, last = [errors(await search(hub))["bad"] for _ in range(TIMEOUTS_BEFORE_SKIPPING + 1)]
    assert set(first) == {"no answer within 0.2 s: its process is still starting; try again"}
    assert last.startswith("skipped")


async def test_a_child_that_cannot_start_is_tried_again(tmp_path, hub_with, as_child):
    program = tmp_path / "python"
    async with hub_with({"bad": as_child([str(program), *PROGRAM[1:]])}) as hub:
        assert "cannot be started" in errors(await search(hub))["bad"]
        program.symlink_to(sys.executable)
        assert await healed(hub) == BOTH
