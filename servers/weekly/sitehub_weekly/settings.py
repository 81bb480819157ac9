"""The settings of a `weekly` site, and of the tool that drafts its next issue."""

import re
from string import Formatter
from typing import ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from sitehub_core.content.anchors import Generator
from sitehub_core.model.settings import Table
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.hosts import is_loopback

_URL_FIELDS = (
    "base_url",
    "path",
    "file",
    "stem",
    "name",
    "slug",
    "issue",
    "number",
    "date",
    "year",
    "month",
    "day",
)
_NUMBER_FIELDS = ("issue", "number")
# The format of a number with leading zeros, as in `{issue:03}`.
_ZERO_PADDING = re.compile(r"0\dd?")
# `owner/name`, where the name is not `.` or `..`.
_REPOSITORY_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)
# Printable ASCII with no spaces, which is safe in an HTTP header.
_TOKEN = re.compile(r"[!-~]+")


class DraftSettings(Table):
    """The GitHub repository and folder to which drafts of a newsletter's next issue go, and the token for it."""

    repo: str = Field(description="The one GitHub repository that drafts go to, as `owner/name`.")
    token: SecretStr = Field(
        description="A token that may write that repository's contents and pull requests."
    )
    folder: str = Field("drafts", description="The folder of the repository in which a draft is made.")
    api_url: str = Field("https://api.github.com", description="GitHub's API, or GitHub Enterprise Server's.")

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
            raise ValueError("must be a GitHub token, with no spaces in it")
        return SecretStr(secret)

    @field_validator("folder")
    @classmethod
    def _normalise_folder(cls, folder: str) -> str:
        names = [name for name in folder.replace("\\", "/").split("/") if name not in ("", ".")]
        if any(name.startswith(".") for name in names):
            raise ValueError("must be a folder of the repository, such as drafts, and not a dot folder")
        return "/".join(names)

    @field_validator("api_url")
    @classmethod
    def _check_api_url(cls, address: str) -> str:
        parts = urlsplit(address)
        is_https = parts.scheme == "https" and parts.hostname
        is_local_http = parts.scheme == "http" and is_loopback(parts.hostname or "")
        keeps_token_private = is_https or is_local_http
        if not keeps_token_private or parts.username:
            raise ValueError("must be an https:// address, since the token is sent to it")
        return address.rstrip("/")


class WeeklySettings(MarkdownSettings):
    """The settings of a newsletter's archive."""

    own_tool_keys: ClassVar[frozenset[str]] = frozenset({"drafts"})
    serving_keys: ClassVar[frozenset[str]] = MarkdownSettings.serving_keys | own_tool_keys

    generator: Generator = Field("plain", description="What builds the site. It decides links and anchors.")
    url_template: str = Field("", description="An issue's link, whole or after `base_url`: `issues/{issue}`.")
    drafts: DraftSettings | None = Field(None, description="Turns on `create_weekly_draft`.")

    @field_validator("url_template")
    @classmethod
    def _check_template_fields(cls, template: str) -> str:
        for _, name, format_spec, conversion in Formatter().parse(template):
            if name is None:  # This part of the template is literal text.
                continue
            if conversion or not _is_allowed_field(name, format_spec):
                allowed = ", ".join("{" + field + "}" for field in _URL_FIELDS)
                raise ValueError(f"may hold only {allowed}")
        return template

    @model_validator(mode="after")
    def _check_template_has_host(self) -> Self:
        is_absolute = self.url_template.startswith(("http://", "https://"))
        if self.url_template and not is_absolute and not self.base_url:
            raise ValueError("url_template must start with https://, unless base_url is set")
        return self


def _is_allowed_field(name: str, format_spec: str | None) -> bool:
    """Return whether `url_template` may hold a field. The only format allowed is zero padding of the issue's number."""
    if format_spec:
        return name in _NUMBER_FIELDS and bool(_ZERO_PADDING.fullmatch(format_spec))
    return name in _URL_FIELDS
