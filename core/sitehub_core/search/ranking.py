"""The search by words, which ranks a retriever's candidates, drops the weak ones, and summarises one page of results.

A gateway merges its sites' results with the same `rank` and `strong_partial_matches`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.keyword_lead import find_keywords_best, let_keyword_lead
from sitehub_core.search.locating import ItemScan
from sitehub_core.search.parts import is_copy_of_any
from sitehub_core.search.phrases import filter_by_phrases
from sitehub_core.search.results import Rankable, Scored, SearchResults, rank_key, sort_time
from sitehub_core.search.retriever import Retrieved, Retriever, Search
from sitehub_core.search.scoring import INCIDENTAL_STRENGTH, Fusion, Score, Scorer, keyword_names_item
from sitehub_core.search.summaries import build_result, missing_words
from sitehub_core.text.addresses import read_address

T = TypeVar("T")

MIN_SHARE_OF_BEST_SCORE = 0.3
"""A partial match is dropped if it scores less than this share of the best score."""
MIN_COVERAGE = 0.3
"""A partial match is dropped if it contains less than this fraction of the keyword's words, by weight."""
MAX_PARTIAL_MATCHES_BESIDE_WHOLE = 8
"""The most partial matches that a site with a whole match gives, over all pages."""
MAX_PARTIAL_MATCHES_AHEAD = 2
"""The most partial matches that may rank above a site's best whole match (an item with every required word)."""
FALLBACK_PARTIAL_MATCHES = 5
"""If no item has all the required words, this many partial matches are kept however weak they are.

One stray word in a keyword then does not leave the search with no results.
"""
LINKING_PART_FACTOR = 0.85
"""The score multiplier for a section that links to an article elsewhere, so that the article itself ranks higher."""


class _ScannedDocument(NamedTuple):
    """A candidate document, with the scorer and the cached line searches that are needed to build its summary."""

    document: Retrieved
    scorer: Scorer
    scan: ItemScan


_Hit = Rankable[_ScannedDocument]


def search_by_words(retriever: Retriever, search: Search) -> SearchResults:
    """Rank a retriever's candidates one window (batch) at a time, until the requested page of results is full."""
    candidates = retriever.candidates(search)
    wordings = candidates.wordings
    fusion = Fusion(wordings, candidates.statistics)
    looks_like_address = bool(read_address(search.request.keyword))
    page = _ResultPage(search.request, fusion, allows_partial=not looks_like_address)
    lacking_phrases = 0
    for window in candidates.windows(page):
        whole_matches = filter_by_phrases(window.whole_matches, wordings)
        partial_matches = filter_by_phrases(window.partial_matches, wordings)
        lacking_phrases += len(window.whole_matches) - len(whole_matches)
        page.add_window(whole_matches + partial_matches)
        if page.is_full:
            break
        search.check_cancelled()

    unknown_words = []
    if not looks_like_address:
        unknown_words = [wordings[0].as_typed(word) for word in candidates.unknown_words]
    matches = max(candidates.count() - lacking_phrases, 0)
    return SearchResults(page.results(), matches, candidates.statistics, unknown_words=unknown_words)


def rank(hits: Iterable[Rankable[T]], fusion: Fusion, request: SearchRequest) -> list[Scored[T]]:
    """Score search hits and sort them: by score and then date, or by date alone if the request asks for that."""
    ranked = [(hit, fusion.judge(hit.evidence)) for hit in hits]
    ranked.sort(key=lambda scored: rank_key(scored[0], scored[1].value, request))
    if not request.by_date:
        let_keyword_lead(ranked)
    return ranked


def strong_partial_matches(ranked: Sequence[Scored[T]], best_score: float) -> list[Rankable[T]]:
    """Return the partial matches among some ranked hits that score well enough to be shown beside better results."""
    strong = []
    keywords_best = find_keywords_best(ranked)
    for hit, score in ranked:
        is_strong = score.coverage >= MIN_COVERAGE and score.value >= MIN_SHARE_OF_BEST_SCORE * best_score
        if (is_strong or hit in keywords_best) and not hit.evidence.complete:
            strong.append(hit)
    return strong


