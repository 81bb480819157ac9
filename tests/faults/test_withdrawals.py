"""What any part of the hub has seen withdrawn is served from no copy, until it is published again."""

import shutil
import threading

import anyio
import pytest

from sitehub_core.index.flag_files import FlagFiles
from sitehub_core.index.writer import Write
from tests.faults.sites import LARGE, Posts, site_in
from tests.faults.watching import (
    errors,
    eventually,
    fail_the_last_save,
    found,
    healed,
    indexed,
    paused_worker,
    search,
    stale,
)
from tests.support.hub import open_hub
from tests.support.kinds import KINDS
from tests.support.processes import descendants, suspend

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def posts(request):
    return site_in("sqlite", request, count=2)


@pytest.fixture
async def two_hubs(config_with, posts):
    config = config_with({"blog": posts.table(refresh_s=3600)})
    async with open_hub(config) as first, open_hub(config) as second:
        await indexed(first)
        await indexed(second)
        yield first, second


async def read(hub, item_id):
    return await hub.call("get_content", site="blog", item_id=item_id)


async def refusal(hub, item_id):
    return await hub.error("get_content", site="blog", item_id=item_id)


@pytest.mark.usefixtures("patient_cache")
async def test_no_cached_read_stands_in_for_a_child_that_has_dropped_the_item(hub_with, postgres, redis):
    posts = Posts(postgres.create_database(), count=2)
    async with hub_with({"blog": posts.table(transport="stdio")}, redis_url=redis.url) as hub:
        await indexed(hub)
        await read(hub, "1")
        with redis.client() as store:
            assert any("第1篇".encode() in store.get(key) for key in store.keys("mcp:stale:blog:*"))
        posts.delete(1)
        assert await hub.ids("blog", "缓存") == ["2"]
        with posts.away():
            assert "PostgreSQL" in await refusal(hub, "1")
            assert stale(await read(hub, "2")) == ["blog"]


@pytest.mark.usefixtures("patient_cache")
@pytest.mark.parametrize("number", [1, 3], ids=["indexed", "never-indexed"])
async def test_no_cached_read_of_a_dropped_item_stands_in_for_a_hung_child(hub_with, posts, redis, number):
    async with hub_with({"blog": posts.table(transport="stdio", timeout_s=2)}, redis_url=redis.url) as hub:
        await indexed(hub)
        posts.put(number, "缓存")
        await read(hub, str(number))
        posts.delete(number)
        assert ("blog", str(number)) not in await healed(hub)
        await read(hub, "2")
        [child] = descendants("blog")
        suspend(child)
        try:
            assert stale(await read(hub, "2")) == ["blog"]
            assert "no answer within" in await refusal(hub, str(number))
        finally:
            child.resume()


@pytest.mark.usefixtures("patient_cache")
async def test_a_new_child_is_cached_after_a_withdrawal_that_changed_nothing(hub_with, postgres, redis):
    posts = Posts(postgres.create_database(), count=2)
    async with hub_with({"blog": posts.table(transport="stdio")}, redis_url=redis.url) as hub:
        await indexed(hub)
        with posts.revoked():
            await refusal(hub, "1")
        await healed(hub, "第1篇")
        descendants("blog")[0].kill()
        await hub.until(lambda reply: "errors" not in reply, keyword="部署", sites=["blog"])
        with redis.client() as store:
            store.flushall()
            await read(hub, "2")
            assert len(store.keys("mcp:stale:blog:*")) == 1


async def test_slow_conversions_do_not_count_as_a_slow_source(hub_with, posts, monkeypatch):
    to_item, may_end = KINDS["blog"].to_item, threading.Event()

    def slowly(source, item_id, *rest):
        may_end.wait()
        return to_item(source, item_id, *rest)

    async with hub_with({"blog": posts.table(timeout_s=1.5, refresh_s=3600)}) as hub:
        await indexed(hub)
        monkeypatch.setattr(KINDS["blog"], "to_item", slowly)
        try:
            for _ in range(2):
                assert "no answer within" in await refusal(hub, "1")
            posts.delete(2)
            assert "not found" in await refusal(hub, "2")
        finally:
            may_end.set()


@pytest.mark.parametrize("first_call", ["search", "read"])
async def test_revoked_access_is_no_outage(config_with, server, first_call):
    posts = Posts(server.create_database())
    config = config_with({"blog": posts.table()})
    async with open_hub(config) as first, open_hub(config) as second:
        await indexed(first)
        await indexed(second)
        with posts.revoked():
            told = (
                errors(await search(first))["blog"] if first_call == "search" else await refusal(first, "1")
            )
            assert "this account" in told or "the account" in told
            with posts.away():
                async with open_hub(config) as third:
                    for hub in (first, second, third):
                        reply = await search(hub)
                        assert (found(reply), list(errors(reply))) == ([("other", "1.md")], ["blog"])
                        await refusal(hub, "1")
        assert await healed(first) == await healed(second) == [("blog", "1"), ("other", "1.md")]


