"""A site in a database. A kind says which tables it reads, and how their rows make an item."""

import hashlib
import sqlite3
import tempfile
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from sitehub_core.model.errors import SourceError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.model.source import CandidateQuery, Listing, LiveSource, Record, converted
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.changes import id_text, read_checksums, read_listing, version_of
from sitehub_core.sources.sql.default_tables import unfiltered_flags
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for
from sitehub_core.sources.sql.errors import BadValueError
from sitehub_core.sources.sql.live_search import SearchStatement
from sitehub_core.sources.sql.locking_plugins import refuse_if_locked
from sitehub_core.sources.sql.rows import Row
from sitehub_core.sources.sql.schema import (
    CHECKSUM,
    SIZE,
    MappedTable,
    Schema,
    read_schema,
)
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec
from sitehub_core.sources.storage.links import is_absolute

SqlSettingsT = TypeVar("SqlSettingsT", bound=SqlSettings)
RowsByTable = Mapping[str, Sequence[Row]]

_SCAN_DEADLINES = 10
"""How many times `timeout_s` one statement of a refresh may take."""
_IDS_AT_ONCE = 200
_SAMPLE_ITEMS = 50


class SqlSource(LiveSource[SqlSettingsT]):
    """The base of every kind of site that is read from a database."""

    settings_class: ClassVar[type[SqlSettings]]
    shapes: ClassVar[tuple[TableSpec, ...]]
    """The tables that the kind reads. The first has a row for each item, and the others hold its parts."""

    def __init__(self, settings: SqlSettingsT) -> None:
        super().__init__(settings)
        dsn = parse_dsn(settings.dsn.get_secret_value())
        self._database = database_for(dsn, settings.timeout_s, settings.stored_zone)
        self._scan_s = settings.timeout_s * _SCAN_DEADLINES
        self._known_schema: Schema | None = None
        self._schema_expires = 0.0

    @abstractmethod
    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        """Runs in a worker thread. `parts` has the item's rows in the other tables."""

    async def prepare(self) -> None:
        """Optional: slow set-up that the first read should do, and the constructor must not."""

    @property
    def keeps_index(self) -> bool:
        return self.settings.index

    async def checksums(self) -> Mapping[str, str]:
        async with self._schema(self._scan_s) as schema:
            return await read_checksums(self._database, schema, self._scan_s)

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        async with self._schema(self._scan_s) as schema:
            listing, self.warnings = await read_listing(self._database, schema, buckets, self._scan_s)
        return listing

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        return await self._records(ids, self._scan_s)

    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        dialect, seconds = self._database.dialect(), self.settings.timeout_s
        async with self._schema(seconds) as schema:
            sql = SearchStatement(dialect, schema, self.settings, wanted).select_candidates()
            rows = await self._database.fetch(sql, dialect.parameters)
        loaded = await converted(await self._records([id_text(key) for key, hits in rows if hits], seconds))
        return [item for item in loaded if isinstance(item, Item)]

    async def count(self, wanted: CandidateQuery) -> int:
        dialect = self._database.dialect()
        async with self._schema(self.settings.timeout_s) as schema:
            sql = SearchStatement(dialect, schema, self.settings, wanted).select_count()
            return int((await self._database.fetch(sql, dialect.parameters))[0][0])

    async def diagnose(self) -> Sequence[str]:
        warnings = list(await super().diagnose())
        if await self._database.account_can_write():
            warnings.append("the account in `dsn` can write; use one that can only SELECT")
        async with self._schema(self.settings.timeout_s) as schema:
            for warning, condition in schema.checks.items():
                if (await self._database.fetch(f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END"))[0][0]:
                    warnings.append(warning)
            warnings += await unfiltered_flags(self._database, self.settings)
        sample = await self.candidates(CandidateQuery((), _SAMPLE_ITEMS))
        if any(latin1.repaired(item.title) != item.title for item in sample):
            warnings.append(
                "titles look like UTF-8 that was stored through latin1; set `repair_latin1 = true`"
            )
        links = [self.link(item.url).url for item in sample if item.url]
        if not all(link and is_absolute(link) for link in links):
            warnings.append("some links are only paths; set `base_url` to the site's address")
        return warnings

    async def homes(self) -> Sequence[str]:
        async with self._schema(self.settings.timeout_s) as schema:
            stored = "" if self.settings.base_url else schema.site_options.get("home", "")
        return [*await super().homes(), stored]

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        return {"dsn": f"sqlite:///{_demo_database(cls.settings_class.package, folder)}"}

    async def aclose(self) -> None:
        await self._database.aclose()

    @asynccontextmanager
    async def _schema(self, seconds: float) -> AsyncIterator[Schema]:
        """Tables get altered, so what is known of them lasts for `refresh_s`, or until a failure."""
        schema, now = self._known_schema, time.monotonic()
        if schema is None or now >= self._schema_expires:
            await self.prepare()
            schema = await read_schema(self._database, self.settings, self.shapes, seconds)
            self._known_schema, self._schema_expires = schema, now + self.settings.refresh_s
        preset = self.settings.application
        try:
            if preset and preset.locking_plugins:
                await refuse_if_locked(self._database, preset.locking_plugins, schema.plugin_lists, seconds)
            yield schema
        except SourceError:
            self._known_schema = None
            raise

    async def _records(self, ids: Sequence[str], seconds: float) -> list[Record]:
        distinct = list(dict.fromkeys(filter(None, ids)))
        loaded: list[Record] = []
        async with self._schema(seconds) as schema:
            for start in range(0, len(distinct), _IDS_AT_ONCE):
                loaded += await self._load_batch(schema, distinct[start : start + _IDS_AT_ONCE], seconds)
        return loaded

    async def _load_batch(self, schema: Schema, ids: Sequence[str], seconds: float) -> list[Record]:
        try:
            rows = await self._rows(schema, schema.main, ids, seconds)
            # A collation may have matched `ABC ` for `abc`.
            found = [item_id for item_id in ids if item_id in rows]
            parts = {part.spec.name: await self._rows(schema, part, found, seconds) for part in schema.parts}
        except BadValueError as error:
            if len(ids) == 1:
                return [Record.of(Skipped(ids[0], str(error)))] if await self._exists(schema, ids[0]) else []
            halves = (ids[: len(ids) // 2], ids[len(ids) // 2 :])
            return [each for half in halves for each in await self._load_batch(schema, half, seconds)]

        def record(item_id: str) -> Record:
            own = {name: table.get(item_id, []) for name, table in parts.items()}
            tables = [rows[item_id], *own.values()]
            sums = [sum(int(str(row.values[CHECKSUM])) for row in each) if each else None for each in tables]
            size = sum(int(str(row.values[SIZE] or 0)) for each in tables for row in each)
            convert = partial(self._convert, item_id, rows[item_id][0], own, size)
            return Record(item_id, version_of(schema, sums), size, convert)

        return list(map(record, found))

    async def _rows(
        self, schema: Schema, table: MappedTable, ids: Sequence[str], seconds: float
    ) -> Mapping[str, list[Row]]:
        dialect = self._database.dialect()
        by_item: dict[str, list[Row]] = defaultdict(list)
        if sql := table.select_rows(dialect, ids):
            for fetched in await self._database.fetch(sql, dialect.parameters, seconds=seconds):
                values = dict(zip(table.names, fetched, strict=True))
                by_item[id_text(values[table.spec.key])].append(
                    Row(values, self.settings, schema.site_options)
                )
        return by_item

    async def _exists(self, schema: Schema, item_id: str) -> bool:
        """Tells a row that cannot be read from an id that the key's character set cannot even hold."""
        key_alone = replace(schema.main, columns={schema.main.spec.key: schema.main.key})
        try:
            return item_id in await self._rows(schema, key_alone, [item_id], self.settings.timeout_s)
        except BadValueError:
            return False

    def _convert(self, item_id: str, row: Row, parts: RowsByTable, size: int) -> Item | Skipped:
        if size > MAX_DOCUMENT_BYTES:
            return Skipped(item_id, DOCUMENT_TOO_LARGE)
        try:
            item = self.to_item(item_id, row, parts)
        except UnicodeError:
            return Skipped(item_id, "it holds bytes that are not text; save it again as UTF-8")
        except Exception as error:  # One row must not stop a build, whatever a parser makes of it.
            return Skipped(item_id, f"its content cannot be converted ({type(error).__name__})")
        rows = chain([row], *parts.values())
        return replace(item, withheld=tuple(each for row in rows for each in row.withheld), is_screened=True)


def _demo_database(package: str, folder: Path) -> Path:
    """Build a SQLite file from the package's `demo.sql`, once. Several processes may do so at the same time."""
    script = (files(package) / "demo.sql").read_text("utf-8")
    path = folder.absolute() / f"{package}-{hashlib.sha256(script.encode()).hexdigest()[:12]}.db"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / path.name
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"BEGIN;\n{script}\nCOMMIT;")
        try:
            draft.replace(path)
        except PermissionError:
            if not path.exists():  # Windows cannot replace the copy that a quicker process is reading.
                raise
    return path
