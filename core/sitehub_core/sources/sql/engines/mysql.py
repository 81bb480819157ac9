"""Reads MySQL and MariaDB databases through an aiomysql connection pool."""

import asyncio
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from ssl import SSLContext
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
)
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless, like_pattern
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.engines import mysql_codes as codes
from sitehub_core.sources.sql.errors import ErrorFactory
from sitehub_core.sources.sql.tls import describe_tls_failure, make_tls_context

_DEFAULT_PORT = 3306
# By default, GROUP_CONCAT would cut a query's tags, or its body, at 1,024 bytes.
_SESSION_SETUP = (
    "SET NAMES utf8mb4, SESSION group_concat_max_len = 33554432; SET SESSION TRANSACTION READ ONLY"
)
# A line of SHOW GRANTS that lets the account change data, such as "GRANT SELECT, INSERT ON `blog`.* TO …".
_WRITING_GRANT = re.compile(r"GRANT [^`]*?\b(ALL PRIVILEGES|INSERT|UPDATE|DELETE|DROP|ALTER|CREATE)\b")
_QUOTED_NAME = re.compile(r"['`]([^'`]+)['`]")


class MySqlDialect(Dialect):
    """Writes SQL as MySQL and MariaDB spell it."""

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
    def quoted(name: str) -> str:
        """Return the name of a table or column in backticks, as MySQL quotes an identifier."""
        return "`" + name.replace("`", "``") + "`"

    @staticmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        """Return the SQL condition that a column's time is past, and is not `0000-00-00`, which means "no date"."""
        now = "UTC_TIMESTAMP()"
        if column.type == "instant":
            now = "NOW()"
        elif offset_minutes:
            now = f"DATE_ADD({now}, INTERVAL {offset_minutes} MINUTE)"
        return f"{column.sql} BETWEEN '1000-01-01' AND {now}"

    def bind(self, value: object) -> str:
        """Write a value into a statement as a number or a hex literal, which needs no escaping in any SQL mode.

        Real parameters cannot be used: aiomysql only formats them in with `%`, which the owner's `query` may contain.
        """
        if isinstance(value, int | Decimal):
            return str(value)
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        return f"_utf8mb4 X'{str(value).encode().hex()}'"

    def text(self, column: Column) -> str:
        """Return the SQL that converts a column to UTF-8 text."""
        return f"CONVERT({column.sql} USING utf8mb4)"

    def readable(self, column: Column) -> str:
        """Return the SQL that selects a column, giving a TIMESTAMP as Unix time.

        A TIMESTAMP would otherwise come in the server's time zone, which need not be the site's.
        """
        if column.type == "instant":
            return f"UNIX_TIMESTAMP({column.sql})"
        return column.sql

    def size(self, column: Column) -> str:
        """Return the SQL for the size of a column's value, in bytes."""
        return f"LENGTH({column.sql})"

    def checksum(self, columns: Sequence[Column]) -> str:
        """Return the SQL for a row's checksum: 60 bits of a SHA-2 hash over the CRC32 of each column.

        CRC32 reads bodies much faster than SHA-2, but is linear: SHA-2 on top keeps two edits from cancelling out.
        """
        crcs = ", ".join(f"COALESCE(CRC32({column.sql}), 0)" for column in columns)
        return f"CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {crcs}), 224), 15), 16, 10) AS UNSIGNED)"

    def bucket(self, key: Column) -> str:
        """Return the SQL that hashes an item id to a bucket number from 0 to 255."""
        # Adding 0 drops the leading zeros of a ZEROFILL column.
        text = f"{key.sql} + 0" if key.type == "number" else self.text(key)
        return f"(COALESCE(CRC32({text}), 0) & 255)"

    def contains(self, text: str, needle: str) -> str:
        """Return the SQL condition that the expression `text` contains `needle`, ignoring case.

        It compares bytes, which is twice as fast as any Unicode collation, and works the same on every table.
        """
        if needle.isascii():
            haystack = f"CONVERT(CAST({text} AS BINARY) USING latin1) COLLATE latin1_general_ci"
            return f"{haystack} LIKE CONVERT({self.bind(like_pattern(needle))} USING latin1) ESCAPE '!'"
        haystack = text if is_caseless(needle) else f"LOWER({text})"
        return f"INSTR(CAST({haystack} AS BINARY), {self.bind(needle.encode())}) > 0"

    def time_order(self, column: Column) -> str:
        """Return a SQL expression that sorts a column's times in order, using Unix time for a TIMESTAMP."""
        if column.type == "instant":
            return self.readable(column)
        return super().time_order(column)

    def time_bound(self, column: Column, when: datetime, zone: tzinfo) -> str:
        """Return the SQL for a time to compare with a column, using Unix time for a TIMESTAMP column."""
        if column.type == "instant":
            return str(int(when.timestamp()))
        return super().time_bound(column, when, zone)


