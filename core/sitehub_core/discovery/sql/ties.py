"""What a table means for the rows that it refers to: `post_likes` nothing, and `forum_groups` who may read."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from sitehub_core.discovery.sql.references import CONTAINERS, GROUPS, PEOPLE, TAGS, Reference, References
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.flags import HIDING_WORDS, role_of
from sitehub_core.sources.sql.names import singular, split_joined, words
from sitehub_core.text.words import word_set

ACCESS_WORDS = (GROUPS | HIDING_WORDS) - {"draft", "moderation"} | word_set(
    "access permission privilege grant rule policy visibility privacy audience allowed viewer reader member "
    "invite invitation purchase order password lock schedule public published denied ban"
)
_HARMLESS = word_set(
    "comment reply answer like dislike favorite favourite fav bookmark collect star vote reaction rating view "
    "visit hit click read tracker track follow follower watch watcher subscription author editor contributor "
    "moderator history revision version draft autosave log audit stat statistic count counter analytic metric "
    "notification report mention attachment file image photo picture media upload thumbnail variant exif "
    "link related redirect slug translation seo embedding index search feedback download ping "
    "pingback webmention word event activity"
)
_COPIES = word_set("draft autosave revision version history embedding index search")
_SHOWCASES = word_set("featured top pinned sticky hot recommend recommended banner carousel slider")
_TEXT = "content body message"
_TENANTS = word_set("tenant org organization")
_GROUP_KEYS = " ".join(f"{noun}_id" for noun in sorted(GROUPS - _TENANTS))
_ROLES = word_set("role group usergroup")
_LINKS = word_set("link index")
_LIST_ENDINGS = word_set("id ids name names slug slugs list csv json")
_GRANTING = ACCESS_WORDS | word_set("allow accessible readable viewable visible permitted purchased unlocked")
# With one of these, a group's column is a quota or another right than reading: `max_posts`, `can_edit_posts`.
_NOT_READING = word_set(
    "max num total create add edit delete manage moderate approve publish pin move upload"
)
_EXTENSIONS = word_set(
    "setting option config meta metadata field forumfield extra ext extension detail info attr attribute property "
    "state status data content body"
)
_JOINABLE = (
    ACCESS_WORDS | _HARMLESS | _EXTENSIONS | CONTAINERS | PEOPLE | word_set("post thread article id name")
)
_JOINABLE_OR_PLURAL = _JOINABLE | {f"{word}s" for word in _JOINABLE}
_ANY_ROW = word_set("object resource entity target item subject model content record")


class Meaning(Enum):
    HARMLESS = auto()
    FILING = auto()
    """It puts rows in categories or albums, or gives them tags."""
    TREE = auto()
    """It puts containers in other containers of their own table."""
    EXTENSION = auto()
    """It holds more columns of the rows, or their settings as names and values."""
    ACCESS = auto()
    """It may say who can read the rows."""


@dataclass(frozen=True, slots=True)
class Tie:
    """A table's reference to rows whose publicity is in question."""

    meaning: Meaning
    reference: Reference
    other: Reference | None = None
    """The table's reference to the container, the parent or the group."""

    @property
    def table(self) -> FoundTable:
        return self.reference.table

    @classmethod
    def of_access(cls, reference: Reference, references: References) -> "Tie":
        return cls(Meaning.ACCESS, reference, _group_among(references.of(reference.table).values()))


def ties_to(target: FoundTable, references: References, *, is_item: bool) -> list[Tie]:
    """The tables that matter to the rows of `target`. `is_item` is false for a container."""
    ties = [_classify(reference, references, is_item) for reference in references.to(target)]
    if is_item:
        ties += _polymorphic_filings(target, references)
    return [tie for tie in ties if tie.meaning != Meaning.HARMLESS]


def table_words(table: FoundTable) -> list[str]:
    """The words of a table's name, with those of `forumgroups` taken apart."""
    return [part if part in _JOINABLE else singular(part) for part in _split(table.name)] or [table.name]


def role_column(table: FoundTable) -> str | None:
    """A column that names a role or a group, such as `role`, `group_name` or `allowed_roles`."""
    for column in table.columns:
        named = [singular(word) for word in _split(column)]
        if not _ROLES.isdisjoint(named) and named[0] != "author":
            return column
    return None


def lists_of(target: FoundTable, references: References) -> list[str]:
    """Columns such as `roles.category_ids`, which may grant rows of `target` in a way that no join can follow."""
    return [
        f"{table.name}.{column}"
        for table in references.tables
        for column in table.columns
        if table is not target and column not in references.of(table) and _is_list_of(target, table, column)
    ]


def column_for_any_row(table: FoundTable) -> str | None:
    """A column such as `object_id` or `taggable_id`, which may hold a key of any table."""
    for column in table.columns:
        named = words(column)
        is_key = len(named) == 2 and named[1] in ("id", "pk") and column not in table.foreign_keys
        if is_key and (named[0] in _ANY_ROW or named[0].endswith("able")):
            return column
    return None


def is_container(table: FoundTable) -> bool:
    return table.noun in CONTAINERS | TAGS


def _split(name: str) -> list[str]:
    return [part for word in words(name) for part in split_joined(word, _JOINABLE_OR_PLURAL)]


