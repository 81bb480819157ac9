"""Searching a site that has no index: each search asks the source for a limited number of candidate items."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from anyio import from_thread

from sitehub_core.model.errors import NeedsIndexError
from sitehub_core.model.limits import MAX_USES_PER_ADDRESS
from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.search.by_address import documents_at
from sitehub_core.search.contents import ContentsEntry
from sitehub_core.search.counts import Tally
from sitehub_core.search.document import Document, parse, prepare
from sitehub_core.search.passages import find_boilerplate
from sitehub_core.search.phrases import has_phrases
from sitehub_core.search.query import Query, Term
from sitehub_core.search.results import date_sort_key, sort_time
from sitehub_core.search.retriever import Addressed, AddressQuery, Filters, PageSoFar, Search, Window
from sitehub_core.search.scoring import TermStatistics, holds, holds_all
from sitehub_core.search.typos import Lexicon
from sitehub_core.search.words import Word
from sitehub_core.sources.live_spellings import address_words, spellings_of
from sitehub_core.text.addresses import linked_keys
from sitehub_core.text.tokens import tokenise

_WINDOW_SIZE = 60
"""The size of a window: a batch of candidates that are ranked together."""
_MAX_CANDIDATES = 300
_CANDIDATES_PER_OTHER_WORDING = 20
_MAX_WORDS = 8
"""The most words of a search that are sent to the source. A database reads every body once for each word."""

_LIKE_NEEDS_INDEX = "this site has no index, which like needs; search it by keyword"
_TOO_MANY_EXCLUDED = (
    f"this site has no index, so without was applied only to its best {_MAX_CANDIDATES} matches; add words"
)


class LiveRetriever:
    """Retrieves the candidates of one search call from a `LiveSource`, such as a database, rather than an index.

    It runs in a worker thread, and calls the source on the event loop.
    """

    def __init__(self, source: LiveSource[Any]) -> None:
        self.source = source
        self.problems: list[str] = []
        """The source's explanations of why its results for this search were incomplete, if they were."""
        self._found_addresses: dict[AddressQuery, Addressed] = {}

    def candidates(self, search: Search) -> "_LiveCandidates":
        """Fetch the candidates for a keyword search from the source."""
        return _LiveCandidates(self, search)

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[Document], int]:
        """Return up to `limit` items that pass the filters, by date and from `offset` on, and the total that pass."""
        query = self.make_query(
            (), offset + limit, filters, newest_first=not oldest_first, oldest_first=oldest_first
        )
        if not filters.without:
            return self.fetch(query, offset), self.count(query)
        documents = _without(filters, self._fetch_all(query, "without"))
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
        uses = {}
        for address in search.addresses:
            found = self._find_address(address, search)
            ids = [document.item_id for document in (*found.at, *found.linking)]
            if ids:
                uses[address.typed] = ids[:MAX_USES_PER_ADDRESS]
        return uses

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
        documents = self._fetch_all(self.make_query((), 0, Filters()), "a list of contents")
        return [ContentsEntry.of(document) for document in documents]

    def _find_address(self, address: AddressQuery, search: Search) -> Addressed:
        """Return all the items that are at one URL or link to it.

        The source searches only for the URL's last few segments, and its results are compared with the whole URL here.
        """
        if address in self._found_addresses:
            return self._found_addresses[address]
        request = search.request
        query = self.make_query(
            address_words(address.key),
            _MAX_CANDIDATES,
            search.filters,
            newest_first=not request.oldest_first,
            oldest_first=request.oldest_first,
            in_addresses=True,
            address_key=address.key,
        )
        candidates = _without(search.filters, self.fetch(query))
        at = documents_at(address, candidates)
        linking = [
            document for document in candidates if document not in at and _links_to(document, address.key)
        ]
        self._found_addresses[address] = Addressed(at, linking, len(at) + len(linking))
        return self._found_addresses[address]

    def _all_matches(self, search: Search) -> list[Document]:
        """Return every item that passes a search's filters, and is a whole match if the search has a keyword."""
        documents: list[Document] = []
        if not search.request.keyword:
            documents = self._fetch_all(self.make_query((), 0, search.filters), "count_by")
        for wording in search.wordings:
            query = self.make_query(self.spell_out(wording.required), 0, search.filters)
            for document in self._fetch_all(query, "count_by"):
                if holds_all(document.searchable, wording) and has_phrases(document, [wording]):
                    documents.append(document)
        for address in search.addresses:
            found = self._find_address(address, search)
            documents += [*found.at, *found.linking]
        by_id = {document.item_id: document for document in _without(search.filters, documents)}
        return list(by_id.values())

    def _fetch_all(self, query: CandidateQuery, purpose: str) -> list[Document]:
        """Fetch every item that has all of a query's words. Raise `NeedsIndexError` if there are too many to read."""
        count = self.count(query)
        if count > _MAX_CANDIDATES:
            raise NeedsIndexError(
                f"this site has no index, so {purpose} works on at most {_MAX_CANDIDATES} items, and here there are "
                f"{count}; search it with more words, a tag or dates"
            )
        if not count:
            return []
        return self.fetch(replace(query, limit=count))

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """Return a `Lexicon` (the site's vocabulary, for typo correction) that knows only about the given words."""
        spellings = tuple((word,) for word in words)
        documents = self.fetch(self.make_query(spellings, _WINDOW_SIZE, Filters()))
        return _LiveLexicon({tokenise(word) for word in words}, documents)

    def tags_instead_of(self, tag: str) -> None:
        """Return no suggestions for an unknown tag, since listing a site's tags would mean reading every row."""

    def commonest_tags(self) -> Sequence[str]:
        """Return the site's most used tags, if the source can list them cheaply."""
        return from_thread.run(self.source.commonest_tags)

    def spell_out(self, words: Sequence[Word]) -> tuple[tuple[str, ...], ...]:
        """Return, for each of the first few search words, the spellings that the source should look for."""
        return tuple(spellings_of(word, self.source.matches_substrings) for word in words[:_MAX_WORDS])

    def make_query(
        self, words: tuple[tuple[str, ...], ...], limit: int, filters: Filters, **options: Any
    ) -> CandidateQuery:
        """Build a `CandidateQuery`, with `options` as further fields. The source reports to `self.problems`."""
        return CandidateQuery(
            words,
            limit,
            tag=filters.tag,
            since=filters.since,
            until=filters.until,
            state=filters.state,
            problems=self.problems,
            **options,
        )

    def count(self, query: CandidateQuery) -> int:
        """Ask the source how many items pass a query's filters and contain all of its words."""
        from_thread.check_cancelled()
        return from_thread.run(self.source.count, query)

    def fetch(self, query: CandidateQuery, offset: int = 0) -> list[Document]:
        """Fetch a query's candidates from the source, skip the first `offset`, and prepare the rest for scoring."""
        from_thread.check_cancelled()
        items = from_thread.run(self.source.candidates, query)[offset:]
        parsed = [parse(item) for item in items]
        boilerplate = frozenset(find_boilerplate(parsed[:_WINDOW_SIZE]))
        zone = self.source.settings.zone
        return [prepare(item, zone, boilerplate, blocks) for item, blocks in zip(items, parsed, strict=True)]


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
        return _count_containing(self.documents, Word(needle, (needle,)))

    def is_in_a_title(self, needle: str) -> bool:
        """Return False, since a site with no index has no list of the words in its titles."""
        return False

    def words(self, prefix: str) -> Sequence[str]:
        """Return no words, since a site with no index cannot list its words by prefix."""
        return ()

    def examples(self, needle: str) -> Iterator[str]:
        """Yield no examples of how a word is written, since a site with no index suggests no words."""
        return iter(())


