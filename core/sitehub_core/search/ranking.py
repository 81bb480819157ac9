"""The one search loop: it ranks a retriever's candidates, leaves out padding, and summarises one page.

`search_all` runs it exactly as `search_content` does, so the two agree on each site's first result.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.document import Document
from sitehub_core.search.locating import Match
from sitehub_core.search.query import Query, exact_form
from sitehub_core.search.retriever import Filters, Retrieved, Retriever, Search
from sitehub_core.search.scoring import (
    IN_PASSING,
    Evidence,
    Fusion,
    Score,
    Scorer,
    Statistics,
    holds_all,
    is_named,
)
from sitehub_core.search.summaries import result_for, result_for_link
from sitehub_core.text.addresses import address_key, read_address

T = TypeVar("T")

# What an item that lacks some of the subject must show instead.
LEAST_SHARE_OF_BEST = 0.3
LEAST_COVERAGE = 0.3
BEST_FEW = 5
"""How many partial matches are given, however weak, when there is nothing better."""
MOST_AHEAD = 2
"""How many partial matches may stand before a site's best whole one, however they score."""
POINTER = 0.85
"""What is left to a part that only points at an article elsewhere."""
AT_THE_ADDRESS = "@"
"""The one term of a search for an address. The item at it holds it, and those that link to it do not."""


@dataclass(slots=True, eq=False)
class Candidate(Generic[T]):
    """Something to be ranked, with what it holds of the query."""

    value: T
    evidence: Evidence
    timestamp: float | None
    """The time that the request sorts by."""


_Found = Candidate[tuple[Retrieved, Scorer, Match]]


@dataclass(slots=True)
class SearchResults:
    """One site's page of results, with what a gateway needs to merge it with the others'."""

    results: Sequence[Candidate[dict[str, Any]]]
    matches: int
    statistics: Statistics
    updated_at: str | None = None
    """The date of the site's newest item, in an overview."""
    known_tags: Sequence[str] = ()
    """The site's commonest tags, if it lacks the one asked for."""
    unknown_words: Sequence[str] = ()
    """Those of the subject that no item of the site has, whatever the filters."""
    tags: Sequence[str] = ()
    """The site's commonest tags, in an overview."""


def run_search(retriever: Retriever, search: Search) -> SearchResults:
    """It blocks, so call it in a thread."""
    request = search.request
    known_tags = retriever.tags_instead_of(search.filters.tag) if search.filters.tag else None
    if not request.keyword or known_tags is not None:
        return _listing(retriever, search, known_tags or ())
    if address := read_address(request.keyword):
        found = _addressed(retriever, search)
        # With no scheme it may be words after all, such as ASP.NET/MVC.
        if found.matches or address.has_scheme:
            return found
    if not search.wordings:
        return SearchResults([], 0, Statistics(0, {}))
    candidates = retriever.candidates(search)
    wordings, inexact = candidates.wordings, 0
    page = _Page(request, Fusion(wordings, candidates.statistics), takes_partial=not address)
    for window in candidates.windows(page):
        complete = [document for document in window.complete if _has_phrases(document, wordings)]
        inexact += len(window.complete) - len(complete)
        others = [document for document in window.others if _has_phrases(document, wordings)]
        page.add(complete + others, window.is_in_passing)
        if page.is_full:
            break
        search.check_wanted()
    unknown = [] if address else [wordings[0].as_typed(word) for word in candidates.unknown_words]
    matches = max(candidates.count() - inexact, 0)
    return SearchResults(page.results(), matches, candidates.statistics, unknown_words=unknown)


def _listing(retriever: Retriever, search: Search, known_tags: Sequence[str]) -> SearchResults:
    """Items by date, with nothing to score."""
    request = search.request
    documents, matches = retriever.by_date(
        search.filters, request.limit, request.offset, oldest_first=request.oldest_first
    )
    latest, items = retriever.by_date(Filters(), 1, 0)
    results = [Candidate(each.readable.card, Evidence({}, True), _time(each, request)) for each in documents]
    updated_at = latest[0].readable.card["updated_at"] if latest else None
    tags = () if request.is_filtered or request.offset else retriever.commonest_tags()
    return SearchResults(results, matches, Statistics(items, {}), updated_at, known_tags, tags=tags)


def _addressed(retriever: Retriever, search: Search) -> SearchResults:
    keys = search.address_keys
    documents, matches = retriever.addressed(keys, search)

    def candidate(document: Document) -> Candidate[dict[str, Any]]:
        is_at_it = is_at(document, keys)
        result = dict(document.readable.card) if is_at_it else result_for_link(document, keys[0])
        evidence = Evidence({AT_THE_ADDRESS: float(is_at_it)}, True)
        return Candidate(result, evidence, _time(document, search.request))

    return SearchResults(list(map(candidate, documents)), matches, Statistics(0, {}))


def is_at(document: Retrieved, keys: Collection[str]) -> bool:
    url = document.readable.card["url"]
    return bool(url) and address_key(url) in keys


def _time(document: Retrieved, request: SearchRequest) -> int | None:
    return document.published if request.oldest_first else document.timestamp


