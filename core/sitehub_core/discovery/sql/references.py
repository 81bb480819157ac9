"""Find a database's foreign keys: those that are declared, and those that only a name like `category_id` implies.

Many schemas declare no foreign keys at all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.names import singular, split_joined, words
from sitehub_core.text.words import word_set

LABEL_COLUMNS = "name title display_name label"
"""The usual names of the column that holds a row's display name or title, in order of preference."""
CONTAINER_NOUNS = word_set(
    "category cate cat sort classify classification catalog column board forum subforum node section channel "
    "album folder gallery collection space series topic type notebook taxonomy term"
)
"""Nouns for the things that contain items, such as "category" and "album". If one is private, so are its items."""
TAG_NOUNS = word_set("tag label")
GROUP_NOUNS = word_set("group usergroup role team plan tier level membership org organization tenant circle")
PERSON_NOUNS = word_set("user member account author profile admin customer person people")

_SYNONYMS = {"cate": "category", "cat": "category", "sort": "category", "classify": "category"}
_PARENT_COLUMNS = word_set(
    "parent parentid pid fup upid uppercat iduppercat fatherid superid parentcid parentfid"
)
# A foreign key that starts with one of these words singles a row out: `last_post_id`, `cover_image_id`.
_POINTER_WORDS = word_set(
    "last latest first cover best accepted default next prev previous featured pinned thumbnail representative icon"
)
# The things whose initial may name a foreign key, as `fid` names a forum.
_ABBREVIATED_NOUNS = CONTAINER_NOUNS | word_set("question thread discussion article")
# The words into which a run-together name, such as `lastpostid`, is split.
_VOCABULARY = (
    CONTAINER_NOUNS
    | TAG_NOUNS
    | GROUP_NOUNS
    | PERSON_NOUNS
    | _POINTER_WORDS
    | word_set("id post thread article image parent")
)


@dataclass(frozen=True, slots=True)
class Reference:
    """A foreign key, declared or implied: `table.column` holds values of `target.target_column`."""

    table: TableInfo
    column: str
    target: TableInfo
    target_column: str

    @property
    def is_self_reference(self) -> bool:
        """Whether the foreign key refers to its own table, as `parent_id` does."""
        return self.target is self.table

    @property
    def is_pointer(self) -> bool:
        """Whether the foreign key only singles out a row, as `last_post_id` does, and implies no ownership.

        A thread belongs to the board in its `board_id`, but does not belong to the post in its `last_post_id`.
        """
        column_words = _split_column_name(self.table, self.column)
        return bool(column_words) and column_words[0] in _POINTER_WORDS


class References:
    """All the foreign keys, declared or implied, between a database's tables."""

    def __init__(self, tables: Sequence[TableInfo]) -> None:
        self.tables = tables
        self._tables_by_name = {table.name.lower(): table for table in tables}
        self._tables_by_name |= {table.name: table for table in tables}
        self._cache: dict[str, dict[str, Reference]] = {}

    def from_table(self, table: TableInfo) -> dict[str, Reference]:
        """Return a table's foreign keys, by column name."""
        if table.name not in self._cache:
            references = {}
            for column in table.columns:
                reference = self._resolve(table, column)
                if reference:
                    references[column] = reference
            self._cache[table.name] = references
        return self._cache[table.name]

    def to_owners(self, table: TableInfo) -> list[Reference]:
        """Return a table's foreign keys to the rows that its own rows belong to: `board_id`, not `last_post_id`."""
        return [reference for reference in self.from_table(table).values() if not reference.is_pointer]

    def between(self, table: TableInfo, target: TableInfo) -> Reference | None:
        """Return the foreign key by which rows of `table` belong to rows of `target`, if there is one."""
        for reference in self.to_owners(table):
            if reference.target is target:
                return reference
        return None

    def to_table(self, target: TableInfo) -> Iterator[Reference]:
        """Yield one foreign key from each other table whose rows belong to rows of `target`."""
        for table in self.tables:
            if table is target:
                continue
            reference = self.between(table, target)
            if reference:
                yield reference

    def has_unseen_target(self, table: TableInfo, column: str) -> bool:
        """Return whether a column declares a foreign key to a table that the database account cannot see."""
        return column in table.foreign_keys and not self._declared_target(table, column)

    def find_table(self, noun: str, referrer: TableInfo) -> TableInfo | None:
        """Return the table that a noun in a column's name stands for, such as `blog_categories` for "category".

        `referrer` is the table that has the column. It helps to choose if several tables match.
        """
        wanted = _SYNONYMS.get(noun, noun)
        candidates = [table for table in self.tables if wanted in _nouns_for_table(table)]
        return _choose_target(referrer, candidates)

    def _declared_target(self, table: TableInfo, column: str) -> TableInfo | None:
        """Return the table that a declared foreign key refers to, or None if the account cannot see that table."""
        name, _ = table.foreign_keys[column]
        return self._tables_by_name.get(name) or self._tables_by_name.get(name.lower())

    def _resolve(self, table: TableInfo, column: str) -> Reference | None:
        """Return the foreign key that a column declares or that its name implies, if any."""
        declared_column = ""
        if column in table.foreign_keys:
            target = self._declared_target(table, column)
            _, declared_column = table.foreign_keys[column]
        else:
            target = self._guess_target(table, column)
        if target is None:
            return None
        target_column = declared_column or target.key
        if not target_column:
            return None
        return Reference(table, column, target, target_column)

    def _guess_target(self, table: TableInfo, column: str) -> TableInfo | None:
        """Guess from a column's name which table the column refers to."""
        column_words = _split_column_name(table, column)
        joined_name = "".join(column_words)
        is_own_key = column == table.key
        names_parent = joined_name in _PARENT_COLUMNS or column_words[:2] == ["parent", table.noun]
        if names_parent and not is_own_key:
            return table

        target = self._guess_from_noun(table, column_words) or self._guess_from_noun(table, words(column))
        may_be_abbreviation = joined_name.endswith("id") and joined_name != "id"
        if target is None and may_be_abbreviation:
            target = self._guess_from_abbreviation(table, column, joined_name)
        if target is None:
            return None

        # Two tables may happen to give their keys one name. A table whose rows have their own name or title stands
        # alone, and is no extension of the other table.
        may_be_coincidence = target.noun == table.noun or len(column_words) == 1
        if is_own_key and may_be_coincidence and _has_label(table):
            return None
        return target

    def _guess_from_noun(self, table: TableInfo, column_words: Sequence[str]) -> TableInfo | None:
        """Return the table that a column named like `category_id`, `id_category` or `main_category_id` refers to."""
        if len(column_words) < 2 or "id" not in (column_words[0], column_words[-1]):
            return None
        nouns = [singular(word) for word in column_words if word != "id"]
        for start in range(len(nouns)):
            target = self.find_table("".join(nouns[start:]), table)
            if target:
                return target
        if nouns in (["author"], ["owner"]):
            return self.find_table("user", table)
        return None

    def _guess_from_abbreviation(self, table: TableInfo, column: str, name: str) -> TableInfo | None:
        """Return the table that a column with a short name such as `fid` refers to.

        That is a table whose key is also called `fid`, or else a table such as `forums`, which has that initial.
        """
        other_tables = [other for other in self.tables if other is not table]
        with_same_key = [other for other in other_tables if _key_name(other) == name]
        if with_same_key:
            containers = [other for other in with_same_key if other.noun in CONTAINER_NOUNS]
            return _choose_target(table, containers or with_same_key)

        initial = name.removesuffix("id")
        if len(initial) != 1 or name == "uid" or column == table.key:
            return None
        possible_owners = [other for other in other_tables if other.noun in _ABBREVIATED_NOUNS]
        with_initial = [other for other in possible_owners if other.noun.startswith(initial)]
        return _choose_target(table, with_initial)


