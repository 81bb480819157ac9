"""Converts one entry of a JSON index of downloads into an item."""

import re
import unicodedata
from datetime import date
from types import MappingProxyType
from typing import Any
from urllib.parse import unquote

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item
from sitehub_core.sources.folder.screening import screen_value
from sitehub_core.text.dates import parse_date
from sitehub_res.parsing import value_at
from sitehub_res.settings import ResSettings

# For each field, the keys that indexes usually keep it under, in order of preference.
_USUAL_KEYS = MappingProxyType(
    {
        "id": ("id",),
        "name": ("name", "title", "filename", "file_name", "名称", "标题"),
        "description": ("description", "desc", "summary", "描述", "简介"),
        "url": ("url", "download_url", "downloadurl", "link", "href", "object_key", "oss_key", "key", "链接"),
        "size": ("size", "file_size", "filesize", "大小"),
        "version": ("version", "版本"),
        "category": ("category", "categories", "分类"),
        "tags": ("tags", "tag", "标签"),
        "updated_at": ("updated_at", "updatedat", "updated", "date", "created_at", "更新时间", "日期"),
        "published_at": ("published_at", "publishedat", "created_at", "createdat", "发布时间"),
    }
)
# Colour codes, control characters, and half of an emoji that a script cut in two.
_NOT_TEXT = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_LABEL_SEPARATOR = re.compile("[,，;；]")
_SIZE = re.compile(
    r"(?P<amount>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?(?:e\+?\d\d?)?)"  # 1,024 or 1.5 or 1e6
    r" ?(?:(?P<multiple>[kmgt])(?P<binary>i?)b?|b|bytes?|字节)?",  # M or MB or MiB, or bytes, or no unit
    re.IGNORECASE | re.ASCII,
)
# What indexes write for a size that is not known, such as `-1` or `n/a`.
_UNKNOWN_SIZE = re.compile(r"-+\d*|n/?a|null|none|unknown|未知", re.IGNORECASE)
_SIZE_UNITS = ("B", "KB", "MB", "GB", "TB")
_MAX_SIZE_CHARS = 40


class EntryReader:
    """Converts the entries of a JSON index into items, finding each field under its usual or its configured key."""

    def __init__(self, settings: ResSettings) -> None:
        self._zone = settings.zone
        self._configured_keys = {field: key.strip().lower() for field, key in settings.fields if key}
        self._keys: dict[str, tuple[str, ...]] = dict(_USUAL_KEYS)
        for field, key in self._configured_keys.items():
            self._keys[field] = (key,)

    def check_configured_keys(self, entries: list[Any]) -> list[str]:
        """Return a warning for each key in the `fields` setting at which no entry has a value."""
        if not entries:
            return []
        warnings = []
        for field, key in self._configured_keys.items():
            if not any(value_at(entry, key) for entry in entries):
                warnings.append(f"no entry has a value at {key!r}; check `fields.{field}`")
        return warnings

    def is_entry(self, value: Any) -> bool:
        """Return whether a JSON value is an object with a name or a link, as every download needs."""
        if not isinstance(value, dict):
            return False
        return bool(self._text(value, "name") or self._text(value, "url"))

    def to_item(self, entry: dict[str, Any]) -> Item:
        """Convert an entry to an item. The item's `id` is empty unless the entry has an id of its own."""
        url = self._text(entry, "url")
        name = screen_value(self._text(entry, "name")).strip()
        title = name or _file_name(url)
        description = visible_text(self._text(entry, "description"), "markdown", Rules(), page_url="")
        categories = _read_labels(self._value(entry, "category"))
        version = screen_value(self._text(entry, "version"))
        size = format_size(screen_value(self._text(entry, "size")))
        # No captions: every entry would match a search for "size".
        facts = " · ".join(filter(None, [*categories, version, size]))

        date_text = self._text(entry, "updated_at")
        updated_at = self._parse_update_time(date_text)
        warnings = []
        if date_text and not updated_at:
            warnings.append(f"{date_text[:40]!r} is not a clear date; write it as 2024-03-05")
        extra = {"size": size} if size else {}

        return Item(
            id=self._text(entry, "id"),
            title=" ".join(title.split()),
            content="\n\n".join(filter(None, [description.markdown, facts])),
            url=url or None,
            updated_at=updated_at,
            published_at=parse_date(self._text(entry, "published_at"), self._zone),
            tags=_read_labels(self._value(entry, "tags")),
            categories=categories,
            extra=extra,
            warnings=tuple(warnings),
            is_screened=True,
        )

    def _parse_update_time(self, text: str) -> date | None:
        # Windows PowerShell writes `/Date(milliseconds)/`.
        return parse_date(text.removeprefix("/Date(").removesuffix(")/"), self._zone)

    def _value(self, entry: dict[str, Any], field: str) -> Any:
        """Return the value of one field, such as `name`, from an entry of the JSON index, or None if it has none.

        A field may be stored under several keys. They are tried in order, and the first non-empty value is returned.
        """
        for key in self._keys[field]:
            value = value_at(entry, key)
            if value:
                return value
        return None

    def _text(self, entry: dict[str, Any], field: str) -> str:
        return _clean_text(self._value(entry, field))


def _clean_text(value: Any) -> str:
    """Return a JSON string, or a list of lines, as text without control characters. Any other value gives ""."""
    if isinstance(value, list):
        value = "\n".join(line for line in value if isinstance(line, str))
    if not isinstance(value, str):
        return ""
    text = _NOT_TEXT.sub("", value)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _read_labels(value: Any) -> tuple[str, ...]:
    """Return the distinct tags or categories in a JSON value: text with commas, a list, or objects with a `name`."""
    labels: list[Any]
    if isinstance(value, str):
        labels = _LABEL_SEPARATOR.split(screen_value(value))
    elif isinstance(value, list):
        labels = value
    else:
        labels = [value]

    names = []
    for label in labels:
        written_name = label.get("name") if isinstance(label, dict) else label
        name = screen_value(_clean_text(written_name)).strip()
        if name:
            names.append(name)
    return tuple(dict.fromkeys(names))


def _file_name(url: str) -> str:
    """Return the decoded last part of a URL's path, or the whole URL if that part is empty."""
    path, _, _query = url.partition("?")
    _, _, name = path.rstrip("/").rpartition("/")
    return unquote(name) or url


def format_size(text: str) -> str:
    """Return a file size in a standard form: `1572864` and `1.5mb` both give `1.5 MB`.

    A word for "unknown" gives "". Other text stays as its author wrote it.
    """
    text = text[:_MAX_SIZE_CHARS]
    size = _SIZE.fullmatch(unicodedata.normalize("NFKC", text))
    if not size:
        return "" if _UNKNOWN_SIZE.fullmatch(text) else text
    amount = size["amount"].replace(",", "")
    if size["multiple"]:
        return f"{amount} {size['multiple'].upper()}{size['binary'].lower()}B"
    return _format_byte_count(float(amount))


def _format_byte_count(amount: float) -> str:
    """Return a number of bytes in the largest unit that fits, to one decimal place. 1 KB is 1,024 bytes."""
    unit = _SIZE_UNITS[0]
    for larger_unit in _SIZE_UNITS[1:]:
        if round(amount, 1) < 1024:
            break
        amount /= 1024
        unit = larger_unit
    number = f"{amount:.1f}".removesuffix(".0")
    return f"{number} {unit}"
