"""The `drafts` table of a site, which says where the site's drafts go."""

import re
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.model.settings import LocalPath, SiteSettings, Table, is_web_address
from sitehub_core.sources.hosts import is_loopback

TargetName = Literal["folder", "github", "gitea", "wordpress", "typecho"]

SECRET_KEYS = ("token", "password")


class _Keys(NamedTuple):
    """The settings that one target needs, and those that it may have."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_KEYS_BY_TARGET = {
    "folder": _Keys((), ("path",)),
    "github": _Keys(("repo", "token"), ("folder", "api_url")),
    "gitea": _Keys(("repo", "token", "api_url"), ("folder",)),
    "wordpress": _Keys(("url", "user", "password")),
    "typecho": _Keys(("url", "user", "password")),
}
# `owner/name`, where the name is not `.` or `..`.
_REPOSITORY_NAME = re.compile(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
# Printable ASCII with no spaces, which is safe in an HTTP header.
_TOKEN = re.compile(r"[!-~]+")


class DraftSettings(Table):
    """Where a site's drafts go, and the account that may put them there."""

    to: TargetName = Field(default="folder", description="Where drafts go. It is `github` if `repo` is set.")
    path: LocalPath | None = Field(
        default=None, description="The folder. Default: `drafts/CODE` beside `hub.toml`."
    )
    repo: str = Field(default="", description="The one repository that drafts go to, as `owner/name`.")
    token: SecretStr = Field(
        default=SecretStr(""),
        description="A token that may write that repository's contents and pull requests.",
    )
    folder: str = Field(
        default="drafts", description="The folder of the repository in which a draft is made."
    )
    api_url: str = Field(
        default="https://api.github.com", description="The API of GitHub, GitHub Enterprise Server or Gitea."
    )
    url: str = Field(default="", description="The address of the WordPress or Typecho site.")
    user: str = Field(default="", description="An account that can write drafts, and cannot publish.")
    password: SecretStr = Field(
        default=SecretStr(""), description="WordPress's application password, or Typecho's login password."
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys_fit_target(cls, table: Any) -> Any:
        """Fill in `to`, and refuse a table that lacks one of that target's settings or has another target's."""
        if not isinstance(table, dict) or not table.keys() <= cls.model_fields.keys():
            return table  # pydantic names the unknown key.
        default_target = "github" if "repo" in table or "token" in table else "folder"
        target = str(table.get("to", default_target)).strip().lower()
        keys = _KEYS_BY_TARGET.get(target)
        if keys is None:
            return table

        for key in sorted(table.keys() - {"to", *keys.required, *keys.optional}):
            owners = [name for name, each in _KEYS_BY_TARGET.items() if key in each.required + each.optional]
            raise ValueError(f"`{key}` is not for {target}; remove it, or set `to` to {' or '.join(owners)}")
        for key in keys.required:
            if key not in table:
                raise ValueError(f"`{key}` is required for {target}; add it")
        return {**table, "to": target}

    @field_validator("path", mode="before")
    @classmethod
    def _refuse_blank_path(cls, path: object) -> object:
        if isinstance(path, str) and not path.strip():
            raise ValueError("is empty; write the folder's path, or remove the setting")
        return path

    @field_validator("repo")
    @classmethod
    def _check_repo(cls, repo: str) -> str:
        if not _REPOSITORY_NAME.fullmatch(repo):
            raise ValueError("must be owner/name, such as octocat/weekly")
        return repo

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr) -> SecretStr:
        secret = token.get_secret_value().strip()
        if not _TOKEN.fullmatch(secret):
            raise ValueError("must be an access token, with no spaces in it")
        return SecretStr(secret)

    @field_validator("user", "password")
    @classmethod
    def _check_login(cls, value: str | SecretStr) -> str | SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not text.strip() or not text.isprintable():
            raise ValueError("must be text on one line, and not empty")
        return value

    @field_validator("folder")
    @classmethod
    def _normalise_folder(cls, folder: str) -> str:
        names = [name for name in folder.replace("\\", "/").split("/") if name not in ("", ".")]
        if any(name.startswith(".") for name in names):
            raise ValueError("must be a folder of the repository, such as drafts, and not a dot folder")
        return "/".join(names)

    @field_validator("api_url", "url")
    @classmethod
    def _check_address_keeps_secret(cls, address: str, info: ValidationInfo) -> str:
        address = address.strip()
        secret_name = "token" if info.field_name == "api_url" else "password"
        if not is_web_address(address) or not _is_private_channel(address):
            raise ValueError(f"must be an https:// address, since the {secret_name} is sent to it")
        if "@" in urlsplit(address).netloc or "?" in address or "#" in address:
            raise ValueError("must be a plain address, with no login, ? or # in it")
        return address.rstrip("/")


def lacks_secret(table: object) -> bool:
    """Return whether an unvalidated `drafts` table names a server, but not the token or the password for it."""
    if not isinstance(table, dict):
        return False
    names_server = "repo" in table or table.get("to", "folder") != "folder"
    return names_server and table.keys().isdisjoint(SECRET_KEYS)


def _is_private_channel(address: str) -> bool:
    """Return whether nobody on the network can read a request to an address. Loopback is never proxied."""
    parts = urlsplit(address)
    return parts.scheme == "https" or is_loopback(parts.hostname or "")


class DraftingSiteSettings(SiteSettings):
    """The settings of a site for which an assistant can draft."""

    own_tool_keys: ClassVar[frozenset[str]] = frozenset({"drafts"})

    drafts: DraftSettings | None = Field(default=None, description="Where the site's drafts go.")
