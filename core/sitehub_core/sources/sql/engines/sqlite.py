"""Reads SQLite files through the standard library. Each statement opens the file afresh, so a replaced file is seen."""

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
from typing import NamedTuple
from urllib.parse import quote

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.database import Database, ResultSet, as_text, client_deadline
from sitehub_core.sources.sql.dialect import Column, ColumnType, Dialect, is_caseless, like_pattern
from sitehub_core.sources.sql.errors import ErrorFactory
from sitehub_core.text.dates import parse_date, to_datetime

_STEPS_BETWEEN_CHECKS = 20_000
"""How many instructions SQLite runs between checks of whether the statement should stop."""
_CHECKSUM_BYTES = 5
"""The size of a row's checksum. With 40 bits, SUM cannot overflow on millions of rows."""
_ANY_ARGUMENT_COUNT = -1
# A step in a query plan that reads every row before it yields the first.
_READS_WHOLE_TABLE = re.compile("FOR ORDER BY|MATERIALIZE")
_NO_SUCH_NAME = re.compile(r"no such (?P<kind>table|column): (?P<name>.+)")


class SqliteDialect(Dialect):
    """Writes SQL as SQLite spells it, using the `hub_…` functions that `Sqlite` registers on each connection."""

    unix_now = "CAST(strftime('%s', 'now') AS INTEGER)"
    # Only real tables are read: a broken view, or a virtual table whose module is absent, would fail the statement.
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
        """Return the SQL condition that a column's time, stored as ISO 8601 text, is not in the future."""
        now = "datetime('now')"
        if offset_minutes:
            now = f"datetime('now', '{offset_minutes:+} minutes')"
        return f"datetime({column.sql}) <= {now}"

    def bind(self, value: object) -> str:
        """Add a value to the statement's parameters, and return its placeholder, such as `?1`."""
        self.parameters.append(value)
        return f"?{len(self.parameters)}"

    def text(self, column: Column) -> str:
        """Return the SQL that casts a column to text."""
        return f"CAST({column.sql} AS TEXT)"

    def size(self, column: Column) -> str:
        """Return the SQL for the size of a column's value, in bytes."""
        return f"length(CAST({column.sql} AS BLOB))"

    def checksum(self, columns: Sequence[Column]) -> str:
        """Return the SQL for a row's checksum, which a Python function computes from the bytes of its columns."""
        blobs = ", ".join(f"CAST({column.sql} AS BLOB)" for column in columns)
        return f"hub_checksum({blobs})"

    def bucket(self, key: Column) -> str:
        """Return the SQL that hashes an item id to a bucket number from 0 to 255."""
        return f"(hub_crc(CAST(COALESCE({key.sql}, '') || '.' AS BLOB)) & 255)"

    def contains(self, text: str, needle: str) -> str:
        """Return the SQL condition that the expression `text` contains `needle`, ignoring case."""
        if needle.isascii():  # SQLite's LIKE ignores the case of ASCII letters only.
            return f"{text} LIKE {self.bind(like_pattern(needle))} ESCAPE '!'"
        haystack = text if is_caseless(needle) else f"hub_lower(CAST({text} AS BLOB))"
        return f"instr({haystack}, {self.bind(needle)}) > 0"

    def time_order(self, column: Column) -> str:
        """Return the SQL that converts a column to Unix time, through a Python function that reads any form of date."""
        return f"hub_unix_time({column.sql})"

    def rough_time_order(self, column: Column) -> str:
        """Return the SQL that sorts a column's times as they are stored, which spares parsing each in Python."""
        return f"CASE WHEN typeof({column.sql}) != 'blob' THEN {column.sql} END"


class _Result(NamedTuple):
    """The column names and rows that a SQLite statement returned."""

    column_names: list[str]
    rows: ResultSet


