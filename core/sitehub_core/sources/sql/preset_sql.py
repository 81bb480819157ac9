"""Fitting a preset's SQL to one database: its prefix, its version, its plugins and its split tables."""

import re
from collections.abc import Mapping
from itertools import product

from sitehub_core.sources.sql.catalogue import read_catalogue
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.errors import DeniedError, MissingError
from sitehub_core.sources.sql.presets import Preset, SqlVariant

_NAME = re.compile(r"\$\{(\w+)\}")


class PresetSql:
    """Writes out a preset's SQL for one database."""

    def __init__(self, preset: Preset, database: Database, given: Mapping[str, str], seconds: float) -> None:
        """`given` has the pieces that settings decide. They take the place of the preset's own."""
        self._preset = preset
        self._database = database
        self._seconds = seconds
        self._pieces = {**preset.fragments, "now": database.dialect.unix_now, **given}
        self._part_numbers: dict[str, list[int]] = {}

    async def fit(self) -> None:
        """Ask the database which of the choices apply, and which parts its split tables have."""
        if self._preset.split_tables:
            await self._find_parts()
        for name, choices in self._preset.choices.items():
            for choice in choices:
                if name not in self._pieces and await self._applies(choice):
                    self._pieces[name] = choice.sql

    def filled(self, sql: str) -> str:
        """The SQL with every name written out. One that reads split tables is a union over their parts."""
        sql = self._with_pieces(sql).replace("`", self._database.dialect.quoted("")[0])
        tables = [table for table in self._part_numbers if f"${{{table}}}" in sql]
        selects = []
        for numbers in product(*(self._part_numbers[table] for table in tables)):
            select = sql
            for table, number in zip(tables, numbers, strict=True):
                part = self._pieces["prefix"] + (f"{table}_{number}" if number else table)
                select = select.replace(f"${{{table}}}", part).replace(f"${{{table}_number}}", str(number))
            selects.append(select)
        return "\nUNION ALL\n".join(selects)

    async def site_options(self) -> dict[str, str]:
        """Empty if they cannot be read: their table holds secrets too, and an owner may not grant it."""
        if not self._preset.options:
            return {}
        try:
            rows = await self._database.fetch(self.filled(self._preset.options), seconds=self._seconds)
        except (MissingError, DeniedError):
            return {}
        return {as_text(name): as_text(value) for name, value in rows}

    async def plugin_lists(self) -> list[str]:
        """The SELECTs of active plugins that this account can run."""
        plugins = self._preset.locking_plugins
        readable = []
        for select in plugins.lists if plugins else ():
            if await self._applies(SqlVariant(sql="", needs=select)):
                readable.append(self.filled(select))
        return readable

    def _with_pieces(self, sql: str) -> str:
        def piece(named: re.Match[str]) -> str:
            return self._with_pieces(self._pieces[named[1]]) if named[1] in self._pieces else named[0]

        return _NAME.sub(piece, sql)

    async def _find_parts(self) -> None:
        names = [table.name for table in await read_catalogue(self._database, self._seconds)]
        for table in self._preset.split_tables:
            part = re.compile(rf"{re.escape(self._pieces['prefix'] + table)}_([1-9][0-9]*)")
            numbers = [0, *(int(found[1]) for found in map(part.fullmatch, names) if found)]
            self._part_numbers[table] = numbers
            self._pieces[f"{table}_numbers"] = ", ".join(map(str, numbers))

    async def _applies(self, choice: SqlVariant) -> bool:
        if not choice.needs:
            return True
        try:
            await self._database.describe(self.filled(choice.needs), seconds=self._seconds)
        except (MissingError, DeniedError) as error:
            is_guard_denied = choice.guards_privacy and isinstance(error, DeniedError)
            if is_guard_denied or await self._holds(choice.required_when):
                raise
            return False
        return True

    async def _holds(self, condition: str) -> bool:
        if not condition:
            return False
        sql = f"SELECT CASE WHEN {self.filled(condition)} THEN 1 ELSE 0 END"
        try:
            rows = await self._database.fetch(sql, seconds=self._seconds)
        except (MissingError, DeniedError):
            return False
        return bool(rows[0][0])
