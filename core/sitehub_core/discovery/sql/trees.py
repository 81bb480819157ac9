"""Containers inside containers: one is public only if all above it are, to any depth."""

from collections.abc import Sequence
from dataclasses import dataclass

from sitehub_core.discovery.sql.columns import fails
from sitehub_core.discovery.sql.reader import TableReader
from sitehub_core.discovery.sql.references import Reference, References
from sitehub_core.discovery.sql.ties import Meaning, is_parent_column, ties_to
from sitehub_core.sources.sql.catalogue import FoundTable

_CHILD = "child_id descendant_id child descendant"


@dataclass(frozen=True, slots=True)
class Edges:
    """Two columns of a table, which pair a container with one above it."""

    table: FoundTable
    child: str
    parent: str


def edges_of(container: FoundTable, references: References) -> list[Edges]:
    """The container's own column of parents, and any tables of parents and children."""
    edges = []
    for reference in references.of(container).values():
        if reference.is_parent and not reference.is_pointer and container.key:
            edges.append(Edges(container, container.key, reference.column))
    for tie in ties_to(container, references, is_item=False):
        if tie.meaning != Meaning.TREE:
            continue
        ends = [each.column for each in (tie.reference, tie.other) if each]
        parents = [column for column in tie.table.columns if is_parent_column(column)]
        if parents:
            edges += [Edges(tie.table, end, parents[0]) for end in ends if end != parents[0]]
        else:  # Either end may be the parent.
            edges += [Edges(tie.table, *ends), Edges(tie.table, *reversed(ends))]
    for table in references.tables:  # Only its name ties one such as `category_closure` to the containers.
        child = table.column(_CHILD)
        parent = next(filter(is_parent_column, table.columns), None)
        if child and parent and container.noun in table.nouns:
            edges.append(Edges(table, child, parent))
    return list(dict.fromkeys(edges))


async def public_keys(
    reader: TableReader, reference: Reference, conditions: Sequence[str], edges: Sequence[Edges]
) -> str:
    """A SELECT of the keys of the containers that meet the conditions, as do all their ancestors."""
    container = reference.target
    source = reader.name(container)
    _, wanted = await reader.both_ends(reference)
    if not edges:
        return f"SELECT {wanted} FROM {source} WHERE {' AND '.join(conditions)}"
    key = reader.name(container, container.key)
    pairs = " UNION ALL ".join(
        f"SELECT {reader.name(each.table, each.child)} AS child, {reader.name(each.table, each.parent)} AS parent "
        f"FROM {reader.name(each.table)}"
        for each in edges
    )
    # UNION drops the rows that it has seen, so a cycle ends too.
    return (
        "\n    WITH RECURSIVE closed_rows (id) AS ("
        f"\n      SELECT {key} FROM {source} WHERE {fails(conditions)}"
        f"\n      UNION SELECT edges.child FROM ({pairs}) edges JOIN closed_rows ON edges.parent = closed_rows.id)"
        f"\n    SELECT {wanted} FROM {source} WHERE {key} NOT IN (SELECT id FROM closed_rows WHERE id IS NOT NULL)"
    )
