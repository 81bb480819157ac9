"""The protocol that every kind of site implements. The hub does the indexing, ranking, paging and timing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from anyio import to_thread

from sitehub_core.model.errors import ChangedError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.settings import SiteSettings

if TYPE_CHECKING:
    from fastmcp import FastMCP

SettingsT = TypeVar("SettingsT", bound=SiteSettings)

NO_VERSION = "?"
"""The version of an item that changed while it was read. No listing gives this version, so the item is read again."""


@dataclass(frozen=True, slots=True)
class Link:
    """An address to cite, made at the time of the reply."""

    url: str | None
    expires_at: float | None = None
    """The Unix time at which a signed link stops working."""


@dataclass(frozen=True, slots=True)
class Record:
    """What a source holds under one id, as it was read and before it is converted."""

    id: str
    version: str | None
    """The version of the data that was read. None if the source cannot tell."""
    size: int
    """About how many bytes there are to convert."""
    convert: Callable[[], Item | Skipped | None]
    """Makes the item, or None for a draft. It blocks, so call it in a thread."""

    def read(self) -> tuple[str | None, Item | Skipped | None]:
        """Convert the record, and return the version that was converted with the result."""
        try:
            return self.version, self.convert()
        except ChangedError as error:
            return NO_VERSION, error.item

    @classmethod
    def of(cls, item: Item | Skipped, version: str | None = None) -> "Record":
        """Wrap an item that is already converted."""
        size = len(item.content) if isinstance(item, Item) else 0
        return cls(item.id, version, size, partial(_identity, item))


def _identity(item: Item | Skipped) -> Item | Skipped:
    return item


async def convert_records(records: Sequence[Record]) -> list[Item | Skipped]:
    """Convert records in a worker thread, leaving out drafts."""

    def convert_all() -> list[Item | Skipped]:
        items = []
        for record in records:
            _, item = record.read()
            if item:
                items.append(item)
        return items

    return await to_thread.run_sync(convert_all, abandon_on_cancel=True)


@dataclass(frozen=True, slots=True)
class Listing:
    """The ids and versions in some of a source's buckets.

    A *bucket* is a group of ids with one checksum, so that an edit costs the listing of one group. Most sources have
    a single bucket, whose name is empty.
    """

    versions: Mapping[str, str]
    """Each id's version, with the newest items first if the source knows their order."""
    checksums: Mapping[str, str] | None
    """Each listed bucket's checksum, which is empty if the bucket changed meanwhile. None if the source has none."""
    buckets: Mapping[str, str] = field(default_factory=dict)
    """Each id's bucket."""


class BaseSource(ABC, Generic[SettingsT]):
    """Turns one site's database, folder or feed into items. The hub reads every kind of site through this.

    The constructor does no I/O, and no method blocks the event loop. A method that cannot reach the source
    raises `SourceError`. A large build calls `records` on a second instance, in a process of its own.
    """

    settings_class: ClassVar[type[SiteSettings]]
    default_name: ClassVar[str]
    content_type: ClassVar[str]
    """The `type` of this kind's results, such as "article"."""
    type_words: ClassVar[tuple[str, ...]] = ()
    """Words that ask for this type of item, such as 文章. They match every item of the site."""

    cache_dir: Path | None = None
    """A private folder for anything that is costly to get again. It is set before any method is called, may not
    exist yet, and may be deleted at any time."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        self.warnings: Sequence[str] = ()
        """What the last listing had to leave out or work around."""

    async def checksums(self) -> Mapping[str, str] | None:
        """Return a checksum for each bucket of ids, or None if that would cost as much as a listing."""
        return None

    @abstractmethod
    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """List the ids and versions in some buckets, or in all of them."""

    @abstractmethod
    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Read the records with these ids. With `for_index`, they may come from a copy in `cache_dir`.

        Ids come from callers too: an unknown, draft or private one must give no item.
        """

    async def run(self) -> None:
        """Optional: work in the background for as long as the site is served. It must not raise."""

    @property
    def progress(self) -> tuple[int, int] | None:
        """Optional: how many things a slow listing has done, and how many it must do."""
        return None

    def link(self, stored: str) -> Link:
        """Optional: turn an item's `url`, or an `extra` named `…_url`, into a link at the time of the reply."""
        return Link(stored)

    async def diagnose(self) -> Sequence[str]:
        """Optional: return warnings for `doctor` that cost too much to look for on every refresh."""
        return ()

    async def homes(self) -> Sequence[str]:
        """Optional: return the site's own addresses. `doctor --visit` opens pages only on their hosts."""
        return [str(getattr(self.settings, "base_url", ""))]

    def add_own_tools(self, server: "FastMCP[Any]") -> None:
        """Optional: add tools that exist only on the site's own server, never behind the gateway."""

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any] | None:
        """Optional: return the settings of a made-up site for `--demo`. Files that it needs may go in `folder`."""
        return None

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Optional: return the ways in which this kind could read what `add` was given. This method may block."""
        return ()

    async def aclose(self) -> None:
        """Release connections."""


async def load_items(source: BaseSource[Any], ids: Sequence[str]) -> list[Item | Skipped]:
    """Read and convert the items with these ids. Unknown ids and drafts give nothing."""
    return await convert_records(await source.records(ids))


@dataclass(frozen=True, slots=True)
class CandidateQuery:
    """Describes the items that a `LiveSource` should fetch for the hub to rank."""

    words: tuple[tuple[str, ...], ...]
    """The words to match as substrings, each with all its lower-case spellings. With no words, any item matches."""
    limit: int
    tag: str = ""
    since: datetime | None = None
    newest_first: bool = False
    until: datetime | None = None
    """Only items published before this moment match. When this is set, `since` goes by publication too."""
    oldest_first: bool = False
    in_addresses: bool = False
    """Whether the words are parts of an address, to be sought in items' own addresses too."""
    address_key: str = ""
    """The address that is searched for, for a source that can look up addresses and links directly."""
    keyword: str = ""
    """The keyword as it was typed, for a source that can put the items with exactly that title first."""
    problems: list[str] = field(default_factory=list, compare=False)
    """The source appends to this list any reason why its answer is incomplete."""


class LiveSource(BaseSource[SettingsT]):
    """A source that can search itself, so that its site answers with no index, or before the index is built."""

    matches_substrings: ClassVar[bool] = True
    """Whether the source finds parts of words. If not, it is given a word's inflections in place of its stem."""

    @property
    def keeps_index(self) -> bool:
        return True

    @abstractmethod
    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        """Return items that hold any of the words.

        The items with the most words come first, then those with a word in the title (unless the order is by date),
        and then the newest or the oldest.
        """

    @abstractmethod
    async def count(self, wanted: CandidateQuery) -> int:
        """Return how many items pass the filters and hold all of the words."""

    async def frequencies(self, words: Sequence[Sequence[str]]) -> Sequence[int] | None:
        """Optional: return how many items hold each word. With None, the hub estimates that from the candidates."""
        return None

    async def commonest_tags(self) -> Sequence[str]:
        """Optional: return the site's commonest tags for the overview, if that is cheap."""
        return ()
