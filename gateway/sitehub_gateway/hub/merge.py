"""One order across sites. Their statistics are pooled, so each result scores as it would in a single index."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.document import Searchable
from sitehub_core.search.query import Synonyms, parse_wordings
from sitehub_core.search.ranking import AT_THE_ADDRESS, Candidate, in_time, is_strong, rank
from sitehub_core.search.scoring import IN_PASSING, Evidence, Fusion, Score, Statistics
from sitehub_core.text.dates import moment, parse_date
from sitehub_core.text.tokens import mark
from sitehub_gateway.clients.site import SiteResponse

Result = dict[str, Any]

_LEAST_SHARE_IF_BY_CHANCE = 0.3
_LONG_TEXT = 2400


def merge(responses: Sequence[SiteResponse], request: SearchRequest, synonyms: Synonyms) -> list[Result]:
    """Each site's first result always stays. A later one goes if it is padding beside the other sites'."""
    hits = [hit for response in responses for hit in response.meta.hits]
    is_address = any(AT_THE_ADDRESS in hit.strengths for hit in hits)
    wordings = () if is_address else parse_wordings(request.keyword, request.also, synonyms)
    if not wordings:
        found = [candidate for response in responses for candidate in _candidates(response, request, None)]
        found.sort(key=lambda each: (-each.evidence.strengths.get(AT_THE_ADDRESS, 0), in_time(each, request)))
        return [candidate.value for candidate in found]
    frequencies: Counter[str] = Counter()
    for response in responses:
        frequencies.update({key: max(count, 0) for key, count in response.meta.frequencies.items()})
    fusion = Fusion(wordings, Statistics(sum(response.meta.items for response in responses), frequencies))
    by_site = [_candidates(response, request, fusion) for response in responses]
    firsts = {candidates[0] for candidates in by_site if candidates}
    ranked = rank((candidate for candidates in by_site for candidate in candidates), fusion, request)
    best = max((score.value for _, score in ranked), default=0)
    if request.by_date:  # A partial match would lead merely by its date.
        ranked.sort(key=lambda pair: not pair[0].evidence.complete)
    return [
        found.value for found, score in ranked if found in firsts or _is_worth_a_place(found, score, best)
    ]


def _is_worth_a_place(candidate: Candidate[Result], score: Score, best: float) -> bool:
    strengths, complete, length = candidate.evidence
    if not complete:
        return is_strong(score, best) or score.value >= 0.9 * best
    # A long text holds any few words somewhere.
    may_be_chance = length > _LONG_TEXT or 0 < max(strengths.values(), default=0) <= IN_PASSING
    return not may_be_chance or score.value >= _LEAST_SHARE_IF_BY_CHANCE * best


def _candidates(
    response: SiteResponse, request: SearchRequest, fusion: Fusion | None
) -> list[Candidate[Result]]:
    if response.meta.hits:
        return [
            Candidate(result, Evidence(hit.strengths, hit.complete, hit.length), hit.timestamp)
            for result, hit in zip(response.results, response.meta.hits, strict=False)
        ]
    return [_by_title_and_summary(result, request, fusion) for result in response.results]


def _by_title_and_summary(result: Result, request: SearchRequest, fusion: Fusion | None) -> Candidate[Result]:
    summary = mark(str(result.get("summary")))
    text = Searchable(mark(str(result.get("title"))), "", summary, len(summary))
    strengths = fusion.weigh(text)[0].strengths if fusion else {}
    day = parse_date((request.oldest_first and result.get("published_at")) or result.get("updated_at"), UTC)
    # Its own server found it, perhaps by text that is not shown here, so it is not dropped for lacking a word.
    return Candidate(
        result, Evidence(strengths, not result.get("partial")), moment(day, UTC).timestamp() if day else None
    )
