"""Reads PostgreSQL databases, directly or behind PgBouncer, through an asyncpg connection pool."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import tzinfo
from enum import StrEnum
from ssl import SSLContext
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
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import ErrorFactory
from sitehub_core.sources.sql.tls import describe_tls_failure, make_tls_context

_DEFAULT_PORT = 5432
_COLUMN_TYPES: Mapping[str, ColumnType] = {
    "int2": "number",
    "int4": "number",
    "int8": "number",
    "numeric": "number",
    "float4": "number",
    "float8": "number",
    "text": "text",
    "varchar": "text",
    "bpchar": "padded",
    "bool": "boolean",
    "timestamp": "local_time",
    "timestamptz": "instant",
    "bytea": "binary",
    "uuid": "uuid",
}
# The schema on the search path that has the table named by $1, if the account may not use that schema.
_SELECT_DENIED_SCHEMA = """
SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relname = $1 AND NOT has_schema_privilege(relnamespace, 'USAGE')
  AND nspname = ANY (regexp_split_to_array(replace(current_setting('search_path'), '$user', current_user), '[", ]+'))
"""
_SELECT_CAN_WRITE = """SELECT EXISTS (
    SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
      AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))"""
_QUOTED_NAME = re.compile('"([^"]+)"')
# The name in a message such as `relation "posts" does not exist` or `permission denied for table posts`.
_NAME_IN_MESSAGE = re.compile(r'(?:"|column |table |view |schema )"?([\w.$-]+)')


class _SqlState(StrEnum):
    """The PostgreSQL error codes that get a message of their own, under PostgreSQL's names for them."""

    PROTOCOL_VIOLATION = "08P01"
    READ_ONLY_SQL_TRANSACTION = "25006"
    INVALID_AUTHORIZATION_SPECIFICATION = "28000"
    INVALID_PASSWORD = "28P01"
    INVALID_CATALOG_NAME = "3D000"
    INSUFFICIENT_PRIVILEGE = "42501"
    UNDEFINED_COLUMN = "42703"
    UNDEFINED_TABLE = "42P01"
    TOO_MANY_CONNECTIONS = "53300"
    LOCK_NOT_AVAILABLE = "55P03"
    QUERY_CANCELED = "57014"
    CANNOT_CONNECT_NOW = "57P03"


# Whole classes of error codes, by their first characters.
_DATA_EXCEPTION_CLASS = "22"
_CONNECTION_EXCEPTION_CLASS = "08"
_SHUTDOWN_CLASS = "57P"


class PostgreSqlDialect(Dialect):
    """Writes SQL as PostgreSQL spells it."""

    unix_now = "CAST(FLOOR(EXTRACT(EPOCH FROM now())) AS bigint)"
    descending = "DESC NULLS LAST"
    all_columns = (
        "SELECT table_name::text, column_name::text FROM information_schema.columns "
        "WHERE table_schema = ANY (current_schemas(false)) ORDER BY ordinal_position"
    )
    # This reads pg_constraint, because information_schema shows no constraints to an account that can only SELECT.
    all_keys = (
        "SELECT t.relname::text, c.attname::text, ft.relname::text, fc.attname::text "
        "FROM pg_constraint k CROSS JOIN LATERAL unnest(k.conkey, k.confkey) AS pair(own, other) "
        "JOIN pg_class t ON t.oid = k.conrelid "
        "JOIN pg_attribute c ON c.attrelid = k.conrelid AND c.attnum = pair.own "
        "LEFT JOIN pg_class ft ON ft.oid = k.confrelid "
        "LEFT JOIN pg_attribute fc ON fc.attrelid = k.confrelid AND fc.attnum = pair.other "
        "WHERE k.contype IN ('p', 'f') AND pg_table_is_visible(t.oid)"
    )
    comma_list = "string_agg({0}, ',' ORDER BY {0})"
    json_member = "({0}::json ->> '{1}')"

    @staticmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        """Return the SQL condition that a column's time, stored as a timestamp or as text, is not in the future."""
        if column.type == "instant":
            return f"{column.sql} <= now()"
        now = "now() AT TIME ZONE 'UTC'"
        if offset_minutes:
            now += f" + INTERVAL '{offset_minutes} minutes'"
        if column.type == "local_time":
            return f"{column.sql} <= {now}"
        # The comparison is of text, because casting one value that is no date would fail the whole statement.
        text = f"REPLACE({column.sql}::text, 'T', ' ') COLLATE \"C\""
        return f"{text} BETWEEN '1000' AND to_char({now}, 'YYYY-MM-DD HH24:MI:SS')"

    def bind(self, value: object) -> str:
        """Add a value to the statement's parameters, and return its placeholder, such as `$1`."""
        self.parameters.append(value)
        return f"${len(self.parameters)}"

    def text(self, column: Column) -> str:
        """Return the SQL that converts a column of any PostgreSQL type to text."""
        if column.type == "text":
            return column.sql
        if column.type == "binary":
            return f"convert_from({column.sql}, 'UTF8')"
        if column.type == "padded":
            return f"{column.sql}::text"  # The cast drops the padding.
        # JSON spells dates and arrays one way, whatever the server's DateStyle.
        return f"(to_json({column.sql}) #>> '{{}}')"

    def readable(self, column: Column) -> str:
        """Return the SQL that selects a column as text, or as bytes if it is a `bytea`."""
        return column.sql if column.type == "binary" else self.text(column)

    def size(self, column: Column) -> str:
        """Return the SQL for the size of a column's value, in bytes."""
        return f"octet_length({self.readable(column)})"

    def checksum(self, columns: Sequence[Column]) -> str:
        """Return the SQL for a row's checksum, in which the hash of each column seeds the hash of the next.

        That way no body is copied to be concatenated, and swapping the values of two columns changes the checksum.
        """
        checksum = "0"
        for column in columns:
            checksum = f"hashtextextended(COALESCE({column.sql}::text, '') COLLATE \"C\", {checksum})"
        return checksum

    def bucket(self, key: Column) -> str:
        """Return the SQL that hashes an item id to a bucket number from 0 to 255."""
        return f'(hashtext({key.sql}::text COLLATE "C") & 255)'

    def contains(self, text: str, needle: str) -> str:
        """Return the SQL condition that the expression `text` contains `needle`, ignoring case."""
        if is_caseless(needle):
            haystack = text
        elif needle.isascii():
            haystack = f'lower({text} COLLATE "C")'
        else:
            haystack = f"lower({text})"
        return f'strpos({haystack} COLLATE "C", {self.bind(needle)}) > 0'


