"""Maps the tables that a kind of site expects onto the SELECTs and columns that provide them in one database."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.sources.sql.catalogue import describe_tables, read_catalogue
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.default_tables import Select, default_select
from sitehub_core.sources.sql.dialect import Column, Dialect
from sitehub_core.sources.sql.errors import MissingError, MissingTableError, in_backticks
from sitehub_core.sources.sql.preset_sql import PresetSql
from sitehub_core.sources.sql.presets import Preset
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec
from sitehub_core.text.decoding import UNENCODABLE

SIZE_COLUMN = "size"
"""The name of the computed column in which a fetched row carries the size of its body, in bytes."""
CHECKSUM_COLUMN = "checksum"
"""The name of the computed column in which a fetched row carries its checksum."""
# An integer as a database prints it, so that `041` does not find 41.
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_ID_LENGTH = 1_000


@dataclass(frozen=True, slots=True)
class MappedTable:
    """A table that a kind of site expects, bound to the SELECT and the columns that provide it in one database."""

    spec: TableSpec
    source: str
    """The SQL that follows FROM: the SELECT, as a subquery with an alias."""
    columns: Mapping[str, Column]
    """The expected columns that the SELECT yields, by name."""

    @classmethod
    async def describe(
        cls, database: Database, spec: TableSpec, select: Select, seconds: float
    ) -> "MappedTable":
        """Find out which of a table's expected columns a SELECT yields. Raises if a required one is missing."""
        column_types = select.column_types
        try:
            if not column_types:
                column_types = await database.describe(select.sql, seconds=seconds)
        except MissingTableError as error:
            existing_tables = describe_tables(await read_catalogue(database, seconds))
            raise database.errors.missing_table(error.table, hint=existing_tables) from error

        alias = f"hub_{spec.name}"
        available = {}
        for name, column_type in column_types.items():
            available[name.lower()] = Column(f"{alias}.{database.dialect.quoted(name)}", column_type)

        missing = [name for name in spec.required if name not in available]
        if missing:
            raise MissingError(
                f"`{spec.name}` has no column {in_backticks(missing)} "
                f"(it has {', '.join(available)}); use `query` to rename a column with AS"
            )
        columns = {name: available[name] for name in spec.required + spec.optional if name in available}
        return cls(spec, f"(\n{select.sql}\n) AS {alias}", columns)

    @property
    def key(self) -> Column:
        """The column that holds the id of the item which a row belongs to."""
        return self.columns[self.spec.key]

    @property
    def row_id(self) -> Column:
        """The column by which the table is split into ranges of rows for scanning.

        It is the table's own `id`, which is the likeliest to be indexed, or else the column that holds the item id.
        """
        return self.columns.get("id", self.key)

    @property
    def selected_names(self) -> tuple[str, ...]:
        """The names of the columns that the statement from `select_rows` yields, in order."""
        return (*self.columns, SIZE_COLUMN, CHECKSUM_COLUMN)

    def checksum(self, dialect: Dialect) -> str:
        """Return the SQL for a row's checksum, over all the columns that the site reads."""
        return dialect.checksum(list(self.columns.values()))

    def columns_named(self, names: Sequence[str]) -> list[Column]:
        """Return the table's columns with the given names, skipping any name that the table lacks."""
        return [self.columns[name] for name in names if name in self.columns]

    def select_rows(self, dialect: Dialect, ids: Sequence[str]) -> str | None:
        """Return a SELECT of the table's rows for some item ids, or None if no row could have any of the ids.

        A body that is too large to index is not fetched: only its size is.
        """
        keys = []
        for item_id in ids:
            keys += self._key_values(dialect, item_id)
        if not keys:
            return None

        expressions = {name: dialect.readable(column) for name, column in self.columns.items()}
        body = self.spec.body
        size = "0"
        if body in self.columns:
            size = dialect.size(self.columns[body])
            expressions[body] = f"CASE WHEN {size} <= {MAX_DOCUMENT_BYTES} THEN {expressions[body]} END"
        selected = ", ".join([*expressions.values(), size, self.checksum(dialect)])
        return f"SELECT {selected} FROM {self.source} WHERE {self.key.sql} IN ({', '.join(keys)})"

    def _key_values(self, dialect: Dialect, item_id: str) -> list[str]:
        """Return the SQL values that the key column may hold for an item id: a number, a text, both or neither.

        The id is converted to the column's type, because a cast on the column would bypass its index. The conversion
        is strict, because MySQL would take `41abc` for 41.
        """
        values = []
        if self.key.type in ("number", "any") and _CANONICAL_INTEGER.fullmatch(item_id):
            values.append(item_id)
        if self._key_may_hold_text(item_id):
            values.append(dialect.bind(item_id))
        return values

    def _key_may_hold_text(self, item_id: str) -> bool:
        if self.key.type == "number":
            return False
        if self.key.type == "uuid":
            return bool(_UUID.fullmatch(item_id))
        return len(item_id) <= _MAX_ID_LENGTH and is_storable(item_id)


