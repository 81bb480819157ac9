"""Write the SQL for categories, boards or albums that are nested: one is public only if all its ancestors are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitehub_core.discovery.sql.column_conditions import not_all_of
from sitehub_core.discovery.sql.references import Reference, References
from sitehub_core.discovery.sql.relations import Relation, RelationKind, find_relations, is_parent_column
from sitehub_core.discovery.sql.table_reader import TableReader
from sitehub_core.sources.sql.catalogue import TableInfo

_CHILD_COLUMNS = "child_id descendant_id child descendant"


@dataclass(frozen=True, slots=True)
class Hierarchy:
    """Two columns of one table that record nesting, by pairing a category's key with the key of its parent."""

    table: TableInfo
    child_column: str
    parent_column: str


def find_hierarchies(container: TableInfo, references: References) -> list[Hierarchy]:
    """Return every pair of columns that records how the rows of a table, such as `categories`, are nested.

    The nesting may be in the table's own parent column, or in a separate table of parents and children.
    """
    hierarchies = []
    for reference in references.from_table(container).values():
        if reference.is_self_reference and not reference.is_pointer and container.key:
            hierarchies.append(Hierarchy(container, container.key, reference.column))

    for relation in find_relations(container, references, is_item=False):
        if relation.kind == RelationKind.HIERARCHY:
            hierarchies.extend(_hierarchies_in(relation))

    # A table such as `category_closure` is connected to the containers only by its name.
    for table in references.tables:
        child_column = table.column(_CHILD_COLUMNS)
        parent_column = _find_parent_column(table)
        if child_column and parent_column and container.noun in table.nouns:
            hierarchies.append(Hierarchy(table, child_column, parent_column))
    return list(dict.fromkeys(hierarchies))


async def select_public_keys(
    reader: TableReader, reference: Reference, conditions: Sequence[str], hierarchies: Sequence[Hierarchy]
) -> str:
    """Write a SELECT of the keys of the public categories, boards or albums in the table `reference.target`.

    A row is public if it meets all the SQL `conditions`. If the rows are nested, all of its ancestors must meet them
    too.
    """
    container = reference.target
    table_sql = reader.sql_name(container)
    _, selected = await reader.comparable_columns(reference)
    if not hierarchies:
        return f"SELECT {selected} FROM {table_sql} WHERE {' AND '.join(conditions)}"

    key = reader.sql_name(container, container.key)
    edges = " UNION ALL ".join(_select_edges(reader, hierarchy) for hierarchy in hierarchies)
    # UNION drops the rows that it has already seen, so the recursion ends even on a cycle.
    return (
        "\n    WITH RECURSIVE closed_rows (id) AS ("
        f"\n      SELECT {key} FROM {table_sql} WHERE {not_all_of(conditions)}"
        f"\n      UNION SELECT edges.child FROM ({edges}) edges JOIN closed_rows ON edges.parent = closed_rows.id)"
        f"\n    SELECT {selected} FROM {table_sql} WHERE {key} NOT IN (SELECT id FROM closed_rows WHERE id IS NOT NULL)"
    )


def _hierarchies_in(relation: Relation) -> Iterator[Hierarchy]:
    """Yield the child and parent columns of a table that only pairs categories with other categories."""
    table = relation.table
    key_columns = [relation.reference.column]
    if relation.other:
        key_columns.append(relation.other.column)

    parent_column = _find_parent_column(table)
    if parent_column:
        for column in key_columns:
            if column != parent_column:
                yield Hierarchy(table, column, parent_column)
    else:
        # No name says which column is the parent, so each is taken for the parent of the other.
        first, second = key_columns
        yield Hierarchy(table, first, second)
        yield Hierarchy(table, second, first)


def _find_parent_column(table: TableInfo) -> str | None:
    for column in table.columns:
        if is_parent_column(column):
            return column
    return None


def _select_edges(reader: TableReader, hierarchy: Hierarchy) -> str:
    """Write a SELECT of every (child, parent) pair of keys that a table records."""
    child = reader.sql_name(hierarchy.table, hierarchy.child_column)
    parent = reader.sql_name(hierarchy.table, hierarchy.parent_column)
    return f"SELECT {child} AS child, {parent} AS parent FROM {reader.sql_name(hierarchy.table)}"
