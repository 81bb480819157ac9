"""SQLite, through the standard library. Each statement opens the file afresh, so a replaced file is seen."""

import asyncio
import hashlib
import os
import re
import sqlite3
import threading
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.database import Database, ResultSet, as_text, client_deadline
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless, like_pattern
from sitehub_core.sources.sql.errors import ErrorCatalog
from sitehub_core.text.dates import moment, parse_date

_STEPS_BETWEEN_CHECKS = 20_000


class SqliteDialect(Dialect):
    """SQL as SQLite spells it, with the functions that `Sqlite` registers."""

    unix_now = "CAST(strftime('%s', 'now') AS INTEGER)"
    # A broken view, or a virtual table whose module is absent, would fail the whole statement.
    all_columns = (
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.rootpage > 0 AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY c.cid"
    )
    all_keys = (
        "SELECT t.name, c.name, NULL, NULL FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.rootpage > 0 AND c.pk > 0 UNION ALL "
        'SELECT t.name, k."from", k."table", k."to" FROM sqlite_master t, pragma_foreign_key_list(t.name) k '
        "WHERE t.type = 'table' AND t.rootpage > 0"
    )
    json_member = "json_extract({0}, '$.{1}')"

    @staticmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        shift = f", '{offset_minutes:+} minutes'" if offset_minutes else ""
        return f"datetime({column.sql}) <= datetime('now'{shift})"

    def bind(self, value: object) -> str:
        self.parameters.append(value)
        return f"?{len(self.parameters)}"

    def text(self, column: Column) -> str:
        return f"CAST({column.sql} AS TEXT)"

    def size(self, column: Column) -> str:
        return f"length(CAST({column.sql} AS BLOB))"

    def checksum(self, columns: Sequence[Column]) -> str:
        return f"hub_checksum({', '.join(f'CAST({column.sql} AS BLOB)' for column in columns)})"

    def bucket(self, key: Column) -> str:
        return f"(hub_crc(CAST(COALESCE({key.sql}, '') || '.' AS BLOB)) & 255)"

    def rough_time(self, column: Column) -> str:
        return f"CASE WHEN typeof({column.sql}) != 'blob' THEN {column.sql} END"

    def holds(self, text: str, needle: str) -> str:
        if needle.isascii():
            return f"{text} LIKE {self.bind(like_pattern(needle))} ESCAPE '!'"
        folded = text if is_caseless(needle) else f"hub_lower(CAST({text} AS BLOB))"
        return f"instr({folded}, {self.bind(needle)}) > 0"

    def time_order(self, column: Column) -> str:
        return f"hub_unix_time({column.sql})"


class Sqlite(Database):
    """A SQLite file."""

    dialect = SqliteDialect
    errors = ErrorCatalog("SQLite")

    async def account_can_write(self) -> bool:
        return False

    async def is_read_in_slices(self, ordered: str) -> bool:
        """Outside WAL mode a reader blocks writers. Without an index, though, each slice would read it all."""
        plan = await self.fetch(f"EXPLAIN QUERY PLAN {ordered}")
        return not any(re.search("FOR ORDER BY|MATERIALIZE", step[-1]) for step in plan)

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        return (await self._execute(sql, parameters, seconds))[1]

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        return dict.fromkeys((await self._execute(sql, (), seconds))[0], "any")

    async def _execute(
        self, sql: str, parameters: Sequence[object], seconds: float
    ) -> tuple[list[str], ResultSet]:
        abandoned = threading.Event()

        def read() -> tuple[list[str], ResultSet]:
            deadline = time.monotonic() + seconds
            with closing(self._open()) as connection:
                connection.set_progress_handler(
                    lambda: abandoned.is_set() or time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
                )
                cursor = connection.execute(sql, parameters)
                return [name for name, *_ in cursor.description], cursor.fetchall()

        try:
            async with client_deadline(seconds):
                return await asyncio.to_thread(read)
        finally:
            abandoned.set()

    def _open(self) -> sqlite3.Connection:
        address = f"{file_uri(Path(self._dsn.database).absolute())}?mode=ro"
        connection = sqlite3.connect(address, uri=True, timeout=self._timeout_s, isolation_level=None)
        connection.text_factory = _text_or_bytes
        connection.create_function("hub_checksum", -1, _checksum)
        connection.create_function("hub_crc", 1, zlib.crc32)
        connection.create_function(
            "hub_lower", 1, lambda data: (data or b"").decode(errors="replace").lower()
        )
        connection.create_function("hub_unix_time", 1, self._unix_time)
        # Presets use it, and SQLite has had it only since 3.44.
        connection.create_function("concat", -1, lambda *parts: "".join(map(as_text, parts)))
        return connection

    def _unix_time(self, value: object) -> float | None:
        when = parse_date(value, self._zone)
        return None if when is None else moment(when, self._zone).timestamp()

    def _explain(self, error: Exception, seconds: float) -> SourceError:
        name = getattr(error, "sqlite_errorname", type(error).__name__)
        if missing := re.match(r"no such (table|column): (.+)", str(error)):
            return self.errors.missing(missing[1], missing[2])
        if name.startswith(("SQLITE_INTERRUPT", "SQLITE_BUSY")):
            return self.errors.too_slow(seconds)
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_READONLY")):
            file = Path(self._dsn.database).name
            return SourceError(
                f"the SQLite file {file} cannot be opened; check the path in `dsn`, and its permissions"
            )
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return SourceError("the file in `dsn` is damaged or is not a SQLite database; check the path")
        return self.errors.rejected(name)


def file_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so that of a network share goes in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), safe='/:')}"


def _text_or_bytes(data: bytes) -> str | bytes:
    """SQLite stores whatever it was given. One badly encoded value must not fail the whole statement."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _checksum(*values: bytes | None) -> int:
    """40 bits, so that SUM cannot overflow on millions of rows."""
    parts = [zlib.crc32(value or b"") for value in values]
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=5).digest())
