"""Parse a keyword into a query: its words, its quoted phrases, and the terms that rank an item for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from sitehub_core.search.readings import without_readings
from sitehub_core.search.vocabulary import NEVER_END_A_WORD, NEVER_START_A_WORD, PARTICLES
from sitehub_core.search.words import (
    COMPOUND_WEIGHT,
    FULL_WEIGHT,
    GENERIC_WEIGHT,
    Word,
    find_compounds,
    split_chunk,
)
from sitehub_core.text.folding import UNSPACED, fold, mainland_terms, unfolded_offsets
from sitehub_core.text.tokens import is_cjk_run, tokenise

Synonyms = tuple[tuple[str, ...], ...]
"""Groups of words that mean the same."""

PIECE_WEIGHT = 0.4
"""The fraction of a word's weight given to each of its pieces (shorter terms within it, such as 连接 in 连接池)."""
ONLY_PIECE_WEIGHT = 0.6
"""The fraction of a word's weight given to its piece if it has just one, such as `vue` in `vue3`."""
NEIGHBOUR_WEIGHT = 0.3
"""The weight of the term that rewards an item for having two adjacent words of the keyword next to each other."""
FILLER_NEIGHBOUR_WEIGHT = 0.25
"""Like `NEIGHBOUR_WEIGHT`, for two Chinese words of which one is a filler (a stop word)."""
_MAX_TERMS = 96
_MAX_WORDS_IN_SYNONYM = 6

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”')
_ORDINAL = re.compile(r"第 ?([0-9]{1,5}) ?([期章节课讲卷集])")
"""The number of an issue, a chapter or an episode, such as `第 300 期`, which is searched as one word."""
_TYPOGRAPHIC_SPACE = rf"(?<=[{UNSPACED}]) (?![{UNSPACED}])|(?<![{UNSPACED}]) (?=[{UNSPACED}])"
"""A space between a CJK character and any other, which some authors write and some do not: `用 Redis`.

It is slow to compile, so that is left until a search has a quoted phrase.
"""


@dataclass(frozen=True, slots=True)
class Term:
    """One unit of scoring: a word of the query, a piece of such a word, or two adjacent words of the query."""

    needles: tuple[str, ...]
    weight: float
    finds_candidates: bool = True
    """Whether the term is worth looking up in an index. If not, it only ranks the items that other terms find."""
    key: str = field(init=False)
    """The first of `needles` (the tokenised strings that count as a match). It identifies the term."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.needles[0])


class JoinablePair(NamedTuple):
    """Two neighbouring Latin words of a keyword that a site may write as one: `team viewer` and `TeamViewer`."""

    first_key: str
    second_key: str
    joined: str
    """The two words written as one, tokenised."""


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    """A parsed keyword, with the words that an item must contain and the terms that score it."""

    words: tuple[Word, ...]
    subject: tuple[Word, ...]
    """The words that say what the search is about: all but the fillers (stop words) such as "how"."""
    terms: tuple[Term, ...]
    phrases: tuple[str, ...] = ()
    """The quoted phrases, each in its `exact_form`. Every result must contain them all."""
    verbatim: str = ""
    """The tokenised keyword if it is several words typed without spaces, as is usual in Chinese, or else "".

    A line that contains this exact string is taken as an item's best line.
    """
    unspaced: str = ""
    """The tokenised keyword without its spaces."""
    implied: tuple[str, ...] = ()
    """The keys of the words that count as matching every item, such as 壁纸 (wallpaper) on an image site."""
    joinable: tuple[JoinablePair, ...] = ()
    typed: str = ""
    """The keyword as the caller typed it."""
    required: tuple[Word, ...] = field(init=False)
    """The words that an item must contain to be a whole match, as opposed to a partial one.

    They are `subject` without the `implied` words. Generic words such as 教程 (tutorial) are left out too, unless no
    others remain.
    """
    distinctive: tuple[Word, ...] = field(init=False)
    """The subset of `required` that can make an item a partial match. The item must contain at least one of them."""

    def __post_init__(self) -> None:
        not_implied = tuple(word for word in self.subject if word.key not in self.implied)
        specific = tuple(word for word in not_implied if word.weight != GENERIC_WEIGHT)
        required = specific or not_implied
        object.__setattr__(self, "required", required)
        object.__setattr__(self, "distinctive", _distinctive_words(required))

    def as_typed(self, folded: str) -> str:
        """Map a substring of the normalised keyword back to the characters that the caller typed: 缓存 to 緩存."""
        start = fold(self.typed).find(folded)
        if start < 0:
            return folded
        offsets = unfolded_offsets(self.typed)
        first = offsets[start]
        last = offsets[start + len(folded) - 1]
        return self.typed[first : last + 1]


def _distinctive_words(required: Sequence[Word]) -> tuple[Word, ...]:
    """Return the required words that are specific enough for any one of them to make an item a partial match.

    A single character occurs in too many texts, so it counts only if the keyword has no longer word.
    """
    distinctive = [word for word in required if len(word.key) > 1]
    typed_words = [word for word in required if word.weight != COMPOUND_WEIGHT]
    if all(len(word.key) == 1 for word in typed_words):
        too_common = NEVER_START_A_WORD | NEVER_END_A_WORD
        distinctive += [word for word in typed_words if word.key not in too_common]
    return tuple(distinctive)


@lru_cache(maxsize=64)
def parse_query(keyword: str, synonyms: Synonyms = ()) -> Query:
    """Parse a keyword into a query. A keyword with nothing to search for, such as `？`, gives a query with no words."""
    folded = fold(keyword).strip()
    if folded == "%":  # The tokeniser keeps a percent sign only after a number.
        sign = Word("%", ("<%>",))
        return Query((sign,), (sign,), (Term(sign.needles, FULL_WEIGHT),), typed=keyword)

    synonyms += mainland_terms(keyword)
    tokenised = tokenise(folded)
    unspaced = tokenised.replace(" ", "")
    phrases = _quoted_phrases(folded)
    chunks = _split_unquoted(folded, _characters_of_synonyms(unspaced, synonyms))

    sequence = _merge_synonyms(list(chain.from_iterable(chunks)), synonyms)
    sequence += map(_phrase_word, phrases)
    has_only_fillers = not any(word.weight for word in sequence)
    if has_only_fillers:
        sequence = [replace(word, weight=FULL_WEIGHT) for word in sequence]

    words = _unique_words(sequence, chunks)
    subject = tuple(word for word in words if word.weight)
    is_unspaced_phrase = len(chunks) == 1 and len(sequence) > 1 and not phrases
    return Query(
        words=words,
        subject=subject,
        terms=_scoring_terms(subject, sequence),
        phrases=tuple(map(exact_form, phrases)),
        verbatim=tokenised if is_unspaced_phrase else "",
        unspaced=unspaced,
        joinable=tuple(_joinable_pairs(sequence)),
        typed=keyword,
    )


def parse_wordings(texts: Sequence[str], synonyms: Synonyms) -> tuple[Query, ...]:
    """Parse a keyword and then its alternative wordings, leaving out any that has no word to search for."""
    queries = [parse_query(text, synonyms) for text in texts]
    return tuple(query for query in queries if query.words)


def parse_excluded(text: str, synonyms: Synonyms) -> Query:
    """Parse one entry of a search's `without` into a query of one word. Several words are taken as a phrase."""
    query = parse_query(text, synonyms)
    tokenised = tokenise(text)
    if len(query.words) == 1 and query.words[0].key == tokenised:
        return query
    return replace(query_of_words([tokenised]), phrases=query.phrases)


