"""The record that is saved beside an index: which build is current, and what the index is known to equal."""

from pydantic import BaseModel, Field

SOURCE_KEY = ""
"""The key in `IndexState.warnings` for warnings about the whole source."""


class IndexState(BaseModel):
    """Everything that is known about an index besides its documents.

    An item's *key* is a hash of its id. Its *stamp* names its bucket, its key and the version that was read.
    """

    build: str = Field(pattern=r"^build-[0-9a-f]+$")
    """The subfolder with the engine's files. A rebuild fills a new subfolder, so readers never see half an index."""
    epoch: int = 0
    """When this state was saved, in nanoseconds. Every save has a later epoch than the save before it."""
    complete: bool = False
    """Whether the first build has ended."""
    checksums: dict[str, str] = {}
    """For each bucket, the source's checksum that the index equals. Empty while the bucket is being written."""
    passed_over: dict[str, str] = {}
    """By key, the stamps of records that gave no item, such as drafts, so that they are not read again."""
    skipped: dict[str, str] = {}
    """By key, why a record could not be indexed."""
    warnings: dict[str, list[str]] = {}
    """By key, the problems of items that were indexed all the same."""
    withheld: dict[str, str] = {}
    """By key, `Item.withheld` as JSON. A forum may have an entry for every thread, and strings are quick to copy."""
    files: dict[str, str] = {}
    """The size and time of each of the engine's files, which never change once they are written."""
    boilerplate: list[int] | None = None
    """Hashes of the passages that many items repeat, such as a footer. None until they have been looked for."""
    sampled: int = 0
    """How many items the site had when its boilerplate was looked for."""
    deleted_since: float | None = None
    """When the engine's files first held text that is no longer served."""

    @property
    def is_settled(self) -> bool:
        """Whether the last write has ended, and left every bucket equal to its listing."""
        return self.complete and all(self.checksums.values())

    def all_warnings(self) -> list[str]:
        """Return the warnings of the source and of every item, in one list."""
        found = []
        for warnings in self.warnings.values():
            found += warnings
        return found
