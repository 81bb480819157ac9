"""What the search loop needs from an index or a database: candidates, a window at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.document import Document, Part, Readable, Searchable
from sitehub_core.search.query import Query
from sitehub_core.search.scoring import Statistics
from sitehub_core.search.typos import Lexicon


class Filters(NamedTuple):
    """What every result must pass, whatever the keyword."""

    tag: str = ""
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is too late. With it, `since` goes by the time of publication too."""


@dataclass(frozen=True, slots=True)
class Search:
    """One request, read for one site."""

    request: SearchRequest
    wordings: tuple[Query, ...]
    """The keyword, then the other wordings."""
    filters: Filters
    address_keys: tuple[str, ...] = ()
    """If the keyword is an address: its key, then any under which the site may store it."""
    check_wanted: Callable[[], None] = lambda: None
    """Raises once the caller has gone."""


class Retrieved(Protocol):
    """A `Document`, or something that fetches one's text when it is needed."""

    @property
    def searchable(self) -> Searchable: ...
    @property
    def readable(self) -> Readable: ...
    @property
    def timestamp(self) -> int | None: ...
    @property
    def published(self) -> int | None: ...
    @property
    def item_id(self) -> str: ...
    @property
    def part(self) -> Part | None: ...


class Window(NamedTuple):
    """Candidates that are ranked together."""

    complete: Sequence[Retrieved]
    """Those that hold the whole subject, as far as the retriever can tell."""
    others: Sequence[Retrieved]
    is_in_passing: bool = False
    """Whether they hold the words only in different parts."""


class PageSoFar(Protocol):
    """What the loop has made of the earlier windows, so that a retriever can spare itself work."""

    was_padded: bool
    """Whether most of the last window was too weak to show."""

    @property
    def worths(self) -> Mapping[str, float]: ...
    @property
    def item_ids(self) -> Collection[str]: ...


class Candidates(Protocol):
    """What a retriever has for one search."""

    wordings: tuple[Query, ...]
    """The search's own, or those with the site's spellings added."""
    statistics: Statistics
    unknown_words: Sequence[str]

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        """The likeliest first. The loop stops asking once its page is full."""

    def count(self) -> int:
        """How many items pass the filters and hold all of some wording. It is asked after `windows`."""


class Retriever(Protocol):
    """Picks a site's candidates, and leaves ranking to `run_search`. Every method blocks."""

    def candidates(self, search: Search) -> Candidates: ...

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[Retrieved], int]:
        """One page of the items that pass the filters, and how many do."""

    def addressed(self, keys: Sequence[str], search: Search) -> tuple[Sequence[Document], int]:
        """One page of the items at an address and then those that link to it, and how many there are."""

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """`words` are those that it will be asked about first."""

    def commonest_tags(self) -> Sequence[str]: ...

    def tags_instead_of(self, tag: str) -> Sequence[str] | None:
        """The commonest tags, if no item is known to have this one."""
