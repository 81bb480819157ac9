"""Reading the little of a database that a proposal needs."""

from collections.abc import Mapping
from typing import Any

from sitehub_core.discovery.sql.references import LABEL, Reference
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import Flag, read_values
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import Column, ColumnType
from sitehub_core.sources.sql.flags import is_named_as_time

_MOST_LABELS = 200


class TableReader:
    """Spells the names of tables and columns, and reads their types and values. No table gets an alias."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.dialect = database.dialect
        self._types: dict[str, Mapping[str, ColumnType]] = {}

    def name(self, table: FoundTable, column: str | None = None) -> str:
        """The table, or one of its columns, as SQL."""
        quoted = self.dialect.quoted(table.name)
        return f"{quoted}.{self.dialect.quoted(column)}" if column else quoted

    async def column(self, table: FoundTable, column: str) -> Column:
        """An account that may read only some of the table's columns is refused: it could be missing a flag."""
        if table.name not in self._types:
            self._types[table.name] = await self.database.describe(f"SELECT * FROM {self.name(table)}")
        return Column(self.name(table, column), self._types[table.name].get(column, "any"))

    async def flag(self, table: FoundTable, column: str, *, where: str = "") -> Flag:
        """The column with its values, in the rows that meet `where`."""
        typed = await self.column(table, column)
        source = self.name(table)
        if where:
            source = f"(SELECT * FROM {source} WHERE {where}) AS {source}"
        values = await read_values(self.database, typed, source)
        return Flag(self.dialect, typed, values, is_named_as_time(table, column))

    async def unread_flag(self, table: FoundTable, column: str) -> Flag:
        """The column without its values, for one that may hold secrets."""
        return Flag(self.dialect, await self.column(table, column), [])

    async def has_row(self, table: FoundTable, condition: str = "1 = 1") -> bool:
        return bool(await self.database.fetch(f"SELECT 1 FROM {self.name(table)} WHERE {condition} LIMIT 1"))

    async def labels(self, table: FoundTable, key: str) -> dict[Any, str]:
        """The name of each row, by its key. Empty if its rows have no names."""
        label = table.column(LABEL)
        if not label:
            return {}
        key_column = await self.column(table, key)
        key_sql = f"CAST({key_column.sql} AS TEXT)" if key_column.type == "uuid" else key_column.sql
        rows = await self.database.fetch(
            f"SELECT {key_sql}, {self.name(table, label)} FROM {self.name(table)} ORDER BY 1 LIMIT {_MOST_LABELS}"
        )
        return {row_key: str(name or "") for row_key, name in rows}

    async def both_ends(self, reference: Reference) -> tuple[str, str]:
        """The referring column and the key, in forms that can be compared."""
        own = await self.column(reference.table, reference.column)
        key = await self.column(reference.target, reference.target_column)
        if own.type == key.type:
            return own.sql, key.sql
        return self.dialect().text(own), self.dialect().text(key)

    async def join(self, reference: Reference) -> str:
        return " = ".join(await self.both_ends(reference))
