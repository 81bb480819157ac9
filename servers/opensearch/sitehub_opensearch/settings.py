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


class Fields(Table):
    """Which field of a document holds each part of an item. No other field is fetched or searched."""

    title: str = "title"
    content: str = "content"
    summary: str = ""
    url: str = ""
    updated_at: str = ""
    published_at: str = ""
    tags: str = ""

    @field_validator("*")
    @classmethod
    def _one_field(cls, name: str) -> str:
        if re.search(r"[*,^]", name):
            raise ValueError("must name one field, with no pattern or boost")
        return name

    @property
    def named(self) -> dict[str, str]:
        return {part: name for part, name in self if name}


class OpenSearchSettings(ShortcodeSettings):
    """`[sites.CODE]` with `kind = "opensearch"`."""

    hosts: CommaSeparated[tuple[str, ...]] = Field(min_length=1, description="The nodes' addresses.")
    indices: CommaSeparated[tuple[str, ...]] = Field(
        min_length=1, description="Indices, aliases or patterns."
    )
    fields: Fields = Field(default=Fields(), description="Which field holds each part of an item.")
    filter: _Queries | None = Field(
        default=None,
        description="A query that every public document matches, or a list of them. `[]` for all.",
    )
    base_url: BaseUrl = Field(default="", description="Put before every `url` that is only a path.")
    body_format: Literal["auto", "markdown", "html"] = Field(
        default="auto", description="What bodies are written in. `auto` looks at each."
    )
    username: str = Field(default="", description="For basic authentication.")
    password: SecretStr = Field(default=SecretStr(""), description="Goes with `username`.")
    api_key: SecretStr = Field(default=SecretStr(""), description="An Elasticsearch API key, encoded.")
    token: SecretStr = Field(default=SecretStr(""), description="Sent as a bearer token.")
    ca_file: LocalPath | None = Field(default=None, description="The authority that signed the nodes.")
    cert_file: LocalPath | None = Field(default=None, description="A client certificate, in PEM.")
    key_file: LocalPath | None = Field(default=None, description="Its key, unless `cert_file` holds it.")

    @field_validator("hosts")
    @classmethod
    def _node_addresses(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(is_web_address, hosts)):
            raise ValueError("each must be an address such as https://search-1:9200")
        if any("@" in urlsplit(host).netloc for host in hosts):
            raise ValueError("must hold no account; give it in `username` and `password`")
        return hosts

    @field_validator("indices")
    @classmethod
    def _index_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # An empty name would mean every index of the cluster.
        if not all(re.fullmatch(r"[^\s/\\?#,]+", name) for name in names):
            raise ValueError("each must be the name of an index or an alias, or a pattern such as threads-*")
        return names

    @field_validator("filter", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        return [value] if isinstance(value, dict) else value

    @field_validator("filter")
    @classmethod
    def _whole_queries(cls, queries: _Queries | None) -> _Queries | None:
        if any(len(query) != 1 for query in queries or ()):
            raise ValueError('must be one query, such as { term = { state = "public" } }, or a list of them')
        return queries

    @field_validator("api_key", "token")
    @classmethod
    def _header_value(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]*", text):
            raise ValueError("must be one word of ASCII; copy it again")
        return SecretStr(text)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if sum(map(bool, (self.username, self.api_key, self.token))) > 1:
            raise ValueError("set only one of `username`, `api_key` and `token`")
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together; set both")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` goes with `cert_file`; set both")
        is_plain = any(urlsplit(host).scheme == "http" for host in self.hosts)
        if is_plain and (self.ca_file or self.cert_file):
            raise ValueError("certificates need `hosts` that start with https://")
        if not find_spec("opensearchpy"):
            raise ValueError(
                "this kind needs the `opensearch` extra: "
                'in the project\'s folder, run uv tool install ".[opensearch]", or the same with pipx or pip'
            )
        return self
