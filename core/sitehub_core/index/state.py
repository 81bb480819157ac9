"""The metadata that is saved beside an index: where its current files are, and which source data they reflect."""

from pydantic import BaseModel, Field

SOURCE_KEY = ""
"""The key in `IndexState.warnings` for warnings about the whole source."""


class IndexState(BaseModel):
    """Everything that is known about an index besides its documents.

    An item's *key* is a hash of its id. A *bucket* is a group of ids for which the source gives one checksum. An item's
    *stamp* is the string `BUCKET/KEY/VERSION-HASH`, which records the version that was read.
    """

    build: str = Field(pattern=r"^build-[0-9a-f]+$")
    """The subfolder with tantivy's files. A rebuild fills a new subfolder, so readers never see half an index."""
    epoch: int = 0
    """When this state was saved, in nanoseconds. Every save has a later epoch than the save before it."""
    complete: bool = False
    """Whether the first build has ended."""
    checksums: dict[str, str] = {}
    """The source's checksum for each bucket (group of ids) when it was last indexed.

    Empty while it is being written.
    """
    passed_over: dict[str, str] = {}
    """The records that produced no item, such as drafts: for each id hash, a stamp that identifies the version.

    It keeps a refresh from reading that version again.
    """
    skipped: dict[str, str] = {}
    """Why each unindexable record was skipped, by the hash of its id."""
    warnings: dict[str, list[str]] = {}
    """The warnings about items that were indexed despite a problem, by the hash of the item's id."""
    withheld: dict[str, str] = {}
    """The shortcodes and blocks whose text was left out of each item (`Item.withheld`), by the hash of its id.

    The values are JSON strings, which are quick to copy. That matters for a forum, where every thread may have one.
    """
    files: dict[str, str] = {}
    """The size and modification time of each of tantivy's files, by name.

    They never change, unless they are damaged.
    """
    boilerplate: list[int] | None = None
    """Hashes of the paragraphs that many items repeat, such as a footer. None until they have been looked for."""
    sampled: int = 0
    """How many items the site had when it was last sampled for boilerplate (text that many items repeat)."""
    samplings_begun: int = 0
    """How many writes have begun to look for boilerplate, and were cut short before they saved it."""
    deleted_since: float | None = None
    """The Unix time since which the index's files have held text of deleted or replaced items.

    None if they hold none.
    """

    @property
    def is_settled(self) -> bool:
        """Whether the last write finished, and found every item in the version that the source had listed."""
        return self.complete and all(self.checksums.values())

    @property
    def was_cut_short(self) -> bool:
        """Whether a first build has begun to read items, and has not ended."""
        return not self.complete and (self.boilerplate is not None or self.samplings_begun > 0)

    def all_warnings(self) -> list[str]:
        """Return the warnings of the source and of every item, in one list."""
        found = []
        for warnings in self.warnings.values():
            found += warnings
        return found
