"""Recognise a database for `add`: as a known application, or as tables for which a `query` can be proposed."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from datetime import UTC
from functools import partial
from typing import Any

from sitehub_core.discovery.sql.applications import recognise_applications
from sitehub_core.discovery.sql.item_tables import ItemTable
from sitehub_core.discovery.sql.query_writer import QueryWriter
from sitehub_core.model.recognition import Origin, Owner, Recognition
from sitehub_core.sources.sql.catalogue import TableInfo, describe_tables, read_catalogue
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for

FindTables = Callable[[Sequence[TableInfo]], Iterable[ItemTable]]
ProposeQuery = Callable[[QueryWriter, TableInfo], Awaitable[str | dict[str, str]]]

_STATEMENT_TIMEOUT_S = 30
# Halo, a blog engine, keeps all of its data encoded in this one table.
_HALO_TABLE = TableInfo("extensions", ("name", "data", "version"))


async def recognise_database(
    origin: Origin, package: str, noun: str, find: FindTables, propose: ProposeQuery
) -> list[Recognition]:
    """Return every way in which one kind of site (a blog, a forum or a gallery) could read a database.

    `package` names the Python package with that kind's presets, which are ready-made queries for known applications.
    `noun` is what the kind's items are called, such as "posts". `find` picks the tables that could hold the items.
    `propose` writes the `query` for a table, once that table has been chosen.
    """
    if not origin.dsn:
        return []
    async with _connect(origin) as database:
        tables = await read_catalogue(database)

    async def propose_settings(table: TableInfo, owner: Owner) -> dict[str, Any]:
        async with _connect(origin) as database:
            writer = QueryWriter(database, tables, owner, origin.base_url)
            query = await propose(writer, table)
            origin.covering_ids = await writer.find_covering_ids()
            origin.lacks_links = not writer.selects_url
        return {
            "dsn": origin.dsn,
            "base_url": writer.base_url,
            "timezone": writer.timezone,
            "body_format": writer.body_format,
            "query": query,
        }

    # These notes are shown only if no kind of site recognises the database.
    origin.seen.append(
        f"no table has an id with a title and a text, or with an image ({describe_tables(tables)})"
    )
    if _HALO_TABLE in tables:
        origin.seen.append("Halo's text cannot be read with SQL, so add the site's address instead")

    matches = list(recognise_applications(origin, package, tables))
    for candidate in find(tables):
        description = f"{noun} in the table `{candidate.table.name}`"
        matches.append(Recognition(candidate.fit, description, partial(propose_settings, candidate.table)))
    return matches


def _connect(origin: Origin) -> aclosing[Database]:
    return aclosing(database_for(parse_dsn(origin.dsn), _STATEMENT_TIMEOUT_S, UTC))