class _LiveCandidates:
    """The candidate items that a source with no index found for one search, in batches ("windows") for ranking."""

    unknown_words: Sequence[str] = ()

    def __init__(self, retriever: LiveRetriever, search: Search) -> None:
        self._retriever = retriever
        self.wordings = search.wordings
        keyword, *other_wordings = search.wordings

        self._query, documents = self._fetch_for_keyword(search, keyword)
        # The source ranks by the number of words. So once a candidate lacks a word, every full match has been fetched.
        is_exhausted = len(documents) < self._query.limit
        self._has_every_match = is_exhausted or not holds_all(documents[-1].searchable, keyword)

        seen_ids = {document.item_id for document in documents}
        # Excluded items are dropped after the split, so that the windows are the same for every page of results.
        self._windows = [_without(search.filters, window) for window in _split_into_windows(documents)]
        self._excluded_count = len(documents) - sum(map(len, self._windows))
        is_page_short = len(documents) - self._excluded_count < search.request.offset + search.request.limit
        if self._excluded_count and is_page_short and not self._has_every_match:
            retriever.problems.append(_TOO_MANY_EXCLUDED)
        for wording in other_wordings:
            matches = _without(search.filters, self._fetch_for_other_wording(wording))
            self._windows[0] += [document for document in matches if document.item_id not in seen_ids]
            seen_ids.update(document.item_id for document in matches)

        item_count = retriever.count(retriever.make_query((), 1, Filters()))
        self.statistics = TermStatistics(item_count, self._term_frequencies())

    def _fetch_for_keyword(self, search: Search, keyword: Query) -> tuple[CandidateQuery, list[Document]]:
        """Fetch enough candidates to fill the requested page of results. Return the query used, and the candidates."""
        request = search.request
        needed = request.offset + request.limit
        whole_windows = math.ceil(needed / _WINDOW_SIZE) * _WINDOW_SIZE
        query = self._retriever.make_query(
            self._retriever.spell_out(keyword.required),
            min(whole_windows, _MAX_CANDIDATES),
            search.filters,
            keyword=request.keyword,
            newest_first=request.sort == "newest",
            oldest_first=request.oldest_first,
        )
        documents = self._retriever.fetch(query)

        # The source also matches markup and link targets, and such matches may have used up the limit.
        allowed = _without(search.filters, documents)
        useful = [document for document in allowed if _contains_any(document, keyword.required)]
        may_fetch_more = len(documents) == query.limit and query.limit < _MAX_CANDIDATES
        if may_fetch_more and len(useful) < needed:
            query = replace(query, limit=_MAX_CANDIDATES)
            documents = self._retriever.fetch(query)
        return query, documents

    def _fetch_for_other_wording(self, wording: Query) -> list[Document]:
        """Fetch a few candidates that contain every word of an alternative wording of the keyword."""
        words = self._retriever.spell_out(wording.required)
        query = replace(self._query, words=words, limit=_CANDIDATES_PER_OTHER_WORDING)
        documents = self._retriever.fetch(query)
        return [document for document in documents if holds_all(document.searchable, wording)]

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        """Yield the candidates in batches, each split into those that have every search word and those that do not."""
        for documents in self._windows:
            full_matches = []
            partial_matches = []
            for document in documents:
                if self._is_full_match(document):
                    full_matches.append(document)
                else:
                    partial_matches.append(document)
            yield Window(full_matches, partial_matches)

    def count(self) -> int:
        """Count the items that contain every word of the search, or of one of its alternative wordings.

        The count is an estimate if not all of those items were fetched.
        """
        fetched = self._excluded_count
        full_matches = 0
        for documents in self._windows:
            fetched += len(documents)
            full_matches += sum(map(self._is_full_match, documents))
        if self._has_every_match:
            return full_matches
        # The source also counts words in markup and in withheld text. The candidates show how often that happens.
        estimate = round(self._retriever.count(self._query) * full_matches / fetched)
        return max(full_matches, estimate)

    def _is_full_match(self, document: Document) -> bool:
        return any(holds_all(document.searchable, wording) for wording in self.wordings)

    def _term_frequencies(self) -> dict[str, int]:
        """Return the number of items that contain each search term.

        The terms are counted in the first batch of candidates. If the source can count words across the whole site,
        its counts are used to correct these.
        """
        sample_counts = {}
        subject_words: list[Word] = []
        spellings: list[tuple[str, ...]] = []
        for wording in self.wordings:
            for term in wording.terms:
                sample_counts[term.key] = _count_containing(self._windows[0], term)
            subject_words += wording.subject[:_MAX_WORDS]
            spellings += self._retriever.spell_out(wording.subject)

        exact_counts = from_thread.run(self._retriever.source.frequencies, spellings)
        if not exact_counts:
            return sample_counts
        return _correct_counts(sample_counts, subject_words, exact_counts)


