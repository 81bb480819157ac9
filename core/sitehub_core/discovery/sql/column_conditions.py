"""Turn a table's columns into SQL conditions that select its public rows.

A harmless column such as `slug` is skipped, and a known flag such as `is_draft` becomes a condition. The site's owner
is asked about every other column, even if all rows have the same value today.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from sitehub_core.discovery.sql.harmless_columns import has_harmless_name, is_lock_column, is_sort_column
from sitehub_core.discovery.sql.interview import Interview, OwnerQuestion
from sitehub_core.discovery.sql.table_reader import TableReader
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import (
    MAX_LISTED_VALUES,
    PRIVATE_VALUES,
    PUBLIC_VALUES,
    Flag,
    literal,
    normalise_value,
)
from sitehub_core.sources.sql.privacy_columns import Role, role_of, split_column_name, stem_of
from sitehub_core.text.words import word_set

ALWAYS_FALSE = "1 = 0"
PRIVATE_LABELS = PRIVATE_VALUES - word_set(
    "review reviewing future message archived friends revision pm inherit df"
)
"""Words that, as the name of a category or a layout, suggest that its items are not public."""

# Statuses with which a forum's thread can still be read.
_PUBLIC_THREAD_STATUSES = word_set(
    "closed locked solved resolved answered unanswered unsolved pinned 已解决 未解决"
)
_PUBLIC_TYPES = PUBLIC_VALUES | word_set(
    "post page article blog news story tutorial original repost reprint translation markdown md html richtext "
    "text image photo picture wallpaper video link question answer discussion topic thread comment reply "
    "regular default standard sticky announcement category tag forum board album jpg jpeg png gif webp "
    "image/jpeg image/png image/gif image/webp text/html text/markdown 原创 转载 翻译 文章 页面"
)
# Columns that are harmless unless they hold a value such as "private".
_LABEL_STEMS = word_set("disk bucket template layout format source label category version")
_STATUS_STEMS = word_set("status state stage phase")
# A column whose name ends so may hold secrets. Its values are neither read nor shown.
_SECRET_SUFFIXES = ("secret", "token", "key", "code", "pin", "pass", "hash", "salt", "credential", "answer")
# A column whose last word is one of these may hold private text. Its values are not shown.
_FREE_TEXT_WORDS = word_set("note notes content text body remark memo reason message email phone")
_MAX_SHOWN_VALUE_CHARS = 40


@dataclass(frozen=True, slots=True)
class Condition:
    """An SQL condition that is true for the public rows of a table."""

    sql: str
    column: str = ""
    """The name of the column that the condition tests. Empty if the condition is not about a single column."""
    role: Role | None = None
    chosen_values: Sequence[Any] = ()
    """The column's values that the site's owner chose as public, if the owner was shown a list of values."""


class _PublicValues(NamedTuple):
    """The owner's answer to "which values of this column are public?", as an SQL condition and as a list."""

    sql: str
    values: Sequence[Any] = ()


