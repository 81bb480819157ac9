"""Create, open and write a tantivy index, and take snapshots of it to search."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import tantivy

from sitehub_core.index.tantivy.documents import EncodedItem, to_tantivy_document
from sitehub_core.index.tantivy.queries import count_matches
from sitehub_core.index.tantivy.retriever import IndexRetriever
from sitehub_core.index.tantivy.schema import every_item, every_item_and_part, schema
from sitehub_core.model.errors import DamagedIndexError, StoreError

_WRITER_HEAP_BYTES = 96_000_000
_SIZE_CHECK_GAP_S = 1.0
_READS_PER_SEARCHER = 4
"""A searcher keeps the last 100 blocks that it read from each segment, megabytes that a later search seldom needs."""
_SEGMENT_FILES = "[0-9a-f]*"
"""A glob for the files that hold an index's data. They are named by hexadecimal ids, and never change."""


class Index:
    """One tantivy index for a site, in a folder or in memory. A rebuild creates a new one."""

    def __init__(self, index: tantivy.Index, folder: Path | None) -> None:
        self._index = index
        self.folder = folder

    @classmethod
    def create(cls, folder: Path | None) -> "Index":
        """Create an empty index in a new private folder, or in memory if `folder` is None."""
        if folder is None:
            return cls(tantivy.Index(schema()), None)
        folder.mkdir(mode=0o700)
        return cls(tantivy.Index(schema(), str(folder)), folder)

    @classmethod
    def open(cls, folder: Path) -> "Index":
        """Open the index in a folder. Raise `DamagedIndexError` if it is unreadable or its schema differs from ours."""
        with _reporting_damage(ValueError, OSError):
            index = tantivy.Index.open(str(folder))
            index.config_reader(reload_policy="manual")
        if index.schema != schema():
            raise DamagedIndexError("it is of another version")
        return cls(index, folder)

    def snapshot(self) -> "Snapshot":
        """Return a read-only view of the index as of its latest commit."""
        return Snapshot(self._index, self.folder)

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        """Provide a writer for the index, and release tantivy's lock on the folder when the block ends."""
        with _reporting_write_errors():
            writer = Writer(self._index.writer(_WRITER_HEAP_BYTES, num_threads=1))
        try:
            yield writer
        finally:
            writer.close()


class Snapshot:
    """A read-only view of an index as it was at one commit. Later writes do not change it."""

    def __init__(self, index: tantivy.Index, folder: Path | None) -> None:
        self._index = index
        self._folder = folder
        self._commit = self._latest_commit()
        self._reads = 0
        self._file_sizes: dict[str, int] = {}
        self._sizes_checked_at = time.monotonic()
        with _reporting_damage(ValueError, OSError):
            index.reload()
            self._searcher = index.searcher()
            if folder:
                self._file_sizes = _segment_file_sizes(folder)
            self.items = count_matches(self._searcher, every_item())
            self._items_and_parts = count_matches(self._searcher, every_item_and_part())

    @contextmanager
    def reading(self, hidden: Collection[str] = ()) -> Iterator[IndexRetriever]:
        """Provide a retriever over the snapshot, which leaves out the items whose id digests are `hidden`.

        The documents that it finds can be read only inside the block.
        """
        if time.monotonic() - self._sizes_checked_at > _SIZE_CHECK_GAP_S:
            self._check_file_sizes()
            self._sizes_checked_at = time.monotonic()
        with _reporting_damage(ValueError, OSError):
            self._reads += 1
            if self._reads % _READS_PER_SEARCHER == 0:
                self._replace_searcher()
            yield IndexRetriever(self._searcher, self.items, self._items_and_parts, hidden)

    def _replace_searcher(self) -> None:
        """Free the searcher's memory by opening another, unless that would show a later commit."""
        if self._commit is None or self._latest_commit() != self._commit:
            return
        # The folder may have been deleted, and the old searcher can still read it.
        with suppress(ValueError):
            self._index.reload()
            searcher = self._index.searcher()
            if self._latest_commit() == self._commit:
                self._searcher = searcher

    def _latest_commit(self) -> bytes | None:
        """Return tantivy's description of the latest commit, or None if the index is not on disk."""
        if self._folder is None:
            return None
        try:
            return (self._folder / "meta.json").read_bytes()
        except OSError:
            return None

    def _check_file_sizes(self) -> None:
        """Raise `DamagedIndexError` if an index file has shrunk. Reading its memory map would kill the process."""
        for path, original_size in self._file_sizes.items():
            try:
                size = os.stat(path).st_size
            except OSError:
                continue  # A deleted file stays readable through its memory map.
            if size < original_size:
                raise DamagedIndexError("one of its files was truncated")


def _segment_file_sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for file in folder.glob(_SEGMENT_FILES):
        with suppress(FileNotFoundError):  # A writer may have merged the file away since it was listed.
            sizes[str(file)] = file.stat().st_size
    return sizes


class Writer:
    """Adds items to an index and removes them. No change is visible to searches until `commit`."""

    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def remove(self, key: str) -> None:
        """Remove every document of the item whose id has the digest `key`."""
        with _reporting_write_errors():
            self._writer.delete_documents_by_term("item", key)

    def add(self, items: Sequence[EncodedItem]) -> None:
        """Add the documents of some encoded items to the index."""
        # tantivy compresses neighbouring documents together, so those of one sort go together, and stay cheap to read.
        documents = []
        for item in items:
            documents += item.heads
        for item in items:
            documents += item.batches
        documents += [item.full_copy for item in items]
        with _reporting_write_errors():
            for fields in documents:
                self._writer.add_document(to_tantivy_document(fields))

    def commit(self, is_last: bool) -> None:
        """Make the changes so far durable and visible. The last commit also waits for tantivy's background merges."""
        with _reporting_write_errors():
            self._writer.commit()
            if is_last:
                self._writer.wait_merging_threads()

    def close(self) -> None:
        """Drop tantivy's writer, which a traceback could otherwise keep alive along with its lock on the folder."""
        del self._writer


@contextmanager
def _reporting_damage(*errors: type[Exception]) -> Iterator[None]:
    """Turn the given errors, and any Rust panic in tantivy, into `DamagedIndexError`.

    tantivy may panic on bad data. A panic is not an `Exception`, and would end the server.
    """
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"
        if is_panic or isinstance(error, errors):
            raise DamagedIndexError("it cannot be read") from error
        raise


@contextmanager
def _reporting_write_errors() -> Iterator[None]:
    """Turn a failed write to an index, which tantivy reports as `ValueError`, into `StoreError`."""
    try:
        with _reporting_damage():
            yield
    except ValueError as error:
        raise StoreError(str(error)) from None
