"""The base class of sites in a SQL database. A kind says which tables it reads, and how their rows make an item."""

import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from sitehub_core.model.errors import SourceError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.model.source import CandidateQuery, Listing, LiveSource, Record, convert_records
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.checksums import item_version, read_checksums, read_listing, to_item_id
from sitehub_core.sources.sql.default_tables import check_unfiltered_queries
from sitehub_core.sources.sql.demo import build_demo_database
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for
from sitehub_core.sources.sql.errors import BadValueError
from sitehub_core.sources.sql.live_search import SearchStatement
from sitehub_core.sources.sql.locking_plugins import refuse_if_locked
from sitehub_core.sources.sql.rows import Row
from sitehub_core.sources.sql.schema import CHECKSUM_COLUMN, SIZE_COLUMN, MappedTable, Schema, read_schema
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec
from sitehub_core.sources.storage.links import is_absolute

SqlSettingsT = TypeVar("SqlSettingsT", bound=SqlSettings)
RowsByTable = Mapping[str, Sequence[Row]]
"""One item's rows in the tables other than the main one, such as a question's answers and tags, by table name."""

_SCAN_TIMEOUT_FACTOR = 10
"""The time limit for a statement that scans or reads items, as a multiple of the site's `timeout_s`."""
_IDS_PER_BATCH = 200
_DIAGNOSIS_SAMPLE_SIZE = 50