class ColumnAnalyser:
    """Writes SQL conditions for columns that may hide a row, and asks the site's owner about unclear columns."""

    def __init__(self, reader: TableReader, interview: Interview, utc_offset: timedelta) -> None:
        self._reader = reader
        self._interview = interview
        self._utc_offset = utc_offset
        self.flags_by_table: dict[str, dict[str, Flag]] = defaultdict(dict)
        """The columns seen so far that may hide a row, with their values, by table name and then by column name."""

    async def analyse(
        self, table: TableInfo, columns: Sequence[str], *, is_thread: bool = False, is_forum: bool = False
    ) -> list[Condition]:
        """Return the SQL conditions that some columns of a table must meet for a row to be public.

        `is_forum` says that the site is a forum, and `is_thread` that the table holds its threads or replies. Locked
        boards and threads, and closed threads, can still be read.
        """
        conditions: list[Condition] = []
        publication_dates: dict[str, Flag] = {}
        for column in columns:
            is_forum_lock = is_forum and "lock" in column.lower()
            if is_lock_column(table, column) and (is_thread or is_forum_lock):
                continue
            role = _column_role(table, column)
            if role is None and await self._is_harmless(table, column):
                continue
            flag = await self._read_flag(table, column, role)
            if role == "shows" and flag.holds_times:
                publication_dates[column] = flag
                continue
            sql = await self._infer_condition(table, column, role, flag, is_thread)
            if sql:
                conditions.append(Condition(sql, column, role))
            else:
                conditions += await self._ask_about_flag(table, column, role, flag, labels={})

        # If no other column says that a row is published, then a missing date is what marks a draft.
        has_published_flag = any(_requires_published(table, condition) for condition in conditions)
        for column, flag in publication_dates.items():
            is_approval_date = stem_of(table, column).startswith("approv")
            may_be_unset = has_published_flag and not is_approval_date
            sql = flag.public_condition("shows", self._utc_offset, may_be_unset=may_be_unset)
            conditions.append(Condition(sql or ALWAYS_FALSE, column, "shows"))
        return conditions

    async def ask_about_column(
        self, table: TableInfo, column: str, labels: Mapping[Any, str] | None = None
    ) -> list[Condition]:
        """Ask the site's owner which values of a column make a row public, even if the column's name looks harmless.

        Return a list of one SQL condition, or `[]` if the owner says that the column does not matter. `labels` gives a
        name to show beside each value.
        """
        role = _column_role(table, column)
        flag = await self._read_flag(table, column, role)
        return await self._ask_about_flag(table, column, role, flag, labels or {})

    def ask_about_setting(self, subject: str, name: str, flag: Flag) -> str | None:
        """Ask the site's owner which values of one per-post setting make a post public.

        The setting is stored as name-value rows, in a table like `post_meta`. Return an SQL condition on that table's
        value column, or None if the owner says that the setting does not matter.
        """
        may_show_values = not _may_hold_private_values(TableInfo(subject, (name,)), name)
        answer = self._ask_for_public_values(
            subject, flag, has_null=False, labels={}, may_show_values=may_show_values
        )
        return answer.sql if answer else None

    async def _is_harmless(self, table: TableInfo, column: str) -> bool:
        """Return whether a column is harmless, meaning that it has no effect on who may read a row.

        The column's name decides. For a few names, the column's values are checked too.
        """
        if not has_harmless_name(table, column):
            return False
        if table.unprefixed_words(column) == [
            "pin"
        ]:  # A boolean pins its row to the top. Anything else may be a PIN.
            flag = await self._reader.read_flag(table, column)
            holds_zeros_and_ones = flag.holds_numbers and set(flag.values) <= {0, 1}
            return flag.column.type == "boolean" or holds_zeros_and_ones
        if stem_of(table, column) in _LABEL_STEMS:
            flag = await self._reader.read_flag(table, column)
            return not any(normalise_value(value) in PRIVATE_LABELS for value in flag.values)
        if is_sort_column(table, column) and table.column("title subject content body message"):
            return not await self._may_hide_by_position(table, column)
        return True

    async def _may_hide_by_position(self, table: TableInfo, sort_column: str) -> bool:
        """Return whether a sort-order column may also be used to hide rows.

        For example, the forum software Discuz! marks drafts and deleted threads with a negative sort order.
        """
        if sort_column.lower() == "displayorder" and not table.column("name"):
            return True
        flag = await self._reader.read_flag(table, sort_column)
        return flag.holds_numbers and await self._reader.has_row(table, f"{flag.column.sql} < 0")

    async def _read_flag(self, table: TableInfo, column: str, role: Role | None) -> Flag:
        """Return a column as a `Flag` with a sample of its values, and record it in `flags_by_table`.

        If the column may hold secrets, its values are not read, and it is not recorded.
        """
        is_secret = role == "password" or (role != "hides" and _may_hold_secrets(table, column))
        if is_secret:
            return await self._reader.flag_without_values(table, column)
        flag = await self._reader.read_flag(table, column)
        self.flags_by_table[table.name][column] = flag
        return flag

    async def _infer_condition(
        self, table: TableInfo, column: str, role: Role | None, flag: Flag, is_thread: bool
    ) -> str | None:
        """Return the SQL condition that a column's name and values imply, or None if the owner must be asked."""
        if role is None:
            return None
        if role == "type":
            has_null = await self._has_null(table, flag)
            return _allow_public_values(flag, _PUBLIC_TYPES, allow_null=has_null or not flag.values)
        if role == "status" and flag.values:
            public_values = PUBLIC_VALUES
            if is_thread and stem_of(table, column) in _STATUS_STEMS:
                public_values = PUBLIC_VALUES | _PUBLIC_THREAD_STATUSES
            return _allow_public_values(flag, public_values)
        return flag.public_condition(role, self._utc_offset)

    async def _ask_about_flag(
        self, table: TableInfo, column: str, role: Role | None, flag: Flag, labels: Mapping[Any, str]
    ) -> list[Condition]:
        """Ask the site's owner which values of a column make a row public. `flag` holds the column's sampled values.

        Return a list of one SQL condition, or `[]` if the owner says that the column does not matter.
        """
        answer = self._ask_for_public_values(
            f"{table.name}.{column}",
            flag,
            has_null=await self._has_null(table, flag),
            labels=labels,
            may_show_values=not _may_hold_private_values(table, column),
        )
        if answer is None:
            return []
        return [Condition(answer.sql, column, role, answer.values)]

    def _ask_for_public_values(
        self, subject: str, flag: Flag, *, has_null: bool, labels: Mapping[Any, str], may_show_values: bool
    ) -> _PublicValues | None:
        """Ask the site's owner which values of a column make a row public.

        If the column has few values and they are safe to print, each value is an option. Otherwise the options are
        "empty" and "set", or, for a date column, "empty", "past" and "future". Return None if the owner says that the
        column does not matter.
        """
        values = []
        if flag.holds_times:
            sql_by_option = self._time_options(subject, flag)
        elif may_show_values and can_list_values(flag.values):
            values = list(flag.values)
            if has_null:
                values.append(None)
            sql_by_option = {}
            for value in values:
                sql_by_option[_describe_value(subject, value, labels)] = flag.is_among([value])
        else:
            sql_by_option = {
                f"{subject} is empty or 0": flag.is_empty(),
                f"{subject} is set": f"NOT ({flag.is_empty()})",
            }

        options = list(sql_by_option)
        text = f"Which values of `{subject}` mean that anyone may read the row?"
        indexes = self._interview.choose_or_dismiss(OwnerQuestion(subject, text, options))
        if indexes is None:
            return None
        if values and indexes:
            chosen_values = [values[index] for index in indexes]
            return _PublicValues(flag.is_among(chosen_values), chosen_values)
        alternatives = [sql_by_option[options[index]] for index in indexes]
        return _PublicValues(any_of(alternatives))

    def _time_options(self, subject: str, flag: Flag) -> dict[str, str]:
        """Return the options of a question about a time column (empty, past, future), each with its SQL condition."""
        has_passed = flag.has_passed(self._utc_offset)
        return {
            f"{subject} is empty": flag.is_off(),
            f"{subject} has passed": has_passed,
            f"{subject} is still to come": f"(NOT ({flag.is_off()}) AND NOT ({has_passed}))",
        }

    async def _has_null(self, table: TableInfo, flag: Flag) -> bool:
        return await self._reader.has_row(table, f"{flag.column.sql} IS NULL")


