"""Parse dates and times as people and databases write them, in English and Chinese."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

MILLISECONDS_FROM = 10**11
"""The smallest Unix time that is read as milliseconds and not as seconds.

Seconds stay below it until the year 5138, and milliseconds have been above it since 1973.
"""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)[一二三四五六日天]"
_LEADING_WEEKDAY = rf"(?:(?:{_WEEKDAY}),? )?"
_ORDINAL_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"

# 2024-03-05, 2024年3月5日
_YEAR_FIRST = r"(?P<year>\d{4}) ?[-/._年] ?(?P<month>\d\d?) ?[-/._月] ?(?P<day>\d\d?)(?: ?[日号])?"
# 20240305
_COMPACT = r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
# Tuesday, March 5th, 2024
_MONTH_NAME_FIRST = rf"{_LEADING_WEEKDAY}{_MONTH_NAME} {_ORDINAL_DAY},? (?P<year>\d{{4}})"
# Tue, 5 Mar 2024
_MONTH_NAME_SECOND = rf"{_LEADING_WEEKDAY}{_ORDINAL_DAY}[ -]{_MONTH_NAME},?[ -](?P<year>\d{{4}})"
# 25/03/2024, 03/25/2024
_YEAR_LAST = r"(?P<first_number>\d\d?)[-/.](?P<second_number>\d\d?)[-/.](?P<year>\d{4})"
_DATE_FORMS = (_YEAR_FIRST, _COMPACT, _MONTH_NAME_FIRST, _MONTH_NAME_SECOND, _YEAR_LAST)

# What may follow a date: `T14:30:00+08:00`, ` at 2:30 pm`, ` 星期二 下午2点30分`.
_OPTIONAL_TIME = (
    rf"(?: ?\(?(?:{_WEEKDAY})\)?)?"
    r"(?:(?:t|,? (?:at )?|(?<=[日号]))"
    r"(?P<chinese_period>上午|下午|晚上)? ?"
    r"(?P<hour>\d\d?)[:时点](?P<minute>\d\d?)分?(?::?(?P<second>\d\d?)秒?(?:[.,]\d+)?)?"
    r" ?(?P<am_pm>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?)?"
    r"(?: cst| utc| \(.*\))?)?"
)
# The `143000` of `20240305143000`.
_COMPACT_TIME = r"(?<=^\d{8})(\d\d)(\d\d)(\d\d)$"
_UNIX_TIME = r"(?P<whole>\d{9,13})(?:\.\d+)?"
_FLAGS = re.ASCII | re.IGNORECASE

_MAX_CHARS = 80
# Years outside this range are placeholders for "no date", and overflow when they change time zone.
_VALID_YEARS = range(1000, 9000)
# In a name or a title, digits that would give any other year are probably no date.
_LIKELY_YEARS = range(1970, 2100)


def parse_date(value: object, zone: tzinfo) -> date | None:
    """Parse a text, Unix time or date object into a `date`, or an aware `datetime` if it has a time of day.

    `zone` is the time zone of a time that has no offset. The result is None if the value is missing or impossible, or
    could be either of two days, as `03/05/2024` could.
    """
    try:
        parsed = _parse_value(value, zone)
    except (ValueError, ArithmeticError, OSError):
        return None
    if parsed is None or parsed.year not in _VALID_YEARS:
        return None
    return parsed


def find_date(text: str) -> date | None:
    """Return a date that is written year first in a file name or a title, such as `2024-03-05-notes.md`, or None."""
    text = unicodedata.normalize("NFKC", text)
    for form in (_YEAR_FIRST, _COMPACT):
        for match in re.finditer(rf"(?<!\d){form}(?!\d)", text, _FLAGS):
            day = parse_date(match[0], UTC)
            if day and day.year in _LIKELY_YEARS:
                return day
    return None


def to_datetime(value: date, zone: tzinfo) -> datetime:
    """Convert a date or datetime to an aware datetime. A date means midnight. A naive value is read in `zone`."""
    if not isinstance(value, datetime):
        return datetime.combine(value, time(), zone)
    if value.tzinfo is None:
        return value.replace(tzinfo=zone)
    return value


def _parse_value(value: object, zone: tzinfo) -> date | None:
    if value is None or value == "":
        return None
    if isinstance(value, datetime):
        return to_datetime(value, zone)
    if isinstance(value, date):
        return value

    text = value.decode() if isinstance(value, bytes) else str(value)
    text = text[: 2 * _MAX_CHARS]  # This leaves room for the white space that is collapsed next.
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    unix_time = re.fullmatch(_UNIX_TIME, text, re.ASCII)
    if unix_time:
        return _from_unix_time(int(unix_time["whole"]), zone)
    text = re.sub(_COMPACT_TIME, r" \1:\2:\3", text)
    if len(text) > _MAX_CHARS:
        return None
    return _from_text(text, zone)


def _from_unix_time(number: int, zone: tzinfo) -> datetime | None:
    """Convert Unix seconds or milliseconds to a datetime. Zero stands for no date."""
    seconds = number // 1000 if number >= MILLISECONDS_FROM else number
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds, zone)


def _from_text(text: str, zone: tzinfo) -> date | None:
    for form in _DATE_FORMS:
        match = re.fullmatch(form + _OPTIONAL_TIME, text, _FLAGS)
        if not match:
            continue
        day = _read_year_last_date(match) if form == _YEAR_LAST else _read_date(match)
        if day is None or not match["hour"]:
            return day
        return datetime.combine(day, _read_time(match), _read_zone(match) or zone)
    return None


def _read_date(match: re.Match[str]) -> date:
    if match["month"] in _MONTHS:
        month = _MONTHS.index(match["month"]) + 1
    else:
        month = int(match["month"])
    return date(int(match["year"]), month, int(match["day"]))


def _read_year_last_date(match: re.Match[str]) -> date | None:
    """Read a date like `25/03/2024` or `03/25/2024`. Return None if either number could be the month."""
    month, day = sorted([int(match["first_number"]), int(match["second_number"])])
    is_ambiguous = day <= len(_MONTHS) and day != month
    if is_ambiguous:
        return None
    return date(int(match["year"]), month, day)


def _read_time(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    period = match["chinese_period"] or match["am_pm"]
    if period and hour <= 12:
        hour %= 12
        if period not in ("am", "上午"):
            hour += 12
    return time(hour, int(match["minute"]), int(match["second"] or 0))


def _read_zone(match: re.Match[str]) -> tzinfo | None:
    if not match["sign"]:
        return UTC if match["utc"] else None
    offset = timedelta(hours=int(match["offset_hours"]), minutes=int(match["offset_minutes"] or 0))
    if match["sign"] == "-":
        offset = -offset
    return timezone(offset)
