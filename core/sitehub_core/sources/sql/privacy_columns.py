"""Recognises flags by name. A flag is a column that decides, or may decide, whether a row is public."""

from collections.abc import Collection
from typing import Literal

from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.names import singular, split_joined
from sitehub_core.text.words import word_set

Role = Literal["hides", "shows", "starts", "expires", "password", "status", "type", "suspect"]
"""The way in which a flag column decides whether a row is public.

- `hides`, such as `is_draft` or `deleted_at`: the row is public while the column is unset.
- `shows`, such as `is_published` or `published_at`: the row is public once the column is set.
- `starts` and `expires`: an optional time from which, or until which, the row is public.
- `password`: the row is public while the column is empty.
- `status`, `type` and `suspect` (such as `min_level`): the name does not say which values are public.
"""

# The stems of flags' names. A stem is the name without its affixes: `deleted` for `is_deleted` or `deleted_at`.

TIME_WORDS = word_set("at on time date datetime timestamp ts gmt utc")
_AFFIXES = TIME_WORDS | word_set("is has if flag yn")
DELETION_FLAGS = word_set(
    "deleted delete del removed trashed trash discarded recycled destroyed disabled inactive"
)
HIDING_FLAGS = DELETION_FLAGS | word_set(
    "draft drafted unpublished hidden hide invisible unlisted private secret internal confidential protected "
    "encrypted restricted readrestricted spam banned blocked archived pending rejected unhealthy paid premium "
    "vip membersonly memberonly loginrequired registrationrequired expired offline withdrawn softdeleted"
)
ENABLING_FLAGS = word_set("active enabled enable valid")
_PUBLISHING_FLAGS = word_set("published publish pub public visible approved live online released release")
_SHOWING_FLAGS = (
    _PUBLISHING_FLAGS | ENABLING_FLAGS | word_set("show shown display listed reviewed audited checked")
)
_STARTING_FLAGS = word_set("scheduled schedule scheduledfor scheduledpublish")
_EXPIRING_FLAGS = word_set("expires expire expiry expiration expired unpublish")
_PASSWORD_WORDS = word_set("password passwd pwd passcode passphrase passwordhash mima")
_STATUS_WORDS = word_set("status state stage phase visibility privacy access permission audience")
_TYPE_WORDS = word_set("type kind archetype mode flag")

# Words that make a longer name suspect.

HIDING_WORDS = (
    HIDING_FLAGS
    | _EXPIRING_FLAGS
    | word_set(
        "only staff role perm acl level price fee pay paywall paywalled coin require required requires need "
        "needs login auth unlock embargo embargoed scheduled tier restrict restriction gated exclusive free "
        "subscriber subscribers members friends whitelist allowlist blacklist nsfw adult sensitive wip until "
        "unapproved moderation moderated suspended censored shadow clearance takedown withheld"
    )
)
"""Words that suggest restricted access. One of them in a column's name outweighs any harmless words beside it."""
_WEAK_WORDS = _SHOWING_FLAGS | word_set(
    "admin member review audit approve approval group team tenant org organization plan cost credit credits "
    "points lock locked guest follower followers friend scope ready schedule subscription"
)
# With one of these last, a weak word only says what is counted or named: `review_count`, `display_name`.
_DESCRIPTIVE_ENDINGS = word_set(
    "count num total url name order position title note notes text summary image style color"
)
# As a whole stem, each of these may say who can read: `is_open`, but not `open_graph`.
_SHARING_STEMS = word_set("open shared personal sharedwith opento")

# Names that have a flag's word, but only record who did something, when, or how much.

_COUNTERS = word_set("points credit credits followers review")
_METADATA_ENDINGS = word_set("by score version")
_METADATA_TIME_BEGINNINGS = word_set("last review reviewed")
_DEADLINE_WORDS = word_set("valid visible public")
# `spam_score` and `drafted_by` record a step of the work, and hide nothing.
_WORKFLOW_WORDS = word_set("spam draft drafted moderation moderated scheduled login")
_READ_PERMISSION_WORDS = word_set("visible public access permission privacy visibility audience min")
_AUTHOR_RANKS = word_set("role level tier staff vip")
_HARMLESS_NAMES = word_set(
    "adminid memberid publicid lastactive lastactiveat lastactivetime difficultylevel toclevel headinglevel "
    "lockversion firstpublishedat lastpublishedat imagecredit photocredit covercredit royaltyfree "
    "allowshare showshare readinglevel skilllevel"
)
_WHO_OR_WHY_ENDINGS = word_set("by byid userid byuserid reason")
_SHARED_PREFIX_LENGTH = 3
"""Two words that start with this many of the same letters are taken for forms of one word: `del`, `deleted`."""

