"""Keep the keyword's own best matches near the top of a ranking, however well the other wordings of `also` match."""

import math
from collections.abc import Sequence
from typing import TypeVar

from sitehub_core.search.results import Rankable, Scored

T = TypeVar("T")

PLACES_OF_KEYWORDS_BEST = (2, 4)
"""The lowest places of the keyword's own best and second-best match, however well other wordings match."""
PLACES_OF_KEYWORDS_BEST_IF_PARTIAL = (4, 5)
"""The same for a match that lacks some of the keyword's words."""
PLACE_OF_BEST_FOR_BOTH = 3
"""The lowest place of the item that best matches the first other wording, among those that have the keyword too.

A keyword in the wrong language then cannot bury the item that its translation would find first.
"""
MIN_COVERAGE_TO_LEAD = 0.5
"""A partial match can be one of the keyword's own best if it has this fraction of the keyword's words, by weight."""


def find_keywords_best(ranked: Sequence[Scored[T]]) -> list[Rankable[T]]:
    """Return the two hits that best match the keyword alone. With no other wording to outrank them, return none."""
    scores = {}
    for hit, score in ranked:
        has_other_wordings = len(score.by_wording) > 1
        if has_other_wordings and score.coverage >= MIN_COVERAGE_TO_LEAD:
            scores[hit] = score.by_wording[0]
    best_first = sorted(scores, key=scores.__getitem__, reverse=True)
    return best_first[: len(PLACES_OF_KEYWORDS_BEST)]


def _best_for_both(ranked: Sequence[Scored[T]]) -> Rankable[T] | None:
    """Return the hit that best matches the first other wording, among those that have every word of the keyword."""
    scores = {}
    for hit, score in ranked:
        if len(score.by_wording) > 1 and score.by_wording[1] and math.isclose(score.coverage, 1):
            scores[hit] = score.by_wording[1]
    return max(scores, key=scores.__getitem__, default=None)


def let_keyword_lead(ranked: list[Scored[T]]) -> None:
    """Move the keyword's own best matches up a ranking, if other wordings have pushed them down."""
    promotions: list[tuple[int, Rankable[T]]] = []
    for number, hit in enumerate(find_keywords_best(ranked)):
        places = PLACES_OF_KEYWORDS_BEST if hit.evidence.complete else PLACES_OF_KEYWORDS_BEST_IF_PARTIAL
        promotions.append((places[number], hit))
        _, leading_score = ranked[0]
        if number == 0 and hit.evidence.complete and not leading_score.coverage:
            promotions.append((1, hit))  # It never follows an item that has no word of the keyword.
    best_for_both = _best_for_both(ranked)
    if best_for_both:
        promotions.append((PLACE_OF_BEST_FOR_BOTH, best_for_both))
    promotions.sort(key=lambda promotion: promotion[0])
    for lowest_place, hit in promotions:
        position = [each for each, _ in ranked].index(hit)
        if position >= lowest_place:
            ranked.insert(lowest_place - 1, ranked.pop(position))
