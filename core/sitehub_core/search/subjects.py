"""Work out what an item or a passage is about, as the weighted words by which related items are found."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

from sitehub_core.content.markdown_blocks import Block, read_blocks
from sitehub_core.model.errors import RequestError
from sitehub_core.model.requests import Subject
from sitehub_core.search.document import Document, Searchable
from sitehub_core.search.parts import split_into_parts
from sitehub_core.search.scoring import TermStatistics, rarity
from sitehub_core.search.segmenter import cut_words
from sitehub_core.search.vocabulary import ENGLISH_FILLERS
from sitehub_core.search.words import is_filler
from sitehub_core.text.addresses import without_addresses
from sitehub_core.text.tokens import is_cjk_run, tokenise

CountItems = Callable[[Collection[str]], TermStatistics]
"""Tells how common some tokenised words are in a site."""

WORDS_OF_AN_ITEM = 24
WORDS_OF_AN_ENTRY = 6
WORDS_OF_A_PASSAGE = 48
"""A passage belongs to no site that could tell which of its words are rare, so more of them are sent."""
MAX_ENTRIES = 40
"""How many entries of a newsletter are taken as subjects."""
TITLE_FACTOR = 1.5
TITLE_BONUS = 1.0
"""A word's weight is multiplied by `TITLE_FACTOR` if the word is in the title, and then gains this."""
COMPOUND_FACTOR = 0.75
"""Multiplies the weight of two words side by side, such as 缓存穿透. Each is also weighed alone."""
UNKNOWN_WORD_FACTOR = 0.25
"""Multiplies the importance of a word that no item has. Most are two words that met by chance, such as 本文打算."""

# Topicality = min(0.5, (items with the word in a title or heading + 0.5) / (items with the word + 3)) ** 0.3.
TOPICALITY_POWER = 0.3
_MAX_HEADLINE_SHARE = 0.5
_PRIOR_HEADLINES = 0.5
_PRIOR_ITEMS = 3

_MAX_HEADINGS_CHARS = 1000
_MAX_TEXT_CHARS = 3000
"""How much of the start of an item's text is read. With the headings, that says what a longer one is about."""
_MAX_RUN_CHARS = 60
"""Text with no punctuation is cut at this length, since segmenting takes time quadratic in the length of a run."""
_LOOKED_UP_PER_WORD_KEPT = 5
_MAX_PASSAGE_TITLE_CHARS = 80
_LATIN_WORD = re.compile(r"<[^\W\d_][^<>]+>")


def subjects_of_item(document: Document, count_items: CountItems, section: str = "") -> tuple[Subject, ...]:
    """Return an item's subject. A newsletter has one for each of its entries, or only that of the entry `section`."""
    entries = split_into_parts(document)[1:]
    entries = [entry for entry in entries if entry.readable.sections[0].name == section] or entries
    if not entries:
        return (Subject(_distinctive_words(document.searchable, count_items, WORDS_OF_AN_ITEM)),)
    subjects = []
    for entry in entries[:MAX_ENTRIES]:
        words = _distinctive_words(entry.searchable, count_items, WORDS_OF_AN_ENTRY)
        heading = entry.readable.sections[0]
        subjects.append(Subject(words, heading.name, heading.link))
    return tuple(subjects)


def subject_of_passage(passage: str, title: str = "", labels: Sequence[str] = ()) -> Subject:
    """Return the subject of a passage of plain text or Markdown. With no `title`, a short first line is its title."""
    passage = passage.strip()
    first_line, _, _ = passage.partition("\n")
    blocks = read_blocks(passage, cuts=[len(first_line)])
    if not title and blocks and _is_title(blocks[0], first_line):
        title = blocks.pop(0).text
    body = "\n".join(_tokenise_prose(block.text) for block in blocks)
    text = Searchable(_tokenise_prose(title), tokenise(" | ".join(labels)), body, len(body))
    weights = _word_weights(text)
    if not weights:
        raise RequestError(
            "like has no word that names a subject; give a longer passage, or an item as site:id"
        )
    return Subject(tuple(Counter(weights).most_common(WORDS_OF_A_PASSAGE)))


