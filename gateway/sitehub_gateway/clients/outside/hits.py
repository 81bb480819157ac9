"""Converting an outside server's hits (its raw JSON search results) to the gateway's own search results.

Each hit first becomes an `Item`, and the items are filtered and sorted.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from sitehub_core.content.visible import screen_item
from sitehub_core.model.errors import RequestError
from sitehub_core.model.items import Item
from sitehub_core.model.requests import SearchRequest, parse_since, parse_until
from sitehub_core.search.document import prepare
from sitehub_core.search.query import Query
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_core.search.summaries import build_result
from sitehub_core.text.dates import parse_date, to_datetime
from sitehub_core.text.folding import fold
from sitehub_gateway.clients.outside.json_values import text_of, value_at
from sitehub_gateway.config.outside import FieldPaths

_MAX_ID_CHARS = 1000
_MAX_TITLE_CHARS = 1000
_MAX_URL_CHARS = 2000
_MAX_SUMMARY_CHARS = 10_000
_MAX_TAG_LIST_CHARS = 10_000
_MAX_TAGS = 50
_TAG_SEPARATOR = re.compile(r"[,，\n]")


def id_of(hit: Any, fields: FieldPaths) -> str:
    """Return a hit's id as text, or "" if the hit has no id that could be passed back to `get_content`."""
    value = value_at(hit, fields.id)
    if type(value) not in (str, int, float):
        return ""
    item_id = text_of(value).strip()
    return item_id if len(item_id) <= _MAX_ID_CHARS else ""


def fill_from_hit(item: Item, hit: Any, fields: FieldPaths, zone: tzinfo) -> Item:
    """Return a copy of `item` in which an empty title, summary, url, date or tag list is filled in from `hit`."""

    def text_at(path: str) -> str:
        return text_of(value_at(hit, path))

    return replace(
        item,
        title=item.title or text_at(fields.title)[:_MAX_TITLE_CHARS].strip(),
        summary=item.summary or text_at(fields.summary)[:_MAX_SUMMARY_CHARS],
        url=item.url or _usable_url(value_at(hit, fields.url)),
        updated_at=item.updated_at or parse_date(text_at(fields.updated_at), zone),
        tags=item.tags or _split_tags(text_at(fields.tags)),
    )


def _usable_url(value: Any) -> str | None:
    if not isinstance(value, str) or len(value) > _MAX_URL_CHARS:
        return None
    return text_of(value).strip() or None


def _split_tags(text: str) -> tuple[str, ...]:
    parts = _TAG_SEPARATOR.split(text[:_MAX_TAG_LIST_CHARS])
    tags = [part.strip() for part in parts if part.strip()]
    return tuple(tags[:_MAX_TAGS])


def filter_and_sort(
    items: Sequence[Item], request: SearchRequest, fields: FieldPaths, zone: tzinfo
) -> list[Item]:
    """Apply a request's `tag`, `since`, `until` and `sort`. Raises `RequestError` if the hits lack a needed field."""
    kept = list(items)
    if request.tag:
        _require_field("tags", "tag", items, fields)
        tag = fold(request.tag)
        kept = [item for item in kept if tag in map(fold, item.tags)]

    since = parse_since(request.since, zone)
    if since:
        _require_field("updated_at", "since", items, fields)
        kept = [item for item in kept if _timestamp(item, zone) >= since.timestamp()]

    until = parse_until(request.until, zone)
    if until:
        _require_field("updated_at", "until", items, fields)
        dated = [item for item in kept if item.updated_at]
        kept = [item for item in dated if _timestamp(item, zone) < until.timestamp()]

    if request.by_date:
        _require_field("updated_at", "sort", items, fields)
        kept.sort(key=lambda item: _timestamp(item, zone), reverse=not request.oldest_first)
        kept.sort(key=lambda item: not item.updated_at)  # Undated items go last in either order.
    return kept


def _require_field(field: str, argument: str, items: Sequence[Item], fields: FieldPaths) -> None:
    """Raise `RequestError` if a search argument, such as `since`, needs a field that the server's hits lack.

    The field counts as lacking if no item has it and `search.fields` gives no path for it.
    """
    if not items or field in fields.model_fields_set:
        return
    if not any(getattr(item, field) for item in items):
        raise RequestError(
            f"this site's hits have no {field}, so {argument} cannot be applied; leave it out, "
            f"or set search.fields.{field}"
        )


def _timestamp(item: Item, zone: tzinfo) -> float:
    if not item.updated_at:
        return -math.inf
    return to_datetime(item.updated_at, zone).timestamp()


def search_result(item: Item, query: Query, zone: tzinfo) -> dict[str, Any]:
    """Return an item as a search result, with its summary cut down to the part that best matches `query`."""
    titled = replace(item, title=item.title or item.id)
    document = prepare(screen_item(titled), zone)
    scorer = Scorer(query, TermStatistics(0, {}))
    result = build_result(scorer.scan(document.searchable), document.readable, scorer)
    # Words that seem to be missing may be in text that the hit does not show.
    return {key: value for key, value in result.items() if key not in ("partial", "missing")}
