"""The settings that every site in a SQL database has."""

import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.content.formats import BodyFormat
from sitehub_core.content.rules import Rules
from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.model.settings import BaseUrl, resolve_path
from sitehub_core.sources.sql.dsn import Engine, parse_dsn
from sitehub_core.sources.sql.presets import Preset, preset_names, read_preset

_START_OF_SELECT = re.compile(
    r"""
    (?: \s | \( | (?:--|\#) .* | /\* [\s\S]*? \*/ )*+   # spaces, brackets and comments
    (?: select | with | table ) \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The semicolon that ends a statement, with any comments after it: `; -- public posts`.
_FINAL_SEMICOLON = re.compile(r";[;\s]*(--[^\n']*\s*)*\Z")
# The `2_` of `wp_2_`, which is the table prefix of one site in a WordPress network.
_SITE_NUMBER = re.compile(r"(?<=_)\d+_$")


def _validate_select(sql: str) -> str:
    """Check that SQL from the settings is a SELECT, and drop its final semicolon so that it can be a subquery."""
    if sql.strip() and not _START_OF_SELECT.match(sql):
        raise ValueError("must be a SELECT")
    return _FINAL_SEMICOLON.sub("", sql).strip()


Select = Annotated[str, AfterValidator(_validate_select)]
"""A setting that holds one SELECT statement, or is empty."""


class SqlSettings(ShortcodeSettings):
    """The settings of a site in a database.

    Each kind of site adds a `query` setting for the owner's own SQL, and returns it by table name from `queries`.
    """

    package: ClassVar[str]
    """The site package that holds the kind's `presets` folder and `demo.sql`."""

    dsn: SecretStr = Field(description="The database: `mysql://…`, `postgresql://…` or `sqlite:///…`.")
    preset: str = Field("", description="The application whose tables these are, instead of a `query`.")
    table_prefix: str | None = Field(
        None, pattern=r"^\w*$", description="What the tables' names start with. A preset knows the usual one."
    )
    base_url: BaseUrl = Field(
        "", description="The site's address, put before every `url` that is only a path."
    )
    index: bool = Field(True, description="Set it to false to keep no copy, and ask the database each time.")
    body_format: Literal["auto", "markdown", "html", "bbcode", "flarum"] = Field(
        "auto", description="What bodies are written in. `auto` follows the preset, or else looks at each."
    )
    members_only: bool = Field(
        False,
        description="With a preset, serve a site that requires a login, or whose plugins may lock posts.",
    )
    repair_latin1: bool = Field(
        False, description="Repair UTF-8 text that was stored through a latin1 connection."
    )

    @field_validator("dsn")
    @classmethod
    def _make_dsn_canonical(cls, dsn: SecretStr, info: ValidationInfo) -> SecretStr:
        """Rewrite the connection string in its canonical form, with absolute file paths."""
        parsed = parse_dsn(dsn.get_secret_value())
        resolved = parsed.with_paths(lambda path: resolve_path(path, info))
        return SecretStr(resolved.url())

    @field_validator("preset")
    @classmethod
    def _check_preset_exists(cls, name: str) -> str:
        if not name:
            return name
        known = preset_names(cls.package)
        if not known:
            raise ValueError("this kind has none; use `query`")
        if name.lower() not in known:
            raise ValueError(f"must be {' or '.join(known)}")
        return name.lower()

    @model_validator(mode="after")
    def _check_preset_fits_other_settings(self) -> Self:
        preset = self.loaded_preset
        if preset is None:
            return self
        if self.queries:
            raise ValueError("`preset` and `query` cannot both be set; keep one")
        if self._engine not in preset.engines:
            schemes = " or ".join(f"{engine}://" for engine in preset.engines)
            raise ValueError(f"`preset` {self.preset} needs a `dsn` that starts with {schemes}")
        return self

    @property
    def queries(self) -> Mapping[str, str]:
        """The owner's own SELECTs, by table name. An empty SELECT means that the site has no such table."""
        return {}

    @property
    def loaded_preset(self) -> Preset | None:
        """The preset that the `preset` setting names, or None if the site uses none."""
        return read_preset(self.package, self.preset) if self.preset else None

    @property
    def prefix(self) -> str:
        """The table prefix in effect: the `table_prefix` setting, or else the preset's usual prefix."""
        if self.table_prefix is not None:
            return self.table_prefix
        preset = self.loaded_preset
        return preset.table_prefix if preset else ""

    @property
    def preset_overrides(self) -> Mapping[str, str]:
        """The values of the placeholders in a preset's SQL that depend on the site's settings, such as `${prefix}`."""
        overrides = {
            "prefix": self.prefix,
            "network_prefix": _SITE_NUMBER.sub("", self.prefix),
            "members_only": "1 = 0",
        }
        if self.members_only:
            overrides["members_only"] = "1 = 1"
            overrides["needs_login"] = "1 = 0"
        return overrides

    @property
    def stored_zone(self) -> tzinfo:
        """The time zone of stored times that have no offset."""
        return UTC if self._stores_utc else self.zone

    @property
    def _stores_utc(self) -> bool:
        """Whether stored times are read as UTC: the preset says so, and the owner has not set `timezone`."""
        preset = self.loaded_preset
        if preset is None or not preset.utc_on:
            return False
        return "timezone" not in self.model_fields_set and self._engine in preset.utc_on

    @property
    def _engine(self) -> Engine:
        return parse_dsn(self.dsn.get_secret_value()).engine

    def digest(self, *, exclude: frozenset[str] = frozenset()) -> str:
        """Return a hash of the settings. It also covers whether stored times are read as UTC.

        A preset's UTC is overridden whenever the owner sets `timezone`, even to its default value. A hash of the
        values alone would miss that change.
        """
        digest = super().digest(exclude=exclude)
        if not self._stores_utc:
            return digest
        return hashlib.sha256(f"{digest} UTC".encode()).hexdigest()[: len(digest)]

    @property
    def escapes_titles(self) -> bool:
        """Whether the site's application stores titles and names HTML-escaped."""
        preset = self.loaded_preset
        return preset is not None and preset.escapes_titles

    @property
    def effective_body_format(self) -> BodyFormat:
        """The format of the site's bodies: the `body_format` setting or, if that is `auto`, the preset's format."""
        preset = self.loaded_preset
        if self.body_format == "auto" and preset:
            return preset.body_format
        return self.body_format

    @property
    def application_rules(self) -> Rules:
        """The preset's rules for what visitors see of a body, before the owner's settings are added."""
        preset = self.loaded_preset
        return preset.rules if preset else Rules()
