"""Reads a newsletter issue's number, theme, date and introduction from its name, front matter and opening lines."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from sitehub_core.content.markdown_lines import tidy_line
from sitehub_core.model.items import Section
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.text.dates import find_date
from sitehub_core.text.issue_numbers import normalise_numbers, number_in_title

# `2024`, `2024-03-05` or `2024-W10`
_DATE_IN_NAME = re.compile(r"(?:19|20)[0-9]{2}(?:[-_.年]?[Ww]?[0-9]{1,2}){0,2}(?![0-9])")
_NAME_WITH_ONE_NUMBER = re.compile("(?P<prefix>[^0-9]*)(?P<number>[0-9]{1,4})[^0-9]*")
# `本期主题：缓存`
_THEME_LINE = re.compile(
    r"\W{0,4}(?:(?:本期|本周|本月)(?:主题|话题|专题)|主题|theme)\W?[:：]\s*(?P<theme>.+)", re.I
)
# `本期主题` alone, with the theme on the next line.
_THEME_HEADING = re.compile(r"\W{0,4}(?:本期|本周|本月)(?:主题|话题|专题)\W*")
# A line that starts with a year, perhaps after a label: `发布日期：2024-03-05`.
_DATELINE_START = re.compile(
    r"\W{0,4}(?:(?:发布|发刊|出刊)?(?:日期|时间|于)|date|published)?\W{0,4}[0-9]{4}\D", re.I
)
_PREFACE_HEADING = re.compile(r"卷首|导[语读言]|前言|引言|编者按|写在前面|开篇|简介|摘要|intro", re.I)

# A date, or a theme that is not in a heading, is looked for only in this many lines at the top.
_MASTHEAD_LINES = 8
# A line of this length is a sentence, and not just a date or a theme.
_MIN_SENTENCE_CHARS = 40
_MAX_THEME_CHARS = 100
_MAX_INTRODUCTION_CHARS = 300


class NumberedName(NamedTuple):
    """A file name that holds one number, split into the number and the words before it: ("issue", 12)."""

    prefix: str
    number: int


def stated_number(page: MarkdownPage, *, in_first_heading: bool = True) -> int | None:
    """Return the issue number in a page's front matter, else in its title, else in a heading on its first line."""
    number = number_in_front_matter(page)
    if number is None:
        number = number_in_title(page.title)
    starts_with_heading = bool(page.lines) and page.lines[0].kind == "heading"
    if number is None and in_first_heading and starts_with_heading:
        number = number_in_title(page.lines[0].text)
    return number


def number_in_front_matter(page: MarkdownPage) -> int | None:
    """Return the issue number in a page's front matter, under a key such as `issue` or `number`."""
    value = page.front.text("issue", "number", "no", "vol", "期号", "期数")
    match = re.search("[0-9]{1,6}", normalise_numbers(value))
    return int(match[0]) if match else None


def parse_numbered_name(name: str) -> NumberedName | None:
    """Split a file name into a prefix and a number, ignoring dates: `2024-03-05-issue-12` gives ("issue", 12).

    Returns None unless the name has exactly one number besides its dates.
    """
    undated = _DATE_IN_NAME.sub("", normalise_numbers(name))
    match = _NAME_WITH_ONE_NUMBER.fullmatch(undated)
    if not match:
        return None
    prefix = match["prefix"].strip(" -_.").lower()
    return NumberedName(prefix, int(match["number"]))


def find_theme(page: MarkdownPage) -> str:
    """Return an issue's theme, from its front matter or its text. Return "" if the title already shows the theme."""
    theme = page.front.text("theme", "topic", "subject", "主题") or _find_printed_theme(page)
    theme = tidy_line(theme)[:_MAX_THEME_CHARS]
    if theme.rstrip("。") in page.title:
        return ""
    return theme


def _find_printed_theme(page: MarkdownPage) -> str:
    """Return the theme from a line such as `本期主题：缓存`, or from the short line below a heading `本期主题`."""
    for index, line in enumerate(page.lines):
        is_heading = line.kind == "heading"
        if index >= _MASTHEAD_LINES and not is_heading:
            continue
        match = _THEME_LINE.match(tidy_line(line.text))
        if match:
            return match["theme"]
        has_next_line = index + 1 < len(page.lines)
        if is_heading and has_next_line and _THEME_HEADING.fullmatch(line.text):
            theme = page.lines[index + 1].text
            return theme if len(theme) < _MIN_SENTENCE_CHARS else ""
    return ""


def find_printed_date(page: MarkdownPage) -> date | None:
    """Return the date in an issue's title, or else the date on a line of its own near the top."""
    date_in_title = find_date(page.title)
    if date_in_title:
        return date_in_title
    for line in page.lines[:_MASTHEAD_LINES]:
        if _is_dateline(line.text):
            return find_date(line.text)
    return None


def _is_dateline(text: str) -> bool:
    """Return whether a line only gives a date, as `发布日期：2024-03-05` does."""
    if len(text) >= _MIN_SENTENCE_CHARS or not _DATELINE_START.match(text):
        return False
    return find_date(text) is not None


def find_introduction(page: MarkdownPage, sections: Sequence[Section]) -> str:
    """Return an issue's opening text, up to its first entry or topic heading, shortened to serve as a summary."""
    end = len(page.content)
    for section in sections:
        if _ends_introduction(section):
            end = section.start
            break

    texts = []
    for line in page.lines:
        if line.start >= end or line.kind != "text":
            continue
        text = tidy_line(line.text)
        if not _THEME_LINE.match(text) and not _is_dateline(text):
            texts.append(text)
    return _shorten_introduction(" ".join(texts))


def _ends_introduction(section: Section) -> bool:
    """Return whether a section is an entry, or has a heading that is neither the issue's title nor a preface's."""
    if section.role == "entry":
        return True
    is_issue_title = section.start == 0 or section.level <= 1
    return not is_issue_title and not _PREFACE_HEADING.search(section.heading)


def _shorten_introduction(text: str) -> str:
    """Cut text to `_MAX_INTRODUCTION_CHARS`, at the end of a sentence if there is one."""
    if len(text) <= _MAX_INTRODUCTION_CHARS:
        return text
    last_full_stop = text.rfind("。", 0, _MAX_INTRODUCTION_CHARS)
    if last_full_stop >= 0:
        return text[: last_full_stop + 1]
    return text[:_MAX_INTRODUCTION_CHARS] + "…"
