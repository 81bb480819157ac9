"""Reading a keyword: its words, its quoted phrases, and the terms that rank an item for it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import TypeVar

from sitehub_core.search.vocabulary import (
    ASKING,
    ENGLISH_FILLERS,
    FILLERS,
    GENERIC,
    NEVER_END_A_WORD,
    NEVER_START_A_WORD,
    PARTICLES,
    PREFIXES,
    WORD_ENDS,
    WORD_STARTS,
)
from sitehub_core.text.folding import UNSPACED, fold, mainland_terms, origins
from sitehub_core.text.tokens import is_run, mark, marked_tokens, pairs

_NAME_JOINTS = ("", "-")
_VERSION_SIGN = re.compile(r"(?<![a-z0-9])v(?=[0-9]+\.[0-9])")
_ORDINAL = re.compile(r"第 ?([0-9]{1,5}) ?([期章节课讲卷集])")

GENERIC_WEIGHT = 0.6
COMPOUND_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Word:
    """One word of a keyword, with the forms in which an item may hold it."""

    text: str
    """Folded, but not stemmed."""
    needles: tuple[str, ...]
    """Its marked form, then those of its other spellings and synonyms."""
    weight: float = 1.0
    """How much it says about the subject; 0 for a filler."""
    synonyms: tuple[str, ...] = ()
    pieces: tuple[str, ...] = ()
    """Smaller terms that count for part of it in an item that lacks the whole."""
    quoted: bool = False
    key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.needles[0])

    @property
    def splits(self) -> bool:
        """Whether its pieces are words themselves: it is a name with a version, or was only guessed to be one."""
        return bool(self.pieces) and (len(self.key) == 2 or self.key.isascii())


def _words_of(chunk: str, english: bool, reserved: Collection[str]) -> list[Word]:
    """`chunk` is folded and has no spaces. The `reserved` characters are left for synonyms to claim."""
    import rjieba

    words: list[Word] = []
    for start, end in _names_and_runs(_VERSION_SIGN.sub(" ", chunk)):
        text = chunk[start:end]
        if is_run(text):  # No guessing at new words: it glues names to the verbs beside them.
            cut = [_chinese_word(part) for part in _with_fillers_whole(rjieba.cut(text, False))]
            words += _with_coinages(cut, reserved, follows_name=bool(words))
        else:
            words.append(_name(text, 0.0 if english and text in ENGLISH_FILLERS else 1.0))
    return words


def _names_and_runs(chunk: str) -> list[tuple[int, int]]:
    """Where the chunk's Chinese runs are, and its names with their symbols: `node.js`, `vue-router`."""
    spans: list[tuple[int, int]] = []
    for token, start, end in marked_tokens(chunk):
        if (
            spans
            and not is_run(token)
            and not is_run(chunk[spans[-1][0]])
            and chunk[spans[-1][1] : start] in _NAME_JOINTS
        ):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _with_fillers_whole(parts: Sequence[str]) -> list[str]:
    """The segmenter cuts 问过 and 有没有人 in two, which would leave 问 and 人 in the subject."""
    joined: list[str] = []
    for part in parts:
        if joined and joined[-1] + part in FILLERS:
            joined[-1] += part
        else:
            joined.append(part)
    return joined


def _chinese_word(text: str) -> Word:
    weight = (
        0.0 if text in FILLERS or text.startswith(ASKING) else GENERIC_WEIGHT if _is_generic(text) else 1.0
    )
    return Word(text, (text,), weight, pieces=tuple(pairs(text)) if len(text) > 2 else ())


def _with_coinages(words: list[Word], reserved: Collection[str], *, follows_name: bool) -> list[Word]:
    """Just two lone characters in a row are a word that the dictionary lacks: 闭包, 后端, 幂等."""
    merged: list[Word] = []
    remaining = len(words)
    for lone, group in groupby(words, lambda word: _may_be_in_coinage(word) and word.text not in reserved):
        parts = list(group)
        remaining -= len(parts)
        after_noun = bool(merged[-1].weight) if merged else follows_name
        # Inside a phrase, 中 or 后 after a noun says where or when: 数据库中表的设计, but 数据中台.
        if lone and parts[0].text in WORD_STARTS and after_noun and remaining:
            merged.append(parts.pop(0))
        merged += [_coinage(parts)] if lone and _is_coinage(parts) else parts
    return merged


