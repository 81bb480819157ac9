"""Converting a record for `get_content`, once for each version however many of its pages are read."""

import threading
from datetime import tzinfo
from typing import NamedTuple

from anyio import from_thread
from cachetools import LRUCache

from sitehub_core.content.visible import screen_item
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import NO_VERSION, Record
from sitehub_core.search.document import Document, prepare

LONG_BYTES = 20_000
"""A shorter record is converted anew for each read, which is quick."""
_MAX_DOCUMENTS = 8
_MAX_CHARS = 4_000_000


class _Conversion(NamedTuple):
    version: str | Item
    """The version that was converted. For a source that gives no versions, the item itself stands for its version."""
    document: Document


def _cache_size(conversion: _Conversion) -> int:
    """Return the share of the cache that a document takes, so that `_MAX_DOCUMENTS` fit and a huge one fits alone."""
    chars = len(conversion.document.content)
    return min(max(chars, _MAX_CHARS // _MAX_DOCUMENTS), _MAX_CHARS)


class ConversionCache:
    """Converts records to documents, and keeps the last few long documents with their versions."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._conversions: LRUCache[str, _Conversion] = LRUCache(_MAX_CHARS, getsizeof=_cache_size)
        self._cache_lock = threading.Lock()
        self._conversion_lock = threading.Lock()

    def get(self, item_id: str, version: str | Item | None) -> Document | None:
        """Return the kept document of an item, if it is of this version."""
        with self._cache_lock:
            conversion = self._conversions.get(item_id)
        if conversion and conversion.version == version:
            return conversion.document
        return None

    def put(self, item_id: str, version: str | Item, document: Document) -> None:
        with self._cache_lock:
            self._conversions[item_id] = _Conversion(version, document)

    def convert(self, record: Record) -> Document | Skipped | None:
        """Convert a record, in a worker thread. None means that the record is a draft.

        Long records are converted one at a time. If the caller gives up, a conversion that has begun is finished and
        kept for the next read, and a conversion that has not begun is dropped.
        """
        if record.size < LONG_BYTES:
            _, item = record.read()
            item = screen_item(item)
            if isinstance(item, Item):
                return prepare(item, self._zone)
            return item
        with self._conversion_lock:
            from_thread.check_cancelled()
            return self.get(record.id, record.version) or self._convert_and_keep(record)

    def _convert_and_keep(self, record: Record) -> Document | Skipped | None:
        read_version, item = record.read()
        item = screen_item(item)
        if not isinstance(item, Item):
            return item
        version: str | Item = item
        if read_version and read_version != NO_VERSION:
            version = read_version
        document = self.get(record.id, version) or prepare(item, self._zone)
        self.put(record.id, version, document)
        return document
