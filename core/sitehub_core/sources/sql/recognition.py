"""What `add` finds in a database: an application that has a preset, or tables that a kind can propose a query for."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC
from functools import partial
from typing import Any

from sitehub_core.model.recognition import Fit, Match, Origin, Owner
from sitehub_core.sources.sql.catalogue import FoundTable, read_catalogue, table_names
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.engines import database_for
from sitehub_core.sources.sql.presets import preset_names, read_preset
from sitehub_core.sources.sql.proposal import Candidate, QueryWriter

Find = Callable[[Sequence[FoundTable]], Iterable[Candidate]]
Propose = Callable[[QueryWriter, FoundTable], Awaitable[str | dict[str, str]]]

_STATEMENT_S = 30
_HALO = FoundTable("extensions", ("name", "data", "version"))


async def recognise_database(
    origin: Origin, package: str, noun: str, find: Find, propose: Propose
) -> list[Match]:
    """`find` picks the tables that could hold the kind's items, and `propose` writes the `query` for one."""
    if not origin.dsn:
        return []
    async with _opened(origin) as database:
        tables = await read_catalogue(database)

    async def settings(table: FoundTable, owner: Owner) -> dict[str, Any]:
        async with _opened(origin) as database:
            writer = QueryWriter(database, tables, owner, origin.base_url)
            query = await propose(writer, table)
        return {"dsn": origin.dsn, "base_url": writer.base_url, "query": query}

    origin.seen.append(
        f"no table has an id with a title and a text, or with an image ({table_names(tables)})"
    )
    if _HALO in tables:
        origin.seen.append("Halo's text cannot be read with SQL, so add the site's address instead")
    proposed = [
        Match(each.fit, f"{noun} in the table `{each.table.name}`", partial(settings, each.table))
        for each in find(tables)
    ]
    return [*_applications(origin, package, tables), *proposed]


def _applications(origin: Origin, package: str, tables: Sequence[FoundTable]) -> Iterator[Match]:
    for name in preset_names(package):
        preset = read_preset(package, name)
        if not preset.signature or parse_dsn(origin.dsn).engine not in preset.engines:
            continue
        for table in tables:
            if table.name.endswith(preset.signature.table) and set(preset.signature.columns) <= set(
                table.columns
            ):
                prefix = table.name.removesuffix(preset.signature.table)
                settings = {"dsn": origin.dsn, "preset": name, "base_url": origin.base_url}
                if prefix != preset.table_prefix:
                    settings["table_prefix"] = prefix
                yield Match(Fit.CERTAIN, f"{preset.signature.name}, with the table `{table.name}`", settings)


@asynccontextmanager
async def _opened(origin: Origin) -> AsyncIterator[Database]:
    database = database_for(parse_dsn(origin.dsn), _STATEMENT_S, UTC)
    try:
        yield database
    finally:
        await database.aclose()