def any_of(conditions: Sequence[str]) -> str:
    """Join SQL conditions with OR. An empty list gives a condition that is always false."""
    if not conditions:
        return ALWAYS_FALSE
    if len(conditions) == 1:
        return conditions[0]
    return f"({' OR '.join(conditions)})"


def not_all_of(conditions: Sequence[str]) -> str:
    """Write an SQL condition that is true when at least one of `conditions` is false or null."""
    return f"({' AND '.join(conditions)}) IS NOT TRUE"


def can_list_values(values: Sequence[Any]) -> bool:
    """Return whether a column's values are few and simple enough to be listed in a question and in a query."""
    return 0 < len(values) <= MAX_LISTED_VALUES and all(_is_short_literal(value) for value in values)


def _is_short_literal(value: object) -> bool:
    """Return whether a value is short and can be written as an SQL literal.

    Binary values, and strings that contain a backslash, are never written as literals.
    """
    if isinstance(value, bytes):
        return False
    text = str(value)
    return len(text) <= _MAX_SHOWN_VALUE_CHARS and "\\" not in text


def _column_role(table: TableInfo, column: str) -> Role | None:
    """Classify a column, from its name, by how it may hide a row: for example as a status, a type or a password.

    This is the same as `role_of`, except that a column called `content_type` counts as a type.
    """
    if column == table.column("content_type"):
        return "type"
    return role_of(table, column)


def _may_hold_secrets(table: TableInfo, column: str) -> bool:
    """Return whether a column is named like a secret, such as `access_token`. `status_code` is not."""
    column_words = split_column_name(table, column)
    is_status = "status" in column_words or "state" in column_words
    if is_status or not column_words:
        return False
    return column_words[-1].endswith(_SECRET_SUFFIXES)


def _may_hold_private_values(table: TableInfo, column: str) -> bool:
    """Return whether a column's values must not be printed, because they may be secrets or private text."""
    column_words = table.unprefixed_words(column)
    holds_free_text = bool(column_words) and column_words[-1] in _FREE_TEXT_WORDS
    return holds_free_text or _may_hold_secrets(table, column)


def _allow_public_values(
    flag: Flag, public_values: frozenset[str], *, allow_null: bool = False
) -> str | None:
    """Write an SQL condition that lists the public values of a status or type column.

    Return None if the column holds a value that is known neither as public nor as private.
    """
    known_values = public_values | PRIVATE_VALUES
    if any(normalise_value(value) not in known_values for value in flag.values):
        return None
    allowed = [value for value in flag.values if normalise_value(value) in public_values]
    if allow_null:
        allowed.append(None)
    return flag.is_among(allowed or ["published"])


def _requires_published(table: TableInfo, condition: Condition) -> bool:
    """Return whether an SQL condition requires a row to be marked as published, by a status or by a boolean."""
    is_chosen_status = bool(condition.chosen_values) and stem_of(table, condition.column) in _STATUS_STEMS
    mentions_publishing = condition.role in ("shows", "status") and "publish" in condition.sql.lower()
    mentions_publishing_in_chinese = "已发布" in condition.sql
    return is_chosen_status or mentions_publishing or mentions_publishing_in_chinese


def _describe_value(subject: str, value: object, labels: Mapping[Any, str]) -> str:
    """Write one value of a column as an option in a question, such as `posts.tier_id = 2 (Gold)`."""
    if value is None:
        return f"{subject} is null"
    option = f"{subject} = {literal(value)}"
    label = labels.get(value)
    if label:
        option += f" ({label})"
    return option
