"""Accounting for everything in a schema that may decide whether a row is public.

That is each column of its table, each container that it is in, and each table that refers to any of those.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sitehub_core.discovery.sql.access import AccessTables
from sitehub_core.discovery.sql.columns import NO_ROW, PRIVATE_NAMES, ColumnJudge, Condition, fails
from sitehub_core.discovery.sql.harmless import is_harmless
from sitehub_core.discovery.sql.interview import Doubt, Interview
from sitehub_core.discovery.sql.reader import TableReader
from sitehub_core.discovery.sql.references import CONTAINERS, GROUPS, PEOPLE, TAGS, Reference, References
from sitehub_core.discovery.sql.ties import Meaning, Tie, is_container, lists_of, ties_to
from sitehub_core.discovery.sql.trees import edges_of, public_keys
from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import literal, spelling
from sitehub_core.sources.sql.flags import DELETED, ENABLED, role_of, stem_of
from sitehub_core.sources.sql.names import singular, words
from sitehub_core.text.words import word_set

_TREE_COLUMNS = "depth lft ancestry ancestors uppercats tree_path parent_path"
_UNLISTING = word_set(
    "hidden hide invisible unlisted visible show shown display listed status state visibility"
)
_AROUND_A_CONTAINER = word_set("main primary sub ids name names title slug code key no uid uuid path")
# A picture or an attachment is no more public than the one of these that it belongs to.
_WRITINGS = word_set("post article blog entry page question thread discussion")
_AUTHOR = "author_id user_id owner_id uid"
_PRIVATE_ACCOUNT = word_set("private protected hidden public visibility privacy shadowbanned")


@dataclass(frozen=True, slots=True)
class Content:
    """The tables whose text a site serves."""

    items: FoundTable
    answers: FoundTable | None = None
    is_forum: bool = False
    needs_container: bool = False
    """Whether visitors may reach an item only through a container, as they do a photo through its album."""
    settled_columns: Collection[str] = ()
    """Columns of the items' table that the kind filters by itself."""


