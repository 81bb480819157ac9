"""Work out the SQL conditions under which a table's rows are public, from everything in the schema that bears on it.

That means each column of the table, each container (category, board, album or tag) that its rows are in, and each
table that refers to the rows or to their containers.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sitehub_core.discovery.sql.column_conditions import (
    ALWAYS_FALSE,
    PRIVATE_LABELS,
    ColumnAnalyser,
    Condition,
    not_all_of,
)
from sitehub_core.discovery.sql.harmless_columns import has_harmless_name
from sitehub_core.discovery.sql.interview import Interview, OwnerQuestion
from sitehub_core.discovery.sql.nested_containers import find_hierarchies, select_public_keys
from sitehub_core.discovery.sql.permission_tables import PermissionTables
from sitehub_core.discovery.sql.references import (
    CONTAINER_NOUNS,
    GROUP_NOUNS,
    PERSON_NOUNS,
    TAG_NOUNS,
    Reference,
    References,
)
from sitehub_core.discovery.sql.relations import (
    Relation,
    RelationKind,
    find_grant_lists,
    find_relations,
    is_container,
)
from sitehub_core.discovery.sql.table_reader import TableReader
from sitehub_core.model.errors import HubError
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import literal, normalise_value
from sitehub_core.sources.sql.names import singular, words
from sitehub_core.sources.sql.privacy_columns import DELETION_FLAGS, ENABLING_FLAGS, role_of, stem_of
from sitehub_core.text.words import word_set

_CONTAINER_OR_TAG_NOUNS = CONTAINER_NOUNS | TAG_NOUNS
# The words that may surround a container's noun in a column's name: `main_category`, `category_slug`.
_CONTAINER_AFFIXES = word_set("main primary sub ids name names title slug code key no uid uuid path")
# Columns that show that containers are nested, without naming each one's parent.
_NESTING_COLUMNS = "depth lft ancestry ancestors uppercats tree_path parent_path"
# On a tag, these flags only say whether the tag is in use, and hide none of its items.
_DELETION_STEMS = DELETION_FLAGS | ENABLING_FLAGS
# On a tag, these flags may hide the tag's items, or may only take its name out of lists.
_UNLISTING_STEMS = word_set(
    "hidden hide invisible unlisted visible show shown display listed status state visibility"
)
# A picture or an attachment that belongs to one of these is private if its owner is.
_POST_NOUNS = word_set("post article blog entry page question thread discussion")
_AUTHOR_COLUMNS = "author_id user_id owner_id uid"
_PRIVATE_ACCOUNT_STEMS = word_set("private protected hidden public visibility privacy shadowbanned")
_SETTING_NAME_COLUMNS = "meta_key key name option_name attribute field property"
_SETTING_VALUE_COLUMNS = "meta_value value option_value"


@dataclass(frozen=True, slots=True)
class ContentTables:
    """The tables whose text a site serves: its posts, questions or pictures, and for a forum its answers."""

    items: TableInfo
    answers: TableInfo | None = None
    is_forum: bool = False
    needs_container: bool = False
    """Whether visitors may be able to reach an item only through a container, as a photo through its album."""
    ignored_columns: Collection[str] = ()
    """The columns of the items' table for which the caller writes its own conditions."""


