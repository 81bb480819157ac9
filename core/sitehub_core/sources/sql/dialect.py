"""The interface to the few pieces of SQL that MySQL, PostgreSQL and SQLite spell differently."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import ClassVar, Literal

from sitehub_core.text.dates import MILLISECONDS_FROM

ColumnType = Literal[
    "text", "padded", "number", "boolean", "local_time", "instant", "binary", "uuid", "other", "any"
]
"""The type of a column, in terms common to all engines. `padded` is text filled up with spaces, as in CHAR(n).
`local_time` is a time with no zone, and `instant` a time with one. Every SQLite column is `any`."""

TIME_TYPES: tuple[ColumnType, ...] = ("local_time", "instant")


@dataclass(frozen=True, slots=True)
class Column:
    """A column as it is written in a statement, with its type."""

    sql: str
    type: ColumnType


class Dialect(ABC):
    """Writes pieces of SQL for one engine. An instance serves one statement, and collects its bound parameters."""

    unix_now: ClassVar[str]
    """The SQL for the current Unix time, in seconds."""
    descending: ClassVar[str] = "DESC"
    """The keywords of a descending order with nulls last."""
    all_columns: ClassVar[str]
    """A SELECT of the table name and column name of every column that the account sees, in the columns' order."""
    all_keys: ClassVar[str]
    """A SELECT that lists the columns of all primary and foreign keys.

    Each row has a table, a column, and the table and column referred to. The last two are null for a primary key.
    """
    comma_list: ClassVar[str] = "GROUP_CONCAT({})"
    """A format string for the aggregate that joins a column's values with commas."""
    json_member: ClassVar[str]
    """A format string for the text of one member of a JSON object. It takes the column and the member's name."""

    def __init__(self) -> None:
        self.parameters: list[object] = []

    @staticmethod
    def quoted(name: str) -> str:
        """Return the name of a table or column as a quoted SQL identifier."""
        return '"' + name.replace('"', '""') + '"'

    @staticmethod
    @abstractmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        """Return the SQL condition that a column's time is not in the future.

        A stored time with no zone is taken to be `offset_minutes` ahead of UTC.
        """

    @abstractmethod
    def bind(self, value: object) -> str:
        """Return the SQL that safely stands for a value in the statement: a placeholder, or a literal."""

    @abstractmethod
    def text(self, column: Column) -> str:
        """Return the SQL that converts a column to text, whatever its type and character set."""

    def readable(self, column: Column) -> str:
        """Return the SQL that selects a column in a form which the driver can always decode and `Row` can read."""
        return column.sql

    def as_id(self, key: Column) -> str:
        """Return the SQL that selects a key column as an item id, without the padding of a CHAR column."""
        return self.text(key) if key.type == "padded" else key.sql

    @abstractmethod
    def size(self, column: Column) -> str:
        """Return the SQL for the size of a column's value, in bytes."""

    @abstractmethod
    def checksum(self, columns: Sequence[Column]) -> str:
        """Return the SQL for a row's checksum: a hash of every byte of the columns, which SUM can add up exactly."""

    @abstractmethod
    def bucket(self, key: Column) -> str:
        """Return the SQL that hashes an item id to a bucket number from 0 to 255.

        The id is hashed as text, so that an item's rows fall in the same bucket in every table.
        """

    @abstractmethod
    def contains(self, text: str, needle: str) -> str:
        """Return the SQL condition that the SQL expression `text` contains a lower-case `needle`, ignoring case."""

    def time_order(self, column: Column) -> str:
        """Return a SQL expression that sorts a column's times in order, and can be compared with `time_bound`."""
        if column.type == "number":
            return unix_seconds(column.sql)
        if column.type in TIME_TYPES:
            return column.sql
        return f"REPLACE(REPLACE({self.text(column)}, 'T', ' '), '/', '-')"

    def rough_time_order(self, column: Column) -> str:
        """Return a cheap SQL expression that sorts a column's times, though it may misplace unusual forms of date."""
        return self.time_order(column)

    def time_bound(self, column: Column, when: datetime, zone: tzinfo) -> str:
        """Return the SQL for the time `when`, in a form to compare with the column's `time_order`.

        `zone` is the time zone of stored times that have no offset.
        """
        if column.type in ("number", "any"):
            return str(int(when.timestamp()))
        if column.type == "instant":
            return self.bind(when)
        local_time = when.astimezone(zone).replace(tzinfo=None)
        if column.type == "local_time":
            return self.bind(local_time)
        # In a text column, a bare date sorts before the same date with a time.
        return self.bind(str(local_time).removesuffix(" 00:00:00"))


def unix_seconds(sql: str) -> str:
    """Return the SQL that converts a Unix time to seconds, whether it is stored in seconds or milliseconds."""
    return f"{sql} / CASE WHEN {sql} >= {MILLISECONDS_FROM} THEN 1000 ELSE 1 END"


def is_caseless(needle: str) -> bool:
    """Return whether a lower-case search word has no upper-case form, as in Chinese.

    Such a word can be sought without lower-casing every body. That lower-casing doubles the cost of a search.
    """
    return needle == needle.upper()


def like_pattern(needle: str) -> str:
    """Return the pattern for `LIKE … ESCAPE '!'` that matches any text containing `needle`.

    The escape is not a backslash, because that means different things under different SQL modes.
    """
    escaped = needle.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return f"%{escaped}%"
