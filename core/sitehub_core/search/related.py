"""Search with `like`: find the items that are on the same subject as an item or a passage.

    Similarity = sum over the subject's words of (weight * strength), times sqrt(coverage)

The *weights* are the words' importance, scaled to a vector of length 1. A word's *strength*, from 0 to 1, is how much
the other item is about that word. *Coverage* is the fraction of the words that the item contains, by weight. As in
`scoring`, strengths depend on the item alone, so that the gateway can judge every site's items with the statistics of
all sites together. `python -m benchmarks.related` measures the results.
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
from sitehub_core.search.scoring import Evidence, Scorer, TermStatistics, holds_all
from sitehub_core.search.subjects import importance
from sitehub_core.search.summaries import build_result

T = TypeVar("T")

WORDS_COMPARED = 16
"""How many of a subject's most important words decide the similarity."""
MIN_SIMILARITY = 0.2
"""An item that is less similar than this is on another subject."""
MIN_SIMILARITY_TO_SHORT_TEXT = 0.42
"""The minimum for a subject of few words, such as a question. Stock phrases alone can reach `MIN_SIMILARITY`."""
MIN_SIMILARITY_TO_ONE_OF_MANY = 0.7
"""The minimum for a newsletter's entries. With many subjects, an item is likelier to match one by chance."""
NO_MAIN_WORD_FACTOR = 0.75
"""Multiplies the similarity of an item that lacks the subject's most important word."""
MIN_SHARE_OF_RUNNER_UP = 0.7
"""An item also needs this share of the second-best similarity. The best may be a copy, and so is no measure."""

# Strength = (0.65 * frequency in the text + 0.35 * prominence) * (0.4 + 0.6 * sqrt(matching share of the title)).
_TITLE_STRENGTH = 0.35
_HEADING_PROMINENCE = 0.7
"""How much a word in a heading counts, against 1 for a word in the title."""
_MIN_FOCUS = 0.4
_SATURATION = 2.0
"""How many occurrences in a text of typical length give a frequency of one half."""
_TYPICAL_LENGTH = 2500
_LENGTH_PENALTY = 0.75
_WORDS_LOOKED_FOR_PER_ENTRY = 3
"""How many words of each of a newsletter's many subjects are looked up in an index to find candidates."""
_MAX_WORDS_OF_SHORT_TEXT = 13
_WORDS_IN_SUMMARY = 5
_MAX_WINDOWS = 8
"""A site gives the related items among at most this many windows (batches) of its candidates."""


class _Judgement(NamedTuple):
    similarity: float
    subject_number: int
    """Which of the search's subjects the item is closest to."""


class Similarity:
    """Scores items by how close they are to the nearest of some subjects."""

    def __init__(self, subjects: Sequence[Subject], statistics: TermStatistics) -> None:
        self.weights = [_word_weights(subject, statistics) for subject in subjects]
        """For each subject, the weights of its most important words, the largest first."""
        self.minimum = _min_similarity(subjects)

    def judge(self, strengths: Mapping[str, float]) -> _Judgement:
        """Return an item's similarity to its nearest subject, given how strongly the item has each word."""
        best = _Judgement(0.0, 0)
        for number, weights in enumerate(self.weights):
            shared_words = [word for word in weights if word in strengths]
            if not shared_words:
                continue
            total = sum(weights[word] * strengths[word] for word in shared_words)
            coverage = sum(weights[word] for word in shared_words) / sum(weights.values())
            similarity = total * math.sqrt(coverage)
            main_word = next(iter(weights))
            if main_word not in strengths:
                similarity *= NO_MAIN_WORD_FACTOR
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
        least = self.minimum
        if len(similarities) > 1:
            _, runner_up = heapq.nlargest(2, similarities.values())
            least = max(least, MIN_SHARE_OF_RUNNER_UP * runner_up)
        return [hit for hit, similarity in similarities.items() if similarity >= least]


def _min_similarity(subjects: Sequence[Subject]) -> float:
    if len(subjects) != 1:
        return MIN_SIMILARITY_TO_ONE_OF_MANY
    if len(subjects[0].words) <= _MAX_WORDS_OF_SHORT_TEXT:
        return MIN_SIMILARITY_TO_SHORT_TEXT
    return MIN_SIMILARITY


