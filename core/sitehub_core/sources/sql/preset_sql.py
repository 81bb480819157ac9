"""Fills in the SQL templates of a preset (the built-in SQL for an application such as WordPress) for one database.

The result depends on the database's table prefix, the application's version and plugins, and any sharded tables.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from sitehub_core.sources.sql.catalogue import read_catalogue
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.errors import DeniedError, MissingError
from sitehub_core.sources.sql.presets import Preset, SqlVariant

_PLACEHOLDER = re.compile(r"\$\{(?P<name>\w+)\}")
_FIRST_SHARD = 0
"""The number given to the first shard of a sharded table, whose name has no suffix. The others end in `_1`, `_2`…."""


class PresetSql:
    """Expands the `${name}` placeholders in a preset's SQL for one database. Call `fit` first."""

    def __init__(
        self, preset: Preset, database: Database, overrides: Mapping[str, str], seconds: float
    ) -> None:
        """`overrides` holds the SQL fragments that the site's settings decide. They replace the preset's own."""
        self._preset = preset
        self._database = database
        self._seconds = seconds
        self._fragments = {**preset.fragments, "now": database.dialect.unix_now, **overrides}
        self._shard_numbers: dict[str, list[int]] = {}

    async def fit(self) -> None:
        """Ask the database which variants of the preset's SQL it can run, and which shards its sharded tables have."""
        if self._preset.split_tables:
            await self._find_shards()
        for name, variants in self._preset.choices.items():
            if name in self._fragments:
                continue
            for variant in variants:
                if await self._applies(variant):
                    self._fragments[name] = variant.sql
                    break

    def expand(self, template: str) -> str:
        """Replace every placeholder in a SQL template. A SELECT from sharded tables becomes a UNION of their shards."""
        quote_character = self._database.dialect.quoted("")[0]
        sql = self._expand_fragments(template).replace("`", quote_character)

        split_tables = [table for table in self._shard_numbers if _placeholder(table) in sql]
        shard_numbers = [self._shard_numbers[table] for table in split_tables]
        selects = []
        for combination in product(*shard_numbers):  # With no split table, there is one empty combination.
            select = sql
            for table, number in zip(split_tables, combination, strict=True):
                select = select.replace(_placeholder(table), self._shard_name(table, number))
                select = select.replace(_placeholder(f"{table}_number"), str(number))
            selects.append(select)
        return "\nUNION ALL\n".join(selects)

    async def read_site_options(self) -> dict[str, str]:
        """Read the settings that the application stores in its database, such as its URL. Return {} if that fails.

        Their table holds secrets too, so an owner may well not grant access to it.
        """
        if not self._preset.options:
            return {}
        try:
            rows = await self._database.fetch(self.expand(self._preset.options), seconds=self._seconds)
        except (MissingError, DeniedError):
            return {}
        return {as_text(name): as_text(value) for name, value in rows}

    async def find_plugin_selects(self) -> list[str]:
        """Return the preset's SELECTs that list active plugins, except any that the database account cannot run."""
        if self._preset.locking_plugins is None:
            return []
        selects = []
        for template in self._preset.locking_plugins.lists:
            if await self._applies(SqlVariant(sql="", needs=template)):
                selects.append(self.expand(template))
        return selects

    def _expand_fragments(self, template: str) -> str:
        """Replace each placeholder that names a piece of SQL with that SQL, recursively. Leave other placeholders."""

        def replacement(placeholder: re.Match[str]) -> str:
            fragment = self._fragments.get(placeholder["name"])
            if fragment is None:
                return placeholder[0]
            return self._expand_fragments(fragment)

        return _PLACEHOLDER.sub(replacement, template)

    async def _find_shards(self) -> None:
        catalogue = await read_catalogue(self._database, self._seconds)
        names = [table.name for table in catalogue]
        for table in self._preset.split_tables:
            numbers = [_FIRST_SHARD, *_numeric_suffixes(self._shard_name(table, _FIRST_SHARD), names)]
            self._shard_numbers[table] = numbers
            self._fragments[f"{table}_numbers"] = ", ".join(map(str, numbers))

    def _shard_name(self, table: str, number: int) -> str:
        name = self._fragments["prefix"] + table
        return name if number == _FIRST_SHARD else f"{name}_{number}"

    async def _applies(self, variant: SqlVariant) -> bool:
        """Return whether the database has the tables and columns that one variant of a piece of SQL needs.

        If it lacks them or denies access, and skipping the variant could expose private rows, the database's error is
        raised.
        """
        if not variant.needs:
            return True
        try:
            await self._database.describe(self.expand(variant.needs), seconds=self._seconds)
        except (MissingError, DeniedError) as error:
            if variant.guards_privacy and isinstance(error, DeniedError):
                raise
            if await self._is_required(variant):
                raise
            return False
        return True

    async def _is_required(self, variant: SqlVariant) -> bool:
        """Return whether a variant's `required_when` condition is true. One that cannot be checked counts as false."""
        if not variant.required_when:
            return False
        try:
            return await self._database.evaluate(self.expand(variant.required_when), seconds=self._seconds)
        except (MissingError, DeniedError):
            return False


def _placeholder(name: str) -> str:
    return "${" + name + "}"


def _numeric_suffixes(table: str, names: Sequence[str]) -> list[int]:
    """Return the number N of each name that has the form `table_N`."""
    pattern = re.compile(rf"{re.escape(table)}_([1-9][0-9]*)")
    numbers = []
    for name in names:
        match = pattern.fullmatch(name)
        if match:
            numbers.append(int(match[1]))
    return numbers
