"""What a kind of site implements. Timing, indexing, ranking, paging and errors are not its job."""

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
"""For what was read while it changed. No listing gives it, so the item is read again."""


@dataclass(frozen=True, slots=True)
class Link:
    """An address to cite, made at the time of the reply."""

    url: str | None
    expires_at: float | None = None
    """Unix time at which a signed link stops working."""


@dataclass(frozen=True, slots=True)
class Record:
    """What a source holds under one id, as it was read and before it is converted."""

    id: str
    version: str | None
    """The version of the data that was read. None if the source cannot tell."""
    size: int
    """About how many bytes there are to convert."""
    convert: Callable[[], Item | Skipped | None]
    """It blocks. None is for a draft."""

    def read(self) -> tuple[str | None, Item | Skipped | None]:
        """Converts it, and gives the version that the result is of."""
        try:
            return self.version, self.convert()
        except ChangedError as error:
            return NO_VERSION, error.item

    @classmethod
    def of(cls, item: Item | Skipped, version: str | None = None) -> "Record":
        size = len(item.content) if isinstance(item, Item) else 0
        return cls(item.id, version, size, partial(_itself, item))


def _itself(item: Item | Skipped) -> Item | Skipped:
    return item


async def converted(records: Sequence[Record]) -> list[Item | Skipped]:
    return await to_thread.run_sync(
        lambda: [item for record in records if (item := record.read()[1])], abandon_on_cancel=True
    )


@dataclass(frozen=True, slots=True)
class Listing:
    """The ids in some of a source's buckets. Most sources have one bucket, whose name is empty."""

    versions: Mapping[str, str]
    """Newest first, as far as that is known."""
    checksums: Mapping[str, str] | None
    """Of each bucket, exactly as it was listed; empty for one that was changing. None if the source has none."""
    buckets: Mapping[str, str] = field(default_factory=dict)
    """By id."""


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
        """Optional: while a listing is taking long, how many of how many things it has done."""
        return None

    def link(self, stored: str) -> Link:
        """Optional: turn an item's `url`, or an `extra` named `…_url`, into a link at the time of the reply."""
        return Link(stored)

    async def diagnose(self) -> Sequence[str]:
        """Optional: warnings for `doctor` that cost too much to look for on every refresh."""
        return ()

    async def homes(self) -> Sequence[str]:
        """Optional: the site's own addresses, on whose hosts alone `doctor --visit` opens links."""
        return [str(getattr(self.settings, "base_url", ""))]

    def add_own_tools(self, server: "FastMCP[Any]") -> None:
        """Optional: add tools that exist only on the site's own server, never behind the gateway."""

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any] | None:
        """Optional: the settings of a made-up site for `--demo`. Files that it needs may go in `folder`."""
        return None

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Optional: the ways in which this kind could read what `add` was given. It may block."""
        return ()

    async def aclose(self) -> None:
        """Release connections."""


async def load_items(source: BaseSource[Any], ids: Sequence[str]) -> list[Item | Skipped]:
    """Read and convert the items with these ids. Unknown ids and drafts give nothing."""
    return await converted(await source.records(ids))


@dataclass(frozen=True, slots=True)
class CandidateQuery:
    """Which candidates a `LiveSource` should fetch."""

    words: tuple[tuple[str, ...], ...]
    """Each word as its spellings, in lower case, to be matched as substrings. No words means any item."""
    limit: int
    tag: str = ""
    since: datetime | None = None
    newest_first: bool = False
    until: datetime | None = None
    """The first moment that is too late. With it, `since` goes by the time of publication too."""
    oldest_first: bool = False
    in_addresses: bool = False
    """Whether the words are parts of an address, to be sought in items' own addresses too."""
    address_key: str = ""
    """That address, for a source that can find the item at it, and those that link to it, without the words."""
    keyword: str = ""
    """As it was typed, for a source that can put first the items whose title it is."""
    problems: list[str] = field(default_factory=list, compare=False)
    """The source adds why its answer is incomplete, if it is."""


class LiveSource(BaseSource[SettingsT]):
    """A source that can pick candidates itself, so it is searchable with no index or before one is built."""

    matches_substrings: ClassVar[bool] = True
    """If it finds only whole words, it is given a word's inflections in place of its stem."""

    @property
    def keeps_index(self) -> bool:
        return True

    @abstractmethod
    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        """Items that hold any of the words: most words first, then title hits (unless the order is by date),
        then newest or oldest."""

    @abstractmethod
    async def count(self, wanted: CandidateQuery) -> int:
        """How many items pass the filters and hold all of the words."""

    async def frequencies(self, words: Sequence[Sequence[str]]) -> Sequence[int] | None:
        """Optional: how many items hold each word, if that is cheap. Else it is judged from the candidates."""
        return None

    async def commonest_tags(self) -> Sequence[str]:
        """Optional: for the overview, if that is cheap."""
        return ()
