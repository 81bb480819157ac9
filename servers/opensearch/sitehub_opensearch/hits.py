"""From a search hit to an item."""

from collections.abc import Iterator
from datetime import date, datetime

from sitehub_core.content.reader import plain_text
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.sources.storage.links import under_base
from sitehub_core.text.dates import moment, parse_date
from sitehub_core.text.decoding import normalised
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.schema import EARLIEST, LATEST, Schema
from sitehub_opensearch.settings import OpenSearchSettings


def fetched_fields(schema: Schema) -> Json:
    """The options of a search whose hits are to become items."""
    dates = [name for name in schema.times(published_first=False) if schema.is_date(name)]
    return {
        "_source": list(schema.fields.named.values()),
        # As the cluster read them, whatever their format, so that they agree with its filters.
        "docvalue_fields": [{"field": name, "format": "strict_date_time"} for name in dates],
    }


class Hit:
    """One document, as a search gave it."""

    def __init__(self, raw: Json, schema: Schema, settings: OpenSearchSettings) -> None:
        self._raw, self._settings = raw, settings
        self.bare_id: str = raw["_id"]
        self.full_id = f"{raw['_index']}/{raw['_id']}"
        # Two indices may use the same `_id`.
        self.id = self.full_id if schema.index_count > 1 else self.bare_id

    def item(self) -> Item | Skipped:
        """It blocks."""
        fields = self._settings.fields
        body = "\n\n".join(self._texts(fields.content))
        if len(body.encode()) > MAX_DOCUMENT_BYTES:
            return Skipped(self.id, DOCUMENT_TOO_LARGE)
        url = under_base(self._settings.base_url, self._first(fields.url))
        tags = (tag.strip() for tag in self._texts(fields.tags))
        written_in, rules = self._settings.body_format, self._settings.rules
        content = visible_text(body, written_in, rules, url)
        summary = visible_text(self._first(fields.summary), written_in, rules, excerpt_of=body)
        return Item(
            self.id,
            " ".join(self._first(fields.title).split()),
            content.markdown,
            plain_text(summary.markdown),
            url or None,
            self.time(fields.updated_at),
            tuple(dict.fromkeys(filter(None, tags))),
            published_at=self.time(fields.published_at),
            withheld=tuple(content.withheld),
            is_screened=True,
        )

    def time(self, name: str) -> date | None:
        zone = self._settings.zone
        written = parse_date(self._first(name), zone)
        is_a_day = written is not None and not isinstance(written, datetime)
        indexed = self._raw.get("fields", {}).get(name)
        found = parse_date(indexed[0], zone) if indexed and not is_a_day else written
        if not (found and EARLIEST <= moment(found, zone) < LATEST):
            return None
        return found.astimezone(zone) if isinstance(found, datetime) else found

    def _first(self, name: str) -> str:
        return next(self._texts(name), "").strip()

    def _texts(self, name: str) -> Iterator[str]:
        document = {**self._raw.get("_source", {}), "_id": self.bare_id}
        for value in _values(document, name) if name else ():
            # JSON can spell half of a surrogate pair, which no reply could carry.
            yield normalised(str(value).encode(errors="replace").decode())


def _values(node: object, path: str) -> Iterator[object]:
    """Any field may hold a list, and `a.b` may be one key or two."""
    if isinstance(node, list):
        for each in node:
            yield from _values(each, path)
    elif isinstance(node, dict):
        for key, value in node.items():
            if path == key or path.startswith(f"{key}."):
                yield from _values(value, path[len(key) + 1 :])
    elif node is not None and not path:
        yield node