class PostgreSql(Database):
    """A read-only PostgreSQL database."""

    dialect = PostgreSqlDialect
    errors = ErrorFactory("PostgreSQL")

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        super().__init__(dsn, timeout_s, zone)
        self._pool: Any = None
        self._pool_lock = asyncio.Lock()

    async def account_can_write(self) -> bool:
        """Return whether the PostgreSQL account may change the rows of any table."""
        [(can_write,)] = await self.fetch(_SELECT_CAN_WRITE)
        return bool(can_write)

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        async with self._read_only_transaction(seconds) as connection:
            rows: ResultSet = await connection.fetch(sql, *parameters)
            return rows

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        async with self._read_only_transaction(seconds) as connection:
            statement = await connection.prepare(sql, name="")
            await statement.fetch()  # Privileges are checked only when the statement runs.
            columns = statement.get_attributes()
            return {column.name: _COLUMN_TYPES.get(column.type.name, "other") for column in columns}

    @asynccontextmanager
    async def _read_only_transaction(self, seconds: float) -> AsyncIterator[Any]:
        """Provide a pooled connection inside a read-only transaction with a timeout, for one statement.

        Read-only mode and the timeout are set for each transaction because of PgBouncer. It refuses such settings at
        login, and would leak session-wide ones to the site's own database clients.
        """
        timeout_ms = math.ceil(seconds * 1000)
        pool, connection = await self._connect()
        try:
            async with client_deadline(seconds):
                await connection.execute(
                    f"BEGIN READ ONLY; SET LOCAL statement_timeout = {timeout_ms}; SET LOCAL jit = off"
                )
                try:
                    yield connection
                except Exception as error:
                    await self._raise_if_schema_denied(connection, error)
                    raise
        finally:
            await _roll_back_and_release(pool, connection)

    async def _raise_if_schema_denied(self, connection: Any, error: Exception) -> None:
        """Raise `DeniedError` if a table reported as missing exists in a schema that the account may not use.

        PostgreSQL says that a table does not exist once the account has lost USAGE on its schema.
        """
        if _sqlstate(error) != _SqlState.UNDEFINED_TABLE:
            return
        table = _QUOTED_NAME.search(str(error))
        if not table:
            return
        await connection.execute("ROLLBACK; BEGIN READ ONLY")
        schema = await connection.fetchval(_SELECT_DENIED_SCHEMA, table[1])
        if schema:
            raise self.errors.schema_denied(schema) from error

    async def _connect(self) -> tuple[Any, Any]:
        """Return the pool, which is created if need be, and a connection taken from it."""
        async with self._pool_lock:
            if self._pool is None:
                self._pool = await self._create_pool()
        pool = self._pool
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                return pool, await pool.acquire()
        except OSError as error:
            if "rejected SSL" in str(error):
                raise self.errors.tls("the server does not offer it") from error
            tls_failure = describe_tls_failure(error)
            if tls_failure:
                raise self.errors.tls(tls_failure) from error
            raise self.errors.unreachable() from error

    async def _create_pool(self) -> Any:
        asyncpg = await anyio.to_thread.run_sync(_import_asyncpg)
        dsn = self._dsn
        tls = await self._tls_argument()
        port = dsn.port or _DEFAULT_PORT
        host = dsn.options.get("socket") or await self._host_to_dial(port)
        return await asyncpg.create_pool(
            min_size=0,
            max_size=POOL_SIZE,
            max_inactive_connection_lifetime=IDLE_LIFETIME_S,
            reset=_skip_reset,
            host=host or None,
            port=port,
            user=dsn.user or None,
            password=dsn.password or None,
            database=dsn.database,
            ssl=tls,
            statement_cache_size=0,  # PgBouncer may run each transaction on another server connection.
            server_settings={"application_name": "hex-site-hub"},
        )

    async def _tls_argument(self) -> str | SSLContext:
        """Return asyncpg's `ssl` argument: the mode's name if TLS is off or optional, and otherwise a TLS context."""
        dsn = self._dsn
        if dsn.tls_mode in ("disable", "prefer") and "sslcert" not in dsn.options:
            return dsn.tls_mode
        return await anyio.to_thread.run_sync(make_tls_context, dsn, self.errors)

    async def _drop_idle_connections(self) -> None:
        if self._pool:
            await self._pool.expire_connections()

    async def _disconnect(self) -> None:
        pool = self._pool
        if pool is None:
            return
        self._pool = None
        pool.terminate()

    def _translate_error(self, error: Exception, seconds: float) -> SourceError:
        errors = self.errors
        state = _sqlstate(error)
        message = getattr(error, "message", None) or ""
        name_match = _NAME_IN_MESSAGE.search(message)
        name = name_match[1] if name_match else "?"
        lacks_tls = "no encryption" in message or "SSL off" in message

        match state:
            case _SqlState.INVALID_AUTHORIZATION_SPECIFICATION if lacks_tls:
                return errors.not_admitted()
            case _SqlState.INVALID_AUTHORIZATION_SPECIFICATION | _SqlState.INVALID_PASSWORD:
                return errors.login_refused()
            # PgBouncer reports every failure as a protocol violation.
            case _SqlState.PROTOCOL_VIOLATION if "authentication failed" in message:
                return errors.login_refused()
            case _SqlState.PROTOCOL_VIOLATION if "no such database" in message:
                return errors.unknown_database()
            case _SqlState.INVALID_CATALOG_NAME:
                return errors.unknown_database()
            case _SqlState.TOO_MANY_CONNECTIONS:
                return errors.too_many_connections()
            case _SqlState.CANNOT_CONNECT_NOW:
                return errors.unreachable()
            case _SqlState.UNDEFINED_TABLE:
                return errors.missing_table(name)
            case _SqlState.UNDEFINED_COLUMN:
                return errors.missing_column(name)
            case _SqlState.INSUFFICIENT_PRIVILEGE if "database" in message:
                return errors.unknown_database(is_denied=True)
            case _SqlState.INSUFFICIENT_PRIVILEGE:
                return errors.denied(name)
            case _SqlState.QUERY_CANCELED | _SqlState.LOCK_NOT_AVAILABLE:
                return errors.too_slow(seconds)
            case _SqlState.READ_ONLY_SQL_TRANSACTION:
                return errors.write_attempted()

        if state.startswith(_DATA_EXCEPTION_CLASS) or isinstance(error, UnicodeError):
            return errors.bad_value(state or "in decoding")
        if not state or state.startswith((_CONNECTION_EXCEPTION_CLASS, _SHUTDOWN_CLASS)):
            return errors.dropped()
        return errors.rejected(state)


def _import_asyncpg() -> Any:
    import asyncpg

    return asyncpg


def _sqlstate(error: Exception) -> str:
    """Return the PostgreSQL error code that an exception carries, or an empty string."""
    return getattr(error, "sqlstate", None) or ""


async def _roll_back_and_release(pool: Any, connection: Any) -> None:
    """End a connection's transaction and return it to the pool, or close the connection if that fails.

    After a cancellation, ROLLBACK first waits for asyncpg to have the server stop the statement.
    """
    try:
        async with client_deadline(0):
            await connection.execute("ROLLBACK")
    except BaseException as error:
        with suppress(Exception):  # If the server closed the connection, the pool has already taken it back.
            connection.terminate()
        if not isinstance(error, Exception):
            raise
    else:
        await pool.release(connection)


async def _skip_reset(connection: object) -> None:
    """Do nothing, in place of asyncpg's reset of a released connection. No statement here changes session state."""