# A switch for a feature of the page, such as `comment_status` or `show_toc`, hides no row.

_SWITCH_WORDS = word_set(
    "allow allowed disallow enable enabled disable disabled show hide display status state can open close "
    "closed lock locked off no"
)
_LOCK_WORDS = word_set("lock locked")
_DISPLAY_WORDS = word_set("hide show display")
_REPLY_NOUNS = word_set("comment reply answer")
_FEATURES = _REPLY_NOUNS | word_set(
    "ping pingback trackback toc cover image feature featured thumbnail banner sidebar author title reward "
    "donate appreciation copyright like vote math mathjax katex mermaid highlight top sticky pin "
    "recommend hot original ad related breadcrumb watermark exif signature sig smiley bbcode html menu nav "
    "navigation navbar footer header home homepage remark download feed moderator"
)
_FEATURES_WITH_STATUS = word_set("comment ping top sticky pin recommend hot featured toc reward")
_SYNONYM_GROUPS = (_REPLY_NOUNS | {"response"}, word_set("image img photo picture pic wallpaper gallery"))
_THREAD_NOUNS = word_set("question topic thread discussion")
_FILLER_WORDS = word_set("is has if flag and in on the")

_VOCABULARY = frozenset().union(
    HIDING_WORDS,
    _WEAK_WORDS,
    _PASSWORD_WORDS,
    _STATUS_WORDS,
    _TYPE_WORDS,
    _AFFIXES,
    _SWITCH_WORDS,
    _FEATURES,
    _DESCRIPTIVE_ENDINGS,
    word_set("read view post min by id user comments shared personal"),
)
"""The words into which a run-together name, such as `isdraft`, may be split."""


def split_column_name(table: TableInfo, column: str) -> list[str]:
    """Return the words of a column's name, without the table's prefix, splitting run-together ones like `isdraft`."""
    name_words = []
    for word in table.unprefixed_words(column):
        name_words += split_joined(word, _VOCABULARY)
    return name_words


def stem_of(table: TableInfo, column: str) -> str:
    """Return a column's name without affixes such as `is` and `at`: `deleted` for `is_deleted` or `deleted_at`."""
    return "".join(word for word in split_column_name(table, column) if word not in _AFFIXES)


def is_named_as_time(table: TableInfo, column: str) -> bool:
    """Return whether a column's name ends in a word for a time, as `deleted_at` and `publish_date` do."""
    return _ends_in(split_column_name(table, column), TIME_WORDS)


def role_of(table: TableInfo, column: str) -> Role | None:
    """Judge from a column's name how it decides whether a row is public. Return None if it seems not to."""
    name_words = split_column_name(table, column)
    if _PASSWORD_WORDS.intersection(name_words):
        return "password"
    role = _role_of_stem(table, column)
    if role:
        return role
    if _only_looks_like_flag(table, column):
        return None

    is_minimum = name_words[:1] == ["min"]
    is_sharing = stem_of(table, column) in _SHARING_STEMS or name_words == ["is", "share"]
    if HIDING_WORDS.intersection(name_words) or is_minimum or is_sharing:
        return "suspect"
    if _ends_in(name_words, _DESCRIPTIVE_ENDINGS):
        return None
    if _STATUS_WORDS.intersection(name_words):
        return "status"
    if _WEAK_WORDS.intersection(name_words):
        return "suspect"
    return None


