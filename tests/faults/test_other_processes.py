"""Real site servers, as children and by URL, that are killed, restarted or paused."""

from datetime import UTC, datetime

import anyio
import pytest

from tests.faults.sites import Pages
from tests.faults.watching import (
    all_end,
    errors,
    eventually,
    found,
    healed,
    outages,
    search,
    stale,
    together,
)
from tests.support.http import HttpServer
from tests.support.hub import write_config
from tests.support.processes import descendants, suspend

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

UNREACHABLE = "the site is unreachable; check that its server is running, and its url"
LOST = "the connection to the site was lost; the gateway is reconnecting, so try again"
OTHER = ("other", "1.md")
BOTH = [("docs", "1.md"), OTHER]


@pytest.fixture(scope="module")
def _remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    pages = Pages(folder / "pages")
    with HttpServer("site", "wiki", "--config", write_config(folder, {"wiki": pages.table()})) as server:
        server.pages = pages
        yield server


@pytest.fixture
def remote(_remote):
    _remote.start()
    return _remote


async def once_the_call_is_sent(act):
    await anyio.sleep(0.2)
    act()


async def test_a_killed_child_is_replaced_whether_idle_or_mid_call(hub_with, pages):
    async with hub_with({"docs": pages.table(transport="stdio", timeout_s=60)}) as hub:
        await healed(hub)
        [first] = descendants("docs")
        first.kill()
        await all_end([first])
        assert errors(await search(hub)) == {}
        [second] = descendants("docs")
        suspend(second)
        reply, _ = await together([search(hub), once_the_call_is_sent(second.kill)])
        assert (found(reply), errors(reply), len(descendants("docs"))) == (BOTH, {}, 1)
    assert descendants("docs") == []


async def test_a_child_that_stays_hung_is_replaced(hub_with, pages):
    async with hub_with({"docs": pages.table(transport="stdio", timeout_s=0.5)}) as hub:
        await healed(hub)
        [hung] = descendants("docs")
        suspend(hung)
        reply = await search(hub)
        assert (found(reply), errors(reply)) == ([OTHER], {"docs": "no answer within 0.5 s"})
        assert await healed(hub) == BOTH
        assert hung not in descendants("docs") != []


async def test_a_remote_site_that_restarts_is_reached_again(hub_with, remote, caplog):
    async with hub_with({"docs": {"url": remote.url}, "sse": {"url": remote.sse_url}}) as hub:
        everything = await healed(hub)
        remote.kill()
        remote.start()
        reply = await search(hub)
        assert (found(reply), errors(reply), outages(caplog)) == (everything, {}, [])

        remote.freeze()
        reply, _ = await together([search(hub), once_the_call_is_sent(remote.kill)])
        assert (found(reply), list(errors(reply))) == ([OTHER], ["docs", "sse"])
        assert set(errors(reply).values()) <= {LOST, UNREACHABLE}
        assert errors(await search(hub)) == {"docs": UNREACHABLE, "sse": UNREACHABLE}
        remote.start()
        reply = await search(hub)
    assert (found(reply), errors(reply)) == ([*BOTH, ("sse", "1.md")], {})
    assert sorted(outages(caplog)) == [
        f"{code}: site is {now}" for code in ("docs", "sse") for now in ("back", "down")
    ]


async def test_a_remote_site_that_hangs_is_skipped_until_it_answers(hub_with, remote):
    async with hub_with({"docs": {"url": remote.url, "timeout_s": 0.5}}) as hub:
        await healed(hub)
        with remote.frozen():
            reply = await hub.until(lambda reply: "skipped" in errors(reply)["docs"], keyword="缓存")
        assert found(reply) == [OTHER]
        assert await healed(hub) == BOTH


async def test_a_remote_site_logs_its_own_calls(hub_with, remote):
    before = len(remote.log)
    async with hub_with({"docs": {"url": remote.url}}) as hub:
        await search(hub)
        await hub.error("get_content", site="docs", item_id="absent.md")
    lines = [line.split() for line in remote.log[before:].splitlines() if " ms " in line]
    assert [(*words[2:4], words[-1]) for words in lines] == [
        ("wiki:", "search_content", "ok"),
        ("wiki:", "get_content", "refused"),
    ]


async def test_with_redis_the_last_good_answer_stands_in_for_a_remote_site(hub_with, remote, redis):
    sites, cache = {"docs": {"url": remote.url}}, {"redis_url": redis.url, "cache_ttl_s": 0}
    remote.pages.put(2, "部署")
    async with hub_with(sites, **cache) as hub:
        began = datetime.now(UTC).replace(microsecond=0)
        while len(redis.client().keys("mcp:stale:docs:*")) < 4:
            await together([search(hub), search(hub, "部署")])
            await together([hub.call("get_content", site="docs", item_id=name) for name in ("1.md", "2.md")])
        remote.pages.delete(2)
        await hub.error("get_content", site="docs", item_id="2.md")
        await healed(hub)  # The withdrawal has ended the epoch of every answer, so two are asked for again.
        await eventually(lambda: not redis.client().keys("mcp:stale:docs:*")[1:])
        while len(redis.client().keys("mcp:stale:docs:*")) < 2:
            await together([search(hub), hub.call("get_content", site="docs", item_id="1.md")])
        remote.kill()
        ended = datetime.now(UTC)

        reply = await hub.until(stale, keyword="缓存")
        assert (found(reply), errors(reply)) == (BOTH, {"docs": UNREACHABLE})
        assert began <= datetime.fromisoformat(reply["errors"][0]["as_of"]) <= ended
        page = await hub.until(stale, "get_content", site="docs", item_id="1.md")
        assert "缓存" in page["content"]
        for never_asked_or_withdrawn in ("连接池", "部署"):
            reply = await search(hub, never_asked_or_withdrawn)
            assert (found(reply), reply["errors"]) == ([], [{"site": "docs", "error": UNREACHABLE}])
        assert await hub.error("get_content", site="docs", item_id="2.md") == f"docs: {UNREACHABLE}"
    async with hub_with(sites, **cache, max_stale_s=0.01) as hub:
        for _ in range(3):
            assert (await search(hub))["errors"] == [{"site": "docs", "error": UNREACHABLE}]
