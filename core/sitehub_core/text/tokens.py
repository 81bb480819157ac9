"""Split text into the tokens that search compares: CJK runs, stemmed words, and the symbols that belong to names.

A *CJK run* is a sequence of Chinese, Japanese or Korean characters. To *tokenise* a text is to normalise it with
`fold`, split it into tokens, and join them with spaces. Every token but a CJK run is put in angle brackets: `用 Node.js
部署` becomes `用 <node> <.> <js> 部署`.

A text contains a word exactly when the tokenised word is a substring of the tokenised text. So matching is `in`, and
counting is `str.count`.
"""

import re
from array import array
from collections.abc import Iterator
from functools import cache
from operator import add
from typing import Any

from sitehub_core.text.folding import UNSPACED, fold

_TOKEN = re.compile(
    r"(?![ ,;:()\"'/。、“”-])(?:"  # No token starts with these, and they need not try each pattern below.
    rf"[{UNSPACED}]+"
    r"|v(?=[0-9]+\.[0-9])"  # `v4.1` is `v 4.1`, so that it matches `4.1`.
    r"|[a-z][a-z0-9]{0,30}[a-z](?=[0-9]+(?![a-z0-9]))"  # `vue3` is `vue 3`, while `k8s` and `s3` stay whole.
    rf"|[^\W_{UNSPACED}]+"  # Any other word or number.
    r"|(?<=[a-z])\+\+|(?<=(?<![a-z0-9])[a-z])\#(?![a-z])|(?<=[0-9])%"  # The symbols of `c++`, `c#` and `100%`.
    r"|(?<![-=!<>&])(?:[=!]==?|=>|&&)(?![=<>&])"  # Operators that people search for.
    r"|(?<=[a-z0-9])[._](?=[a-z0-9])|(?<!\.)\.(?=[a-z])"  # The symbols of `node.js`, `max_len` and `.net`.
    r")"
)
_CJK_CHARACTER = re.compile(rf"[{UNSPACED}]")
_NOT_CJK = re.compile(rf"[^{UNSPACED}]+")
_CJK_RUNS = re.compile(rf"[{UNSPACED}][{UNSPACED} \n]*+")
# Half of all tokens start with a character in this range. They need no look-up, since Chinese stays as it is.
_FIRST_HAN = "\u4e00"
_AFTER_HAN = "\ua000"
_MAX_WORD_CHARS = 64
# Shorter words are mostly names that a stemmer would damage: `dns`, `ios`, `aws`.
_MIN_STEMMED_CHARS = 4
_MAX_CACHED_WORDS = 50_000


def is_cjk_run(token: str) -> bool:
    """Return whether a token is a run of Chinese, Japanese or Korean characters, and not a word or a symbol."""
    return _CJK_CHARACTER.match(token) is not None


def tokenise(text: str) -> str:
    """Return a text's normalised, stemmed tokens joined by spaces: `用 Node.js` gives `用 <node> <.> <js>`."""
    tokens = _TOKEN.findall(fold(text))
    return " ".join([token if _FIRST_HAN <= token < _AFTER_HAN else _TOKENISED[token] for token in tokens])


def token_spans(folded: str) -> Iterator[tuple[str, int, int]]:
    """Yield the tokenised form, the start and the end of each token in a text that is already folded."""
    for match in _TOKEN.finditer(folded):
        yield _TOKENISED[match[0]], match.start(), match.end()


def word_spans(folded: str, token: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each word in a folded text whose tokenised form is `token`, such as `<pool>`.

    This finds `pool`, `pools` and `pooled` without tokenising the rest of the text.
    """
    stem = token[1:-1]
    # A stemmer may change a word's last letter, as when `study` becomes `studi`.
    prefix = stem[:-1] if len(stem) >= _MIN_STEMMED_CHARS else stem
    start = folded.find(prefix)
    while start >= 0:
        previous = folded[start - 1 : start]
        is_inside_word = stem[0].isalpha() and previous.isascii() and previous.isalnum()
        if not is_inside_word:
            match = _TOKEN.match(folded, start)
            if match and _TOKENISED[match[0]] == token:
                yield match.span()
        start = folded.find(prefix, start + 1)


def index_terms(tokenised: str) -> list[str]:
    """Split a tokenised text into the terms that the index holds, in order.

    A word is one term, and a CJK run gives its overlapping pairs: `<a> 连接池` gives `<a>`, `连接` and `接池`.
    """
    terms: list[str] = []
    for token in tokenised.split():
        if token[0] == "<" or len(token) == 1:
            terms.append(token)
        else:
            terms.extend(map(add, token, token[1:]))
    return terms


def indexed_forms(tokenised: str) -> tuple[str, str]:
    """Return the two strings to index for a tokenised text: its terms, joined by spaces, and its CJK characters.

    The terms are the same as from `index_terms`, but are computed faster and come in another order. First come the
    non-CJK words in their original order, with `|` in place of each CJK run, so that the index knows which words were
    adjacent. Then come the pairs of CJK characters, whose positions do not matter.
    """
    words = _CJK_RUNS.sub("| ", tokenised)
    runs = _NOT_CJK.sub(" ", tokenised)
    return f"{words} | {_overlapping_pairs(runs)}", runs.replace(" ", "")


def _overlapping_pairs(text: str) -> str:
    """Return each pair of neighbouring characters, followed by a space: `abc` gives `ab bc `.

    Assigning to slices of an array does this with no loop in Python.
    """
    code_points = array("I", text.encode("utf-32-le"))
    pair_count = max(len(code_points) - 1, 0)
    output = array("I", [ord(" ")]) * (3 * pair_count)
    output[0::3] = code_points[:-1]
    output[1::3] = code_points[1:]
    return output.tobytes().decode("utf-32-le")


class _TokenCache(dict[str, str]):
    """A cache from a word to its stem with boundary marks, such as from `pools` to `<pool>`. Chinese is not cached.

    Tokenising is a quarter of the time that building an index takes, and most words have been seen before.
    """

    def __missing__(self, token: str) -> str:
        if _CJK_CHARACTER.match(token):
            return token
        if len(self) > _MAX_CACHED_WORDS:
            self.clear()
        word = token[:_MAX_WORD_CHARS]
        is_stemmed = len(word) >= _MIN_STEMMED_CHARS and word.isascii() and word.isalpha()
        stem = _stemmer().analyze(word)[0] if is_stemmed else word
        tokenised = f"<{stem}>"
        self[word] = tokenised
        return tokenised


_TOKENISED = _TokenCache()


@cache
def _stemmer() -> Any:
    """Return tantivy's English stemmer, which is loaded on first use."""
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english")).build()
