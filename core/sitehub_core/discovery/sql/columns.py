"""Judging one column: it is harmless, or a flag to filter by, or a doubt for the owner."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sitehub_core.discovery.sql.harmless import is_harmless, is_lock, is_order
from sitehub_core.discovery.sql.interview import Doubt, Interview
from sitehub_core.discovery.sql.reader import TableReader
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import (
    MOST_VALUES,
    PRIVATE_VALUES,
    PUBLIC_VALUES,
    Flag,
    literal,
    spelling,
)
from sitehub_core.sources.sql.flags import Role, named_words, role_of, stem_of
from sitehub_core.text.words import word_set

NO_ROW = "1 = 0"
PRIVATE_NAMES = PRIVATE_VALUES - word_set(
    "review reviewing future message archived friends revision pm inherit df"
)
"""As the name of a category or a layout, these suggest that its rows are not public."""

_PUBLIC_IN_FORUMS = word_set(
    "closed locked solved resolved answered unanswered unsolved pinned 已解决 未解决"
)
_PUBLIC_TYPES = PUBLIC_VALUES | word_set(
    "post page article blog news story tutorial original repost reprint translation markdown md html richtext "
    "text image photo picture wallpaper video link question answer discussion topic thread comment reply "
    "regular default standard sticky announcement category tag forum board album jpg jpeg png gif webp "
    "image/jpeg image/png image/gif image/webp text/html text/markdown 原创 转载 翻译 文章 页面"
)
_KINDS = word_set("disk bucket template layout format source label category version")
_LIFE_CYCLES = word_set("status state stage phase")
# The values of these are neither read nor shown. They may be secrets, or text that is not public.
_SECRET_WORDS = word_set("secret token key code pin pass hash salt credential answer")
_PROSE_WORDS = word_set("note notes content text body remark memo reason message email phone")
_LONGEST_VALUE_SHOWN = 40


@dataclass(frozen=True, slots=True)
class Condition:
    """SQL that holds for the public rows of a table."""

    sql: str
    column: str = ""
    """The column that it tests, if it tests one."""
    role: Role | None = None
    chosen: Sequence[Any] = ()
    """The values that the owner called public."""


class ColumnJudge:
    """Turns columns into conditions, and asks about those that it does not understand."""

    def __init__(self, reader: TableReader, interview: Interview, utc_offset: timedelta) -> None:
        self._reader = reader
        self._interview = interview
        self._utc_offset = utc_offset
        self.decisive: dict[str, dict[str, Flag]] = defaultdict(dict)
        """For each table, its flags and the columns that were doubted."""

    async def conditions(
        self, table: FoundTable, columns: Sequence[str], *, is_thread: bool = False, is_board: bool = False
    ) -> list[Condition]:
        """The conditions on these columns. A forum's threads, posts and boards can be read when locked."""
        conditions: list[Condition] = []
        dates: list[tuple[str, Flag]] = []
        for column in columns:
            role = _role(table, column)
            is_lock_on_replies = is_lock(table, column) and (
                is_thread or (is_board and "lock" in column.lower())
            )
            if is_lock_on_replies or (role is None and await self._is_harmless(table, column)):
                continue
            flag = await self._flag(table, column, role)
            if role == "shows" and flag.holds_times:
                dates.append((column, flag))
            elif condition := await self._judge(table, column, role, flag, is_thread):
                conditions.append(condition)
        # Where nothing else says that a row is published, having no date is what makes it a draft.
        says_published = any(_says_published(table, each) for each in conditions)
        for column, flag in dates:
            may_be_unset = says_published and not stem_of(table, column).startswith("approv")
            sql = flag.plain_condition("shows", self._utc_offset, may_be_unset=may_be_unset)
            conditions.append(Condition(sql or NO_ROW, column, "shows"))
        return conditions

    async def ask(
        self, table: FoundTable, column: str, labels: Mapping[Any, str] | None = None
    ) -> Condition | None:
        """Ask about a column, whatever its name. `labels` says what its values stand for."""
        role = _role(table, column)
        return await self._ask(table, column, role, await self._flag(table, column, role), labels or {})

    def ask_about_setting(self, subject: str, name: str, flag: Flag) -> str | None:
        """The condition on the value of one setting, in a table of names and values."""
        may_show = not _may_be_private(FoundTable(subject, (name,)), name)
        answer = self._ask_about_values(subject, flag, has_null=False, labels={}, may_show=may_show)
        return answer[0] if answer else None

    def _ask_about_values(
        self, subject: str, flag: Flag, *, has_null: bool, labels: Mapping[Any, str], may_show: bool
    ) -> tuple[str, list[Any]] | None:
        """The condition that the owner chooses, with the chosen values. None if the doubt is dismissed."""
        values = []
        if flag.holds_times:
            options = self._options_for_times(subject, flag)
        elif may_show and can_be_listed(flag.values):
            values = [*flag.values, None] if has_null else list(flag.values)
            options = {_option(subject, value, labels): flag.is_among([value]) for value in values}
        else:
            options = {
                f"{subject} is empty or 0": flag.is_empty(),
                f"{subject} is set": f"NOT ({flag.is_empty()})",
            }
        question = f"Which values of `{subject}` mean that anyone may read the row?"
        places = self._interview.choose_or_dismiss(Doubt(subject, question, list(options)))
        if places is None:
            return None
        if values and places:
            chosen = [values[place] for place in places]
            return flag.is_among(chosen), chosen
        return any_of([list(options.values())[place] for place in places]), []

    async def _is_harmless(self, table: FoundTable, column: str) -> bool:
        if not is_harmless(table, column):
            return False
        if table.bare(column) == ["pin"]:  # A switch pins its row, and anything else may be a PIN.
            flag = await self._reader.flag(table, column)
            return flag.column.type == "boolean" or (flag.holds_numbers and set(flag.values) <= {0, 1})
        if stem_of(table, column) in _KINDS:
            flag = await self._reader.flag(table, column)
            return PRIVATE_NAMES.isdisjoint(map(spelling, flag.values))
        if not is_order(table, column) or not table.column("title subject content body message"):
            return True
        # Discuz! and its like give drafts and deleted threads a negative place in the order.
        if column.lower() == "displayorder" and not table.column("name"):
            return False
        flag = await self._reader.flag(table, column)
        return not (flag.holds_numbers and await self._reader.has_row(table, f"{flag.column.sql} < 0"))

    async def _flag(self, table: FoundTable, column: str, role: Role | None) -> Flag:
        if role == "password" or (role != "hides" and _may_be_secret(table, column)):
            return await self._reader.unread_flag(table, column)
        flag = await self._reader.flag(table, column)
        self.decisive[table.name][column] = flag
        return flag

    async def _judge(
        self, table: FoundTable, column: str, role: Role | None, flag: Flag, is_thread: bool
    ) -> Condition | None:
        sql = None
        if role == "type":
            has_null = await self._has_null(table, flag)
            sql = _among_known(flag, _PUBLIC_TYPES, with_null=has_null or not flag.values)
        elif role == "status" and flag.values:
            is_thread_state = is_thread and stem_of(table, column) in _LIFE_CYCLES
            sql = _among_known(flag, PUBLIC_VALUES | _PUBLIC_IN_FORUMS if is_thread_state else PUBLIC_VALUES)
        elif role:
            sql = flag.plain_condition(role, self._utc_offset)
        if sql:
            return Condition(sql, column, role)
        return await self._ask(table, column, role, flag, {})

    async def _ask(
        self, table: FoundTable, column: str, role: Role | None, flag: Flag, labels: Mapping[Any, str]
    ) -> Condition | None:
        answer = self._ask_about_values(
            f"{table.name}.{column}",
            flag,
            has_null=await self._has_null(table, flag),
            labels=labels,
            may_show=not _may_be_private(table, column),
        )
        if answer is None:
            return None
        sql, chosen = answer
        return Condition(sql, column, role, chosen)

    async def _has_null(self, table: FoundTable, flag: Flag) -> bool:
        return await self._reader.has_row(table, f"{flag.column.sql} IS NULL")

    def _options_for_times(self, subject: str, flag: Flag) -> dict[str, str]:
        passed = flag.has_passed(self._utc_offset)
        return {
            f"{subject} is empty": flag.is_off(),
            f"{subject} has passed": passed,
            f"{subject} is still to come": f"(NOT ({flag.is_off()}) AND NOT ({passed}))",
        }


