"""Look up Chinese characters and words by their sound, for correcting typos made with a pinyin input method."""

import os
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

from sitehub_core.text.folding import MERGED_INTO

_MAX_READINGS = 2
"""How many of a character's pronunciations are used. Further ones are rare."""
# The two bytes of each Chinese character in GB 2312.
_GB2312_ROWS = range(0xB0, 0xF8)
_GB2312_CELLS = range(0xA1, 0xFF)

_table_lock = threading.Lock()


def characters_by_syllable() -> dict[str, str]:
    """Map each toneless pinyin syllable, such as `shu`, to the common characters pronounced that way."""
    # Every site asks at the same moment, and six threads making the table would stall the gateway for seconds.
    with _table_lock:
        return _build_table()


@lru_cache(maxsize=64)
def homophones(word: str) -> list[str]:
    """Return the strings that sound like a Chinese word and differ from it in one character.

    For a word of two characters, dictionary words that differ in both are included too.
    """
    import rjieba

    alternatives = [_same_sounding_characters(character) for character in word]
    found = []
    for position, characters in enumerate(alternatives):
        for character in characters:
            found.append(word[:position] + character + word[position + 1 :])
    if len(word) == 2:
        for first, second in product(*alternatives):
            if rjieba.has_word(first + second):
                found.append(first + second)
    return [text for text in dict.fromkeys(found) if text != word]


def _same_sounding_characters(character: str) -> list[str]:
    table = characters_by_syllable()
    readings = _readings(character)
    if character in MERGED_INTO:  # A folded 着 may have been typed as 著, which sounds different.
        readings += _readings(MERGED_INTO[character])
    characters = "".join(table.get(syllable, "") for syllable in readings)
    return list(dict.fromkeys(characters))


def _readings(character: str) -> list[str]:
    """Return the commonest pronunciations of a Chinese character, as toneless pinyin."""
    # Single characters are enough, in a tenth of the memory.
    os.environ.setdefault("PYPINYIN_NO_PHRASES", "1")
    from pypinyin import Style, pinyin

    readings = pinyin(character, Style.NORMAL, heteronym=True)[0]
    return readings[:_MAX_READINGS]


@cache
def _build_table() -> dict[str, str]:
    table: dict[str, str] = {}
    for character in _common_characters():
        for syllable in _readings(character):
            table[syllable] = table.get(syllable, "") + character
    return table


def _common_characters() -> Iterator[str]:
    """Yield the Chinese characters of GB 2312, which are those that an input method offers first."""
    for row, cell in product(_GB2312_ROWS, _GB2312_CELLS):
        character = bytes((row, cell)).decode("gb2312", "ignore")
        if character:
            yield character
