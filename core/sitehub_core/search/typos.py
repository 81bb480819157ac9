"""Correct typos in a keyword: a misspelt Latin name, a wrong Chinese homophone, or pinyin that was never converted.

A word that may be a typo is called *suspect*. Each site reports whether it contains each suspect word, or else a
similar word. A word is corrected only if no site contains it as typed.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple, Protocol

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.pinyin import characters_by_syllable, homophones
from sitehub_core.search.query import Query, Synonyms, parse_query
from sitehub_core.search.segmenter import is_dictionary_word
from sitehub_core.search.words import COMPOUND_WEIGHT
from sitehub_core.text.addresses import read_address
from sitehub_core.text.folding import fold, simplified_spellings
from sitehub_core.text.tokens import is_cjk_run, tokenise

SiteSpellings = dict[str, tuple[str, int]]
"""Maps each possible typo in a keyword to the spelling that one site uses, and the number of items that use it."""

_MAX_SUSPECT_WORDS = 24
_MAX_GUESSES_COUNTED = 32
"""How many guesses at one word's spelling are looked up in a site."""
_MAX_CHINESE_WORD_CHARS = 6
_MIN_SUSPECT_LETTERS = 4
"""A Latin word shorter than this is never taken for a typo or for pinyin."""

# A name is corrected by one edit from five letters on, and by two edits from nine.
_MIN_LETTERS_FOR_ONE_EDIT = 5
_MIN_LETTERS_FOR_TWO_EDITS = 9
_MIN_LETTERS_FOR_FIRST_LETTER_EDIT = 8
"""An edit of the first letter turns a third of real five-letter words into another, and a twentieth of eight-letter."""
_MAX_ENDING_LETTERS = 3
"""The most letters to cut from a misspelt word when guessing its stem. A typo in a suffix defeats the stemmer."""
_MAX_SIMILAR_STEMS = 4

_MAX_SYLLABLE_LETTERS = len("zhuang")
_MAX_PINYIN_PREFIXES = 200
"""When pinyin is converted to Chinese characters, the most candidate strings to keep for each prefix of it."""

_LETTERS = re.compile("[a-z]+")


class Lexicon(Protocol):
    """One site's vocabulary, in which corrections for typos are looked up. A `needle` is a tokenised word."""

    def may_hold(self, needle: str) -> bool:
        """Quickly test whether any of the site's items may contain a word. False is certain, but True may be wrong."""

    def count_items_with(self, needle: str) -> int:
        """Count the items that contain a word, leaving out any that may not be shown at present."""

    def is_in_a_title(self, needle: str) -> bool:
        """Return whether a word occurs in the title of some item."""

    def words(self, prefix: str) -> Sequence[str]:
        """Return the site's tokenised words that start with a prefix."""

    def examples(self, needle: str) -> Iterator[str]:
        """Yield a few texts, as their authors wrote them, from items that contain a word."""


class SuspectWord(NamedTuple):
    """A word of a keyword that may be a typo.

    `before` or `after` may hold the adjacent word of the keyword. A correction is then accepted only if a site has it
    next to that word.
    """

    before: str
    word: str
    after: str

    @property
    def text(self) -> str:
        """The word together with its neighbour."""
        return self.before + self.word + self.after


def correctable_query(request: SearchRequest, synonyms: Synonyms) -> Query | None:
    """Return a request's parsed keyword if it has a word that may be a typo, and otherwise None."""
    if read_address(request.keyword):
        return None
    query = parse_query(request.keyword, synonyms)
    return query if suspect_words(query) else None


