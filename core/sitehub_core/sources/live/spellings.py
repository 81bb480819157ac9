"""Spell out a search's words and addresses for a source that has no index, and so cannot stem or fold text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from sitehub_core.search.segmenter import dictionary_spelling
from sitehub_core.search.words import Word
from sitehub_core.text.addresses import host_spellings
from sitehub_core.text.folding import opencc_converter, simplified_spellings
from sitehub_core.text.tokens import tokenise

_ADDRESS_SEPARATOR = re.compile("[/?&#]")
_MAX_ADDRESS_PARTS = 3
_INFLECTION_ENDINGS = ("", "s", "e", "es", "ed", "ing", "y", "ies", "ied", "ying")
_MIN_STEM_LENGTH = 3
# OpenCC's conversions from simplified Chinese to traditional, and to Taiwan's traditional.
_TRADITIONAL_SCRIPTS = ("s2t", "s2tw")


def address_words(address_key: str) -> tuple[tuple[str, ...], ...]:
    """Turn the last, most distinctive parts of a URL into search words, each spelled plain and percent-encoded."""
    last_parts_of_keys = []
    for key in host_spellings(address_key):
        parts = [part for part in _ADDRESS_SEPARATOR.split(key) if part]
        last_parts_of_keys.append(parts[-_MAX_ADDRESS_PARTS:])
    words = []
    for same_parts in zip(*last_parts_of_keys, strict=False):
        spellings = [part.lower() for part in same_parts]
        spellings.append(quote(same_parts[0], safe="=:%").lower())
        words.append(tuple(dict.fromkeys(spellings)))
    return tuple(words)


def spellings_of(word: Word, matches_substrings: bool) -> tuple[str, ...]:
    """Return every spelling under which to look for a search word in a source, which cannot stem or fold text.

    An English word is sent as its stem if the source matches substrings, and otherwise with its inflections.
    Chinese is sent in both simplified and traditional characters.
    """
    is_english = word.text.isascii() and word.text.isalpha()
    has_joined_form = word.text.isascii() and len(word.needles) > 1 and not word.synonyms
    if is_english and matches_substrings:
        root = _shared_root(word)
        substring = root if word.text.startswith(root) else word.text
        spellings = [substring, *word.synonyms]
    elif is_english:
        spellings = [word.text, *word.synonyms, *_inflections(word)]
    elif has_joined_form:  # `node.js` is also written `nodejs`.
        spellings = [word.text, word.text.replace(".", "").replace("-", "")]
    else:
        spellings = [word.text, *word.synonyms]
    spellings += _unfolded_forms(spellings)
    return tuple(dict.fromkeys(spellings + _traditional_forms(spellings)))


def _shared_root(word: Word) -> str:
    """Return the letters that all inflections of an English word start with: `stud` for `study` and `studies`."""
    stem = word.key.strip("<>")
    # The stem of `study` and `studies` is `studi`, whose last letter `study` does not have.
    last_letter_varies = word.text.endswith(("y", "ies", "ied"))
    if last_letter_varies and len(stem) > _MIN_STEM_LENGTH:
        return stem[:-1]
    return stem


def _inflections(word: Word) -> list[str]:
    """Guess the inflections of an English word, keeping the guesses that have the same stem as the word."""
    root = _shared_root(word)
    doubled_root = root + root[-1]  # As in `stopped` and `stopping`.
    guesses = [root + ending for ending in _INFLECTION_ENDINGS]
    guesses += [doubled_root + "ed", doubled_root + "ing"]
    return [guess for guess in guesses if tokenise(guess) == word.key]


def _unfolded_forms(spellings: Sequence[str]) -> list[str]:
    """Return the simplified Chinese that folds to these spellings, such as 覆盖 for 复盖."""
    forms = []
    for spelling in spellings:
        forms += [dictionary_spelling(spelling), *simplified_spellings(spelling)]
    return forms


def _traditional_forms(spellings: Sequence[str]) -> list[str]:
    """Return the traditional Chinese forms of those spellings that are not ASCII."""
    forms = []
    for spelling in spellings:
        if not spelling.isascii():
            forms += [opencc_converter(script).convert(spelling) for script in _TRADITIONAL_SCRIPTS]
    return forms