def _may_be_in_coinage(word: Word) -> bool:
    if word.weight:
        return len(word.text) == 1 and word.text not in NEVER_START_A_WORD
    return word.text in WORD_STARTS or word.text in WORD_ENDS


def _is_coinage(parts: Sequence[Word]) -> bool:
    return (
        len(parts) == 2
        and parts[0].text not in WORD_ENDS
        and parts[1].text not in WORD_STARTS | NEVER_END_A_WORD
        and any(part.weight == 1 for part in parts)
    )


def _coinage(parts: Sequence[Word]) -> Word:
    """It is only a guess, so its pieces find what it was short for: 删库 finds 删除数据库."""
    text = "".join(part.text for part in parts)
    return Word(text, (text,), pieces=tuple(part.text for part in parts if part.weight))


def _is_generic(text: str) -> bool:
    """Also 入门教程 and 常见问题, which the segmenter keeps whole."""
    return text in GENERIC or (text[:2] in GENERIC and text[2:] in GENERIC)


def _name(text: str, weight: float) -> Word:
    marked = mark(text)
    tokens = marked.split()
    needles = [marked]
    if re.fullmatch(r"[a-z]+(?:[.-]\d*[a-z]+)+", text):  # People also write `nodejs`, `email` and `gpt4o`.
        needles.append(mark(re.sub(r"[.-]", "", text)))
    elif re.fullmatch(r"[a-z]{3,}js", text):
        needles.append(mark(f"{text[:-2]}.js"))
    pieces = tuple(token for token in tokens if len(token) > 3 and token[1].isalpha()) if tokens[1:] else ()
    return Word(text, tuple(needles), weight, pieces=pieces)


def _compounds_of(chunk: Sequence[Word], kept: Sequence[Word]) -> Iterator[Word]:
    """`线程` + `池` as one more word: a lone character usually belongs to its neighbour."""
    # In a sentence, a lone character is as often a verb of its own, so only two together are joined.
    in_sentence = len(chunk) > 4 and any(not word.weight for word in chunk)
    for first, second in pairwise(chunk):
        lone = [len(word.text) == 1 for word in (first, second)]
        belongs = all(lone) if in_sentence else lone[1] or (lone[0] and first is chunk[0])
        if (belongs or first.text in PREFIXES) and all(
            is_run(word.text) and word.weight == 1 and word in kept for word in (first, second)
        ):
            text = first.text + second.text
            yield Word(text, (text,), COMPOUND_WEIGHT)


Synonyms = tuple[tuple[str, ...], ...]
Spellings = tuple[tuple[str, str], ...]
"""Pairs of a term's key and one more needle for it."""
W = TypeVar("W", "Word", "Term")

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”')
_TYPOGRAPHIC_SPACE = re.compile(rf"(?<=[{UNSPACED}]) (?![{UNSPACED}])|(?<![{UNSPACED}]) (?=[{UNSPACED}])")

PIECE_WEIGHT = 0.4
ONLY_PIECE_WEIGHT = 0.6
"""The name in `vue3`."""
NEIGHBOUR_WEIGHT = 0.3
BESIDE_A_FILLER = 0.25
_MOST_TERMS = 96
_DROPPED_ENDINGS = ("db", "ql", "mq")


