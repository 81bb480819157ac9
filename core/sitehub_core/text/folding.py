"""Fold text for searching, so that traditional or simplified Chinese, width, case and accents make no difference.

Folding works on one character at a time, never by context, so a part of a text folds to a part of the folded text.
Taiwan's vocabulary differs by whole words, and `mainland_terms` translates it separately.
"""

import re
import unicodedata
from functools import cache
from itertools import islice, product
from typing import Any

UNSPACED = (
    "\u3007\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
"""The ranges, for a regex character class, of the scripts that are indexed without spaces: Han, kana and hangul."""

# In each pair below, the first character folds to the second. OpenCC converts these only as part of a word, if at all.
# Simplified Chinese uses both characters of these pairs, but not as traditional Chinese does: 覆盖, but 回复 for 回覆.
_MERGED_PAIRS = (
    "著着 甚什 瞭了 乾干 覆复 藉借 象像 座坐 俱具 沈沉 炼链 彷仿 薰熏 颚腭 哩里 幺么 雠仇 祐佑 邨村 砲炮 锺钟"
)
# Simplified Chinese has all but dropped the first character of these pairs.
_REGIONAL_PAIRS = """
    妳你 牠它 祂他
    暱昵 甦苏 揹背 甯宁 伕夫 簷檐 睪睾 衞卫 敍叙 枱台 粧妆 痺痹 鲶鲇 糭粽 鎗枪 濬浚 拏拿 燄焰 瑯琅 蘗檗 澂澄
    荳豆 耡锄 籐藤 觔斤 菓果 唚吣 隄堤 斲斫 赒周 祇只 衹只 馀余 讬托 钜巨 谘咨 迳径 镟旋 麹曲 麺面 缐线
    渖沉 侭尽 迺乃 姪侄 崘仑 脇胁 効效 毘毗 繙翻 鑛矿 塡填 倣仿 毬球 攷考 踫碰 羮羹 歛敛 偪逼 椀碗 筦管 筿筱
"""
# Text from a PDF has radicals in place of the characters that look the same. NFKC restores only the traditional ones.
_RADICALS = "⺁⺟⺠⺩⻁⻄⻅⻆⻈⻉⻋⻏⻐⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻠⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳"
_RADICAL_LOOKALIKES = (
    "厂母民王虎西见角讠贝车阝钅长长长门雨青韦页风飞食饣首马骨鬼鱼鸟卤麦黄黾齐齐齿齿龙龙龟龟龟"
)
_VARIANTS = {pair[0]: pair[1] for pair in f"{_MERGED_PAIRS} {_REGIONAL_PAIRS}".split()}
_VARIANTS.update(zip(_RADICALS, _RADICAL_LOOKALIKES, strict=True))

MERGED_INTO = {pair[1]: pair[0] for pair in _MERGED_PAIRS.split()}
"""Maps a folded character to the other character of simplified Chinese that folds to it: 复 to 覆."""
_MAX_SPELLINGS = 8

_FIRST_HAN = "\u3400"
_CJK_RUN = re.compile(f"[{UNSPACED}]{{2,}}")
_MIN_TERM_CHARS = 2
_MAX_TERM_CHARS = 5


@cache
def opencc_converter(direction: str) -> Any:
    """Return the shared OpenCC converter for a direction, such as `t2s` for traditional to simplified Chinese."""
    import opencc

    return opencc.OpenCC(direction)


def fold(text: str) -> str:
    """Return text in the form that search compares: lower case, simplified Chinese, normal width and no accents."""
    if text.isascii() and text.isprintable():
        return text.lower()
    return text.translate(_FOLDED_CHARACTERS)


def unfolded_offsets(text: str) -> list[int]:
    """Map offsets in `fold(text)` back to offsets in `text`. One extra element marks the end of the text."""
    offsets = []
    for offset, character in enumerate(text):
        for _ in _FOLDED_CHARACTERS[ord(character)]:
            offsets.append(offset)
    offsets.append(len(text))
    return offsets


def simplified_spellings(folded: str) -> list[str]:
    """Return a few ways in which simplified Chinese may spell a folded word, starting with itself: 复盖 and 覆盖."""
    choices = [character + MERGED_INTO.get(character, "") for character in folded]
    spellings = map("".join, product(*choices))
    return list(islice(spellings, _MAX_SPELLINGS))


def mainland_terms(keyword: str) -> tuple[tuple[str, str], ...]:
    """Find the words of Taiwanese Mandarin in a keyword, and pair each with its mainland word: `("記憶體", "内存")`.

    Converting only the characters would give 记忆体, which mainland writers do not use.
    """
    is_traditional = not keyword.isascii() and opencc_converter("t2s").convert(keyword) != keyword
    if not is_traditional:
        return ()
    pairs = []
    for run in _CJK_RUN.findall(keyword):
        start = 0
        while start < len(run):
            term = _leading_taiwan_term(run[start : start + _MAX_TERM_CHARS])
            if term:
                pairs.append((term, _to_mainland(term)))
                start += len(term)
            else:
                start += 1
    return tuple(pairs)


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that computes a character's `fold` form on first lookup, and caches it."""

    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        self[code] = folded
        return folded


_FOLDED_CHARACTERS = _FoldedCharacters()


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    is_surrogate = category == "Cs"
    is_control = category == "Cc" and not character.isspace()
    if is_surrogate or is_control:
        return " "
    is_invisible_format = category == "Cf"
    is_variation_selector = "\ufe00" <= character <= "\ufe0f"
    if is_invisible_format or is_variation_selector:
        return ""
    if character == "™":  # NFKC would join the letters `tm` to the name before it.
        return " "

    folded = _remove_accents(unicodedata.normalize("NFKC", character).casefold())
    is_spelled_out_symbol = len(folded) > 1 and not any(part.isalnum() for part in folded)
    if is_spelled_out_symbol:
        return character  # Turning `…` into `...` helps no search, and moves every offset after it.
    if folded >= _FIRST_HAN:
        # The result for a few characters can itself be simplified further.
        to_simplified = opencc_converter("t2s")
        folded = to_simplified.convert(to_simplified.convert(folded))
    return _VARIANTS.get(folded, folded)


def _remove_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text)
    unaccented = "".join(part for part in decomposed if not "\u0300" <= part <= "\u036f")
    return unicodedata.normalize("NFC", unaccented)


def _leading_taiwan_term(text: str) -> str:
    """Return the longest prefix of a text that is a word specific to Taiwan, or an empty string."""
    for length in range(len(text), _MIN_TERM_CHARS - 1, -1):
        if _is_taiwan_term(text[:length]):
            return text[:length]
    return ""


def _is_taiwan_term(text: str) -> bool:
    """Return whether a text is exactly one word for which mainland Chinese has a different word.

    It is if OpenCC translates it to other words, and no split of it into two parts gives the same translation.
    """
    translation = _to_mainland(text)
    if translation == fold(text):
        return False
    for cut in range(1, len(text)):
        if _to_mainland(text[:cut]) + _to_mainland(text[cut:]) == translation:
            return False
    return True


def _to_mainland(text: str) -> str:
    return fold(opencc_converter("tw2sp").convert(text))
