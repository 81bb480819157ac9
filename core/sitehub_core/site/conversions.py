"""Converting a source's record to a document for `get_content`, with a cache so that paging converts it only once."""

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
"""The size from which a record's converted document is cached. Smaller records are quick to convert on every read."""
_MAX_DOCUMENTS = 8
_MAX_CHARS = 4_000_000


class _Conversion(NamedTuple):
    version: str | Item
    """The version that was converted. For a source that gives no versions, the item itself stands for its version."""
    document: Document


def _cache_size(conversion: _Conversion) -> int:
    """Return a document's weight in the LRU cache: its length in characters, clamped at both ends.

    The minimum limits the cache to `_MAX_DOCUMENTS` documents. The maximum lets a huge document still fit, alone.
    """
    chars = len(conversion.document.content)
    return min(max(chars, _MAX_CHARS // _MAX_DOCUMENTS), _MAX_CHARS)


class ConversionCache:
    """Converts a source's records to documents, and caches the last few long documents by id and version."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._conversions: LRUCache[str, _Conversion] = LRUCache(_MAX_CHARS, getsizeof=_cache_size)
        self._cache_lock = threading.Lock()
        self._conversion_lock = threading.Lock()

    def get(self, item_id: str, version: str | Item | None) -> Document | None:
        """Return an item's cached document, or None if the cache does not have this version of it."""
        with self._cache_lock:
            conversion = self._conversions.get(item_id)
        if conversion and conversion.version == version:
            return conversion.document
        return None

    def put(self, item_id: str, version: str | Item, document: Document) -> None:
        with self._cache_lock:
            self._conversions[item_id] = _Conversion(version, document)

    def convert(self, record: Record) -> Document | Skipped | None:
        """Convert a record to a document, or return None if it is a draft. Call this in a worker thread.

        Long records are converted one at a time. If the caller is cancelled, a conversion that has begun is finished
        and cached for the next read, and one that is still waiting is dropped.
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
