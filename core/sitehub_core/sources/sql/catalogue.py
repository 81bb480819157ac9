"""The tables that a database has, and what their names suggest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sitehub_core.sources.sql.database import Database, as_text

_NAMES_LISTED = 40


def words(name: str) -> list[str]:
    """`isDraft`, `IsDraft` and `is_draft` are the same two words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower())


def _singular(word: str) -> str:
    return word if word in ("news", "series") else re.sub(r"(?<!s)s$", "", re.sub("ies$", "y", word))


@dataclass(frozen=True, slots=True)
class FoundTable:
    """A table's name and its columns' names, as the database spells them."""

    name: str
    columns: tuple[str, ...]

    @property
    def nouns(self) -> list[str]:
        return [_singular(word) for word in words(self.name)] or [self.name]

    @property
    def noun(self) -> str:
        """What one row is: `post` for `blog_post`, `wp_posts` and `Post`."""
        return self.nouns[-1]

    def bare(self, column: str) -> list[str]:
        """The column's words, less the table's own name in front: `post_title` is a title."""
        found = words(column)
        return found[1:] if len(found) > 1 and found[0] in self.nouns else found

    def column(self, names: str) -> str | None:
        """The first of these names, which spaces separate, that the table has in any spelling."""
        spelled = {"".join(self.bare(column)): column for column in self.columns}
        spelled |= {"".join(words(column)): column for column in self.columns}
        wanted = (name.replace("_", "") for name in names.split())
        return next((spelled[name] for name in wanted if name in spelled), None)

    @property
    def key(self) -> str | None:
        return self.column(f"id {self.noun[0]}id pk uuid")

    def reference_to(self, other: "FoundTable") -> str | None:
        """By name, since many schemas declare no foreign keys."""
        column = self.column(f"{other.noun}_id {''.join(other.nouns[-2:])}_id {other.noun[0]}id")
        is_own_key = column == self.key and self.columns[0] == column and len(self.columns) > 3
        return None if other is self or is_own_key or not other.key else column


async def read_catalogue(database: Database, seconds: float = 0) -> Sequence[FoundTable]:
    columns = defaultdict(list)
    for table, column in await database.fetch(database.dialect.all_columns, seconds=seconds):
        columns[as_text(table)].append(as_text(column))
    return [FoundTable(name, tuple(columns[name])) for name in sorted(columns)]


def table_names(tables: Iterable[FoundTable]) -> str:
    names = [table.name for table in tables]
    if not names:
        return "this account sees no tables"
    more = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
    return f"its tables are {', '.join(names[:_NAMES_LISTED])}{more}"
