"""Write SQL conditions from tables that say who may read what, such as `category_roles` or `acl`."""

from collections.abc import Sequence

from sitehub_core.discovery.sql.column_conditions import ColumnAnalyser, any_of, not_all_of
from sitehub_core.discovery.sql.interview import Interview, OwnerQuestion
from sitehub_core.discovery.sql.references import GROUP_NOUNS, Reference, References
from sitehub_core.discovery.sql.relations import (
    PERMISSION_WORDS,
    Relation,
    RelationKind,
    find_group_reference,
    find_polymorphic_key,
    find_role_column,
    is_group_table,
    table_words,
)
from sitehub_core.discovery.sql.table_reader import TableReader
from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import MAX_LISTED_VALUES, literal
from sitehub_core.sources.sql.names import singular, words
from sitehub_core.sources.sql.privacy_columns import role_of

_GROUP_COLUMNS = " ".join(f"{noun}_id {noun}" for noun in sorted(GROUP_NOUNS))
_MAX_GROUPS_LISTED = 2 * MAX_LISTED_VALUES
_MAX_SETTING_NAMES = 2_000
# A table that only pairs groups with the names of permissions has room for an id and a date, and no more.
_MAX_PERMISSION_LIST_COLUMNS = 4


class PermissionTables:
    """Turns tables of permissions into SQL conditions for public rows, mostly by asking the site's owner."""

    def __init__(
        self, reader: TableReader, references: References, columns: ColumnAnalyser, interview: Interview
    ) -> None:
        self._reader = reader
        self._references = references
        self._columns = columns
        self._interview = interview

    async def write_condition(self, relation: Relation, *, row_filter: str = "") -> str | None:
        """Write an SQL condition that is true for the rows which a permission table makes public.

        For example, `category_roles` gives a condition on `categories`. `row_filter` is SQL that picks the relevant
        rows of the permission table. Return None if the site's owner says that the table has nothing to do with who may
        read.
        """
        table = relation.table
        permission_rows = await self._reader.select_referring_rows(relation.reference)
        if row_filter:
            permission_rows += f" AND {row_filter}"
        is_for_guests = await self._guest_condition(relation)
        if is_for_guests:
            return f"EXISTS ({permission_rows} AND {is_for_guests})"

        group_column = relation.other.column if relation.other else _find_group_column(table)
        # The first option is about the rows that have no permission. Each later option grants some.
        options = ["those that it does not list"]
        sql_by_group = {}
        if group_column:
            sql_by_group = await self._read_groups(relation, group_column)
            options += [f"those that it ties to {group}" for group in sql_by_group]
        else:
            options.append("those that it lists")
        target_name = relation.reference.target.name
        text = f"`{table.name}` may say who can read rows of `{target_name}`. Which of them may anyone read?"
        indexes = self._interview.choose_or_dismiss(OwnerQuestion(table.name, text, options))
        if indexes is None:
            return None

        alternatives = []
        if 0 in indexes:
            alternatives.append(f"NOT EXISTS ({permission_rows})")
        grant_indexes = [index - 1 for index in indexes if index > 0]
        if grant_indexes:
            requirements = [permission_rows]
            if sql_by_group:
                group_conditions = list(sql_by_group.values())
                requirements.append(any_of([group_conditions[index] for index in grant_indexes]))
            requirements += await self._analyse_other_columns(relation, group_column)
            alternatives.append(f"EXISTS ({' AND '.join(requirements)})")
        return any_of(alternatives)

    async def write_polymorphic_conditions(self, target: TableInfo) -> list[str]:
        """Write the SQL conditions that polymorphic permission tables impose on the public rows of the table `target`.

        A polymorphic table can refer to rows of any table, as `acl(object_type, object_id, role_id)` does.
        """
        if not target.key:
            return []
        conditions = []
        for table in self._references.tables:
            if table is target or not _is_named_as_permissions(table):
                continue
            column = find_polymorphic_key(table)
            foreign_keys = self._references.from_table(table)
            if not column or column in foreign_keys:
                continue
            row_filter = await self._filter_by_object_type(table, column, target)
            if row_filter is None:
                continue
            reference = Reference(table, column, target, target.key)
            group_key = find_group_reference(foreign_keys.values())
            relation = Relation(RelationKind.PERMISSION, reference, group_key)
            condition = await self.write_condition(relation, row_filter=row_filter)
            if condition:
                conditions.append(condition)
        return conditions

    async def find_hiding_settings(self, table: TableInfo, name_column: str, value_column: str) -> list[str]:
        """Write SQL conditions that match the rows of a name-value table, like `post_meta`, which make a post private.

        An example is a row with the name `visibility` and the value `members`. A name is considered only if it is in
        the table today, and suggests that it may hide a post.
        """
        name_sql = self._reader.sql_name(table, name_column)
        table_sql = self._reader.sql_name(table)
        rows = await self._reader.database.fetch(
            f"SELECT DISTINCT {name_sql} FROM {table_sql} ORDER BY 1 LIMIT {_MAX_SETTING_NAMES}"
        )
        conditions = []
        for (stored_name,) in rows:
            name = str(stored_name)
            # A setting is judged as if it were a column of that name.
            role = role_of(TableInfo(table.name, (name,)), name)
            if role is None:
                continue
            is_this_setting = f"{name_sql} = {literal(name)}"
            is_public: str | None
            if role == "password":
                flag = await self._reader.flag_without_values(table, value_column)
                is_public = flag.is_empty()
            else:
                flag = await self._reader.read_flag(table, value_column, where=is_this_setting)
                is_public = self._columns.ask_about_setting(f"{table.name}.{name}", name, flag)
            if is_public:
                conditions.append(f"{is_this_setting} AND {not_all_of([is_public])}")
        return conditions

    def confirm_open_to_guests(self, tables: Sequence[TableInfo]) -> None:
        """Ask the site's owner whether guests may read a forum, and raise `HubError` if they may not.

        The question is asked only if there is a table like `group_permission(group_id, permission)`, since such a table
        may close the whole forum to guests.
        """
        is_open = "yes, all but what is marked as restricted"
        is_closed = "no, or only some parts that it names"
        for table in tables:
            if not self._lists_group_permissions(table):
                continue
            text = f"`{table.name}` gives permissions to groups. May a guest read the forum?"
            answer = self._interview.choose_one(OwnerQuestion(table.name, text, [is_open, is_closed]))
            if answer == is_closed:
                raise HubError("only you know which parts guests may read; write the site's `query` by hand")

    def _lists_group_permissions(self, table: TableInfo) -> bool:
        """Return whether a table is like `group_permission(group_id, permission)`, and refers only to groups."""
        if not table.column("permission") or not table.column(_GROUP_COLUMNS):
            return False
        if len(table.columns) > _MAX_PERMISSION_LIST_COLUMNS:
            return False
        foreign_keys = self._references.from_table(table).values()
        return all(is_group_table(reference.target) for reference in foreign_keys)

    async def _guest_condition(self, relation: Relation) -> str | None:
        """Write an SQL condition that matches the guest group's rows in a join table such as `forum_groups`.

        Return None unless both of these hold: the join table is just a list of the groups that have access, and the
        table of groups marks the guest group with a column such as `is_guest`.
        """
        if relation.other is None:
            return None
        table = relation.table
        groups = relation.other.target
        guest_column = groups.column("guest is_guest")
        if not guest_column:
            return None
        key_columns = {table.id_column, relation.reference.column, relation.other.column}
        has_only_keys = key_columns.issuperset(table.columns)
        # With any further word, as in `forum_banned_groups`, the list could mean the opposite.
        expected_words = {*table_words(groups), *table_words(relation.reference.target)}
        has_plain_name = expected_words.issuperset(table_words(table))
        if not has_only_keys or not has_plain_name:
            return None

        guest_flag = await self._reader.read_flag(groups, guest_column)
        foreign_key, key = await self._reader.comparable_columns(relation.other)
        return (
            f"{foreign_key} IN (SELECT {key} FROM {self._reader.sql_name(groups)} WHERE {guest_flag.is_on()})"
        )

    async def _read_groups(self, relation: Relation, group_column: str) -> dict[str, str]:
        """Return the user groups that a permission table may name, as options for a question to the site's owner.

        Each key is an option's text, such as `role_id = 2 (Staff)`. Its value is an SQL condition that matches that
        group's rows in the permission table.
        """
        flag = await self._reader.read_flag(relation.table, group_column)
        labels = {}
        if relation.other:
            labels = await self._reader.read_labels(relation.other.target, relation.other.target_column)
        values = list(dict.fromkeys([*labels, *flag.values]))

        sql_by_group = {}
        for value in values[:_MAX_GROUPS_LISTED]:
            description = f"{group_column} = {literal(value)}"
            if labels.get(value):
                description += f" ({labels[value]})"
            sql_by_group[description] = flag.is_among([value])
        return sql_by_group

    async def _analyse_other_columns(self, relation: Relation, group_column: str | None) -> list[str]:
        """Return SQL conditions on the columns of a permission table other than its keys, such as `can_read`."""
        table = relation.table
        key_columns = (table.id_column, relation.reference.column, group_column)
        other_columns = [column for column in table.columns if column not in key_columns]
        conditions = await self._columns.analyse(table, other_columns)
        return [condition.sql for condition in conditions]

    async def _filter_by_object_type(
        self, table: TableInfo, key_column: str, target: TableInfo
    ) -> str | None:
        """Write an SQL condition for the rows of a table like `acl(object_type, object_id)` that refer to `target`.

        Return "" if the rows cannot be told apart, so that all must be taken to refer to the table `target`. Return
        None if no row refers to it.
        """
        prefix = words(key_column)[0]
        type_column = table.column(f"{prefix}_type {prefix}_kind {prefix}")
        if not type_column:
            has_rows = await self._reader.has_row(table)
            return "" if has_rows else None
        flag = await self._reader.read_flag(table, type_column)
        if flag.holds_numbers:
            return ""
        if not any(_mentions_noun(str(value), target.noun) for value in flag.values):
            return None
        # Without its last letter, "category" also matches "categories".
        pattern = f"%{target.noun[:-1]}%"
        return f"LOWER({self._reader.dialect().text(flag.column)}) LIKE {literal(pattern)}"


def _is_named_as_permissions(table: TableInfo) -> bool:
    name_words = table_words(table)
    return name_words[-1] in PERMISSION_WORDS or "acl" in name_words or "share" in name_words


def _mentions_noun(text: str, noun: str) -> bool:
    return any(singular(word) == noun for word in words(text))


def _find_group_column(table: TableInfo) -> str | None:
    """Return the column of a permission table that says which user group a row is about."""
    column = table.column(_GROUP_COLUMNS) or find_role_column(table)
    if not column and table.noun in GROUP_NOUNS:  # Such as `category_groups(category_id, name)`.
        return table.column("name")
    return column
