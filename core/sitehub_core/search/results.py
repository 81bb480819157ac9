"""The results of one site's search, and their order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.counts import Counts
from sitehub_core.search.retriever import Retrieved
from sitehub_core.search.scoring import Evidence, Score, TermStatistics

T = TypeVar("T")

_SCORE_DECIMALS = 6
"""Scores that agree to this many decimals are a tie, which the newer item wins."""


@dataclass(slots=True, eq=False)
class Rankable(Generic[T]):
    """A value to be ranked, such as a search result, with how strongly it matches each term and its timestamp."""

    value: T
    evidence: Evidence
    timestamp: float | None
    """The time that the request sorts by, in Unix time."""


Scored = tuple[Rankable[T], Score]


@dataclass(slots=True)
class SearchResults:
    """One site's page of results, with the statistics that a gateway needs to merge it with other sites' pages."""

    results: Sequence[Rankable[dict[str, Any]]] = ()
    matches: int = 0
    statistics: TermStatistics = field(default_factory=lambda: TermStatistics(0, {}))
    updated_at: str | None = None
    """The date of the site's newest item. It is set only when items are listed by date, without scoring."""
    known_tags: Sequence[str] = ()
    """The site's commonest tags, if no item has the requested tag."""
    unknown_words: Sequence[str] = ()
    """The keyword's required words that no item of the site contains, even with the filters ignored."""
    tags: Sequence[str] = ()
    """The site's commonest tags. They are set only on the first page of a request with no keyword and no filters."""
    counts: Counts | None = None
    """The answer to `count_by`."""
    address_uses: Mapping[str, list[str]] = field(default_factory=dict)
    """For each address of a search for several, the ids of the items at it or linking to it, if there are any."""


def sort_time(document: Retrieved, request: SearchRequest) -> int | None:
    """Return the time to sort a document by: its publication for "oldest", and otherwise its last change."""
    return document.published if request.oldest_first else document.timestamp


def date_sort_key(timestamp: float | None, request: SearchRequest) -> float:
    """Return a key that sorts times newest first, or oldest first if the request says so. No time comes last."""
    if timestamp is None:
        return math.inf
    if request.oldest_first:
        return timestamp
    return -timestamp


def rank_key(hit: Rankable[T], score: float, request: SearchRequest) -> tuple[float, float]:
    """Return a key that sorts hits by score and then date, or by date and then score if the request asks for that."""
    date_key = date_sort_key(hit.timestamp, request)
    score_key = -round(score, _SCORE_DECIMALS)
    if request.by_date:
        return date_key, score_key
    return score_key, date_key
