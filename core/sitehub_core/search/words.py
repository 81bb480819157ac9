"""Split a search keyword into words, and weigh each word by how much it says about the topic."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from sitehub_core.search.segmenter import cut_words
from sitehub_core.search.vocabulary import (
    ENGLISH_FILLERS,
    FILLERS,
    FILLERS_THAT_END_WORDS,
    FILLERS_THAT_START_WORDS,
    GENERIC_WORDS,
    NEVER_END_A_WORD,
    NEVER_START_A_WORD,
    PARTICLES,
    PREFIXES,
    QUESTION_PREFIXES,
)
from sitehub_core.text.tokens import index_terms, is_cjk_run, token_spans, tokenise

FULL_WEIGHT = 1.0
"""The weight of an ordinary word: one that is not a stop word, a generic word or a compound."""
GENERIC_WEIGHT = 0.6
"""The weight of a generic word such as 教程 (tutorial), which narrows a topic but is not a topic itself."""
COMPOUND_WEIGHT = 0.2
"""The weight of a compound such as 线程池 (thread pool). It is low because 线程 and 池 are also scored separately."""
FILLER_WEIGHT = 0.0
"""The weight of a word such as 怎么 (how), which only frames a question."""

_MAX_WORDS_IN_NOUN_PHRASE = 4
"""Unspaced text with more words than this, including a stop word, is treated as a sentence and not a noun phrase."""
_MIN_PIECE_CHARS = len("<ab>")
"""The minimum length of a token, with its angle brackets, to be scored alone. Single letters are too common."""

_NAME_JOINERS = ("", "-")
"""What may stand between two tokens of one name."""
_VERSION_PREFIX = re.compile(r"(?<![a-z0-9])v(?=[0-9]+\.[0-9])")  # The `v` of `v4.1`.
_PUNCTUATED_NAME = re.compile(r"[a-z]+(?:[.-]\d*[a-z]+)+")  # `node.js`, `e-mail`, `gpt-4o`
_NAME_ENDING_IN_JS = re.compile(r"[a-z]{3,}js")  # `nodejs`


@dataclass(frozen=True, slots=True)
class Word:
    """One word of a keyword, with the forms in which an item may contain it."""

    text: str
    """The word normalised by `fold`, but not stemmed."""
    needles: tuple[str, ...]
    """The word tokenised, followed by its other spellings and its synonyms, also tokenised."""
    weight: float = FULL_WEIGHT
    """How much the word says about the topic, from 0 for a stop word to 1."""
    synonyms: tuple[str, ...] = ()
    pieces: tuple[str, ...] = ()
    """Smaller terms that each earn a part of the word's score, so that an item without the whole word can match."""
    quoted: bool = False
    key: str = field(init=False)
    """The first of `needles`, which is the word's own tokenised form. It identifies the word."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.needles[0])

    @property
    def pieces_are_words(self) -> bool:
        """Whether each of `pieces` is a word in its own right, and not just a fragment.

        This is true of a Latin name such as `vue3`, and of two Chinese characters that were only guessed to form a
        word.
        """
        if not self.pieces:
            return False
        return len(self.key) == 2 or self.key.isascii()


def split_chunk(chunk: str, is_english: bool, reserved: Collection[str]) -> list[Word]:
    """Split a chunk (a normalised stretch of a keyword with no spaces) into Chinese words and Latin names.

    `is_english` says that the keyword has no Chinese. Adjacent single characters may be joined into a word that the
    dictionary lacks, but never those in `reserved`, which belong to synonyms.
    """
    words: list[Word] = []
    for start, end in _spans_of_names_and_runs(_VERSION_PREFIX.sub(" ", chunk)):
        text = chunk[start:end]
        if is_cjk_run(text):
            segments = _rejoin_fillers(cut_words(text))
            run_words = [_chinese_word(segment) for segment in segments]
            if _starts_with_unknown_word(run_words, reserved, is_whole_chunk=text == chunk):
                run_words[:2] = [_unknown_word(run_words[:2])]
            words += _join_unknown_words(run_words, reserved, follows_name=bool(words))
        elif is_english and text in ENGLISH_FILLERS:
            words.append(_latin_word(text, FILLER_WEIGHT))
        else:
            words.append(_latin_word(text, FULL_WEIGHT))
    return words


def find_compounds(chunk: Sequence[Word], kept: Sequence[Word]) -> Iterator[Word]:
    """Yield the compounds that single Chinese characters form with their neighbours: 线程池 from 线程 and 池.

    Only words that are in `kept` are joined. A word of `chunk` is missing from `kept` if it was merged into a synonym.
    """

    def can_be_joined(word: Word) -> bool:
        return is_cjk_run(word.text) and word.weight == FULL_WEIGHT and word in kept

    has_filler = any(not word.weight for word in chunk)
    is_sentence = has_filler and len(chunk) > _MAX_WORDS_IN_NOUN_PHRASE
    for first, second in pairwise(chunk):
        first_is_single = len(first.text) == 1
        second_is_single = len(second.text) == 1
        if first.text in PREFIXES:
            belong_together = True
        elif is_sentence:  # Here a single character is as often a verb of its own, so it takes two.
            belong_together = first_is_single and second_is_single
        else:
            belong_together = second_is_single or (first_is_single and first is chunk[0])
        if belong_together and can_be_joined(first) and can_be_joined(second):
            text = first.text + second.text
            yield Word(text, (text,), COMPOUND_WEIGHT)


def _spans_of_names_and_runs(chunk: str) -> list[tuple[int, int]]:
    """Return the start and end of each run of CJK characters, and of each name such as `node.js`, in unspaced text."""
    spans: list[tuple[int, int]] = []
    for token, start, end in token_spans(chunk):
        if spans and not is_cjk_run(token):
            last_start, last_end = spans[-1]
            continues_name = not is_cjk_run(chunk[last_start]) and chunk[last_end:start] in _NAME_JOINERS
            if continues_name:
                spans[-1] = (last_start, end)
                continue
        spans.append((start, end))
    return spans


def _rejoin_fillers(segments: Sequence[str]) -> list[str]:
    """Rejoin stop words that the segmenter cut in two, such as 问过, whose 问 would otherwise be a required word."""
    joined: list[str] = []
    for segment in segments:
        if joined and joined[-1] + segment in FILLERS:
            joined[-1] += segment
        else:
            joined.append(segment)
    return joined


def is_filler(word: str) -> bool:
    """Return whether a Chinese word is a stop word or a question word, and so says nothing about the topic."""
    return word in FILLERS or word.startswith(QUESTION_PREFIXES)


def _chinese_word(text: str) -> Word:
    if is_filler(text):
        weight = FILLER_WEIGHT
    elif _is_generic(text):
        weight = GENERIC_WEIGHT
    else:
        weight = FULL_WEIGHT
    pieces = tuple(index_terms(text)) if len(text) > 2 else ()
    return Word(text, (text,), weight, pieces=pieces)


def _is_generic(text: str) -> bool:
    """Return whether a Chinese word is in `GENERIC_WORDS`, or is two of them joined, such as 入门教程."""
    if text in GENERIC_WORDS:
        return True
    return text[:2] in GENERIC_WORDS and text[2:] in GENERIC_WORDS


def _starts_with_unknown_word(
    words: Sequence[Word], reserved: Collection[str], *, is_whole_chunk: bool
) -> bool:
    """Return whether a stop word and a lone character at the start of some words are one word, as in 个税 or 对账.

    They are if they were typed between spaces, or if the stop word is 个, which needs a number before it.
    """
    if len(words) < 2:
        return False
    first, second = words[:2]
    is_filler_and_character = not first.weight and len(first.text) == 1 and len(second.text) == 1
    if not is_filler_and_character or second.weight != FULL_WEIGHT or second.text in reserved:
        return False
    if first.text in PARTICLES or first.text in NEVER_START_A_WORD:
        return False
    return first.text == "个" or (is_whole_chunk and len(words) == 2)


def _join_unknown_words(words: list[Word], reserved: Collection[str], *, follows_name: bool) -> list[Word]:
    """Join pairs of single Chinese characters that are probably a word the dictionary lacks, such as 闭包 or 幂等.

    A run of three or more single characters is left alone.
    """

    def is_joinable(word: Word) -> bool:
        return _may_be_in_unknown_word(word) and word.text not in reserved

    joined: list[Word] = []
    words_left = len(words)
    for are_joinable, group in groupby(words, is_joinable):
        neighbours = list(group)
        words_left -= len(neighbours)
        if not are_joinable:
            joined += neighbours
            continue
        follows_noun = bool(joined[-1].weight) if joined else follows_name
        is_inside_phrase = follows_noun and words_left > 0
        # Inside a phrase, 中 or 后 after a noun says where or when: 数据库中表的设计, but 数据中台.
        if is_inside_phrase and neighbours[0].text in FILLERS_THAT_START_WORDS:
            joined.append(neighbours.pop(0))
        if _is_unknown_word(neighbours):
            joined.append(_unknown_word(neighbours))
        else:
            joined += neighbours
    return joined


def _may_be_in_unknown_word(word: Word) -> bool:
    if word.weight:
        return len(word.text) == 1 and word.text not in NEVER_START_A_WORD
    return word.text in FILLERS_THAT_START_WORDS or word.text in FILLERS_THAT_END_WORDS


def _is_unknown_word(characters: Sequence[Word]) -> bool:
    """Return whether some single characters in a row are probably one word that the dictionary lacks."""
    if len(characters) != 2:
        return False
    first, second = characters
    can_start = first.text not in FILLERS_THAT_END_WORDS
    can_end = second.text not in FILLERS_THAT_START_WORDS and second.text not in NEVER_END_A_WORD
    return can_start and can_end and FULL_WEIGHT in (first.weight, second.weight)


def _unknown_word(characters: Sequence[Word]) -> Word:
    """Join single Chinese characters into one `Word`.

    Each character is also scored alone, as one of the word's `pieces`, so that 删库 still finds 删除数据库.
    """
    text = "".join(character.text for character in characters)
    pieces = tuple(character.text for character in characters if character.weight)
    return Word(text, (text,), pieces=pieces)


def _latin_word(text: str, weight: float) -> Word:
    """Build the `Word` for a Latin name or a number. `node.js` also matches `nodejs`, and the other way round."""
    tokenised = tokenise(text)
    needles = [tokenised]
    if _PUNCTUATED_NAME.fullmatch(text):
        needles.append(tokenise(text.replace(".", "").replace("-", "")))
    elif _NAME_ENDING_IN_JS.fullmatch(text):
        needles.append(tokenise(text.removesuffix("js") + ".js"))

    tokens = tokenised.split()
    pieces: tuple[str, ...] = ()
    if len(tokens) > 1:
        pieces = tuple(filter(_is_piece_of_name, tokens))
    return Word(text, tuple(needles), weight, pieces=pieces)


def _is_piece_of_name(token: str) -> bool:
    """Return whether a token such as `<vue>` is a word, and not a number, a symbol or a single letter."""
    return len(token) >= _MIN_PIECE_CHARS and token[1].isalpha()
