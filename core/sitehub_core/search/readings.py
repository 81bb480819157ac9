"""Read a sentence without its ruby annotations, so that a phrase across one is found.

In plain text, `学习<ruby>矩阵<rt>matrix</rt></ruby>的方法` is `学习矩阵(matrix)的方法`. Its reader sees 学习矩阵的方法.
"""

import re

# Chinese prose has full-width brackets for its own asides. After ASCII, a bracket is more often code: `f(x)`.
_READING = re.compile(r"\((?<=[^\x00-\x7f]\()[^()]{1,200}+\)")


def without_readings(text: str) -> str:
    """Return a plain text without its ruby annotations."""
    return _READING.sub("", text)


def with_readings_last(text: str) -> str:
    """Move a plain text's ruby annotations to its end. Each word still occurs as often as it did."""
    readings = _READING.findall(text)
    if not readings:
        return text
    return without_readings(text) + "".join(readings)


def with_unannotated_copy(text: str) -> str:
    """Return a plain text and, if it has ruby annotations, a copy of it without them."""
    unannotated = without_readings(text)
    if unannotated == text:
        return text
    return f"{text} | {unannotated}"
