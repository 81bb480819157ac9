"""Databases that are down, hung, locked, or that drop connections."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import anyio
import pytest

from sitehub_blog import BlogSource
from tests.faults.sites import Posts
from tests.faults.watching import (
    errors,
    eventually,
    found,
    healed,
    health_becomes,
    indexed,
    outages,
    search,
    stale,
    together,
)
from tests.sql.sites import sessions
from tests.support.hub import open_hub
from tests.support.servers import MySql

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SLOW = "the source is slow to answer"
MAX_CONNECTIONS = 10
GLANCE_S = 0.05
BOTH = [("blog", "1"), ("other", "1.md")]


def pause(database, seconds):
    """A condition that is true, and takes that long."""
    return (
        f"SLEEP({seconds}) = 0" if isinstance(database.server, MySql) else f"pg_sleep({seconds}) IS NOT NULL"
    )


def slow_table(posts, seconds, **settings):
    table = posts.table(**settings)
    return table | {"query": f"{table['query']} AND {pause(posts.database, seconds)}"}


async def read(hub, item_id="1"):
    return await hub.call("get_content", site="blog", item_id=item_id)


async def test_a_database_that_is_down_at_start_or_later_leaves_stale_answers(server, config_with, caplog):
    posts, unindexed = Posts(server.create_database()), Posts(server.create_database())
    config = config_with({"blog": posts.table()})
    async with open_hub(config) as hub:
        began = datetime.now(UTC).replace(microsecond=0)
        await healed(hub)
        with server.stopped():
            ended = datetime.now(UTC)
            reply, page = await search(hub), await read(hub)
            assert (found(reply), stale(reply)) == (BOTH, ["blog"])
            assert "is unreachable" in errors(reply)["blog"]
            assert (page["content"], page["errors"]) == ("缓存", reply["errors"])
            assert began <= datetime.fromisoformat(reply["errors"][0]["as_of"]) <= ended
            await health_becomes(hub, {"blog": "stale", "other": "ok"})
            assert outages(caplog) == ["blog: source is down"]

            sites = {"blog": posts.table(), "new": unindexed.table(), "live": unindexed.table(index=False)}
            async with open_hub(config_with(sites)) as second:
                assert (await read(second))["content"] == "缓存"
                reply = await search(second)
                assert (found(reply), stale(reply), list(errors(reply))) == (BOTH, ["blog"], list(sites))
                server.start()
                assert await healed(second) == [("blog", "1"), ("live", "1"), ("new", "1"), ("other", "1.md")]
        caplog.clear()
        posts.put(2, "缓存")
        assert await healed(hub) == sorted([*BOTH, ("blog", "2")])
        assert "errors" not in await read(hub)
    assert outages(caplog) == ["blog: source is back"]


async def test_a_hung_database_is_soon_no_longer_waited_for(server, hub_with, monkeypatch, caplog):
    posts, waits, records = Posts(server.create_database()), [], BlogSource.records

    def noting_the_wait(source, ids, **options):
        waits.append(anyio.current_effective_deadline() - anyio.current_time())
        return records(source, ids, **options)

    async with hub_with({"blog": posts.table(timeout_s=1.5)}) as hub:
        await indexed(hub)
        monkeypatch.setattr(BlogSource, "records", noting_the_wait)
        caplog.clear()
        with server.frozen():
            for _ in range(5):
                reply, page = await together([search(hub), read(hub)])
                assert (found(reply), stale(reply)) == (BOTH, ["blog"])
                assert (page["content"], stale(page), errors(page)) == ("缓存", ["blog"], {"blog": SLOW})
            assert [wait <= GLANCE_S for wait in waits] == [False, False, True, True, True]
        posts.put(1, "新的正文")
        page = await hub.until(lambda page: "errors" not in page, "get_content", site="blog", item_id="1")
        assert (page["content"], await healed(hub, "正文")) == ("新的正文", [("blog", "1")])
    assert outages(caplog) == ["blog: source is down", "blog: source is back"]


async def test_a_database_that_hangs_at_start_leaves_stale_answers(server, hub_with):
    posts = Posts(server.create_database())
    sites = {"blog": posts.table(timeout_s=1.5)}
    async with hub_with(sites) as hub:
        await indexed(hub)
    with server.frozen():
        async with hub_with(sites) as hub:
            page, reply = await read(hub), await search(hub)
            assert (page["content"], stale(page)) == ("缓存", ["blog"])
            assert (found(reply), stale(reply)) == (BOTH, ["blog"])
            server.thaw()
            assert await healed(hub) == BOTH


async def test_reads_heal_even_if_every_check_of_the_source_is_slow(postgres, hub_with):
    posts = Posts(postgres.create_database())
    async with hub_with({"blog": slow_table(posts, 0.1, timeout_s=1.5)}) as hub:
        await indexed(hub)
        with postgres.frozen():
            assert [stale(await read(hub)) for _ in range(3)] == [["blog"]] * 3
        await hub.until(lambda page: "errors" not in page, "get_content", site="blog", item_id="1")


async def test_dropped_idle_connections_go_unnoticed(server, hub_with, caplog):
    posts = Posts(server.create_database())
    end = "KILL {}" if isinstance(server, MySql) else "SELECT pg_terminate_backend({})"
    async with hub_with({"blog": posts.table()}) as hub:
        await together([read(hub) for _ in range(8)])
        for ask in (search, read):
            await healed(hub)
            for session in sessions(posts.database):
                server.sql(end.format(session))
            await eventually(lambda: not sessions(posts.database))
            assert "errors" not in await ask(hub)
    assert outages(caplog) == []


async def test_after_cancelled_queries_no_call_gets_the_rows_of_another(server, hub_with):
    posts = Posts(server.create_database(), count=8)
    async with hub_with({"blog": slow_table(posts, 0.05, index=False)}) as hub:

        async def give_up(number):
            with anyio.move_on_after(0.01 * number):
                await read(hub, number)

        for _ in range(3):
            await together([give_up(number) for number in range(1, 9)])
            pages = await together([read(hub, number) for number in range(8, 0, -1)])
            assert [page["title"] for page in pages] == [f"第{number}篇" for number in range(8, 0, -1)]


async def test_the_database_sees_at_most_ten_connections(server, hub_with):
    posts, counts = Posts(server.create_database()), []
    async with hub_with({"blog": slow_table(posts, 0.1)}) as hub:

        async def give_up():
            with anyio.move_on_after(0.05):
                await read(hub)

        with watched(lambda: counts.append(len(sessions(posts.database)))):
            await together([read(hub) for _ in range(60)] + [search(hub, f"缓存{n}") for n in range(20)])
            for _ in range(5):
                await together([give_up() for _ in range(20)])
    assert 4 <= max(counts) <= MAX_CONNECTIONS


async def test_an_idle_hub_sends_no_queries(mysql, hub_with):
    posts = Posts(mysql.create_database())
    total = "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_by_user_by_event_name"
    async with hub_with({"blog": posts.table(refresh_s=0.05)}) as hub:
        await indexed(hub)
        before = mysql.sql(f"{total} WHERE user = 'reader'")
        await anyio.sleep(1)
        assert mysql.sql(f"{total} WHERE user = 'reader'") == before
        await search(hub)
        assert mysql.sql(f"{total} WHERE user = 'reader'") > before


@contextmanager
def watched(look):
    done = threading.Event()

    def keep_looking():
        while not done.wait(0.01):
            look()

    watcher = threading.Thread(target=keep_looking)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
