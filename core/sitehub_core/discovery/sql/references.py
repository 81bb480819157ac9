"""Which column refers to which table: by a declared foreign key, or else by its name, as many schemas declare none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.names import singular, split_joined, words
from sitehub_core.text.words import word_set

LABEL = "name title display_name label"
CONTAINERS = word_set(
    "category cate cat sort classify classification catalog column board forum subforum node section channel "
    "album folder gallery collection space series topic type notebook taxonomy term"
)
"""A row is no more public than one of these that it is in."""
TAGS = word_set("tag label")
GROUPS = word_set("group usergroup role team plan tier level membership org organization tenant circle")
PEOPLE = word_set("user member account author profile admin customer person people")

_SYNONYMS = {"cate": "category", "cat": "category", "sort": "category", "classify": "category"}
_PARENT = word_set("parent parentid pid fup upid uppercat iduppercat fatherid superid parentcid parentfid")
_POINTING = word_set(
    "last latest first cover best accepted default next prev previous featured pinned thumbnail representative icon"
)
_JOINABLE = CONTAINERS | TAGS | GROUPS | PEOPLE | _POINTING | word_set("id post thread article image parent")


@dataclass(frozen=True, slots=True)
class Reference:
    """A column that holds keys of a table."""

    table: FoundTable
    column: str
    target: FoundTable
    target_column: str

    @property
    def is_parent(self) -> bool:
        return self.target is self.table

    @property
    def is_pointer(self) -> bool:
        """Whether it only points a row out, as `last_post_id` does. The row does not belong to that one."""
        return not _POINTING.isdisjoint(_words(self.table, self.column)[:1])


class References:
    """The references among a database's tables."""

    def __init__(self, tables: Sequence[FoundTable]) -> None:
        self.tables = tables
        self._by_name = {table.name.lower(): table for table in tables}
        self._by_name |= {table.name: table for table in tables}
        self._found: dict[str, dict[str, Reference]] = {}

    def of(self, table: FoundTable) -> dict[str, Reference]:
        """The table's references, by column."""
        if table.name not in self._found:
            resolved = (self._resolve(table, column) for column in table.columns)
            self._found[table.name] = {each.column: each for each in resolved if each}
        return self._found[table.name]

    def between(self, table: FoundTable, target: FoundTable) -> Reference | None:
        """The column by which rows of `table` belong to rows of `target`."""
        return next((each for each in self._owning(table) if each.target is target), None)

    def to(self, target: FoundTable) -> Iterator[Reference]:
        """One reference from each other table whose rows belong to rows of `target`."""
        for table in self.tables:
            if table is not target and (reference := self.between(table, target)):
                yield reference

    def is_out_of_sight(self, table: FoundTable, column: str) -> bool:
        """Whether the column declares a foreign key to a table that the account does not see."""
        return column in table.foreign_keys and not self._declared_target(table, column)

    def named(self, noun: str, near: FoundTable) -> FoundTable | None:
        """The table of these things. Of several, it is the one whose name starts as that of `near` does."""
        wanted = _SYNONYMS.get(noun, noun)
        return _likeliest(near, [table for table in self.tables if wanted in _names_of(table)])

    def _owning(self, table: FoundTable) -> Iterator[Reference]:
        return (each for each in self.of(table).values() if not each.is_pointer)

    def _declared_target(self, table: FoundTable, column: str) -> FoundTable | None:
        name = table.foreign_keys[column][0]
        return self._by_name.get(name) or self._by_name.get(name.lower())

    def _resolve(self, table: FoundTable, column: str) -> Reference | None:
        target_column = None
        if column in table.foreign_keys:
            target = self._declared_target(table, column)
            target_column = table.foreign_keys[column][1]
        else:
            target = self._target_by_name(table, column)
        if target is None:
            return None
        target_column = target_column or target.key
        return Reference(table, column, target, target_column) if target_column else None

    def _target_by_name(self, table: FoundTable, column: str) -> FoundTable | None:
        named = _words(table, column)
        joined = "".join(named)
        is_own_key = column == table.key
        is_parent = joined in _PARENT or named[:2] == ["parent", table.noun]
        if is_parent and not is_own_key:
            return table
        target = self._target_of_noun(table, named)
        if target is None:
            target = self._target_of_noun(table, words(column))
        if target is None and joined.endswith("id") and joined != "id":
            target = self._target_of_abbreviation(table, column, joined)
        # A table with a name or a title of its own is no extension of another that has a key of the same name.
        is_namesake = target is not None and (target.noun == table.noun or len(named) == 1)
        if is_own_key and is_namesake and _has_label(table):
            return None
        return target

    def _target_of_noun(self, table: FoundTable, named: Sequence[str]) -> FoundTable | None:
        """For `category_id`, `id_category` and `main_category_id`."""
        if len(named) < 2 or "id" not in (named[0], named[-1]):
            return None
        nouns = [singular(word) for word in named if word != "id"]
        for start in range(len(nouns)):
            if target := self.named("".join(nouns[start:]), table):
                return target
        return self.named("user", table) if nouns in (["author"], ["owner"]) else None

    def _target_of_abbreviation(self, table: FoundTable, column: str, joined: str) -> FoundTable | None:
        """For `fid`: the table whose key has that name, or else whose name has that initial."""
        others = [other for other in self.tables if other is not table]
        same_key = [other for other in others if other.key and "".join(other.bare(other.key)) == joined]
        containers = [other for other in same_key if other.noun in CONTAINERS]
        if same_key:
            return _likeliest(table, containers or same_key)
        if column == table.key or len(joined) != len("fid") or joined == "uid":
            return None
        owners = CONTAINERS | {"question", "thread", "discussion", "article"}
        return _likeliest(
            table, [each for each in others if each.noun in owners and each.noun[0] == joined[0]]
        )


def _words(table: FoundTable, column: str) -> list[str]:
    return [part for word in table.bare(column) for part in split_joined(word, _JOINABLE)]


def _names_of(table: FoundTable) -> set[str]:
    """What a column may call the table: `category` or `blogcategory`, for `blog_categories`."""
    names = {"".join(table.nouns[start:]) for start in range(len(table.nouns))}
    if table.noun == "info" and len(table.nouns) > 1:
        names.add(table.nouns[-2])
    return names | {_SYNONYMS.get(table.noun, table.noun)}


def _has_label(table: FoundTable) -> bool:
    return bool(table.column(f"{LABEL} subject username tag"))


def _is_link_table(table: FoundTable) -> bool:
    """Whether it is like `post_categories(post_id, category_id)`, whose name ends as its target's does."""
    ids = [column for column in table.columns if words(column)[1:] and words(column)[-1] == "id"]
    return len(ids) > 1 and bool(table.column(f"{table.noun}_id")) and not _has_label(table)


def _likeliest(near: FoundTable, tables: Sequence[FoundTable]) -> FoundTable | None:
    def likelihood(table: FoundTable) -> tuple[bool, bool, int]:
        shares_prefix = len(table.nouns) > 1 and table.nouns[0] == near.nouns[0]
        return _has_label(table), shares_prefix, -len(table.name)

    keyed = [table for table in tables if table is not near and table.key and not _is_link_table(table)]
    return max(keyed, key=likelihood, default=None)
