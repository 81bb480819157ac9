"""Work out how the tables that have a foreign key to a given table affect who can read that table's rows.

For example, `post_likes` has no effect on posts, while `forum_groups` may say who can read a forum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sitehub_core.discovery.sql.references import (
    CONTAINER_NOUNS,
    GROUP_NOUNS,
    PERSON_NOUNS,
    TAG_NOUNS,
    Reference,
    References,
    split_joined_words,
)
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.names import singular, words
from sitehub_core.sources.sql.privacy_columns import HIDING_WORDS, role_of
from sitehub_core.text.words import word_set

PERMISSION_WORDS = ((GROUP_NOUNS | HIDING_WORDS) - {"draft", "moderation"}) | word_set(
    "access permission privilege grant rule policy visibility privacy audience allowed viewer reader member "
    "invite invitation purchase order password lock schedule public published denied ban"
)
"""A table with one of these words in its name may say who can read the rows of another table."""

# The last words of table names, by what they say about a table.
# Tables that hide nothing: `post_likes`, `post_comments`.
_HARMLESS_NOUNS = word_set(
    "comment reply answer like dislike favorite favourite fav bookmark collect star vote reaction rating view "
    "visit hit click read tracker track follow follower watch watcher subscription author editor contributor "
    "moderator history revision version draft autosave log audit stat statistic count counter analytic metric "
    "notification report mention attachment file image photo picture media upload thumbnail variant exif "
    "link related redirect slug translation seo embedding index search feedback download ping "
    "pingback webmention word event activity"
)
# Tables of copies, whose flags are about the copy: `post_drafts`.
_COPY_NOUNS = word_set("draft autosave revision version history embedding index search")
# Tables that promote some rows: `featured_posts`.
_PROMOTION_WORDS = word_set("featured top pinned sticky hot recommend recommended banner carousel slider")
# Tables of further columns or of settings: `post_meta`.
_EXTENSION_NOUNS = word_set(
    "setting option config meta metadata field forumfield extra ext extension detail info attr attribute property "
    "state status data content body"
)
# Harmless nouns that also name join tables: `post_category_links`.
_JOIN_NOUNS = word_set("link index")

_TITLE_COLUMNS = "title subject"
_TEXT_COLUMNS = "content body message"
_PUBLISHED_THINGS = word_set("product project video photo image page book")
_TENANT_NOUNS = word_set("tenant org organization")
_GROUP_KEY_COLUMNS = " ".join(f"{noun}_id" for noun in sorted(GROUP_NOUNS - _TENANT_NOUNS))
_ROLE_NOUNS = word_set("role group usergroup")
# The first word of a foreign key that may refer to a row of any table: `object_id`.
_POLYMORPHIC_NOUNS = word_set("object resource entity target item subject model content record")

# The words of columns that list what a group or a user may read: `category_ids`, `allowed_categories`.
_LIST_SUFFIXES = word_set("id ids name names slug slugs list csv json")
_GRANTING_WORDS = PERMISSION_WORDS | word_set(
    "allow accessible readable viewable visible permitted purchased unlocked"
)
# With one of these words, a group's column is a quota or a right other than reading: `max_posts`, `can_edit_posts`.
_NON_READING_WORDS = word_set(
    "max num total create add edit delete manage moderate approve publish pin move upload"
)

_KNOWN_WORDS = (
    PERMISSION_WORDS
    | _HARMLESS_NOUNS
    | _EXTENSION_NOUNS
    | CONTAINER_NOUNS
    | PERSON_NOUNS
    | word_set("post thread article id name")
)
# The words into which a run-together name, such as `forumgroups`, is split.
_VOCABULARY = _KNOWN_WORDS | {f"{word}s" for word in _KNOWN_WORDS}


class RelationKind(Enum):
    """How a table with a foreign key, such as `post_tags`, affects who may read the rows that the key refers to."""

    HARMLESS = auto()
    """The table has no effect on who may read: `post_likes`."""
    MEMBERSHIP = auto()
    """The table puts rows in categories or albums, or gives them tags: `post_tags`."""
    HIERARCHY = auto()
    """The table nests categories in other categories: `category_parents`."""
    EXTENSION = auto()
    """The table holds further columns of the rows, or their settings as names and values: `post_meta`."""
    PERMISSION = auto()
    """The table may say who can read the rows: `category_roles`."""


@dataclass(frozen=True, slots=True)
class Relation:
    """A foreign key such as `post_tags.post_id`, with the effect that its table has on who may read the target rows."""

    kind: RelationKind
    reference: Reference
    other: Reference | None = None
    """The join table's other foreign key, if any. It leads to a category, tag, parent or group: `post_tags.tag_id`."""

    @property
    def table(self) -> TableInfo:
        """The table that holds the foreign key, such as `post_tags`."""
        return self.reference.table