class PublicRows:
    """Works out the conditions under which rows are public. Each table is examined once."""

    def __init__(
        self,
        reader: TableReader,
        references: References,
        interview: Interview,
        content: Content,
        utc_offset: timedelta,
    ) -> None:
        self._reader = reader
        self._references = references
        self._interview = interview
        self._content = content
        self.judge = ColumnJudge(reader, interview, utc_offset)
        self._access = AccessTables(reader, references, self.judge, interview)
        self._conditions: dict[str, list[Condition]] = {}
        self._link_conditions: dict[str, list[Condition]] = {}
        self.containers: list[Reference] = []
        """The items' references to their containers."""
        self.filings: list[Tie] = []
        """The tables that put the items in containers, or give them tags."""
        self.of_replies: list[str] = []
        """The further conditions on a forum's posts, which do not hold for a thread's first."""

    async def examine(self) -> None:
        content = self._content
        await self._examined(content.items)
        if content.answers:
            await self._examined(content.answers)
            self.of_replies = await self._in_threads_with_public_replies(content.answers)
        if content.is_forum:
            self._access.confirm_open_to_guests(self._references.tables)

    def conditions(self, table: FoundTable) -> list[str]:
        """The conditions on a table that was examined. A container's leave out those on its parents."""
        found = self._conditions.get(table.name) or self._link_conditions.get(table.name, [])
        return [condition.sql for condition in found]

    async def _examined(self, table: FoundTable) -> list[Condition]:
        if table.name not in self._conditions:
            conditions = self._conditions[table.name] = []
            conditions += await self._of_columns(table)
            conditions += await self._of_ties(table)
            conditions += await self._of_lists(table)
            if not self._is_content(table):
                conditions += await self._of_chosen_rows(table, has_conditions=bool(conditions))
        return self._conditions[table.name]

    def _is_content(self, table: FoundTable) -> bool:
        return table is self._content.items or table is self._content.answers

    # A table's own columns

    async def _of_columns(self, table: FoundTable, *, keys: Collection[str | None] = ()) -> list[Condition]:
        """Account for every column but the `keys`."""
        settled = set(keys)
        if table is self._content.items:
            settled.update(self._content.settled_columns)
        plain = []
        references = []
        doubted = []
        for column in table.columns:
            if column in settled:
                continue
            if reference := await self._reference(table, column):
                references.append(reference)
            elif self._refers_to_unknown_rows(table, column):
                doubted.append(column)
            elif column != table.key and not _is_list_of_containers(table, column):
                plain.append(column)

        is_forum = self._content.is_forum
        is_thread = is_forum and self._is_content(table)
        conditions = await self.judge.conditions(table, plain, is_thread=is_thread, is_board=is_forum)
        for column in doubted:
            conditions += _present(await self.judge.ask(table, column))
        for reference in references:
            conditions += await self._of_reference(reference)
        return conditions

    async def _reference(self, table: FoundTable, column: str) -> Reference | None:
        """A column such as `category`, with no `_id`, is a reference too if it holds numbers."""
        if reference := self._references.of(table).get(column):
            return reference
        target = self._container_named_by(table, column)
        if not target or not target.key or _is_list_of_containers(table, column):
            return None
        holds_keys = (await self._reader.flag(table, column)).holds_numbers
        return Reference(table, column, target, target.key) if holds_keys else None

    def _container_named_by(self, table: FoundTable, column: str) -> FoundTable | None:
        named = table.bare(column)
        noun = "".join(singular(word) for word in named if word not in _AROUND_A_CONTAINER)
        is_ambiguous = noun == "type" or named == ["sort"]
        if noun not in CONTAINERS | TAGS or is_ambiguous or noun == table.noun:
            return None
        target = self._references.named(noun, table)
        return None if target is None or self._is_content(target) else target

    def _refers_to_unknown_rows(self, table: FoundTable, column: str) -> bool:
        """Whether the column puts rows in containers that may be private, in a way that no join can follow."""
        if self._references.is_out_of_sight(table, column):
            target = FoundTable(table.foreign_keys[column][0], ())
            return is_container(target) or not _is_plain(table, column) or target.noun in GROUPS
        container = self._container_named_by(table, column)
        if container is None:
            return False
        flags = (each for each in container.columns if role_of(container, each) not in (None, "type"))
        ties = ties_to(container, self._references, is_item=False)
        has_access_table = any(tie.meaning == Meaning.ACCESS for tie in ties)
        if has_access_table or lists_of(container, self._references):
            return True
        return any(stem_of(container, each) not in DELETED | ENABLED for each in flags)

    async def _of_reference(self, reference: Reference) -> list[Condition]:
        table, column, target = reference.table, reference.column, reference.target
        if reference.is_parent:
            # A container's parents are followed where it is used, and an answer's parent is another answer.
            # An item's may be the post of which it is a revision, or a private page.
            is_doubt = table is self._content.items and not reference.is_pointer
            return _present(await self.judge.ask(table, column)) if is_doubt else []
        if self._is_content(target):
            return []
        has_role = role_of(table, column) not in (None, "type")
        holds_rows = is_container(target) or (table is self._content.items and target.noun in _WRITINGS)
        is_pointer = reference.is_pointer and not (holds_rows and self._is_content(table))
        if holds_rows and not has_role and not is_pointer:
            if table is self._content.items and is_container(target):
                self.containers.append(reference)
            return await self._in_public_container(reference)
        if target.noun not in GROUPS and not has_role and (is_pointer or is_harmless(table, column)):
            return await self._by_public_author(reference)

        is_person = target.noun in PEOPLE
        labels = {} if is_person else await self._reader.labels(target, reference.target_column)
        conditions = _present(await self.judge.ask(table, column, labels))
        may_hold_rows = not is_person and target.noun not in GROUPS - {"group"}
        if may_hold_rows:
            conditions += await self._in_public_container(reference)
        return conditions

    async def _by_public_author(self, reference: Reference) -> list[Condition]:
        """On some sites a private account makes all that it writes private."""
        people = reference.target
        is_of_author = people.noun in PEOPLE and reference.column == reference.table.column(_AUTHOR)
        if not is_of_author or not self._is_content(reference.table):
            return []
        conditions: list[Condition] = []
        for column in people.columns:
            if stem_of(people, column) in _PRIVATE_ACCOUNT:
                conditions += _present(await self.judge.ask(people, column))
        if not conditions:
            return []
        joined = await self._reader.join(reference)
        is_private = fails([each.sql for each in conditions])
        return [
            Condition(
                f"NOT EXISTS (SELECT 1 FROM {self._reader.name(people)} WHERE {joined} AND {is_private})"
            )
        ]

    # Containers

    async def _in_public_container(self, reference: Reference) -> list[Condition]:
        is_public = await self._is_public_container(reference)
        if not is_public:
            return []
        return [Condition(f"({await self._is_in_no_container(reference)} OR {is_public})")]

    async def _is_public_container(self, reference: Reference) -> str | None:
        """The condition that a reference is to a public container. None if all of them are."""
        container = reference.target
        found = await self._examined(container)
        conditions = [condition.sql for condition in found]
        if container.noun in TAGS:
            conditions = await self._withholding_among_labels(container, found)
        if not conditions:
            return None
        own, _ = await self._reader.both_ends(reference)
        edges = edges_of(container, self._references)
        return f"{own} IN ({await public_keys(self._reader, reference, conditions, edges)})"

    async def _is_in_no_container(self, reference: Reference) -> str:
        """Many schemas write 0 or -1 for none."""
        flag = await self._reader.flag(reference.table, reference.column)
        key = await self._reader.flag(reference.target, reference.target_column)
        has_positive_keys = key.holds_numbers and not await self._reader.has_row(
            reference.target, f"{key.column.sql} <= 0"
        )
        if flag.holds_numbers and has_positive_keys:
            return f"COALESCE({flag.column.sql}, 0) <= 0"
        return f"{flag.column.sql} IS NULL"

    async def _withholding_among_labels(
        self, table: FoundTable, conditions: Sequence[Condition]
    ) -> list[str]:
        """A deleted tag only loses its name, and a restricted one takes its items along. A hidden one may do either."""
        withholding = []
        for condition in conditions:
            stem = stem_of(table, condition.column)
            if stem in DELETED | ENABLED:
                continue
            if stem in _UNLISTING and await self._reader.has_row(table, fails([condition.sql])):
                subject = f"{table.name}.{condition.column}"
                question = (
                    f"`{subject}` hides some rows. May anyone still read the items that have one of them?"
                )
                doubt = Doubt(subject, question, ["no", "yes, only the name is hidden"])
                if self._interview.choose(doubt, several=False) == [1]:
                    continue
            withholding.append(condition.sql)
        return withholding

    async def _of_chosen_rows(self, container: FoundTable, *, has_conditions: bool) -> list[Condition]:
        """Ask which containers are public, where only their names tell, or their tree cannot be followed."""
        if not container.key or container.noun in TAGS:
            return []
        labels = await self._reader.labels(container, container.key)
        if has_conditions:
            is_doubt = bool(container.column(_TREE_COLUMNS)) and not edges_of(container, self._references)
        else:
            is_doubt = any(spelling(label) in PRIVATE_NAMES for label in labels.values())
        if not is_doubt:
            return []
        question = f"Which rows of `{container.name}` may anyone read, with all that is in them?"
        return await self._ask_for_rows(container, container.name, question)

    async def _ask_for_rows(self, container: FoundTable, subject: str, question: str) -> list[Condition]:
        if not container.key:
            return []
        labels = await self._reader.labels(container, container.key)
        options = [f"{key} ({label})" for key, label in labels.items()]
        places = self._interview.choose_or_dismiss(Doubt(subject, question, options))
        if places is None:
            return []
        key = await self._reader.unread_flag(container, container.key)
        return [Condition(key.is_among(list(labels)[place] for place in places) if places else NO_ROW)]

    # Tables that refer to a table

    async def _of_ties(self, table: FoundTable) -> list[Condition]:
        found: list[str | None] = []
        for tie in ties_to(table, self._references, is_item=self._is_content(table)):
            if self._is_content(tie.table) or self._files_content(tie):
                continue
            if tie.meaning == Meaning.ACCESS:
                found.append(await self._access.condition(tie))
            elif tie.meaning == Meaning.EXTENSION:
                found += await self._of_extension(tie)
            elif tie.meaning == Meaning.FILING:
                found += await self._of_filing(tie)
        found += await self._access.polymorphic_conditions(table)
        return [Condition(sql) for sql in found if sql]

    async def _of_lists(self, table: FoundTable) -> list[Condition]:
        """Ask about lists such as `roles.category_ids`. The owner can name containers, but not each item."""
        conditions = []
        for subject in lists_of(table, self._references):
            doubt = f"`{subject}` may say who can read rows of `{table.name}`"
            if table.key and not self._is_content(table):
                question = f"{doubt}. Which of them may anyone read?"
                conditions += await self._ask_for_rows(table, subject, question)
            elif self._interview.choose_or_dismiss(Doubt(subject, f"{doubt}. Does it?", ["yes"])):
                raise HubError(f"`{subject}` cannot be followed by a join; write the site's `query` by hand")
        return conditions

    def _files_content(self, tie: Tie) -> bool:
        """Whether a table that refers to a container only says what is in it."""
        if self._is_content(tie.reference.target):
            return False
        targets = [each.target for each in self._references.of(tie.table).values() if not each.is_pointer]
        is_in_progress = tie.table.name in self._conditions or tie.table.name in self._link_conditions
        return is_in_progress or any(map(self._is_content, targets))

    async def _of_filing(self, tie: Tie) -> list[str | None]:
        """Every container that a row is filed in must be public."""
        link, filed = tie.table, tie.reference.target
        if filed is self._content.items:
            self.filings.append(tie)
        self._link_conditions[link.name] = []
        keys = [tie.reference.column, tie.other.column if tie.other else link.key]
        kind = words(tie.reference.column)[0]
        keys += [link.column(f"{kind}_type content_type_id")] if kind != filed.noun else []
        own = self._link_conditions[link.name] = await self._of_columns(link, keys=keys)
        conditions = await self._withholding_among_labels(link, own)
        public = await self._is_public_container(tie.other) if tie.other else None
        if public:
            conditions.append(public)
        if not conditions:
            return []
        its_rows = await self._rows_of(tie)
        found: list[str | None] = [f"NOT EXISTS ({its_rows} AND {fails(conditions)})"]
        is_album = tie.other is not None and tie.other.target.noun not in TAGS
        if public and is_album and self._content.needs_container and filed is self._content.items:
            found.append(await self._is_filed(tie, its_rows))
        return found

    async def _is_filed(self, tie: Tie, its_rows: str) -> str | None:
        items = tie.reference.target
        if await self._reader.has_row(items, f"NOT EXISTS ({its_rows})"):
            question = f"May anyone see the rows of `{items.name}` that `{tie.table.name}` does not list?"
            if self._interview.choose(Doubt(tie.table.name, question, ["no", "yes"]), several=False) == [1]:
                return None
        return f"EXISTS ({its_rows})"

    async def _of_extension(self, tie: Tie) -> list[str | None]:
        table = tie.table
        its_rows = await self._rows_of(tie)
        name_column = table.column("meta_key key name option_name attribute field property")
        value_column = table.column("meta_value value option_value")
        if name_column and value_column:
            failing = await self._access.failing_settings(table, name_column, value_column)
            return [f"NOT EXISTS ({its_rows} AND {each})" for each in failing]
        self._link_conditions[table.name] = []
        conditions = await self._of_columns(table, keys=[tie.reference.column])
        if not conditions:
            return []
        found: list[str | None] = [f"NOT EXISTS ({its_rows} AND {fails([each.sql for each in conditions])})"]
        # With no row, nothing says that it is public.
        if any(each.role in ("shows", "status") for each in conditions):
            found.append(f"EXISTS ({its_rows})")
        return found

    async def _rows_of(self, tie: Tie) -> str:
        return f"SELECT 1 FROM {self._reader.name(tie.table)} WHERE {await self._reader.join(tie.reference)}"

    # Forums

    async def _in_threads_with_public_replies(self, answers: FoundTable) -> list[str]:
        """A status may leave a thread public and show its replies only to its author."""
        questions = self._content.items
        reference = self._references.between(answers, questions)
        if reference is None:
            return []
        own, key = await self._reader.both_ends(reference)
        conditions = []
        for condition in self._conditions[questions.name]:
            if condition.role not in ("status", "suspect") or len(condition.chosen) < 2:
                continue
            subject = f"{questions.name}.{condition.column}"
            question = f"With which of these values of `{subject}` may anyone read the replies too?"
            options = [
                f"{subject} = {'NULL' if each is None else literal(each)}" for each in condition.chosen
            ]
            places = self._interview.choose(Doubt(subject, question, options))
            if 0 < len(places) < len(options):
                flag = await self._reader.unread_flag(questions, condition.column)
                is_open = flag.is_among(condition.chosen[place] for place in places)
                threads = f"SELECT {key} FROM {self._reader.name(questions)} WHERE {is_open}"
                conditions.append(f"{own} IN ({threads})")
        return conditions


def _is_list_of_containers(table: FoundTable, column: str) -> bool:
    """Such as `tag_ids`."""
    named = table.bare(column)
    return len(named) == 2 and named[0] in CONTAINERS | TAGS and named[1] == "ids"


def _is_plain(table: FoundTable, column: str) -> bool:
    return role_of(table, column) is None and is_harmless(table, column)


def _present(condition: Condition | None) -> list[Condition]:
    return [condition] if condition else []
