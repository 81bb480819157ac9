"""PostgreSQL, directly or behind PgBouncer, through an asyncpg pool."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import tzinfo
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
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import ErrorCatalog

_COLUMN_TYPES: Mapping[str, ColumnType] = {
    **dict.fromkeys(("int2", "int4", "int8", "numeric", "float4", "float8"), "number"),
    **dict.fromkeys(("text", "varchar"), "text"),
    "bpchar": "padded",
    "bool": "boolean",
    "timestamp": "local_time",
    "timestamptz": "instant",
    "bytea": "binary",
    "uuid": "uuid",
}
_BARRED_SCHEMA = """
SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relname = $1 AND NOT has_schema_privilege(relnamespace, 'USAGE')
  AND nspname = ANY (regexp_split_to_array(replace(current_setting('search_path'), '$user', current_user), '[", ]+'))
"""
_CAN_WRITE = """SELECT EXISTS (
    SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
      AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))"""


class PostgreSqlDialect(Dialect):
    """SQL as PostgreSQL spells it."""

    unix_now = "CAST(FLOOR(EXTRACT(EPOCH FROM now())) AS bigint)"
    descending = "DESC NULLS LAST"
    all_columns = (
        "SELECT table_name::text, column_name::text FROM information_schema.columns "
        "WHERE table_schema = ANY (current_schemas(false)) ORDER BY ordinal_position"
    )
    # information_schema shows an account that can only SELECT no constraints.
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
        if column.type == "instant":
            return f"{column.sql} <= now()"
        now = "now() AT TIME ZONE 'UTC'"
        if offset_minutes:
            now += f" + INTERVAL '{offset_minutes} minutes'"
        if column.type == "local_time":
            return f"{column.sql} <= {now}"
        # As text, because casting one value that is no date would fail the whole statement.
        text = f"REPLACE({column.sql}::text, 'T', ' ') COLLATE \"C\""
        return f"{text} BETWEEN '1000' AND to_char({now}, 'YYYY-MM-DD HH24:MI:SS')"

    def bind(self, value: object) -> str:
        self.parameters.append(value)
        return f"${len(self.parameters)}"

    def text(self, column: Column) -> str:
        if column.type == "binary":
            return f"convert_from({column.sql}, 'UTF8')"
        if column.type == "padded":
            return f"{column.sql}::text"  # The cast drops the padding.
        # JSON spells dates and arrays one way, whatever the server's DateStyle.
        return column.sql if column.type == "text" else f"(to_json({column.sql}) #>> '{{}}')"

    def readable(self, column: Column) -> str:
        return column.sql if column.type == "binary" else self.text(column)

    def size(self, column: Column) -> str:
        return f"octet_length({column.sql if column.type == 'binary' else self.text(column)})"

    def checksum(self, columns: Sequence[Column]) -> str:
        # Each column's hash seeds the next, so no body is copied and no two columns can trade places.
        checksum = "0"
        for column in columns:
            checksum = f"hashtextextended(COALESCE({column.sql}::text, '') COLLATE \"C\", {checksum})"
        return checksum

    def bucket(self, key: Column) -> str:
        return f'(hashtext({key.sql}::text COLLATE "C") & 255)'

    def holds(self, text: str, needle: str) -> str:
        if not is_caseless(needle):
            text = f'lower({text} COLLATE "C")' if needle.isascii() else f"lower({text})"
        return f'strpos({text} COLLATE "C", {self.bind(needle)}) > 0'


class PostgreSql(Database):
    """A PostgreSQL database."""

    dialect = PostgreSqlDialect
    errors = ErrorCatalog("PostgreSQL")

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        super().__init__(dsn, timeout_s, zone)
        self._pool: Any = None
        self._opening = asyncio.Lock()

    async def account_can_write(self) -> bool:
        return bool((await self.fetch(_CAN_WRITE))[0][0])

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        async with self._read_only(seconds) as connection:
            rows: ResultSet = await connection.fetch(sql, *parameters)
            return rows

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        async with self._read_only(seconds) as connection:
            statement = await connection.prepare(sql, name="")
            await statement.fetch()  # Privileges are checked only when it runs.
            return {
                each.name: _COLUMN_TYPES.get(each.type.name, "other") for each in statement.get_attributes()
            }

    @asynccontextmanager
    async def _read_only(self, seconds: float) -> AsyncIterator[Any]:
        """A transaction for one statement.

        PgBouncer refuses these settings at login, and would pass a session's on to the site's own clients.
        """
        pool, connection = await self._connect()
        try:
            async with client_deadline(seconds):
                await connection.execute(
                    f"BEGIN READ ONLY; SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}; "
                    "SET LOCAL jit = off"
                )
                try:
                    yield connection
                except Exception as error:
                    await self._raise_if_barred(connection, error)
                    raise
        finally:
            await _give_back(pool, connection)

    async def _raise_if_barred(self, connection: Any, error: Exception) -> None:
        """A table is said not to exist if the account has lost USAGE on its schema, which is a refusal."""
        if getattr(error, "sqlstate", "") == "42P01" and (named := re.search('"([^"]+)"', str(error))):
            await connection.execute("ROLLBACK; BEGIN READ ONLY")
            if schema := await connection.fetchval(_BARRED_SCHEMA, named[1]):
                raise self.errors.schema_denied(schema) from error

    async def _connect(self) -> tuple[Any, Any]:
        async with self._opening:
            self._pool = self._pool or await self._create_pool()
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                return self._pool, await self._pool.acquire()
        except OSError as error:
            cause = "the server does not offer it" if "rejected SSL" in str(error) else tls_cause(error)
            raise self.errors.tls(cause) if cause else self.errors.unreachable() from error

    async def _create_pool(self) -> Any:
        asyncpg, dsn = await anyio.to_thread.run_sync(_driver), self._dsn
        tls: object = dsn.tls_mode
        if tls not in ("disable", "prefer") or "sslcert" in dsn.options:
            tls = await anyio.to_thread.run_sync(tls_context, dsn, self.errors)
        return await asyncpg.create_pool(
            min_size=0,
            max_size=POOL_SIZE,
            max_inactive_connection_lifetime=IDLE_LIFETIME_S,
            reset=_nothing_to_reset,
            host=dsn.options.get("socket") or await self._host(dsn.port or 5432) or None,
            port=dsn.port or 5432,
            user=dsn.user or None,
            password=dsn.password or None,
            database=dsn.database,
            ssl=tls,
            statement_cache_size=0,  # PgBouncer may run each transaction on another server connection.
            server_settings={"application_name": "hex-site-hub"},
        )

    async def _drop_idle(self) -> None:
        if self._pool:
            await self._pool.expire_connections()

    async def _disconnect(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.terminate()

    def _explain(self, error: Exception, seconds: float) -> SourceError:
        errors, state = self.errors, getattr(error, "sqlstate", None) or ""
        message = getattr(error, "message", None) or ""
        named = re.search(r'(?:"|column |table |view |schema )"?([\w.$-]+)', message)
        name = named[1] if named else "?"
        match state:
            case "28000" if "no encryption" in message or "SSL off" in message:
                return errors.not_admitted()
            case "28000" | "28P01":
                return errors.login_refused()
            case "08P01" if "authentication failed" in message:  # PgBouncer has one code for everything.
                return errors.login_refused()
            case "08P01" if "no such database" in message:
                return errors.unknown_database()
            case "3D000":
                return errors.unknown_database()
            case "53300":
                return errors.crowded()
            case "57P03":
                return errors.unreachable()
            case "42P01" | "42703":
                return errors.missing("table" if state == "42P01" else "column", name)
            case "42501":
                return (
                    errors.unknown_database(is_denied=True) if "database" in message else errors.denied(name)
                )
            case "57014" | "55P03":
                return errors.too_slow(seconds)
            case "25006":
                return errors.writes()
            case _ if state.startswith("22") or isinstance(error, UnicodeError):
                return errors.bad_value(state or "in decoding")
            case _ if not state or state.startswith(("08", "57P")):
                return errors.dropped()
        return errors.rejected(state)


def _driver() -> Any:
    import asyncpg

    return asyncpg


async def _give_back(pool: Any, connection: Any) -> None:
    """After a cancellation, ROLLBACK first waits for asyncpg to have the server stop the statement."""
    try:
        async with client_deadline(0):
            await connection.execute("ROLLBACK")
    except BaseException as error:
        with suppress(Exception):  # The pool has taken it back already if the server closed it.
            connection.terminate()
        if not isinstance(error, Exception):
            raise
    else:
        await pool.release(connection)


async def _nothing_to_reset(connection: object) -> None:
    """No statement changes its session, so asyncpg's reset would be a wasted round trip."""
