"""What `add` finds in a database: an application that has a preset, or tables that a kind can propose a query for."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC
from functools import partial
from typing import Any

from sitehub_core.discovery.sql.applications import applications
from sitehub_core.discovery.sql.proposal import Candidate, QueryWriter
from sitehub_core.model.recognition import Origin, Owner, Recognition
from sitehub_core.sources.sql.catalogue import FoundTable, read_catalogue, table_names
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for

Find = Callable[[Sequence[FoundTable]], Iterable[Candidate]]
Propose = Callable[[QueryWriter, FoundTable], Awaitable[str | dict[str, str]]]

_STATEMENT_S = 30
_HALO = FoundTable("extensions", ("name", "data", "version"))


async def recognise_database(
    origin: Origin, package: str, noun: str, find: Find, propose: Propose
) -> list[Recognition]:
    """`find` picks the tables that could hold the kind's items, and `propose` writes the `query` for one."""
    if not origin.dsn:
        return []
    async with _opened(origin) as database:
        tables = await read_catalogue(database)

    async def settings(table: FoundTable, owner: Owner) -> dict[str, Any]:
        async with _opened(origin) as database:
            writer = QueryWriter(database, tables, owner, origin.base_url)
            query = await propose(writer, table)
            origin.covering_ids[:] = await writer.covering_ids()
        return {
            "dsn": origin.dsn,
            "base_url": writer.base_url,
            "timezone": writer.timezone,
            "body_format": writer.body_format,
            "query": query,
        }

    origin.seen.append(
        f"no table has an id with a title and a text, or with an image ({table_names(tables)})"
    )
    if _HALO in tables:
        origin.seen.append("Halo's text cannot be read with SQL, so add the site's address instead")
    proposed = [
        Recognition(each.fit, f"{noun} in the table `{each.table.name}`", partial(settings, each.table))
        for each in find(tables)
    ]
    return [*applications(origin, package, tables), *proposed]


@asynccontextmanager
async def _opened(origin: Origin) -> AsyncIterator[Database]:
    database = database_for(parse_dsn(origin.dsn), _STATEMENT_S, UTC)
    try:
        yield database
    finally:
        await database.aclose()
