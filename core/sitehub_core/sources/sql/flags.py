"""Columns that decide whether a row is public, and the conditions that keep the other rows out.

A condition names what is public, so a value that appears later stays out. What names and values leave open
is asked, never guessed.
"""

from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Owner
from sitehub_core.sources.sql.catalogue import FoundTable, words
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.dialect import Column
from sitehub_core.text.dates import MILLISECONDS_FROM

Role = Literal["hides", "shows", "expires", "password", "status", "type", "unknown"]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HIDES = _set(
    "draft drafted unpublished hidden hide invisible unlisted deleted delete del removed trashed trash discarded "
    "recycled private secret internal confidential protected encrypted restricted readrestricted spam banned "
    "blocked disabled archived pending rejected unhealthy paid premium vip membersonly memberonly loginrequired "
    "registrationrequired 草稿 隐藏 删除 私密"
)
_SHOWS = _set(
    "published publish pub public visible show shown display active enabled enable approved live online listed "
    "released release reviewed audited valid 发布 公开"
)
_EXPIRES = _set("expires expire expiry unpublish")
_PASSWORD = _set("password passwd pwd passcode passwordhash accesspassword")
_STATUS = _set("status state visibility privacy access permission audience 状态")
_TYPE = _set("type kind archetype stage phase mode scope level flag")
_AFFIXES = _set("is has if flag at on time date datetime gmt 是否")
_TIME_WORDS = _set("at on time date datetime gmt")
# A column with one of these words is about something other than who may see the row.
_HARMLESS = _set(
    "comment comments commentable ping toc top pinned sticky featured hot original recommend recommended "
    "accepted adopted best answer answered solution solved resolved closed markdown html edited anonymous "
    "essence digest first cover by id count reason"
)
_PUBLIC_VALUES = _set(
    "published publish pb public everyone live active online approved visible open normal released "
    "已发布 发布 公开 正常"
)
_PUBLIC_IN_FORUMS = _set("closed locked solved resolved answered unanswered pinned")
_PRIVATE_VALUES = _HIDES | _set(
    "df review reviewing scheduled future inherit revision inactive offline members member friends password "
    "whisper message pm 待审核 审核中 已删除 未发布 回收站"
)
_YES, _NO = _set("1 true t y yes"), _set("0 false f n no")
_MOST_VALUES = 20
_EARLIEST_UNIX_TIME = 10**8


def role_of(table: FoundTable, column: str) -> Role | None:
    """What the column's name says that it does."""
    named = table.bare(column)
    stem = "".join(word for word in named if word not in _AFFIXES).removeprefix("是否")
    roles: dict[Role, frozenset[str]] = {
        "hides": _HIDES,
        "shows": _SHOWS,
        "expires": _EXPIRES,
        "password": _PASSWORD,
    }
    for role, stems in roles.items():
        if stem in stems or stem.removeprefix("is") in stems:
            return role
    if stem.removesuffix("id") in _STATUS:
        return "status"
    if _HARMLESS.intersection(named):
        return None
    if _STATUS.intersection(named):
        return "status"
    if (stem or "flag") in _TYPE and not _TIME_WORDS.intersection(named):
        return "type"
    is_suspect = named[:1] == ["is"] or stem == "locked" or (_HIDES | _SHOWS).intersection(named)
    return "unknown" if is_suspect else None


def flag_columns(table: FoundTable) -> list[str]:
    """Those whose names alone show that some rows may not be public."""
    return [name for name in table.columns if role_of(table, name) not in (None, "type", "unknown")]


