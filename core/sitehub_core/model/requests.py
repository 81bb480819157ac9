"""The validated arguments of a search and of `get_content`, and the parsing of the `since` and `until` dates."""

import re
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import (
    DEFAULT_PAGE_CHARS,
    DEFAULT_RESULTS,
    MAX_OTHER_WORDINGS,
)
from sitehub_core.text.addresses import read_address
from sitehub_core.text.dates import parse_date, to_datetime

WORDS_FOR_NOTHING = ("", "null", "none", "undefined")
"""The strings that MCP clients send to mean "no value" for an optional argument."""
CONTENTS_ID = "/"
"""The `item_id` that reads a site's list of contents."""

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
class Subject:
    """What an item, a newsletter's entry or a passage is about."""

    words: tuple[tuple[str, float], ...]
    """Its main words, tokenised, each with a weight that grows with how often and how prominently it is used."""
    entry: str = ""
    """The entry's heading, if the subject is one of a newsletter's many."""
    link: str = ""
    """The address of the article that the entry recommends."""


@dataclass(frozen=True, slots=True)
class SearchContext:
    """What the hub works out about a search before it asks a site. No caller passes this as an argument."""

    subjects: tuple[Subject, ...] = ()
    """What the item or passage in `like` is about."""
    like_id: str = ""
    """The id of the item in `like`, if it is on the site that is asked. An item is not related to itself."""
    prefers_whole: bool = False
    """Whether partial matches get only the places that whole matches leave. For a search that has no later pages."""


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """The arguments of a search."""

    keyword: str = ""
    """Words, or one address. Any further addresses are in `also`."""
    limit: int = DEFAULT_RESULTS
    offset: int = 0
    tag: str = ""
    since: str = ""
    sort: str = "relevance"
    also: tuple[str, ...] = ()
    until: str = ""
    like: str = ""
    without: tuple[str, ...] = ()
    state: str = ""
    count_by: str = ""
    context: SearchContext = field(default_factory=SearchContext)

    @property
    def is_browsing(self) -> bool:
        """Whether the request only lists items: it has nothing to search for, and counts nothing."""
        return not (self.keyword or self.like or self.count_by)

    @property
    def by_date(self) -> bool:
        """Whether the results are sorted by date. They always are if there is nothing to rank them by."""
        return self.sort != "relevance" or not (self.keyword or self.like)

    @property
    def oldest_first(self) -> bool:
        return self.sort == "oldest"

    @property
    def filter_names(self) -> list[str]:
        """The names of the filters that the request uses."""
        return [name for name in ("tag", "since", "until", "state", "without") if getattr(self, name)]

    @property
    def is_filtered(self) -> bool:
        return bool(self.filter_names)

    @property
    def addresses(self) -> list[str]:
        """The addresses in `keyword` and `also`, as they were typed."""
        return [text for text in (self.keyword, *self.also) if read_address(text)]

    @property
    def lists_addresses(self) -> bool:
        """Whether the reply says, for each address, which items are at it or link to it."""
        return any(read_address(text) for text in self.also)

    @property
    def wordings(self) -> list[str]:
        """The keyword and the wordings of `also` that are searched as words.

        An address with no scheme is among them, since it may be words after all, such as `ASP.NET/MVC`.
        """
        wordings = []
        for text in filter(None, (self.keyword, *self.also)):
            address = read_address(text)
            if address is None or not address.has_scheme:
                wordings.append(text)
        return wordings[: 1 + MAX_OTHER_WORDINGS]

    def as_arguments(self) -> dict[str, Any]:
        """Return the arguments of the `search_content` call that makes this request, without those left at default."""
        return {
            name: getattr(self, name) for name, default in _DEFAULTS.items() if getattr(self, name) != default
        }


_DEFAULTS = {each.name: each.default for each in fields(SearchRequest) if each.name != "context"}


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
    """Parse the `since` argument into the moment at which the date filter starts, or None if it is empty.

    `2024-03` gives the start of that month, and `7d` gives the moment seven days ago.
    """
    if not text:
        return None
    return _parse_period("since", text, zone).start


def parse_until(text: str, zone: tzinfo) -> datetime | None:
    """Parse the `until` argument into the exclusive end of the date filter, or None if it is empty.

    `2024-03` gives the start of April 2024, so that all of March is included.
    """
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
    start = to_datetime(day, zone)
    if year_or_month:
        max_days = 31 if month else 366
        return _Period(start, (start + timedelta(days=max_days)).replace(day=1))
    if isinstance(day, datetime):
        return _Period(start, start + timedelta(seconds=1))
    return _Period(start, start + timedelta(days=1))