def find_relations(target: TableInfo, references: References, *, is_item: bool) -> list[Relation]:
    """Return a `Relation` for each table that refers to `target` and may affect who can read its rows.

    `is_item` is true if `target` holds the served posts, answers or pictures, and false if it holds categories.
    """
    relations = [_classify(reference, references, is_item) for reference in references.to_table(target)]
    if is_item:
        relations += _find_polymorphic_memberships(target, references)
    return [relation for relation in relations if relation.kind != RelationKind.HARMLESS]


def find_grant_lists(target: TableInfo, references: References) -> list[str]:
    """Return the columns, such as `roles.category_ids`, that may list which rows of `target` somebody can read.

    A list inside one column cannot be followed by a join.
    """
    grant_lists = []
    for table in references.tables:
        if table is target:
            continue
        foreign_keys = references.from_table(table)
        for column in table.columns:
            if column not in foreign_keys and _is_grant_list(table, column, target):
                grant_lists.append(f"{table.name}.{column}")
    return grant_lists


def find_role_column(table: TableInfo) -> str | None:
    """Return a table's first column that names a role or a group, such as `role`, `group_name` or `allowed_roles`."""
    for column in table.columns:
        nouns = [singular(word) for word in _split_name(column)]
        if _ROLE_NOUNS.intersection(nouns) and nouns[0] != "author":
            return column
    return None


def find_polymorphic_key(table: TableInfo) -> str | None:
    """Return a table's first column that may hold a key of any other table, such as `object_id` or `taggable_id`."""
    for column in table.columns:
        column_words = words(column)
        if len(column_words) != 2 or column in table.foreign_keys:
            continue
        noun, suffix = column_words
        is_generic = noun in _POLYMORPHIC_NOUNS or noun.endswith("able")
        if is_generic and suffix in ("id", "pk"):
            return column
    return None


def find_group_reference(references: Iterable[Reference]) -> Reference | None:
    """Return the first of some foreign keys that refers to a table of groups or roles."""
    for reference in references:
        if is_group_table(reference.target):
            return reference
    return None


def table_words(table: TableInfo) -> list[str]:
    """Return the words of a table's name in the singular: `["forum", "group"]` for `forumgroups`."""
    nouns = []
    for word in _split_name(table.name):
        noun = word if word in _KNOWN_WORDS else singular(word)
        nouns.append(noun)
    return nouns or [table.name]


def is_container(table: TableInfo) -> bool:
    """Return whether a table's rows are categories, boards, albums, tags or the like."""
    return table.noun in CONTAINER_NOUNS or table.noun in TAG_NOUNS


def is_group_table(table: TableInfo) -> bool:
    """Return whether a table's rows are groups of users, such as roles, teams or subscription plans."""
    return table_words(table)[-1] in GROUP_NOUNS


def is_parent_column(column: str) -> bool:
    """Return whether a column's name has the word "parent" or "ancestor"."""
    column_words = words(column)
    return "parent" in column_words or "ancestor" in column_words


