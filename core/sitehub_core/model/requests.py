"""What a caller can ask: the tools' arguments, and reading them as models really send them."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import (
    DEFAULT_PAGE_CHARS,
    DEFAULT_RESULTS,
    DEFAULT_RESULTS_PER_SITE,
    MAX_KEYWORD_CHARS,
    MAX_LINK_CHARS,
    MAX_OFFSET,
    MAX_OTHER_WORDINGS,
    MAX_PAGE_CHARS,
    MAX_RESULTS,
)
from sitehub_core.text.addresses import read_address
from sitehub_core.text.dates import moment, parse_date

WORDS_FOR_NOTHING = ("", "null", "none", "undefined")
"""What clients send for an argument that is left out."""

_SPAN = re.compile(r"(\d{1,5}) ?(h|hours?|d|days?|天|w|weeks?|周|m|months?|个?月|y|years?|年)", re.ASCII)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:年|[-/年](\d\d?)月?)?", re.ASCII)
# The hours in a span's unit, by the unit's first character.
_HOURS_IN_UNIT = {
    "h": 1,
    "d": 24,
    "天": 24,
    "w": 7 * 24,
    "周": 7 * 24,
    "m": 30 * 24,
    "个": 30 * 24,
    "月": 30 * 24,
    "y": 365 * 24,
    "年": 365 * 24,
}
_MAX_SPAN_HOURS = 200 * 365 * 24


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """The arguments of a search."""

    keyword: str = ""
    limit: int = DEFAULT_RESULTS
    offset: int = 0
    tag: str = ""
    since: str = ""
    sort: str = "relevance"
    also: tuple[str, ...] = ()
    until: str = ""

    @property
    def by_date(self) -> bool:
        """Whether the results are in order of date. An empty keyword has no relevance to sort by."""
        return self.sort != "relevance" or not self.keyword

    @property
    def oldest_first(self) -> bool:
        return self.sort == "oldest"

    @property
    def is_filtered(self) -> bool:
        return bool(self.tag or self.since or self.until)


@dataclass(frozen=True, slots=True)
class ReadRequest:
    """The arguments of `get_content`."""

    item_id: str
    max_len: int = DEFAULT_PAGE_CHARS
    offset: int = 0
    section: str = ""
    keyword: str = ""
    image: bool = False


class _Period(NamedTuple):
    start: datetime
    end: datetime
    """The first moment after the period."""


def parse_since(text: str, zone: tzinfo) -> datetime | None:
    """Return the first moment of the day, month or year that `since` names, or the start of its span."""
    if not text:
        return None
    return _parse_period("since", text, zone).start


def parse_until(text: str, zone: tzinfo) -> datetime | None:
    """Return the first moment after the day, month or year that `until` names."""
    if not text:
        return None
    return _parse_period("until", text, zone).end


def _parse_period(name: str, text: str, zone: tzinfo) -> _Period:
    """Read a year (`2024`), a month (`2024-03`), a date, a time, or a span back from now (`7d`)."""
    year_or_month = _YEAR_OR_MONTH.fullmatch(text)
    span = _SPAN.fullmatch(text.lower())
    if span and not year_or_month:  # `2024年` is a year, and not a span of 2,024 years.
        count, unit = span.groups()
        hours = min(int(count) * _HOURS_IN_UNIT[unit[0]], _MAX_SPAN_HOURS)
        then = datetime.now(UTC) - timedelta(hours=hours)
        return _Period(then, then)

    first_day = text
    if year_or_month:
        year, month = year_or_month.groups()
        first_day = f"{year}-{month or 1}-1"
    day = parse_date(first_day, zone)
    if day is None:
        raise RequestError(
            f"{name} must be a date such as 2024-03-05, or a span such as 7d; got {text[:40]!r}"
        )
    start = moment(day, zone)
    if year_or_month:
        max_days = 31 if month else 366
        return _Period(start, (start + timedelta(days=max_days)).replace(day=1))
    if isinstance(day, datetime):
        return _Period(start, start + timedelta(seconds=1))
    return _Period(start, start + timedelta(days=1))


Schema = dict[str, Any]

_SORTS = ("relevance", "newest", "oldest")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_MAX_TEXT_CHARS = 1024
_MAX_WORDINGS_CHARS = 2048
_CODE_SEPARATOR = re.compile(r"""[,、;\[\]"']""")
_WORDING_SEPARATOR = re.compile("[|｜]")