class MySql(Database):
    """A read-only MySQL or MariaDB database."""

    dialect = MySqlDialect
    errors = ErrorFactory("MySQL")

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        super().__init__(dsn, timeout_s, zone)
        self._port = dsn.port or _DEFAULT_PORT
        self._pool: Any = None
        self._connect_options: Mapping[str, object] = {}
        self._pool_lock = asyncio.Lock()
        self._kill_lock = asyncio.Lock()

    async def account_can_write(self) -> bool:
        """Return whether any of the MySQL account's grants lets it change data."""
        grants = await self.fetch("SHOW GRANTS")
        return any(_WRITING_GRANT.match(grant) for (grant,) in grants)

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        cursor = await self._execute(sql, seconds)
        rows: ResultSet = await cursor.fetchall()
        return rows

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        cursor = await self._execute(sql, seconds)
        return {name: codes.column_type(field_type) for name, field_type, *_ in cursor.description}

    async def _execute(self, sql: str, seconds: float) -> Any:
        """Run a statement on a pooled connection, and return the cursor that holds its whole result."""
        pool, connection = await self._connect()
        try:
            async with client_deadline(seconds):
                cursor = await connection.cursor()
                await cursor.execute(_add_server_timeout(sql, seconds, connection.get_server_info()))
            return cursor
        except BaseException as error:
            # Only an error that the server sent leaves the connection ready for another statement.
            if _error_code(error) not in codes.SERVER_ERRORS:
                connection.close()
            if isinstance(error, asyncio.CancelledError) and self._pool:
                await self._kill_statement(connection.thread_id())
            raise
        finally:
            pool.release(connection)

    async def _connect(self) -> tuple[Any, Any]:
        """Return the pool, which is opened if need be, and a connection taken from it."""
        if self._pool is None:
            await anyio.to_thread.run_sync(_driver)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                pool = await self._ensure_pool()
                return pool, await _driver().acquire(pool, self._connect_options)
        except Exception as error:
            if self._pool and self._pool.size == 0:
                self._pool = None  # The server may come back with TLS turned on, or off.
            tls_failure = describe_tls_failure(error)
            if tls_failure:
                raise self.errors.tls(tls_failure) from error
            if _means_unreachable(error):
                raise self.errors.unreachable() from error
            raise

    async def _ensure_pool(self) -> Any:
        async with self._pool_lock:
            if self._pool is None:
                self._pool = await self._open_pool()
            return self._pool

    async def _open_pool(self) -> Any:
        """Open a pool with TLS as `sslmode` asks. Under `prefer`, fall back to no TLS if the handshake fails."""
        tls_mode = self._dsn.tls_mode
        host = await self._host_to_dial(self._port)
        if tls_mode == "disable" or "socket" in self._dsn.options:
            return await self._create_pool(host, tls=None)
        try:
            tls = await anyio.to_thread.run_sync(make_tls_context, self._dsn, self.errors)
            return await self._create_pool(host, tls)
        except Exception as error:
            may_fall_back = tls_mode == "prefer" and _error_code(error) in codes.HANDSHAKE_FAILED
            if not may_fall_back:
                raise
        return await self._create_pool(host, tls=None)

    async def _create_pool(self, host: str, tls: SSLContext | None) -> Any:
        """Create a pool and open its first connection, which shows whether the server speaks TLS."""
        self._connect_options = {
            "host": host,
            "port": self._port,
            "unix_socket": self._dsn.options.get("socket"),
            "user": self._dsn.user,
            "password": self._dsn.password.encode().decode("latin-1"),  # aiomysql sends it as Latin-1.
            "db": self._dsn.database,
            "ssl": tls,
            "charset": "utf8mb4",
            "autocommit": True,
            "init_command": _SESSION_SETUP,
            "program_name": "hex-site-hub",
        }
        return await _driver().create_pool(POOL_SIZE, IDLE_LIFETIME_S, self._connect_options)

    async def _kill_statement(self, thread_id: int) -> None:
        """Have the server kill an abandoned statement. Kills run one at a time, as each needs an extra connection."""
        with suppress(Exception):  # If this fails, the statement's own timeout will end it.
            async with asyncio.timeout(CONNECT_TIMEOUT_S), self._kill_lock:
                await _driver().kill_query(thread_id, self._connect_options)

    async def _drop_idle_connections(self) -> None:
        while self._pool and self._pool.freesize:
            with suppress(OSError):
                await self._pool.clear()

    async def _disconnect(self) -> None:
        pool = self._pool
        if pool is None:
            return
        self._pool = None
        pool.terminate()
        await pool.wait_closed()

    def _translate_error(self, error: Exception, seconds: float) -> SourceError:
        errors = self.errors
        code = _error_code(error)
        message = str(error.args[-1]) if error.args else ""
        names = _QUOTED_NAME.findall(message)

        if code in codes.LOGIN_REFUSED:
            return errors.login_refused()
        if code in (codes.UNKNOWN_DATABASE, codes.DATABASE_DENIED):
            return errors.unknown_database(is_denied=code == codes.DATABASE_DENIED)
        if code in codes.TOO_MANY_CONNECTIONS:
            return errors.too_many_connections()
        if code == codes.BAD_HANDSHAKE:
            return errors.tls("the server does not offer it")
        if code == codes.TLS_REQUIRED:
            return errors.tls("the server requires it")
        if code == codes.NO_SUCH_TABLE and names:
            _database, _, table = names[0].partition(".")
            return errors.missing_table(table)
        if code == codes.NO_SUCH_COLUMN and names:
            return errors.missing_column(names[0])
        if code in codes.SELECT_DENIED and names:
            return errors.denied(names[-1])
        if code in codes.TIMED_OUT:
            return errors.too_slow(seconds)
        if code == codes.READ_ONLY_TRANSACTION:
            return errors.write_attempted()
        if code in codes.BAD_TEXT:
            return errors.bad_value(code)
        if isinstance(error, UnicodeError):
            return errors.bad_value("in decoding")
        if code in codes.CONNECTION_DROPPED or code == codes.NONE:
            return errors.dropped()
        return errors.rejected(code)


