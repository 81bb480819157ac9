"""An item's reply keys, each bounded, so that one odd row cannot crowd the others out of a reply."""

from datetime import date, datetime, tzinfo
from typing import Any

from sitehub_core.model.items import Item
from sitehub_core.model.limits import MAX_LINK_CHARS
from sitehub_core.text.dates import moment
from sitehub_core.text.decoding import UNENCODABLE

SUMMARY_CHARS = 200
LONGEST_NAME = 120
_LONGEST_TITLE, _MOST_TAGS = 300, 12


def card_of(item: Item, summary: str, zone: tzinfo) -> dict[str, Any]:
    updated_at, published_at = _written(item.updated_at, zone), _written(item.published_at, zone)
    card: dict[str, Any] = {
        "id": item.id,
        "title": shorten(one_line(item.title), _LONGEST_TITLE),
        "summary": shorten(summary, SUMMARY_CHARS),
        "url": bounded_link(item.url or "") or None,
        "updated_at": updated_at,
    }
    if published_at and _day(item.published_at, zone) != _day(item.updated_at, zone):
        card["published_at"] = published_at
    if item.tags:
        card["tags"] = [shorten(one_line(tag), LONGEST_NAME) for tag in item.tags[:_MOST_TAGS]]
    for key, value in item.extra.items():
        if isinstance(value, str):
            value = bounded_link(value) if key.endswith("_url") else shorten(encodable(value), _LONGEST_TITLE)
        if value != "":
            card.setdefault(key, value)
    return card


def _written(value: date | None, zone: tzinfo) -> str | None:
    if isinstance(value, datetime):
        return moment(value, zone).isoformat(timespec="seconds")
    return value.isoformat() if value else None


def _day(value: date | None, zone: tzinfo) -> date | None:
    return moment(value, zone).astimezone(zone).date() if value else None


def bounded_link(url: str) -> str:
    """A link cannot be cut, so one that is too long, such as a `data:` image, is left out."""
    return encodable(url) if len(url) <= MAX_LINK_CHARS else ""


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def encodable(text: str) -> str:
    return UNENCODABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, encodable(text).splitlines())))
