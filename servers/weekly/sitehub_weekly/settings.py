"""The settings of a `weekly` site."""

import re
from string import Formatter
from typing import Self

from pydantic import Field, field_validator, model_validator

from sitehub_core.content.anchors import Generator
from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.sources.folder.settings import MarkdownSettings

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


class WeeklySettings(MarkdownSettings, DraftingSiteSettings):
    """The settings of a newsletter's archive."""

    generator: Generator = Field("plain", description="What builds the site. It decides links and anchors.")
    url_template: str = Field("", description="An issue's link, whole or after `base_url`: `issues/{issue}`.")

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