def _classify(reference: Reference, references: References, is_item: bool) -> Relation:
    """Decide how the table that holds a foreign key affects who may read the rows that the key refers to.

    The first rule that fits decides. The rules that go by the table's name come before those that go by its shape.
    """
    table = reference.table
    target = reference.target
    other_keys = [other for other in references.to_owners(table) if other is not reference]
    group_key = find_group_reference(other_keys)
    container_key = _find_container_key(reference, other_keys)
    is_one_to_one = table.primary_key == (reference.column,)
    is_entity = _holds_entities(table, is_item) and not is_one_to_one

    # The words that the table adds to the name of its target: `like` for `post_likes`.
    target_words = table_words(target)
    own_words = [word for word in table_words(table) if word not in target_words]
    last_word = own_words[-1] if own_words else ""
    has_permission_word = bool(PERMISSION_WORDS.intersection(own_words))

    # Where a site has tenants, its comments and pages name their tenant too, and that grants nothing.
    names_own_tenant = group_key is not None and is_entity and group_key.target.noun in _TENANT_NOUNS
    refers_to_group = group_key is not None and not names_own_tenant
    is_permission_join = last_word in _JOIN_NOUNS and has_permission_word
    if refers_to_group or _names_group(table, own_words) or is_permission_join:
        return Relation(RelationKind.PERMISSION, reference, group_key)

    is_list_of_keys = len(table.columns) == 1  # Such as `draft_posts(post_id)`.
    if is_list_of_keys and last_word not in _PROMOTION_WORDS:
        return Relation(RelationKind.PERMISSION, reference)

    has_neutral_name = not has_permission_word and last_word not in _HARMLESS_NOUNS - _JOIN_NOUNS
    is_plain_join = has_neutral_name and not is_container(table) and not table.column(_TEXT_COLUMNS)
    if is_item and container_key and is_plain_join:
        return Relation(RelationKind.MEMBERSHIP, reference, container_key)

    has_harmless_name = last_word in _HARMLESS_NOUNS | _PROMOTION_WORDS or "poll" in own_words
    if has_harmless_name:
        may_hold_flags = is_one_to_one and last_word not in _COPY_NOUNS
        kind = RelationKind.EXTENSION if may_hold_flags else RelationKind.HARMLESS
        return Relation(kind, reference)

    ends_in_permission_word = last_word in PERMISSION_WORDS - GROUP_NOUNS
    if ends_in_permission_word or (has_permission_word and not is_entity):
        return Relation(RelationKind.PERMISSION, reference, group_key)

    if is_entity:
        return Relation(RelationKind.HARMLESS, reference)

    # A second key to the same table pairs related posts, or a category with its parent.
    for other in other_keys:
        if other.target is target:
            kind = RelationKind.HARMLESS if is_item else RelationKind.HIERARCHY
            return Relation(kind, reference, other)

    if last_word in _EXTENSION_NOUNS or last_word.endswith("meta"):
        return Relation(RelationKind.EXTENSION, reference)
    return _classify_by_shape(reference, other_keys, is_item)


def _classify_by_shape(reference: Reference, other_keys: Sequence[Reference], is_item: bool) -> Relation:
    """Decide from a table's keys and columns how the table affects the rows that `reference` refers to.

    This is the fallback for a table whose name says nothing. `other_keys` are the table's other foreign keys.
    """
    table = reference.table
    if not is_item and _categorises_other_things(reference, other_keys):
        return Relation(RelationKind.HARMLESS, reference)

    container_key = _find_container_key(reference, other_keys)
    if container_key:
        return Relation(RelationKind.MEMBERSHIP, reference, container_key)
    if is_item and is_container(table):  # Such as `tags(post_id, name)`.
        return Relation(RelationKind.MEMBERSHIP, reference)

    other_columns = [column for column in table.columns if column != reference.column]
    if not is_item and any(is_parent_column(column) for column in other_columns):
        return Relation(RelationKind.HIERARCHY, reference)
    if table.primary_key == (reference.column,):
        return Relation(RelationKind.EXTENSION, reference)

    has_flag = any(role_of(table, column) for column in table.columns)
    # Any further key may be a user's.
    has_further_key = any(_may_be_foreign_key(table, column) for column in other_columns)
    if has_flag or has_further_key:
        return Relation(RelationKind.PERMISSION, reference)
    return Relation(RelationKind.HARMLESS, reference)


