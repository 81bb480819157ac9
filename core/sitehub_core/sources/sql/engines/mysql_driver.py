"""Every private name of aiomysql that we use. If one moves, a connection that asked for TLS is refused."""

import struct
from collections.abc import Mapping
from typing import Any

import aiomysql
from pymysql.charset import charset_by_name
from pymysql.connections import MAX_PACKET_LEN
from pymysql.constants import CLIENT, ER

from sitehub_core.model.errors import SourceError

_UNSUPPORTED = (
    "this version of aiomysql cannot be made to insist on TLS; install the one in requirements.lock"
)


class QuietCursor(aiomysql.Cursor):  # type: ignore[misc]
    """A cursor that does not ask for the server's warnings."""

    async def _show_warnings(self, connection: object) -> None:
        """aiomysql would spend a round trip on them, and print them with the values that they quote."""


class StrictTlsConnection(aiomysql.Connection):  # type: ignore[misc]
    """Refuses a server that offers no TLS, where aiomysql would log in and read in the clear."""

    _ssl_context: Any
    tls_started = False

    async def _request_authentication(self) -> None:
        if context := self._ssl_context:
            if not self.server_capabilities & CLIENT.SSL:
                raise aiomysql.OperationalError(ER.HANDSHAKE_ERROR, "the server offers no TLS")
            self.write_packet(
                struct.pack("<iIB23x", self.client_flag, MAX_PACKET_LEN, charset_by_name(self.charset).id)
            )
            # aiomysql's own upgrade duplicates the socket, which Windows' event loop cannot do.
            await self._writer.start_tls(context, server_hostname=self.host)
            self._ssl_context, self._secure = None, True
            self.tls_started = True
        await super()._request_authentication()


# Its pool takes no class of connection, and looks this name up each time.
aiomysql.connection.Connection = StrictTlsConnection


async def create_pool(size: int, idle_s: float, login: Mapping[str, object]) -> Any:
    # Without this hook the password could be sent in the clear, before `acquire` can object.
    if login["ssl"] and not hasattr(StrictTlsConnection.__base__, "_request_authentication"):
        raise SourceError(_UNSUPPORTED)
    return await aiomysql.create_pool(1, size, pool_recycle=idle_s, cursorclass=QuietCursor, **login)


async def acquire(pool: Any, login: Mapping[str, object]) -> Any:
    """A connection on which our own code started TLS, if `login` asks for it."""
    connection = await pool.acquire()
    if login["ssl"] and not getattr(connection, "tls_started", False):
        connection.close()
        pool.release(connection)
        raise SourceError(_UNSUPPORTED)
    return connection


async def kill_query(thread_id: int, login: Mapping[str, object]) -> None:
    async with aiomysql.connect(**login) as spare:
        await spare.query(f"KILL QUERY {thread_id}")
