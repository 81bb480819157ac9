"""Look up Chinese characters and words by their sound, for correcting typos made with a pinyin input method."""

import json
import logging
import subprocess
import sys
import threading
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from sitehub_core.search import pinyin_table
from sitehub_core.text.folding import MERGED_INTO

logger = logging.getLogger(__name__)

_SCRIPT_TIMEOUT_S = 60
_table_lock = threading.Lock()


class _Table(NamedTuple):
    """The characters that are pronounced as each toneless syllable, such as `shu`."""

    every: dict[str, str]
    common: dict[str, str]
    """Only the characters of GB 2312, the commonest first. They are those that an input method offers first."""


def characters_by_syllable() -> dict[str, str]:
    """Map each toneless pinyin syllable, such as `shu`, to the common characters pronounced that way."""
    return _table().common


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
    table = _table()
    # A folded 着 may have been typed as 著, which sounds different.
    typed_as = character + MERGED_INTO.get(character, "")
    characters = ""
    for spelling, (syllable, pronounced_so) in product(typed_as, table.every.items()):
        if spelling in pronounced_so:
            characters += table.common[syllable]
    return list(dict.fromkeys(characters))


def _table() -> _Table:
    with _table_lock:  # Every site asks at the same moment.
        return _load_table()


@cache
def _load_table() -> _Table:
    """Run the script that makes the table. If that fails, the table is empty, and searches go on without it."""
    command = [sys.executable, "-P", pinyin_table.__file__]
    try:
        # The hub's own stdin may be the client's protocol stream.
        script = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SCRIPT_TIMEOUT_S, check=True
        )
        every: dict[str, str] = json.loads(script.stdout)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        problem = f"pypinyin could not be run ({type(error).__name__})"
        logger.warning("Chinese typos are not corrected, because %s; install the hub again", problem)
        every = {}
    return _Table(every, {syllable: _common_characters(characters) for syllable, characters in every.items()})


def _common_characters(characters: str) -> str:
    """Return those of some characters that GB 2312 has, in its order, which puts the commoner half first."""
    common = characters.encode("gb2312", "ignore").decode("gb2312")
    return "".join(sorted(common, key=lambda character: character.encode("gb2312")))
