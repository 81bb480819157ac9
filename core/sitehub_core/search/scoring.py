"""Score how well an item answers a query: BM25, plus bonuses for words in the title, the tags or the opening.

    Score = sum over the terms of (weight * rarity * strength), times sqrt(coverage)

A term's *rarity* is its inverse document frequency, and its *strength* is how strongly the item matches it. *Coverage*
is the fraction of the query's words that the item contains, by weight.

`weigh` finds each term's strength from the item alone, and `judge` brings in the term's rarity. The two steps are
separate so that the gateway can score every site's items with the statistics of all sites together, as one index would.
`python -m benchmarks.rules` measures how much each rule improves the ranking.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log
from typing import NamedTuple

from sitehub_core.search.document import Searchable
from sitehub_core.search.locating import ItemScan, LineMatch, Locator
from sitehub_core.search.query import Query, Term
from sitehub_core.search.segmenter import cut_words, is_dictionary_word
from sitehub_core.search.words import Word

SATURATION = 2.0
"""BM25's k1. The higher it is, the longer further occurrences of a term keep adding to the score."""
LENGTH_PENALTY = 0.9
"""BM25's b: how much an occurrence in a long text is discounted, from 0 to 1."""
TYPICAL_LENGTH = 600
"""BM25's average text length, in characters. It is fixed, so that scores can be compared across sites."""
PRIOR_ITEMS = 21
"""A constant added to a site's item count in the inverse document frequency, to smooth it on very small sites."""

# Bonus = max(title, tag, heading, opening) + best passage. It is added to a term's BM25 frequency, which is below 3.
TITLE_BONUS = 7.0
"""The bonus for a term in the title. It is scaled by how closely the title matches the query (`_title_focus`)."""
LABEL_BONUS = 3.0
"""The bonus for a term in a tag or category, so that an item about a topic beats one that only mentions it."""
HEADING_BONUS = 3.0
"""The bonus for a term in a heading that has all the query's words. It is scaled by how little else the heading has."""
OPENING_BONUS = 4.0
"""The bonus for a term at the very start of the text. It falls as the term first occurs further in."""
BEST_PASSAGE_BONUS = 0.8
"""The bonus for a term in the item's best-matching passage. It is paid in full if all query words are close there."""
HALF_BONUS_DISTANCE = 30
"""The distance in characters at which a proximity bonus has lost half of what it can lose.

It applies to a term's distance from the start of the text, and to the distance between query words in a passage.
"""

# Focus = 0.3 + 0.4 * (share of the subject that is in the title) + 0.3 * (share of the title that is the subject).
_MIN_FOCUS = 0.3
_FOCUS_FROM_SUBJECT_SHARE = 0.4
_FOCUS_FROM_TITLE_SHARE = 0.3
NAMED_TITLE_FACTOR = 1.25
"""Multiplies the title bonus if the keyword contains the whole title.

It is applied twice if the title consists of exactly the keyword's words, stop words aside.
"""

INCIDENTAL_STRENGTH = 0.05
"""The very low strength given to a term whose match is probably meaningless.

That is a match only in text that many items repeat, or across the boundary of two Chinese words.
"""
STUB_FACTOR = 0.65
"""Multiplies the score of an item with nothing to read, so that an answered question beats an unanswered one."""
INDEX_PAGE_FACTOR = 0.5
"""Multiplies the score of an index page, unless its title has every word, so that the page it links to ranks higher."""
COVERAGE_POWER = 0.5
"""A score is multiplied by its coverage (the weighted fraction of query words in the item), raised to this power."""
_MIN_COVERAGE_FACTORED = 0.1
"""The floor on coverage when it scales a score, so that an item with only fragments of the words scores above 0."""
OTHER_WORDING_SHARE = 0.6
"""The fraction of an item's score for an alternative wording (from `also`) that is added to its keyword score."""
NO_KEYWORD_FACTOR = 0.7
"""Multiplies that fraction for an item with no word of the keyword, so that a rarer synonym does not take the lead."""

_WHOLE_SUBJECT = 0.999
"""The threshold at which a fraction of the query's words counts as all of them, allowing for rounding errors."""
_MAX_BOUNDARY_MATCHES = 4
"""For each query word, the most distinct false matches (those that straddle two Chinese words) to blank out."""
_SEGMENTER_CONTEXT_CHARS = 4
"""How much text on each side of a match the segmenter sees when it decides whether the match is a word."""


