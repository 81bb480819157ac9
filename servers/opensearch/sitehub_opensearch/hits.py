"""Conversion of the documents that a search of the cluster returns into items."""

from collections.abc import Iterator
from datetime import date, datetime

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.sources.storage.links import join_base_url
from sitehub_core.text.dates import parse_date, to_datetime
from sitehub_core.text.decoding import normalise_text
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.field_types import MAX_TIME, MIN_TIME, FieldTypes
from sitehub_opensearch.settings import OpenSearchSettings


def item_field_options(types: FieldTypes) -> Json:
    """Return the search options that make the cluster send every field that an item is made from."""
    date_fields = filter(types.is_date, types.time_fields(published_first=False))
    return {
        "_source": list(types.fields.by_setting.values()),
        # Dates come as the cluster parsed them, whatever their format, so that they agree with its filters.
        "docvalue_fields": [{"field": name, "format": "strict_date_time"} for name in date_fields],
    }


class ClusterHit:
    """One document in the cluster's response to a search."""

    def __init__(self, raw: Json, types: FieldTypes, settings: OpenSearchSettings) -> None:
        self._raw = raw
        self._settings = settings
        self.document_id: str = raw["_id"]
        self.qualified_id = f"{raw['_index']}/{raw['_id']}"
        # Two indices may use the same `_id`.
        self.item_id = self.qualified_id if types.index_count > 1 else self.document_id

    def to_item(self) -> Item | Skipped:
        """Convert the document to an item, without its hidden text. This blocks, so call it in a thread."""
        fields = self._settings.fields
        body = "\n\n".join(self._texts(fields.content))
        if len(body.encode()) > MAX_DOCUMENT_BYTES:
            return Skipped(self.item_id, DOCUMENT_TOO_LARGE)
        url = join_base_url(self._settings.base_url, self.first_text(fields.url))
        tags = [tag.strip() for tag in self._texts(fields.tags)]
        body_format = self._settings.body_format
        rules = self._settings.rules
        content = visible_text(body, body_format, rules, url)
        summary = visible_text(self.first_text(fields.summary), body_format, rules, excerpt_of=body)
        return Item(
            self.item_id,
            " ".join(self.first_text(fields.title).split()),
            content.markdown,
            plain_text(summary.markdown),
            url=url or None,
            updated_at=self.time(fields.updated_at),
            tags=tuple(dict.fromkeys(filter(None, tags))),
            published_at=self.time(fields.published_at),
            withheld=tuple(content.withheld),
            is_screened=True,
        )

    def time(self, name: str) -> date | None:
        """Return the date or time in the named field, in the site's time zone, or None if it has none."""
        zone = self._settings.zone
        time = parse_date(self.first_text(name), zone)
        # The cluster would turn a bare day into midnight in UTC, so a day is kept as it was written.
        is_bare_day = time is not None and not isinstance(time, datetime)
        indexed_values = self._raw.get("fields", {}).get(name)
        if indexed_values and not is_bare_day:
            time = parse_date(indexed_values[0], zone)
        if not time or not MIN_TIME <= to_datetime(time, zone) < MAX_TIME:
            return None
        if isinstance(time, datetime):
            return time.astimezone(zone)
        return time

    def first_text(self, name: str) -> str:
        """Return the first value of the named field as text, or "" if the document has none."""
        return next(self._texts(name), "").strip()

    def _texts(self, name: str) -> Iterator[str]:
        """Yield each value of the named field as text."""
        if not name:
            return
        document = {**self._raw.get("_source", {}), "_id": self.document_id}
        for value in _values_at(document, name):
            # JSON can spell half of a surrogate pair, which no reply could carry.
            text = str(value).encode(errors="replace").decode()
            yield normalise_text(text)


def _values_at(node: object, path: str) -> Iterator[object]:
    """Yield the values at a dotted path in a JSON document.

    Any field on the way may hold a list, and `a.b` may be one key or two.
    """
    if isinstance(node, list):
        for element in node:
            yield from _values_at(element, path)
    elif isinstance(node, dict):
        for key, value in node.items():
            if path == key:
                yield from _values_at(value, "")
            elif path.startswith(f"{key}."):
                yield from _values_at(value, path.removeprefix(f"{key}."))
    elif node is not None and not path:
        yield node