@lru_cache(maxsize=32)
def suspect_words(query: Query) -> list[SuspectWord]:
    """Return the words of a query that may be typos. Quoted words and words with synonyms are never included.

    A Chinese word that is in the dictionary is checked only as a phrase with an adjacent word. So 经典 (classic) on its
    own is never corrected to its homophone 景点 (scenic spot).
    """
    latin_words = []
    chinese_words = []
    for word in query.subject:
        if word.weight == COMPOUND_WEIGHT or word.quoted or word.synonyms:
            continue
        text = word.text
        if _LETTERS.fullmatch(text) and len(text) >= _MIN_SUSPECT_LETTERS:
            latin_words.append(text)
        elif is_cjk_run(text) and text.isalpha() and len(text) <= _MAX_CHINESE_WORD_CHARS:
            chinese_words.append(text)

    unknown_words = [text for text in chinese_words if len(text) > 1 and not is_dictionary_word(text)]
    suspects = [SuspectWord("", text, "") for text in latin_words + unknown_words]
    keyword = fold(query.typed)
    for first, second in pairwise(chinese_words):
        phrase = first + second
        if phrase in keyword and len(phrase) > 2:
            suspects.append(SuspectWord(first, second, ""))
            suspects.append(SuspectWord("", first, second))
    return suspects[:_MAX_SUSPECT_WORDS]


def find_spellings(lexicon: Lexicon, query: Query) -> SiteSpellings:
    """Return how one site spells each word of a query that may be a typo.

    That is the word as typed if the site contains it, or else the likely correction that the most items contain.
    """
    spellings: SiteSpellings = {}
    for suspect in suspect_words(query):
        count = lexicon.count_items_with(tokenise(suspect.text))
        if count:
            spellings[suspect.text] = (suspect.text, count)
            continue
        # Two suspects have the same text if either word of a phrase may be the typo.
        _, best_count = spellings.get(suspect.text, ("", 0))
        for guess in _guess_spellings(suspect, lexicon)[:_MAX_GUESSES_COUNTED]:
            count = lexicon.count_items_with(tokenise(guess))
            if count > best_count:
                spellings[suspect.text] = (_as_site_spells(guess, lexicon), count)
                best_count = count
    return spellings


def choose_corrections(query: Query, answers: Iterable[Mapping[str, tuple[str, int]]]) -> dict[str, str]:
    """Map each typo in a query to the spelling that the most items use, over all sites.

    `answers` has each site's result from `find_spellings`. If possible typos overlap, only the shortest is corrected.
    """
    votes: dict[str, Counter[str]] = {suspect.text: Counter() for suspect in suspect_words(query)}
    for answer in answers:
        for text, (spelling, count) in answer.items():
            if text in votes:
                votes[text][spelling] += count

    corrections = {}
    uncorrected = fold(query.typed)
    for text in sorted(votes, key=len):
        spellings = votes[text]
        is_typo = bool(spellings) and text not in spellings
        if is_typo and text in uncorrected:
            [(commonest, _)] = spellings.most_common(1)
            corrections[query.as_typed(text)] = commonest
            uncorrected = uncorrected.replace(text, " ")
    return corrections


def apply_corrections(keyword: str, corrections: Mapping[str, str]) -> str:
    """Replace each typo in a keyword with its correction. A Latin typo is replaced only where it is a whole word."""
    patterns = []
    for typo in corrections:
        if typo.isascii():
            patterns.append(rf"(?<![A-Za-z]){typo}(?![A-Za-z])")
        else:
            patterns.append(typo)
    return re.sub("|".join(patterns), lambda match: corrections[match[0]], keyword)


def _as_site_spells(guess: str, lexicon: Lexicon) -> str:
    """Choose the spelling that a site uses among those that a search cannot tell apart: 对象 and not 对像."""
    spellings = simplified_spellings(fold(guess))
    if len(spellings) > 1:
        for text, spelling in product(lexicon.examples(tokenise(guess)), spellings):
            if spelling in text:
                return spelling
    return guess


def _guess_spellings(suspect: SuspectWord, lexicon: Lexicon) -> list[str]:
    if suspect.word.isascii():
        return [*_similar_names(suspect.word, lexicon), *_words_from_pinyin(suspect.word, lexicon)]
    return list(_same_sounding_phrases(suspect, lexicon))


