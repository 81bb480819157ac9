"""What a Windows user does, under a Chinese folder name. Wine is not Windows, but the build is."""

import json
import subprocess
from contextlib import asynccontextmanager, suppress

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.blogs import FILLER, blog_site, post
from tests.support.hub import Caller, write_config
from tests.support.processes import wait_for_end
from tests.windows.wine import Wine, windows_path

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(900)]

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"encoding": "utf-8"}


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine") / "张三"
    folder.mkdir()
    windows = Wine(folder)
    try:
        windows.install()
        yield windows
    finally:
        windows.shut_down()


@pytest.fixture
def folder(tmp_path):
    pages = tmp_path / "我的 网站" / "文档"
    pages.mkdir(parents=True)
    (pages / "缓存.md").write_bytes("# 缓存\r\n\r\n先读 Redis。\r\n".encode("utf-8-sig"))
    return pages.parent


def configure(folder, sites=None, **docs):
    sites = {"docs": {"path": "文档", **docs}, **(sites or {})}
    return windows_path(write_config(folder, sites, data_dir="索引"))


@asynccontextmanager
async def connected(wine, command):
    """Under Wine, stderr must be a pipe too."""
    arguments = ["-c", 'exec "$@" 2> >(cat >&2)', "bash", *command]
    async with Client(StdioServerParameters(command="bash", args=arguments, env=wine.env)) as client:
        yield Caller(client)


async def found(hub, keyword):
    reply = await hub.until(lambda reply: "errors" not in reply, keyword=keyword)
    return [result["id"] for result in reply["results"]]


def pythons_of(wine):
    """Wine's processes have no parent on Linux."""
    running = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "python.exe" and process.environ().get("WINEPREFIX") == str(wine.prefix):
                running.append(process)
    return running


def test_the_demo_searches_six_sites(wine):
    reply = json.loads(wine.run("search", "--demo", "--json", "数据库 连接池"))

    assert "errors" not in reply
    assert len({result["site"] for result in reply["results"]}) == 6


async def test_a_large_site_is_built_by_a_worker(wine, folder):
    posts = [post(f"第{number}篇", FILLER * 40) for number in range(3000)] + [post("连接池")]
    config = configure(folder, {"blog": blog_site(folder / "博客.db", posts)})

    with subprocess.Popen(wine.command("index", "--config", config), env=wine.env, **PIPES) as build:
        workers = set()
        while not workers and build.poll() is None:
            with suppress(psutil.Error):
                workers = {each for each in pythons_of(wine) if "sitehub_core.index.worker" in each.cmdline()}
            await anyio.sleep(0.1)
        printed = build.communicate()

    assert (build.returncode, len(workers)) == (0, 1), printed
    async with connected(wine, wine.command("serve", "--config", config)) as hub:
        assert await found(hub, "连接池") == ["3001"]


async def test_a_child_site_sees_an_edit(wine, folder):
    async with connected(
        wine, wine.command("serve", "--config", configure(folder, transport="stdio"))
    ) as hub:
        assert await found(hub, "Redis") == ["缓存.md"]
        (folder / "文档" / "缓存.md").write_text("# 缓存\n\n改用 Memcached 了。", "utf-8")
        assert (await found(hub, "Memcached"), await found(hub, "Redis")) == (["缓存.md"], [])


async def test_two_gateways_share_one_data_dir(wine, folder):
    command = wine.command("serve", "--config", configure(folder))
    async with connected(wine, command) as first, connected(wine, command) as second:
        assert await found(first, "Redis") == await found(second, "Redis") == ["缓存.md"]
        indexes = set((folder / "索引").glob("*/*/"))
        for number, (writer, reader) in enumerate([(first, second), (second, first)] * 3):
            (folder / "文档" / "新页.md").write_text(f"# 新页\n\n暗号 code{number}", "utf-8")
            for hub in (writer, reader):
                assert "新页.md" in await found(hub, f'"code{number}"')
        (folder / "文档" / "新页.md").unlink()
        assert await found(first, "暗号") == await found(second, "暗号") == []
    assert set((folder / "索引").glob("*/*/")) == indexes != set()


async def test_the_written_entry_starts_and_answers(wine, folder):
    wine.run("client-config", "claude-desktop", "--write", "--config", configure(folder))

    [file] = wine.prefix.glob("drive_c/users/*/AppData/Roaming/Claude/claude_desktop_config.json")
    entry = json.loads(file.read_bytes())["mcpServers"]["hex-site-hub"]
    assert entry["command"] == windows_path(wine.python)
    async with connected(wine, [str(wine.program), entry["command"], *entry["args"]]) as hub:
        assert await found(hub, "Redis") == ["缓存.md"]


async def test_mysql_and_postgresql_are_read_by_the_name_localhost(wine, folder, mysql, postgres):
    sites = {}
    for code, server in {"mysql": mysql, "postgres": postgres}.items():
        database = server.create_database()
        database.sql(
            "CREATE TABLE posts (id INT, title TEXT, summary TEXT, content TEXT, url TEXT, updated_at DATE)"
        )
        database.insert("posts", [{"id": 1, "title": "连接池", "content": "正文"}])
        sites[code] = {"kind": "blog", "dsn": database.reader_dsn.replace("127.0.0.1", "localhost")}

    reply = json.loads(wine.run("search", "--json", "--config", configure(folder, sites), "连接池"))

    assert ({result["site"] for result in reply["results"]}, reply.get("errors")) == (set(sites), None)


def test_closing_stdin_ends_the_gateway_and_its_child(wine, folder):
    command = wine.command("serve", "--config", configure(folder, transport="stdio"))
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search_all", "arguments": {}}},
    ]
    wait_for_end(pythons_of(wine))
    with subprocess.Popen(command, env=wine.env, **PIPES) as gateway:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=gateway.stdin, flush=True)
            reply = gateway.stdout.readline() if "id" in message else ""
        running = pythons_of(wine)
        _, log = gateway.communicate()

    assert ("缓存.md" in reply, len(running), gateway.returncode, "Traceback" in log) == (
        True,
        2,
        0,
        False,
    ), log
    wait_for_end(running)
