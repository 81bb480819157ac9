"""The settings that every site has. Each kind of site (blog, forum and so on) adds its own in a subclass."""

import hashlib
import json
import os
import re
from datetime import datetime, timedelta, timezone, tzinfo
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

_JSON_LIST_START = re.compile(r'\s*\[\s*["\]]')
# A host with an optional port: `cdn.example.com`, `*.example.com:8080` or `[::1]`.
_HOST_PATTERN = re.compile(r"(?:(?:\*\.)?[\w.-]+|\[[\da-f:.]+\])(?::\d+)?")


def is_web_address(text: str) -> bool:
    """Return whether a string is an http or https URL with a host and a valid port."""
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
"""The type of a setting that holds a site's http or https URL, or is empty."""


def resolve_path(path: str | Path, info: ValidationInfo) -> Path:
    """Make a path absolute, taking a relative path to start at the config file's folder.

    The working directory is not reliable, because an MCP client may start the hub in any folder.
    """
    base: Path = (info.context or {}).get("base_dir") or Path.cwd()
    # Links are left in the path: a deployment may point `current` at another folder at any time.
    return Path(os.path.abspath(base / Path(path).expanduser()))


LocalPath = Annotated[Path, AfterValidator(resolve_path)]
"""The type of a setting that names a file or folder. Validation makes the path absolute."""


def _split_commas(value: object) -> object:
    """Read a list that an environment variable gives as `a,b` or as JSON."""
    if not isinstance(value, str):
        return value
    if _JSON_LIST_START.match(value):
        return json.loads(value)
    return comma_list(value)


def comma_list(text: str) -> list[str]:
    """Split a text at ASCII and Chinese commas, dropping empty parts."""
    return [part.strip() for part in text.replace("，", ",").split(",") if part.strip()]


_T = TypeVar("_T")
CommaSeparated = Annotated[_T, NoDecode, BeforeValidator(_split_commas)]
"""The type of a list setting that may also be given as one string, either comma-separated or JSON."""


def _host(entry: str) -> str:
    """Return the host, with any port, of one value in the `image_hosts` setting. The value may be a whole URL."""
    address = entry.strip()
    if "://" not in address:
        address = f"https://{address}"
    host = ""
    if is_web_address(address):
        host = urlsplit(address).netloc.lower()
    if not _HOST_PATTERN.fullmatch(host):
        raise ValueError("must be a host, such as cdn.example.com or *.example.com")
    return host


class Table(BaseModel):
    """The base class for a TOML table in the config file. Unknown keys are errors, and errors never quote a value."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True, defer_build=True
    )


class SiteSettings(Table):
    """The settings that any site may have in its `[sites.CODE]` table of the config file, whatever its kind."""

    serving_keys: ClassVar[frozenset[str]] = frozenset(
        {"name", "timeout_s", "refresh_s", "transport", "in_search_all", "image_hosts"}
    )
    """Settings that do not change what is indexed. A change to any other rebuilds the index."""
    own_tool_keys: ClassVar[frozenset[str]] = frozenset()
    """The settings that are used only for drafting, or by the extra tools of a site's own server (`add_own_tools`).

    A gateway does not offer those tools, so it starts even if these settings refer to unset environment variables.
    """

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
        default="Asia/Shanghai",
        description="The time zone of dates that have no offset: a name, or `+08:00`.",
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
        """Return a hash of these settings, secrets included, for naming indexes and cache entries.

        The `own_tool_keys` are left out, since a gateway may run without them.
        """
        values = self.model_dump(exclude=set(exclude | self.own_tool_keys))
        text = json.dumps(values, sort_keys=True, default=_reveal)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _zone(name: str) -> tzinfo:
    if name.startswith(("+", "-")):
        return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta())
    return ZoneInfo(name)


def _reveal(value: Any) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