def _similar_names(name: str, lexicon: Lexicon) -> Iterator[str]:
    """Yield a site's Latin words that are within an edit distance of one or two from a name.

    In a short name the first letter must match, so that `nacos` is not corrected to `macos`.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if len(name) < _MIN_LETTERS_FOR_ONE_EDIT:
        return
    max_edits = 1 if len(name) < _MIN_LETTERS_FOR_TWO_EDITS else 2
    site_stems = lexicon.words(f"<{name[0]}")
    similar_stems = set()
    for form in _possible_stems(name):
        matches = process.extract(
            form, site_stems, scorer=OSA.distance, score_cutoff=max_edits, limit=_MAX_SIMILAR_STEMS
        )
        for stem, _, _ in matches:
            similar_stems.add(stem)
    if len(name) >= _MIN_LETTERS_FOR_FIRST_LETTER_EDIT:
        edited_stems = map(tokenise, _first_letter_edits(name))
        similar_stems.update(filter(lexicon.may_hold, edited_stems))

    for stem in sorted(similar_stems):
        for word in _words_with_stem(stem, lexicon):
            if OSA.distance(word, name) <= max_edits:
                yield word
                break


def _first_letter_edits(name: str) -> Iterator[str]:
    """Yield a name with its first letter dropped, swapped with the second, replaced, or preceded by another."""
    yield name[1:]
    yield name[1] + name[0] + name[2:]
    for letter in string.ascii_lowercase:
        yield letter + name[1:]
        yield letter + name


def _possible_stems(name: str) -> set[str]:
    """Return the tokenised stems that a misspelt name may have.

    A typo in a suffix keeps the stemmer from removing it, so the name is also tried without its last few letters.
    """
    stems = {tokenise(name), f"<{name}>"}
    for ending_length in range(1, _MAX_ENDING_LETTERS + 1):
        stem = name[:-ending_length]
        if len(stem) >= _MIN_SUSPECT_LETTERS:
            stems.add(f"<{stem}>")
    return stems


def _words_with_stem(stem: str, lexicon: Lexicon) -> Iterator[str]:
    """Yield the words that a site's authors wrote for a tokenised stem: `pooling` for `<pool>`."""
    first_letters = stem[1:4]  # Comparing these spares most words the stemmer.
    for text in lexicon.examples(stem):
        for word in _LETTERS.findall(fold(text)):
            if word[:3] == first_letters and tokenise(word) == stem:
                yield word


def _same_sounding_phrases(suspect: SuspectWord, lexicon: Lexicon) -> Iterator[str]:
    """Yield the homophones of a possibly mistyped Chinese word that a site may contain.

    Each is joined with the adjacent word of the keyword, if `suspect` has one.
    """
    for word in homophones(suspect.word):
        phrase = suspect.before + word + suspect.after
        folded = fold(phrase)
        if lexicon.may_hold(folded) and _is_real_word(fold(word), folded, lexicon):
            yield phrase


def _is_real_word(word: str, phrase: str, lexicon: Lexicon) -> bool:
    """Return whether a homophone in a phrase is a real word, and not characters that meet at the edge of two words."""
    if len(word) > 1:
        return is_dictionary_word(word) or lexicon.is_in_a_title(phrase)
    return is_dictionary_word(phrase) or lexicon.is_in_a_title(phrase) or lexicon.count_items_with(phrase) > 1


def _words_from_pinyin(letters: str, lexicon: Lexicon) -> Iterator[str]:
    """Yield the Chinese words that some letters spell in pinyin and that a site may use: 数据库 for `shujuku`."""
    for text in _convert_pinyin(letters, lexicon):
        if len(text) < 2:
            continue
        folded = fold(text)
        if is_dictionary_word(folded) or (len(text) > 2 and lexicon.count_items_with(folded)):
            yield text


def _convert_pinyin(letters: str, lexicon: Lexicon) -> list[str]:
    """Return the strings of Chinese characters that are pronounced as the given pinyin.

    A string is kept only if the site may contain each pair of adjacent characters in it.
    """
    table = characters_by_syllable()
    # `conversions[n]` has the strings that read as the first n letters.
    conversions: list[list[str]] = [[] for _ in range(len(letters) + 1)]
    conversions[0].append("")
    for start in range(len(letters)):
        last_end = min(start + _MAX_SYLLABLE_LETTERS, len(letters))
        for end in range(start + 1, last_end + 1):
            characters = table.get(letters[start:end], "")
            for prefix, character in product(conversions[start], characters):
                if not prefix or lexicon.may_hold(fold(prefix[-1] + character)):
                    conversions[end].append(prefix + character)
            del conversions[end][_MAX_PINYIN_PREFIXES:]
    return conversions[-1]
