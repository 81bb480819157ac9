"""The retriever for a site that has no index."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from anyio import from_thread

from sitehub_core.model.errors import NeedsIndexError
from sitehub_core.model.limits import MAX_RESULTS, MAX_USES_PER_ADDRESS
from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.search.by_address import documents_at
from sitehub_core.search.contents import ContentsEntry
from sitehub_core.search.counts import Tally
from sitehub_core.search.document import Document
from sitehub_core.search.phrases import has_phrases
from sitehub_core.search.query import Query
from sitehub_core.search.results import date_sort_key, sort_time
from sitehub_core.search.retriever import Addressed, AddressQuery, Filters, Search
from sitehub_core.search.scoring import TermStatistics, holds_all
from sitehub_core.search.typos import Lexicon
from sitehub_core.search.words import Word
from sitehub_core.sources.live.candidates import LiveCandidates
from sitehub_core.sources.live.fetching import (
    MAX_CANDIDATES,
    WINDOW_SIZE,
    Fetcher,
    count_containing,
    drop_excluded,
)
from sitehub_core.sources.live.spellings import address_words
from sitehub_core.text.addresses import address_key, linked_keys
from sitehub_core.text.tokens import tokenise

_LIKE_NEEDS_INDEX = "this site has no index, which like needs; search it by keyword"
_TOO_MANY_ADDRESSES = (
    f"this site has no index, so only {MAX_CANDIDATES} of its items with a similar address were checked; "
    "add since or until to check the others"
)


class LiveRetriever:
    """Retrieves the candidates of one search call from a `LiveSource`, such as a database, rather than an index."""

    def __init__(self, source: LiveSource[Any]) -> None:
        self._fetcher = Fetcher(source)
        self.problems = self._fetcher.problems
        self._found_addresses: dict[tuple[AddressQuery, Filters], Addressed] = {}

    def candidates(self, search: Search) -> LiveCandidates:
        """Fetch the candidates for a keyword search from the source."""
        return LiveCandidates(self._fetcher, search)

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[Document], int]:
        """Return up to `limit` items that pass the filters, by date and from `offset` on, and the total that pass."""
        query = self._fetcher.make_query(
            (), offset + limit, filters, newest_first=not oldest_first, oldest_first=oldest_first
        )
        if not filters.without:
            return self._fetcher.fetch(query, offset), self._fetcher.count(query)
        documents = drop_excluded(filters, self._fetch_all(query, "without"))
        return documents[offset : offset + limit], len(documents)

    def addressed(self, search: Search) -> Addressed:
        """Return one page of the items that are at a search's URLs, followed by the items that link to them."""
        request = search.request
        at: dict[str, Document] = {}
        linking: dict[str, Document] = {}
        for address in search.addresses:
            found = self._find_address(address, search)
            at |= {document.item_id: document for document in found.at}
            linking |= {document.item_id: document for document in found.linking}
        others = [document for item_id, document in linking.items() if item_id not in at]
        others.sort(key=lambda document: date_sort_key(sort_time(document, request), request))

        page = [*at.values(), *others][request.offset : request.offset + request.limit]
        at_on_page = max(len(at) - request.offset, 0)
        return Addressed(page[:at_on_page], page[at_on_page:], len(at) + len(others))

    def address_uses(self, search: Search) -> dict[str, list[str]]:
        """Return the ids of the items at each URL of a search, and of the newest that link to it, by the typed URL."""
        uses: dict[str, list[str]] = {}
        for address in search.addresses:
            found = self._find_address(address, search)
            ids = [document.item_id for document in (*found.at, *found.linking)]
            if ids:
                uses[address.typed] = ids[:MAX_USES_PER_ADDRESS]
        return uses

    def address_keys(self) -> list[str]:
        """Return the `address_key` of each of the newest items that has an address."""
        newest, _ = self.by_date(Filters(), limit=MAX_RESULTS, offset=0)
        urls = [document.readable.card["url"] for document in newest]
        return [address_key(url) for url in urls if url]

    def tally(self, search: Search) -> Tally:
        """Count the items that match a search, by tag or by month. That takes reading them all."""
        documents = self._all_matches(search)
        counts: Counter[str] = Counter()
        has_tags = any(document.facets.tags for document in documents)
        for document in documents:
            facets = document.facets
            if search.request.count_by == "tag":
                counts.update(facets.tags if has_tags else facets.categories)
            elif facets.month:
                counts[facets.month] += 1
        return Tally(len(documents), counts)

    def neighbours(self, search: Search, subjects: Sequence[Mapping[str, float]]) -> NoReturn:
        """Raise `NeedsIndexError`, since only an index knows which words tell one subject from another."""
        raise NeedsIndexError(_LIKE_NEEDS_INDEX)

    def statistics(self, words: Iterable[str]) -> TermStatistics:
        """Return statistics in which all words are equally rare, since counting each would read every item."""
        return TermStatistics(0, dict.fromkeys(words, 0))

    def document(self, item_id: str) -> None:
        """Return None, since there is no index to hold a copy of an item."""

    def contents(self) -> Sequence[ContentsEntry]:
        """Return an entry for each of the site's items. That takes reading them all."""
        documents = self._fetch_all(self._fetcher.make_query((), 0, Filters()), "a list of contents")
        return [ContentsEntry.of(document) for document in documents]

    def _find_address(self, address: AddressQuery, search: Search) -> Addressed:
        """Return all the items that are at one URL or link to it.

        The source searches only for the URL's last few segments, and its results are compared with the whole URL here.
        """
        cache_key = (address, search.filters)
        if cache_key in self._found_addresses:
            return self._found_addresses[cache_key]
        request = search.request
        query = self._fetcher.make_query(
            address_words(address.key),
            MAX_CANDIDATES,
            search.filters,
            newest_first=not request.oldest_first,
            oldest_first=request.oldest_first,
            in_addresses=True,
            address_key=address.key,
        )
        fetched = self._fetcher.fetch(query)
        if len(fetched) >= query.limit and any(_shows_words(document, query) for document in fetched):
            self.problems.append(_TOO_MANY_ADDRESSES)
        candidates = drop_excluded(search.filters, fetched)
        at = documents_at(address, candidates)
        linking = [
            document for document in candidates if document not in at and _links_to(document, address.key)
        ]
        self._found_addresses[cache_key] = Addressed(at, linking, len(at) + len(linking))
        return self._found_addresses[cache_key]

    def _all_matches(self, search: Search) -> list[Document]:
        """Return every item that passes a search's filters, and is a whole match if the search has a keyword."""
        documents: list[Document] = []
        if not search.request.keyword:
            documents = self._fetch_all(self._fetcher.make_query((), 0, search.filters), "count_by")
        for wording in search.wordings:
            documents += self._whole_matches(wording, search.filters)
        for address in search.addresses:
            found = self._find_address(address, search)
            documents += [*found.at, *found.linking]
        by_id = {document.item_id: document for document in drop_excluded(search.filters, documents)}
        return list(by_id.values())

    def _whole_matches(self, wording: Query, filters: Filters) -> list[Document]:
        """Fetch every whole match of a wording, to count them. Raise `NeedsIndexError` if there are too many to read.

        The source also finds words in withheld text. So that a refusal does not give such a word away, it is raised
        only if some item shows the word.
        """
        query = self._fetcher.make_query(self._fetcher.spell_out(wording.required), 0, filters)
        count = self._fetcher.count(query)
        if not count:
            return []
        documents = self._fetcher.fetch(replace(query, limit=min(count, MAX_CANDIDATES)))
        if count > MAX_CANDIDATES:
            for document in documents:
                if holds_all(document.searchable, wording) or _shows_words(document, query):
                    raise _too_many_items("count_by")
        return [document for document in documents if _is_whole_match(document, wording)]

    def _fetch_all(self, query: CandidateQuery, purpose: str) -> list[Document]:
        """Fetch every item that passes a query's filters. Raise `NeedsIndexError` if there are too many to read."""
        count = self._fetcher.count(query)
        if count > MAX_CANDIDATES:
            raise _too_many_items(purpose)
        if not count:
            return []
        return self._fetcher.fetch(replace(query, limit=count))

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """Return a `Lexicon` (the site's vocabulary, for typo correction) that knows only about the given words."""
        spellings = tuple((word,) for word in words)
        documents = self._fetcher.fetch(self._fetcher.make_query(spellings, WINDOW_SIZE, Filters()))
        return _LiveLexicon({tokenise(word) for word in words}, documents)

    def tags_instead_of(self, tag: str) -> None:
        """Return no suggestions for an unknown tag, since listing a site's tags would mean reading every row."""

    def commonest_tags(self) -> Sequence[str]:
        """Return the site's most used tags, if the source can list them cheaply."""
        return from_thread.run(self._fetcher.source.commonest_tags)


