"""The interface that every kind of site implements. The hub itself handles indexing, ranking, paging and timeouts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from anyio import to_thread

from sitehub_core.model.errors import ChangedError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.settings import SiteSettings

if TYPE_CHECKING:
    from fastmcp import FastMCP

SettingsT = TypeVar("SettingsT", bound=SiteSettings)

DraftKind = Literal["post", "answer", "issue"]
"""What an assistant can draft for a site."""

QUESTION_TYPE = "qa"
"""The `content_type` of a site whose items are questions. Only such a site can be searched by `state`."""
NO_VERSION = "?"
"""The version that is recorded for an item which changed while it was being read.

It never equals a version that the source reports, so the next refresh reads the item again.
"""


@dataclass(frozen=True, slots=True)
class Link:
    """The URL that a reply gives for an item. It is made anew for each reply, since a signed URL expires."""

    url: str | None
    expires_at: float | None = None
    """The Unix time at which a signed link stops working."""


@dataclass(frozen=True, slots=True)
class Record:
    """The raw data that a source holds under one id, such as a row or a file, before it is converted to an `Item`."""

    id: str
    version: str | None
    """The version of the data that was read. None if the source cannot tell."""
    size: int
    """About how many bytes there are to convert."""
    convert: Callable[[], Item | Skipped | None]
    """A function that converts the raw data to an item, or returns None for a draft. It blocks, so use a thread."""

    def read(self) -> tuple[str | None, Item | Skipped | None]:
        """Convert the record to an item, and return `(version, item)`.

        The version is `NO_VERSION` if the data changed during the conversion.
        """
        try:
            return self.version, self.convert()
        except ChangedError as error:
            return NO_VERSION, error.item

    @classmethod
    def of(cls, item: Item | Skipped, version: str | None = None) -> "Record":
        """Return a record for an item that needs no further conversion."""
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
    """A source's list of item ids and their versions, from which the hub learns what has changed.

    A source may divide its ids into groups called *buckets*, each with one checksum. After an edit, only the bucket
    whose checksum changed has to be listed again, so a listing may cover only some buckets. Most sources have a single
    bucket, named "".
    """

    versions: Mapping[str, str]
    """Each id's version, with the newest items first if the source knows their order."""
    checksums: Mapping[str, str] | None
    """The checksum of each bucket (group of ids) that was listed, or None if the source has no checksums.

    A checksum is empty if its bucket changed while it was being listed.
    """
    buckets: Mapping[str, str] = field(default_factory=dict)
    """The name of the bucket (group of ids with one checksum) that each id belongs to."""


@dataclass(frozen=True, slots=True)
class PastIssues:
    """A newsletter's issues so far, which the draft of the next one follows."""

    published: Sequence[Item] = ()
    unpublished: Mapping[str, int] = field(default_factory=dict)
    """The number that each unpublished issue has taken, by its id."""


