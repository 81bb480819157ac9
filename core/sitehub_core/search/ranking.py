"""The search loop, which ranks a retriever's candidates, drops the weak ones, and summarises one page of results.

The `search_all` tool (every site) and the `search_content` tool (one site) run the same loop, so they agree on each
site's first result.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.locating import ItemScan
from sitehub_core.search.query import Query, exact_form
from sitehub_core.search.readings import with_unannotated_copy
from sitehub_core.search.retriever import Filters, Retrieved, Retriever, Search
from sitehub_core.search.scoring import (
    INCIDENTAL_STRENGTH,
    Evidence,
    Fusion,
    Score,
    Scorer,
    TermStatistics,
    holds_all,
    keyword_names_item,
)
from sitehub_core.search.summaries import build_link_result, build_result
from sitehub_core.text.addresses import address_key, read_address

T = TypeVar("T")

MIN_SHARE_OF_BEST_SCORE = 0.3
"""A partial match is dropped if it scores less than this share of the best score."""
MIN_COVERAGE = 0.3
"""A partial match is dropped if it contains less than this fraction of the keyword's words, by weight."""
FALLBACK_PARTIAL_MATCHES = 5
"""If no item has all the required words, this many partial matches are kept however weak they are.

One stray word in a keyword then does not leave the search with no results.
"""
MAX_PARTIAL_MATCHES_AHEAD = 2
"""The most partial matches that may rank above a site's best whole match (an item with every required word)."""
LINKING_PART_FACTOR = 0.85
"""The score multiplier for a section that links to an article elsewhere, so that the article itself ranks higher."""
AT_THE_ADDRESS = "@"
"""The key of the one pseudo-term by which the results of a search for a URL are ranked.

Its strength is 1 for the item at the URL, and 0 for items that link to it.
"""
_SCORE_DECIMALS = 6
"""Scores that agree to this many decimals are a tie, which the newer item wins."""


@dataclass(slots=True, eq=False)
class Rankable(Generic[T]):
    """A value to be ranked, such as a search result, with how strongly it matches each term and its timestamp."""

    value: T
    evidence: Evidence
    timestamp: float | None
    """The time that the request sorts by, in Unix time."""


class _ScannedDocument(NamedTuple):
    """A candidate document, with the scorer and the cached line searches that are needed to build its summary."""

    document: Retrieved
    scorer: Scorer
    scan: ItemScan


_Hit = Rankable[_ScannedDocument]


@dataclass(slots=True)
class SearchResults:
    """One site's page of results, with the statistics that a gateway needs to merge it with other sites' pages."""

    results: Sequence[Rankable[dict[str, Any]]]
    matches: int
    statistics: TermStatistics
    updated_at: str | None = None
    """The date of the site's newest item. It is set only when items are listed by date, without scoring."""
    known_tags: Sequence[str] = ()
    """The site's commonest tags, if no item has the requested tag."""
    unknown_words: Sequence[str] = ()
    """The keyword's required words that no item of the site contains, even with the filters ignored."""
    tags: Sequence[str] = ()
    """The site's commonest tags. They are set only on the first page of a request with no keyword and no filters."""


def run_search(retriever: Retriever, search: Search) -> SearchResults:
    """Search one site by words or by URL, or list its items if there is no keyword. This blocks, so use a thread."""
    if search.filters.tag:
        known_tags = retriever.tags_instead_of(search.filters.tag)
        if known_tags is not None:
            return _list_by_date(retriever, search, known_tags)
    if not search.request.keyword:
        return _list_by_date(retriever, search, known_tags=())

    address = read_address(search.request.keyword)
    if address:
        found = _search_by_address(retriever, search)
        # With no scheme the keyword may be words after all, such as ASP.NET/MVC.
        if found.matches or address.has_scheme:
            return found
    if not search.wordings:
        return SearchResults([], 0, TermStatistics(0, {}))
    return _search_by_words(retriever, search, looks_like_address=bool(address))