def _has_phrases(document: Retrieved, wordings: Sequence[Query]) -> bool:
    if not any(query.phrases for query in wordings):
        return True
    shown = document.readable
    text = exact_form(" | ".join([shown.card["title"], *shown.card.get("tags", ()), "".join(shown.passages)]))
    held = [query for query in wordings if holds_all(document.searchable, query)] or wordings[:1]
    return any(all(phrase in text for phrase in query.phrases) for query in held)


@dataclass(slots=True)
class _Page:
    """Each window is ranked by itself, so an item's place does not depend on `offset` or `limit`."""

    request: SearchRequest
    fusion: Fusion
    takes_partial: bool
    was_padded: bool = False
    _best: float = 0
    _by_item: dict[str, _Found] = field(default_factory=dict)
    """In order of rank."""

    @property
    def is_full(self) -> bool:
        return len(self._by_item) >= self.request.offset + self.request.limit

    @property
    def item_ids(self) -> Collection[str]:
        return self._by_item.keys()

    @property
    def worths(self) -> Mapping[str, float]:
        return self.fusion.keyword.worths

    def add(self, documents: Sequence[Retrieved], is_in_passing: bool) -> None:
        matching = [found for found in map(self._weighed, documents) if self._is_a_match(found)]
        ranked = rank(matching, self.fusion, self.request)
        for found in matching if is_in_passing else ():
            found.evidence.strengths.update(dict.fromkeys(found.evidence.strengths, IN_PASSING))
        self._best = max([self._best, *(score.value for _, score in ranked)])
        placed = set(self._by_item.values())
        has_whole = any(found.evidence.complete for found in (*placed, *matching))
        few = sorted(ranked, key=lambda pair: -pair[1].value)[: 0 if placed or has_whole else BEST_FEW]
        # In order of date, a partial match would lead merely by being new.
        takes_partial = not (self.request.by_date and has_whole)
        kept = [
            found
            for found, score in ranked
            if found.evidence.complete
            or (found, score) in few
            or (takes_partial and is_strong(score, self._best))
        ]
        whole = next((at for at, found in enumerate(kept) if found.evidence.complete), 0)
        if whole > MOST_AHEAD and not any(found.evidence.complete for found in placed):
            kept.insert(MOST_AHEAD, kept.pop(whole))
        for found in kept:
            if not _repeats(found, kept, placed):
                self._place(found, placed)
        self.was_padded = len(kept) <= len(documents) // 2

    def results(self) -> list[Candidate[dict[str, Any]]]:
        request, results = self.request, []
        for found in list(self._by_item.values())[request.offset :][: request.limit]:
            document, scorer, match = found.value
            results.append(
                Candidate(result_for(match, document.readable, scorer), found.evidence, found.timestamp)
            )
        return results

    def _weighed(self, document: Retrieved) -> _Found:
        evidence, scorer, match = self.fusion.weigh(document.searchable)
        if document.part and document.part.link:
            evidence.strengths.update({key: POINTER * value for key, value in evidence.strengths.items()})
        return Candidate((document, scorer, match), evidence, _time(document, self.request))

    def _is_a_match(self, found: _Found) -> bool:
        """Whether it holds a whole word of the subject. A title is one, however the segmenter cut it: 向宠."""
        evidence, query = found.evidence, self.fusion.keyword.query
        if evidence.complete or not self.takes_partial:
            return evidence.complete
        held = evidence.strengths
        return is_named(found.value[0].searchable, query) or any(
            word.key in held or (word.splits and all(piece in held for piece in word.pieces))
            for word in query.telling
        )

    def _place(self, candidate: _Found, settled: Collection[_Found]) -> None:
        """An item's best part gives it its place, and its best one with the whole subject is shown."""
        first = self._by_item.setdefault(candidate.value[0].item_id, candidate)
        if candidate.evidence.complete and not first.evidence.complete and first not in settled:
            first.value, first.evidence = candidate.value, first.evidence._replace(complete=True)


def _repeats(candidate: _Found, *groups: Collection[_Found]) -> bool:
    """Whether it is a compilation's copy of a part that a shorter item has, which is the one to cite."""
    part = candidate.value[0].part
    if not (part and part.link and part.in_compilation):
        return False
    return any(
        original.link == part.link and original.among < part.among
        for others in groups
        for other in others
        if (original := other.value[0].part) and other.evidence.complete >= candidate.evidence.complete
    )


def is_strong(score: Score, best: float) -> bool:
    """Whether a partial match is worth a place beside better ones."""
    return score.coverage >= LEAST_COVERAGE and score.value >= LEAST_SHARE_OF_BEST * best


def rank(
    candidates: Iterable[Candidate[T]], fusion: Fusion, request: SearchRequest
) -> list[tuple[Candidate[T], Score]]:
    judged = [(candidate, fusion.judge(candidate.evidence)) for candidate in candidates]
    judged.sort(
        key=lambda pair: (0.0 if request.by_date else -round(pair[1].value, 6), in_time(pair[0], request))
    )
    return judged


def in_time(candidate: Candidate[T], request: SearchRequest) -> float:
    """A key that sorts newest first, or oldest first if that was asked for. No date comes last."""
    if candidate.timestamp is None:
        return float("inf")
    return candidate.timestamp if request.oldest_first else -candidate.timestamp
