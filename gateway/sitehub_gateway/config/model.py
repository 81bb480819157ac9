"""The models of the gateway's settings, and the `Config` that holds them once they are loaded."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.model.errors import ConfigError
from sitehub_core.model.settings import CommaSeparated, SiteSettings, is_web_address
from sitehub_core.model.source import BaseSource, DraftKind
from sitehub_core.search.query import Synonyms
from sitehub_core.serving.settings import ApiKey, AuthSettings, HttpSettings, key_hash

APP_NAME = "hex-site-hub"
DRAFTS_NAME = f"{APP_NAME}-drafts"
_REDIS_SCHEMES = ("redis", "rediss", "unix")
_MAX_DURATION_S = 1e9


def _check_web_address(url: SecretStr) -> SecretStr:
    if not is_web_address(url.get_secret_value()):
        raise ValueError("must be an http or https address, such as http://127.0.0.1:8091/mcp")
    return url


def _parse_header_value(value: SecretStr) -> SecretStr:
    """Strip the spaces around a secret, and check that the secret can be sent in an HTTP header."""
    text = value.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII on one line")
    return SecretStr(text)


def _lower_if_text(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _is_redis_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        # Reading `port` raises ValueError if an unencoded password has broken the URL.
        return parts.scheme in _REDIS_SCHEMES and parts.port != 0
    except ValueError:
        return False


_LowerCase = BeforeValidator(_lower_if_text)
WebAddress = Annotated[SecretStr, AfterValidator(_check_web_address)]
HeaderValue = Annotated[SecretStr, AfterValidator(_parse_header_value)]


class RemoteSettings(DraftingSiteSettings):
    """The settings of a site whose own server runs elsewhere, and which the gateway reaches by URL."""

    url: WebAddress = Field(description="The site server's `/mcp` (or `/sse`) address.")
    token: HeaderValue = Field(default=SecretStr(""), description="The API key that the site server expects.")
    headers: dict[str, HeaderValue] = Field(default={}, description="Further HTTP headers for every request.")


class HubSettings(BaseSettings):
    """The settings at the top level of `hub.toml`. `HUB_…` environment variables override the file."""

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
        default=300, ge=0, le=_MAX_DURATION_S, description="How long Redis keeps a search's results."
    )
    max_stale_s: float = Field(
        default=86400,
        ge=0,
        le=_MAX_DURATION_S,
        description="The oldest copy that stands in for a site that is down.",
    )
    synonyms: Synonyms = Field(default=(), description="Groups of words that find each other.")
    only: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="The site whitelist: if it is set, only these sites are on."
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _LowerCase] = Field(
        default="info", description="How much is logged to stderr."
    )
    log_format: Annotated[Literal["text", "json"], _LowerCase] = Field(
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
        """The site codes that the `only` whitelist names, in lower case. Any punctuation or space separates codes."""
        codes = re.findall(r"[\w-]+", " ".join(self.only))
        return {code.lower() for code in codes}

    @property
    def effective_auth(self) -> AuthSettings:
        """The `[auth]` settings, with the plaintext keys of the `api_keys` setting added as read-only keys.

        A key that is also in `auth.keys` keeps the limits that it has there.
        """
        plain_keys = [key.get_secret_value() for key in self.api_keys]
        plain_hashes = {key_hash(key) for key in plain_keys if key}
        configured_hashes = {key.sha256 for key in self.auth.keys}
        keys = list(self.auth.keys)
        for digest in sorted(plain_hashes - configured_hashes):
            keys.append(ApiKey(name="HUB_API_KEYS", sha256=digest))
        return self.auth.model_copy(update={"keys": tuple(keys)})

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        if text and not _is_redis_url(text):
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
        """Tell pydantic-settings to prefer the environment to the config file, and to read no `.env` file."""
        return env_settings, init_settings


@dataclass(frozen=True, slots=True)
class SiteConfig:
    """One site's validated settings, with its code, its display name and the source class that serves it."""

    code: str
    settings: SiteSettings
    source_class: type[BaseSource[Any]] | None
    """The class of the site's kind. None for a remote site or an outside MCP server."""
    name: str
    content_type: str
    table: Mapping[str, Any]
    """The site's table, for a child process to validate again. Variables are filled in, so it may hold secrets."""
    draft_kind: DraftKind | None = None
    """What an assistant can draft for the site, if anything."""

    def __repr__(self) -> str:
        return f"SiteConfig({self.code!r})"


@dataclass(frozen=True, slots=True)
class Config:
    """All the settings of one gateway, loaded and validated."""

    hub: HubSettings
    sites: Mapping[str, SiteConfig]
    base_dir: Path
    """The folder that relative paths start from: the config file's folder, or else the working directory."""
    file: Path | None = None

    @property
    def drafts_dir(self) -> Path:
        """The folder that holds each site's default folder of drafts. Unlike `data_dir`, it is never disposable."""
        if self.file:
            return self.base_dir / "drafts"
        return platformdirs.user_data_path(APP_NAME, appauthor=False) / "drafts"

    def require_site_for_drafts(self) -> None:
        """Raise `ConfigError` unless an assistant can draft for some site."""
        if not any(site.draft_kind for site in self.sites.values()):
            raise ConfigError("sites: none takes drafts; add one of the kind blog, docs, web, qa or weekly")