class BaseSource(ABC, Generic[SettingsT]):
    """Turns one site's database, folder or feed into items. The hub reads every kind of site through this class.

    The constructor does no I/O, and no method blocks the event loop. A method that cannot reach the source raises
    `SourceError`. To build a large index, the hub creates a second instance in a worker process, and calls `records` on
    that one.
    """

    settings_class: ClassVar[type[SiteSettings]]
    default_name: ClassVar[str]
    content_type: ClassVar[str]
    """The value of `type` in the search results from this kind of site, such as "article"."""
    type_words: ClassVar[tuple[str, ...]] = ()
    """Words for this type of item, such as 文章 ("article"). In a search, they match every item of the site."""
    draft_kind: ClassVar[DraftKind | None] = None
    """What an assistant can draft for this kind of site, whose settings must then be `DraftingSiteSettings`."""

    cache_dir: Path | None = None
    """A folder in which this source alone may cache anything that is costly to fetch again.

    The hub sets it before calling any method. The folder may not exist yet, and may be deleted at any time.
    """
    copies_dir: Path | None = None
    """A folder for copies of what the source has fetched, or None if `copies_key` is empty.

    Unlike `cache_dir`, it outlasts a change of settings or of the index's format, and all sites with the same kind and
    `copies_key` share it. The hub sets it before calling any method. The source creates the folder, with mode 700, and
    leaves alone the hub's files in it, whose names start with `owner-`. It may be deleted at any time.
    """

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        self.warnings: Sequence[str] = ()
        """Warnings about what the last call of `listing` had to leave out or work around."""

    async def checksums(self) -> Mapping[str, str] | None:
        """Return a checksum for each bucket (group of ids), which changes whenever an item in the bucket does.

        Return None if computing the checksums would cost as much as calling `listing`.
        """
        return None

    @abstractmethod
    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Return the ids and versions of the items in the given buckets (groups of ids), or of all items for None."""

    @abstractmethod
    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Read the raw data of the items with these ids. With `for_index`, it may come from a copy in `cache_dir`.

        An id may come straight from a tool call, so one that is unknown, a draft or private must produce no item.
        """

    @property
    def copies_key(self) -> str:
        """Optional: a text that identifies what the source fetches, such as its URL. It names `copies_dir`."""
        return ""

    async def run(self) -> None:
        """Optional: work in the background for as long as the site is served. It must not raise."""

    @property
    def progress(self) -> tuple[int, int] | None:
        """Optional: the progress of a slow call of `listing`, as `(done, total)`."""
        return None

    def folder_of(self, item_id: str) -> str:
        """Optional: return an item's folder, such as `guide/install`, by which the site's contents are grouped."""
        return ""

    def link(self, stored: str) -> Link:
        """Optional: turn a stored link into the URL to put in a reply, for example by signing it.

        The hub calls this for each reply, with an item's `url` and with each `extra` field whose name ends in `_url`.
        """
        return Link(stored)

    async def diagnose(self) -> Sequence[str]:
        """Optional: return warnings for `doctor` that cost too much to look for on every refresh."""
        return ()

    async def left_out(self) -> Sequence[str]:
        """Optional: return lines that name what the source leaves out on purpose, such as "2 locked pages: a/, b/".

        They are not warnings. `doctor` prints them, and so does `add` if it finds no item.
        """
        return ()

    async def homes(self) -> Sequence[str]:
        """Optional: return the site's base URLs. `doctor --visit` opens web pages only on the hosts of these URLs."""
        return [str(getattr(self.settings, "base_url", ""))]

    async def past_issues(self) -> PastIssues:
        """Optional: return the issues of a site whose `draft_kind` is "issue"."""
        return PastIssues()

    def add_own_tools(self, server: "FastMCP[Any]") -> None:
        """Optional: add MCP tools to the site's standalone server. The gateway never offers these tools."""

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any] | None:
        """Optional: return the settings of a made-up site for `--demo`. Files that it needs may go in `folder`."""
        return None

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Optional: return the ways in which this kind of site could read the path, URL or database given to `add`.

        Unlike the other methods, this one may block.
        """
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
    """The words to match as substrings. Each is a tuple of its lower-case variants. If empty, every item matches."""
    limit: int
    tag: str = ""
    since: datetime | None = None
    newest_first: bool = False
    until: datetime | None = None
    """Only items published before this moment match.

    When this is set, `since` is also compared with the date of publication, instead of the date of the last edit.
    """
    oldest_first: bool = False
    state: str = ""
    """Only questions in this state match: `unanswered`, `unsolved` or `solved`. It is set only for a Q&A site."""
    in_addresses: bool = False
    """Whether the search is for a URL. `words` are then parts of that URL, and may also match an item's own URL."""
    address_key: str = ""
    """The URL being searched for, normalised like `example.com/a`, for a source that can look up URLs directly."""
    keyword: str = ""
    """The keyword as it was typed, for a source that can put the items with exactly that title first."""
    problems: list[str] = field(default_factory=list, compare=False)
    """An output parameter: the source appends any reason why the items that it returns may be incomplete."""


class LiveSource(BaseSource[SettingsT]):
    """A source that can run searches itself, as a database can.

    Its site can therefore be searched with no index at all, or while the index is still being built.
    """

    matches_substrings: ClassVar[bool] = True
    """Whether the source's search matches substrings of words.

    If so, it is given each word's stem. If not, it is given the word's inflected forms instead.
    """

    @property
    def keeps_index(self) -> bool:
        return True

    @abstractmethod
    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        """Return the items that contain any of `wanted.words`, for the hub to rank.

        Items that match more of the words come first. Ties go to items with a word in the title (unless the search is
        sorted by date), and then to the newest items, or to the oldest with `oldest_first`.
        """

    @abstractmethod
    async def count(self, wanted: CandidateQuery) -> int:
        """Return how many items pass the filters and hold all of the words."""

    async def frequencies(self, words: Sequence[Sequence[str]]) -> Sequence[int] | None:
        """Optional: return how many of the site's items contain each word.

        If this returns None, the hub estimates the counts from the items that `candidates` returned.
        """
        return None

    async def commonest_tags(self) -> Sequence[str]:
        """Optional: return the site's commonest tags, if that is cheap. A search with no keyword reports them."""
        return ()
