"""Detect a summary that repeats text from a hidden part of the full body.

Texts are compared by their letters and digits alone, case-folded and in UTF-8, so that markup makes no difference.
"""

import re
from collections.abc import Iterable, Iterator
from html import unescape

from sitehub_core.content.placeholders import PLACEHOLDER

_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_NOT_LETTERS = re.compile(r"[\W_]++")
# This many bytes in a row count as a quotation: twelve letters, or four Chinese characters.
_QUOTATION_BYTES = 12
# A shorter match with the start of a secret is taken for chance.
_MIN_SECRET_BYTES = 4


def quotes_hidden_text(summary: str, body: str, visible_body: str, secrets: Iterable[str]) -> bool:
    """Return whether a summary holds text that is in the stored body, but not in the body's visible part.

    `secrets` are the texts inside the body's withheld shortcodes. They are looked for even if they are very short.
    """
    summary_letters = _letters(summary.replace(PLACEHOLDER, ""))
    public_letters = _letters(visible_body)

    for quotation in _short_quotations(summary_letters, secrets):
        if len(quotation) >= _MIN_SECRET_BYTES and quotation not in public_letters:
            return True

    copied = set(_windows(summary_letters)).intersection(_windows(_letters(body)))
    if copied:
        copied.difference_update(_windows(public_letters))
    return bool(copied)


def _short_quotations(summary_letters: bytes, secrets: Iterable[str]) -> set[bytes]:
    """Return the prefixes of hidden texts (`secrets`) that occur in a summary and are under `_QUOTATION_BYTES` long.

    The main check misses matches this short. They arise if the hidden text is itself short, or if the summary is cut
    off just after the hidden text begins.
    """
    beginnings = {_letters(secret)[: _QUOTATION_BYTES - 1] for secret in secrets}
    quotations = {beginning for beginning in beginnings if beginning in summary_letters}
    for size in range(_MIN_SECRET_BYTES, _QUOTATION_BYTES):
        ending = summary_letters[-size:]
        if any(beginning.startswith(ending) for beginning in beginnings):
            quotations.add(ending)
    return quotations


def _letters(text: str) -> bytes:
    """Return the letters and digits of a text outside its HTML tags, case-folded and in UTF-8."""
    text = unescape(_HTML_TAG.sub("", text))
    return _NOT_LETTERS.sub("", text).casefold().encode()


def _windows(letters: bytes) -> Iterator[bytes]:
    """Yield every run of `_QUOTATION_BYTES` consecutive bytes."""
    for start in range(len(letters) - _QUOTATION_BYTES + 1):
        yield letters[start : start + _QUOTATION_BYTES]
