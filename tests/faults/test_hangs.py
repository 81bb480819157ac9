"""Sites that hang, and bursts of calls."""

import socket
from unittest.mock import patch

import anyio
import pytest

from sitehub_gateway.hub.cached_site import CachedSite
from tests.faults.watching import (
    cache_states,
    errors,
    eventually,
    found,
    healed,
    health_becomes,
    outages,
    search,
    together,
)
from tests.support.hub import open_hub, write_config
from tests.support.kinds import KINDS

pytestmark = pytest.mark.anyio

CONCURRENT_CALLS = 8
TIMEOUTS_BEFORE_SKIPPING = 3
LATE = "no answer within 0.5 s"
SKIPPED = "skipped, as it gave no answer within 0.5 s several times; it is being probed"
BUSY = "the gateway is busy with other calls; try again in a moment"
OTHER = ("other", "1.md")


async def test_the_six_calls_are_in_flight_together(tmp_path, pages, door):
    codes = [f"site{number}" for number in range(6)]
    async with open_hub(write_config(tmp_path, dict.fromkeys(codes, pages.table()))) as hub:

        async def release_when_all_wait():
            await eventually(lambda: door.waiting == dict.fromkeys(codes, 1))
            door.release()

        door.hold(*codes)
        reply, _ = await together([search(hub), release_when_all_wait()])
    assert (found(reply), errors(reply)) == ([(code, "1.md") for code in codes], {})


async def test_hung_sites_cost_only_their_own_deadlines_and_are_cancelled(hub_with, pages, door):
    async with hub_with({"a": pages.table(timeout_s=0.5), "b": pages.table(timeout_s=1)}) as hub:
        await healed(hub)
        door.hold("a", "b")
        reply = await search(hub)
        assert (found(reply), errors(reply)) == ([OTHER], {"a": LATE, "b": "no answer within 1 s"})
        assert door.waiting == {"a": 0, "b": 0}
        door.release()
        assert await healed(hub) == [("a", "1.md"), ("b", "1.md"), OTHER]


@pytest.mark.slow
async def test_a_site_that_keeps_hanging_is_skipped_and_probed_until_it_is_back(
    hub_with, pages, door, caplog
):
    async with hub_with({"docs": pages.table(timeout_s=0.5, refresh_s=3600)}) as hub:
        await healed(hub)
        caplog.clear()
        door.hold("docs")
        told = [errors(await search(hub))["docs"] for _ in range(TIMEOUTS_BEFORE_SKIPPING + 2)]
        assert told == [LATE] * TIMEOUTS_BEFORE_SKIPPING + [SKIPPED] * 2
        await health_becomes(hub, {"docs": "down", "other": "ok"})
        door.arrived.clear()
        await eventually(lambda: door.arrived["docs"] >= 2)  # With nobody calling.
        door.release()
        assert await healed(hub) == [("docs", "1.md"), OTHER]
    assert outages(caplog) == ["docs: site is down", "docs: site is back"]


@pytest.mark.slow
async def test_a_call_that_had_to_queue_names_a_site_only_if_that_is_known_to_hang(
    hub_with, pages, door, monkeypatch
):
    search_site = CachedSite.search

    async def after_a_queue(*arguments):
        await anyio.sleep(0.6)
        return await search_site(*arguments)

    async def told_after_a_queue():
        with monkeypatch.context() as patch:
            patch.setattr(CachedSite, "search", after_a_queue)
            return errors(await search(hub))

    async with hub_with({"docs": pages.table(timeout_s=1)}) as hub:
        await healed(hub)
        door.hold("docs")
        assert await told_after_a_queue() == {"docs": BUSY}
        assert errors(await search(hub)) == await told_after_a_queue() == {"docs": "no answer within 1 s"}


async def test_bad_arguments_never_count_against_a_site(tmp_path, hub_with, pages, caplog):
    mistakes = [
        ("search_content", {"since": "上周三"}),
        ("search_content", {"keyword": "长" * 300}),
        ("search_content", {"limit": "五条"}),
        ("get_content", {"item_id": "../hub.toml"}),
        ("get_content", {"item_id": "1.md\0"}),
        ("get_content", {"item_id": "1.md", "section": "没有这一节"}),
    ]
    oddities = [
        {"keyword": '"\0\\'},
        {"tag": "\0"},
        {"since": "0001-01-01"},
        {"since": "99999999d"},
        {"offset": 1000},
    ]
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        builds = set(tmp_path.glob("data/*/build-*"))
        for tool, arguments in mistakes * 4:
            await hub.error(tool, site="docs", **arguments)
        for arguments in oddities:
            await hub.client.call_tool("search_content", {"site": "docs", **arguments})
        reply = await search(hub)
    assert (found(reply), errors(reply)) == ([("docs", "1.md"), OTHER], {})
    assert (outages(caplog), set(tmp_path.glob("data/*/build-*"))) == ([], builds)


async def test_a_caller_in_a_hurry_does_not_get_a_site_skipped(hub_with, pages, door, caplog):
    hurried = {"hex-site-hub": '{"time_s": 0.01}'}
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        door.hold("docs")
        for _ in range(2 * TIMEOUTS_BEFORE_SKIPPING):
            assert (await hub.client.call_tool("search_content", {"site": "docs"}, meta=hurried)).is_error
        door.release()
        assert errors(await search(hub)) == {}
    assert outages(caplog) == []


