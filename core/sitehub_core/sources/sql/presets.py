"""An application's schema as data: a TOML file of SELECTs in a site package's `presets` folder."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import Template

from sitehub_core.content.formats import BodyFormat
from sitehub_core.content.rules import Rules
from sitehub_core.model.settings import Table
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.dsn import Engine
from sitehub_core.sources.sql.errors import DeniedError, MissingError


class SqlVariant(Table):
    """One way to spell a piece of SQL. Versions and plugins of an application differ in their tables."""

    sql: str
    needs: str = ""
    """A SELECT that runs only where this choice applies."""
    guards_privacy: bool = False
    """If so, being denied `needs` is an error rather than a reason to take the next choice."""
    required_when: str = ""
    """A condition under which the same holds, such as a plugin being on."""


class PresetCheck(Table):
    """A warning for `doctor`, given when the condition `when` holds."""

    when: str
    warning: str


class Signature(Table):
    """A table by which `add` knows an application, and so its table prefix."""

    name: str
    table: str
    columns: tuple[str, ...]


class Preset(Table):
    """The SELECTs that read one application's database, such as WordPress's.

    In them `${prefix}` is the table prefix, `${now}` is Unix time, and other names are `choices`.
    Backticks quote a name on every engine.
    """

    engines: tuple[Engine, ...]
    signature: Signature | None = None
    table_prefix: str = ""
    body_format: BodyFormat
    rules: Rules = Rules()
    """How the application treats what authors write."""
    escapes_titles: bool = False
    options: str = ""
    """A SELECT of the site's own settings, as names and values. `home` stands in for `base_url`."""
    queries: Mapping[str, str]
    choices: Mapping[str, tuple[SqlVariant, ...]] = {}
    checks: tuple[PresetCheck, ...] = ()

    async def pieces(self, database: Database, given: Mapping[str, str], seconds: float) -> Mapping[str, str]:
        """What each name in the SQL stands for in this database, besides those `given` by settings."""
        pieces = {"now": database.dialect.unix_now, "quote": database.dialect.quoted("")[0], **given}
        for name, choices in self.choices.items():
            for choice in choices:
                if name not in pieces and await _applies(choice, database, pieces, seconds):
                    pieces[name] = filled(choice.sql, pieces)
        return pieces

    async def site_options(
        self, database: Database, pieces: Mapping[str, str], seconds: float
    ) -> dict[str, str]:
        """Empty if they cannot be read: their table holds secrets too, and an owner may not grant it."""
        try:
            rows = await database.fetch(filled(self.options, pieces), seconds=seconds) if self.options else ()
        except (MissingError, DeniedError):
            return {}
        return {as_text(name): as_text(value) for name, value in rows}


def filled(sql: str, pieces: Mapping[str, str]) -> str:
    return Template(sql).substitute(pieces).replace("`", pieces["quote"])


@cache
def read_preset(package: str, name: str) -> Preset:
    return Preset.model_validate(
        tomllib.loads((files(package) / "presets" / f"{name}.toml").read_text("utf-8"))
    )


def preset_names(package: str) -> list[str]:
    folder = files(package) / "presets"
    return sorted(file.name.removesuffix(".toml") for file in folder.iterdir()) if folder.is_dir() else []


async def _applies(choice: SqlVariant, database: Database, pieces: Mapping[str, str], seconds: float) -> bool:
    try:
        if choice.needs:
            await database.describe(filled(choice.needs, pieces), seconds=seconds)
    except MissingError:
        return False
    except DeniedError:
        if choice.guards_privacy or await _holds(choice.required_when, database, pieces, seconds):
            raise
        return False
    return True


async def _holds(condition: str, database: Database, pieces: Mapping[str, str], seconds: float) -> bool:
    try:
        sql = f"SELECT CASE WHEN {filled(condition, pieces)} THEN 1 ELSE 0 END"
        return bool(condition) and bool((await database.fetch(sql, seconds=seconds))[0][0])
    except (MissingError, DeniedError):
        return False
