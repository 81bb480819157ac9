"""Fetch the candidates of one search (the documents worth ranking) from an index, in batches called windows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

from tantivy import DocAddress, Occur

from sitehub_core.index.tantivy.documents import StoredDocument
from sitehub_core.index.tantivy.queries import (
    Clauses,
    containing_any_term,
    containing_any_wording,
    item_digests,
    scoring_clauses,
    search_by_date,
    search_by_score,
    search_unordered,
    with_clauses,
    word_bonuses,
)
from sitehub_core.index.tantivy.schema import PART, WHOLE, items_with_ids, without_role
from sitehub_core.index.tantivy.selection import Selector
from sitehub_core.index.tantivy.terms import may_be_in_boilerplate, term_frequencies, with_site_variants
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import PageSoFar, Search, Window
from sitehub_core.search.scoring import TermStatistics
from sitehub_core.search.words import Word

_WINDOW_SIZE = 24
"""How many candidates are fetched and ranked together, in every batch but the first."""
_PHRASE_WINDOW_SIZE = 60
"""The batch size for a search with a quoted phrase. Its match count is exact only up to this many candidates."""
_MAX_WINDOWS = 50

# The first window has 3 candidates for each word, at least 5, and one more for each other wording.
_MIN_FIRST_WINDOW_SIZE = 5
_CANDIDATES_PER_WORD = 3
_CANDIDATES_PER_OTHER_WORDING = 1


class IndexCandidates:
    """The documents that an index offers for ranking in one search, and the term statistics needed to score them."""

    def __init__(self, select: Selector, search: Search, items_and_parts: int) -> None:
        searcher = select.searcher
        has_parts = select.has_parts
        self._searcher = searcher
        self._request = search.request
        self.wordings = tuple(with_site_variants(searcher, wording) for wording in search.wordings)
        keyword = self.wordings[0]
        self._fetched_item_ids: dict[tuple[int, int], str] = {}
        """The item id of each document fetched so far, by its tantivy `DocAddress` (segment and document number)."""

        self.statistics = TermStatistics(items_and_parts, term_frequencies(searcher, self.wordings))
        unknown_by_wording = {wording: self._find_unknown_words(wording) for wording in self.wordings}
        self.unknown_words: Sequence[str] = [word.text for word in unknown_by_wording[keyword]]
        self._may_have_partial_matches = _may_match_partly(keyword, unknown_by_wording[keyword])
        self._findable_wordings = tuple(
            wording for wording in self.wordings if not unknown_by_wording[wording]
        )

        # A newsletter is searched by entry. But a phrase is checked, and a date is compared, once for each item.
        self._searches_parts = has_parts and not keyword.phrases and not self._request.by_date
        self._clauses = select.filter_clauses(search.filters)
        if has_parts:
            self._clauses.append(without_role(WHOLE if self._searches_parts else PART))
        self._has_wording = containing_any_wording(self._findable_wordings)
        self._whole_matches = with_clauses(self._has_wording, self._clauses)
        if has_parts and self._request.by_date and not keyword.phrases:
            has_entry = select.matching_in_one_part(self._has_wording)
            self._whole_matches = with_clauses(self._whole_matches, [(Occur.Must, has_entry)])

        self._first_window_size = _first_window_size(self.wordings)
        self._some_whole_matches: list[DocAddress] = []
        self._whole_match_count = 0
        if self._findable_wordings:
            found = search_unordered(searcher, self._whole_matches, self._first_window_size)
            self._some_whole_matches, self._whole_match_count = found

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        """Yield the candidates in batches, the most promising first."""
        windows = self._windows(page)
        first = next(windows)
        yield first._replace(whole_matches=[*first.whole_matches, *self._keywords_own_best(page)])
        yield from windows

    def count(self) -> int:
        """Count the items that pass the filters and contain every required word of the keyword or of a rephrasing."""
        if self._searches_parts and self._whole_match_count > 1:
            return len(item_digests(self._searcher, self._whole_matches))
        return self._whole_match_count

    def _keywords_own_best(self, page: PageSoFar) -> list[StoredDocument]:
        """Fetch the best candidates for the keyword alone, which other wordings may keep out of the first window."""
        window_had_room = self._whole_match_count < self._first_window_size
        if len(self.wordings) == 1 or self._request.by_date or window_had_room:
            return []
        keyword = self.wordings[0]
        addresses = []
        if keyword in self._findable_wordings:
            clauses = self._clauses + scoring_clauses((keyword,))
            query = with_clauses(containing_any_wording((keyword,)), clauses)
            addresses = search_by_score(self._searcher, query, _MIN_FIRST_WINDOW_SIZE, 0)
        if not addresses and self._may_have_partial_matches:
            addresses = self._search_any_term(page.term_weights, [], _MIN_FIRST_WINDOW_SIZE, 0)
        return self._fetch_new(addresses)

    def _find_unknown_words(self, wording: Query) -> list[Word]:
        """Return the required words of a query that occur in none of the site's items."""
        unknown = []
        for word in wording.required:
            if not self.statistics.frequencies[word.key] and not may_be_in_boilerplate(self._searcher, word):
                unknown.append(word)
        return unknown

    def _windows(self, page: PageSoFar) -> Iterator[Window]:
        """Yield batches of candidates, starting with the documents that contain every required word.

        A batch that is not full is topped up with documents that contain only some of the words.
        """
        size = self._first_window_size
        whole_cursor = _Cursor(self._search_whole_matches, read_ahead=self._request.offset)
        search_partial_matches = partial(self._search_partial_matches, page.term_weights)
        partial_cursor = _Cursor(search_partial_matches, read_ahead=self._request.offset)
        has_more_whole_matches = self._whole_match_count > 0
        for _ in range(_MAX_WINDOWS):
            exclusions: Clauses = []
            if self._searches_parts and page.item_ids:
                # An item on the page takes up no more candidates, however many parts it has.
                exclusions = self._exclude_items(page.item_ids, [whole_cursor, partial_cursor])

            whole_matches = []
            if has_more_whole_matches:
                whole_matches = whole_cursor.take(exclusions, size)
                is_full = len(whole_matches) == size
                has_more_whole_matches = is_full and self._whole_match_count > size
            room = size - len(whole_matches)
            if self._request.context.prefers_whole and len(self.wordings) > 1:
                # Other wordings find what a partial match would, so only enough to fill the page are ranked.
                room = min(room, self._request.limit)
            partial_matches = []
            if room and self._needs_partial_matches():
                partial_matches = partial_cursor.take(exclusions, room)
            yield Window(self._fetch_new(whole_matches), self._fetch_new(partial_matches))

            is_exhausted = len(partial_matches) < room
            # Partial matches only get worse, so after a weak window of them, the next is not worth a look.
            is_rest_weak = bool(partial_matches) and page.last_window_was_weak
            is_page_full = len(page.item_ids) >= self._request.offset + self._request.limit
            are_whole_matches_used_up = room > 0
            if is_exhausted or is_rest_weak or (is_page_full and are_whole_matches_used_up):
                return
            size = max(size, _WINDOW_SIZE)

    def _needs_partial_matches(self) -> bool:
        """Return whether a partial match could get a place on the page."""
        request = self._request
        if request.by_date and self._whole_match_count:
            return False
        is_one_for_each_item = not self._searches_parts and not self.wordings[0].phrases
        has_enough_whole = is_one_for_each_item and self._whole_match_count >= request.limit
        if request.context.prefers_whole and has_enough_whole:
            return False
        return self._may_have_partial_matches

    def _exclude_items(self, item_ids: Collection[str], cursors: Sequence["_Cursor"]) -> Clauses:
        """Return the clause that leaves out the documents of some items, and adjust the cursors' positions to match."""

        def still_matches(address: DocAddress) -> bool:
            return self._fetched_item_ids[address.segment_ord, address.doc] not in item_ids

        for cursor in cursors:
            cursor.narrow(still_matches)
        return [(Occur.MustNot, items_with_ids(item_ids))]

    def _search_whole_matches(self, exclusions: Clauses, limit: int, offset: int) -> list[DocAddress]:
        """Return one page of the documents that have every required word, by date or by score, as the request asks."""
        if self._whole_match_count <= self._first_window_size:  # They are all ranked together.
            return self._some_whole_matches
        if self._request.by_date:
            query = with_clauses(self._whole_matches, exclusions)
            oldest_first = self._request.oldest_first
            addresses, _ = search_by_date(self._searcher, query, limit, offset, oldest_first=oldest_first)
            return addresses
        query = with_clauses(self._whole_matches, exclusions + scoring_clauses(self.wordings))
        return search_by_score(self._searcher, query, limit, offset)

    def _search_partial_matches(
        self, term_weights: Mapping[str, float], exclusions: Clauses, limit: int, offset: int
    ) -> list[DocAddress]:
        """Return one page of the documents that have some term of the keyword, and lack a word of each wording."""
        if self._findable_wordings:
            exclusions = [*exclusions, (Occur.MustNot, self._has_wording)]
        return self._search_any_term(term_weights, exclusions, limit, offset)

    def _search_any_term(
        self, term_weights: Mapping[str, float], exclusions: Clauses, limit: int, offset: int
    ) -> list[DocAddress]:
        keyword = self.wordings[0]
        clauses = self._clauses + exclusions + word_bonuses(keyword.subject, term_weights)
        query = with_clauses(containing_any_term(keyword), clauses)
        found = self._searcher.search(query, limit, count=False, offset=offset)
        return [address for _, address in found.hits]

    def _fetch_new(self, addresses: list[DocAddress]) -> list[StoredDocument]:
        """Fetch the documents at the given tantivy `DocAddress`es, skipping any that this search already fetched."""
        documents = []
        for address in addresses:
            key = (address.segment_ord, address.doc)
            if key not in self._fetched_item_ids:
                document = StoredDocument(self._searcher, address)
                self._fetched_item_ids[key] = document.item_id
                documents.append(document)
        return documents


