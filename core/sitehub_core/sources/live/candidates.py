"""The candidates of one search by words on a site that has no index, and estimates of how common the words are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from anyio import from_thread

from sitehub_core.model.source import CandidateQuery
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import Filters, PageSoFar, Search, Window
from sitehub_core.search.scoring import TermStatistics, holds, holds_all
from sitehub_core.search.words import Word
from sitehub_core.sources.live.fetching import (
    MAX_CANDIDATES,
    MAX_WORDS,
    WINDOW_SIZE,
    Fetcher,
    count_containing,
    drop_excluded,
)

_CANDIDATES_PER_OTHER_WORDING = 20
_TOO_MANY_EXCLUDED = (
    f"this site has no index, so without was applied only to its best {MAX_CANDIDATES} matches; add words"
)


class LiveCandidates:
    """The candidate items that a source with no index found for one search, in batches ("windows") for ranking."""

    unknown_words: Sequence[str] = ()

    def __init__(self, fetcher: Fetcher, search: Search) -> None:
        self._fetcher = fetcher
        self._filters = search.filters
        self.wordings = search.wordings
        keyword = search.wordings[0]

        self._query, documents = self._fetch_for_keyword(search, keyword)
        # The source ranks by the number of words. So once a candidate lacks a word, every full match has been fetched.
        is_exhausted = len(documents) < self._query.limit
        self._has_every_match = is_exhausted or not holds_all(documents[-1].searchable, keyword)

        seen_ids = {document.item_id for document in documents}
        # Excluded items are dropped after the split, so that the windows are the same for every page of results.
        self._windows = [drop_excluded(search.filters, window) for window in _split_into_windows(documents)]
        self._excluded_count = len(documents) - sum(map(len, self._windows))
        is_page_short = len(documents) - self._excluded_count < search.request.offset + search.request.limit
        if self._excluded_count and is_page_short and not self._has_every_match:
            fetcher.problems.append(_TOO_MANY_EXCLUDED)
        self._min_count = 0
        """The least that `count` may return, estimated from other wordings whose matches were not all fetched."""
        self._add_other_wordings(search, seen_ids)
        # Each wording's dates run through all the windows, so they can be put in order only together.
        if search.request.by_date and len(search.wordings) > 1:
            self._windows = [list(chain.from_iterable(self._windows))]

        item_count = fetcher.count(fetcher.make_query((), 1, Filters()))
        self.statistics = TermStatistics(item_count, self._term_frequencies())

    def _fetch_for_keyword(self, search: Search, keyword: Query) -> tuple[CandidateQuery, list[Document]]:
        """Fetch enough candidates to fill the requested page of results. Return the query used, and the candidates."""
        request = search.request
        needed = request.offset + request.limit
        whole_windows = math.ceil(needed / WINDOW_SIZE) * WINDOW_SIZE
        query = self._fetcher.make_query(
            self._fetcher.spell_out(keyword.required),
            min(whole_windows, MAX_CANDIDATES),
            search.filters,
            keyword=request.keyword,
            newest_first=request.sort == "newest",
            oldest_first=request.oldest_first,
        )
        documents = self._fetcher.fetch(query)

        # The source also matches markup and link targets, and such matches may have used up the limit.
        allowed = drop_excluded(search.filters, documents)
        useful = [document for document in allowed if _contains_any(document, keyword.required)]
        may_fetch_more = len(documents) == query.limit and query.limit < MAX_CANDIDATES
        if may_fetch_more and len(useful) < needed:
            query = replace(query, limit=MAX_CANDIDATES)
            documents = self._fetcher.fetch(query)
        return query, documents

    def _add_other_wordings(self, search: Search, seen_ids: set[str]) -> None:
        """Add the matches of the other wordings: a few of each to the first window, and the rest in later ones."""
        needed = min(search.request.offset + search.request.limit, MAX_CANDIDATES)
        starts = range(0, needed, _CANDIDATES_PER_OTHER_WORDING)
        limit = len(starts) * _CANDIDATES_PER_OTHER_WORDING
        fetched = {wording: self._fetch_for_other_wording(wording, limit) for wording in search.wordings[1:]}
        for start in starts:
            window = []
            for wording, documents in fetched.items():
                batch = documents[start : start + _CANDIDATES_PER_OTHER_WORDING]
                for document in drop_excluded(search.filters, batch):
                    if document.item_id not in seen_ids and holds_all(document.searchable, wording):
                        seen_ids.add(document.item_id)
                        window.append(document)
            if start == 0:
                self._windows[0] += window
            elif window:
                self._windows.append(window)

    def _fetch_for_other_wording(self, wording: Query, limit: int) -> list[Document]:
        """Fetch the best candidates for another wording. If it has more matches than that, estimate their number."""
        query = replace(self._query, words=self._fetcher.spell_out(wording.required), limit=limit)
        documents = self._fetcher.fetch(query)
        if len(documents) == limit and holds_all(documents[-1].searchable, wording):
            allowed = drop_excluded(self._filters, documents)
            share = sum(holds_all(document.searchable, wording) for document in allowed) / limit
            self._min_count = max(self._min_count, round(self._fetcher.count(query) * share))
        return documents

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
            return max(full_matches, self._min_count)
        # The source also counts words in markup and in withheld text. The candidates show how often that happens.
        estimate = round(self._fetcher.count(self._query) * full_matches / fetched)
        return max(full_matches, estimate, self._min_count)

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
                sample_counts[term.key] = count_containing(self._windows[0], term)
            subject_words += wording.subject[:MAX_WORDS]
            spellings += self._fetcher.spell_out(wording.subject)

        exact_counts = from_thread.run(self._fetcher.source.frequencies, spellings)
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
    """Split candidates into batches of `WINDOW_SIZE`. With no candidates, return one empty batch."""
    if not documents:
        return [[]]
    starts = range(0, len(documents), WINDOW_SIZE)
    return [documents[start : start + WINDOW_SIZE] for start in starts]


def _contains_any(document: Document, words: Sequence[Word]) -> bool:
    return any(holds(document.searchable, word) for word in words)
