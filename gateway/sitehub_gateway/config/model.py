"""The settings that the gateway knows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from sitehub_core.model.settings import CommaSeparated, SiteSettings, is_web_address
from sitehub_core.model.source import BaseSource
from sitehub_core.search.query import Synonyms
from sitehub_core.serving.settings import ApiKey, AuthSettings, HttpSettings, key_hash

APP_NAME = "hex-site-hub"


def _web_address(url: SecretStr) -> SecretStr:
    if not is_web_address(url.get_secret_value()):
        raise ValueError("must be an http or https address, such as http://127.0.0.1:8091/mcp")
    return url


def _header_value(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII on one line")
    return SecretStr(text)


LowerCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
WebAddress = Annotated[SecretStr, AfterValidator(_web_address)]
HeaderValue = Annotated[SecretStr, AfterValidator(_header_value)]


class RemoteSettings(SiteSettings):
    """A site whose own server runs elsewhere."""

    url: WebAddress = Field(description="The site server's `/mcp` (or `/sse`) address.")
    token: HeaderValue = Field(default=SecretStr(""), description="The API key that the site server expects.")
    headers: dict[str, HeaderValue] = Field(default={}, description="Further HTTP headers for every request.")


class HubSettings(BaseSettings):
    """The top level of `hub.toml`. The environment overrides the file."""

    model_config = SettingsConfigDict(
        env_prefix="HUB_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        hide_input_in_errors=True,
    )

    data_dir: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path(APP_NAME, appauthor=False),
        description="Where the indexes are kept. They can be deleted at any time.",
    )
    redis_url: SecretStr = Field(default=SecretStr(""), description="Turns on the cache of search results.")
    cache_ttl_s: float = Field(
        default=300, ge=0, le=1e9, description="How long Redis keeps a search's results."
    )
    max_stale_s: float = Field(
        default=86400, ge=0, le=1e9, description="The oldest copy that stands in for a site that is down."
    )
    synonyms: Synonyms = Field(default=(), description="Groups of words that find each other.")
    only: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="The site whitelist: if it is set, only these sites are on."
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], LowerCase] = Field(
        default="info", description="How much is logged to stderr."
    )
    log_format: Annotated[Literal["text", "json"], LowerCase] = Field(
        default="text", description="The form of log lines."
    )
    http: HttpSettings = Field(default_factory=HttpSettings, description="How `--http` listens.")
    auth: AuthSettings = Field(default_factory=AuthSettings, description="Who may call over HTTP.")
    api_keys: CommaSeparated[tuple[HeaderValue, ...]] = Field(
        default=(), description="Plain keys that read every site. Meant for the environment: HUB_API_KEYS."
    )
    sites: dict[str, Any] = Field(
        default={}, repr=False, description="One table for each site, named by its code."
    )

    @property
    def only_codes(self) -> set[str]:
        """The codes that `only` names, in lower case."""
        return {code.lower() for part in self.only for code in re.findall(r"[\w-]+", part)}

    @property
    def all_auth(self) -> AuthSettings:
        """`auth` with the plain keys added. A key that is also in `auth.keys` keeps the limits it has there."""
        plain = {key_hash(key.get_secret_value()) for key in self.api_keys if key.get_secret_value()}
        added = plain - {key.sha256 for key in self.auth.keys}
        keys = (*self.auth.keys, *(ApiKey(name="HUB_API_KEYS", sha256=digest) for digest in sorted(added)))
        return self.auth.model_copy(update={"keys": keys})

    @field_validator("redis_url")
    @classmethod
    def _redis_address(cls, url: SecretStr) -> SecretStr:
        if text := url.get_secret_value():
            try:
                parts = urlsplit(text)
                usable = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
            except ValueError:
                usable = False
            if not usable:
                raise ValueError(
                    "must look like redis://:password@host:6379/0, with the password percent-encoded"
                )
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


@dataclass(frozen=True, slots=True)
class SiteConfig:
    """One site's checked settings, and the kind that serves it."""

    code: str
    settings: SiteSettings
    source_class: type[BaseSource[Any]] | None
    """None unless the site runs on this machine, from an installed kind."""
    name: str
    content_type: str
    table: Mapping[str, Any]
    """For a child process to read again. Variables and overrides are filled in, so it may hold secrets."""

    def __repr__(self) -> str:
        return f"SiteConfig({self.code!r})"


@dataclass(frozen=True, slots=True)
class Config:
    """All the settings of one gateway, loaded and checked."""

    hub: HubSettings
    sites: Mapping[str, SiteConfig]
    base_dir: Path
    """What relative paths are relative to."""
    file: Path | None = None
