"""Read from a database the few column types and sample values that are needed to propose a query."""

from collections.abc import Mapping
from typing import Any

from sitehub_core.discovery.sql.references import LABEL_COLUMNS, Reference
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import Flag, read_values
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import Column, ColumnType
from sitehub_core.sources.sql.privacy_columns import is_named_as_time

_MAX_LABELS = 200


class TableReader:
    """Reads the types and values of a database's columns, and quotes the names of tables and columns for SQL.

    Tables are always called by their own names, never by an alias.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.dialect = database.dialect
        self._column_types: dict[str, Mapping[str, ColumnType]] = {}

    def sql_name(self, table: TableInfo, column: str | None = None) -> str:
        """Return the quoted name of a table, `"posts"`, or of one of its columns, `"posts"."title"`."""
        table_sql = self.dialect.quoted(table.name)
        if not column:
            return table_sql
        return f"{table_sql}.{self.dialect.quoted(column)}"

    async def read_column(self, table: TableInfo, column: str) -> Column:
        """Return a column's quoted name together with its type."""
        if table.name not in self._column_types:
            # `*` fails for an account that may read only some columns. That is wanted: it could miss a flag.
            select = f"SELECT * FROM {self.sql_name(table)}"
            self._column_types[table.name] = await self.database.describe(select)
        column_type = self._column_types[table.name].get(column, "any")
        return Column(self.sql_name(table, column), column_type)

    async def read_flag(self, table: TableInfo, column: str, *, where: str = "") -> Flag:
        """Return a column with a sample of its distinct values, taken from the rows that meet the SQL `where`."""
        typed_column = await self.read_column(table, column)
        source = self.sql_name(table)
        if where:
            source = f"(SELECT * FROM {source} WHERE {where}) AS {source}"
        values = await read_values(self.database, typed_column, source)
        return Flag(self.dialect, typed_column, values, is_named_as_time(table, column))

    async def flag_without_values(self, table: TableInfo, column: str) -> Flag:
        """Return a column's name and type as a `Flag`, but with no sample of its values, since those may be secrets."""
        return Flag(self.dialect, await self.read_column(table, column), [])

    async def has_row(self, table: TableInfo, condition: str = "1 = 1") -> bool:
        """Return whether any row of a table meets an SQL condition."""
        rows = await self.database.fetch(f"SELECT 1 FROM {self.sql_name(table)} WHERE {condition} LIMIT 1")
        return bool(rows)

    async def read_labels(self, table: TableInfo, key: str) -> dict[Any, str]:
        """Return the names of a table's rows by their keys, such as `{1: "News"}`, or `{}` if rows have no name."""
        label_column = table.column(LABEL_COLUMNS)
        if not label_column:
            return {}
        key_column = await self.read_column(table, key)
        key_sql = key_column.sql
        if key_column.type == "uuid":
            key_sql = f"CAST({key_sql} AS TEXT)"
        label_sql = self.sql_name(table, label_column)
        rows = await self.database.fetch(
            f"SELECT {key_sql}, {label_sql} FROM {self.sql_name(table)} ORDER BY 1 LIMIT {_MAX_LABELS}"
        )
        return {row_key: str(label or "") for row_key, label in rows}

    async def comparable_columns(self, reference: Reference) -> tuple[str, str]:
        """Return a foreign key and the key that it refers to, as SQL. If their types differ, both are cast to text."""
        foreign_key = await self.read_column(reference.table, reference.column)
        key = await self.read_column(reference.target, reference.target_column)
        if foreign_key.type == key.type:
            return foreign_key.sql, key.sql
        return self.dialect().text(foreign_key), self.dialect().text(key)

    async def join_condition(self, reference: Reference) -> str:
        """Write the SQL that joins two tables on a foreign key, such as `posts.category_id = categories.id`."""
        foreign_key, key = await self.comparable_columns(reference)
        return f"{foreign_key} = {key}"

    async def select_referring_rows(self, reference: Reference) -> str:
        """Write a subquery for EXISTS that finds the rows whose foreign key refers to the outer query's row."""
        return f"SELECT 1 FROM {self.sql_name(reference.table)} WHERE {await self.join_condition(reference)}"