def query_of_words(keys: Sequence[str]) -> Query:
    """Return a query for some words that are already tokenised. Each is taken whole, at full weight."""
    words = tuple(Word(key, (key,), FULL_WEIGHT) for key in keys)
    terms = tuple(Term(word.needles, word.weight) for word in words)
    return Query(words, words, terms)


@lru_cache(maxsize=64)
def imply_type_words(query: Query, type_words: tuple[str, ...]) -> Query:
    """Return a copy of a query in which the `type_words` count as matching every item.

    These words say what all of a site's items are, such as 壁纸 (wallpaper) on a site of images. A query that has only
    such words is returned unchanged.
    """
    implied = tuple(word.key for word in query.subject if word.key in type_words)
    if not implied or len(implied) == len(query.subject):
        return query
    return replace(query, implied=implied)


def exact_form(text: str) -> str:
    """Normalise text to match quoted phrases: `fold` it, collapse spaces, and drop those between CJK and Latin."""
    single_spaced = " ".join(fold(text).split())
    return re.sub(_TYPOGRAPHIC_SPACE, "", single_spaced)


def _quoted_phrases(folded: str) -> list[str]:
    phrases = []
    for in_straight_quotes, in_curly_quotes in _QUOTED.findall(folded):
        phrase = in_straight_quotes or in_curly_quotes
        if tokenise(phrase):
            phrases.append(phrase.strip())
    return phrases


def _phrase_word(phrase: str) -> Word:
    """Build the `Word` for a quoted phrase. An item's tokenised text has its ruby annotations out of the sentence."""
    needles = [tokenise(phrase)]
    unannotated = tokenise(without_readings(phrase))
    if unannotated and unannotated not in needles:
        needles.append(unannotated)
    return Word(phrase, tuple(needles), quoted=True)


def _split_unquoted(folded: str, reserved: set[str]) -> list[list[Word]]:
    """Split the unquoted text of a keyword at its spaces into chunks, and return the words of each chunk."""
    is_english = not any(map(is_cjk_run, folded))
    unquoted = _QUOTED.sub(" ", folded)
    texts = _ORDINAL.sub(" ", unquoted).split()
    chunks = [split_chunk(text, is_english, reserved) for text in texts]
    for match in _ORDINAL.finditer(unquoted):
        ordinal = match[0]
        chunks.append([Word(ordinal, (tokenise(ordinal),))])
    return chunks


