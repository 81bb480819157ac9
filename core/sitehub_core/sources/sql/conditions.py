"""Writes SQL conditions on a flag column, such as `is_draft` or `published_at`, that select the public rows.

A condition always lists the public values, never the private ones, so a row with a new, unknown value is not served.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import TIME_TYPES, Column, Dialect, unix_seconds
from sitehub_core.sources.sql.privacy_columns import HIDING_FLAGS, Role
from sitehub_core.text.dates import MILLISECONDS_FROM
from sitehub_core.text.words import word_set

MAX_LISTED_VALUES = 20
"""A column with more distinct values than this has too many to list."""
PUBLIC_VALUES = word_set(
    "published publish pb public everyone live active online approved visible open normal released enabled "
    "已发布 发布 公开 正常 已上线 已通过 审核通过"
)
"""Values of a status column which mean that anyone may read the row."""
PRIVATE_VALUES = HIDING_FLAGS | word_set(
    "df review reviewing scheduled future inherit revision members member friends password whisper message pm "
    "草稿 隐藏 删除 私密 私有 内部 待审核 审核中 已删除 未发布 回收站 已下线"
)
"""Values of a status or type column which mean that the row is not public."""

_TRUE_SPELLINGS = ("1", "true", "t", "yes", "y", "是")
_FALSE_SPELLINGS = ("0", "false", "f", "no", "n", "否", "")
_BOOLEAN_SPELLINGS = frozenset(_TRUE_SPELLINGS + _FALSE_SPELLINGS)
_MIN_UNIX_TIME = 10**8
"""The smallest number that is read as a Unix time (March 1973). A smaller one is taken for a code or a count."""
_MAX_UNIX_MILLISECONDS = 10**13
"""The limit above which a number is not a Unix time, but a date written as digits, such as 20240305200741."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# The end of `12:30:00Z`, `12:30:00.5+08` or `12:30 -05:00`.
_ENDS_IN_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")


