"""Noticing edits by checksums that the database computes, since editors do not always touch `updated_at`.

Ids fall into buckets by a hash. A check reads one checksum for each bucket, and only a changed bucket is listed.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from decimal import Decimal
from typing import Any

from sitehub_core.model.source import Listing
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.dialect import Dialect
from sitehub_core.sources.sql.schema import MappedTable, Schema

BATCH_ROWS = 10_000
_FIRST_SLICE_ROWS, _SLICE_S = 200, 0.015

_Slice = tuple[object, object] | None
"""The rows after one id and up to another, where None leaves that end open. None is for the rows with no id."""


class _Totals:
    """Each bucket's count and sum of checksums, for each table."""

    def __init__(self, schema: Schema) -> None:
        self._prefix, tables = schema.options_version, len(schema.tables)
        self._totals: dict[int, list[int]] = defaultdict(lambda: [0] * 2 * tables)

    def add(self, bucket: Any, table: int, rows: int, checksum: Any) -> None:
        totals = self._totals[int(bucket)]
        totals[2 * table] += rows
        totals[2 * table + 1] += int(checksum)

    def checksums(self) -> dict[str, str]:
        return {str(name): self._prefix + ":".join(map(str, sums)) for name, sums in self._totals.items()}


async def read_checksums(database: Database, schema: Schema, seconds: float) -> dict[str, str]:
    totals = _Totals(schema)
    for number, table in enumerate(schema.tables):
        async for rows in _slices(database, table, seconds):
            dialect = database.dialect()
            sql = (
                f"SELECT {dialect.bucket(table.key)}, COUNT(*), SUM({table.checksum(dialect)}) FROM {table.source} "
                f"WHERE {table.key.sql} IS NOT NULL AND {_within(dialect, table, rows)} GROUP BY 1"
            )
            for bucket, count, checksum in await database.fetch(sql, dialect.parameters, seconds=seconds):
                totals.add(bucket, number, count, checksum)
    return totals.checksums()


async def read_listing(
    database: Database, schema: Schema, buckets: Collection[str] | None, seconds: float
) -> tuple[Listing, list[str]]:
    """With warnings about ids that are not fit to be ids."""
    totals, unusable = _Totals(schema), 0
    sums: list[dict[str, int]] = [defaultdict(int) for _ in schema.tables]
    homes: dict[str, str] = {}
    times: dict[str, Any] = {}
    repeated: dict[str, None] = {}
    for number, table in enumerate(schema.tables):
        async for key, bucket, rows, checksum, newest in _groups(database, table, buckets, seconds):
            if key is not None:
                totals.add(bucket, number, rows, checksum)
            item_id = id_text(key)
            if not number and item_id:
                if rows > 1 or item_id in homes:
                    repeated[item_id] = None
                homes[item_id], times[item_id] = str(int(bucket)), newest
            unusable += 0 if number or item_id else rows
            sums[number][item_id] += int(checksum)
    order = sorted((key for key in homes if times[key] is not None), key=lambda key: _sortable(times[key]))
    versions = {
        item_id: version_of(schema, [table.get(item_id) for table in sums])
        for item_id in (*reversed(order), *(key for key in homes if times[key] is None))
    }
    warnings = []
    if repeated:
        warnings.append(
            f"{len(repeated)} ids, such as {next(iter(repeated))}, have several rows, and one of each is used; "
            "make `query` yield one row for each id"
        )
    if unusable:
        warnings.append(
            f"{unusable} rows were left out: their id is null, empty or binary; map `id` in `query`"
        )
    return Listing(versions, totals.checksums(), homes), warnings


def version_of(schema: Schema, sums: Sequence[int | None]) -> str:
    """From the sum of an item's checksums in each table that has rows of it."""
    return schema.options_version + ":".join("" if total is None else f"{total:x}" for total in sums)


def id_text(key: object) -> str:
    """Empty if the value cannot serve as an id."""
    if isinstance(key, Decimal):  # asyncpg gives the NUMERIC 10000 as 1E+4.
        return f"{key:f}"
    try:
        return key.decode() if isinstance(key, bytes) else as_text(key)
    except UnicodeDecodeError:
        return ""


def _sortable(when: Any) -> tuple[float, str]:
    return (float(when), "") if isinstance(when, int | float | Decimal) else (0, str(when))


async def _groups(
    database: Database, table: MappedTable, buckets: Collection[str] | None, seconds: float
) -> AsyncIterator[Sequence[Any]]:
    """Each id, with its bucket, count of rows, checksum and time. One id may come more than once."""
    key = table.key.sql
    async for rows in _slices(database, table, seconds):
        last = None
        while True:
            dialect = database.dialect()
            bucket, conditions = dialect.bucket(table.key), [_within(dialect, table, rows)]
            conditions += [] if last is None else [f"{key} > {dialect.bind(last)}"]
            if buckets is not None:
                conditions.append(f"{bucket} IN ({', '.join(['-1', *(str(int(name)) for name in buckets)])})")
            times = [f"MAX({dialect.rough_time(column)})" for column in table.present(["updated_at"])]
            found = await database.fetch(
                f"SELECT {dialect.as_id(table.key)}, {bucket}, COUNT(*), SUM({table.checksum(dialect)}), "
                f"{times[0] if times else 'NULL'} FROM {table.source} WHERE {' AND '.join(conditions)} "
                f"GROUP BY {key}, 2 ORDER BY {key} LIMIT {BATCH_ROWS}",
                dialect.parameters,
                seconds=seconds,
            )
            for group in found:
                yield group
            # PostgreSQL sorts nulls last.
            if len(found) < BATCH_ROWS or (last := found[-1][0]) is None:
                break


async def _slices(database: Database, table: MappedTable, seconds: float) -> AsyncIterator[_Slice]:
    """The whole table at once, unless reading it blocks the owner's writes. Then, in slices of a few milliseconds."""
    column = table.row_id.sql
    if not await database.is_read_in_slices(f"SELECT {column} FROM {table.source} ORDER BY 1"):
        yield None, None
        return
    last, size = None, _FIRST_SLICE_ROWS
    while True:
        dialect, started = database.dialect(), time.monotonic()
        after = f"{column} IS NOT NULL" if last is None else f"{column} > {dialect.bind(last)}"
        sql = f"SELECT {column} FROM {table.source} WHERE {after} ORDER BY 1 LIMIT 1 OFFSET {size}"
        end = await database.fetch(sql, dialect.parameters, seconds=seconds)
        if end and last is None:
            yield None
        yield last, end[0][0] if end else None
        if not end:
            return
        pace = _SLICE_S / max(time.monotonic() - started, _SLICE_S / 2)
        last, size = end[0][0], max(int(size * pace), _FIRST_SLICE_ROWS)


def _within(dialect: Dialect, table: MappedTable, rows: _Slice) -> str:
    column = table.row_id.sql
    if rows is None:
        return f"{column} IS NULL"
    ends = zip((">", "<="), rows, strict=True)
    return (
        " AND ".join(f"{column} {sign} {dialect.bind(end)}" for sign, end in ends if end is not None)
        or "1 = 1"
    )
