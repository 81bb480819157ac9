"""Names that people write in more than one way. An index learns each site's, so that any way finds them."""

import re
from functools import lru_cache
from itertools import pairwise

from sitehub_core.search.document import Document
from sitehub_core.text.tokens import mark

# Capitals or a hyphen tell a name from two words of a sentence.
_CAPITALISED = re.compile(r"[A-Z](?<![A-Za-z0-9].)[A-Za-z]{1,20}+(?: [A-Z0-9][A-Za-z0-9]{1,20}+)++")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]*+(?:[A-Z]++[a-z]++){2,7}+")
_HYPHENATED = re.compile(r"[A-Za-z]{2,20}+(?:-[A-Za-z0-9]{2,20}+)++")
_ONLY_NAMES = bytes(code if chr(code).isalnum() or chr(code) == "-" else ord(" ") for code in range(256))
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def spellings_of(document: Document) -> set[tuple[str, str]]:
    """Pairs of marked forms: a word that someone may type, and the item's own name that it stands for."""
    card = document.readable.card
    text = "\n".join([card["title"], *card.get("tags", ()), *document.readable.passages])
    # Looking at each different word once is many times as fast as a pattern over the whole text.
    words = set(text.encode("ascii", "replace").translate(_ONLY_NAMES).decode().split())
    apart = {*_CAPITALISED.findall(text), *filter(_HYPHENATED.fullmatch, words)}
    found = [*map(_joined, apart), *map(_shortened, filter(_CAMEL_CASE.fullmatch, words))]
    return {pair for pairs in found for pair in pairs}


@lru_cache(maxsize=4096)
def _joined(name: str) -> list[tuple[str, str]]:
    """`springboot` for `Spring Boot`."""
    words = re.split("[ -]", name)[:8]
    forms = [(mark(first + second), mark(f"{first} {second}")) for first, second in pairwise(words)]
    return [(joined, spaced) for joined, spaced in forms if " " not in joined and joined not in spaced]


@lru_cache(maxsize=4096)
def _shortened(name: str) -> list[tuple[str, str]]:
    """`illegalstate` and `stateexception` for `IllegalStateException`."""
    humps, whole = _HUMP.findall(name), mark(name)
    stretches = {"".join(humps[:end]) for end in range(2, len(humps))}
    stretches |= {"".join(humps[start:]) for start in range(1, len(humps) - 1)}
    stretches |= {first + second for first, second in pairwise(humps)}
    return [(written, whole) for written in map(mark, stretches) if written != whole]
