"""Reading the number of a newsletter's issue from its title."""

import re
import unicodedata

_CHINESE_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_CHINESE_UNITS = {"十": 10, "百": 100, "千": 1000}
# The first of these to match wins, so `第 3 期：C#12` is issue 3.
_NUMBER_IN_TITLE_PATTERNS = (
    # `第 12 期` or `第十二期`
    r"第 ?([0-9]{1,6}|[零〇一二两三四五六七八九十百千]{1,8}) ?期",
    # `Vol.12` or `#12`, but not `C#12`
    r"(?:(?<![A-Za-z])(?:no|vol|issue|ep)\.? ?#?|(?<!\b[CF])# ?)([0-9]{1,6})(?![0-9])",
    # `12 期`, but not a range (`1-12 期`) or a count (`共 12 期`)
    r"(?<![0-9~至到-])(?<![每前近共这] )(?<![每前近共这])([0-9]{1,6}) ?期",
    # `周刊 12`, but not a date (`周刊 12 月`)
    r"(?:周刊|周报|月刊|weekly) ?[(-]? ?([0-9]{1,3})(?![0-9.~-]| ?[年月周个])",
)
_MAX_CHARS_SEARCHED_FOR_NUMBER = 300


def number_in_title(title: str) -> int | None:
    """Return the issue number in a title such as `第 12 期`, `第十二期`, `#12` or `Vol.12`."""
    match = _match_number(normalise_numbers(title))
    if not match:
        return None
    number = match[1]
    return int(number) if number.isascii() else _parse_chinese_number(number)


def find_number_in_title(title: str) -> tuple[str, str, str] | None:
    """Split a title into what comes before its issue number, the number as it is written, and what comes after."""
    match = _match_number(title[:_MAX_CHARS_SEARCHED_FOR_NUMBER])
    if not match:
        return None
    return title[: match.start(1)], match[1], title[match.end(1) :]


def _match_number(title: str) -> re.Match[str] | None:
    matches = (re.search(pattern, title, re.I) for pattern in _NUMBER_IN_TITLE_PATTERNS)
    return next(filter(None, matches), None)


def normalise_numbers(text: str) -> str:
    """Return the start of a text with its full-width digits and marks turned into ASCII."""
    return unicodedata.normalize("NFKC", text[:_MAX_CHARS_SEARCHED_FOR_NUMBER])


def _parse_chinese_number(numeral: str) -> int:
    """Return the value of a Chinese numeral, whether written with units (`一百零二`) or digit by digit (`一〇二`)."""
    total = 0
    digits = 0
    for char in numeral:
        if char in _CHINESE_UNITS:
            total += (digits or 1) * _CHINESE_UNITS[char]
            digits = 0
        else:
            digits = digits * 10 + _CHINESE_DIGITS[char]
    return total + digits