def text_property(description: str) -> Schema:
    """Return the JSON Schema of a tool's text argument."""
    return {"type": "string", "description": description}


def _number_property(description: str, default: int) -> Schema:
    return {"type": "integer", "description": description, "default": default}


KEYWORD = text_property(
    'Key terms, Chinese or English. "Quotes" match exactly. A URL finds the item at it and items that link to it. '
    "Empty lists the newest."
)
ALSO = text_property("Up to 4 other wordings, separated by |. Keep each short: it must match whole")
TAG = text_property("Only this tag or category")
SINCE = text_property("Only items updated since a date (2024-03-05) or span (7d)")
UNTIL = text_property("Last day, month or year to include. With it, since and until go by publication")
SORT = {"type": "string", "enum": list(_SORTS), "default": "relevance"}
PER_SITE_LIMIT = _number_property(f"Results per site, 1-{MAX_RESULTS}", DEFAULT_RESULTS_PER_SITE)

SEARCH_PROPERTIES: Schema = {
    "keyword": KEYWORD,
    "limit": _number_property(f"1-{MAX_RESULTS}", DEFAULT_RESULTS),
    "offset": _number_property("Results to skip", 0),
    "tag": TAG,
    "since": SINCE,
    "sort": SORT,
    "also": ALSO,
    "until": UNTIL,
}
READ_PROPERTIES: Schema = {
    "item_id": text_property("A result's id, or the item's URL"),
    "max_len": _number_property(f"Characters, up to {MAX_PAGE_CHARS}", DEFAULT_PAGE_CHARS),
    "offset": _number_property("The last reply's next_offset", 0),
    "section": text_property("Read just this heading: a result's section, or one from outline"),
    "keyword": text_property("Read around the best match of these words"),
    "image": {"type": "boolean", "description": "Also show its picture", "default": False},
}