@dataclass(frozen=True, slots=True)
class TermStatistics:
    """How common a query's terms are in one site, or in several sites together.

    A section that is searched as a separate document counts as an item.
    """

    items: int
    frequencies: dict[str, int]
    """The number of items that contain each term, by the term's key."""


class Evidence(NamedTuple):
    """How strongly one item matches each term of a search, before the terms' rarity is taken into account."""

    strengths: dict[str, float]
    """The strength of each term that the item contains, by the term's key."""
    complete: bool
    """Whether the item contains every required word of the keyword, or of one of its alternative wordings."""


class Score(NamedTuple):
    """How well one item answers a search."""

    value: float
    coverage: float
    """The fraction of the keyword's words that the item contains, by weight, from 0 to 1. Stop words do not count."""
    by_wording: tuple[float, ...] = ()
    """What the keyword and each other wording add to `value`."""


def holds(text: Searchable, word: Word | Term) -> bool:
    """Return whether an item's title, body or labels contain a word in any of its spellings."""
    for needle in word.needles:
        if needle in text.title or needle in text.body or needle in text.labels:
            return True
    return False


def holds_all(text: Searchable, query: Query) -> bool:
    """Return whether an item contains every required word of a query."""
    return all(holds(text, word) for word in query.required)


def keyword_names_item(text: Searchable, query: Query) -> bool:
    """Return whether a keyword contains an item's whole title, and the title has a required word of the keyword."""
    if text.title.replace(" ", "") not in query.unspaced:
        return False
    return any(word.key in text.title for word in query.required)