def is_at(document: Retrieved, keys: Collection[str]) -> bool:
    """Return whether a document's own URL, normalised by `address_key`, is one of `keys`."""
    url = document.readable.card["url"]
    return bool(url) and address_key(url) in keys


def is_strong(score: Score, best_score: float) -> bool:
    """Return whether a partial match scores well enough to be shown beside better results."""
    return score.coverage >= MIN_COVERAGE and score.value >= MIN_SHARE_OF_BEST_SCORE * best_score


def rank(
    hits: Iterable[Rankable[T]], fusion: Fusion, request: SearchRequest
) -> list[tuple[Rankable[T], Score]]:
    """Score search hits and sort them: by score and then date, or by date alone if the request asks for that."""

    def sort_key(scored: tuple[Rankable[T], Score]) -> tuple[float, float]:
        hit, score = scored
        if request.by_date:
            return 0.0, date_sort_key(hit, request)
        return -round(score.value, _SCORE_DECIMALS), date_sort_key(hit, request)

    scored_hits = [(hit, fusion.judge(hit.evidence)) for hit in hits]
    return sorted(scored_hits, key=sort_key)


def date_sort_key(hit: Rankable[T], request: SearchRequest) -> float:
    """Return a key that sorts hits newest first, or oldest first if the request says so. Undated hits come last."""
    if hit.timestamp is None:
        return math.inf
    if request.oldest_first:
        return hit.timestamp
    return -hit.timestamp


def _list_by_date(retriever: Retriever, search: Search, known_tags: Sequence[str]) -> SearchResults:
    """List a site's items by date, without scoring. Add the newest date and, if unfiltered, the commonest tags."""
    request = search.request
    documents, matches = retriever.by_date(
        search.filters, request.limit, request.offset, oldest_first=request.oldest_first
    )
    results = []
    for document in documents:
        evidence = Evidence({}, complete=True)
        results.append(Rankable(document.readable.card, evidence, _sort_time(document, request)))

    newest, item_count = retriever.by_date(Filters(), limit=1, offset=0)
    found = SearchResults(results, matches, TermStatistics(item_count, {}), known_tags=known_tags)
    if newest:
        found.updated_at = newest[0].readable.card["updated_at"]
    if not request.is_filtered and not request.offset:
        found.tags = retriever.commonest_tags()
    return found


def _search_by_address(retriever: Retriever, search: Search) -> SearchResults:
    """Find the item at a URL, and then the items that link to the URL."""
    keys = search.address_keys
    documents, matches = retriever.addressed(keys, search)
    results = []
    for document in documents:
        if is_at(document, keys):
            result = dict(document.readable.card)
            strength = 1.0
        else:
            result = build_link_result(document, keys[0])
            strength = 0.0
        evidence = Evidence({AT_THE_ADDRESS: strength}, complete=True)
        results.append(Rankable(result, evidence, _sort_time(document, search.request)))
    return SearchResults(results, matches, TermStatistics(0, {}))


def _search_by_words(retriever: Retriever, search: Search, *, looks_like_address: bool) -> SearchResults:
    """Rank a retriever's candidates one window (batch) at a time, until the requested page of results is full."""
    candidates = retriever.candidates(search)
    wordings = candidates.wordings
    fusion = Fusion(wordings, candidates.statistics)
    page = _ResultPage(search.request, fusion, allows_partial=not looks_like_address)
    lacking_phrases = 0
    for window in candidates.windows(page):
        whole_matches = _filter_by_phrases(window.whole_matches, wordings)
        partial_matches = _filter_by_phrases(window.partial_matches, wordings)
        lacking_phrases += len(window.whole_matches) - len(whole_matches)
        page.add_window(whole_matches + partial_matches, window.is_incidental)
        if page.is_full:
            break
        search.check_cancelled()

    unknown_words = []
    if not looks_like_address:
        unknown_words = [wordings[0].as_typed(word) for word in candidates.unknown_words]
    matches = max(candidates.count() - lacking_phrases, 0)
    return SearchResults(page.results(), matches, candidates.statistics, unknown_words=unknown_words)


