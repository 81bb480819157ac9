"""Wraps aiomysql so that it insists on TLS. This is the only module that uses aiomysql's private names.

If a release of aiomysql moves one of those names, a connection that asked for TLS is refused.
"""

import struct
from collections.abc import Mapping
from typing import Any

import aiomysql
from pymysql.charset import charset_by_name
from pymysql.connections import MAX_PACKET_LEN
from pymysql.constants import CLIENT, ER

from sitehub_core.model.errors import SourceError

_UNSUPPORTED_VERSION = (
    "this version of aiomysql cannot be made to insist on TLS; install the one in requirements.lock"
)
# MySQL's SSLRequest packet: the client's capabilities, its largest packet, its character set and 23 zero bytes.
_SSL_REQUEST = struct.Struct("<iIB23x")


class QuietCursor(aiomysql.Cursor):  # type: ignore[misc]
    """An aiomysql cursor that does not ask for the server's warnings."""

    async def _show_warnings(self, connection: object) -> None:
        """Skip the warnings. aiomysql would spend a round trip on them, and print the values that they quote."""


class StrictTlsConnection(aiomysql.Connection):  # type: ignore[misc]
    """A MySQL connection that fails if it asks for TLS and the server offers none.

    aiomysql's own connection would go on to log in and read in the clear.
    """

    _ssl_context: Any
    tls_started = False

    async def _request_authentication(self) -> None:
        if self._ssl_context:
            await self._upgrade_to_tls()
        await super()._request_authentication()

    async def _upgrade_to_tls(self) -> None:
        if not self.server_capabilities & CLIENT.SSL:
            raise aiomysql.OperationalError(ER.HANDSHAKE_ERROR, "the server offers no TLS")
        charset_id = charset_by_name(self.charset).id
        self.write_packet(_SSL_REQUEST.pack(self.client_flag, MAX_PACKET_LEN, charset_id))
        # aiomysql's own upgrade duplicates the socket, which Windows' event loop cannot do.
        await self._writer.start_tls(self._ssl_context, server_hostname=self.host)
        self._ssl_context = None  # Keeps aiomysql from upgrading the connection again.
        self._secure = True
        self.tls_started = True


# aiomysql's pool cannot be given a connection class, but it looks this name up for each new connection.
aiomysql.connection.Connection = StrictTlsConnection


async def create_pool(size: int, idle_s: float, connect_options: Mapping[str, object]) -> Any:
    """Create an aiomysql pool of up to `size` connections, and open the first of them."""
    # Without this hook the password could be sent in the clear, before `acquire` can object.
    has_hook = hasattr(StrictTlsConnection.__base__, "_request_authentication")
    if connect_options["ssl"] and not has_hook:
        raise SourceError(_UNSUPPORTED_VERSION)
    return await aiomysql.create_pool(
        minsize=1, maxsize=size, pool_recycle=idle_s, cursorclass=QuietCursor, **connect_options
    )


async def acquire(pool: Any, connect_options: Mapping[str, object]) -> Any:
    """Take a connection from an aiomysql pool. If TLS was asked for, check that `StrictTlsConnection` started it."""
    connection = await pool.acquire()
    if connect_options["ssl"] and not getattr(connection, "tls_started", False):
        connection.close()
        pool.release(connection)
        raise SourceError(_UNSUPPORTED_VERSION)
    return connection


async def kill_query(thread_id: int, connect_options: Mapping[str, object]) -> None:
    """Stop the statement that a MySQL server thread is running, from a new connection outside the pool."""
    async with aiomysql.connect(**connect_options) as connection:
        await connection.query(f"KILL QUERY {thread_id}")