@dataclass(frozen=True, slots=True)
class Flag:
    """A column that may decide whether a row is public, with a sample of its values.

    The sample shows how the column spells a boolean or a time. The methods return SQL conditions on the column.
    Their `utc_offset` is the offset in which to read stored times that have no zone.
    """

    dialect: type[Dialect]
    column: Column
    values: Sequence[Any]
    """The column's distinct values, without null. If it has too many to list, there are `MAX_LISTED_VALUES` + 1."""
    is_named_as_time: bool = False

    @property
    def holds_numbers(self) -> bool:
        """Whether the column is numeric: by its type or, in SQLite, by its sampled values."""
        if self.column.type != "any":
            return self.column.type == "number"
        return bool(self.values) and all(map(_is_number, self.values))

    @property
    def holds_times(self) -> bool:
        """Whether the column holds dates or times, judging by its type or its sampled values.

        If all its values are empty or zero, its name decides.
        """
        if self.column.type in TIME_TYPES:
            return True
        if any(map(_is_time, self.values)):
            return True
        was_never_set = all(normalise_value(value) in ("", "0") for value in self.values)
        return self.is_named_as_time and was_never_set and self.column.type != "boolean"

    @property
    def holds_zoneless_times(self) -> bool:
        """Whether the column holds timestamps with no time zone, which need the site's `timezone` to be read."""
        if self.column.type == "instant":
            return False
        for value in self.values:
            has_time_of_day = _is_time(value) and ":" in str(value)
            if has_time_of_day and not _ENDS_IN_ZONE.search(str(value)):
                return True
        return False

    def public_condition(
        self, role: Role, utc_offset: timedelta, *, may_be_unset: bool = False
    ) -> str | None:
        """Return the SQL condition that selects the public rows, given the column's `Role`, such as `hides`.

        Return None if only the owner can say which rows are public. That is so for a role such as `status`, and for a
        column whose values do not fit its role.

        With `may_be_unset`, a row with no date of publication is public too. Pass it if another column says whether
        the row is published.
        """
        if role == "password":
            return self.is_empty()
        if self.holds_times:
            return self._time_condition(role, utc_offset, may_be_unset)
        spellings = {normalise_value(value) for value in self.values}
        is_boolean = spellings <= _BOOLEAN_SPELLINGS
        if role == "hides" and (is_boolean or "0" in spellings):
            return self.is_off()
        if role == "shows" and is_boolean:
            return self.is_on()
        return None

    def _time_condition(self, role: Role, utc_offset: timedelta, may_be_unset: bool) -> str | None:
        """Return the SQL condition that selects the public rows, for a column of times."""
        if role == "hides":
            return self.is_off()
        has_passed = self.has_passed(utc_offset)
        if role == "expires":
            return f"({self.is_off()} OR NOT ({has_passed}))"
        if role == "shows" and not may_be_unset:
            return has_passed
        if role in ("shows", "starts"):
            return f"({self.is_off()} OR {has_passed})"
        return None

    def is_empty(self) -> str:
        """Return the SQL condition that the column is null, empty or zero.

        It needs no sampled values, so a password column is never read.
        """
        if self.column.type == "any":
            return f"COALESCE({self.column.sql}, '') IN ('', 0)"
        if self.column.type in ("text", "padded", "binary"):
            return f"COALESCE({self.column.sql}, '') = ''"
        if self.column.type in ("other", "uuid"):
            return f"COALESCE({self._comparable}, '') IN ('', '{{}}', '[]')"
        return self.is_off()

    def is_off(self) -> str:
        """Return the SQL condition that a boolean column is false or null, or that a time column is unset."""
        sql = self.column.sql
        if self.column.type == "boolean":
            return f"{sql} IS NOT TRUE"
        if self.holds_numbers:
            return f"COALESCE({sql}, 0) = 0"
        if self.column.type in TIME_TYPES:
            return f"{sql} IS NULL"
        if self.holds_times:
            return self.is_empty()
        return f"LOWER(COALESCE({self._comparable}, '')) IN ({self._list_spellings(_FALSE_SPELLINGS)})"

    def is_on(self) -> str:
        """Return the SQL condition that a boolean column is true, whether it stores booleans, numbers or words."""
        if self.column.type == "boolean":
            return f"{self.column.sql} IS TRUE"
        if self.holds_numbers:
            return f"{self.column.sql} = 1"
        return f"LOWER({self._comparable}) IN ({self._list_spellings(_TRUE_SPELLINGS)})"

    def is_among(self, values: Iterable[Any]) -> str:
        """Return the SQL condition that the column has one of `values`, among which None stands for null."""
        allowed = list(values)
        non_null = [value for value in allowed if value is not None]
        operand = self._comparable if self.column.type == "other" else self.column.sql
        is_listed = f"{operand} IN ({_list_literals(non_null)})"
        if len(non_null) == len(allowed):
            return is_listed
        is_null = f"{self.column.sql} IS NULL"
        if not non_null:
            return is_null
        return f"({is_null} OR {is_listed})"

    def has_passed(self, utc_offset: timedelta) -> str:
        """Return the SQL condition that the column holds a time, and that the time is not in the future."""
        sql = self.column.sql
        has_set_values = any(self.values)
        if self.holds_numbers and has_set_values:
            return f"{sql} BETWEEN 1 AND {self._now_in_column_unit}"
        # With no values to go by, the condition must work for both seconds and milliseconds.
        number_has_passed = f"{unix_seconds(sql)} BETWEEN 1 AND {self.dialect.unix_now}"
        if self.holds_numbers:
            return number_has_passed

        has_zone = any(_ENDS_IN_ZONE.search(str(value)) for value in self.values)
        offset_minutes = 0 if has_zone else utc_offset // timedelta(minutes=1)
        time_has_passed = self.dialect.has_passed(self.column, offset_minutes)
        if self.column.type == "any" and not has_set_values:
            return f"CASE WHEN typeof({sql}) = 'text' THEN {time_has_passed} ELSE {number_has_passed} END"
        return time_has_passed

    def is_not_future(self, utc_offset: timedelta) -> str | None:
        """Return the SQL condition that a row's date is missing, unreadable or past.

        Return None if the column's dates have a form that cannot be compared with the current time.
        """
        sql = self.column.sql
        if self.holds_numbers:
            if max(self.values, default=0) >= _MAX_UNIX_MILLISECONDS:
                return None
            is_undated = f"COALESCE({sql}, 0) <= 0"
        elif self.column.type in TIME_TYPES:
            is_undated = f"{sql} IS NULL OR {sql} < '1971-01-01'"
        else:
            is_undated = f"COALESCE({self._comparable}, '') NOT LIKE '2___-__-__%'"
        return f"({is_undated} OR {self.has_passed(utc_offset)})"

    def _list_spellings(self, spellings: Sequence[str]) -> str:
        """List spellings of true or false as SQL literals.

        The Chinese spellings are left out unless the column holds non-ASCII text, because MySQL refuses to compare a
        latin1 column with them.
        """
        if all(normalise_value(value).isascii() for value in self.values):
            spellings = [text for text in spellings if text.isascii()]
        return _list_literals(spellings)

    @property
    def _now_in_column_unit(self) -> str:
        """The SQL for the current Unix time, in seconds or milliseconds to match the column's values."""
        if max(self.values) >= MILLISECONDS_FROM:
            return f"{self.dialect.unix_now} * 1000"
        return self.dialect.unix_now

    @property
    def _comparable(self) -> str:
        return _as_comparable(self.column)


