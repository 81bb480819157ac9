"""Finding the timestamps that a page shows: short texts and `<time>` elements that say when something was posted."""

import re
from collections.abc import Iterator
from datetime import date, tzinfo
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, names_of, self_and_ancestors, text_of
from sitehub_web.reading.metadata import parse_local_date

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_TIME = (
    r"(?:T|,? (?:at )?|(?<=日))(?:[上下]午 ?)?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m\b)?(?:Z| UTC|[+-]\d\d:?\d\d)?"
)
_FULL_DATE = (
    r"(?:19|20)\d\d ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?!\d)(?: ?日)?"
    rf"|\b{_MONTH} {_DAY},? \d{{4}}|{_DAY}[ -]{_MONTH},?[ -]\d{{4}}|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
)
_PARTIAL_DATE = (
    r"(?:\d+|半) ?(?:秒|分钟|分鐘|小时|小時|天|周|个月|個月|年)前|刚刚$|[今昨前]天(?= ?\d\d?:)|\d\d?月\d\d?日"
    r"|(?:\d+|\ban?) (?:sec|min|hour|day|week|month|year)[a-z]* ago|\b(?:today|yesterday)(?=,? (?:at )?\d)"
    rf"|\d\d?-\d\d?(?= \d\d?:)|\b{_MONTH} {_DAY}\b"
)
TIMESTAMP = re.compile(rf"(?<!\d)(?:{_FULL_DATE}|{_PARTIAL_DATE})(?:{_TIME})?", re.I)
"""A date with an optional time, such as `2024-3-1 12:30`, `March 1, 2024`, `3 天前` or `Mar 1`."""
_OTHER_EVENT = (
    r"join(?:ed| date)|regist\w+|since|last (?:seen|active|visit|login)|edited|modified|updated"
    r"|注册|註冊|加入|登录|登錄|编辑|編輯|修改|更新|更改"
)
_OTHER_EVENT_WORD = re.compile(_OTHER_EVENT, re.I)
_OTHER_EVENT_CAPTION = re.compile(rf"(?:{_OTHER_EVENT})(?:时间|時間|日期|于|於| on| at)?[:： ]*$", re.I)
_OTHER_EVENT_NAME = re.compile(r"join|regist|edited|modified|lastseen|last-seen", re.I)
_DATE_ATTRIBUTES = ("datetime", "title", "data-time", "data-timestamp")
_NOT_SHOWN_AS_TEXT = frozenset({"script", "style", "pre", "code", "option"})
_MAX_CAPTION_CHARS = 50
"""A date with more text than this around it is part of a sentence."""
_MAX_TIMESTAMP_CHARS = 90
_SENTENCE_ENDS = ("。", "！", "？", "!", "?")


class Timestamp(NamedTuple):
    """One place where a page says when something was posted."""

    node: LexborNode
    """The text node that shows the date, or the element that has it in an attribute."""
    value: date | None
    """The date, or None if it is relative, ambiguous or has no year."""


def find_timestamps(root: LexborNode, zone: tzinfo) -> Iterator[Timestamp]:
    """Yield the timestamps below `root` in page order, except those of an edit, a registration or a last visit."""
    previous_text = ""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_text_node:
            text = text_of(node)
            timestamp = _timestamp_in_text(node, text, zone)
        elif node.is_element_node and node.tag not in _NOT_SHOWN_AS_TEXT:
            timestamp = _timestamp_in_attributes(node, zone)
            if not timestamp:
                stack += reversed(list(node.iter(include_text=True)))
                continue
            text = text_of(node)
        else:
            continue
        if timestamp and not _is_of_other_event(node, text, previous_text):
            yield timestamp
        previous_text = text or previous_text


def has_timestamp(root: LexborNode, zone: tzinfo) -> bool:
    """Return whether there is a timestamp below `root`."""
    return next(find_timestamps(root, zone), None) is not None


def _timestamp_in_text(node: LexborNode, text: str, zone: tzinfo) -> Timestamp | None:
    if not text or len(text) > _MAX_TIMESTAMP_CHARS or text.endswith(_SENTENCE_ENDS):
        return None
    match = TIMESTAMP.search(text)
    if not match or len(text) - len(match[0]) > _MAX_CAPTION_CHARS:
        return None
    return Timestamp(node, parse_local_date(match[0], zone))


def _timestamp_in_attributes(node: LexborNode, zone: tzinfo) -> Timestamp | None:
    attributes = node.attributes
    for name in _DATE_ATTRIBUTES:
        written = attributes.get(name)
        if not written or (name == "title" and not TIMESTAMP.search(written)):
            continue
        value = parse_local_date(written, zone)
        if value and len(text_of(node)) <= _MAX_CAPTION_CHARS:
            return Timestamp(node, value)
    return None


def _is_of_other_event(node: LexborNode, text: str, previous_text: str) -> bool:
    """Return whether the words or the markup around a date say that it is not the date of posting."""
    match = TIMESTAMP.search(text)
    caption = text[: match.start()] if match else ""
    if _OTHER_EVENT_WORD.search(caption):
        return True
    if not caption and _OTHER_EVENT_CAPTION.search(previous_text[-_MAX_CAPTION_CHARS:]):
        return True
    element = node.parent if node.is_text_node else node
    if attribute(element, "itemprop") == "dateModified":
        return True
    return any(_OTHER_EVENT_NAME.search(names_of(each)) for each in islice(self_and_ancestors(element), 2))