def _is_list_of(target: FoundTable, table: FoundTable, column: str) -> bool:
    named = _split(column)
    nouns = [word for word in named if word not in _LIST_ENDINGS]
    if not nouns or singular(nouns[-1]) != target.noun or not _NOT_READING.isdisjoint(named):
        return False
    is_switch = len(named) > 1 and named[-1] == target.noun  # Such as `allow_post`.
    if is_switch:
        return False
    if table.noun in PEOPLE:  # A user's `posts` is a counter.
        return not _GRANTING.isdisjoint(named)
    has_own_text = bool(table.column("title subject") and table.column(_TEXT))
    is_of_access = not ACCESS_WORDS.isdisjoint(table_words(table)) or bool(role_column(table))
    return is_of_access and not has_own_text


def _classify(reference: Reference, references: References, is_item: bool) -> Tie:
    table, target = reference.table, reference.target
    others = [each for each in references.of(table).values() if each is not reference and not each.is_pointer]
    own_words = [word for word in table_words(table) if word not in table_words(target)]
    last_word = own_words[-1] if own_words else ""
    group = _group_among(others)
    containers = [each for each in others if is_container(each.target) and each.target not in (target, table)]
    twins = [each for each in others if each.target is target]
    has_one_row_for_each = table.primary_key == (reference.column,)
    is_thing = _is_thing(table, is_item) and not has_one_row_for_each

    # Where a site has tenants, its comments and pages name theirs too.
    refers_to_group = group is not None and not (is_thing and group.target.noun in _TENANTS)
    names_group = table.column(_GROUP_KEYS) or role_column(table) or not GROUPS.isdisjoint(own_words)
    is_access_link = last_word in _LINKS and not ACCESS_WORDS.isdisjoint(own_words)
    if refers_to_group or names_group or is_access_link:
        return Tie(Meaning.ACCESS, reference, group)
    if len(table.columns) == 1 and last_word not in _SHOWCASES:  # A mere list, such as `draft_posts`.
        return Tie(Meaning.ACCESS, reference)
    is_plain_link = ACCESS_WORDS.isdisjoint(own_words) and last_word not in _HARMLESS - _LINKS
    if is_item and containers and is_plain_link and not is_container(table) and not table.column(_TEXT):
        return Tie(Meaning.FILING, reference, containers[0])
    if last_word in _HARMLESS | _SHOWCASES or "poll" in own_words:
        may_hold_flags = has_one_row_for_each and last_word not in _COPIES
        return Tie(Meaning.EXTENSION if may_hold_flags else Meaning.HARMLESS, reference)
    if last_word in ACCESS_WORDS - GROUPS or (not is_thing and not ACCESS_WORDS.isdisjoint(own_words)):
        return Tie(Meaning.ACCESS, reference, group)
    if is_thing:
        return Tie(Meaning.HARMLESS, reference)
    if twins:
        return Tie(Meaning.HARMLESS if is_item else Meaning.TREE, reference, twins[0])
    if last_word in _EXTENSIONS or last_word.endswith("meta"):
        return Tie(Meaning.EXTENSION, reference)
    files_other_things = target.noun in TAGS or any(map(_is_writing, others))
    if not is_item and files_other_things and not _names_people(others):
        return Tie(Meaning.HARMLESS, reference)
    if containers:
        return Tie(Meaning.FILING, reference, containers[0])
    if is_item and is_container(table):
        return Tie(Meaning.FILING, reference)
    if not is_item and _names_parent(table, reference):
        return Tie(Meaning.TREE, reference)
    if has_one_row_for_each:
        return Tie(Meaning.EXTENSION, reference)
    has_flag = any(role_of(table, column) for column in table.columns)
    return Tie(
        Meaning.ACCESS if has_flag or _has_other_party(table, reference) else Meaning.HARMLESS, reference
    )


def _is_thing(table: FoundTable, is_item: bool) -> bool:
    """Whether the rows are things of their own, such as pages or accounts, and no mere ties."""
    is_named_thing = bool(table.column("name")) and not is_item
    is_account = bool(table.column("password password_hash")) and table.noun in PEOPLE
    return bool(table.column(f"title subject {_TEXT}")) or is_named_thing or is_account


def _is_writing(reference: Reference) -> bool:
    target = reference.target
    is_shown_thing = target.noun in ("product", "project", "video", "photo", "image", "page", "book")
    has_text = bool(target.column("title subject") and target.column(_TEXT))
    return not is_container(target) and (is_shown_thing or has_text)


def _names_people(references: Iterable[Reference]) -> bool:
    return any(each.target.noun in PEOPLE for each in references)


def _group_among(references: Iterable[Reference]) -> Reference | None:
    return next((each for each in references if table_words(each.target)[-1] in GROUPS), None)


def _names_parent(table: FoundTable, reference: Reference) -> bool:
    return any(is_parent_column(column) for column in table.columns if column != reference.column)


def is_parent_column(column: str) -> bool:
    return not {"parent", "ancestor"}.isdisjoint(words(column))


def _has_other_party(table: FoundTable, reference: Reference) -> bool:
    """Whether its rows also refer to something else, such as a user."""
    others = (column for column in table.columns if column not in (reference.column, table.serial))
    return any(column in table.foreign_keys or column.lower().endswith("id") for column in others)


def _polymorphic_filings(items: FoundTable, references: References) -> list[Tie]:
    """Tables such as `taggables`, which file rows of any table. They are taken to be about the items."""
    ties = []
    for table in references.tables:
        column = column_for_any_row(table)
        found = references.of(table)
        if not column or not items.key or table is items or column in found or table.column("title"):
            continue
        for container in found.values():
            is_kind_of_row = container.target.noun == "type"
            if is_container(container.target) and not container.is_parent and not is_kind_of_row:
                ties.append(Tie(Meaning.FILING, Reference(table, column, items, items.key), container))
    return ties
