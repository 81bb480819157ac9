"""The few pieces of SQL that each engine spells differently."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import ClassVar, Literal

from sitehub_core.text.dates import MILLISECONDS_FROM

ColumnType = Literal[
    "text", "padded", "number", "boolean", "local_time", "instant", "binary", "uuid", "other", "any"
]
"""What a column holds. Padded text is filled up with spaces. A local time has no zone. SQLite's columns hold any."""


@dataclass(frozen=True, slots=True)
class Column:
    """A column's name as SQL, and its type."""

    sql: str
    type: ColumnType


class Dialect(ABC):
    """Spells the SQL of one statement for one engine, and collects its parameters."""

    unix_now: ClassVar[str]
    descending: ClassVar[str] = "DESC"
    """With nulls last."""
    all_columns: ClassVar[str]
    """A SELECT of the name of every table and column that the account sees, in the columns' order."""
    all_keys: ClassVar[str]
    """A SELECT of every column in a declared key: its table, its name, and the table and column that it refers to.
    The last two are null for a primary key."""
    comma_list: ClassVar[str] = "GROUP_CONCAT({})"
    json_member: ClassVar[str]
    """The text of one member of a JSON object. It takes the column and the member's name."""

    def __init__(self) -> None:
        self.parameters: list[object] = []

    @staticmethod
    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    @staticmethod
    @abstractmethod
    def has_passed(column: Column, offset_minutes: int = 0) -> str:
        """Whether a time has come. One with no zone is taken to be that far ahead of UTC."""

    @abstractmethod
    def bind(self, value: object) -> str:
        """What stands for `value` in the statement."""

    @abstractmethod
    def text(self, column: Column) -> str:
        """The column as text, whatever its type and character set."""

    def readable(self, column: Column) -> str:
        """The column in a form that the driver always decodes and `Row` understands."""
        return column.sql

    def as_id(self, key: Column) -> str:
        """The key as callers pass it back, which is without padding."""
        return self.text(key) if key.type == "padded" else key.sql

    @abstractmethod
    def size(self, column: Column) -> str:
        """In bytes."""

    @abstractmethod
    def checksum(self, columns: Sequence[Column]) -> str:
        """A number that depends on every byte of the columns, and that SUM can add up exactly."""

    @abstractmethod
    def bucket(self, key: Column) -> str:
        """From 0 to 255, by a hash of the key as text, so that it is the same in every table."""

    @abstractmethod
    def holds(self, text: str, needle: str) -> str:
        """Whether the expression `text` contains `needle`, which is in lower case, in any letter case."""

    def time_order(self, column: Column) -> str:
        """An expression that sorts by time, and that compares with `time_bound`."""
        if column.type == "number":
            return f"{column.sql} / CASE WHEN {column.sql} >= {MILLISECONDS_FROM} THEN 1000 ELSE 1 END"
        if column.type in ("local_time", "instant"):
            return column.sql
        return f"REPLACE(REPLACE({self.text(column)}, 'T', ' '), '/', '-')"

    def rough_time(self, column: Column) -> str:
        """Like `time_order`, where being cheap matters more than being right for every form of date."""
        return self.time_order(column)

    def time_bound(self, column: Column, since: datetime, zone: tzinfo) -> str:
        if column.type in ("number", "any"):
            return str(int(since.timestamp()))
        if column.type == "instant":
            return self.bind(since)
        local = since.astimezone(zone).replace(tzinfo=None)
        # A bare date in a text column sorts before the same date with a time.
        return self.bind(local if column.type == "local_time" else str(local).removesuffix(" 00:00:00"))


def is_caseless(needle: str) -> bool:
    """Chinese has no letter case, and folding the case of every body doubles the cost of a search."""
    return needle == needle.upper()


def like_pattern(needle: str) -> str:
    """For `LIKE … ESCAPE '!'`. A backslash would mean different things under different SQL modes."""
    return "%" + needle.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
