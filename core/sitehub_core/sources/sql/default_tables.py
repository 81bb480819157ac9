"""Keeps drafts and private rows out of a table for which the owner wrote no query.

Such rows are recognised by flag columns, such as `is_draft` or `status`.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import (
    PRIVATE_VALUES,
    PUBLIC_VALUES,
    Flag,
    min_utc_offset,
    normalise_value,
    read_values,
)
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import TIME_TYPES, Column, ColumnType
from sitehub_core.sources.sql.errors import MissingTableError, in_backticks
from sitehub_core.sources.sql.names import words
from sitehub_core.sources.sql.privacy_columns import Role, is_named_as_time, role_of, stem_of
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec

_SELECT_FROM_ONE_TABLE = re.compile(
    r"""
    \s* select \b (?: (?!\bfrom\b) . )*+   # the columns, up to the first FROM
    from \s+ (?P<table> [\w."`]+ )
    [\w\s]*                                # an alias, or a simple ORDER BY
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_FILTERING_KEYWORD = re.compile(r"\b(?:where|join|having)\b", re.IGNORECASE)
_SAMPLE_ROWS = 200
_CREATION_COLUMNS = "created_at created created_on create_time created_time date_created inserted_at"
_FORUM_TABLES = ("questions", "answers", "tags")
_VALUE_PLACEHOLDER = "<its public value>"


class Select(NamedTuple):
    """The SELECT that provides one of a site's tables."""

    sql: str
    column_types: Mapping[str, ColumnType] | None = None
    """The columns that it yields, if the database has been asked for them already."""


async def default_select(
    database: Database, settings: SqlSettings, spec: TableSpec, seconds: float
) -> Select:
    """Write the SELECT of the public rows in a table, such as `posts`, for which the owner wrote no query.

    Raises `RefusedError` if it is unclear which values of a flag column, such as `status`, mean public. The error
    proposes a query for the owner to check.
    """
    table_name = f"{settings.prefix}{spec.name}"
    select = f"SELECT * FROM {table_name}"
    try:
        column_types = await database.describe(select, seconds=seconds)
    except MissingTableError:
        return Select(select)  # `MappedTable.describe` will fail on it, with a fuller message.

    table = TableInfo(spec.name, tuple(column_types))
    roles = _flag_roles(table)
    utc_offset = min_utc_offset(settings.zone)
    has_published_flag = table.column("is_published published") in roles
    # A null `published_at` marks a draft where another column says when the row was written.
    undated_is_draft = bool(table.column(_CREATION_COLUMNS)) and not has_published_flag

    conditions = []
    guesses = {}
    for name, role in roles.items():
        column = Column(f"{table_name}.{database.dialect.quoted(name)}", column_types[name])
        values = await _sample_values(database, table_name, column, role, seconds)
        flag = Flag(database.dialect, column, values, is_named_as_time(table, name))
        if name.lower() == "published_at" and not undated_is_draft:
            conditions.append(flag.is_not_future(utc_offset))
            continue
        condition = flag.public_condition(role, utc_offset, may_be_unset=has_published_flag)
        if condition:
            conditions.append(condition)
        elif role != "type" or _has_private_value(flag):
            guesses[name] = _guess_condition(flag, utc_offset)

    where = " AND ".join(filter(None, [*conditions, *guesses.values()]))
    if where:
        select += f" WHERE {where}"
    if guesses:
        raise RefusedError(_unclear_flags_message(table_name, spec, list(guesses), select))
    return Select(select, column_types)


async def check_unfiltered_queries(database: Database, settings: SqlSettings) -> list[str]:
    """Return a warning for each of the owner's queries that serves every row of a table which has flag columns."""
    warnings = []
    for name, query in settings.queries.items():
        match = _SELECT_FROM_ONE_TABLE.fullmatch(query)
        if not match or _FILTERING_KEYWORD.search(query):
            continue
        try:
            column_types = await database.describe(f"SELECT * FROM {match['table']}")
        except SourceError:  # The account may be granted only the columns that the query reads.
            continue
        table = TableInfo(name, tuple(column_types))
        flags = [column for column in table.columns if _is_certain_flag(table, column)]
        if flags:
            warnings.append(
                f"every row of `{match['table']}` is served, whatever its {in_backticks(flags)}; "
                "keep drafts and private rows out with a `query`"
            )
    return warnings


def _is_certain_flag(table: TableInfo, column: str) -> bool:
    """Return whether a column's name shows for certain that it controls who may read a row, as `is_draft` does.

    Names such as `type` and `min_level` only suggest it.
    """
    return role_of(table, column) not in (None, "type", "suspect")


def _flag_roles(table: TableInfo) -> dict[str, Role]:
    """Find a table's flag columns, which may decide whether a row is public. Return the `Role` of each by name."""
    roles = {}
    for column in table.columns:
        role = role_of(table, column)
        if role and not _only_stops_replies(table, column):
            roles[column] = role
    return roles


def _only_stops_replies(table: TableInfo, column: str) -> bool:
    """Return whether a column is a forum's `is_locked` or `is_open`, which leaves the thread readable."""
    stem = stem_of(table, column)
    if stem == "open":
        return table.name == "questions"
    return stem == "locked" and table.name in _FORUM_TABLES


async def _sample_values(
    database: Database, table_name: str, column: Column, role: Role, seconds: float
) -> list[object]:
    """Sample a flag column's values, to see how it spells them. This runs at every refresh, so it reads few rows."""
    is_clear_from_type = column.type == "boolean" or column.type in TIME_TYPES
    if role == "password" or is_clear_from_type:
        return []
    if role == "type":  # One draft among many articles must be seen.
        return await read_values(database, column, table_name, seconds)
    first_rows = f"(SELECT {column.sql} FROM {table_name} LIMIT {_SAMPLE_ROWS}) AS {table_name}"
    return await read_values(database, column, first_rows, seconds)


def _has_private_value(flag: Flag) -> bool:
    """Return whether any value of a flag is, or contains, a word for a private row, as `auto-draft` does."""
    for value in flag.values:
        value_and_words = [normalise_value(value), *words(str(value))]
        if PRIVATE_VALUES.intersection(value_and_words):
            return True
    return False


def _guess_condition(flag: Flag, utc_offset: timedelta) -> str:
    """Guess the SQL condition on a flag column that selects the public rows, for the owner to check.

    The guess goes in an error message that MCP clients see too, so it quotes only well-known values, such as
    `published`.
    """
    has_started = flag.public_condition("starts", utc_offset)
    if has_started:
        return has_started
    public_values = [value for value in flag.values if normalise_value(value) in PUBLIC_VALUES]
    if public_values:
        return flag.is_among(public_values)
    return f"{flag.column.sql} = {_VALUE_PLACEHOLDER}"


def _unclear_flags_message(table_name: str, spec: TableSpec, columns: Sequence[str], select: str) -> str:
    """Write the error message that asks the owner to check a guessed `query` and paste it into the settings."""
    setting = f"query.{spec.name}" if spec.name in _FORUM_TABLES else "query"
    next_step = f"fill in {_VALUE_PLACEHOLDER}" if _VALUE_PLACEHOLDER in select else "check its values"
    return (
        f"nothing is served, because {in_backticks(columns)} of `{table_name}` may decide which rows are public; "
        f"paste this into the site's settings and {next_step}, or drop a condition that does not: "
        f"{setting} = '''{select}'''"
    )
