"""How well one item answers a query: BM25, and more for a word in a place that says what the item is about.

`weigh` looks at the item alone, and `judge` adds how rare each term is. Keeping them apart lets the gateway judge
every site's items by the statistics of all sites together, as one index would. docs/search.md gives what each
rule earns.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log
from typing import NamedTuple

from sitehub_core.search.document import Searchable
from sitehub_core.search.locating import LineMatch, Locator, Match
from sitehub_core.search.query import Query, Term, Word

# BM25's constants. The typical length is fixed, not each site's average, so that scores compare across sites.
SATURATION = 2.0
LENGTH_PENALTY = 0.8
TYPICAL_LENGTH = 600

# What a term earns on top of BM25: the most of the first three, and the last.
IN_TITLE = 7.0
IN_LABELS = 3.0
AT_THE_START = 4.0
IN_BEST_PASSAGE = 0.8
NAMED = 1.25
"""A title counts this much more if the keyword holds all of it, and as much again if it is all of the subject."""
NEAR = 30
"""This many characters from the start, or from each other, words keep half of what that earns."""
IN_PASSING = 0.05
"""In boilerplate, across a word boundary, or in parts of an item that have nothing to do with each other."""

BARE = 0.65
"""What is left to an item that gives its reader nothing."""
COVERAGE_POWER = 0.5
OTHER_WORDING = 0.6
_MOST_ACCIDENTS = 4


@dataclass(frozen=True, slots=True)
class Statistics:
    """How common a query's terms are in one site, or in several together."""

    items: int
    """Parts of items count too, here and below."""
    frequencies: dict[str, int]
    """For each term's key, how many items hold it."""


class Evidence(NamedTuple):
    """What one item holds of a search, before it is known how rare the terms are."""

    strengths: dict[str, float]
    """For each term that the item holds, how strongly."""
    complete: bool
    """Whether it holds all of some wording."""
    length: int = 0


class Score(NamedTuple):
    """How well one item answers a search."""

    value: float
    coverage: float
    """How much of the keyword's subject the item holds, from 0 to 1."""


def holds(text: Searchable, word: Word | Term) -> bool:
    for needle in word.needles:
        if needle in text.title or needle in text.body or needle in text.labels:
            return True
    return False


def holds_all(text: Searchable, query: Query) -> bool:
    return all(holds(text, word) for word in query.required)


def is_named(text: Searchable, query: Query) -> bool:
    """Whether the keyword holds the item's whole title, and that has a word of the subject."""
    title = text.title
    return title.replace(" ", "") in query.unspaced and any(word.key in title for word in query.required)


class Scorer:
    """Weighs and judges items for one wording, given how rare its terms are."""

    def __init__(self, query: Query, statistics: Statistics) -> None:
        self.query = query
        known, items = statistics.frequencies.get, statistics.items
        # BM25's inverse document frequency, with a prior that steadies it on a site of a few items.
        self.worths = {
            term.key: term.weight * log((items + 21) / (min(known(term.key, 0), items) + 0.5))
            for term in query.terms
        }
        self._subject = {word.key: self.worths[word.key] for word in query.subject}
        self.required = {word.key for word in query.required}
        self.whole = sum(self._subject.values())
        shares = [(self._subject[word.key] / self.whole, word.needles) for word in query.subject]
        self.locator = Locator(sorted(shares, reverse=True), query.verbatim)
        self._two_characters = [word.key for word in query.subject if len(word.key) == 2 and not word.quoted]

    def match(self, text: Searchable) -> Match:
        return Match(self.locator, _without_accidents(text, self._two_characters, self.query.unspaced), text)

    def weigh(self, match: Match, known: Container[str] = ()) -> dict[str, float]:
        """How strongly the item holds each term that is not yet `known`."""
        text, body, absent = match.text, match.own.text, match.own.absent
        title, labels, title_share = text.title, text.labels, self.locator.share(text.title)
        passage = match.own.best() if title_share < 0.999 else LineMatch(1.0, 0, title)
        in_title = IN_TITLE * self._focus(text, title_share) if title else 0.0
        in_passage = IN_BEST_PASSAGE * passage.share * self._closeness(passage.text)
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * len(body) / TYPICAL_LENGTH)
        has_more = text is not match.written or len(body) < len(text.body)
        substance, strengths = BARE if text.is_bare else 1.0, {}
        for term in self.query.terms:
            if term.key in known:
                continue
            count, nearby, place = 0, 0, 0.0
            for needle in term.needles:
                if needle not in absent and (at := body.find(needle)) >= 0:
                    count += body.count(needle, at)
                    place = max(place, AT_THE_START * NEAR / (NEAR + at))
                if needle in title or needle in labels:
                    count += 1
                    place = max(place, in_title * (needle in title), IN_LABELS * (needle in labels))
                if count:
                    nearby += passage.text.count(needle)
            if count:
                # The length of a page must not bury its one good passage.
                frequency = max(count / (count + damping), passage.share * nearby / (nearby + 2 * SATURATION))
                bonus = place + (in_passage if nearby else 0.0)
                strengths[term.key] = substance * ((SATURATION + 1) * frequency + bonus)
            elif has_more and holds(match.written, term):
                strengths[term.key] = IN_PASSING
        for key in self.query.implied:
            strengths[key] = max(strengths.get(key, 0), AT_THE_START)
        return strengths

    def judge(self, strengths: Mapping[str, float]) -> Score:
        total = covered = 0.0
        for key, worth in self.worths.items():
            if key in strengths:
                total += worth * strengths[key]
                covered += self._subject.get(key, 0)
        coverage = covered / self.whole
        return Score(total * max(coverage, 0.1) ** COVERAGE_POWER, coverage)

    def _closeness(self, passage: str) -> float:
        """From 1 down to a half, as the subject's words stand further apart."""
        starts = [at for key in self._subject if (at := passage.find(key)) >= 0]
        return 0.5 + 0.5 * NEAR / (NEAR + (max(starts) - min(starts)) / len(starts)) if starts[1:] else 1.0

    def _focus(self, text: Searchable, share: float) -> float:
        """From 0.3 up, by how much of the subject the title holds, and how little else."""
        title = text.title
        matched = sum([len(key) for key in self._subject if key in title])
        focus = 0.3 + 0.4 * share + 0.3 * min(1.0, matched / len(title))
        if text.is_bare:  # A question with no answer would otherwise lead by repeating the keyword.
            return focus
        if share > 0.999 and self._is_only_the_subject(title):
            return focus * NAMED**2
        return focus * NAMED if is_named(text, self.query) else focus

    def _is_only_the_subject(self, title: str) -> bool:
        for key in self._subject:
            title = title.replace(key, "")
        return not title.strip()


