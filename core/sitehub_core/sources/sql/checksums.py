"""Detects edited rows by checksums that the database computes, since an edit may leave `updated_at` alone.

Item ids are hashed into 256 buckets. A refresh reads one checksum for each bucket, and lists the items of only the
buckets whose checksums have changed.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sitehub_core.model.source import Listing
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.dialect import Dialect
from sitehub_core.sources.sql.schema import MappedTable, Schema

BATCH_ROWS = 10_000
"""The most item ids that one SELECT returns while the ids and versions of a site's items are listed."""
_MIN_SLICE_ROWS = 200
_TARGET_SLICE_S = 0.015
"""How long reading one slice of a table should take, since the site's own writes wait meanwhile."""
_MAX_SLICE_GROWTH = 2
_MAIN_TABLE = 0
"""The position of the main table in `Schema.tables`."""
_NO_BUCKET = "-1"
"""A bucket number that no id has. It keeps an `IN` list valid when no bucket is asked for."""


@dataclass(frozen=True, slots=True)
class _Slice:
    """A range of a table's rows, by row id. With the defaults, it is the whole table."""

    after: object = None
    up_to: object = None
    is_null_ids: bool = False
    """Whether the slice is the rows whose id is null, which no range includes."""

    def condition(self, dialect: Dialect, table: MappedTable) -> str:
        """Return the SQL condition that selects the slice's rows."""
        row_id = table.row_id.sql
        if self.is_null_ids:
            return f"{row_id} IS NULL"
        bounds = []
        if self.after is not None:
            bounds.append(f"{row_id} > {dialect.bind(self.after)}")
        if self.up_to is not None:
            bounds.append(f"{row_id} <= {dialect.bind(self.up_to)}")
        return " AND ".join(bounds) or "1 = 1"


@dataclass(slots=True)
class _RowGroup:
    """The count and checksum of one item's rows in one table, as the database's GROUP BY gives them."""

    key: Any
    """The item id, as the driver returns it."""
    bucket: Any
    row_count: int
    checksum: Any
    updated_at: Any


@dataclass(slots=True)
class _Total:
    """The number of rows that one table has in one bucket, and the sum of their checksums."""

    row_count: int = 0
    checksum: int = 0


class _BucketTotals:
    """Adds up row counts and row checksums by bucket and table, to make one checksum for each bucket."""

    def __init__(self, schema: Schema) -> None:
        self._options_version = schema.options_version
        self._totals: dict[int, list[_Total]] = defaultdict(lambda: [_Total() for _ in schema.tables])

    def add(self, bucket: Any, table_number: int, row_count: int, checksum: Any) -> None:
        """Add some rows of one table to a bucket's totals."""
        total = self._totals[int(bucket)][table_number]
        total.row_count += row_count
        total.checksum += int(checksum)

    def checksums(self) -> dict[str, str]:
        """Return the checksum of each bucket that has rows, keyed by the bucket's number as text."""
        checksums = {}
        for bucket, totals in self._totals.items():
            joined = ":".join(f"{total.row_count}:{total.checksum}" for total in totals)
            checksums[str(bucket)] = self._options_version + joined
        return checksums


