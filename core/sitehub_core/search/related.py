"""Search with `like`: find the items that are on the same subject as an item or a passage.

    Similarity = sum over the subject's words of (share * strength)

A word's *share* comes from its weight in the subject and its rarity, and the shares add up to 1. Its *strength*, from 0
to 1, is how much the other item is about that word. As in `scoring`, strengths depend on the item alone, so that the
gateway can judge every site's items with the rarities of all sites together.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sitehub_core.model.requests import SearchRequest, Subject
from sitehub_core.search.document import Searchable
from sitehub_core.search.parts import is_copy_of_any
from sitehub_core.search.phrases import filter_by_phrases
from sitehub_core.search.query import query_of_words
from sitehub_core.search.results import Rankable, SearchResults, rank_key, sort_time
from sitehub_core.search.retriever import Retrieved, Retriever, Search
from sitehub_core.search.scoring import Evidence, Scorer, TermStatistics
from sitehub_core.search.subjects import importance
from sitehub_core.search.summaries import build_result

T = TypeVar("T")

WORDS_COMPARED = 12
"""How many of a subject's most important words decide the similarity."""
SHARE_POWER = 1.5
"""A word's share is its importance raised to this power, so that the first few words decide most."""
MIN_SIMILARITY = 0.13
"""An item that is less similar than this is on another subject."""
MIN_SIMILARITY_TO_ONE_OF_MANY = 0.24
"""The same for a newsletter's entries. One of their many subjects is likelier to meet an item by chance."""
MIN_SHARE_OF_RUNNER_UP = 0.55
"""An item also needs this share of the second-best similarity. The best may be a copy, and so is no measure."""

# Strength = (0.65 * frequency in the text + 0.35 if in the title) * (0.4 + 0.6 * sqrt(matching share of the title)).
_TITLE_STRENGTH = 0.35
_MIN_FOCUS = 0.4
_SATURATION = 2.0
"""How many occurrences in a text of typical length give a frequency of one half."""
_TYPICAL_LENGTH = 2500
_LENGTH_PENALTY = 0.75
_WORDS_LOOKED_FOR = 12
_MIN_WORDS_LOOKED_FOR = 3
"""Candidates are found by this many words of each subject, plus its share of `_WORDS_LOOKED_FOR`."""
_WORDS_IN_SUMMARY = 5
_MAX_WINDOWS = 10


class _Judgement(NamedTuple):
    similarity: float
    subject_number: int
    """Which of the search's subjects the item is closest to."""


class Similarity:
    """Scores items by how close they are to the nearest of some subjects."""

    def __init__(self, subjects: Sequence[Subject], statistics: TermStatistics) -> None:
        self.shares = [_word_shares(subject, statistics) for subject in subjects]
        """For each subject, the shares of its most distinctive words, the largest first."""
        self._minimum = MIN_SIMILARITY if len(subjects) == 1 else MIN_SIMILARITY_TO_ONE_OF_MANY

    def judge(self, strengths: Mapping[str, float]) -> _Judgement:
        """Return an item's similarity, from 0 to 1, given how strongly it has each word."""
        best = _Judgement(0.0, 0)
        for number, shares in enumerate(self.shares):
            similarity = sum(share * strengths.get(word, 0) for word, share in shares.items())
            if similarity > best.similarity:
                best = _Judgement(similarity, number)
        return best

    def rank(self, hits: Iterable[Rankable[T]], request: SearchRequest) -> list[Rankable[T]]:
        """Sort hits by similarity, or by date if the request asks for that. Drop those on another subject.

        Several subjects take turns, so that one entry of a newsletter does not get all the places.
        """
        scores_by_subject: dict[int, dict[Rankable[T], float]] = defaultdict(dict)
        for hit in hits:
            similarity, subject_number = self.judge(hit.evidence.strengths)
            scores_by_subject[subject_number][hit] = similarity

        sort_keys = {}
        for scores in scores_by_subject.values():
            keys = {hit: rank_key(hit, scores[hit], request) for hit in self._close_enough(scores)}
            for turn, hit in enumerate(sorted(keys, key=keys.__getitem__)):
                sort_keys[hit] = (0 if request.by_date else turn, keys[hit])
        return sorted(sort_keys, key=sort_keys.__getitem__)

    def _close_enough(self, similarities: Mapping[T, float]) -> list[T]:
        """Return the hits that are similar enough to a subject, in themselves and beside the others."""
        least = self._minimum
        if len(similarities) > 1:
            _, runner_up = heapq.nlargest(2, similarities.values())
            least = max(least, MIN_SHARE_OF_RUNNER_UP * runner_up)
        return [hit for hit, similarity in similarities.items() if similarity >= least]