class Scorer:
    """Scores items for one query (the keyword or one alternative to it), given how rare the query's terms are."""

    def __init__(self, query: Query, statistics: TermStatistics) -> None:
        self.query = query
        self.term_weights = {term.key: term.weight * rarity(term.key, statistics) for term in query.terms}
        """Each term's weight times its inverse document frequency, by `Term.key`."""
        self._subject_weights = {word.key: self.term_weights[word.key] for word in query.subject}
        self.subject_weight = sum(self._subject_weights.values())
        self.required_keys = {word.key for word in query.required}

        shares = []
        self._two_character_words = []
        for word in query.subject:
            share = self._subject_weights[word.key] / self.subject_weight
            shares.append((share, word.needles))
            if len(word.key) == 2 and not word.quoted:
                self._two_character_words.append(word.key)
        self.locator = Locator(sorted(shares, reverse=True), query.verbatim)

    def scan(self, text: Searchable) -> ItemScan:
        """Return an `ItemScan`, which caches this query's line searches in an item for its score and its summary."""
        cleaned = _blank_boundary_matches(text, self._two_character_words, self.query.unspaced)
        return ItemScan(self.locator, cleaned, text)

    def weigh(self, scan: ItemScan, skipped_keys: Container[str] = ()) -> dict[str, float]:
        """Return how strongly an item matches each query term that it contains, by the term's key.

        Strength = BM25 frequency + max(title, tag, heading, opening bonus) + best passage bonus.
        """
        # This runs for every term of every candidate, so the loop makes no calls that it can do without.
        text = scan.text
        title = text.title
        labels = text.labels
        body = scan.body.text
        absent = scan.body.absent

        title_share = self.locator.share(title)
        if title_share < _WHOLE_SUBJECT:
            passage = scan.body.best()
        else:
            passage = LineMatch(1.0, 0, title)
        title_bonus = TITLE_BONUS * self._title_focus(text, title_share)
        passage_bonus = BEST_PASSAGE_BONUS * passage.share * self._closeness(passage.text)
        heading = scan.headings.best()
        heading_bonus = HEADING_BONUS * self._heading_focus(heading)
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * len(body) / TYPICAL_LENGTH)
        factor = STUB_FACTOR if text.is_stub else 1.0
        if text.is_index_page and title_share < _WHOLE_SUBJECT:
            factor *= INDEX_PAGE_FACTOR
        unscored_text = _unscored_text(scan)

        strengths = {}
        for term in self.query.terms:
            if term.key in skipped_keys:
                continue
            count = 0
            count_in_passage = 0
            bonus = 0.0
            for needle in term.needles:
                offset = -1 if needle in absent else body.find(needle)
                if offset >= 0:
                    count += body.count(needle, offset)
                    bonus = max(bonus, OPENING_BONUS * HALF_BONUS_DISTANCE / (HALF_BONUS_DISTANCE + offset))
                in_title = needle in title
                in_labels = needle in labels
                if in_title or in_labels:
                    count += 1
                if in_title:
                    bonus = max(bonus, title_bonus)
                if heading_bonus and needle in heading.text:
                    bonus = max(bonus, heading_bonus)
                if in_labels:
                    bonus = max(bonus, LABEL_BONUS)
                if count:
                    count_in_passage += passage.text.count(needle)

            if count:
                frequency = count / (count + damping)
                if count_in_passage:
                    # The length of a page must not bury its one good passage.
                    passage_frequency = passage.share * count_in_passage / (count_in_passage + 2 * SATURATION)
                    frequency = max(frequency, passage_frequency)
                    bonus += passage_bonus
                strengths[term.key] = factor * ((SATURATION + 1) * frequency + bonus)
            elif unscored_text and any(needle in unscored_text for needle in term.needles):
                strengths[term.key] = INCIDENTAL_STRENGTH

        for key in self.query.implied:
            strengths[key] = max(strengths.get(key, 0), OPENING_BONUS)
        return strengths

    def judge(self, strengths: Mapping[str, float]) -> Score:
        """Return an item's score from its terms' strengths: sum(weight * rarity * strength) * sqrt(coverage)."""
        total = 0.0
        covered_weight = 0.0
        for key, weight in self.term_weights.items():
            if key in strengths:
                total += weight * strengths[key]
                covered_weight += self._subject_weights.get(key, 0)
        coverage = covered_weight / self.subject_weight
        value = total * max(coverage, _MIN_COVERAGE_FACTORED) ** COVERAGE_POWER
        return Score(value, coverage)

    def _closeness(self, passage: str) -> float:
        """Return how close together the query's words are in a passage, from 1 down to 0.5 for words far apart."""
        offsets = []
        for key in self._subject_weights:
            offset = passage.find(key)
            if offset >= 0:
                offsets.append(offset)
        if len(offsets) < 2:
            return 1.0
        spread_per_word = (max(offsets) - min(offsets)) / len(offsets)
        return 0.5 + 0.5 * HALF_BONUS_DISTANCE / (HALF_BONUS_DISTANCE + spread_per_word)

    def _heading_focus(self, heading: LineMatch) -> float:
        """Return the multiplier for the heading bonus: 0 unless the heading has every query word, and 1 if no other."""
        if heading.share < _WHOLE_SUBJECT:
            return 0.0
        matched_chars = sum([len(key) for key in self._subject_weights])
        return 0.5 + 0.5 * min(1.0, matched_chars / len(heading.text))

    def _title_focus(self, text: Searchable, subject_share: float) -> float:
        """Return the multiplier for the title bonus. It is higher if a title has more query words and fewer others."""
        title = text.title
        if not title:
            return 0.0
        matched_chars = sum([len(key) for key in self._subject_weights if key in title])
        title_share = min(1.0, matched_chars / len(title))
        focus = _MIN_FOCUS + _FOCUS_FROM_SUBJECT_SHARE * subject_share + _FOCUS_FROM_TITLE_SHARE * title_share
        if text.is_stub:  # A question with no answer would otherwise lead by repeating the keyword.
            return focus
        if subject_share > _WHOLE_SUBJECT and self._has_only_subject_words(title):
            return focus * NAMED_TITLE_FACTOR**2
        if keyword_names_item(text, self.query):
            return focus * NAMED_TITLE_FACTOR
        return focus

    def _has_only_subject_words(self, title: str) -> bool:
        for key in self._subject_weights:
            title = title.replace(key, "")
        return not title.strip()


class WeighedItem(NamedTuple):
    """How strongly an item matches a search, with the scorer and the scan from which to build its summary.

    Those two are for the keyword, unless the item has all the required words only of an alternative wording.
    """

    evidence: Evidence
    scorer: Scorer
    scan: ItemScan