class _ListingBuilder:
    """Builds a `Listing` (each item's id and version) from `_RowGroup`s, and records repeated or unusable ids."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._totals = _BucketTotals(schema)
        self._checksums_by_table: list[dict[str, int]] = [defaultdict(int) for _ in schema.tables]
        self._buckets: dict[str, str] = {}
        self._updated_at: dict[str, Any] = {}
        self._repeated_ids: dict[str, None] = {}  # A set that keeps its order.
        self._unusable_rows = 0

    def add(self, table_number: int, group: _RowGroup) -> None:
        """Add the count and checksum of the rows that one item has in one table."""
        if group.key is not None:
            self._totals.add(group.bucket, table_number, group.row_count, group.checksum)
        item_id = to_item_id(group.key)
        self._checksums_by_table[table_number][item_id] += int(group.checksum)
        if table_number != _MAIN_TABLE:
            return
        if not item_id:
            self._unusable_rows += group.row_count
            return
        if group.row_count > 1 or item_id in self._buckets:
            self._repeated_ids[item_id] = None
        self._buckets[item_id] = str(int(group.bucket))
        self._updated_at[item_id] = group.updated_at

    def listing(self) -> Listing:
        """Return the ids and versions of all the items added so far, newest first."""
        versions = {}
        for item_id in self._ids_newest_first():
            checksums = [by_id.get(item_id) for by_id in self._checksums_by_table]
            versions[item_id] = item_version(self._schema, checksums)
        return Listing(versions, self._totals.checksums(), self._buckets)

    def warnings(self) -> list[str]:
        """Return warnings for the owner about ids that are repeated, null, empty or binary."""
        warnings = []
        if self._repeated_ids:
            example = next(iter(self._repeated_ids))
            warnings.append(
                f"{len(self._repeated_ids)} ids, such as {example}, have several rows, and one of each is used; "
                "make `query` yield one row for each id"
            )
        if self._unusable_rows:
            warnings.append(
                f"{self._unusable_rows} rows were left out: their id is null, empty or binary; map `id` in `query`"
            )
        return warnings

    def _ids_newest_first(self) -> list[str]:
        times = self._updated_at
        dated = [item_id for item_id in times if times[item_id] is not None]
        undated = [item_id for item_id in times if times[item_id] is None]
        dated.sort(key=lambda item_id: _time_sort_key(times[item_id]))
        return [*reversed(dated), *undated]


async def read_checksums(database: Database, schema: Schema, seconds: float) -> dict[str, str]:
    """Have the database compute a checksum for each bucket of item ids, over all of the site's tables."""
    totals = _BucketTotals(schema)
    for table_number, table in enumerate(schema.tables):
        async for table_slice in _slice_table(database, table, seconds):
            dialect = database.dialect()
            sql = (
                f"SELECT {dialect.bucket(table.key)}, COUNT(*), SUM({table.checksum(dialect)}) FROM {table.source} "
                f"WHERE {table.key.sql} IS NOT NULL AND {table_slice.condition(dialect, table)} GROUP BY 1"
            )
            for bucket, row_count, checksum in await database.fetch(sql, dialect.parameters, seconds=seconds):
                totals.add(bucket, table_number, row_count, checksum)
    return totals.checksums()


async def read_listing(
    database: Database, schema: Schema, buckets: Collection[str] | None, seconds: float
) -> tuple[Listing, list[str]]:
    """List the ids and versions of the items in some hash buckets, or in all of them if `buckets` is None.

    Also return warnings about ids that are repeated or unusable.
    """
    builder = _ListingBuilder(schema)
    for table_number, table in enumerate(schema.tables):
        async for group in _read_groups(database, table, buckets, seconds):
            builder.add(table_number, group)
    return builder.listing(), builder.warnings()


def item_version(schema: Schema, checksums: Sequence[int | None]) -> str:
    """Make an item's version from `checksums`, which has one number for each of the site's tables.

    Each is the sum of the checksums of the item's rows in that table, or None if the item has no rows there.
    """
    in_hex = ["" if checksum is None else f"{checksum:x}" for checksum in checksums]
    return schema.options_version + ":".join(in_hex)


def to_item_id(key: object) -> str:
    """Convert the value of a key column to an item id. A null or binary value gives an empty string."""
    if isinstance(key, Decimal):  # asyncpg gives the NUMERIC 10000 as 1E+4.
        return f"{key:f}"
    if not isinstance(key, bytes):
        return as_text(key)
    try:
        return key.decode()
    except UnicodeDecodeError:
        return ""


def _time_sort_key(when: Any) -> tuple[float, str]:
    """Make times comparable even where a column mixes numbers and text, as in SQLite."""
    if isinstance(when, int | float | Decimal):
        return float(when), ""
    return 0, str(when)