def _correct_counts(
    sample_counts: dict[str, int], words: Sequence[Word], exact_counts: Sequence[int]
) -> dict[str, int]:
    """Turn the counts of search terms in a sample of items into estimates for the whole site.

    Each of `words` gets its count from `exact_counts`, or 0 if the sample lacks it. The counts of the other terms are
    scaled up in proportion.
    """
    word_counts = {}
    exact_total = 0
    sample_total = 0
    for word, exact_count in zip(words, exact_counts, strict=True):
        # A word that no candidate shows may be only in withheld text, which its exact count would give away.
        count = exact_count if sample_counts[word.key] else 0
        word_counts[word.key] = count
        exact_total += count
        sample_total += sample_counts[word.key]

    # The other terms are scaled up as much as the words were, so that they do not pass for rare.
    scale = max(exact_total / max(sample_total, 1), 1)
    scaled_counts = {key: round(scale * count) for key, count in sample_counts.items()}
    return scaled_counts | word_counts


def _split_into_windows(documents: list[Document]) -> list[list[Document]]:
    """Split candidates into batches of `_WINDOW_SIZE`. With no candidates, return one empty batch."""
    if not documents:
        return [[]]
    starts = range(0, len(documents), _WINDOW_SIZE)
    return [documents[start : start + _WINDOW_SIZE] for start in starts]


def _count_containing(documents: Sequence[Document], term: Word | Term) -> int:
    return sum(holds(document.searchable, term) for document in documents)


def _without(filters: Filters, documents: Sequence[Document]) -> list[Document]:
    """Return the documents that have none of a search's excluded words.

    The source is not asked to do this, because it would also go by words in markup and in withheld text.
    """
    words = [query.words[0] for query in filters.without]
    return [document for document in documents if not _contains_any(document, words)]


def _contains_any(document: Document, words: Sequence[Word]) -> bool:
    return any(holds(document.searchable, word) for word in words)


def _links_to(document: Document, address_key: str) -> bool:
    return any(key == address_key for _, key in linked_keys(document.content))