class Fusion:
    """Scores items for a keyword and its alternative wordings together.

    An alternative counts only for an item that contains all of its required words. So a badly chosen alternative adds
    no partial matches to the results.
    """

    def __init__(self, wordings: Sequence[Query], statistics: TermStatistics) -> None:
        scorers = [Scorer(query, statistics) for query in wordings]
        self.keyword = scorers[0]
        self._alternatives = scorers[1:]

    def weigh(self, text: Searchable) -> WeighedItem:
        """Find how strongly an item matches the terms of the keyword, and of each alternative that it fully matches."""
        scorer = self.keyword
        scan = scorer.scan(text)
        strengths = scorer.weigh(scan)
        is_complete = strengths.keys() >= scorer.required_keys
        for alternative in self._alternatives:
            if not holds_all(text, alternative.query):
                continue
            alternative_scan = alternative.scan(text)
            strengths = alternative.weigh(alternative_scan, skipped_keys=strengths) | strengths
            if not is_complete:
                scorer = alternative
                scan = alternative_scan
                is_complete = True
        evidence = Evidence(strengths, is_complete)
        return WeighedItem(evidence, scorer, scan)

    def judge(self, evidence: Evidence) -> Score:
        """Return an item's score for the keyword, plus a share of its score for each alternative it fully matches."""
        strengths = evidence.strengths
        keyword_score = self.keyword.judge(strengths)
        share = OTHER_WORDING_SHARE
        if not keyword_score.coverage:
            share *= NO_KEYWORD_FACTOR
        values = [keyword_score.value]
        for alternative in self._alternatives:
            value = 0.0
            if strengths.keys() >= alternative.required_keys:
                # A wording of many words would otherwise outweigh the rest.
                length_factor = (self.keyword.subject_weight / alternative.subject_weight) ** 0.5
                value = share * alternative.judge(strengths).value * length_factor
            values.append(value)
        return Score(sum(values), keyword_score.coverage, tuple(values))


def rarity(key: str, statistics: TermStatistics) -> float:
    """Return a term's inverse document frequency: log((items + prior) / (items with the term + 0.5))."""
    frequency = min(statistics.frequencies.get(key, 0), statistics.items)
    return log((statistics.items + PRIOR_ITEMS) / (frequency + 0.5))


def _unscored_text(scan: ItemScan) -> str:
    """Return a text that covers what scoring leaves out of an item: its boilerplate, and its blanked false matches."""
    original = scan.original
    if scan.text is original:
        return original.body[original.boilerplate_at :]
    return f"{original.title}\n{original.body}"


def _blank_boundary_matches(text: Searchable, words: Sequence[str], keyword: str) -> Searchable:
    """Blank out false matches of two-character Chinese words: those that straddle two other words.

    For example, 索引 (index) occurs in 搜索引擎, which is 搜索 (search) + 引擎 (engine). The text keeps its length.
    Checking stops at a word's first genuine occurrence.
    """
    for word in words:
        for _ in range(_MAX_BOUNDARY_MATCHES):
            found = _boundary_match(text.title, word, keyword) or _boundary_match(text.body, word, keyword)
            if not found:
                break
            blanked = f"{found[0]}  {found[-1]}"
            text = text._replace(
                title=text.title.replace(found, blanked),
                body=text.body.replace(found, blanked),
                headings=text.headings.replace(found, blanked),
            )
    return text


def _boundary_match(text: str, word: str, keyword: str) -> str:
    """Return the four characters around a word's first occurrence if it straddles two other words, or else "".

    For 索引 (index) in 搜索引擎, which is 搜索 (search) + 引擎 (engine), the result is 搜索引擎.
    """
    offset = text.find(word)
    if offset < 1:
        return ""
    four_characters = text[offset - 1 : offset + 3]
    if not _is_two_words(four_characters):
        return ""
    is_asked_for = four_characters[:2] in keyword or four_characters[2:] in keyword
    if is_asked_for:
        return ""

    # The dictionary alone cannot tell 线程 in 在线程序 (online program) from 线程 in 在线程序列化 (in a thread).
    start = max(0, offset - _SEGMENTER_CONTEXT_CHARS)
    end = offset + len(word) + _SEGMENTER_CONTEXT_CHARS
    if word in cut_words(text[start:end]):
        return ""
    return four_characters


@lru_cache(maxsize=4096)
def _is_two_words(text: str) -> bool:
    """Return whether a text is two dictionary words of two characters each."""
    return len(text) == 4 and is_dictionary_word(text[:2]) and is_dictionary_word(text[2:])
