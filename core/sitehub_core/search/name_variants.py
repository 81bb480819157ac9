"""Match names that people write in more than one way, such as `springboot` and `Spring Boot`.

The index stores the variants of the names in each item. A search looks its words up among them, and adds the spellings
that the site uses to its query.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from sitehub_core.search.document import Document
from sitehub_core.search.query import Query, Term
from sitehub_core.search.words import Word
from sitehub_core.text.tokens import tokenise

WordOrTerm = TypeVar("WordOrTerm", Word, Term)

MIN_NAME_CHARS = 4
"""A searched word needs this many characters before its other spellings are looked up (`vue3` and `Vue 3`)."""
_MAX_WORDS_IN_NAME = 8
_OFTEN_DROPPED_ENDINGS = ("db", "ql", "mq")
"""Endings that people leave off a product's name: `mongo`, `postgres`, `rabbit`."""

# Capitals or a hyphen tell a name from two words of a sentence.
# `Spring Boot`, `Windows 11`
_CAPITALISED_NAME = re.compile(r"[A-Z](?<![A-Za-z0-9].)[A-Za-z]{1,20}+(?: [A-Z0-9][A-Za-z0-9]{1,20}+)++")
# `GPT-4o`, `vue-router`
_HYPHENATED_NAME = re.compile(r"[A-Za-z]{2,20}+(?:-[A-Za-z0-9]{2,20}+)++")
# `IllegalStateException`: three words or more.
_CAMEL_CASE_NAME = re.compile(r"[A-Za-z][a-z]*+(?:[A-Z]++[a-z]++){2,7}+")
# `XML`, `Http` and `Request` in `XMLHttpRequest`.
_CAMEL_CASE_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "-")
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


class NameVariant(NamedTuple):
    """A name as someone may type it, and the same name as a site writes it. Both are tokenised."""

    typed: str
    written: str


def find_name_variants(document: Document) -> set[NameVariant]:
    """Return the other ways in which someone may type the names in an item, such as `gpt4o` for `GPT-4o`."""
    card = document.readable.card
    text = "\n".join([card["title"], *card.get("tags", ()), *document.readable.passages])
    # Looking at each different word once is many times as fast as a pattern over the whole text.
    ascii_text = text.encode("ascii", "replace").translate(_SEPARATORS_TO_SPACES).decode()
    words = set(ascii_text.split())

    names_of_several_words = set(_CAPITALISED_NAME.findall(text))
    names_of_several_words.update(filter(_HYPHENATED_NAME.fullmatch, words))
    variants: set[NameVariant] = set()
    for name in names_of_several_words:
        variants.update(_joined_variants(name))
    for name in filter(_CAMEL_CASE_NAME.fullmatch, words):
        variants.update(_shortened_variants(name))
    return variants


@lru_cache(maxsize=4096)
def _joined_variants(name: str) -> list[NameVariant]:
    """Return a variant for each pair of adjacent words in a name, joined into one: `springboot` for `Spring Boot`."""
    words = re.split("[ -]", name)[:_MAX_WORDS_IN_NAME]
    variants = []
    for first, second in pairwise(words):
        joined = tokenise(first + second)
        spaced = tokenise(f"{first} {second}")
        is_one_token = " " not in joined
        if is_one_token and joined not in spaced:
            variants.append(NameVariant(joined, spaced))
    return variants


@lru_cache(maxsize=4096)
def _shortened_variants(name: str) -> list[NameVariant]:
    """Return the short forms of a camel-case name: `illegalstate` and `stateexception` for `IllegalStateException`."""
    words = _CAMEL_CASE_WORD.findall(name)
    prefixes = {"".join(words[:end]) for end in range(2, len(words))}
    suffixes = {"".join(words[start:]) for start in range(1, len(words) - 1)}
    neighbours = {first + second for first, second in pairwise(words)}
    whole = tokenise(name)
    short_forms = map(tokenise, prefixes | suffixes | neighbours)
    return [NameVariant(short_form, whole) for short_form in short_forms if short_form != whole]


@lru_cache(maxsize=32)
def guess_full_names(query: Query) -> tuple[NameVariant, ...]:
    """Return the product names that a query's Latin words may be short for, such as `mongodb` for `mongo`."""
    guesses = []
    for word in query.subject:
        is_latin = word.text.isascii() and word.text.isalpha()
        if is_latin and len(word.text) >= MIN_NAME_CHARS and not word.quoted:
            for ending in _OFTEN_DROPPED_ENDINGS:
                guesses.append(NameVariant(word.key, tokenise(word.text + ending)))
    return tuple(guesses)


@lru_cache(maxsize=32)
def add_name_variants(query: Query, variants: tuple[NameVariant, ...]) -> Query:
    """Return a copy of a query whose words also match a site's own spellings, such as `MongoDB` for `mongo`."""
    needles_by_key: dict[str, list[str]] = {}
    for variant in variants:
        needles_by_key.setdefault(variant.typed, []).append(variant.written)
    return replace(
        query,
        words=tuple(_add_needles(word, needles_by_key) for word in query.words),
        subject=tuple(_add_needles(word, needles_by_key) for word in query.subject),
        terms=tuple(_add_needles(term, needles_by_key) for term in query.terms),
    )


def _add_needles(word: WordOrTerm, needles_by_key: Mapping[str, list[str]]) -> WordOrTerm:
    if word.key not in needles_by_key:
        return word
    needles = dict.fromkeys([*word.needles, *needles_by_key[word.key]])
    return replace(word, needles=tuple(needles))
