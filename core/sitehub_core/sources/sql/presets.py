"""An application's schema as data: a TOML file of SELECTs in a site package's `presets` folder."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from sitehub_core.content.formats import BodyFormat
from sitehub_core.content.rules import Rules
from sitehub_core.model.settings import Table
from sitehub_core.sources.sql.dsn import Engine


class SqlVariant(Table):
    """One way to spell a piece of SQL. Versions and plugins of an application differ in their tables."""

    sql: str
    needs: str = ""
    """A SELECT that runs only where this choice applies."""
    guards_privacy: bool = False
    """If so, being denied `needs` is an error rather than a reason to take the next choice."""
    required_when: str = ""
    """A condition, such as a plugin being on, under which it is an error if `needs` cannot run."""


class PresetCheck(Table):
    """A warning for `doctor`, given when the condition `when` holds."""

    when: str
    warning: str


class Signature(Table):
    """A table by which `add` knows an application, and so its table prefix."""

    name: str
    table: str
    columns: tuple[str, ...]
    beside: Mapping[str, tuple[str, ...]] = {}
    """Other tables that must have the same prefix, with their columns."""


class LockingPlugins(Table):
    """How to tell that a plugin may lock whole items, by rules of its own that no preset can read."""

    lists: tuple[str, ...]
    """SELECTs of texts that list the active plugins. One that cannot run is passed over."""
    name: str
    """A regular expression whose group is a plugin's name in such a text."""
    words: tuple[str, ...]
    """A plugin is taken for a lock if its name holds one of these."""


class Treatment(Table):
    """How the application treats some bodies, and not others. A row names it in its column `treatment`."""

    body_format: BodyFormat | None = None
    preview: str = ""
    """If set, only the text inside this shortcode is public."""
    is_locked: bool = False
    """Whether none of the body is public, though its title and its replies are."""


class Preset(Table):
    """The SELECTs that read one application's database, such as WordPress's.

    In them `${prefix}` is the table prefix, `${network_prefix}` is that prefix without a site's number, `${now}` is
    Unix time, and `${members_only}` is a condition that holds if that setting is on. Other names are `fragments`,
    `choices` or `split_tables`. Backticks quote a name on every engine.
    """

    engines: tuple[Engine, ...]
    signature: Signature | None = None
    table_prefix: str = ""
    body_format: BodyFormat
    utc_on: tuple[Engine, ...] = ()
    """The engines on which the application stores its times in UTC, with no offset."""
    rules: Rules = Rules()
    """How the application treats what authors write."""
    treatments: Mapping[str, Treatment] = {}
    escapes_titles: bool = False
    options: str = ""
    """A SELECT of the site's own settings, as names and values. `home` stands in for `base_url`."""
    locking_plugins: LockingPlugins | None = None
    queries: Mapping[str, str]
    fragments: Mapping[str, str] = {}
    """Pieces of SQL that have a name."""
    choices: Mapping[str, tuple[SqlVariant, ...]] = {}
    """Pieces of SQL that depend on the database. The first that applies is taken."""
    split_tables: tuple[str, ...] = ()
    """Tables that may go on in `NAME_1`, `NAME_2` and so on.

    A query that holds `${NAME}` runs on each part, whose number is `${NAME_number}`. `${NAME_numbers}` lists them all.
    """
    checks: tuple[PresetCheck, ...] = ()


@cache
def read_preset(package: str, name: str) -> Preset:
    return Preset.model_validate(
        tomllib.loads((files(package) / "presets" / f"{name}.toml").read_text("utf-8"))
    )


def preset_names(package: str) -> list[str]:
    folder = files(package) / "presets"
    return sorted(file.name.removesuffix(".toml") for file in folder.iterdir()) if folder.is_dir() else []