async def _read_groups(
    database: Database, table: MappedTable, buckets: Collection[str] | None, seconds: float
) -> AsyncIterator[_RowGroup]:
    """Yield a `_RowGroup` for each item id in a table.

    If the table is read in several slices (ranges of rows), an id is yielded once for each slice that has it.
    """
    async for table_slice in _slice_table(database, table, seconds):
        last_key = None
        while True:
            dialect = database.dialect()
            sql = _select_groups(dialect, table, table_slice, buckets, last_key)
            rows = await database.fetch(sql, dialect.parameters, seconds=seconds)
            for row in rows:
                yield _RowGroup(*row)
            if len(rows) < BATCH_ROWS:
                break
            last_key = _RowGroup(*rows[-1]).key
            if last_key is None:  # PostgreSQL sorts nulls last.
                break


def _select_groups(
    dialect: Dialect,
    table: MappedTable,
    table_slice: _Slice,
    buckets: Collection[str] | None,
    last_key: object,
) -> str:
    """Return the SELECT that sums up a slice's rows by item id, for the next batch of ids after `last_key`."""
    key = table.key.sql
    bucket = dialect.bucket(table.key)

    conditions = [table_slice.condition(dialect, table)]
    if last_key is not None:
        conditions.append(f"{key} > {dialect.bind(last_key)}")
    if buckets is not None:
        numbers = [str(int(name)) for name in buckets]
        conditions.append(f"{bucket} IN ({', '.join([_NO_BUCKET, *numbers])})")

    updated_at = "NULL"
    if "updated_at" in table.columns:
        updated_at = f"MAX({dialect.rough_time_order(table.columns['updated_at'])})"

    return (
        f"SELECT {dialect.as_id(table.key)}, {bucket}, COUNT(*), SUM({table.checksum(dialect)}), {updated_at} "
        f"FROM {table.source} WHERE {' AND '.join(conditions)} "
        f"GROUP BY {key}, 2 ORDER BY {key} LIMIT {BATCH_ROWS}"
    )


async def _slice_table(database: Database, table: MappedTable, seconds: float) -> AsyncIterator[_Slice]:
    """Yield the slices (ranges of rows) in which to read a table. Usually there is one, the whole table.

    In SQLite a read can block the site's own writes. There each slice is sized to take a few milliseconds to read,
    judging by how long the caller took over the previous slice.
    """
    row_id = table.row_id.sql
    if not await database.should_read_in_slices(f"SELECT {row_id} FROM {table.source} ORDER BY 1"):
        yield _Slice()
        return

    start = None
    row_count = _MIN_SLICE_ROWS
    while True:
        started_at = time.monotonic()
        end = await _find_slice_end(database, table, start, row_count, seconds)
        if end is None:
            yield _Slice(after=start)
            return
        if start is None:
            yield _Slice(is_null_ids=True)
        yield _Slice(after=start, up_to=end)

        elapsed_s = time.monotonic() - started_at
        growth = _TARGET_SLICE_S / max(elapsed_s, _TARGET_SLICE_S / _MAX_SLICE_GROWTH)
        row_count = max(int(row_count * growth), _MIN_SLICE_ROWS)
        start = end


async def _find_slice_end(
    database: Database, table: MappedTable, start: object, row_count: int, seconds: float
) -> object:
    """Return the row id that lies `row_count` rows past `start`, or None if the table ends before that."""
    dialect = database.dialect()
    row_id = table.row_id.sql
    condition = f"{row_id} IS NOT NULL"
    if start is not None:
        condition = f"{row_id} > {dialect.bind(start)}"
    sql = f"SELECT {row_id} FROM {table.source} WHERE {condition} ORDER BY 1 LIMIT 1 OFFSET {row_count}"
    rows = await database.fetch(sql, dialect.parameters, seconds=seconds)
    return rows[0][0] if rows else None