def best_partial_matches(ranked: Sequence[Scored[T]]) -> list[Rankable[T]]:
    """Return the few best of some hits that are all partial matches, however weak they are."""
    by_score = sorted(ranked, key=lambda scored: -scored[1].value)
    return [hit for hit, _ in by_score[:FALLBACK_PARTIAL_MATCHES]]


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
        hits = self._hits_by_item.values()
        count = len(hits)
        if self.request.context.prefers_whole and _has_whole_match(hits):
            count = sum(hit.evidence.complete for hit in hits)
        return count >= self.request.offset + self.request.limit

    @property
    def item_ids(self) -> Collection[str]:
        """The ids of the items that already have a place in the results."""
        return self._hits_by_item.keys()

    @property
    def term_weights(self) -> Mapping[str, float]:
        """The weight of each term of the keyword, multiplied by its inverse document frequency, by `Term.key`."""
        return self.fusion.keyword.term_weights

    def add_window(self, documents: Sequence[Retrieved]) -> None:
        """Rank a window of candidate documents, and append those that are good enough to the results."""
        hits = [hit for hit in map(self._weigh, documents) if self._is_match(hit)]
        ranked = rank(hits, self.fusion, self.request)
        for _, score in ranked:
            self._best_score = max(self._best_score, score.value)

        earlier_hits = set(self._hits_by_item.values())
        kept = self._drop_weak_partial_matches(ranked, earlier_hits)
        if not _has_whole_match(earlier_hits):
            _promote_first_whole_match(kept)
        copies = [hit for hit in kept if _is_copy(hit, chain(kept, earlier_hits))]
        for hit in kept:
            if hit not in copies:
                self._place(hit, earlier_hits)
        # A copy that is a whole match is counted, so it is listed too, but last.
        for hit in copies:
            if hit.evidence.complete:
                strengths = dict.fromkeys(hit.evidence.strengths, INCIDENTAL_STRENGTH)
                hit.evidence = hit.evidence._replace(strengths=strengths)
                self._place(hit, earlier_hits)
        self.last_window_was_weak = len(kept) <= len(documents) // 2

    def results(self) -> list[Rankable[dict[str, Any]]]:
        """Return the results on the requested page, each with a summary cut for the query."""
        return [Rankable(self._result(hit), hit.evidence, hit.timestamp) for hit in self._hits_on_page()]

    def _hits_on_page(self) -> list[_Hit]:
        """Return the hits that get a place on the page, in order of rank."""
        request = self.request
        hits = list(self._hits_by_item.values())[request.offset :]
        if not request.context.prefers_whole:
            return hits[: request.limit]
        whole_matches = [hit for hit in hits if hit.evidence.complete]
        keywords_best = find_keywords_best([(hit, self.fusion.judge(hit.evidence)) for hit in whole_matches])
        # Places go to the best whole match, the keyword's own best, the other whole matches, and then the rest.
        by_priority = dict.fromkeys([*whole_matches[:1], *keywords_best, *whole_matches, *hits])
        chosen = list(by_priority)[: request.limit]
        return [hit for hit in hits if hit in chosen]

    def _result(self, hit: _Hit) -> dict[str, Any]:
        """Return a hit's result, marked if the item lacks some words, or if only another wording found it."""
        document, scorer, scan = hit.value
        result = build_result(scan, document.readable, scorer)
        if not hit.evidence.complete:
            result["partial"] = True
            result["missing"] = missing_words(scan, scorer.query)
        elif scorer.query.typed != self.request.keyword:
            result["matched"] = scorer.query.typed
        return result

    def _weigh(self, document: Retrieved) -> _Hit:
        evidence, scorer, scan = self.fusion.weigh(document.searchable)
        if document.part and document.part.link:
            for key in evidence.strengths:
                evidence.strengths[key] *= LINKING_PART_FACTOR
        return Rankable(_ScannedDocument(document, scorer, scan), evidence, sort_time(document, self.request))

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
        has_whole_match = _has_whole_match(earlier_hits) or _has_whole_match(hit for hit, _ in ranked)
        partial_matches = strong_partial_matches(ranked, self._best_score)
        if has_whole_match and self.request.by_date:  # A partial match would lead merely by being new.
            partial_matches = []
        elif has_whole_match:
            earlier_count = sum(not hit.evidence.complete for hit in earlier_hits)
            del partial_matches[max(MAX_PARTIAL_MATCHES_BESIDE_WHOLE - earlier_count, 0) :]
        elif not earlier_hits:
            partial_matches += best_partial_matches(ranked)
        return [hit for hit, _ in ranked if hit.evidence.complete or hit in partial_matches]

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


def _is_copy(hit: _Hit, others: Iterable[_Hit]) -> bool:
    """Return whether a hit is an entry of a compilation, and the original entry matches as well."""
    as_good = (
        other.value.document for other in others if other.evidence.complete or not hit.evidence.complete
    )
    return is_copy_of_any(hit.value.document, as_good)