class Sqlite(Database):
    """A SQLite file, opened read-only."""

    dialect = SqliteDialect
    errors = ErrorFactory("SQLite")

    async def account_can_write(self) -> bool:
        """Return False, since SQLite has no accounts and the file is always opened read-only."""
        return False

    async def should_read_in_slices(self, ordered_select: str) -> bool:
        """Return whether to read a table in short ranges of rows: true if `ordered_select` can sort by an index.

        Outside WAL mode a reader blocks writers, so reads should be short. Without an index, though, each range would
        scan the whole table.
        """
        plan = await self.fetch(f"EXPLAIN QUERY PLAN {ordered_select}")
        return not any(_READS_WHOLE_TABLE.search(detail) for *_, detail in plan)

    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        result = await self._execute(sql, parameters, seconds)
        return result.rows

    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        result = await self._execute(sql, (), seconds)
        return dict.fromkeys(result.column_names, "any")

    async def _execute(self, sql: str, parameters: Sequence[object], seconds: float) -> _Result:
        """Run a statement in a thread, and interrupt it if it times out or its caller is cancelled."""
        abandoned = threading.Event()

        def execute() -> _Result:
            deadline = time.monotonic() + seconds

            def should_stop() -> bool:
                return abandoned.is_set() or time.monotonic() > deadline

            with closing(self._connect()) as connection:
                connection.set_progress_handler(should_stop, _STEPS_BETWEEN_CHECKS)
                cursor = connection.execute(sql, parameters)
                column_names = [name for name, *_ in cursor.description]
                return _Result(column_names, cursor.fetchall())

        try:
            async with client_deadline(seconds):
                return await asyncio.to_thread(execute)
        finally:
            abandoned.set()

    def _connect(self) -> sqlite3.Connection:
        """Open the file read-only, and register the SQL functions that the dialect and the presets use."""
        uri = file_uri(Path(self._dsn.database).absolute())
        connection = sqlite3.connect(
            f"{uri}?mode=ro", uri=True, timeout=self._timeout_s, isolation_level=None
        )
        connection.text_factory = _decode_if_utf8
        connection.create_function("hub_checksum", _ANY_ARGUMENT_COUNT, _checksum)
        connection.create_function("hub_crc", 1, zlib.crc32)
        connection.create_function("hub_lower", 1, _lower)
        connection.create_function("hub_unix_time", 1, self._unix_time)
        # Presets use CONCAT, which SQLite has had only since 3.44.
        connection.create_function("concat", _ANY_ARGUMENT_COUNT, _concat)
        return connection

    def _unix_time(self, value: object) -> float | None:
        """Convert a stored date, in any form, to Unix time. A value that is no date gives None."""
        when = parse_date(value, self._zone)
        if when is None:
            return None
        return to_datetime(when, self._zone).timestamp()

    def _translate_error(self, error: Exception, seconds: float) -> SourceError:
        missing = _NO_SUCH_NAME.match(str(error))
        if missing and missing["kind"] == "table":
            return self.errors.missing_table(missing["name"])
        if missing:
            return self.errors.missing_column(missing["name"])

        code = getattr(error, "sqlite_errorname", type(error).__name__)
        if code.startswith(("SQLITE_INTERRUPT", "SQLITE_BUSY")):
            return self.errors.too_slow(seconds)
        if code.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_READONLY")):
            file_name = Path(self._dsn.database).name
            return SourceError(
                f"the SQLite file {file_name} cannot be opened; check the path in `dsn`, and its permissions"
            )
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return SourceError("the file in `dsn` is damaged or is not a SQLite database; check the path")
        return self.errors.rejected(code)


def file_uri(path: PurePath) -> str:
    """Return the `file:` URI by which SQLite opens an absolute path.

    SQLite refuses a host in a URI, so the host of a network share goes in the URI's path.
    """
    text = path.as_posix()
    if not text.startswith("/"):  # A Windows drive.
        text = f"/{text}"
    return f"file://{quote(os.fsencode(text), safe='/:')}"


def _decode_if_utf8(data: bytes) -> str | bytes:
    """Decode a text value from SQLite, or leave it as bytes if it is not UTF-8.

    SQLite stores whatever it is given, and one badly encoded value must not fail the whole statement.
    """
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _checksum(*values: bytes | None) -> int:
    """Hash the values of a row to one integer, for the SQL function `hub_checksum`."""
    crcs = [zlib.crc32(value or b"") for value in values]
    digest = hashlib.blake2b(repr(crcs).encode(), digest_size=_CHECKSUM_BYTES).digest()
    return int.from_bytes(digest)


def _lower(data: bytes | None) -> str:
    """Lower-case text in any script, for the SQL function `hub_lower`. SQLite's own LOWER knows only ASCII."""
    return (data or b"").decode(errors="replace").lower()


def _concat(*values: object) -> str:
    return "".join(map(as_text, values))
