"""Merging several sites' search results into one ranking.

The sites' term statistics are added together, so each result scores as if all the items were in one index.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.by_address import AT_THE_ADDRESS
from sitehub_core.search.document import Searchable
from sitehub_core.search.query import Synonyms, parse_wordings
from sitehub_core.search.ranking import (
    best_partial_matches,
    rank,
    strong_partial_matches,
)
from sitehub_core.search.related import Similarity
from sitehub_core.search.results import Rankable, date_sort_key
from sitehub_core.search.scoring import Evidence, Fusion, TermStatistics
from sitehub_core.text.addresses import read_address
from sitehub_core.text.dates import parse_date, to_datetime
from sitehub_core.text.tokens import tokenise
from sitehub_gateway.clients.site import SiteResponse

Result = dict[str, Any]


def merge(responses: Sequence[SiteResponse], request: SearchRequest, synonyms: Synonyms) -> list[Result]:
    """Rank all sites' results in one list.

    In a search with both words and addresses, the results for addresses come first only if the keyword is one.
    """
    if request.like:
        return _merge_related(responses, request)
    wordings = parse_wordings(request.wordings, synonyms)
    if not wordings:
        return _merge_by_date(responses, request)
    by_address = [response for response in responses if _has_found_address(response)]
    by_words = [response for response in responses if not _has_found_address(response)]
    fusion = Fusion(wordings, _pool_statistics(by_words))
    address_results = _merge_by_date(by_address, request)
    word_results = _merge_by_score(by_words, request, fusion)
    if read_address(request.keyword):
        return address_results + word_results
    return word_results + address_results


def _has_found_address(response: SiteResponse) -> bool:
    return any(AT_THE_ADDRESS in hit.strengths for hit in response.meta.hits)


def _merge_by_score(
    responses: Sequence[SiteResponse], request: SearchRequest, fusion: Fusion
) -> list[Result]:
    """Merge the results of a search by words. Every whole match is kept, and only the strong partial ones."""
    candidates = _all_candidates(responses, request, fusion)
    ranked = rank(candidates, fusion, request)

    best_score = max((score.value for _, score in ranked), default=0)
    has_whole_match = any(candidate.evidence.complete for candidate in candidates)
    partial_matches = strong_partial_matches(ranked, best_score)
    if has_whole_match:  # All sites together get fewer partial matches than one site gets results.
        del partial_matches[max(request.limit - 1, 1) :]
    elif not partial_matches:
        partial_matches = best_partial_matches(ranked)

    kept = [hit for hit, _ in ranked if hit.evidence.complete or hit in partial_matches]
    if request.by_date:  # Whole matches go first, or a partial match would lead merely by its date.
        kept.sort(key=lambda candidate: not candidate.evidence.complete)
    return [candidate.value for candidate in kept]


def _merge_related(responses: Sequence[SiteResponse], request: SearchRequest) -> list[Result]:
    """Merge the results of a search with `like`. A word that is rare in one site may be common in all together."""
    candidates = _all_candidates(responses, request, None)
    similarity = Similarity(request.context.subjects, _pool_statistics(responses))
    return [candidate.value for candidate in similarity.rank(candidates, request)]


def _merge_by_date(responses: Sequence[SiteResponse], request: SearchRequest) -> list[Result]:
    """Merge the results by date, for a search that has no words to score, such as an empty keyword or a URL.

    In a search for a URL, the item at that URL comes before the items that link to it.
    """
    candidates = _all_candidates(responses, request, None)
    candidates.sort(key=lambda candidate: date_sort_key(candidate.timestamp, request))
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


def _all_candidates(
    responses: Sequence[SiteResponse], request: SearchRequest, fusion: Fusion | None
) -> list[Rankable[Result]]:
    candidates = []
    for response in responses:
        candidates += _candidates(response, request, fusion)
    return candidates


def _candidates(
    response: SiteResponse, request: SearchRequest, fusion: Fusion | None
) -> list[Rankable[Result]]:
    """Pair each of a site's results with its data for ranking, such as how strongly it matches each search term."""
    if not response.meta.hits:
        return [_judge_by_title_and_summary(result, request, fusion) for result in response.results]
    candidates = []
    for result, hit in zip(response.results, response.meta.hits, strict=False):
        evidence = Evidence(hit.strengths, hit.complete)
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