class PublicRows:
    """Works out the SQL conditions under which a site's rows are public. Each table is analysed once."""

    def __init__(
        self,
        reader: TableReader,
        references: References,
        interview: Interview,
        content: ContentTables,
        utc_offset: timedelta,
    ) -> None:
        self._reader = reader
        self._references = references
        self._interview = interview
        self._content = content
        self.columns = ColumnAnalyser(reader, interview, utc_offset)
        self._permissions = PermissionTables(reader, references, self.columns, interview)
        # By table name. The first is for items, answers and containers, and the second for join and extension tables.
        self._conditions: dict[str, list[Condition]] = {}
        self._side_table_conditions: dict[str, list[Condition]] = {}
        self.container_keys: list[Reference] = []
        """The foreign keys from the items' table to categories, boards or albums."""
        self.memberships: list[Relation] = []
        """The join tables that put the items in categories or albums, or give them tags."""
        self.reply_conditions: list[str] = []
        """The extra SQL conditions on a forum's replies, which do not apply to the first post of a thread."""

    async def analyse(self) -> None:
        """Find the conditions for the site's items and answers, asking the site's owner where the schema is unclear."""
        content = self._content
        await self._analyse_table(content.items)
        if content.answers:
            await self._analyse_table(content.answers)
            self.reply_conditions = await self._ask_about_reply_visibility(content.answers)
        if content.is_forum:
            self._permissions.confirm_open_to_guests(self._references.tables)

    def conditions_for(self, table: TableInfo) -> list[str]:
        """Return the SQL conditions that `analyse` found for a table's public rows.

        The conditions for a table of nested categories test only the category itself, and not its parents.
        """
        conditions = self._conditions.get(table.name) or self._side_table_conditions.get(table.name, [])
        return _sql_of(conditions)

    async def _analyse_table(self, table: TableInfo) -> list[Condition]:
        """Return the conditions for the public rows of a table of items, answers or containers."""
        if table.name in self._conditions:
            return self._conditions[table.name]

        # The list is stored before it is filled, so that tables which refer to each other do not recurse for ever.
        conditions: list[Condition] = []
        self._conditions[table.name] = conditions
        conditions += await self._analyse_columns(table)
        conditions += await self._analyse_relations(table)
        conditions += await self._ask_about_grant_lists(table)
        if not self._is_content(table):
            conditions += await self._ask_about_unclear_containers(table, has_conditions=bool(conditions))
        return conditions

    def _is_content(self, table: TableInfo) -> bool:
        """Return whether a table holds text that the site serves: its items or its answers."""
        return table is self._content.items or table is self._content.answers

    # A table's own columns

    async def _analyse_columns(
        self, table: TableInfo, *, skip: Collection[str | None] = ()
    ) -> list[Condition]:
        """Return the SQL conditions that a row's own columns and foreign keys must meet for the row to be public.

        The columns in `skip` are ignored.
        """
        skipped = set(skip)
        if table is self._content.items:
            skipped.update(self._content.ignored_columns)

        plain_columns = []
        unjoinable_columns = []
        references = []
        for column in table.columns:
            if column in skipped:
                continue
            reference = await self._find_reference(table, column)
            if reference:
                references.append(reference)
            elif self._is_unjoinable_reference(table, column):
                unjoinable_columns.append(column)
            elif column != table.key and not _is_container_list(table, column):
                plain_columns.append(column)

        is_forum = self._content.is_forum
        is_thread = is_forum and self._is_content(table)
        conditions = await self.columns.analyse(table, plain_columns, is_thread=is_thread, is_forum=is_forum)
        for column in unjoinable_columns:
            conditions += await self.columns.ask_about_column(table, column)
        for reference in references:
            conditions += await self._analyse_reference(reference)
        return conditions

    async def _find_reference(self, table: TableInfo, column: str) -> Reference | None:
        """Return the foreign key, declared or implied, that a column holds, or None if it holds none.

        A column with a name like `category` is taken for a foreign key to `categories` if its values are numbers.
        """
        reference = self._references.from_table(table).get(column)
        if reference:
            return reference
        container = self._find_named_container(table, column)
        if not container or not container.key or _is_container_list(table, column):
            return None
        flag = await self._reader.read_flag(table, column)
        if not flag.holds_numbers:
            return None
        return Reference(table, column, container, container.key)

    def _find_named_container(self, table: TableInfo, column: str) -> TableInfo | None:
        """Return the table of categories or tags that a column's name mentions: `categories` for `category_slug`."""
        column_words = table.unprefixed_words(column)
        noun = "".join(singular(word) for word in column_words if word not in _CONTAINER_AFFIXES)
        if noun not in _CONTAINER_OR_TAG_NOUNS or noun == table.noun:
            return None
        # These words can mean "category", but as a column's name they usually have their everyday meaning.
        if noun == "type" or column_words == ["sort"]:
            return None
        container = self._references.find_table(noun, table)
        if container is None or self._is_content(container):
            return None
        return container

    def _is_unjoinable_reference(self, table: TableInfo, column: str) -> bool:
        """Return whether a column refers to possibly private categories or groups, but cannot be used in a join.

        A join is impossible if the database account cannot see the other table, or if the column holds names or lists
        instead of keys.
        """
        if self._references.has_unseen_target(table, column):
            target_name, _ = table.foreign_keys[column]
            target = TableInfo(target_name, ())
            is_harmless = role_of(table, column) is None and has_harmless_name(table, column)
            return is_container(target) or target.noun in GROUP_NOUNS or not is_harmless
        container = self._find_named_container(table, column)
        return container is not None and self._may_have_private_rows(container)

    def _may_have_private_rows(self, container: TableInfo) -> bool:
        """Return whether some rows of a table of categories may be private.

        They may be if another table holds permissions for them, or if they have a column such as `is_private`. A column
        that only marks rows as deleted or disabled does not count.
        """
        relations = find_relations(container, self._references, is_item=False)
        if any(relation.kind == RelationKind.PERMISSION for relation in relations):
            return True
        if find_grant_lists(container, self._references):
            return True
        flags = [column for column in container.columns if _is_named_as_flag(container, column)]
        return any(stem_of(container, column) not in _DELETION_STEMS for column in flags)

    async def _analyse_reference(self, reference: Reference) -> list[Condition]:
        """Return the SQL conditions that one foreign key must meet for its row to be public.

        For `posts.category_id`, for example, the condition is that the post's category is public.
        """
        table = reference.table
        column = reference.column
        target = reference.target
        is_from_items = table is self._content.items

        if reference.is_self_reference:
            # A container's parents are followed where the container is used, and an answer's parent is another
            # answer. But an item's parent may be a private page, or the post of which the item is a revision.
            if is_from_items and not reference.is_pointer:
                return await self.columns.ask_about_column(table, column)
            return []
        if self._is_content(target):
            return []

        if not _is_named_as_flag(table, column):
            target_holds_rows = is_container(target) or (is_from_items and target.noun in _POST_NOUNS)
            # An item belongs to its category even if the key is named like a pointer: `default_category_id`.
            if target_holds_rows and (self._is_content(table) or not reference.is_pointer):
                if is_from_items and is_container(target):
                    self.container_keys.append(reference)
                return await self._require_public_container(reference)
            is_harmless = reference.is_pointer or has_harmless_name(table, column)
            if is_harmless and target.noun not in GROUP_NOUNS:
                return await self._require_public_author(reference)
        return await self._ask_about_reference(reference)

    async def _ask_about_reference(self, reference: Reference) -> list[Condition]:
        """Ask the site's owner which values of an unclear foreign key, such as `tier_id`, make a row public."""
        target = reference.target
        if target.noun in PERSON_NOUNS:
            return await self.columns.ask_about_column(reference.table, reference.column)

        labels = await self._reader.read_labels(target, reference.target_column)
        conditions = await self.columns.ask_about_column(reference.table, reference.column, labels)
        # A role or a plan holds no posts, but a "group" may be a community with posts of its own.
        may_hold_rows = target.noun == "group" or target.noun not in GROUP_NOUNS
        if may_hold_rows:
            conditions += await self._require_public_container(reference)
        return conditions

    async def _require_public_author(self, reference: Reference) -> list[Condition]:
        """Return a condition that leaves out posts by private accounts, if the foreign key is to a post's author.

        On some sites a private account makes everything that it writes private.
        """
        people = reference.target
        is_author_key = reference.column == reference.table.column(_AUTHOR_COLUMNS)
        is_to_author = is_author_key and people.noun in PERSON_NOUNS
        if not is_to_author or not self._is_content(reference.table):
            return []

        conditions: list[Condition] = []
        for column in people.columns:
            if stem_of(people, column) in _PRIVATE_ACCOUNT_STEMS:
                conditions += await self.columns.ask_about_column(people, column)
        if not conditions:
            return []
        join = await self._reader.join_condition(reference)
        author = f"SELECT 1 FROM {self._reader.sql_name(people)} WHERE {join}"
        is_private = not_all_of(_sql_of(conditions))
        return [Condition(f"NOT EXISTS ({author} AND {is_private})")]

    # Containers

    async def _require_public_container(self, reference: Reference) -> list[Condition]:
        """Return a condition that a row is in a public category or in none, or `[]` if all categories are public."""
        is_in_public_container = await self._public_container_sql(reference)
        if not is_in_public_container:
            return []
        is_in_no_container = await self._no_container_sql(reference)
        return [Condition(f"({is_in_no_container} OR {is_in_public_container})")]

    async def _public_container_sql(self, reference: Reference) -> str | None:
        """Write an SQL condition that a foreign key refers to a public category or tag.

        Return None if all the categories or tags are public, so that no condition is needed.
        """
        container = reference.target
        conditions = await self._analyse_table(container)
        if container.noun in TAG_NOUNS:
            conditions = await self._keep_conditions_that_hide_items(container, conditions)
        if not conditions:
            return None
        foreign_key, _ = await self._reader.comparable_columns(reference)
        hierarchies = find_hierarchies(container, self._references)
        public_keys = await select_public_keys(self._reader, reference, _sql_of(conditions), hierarchies)
        return f"{foreign_key} IN ({public_keys})"

    async def _no_container_sql(self, reference: Reference) -> str:
        """Write SQL that is true if a foreign key refers to no row. Many schemas write 0 or -1 instead of null."""
        foreign_key = await self._reader.read_flag(reference.table, reference.column)
        key = await self._reader.read_flag(reference.target, reference.target_column)
        if foreign_key.holds_numbers and key.holds_numbers:
            has_key_below_one = await self._reader.has_row(reference.target, f"{key.column.sql} <= 0")
            if not has_key_below_one:
                return f"COALESCE({foreign_key.column.sql}, 0) <= 0"
        return f"{foreign_key.column.sql} IS NULL"

    async def _keep_conditions_that_hide_items(
        self, table: TableInfo, conditions: Sequence[Condition]
    ) -> list[Condition]:
        """Of the SQL conditions for a public tag, return those that also decide whether the tagged items are public.

        The items of a restricted tag are private, so that condition is kept. The items of a deleted tag stay public, so
        that one is dropped. A hidden tag could mean either, so the site's owner is asked.
        """
        kept = []
        for condition in conditions:
            stem = stem_of(table, condition.column)
            if stem in _DELETION_STEMS:
                continue
            if stem in _UNLISTING_STEMS and await self._hides_only_names(table, condition):
                continue
            kept.append(condition)
        return kept

    async def _hides_only_names(self, table: TableInfo, condition: Condition) -> bool:
        """Return whether hiding a tag hides only the tag's name, and leaves the tagged items public.

        The site's owner is asked. If no tag is hidden at present, return False without asking, which is the safe
        choice.
        """
        if not await self._reader.has_row(table, not_all_of([condition.sql])):
            return False
        subject = f"{table.name}.{condition.column}"
        text = f"`{subject}` hides some rows. May anyone still read the items that have one of them?"
        yes = "yes, only the name is hidden"
        return self._interview.choose_one(OwnerQuestion(subject, text, ["no", yes])) == yes

    async def _ask_about_unclear_containers(
        self, container: TableInfo, *, has_conditions: bool
    ) -> list[Condition]:
        """Ask the site's owner to pick the public categories by name, if their columns do not settle which are public.

        That happens in two cases. In one, no condition was found for the table, but a category has a name like
        "private". In the other, conditions were found, but the categories are nested in a way that the query cannot
        follow.
        """
        if not container.key or container.noun in TAG_NOUNS:
            return []
        labels = await self._reader.read_labels(container, container.key)
        if has_conditions:
            is_nested = bool(container.column(_NESTING_COLUMNS))
            is_unclear = is_nested and not find_hierarchies(container, self._references)
        else:
            is_unclear = any(normalise_value(label) in PRIVATE_LABELS for label in labels.values())
        if not is_unclear:
            return []
        text = f"Which rows of `{container.name}` may anyone read, with all that is in them?"
        return await self._ask_for_public_containers(container, container.name, text)

    async def _ask_for_public_containers(
        self, container: TableInfo, subject: str, text: str
    ) -> list[Condition]:
        """Show the site's owner a list of categories, and return a condition that allows only the chosen ones."""
        if not container.key:
            return []
        labels = await self._reader.read_labels(container, container.key)
        options = [f"{key} ({label})" for key, label in labels.items()]
        indexes = self._interview.choose_or_dismiss(OwnerQuestion(subject, text, options))
        if indexes is None:
            return []
        if not indexes:
            return [Condition(ALWAYS_FALSE)]
        keys = list(labels)
        key_flag = await self._reader.flag_without_values(container, container.key)
        return [Condition(key_flag.is_among(keys[index] for index in indexes))]

    # Tables that refer to a table

    async def _analyse_relations(self, table: TableInfo) -> list[Condition]:
        """Return the SQL conditions for a table's public rows that come from the other tables which refer to it.

        For `posts`, those tables might be `post_permissions`, `post_meta` and `post_categories`.
        """
        conditions: list[str] = []
        for relation in find_relations(table, self._references, is_item=self._is_content(table)):
            if self._is_content(relation.table) or self._only_lists_contents(relation):
                continue
            if relation.kind == RelationKind.PERMISSION:
                is_permitted = await self._permissions.write_condition(relation)
                if is_permitted:
                    conditions.append(is_permitted)
            elif relation.kind == RelationKind.EXTENSION:
                conditions += await self._analyse_extension(relation)
            elif relation.kind == RelationKind.MEMBERSHIP:
                conditions += await self._analyse_membership(relation)
        conditions += await self._permissions.write_polymorphic_conditions(table)
        return [Condition(sql) for sql in conditions]

    async def _ask_about_grant_lists(self, table: TableInfo) -> list[Condition]:
        """Ask the site's owner about columns like `roles.category_ids`, which may list the readable rows of `table`.

        If `table` holds categories, the owner picks the public ones, and the result is an SQL condition for those.
        Posts cannot be picked one by one. So if `table` holds posts and the owner confirms that the column limits
        access, raise `HubError`.
        """
        conditions = []
        for subject in find_grant_lists(table, self._references):
            suspicion = f"`{subject}` may say who can read rows of `{table.name}`"
            if table.key and not self._is_content(table):
                text = f"{suspicion}. Which of them may anyone read?"
                conditions += await self._ask_for_public_containers(table, subject, text)
                continue
            question = OwnerQuestion(subject, f"{suspicion}. Does it?", ["yes"])
            if self._interview.choose_or_dismiss(question):
                raise HubError(f"`{subject}` cannot be followed by a join; write the site's `query` by hand")
        return conditions

    def _only_lists_contents(self, relation: Relation) -> bool:
        """Return whether a table that refers to a category only says what is in it, as `post_categories` does."""
        if self._is_content(relation.reference.target):
            return False
        name = relation.table.name
        is_already_analysed = name in self._conditions or name in self._side_table_conditions
        if is_already_analysed:
            return True
        foreign_keys = self._references.to_owners(relation.table)
        return any(self._is_content(reference.target) for reference in foreign_keys)

    async def _analyse_membership(self, relation: Relation) -> list[str]:
        """Write SQL conditions that require all of a row's categories, albums or tags to be public.

        `relation` is the join table, such as `post_tags`, that links the row to them.
        """
        join_table = relation.table
        is_about_items = relation.reference.target is self._content.items
        if is_about_items:
            self.memberships.append(relation)

        # The empty entry marks the table as being analysed.
        self._side_table_conditions[join_table.name] = []
        own_conditions = await self._analyse_columns(join_table, skip=_join_columns(relation))
        self._side_table_conditions[join_table.name] = own_conditions

        requirements = _sql_of(await self._keep_conditions_that_hide_items(join_table, own_conditions))
        may_be_in_private_album = False
        if relation.other:
            is_in_public_container = await self._public_container_sql(relation.other)
            if is_in_public_container:
                requirements.append(is_in_public_container)
                may_be_in_private_album = relation.other.target.noun not in TAG_NOUNS
        if not requirements:
            return []

        memberships = await self._reader.select_referring_rows(relation.reference)
        conditions = [f"NOT EXISTS ({memberships} AND {not_all_of(requirements)})"]
        may_need_album = is_about_items and may_be_in_private_album and self._content.needs_container
        if may_need_album and not await self._is_public_without_album(relation, memberships):
            conditions.append(f"EXISTS ({memberships})")
        return conditions

    async def _is_public_without_album(self, relation: Relation, memberships: str) -> bool:
        """Return whether pictures that are in no album are public, by asking the site's owner.

        If every picture is in an album at present, return False without asking, which is the safe choice.
        """
        items = relation.reference.target
        if not await self._reader.has_row(items, f"NOT EXISTS ({memberships})"):
            return False
        text = f"May anyone see the rows of `{items.name}` that `{relation.table.name}` does not list?"
        return self._interview.choose_one(OwnerQuestion(relation.table.name, text, ["no", "yes"])) == "yes"

    async def _analyse_extension(self, relation: Relation) -> list[str]:
        """Write the SQL conditions for public rows that come from a side table, such as `post_meta` for `posts`.

        A side table holds further columns of the main table's rows, or their settings as name-value pairs.
        """
        table = relation.table
        extension_rows = await self._reader.select_referring_rows(relation.reference)
        name_column = table.column(_SETTING_NAME_COLUMNS)
        value_column = table.column(_SETTING_VALUE_COLUMNS)
        if name_column and value_column:
            hiding_settings = await self._permissions.find_hiding_settings(table, name_column, value_column)
            return [f"NOT EXISTS ({extension_rows} AND {setting})" for setting in hiding_settings]

        # The empty entry marks the table as analysed.
        self._side_table_conditions[table.name] = []
        own_conditions = await self._analyse_columns(table, skip=[relation.reference.column])
        if not own_conditions:
            return []
        conditions = [f"NOT EXISTS ({extension_rows} AND {not_all_of(_sql_of(own_conditions))})"]
        # If this table is what marks a row as published, then a row with no entry here is not published.
        if any(condition.role in ("shows", "status") for condition in own_conditions):
            conditions.append(f"EXISTS ({extension_rows})")
        return conditions

    # Forums

    async def _ask_about_reply_visibility(self, answers: TableInfo) -> list[str]:
        """Return SQL conditions that leave out the private replies of public threads.

        Some thread statuses leave a thread public, but show its replies only to the thread's author. So if several
        statuses are public, the site's owner is asked which of them make the replies public too.
        """
        threads = self._content.items
        reference = self._references.between(answers, threads)
        if reference is None:
            return []
        foreign_key, key = await self._reader.comparable_columns(reference)

        conditions = []
        for condition in self._conditions[threads.name]:
            statuses = condition.chosen_values
            if condition.role not in ("status", "suspect") or len(statuses) < 2:
                continue
            subject = f"{threads.name}.{condition.column}"
            text = f"With which of these values of `{subject}` may anyone read the replies too?"
            options = [f"{subject} = {_literal_or_null(status)}" for status in statuses]
            indexes = self._interview.choose(OwnerQuestion(subject, text, options))
            if 0 < len(indexes) < len(options):
                flag = await self._reader.flag_without_values(threads, condition.column)
                shows_replies = flag.is_among(statuses[index] for index in indexes)
                open_threads = f"SELECT {key} FROM {self._reader.sql_name(threads)} WHERE {shows_replies}"
                conditions.append(f"{foreign_key} IN ({open_threads})")
        return conditions


