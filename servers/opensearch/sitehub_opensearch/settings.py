"""The settings of a site in a search cluster."""

import re
from importlib.util import find_spec
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, SecretStr, field_validator, model_validator

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.model.settings import (
    BaseUrl,
    CommaSeparated,
    LocalPath,
    Table,
    is_web_address,
)

_Queries = tuple[dict[str, JsonValue], ...]

_PATTERN_OR_BOOST = re.compile(r"[*,^]")
"""A character that makes a field name mean several fields or carry a boost, as in `title*` or `title^2`."""
_INDEX_NAME = re.compile(r"[^\s/\\?#,]+")
"""An index name or pattern that cannot change the path of a request. An empty name would mean every index."""
_VISIBLE_ASCII = re.compile(r"[!-~]*")


class DocumentFields(Table):
    """The names of the document fields that hold each part of an item. No other field is fetched or searched."""

    title: str = "title"
    content: str = "content"
    summary: str = ""
    url: str = ""
    updated_at: str = ""
    published_at: str = ""
    tags: str = ""

    @field_validator("*")
    @classmethod
    def _reject_pattern(cls, name: str) -> str:
        if _PATTERN_OR_BOOST.search(name):
            raise ValueError("must name one field, with no pattern or boost")
        return name

    @property
    def by_setting(self) -> dict[str, str]:
        """The document field that each setting names, such as `{"title": "subject"}`. Empty settings are left out."""
        return {setting: name for setting, name in self if name}


class OpenSearchSettings(ShortcodeSettings):
    """The settings of a site with `kind = "opensearch"`: the cluster, its credentials, and which documents to serve."""

    hosts: CommaSeparated[tuple[str, ...]] = Field(min_length=1, description="The nodes' addresses.")
    indices: CommaSeparated[tuple[str, ...]] = Field(
        min_length=1, description="Indices, aliases or patterns."
    )
    fields: DocumentFields = Field(
        default=DocumentFields(), description="Which field holds each part of an item."
    )
    filter: _Queries | None = Field(
        default=None,
        description="A query that every public document matches, or a list of them. `[]` for all.",
    )
    base_url: BaseUrl = Field(default="", description="Put before every `url` that is only a path.")
    body_format: Literal["auto", "markdown", "html"] = Field(
        default="auto", description="What bodies are written in. `auto` looks at each."
    )
    username: str = Field(default="", description="For basic authentication.")
    password: SecretStr = Field(default=SecretStr(""), description="The password for `username`.")
    api_key: SecretStr = Field(default=SecretStr(""), description="An Elasticsearch API key, encoded.")
    token: SecretStr = Field(default=SecretStr(""), description="Sent as a bearer token.")
    ca_file: LocalPath | None = Field(default=None, description="The authority that signed the nodes.")
    cert_file: LocalPath | None = Field(default=None, description="A client certificate, in PEM.")
    key_file: LocalPath | None = Field(
        default=None, description="The client certificate's key, unless `cert_file` holds it."
    )

    @field_validator("hosts")
    @classmethod
    def _check_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(is_web_address, hosts)):
            raise ValueError("each must be an address such as https://search-1:9200")
        if any("@" in urlsplit(host).netloc for host in hosts):
            raise ValueError("must hold no account; give it in `username` and `password`")
        return hosts

    @field_validator("indices")
    @classmethod
    def _check_index_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(_INDEX_NAME.fullmatch, names)):
            raise ValueError("each must be the name of an index or an alias, or a pattern such as threads-*")
        return names

    @field_validator("filter", mode="before")
    @classmethod
    def _wrap_single_query(cls, value: object) -> object:
        if isinstance(value, dict):
            return [value]
        return value

    @field_validator("filter")
    @classmethod
    def _check_queries(cls, queries: _Queries | None) -> _Queries | None:
        if any(len(query) != 1 for query in queries or ()):
            raise ValueError('must be one query, such as { term = { state = "public" } }, or a list of them')
        return queries

    @field_validator("api_key", "token")
    @classmethod
    def _check_header_value(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value().strip()
        if not _VISIBLE_ASCII.fullmatch(text):
            raise ValueError("must be one word of ASCII; copy it again")
        return SecretStr(text)

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        logins = [login for login in (self.username, self.api_key, self.token) if login]
        if len(logins) > 1:
            raise ValueError("set only one of `username`, `api_key` and `token`")
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together; set both")
        return self

    @model_validator(mode="after")
    def _check_certificates(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` goes with `cert_file`; set both")
        has_http_host = any(urlsplit(host).scheme == "http" for host in self.hosts)
        if has_http_host and (self.ca_file or self.cert_file):
            raise ValueError("certificates need `hosts` that start with https://")
        return self

    @model_validator(mode="after")
    def _check_client_is_installed(self) -> Self:
        if not find_spec("opensearchpy"):
            raise ValueError(
                "this kind needs the `opensearch` extra: "
                'in the project\'s folder, run uv tool install ".[opensearch]", or the same with pipx or pip'
            )
        return self
