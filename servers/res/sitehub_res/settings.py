"""The settings of a `res` site, which serves a JSON index of downloads."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from sitehub_core.model.settings import CommaSeparated, SiteSettings, Table, is_web_address, resolve_path
from sitehub_core.sources.storage import StorageSettings
from sitehub_core.text.decoding import Encoding


class FieldNames(Table):
    """The key under which a JSON index keeps each field of a download. `file.url` names a key in a nested object."""

    id: str = Field(default="", description="The key of an id that never changes.")
    name: str = Field(default="", description="The key of the title.")
    description: str = Field(default="", description="The key of the description, in plain text or Markdown.")
    url: str = Field(default="", description="The key of the link, or of the object key.")
    size: str = Field(default="", description="The key of the size: bytes, or text such as `1.5 MB`.")
    version: str = Field(default="", description="The key of the version.")
    category: str = Field(default="", description="The key of the category, or of a list of them.")
    tags: str = Field(default="", description="The key of the tags: a list, or text with commas.")
    updated_at: str = Field(default="", description="The key of the date.")
    published_at: str = Field(default="", description="The key of the date on which it first appeared.")


class ResSettings(SiteSettings):
    """The settings of a downloads site: where its JSON index is, and how to read it."""

    # The index holds object keys, so a new secret or CDN needs no rebuild.
    serving_keys: ClassVar[frozenset[str]] = SiteSettings.serving_keys | {"storage"}

    path: Path | SecretStr = Field(description="The JSON index: a file, or an https:// address.")
    items: str = Field(
        default="", description="Where the list is in a wrapping object, such as `data.files`."
    )
    fields: FieldNames = Field(
        default_factory=FieldNames, description="The index's own names for an entry's keys."
    )
    public_statuses: CommaSeparated[tuple[str, ...]] = Field(
        default=(),
        description="Further values of an entry's `status` or `visibility` that mean it is public.",
    )
    encoding: Encoding = Field(default="", description="Its encoding if not Unicode, such as `windows-1252`.")
    storage: StorageSettings | None = Field(default=None, description="How object keys become links.")

    @field_validator("path", mode="before")
    @classmethod
    def _parse_path(cls, value: Any, info: ValidationInfo) -> Path | SecretStr:
        """Return the `path` setting as a `Path` if it names a file, and as a secret if it is a URL."""
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        text = str(value).strip()
        if not isinstance(value, str | Path) or not text:
            raise ValueError("must name the JSON index: a file, or an https:// address")
        if "://" not in text:
            return resolve_path(text, info)
        if not is_web_address(text):
            raise ValueError("must be a file's path, or a whole https:// or http:// address")
        # An address may hold a password or a token.
        return SecretStr(text)
