"""Build an item's card: the dict of id, title, summary and other fields that describes the item in a tool's reply.

Every value has a length limit, so that one oversized item cannot crowd the others out of a reply.
"""

from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from typing import Any

from sitehub_core.model.items import Item
from sitehub_core.model.limits import MAX_LINK_CHARS
from sitehub_core.text.dates import to_datetime
from sitehub_core.text.decoding import UNENCODABLE

MAX_SUMMARY_CHARS = 200
MAX_LABEL_CHARS = 120
"""The length limit for a tag or a section name in a reply."""
_MAX_TITLE_CHARS = 300
_MAX_EXTRA_VALUE_CHARS = 300
_MAX_TAGS = 12


def build_card(item: Item, summary: str, zone: tzinfo) -> dict[str, Any]:
    """Return the dict that describes an item in a reply: its id, title, summary, URL, dates, tags and extra fields."""
    card: dict[str, Any] = {
        "id": item.id,
        "title": shorten(one_line(item.title), _MAX_TITLE_CHARS),
        "summary": shorten(summary, MAX_SUMMARY_CHARS),
        "url": bounded_link(item.url or "") or None,
        "updated_at": _format_date(item.updated_at, zone),
    }
    if item.published_at and _local_day(item.published_at, zone) != _local_day(item.updated_at, zone):
        card["published_at"] = _format_date(item.published_at, zone)
    if item.tags:
        card["tags"] = [shorten(one_line(tag), MAX_LABEL_CHARS) for tag in item.tags[:_MAX_TAGS]]
    for key, value in item.extra.items():
        bounded = _bounded_extra_value(key, value)
        if bounded != "":
            card.setdefault(key, bounded)
    return card


def is_link_field(name: str) -> bool:
    """Return whether a card's field holds an address, as `url` and `thumbnail_url` do."""
    return name == "url" or name.endswith("_url")


def card_urls(card: Mapping[str, Any]) -> list[str]:
    """Return every address that a card's item is at: its own, and any other, such as its thumbnail's."""
    return [value for name, value in card.items() if is_link_field(name) and isinstance(value, str)]


def _bounded_extra_value(key: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    if is_link_field(key):
        return bounded_link(value)
    return shorten(encodable(value), _MAX_EXTRA_VALUE_CHARS)


def _format_date(value: date | None, zone: tzinfo) -> str | None:
    if value is None:
        return None
    if isinstance(value, datetime):
        return to_datetime(value, zone).isoformat(timespec="seconds")
    return value.isoformat()


def _local_day(value: date | None, zone: tzinfo) -> date | None:
    if value is None:
        return None
    return to_datetime(value, zone).astimezone(zone).date()


def bounded_link(url: str) -> str:
    """Return a URL, or "" if it is too long for a reply, as a `data:` image is. A shortened URL would not work."""
    if len(url) > MAX_LINK_CHARS:
        return ""
    return encodable(url)


def shorten(text: str, length: int) -> str:
    """Cut a text to at most `length` characters, ending it with `…` if anything was removed."""
    if len(text) <= length:
        return text
    return text[: length - 1].rstrip() + "…"


def encodable(text: str) -> str:
    """Return a text with U+FFFD in place of each character that cannot be encoded, such as a lone surrogate."""
    return UNENCODABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    """Return a text's non-empty lines, stripped and joined by spaces."""
    lines = [line.strip() for line in encodable(text).splitlines()]
    return " ".join([line for line in lines if line])