def search_related(retriever: Retriever, search: Search) -> SearchResults:
    """Return one page of a site's items that are on one of the subjects in a request's context."""
    request = search.request
    subjects = request.context.subjects
    words = list(dict.fromkeys(word for subject in subjects for word, _ in subject.words))
    statistics = retriever.statistics(words)
    similarity = Similarity(subjects, statistics)
    known_words = [word for word in words if statistics.frequencies[word]]

    hits_by_item: dict[str, Rankable[Retrieved]] = {}
    windows = retriever.neighbours(search, _worth_looking_for(similarity, statistics))
    for documents in islice(windows, _MAX_WINDOWS):
        search.check_cancelled()
        hits = []
        for document in filter_by_phrases(documents, search.wordings):
            evidence = Evidence(_strengths(document.searchable, known_words), complete=True)
            hits.append(Rankable(document, evidence, sort_time(document, request)))
        earlier_hits = list(hits_by_item.values())
        related = [hit for hit in similarity.rank([*earlier_hits, *hits], request) if hit in hits]
        for hit in _without_copies(related, earlier_hits):
            hits_by_item.setdefault(hit.value.item_id, hit)
        is_rest_weak = len(related) <= len(documents) // 4
        if is_rest_weak:
            break

    ranked = similarity.rank(hits_by_item.values(), request)
    results = []
    for hit in ranked[request.offset : request.offset + request.limit]:
        result = _result(hit, subjects, similarity, statistics)
        result |= _mark_other_wording(hit.value, search)
        results.append(Rankable(result, hit.evidence, hit.timestamp))
    return SearchResults(results, len(ranked), statistics)


def _mark_other_wording(document: Retrieved, search: Search) -> dict[str, str]:
    """Return a result's `matched` key, if its item lacks the keyword and has a wording of `also`."""
    for wording in search.wordings:
        if holds_all(document.searchable, wording):
            is_keyword = wording.typed == search.request.keyword
            return {} if is_keyword else {"matched": wording.typed}
    return {}


def _worth_looking_for(similarity: Similarity, statistics: TermStatistics) -> list[dict[str, float]]:
    """Return the words of each subject that a site has. Leave out a subject if no item could be close enough to it."""
    word_limit = WORDS_COMPARED if len(similarity.weights) == 1 else _WORDS_LOOKED_FOR_PER_ENTRY
    subjects = []
    for weights in similarity.weights:
        known_words = [word for word in weights if statistics.frequencies[word]]
        if sum(weights[word] for word in known_words) >= similarity.minimum:
            subjects.append({word: weights[word] for word in known_words[:word_limit]})
    return subjects


def _without_copies(
    hits: Sequence[Rankable[Retrieved]], earlier_hits: Iterable[Rankable[Retrieved]]
) -> list[Rankable[Retrieved]]:
    """Drop each entry of a compilation that another hit has too. The original issue is the one to cite."""
    known = [hit.value for hit in (*earlier_hits, *hits)]
    return [hit for hit in hits if not is_copy_of_any(hit.value, known)]


def _word_weights(subject: Subject, statistics: TermStatistics) -> dict[str, float]:
    """Return the weights of a subject's most important words, the largest first, as a vector of length 1."""
    importances = {word: importance(word, weight, statistics) for word, weight in subject.words}
    words = heapq.nlargest(WORDS_COMPARED, importances, key=importances.__getitem__)
    length = math.hypot(*(importances[word] for word in words))
    return {word: importances[word] / length for word in words}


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
            prominence = max(is_in_title, _HEADING_PROMINENCE * (word in text.headings))
            strengths[word] = focus * ((1 - _TITLE_STRENGTH) * frequency + _TITLE_STRENGTH * prominence)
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
    shared_words = [word for word in similarity.weights[number] if word in strengths]
    scorer = Scorer(query_of_words(shared_words[:_WORDS_IN_SUMMARY]), statistics)
    result = build_result(scorer.scan(document.searchable), document.readable, scorer)
    if subjects[number].entry:
        result["related_to"] = subjects[number].entry
    return result