def importance(word: str, weight: float, statistics: TermStatistics) -> float:
    """Return how much a word tells a subject from other subjects: its weight, times its rarity and its topicality.

    A word is topical if authors put it in titles and headings. 昨晚 (last night) may be rare, but is not topical.
    """
    headlines = statistics.frequencies.get(headline_key(word), 0) + _PRIOR_HEADLINES
    items = statistics.frequencies.get(word, 0)
    topicality = min(headlines / (items + _PRIOR_ITEMS), _MAX_HEADLINE_SHARE) ** TOPICALITY_POWER
    if not items:
        topicality *= UNKNOWN_WORD_FACTOR
    return float(weight * rarity(word, statistics) * topicality)


def headline_key(word: str) -> str:
    """Return the key in `TermStatistics.frequencies` for the number of items with a word in a title or a heading."""
    return f"#{word}"


def _is_title(block: Block, first_line: str) -> bool:
    """Return whether the first block of a passage is its first line, and is short enough to be a title."""
    is_first_line = block.start < len(first_line) and block.kind != "code"
    return is_first_line and len(block.text) <= _MAX_PASSAGE_TITLE_CHARS


def _tokenise_prose(text: str) -> str:
    """Tokenise a text, leaving out its web addresses."""
    return tokenise(without_addresses(text))


def _distinctive_words(
    text: Searchable, count_items: CountItems, limit: int
) -> tuple[tuple[str, float], ...]:
    """Return the words that an item uses much and the rest of its site little, each with its weight in the item."""
    weights = dict(Counter(_word_weights(text)).most_common(_LOOKED_UP_PER_WORD_KEPT * limit))
    statistics = count_items(weights)
    words = sorted(weights, key=lambda word: -importance(word, weights[word], statistics))
    return tuple((word, weights[word]) for word in words[:limit])


def _word_weights(text: Searchable) -> dict[str, float]:
    """Return the weight of each word of an item that can say what it is about."""
    own_text = text.body[: min(text.boilerplate_at, _MAX_TEXT_CHARS)]
    segments = _segment(f"{text.title} {text.labels} {text.headings[:_MAX_HEADINGS_CHARS]} {own_text}")
    weights = {}
    for word, count in Counter(segments).items():
        if _is_topical(word):
            weights[word] = _weight(count, is_in_title=word in text.title)
    for compound, count in Counter(_compounds(segments)).items():
        is_in_title = compound in text.title
        if count > 1 or is_in_title:  # Two words that meet once in the text do so by chance.
            weights.setdefault(compound, COMPOUND_FACTOR * _weight(count, is_in_title=is_in_title))
    return weights


def _weight(count: int, *, is_in_title: bool) -> float:
    weight = 1 + math.log(count)
    if is_in_title:
        return TITLE_FACTOR * weight + TITLE_BONUS
    return weight


def _segment(tokenised: str) -> list[str]:
    """Cut a tokenised text into words. An empty string stands between words that are not side by side in Chinese."""
    segments = []
    for token in tokenised.split():
        if is_cjk_run(token):
            for start in range(0, len(token), _MAX_RUN_CHARS):
                segments += cut_words(token[start : start + _MAX_RUN_CHARS])
        else:
            segments.append(token)
        segments.append("")
    return segments


def _compounds(segments: Sequence[str]) -> Iterator[str]:
    """Yield each two Chinese words in a row as one. This also finds the words that the dictionary lacks: 闭包."""
    for first, second in pairwise(segments):
        if first and second and not is_filler(first) and not is_filler(second):
            yield first + second


def _is_topical(word: str) -> bool:
    """Return whether a tokenised word can say what a text is about. A single character or a number cannot."""
    if word.startswith("<"):
        return bool(_LATIN_WORD.fullmatch(word)) and word[1:-1] not in ENGLISH_FILLERS
    return len(word) > 1 and not is_filler(word)
