"""The settings that every site has. A kind adds its own in a subclass."""

import hashlib
import json
import os
import re
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import NoDecode


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _web_address_or_empty(url: str) -> str:
    if url and not is_web_address(url):
        raise ValueError("must start with https:// or http://")
    return url


BaseUrl = Annotated[str, AfterValidator(_web_address_or_empty)]
"""A setting that gives a site's address, and may be empty."""


def resolve_path(path: str | Path, info: ValidationInfo) -> Path:
    """Resolve against the config file's folder, because clients start us from anywhere."""
    base: Path = (info.context or {}).get("base_dir") or Path.cwd()
    # Links are left in the path: a deployment may point `current` at another folder at any time.
    return Path(os.path.abspath(base / Path(path).expanduser()))


LocalPath = Annotated[Path, AfterValidator(resolve_path)]
"""A setting that names a file or folder. It arrives absolute."""


def _split_commas(value: object) -> object:
    """The environment gives a list as `a,b` or as JSON."""
    if not isinstance(value, str):
        return value
    if re.match(r'\s*\[\s*["\]]', value):
        return json.loads(value)
    return comma_list(value)


def comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.replace("，", ",").split(",") if part.strip()]


_T = TypeVar("_T")
CommaSeparated = Annotated[_T, NoDecode, BeforeValidator(_split_commas)]
"""A list that may also be written as text."""


def _host(entry: str) -> str:
    address = entry.strip() if "://" in entry else f"https://{entry.strip()}"
    host = urlsplit(address).netloc.lower() if is_web_address(address) else ""
    if not re.fullmatch(r"(?:(?:\*\.)?[\w.-]+|\[[\da-f:.]+\])(?::\d+)?", host):
        raise ValueError("must be a host, such as cdn.example.com or *.example.com")
    return host


class Table(BaseModel):
    """A table of the config file: an unknown key is an error, and errors never echo a value."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True, defer_build=True
    )


class SiteSettings(Table):
    """What every `[sites.CODE]` table may hold."""

    serving_keys: ClassVar[frozenset[str]] = frozenset(
        {"name", "timeout_s", "refresh_s", "transport", "in_search_all", "image_hosts"}
    )
    """Settings that do not change what is indexed. A change to any other rebuilds the index."""
    own_tool_keys: ClassVar[frozenset[str]] = frozenset()
    """Settings that only the tools of the site's own server read. A gateway starts without their variables."""

    kind: str = Field(default="", description="The kind of site. Defaults to the table's name.")
    name: str = Field(default="", description="The name that models and people see.")
    timeout_s: float = Field(default=3, gt=0, le=600, description="The deadline of every call to this site.")
    refresh_s: float = Field(
        default=30, ge=0, description="How old the index may be before a call checks the source."
    )
    transport: Literal["memory", "stdio"] = Field(
        default="memory", description="Run the site in the gateway's process, or in a child process."
    )
    in_search_all: bool = Field(
        default=True, description="Whether `search_all` asks this site without being told to."
    )
    timezone: str = Field(
        default="Asia/Shanghai", description="The zone of times that name none: a name, or `+08:00`."
    )
    image_hosts: CommaSeparated[tuple[Annotated[str, AfterValidator(_host)], ...]] = Field(
        default=(), description="Further hosts that the site's pictures may be fetched from."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            _zone(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                "unknown time zone; use a name such as Asia/Shanghai or UTC, or +08:00"
            ) from None
        return name

    @property
    def zone(self) -> tzinfo:
        return _zone(self.timezone)

    def digest(self, *, exclude: frozenset[str] = frozenset()) -> str:
        """A hash of these settings, secrets included, for naming indexes and cache entries."""
        values = self.model_dump(exclude=set(exclude))
        return hashlib.sha256(json.dumps(values, sort_keys=True, default=_reveal).encode()).hexdigest()[:16]


def _zone(name: str) -> tzinfo:
    offset = datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else None
    return offset or ZoneInfo(name)


def _reveal(value: Any) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
