"""The settings that every SQL site has."""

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
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.presets import Preset, preset_names, read_preset

_LEADING_COMMENTS = re.compile(r"(?:\s|\(|(?:--|#).*|/\*[\s\S]*?\*/)*+")


def _one_select(sql: str) -> str:
    """Ready to be a subquery: without the semicolon that ends it in a database client."""
    if sql.strip() and not re.match(r"(?i)(select|with|table)\b", _LEADING_COMMENTS.sub("", sql, count=1)):
        raise ValueError("must be a SELECT")
    return re.sub(r";[;\s]*(--[^\n']*\s*)*\Z", "", sql).strip()


Select = Annotated[str, AfterValidator(_one_select)]


class SqlSettings(ShortcodeSettings):
    """The settings of a site in a database. A kind adds `query`, and maps it to tables in `queries`."""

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
    def _canonical_dsn(cls, dsn: SecretStr, info: ValidationInfo) -> SecretStr:
        parsed = parse_dsn(dsn.get_secret_value())
        return SecretStr(parsed.with_paths(lambda path: resolve_path(path, info)).url())

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, name: str) -> str:
        if name and name.lower() not in (known := preset_names(cls.package)):
            raise ValueError(f"must be {' or '.join(known)}" if known else "this kind has none; use `query`")
        return name.lower()

    @model_validator(mode="after")
    def _preset_fits(self) -> Self:
        if self.application is None:
            return self
        if self.queries:
            raise ValueError("`preset` and `query` cannot both be set; keep one")
        if parse_dsn(self.dsn.get_secret_value()).engine not in self.application.engines:
            schemes = " or ".join(f"{engine}://" for engine in self.application.engines)
            raise ValueError(f"`preset` {self.preset} needs a `dsn` that starts with {schemes}")
        return self

    @property
    def queries(self) -> Mapping[str, str]:
        """The owner's SELECTs by table. An empty one means that the site has no such table."""
        return {}

    @property
    def application(self) -> Preset | None:
        return read_preset(self.package, self.preset) if self.preset else None

    @property
    def prefix(self) -> str:
        if self.table_prefix is None:
            return self.application.table_prefix if self.application else ""
        return self.table_prefix

    @property
    def preset_pieces(self) -> Mapping[str, str]:
        """The pieces of a preset's SQL that settings decide."""
        pieces = {
            "prefix": self.prefix,
            "network_prefix": re.sub(r"(?<=_)\d+_$", "", self.prefix),
            "members_only": "1 = 1" if self.members_only else "1 = 0",
        }
        if self.members_only:
            pieces["needs_login"] = "1 = 0"
        return pieces

    @property
    def stored_zone(self) -> tzinfo:
        """The time zone of stored times that have no offset."""
        return UTC if self._stores_utc else self.zone

    @property
    def _stores_utc(self) -> bool:
        engines = self.application.utc_on if self.application else ()
        if not engines or "timezone" in self.model_fields_set:
            return False
        return parse_dsn(self.dsn.get_secret_value()).engine in engines

    def digest(self, *, exclude: frozenset[str] = frozenset()) -> str:
        """Setting `timezone` to its default changes no value, and yet changes how a preset's times are read."""
        digest = super().digest(exclude=exclude)
        return (
            hashlib.sha256(f"{digest} UTC".encode()).hexdigest()[: len(digest)]
            if self._stores_utc
            else digest
        )

    @property
    def escapes_titles(self) -> bool:
        return self.application is not None and self.application.escapes_titles

    @property
    def written_in(self) -> BodyFormat:
        if self.body_format == "auto" and self.application:
            return self.application.body_format
        return self.body_format

    @property
    def application_rules(self) -> Rules:
        return self.application.rules if self.application else Rules()