def _role_of_stem(table: TableInfo, column: str) -> Role | None:
    """Return the role of a column whose whole name, apart from affixes, is that of a well-known flag."""
    stem = stem_of(table, column)
    is_time = is_named_as_time(table, column)
    # `expired` is in both lists: `expired_at` is a time of expiry, and `is_expired` hides.
    if stem in _EXPIRING_FLAGS and is_time:
        return "expires"
    if stem in HIDING_FLAGS:
        return "hides"
    if stem in _EXPIRING_FLAGS:
        return "expires"
    if stem in _PUBLISHING_FLAGS:
        return "shows"
    if stem in _STARTING_FLAGS:
        return "starts"
    if is_time:
        return None
    if stem in _SHOWING_FLAGS:
        return "shows"
    if stem.removesuffix("id") in _STATUS_WORDS:
        return "status"
    if stem.removesuffix("id") in _TYPE_WORDS or split_column_name(table, column) == ["flag"]:
        return "type"
    return None


def _only_looks_like_flag(table: TableInfo, column: str) -> bool:
    """Return whether a column is known to hide no row, even if its name has a word such as `deleted` or `show`."""
    return (
        only_sounds_like_flag(table, column)
        or is_feature_switch(table, column)
        or describes_flag(table, column)
        or _is_metadata(table, column)
    )


def only_sounds_like_flag(table: TableInfo, column: str) -> bool:
    """Return whether a column has a common name that sounds like a flag's but hides no row, as `toc_level` does."""
    return "".join(table.unprefixed_words(column)) in _HARMLESS_NAMES


def is_feature_switch(table: TableInfo, column: str) -> bool:
    """Return whether a column only turns a feature of the page on or off, as `allow_comments` and `show_toc` do."""
    name_words = {singular(word) for word in split_column_name(table, column) if word not in _FILLER_WORDS}
    features = name_words & _FEATURES
    other_words = name_words - features
    if not features or not other_words:
        return False
    if not other_words <= _SWITCH_WORDS:
        return False
    if features & _row_nouns(table):  # In a table of photos, `show_image` is a flag.
        return False
    # Locking comments stops replies, but anything else may be locked against readers.
    if other_words & _LOCK_WORDS and not features <= _REPLY_NOUNS:
        return False
    if other_words & {"status", "state"}:
        return features <= _FEATURES_WITH_STATUS
    # A forum's replies are served, so there a column such as `hide_replies` is a flag.
    hides_replies = bool(features & _REPLY_NOUNS and other_words & _DISPLAY_WORDS)
    return not (hides_replies and table.noun in _THREAD_NOUNS)


def _row_nouns(table: TableInfo) -> frozenset[str]:
    """Return the noun for one row of a table, with its synonyms: `photo`, `image`, `picture` and so on."""
    for synonyms in _SYNONYM_GROUPS:
        if table.noun in synonyms:
            return synonyms
    return frozenset({table.noun})


def describes_flag(table: TableInfo, column: str) -> bool:
    """Return whether a column says who set one of the table's flags, or why: `deleted_by` beside `deleted_at`."""
    first, *rest = split_column_name(table, column) or [""]
    if "".join(rest) not in _WHO_OR_WHY_ENDINGS:
        return False
    for other in table.columns:
        if _role_of_stem(table, other) not in ("hides", "shows"):
            continue
        if stem_of(table, other)[:_SHARED_PREFIX_LENGTH] == first[:_SHARED_PREFIX_LENGTH]:
            return True
    return False


def _is_metadata(table: TableInfo, column: str) -> bool:
    """Return whether a column only records who, when or how much: `reviewed_by`, `last_reviewed_at`, `points`."""
    name_words = split_column_name(table, column)
    if name_words[-2:] == ["by", "id"]:
        name_words.pop()
    if len(name_words) < 2:
        return _ends_in(name_words, _COUNTERS)

    hiding_words = HIDING_WORDS.intersection(name_words) - _WORKFLOW_WORDS
    if is_named_as_time(table, column):
        may_limit_reading = bool(hiding_words or _DEADLINE_WORDS.intersection(name_words))
        return name_words[0] in _METADATA_TIME_BEGINNINGS and not may_limit_reading
    if _READ_PERMISSION_WORDS.intersection(name_words):
        return False
    if name_words[0] == "author":
        return hiding_words <= _AUTHOR_RANKS
    return _ends_in(name_words, _METADATA_ENDINGS) and not hiding_words


def _ends_in(name_words: list[str], endings: Collection[str]) -> bool:
    return bool(name_words) and name_words[-1] in endings
