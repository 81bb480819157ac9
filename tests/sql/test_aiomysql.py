"""The private names of aiomysql that we rely on, and what happens if one moves."""

import inspect

import aiomysql
import pytest

from sitehub_blog import BlogSource
from sitehub_core import SourceError
from sitehub_core.sources.sql.engines.mysql_driver import StrictTlsConnection
from tests.sql.sites import create_posts, found, on

pytestmark = pytest.mark.anyio
PlainConnection = StrictTlsConnection.__base__


@pytest.mark.parametrize(
    ("user", "usage"),
    [
        (aiomysql.connection._connect, "= Connection("),
        (PlainConnection._connect, "await self._request_authentication()"),
        (PlainConnection._connect, "self._writer ="),
        (PlainConnection._request_authentication, "if self._ssl_context and"),
        (PlainConnection.caching_sha2_password_auth, "if self._secure:"),
        (aiomysql.Cursor, "await self._show_warnings("),
    ],
)
def test_aiomysql_still_uses_each_private_name(user, usage):
    assert usage in inspect.getsource(user), "aiomysql has changed: update mysql_driver.py"


@on("mysql")
@pytest.mark.parametrize("moved", ["hook", "class"])
async def test_nothing_is_read_if_our_tls_check_is_bypassed(database, connect, monkeypatch, moved):
    create_posts(database, {"id": 1})
    if moved == "hook":
        monkeypatch.delattr(PlainConnection, "_request_authentication")
    else:
        monkeypatch.setattr(aiomysql.connection, "Connection", PlainConnection)
    with pytest.raises(SourceError, match="cannot be made to insist on TLS"):
        await found(connect(BlogSource, f"{database.reader_dsn}?sslmode=require"))
