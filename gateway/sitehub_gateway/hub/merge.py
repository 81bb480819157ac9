"""Merging several sites' search results into one ranking.

The sites' term statistics are added together, so each result scores as if all the items were in one index.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.document import Searchable
from sitehub_core.search.query import Synonyms, parse_wordings
from sitehub_core.search.ranking import AT_THE_ADDRESS, Rankable, date_sort_key, is_strong, rank
from sitehub_core.search.scoring import INCIDENTAL_STRENGTH, Evidence, Fusion, Score, TermStatistics
from sitehub_core.text.dates import parse_date, to_datetime
from sitehub_core.text.tokens import tokenise
from sitehub_gateway.clients.site import SiteResponse

Result = dict[str, Any]

# A weak result stays only if its score is at least this share of the best score.
_MIN_SHARE_IF_PARTIAL = 0.9
_MIN_SHARE_IF_BY_CHANCE = 0.3
_LONG_TEXT_CHARS = 2400
"""Above this length, a text is likely to contain the query's words by chance, so a low-scoring match is dropped."""


def merge(responses: Sequence[SiteResponse], request: SearchRequest, synonyms: Synonyms) -> list[Result]:
    """Rank all sites' results in one list. Weak results are dropped, but each site's best result is always kept."""
    if _is_address_search(responses):
        return _merge_by_date(responses, request)
    wordings = parse_wordings(request.keyword, request.also, synonyms)
    if not wordings:
        return _merge_by_date(responses, request)

    fusion = Fusion(wordings, _pool_statistics(responses))
    candidates: list[Rankable[Result]] = []
    best_of_each_site: set[Rankable[Result]] = set()
    for response in responses:
        site_candidates = _candidates(response, request, fusion)
        candidates += site_candidates
        best_of_each_site.update(site_candidates[:1])

    ranked = rank(candidates, fusion, request)
    best_score = max((score.value for _, score in ranked), default=0)
    kept = []
    for candidate, score in ranked:
        if candidate in best_of_each_site or _is_worth_a_place(candidate, score, best_score):
            kept.append(candidate)
    if request.by_date:  # Whole matches go first, or a partial match would lead merely by its date.
        kept.sort(key=lambda candidate: not candidate.evidence.complete)
    return [candidate.value for candidate in kept]


def _is_address_search(responses: Sequence[SiteResponse]) -> bool:
    for response in responses:
        if any(AT_THE_ADDRESS in hit.strengths for hit in response.meta.hits):
            return True
    return False


def _merge_by_date(responses: Sequence[SiteResponse], request: SearchRequest) -> list[Result]:
    """Merge the results by date, for a search that has no words to score, such as an empty keyword or a URL.

    In a search for a URL, the item at that URL comes before the items that link to it.
    """
    candidates = []
    for response in responses:
        candidates += _candidates(response, request, None)
    candidates.sort(key=lambda candidate: date_sort_key(candidate, request))
    candidates.sort(key=lambda candidate: -candidate.evidence.strengths.get(AT_THE_ADDRESS, 0))
    return [candidate.value for candidate in candidates]


def _pool_statistics(responses: Sequence[SiteResponse]) -> TermStatistics:
    items = 0
    frequencies: Counter[str] = Counter()
    for response in responses:
        items += response.meta.items
        for term, count in response.meta.frequencies.items():
            frequencies[term] += max(count, 0)
    return TermStatistics(items, frequencies)


def _is_worth_a_place(candidate: Rankable[Result], score: Score, best_score: float) -> bool:
    evidence = candidate.evidence
    if not evidence.complete:
        return is_strong(score, best_score) or score.value >= _MIN_SHARE_IF_PARTIAL * best_score
    is_passing_mention = 0 < max(evidence.strengths.values(), default=0) <= INCIDENTAL_STRENGTH
    if is_passing_mention or evidence.length > _LONG_TEXT_CHARS:
        return score.value >= _MIN_SHARE_IF_BY_CHANCE * best_score
    return True


def _candidates(
    response: SiteResponse, request: SearchRequest, fusion: Fusion | None
) -> list[Rankable[Result]]:
    """Pair each of a site's results with its data for ranking, such as how strongly it matches each search term."""
    if not response.meta.hits:
        return [_judge_by_title_and_summary(result, request, fusion) for result in response.results]
    candidates = []
    for result, hit in zip(response.results, response.meta.hits, strict=False):
        evidence = Evidence(hit.strengths, hit.complete, hit.length)
        candidates.append(Rankable(result, evidence, hit.timestamp))
    return candidates


def _judge_by_title_and_summary(
    result: Result, request: SearchRequest, fusion: Fusion | None
) -> Rankable[Result]:
    """Work out how well a result matches from its title and summary, as an outside server sends no ranking data."""
    strengths = {}
    if fusion:
        title = tokenise(str(result.get("title")))
        summary = tokenise(str(result.get("summary")))
        strengths = fusion.weigh(Searchable(title, "", summary, len(summary))).evidence.strengths
    # The server may have matched text that the result does not show, so a missing word does not make it partial.
    evidence = Evidence(strengths, not result.get("partial"))
    return Rankable(result, evidence, _timestamp(result, request))


def _timestamp(result: Result, request: SearchRequest) -> float | None:
    written_date = result.get("updated_at")
    if request.oldest_first and result.get("published_at"):
        written_date = result["published_at"]
    day = parse_date(written_date, UTC)
    if day is None:
        return None
    return to_datetime(day, UTC).timestamp()