async def test_a_revoked_schema_is_no_outage(hub_with, postgres):
    posts = Posts(postgres.create_database())
    async with hub_with({"blog": posts.table(refresh_s=3600)}) as hub:
        await indexed(hub)
        posts.database.script("REVOKE USAGE ON SCHEMA public FROM PUBLIC, reader")
        assert "grant USAGE" in await refusal(hub, "1")
        assert found(await search(hub)) == [("other", "1.md")]
        posts.database.script("GRANT USAGE ON SCHEMA public TO reader")
        assert await healed(hub) == [("blog", "1"), ("other", "1.md")]


@pytest.mark.parametrize("method", ["reject", "password"])
async def test_a_refused_login_is_no_outage(hub_with, postgres, method):
    posts, rules = Posts(postgres.create_database()), postgres.folder / "data" / "pg_hba.conf"
    before = rules.read_text()
    async with hub_with({"blog": posts.table()}) as hub:
        await indexed(hub)
        try:
            with posts.away():
                rules.write_text(f"host all reader all {method}\n{before}")
            postgres.script("ALTER ROLE reader NOLOGIN")
            reply = await search(hub)
            assert (found(reply), list(errors(reply))) == ([("other", "1.md")], ["blog"])
            assert "`dsn`" in await refusal(hub, "1")
        finally:
            rules.write_text(before)
            postgres.script("ALTER ROLE reader LOGIN; SELECT pg_reload_conf()")
        assert await healed(hub) == [("blog", "1"), ("other", "1.md")]


async def test_what_one_gateway_finds_gone_no_other_serves_until_it_is_back(two_hubs, posts):
    first, second = two_hubs
    posts.delete(1)
    assert "not found" in await refusal(first, "1")
    with posts.away():
        assert "cannot be opened" in await refusal(second, "1")
        assert await second.ids("blog", "缓存") == ["2"]
    posts.put(1, "缓存")
    posts.delete(2)
    await refusal(second, "2")
    await healed(second)
    assert await first.ids("blog", "缓存") == await second.ids("blog", "缓存") == ["1"]


async def test_a_removal_that_was_committed_and_never_saved_reaches_other_gateways(
    config_with, posts, monkeypatch
):
    config = config_with({"blog": posts.table()})

    async with open_hub(config) as first, open_hub(config) as second:
        await indexed(first)
        await indexed(second)
        posts.delete(1)
        fail_the_last_save(monkeypatch)
        assert stale(await search(first)) == ["blog"]
        with posts.away():
            assert await first.ids("blog", "缓存") == await second.ids("blog", "缓存") == ["2"]


async def test_a_gateway_that_cannot_open_the_newer_index_does_not_serve_its_own(tmp_path, two_hubs, posts):
    first, second = two_hubs
    posts.delete(1)
    await refusal(first, "1")
    await healed(first)
    with posts.away():
        [build] = tmp_path.glob("data/blog-*/build-*")
        shutil.rmtree(build)
        assert found(await search(second)) == [("other", "1.md")]
    assert await healed(second) == [("blog", "2"), ("other", "1.md")]


async def test_a_flag_file_that_cannot_be_deleted_hides_nothing_for_good(two_hubs, posts, monkeypatch):
    monkeypatch.setattr(FlagFiles, "forget_withdrawals", lambda *_: None)
    first, _ = two_hubs
    posts.delete(1)
    await refusal(first, "1")
    posts.put(1, "缓存")
    posts.delete(2)
    await refusal(first, "2")
    assert [await healed(first) for _ in range(2)] == [[("blog", "1"), ("other", "1.md")]] * 2


async def test_a_removal_does_not_wait_for_a_long_update(hub_with, pages):
    async with hub_with({"docs": pages.table(timeout_s=1)}) as hub:
        await healed(hub)
        pages.delete(1)
        pages.put_all(dict.fromkeys(range(2, LARGE), "部署"))
        _, worker = await anyio.gather(search(hub), paused_worker())
        reply = await search(hub)
        assert (found(reply), stale(reply)) == ([("other", "1.md")], ["docs"])
        worker.resume()


async def test_an_item_that_goes_while_it_is_being_indexed_is_not_served(hub_with, posts, monkeypatch):
    records, is_read, may_go_on = KINDS["blog"].records, anyio.Event(), anyio.Event()
    run, ended = Write.run, []

    async def pausing(source, ids, *, for_index=False):
        read = await records(source, ids)
        if for_index:
            is_read.set()
            await may_go_on.wait()
        return read

    async def noting_its_end(*arguments, **options):
        state = await run(*arguments, **options)
        ended.append(state)
        return state

    async with hub_with({"blog": posts.table(timeout_s=1)}) as hub:
        await indexed(hub)
        monkeypatch.setattr(KINDS["blog"], "records", pausing)
        monkeypatch.setattr(Write, "run", noting_its_end)
        posts.put(3, "缓存")
        await anyio.gather(search(hub, sites=["blog"]), is_read.wait())
        posts.delete(3)
        assert "not found" in await refusal(hub, "3")
        with posts.away():
            may_go_on.set()
            await eventually(lambda: ended)
            assert sorted(await hub.ids("blog", "缓存")) == ["1", "2"]