async def read_values(database: Database, column: Column, source: str, seconds: float = 0) -> list[Any]:
    """Read a sorted sample of a column's distinct values, for a `Flag`. `source` is the SQL that follows FROM."""
    rows = await database.fetch(
        f"SELECT DISTINCT {_as_comparable(column)} FROM {source} "
        f"WHERE {column.sql} IS NOT NULL LIMIT {MAX_LISTED_VALUES + 1}",
        seconds=seconds,
    )
    numbers = []
    others = []
    for (value,) in rows:
        if column.type == "number" and isinstance(value, bytes):  # MySQL's BIT comes as bytes.
            numbers.append(int.from_bytes(value))
        elif _is_number(value):
            numbers.append(value)
        else:
            others.append(value)
    return sorted(numbers) + sorted(others, key=str)


def min_utc_offset(zone: tzinfo) -> timedelta:
    """Return a time zone's smallest offset from UTC, which is its offset in winter.

    A scheduled post whose time is read with this offset may appear an hour late, but never early.
    """
    year = date.today().year
    in_january = datetime(year, 1, 1, tzinfo=zone).utcoffset() or timedelta()
    in_july = datetime(year, 7, 1, tzinfo=zone).utcoffset() or timedelta()
    return min(in_january, in_july)


def normalise_value(value: object) -> str:
    """Return a column's value as trimmed lower-case text, to look up in a word list such as `PUBLIC_VALUES`."""
    return str(value).strip().lower()


def literal(value: object) -> str:
    """Write a value as a SQL literal, for a proposed query that the owner will read and edit."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if _is_number(value):
        return str(value)
    text = str(value)
    if "\\" in text:  # Whether MySQL takes a backslash for an escape depends on its SQL mode.
        raise HubError("a value with a backslash cannot be put in a proposed query; write `query` by hand")
    return "'" + text.replace("'", "''") + "'"


def _list_literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def _as_comparable(column: Column) -> str:
    """Return a column as SQL, cast to text if it has a type that PostgreSQL may not compare, such as json."""
    if column.type in ("other", "uuid"):
        return f"CAST({column.sql} AS TEXT)"
    return column.sql


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal)


def _is_time(value: Any) -> bool:
    if _is_number(value):
        return bool(value > _MIN_UNIX_TIME)
    return isinstance(value, date) or bool(_ISO_DATE.match(str(value)))
