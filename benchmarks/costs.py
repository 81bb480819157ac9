"""What a change, a check and a long item cost, on made-up sites, for any installation of the project."""

import random
import sqlite3
import subprocess
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
import psutil
from anyio.abc import ByteStream, SocketAttribute

from benchmarks.measuring import gateway, gateway_process, percentile, timed
from tests.release.installation import Installation
from tests.support.hub import write_config
from tests.support.servers import Database

ROWS = 200_000
_REFRESH_S = 2


def _build(installation: Installation, config: Path) -> None:
    subprocess.run([installation.command, "index", "--config", config], check=True, capture_output=True)


def _cpu_s() -> float:
    """Of the gateway, with its workers, living or ended."""
    process, total = gateway_process(), 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def _sentences(count: int) -> Iterator[str]:
    chance = random.Random(7)
    words = [
        chr(chance.randrange(0x4E00, 0x6000)) + chr(chance.randrange(0x4E00, 0x6000)) for _ in range(3000)
    ]
    return ("".join(chance.choices(words, k=10)) + "。" for _ in range(count))


def fill_forum(database: Database) -> None:
    database.script(f"""
        CREATE TABLE questions (id int PRIMARY KEY, title text, body text, url text, updated_at timestamptz);
        CREATE TABLE answers (id int PRIMARY KEY, question_id int, body text, accepted boolean, score int);
        CREATE TABLE tags (question_id int, name text);
        INSERT INTO questions SELECT n, '问题 ' || n, '正文 ' || n % 1000, '', now() FROM generate_series(1, {ROWS}) n;
        INSERT INTO answers SELECT n, n, '回答 ' || n % 1000, false, 0 FROM generate_series(1, {ROWS}, 2) n;
        CREATE INDEX ON answers (question_id)""")


@asynccontextmanager
async def _counting_relay(port: int, sizes: list[int]) -> AsyncIterator[int]:
    """A loopback port that leads to `port`. The size of all that comes back goes into `sizes`."""

    async def copy(source: ByteStream, target: ByteStream, counted: list[int]) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async with target:
                async for data in source:
                    counted.append(len(data))
                    await target.send(data)

    async def relay(client: ByteStream) -> None:
        server = await anyio.connect_tcp("127.0.0.1", port)
        tasks.start_soon(copy, client, server, [])
        await copy(server, client, sizes)

    async with (
        await anyio.create_tcp_listener(local_host="127.0.0.1") as listener,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(listener.serve, relay)
        yield listener.extra(SocketAttribute.local_port)
        tasks.cancel_scope.cancel()


@dataclass
class Edit:
    cpu_s: float
    kilobytes: float
    is_seen_at_once: bool


async def one_edit(installation: Installation, forum: Database, folder: Path) -> Edit:
    """From an edit that leaves `updated_at` alone, until a search finds it. `timeout_s` is the default."""
    sizes: list[int] = []
    word = f"edited{time.time_ns()}"
    async with _counting_relay(forum.server.port, sizes) as port:
        dsn = forum.reader_dsn.replace(f":{forum.server.port}/", f":{port}/")
        config = write_config(folder, {"qa": {"dsn": dsn, "refresh_s": _REFRESH_S, "timeout_s": 3}})
        await anyio.to_thread.run_sync(_build, installation, config)
        async with gateway(config, installation.python) as hub:
            await hub.until(lambda reply: "errors" not in reply, keyword="问题")
            await anyio.to_thread.run_sync(forum.sql, f"UPDATE questions SET body = '{word}' WHERE id = 1234")
            await anyio.sleep(2 * _REFRESH_S)
            before = _cpu_s()
            sizes.clear()
            is_seen = bool((await hub.call("search_all", keyword=word))["results"])
            if not is_seen:
                await hub.until(lambda reply: reply["results"], keyword=word)
            return Edit(_cpu_s() - before, sum(sizes) / 1000, is_seen)


def _sqlite_blog(folder: Path, bodies: Iterator[str]) -> Path:
    path = folder / "blog.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE posts (id INTEGER PRIMARY KEY, title, summary, content, url, updated_at)"
        )
        database.executemany("INSERT INTO posts (title, content) VALUES ('文章', ?)", zip(bodies))
        database.execute("CREATE TABLE visits (at)")
    return path


async def longest_write_ms(installation: Installation, folder: Path) -> float:
    """The slowest of the site's own INSERTs, in a file that is not in WAL mode, while every search checks it."""
    path = _sqlite_blog(folder, _sentences(ROWS))
    config = write_config(folder, {"blog": {"dsn": f"sqlite:///{path}"}})
    _build(installation, config)
    waits, done = [], threading.Event()

    def write() -> None:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")  # The disk's own delay is not a wait for the hub.
            while not done.wait(0.05):
                started = time.perf_counter()
                database.execute("INSERT INTO visits VALUES (1)")
                waits.append(time.perf_counter() - started)

    async with gateway(config, installation.python) as hub, anyio.create_task_group() as tasks:
        tasks.start_soon(anyio.to_thread.run_sync, write)
        for number in range(4):
            await hub.call("search_all", keyword=f"文章 {number}")
        done.set()
    return 1000 * max(waits)


async def eight_pages_cpu_s(installation: Installation, folder: Path) -> float:
    """Reading on in a post that is one list of 8,000 items."""
    body = "<ol>" + "".join(f"<li>第 {number} 项</li>" for number in range(8000)) + "</ol>"
    config = write_config(
        folder, {"blog": {"dsn": f"sqlite:///{_sqlite_blog(folder, iter([body]))}", "timeout_s": 120}}
    )
    _build(installation, config)
    async with gateway(config, installation.python) as hub:
        await hub.call("search_all")
        before, offset = _cpu_s(), 0
        for _ in range(8):
            offset = (await hub.call("get_content", site="blog", item_id="1", offset=offset))["next_offset"]
        return _cpu_s() - before


async def beside_a_huge_item(installation: Installation, folder: Path) -> tuple[float, float]:
    """One site's p95 while another indexes and reads a new 17 MB page, and its p95 before that."""
    for name in ("small", "large"):
        (folder / name).mkdir()
        for number, text in enumerate(_sentences(200)):
            (folder / name / f"{number}.md").write_text(f"# 页面\n\n{text}", encoding="utf-8")
    config = write_config(
        folder,
        {name: {"kind": "docs", "path": folder / name, "timeout_s": 120} for name in ("small", "large")},
    )
    _build(installation, config)
    text = "\n\n".join("".join(each) for each in zip(*[_sentences(270_000)] * 10, strict=True))
    async with gateway(config, installation.python) as hub, anyio.create_task_group() as tasks:
        done = anyio.Event()

        async def search() -> float:
            await anyio.sleep(0.02)
            return await timed(hub, "search_content", site="small", keyword="页面")

        async def meet() -> None:
            await hub.until(
                lambda reply: reply["results"], "search_content", site="large", keyword="colossal"
            )
            await hub.call("get_content", site="large", item_id="huge.md")
            done.set()

        quiet, busy = [await search() for _ in range(200)], []
        (folder / "large" / "huge.md").write_text(f"# colossal\n\n{text}", encoding="utf-8")
        tasks.start_soon(meet)
        while not done.is_set():
            busy.append(await search())
    return percentile(busy, 0.95), percentile(quiet, 0.95)
