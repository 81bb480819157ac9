"""Reads a database's catalogue (its tables, columns and keys), and finds columns however their names are spelled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.names import singular, words

_MAX_TABLES_IN_MESSAGE = 40
# A first word counts as a table's column prefix if this many of its columns, and this share of them, start with it.
_MIN_PREFIXED_COLUMNS = 3
_MIN_PREFIXED_SHARE = 0.8
_TABLE_SUFFIXES = ("table", "tbl", "tb", "entity", "model")


class ForeignKey(NamedTuple):
    """The table and column that a declared foreign key refers to."""

    table: str
    column: str
    """Empty if the declaration names no column, and so refers to the table's primary key."""


@dataclass(frozen=True)
class TableInfo:
    """A table in a database's catalogue: its name, columns and declared keys, as the database spells them."""

    name: str
    columns: tuple[str, ...]
    primary_key: tuple[str, ...] = field(default=(), compare=False)
    foreign_keys: Mapping[str, ForeignKey] = field(default_factory=dict, compare=False)
    """The target of each column that is declared as a foreign key."""

    @cached_property
    def nouns(self) -> list[str]:
        """The words of the table's name, in the singular: `blog` and `post` for `blog_posts_tbl`."""
        nouns = [singular(word) for word in words(self.name)]
        if len(nouns) > 1 and nouns[-1] in _TABLE_SUFFIXES:
            nouns.pop()
        return nouns or [self.name]

    @property
    def noun(self) -> str:
        """The noun for one row of the table: `post` for `blog_post`, `wp_posts` and `Post`."""
        return self.nouns[-1]

    def unprefixed_words(self, column: str) -> list[str]:
        """Return the words of a column's name without the table's prefix: `title` for `post_title` or `log_Title`."""
        column_words = words(column)
        has_prefix = len(column_words) > 1 and column_words[0] in (self.noun, self._column_prefix)
        return column_words[1:] if has_prefix else column_words

    def column(self, names: str) -> str | None:
        """Find the first of some space-separated column names that the table has, in any spelling.

        For example, `column("title subject")` finds `post_title`, `Title` or `subject`.
        """
        for name in names.split():
            column = self._columns_by_spelling.get(name.replace("_", ""))
            if column is not None:
                return column
        return None

    @property
    def id_column(self) -> str | None:
        """The table's column that is named just `id`, in any spelling, or None."""
        for column in self.columns:
            if words(column) == ["id"]:
                return column
        return None

    @cached_property
    def key(self) -> str | None:
        """The column that identifies a row: `id`, else the primary key, else one named like `post_id` or `uuid`."""
        if self.id_column:
            return self.id_column
        if len(self.primary_key) == 1:
            return self.primary_key[0]
        initial = self.noun[0]
        return self.column(f"id {self.noun}_id {initial}id pk uuid uid")

    @cached_property
    def _columns_by_spelling(self) -> Mapping[str, str]:
        """The column names, under keys that ignore case and separators: `post_title` under `posttitle` and `title`.

        If two columns share a key, the one whose whole name matches wins over one that matches without its prefix.
        """
        columns = {}
        for column in self.columns:
            first, *rest = words(column) or [column]
            is_named_after_table = first in self.nouns and rest not in ([], ["id"])
            if is_named_after_table:
                columns["".join(rest)] = column
        for column in self.columns:
            columns["".join(self.unprefixed_words(column))] = column
        for column in self.columns:
            columns["".join(words(column))] = column
        return columns

    @cached_property
    def _column_prefix(self) -> str:
        """The word that nearly all of the table's columns start with, or an empty string."""
        first_words: Counter[str] = Counter()
        for column in self.columns:
            column_words = words(column)
            if len(column_words) > 1:
                first_words[column_words[0]] += 1
        if not first_words:
            return ""
        [(word, count)] = first_words.most_common(1)
        min_count = max(_MIN_PREFIXED_COLUMNS, _MIN_PREFIXED_SHARE * len(self.columns))
        return word if count >= min_count else ""


async def read_catalogue(database: Database, seconds: float = 0) -> Sequence[TableInfo]:
    """Read every table that the database account can see, with its declared keys, sorted by name."""
    columns = defaultdict(list)
    for table, column in await database.fetch(database.dialect.all_columns, seconds=seconds):
        columns[as_text(table)].append(as_text(column))

    primary_keys = defaultdict(list)
    foreign_keys: dict[str, dict[str, ForeignKey]] = defaultdict(dict)
    for row in await database.fetch(database.dialect.all_keys, seconds=seconds):
        table, column, target_table, target_column = map(as_text, row)
        if target_table:
            foreign_keys[table][column] = ForeignKey(target_table, target_column)
        else:
            primary_keys[table].append(column)

    tables = []
    for name in sorted(columns):
        tables.append(TableInfo(name, tuple(columns[name]), tuple(primary_keys[name]), foreign_keys[name]))
    return tables


def describe_tables(tables: Iterable[TableInfo]) -> str:
    """List a database's tables as a phrase for an error message, such as "its tables are posts, users"."""
    names = [table.name for table in tables]
    if not names:
        return "this account sees no tables"
    phrase = f"its tables are {', '.join(names[:_MAX_TABLES_IN_MESSAGE])}"
    if len(names) > _MAX_TABLES_IN_MESSAGE:
        phrase += f" and {len(names) - _MAX_TABLES_IN_MESSAGE} more"
    return phrase