def search_related(retriever: Retriever, search: Search) -> SearchResults:
    """Return one page of a site's items that are on one of the subjects in a request's context."""
    request = search.request
    subjects = request.context.subjects
    words = list(dict.fromkeys(word for subject in subjects for word, _ in subject.words))
    statistics = retriever.statistics(words)
    similarity = Similarity(subjects, statistics)
    known_words = [word for word in words if statistics.frequencies[word]]

    end = request.offset + request.limit
    hits_by_item: dict[str, Rankable[Retrieved]] = {}
    windows = retriever.neighbours(search, _worth_looking_for(similarity.shares, statistics))
    for _, documents in zip(range(_MAX_WINDOWS), windows, strict=False):
        search.check_cancelled()
        hits = []
        for document in filter_by_phrases(documents, search.wordings):
            evidence = Evidence(_strengths(document.searchable, known_words), complete=True)
            hits.append(Rankable(document, evidence, sort_time(document, request)))
        related = similarity.rank(hits, request)
        for hit in _without_copies(related, hits_by_item.values()):
            hits_by_item.setdefault(hit.value.item_id, hit)
        is_rest_weak = len(related) <= len(documents) // 2
        if is_rest_weak or (len(hits_by_item) > end and not request.by_date):
            break

    ranked = list(hits_by_item.values())
    if request.by_date:
        ranked.sort(key=lambda hit: rank_key(hit, 0, request))
    results = []
    for hit in ranked[request.offset : end]:
        result = _result(hit, subjects, similarity, statistics)
        results.append(Rankable(result, hit.evidence, hit.timestamp))
    return SearchResults(results, len(ranked), statistics)


def _worth_looking_for(
    subjects: Sequence[Mapping[str, float]], statistics: TermStatistics
) -> list[dict[str, float]]:
    """Return the main words of each subject that a site has, without the subjects that it has too little of."""
    kept = []
    for shares in subjects:
        known = {word: share for word, share in shares.items() if statistics.frequencies[word]}
        if sum(known.values()) >= MIN_SIMILARITY:
            kept.append(
                dict(islice(known.items(), _WORDS_LOOKED_FOR // len(subjects) + _MIN_WORDS_LOOKED_FOR))
            )
    return kept


def _without_copies(
    hits: Sequence[Rankable[Retrieved]], earlier_hits: Iterable[Rankable[Retrieved]]
) -> list[Rankable[Retrieved]]:
    """Drop each entry of a compilation that another hit has too. The original issue is the one to cite."""
    known = [hit.value for hit in (*earlier_hits, *hits)]
    return [hit for hit in hits if not is_copy_of_any(hit.value, known)]


def _word_shares(subject: Subject, statistics: TermStatistics) -> dict[str, float]:
    """Return the shares of a subject's most important words, the largest first. They add up to 1."""
    weights = {word: importance(word, weight, statistics) ** SHARE_POWER for word, weight in subject.words}
    words = heapq.nlargest(WORDS_COMPARED, weights, key=weights.__getitem__)
    total = sum(weights[word] for word in words)
    return {word: weights[word] / total for word in words}


def _strengths(text: Searchable, words: Sequence[str]) -> dict[str, float]:
    """Return how much an item is about each of a subject's words that it contains, from 0 to 1."""
    body = text.body[: text.boilerplate_at]
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(body) / _TYPICAL_LENGTH)
    title_words = [word for word in words if word in text.title]
    focus = _title_focus(text.title, title_words)
    strengths = {}
    for word in words:
        is_in_title = word in title_words
        count = body.count(word) + (word in text.labels) + is_in_title
        if count:
            frequency = count / (count + damping)
            strengths[word] = focus * ((1 - _TITLE_STRENGTH) * frequency + _TITLE_STRENGTH * is_in_title)
    return strengths


def _title_focus(title: str, words: Sequence[str]) -> float:
    """Return a multiplier that is 1 if a title has only the subject's words, and less if it names other things."""
    unmatched = title
    for word in sorted(words, key=len, reverse=True):
        unmatched = unmatched.replace(word, "")
    matched_share = (len(title) - len(unmatched)) / max(len(title), 1)
    return _MIN_FOCUS + (1 - _MIN_FOCUS) * math.sqrt(matched_share)


def _result(
    hit: Rankable[Retrieved], subjects: Sequence[Subject], similarity: Similarity, statistics: TermStatistics
) -> dict[str, Any]:
    """Return the result for a related item, with the passage that has most of the subject as its summary."""
    document = hit.value
    strengths = hit.evidence.strengths
    number = similarity.judge(strengths).subject_number
    shared_words = [word for word in similarity.shares[number] if word in strengths]
    scorer = Scorer(query_of_words(dict.fromkeys(shared_words[:_WORDS_IN_SUMMARY], 1.0)), statistics)
    result = build_result(scorer.scan(document.searchable), document.readable, scorer)
    if subjects[number].entry:
        result["related_to"] = subjects[number].entry
    return result