def is_storable(text: str) -> bool:
    """Return whether a text can be sent to any database: it has no lone surrogate, and no NUL (for PostgreSQL)."""
    return not UNENCODABLE.search(text)


@dataclass(frozen=True)
class Schema:
    """The tables of a SQL site as they are now, with the application's settings and checks if it uses a preset."""

    main: MappedTable
    """The table that has one row for each item."""
    parts: Sequence[MappedTable]
    """The tables that have any number of rows for each item, such as a forum question's answers or its tags."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """The preset's warnings for `doctor`, each with the SQL condition under which it applies."""
    site_options: Mapping[str, str] = field(default_factory=dict)
    """The application's own settings, such as its URL."""
    plugin_selects: Sequence[str] = ()
    """The SELECTs that list the application's active plugins, to be checked for any that lock posts."""

    @cached_property
    def options_version(self) -> str:
        """A hash of the application's own settings. It is part of every item's version, since they affect its links."""
        if not self.site_options:
            return ""
        options = repr(sorted(self.site_options.items()))
        return f"{zlib.crc32(options.encode()):x}/"

    @property
    def tables(self) -> Sequence[MappedTable]:
        """All of the site's tables, with the main table first."""
        return (self.main, *self.parts)


async def read_schema(
    database: Database, settings: SqlSettings, table_specs: Sequence[TableSpec], seconds: float
) -> Schema:
    """Work out the SELECT and the columns for each table that a kind of site expects.

    If the site uses a preset (built-in SQL for an application such as WordPress), the SELECTs come from that.
    Otherwise each is the owner's query, or else reads the public rows of the table that has the expected name.
    """
    preset = settings.loaded_preset
    if preset:
        return await _read_preset_schema(database, settings, preset, table_specs, seconds)
    selects = {name: Select(query) for name, query in settings.queries.items()}
    for spec in table_specs:
        if not spec.preset_only and spec.name not in selects:
            selects[spec.name] = await default_select(database, settings, spec, seconds)
    main, *parts = await _map_tables(database, table_specs, selects, seconds)
    return Schema(main, parts)


async def _read_preset_schema(
    database: Database,
    settings: SqlSettings,
    preset: Preset,
    table_specs: Sequence[TableSpec],
    seconds: float,
) -> Schema:
    preset_sql = PresetSql(preset, database, settings.preset_overrides, seconds)
    await preset_sql.fit()
    selects = {name: Select(preset_sql.expand(template)) for name, template in preset.queries.items()}
    specs = [replace(spec, optional=spec.optional + spec.preset_columns) for spec in table_specs]
    main, *parts = await _map_tables(database, specs, selects, seconds)

    checks = {check.warning: preset_sql.expand(check.when) for check in preset.checks}
    site_options = await preset_sql.read_site_options()
    plugin_selects = []
    if not settings.members_only:
        plugin_selects = await preset_sql.find_plugin_selects()
    return Schema(main, parts, checks, site_options, plugin_selects)


async def _map_tables(
    database: Database, table_specs: Sequence[TableSpec], selects: Mapping[str, Select], seconds: float
) -> list[MappedTable]:
    """Bind each expected table to its SELECT, skipping a table whose SELECT is missing or empty."""
    tables = []
    for spec in table_specs:
        select = selects.get(spec.name)
        if select and select.sql:
            tables.append(await MappedTable.describe(database, spec, select, seconds))
    return tables