def _find_container_key(reference: Reference, other_keys: Iterable[Reference]) -> Reference | None:
    """Return the first of a join table's `other_keys` that refers to a table of categories or tags.

    A key is skipped if it refers to the join table itself, or to the same table as the foreign key `reference`.
    """
    for other in other_keys:
        if is_container(other.target) and other.target not in (reference.target, reference.table):
            return other
    return None


def _names_group(table: TableInfo, own_words: Iterable[str]) -> bool:
    """Return whether a table mentions a user group or a role, in a column's name or in its own name.

    Of the table's name, only `own_words` count. Those are the words that are not in the name of the table that it
    refers to: `["role"]` for `category_roles`.
    """
    has_group_column = table.column(_GROUP_KEY_COLUMNS) or find_role_column(table)
    return bool(has_group_column or GROUP_NOUNS.intersection(own_words))


def _holds_entities(table: TableInfo, is_item: bool) -> bool:
    """Return whether a table's rows are things in their own right, such as pages or accounts, and not mere links."""
    if table.column(f"{_TITLE_COLUMNS} {_TEXT_COLUMNS}"):
        return True
    if table.column("name") and not is_item:
        return True
    return table.noun in PERSON_NOUNS and bool(table.column("password password_hash"))


def _categorises_other_things(reference: Reference, other_keys: Sequence[Reference]) -> bool:
    """Return whether a table that refers to categories or tags only assigns them to other things, such as products.

    Such a table says nothing about who may read a category.
    """
    if any(other.target.noun in PERSON_NOUNS for other in other_keys):
        return False
    if reference.target.noun in TAG_NOUNS:
        return True
    return any(_holds_published_things(other.target) for other in other_keys)


def _holds_published_things(table: TableInfo) -> bool:
    """Return whether a table's rows are things that a site shows, such as products, videos or articles."""
    if is_container(table):
        return False
    return table.noun in _PUBLISHED_THINGS or _has_title_and_text(table)


def _has_title_and_text(table: TableInfo) -> bool:
    return bool(table.column(_TITLE_COLUMNS) and table.column(_TEXT_COLUMNS))


def _may_be_foreign_key(table: TableInfo, column: str) -> bool:
    if column == table.id_column:
        return False
    return column in table.foreign_keys or column.lower().endswith("id")


def _is_grant_list(table: TableInfo, column: str, target: TableInfo) -> bool:
    """Return whether a column like `roles.category_ids` may list which rows of `target` a group or user can read."""
    column_words = _split_name(column)
    nouns = [word for word in column_words if word not in _LIST_SUFFIXES]
    if not nouns or singular(nouns[-1]) != target.noun:
        return False
    if _NON_READING_WORDS.intersection(column_words):
        return False
    is_boolean = len(column_words) > 1 and column_words[-1] == target.noun  # Such as `allow_post`.
    if is_boolean:
        return False
    if table.noun in PERSON_NOUNS:  # A user's `posts` is a counter, but `allowed_posts` is a list.
        return bool(_GRANTING_WORDS.intersection(column_words))
    is_about_permissions = PERMISSION_WORDS.intersection(table_words(table)) or find_role_column(table)
    return bool(is_about_permissions) and not _has_title_and_text(table)


def _find_polymorphic_memberships(items: TableInfo, references: References) -> list[Relation]:
    """Find polymorphic join tables such as `taggables`, which give tags or categories to rows of any table.

    Every row of such a join table is assumed to refer to the table `items`.
    """
    if not items.key:
        return []
    relations = []
    for table in references.tables:
        if table is items or table.column("title"):
            continue
        column = find_polymorphic_key(table)
        foreign_keys = references.from_table(table)
        if not column or column in foreign_keys:
            continue
        item_key = Reference(table, column, items, items.key)
        for other in foreign_keys.values():
            # A key such as `content_type_id` says which table the row is about, and names no category.
            names_row_type = other.target.noun == "type"
            if is_container(other.target) and not other.is_self_reference and not names_row_type:
                relations.append(Relation(RelationKind.MEMBERSHIP, item_key, other))
    return relations


def _split_name(name: str) -> list[str]:
    return split_joined_words(words(name), _VOCABULARY)
