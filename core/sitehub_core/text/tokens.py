"""Splitting folded text into Chinese runs, stemmed words and the symbols that belong to names.

The *marked* form of a text is those tokens joined by spaces, with all but the Chinese runs in angle brackets:
`用 Node.js 部署` becomes `用 <node> <.> <js> 部署`. A word occurs in a text exactly when its marked form is a
substring of the text's, so matching and counting are `in` and `str.count`.
"""

import re
from array import array
from collections.abc import Iterator
from functools import cache
from operator import add
from typing import Any

from sitehub_core.text.folding import UNSPACED, fold

_LETTER = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(
    rf"[{UNSPACED}]+"
    r"|v(?=[0-9]+\.[0-9])"  # `v4.1` is `v 4.1`, so that it meets `4.1`.
    r"|[a-z][a-z0-9]{0,30}[a-z](?=[0-9]+(?![a-z0-9]))"  # `vue3` is `vue 3`, while `k8s` and `s3` stay whole.
    rf"|{_LETTER}+"
    r"|(?<=[a-z])\+\+|(?<=(?<![a-z0-9])[a-z])\#(?![a-z])|(?<=[0-9])%"
    r"|(?<![-=!<>&])(?:[=!]==?|=>|&&)(?![=<>&])"
    r"|(?<=[a-z0-9])[._](?=[a-z0-9])|(?<!\.)\.(?=[a-z])"
)
_RUN = re.compile(rf"[{UNSPACED}]")
_NOT_RUNS = re.compile(rf"[^{UNSPACED}]+")
_RUNS = re.compile(rf"[{UNSPACED}][{UNSPACED} \n]*+")
_LONGEST_WORD = 64
_WORDS_REMEMBERED = 50_000


def is_run(token: str) -> bool:
    return _RUN.match(token) is not None


def mark(text: str) -> str:
    return " ".join(map(_MARKED.__getitem__, _TOKEN.findall(fold(text))))


def marked_tokens(folded: str) -> Iterator[tuple[str, int, int]]:
    """Each token's marked form, start and end."""
    return ((_MARKED[found[0]], found.start(), found.end()) for found in _TOKEN.finditer(folded))


def name_spans(folded: str, marked: str) -> Iterator[tuple[int, int]]:
    """Where a word stands, in any of its forms, without tokenising the rest of the text."""
    stem = marked[1:-1]
    # A stemmer may change a word's last letter, as in `study` to `studi`.
    prefix, at = stem[:-1] if len(stem) > 3 else stem, -1
    while (at := folded.find(prefix, at + 1)) >= 0:
        token = _TOKEN.match(folded, at)
        inside_a_word = stem[0].isalpha() and folded[at - 1 : at].isascii() and folded[at - 1 : at].isalnum()
        if token and not inside_a_word and _MARKED[token[0]] == marked:
            yield token.span()


class _MarkedTokens(dict[str, str]):
    """Marking is a quarter of a build, and most tokens are words that have been seen before."""

    def __missing__(self, token: str) -> str:
        if _RUN.match(token):
            return token
        if len(self) > _WORDS_REMEMBERED:
            self.clear()
        word = token[:_LONGEST_WORD]
        # Short words are mostly names that a stemmer would damage: `dns`, `ios`, `aws`.
        stem = _stemmer().analyze(word)[0] if len(word) > 3 and word.isascii() and word.isalpha() else word
        self[word] = marked = f"<{stem}>"
        return marked


_MARKED = _MarkedTokens()


@cache
def _stemmer() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english")).build()


def pairs(marked: str) -> list[str]:
    """What the index holds, in order: words, and each run as its overlapping pairs of characters."""
    found: list[str] = []
    for token in marked.split():
        if token[0] == "<" or len(token) == 1:
            found.append(token)
        else:
            found.extend(map(add, token, token[1:]))
    return found


def indexed_forms(marked: str) -> tuple[str, str]:
    """The `pairs` of a long text, joined by spaces, and the characters of its runs.

    The runs come after the words, since only words must stay beside their neighbours.
    """
    runs = _NOT_RUNS.sub(" ", marked)
    codes = array("I", runs.encode("utf-32-le"))
    spread = array("I", [ord(" ")]) * (3 * max(len(codes) - 1, 0))
    spread[0::3], spread[1::3] = codes[:-1], codes[1:]
    return f"{_RUNS.sub('| ', marked)} | {spread.tobytes().decode('utf-32-le')}", runs.replace(" ", "")
