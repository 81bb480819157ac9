"""The interface through which the search loop gets candidate items from an index or a database."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.contents import ContentsEntry
from sitehub_core.search.counts import Tally
from sitehub_core.search.document import Document, Part, Readable, Searchable
from sitehub_core.search.query import Query
from sitehub_core.search.scoring import TermStatistics
from sitehub_core.search.typos import Lexicon

ANSWERS_NOT_READ = "this site's answers are not read, so no question has a state; leave out state"


class Filters(NamedTuple):
    """What every result must have or lack, whatever the keyword."""

    tag: str = ""
    since: datetime | None = None
    """The inclusive lower bound on when an item last changed. If `until` is set, it bounds publication instead."""
    until: datetime | None = None
    """The exclusive upper bound on when an item was published."""
    state: str = ""
    """The state that a question must be in: `unanswered`, `unsolved` or `solved`."""
    without: tuple[Query, ...] = ()
    """Words that no result may contain. Each query has one word."""


class AddressQuery(NamedTuple):
    """A URL that a search asks about."""

    typed: str
    keys: tuple[str, ...]
    """The URL's normalised form (`address_key`), then any other forms in which the site may store an item's URL."""
    exact_keys: tuple[str, ...]
    """The forms that tell apart several items with one of `keys`, the most exact first. See `exact_key`."""

    @property
    def key(self) -> str:
        return self.keys[0]


class Addressed(NamedTuple):
    """One page of a search by address."""

    at: Sequence[Document]
    linking: Sequence[Document]
    matches: int


@dataclass(frozen=True, slots=True)
class Search:
    """A search request, with its keyword and filters parsed for one site."""

    request: SearchRequest
    wordings: tuple[Query, ...]
    """The keyword, then its alternative wordings."""
    filters: Filters
    addresses: tuple[AddressQuery, ...] = ()
    check_cancelled: Callable[[], None] = lambda: None
    """A function that raises if the caller no longer waits for the results."""


class Retrieved(Protocol):
    """An item that a retriever found: a `Document`, or an object that fetches the same fields on demand."""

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
    """A batch of candidate items that are ranked against each other. A later window never outranks an earlier one."""

    whole_matches: Sequence[Retrieved]
    """The candidates that contain every required word, as far as the retriever can tell."""
    partial_matches: Sequence[Retrieved]


class PageSoFar(Protocol):
    """A view of the results collected so far, which a retriever reads between batches to skip needless work."""

    last_window_was_weak: bool
    """Whether at least half of the last window's candidates were too weak to show."""

    @property
    def term_weights(self) -> Mapping[str, float]:
        """The weight of each term of the keyword, multiplied by its inverse document frequency, by `Term.key`."""

    @property
    def item_ids(self) -> Collection[str]:
        """The ids of the items that already have a place in the results."""


class Candidates(Protocol):
    """The candidate items that a retriever has for one search, and the site's statistics to score them with."""

    wordings: tuple[Query, ...]
    """The parsed keyword and its alternatives, possibly extended with the spellings of names that the site uses."""
    statistics: TermStatistics
    unknown_words: Sequence[str]
    """The required words of the keyword that no item of the site contains."""

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        """Yield the candidates in batches, the most promising first. The caller stops once its page is full."""

    def count(self) -> int:
        """Count the items that pass the filters and have every required word of the keyword or of an alternative.

        Call this after `windows`.
        """


class Retriever(Protocol):
    """Picks a site's candidate items for a search, and leaves their ranking to `run_search`. Every method blocks."""

    def candidates(self, search: Search) -> Candidates:
        """Return the candidate items for a search by words."""

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[Retrieved], int]:
        """Return one page of the items that pass the filters, sorted by date, and the number that pass."""

    def addressed(self, search: Search) -> Addressed:
        """Return one page of the items that are at a search's URLs, followed by the items that link to them."""

    def address_uses(self, search: Search) -> dict[str, list[str]]:
        """Return the ids of the items at each URL of a search, and of the newest that link to it, by the typed URL.

        A URL that has none is left out.
        """

    def address_keys(self) -> Iterable[str]:
        """Return the `address_key` of each item that has an address. A site with no index gives only its newest."""

    def tally(self, search: Search) -> Tally:
        """Count the items that match a search, by tag or by month as its `count_by` needs."""

    def neighbours(
        self, search: Search, subjects: Sequence[Mapping[str, float]]
    ) -> Iterator[Sequence[Retrieved]]:
        """Yield batches of the items that match a search and have the words of some subject, the most promising first.

        Each subject maps its tokenised words to their weights.
        """

    def statistics(self, words: Iterable[str]) -> TermStatistics:
        """Return how common some tokenised words are in the site."""

    def document(self, item_id: str) -> Document | None:
        """Return the index's copy of an item, or None if there is none."""

    def contents(self) -> Sequence[ContentsEntry]:
        """Return an entry for each of the site's items, in any order."""

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """Return the site's vocabulary, for correcting typos.

        `words` are the words that may be typos. A site with no index can report on only these.
        """

    def commonest_tags(self) -> Sequence[str]:
        """Return the tags that the most items of the site have."""

    def tags_instead_of(self, tag: str) -> Sequence[str] | None:
        """Return the site's commonest tags if no item has the given tag, or None if some item may have it."""
