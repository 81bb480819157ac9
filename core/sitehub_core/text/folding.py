"""Folding away the differences that a searcher does not mean: script, width, case, accents and regional terms.

It works one character at a time, never by context, so a part of a text folds to a part of the folded text.
"""

import re
import unicodedata
from functools import cache
from typing import Any

# Scripts that are written without spaces: Han, kana and hangul.
UNSPACED = (
    "\u3007\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)

# OpenCC keeps these apart because they differ by context; a search wants them together.
_VARIANTS = {"著": "着", "妳": "你", "牠": "它", "祂": "他", "甚": "什", "瞭": "了"}
# Text from a PDF has radicals for the characters that look the same. NFKC restores only the traditional ones.
_VARIANTS |= zip(
    "⺁⺟⺠⺩⻁⻄⻅⻆⻈⻉⻋⻏⻐⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻠⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
    "厂母民王虎西见角讠贝车阝钅长长长门雨青韦页风飞食饣首马骨鬼鱼鸟卤麦黄黾齐齐齿齿龙龙龟龟龟",
    strict=True,
)


@cache
def converter(direction: str) -> Any:
    import opencc

    return opencc.OpenCC(direction)


class _FoldTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = folded = _fold_character(chr(code))
        return folded


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cs" or (category == "Cc" and not character.isspace()):
        return " "
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", character).casefold())
    folded = unicodedata.normalize("NFC", "".join(part for part in parts if not "\u0300" <= part <= "\u036f"))
    if len(folded) > 1 and not any(part.isalnum() for part in folded):
        return character  # Spelling out `…` helps no search, and moves every offset after it.
    if character == "™":
        return " "
    if folded >= "\u3400":
        folded = converter("t2s").convert(converter("t2s").convert(folded))
    return _VARIANTS.get(folded, folded)


_TABLE = _FoldTable()


def fold(text: str) -> str:
    return text.lower() if text.isascii() and text.isprintable() else text.translate(_TABLE)


def origins(text: str) -> list[int]:
    """For each character of `fold(text)`, and for its end, the offset in `text` that it came from."""
    return [*(offset for offset, character in enumerate(text) for _ in _TABLE[ord(character)]), len(text)]


_RUN = re.compile(f"[{UNSPACED}]{{2,}}")
_LONGEST_TERM = 5


def mainland_terms(keyword: str) -> tuple[tuple[str, str], ...]:
    """Taiwan's own terms in a keyword, each with the mainland's: no change of script turns 記憶體 into 内存."""
    if keyword.isascii() or converter("t2s").convert(keyword) == keyword:
        return ()
    found = []
    for run in _RUN.findall(keyword):
        start = 0
        while start < len(run) - 1:
            ends = range(min(len(run), start + _LONGEST_TERM), start + 1, -1)
            term = next(filter(_is_one_term, (run[start:end] for end in ends)), "")
            found += [(term, _mainland(term))] if term else []
            start += len(term) or 1
    return tuple(found)


def _mainland(text: str) -> str:
    return fold(converter("tw2sp").convert(text))


def _is_one_term(text: str) -> bool:
    """It converts as a whole, and not as its parts do."""
    whole = _mainland(text)
    splits = (_mainland(text[:cut]) + _mainland(text[cut:]) for cut in range(1, len(text)))
    return whole != fold(text) and whole not in splits