def _driver() -> ModuleType:
    """Import and return the module that wraps aiomysql. The first call is slow, so it is made in a thread."""
    from sitehub_core.sources.sql.engines import mysql_driver

    return mysql_driver


def _error_code(error: BaseException) -> int:
    """Return the MySQL error number that an exception carries, or `codes.NONE`."""
    if isinstance(error, OSError) or not error.args:
        return codes.NONE
    code = error.args[0]
    return code if isinstance(code, int) else codes.NONE


def _means_unreachable(error: Exception) -> bool:
    """Return whether a failure to connect means that no MySQL server answers at the address."""
    if isinstance(error, SourceError):
        return False
    # An error with no code is a timeout, or comes from something on that port that does not speak MySQL.
    return _error_code(error) in (codes.NONE, codes.CANNOT_CONNECT, codes.CONNECTION_LOST)


def _add_server_timeout(sql: str, seconds: float, server_version: str) -> str:
    """Rewrite a SELECT so that the server itself stops it after `seconds`."""
    if "MariaDB" in server_version:
        return f"SET STATEMENT max_statement_time = {seconds:.3f} FOR {sql}"
    milliseconds = math.ceil(seconds * 1000)
    return re.sub(r"^SELECT", f"SELECT /*+ MAX_EXECUTION_TIME({milliseconds}) */", sql)
