"""MySQL and MariaDB, through an aiomysql pool."""

import asyncio
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from types import ModuleType
from typing import Any

import anyio.to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.database import (
    CONNECT_TIMEOUT_S,
    IDLE_LIFETIME_S,
    POOL_SIZE,
    Database,
    ResultSet,
    client_deadline,
    tls_cause,
    tls_context,
)
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless, like_pattern
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import ErrorCatalog

# GROUP_CONCAT would cut a query's tags, or its body, at 1,024 bytes.
_SESSION = "SET NAMES utf8mb4, SESSION group_concat_max_len = 33554432; SET SESSION TRANSACTION READ ONLY"
_COLUMN_TYPES: Mapping[int, ColumnType] = {
    **dict.fromkeys((0, 1, 2, 3, 4, 5, 8, 9, 16, 246), "number"),
    **dict.fromkeys((10, 12, 14), "local_time"),
    7: "instant",
}
_WRITING_GRANT = re.compile(r"GRANT [^`]*?\b(ALL PRIVILEGES|INSERT|UPDATE|DELETE|DROP|ALTER|CREATE)\b")
_BAD_HANDSHAKE, _CANNOT_CONNECT, _LOST = 1043, 2003, 2013


class MySqlDialect(Dialect):
    """SQL as MySQL and MariaDB spell it."""

    unix_now = "UNIX_TIMESTAMP()"
    all_columns = (
        "SELECT table_name, column_name FROM information_schema.columns "
        "WHERE table_schema = DATABASE() ORDER BY ordinal_position"
    )
    all_keys = (
        "SELECT table_name, column_name, referenced_table_name, referenced_column_name "
        "FROM information_schema.key_column_usage WHERE table_schema = DATABASE() "
        "AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)"
    )
    json_member = "JSON_UNQUOTE(JSON_EXTRACT({0}, '$.{1}'))"

    @staticmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        now = "UTC_TIMESTAMP()"
        if column.type == "instant":
            now = "NOW()"
        elif offset_minutes:
            now = f"DATE_ADD({now}, INTERVAL {offset_minutes} MINUTE)"
        # A zero date stands for none.
        return f"{column.sql} BETWEEN '1000-01-01' AND {now}"

    @staticmethod
    def quoted(name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def bind(self, value: object) -> str:
        # aiomysql only formats parameters into the statement with `%`, which a `query` may contain.
        # A hex literal needs no escaping under any SQL mode.
        if isinstance(value, int | Decimal):
            return str(value)
        return f"X'{value.hex()}'" if isinstance(value, bytes) else f"_utf8mb4 X'{str(value).encode().hex()}'"

    def text(self, column: Column) -> str:
        return f"CONVERT({column.sql} USING utf8mb4)"

    def readable(self, column: Column) -> str:
        # A TIMESTAMP would come in the server's zone, which need not be the site's.
        return f"UNIX_TIMESTAMP({column.sql})" if column.type == "instant" else column.sql

    def size(self, column: Column) -> str:
        return f"LENGTH({column.sql})"

    def checksum(self, columns: Sequence[Column]) -> str:
        # CRC32 reads bodies much faster than SHA2, but is linear: SHA2 on top keeps two edits from cancelling.
        parts = ", ".join(f"COALESCE(CRC32({column.sql}), 0)" for column in columns)
        return f"CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {parts}), 224), 15), 16, 10) AS UNSIGNED)"

    def bucket(self, key: Column) -> str:
        # Adding nothing drops the padding of ZEROFILL.
        text = f"{key.sql} + 0" if key.type == "number" else self.text(key)
        return f"(COALESCE(CRC32({text}), 0) & 255)"

    def holds(self, text: str, needle: str) -> str:
        # Comparing bytes is twice as fast as any Unicode collation, and the same on every table.
        if needle.isascii():
            folded = f"CONVERT(CAST({text} AS BINARY) USING latin1) COLLATE latin1_general_ci"
            return f"{folded} LIKE CONVERT({self.bind(like_pattern(needle))} USING latin1) ESCAPE '!'"
        folded = text if is_caseless(needle) else f"LOWER({text})"
        return f"INSTR(CAST({folded} AS BINARY), {self.bind(needle.encode())}) > 0"

    def time_order(self, column: Column) -> str:
        return self.readable(column) if column.type == "instant" else super().time_order(column)

    def time_bound(self, column: Column, since: datetime, zone: tzinfo) -> str:
        if column.type == "instant":
            return str(int(since.timestamp()))
        return super().time_bound(column, since, zone)


class MySql(Database):
    """A MySQL or MariaDB database."""

    dialect = MySqlDialect
    errors = ErrorCatalog("MySQL")

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        super().__init__(dsn, timeout_s, zone)
        self._pool: Any = None
        self._login: Mapping[str, object] = {}
        self._opening = asyncio.Lock()
        self._stopping = asyncio.Lock()

    async def account_can_write(self) -> bool:
        return any(_WRITING_GRANT.match(grant) for (grant,) in await self.fetch("SHOW GRANTS"))

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        rows: ResultSet = await (await self._execute(sql, seconds)).fetchall()
        return rows

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        cursor = await self._execute(sql, seconds)
        return {name: _COLUMN_TYPES.get(code, "text") for name, code, *_ in cursor.description}

    async def _execute(self, sql: str, seconds: float) -> Any:
        pool, connection = await self._connect()
        try:
            async with client_deadline(seconds):
                cursor = await connection.cursor()
                await cursor.execute(_with_deadline(sql, seconds, connection.get_server_info()))
            return cursor
        except BaseException as error:
            if not 1000 <= _code(error) < 2000:  # Only a reply from the server leaves the stream in step.
                connection.close()
            if isinstance(error, asyncio.CancelledError) and self._pool:
                await self._stop(connection.thread_id())
            raise
        finally:
            pool.release(connection)

    async def _connect(self) -> tuple[Any, Any]:
        if self._pool is None:
            await anyio.to_thread.run_sync(_driver)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                async with self._opening:
                    pool = self._pool = self._pool or await self._open_pool()
                return pool, await _driver().acquire(pool, self._login)
        except Exception as error:
            if self._pool and self._pool.size == 0:
                self._pool = None  # The server may come back with TLS turned on, or off.
            if cause := tls_cause(error):
                raise self.errors.tls(cause) from error
            # With no code it is a timeout, or something on that port that does not speak MySQL.
            if not isinstance(error, SourceError) and _code(error) in (0, _CANNOT_CONNECT, _LOST):
                raise self.errors.unreachable() from error
            raise

    async def _open_pool(self) -> Any:
        mode = "disable" if "socket" in self._dsn.options else self._dsn.tls_mode
        host = await self._host(self._dsn.port or 3306)
        if mode != "disable":
            try:
                tls = await anyio.to_thread.run_sync(tls_context, self._dsn, self.errors)
                return await self._pool_with(host, tls)
            except Exception as error:
                if mode != "prefer" or _code(error) not in (_BAD_HANDSHAKE, _CANNOT_CONNECT, _LOST):
                    raise
        return await self._pool_with(host, None)

    async def _pool_with(self, host: str, tls: object) -> Any:
        self._login = {
            "host": host,
            "port": self._dsn.port or 3306,
            "unix_socket": self._dsn.options.get("socket"),
            "user": self._dsn.user,
            "password": self._dsn.password.encode().decode("latin-1"),  # aiomysql sends it as Latin-1.
            "db": self._dsn.database,
            "ssl": tls,
            "charset": "utf8mb4",
            "autocommit": True,
            "init_command": _SESSION,
            "program_name": "hex-site-hub",
        }
        # It opens its first connection now, which shows whether the server speaks TLS.
        return await _driver().create_pool(POOL_SIZE, IDLE_LIFETIME_S, self._login)

    async def _stop(self, thread_id: int) -> None:
        """End an abandoned statement. That takes another connection, so only one is ended at a time."""
        with suppress(Exception):  # Its own deadline ends it otherwise.
            async with asyncio.timeout(CONNECT_TIMEOUT_S), self._stopping:
                await _driver().kill_query(thread_id, self._login)

    async def _drop_idle(self) -> None:
        while self._pool and self._pool.freesize:
            with suppress(OSError):
                await self._pool.clear()

    async def _disconnect(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.terminate()
            await pool.wait_closed()

    def _explain(self, error: Exception, seconds: float) -> SourceError:
        errors = self.errors
        names = re.findall(r"['`]([^'`]+)['`]", str(error.args[-1]) if error.args else "")
        match _code(error):
            case 1045 | 1130 | 1698 | 1820 | 1862 | 2059 | 3118 | 4151:
                return errors.login_refused()
            case (1044 | 1049) as code:
                return errors.unknown_database(is_denied=code == 1044)
            case 1040 | 1203 | 1226:
                return errors.crowded()
            case 1043:
                return errors.tls("the server does not offer it")
            case 3159:
                return errors.tls("the server requires it")
            case 1146 if names:
                return errors.missing("table", names[0].partition(".")[2])
            case 1054 if names:
                return errors.missing("column", names[0])
            case 1142 | 1143 if names:
                return errors.denied(names[-1])
            case 1205 | 1969 | 3024:
                return errors.too_slow(seconds)
            case 1792:
                return errors.writes()
            case (1267 | 1270 | 1271 | 1300 | 3854 | 3988) as code:
                return errors.bad_value(code)
            case 1053 | 1927 | 2006 | 2013 | 4031:
                return errors.dropped()
            case _ if isinstance(error, UnicodeError):
                return errors.bad_value("in decoding")
            case code:
                return errors.rejected(code) if code else errors.dropped()


def _driver() -> ModuleType:
    """Slow the first time, so that call is made in a thread."""
    from sitehub_core.sources.sql.engines import mysql_driver

    return mysql_driver


def _code(error: BaseException) -> int:
    code = error.args[0] if error.args and not isinstance(error, OSError) else 0
    return code if isinstance(code, int) else 0


def _with_deadline(sql: str, seconds: float, server: str) -> str:
    if "MariaDB" in server:
        return f"SET STATEMENT max_statement_time = {seconds:.3f} FOR {sql}"
    return re.sub(r"^SELECT", f"SELECT /*+ MAX_EXECUTION_TIME({math.ceil(seconds * 1000)}) */", sql)
