"""The tables that a database has, and what their names suggest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.names import singular, words

_NAMES_LISTED = 40
_SHARE_WITH_PREFIX = 0.8
_TABLE_SUFFIXES = ("table", "tbl", "tb", "entity", "model")


@dataclass(frozen=True)
class FoundTable:
    """A table's name and its columns' names, as the database spells them."""

    name: str
    columns: tuple[str, ...]
    primary_key: tuple[str, ...] = field(default=(), compare=False)
    foreign_keys: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    """For each column that declares one: the table, and its column. That is empty for the table's key."""

    @cached_property
    def nouns(self) -> list[str]:
        found = [singular(word) for word in words(self.name)] or [self.name]
        if len(found) > 1 and found[-1] in _TABLE_SUFFIXES:
            return found[:-1]
        return found

    @property
    def noun(self) -> str:
        """What one row is: `post` for `blog_post`, `wp_posts` and `Post`."""
        return self.nouns[-1]

    def bare(self, column: str) -> list[str]:
        """The column's words, less a prefix that says nothing: `post_title` and `log_Title` are titles."""
        found = words(column)
        if len(found) > 1 and found[0] in (self.noun, self._column_prefix):
            return found[1:]
        return found

    def column(self, names: str) -> str | None:
        """The first of these names, which spaces separate, that the table has in any spelling."""
        wanted = (name.replace("_", "") for name in names.split())
        return next((self._spellings[name] for name in wanted if name in self._spellings), None)

    @property
    def serial(self) -> str | None:
        """The column that is called `id` and nothing more."""
        return next((column for column in self.columns if words(column) == ["id"]), None)

    @cached_property
    def key(self) -> str | None:
        if self.serial:
            return self.serial
        if len(self.primary_key) == 1:
            return self.primary_key[0]
        return self.column(f"id {self.noun}_id {self.noun[0]}id pk uuid uid")

    @cached_property
    def _spellings(self) -> Mapping[str, str]:
        spelled = {}
        for column in self.columns:
            first, *rest = words(column) or [column]
            if rest not in ([], ["id"]) and first in self.nouns:
                spelled["".join(rest)] = column
        spelled |= {"".join(self.bare(column)): column for column in self.columns}
        spelled |= {"".join(words(column)): column for column in self.columns}
        return spelled

    @cached_property
    def _column_prefix(self) -> str:
        """The word that nearly all of the columns start with, if there is one."""
        firsts = Counter(named[0] for named in map(words, self.columns) if len(named) > 1)
        for word, count in firsts.most_common(1):
            if count >= max(3, _SHARE_WITH_PREFIX * len(self.columns)):
                return word
        return ""


async def read_catalogue(database: Database, seconds: float = 0) -> Sequence[FoundTable]:
    """Every table that the account sees, with its declared keys."""
    columns = defaultdict(list)
    for table, column in await database.fetch(database.dialect.all_columns, seconds=seconds):
        columns[as_text(table)].append(as_text(column))
    primary_keys = defaultdict(list)
    foreign_keys: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for row in await database.fetch(database.dialect.all_keys, seconds=seconds):
        table, column, target, target_column = map(as_text, row)
        if target:
            foreign_keys[table][column] = (target, target_column)
        else:
            primary_keys[table].append(column)
    return [
        FoundTable(name, tuple(columns[name]), tuple(primary_keys[name]), foreign_keys[name])
        for name in sorted(columns)
    ]


def table_names(tables: Iterable[FoundTable]) -> str:
    names = [table.name for table in tables]
    if not names:
        return "this account sees no tables"
    more = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
    return f"its tables are {', '.join(names[:_NAMES_LISTED])}{more}"