class Fusion:
    """Scores items for a keyword and its other wordings. Those count only for an item that holds all of one."""

    def __init__(self, wordings: Sequence[Query], statistics: Statistics) -> None:
        self.keyword, *self._others = [Scorer(query, statistics) for query in wordings]

    def weigh(self, text: Searchable) -> tuple[Evidence, Scorer, Match]:
        """With the wording that it answers best, for its summary."""
        scorer, match = self.keyword, self.keyword.match(text)
        strengths = scorer.weigh(match)
        complete = strengths.keys() >= scorer.required
        for other in self._others:
            if holds_all(text, other.query):
                other_match = other.match(text)
                strengths = other.weigh(other_match, strengths) | strengths
                if not complete:
                    scorer, match, complete = other, other_match, True
        return Evidence(strengths, complete, len(match.own.text)), scorer, match

    def judge(self, evidence: Evidence) -> Score:
        strengths, keyword = evidence.strengths, self.keyword
        value, coverage = keyword.judge(strengths)
        for other in self._others:
            if strengths.keys() >= other.required:
                # A wording of many words would otherwise outweigh the rest.
                value += OTHER_WORDING * other.judge(strengths).value * (keyword.whole / other.whole) ** 0.5
        return Score(value, coverage)


def _without_accidents(text: Searchable, words: Sequence[str], keyword: str) -> Searchable:
    """Blanks two characters that meet only because one word ends and another begins: 索引 in 搜索引擎.

    The text keeps its length. The look ends at a word's first real use.
    """
    for word in words:
        for _ in range(_MOST_ACCIDENTS):
            if not (found := _accident(text.title, word, keyword) or _accident(text.body, word, keyword)):
                break
            blank = f"{found[0]}  {found[3]}"
            text = text._replace(
                title=text.title.replace(found, blank),
                body=text.body.replace(found, blank),
                headings=text.headings.replace(found, blank),
            )
    return text


def _accident(text: str, word: str, keyword: str) -> str:
    """The four characters around the word's first occurrence, if that is an accident."""
    at = text.find(word)
    if (
        at < 1
        or not _is_two_words(four := text[at - 1 : at + 3])
        or four[:2] in keyword
        or four[2:] in keyword
    ):
        return ""
    import rjieba

    # The dictionary alone would take 在线程序 and 在线程序列化 alike.
    return "" if word in rjieba.cut(text[max(0, at - 4) : at + 6], False) else four


@lru_cache(maxsize=4096)
def _is_two_words(four: str) -> bool:
    import rjieba

    return len(four) == 4 and rjieba.has_word(four[:2]) and rjieba.has_word(four[2:])
