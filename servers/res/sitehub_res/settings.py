"""The settings of a downloads site."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from sitehub_core.model.settings import CommaSeparated, SiteSettings, Table, is_web_address, resolve_path
from sitehub_core.sources.storage import StorageSettings
from sitehub_core.text.decoding import Encoding


class FieldNames(Table):
    """The index's own name for each of an entry's keys. A dot leads into a nested object."""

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
    """The settings of a downloads site."""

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
    def _file_or_address(cls, value: Any, info: ValidationInfo) -> Path | SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not isinstance(text, str | Path) or not (text := str(text).strip()):
            raise ValueError("must name the JSON index: a file, or an https:// address")
        if "://" not in text:
            return resolve_path(text, info)
        if not is_web_address(text):
            raise ValueError("must be a file's path, or a whole https:// or http:// address")
        # An address may hold a password or a token.
        return SecretStr(text)
