"""Choose the database rows whose web pages `add` opens first, to check that they really are public.

Together the chosen rows have every value of each column that might hide a row, such as a status or a category.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, zip_longest

from sitehub_core.discovery.sql.column_conditions import can_list_values
from sitehub_core.sources.sql.checksums import to_item_id
from sitehub_core.sources.sql.conditions import Flag
from sitehub_core.sources.sql.database import Database

_MAX_ITEMS = 50
_MAX_ROWS_READ = 100_000


@dataclass(frozen=True, slots=True)
class SampledColumn:
    """A column such as a status or a category. The sample should have one item for each of the column's values."""

    value_sql: str
    item_id_sql: str
    from_clause: str
    """The FROM clause, and any WHERE clause, of the rows that hold the column."""


def grouping_sql(flag: Flag) -> str:
    """Return an SQL expression to GROUP BY, which divides rows into a few groups by one column.

    If the column has few distinct values, the expression is the column itself. For dates and other columns with many
    values, the expression only tells empty from non-empty.
    """
    if flag.holds_times or not can_list_values(flag.values):
        return f"CASE WHEN {flag.is_empty()} THEN 0 ELSE 1 END"
    return flag.column.sql


async def find_covering_ids(
    database: Database, public_ids_sql: str, columns: Iterable[SampledColumn]
) -> list[str]:
    """Return the ids of a few public items, chosen so that every value of each of `columns` occurs in some item.

    `public_ids_sql` is a SELECT of all public items' ids. The columns take turns to contribute an item, so that a
    column with many values does not crowd out the others.
    """
    rows = await database.fetch(f"{public_ids_sql} ORDER BY 1 DESC LIMIT {_MAX_ROWS_READ}")
    public_ids = {to_item_id(item_id) for (item_id,) in rows}
    examples = [await _find_example_ids(database, column, public_ids) for column in columns]
    interleaved = chain.from_iterable(zip_longest(*examples))
    item_ids = [item_id for item_id in dict.fromkeys(interleaved) if item_id]
    return item_ids[:_MAX_ITEMS]


async def _find_example_ids(
    database: Database, column: SampledColumn, public_ids: Collection[str]
) -> list[str]:
    """Return the id of one public item for each value of a column, starting with the rarest value."""
    # The rows are matched with the public ids here, because a join in SQL can take minutes.
    select = f"SELECT {column.item_id_sql}, {column.value_sql} {column.from_clause}"
    rows = await database.fetch(f"{select} ORDER BY 1 DESC LIMIT {_MAX_ROWS_READ}")
    ids_by_value = defaultdict(list)
    for key, value in rows:
        item_id = to_item_id(key)
        if item_id in public_ids:
            ids_by_value[str(value)].append(item_id)
    return [item_ids[0] for item_ids in sorted(ids_by_value.values(), key=len)]
