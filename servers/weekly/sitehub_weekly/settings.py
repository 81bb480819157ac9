"""The settings of a newsletter."""

import re
from string import Formatter
from typing import ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from sitehub_core.content.anchors import Generator
from sitehub_core.model.settings import Table
from sitehub_core.sources.folder.settings import MarkdownSettings

URL_FIELDS = (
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


class DraftSettings(Table):
    """Where drafts of the next issue go."""

    repo: str = Field(description="The one GitHub repository that drafts go to, as `owner/name`.")
    token: SecretStr = Field(
        description="A token that may write that repository's contents and pull requests."
    )
    folder: str = Field("drafts", description="The folder of the repository in which a draft is made.")
    api_url: str = Field("https://api.github.com", description="GitHub's API, or GitHub Enterprise Server's.")

    @field_validator("repo")
    @classmethod
    def _owner_and_name(cls, repo: str) -> str:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repo, re.ASCII):
            raise ValueError("must be owner/name, such as octocat/weekly")
        return repo

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]+", secret := token.get_secret_value().strip()):
            raise ValueError("must be a GitHub token, with no spaces in it")
        return SecretStr(secret)

    @field_validator("folder")
    @classmethod
    def _inside_the_repository(cls, folder: str) -> str:
        names = [name for name in folder.replace("\\", "/").split("/") if name not in ("", ".")]
        if any(name.startswith(".") for name in names):
            raise ValueError("must be a folder of the repository, such as drafts, and not a dot folder")
        return "/".join(names)

    @field_validator("api_url")
    @classmethod
    def _keeps_the_token_safe(cls, address: str) -> str:
        parts = urlsplit(address)
        local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
        if not (local or (parts.scheme == "https" and parts.hostname)) or parts.username:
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
    def _known_fields(cls, template: str) -> str:
        for _, name, shape, conversion in Formatter().parse(template):
            padded = name in ("issue", "number") and re.fullmatch(r"0\dd?", shape or "")
            if name is not None and (name not in URL_FIELDS or conversion or (shape and not padded)):
                raise ValueError(f"may hold only {', '.join(f'{{{field}}}' for field in URL_FIELDS)}")
        return template

    @model_validator(mode="after")
    def _template_makes_an_address(self) -> Self:
        whole = self.url_template.startswith(("http://", "https://"))
        if self.url_template and not whole and not self.base_url:
            raise ValueError("url_template must start with https://, unless base_url is set")
        return self
