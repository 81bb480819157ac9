"""Making, opening and writing a tantivy index."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tantivy

from sitehub_core.index.tantivy.documents import EncodedItem, as_document, schema
from sitehub_core.index.tantivy.retriever import Snapshot, reporting_damage
from sitehub_core.model.errors import DamagedIndexError, StoreError

_HEAP_BYTES = 48_000_000


class Index:
    """One build of a site's index, in a folder or in memory."""

    def __init__(self, index: tantivy.Index, folder: Path | None) -> None:
        self._index, self.folder = index, folder

    @classmethod
    def create(cls, folder: Path | None) -> "Index":
        if folder:
            folder.mkdir(mode=0o700)
        return cls(tantivy.Index(schema(), str(folder) if folder else None), folder)

    @classmethod
    def open(cls, folder: Path) -> "Index":
        with reporting_damage(ValueError, OSError):
            index = tantivy.Index.open(str(folder))
            index.config_reader(reload_policy="manual")
        if index.schema != schema():
            raise DamagedIndexError("it is of another version")
        return cls(index, folder)

    def snapshot(self) -> Snapshot:
        return Snapshot(self._index, self.folder)

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        with _storing():
            writer = Writer(self._index.writer(_HEAP_BYTES, 1))
        try:
            yield writer
        finally:
            writer.close()


class Writer:
    """Adds and removes items. Nothing shows until `commit`."""

    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def remove(self, key: str) -> None:
        with _storing():
            self._writer.delete_documents_by_term("item", key)

    def add(self, items: Sequence[EncodedItem]) -> None:
        # The others go apart from the heads, or they would be compressed, and so read, in one block.
        documents = [head for item in items for head in item.heads]
        documents += [other for item in items for other in item.others]
        with _storing():
            for fields in documents:
                self._writer.add_document(as_document(fields))

    def commit(self, is_last: bool) -> None:
        with _storing():
            self._writer.commit()
            if is_last:
                self._writer.wait_merging_threads()

    def close(self) -> None:
        del self._writer  # A traceback would keep it, and with it tantivy's own lock on the folder.


@contextmanager
def _storing() -> Iterator[None]:
    try:
        with reporting_damage():
            yield
    except ValueError as error:
        raise StoreError(str(error)) from None