class SqlSource(LiveSource[SqlSettingsT]):
    """The base class of every kind of site that is read from a database."""

    settings_class: ClassVar[type[SqlSettings]]
    table_specs: ClassVar[tuple[TableSpec, ...]]
    """The tables that the kind reads. The first has a row for each item, and the others hold the items' parts."""

    def __init__(self, settings: SqlSettingsT) -> None:
        super().__init__(settings)
        dsn = parse_dsn(settings.dsn.get_secret_value())
        self._database = database_for(dsn, settings.timeout_s, settings.stored_zone)
        self._rules = settings.rules
        self._scan_timeout_s = settings.timeout_s * _SCAN_TIMEOUT_FACTOR
        self._cached_schema: Schema | None = None
        self._schema_expires_at = 0.0

    @abstractmethod
    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        """Build an item from its row in the main table and its rows in the others. This runs in a worker thread."""

    async def prepare(self) -> None:
        """Do any set-up that is too slow for the constructor. It is called before the schema is read."""

    @property
    def keeps_index(self) -> bool:
        """Whether the site keeps a search index, which the setting `index = false` turns off."""
        return self.settings.index

    async def checksums(self) -> Mapping[str, str]:
        """Have the database compute a checksum for each of the 256 buckets that item ids are hashed into."""
        async with self._use_schema(self._scan_timeout_s) as schema:
            return await read_checksums(self._database, schema, self._scan_timeout_s)

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """List the ids and versions of the items in some hash buckets of ids, or in all of them."""
        async with self._use_schema(self._scan_timeout_s) as schema:
            listing, self.warnings = await read_listing(self._database, schema, buckets, self._scan_timeout_s)
        return listing

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Fetch the rows of the public items with these ids. Each `Record` holds one item's rows, to convert later."""
        return await self._fetch_records(ids, self._scan_timeout_s)

    async def candidates(self, query: CandidateQuery) -> Sequence[Item]:
        """Search the database itself, and return the items that contain any of the query's words, best first."""
        timeout_s = self.settings.timeout_s
        dialect = self._database.dialect()
        async with self._use_schema(timeout_s) as schema:
            sql = SearchStatement(dialect, schema, self.settings, query).select_candidates()
            rows = await self._database.fetch(sql, dialect.parameters)
        ids = [to_item_id(key) for key, word_count in rows if word_count]
        records = await self._fetch_records(ids, timeout_s)
        return [item for item in await convert_records(records) if isinstance(item, Item)]

    async def count(self, query: CandidateQuery) -> int:
        """Have the database count the items that pass the query's filters and contain all of its words."""
        dialect = self._database.dialect()
        async with self._use_schema(self.settings.timeout_s) as schema:
            sql = SearchStatement(dialect, schema, self.settings, query).select_count()
            [(count,)] = await self._database.fetch(sql, dialect.parameters)
        return int(count)

    async def diagnose(self) -> Sequence[str]:
        """Return warnings for `doctor` about the database account, the site's queries and a sample of its items."""
        warnings = list(await super().diagnose())
        if await self._database.account_can_write():
            warnings.append("the account in `dsn` can write; use one that can only SELECT")
        async with self._use_schema(self.settings.timeout_s) as schema:
            for warning, condition in schema.checks.items():
                if await self._database.evaluate(condition):
                    warnings.append(warning)
            warnings += await check_unfiltered_queries(self._database, self.settings)
        warnings += await self._check_sample()
        return warnings

    async def _check_sample(self) -> list[str]:
        """Return warnings about garbled titles and incomplete links among the site's newest items."""
        sample = await self.candidates(CandidateQuery((), _DIAGNOSIS_SAMPLE_SIZE))
        warnings = []
        if any(latin1.repair(item.title) != item.title for item in sample):
            warnings.append(
                "titles look like UTF-8 that was stored through latin1; set `repair_latin1 = true`"
            )
        links = [self.link(item.url).url for item in sample if item.url]
        if not all(link and is_absolute(link) for link in links):
            warnings.append("some links are only paths; set `base_url` to the site's address")
        return warnings

    async def homes(self) -> Sequence[str]:
        """Return the site's own URLs: `base_url`, or else the URL stored in the application's settings."""
        async with self._use_schema(self.settings.timeout_s) as schema:
            stored_home = "" if self.settings.base_url else schema.site_options.get("home", "")
        return [*await super().homes(), stored_home]

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        """Build the kind's demo database in `folder`, and return the settings of a site that reads it."""
        path = build_demo_database(cls.settings_class.package, folder)
        return {"dsn": f"sqlite:///{path}"}

    async def aclose(self) -> None:
        """Close the connections to the database."""
        await self._database.aclose()

    @asynccontextmanager
    async def _use_schema(self, seconds: float) -> AsyncIterator[Schema]:
        """Provide the site's `Schema` to a `with` block, after checking that no paywall plugin is active.

        Tables get altered, so the schema is cached only for `refresh_s`, or until a statement in the block fails.
        """
        schema = self._cached_schema
        now = time.monotonic()
        if schema is None or now >= self._schema_expires_at:
            await self.prepare()
            schema = await read_schema(self._database, self.settings, self.table_specs, seconds)
            self._cached_schema = schema
            self._schema_expires_at = now + self.settings.refresh_s
        preset = self.settings.loaded_preset
        try:
            if preset and preset.locking_plugins:
                await refuse_if_locked(self._database, preset.locking_plugins, schema.plugin_selects, seconds)
            yield schema
        except SourceError:
            self._cached_schema = None
            raise

    async def _fetch_records(self, ids: Sequence[str], seconds: float) -> list[Record]:
        distinct_ids = [item_id for item_id in dict.fromkeys(ids) if item_id]
        records: list[Record] = []
        async with self._use_schema(seconds) as schema:
            for start in range(0, len(distinct_ids), _IDS_PER_BATCH):
                batch = distinct_ids[start : start + _IDS_PER_BATCH]
                records += await self._fetch_isolating_bad_rows(schema, batch, seconds)
        return records

    async def _fetch_isolating_bad_rows(
        self, schema: Schema, ids: Sequence[str], seconds: float
    ) -> list[Record]:
        """Fetch the rows of a batch of items, as one `Record` for each.

        If a value that cannot be converted fails the batch, retry each half, until only the bad item is skipped.
        """
        try:
            return await self._fetch_batch(schema, ids, seconds)
        except BadValueError as error:
            reason = str(error)
        if len(ids) > 1:
            middle = len(ids) // 2
            first_half = await self._fetch_isolating_bad_rows(schema, ids[:middle], seconds)
            second_half = await self._fetch_isolating_bad_rows(schema, ids[middle:], seconds)
            return first_half + second_half
        [item_id] = ids
        if await self._item_exists(schema, item_id):
            return [Record.of(Skipped(item_id, reason))]
        return []

    async def _fetch_batch(self, schema: Schema, ids: Sequence[str], seconds: float) -> list[Record]:
        """Fetch the rows of some items, with one statement for each table. Return a `Record` for each item."""
        main_rows = await self._fetch_rows(schema, schema.main, ids, seconds)
        # The ids are compared again here, because a collation may have matched `ABC ` for `abc`.
        found_ids = [item_id for item_id in ids if item_id in main_rows]
        part_rows = {}
        for table in schema.parts:
            part_rows[table.spec.name] = await self._fetch_rows(schema, table, found_ids, seconds)

        records = []
        for item_id in found_ids:
            parts = {name: rows_by_id.get(item_id, []) for name, rows_by_id in part_rows.items()}
            records.append(self._make_record(schema, item_id, main_rows[item_id], parts))
        return records

    async def _fetch_rows(
        self, schema: Schema, table: MappedTable, ids: Sequence[str], seconds: float
    ) -> Mapping[str, list[Row]]:
        """Fetch one table's rows for some items, grouped by item id."""
        dialect = self._database.dialect()
        sql = table.select_rows(dialect, ids)
        if sql is None:
            return {}
        rows_by_id: dict[str, list[Row]] = defaultdict(list)
        for fetched in await self._database.fetch(sql, dialect.parameters, seconds=seconds):
            values = dict(zip(table.selected_names, fetched, strict=True))
            item_id = to_item_id(values[table.spec.key])
            rows_by_id[item_id].append(Row(values, self.settings, schema.site_options, self._rules))
        return rows_by_id

    async def _item_exists(self, schema: Schema, item_id: str) -> bool:
        """Return whether the main table has a row with this id, reading only its key column.

        A `BadValueError` has two possible causes, which this tells apart: the row exists and has a bad value, or the
        requested id has characters that the key column's character set lacks.
        """
        key_only = replace(schema.main, columns={schema.main.spec.key: schema.main.key})
        try:
            return item_id in await self._fetch_rows(schema, key_only, [item_id], self.settings.timeout_s)
        except BadValueError:
            return False

    def _make_record(
        self, schema: Schema, item_id: str, main_rows: Sequence[Row], parts: RowsByTable
    ) -> Record:
        """Wrap an item's rows in a `Record`, whose version equals the one that `read_listing` gives the item."""
        checksums = []
        size = 0
        for rows in [main_rows, *parts.values()]:
            checksums.append(_sum_column(rows, CHECKSUM_COLUMN) if rows else None)
            size += _sum_column(rows, SIZE_COLUMN)
        convert = partial(self._convert, item_id, main_rows[0], parts, size)
        return Record(item_id, item_version(schema, checksums), size, convert)

    def _convert(self, item_id: str, row: Row, parts: RowsByTable, size: int) -> Item | Skipped:
        """Convert an item's rows to an `Item`, or to a `Skipped` that says why they cannot be converted."""
        if size > MAX_DOCUMENT_BYTES:
            return Skipped(item_id, DOCUMENT_TOO_LARGE)
        try:
            item = self.to_item(item_id, row, parts)
        except UnicodeError:
            return Skipped(item_id, "it holds bytes that are not text; save it again as UTF-8")
        except Exception as error:  # One row must not stop a build, whatever a parser makes of it.
            return Skipped(item_id, f"its content cannot be converted ({type(error).__name__})")
        withheld = list(row.withheld)
        for part in chain.from_iterable(parts.values()):
            withheld += part.withheld
        return replace(item, withheld=tuple(withheld), is_screened=True)


def _sum_column(rows: Sequence[Row], column: str) -> int:
    """Add up a column of integers over some rows, counting null as 0."""
    return sum(int(str(row.values[column] or 0)) for row in rows)