def _first_window_size(wordings: Sequence[Query]) -> int:
    """Return how many candidates to fetch in the first batch.

    A query with more words gets more, because tantivy's order then predicts the final ranking less well.
    """
    keyword, *other_wordings = wordings
    if keyword.phrases:
        return _PHRASE_WINDOW_SIZE
    words = [word for word in keyword.subject if len(word.key) > 1]
    size = max(_MIN_FIRST_WINDOW_SIZE, _CANDIDATES_PER_WORD * len(words))
    size += _CANDIDATES_PER_OTHER_WORDING * len(other_wordings)
    return min(size, _WINDOW_SIZE)


def _may_match_partly(keyword: Query, unknown_words: Sequence[Word]) -> bool:
    """Return whether it is worth searching for items that contain only some of a query's words.

    `unknown_words` are the query's words that occur in none of the site's items.
    """
    findable = [word for word in keyword.distinctive if word not in unknown_words or word.pieces_are_words]
    if not findable:
        return False
    return len(keyword.required) > 1 or keyword.required[0].pieces_are_words


class _Cursor:
    """A cursor over a query's matches, which hands them out in batches.

    Each search of the index fetches `read_ahead` extra matches. With that set to the request's offset, a late page of
    results needs one search, instead of one for each batch before it.
    """

    def __init__(self, search: Callable[[Clauses, int, int], list[DocAddress]], read_ahead: int) -> None:
        self._search = search
        self._read_ahead = read_ahead
        self._taken: list[DocAddress] = []
        self._waiting: list[DocAddress] = []

    def take(self, exclusions: Clauses, count: int) -> list[DocAddress]:
        """Return the next `count` matches that `exclusions` do not leave out, or fewer if there are no more."""
        if len(self._waiting) < count:
            self._waiting = self._search(exclusions, count + self._read_ahead, len(self._taken))
        addresses = self._waiting[:count]
        self._waiting = self._waiting[count:]
        self._taken += addresses
        return addresses

    def narrow(self, still_matches: Callable[[DocAddress], bool]) -> None:
        """Prepare the cursor for a narrower query, by forgetting the matches that the new query will not have."""
        self._taken = [address for address in self._taken if still_matches(address)]
        self._waiting = []