def _sort_time(document: Retrieved, request: SearchRequest) -> int | None:
    """Return the time to sort a document by: its publication for "oldest", and otherwise its last change."""
    return document.published if request.oldest_first else document.timestamp


def _filter_by_phrases(documents: Sequence[Retrieved], wordings: Sequence[Query]) -> list[Retrieved]:
    """Return the documents that contain a search's quoted phrases exactly. An index matches only their stems."""
    if not any(query.phrases for query in wordings):
        return list(documents)
    return [document for document in documents if _has_phrases(document, wordings)]


def _has_phrases(document: Retrieved, wordings: Sequence[Query]) -> bool:
    """Return whether a document contains the quoted phrases of a search.

    A search may have several wordings, each with its own phrases. The document needs all the phrases of any one wording
    whose required words it contains. If there is no such wording, it needs those of the main keyword.
    """
    card = document.readable.card
    body = "".join(document.readable.passages)
    text = exact_form(" | ".join([card["title"], *card.get("tags", ()), with_unannotated_copy(body)]))
    matched_wordings = [query for query in wordings if holds_all(document.searchable, query)]
    for query in matched_wordings or wordings[:1]:
        if all(phrase in text for phrase in query.phrases):
            return True
    return False


@dataclass(slots=True)
class _ResultPage:
    """The results of one search, collected one window (batch) of candidates at a time until the page is full.

    Each window is ranked by itself, so an item's place does not depend on `offset` or `limit`.
    """

    request: SearchRequest
    fusion: Fusion
    allows_partial: bool
    last_window_was_weak: bool = False
    _best_score: float = 0
    _hits_by_item: dict[str, _Hit] = field(default_factory=dict)
    """The hit that represents each item in the results, by item id and in order of rank."""

    @property
    def is_full(self) -> bool:
        """Whether there are enough results to fill the requested page."""
        return len(self._hits_by_item) >= self.request.offset + self.request.limit

    @property
    def item_ids(self) -> Collection[str]:
        """The ids of the items that already have a place in the results."""
        return self._hits_by_item.keys()

    @property
    def term_weights(self) -> Mapping[str, float]:
        """The weight of each term of the keyword, multiplied by its inverse document frequency, by `Term.key`."""
        return self.fusion.keyword.term_weights

    def add_window(self, documents: Sequence[Retrieved], is_incidental: bool) -> None:
        """Rank a window of candidate documents, and append those that are good enough to the results."""
        hits = [hit for hit in map(self._weigh, documents) if self._is_match(hit)]
        ranked = rank(hits, self.fusion, self.request)
        for _, score in ranked:
            self._best_score = max(self._best_score, score.value)
        if is_incidental:  # The hits keep their order here, but a gateway must rank them low.
            for hit in hits:
                strengths = hit.evidence.strengths
                strengths.update(dict.fromkeys(strengths, INCIDENTAL_STRENGTH))

        earlier_hits = set(self._hits_by_item.values())
        kept = self._drop_weak_partial_matches(ranked, earlier_hits)
        if not _has_whole_match(earlier_hits):
            _promote_first_whole_match(kept)
        for hit in kept:
            if not _is_copy_in_compilation(hit, kept, earlier_hits):
                self._place(hit, earlier_hits)
        self.last_window_was_weak = len(kept) <= len(documents) // 2

    def results(self) -> list[Rankable[dict[str, Any]]]:
        """Return the results on the requested page, each with a summary cut for the query."""
        start = self.request.offset
        hits = list(self._hits_by_item.values())
        results = []
        for hit in hits[start : start + self.request.limit]:
            document, scorer, scan = hit.value
            result = build_result(scan, document.readable, scorer)
            results.append(Rankable(result, hit.evidence, hit.timestamp))
        return results

    def _weigh(self, document: Retrieved) -> _Hit:
        evidence, scorer, scan = self.fusion.weigh(document.searchable)
        if document.part and document.part.link:
            for key in evidence.strengths:
                evidence.strengths[key] *= LINKING_PART_FACTOR
        return Rankable(
            _ScannedDocument(document, scorer, scan), evidence, _sort_time(document, self.request)
        )

    def _is_match(self, hit: _Hit) -> bool:
        """Return whether a candidate has every required word, or enough of them to count as a partial match.

        One of the words in `Query.distinctive` is enough, and so is a title that the keyword contains in full.
        """
        if hit.evidence.complete:
            return True
        if not self.allows_partial:
            return False
        query = self.fusion.keyword.query
        # A title in the keyword counts as a word, however the segmenter cut it: 向宠.
        if keyword_names_item(hit.value.document.searchable, query):
            return True
        strengths = hit.evidence.strengths
        for word in query.distinctive:
            if word.key in strengths:
                return True
            if word.pieces_are_words and all(piece in strengths for piece in word.pieces):
                return True
        return False

    def _drop_weak_partial_matches(
        self, ranked: list[tuple[_Hit, Score]], earlier_hits: set[_Hit]
    ) -> list[_Hit]:
        """Filter a ranked batch of hits: keep those with every required word, and partial matches worth showing."""
        scores = {hit: score.value for hit, score in ranked}
        has_whole_match = _has_whole_match(earlier_hits) or _has_whole_match(scores)
        fallback: list[_Hit] = []
        if not earlier_hits and not has_whole_match:
            fallback = sorted(scores, key=scores.__getitem__, reverse=True)[:FALLBACK_PARTIAL_MATCHES]
        # In order of date, a partial match would lead merely by being new.
        shows_partial = not (self.request.by_date and has_whole_match)

        kept = []
        for hit, score in ranked:
            is_always_kept = hit.evidence.complete or hit in fallback
            if is_always_kept or (shows_partial and is_strong(score, self._best_score)):
                kept.append(hit)
        return kept

    def _place(self, hit: _Hit, earlier_hits: Collection[_Hit]) -> None:
        """Add a hit's item to the results, unless it is already there.

        An item can have several hits, one for each separately searched section. The best-scoring hit sets its rank. The
        best hit that has every required word is the one shown, if it is in the same batch.
        """
        placed = self._hits_by_item.setdefault(hit.value.document.item_id, hit)
        is_better_to_show = hit.evidence.complete and not placed.evidence.complete
        if is_better_to_show and placed not in earlier_hits:
            placed.value = hit.value
            placed.evidence = placed.evidence._replace(complete=True)


def _has_whole_match(hits: Iterable[_Hit]) -> bool:
    return any(hit.evidence.complete for hit in hits)


def _promote_first_whole_match(hits: list[_Hit]) -> None:
    """Move the first hit that has every required word up the list, if too many partial matches rank above it."""
    for position, hit in enumerate(hits):
        if hit.evidence.complete:
            if position > MAX_PARTIAL_MATCHES_AHEAD:
                hits.insert(MAX_PARTIAL_MATCHES_AHEAD, hits.pop(position))
            return


def _is_copy_in_compilation(hit: _Hit, window_hits: Iterable[_Hit], earlier_hits: Iterable[_Hit]) -> bool:
    """Return whether a hit is a duplicate from a compilation, such as a yearly digest of a newsletter.

    It is if another hit links to the same article from an item with fewer sections. That item is the better one to
    cite.
    """
    part = hit.value.document.part
    if part is None or not part.link or not part.in_compilation:
        return False
    for other in chain(window_hits, earlier_hits):
        other_part = other.value.document.part
        if other_part is None:
            continue
        is_original = other_part.link == part.link and other_part.parts_in_item < part.parts_in_item
        matches_as_well = other.evidence.complete or not hit.evidence.complete
        if is_original and matches_as_well:
            return True
    return False