class PublicRows:
    """Works out the conditions under which a table's rows are public."""

    def __init__(self, database: Database, owner: Owner, *, is_forum: bool = False) -> None:
        self._database = database
        self._owner = owner
        self._is_forum = is_forum

    async def conditions(self, table: FoundTable, alias: str) -> list[str]:
        quoted = self._database.dialect.quoted
        source = f"{quoted(table.name)} {alias}"
        types = await self._database.describe(f"SELECT * FROM {source}")
        conditions: list[str] = []
        times: list[tuple[Role, Column, list[Any]]] = []
        for name in table.columns:
            role = role_of(table, name)
            column = Column(f"{alias}.{quoted(name)}", types[name])
            if role is None or (self._is_forum and "locked" in words(name)):
                continue
            if role == "password":  # Its values are never read.
                conditions.append(f"({column.sql} IS NULL OR {column.sql} = '')")
                continue
            values = await self._values(source, column)
            if role in ("hides", "shows", "expires") and _holds_times(name, column, values):
                times.append((role, column, values))
            elif condition := self._by_value(f"{table.name}.{name}", role, column, values):
                conditions.append(condition)
        says_published = any("publish" in condition.lower() for condition in conditions)
        return conditions + [self._by_time(*each, says_published) for each in times]

    async def _values(self, source: str, column: Column) -> list[Any]:
        rows = await self._database.fetch(
            f"SELECT DISTINCT {column.sql} FROM {source} WHERE {column.sql} IS NOT NULL LIMIT {_MOST_VALUES + 1}"
        )
        # MySQL's BIT(1) comes as a byte.
        return sorted((value[0] if value in (b"\0", b"\1") else value for (value,) in rows), key=str)

    def _by_time(self, role: Role, column: Column, values: list[Any], says_published: bool) -> str:
        dialect, sql = self._database.dialect, column.sql
        numbers = [value for value in values if isinstance(value, int | float)]
        if numbers or column.type == "number":
            scale = " * 1000" if max(numbers, default=0) >= MILLISECONDS_FROM else ""
            unset, passed = f"COALESCE({sql}, 0) = 0", f"{sql} BETWEEN 1 AND {dialect.unix_now}{scale}"
        else:
            unset, passed = f"{sql} IS NULL", dialect.has_passed(column)
        if role == "hides":
            return unset
        if role == "expires":
            return f"({unset} OR NOT ({passed}))"
        # Where nothing else says that a row is published, having no date is what makes it a draft.
        return f"({unset} OR {passed})" if says_published else passed

    def _by_value(self, name: str, role: Role, column: Column, values: list[Any]) -> str | None:
        said = {as_text(value).strip().lower() for value in values}
        if role in ("hides", "shows") and said <= _YES | _NO:
            return _switch(column, values, wanted=role == "shows")
        if role == "type" and not any(_PRIVATE_VALUES.intersection(words(text)) for text in said):
            return None
        if role == "unknown" and not (said & _YES and said <= _YES | _NO):
            return None
        if not values:
            return f"{column.sql} IS NULL"
        public = _PUBLIC_VALUES | _PUBLIC_IN_FORUMS if self._is_forum else _PUBLIC_VALUES
        chosen = [value for value in values if as_text(value).strip().lower() in public]
        if not chosen and said <= _PRIVATE_VALUES:
            raise HubError(f"no row is public, as `{name}` is only ever {', '.join(sorted(said))}")
        if role != "status" or not said <= public | _PRIVATE_VALUES:
            chosen = self._ask(name, values)
        return f"{column.sql} IN ({', '.join(map(literal, chosen))})"

    def _ask(self, name: str, values: list[Any]) -> list[Any]:
        if len(values) > _MOST_VALUES:
            raise HubError(
                f"`{name}` may decide which rows are public, and has too many values to choose from; "
                "write the site's `query` by hand"
            )
        question = f"Which values of `{name}` mean that anyone may read the row?"
        places = self._owner.choose(question, [f"{name} = {literal(each)}" for each in values], several=True)
        return [values[place] for place in places]


def _holds_times(name: str, column: Column, values: Sequence[Any]) -> bool:
    if column.type in ("local_time", "instant") or _TIME_WORDS.intersection(words(name)[-1:]):
        return True
    return any(
        isinstance(value, date)
        or (isinstance(value, int) and value > _EARLIEST_UNIX_TIME)
        or (isinstance(value, str) and value[:4].isdecimal() and value[4:5] == "-")
        for value in values
    )


def _switch(column: Column, values: Sequence[Any], *, wanted: bool) -> str:
    """A switch that was never set is off."""
    sql = column.sql
    if column.type == "other" and not any(isinstance(value, str) for value in values):
        return f"{sql} IS TRUE" if wanted else f"{sql} IS NOT TRUE"  # PostgreSQL's boolean.
    if values and not any(isinstance(value, str) for value in values):
        return f"{sql} = 1" if wanted else f"COALESCE({sql}, 0) = 0"
    spellings = [
        literal(value) for value in values if as_text(value).strip().lower() in (_YES if wanted else _NO)
    ]
    is_so = f"{sql} IN ({', '.join(spellings or [literal(str(int(wanted)))])})"
    return is_so if wanted else f"({sql} IS NULL OR {is_so})"


def literal(value: object) -> str:
    """A value as SQL that people can read and edit, which a bound parameter is not."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    if "\\" in (text := as_text(value)):  # MySQL reads it one way or another, by its SQL mode.
        raise HubError("a value with a backslash cannot be put in a proposed query; write `query` by hand")
    return "'" + text.replace("'", "''") + "'"