@dataclass(frozen=True, slots=True)
class Term:
    """Something that adds to an item's score: a word, a piece of one, or two words side by side."""

    needles: tuple[str, ...]
    weight: float
    gathers: bool = True
    """Whether it is worth asking an index for."""
    key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.needles[0])


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    """A keyword, read."""

    words: tuple[Word, ...]
    subject: tuple[Word, ...]
    """The words that are not fillers."""
    terms: tuple[Term, ...]
    phrases: tuple[str, ...] = ()
    """Quoted text in its `exact_form`. Every result holds each."""
    verbatim: str = ""
    """The marked keyword, if it is several words typed as one run: an item may hold it just so."""
    unspaced: str = ""
    """The marked keyword, without spaces."""
    implied: tuple[str, ...] = ()
    """Words that every item of the site being searched answers by its type."""
    joinable: tuple[tuple[str, str, str], ...] = ()
    """Latin words that stand side by side: their two keys, and the needle of the one word that they would make."""

    typed: str = ""
    required: tuple[Word, ...] = field(init=False)
    """An item is a whole match when it holds all of these: the subject, less generic words if it has others."""
    telling: tuple[Word, ...] = field(init=False)
    """An item is a partial match only if it holds one of these. Any text holds some lone character."""

    def __post_init__(self) -> None:
        sought = tuple(word for word in self.subject if word.key not in self.implied)
        required = tuple(word for word in sought if word.weight != GENERIC_WEIGHT) or sought
        words = tuple(word for word in required if word.weight != COMPOUND_WEIGHT)
        object.__setattr__(self, "required", required)
        telling = tuple(word for word in required if len(word.key) > 1)
        if all(len(word.key) == 1 for word in words):
            telling += tuple(word for word in words if word.key not in NEVER_START_A_WORD | NEVER_END_A_WORD)
        object.__setattr__(self, "telling", telling)

    def as_typed(self, text: str) -> str:
        """A folded part of the keyword, in the caller's own characters."""
        at, source = fold(self.typed).find(text), origins(self.typed)
        return self.typed[source[at] : source[at + len(text) - 1] + 1] if at >= 0 else text


@lru_cache(maxsize=64)
def implying(query: Query, type_words: tuple[str, ...]) -> Query:
    implied = tuple(word.key for word in query.subject if word.key in type_words)
    return replace(query, implied=implied) if 0 < len(implied) < len(query.subject) else query


def exact_form(text: str) -> str:
    return _TYPOGRAPHIC_SPACE.sub("", " ".join(fold(text).split()))


@lru_cache(maxsize=256)
def parse_query(keyword: str, synonyms: Synonyms = ()) -> Query:
    folded = fold(keyword).strip()
    if folded == "%":
        sign = Word("%", ("<%>",))
        return Query((sign,), (sign,), (Term(sign.needles, 1.0),), typed=keyword)
    quoted = [text.strip() for found in _QUOTED.finditer(folded) if mark(text := found[1] or found[2])]
    english = not any(map(is_run, folded))
    synonyms += mainland_terms(keyword)
    unspaced = mark(folded).replace(" ", "")
    reserved = set().union(*(spelling for spelling in _groups_by_spelling(synonyms) if spelling in unspaced))
    unquoted = _QUOTED.sub(" ", folded)
    chunks = [_words_of(chunk, english, reserved) for chunk in _ORDINAL.sub(" ", unquoted).split()]
    chunks += [[Word(found[0], (mark(found[0]),))] for found in _ORDINAL.finditer(unquoted)]
    sequence = _with_synonyms([word for chunk in chunks for word in chunk], synonyms)
    sequence += [Word(text, (mark(text),), quoted=True) for text in quoted]
    if not any(word.weight for word in sequence):
        sequence = [replace(word, weight=1.0) for word in sequence]
    compounds = [word for chunk in chunks for word in _compounds_of(chunk, sequence)]
    words = {word.key: word for word in sequence + compounds if word.weight or word.text not in PARTICLES}
    subject = tuple(word for word in words.values() if word.weight)
    verbatim = mark(folded) if len(chunks) == 1 and len(sequence) > 1 and not quoted else ""
    terms = _terms(subject, sequence)
    return Query(
        tuple(words.values()),
        subject,
        terms,
        tuple(map(exact_form, quoted)),
        verbatim,
        unspaced,
        joinable=tuple(_joinable(sequence)),
        typed=keyword,
    )


