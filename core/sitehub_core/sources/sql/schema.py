"""The tables that a kind of site expects, and how they map onto what the database has today."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.sources.sql.catalogue import read_catalogue, table_names
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.default_tables import default_select
from sitehub_core.sources.sql.dialect import Column, Dialect
from sitehub_core.sources.sql.errors import MissingError, MissingTableError
from sitehub_core.sources.sql.preset_sql import PresetSql
from sitehub_core.sources.sql.presets import Preset
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec
from sitehub_core.text.decoding import UNENCODABLE

SIZE = "size"
"""The name under which a row carries the size of its body."""
CHECKSUM = "checksum"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONGEST_ID = 1_000


@dataclass(frozen=True, slots=True)
class MappedTable:
    """A `TableSpec` bound to the SELECT and the columns that provide it in this database."""

    spec: TableSpec
    source: str
    """What follows FROM."""
    columns: Mapping[str, Column]

    @classmethod
    async def describe(
        cls, database: Database, spec: TableSpec, select: str, seconds: float
    ) -> "MappedTable":
        alias = f"hub_{spec.name}"
        try:
            described = await database.describe(select, seconds=seconds)
        except MissingTableError as error:
            cause, _, advice = str(error).rpartition("; ")
            tables = table_names(await read_catalogue(database, seconds))
            raise MissingTableError(f"{cause} ({tables}); {advice}") from error
        found = {
            name.lower(): Column(f"{alias}.{database.dialect.quoted(name)}", column_type)
            for name, column_type in described.items()
        }
        if absent := [name for name in spec.required if name not in found]:
            raise MissingError(
                f"`{spec.name}` has no column {', '.join(f'`{name}`' for name in absent)} "
                f"(it has {', '.join(found)}); use `query` to rename a column with AS"
            )
        columns = {name: found[name] for name in spec.required + spec.optional if name in found}
        return cls(spec, f"(\n{select}\n) AS {alias}", columns)

    @property
    def key(self) -> Column:
        return self.columns[self.spec.key]

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the values that `select_rows` yields."""
        return (*self.columns, SIZE, CHECKSUM)

    @property
    def row_id(self) -> Column:
        """The column that is likeliest to have an index."""
        return self.columns.get("id", self.key)

    def checksum(self, dialect: Dialect) -> str:
        return dialect.checksum(list(self.columns.values()))

    def present(self, names: Sequence[str]) -> list[Column]:
        return [self.columns[name] for name in names if name in self.columns]

    def select_rows(self, dialect: Dialect, ids: Sequence[str]) -> str | None:
        """The rows of these items. None if no row could have any of the ids."""
        keys = [key for item_id in ids for key in self._key_values(dialect, item_id)]
        if not keys:
            return None
        values = {name: dialect.readable(column) for name, column in self.columns.items()}
        size = "0"
        if body := self.columns.get(self.spec.body):
            size = dialect.size(body)
            values[self.spec.body] = (
                f"CASE WHEN {size} <= {MAX_DOCUMENT_BYTES} THEN {values[self.spec.body]} END"
            )
        listed = ", ".join([*values.values(), size, self.checksum(dialect)])
        return f"SELECT {listed} FROM {self.source} WHERE {self.key.sql} IN ({', '.join(keys)})"

    def _key_values(self, dialect: Dialect, item_id: str) -> list[str]:
        """The id in the key's type: a cast on the column would bypass its index, and `41abc` is not 41."""
        key_type = self.key.type
        numbers = [item_id] if key_type in ("number", "any") and _INTEGER.fullmatch(item_id) else []
        if key_type == "number" or len(item_id) > _LONGEST_ID or not is_storable(item_id):
            return numbers
        if key_type == "uuid" and not _UUID.fullmatch(item_id):
            return []
        return [*numbers, dialect.bind(item_id)]


def is_storable(text: str) -> bool:
    """No database takes half of a surrogate pair, and PostgreSQL takes no NUL."""
    return not UNENCODABLE.search(text)


@dataclass(frozen=True)
class Schema:
    """All of a site's tables as they are today, with what its preset read from the application."""

    main: MappedTable
    """One row for each item."""
    parts: Sequence[MappedTable]
    """Any number of rows for each item, such as its answers."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """A preset's warnings, each with the SQL condition under which it applies."""
    site_options: Mapping[str, str] = field(default_factory=dict)
    plugin_lists: Sequence[str] = ()
    """SELECTs of the active plugins, where one of those may lock items."""

    @cached_property
    def options_version(self) -> str:
        """Part of every item's version, since the site's options shape its links."""
        return (
            f"{zlib.crc32(repr(sorted(self.site_options.items())).encode()):x}/" if self.site_options else ""
        )

    @property
    def tables(self) -> Sequence[MappedTable]:
        return (self.main, *self.parts)


async def read_schema(
    database: Database, settings: SqlSettings, table_specs: Sequence[TableSpec], seconds: float
) -> Schema:
    if preset := settings.application:
        return await _preset_schema(database, settings, preset, table_specs, seconds)
    selects = dict(settings.queries)
    for spec in table_specs:
        if not spec.preset_only and spec.name not in selects:
            selects[spec.name] = await default_select(database, settings, spec, seconds)
    main, *parts = await _mapped_tables(database, table_specs, selects, seconds)
    return Schema(main, parts)


async def _preset_schema(
    database: Database,
    settings: SqlSettings,
    preset: Preset,
    table_specs: Sequence[TableSpec],
    seconds: float,
) -> Schema:
    sql = PresetSql(preset, database, settings.preset_pieces, seconds)
    await sql.fit()
    selects = {name: sql.filled(select) for name, select in preset.queries.items()}
    specs = [replace(spec, optional=spec.optional + spec.preset_columns) for spec in table_specs]
    main, *parts = await _mapped_tables(database, specs, selects, seconds)
    return Schema(
        main,
        parts,
        checks={check.warning: sql.filled(check.when) for check in preset.checks},
        site_options=await sql.site_options(),
        plugin_lists=() if settings.members_only else await sql.plugin_lists(),
    )


async def _mapped_tables(
    database: Database, table_specs: Sequence[TableSpec], selects: Mapping[str, str], seconds: float
) -> list[MappedTable]:
    return [
        await MappedTable.describe(database, spec, selects[spec.name], seconds)
        for spec in table_specs
        if selects.get(spec.name)
    ]
