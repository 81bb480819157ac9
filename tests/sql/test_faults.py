"""Deadlines, cancellation, dropped connections and servers that stop, all made to happen for real."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, closing
from datetime import UTC

import anyio
import pytest

from sitehub_blog import BlogSource
from sitehub_core import SourceError
from sitehub_core.model.source import load_items
from sitehub_core.sources.sql import database as running
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for, mysql, postgresql
from tests.sql.sites import MYSQLS, SERVERS, create_posts, engine_of, found, on, sessions
from tests.support.servers import MySql, Postgres
from tests.support.sources import versions_of

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

MAX_CONNECTIONS = 10
SLOW = {
    "mysql": "SELECT '甲' FROM posts WHERE SLEEP(600) = 0",
    "postgresql": "SELECT '甲' FROM pg_sleep(600)",
    "sqlite": "SELECT COUNT(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n)",
}


@pytest.fixture
async def open_database():
    async with AsyncExitStack() as stack:

        def make(dsn, timeout_s=600):
            opened = database_for(parse_dsn(dsn), timeout_s, UTC)
            stack.push_async_callback(opened.aclose)
            return opened

        yield make


async def until(condition):
    with anyio.fail_after(60):
        while not await anyio.to_thread.run_sync(condition):
            await anyio.sleep(0.02)


@on(*SERVERS)
async def test_no_snapshot_or_lock_outlives_a_search(database, connect):
    create_posts(database, {"id": 1, "title": "缓存"})
    source = connect(BlogSource, database, refresh_s=600)
    assert await found(source, "缓存") == ["1"]
    database.script("DELETE FROM posts")
    assert await found(source, "缓存") == []
    patience = "SET lock_wait_timeout = 5" if engine_of(database) == "mysql" else "SET lock_timeout = 5000"
    database.script(f"{patience}; ALTER TABLE posts ADD views INTEGER")
    assert len(sessions(database)) == 1


@on(*SERVERS)
async def test_even_an_administrators_session_cannot_write(database, connect):
    create_posts(database, {"id": 1})
    body = "RETURNS INT DETERMINISTIC BEGIN DELETE FROM log; RETURN 1; END"
    if engine_of(database) != "mysql":
        body = "RETURNS INT AS 'DELETE FROM log RETURNING 1' LANGUAGE sql"
    database.script(f"CREATE TABLE log AS SELECT 1 AS n; CREATE FUNCTION wipe() {body}")
    query = "SELECT id, title, wipe() AS summary, content, url, updated_at FROM posts"
    with pytest.raises(SourceError, match="tries to write"):
        await load_items(connect(BlogSource, database.admin_dsn, query=query), ["1"])
    assert database.sql("SELECT n FROM log") == [(1,)]
    assert await connect(BlogSource, database).diagnose() == []
    assert await connect(BlogSource, database.admin_dsn).diagnose() == [
        "the account in `dsn` can write; use one that can only SELECT"
    ]


async def test_the_database_itself_enforces_the_deadline(database, open_database, monkeypatch):
    create_posts(database, {"id": 1})
    monkeypatch.setattr(running, "_GRACE_S", 600)
    opened = open_database(database.reader_dsn)
    with pytest.raises(SourceError, match=r"did not finish a query within 0\.1 s"):
        await opened.fetch(SLOW[engine_of(database)], seconds=0.1)
    assert list(map(tuple, await opened.fetch("SELECT '乙'"))) == [("乙",)]


@on(*SERVERS)
async def test_cancelled_queries_stop_and_leak_neither_rows_nor_slots(database, open_database):
    create_posts(database, {"id": 1})
    opened = open_database(database.reader_dsn)
    for _ in range(2):
        async with anyio.create_task_group() as callers:
            for _ in range(30):
                callers.start_soon(opened.fetch, SLOW[engine_of(database)])
            # The server may list a closed connection for a moment longer.
            await until(lambda: list(sessions(database).values()) == [True] * (MAX_CONNECTIONS - 2))
            callers.cancel_scope.cancel()
        replies = await asyncio.gather(*(opened.fetch(f"SELECT {number}") for number in range(30)))
        assert [rows[0][0] for rows in replies] == list(range(30))
        await until(lambda: not any(sessions(database).values()))


@on("sqlite")
async def test_cancelled_sqlite_queries_free_their_threads(database, open_database):
    create_posts(database)
    opened = open_database(database.reader_dsn)
    with anyio.move_on_after(0.05):
        await asyncio.gather(*(opened.fetch(SLOW["sqlite"]) for _ in range(running.POOL_SIZE)))
    replies = await asyncio.gather(*(opened.fetch("SELECT '乙'") for _ in range(30)))
    assert replies == [[("乙",)]] * 30


@on(*SERVERS)
async def test_dropped_connections_go_unseen(database, open_database, caplog):
    opened = open_database(database.reader_dsn)
    kill = "KILL {}" if engine_of(database) == "mysql" else "SELECT pg_terminate_backend({})"
    for noticed in (False, True):
        await asyncio.gather(*(opened.fetch("SELECT 1") for _ in range(20)))
        # This blocks the event loop, so the pool has no chance to see its sockets close.
        database.script(";".join(map(kill.format, sessions(database))))
        if noticed:
            await until(lambda: not sessions(database))
        assert (await opened.fetch("SELECT 2"))[0][0] == 2
    assert caplog.records == []


@on(*MYSQLS)
async def test_wait_timeout_goes_unseen(database, open_database):
    opened = open_database(database.reader_dsn)
    database.sql("SET GLOBAL wait_timeout = 1")
    try:
        await opened.fetch("SELECT 1")
    finally:
        database.sql("SET GLOBAL wait_timeout = DEFAULT")
    await until(lambda: not sessions(database))
    assert await opened.fetch("SELECT 2") == ((2,),)


@pytest.mark.parametrize(("server_class", "engine"), [(MySql, mysql), (Postgres, postgresql)])
async def test_a_stopped_or_hung_server_is_reported_and_heals(
    server_class, engine, connect, monkeypatch, caplog
):
    with server_class() as server:
        database = server.create_database()
        create_posts(database, {"id": 1})
        source = connect(BlogSource, database, timeout_s=0.5)
        for _ in ("at the start", "later"):
            with server.stopped(), pytest.raises(SourceError, match="SQL is unreachable"):
                await versions_of(source)
            assert list(await versions_of(source)) == ["1"]

        with server.frozen(), monkeypatch.context() as patch:
            patch.setattr(engine, "CONNECT_TIMEOUT_S", 0.3)
            with pytest.raises(SourceError, match="did not finish a query"):
                await found(source)
            with pytest.raises(SourceError, match="is unreachable"):
                await found(source)
        assert await found(source) == ["1"]

        patient = connect(BlogSource, database, timeout_s=600)
        await versions_of(patient)
        with server.frozen():
            with anyio.move_on_after(0.05) as scope:
                await versions_of(patient)
            assert scope.cancelled_caught
            await patient.aclose()
    assert caplog.records == []


@on("sqlite")
async def test_a_sqlite_file_is_never_created_and_its_faults_are_named(database, connect):
    source = connect(BlogSource, database, timeout_s=0.2)
    with pytest.raises(SourceError, match="cannot be opened"):
        await versions_of(source)
    assert not database.path.exists()
    database.path.write_text("not a database" * 100)
    with pytest.raises(SourceError, match="is not a SQLite database"):
        await versions_of(source)
    database.path.unlink()
    create_posts(database, {"id": 1})
    with closing(sqlite3.connect(database.path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(SourceError, match="check its load and locks"):
            await versions_of(source)
    assert list(await versions_of(source)) == ["1"]
