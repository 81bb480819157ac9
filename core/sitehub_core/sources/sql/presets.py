"""The format of a preset: the built-in SQL for reading the database of one application, such as WordPress.

Each preset is a TOML file in a site package's `presets` folder.
"""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from sitehub_core.content.formats import BodyFormat
from sitehub_core.content.rules import Rules
from sitehub_core.model.settings import Table
from sitehub_core.sources.sql.dsn import Engine


class SqlVariant(Table):
    """One of several ways to write a fragment of a preset's SQL, as an application's versions and plugins differ."""

    sql: str
    needs: str = ""
    """A SELECT that can run only in a database to which this variant applies. Empty if it applies to all."""
    guards_privacy: bool = False
    """Whether to raise an error, instead of trying the next variant, if the database denies access to `needs`."""
    required_when: str = ""
    """A SQL condition, such as "a certain plugin is active". While it is true, failing to run `needs` is an error."""


class PresetCheck(Table):
    """A warning that `doctor` gives about an application's database when the SQL condition `when` is true."""

    when: str
    warning: str


class Signature(Table):
    """The table and columns by which `add` recognises an application's database, and finds its table prefix."""

    name: str
    """The application's name, as shown to the owner."""
    table: str
    columns: tuple[str, ...]
    beside: Mapping[str, tuple[str, ...]] = {}
    """Other tables that must exist with the same prefix, each with its columns."""


class LockingPlugins(Table):
    """How to detect an application's paywall and membership plugins, which lock posts by rules the hub cannot read."""

    lists: tuple[str, ...]
    """SELECTs whose values are texts that list the active plugins. A SELECT that cannot run is skipped."""
    name_pattern: str
    """A regular expression whose one group captures each plugin's name in a list of plugins."""
    words: tuple[str, ...]
    """The words that mark a plugin's name as that of a locking plugin."""

    def may_lock(self, plugin_name: str) -> bool:
        """Return whether a plugin's name suggests that it keeps posts from visitors."""
        return any(word in plugin_name.lower() for word in self.words)


class Treatment(Table):
    """A rule for how an application shows a special class of posts, such as showing only a preview of paid ones.

    A post's row has a column `treatment`, which lists the names of the rules that apply to it.
    """

    body_format: BodyFormat | None = None
    """The format of such a post's body, if it is not the site's usual one."""
    preview: str = ""
    """The name of a shortcode (a `[name]…[/name]` tag in a body). If set, only the text inside it is public."""
    is_locked: bool = False
    """Whether the whole body is withheld, though the post's title and replies are public."""


class Preset(Table):
    """The SELECTs that read one application's database, such as WordPress's.

    They are templates, with these placeholders:

    - `${prefix}`: the table prefix.
    - `${network_prefix}`: that prefix without the number of a site in a network: `wp_` for `wp_2_`.
    - `${now}`: the current Unix time.
    - `${members_only}`: a condition that is true if that setting is on.
    - Any name in `fragments`, `choices` or `split_tables`.

    Backticks quote an identifier on every engine.
    """

    engines: tuple[Engine, ...]
    signature: Signature | None = None
    table_prefix: str = ""
    """The application's usual table prefix."""
    body_format: BodyFormat
    utc_on: tuple[Engine, ...] = ()
    """The engines on which the application stores its times in UTC, with no offset."""
    rules: Rules = Rules()
    """How the application handles shortcodes and HTML in a body, which decides what visitors see of it."""
    treatments: Mapping[str, Treatment] = {}
    escapes_titles: bool = False
    """Whether the application stores titles and names HTML-escaped."""
    options: str = ""
    """A SELECT of the application's own settings, as rows of a name and a value.

    The application's `home` setting is the default for the hub's `base_url`.
    """
    locking_plugins: LockingPlugins | None = None
    queries: Mapping[str, str]
    """The SELECT for each table that this kind of site reads, by the table's name."""
    fragments: Mapping[str, str] = {}
    """Named pieces of SQL, for use as placeholders."""
    choices: Mapping[str, tuple[SqlVariant, ...]] = {}
    """Named pieces of SQL that have several variants. The first variant that applies to the database is used."""
    split_tables: tuple[str, ...] = ()
    """Tables that the application may split into shards: `NAME`, `NAME_1`, `NAME_2` and so on.

    A query that holds `${NAME}` runs on each shard, whose number is `${NAME_number}`. `${NAME_numbers}` lists them all.
    """
    checks: tuple[PresetCheck, ...] = ()


@cache
def read_preset(package: str, name: str) -> Preset:
    """Load a preset, such as `wordpress`, from a site package's `presets` folder."""
    text = (files(package) / "presets" / f"{name}.toml").read_text("utf-8")
    return Preset.model_validate(tomllib.loads(text))


def preset_names(package: str) -> list[str]:
    """Return the sorted names of the presets that a site package has."""
    folder = files(package) / "presets"
    if not folder.is_dir():
        return []
    return sorted(file.name.removesuffix(".toml") for file in folder.iterdir())