def _unique_words(sequence: list[Word], chunks: Sequence[Sequence[Word]]) -> tuple[Word, ...]:
    """Return a keyword's distinct words, plus compounds such as 线程池 from 线程 and 池, minus particles such as 的.

    Of words that share a stem, such as `doing` and the filler `do`, the heaviest is kept. So a subject always remains.
    """
    words = sequence.copy()
    for chunk in chunks:
        words += find_compounds(chunk, sequence)
    by_key: dict[str, Word] = {}
    for word in words:
        is_particle = not word.weight and word.text in PARTICLES
        earlier = by_key.get(word.key, word)
        if not is_particle and word.weight >= earlier.weight:
            by_key[word.key] = word
    return tuple(by_key.values())


def _joinable_pairs(sequence: Sequence[Word]) -> Iterator[JoinablePair]:
    for first, second in pairwise(sequence):
        text = first.text + second.text
        is_latin = text.isascii() and text.isalnum()
        if not is_latin or second.quoted:
            continue
        joined = tokenise(text)
        is_one_token = " " not in joined
        if is_one_token and joined != first.key:  # The stem of `java es` is `java`.
            yield JoinablePair(first.key, second.key, joined)


def _characters_of_synonyms(unspaced: str, synonyms: Synonyms) -> set[str]:
    """Return the set of characters in the synonyms that occur in a keyword. `unspaced` is as in `Query`."""
    characters: set[str] = set()
    for member in _synonym_groups(synonyms):
        if member in unspaced:
            characters.update(member)
    return characters


def _merge_synonyms(words: list[Word], synonyms: Synonyms) -> list[Word]:
    """Replace each word or run of words that is in a synonym group with one `Word` that matches the whole group."""
    groups = _synonym_groups(synonyms)
    if not groups:
        return words
    merged = []
    start = 0
    while start < len(words):
        word, length = _longest_synonym(words[start : start + _MAX_WORDS_IN_SYNONYM], groups)
        merged.append(word)
        start += length
    return merged


def _longest_synonym(words: list[Word], groups: dict[str, tuple[str, ...]]) -> tuple[Word, int]:
    """Return a `Word` for the longest synonym at the start of `words`, and the number of words that it spans.

    If no synonym starts there, return the first word and 1.
    """
    for length in range(len(words), 0, -1):
        unspaced = "".join(word.key for word in words[:length]).replace(" ", "")
        group = groups.get(unspaced)
        if group:
            needles = tuple(dict.fromkeys(map(tokenise, group)))
            return Word(group[0], needles, synonyms=group[1:]), length
    return words[0], 1


@lru_cache(maxsize=16)
def _synonym_groups(synonyms: Synonyms) -> dict[str, tuple[str, ...]]:
    """Return a lookup table from each synonym to all the words that mean the same.

    A key is tokenised and has no spaces. Its value lists the synonym itself first, and is normalised with `fold`.
    """
    groups: dict[str, tuple[str, ...]] = {}
    for group in synonyms:
        members = [fold(member) for member in group if tokenise(member)]
        for member in members:
            unspaced = tokenise(member).replace(" ", "")
            earlier_members = groups.get(unspaced, ())
            groups[unspaced] = tuple(dict.fromkeys([member, *earlier_members, *members]))
    return groups


def _scoring_terms(subject: Sequence[Word], sequence: Sequence[Word]) -> tuple[Term, ...]:
    """Return the terms that score an item: the `subject` words, shorter terms within them, and adjacent word pairs."""
    terms = {word.key: Term(word.needles, word.weight) for word in subject}
    for term in chain(_piece_terms(subject), _neighbour_terms(sequence)):
        if len(terms) >= _MAX_TERMS:
            break
        terms.setdefault(term.key, term)
    return tuple(terms.values())


def _piece_terms(subject: Sequence[Word]) -> Iterator[Term]:
    for word in subject:
        share = ONLY_PIECE_WEIGHT if len(word.pieces) == 1 else PIECE_WEIGHT
        for piece in word.pieces:
            yield Term((piece,), share * word.weight)


def _neighbour_terms(sequence: Sequence[Word]) -> Iterator[Term]:
    """Yield a term for each pair of adjacent words, which matches where an item also has them side by side.

    In Chinese the term is the two characters that meet: 池配 for 连接池 and 配置.
    """
    for first, second in pairwise(sequence):
        has_filler = not first.weight or not second.weight
        are_chinese = is_cjk_run(first.key[-1]) and is_cjk_run(second.key)
        if are_chinese:
            needle = first.key[-1] + second.key[0]
            weight = FILLER_NEIGHBOUR_WEIGHT if has_filler else NEIGHBOUR_WEIGHT
            yield Term((needle,), weight, finds_candidates=not has_filler)
        elif not has_filler:
            last_token = first.key.split()[-1]
            first_token = second.key.split()[0]
            yield Term((f"{last_token} {first_token}",), NEIGHBOUR_WEIGHT)