class Arguments:
    """A tool call's arguments, read leniently: models send numbers as text, and "null" for nothing."""

    def __init__(self, values: Mapping[str, Any], known: Collection[str]) -> None:
        for name, value in values.items():
            if name not in known and value not in (None, ""):
                raise RequestError(f"unknown argument {name[:40]!r}; this tool takes {', '.join(known)}")
        self._values = values

    def raw(self, name: str) -> Any:
        """Return an argument as it was sent."""
        return self._values.get(name)

    def text(self, name: str, longest: int = _MAX_TEXT_CHARS) -> str:
        """Return an argument as text, taken literally: `404` and `null` are things that people search for."""
        return _as_text(name, self._values.get(name), longest)

    def option(self, name: str) -> str:
        """Return an optional text argument. A client's word for nothing, such as "null", gives an empty text."""
        text = self.text(name)
        if text.lower() in WORDS_FOR_NOTHING:
            return ""
        return text

    def number(self, name: str, default: int, lowest: int, highest: int) -> int:
        """Return an argument as a whole number. A number outside the range becomes the nearest end of the range."""
        value = self._values.get(name)
        if value is None or str(value).strip().lower() in WORDS_FOR_NOTHING:
            return default
        try:
            number = float(unicodedata.normalize("NFKC", str(value)))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise RequestError(f"{name} must be a whole number such as {default}; got {str(value)[:40]!r}")
        return int(max(lowest, min(number, highest)))

    def flag(self, name: str) -> bool:
        text = self.option(name).lower()
        if text not in _FLAGS:
            raise RequestError(f"{name} must be true or false")
        return _FLAGS[text]

    def codes(self, name: str) -> list[str]:
        """Return site codes, sent as a list, as a JSON list in a string, or separated by commas."""
        text = unicodedata.normalize("NFKC", self.option(name))
        return _CODE_SEPARATOR.sub(" ", text).split()

    def keyword(self, name: str, longest: int) -> str:
        """Return text of at most `longest` characters, or an address, which may be as long as any link."""
        text = self.text(name, sys.maxsize)
        if read_address(text[: MAX_LINK_CHARS + 1]):
            longest = MAX_LINK_CHARS
        return self.text(name, longest)

    def wordings(self, name: str) -> list[str]:
        """Return distinct wordings, sent as a list, as a JSON list in a string, or separated by `|`."""
        value = self._values.get(name)
        if isinstance(value, str) and value.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        parts = value if isinstance(value, list) else [value]
        texts = []
        for part in parts:
            texts += _WORDING_SEPARATOR.split(_as_text(name, part, _MAX_WORDINGS_CHARS))
        wordings = list(dict.fromkeys(text.strip() for text in texts))
        if any(len(wording) > MAX_KEYWORD_CHARS for wording in wordings):
            raise RequestError(f"each wording in {name} may have {MAX_KEYWORD_CHARS} characters; shorten it")
        return [wording for wording in wordings if wording.lower() not in WORDS_FOR_NOTHING]

    def search_request(self, default_limit: int = DEFAULT_RESULTS) -> SearchRequest:
        """Read and check the arguments of a search."""
        sort = self.option("sort").lower() or "relevance"
        if sort not in _SORTS:
            raise RequestError(f"sort must be relevance, newest or oldest; got {sort[:40]!r}")
        since = self.option("since")
        until = self.option("until")
        _check_period(since, until)

        keyword = self.keyword("keyword", MAX_KEYWORD_CHARS)
        also = [wording for wording in self.wordings("also") if wording != keyword]
        if len(also) > MAX_OTHER_WORDINGS:
            raise RequestError(
                f"also has {len(also)} wordings and the limit is {MAX_OTHER_WORDINGS}; drop some"
            )
        if also and not keyword:
            keyword = also.pop(0)

        offset = self.number("offset", 0, 0, MAX_OFFSET + 1)
        if offset > MAX_OFFSET:
            raise RequestError(
                f"offset stops at {MAX_OFFSET}; narrow the search with more words, tag or since"
            )
        limit = self.number("limit", default_limit, 1, MAX_RESULTS)
        return SearchRequest(keyword, limit, offset, self.option("tag"), since, sort, tuple(also), until)

    def read_request(self) -> ReadRequest:
        """Read and check the arguments of `get_content`."""
        item_id = self.keyword("item_id", _MAX_TEXT_CHARS)
        if not item_id:
            raise RequestError("item_id is required; use the id of a search result")
        return ReadRequest(
            item_id,
            max_len=self.number("max_len", DEFAULT_PAGE_CHARS, 1, MAX_PAGE_CHARS),
            offset=self.number("offset", 0, 0, 2**31),
            section=self.text("section"),
            keyword=self.text("keyword", MAX_KEYWORD_CHARS),
            image=self.flag("image"),
        )


def _as_text(name: str, value: Any, max_chars: int) -> str:
    """Turn an argument's value into text. A list of words is joined, and a number is written out."""
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
        value = " ".join(map(str, value))
    if isinstance(value, dict | list):
        raise RequestError(f"{name} must be text")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    if len(text) > max_chars:
        raise RequestError(f"{name} has {len(text)} characters and the limit is {max_chars}; shorten it")
    return text.encode(errors="replace").decode()  # JSON can carry a lone surrogate, which UTF-8 cannot.


def _check_period(since: str, until: str) -> None:
    start = parse_since(since, UTC)
    end = parse_until(until, UTC)
    # A day's margin is allowed, because each site reads the dates in its own time zone.
    if start and end and start > end + timedelta(days=1):
        raise RequestError("since is later than until; swap them")
