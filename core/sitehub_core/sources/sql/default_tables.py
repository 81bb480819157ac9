"""Which rows are served from a table that the owner wrote no filter for."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import (
    PRIVATE_VALUES,
    PUBLIC_VALUES,
    Flag,
    least_offset,
    read_values,
    spelling,
)
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import Column
from sitehub_core.sources.sql.errors import MissingTableError
from sitehub_core.sources.sql.flags import Role, is_named_as_time, role_of, stem_of
from sitehub_core.sources.sql.names import words
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec

_WHOLE_TABLE = re.compile(r'(?is)\s*select\b(?:(?!\bfrom\b).)*+from\s+([\w."`]+)[\w\s]*')
_FILTERS = re.compile(r"(?i)\b(?:where|join|having)\b")
_SAMPLE_ROWS = 200
_CREATED = "created_at created created_on create_time created_time date_created inserted_at"
_FORUM_TABLES = ("questions", "answers", "tags")
_TO_FILL_IN = "<its public value>"


async def default_select(database: Database, settings: SqlSettings, spec: TableSpec, seconds: float) -> str:
    """The SELECT of a default table's public rows. A flag whose public values are unclear stops the site."""
    name = f"{settings.prefix}{spec.name}"
    whole = f"SELECT * FROM {name}"
    try:
        types = await database.describe(whole, seconds=seconds)
    except MissingTableError:
        return whole  # Mapping it fails with a fuller message.
    table = FoundTable(spec.name, tuple(types))
    roles = _flag_roles(table)
    offset = least_offset(settings.zone)
    has_switch = _has_switch_for_drafts(table, roles)
    conditions = []
    unclear = {}
    for column_name, role in roles.items():
        column = Column(f"{name}.{database.dialect.quoted(column_name)}", types[column_name])
        values = await _sample(database, name, column, role, seconds)
        flag = Flag(database.dialect, column, values, is_named_as_time(table, column_name))
        if column_name.lower() == "published_at" and not _tells_drafts_by_date(table, roles):
            conditions.append(flag.is_not_future(offset))
        elif condition := flag.plain_condition(role, offset, may_be_unset=has_switch):
            conditions.append(condition)
        elif role != "type" or _has_private_value(flag):
            unclear[column_name] = _guessed_condition(flag, offset)
    where = " AND ".join(filter(None, [*conditions, *unclear.values()]))
    select = f"{whole} WHERE {where}" if where else whole
    if unclear:
        raise RefusedError(_how_to_filter(name, spec, list(unclear), select))
    return select


async def unfiltered_flags(database: Database, settings: SqlSettings) -> list[str]:
    """A warning for each `query` that serves a table whole, though it seems to hold rows that are not public."""
    warnings = []
    for name, query in settings.queries.items():
        whole = _WHOLE_TABLE.fullmatch(query)
        if not whole or _FILTERS.search(query):
            continue
        with suppress(SourceError):  # The account may be granted only the columns that it reads.
            table = FoundTable(name, tuple(await database.describe(f"SELECT * FROM {whole[1]}")))
            flags = [each for each in table.columns if role_of(table, each) not in (None, "type", "suspect")]
            if flags:
                warnings.append(
                    f"every row of `{whole[1]}` is served, whatever its {_in_backticks(flags)}; "
                    "keep drafts and private rows out with a `query`"
                )
    return warnings


def _flag_roles(table: FoundTable) -> dict[str, Role]:
    roles = {}
    for column in table.columns:
        role = role_of(table, column)
        if role and not _only_stops_replies(table, column):
            roles[column] = role
    return roles


def _only_stops_replies(table: FoundTable, column: str) -> bool:
    """A thread that is locked, or no longer open, can still be read."""
    stem = stem_of(table, column)
    if stem == "open":
        return table.name == "questions"
    return stem == "locked" and table.name in _FORUM_TABLES


async def _sample(database: Database, name: str, column: Column, role: Role, seconds: float) -> list[object]:
    """The values that show how a flag is spelled. This runs at every refresh, so it reads few rows."""
    if role == "password" or column.type in ("boolean", "local_time", "instant"):
        return []
    if role == "type":  # One draft among many articles must be seen.
        return await read_values(database, column, name, seconds)
    first_rows = f"(SELECT {column.sql} FROM {name} LIMIT {_SAMPLE_ROWS}) AS {name}"
    return await read_values(database, column, first_rows, seconds)


def _has_switch_for_drafts(table: FoundTable, roles: Mapping[str, Role]) -> bool:
    return table.column("is_published published") in roles


def _tells_drafts_by_date(table: FoundTable, roles: Mapping[str, Role]) -> bool:
    """Whether a null `published_at` marks a draft. It does where another column says when the row was written."""
    return bool(table.column(_CREATED)) and not _has_switch_for_drafts(table, roles)


def _has_private_value(flag: Flag) -> bool:
    return any(PRIVATE_VALUES.intersection([spelling(value), *words(str(value))]) for value in flag.values)


def _guessed_condition(flag: Flag, utc_offset: timedelta) -> str:
    """A condition for the owner to check. Callers see it too, so it holds no value but a well-known one."""
    if once_passed := flag.plain_condition("starts", utc_offset):
        return once_passed
    public = [value for value in flag.values if spelling(value) in PUBLIC_VALUES]
    return flag.is_among(public) if public else f"{flag.column.sql} = {_TO_FILL_IN}"


def _how_to_filter(name: str, spec: TableSpec, columns: Sequence[str], select: str) -> str:
    setting = f"query.{spec.name}" if spec.name in _FORUM_TABLES else "query"
    step = f"fill in {_TO_FILL_IN}" if _TO_FILL_IN in select else "check its values"
    return (
        f"nothing is served, because {_in_backticks(columns)} of `{name}` may decide which rows are public; "
        f"paste this into the site's settings and {step}, or drop a condition that does not: "
        f"{setting} = '''{select}'''"
    )


def _in_backticks(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
