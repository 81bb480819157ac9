"""What an issue says of itself: its number, theme, date and introduction."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date

from sitehub_core.content.reader import tidy
from sitehub_core.model.items import Section
from sitehub_core.sources.folder.page import Page
from sitehub_core.text.dates import find_date

_DIGITS = {char: value for digits in ("零一二三四五六七八九", "〇一两") for value, char in enumerate(digits)}
_UNITS = {"十": 10, "百": 100, "千": 1000}
# The first of these to match wins, so `第 3 期：C#12` is issue 3.
_NUMBER_IN_TITLE = (
    r"第 ?([0-9]{1,6}|[零〇一二两三四五六七八九十百千]{1,8}) ?期",
    r"(?:(?<![A-Za-z])(?:no|vol|issue|ep)\.? ?#?|(?<!\b[CF])# ?)([0-9]{1,6})(?![0-9])",
    r"(?<![0-9~至到-])(?<![每前近共这] )(?<![每前近共这])([0-9]{1,6}) ?期",
    r"(?:周刊|周报|月刊|weekly) ?[(-]? ?([0-9]{1,3})(?![0-9.~-]| ?[年月周个])",
)
_DATE_IN_NAME = re.compile(r"(?:19|20)[0-9]{2}(?:[-_.年]?[Ww]?[0-9]{1,2}){0,2}(?![0-9])")
_THEME = re.compile(r"\W{0,4}(?:(?:本期|本周|本月)(?:主题|话题|专题)|主题|theme)\W?[:：]\s*(.+)", re.I)
_THEME_HEADING = re.compile(r"\W{0,4}(?:本期|本周|本月)(?:主题|话题|专题)\W*")
_DATE_LINE = re.compile(
    r"\W{0,4}(?:(?:发布|发刊|出刊)?(?:日期|时间|于)|date|published)?\W{0,4}[0-9]{4}\D", re.I
)
_PREFACE = re.compile(r"卷首|导[语读言]|前言|引言|编者按|写在前面|开篇|简介|摘要|intro", re.I)
_TOP_LINES = 8
_INTRODUCTION_CHARS = 300


def stated_number(page: Page, *, in_headings: bool = True) -> int | None:
    if (given := number_in_front_matter(page)) is not None:
        return given
    first_heading = (line.text for line in page.lines[:1] if in_headings and line.kind == "heading")
    for text in (page.title, *first_heading):
        if (number := number_in_title(text)) is not None:
            return number
    return None


def number_in_front_matter(page: Page) -> int | None:
    given = re.search("[0-9]{1,6}", _plain(page.front.text("issue", "number", "no", "vol", "期号", "期数")))
    return int(given[0]) if given else None


def number_in_title(title: str) -> int | None:
    for pattern in _NUMBER_IN_TITLE:
        if found := re.search(pattern, _plain(title), re.I):
            return int(found[1]) if found[1].isascii() else _chinese_number(found[1])
    return None


def number_in_name(name: str) -> tuple[str, int] | None:
    """The one number that a file's name holds beside its date, after the words that come before it."""
    found = re.fullmatch("([^0-9]*)([0-9]{1,4})[^0-9]*", _DATE_IN_NAME.sub("", _plain(name)))
    return (found[1].strip(" -_.").lower(), int(found[2])) if found else None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:300])


def _chinese_number(written: str) -> int:
    total = digits = 0
    for char in written:
        if char in _UNITS:
            total, digits = total + (digits or 1) * _UNITS[char], 0
        else:
            digits = digits * 10 + _DIGITS[char]
    return total + digits


def theme(page: Page) -> str:
    """Empty if the title already shows it."""
    subject = tidy(page.front.text("theme", "topic", "subject", "主题") or _printed_theme(page))[:100]
    return "" if subject.rstrip("。") in page.title else subject


def _printed_theme(page: Page) -> str:
    for index, line in enumerate(page.lines):
        if index >= _TOP_LINES and line.kind != "heading":
            continue
        if found := _THEME.match(tidy(line.text)):
            return found[1]
        if line.kind == "heading" and _THEME_HEADING.fullmatch(line.text):
            return "".join(after.text for after in page.lines[index + 1 : index + 2] if len(after.text) < 40)
    return ""


def printed_date(page: Page) -> date | None:
    datelines = (line.text for line in page.lines[:_TOP_LINES] if _is_dateline(line.text))
    return next(filter(None, map(find_date, (page.title, *datelines))), None)


def _is_dateline(text: str) -> bool:
    return len(text) < 40 and bool(_DATE_LINE.match(text)) and find_date(text) is not None


def introduction(page: Page, sections: Sequence[Section]) -> str:
    """The text before the round-up begins."""
    body = (
        section.start
        for section in sections
        if section.role == "entry"
        or (section.start and section.level > 1 and not _PREFACE.search(section.heading))
    )
    end = next(body, len(page.content))
    texts = (tidy(line.text) for line in page.lines if line.start < end and line.kind == "text")
    said = " ".join(text for text in texts if not _THEME.match(text) and not _is_dateline(text))
    if len(said) <= _INTRODUCTION_CHARS:
        return said
    return said[: said.rfind("。", 0, _INTRODUCTION_CHARS) + 1] or said[:_INTRODUCTION_CHARS] + "…"
