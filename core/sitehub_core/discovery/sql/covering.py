"""Choosing the items whose pages `add` opens first: between them they have every value that might hide one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from sitehub_core.sources.sql.changes import id_text
from sitehub_core.sources.sql.conditions import MOST_VALUES, Flag
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dialect import Column

_MOST_ITEMS = 50


@dataclass(frozen=True, slots=True)
class Trait:
    """Something in which public items differ."""

    value: str
    """As SQL."""
    item_id: Column
    rows: str
    """The FROM and WHERE of the rows that have it."""


def value_of(flag: Flag) -> str:
    """What to tell a column's rows apart by. For times and other columns of many values, that is being empty."""
    if flag.holds_times or len(flag.values) > MOST_VALUES:
        return f"CASE WHEN {flag.is_empty()} THEN 0 ELSE 1 END"
    return flag.dialect().text(flag.column) if flag.column.type == "other" else flag.column.sql


async def covering_ids(database: Database, traits: Iterable[Trait]) -> list[str]:
    """An item for each value of each trait. The traits take turns, so one of many values crowds out no other."""
    examples = [await _examples(database, trait) for trait in traits]
    in_turns = chain.from_iterable(zip_longest(*examples))
    return [item_id for item_id in dict.fromkeys(in_turns) if item_id][:_MOST_ITEMS]


async def _examples(database: Database, trait: Trait) -> Sequence[str]:
    key = trait.item_id
    ordered = key.sql if key.type in ("number", "text", "any") else database.dialect().text(key)
    rows = await database.fetch(
        f"SELECT MAX({ordered}) {trait.rows} GROUP BY {trait.value} ORDER BY COUNT(*) LIMIT {_MOST_ITEMS}"
    )
    return [id_text(item_id) for (item_id,) in rows]