@pytest.mark.parametrize("cached", [False, True], ids=["no-redis", "redis"])
async def test_100_identical_calls_reach_the_site_once(request, hub_with, pages, door, caplog, cached):
    settings = {"redis_url": request.getfixturevalue("redis").url} if cached else {}
    async with hub_with({"docs": pages.table()}, **settings) as hub:

        async def release_when_all_have_come():
            await eventually(lambda: door.waiting["docs"])
            await anyio.wait_all_tasks_blocked()
            door.release()

        door.hold("docs")
        *replies, _ = await together(
            [*(hub.ids("docs", "缓存") for _ in range(100)), release_when_all_have_come()]
        )
    assert (replies, door.arrived) == ([["1.md"]] * 100, {"docs": 1})
    assert sorted(cache_states(caplog, "docs")) == ["miss" if cached else "off"] + ["shared"] * 99


async def test_a_shared_call_survives_the_caller_who_began_it(hub_with, pages, door):
    async with hub_with({"docs": pages.table()}) as hub, anyio.create_task_group() as first:

        async def cancel_the_first():
            await anyio.wait_all_tasks_blocked()
            leaving.cancel()
            await eventually(lambda: door.arrived["docs"] == 2)
            door.release()

        async def call_and_leave():
            with leaving:
                await hub.ids("docs", "缓存")

        leaving = anyio.CancelScope()
        door.hold("docs")
        first.start_soon(call_and_leave)
        await eventually(lambda: door.waiting["docs"])
        ids, _ = await together([hub.ids("docs", "缓存"), cancel_the_first()])
    assert ids == ["1.md"]


async def test_a_burst_on_one_site_is_bounded_and_starves_no_other(hub_with, pages, door):
    async with hub_with({"docs": pages.table()}) as hub:

        async def ask_the_other_site():
            await eventually(lambda: door.waiting["docs"] >= CONCURRENT_CALLS)
            seen = await hub.ids("other", "缓存"), door.waiting["docs"]
            door.release()
            return seen

        door.hold("docs")
        burst = [hub.ids("docs", "缓存" + " " * spaces + "缓存") for spaces in range(60)]
        *replies, seen = await together([*burst, ask_the_other_site()])
    assert seen == (["1.md"], CONCURRENT_CALLS)
    assert (replies, door.arrived["docs"]) == ([["1.md"]] * 60, 60)


async def test_a_search_that_waited_for_a_hung_site_goes_on_to_correct_no_typo(tmp_path, pages, door):
    sites = dict.fromkeys(["docs", "other"], pages.table(timeout_s=1, refresh_s=0))
    async with open_hub(write_config(tmp_path, sites)) as hub:
        await healed(hub)
        asked = []
        with patch.object(CachedSite, "spellings", side_effect=lambda *_: asked.append(1) or {}):
            await hub.call("search_all", keyword="javscript")
            assert len(asked) == 2
            door.hold("docs")
            reply = await hub.call("search_all", keyword="javscript")
    assert (errors(reply), len(asked)) == ({"docs": "no answer within 1 s"}, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("search_all", {"like": "https://a.example/1.html", "sites": "docs"}, ["2.md"]),
        ("get_content", {"item_id": "https://a.example/1.html|https://a.example/2.html"}, ["1.md", "2.md"]),
        ("get_content", {"item_id": "docs:1.md|docs:3.md|silent:9", "max_len": 600}, ["1.md", "3.md", None]),
    ],
    ids=["like an address", "two addresses", "a long item beside it"],
)
async def test_a_silent_site_does_not_use_up_the_time_of_the_others(
    tmp_path, pages, tool, arguments, expected
):
    pages.put_all({1: "分布式锁靠看门狗续期。" * 40, 2: "分布式锁靠看门狗续期。" * 9, 3: "散步"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "timeout_s": 3}
        sites = {"silent": silent, "docs": pages.table(base_url="https://a.example/", timeout_s=3)}
        async with open_hub(write_config(tmp_path, sites)) as hub:
            await hub.until(lambda reply: reply["results"], sites="docs")
            reply = await hub.call(tool, **arguments)

    entries = reply.get("items") or reply["results"]
    assert [None if "error" in entry else entry["id"] for entry in entries] == expected


async def test_a_short_passage_in_like_does_not_wait_for_a_hung_source(hub_with, pages, monkeypatch):
    async def never(*_arguments, **_options):
        await anyio.sleep_forever()

    pages.put(2, "散步")
    (pages.path / "1.md").write_text("# Redis 分布式锁\n\n" + "Redis 分布式锁靠看门狗续期。" * 9, "utf-8")
    async with hub_with({"docs": pages.table(refresh_s=3600, timeout_s=2)}) as hub:
        await healed(hub)
        monkeypatch.setattr(KINDS["docs"], "records", never)
        reply = await hub.call("search_content", site="docs", like="Redis 分布式锁")

    assert (found(reply), errors(reply)) == ([("docs", "1.md")], {})