@dataclass(frozen=True, slots=True)
class _LiveLexicon:
    """The vocabulary that typo correction uses for a site with no index.

    It can say whether the site has the words that the user typed, but cannot suggest other words.
    """

    needles: set[str]
    """The typed words, in tokenised form."""
    documents: Sequence[Document]
    """The candidates that the source found for the typed words."""

    def may_hold(self, needle: str) -> bool:
        """Return whether a word is one of the typed words, which are the only ones looked up in the source."""
        return needle in self.needles

    def count_items_with(self, needle: str) -> int:
        """Count the fetched candidates that contain a word."""
        return count_containing(self.documents, Word(needle, (needle,)))

    def is_in_a_title(self, needle: str) -> bool:
        """Return False, since a site with no index has no list of the words in its titles."""
        return False

    def words(self, prefix: str) -> Sequence[str]:
        """Return no words, since a site with no index cannot list its words by prefix."""
        return ()

    def examples(self, needle: str) -> Iterator[str]:
        """Yield no examples of how a word is written, since a site with no index suggests no words."""
        return iter(())


def _too_many_items(purpose: str) -> NeedsIndexError:
    return NeedsIndexError(
        f"this site has no index, so {purpose} works on at most {MAX_CANDIDATES} items; "
        "search it with more words, a tag or dates"
    )


def _is_whole_match(document: Document, wording: Query) -> bool:
    return holds_all(document.searchable, wording) and has_phrases(document, [wording])


def _shows_words(document: Document, query: CandidateQuery) -> bool:
    """Return whether an item's address and visible text have every word of a query, in one of its spellings."""
    text = f"{document.readable.card['url']} {document.content}".lower()
    return all(any(spelling in text for spelling in spellings) for spellings in query.words)


def _links_to(document: Document, wanted_key: str) -> bool:
    return any(key == wanted_key for _, key in linked_keys(document.content))
