"""Windows takes two seconds to refuse ::1. Here it never answers, so only not waiting for it can succeed."""

import asyncio
import socket
from urllib.parse import unquote, urlsplit

import pytest

from sitehub_gateway.hub.redis_client import RedisClient
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio


@pytest.fixture
def silent_ipv6(monkeypatch):
    resolve, loop = socket.getaddrinfo, asyncio.SelectorEventLoop
    connect = loop.sock_connect

    def ipv6_first(host, port, *arguments, **options):
        if host not in ("localhost", b"localhost"):
            return resolve(host, port, *arguments, **options)
        stream = socket.SOCK_STREAM, socket.IPPROTO_TCP, ""
        return [
            (socket.AF_INET6, *stream, ("::1", port, 0, 0)),
            (socket.AF_INET, *stream, ("127.0.0.1", port)),
        ]

    async def hang_on_ipv6(self, sock, address):
        await (asyncio.Event().wait() if address[0] == "::1" else connect(self, sock, address))

    monkeypatch.setattr(socket, "getaddrinfo", ipv6_first)
    monkeypatch.setattr(loop, "sock_connect", hang_on_ipv6)


def with_a_post(server):
    database = server.create_database()
    database.sql(
        "CREATE TABLE posts (id INT, title TEXT, summary TEXT, content TEXT, url TEXT, updated_at DATE)"
    )
    database.insert("posts", [{"id": 1, "title": "缓存", "content": "正文"}])
    return database


@pytest.mark.parametrize("engine", ["mysql", "postgres"])
async def test_localhost_is_reached_without_waiting_for_ipv6(request, tmp_path, silent_ipv6, engine):
    site = {"dsn": with_a_post(request.getfixturevalue(engine)).reader_dsn.replace("127.0.0.1", "localhost")}

    async with open_hub(write_config(tmp_path, {"blog": site})) as hub:
        assert await hub.ids("blog", "缓存") == ["1"]


async def test_a_password_is_still_found_in_pgpass_under_localhost(tmp_path, monkeypatch, postgres):
    dsn = urlsplit(with_a_post(postgres).reader_dsn)
    (tmp_path / "pgpass").touch(0o600)
    (tmp_path / "pgpass").write_text(f"localhost:*:*:*:{unquote(dsn.password)}\n")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    site = {"dsn": f"postgresql://{dsn.username}@localhost:{dsn.port}{dsn.path}"}

    async with open_hub(write_config(tmp_path, {"blog": site})) as hub:
        assert await hub.ids("blog", "缓存") == ["1"]


async def test_redis_is_reached_without_waiting_for_ipv6(silent_ipv6, redis_server):
    client, answers = RedisClient(redis_server.url.replace("127.0.0.1", "localhost")), []
    async with client.running():
        while not any(answers):
            answers.append(await client.ask(lambda redis: redis.ping()))
            await asyncio.sleep(0.01)
    assert answers[-1] is True
