"""Converting an item once for each of its versions, however many pages of it are read."""

import threading
from datetime import tzinfo

from anyio import from_thread

from sitehub_core.content.visible import screened
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import NO_VERSION, Record
from sitehub_core.search.document import Document, prepare

LONG_BYTES = 20_000
_MOST_ITEMS, _MOST_CHARS = 8, 4_000_000


class RecentDocuments:
    """The last few long items that were read. An entry is used only for the version that the source has now."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._documents: dict[str, tuple[object, Document]] = {}
        self._converting = threading.Lock()

    def get(self, record: Record) -> Document | None:
        version, document = self._documents.get(record.id, (None, None))
        return document if record.version and version == record.version else None

    def put(self, item_id: str, version: object, document: Document) -> None:
        kept = [
            *(each for each in self._documents.items() if each[0] != item_id),
            (item_id, (version, document)),
        ]
        while kept[1:] and (
            kept[_MOST_ITEMS:] or sum(len(each.content) for _, (_, each) in kept) > _MOST_CHARS
        ):
            del kept[0]
        self._documents = dict(kept)

    def convert(self, record: Record) -> Document | Skipped | None:
        """Runs in a worker thread. One that has begun ends and is kept, for a caller who tries again."""
        if record.size < LONG_BYTES:
            item = screened(record.read()[1])
            return prepare(item, self._zone) if isinstance(item, Item) else item
        with self._converting:
            from_thread.check_cancelled()
            if document := self.get(record):
                return document
            version, item = record.read()
            item = screened(item)
            if not isinstance(item, Item):
                return item
            # A source that gives no version gives the item at once, which then stands for its version.
            known, document = self._documents.get(record.id, (None, None))
            document = document if document and known == item else prepare(item, self._zone)
            self.put(record.id, item if version in (None, NO_VERSION) else version, document)
            return document
