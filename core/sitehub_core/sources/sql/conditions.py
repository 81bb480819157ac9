"""SQL conditions on a flag. Each names what is public, so a value that appears later stays out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import Column, Dialect
from sitehub_core.sources.sql.flags import HIDES, Role
from sitehub_core.text.dates import MILLISECONDS_FROM
from sitehub_core.text.words import word_set

MOST_VALUES = 20
PUBLIC_VALUES = word_set(
    "published publish pb public everyone live active online approved visible open normal released enabled "
    "已发布 发布 公开 正常 已上线 已通过 审核通过"
)
PRIVATE_VALUES = HIDES | word_set(
    "df review reviewing scheduled future inherit revision members member friends password whisper message pm "
    "草稿 隐藏 删除 私密 私有 内部 待审核 审核中 已删除 未发布 回收站 已下线"
)
_YES = ("1", "true", "t", "yes", "y", "是")
_NO = ("0", "false", "f", "no", "n", "否", "")
_EARLIEST_UNIX_TIME = 10**8
_LATEST_MILLISECONDS = 10**13
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ENDS_IN_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")


@dataclass(frozen=True, slots=True)
class Flag:
    """A column with some of its values, which show how it spells a switch or a time."""

    dialect: type[Dialect]
    column: Column
    values: Sequence[Any]
    """Distinct, and without null. There is one more than `MOST_VALUES` if there are too many to list."""
    is_named_as_time: bool = False

    @property
    def holds_numbers(self) -> bool:
        if self.column.type == "number":
            return True
        return self.column.type == "any" and bool(self.values) and all(map(_is_number, self.values))

    @property
    def holds_times(self) -> bool:
        if self.column.type in ("local_time", "instant"):
            return True
        if any(map(_is_time, self.values)):
            return True
        is_unset = all(spelling(value) in ("", "0") for value in self.values)
        return self.is_named_as_time and is_unset and self.column.type != "boolean"

    @property
    def holds_zoneless_times(self) -> bool:
        """Whether its values are times of day that need the site's `timezone` to be read."""
        if self.column.type == "instant":
            return False
        times = [str(value) for value in self.values if _is_time(value) and ":" in str(value)]
        return any(not _ENDS_IN_ZONE.search(time) for time in times)

    def plain_condition(self, role: Role, utc_offset: timedelta, *, may_be_unset: bool = False) -> str | None:
        """The condition for a role that needs no question. None if the values do not fit the role.

        `may_be_unset` is for a date of publication, where something else says whether the row is published.
        """
        spellings = set(map(spelling, self.values))
        if role == "password":
            return self.is_empty()
        if role == "hides":
            is_clear = self.holds_times or spellings <= {*_YES, *_NO} or "0" in spellings
            return self.is_off() if is_clear else None
        if role == "shows" and not self.holds_times:
            return self.is_on() if spellings <= {*_YES, *_NO} else None
        if not self.holds_times:
            return None
        passed = self.has_passed(utc_offset)
        if role == "expires":
            return f"({self.is_off()} OR NOT ({passed}))"
        if role == "starts" or (role == "shows" and may_be_unset):
            return f"({self.is_off()} OR {passed})"
        return passed if role == "shows" else None

    def is_empty(self) -> str:
        """It holds no text, and no number but zero. This needs no values, so a password's are never read."""
        if self.column.type == "any":
            return f"COALESCE({self.column.sql}, '') IN ('', 0)"
        if self.column.type in ("text", "padded", "binary"):
            return f"COALESCE({self.column.sql}, '') = ''"
        if self.column.type in ("other", "uuid"):
            return f"COALESCE({self._text}, '') IN ('', '{{}}', '[]')"
        return self.is_off()

    def is_off(self) -> str:
        """A switch or a time that was never set is off."""
        sql = self.column.sql
        if self.column.type == "boolean":
            return f"{sql} IS NOT TRUE"
        if self.holds_numbers:
            return f"COALESCE({sql}, 0) = 0"
        if self.column.type in ("local_time", "instant"):
            return f"{sql} IS NULL"
        if self.holds_times:
            return self.is_empty()
        return f"LOWER(COALESCE({self._text}, '')) IN ({self._spellings(_NO)})"

    def is_on(self) -> str:
        if self.column.type == "boolean":
            return f"{self.column.sql} IS TRUE"
        if self.holds_numbers:
            return f"{self.column.sql} = 1"
        return f"LOWER({self._text}) IN ({self._spellings(_YES)})"

    def is_among(self, values: Iterable[Any]) -> str:
        """None among the values stands for null."""
        wanted = list(values)
        named = [value for value in wanted if value is not None]
        compared = self._text if self.column.type == "other" else self.column.sql
        among = f"{compared} IN ({_listed(named)})"
        if len(named) == len(wanted):
            return among
        is_null = f"{self.column.sql} IS NULL"
        return f"({is_null} OR {among})" if named else is_null

    def has_passed(self, utc_offset: timedelta) -> str:
        """`utc_offset` is that of times which have no zone."""
        sql = self.column.sql
        if self.holds_numbers and any(self.values):
            return f"{sql} BETWEEN 1 AND {self._now_as_number}"
        seconds = f"{sql} / CASE WHEN {sql} >= {MILLISECONDS_FROM} THEN 1000 ELSE 1 END"
        as_number = f"{seconds} BETWEEN 1 AND {self.dialect.unix_now}"
        if self.holds_numbers:
            return as_number
        has_zone = any(_ENDS_IN_ZONE.search(str(value)) for value in self.values)
        minutes = 0 if has_zone else int(utc_offset.total_seconds() // 60)
        as_time = self.dialect.has_passed(self.column, minutes)
        if self.column.type == "any" and not any(self.values):
            return f"CASE WHEN typeof({sql}) = 'text' THEN {as_time} ELSE {as_number} END"
        return as_time

    def is_not_future(self, utc_offset: timedelta) -> str | None:
        """For a row's own date, which may be absent or in any form. None if its form cannot be compared."""
        sql = self.column.sql
        if self.holds_numbers:
            if max(self.values, default=0) >= _LATEST_MILLISECONDS:  # Such as 20240305200741.
                return None
            return f"(COALESCE({sql}, 0) <= 0 OR {self.has_passed(utc_offset)})"
        if self.column.type in ("local_time", "instant"):
            is_undated = f"{sql} IS NULL OR {sql} < '1971-01-01'"
        else:
            is_undated = f"COALESCE({self._text}, '') NOT LIKE '2___-__-__%'"
        return f"({is_undated} OR {self.has_passed(utc_offset)})"

    def _spellings(self, spellings: Sequence[str]) -> str:
        """MySQL refuses to compare a latin1 column with Chinese, so that is listed only if the column holds some."""
        holds_chinese = any(not spelling(value).isascii() for value in self.values)
        return _listed(each for each in spellings if each.isascii() or holds_chinese)

    @property
    def _now_as_number(self) -> str:
        in_milliseconds = max(self.values) >= MILLISECONDS_FROM
        return f"{self.dialect.unix_now} * 1000" if in_milliseconds else self.dialect.unix_now

    @property
    def _text(self) -> str:
        if self.column.type in ("other", "uuid"):
            return f"CAST({self.column.sql} AS TEXT)"
        return self.column.sql


async def read_values(database: Database, column: Column, source: str, seconds: float = 0) -> list[Any]:
    """The distinct values of a column, for a `Flag`. `source` is what follows FROM."""
    # PostgreSQL cannot compare some of its types, such as json.
    value = f"CAST({column.sql} AS TEXT)" if column.type in ("other", "uuid") else column.sql
    rows = await database.fetch(
        f"SELECT DISTINCT {value} FROM {source} WHERE {column.sql} IS NOT NULL LIMIT {MOST_VALUES + 1}",
        seconds=seconds,
    )
    values = [value for (value,) in rows]
    if column.type == "number":  # MySQL's BIT comes as bytes.
        values = [int.from_bytes(value) if isinstance(value, bytes) else value for value in values]
    return sorted(values, key=lambda value: (0, value) if _is_number(value) else (1, str(value)))


def least_offset(zone: tzinfo) -> timedelta:
    """The zone's offset from UTC in its winter. A time that is compared by it never passes early."""
    year = date.today().year
    return min(datetime(year, month, 1, tzinfo=zone).utcoffset() or timedelta() for month in (1, 7))


def spelling(value: object) -> str:
    """A value as text, in the form in which lists of values hold it."""
    return str(value).strip().lower()


def literal(value: object) -> str:
    """A value as SQL that people can read and edit, which a bound parameter is not."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if _is_number(value):
        return str(value)
    text = str(value)
    if "\\" in text:  # MySQL reads it one way or another, by its SQL mode.
        raise HubError("a value with a backslash cannot be put in a proposed query; write `query` by hand")
    return "'" + text.replace("'", "''") + "'"


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal)


def _is_time(value: Any) -> bool:
    if _is_number(value):
        return bool(value > _EARLIEST_UNIX_TIME)
    return isinstance(value, date) or bool(_ISO_DATE.match(str(value)))