def parse_wordings(keyword: str, also: Sequence[str], synonyms: Synonyms) -> tuple[Query, ...]:
    """Those that have anything to search for, the keyword first."""
    queries = [parse_query(text, synonyms) for text in (keyword, *also)]
    return tuple(query for query in queries if query.words)


def _joinable(sequence: Sequence[Word]) -> Iterator[tuple[str, str, str]]:
    for first, second in pairwise(sequence):
        text = first.text + second.text
        if text.isascii() and text.isalnum() and not second.quoted:
            joined = mark(text)
            if " " not in joined and joined != first.key:  # The stem of `java es` is `java`.
                yield first.key, second.key, joined


def _with_synonyms(words: list[Word], synonyms: Synonyms) -> list[Word]:
    """Each stretch of words that spells a synonym becomes one word that any of its group satisfies."""
    groups = _groups_by_spelling(synonyms)
    merged: list[Word] = []
    start = 0
    while start < len(words):
        word, end = words[start], start + 1
        for stop in range(min(len(words), start + 6) if groups else start, start, -1):
            if group := groups.get("".join(part.key for part in words[start:stop]).replace(" ", "")):
                needles = tuple(dict.fromkeys(map(mark, group)))
                word, end = Word(group[0], needles, synonyms=group[1:]), stop
                break
        merged.append(word)
        start = end
    return merged


@lru_cache(maxsize=16)
def _groups_by_spelling(synonyms: Synonyms) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    for group in synonyms:
        members = [fold(member) for member in group if mark(member)]
        for member in members:
            spelling = mark(member).replace(" ", "")
            groups[spelling] = tuple(dict.fromkeys([member, *groups.get(spelling, ()), *members]))
    return groups


def _terms(subject: Sequence[Word], sequence: Sequence[Word]) -> tuple[Term, ...]:
    terms = {word.key: Term(word.needles, word.weight) for word in subject}

    def offer(needle: str, weight: float, gathers: bool = True) -> None:
        if len(terms) < _MOST_TERMS:
            terms.setdefault(needle, Term((needle,), weight, gathers))

    for word in subject:
        for piece in word.pieces:
            offer(piece, (PIECE_WEIGHT if word.pieces[1:] else ONLY_PIECE_WEIGHT) * word.weight)
    for first, second in pairwise(sequence):
        both_tell = bool(first.weight and second.weight)
        if is_run(first.key[-1]) and is_run(second.key):
            offer(
                first.key[-1] + second.key[0], NEIGHBOUR_WEIGHT if both_tell else BESIDE_A_FILLER, both_tell
            )
        elif both_tell:
            offer(f"{first.key.split()[-1]} {second.key.split()[0]}", NEIGHBOUR_WEIGHT)
    return tuple(terms.values())


@lru_cache(maxsize=32)
def full_names(query: Query) -> Spellings:
    """What the keyword's Latin words may be short for."""
    return tuple(
        (word.key, mark(word.text + ending))
        for word in query.subject
        if word.text.isascii() and word.text.isalpha() and len(word.text) > 3 and not word.quoted
        for ending in _DROPPED_ENDINGS
    )


@lru_cache(maxsize=32)
def respelled(query: Query, spellings: Spellings) -> Query:
    """With a site's own ways of writing its names: `SpringBoot` for `Spring Boot`, `MongoDB` for `mongo`."""
    more: dict[str, tuple[str, ...]] = {}
    for key, needle in spellings:
        more[key] = (*more.get(key, ()), needle)
    words, subject = (tuple(_with(word, more) for word in group) for group in (query.words, query.subject))
    return replace(
        query, words=words, subject=subject, terms=tuple(_with(term, more) for term in query.terms)
    )


def _with(word: W, more: Mapping[str, tuple[str, ...]]) -> W:
    if word.key not in more:
        return word
    return replace(word, needles=tuple(dict.fromkeys(word.needles + more[word.key])))