def split_joined_words(name_words: Sequence[str], vocabulary: frozenset[str]) -> list[str]:
    """Split run-together words by using a list of known words: `["lastpost", "id"]` gives `["last", "post", "id"]`."""
    parts = []
    for word in name_words:
        parts.extend(split_joined(word, vocabulary))
    return parts


def _split_column_name(table: TableInfo, column: str) -> list[str]:
    return split_joined_words(table.unprefixed_words(column), _VOCABULARY)


def _key_name(table: TableInfo) -> str | None:
    """Return the name of a table's key column in lower case, without separators or the table's own prefix."""
    if not table.key:
        return None
    return "".join(table.unprefixed_words(table.key))


def _nouns_for_table(table: TableInfo) -> set[str]:
    """Return the nouns by which a column may refer to a table: `category` or `blogcategory` for `blog_categories`."""
    nouns = {"".join(table.nouns[start:]) for start in range(len(table.nouns))}
    if table.noun == "info" and len(table.nouns) > 1:  # `category_info` holds categories.
        nouns.add(table.nouns[-2])
    nouns.add(_SYNONYMS.get(table.noun, table.noun))
    return nouns


def _has_label(table: TableInfo) -> bool:
    """Return whether a table's rows have their own name or title."""
    return bool(table.column(f"{LABEL_COLUMNS} subject username tag"))


def _is_join_table(table: TableInfo) -> bool:
    """Return whether a table only pairs keys, like `post_categories(post_id, category_id)`.

    Such a table's name ends in "categories" too, but it must not be taken for the table of categories.
    """
    id_columns = [column for column in table.columns if _ends_in_id(column)]
    refers_to_own_noun = bool(table.column(f"{table.noun}_id"))
    return len(id_columns) > 1 and refers_to_own_noun and not _has_label(table)


def _ends_in_id(column: str) -> bool:
    column_words = words(column)
    return len(column_words) > 1 and column_words[-1] == "id"


def _choose_target(referrer: TableInfo, candidates: Sequence[TableInfo]) -> TableInfo | None:
    """Choose the table that a foreign key of `referrer` most likely refers to.

    Prefer a table whose rows have names, then a table with the same prefix as `referrer`, then the shortest name.
    """

    def is_possible(table: TableInfo) -> bool:
        return table is not referrer and bool(table.key) and not _is_join_table(table)

    def preference(table: TableInfo) -> tuple[bool, bool, int]:
        shares_prefix = len(table.nouns) > 1 and table.nouns[0] == referrer.nouns[0]
        return _has_label(table), shares_prefix, -len(table.name)

    return max(filter(is_possible, candidates), key=preference, default=None)
