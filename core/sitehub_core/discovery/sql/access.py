"""Conditions from tables that say who may read: those that tie rows to groups, roles or users."""

from collections.abc import Sequence

from sitehub_core.discovery.sql.columns import ColumnJudge, any_of, fails
from sitehub_core.discovery.sql.interview import Doubt, Interview
from sitehub_core.discovery.sql.reader import TableReader
from sitehub_core.discovery.sql.references import GROUPS, Reference, References
from sitehub_core.discovery.sql.ties import ACCESS_WORDS, Tie, column_for_any_row, role_column, table_words
from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import MOST_VALUES, literal
from sitehub_core.sources.sql.flags import role_of
from sitehub_core.sources.sql.names import singular, words

_GROUP_COLUMNS = " ".join(f"{noun}_id {noun}" for noun in sorted(GROUPS))
_MOST_SETTINGS = 2_000


class AccessTables:
    """Works out what tables of permissions mean, mostly by asking."""

    def __init__(
        self, reader: TableReader, references: References, judge: ColumnJudge, interview: Interview
    ) -> None:
        self._reader = reader
        self._references = references
        self._judge = judge
        self._interview = interview

    async def condition(self, tie: Tie, *, among: str = "") -> str | None:
        """The condition on the rows that the table refers to. `among` picks those of its rows that count."""
        table, target = tie.table, tie.reference.target
        joined = await self._reader.join(tie.reference)
        its_rows = f"SELECT 1 FROM {self._reader.name(table)} WHERE {joined}"
        if among:
            its_rows += f" AND {among}"
        if guests := await self._guests(tie):
            return f"EXISTS ({its_rows} AND {guests})"

        group_column = tie.other.column if tie.other else _group_column(table)
        groups = await self._groups(tie, group_column) if group_column else {}
        options = ["those that it does not list", *(f"those that it ties to {group}" for group in groups)]
        if not group_column:
            options.append("those that it lists")
        question = (
            f"`{table.name}` may say who can read rows of `{target.name}`. Which of them may anyone read?"
        )
        places = self._interview.choose_or_dismiss(Doubt(table.name, question, options))
        if places is None:
            return None

        alternatives = [f"NOT EXISTS ({its_rows})"] if 0 in places else []
        listed = [place - 1 for place in places if place]
        if listed:
            granting = [any_of([list(groups.values())[place] for place in listed])] if groups else []
            keys = (table.serial, tie.reference.column, group_column)
            others = [column for column in table.columns if column not in keys]
            granting += [each.sql for each in await self._judge.conditions(table, others)]
            alternatives.append(f"EXISTS ({' AND '.join([its_rows, *granting])})")
        return any_of(alternatives)

    async def polymorphic_conditions(self, target: FoundTable) -> list[str]:
        """From tables such as `acl(object_type, object_id, role_id)`, which may be about rows of any table."""
        conditions = []
        for table in self._references.tables:
            column = column_for_any_row(table)
            is_of_access = table_words(table)[-1] in ACCESS_WORDS or not {"acl", "share"}.isdisjoint(
                table_words(table)
            )
            if not column or not target.key or not is_of_access or table is target:
                continue
            if column in self._references.of(table):
                continue
            among = await self._rows_about(table, column, target)
            if among is None:
                continue
            tie = Tie.of_access(Reference(table, column, target, target.key), self._references)
            if condition := await self.condition(tie, among=among):
                conditions.append(condition)
        return conditions

    async def failing_settings(self, table: FoundTable, name_column: str, value_column: str) -> list[str]:
        """For a table of names and values: conditions that pick the settings which make a row private."""
        name_sql = self._reader.name(table, name_column)
        rows = await self._reader.database.fetch(
            f"SELECT DISTINCT {name_sql} FROM {self._reader.name(table)} ORDER BY 1 LIMIT {_MOST_SETTINGS}"
        )
        failing = []
        for name in (str(name) for (name,) in rows):
            role = role_of(FoundTable(table.name, (name,)), name)
            if role is None:
                continue
            is_this = f"{name_sql} = {literal(name)}"
            if role == "password":
                flag = await self._reader.unread_flag(table, value_column)
                public: str | None = flag.is_empty()
            else:
                flag = await self._reader.flag(table, value_column, where=is_this)
                public = self._judge.ask_about_setting(f"{table.name}.{name}", name, flag)
            if public:
                failing.append(f"{is_this} AND {fails([public])}")
        return failing

    def confirm_open_to_guests(self, tables: Sequence[FoundTable]) -> None:
        """Ask about a list of each group's permissions by name, which may close a whole forum."""
        for table in tables:
            if not table.column("permission") or not table.column(_GROUP_COLUMNS) or len(table.columns) > 4:
                continue
            if any(
                table_words(each.target)[-1] not in GROUPS for each in self._references.of(table).values()
            ):
                continue
            question = f"`{table.name}` gives permissions to groups. May a guest read the forum?"
            options = ["yes, all but what is marked as restricted", "no, or only some parts that it names"]
            if self._interview.choose(Doubt(table.name, question, options), several=False) == [1]:
                raise HubError("only you know which parts guests may read; write the site's `query` by hand")

    async def _guests(self, tie: Tie) -> str | None:
        """For a plain list of the groups that may enter, where a column says which group the guests are."""
        if tie.other is None:
            return None
        groups = tie.other.target
        guest = groups.column("guest is_guest")
        nouns = {*table_words(groups), *table_words(tie.reference.target)}
        has_only_keys = set(tie.table.columns) <= {
            tie.table.serial,
            tie.reference.column,
            tie.other.column,
        }
        if not guest or not has_only_keys or not set(table_words(tie.table)) <= nouns:
            return None
        is_guest = (await self._reader.flag(groups, guest)).is_on()
        own, key = await self._reader.both_ends(tie.other)
        return f"{own} IN (SELECT {key} FROM {self._reader.name(groups)} WHERE {is_guest})"

    async def _groups(self, tie: Tie, column: str) -> dict[str, str]:
        """Each group as an option, with the condition that picks its rows of the table."""
        flag = await self._reader.flag(tie.table, column)
        labels = await self._reader.labels(tie.other.target, tie.other.target_column) if tie.other else {}
        groups = {}
        for value in list(dict.fromkeys([*labels, *flag.values]))[: 2 * MOST_VALUES]:
            label = f" ({labels[value]})" if labels.get(value) else ""
            groups[f"{column} = {literal(value)}{label}"] = flag.is_among([value])
        return groups

    async def _rows_about(self, table: FoundTable, column: str, target: FoundTable) -> str | None:
        """A condition that picks the rows about `target`, which is empty for all. None if there are none."""
        kind = words(column)[0]
        kind_column = table.column(f"{kind}_type {kind}_kind {kind}")
        if not kind_column:
            return "" if await self._reader.has_row(table) else None
        flag = await self._reader.flag(table, kind_column)
        if flag.holds_numbers:
            return ""
        is_about = any(target.noun in map(singular, words(str(value))) for value in flag.values)
        if not is_about:
            return None
        return f"LOWER({self._reader.dialect().text(flag.column)}) LIKE {literal(f'%{target.noun[:-1]}%')}"


def _group_column(table: FoundTable) -> str | None:
    """The column that says which group a row is about. In `category_groups` that may be `name`."""
    name = table.column("name") if table.noun in GROUPS else None
    return table.column(_GROUP_COLUMNS) or role_column(table) or name
