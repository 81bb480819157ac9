"""Choosing the items whose pages `add` opens first: between them they have every value that might hide one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from sitehub_core.discovery.sql.columns import can_be_listed
from sitehub_core.sources.sql.changes import id_text
from sitehub_core.sources.sql.conditions import Flag
from sitehub_core.sources.sql.database import Database

_MOST_ITEMS = 50
_MOST_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class Trait:
    """Something in which public items differ, as SQL."""

    value: str
    item_id: str
    rows: str
    """The FROM and WHERE of the rows that have it."""


def value_of(flag: Flag) -> str:
    """What to tell a column's rows apart by. For times and other columns of many values, that is being empty."""
    if flag.holds_times or not can_be_listed(flag.values):
        return f"CASE WHEN {flag.is_empty()} THEN 0 ELSE 1 END"
    return flag.column.sql


async def covering_ids(database: Database, served: str, traits: Iterable[Trait]) -> list[str]:
    """An item for each value of each trait. `served` is a SELECT of the public items' ids.

    The traits take turns, so one of many values crowds out no other.
    """
    rows = await database.fetch(f"{served} ORDER BY 1 DESC LIMIT {_MOST_ROWS}")
    public = {id_text(item_id) for (item_id,) in rows}
    examples = [await _examples(database, trait, public) for trait in traits]
    in_turns = chain.from_iterable(zip_longest(*examples))
    return [item_id for item_id in dict.fromkeys(in_turns) if item_id][:_MOST_ITEMS]


async def _examples(database: Database, trait: Trait, public: Collection[str]) -> Sequence[str]:
    """One public item for each value, the rarest value first. A join in SQL can take minutes to find them."""
    rows = await database.fetch(
        f"SELECT {trait.item_id}, {trait.value} {trait.rows} ORDER BY 1 DESC LIMIT {_MOST_ROWS}"
    )
    holders = defaultdict(list)
    for key, value in rows:
        if id_text(key) in public:
            holders[str(value)].append(id_text(key))
    return [ids[0] for ids in sorted(holders.values(), key=len)]