def any_of(conditions: Sequence[str]) -> str:
    if len(conditions) > 1:
        return f"({' OR '.join(conditions)})"
    return conditions[0] if conditions else NO_ROW


def fails(conditions: Sequence[str]) -> str:
    """That not all of the conditions hold. One that is null does not."""
    return f"({' AND '.join(conditions)}) IS NOT TRUE"


def _role(table: FoundTable, column: str) -> Role | None:
    if column == table.column("content_type"):
        return "type"
    return role_of(table, column)


def _may_be_secret(table: FoundTable, column: str) -> bool:
    named = named_words(table, column)
    is_status = "status" in named or "state" in named
    return not is_status and any(word.endswith(tuple(_SECRET_WORDS)) for word in named[-1:])


def _may_be_private(table: FoundTable, column: str) -> bool:
    return _may_be_secret(table, column) or not _PROSE_WORDS.isdisjoint(table.bare(column)[-1:])


def _among_known(flag: Flag, public: frozenset[str], *, with_null: bool = False) -> str | None:
    """Name the public values, if every value is known to be public or not to be."""
    if not set(map(spelling, flag.values)) <= public | PRIVATE_VALUES:
        return None
    named = [value for value in flag.values if spelling(value) in public]
    if with_null:
        named.append(None)
    return flag.is_among(named or ["published"])


def _says_published(table: FoundTable, condition: Condition) -> bool:
    is_chosen_status = bool(condition.chosen) and stem_of(table, condition.column) in _LIFE_CYCLES
    is_publishing = condition.role in ("shows", "status") and "publish" in condition.sql.lower()
    return is_chosen_status or is_publishing or "已发布" in condition.sql


def can_be_listed(values: Sequence[Any]) -> bool:
    def is_plain(value: object) -> bool:
        text = str(value)
        return not isinstance(value, bytes) and len(text) <= _LONGEST_VALUE_SHOWN and "\\" not in text

    return 0 < len(values) <= MOST_VALUES and all(map(is_plain, values))


def _option(subject: str, value: object, labels: Mapping[Any, str]) -> str:
    if value is None:
        return f"{subject} is null"
    label = labels.get(value)
    return f"{subject} = {literal(value)}" + (f" ({label})" if label else "")
