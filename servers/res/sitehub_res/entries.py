"""One entry of the index becomes an item."""

import re
import unicodedata
from types import MappingProxyType
from typing import Any
from urllib.parse import unquote

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item
from sitehub_core.sources.folder.screening import screened_value
from sitehub_core.text.dates import parse_date
from sitehub_res.parsing import pick
from sitehub_res.settings import ResSettings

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
_SIZE = re.compile(
    r"(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?(?:e\+?\d\d?)?) ?(?:([kmgt])(i?)b?|b|bytes?|字节)?",
    re.IGNORECASE | re.ASCII,
)
_UNKNOWN = re.compile(r"-+\d*|n/?a|null|none|unknown|未知", re.IGNORECASE)
_MAX_SIZE_CHARS = 40


class DownloadReader:
    """Makes an item of an entry, whatever the index calls its keys."""

    def __init__(self, settings: ResSettings) -> None:
        self._zone = settings.zone
        self._renamed = {field: (key.strip().lower(),) for field, key in settings.fields if key}
        self._keys = {**_USUAL_KEYS, **self._renamed}

    def unused_renames(self, entries: list[Any]) -> list[str]:
        return [
            f"no entry has a value at {key!r}; check `fields.{field}`"
            for field, (key,) in self._renamed.items()
            if entries and not any(pick(entry, key) for entry in entries)
        ]

    def is_entry(self, value: Any) -> bool:
        return isinstance(value, dict) and bool(self._text(value, "name") or self._text(value, "url"))

    def item(self, entry: dict[str, Any]) -> Item:
        """Its `id` is empty unless the entry has its own."""
        url = self._text(entry, "url")
        categories = _labels(self._value(entry, "category"))
        size = show_size(screened_value(self._text(entry, "size")))
        written_date = self._text(entry, "updated_at")
        # Windows PowerShell writes `/Date(milliseconds)/`.
        updated_at = parse_date(written_date.removeprefix("/Date(").removesuffix(")/"), self._zone)
        # No captions: every entry would match a search for "size".
        facts = " · ".join(filter(None, [*categories, screened_value(self._text(entry, "version")), size]))
        description = visible_text(self._text(entry, "description"), "markdown", Rules(), page_url="")
        name = screened_value(self._text(entry, "name")).strip()
        return Item(
            id=self._text(entry, "id"),
            title=" ".join((name or _file_name(url)).split()),
            content="\n\n".join(filter(None, [description.markdown, facts])),
            url=url or None,
            updated_at=updated_at,
            published_at=parse_date(self._text(entry, "published_at"), self._zone),
            tags=_labels(self._value(entry, "tags")),
            categories=categories,
            extra={"size": size} if size else {},
            warnings=(f"{written_date[:40]!r} is not a clear date; write it as 2024-03-05",)
            if written_date and not updated_at
            else (),
            is_screened=True,
        )

    def _value(self, entry: dict[str, Any], field: str) -> Any:
        for key in self._keys[field]:
            if value := pick(entry, key):
                return value
        return None

    def _text(self, entry: dict[str, Any], field: str) -> str:
        return _clean(self._value(entry, field))


def _clean(value: Any) -> str:
    if isinstance(value, list):
        value = "\n".join(line for line in value if isinstance(line, str))
    if not isinstance(value, str):
        return ""
    return _NOT_TEXT.sub("", value).replace("\r\n", "\n").replace("\r", "\n").strip()


def _labels(value: Any) -> tuple[str, ...]:
    listed = re.split("[,，;；]", screened_value(value)) if isinstance(value, str) else value
    labels = listed if isinstance(listed, list) else [listed]
    names = (_clean(label.get("name") if isinstance(label, dict) else label) for label in labels)
    return tuple(dict.fromkeys(filter(None, (screened_value(name).strip() for name in names))))


def _file_name(url: str) -> str:
    return unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2]) or url


def show_size(text: str) -> str:
    """`1572864` and `1.5mb` are both `1.5 MB`. Other text stays as its author wrote it."""
    text = text[:_MAX_SIZE_CHARS]
    found = _SIZE.fullmatch(unicodedata.normalize("NFKC", text))
    if not found:
        return "" if _UNKNOWN.fullmatch(text) else text
    amount = found[1].replace(",", "")
    if found[2]:
        return f"{amount} {found[2].upper()}{found[3].lower()}B"
    return _from_bytes(float(amount))


def _from_bytes(amount: float) -> str:
    units = ["B", "KB", "MB", "GB", "TB"]
    while round(amount, 1) >= 1024 and len(units) > 1:
        amount, units = amount / 1024, units[1:]
    return f"{amount:.1f}".removesuffix(".0") + f" {units[0]}"