def _join_columns(relation: Relation) -> list[str | None]:
    """Return the columns of a join table, such as `post_tags`, that only say which two rows are joined."""
    table = relation.table
    reference = relation.reference
    container_column = relation.other.column if relation.other else table.key
    columns = [reference.column, container_column]
    # A polymorphic key such as `taggable_id` comes with a column that names the target's table.
    prefix = words(reference.column)[0]
    if prefix != reference.target.noun:
        columns.append(table.column(f"{prefix}_type content_type_id"))
    return columns


def _is_container_list(table: TableInfo, column: str) -> bool:
    """Return whether a column is named like a list of the keys of tags or categories, such as `tag_ids`."""
    column_words = table.unprefixed_words(column)
    if len(column_words) != 2:
        return False
    noun, suffix = column_words
    return noun in _CONTAINER_OR_TAG_NOUNS and suffix == "ids"


def _is_named_as_flag(table: TableInfo, column: str) -> bool:
    """Return whether a column's name suggests that the column may hide a row, as `is_draft` and `status` do.

    A column that only gives the row's type does not count.
    """
    return role_of(table, column) not in (None, "type")


def _sql_of(conditions: Sequence[Condition]) -> list[str]:
    return [condition.sql for condition in conditions]


def _literal_or_null(value: object) -> str:
    return "NULL" if value is None else literal(value)
