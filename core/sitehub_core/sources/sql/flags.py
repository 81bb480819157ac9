"""Flags: columns whose names say that they decide, or may decide, whether a row is public."""

from typing import Literal

from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.names import singular, split_joined
from sitehub_core.text.words import word_set

Role = Literal["hides", "shows", "starts", "expires", "password", "status", "type", "suspect"]
"""A row is public while a column that `hides` is unset, and once one that `shows` is set. `starts` and `expires`
are optional times. The names of the last three do not say which values are public."""

TIME_WORDS = word_set("at on time date datetime timestamp ts gmt utc")
DELETED = word_set("deleted delete del removed trashed trash discarded recycled destroyed disabled inactive")
HIDES = DELETED | word_set(
    "draft drafted unpublished hidden hide invisible unlisted private secret internal confidential protected "
    "encrypted restricted readrestricted spam banned blocked archived pending rejected unhealthy paid premium "
    "vip membersonly memberonly loginrequired registrationrequired expired offline withdrawn softdeleted"
)
ENABLED = word_set("active enabled enable valid")
_PUBLISHED = word_set("published publish pub public visible approved live online released release")
_SHOWS = _PUBLISHED | ENABLED | word_set("show shown display listed reviewed audited checked")
_STARTS = word_set("scheduled schedule scheduledfor scheduledpublish")
_EXPIRES = word_set("expires expire expiry expiration expired unpublish")
_PASSWORD = word_set("password passwd pwd passcode passphrase passwordhash mima")
_STATUS = word_set("status state stage phase visibility privacy access permission audience")
_TYPE = word_set("type kind archetype mode flag")
_AFFIXES = TIME_WORDS | word_set("is has if flag yn")

HIDING_WORDS = (
    HIDES
    | _EXPIRES
    | word_set(
        "only staff role perm acl level price fee pay paywall paywalled coin require required requires need "
        "needs login auth unlock embargo embargoed scheduled tier restrict restriction gated exclusive free "
        "subscriber subscribers members friends whitelist allowlist blacklist nsfw adult sensitive wip until "
        "unapproved moderation moderated suspended censored shadow clearance takedown withheld"
    )
)
"""A name with one of these words is never taken for harmless, whatever its other words."""
_WEAK_WORDS = _SHOWS | word_set(
    "admin member review audit approve approval group team tenant org organization plan cost credit credits "
    "points lock locked guest follower followers friend scope ready schedule subscription"
)
# With one of these last, a weak word only says what is counted or named: `review_count`, `display_name`.
_DESCRIBING = word_set(
    "count num total url name order position title note notes text summary image style color"
)
# As a whole name, each of these may say who can read: `is_open`, but not `open_graph`.
_SHARING = word_set("open shared personal sharedwith opento")
_TALLIES = word_set("points credit credits followers review")
_RECORDED = word_set("by score version")
# `spam_score` and `drafted_by` record a step of the work, and hide nothing.
_STEPS = word_set("spam draft drafted moderation moderated scheduled login")
_READING_RIGHTS = word_set("visible public access permission privacy visibility audience min")
_STANDINGS = word_set("role level tier staff vip")
_INNOCENT = word_set(
    "adminid memberid publicid lastactive lastactiveat lastactivetime difficultylevel toclevel headinglevel "
    "lockversion firstpublishedat lastpublishedat imagecredit photocredit covercredit royaltyfree "
    "allowshare showshare readinglevel skilllevel"
)

# A switch for a part of the page, such as `comment_status` or `show_toc`, hides no row.
_SWITCHING = word_set(
    "allow allowed disallow enable enabled disable disabled show hide display status state can open close "
    "closed lock locked off no"
)
_LOCKING = word_set("lock locked")
_REPLIES = word_set("comment reply answer")
_FEATURES = _REPLIES | word_set(
    "ping pingback trackback toc cover image feature featured thumbnail banner sidebar author title reward "
    "donate appreciation copyright like vote math mathjax katex mermaid highlight top sticky pin "
    "recommend hot original ad related breadcrumb watermark exif signature sig smiley bbcode html menu nav "
    "navigation navbar footer header home homepage remark download feed moderator"
)
_FEATURES_WITH_STATUS = word_set("comment ping top sticky pin recommend hot featured toc reward")
_SYNONYMS = (_REPLIES | {"response"}, word_set("image img photo picture pic wallpaper gallery"))
_THREADS = word_set("question topic thread discussion")
_FILLERS = word_set("is has if flag and in on the")
_KNOWN_WORDS = frozenset().union(
    HIDING_WORDS, _WEAK_WORDS, _PASSWORD, _STATUS, _TYPE, _AFFIXES, _SWITCHING, _FEATURES, _DESCRIBING
) | word_set("read view post min by id user comments shared personal")


def named_words(table: FoundTable, column: str) -> list[str]:
    """The words of a column's name, with any that were written as one, such as `isdraft`, taken apart."""
    return [part for word in table.bare(column) for part in split_joined(word, _KNOWN_WORDS)]


def stem_of(table: FoundTable, column: str) -> str:
    """A flag's name without the words that only make it a switch or a time: `deleted` for `is_deleted`."""
    return "".join(word for word in named_words(table, column) if word not in _AFFIXES)


def is_named_as_time(table: FoundTable, column: str) -> bool:
    return not TIME_WORDS.isdisjoint(named_words(table, column)[-1:])


def role_of(table: FoundTable, column: str) -> Role | None:
    """What the column's name says that it does. None if the name says nothing about who may read."""
    named = named_words(table, column)
    if _PASSWORD.intersection(named):
        return "password"
    if role := _plain_role(table, column):
        return role
    if is_innocent(table, column) or is_feature_switch(table, column) or describes_flag(table, column):
        return None
    if _is_record(table, column):
        return None
    is_sharing = stem_of(table, column) in _SHARING or named == ["is", "share"]
    if HIDING_WORDS.intersection(named) or named[:1] == ["min"] or is_sharing:
        return "suspect"
    if _DESCRIBING.intersection(named[-1:]):
        return None
    if _STATUS.intersection(named):
        return "status"
    if _WEAK_WORDS.intersection(named):
        return "suspect"
    return None


def is_innocent(table: FoundTable, column: str) -> bool:
    """Whether it is one of the few common columns that have a flag's word in their names, and are no flags."""
    return "".join(table.bare(column)) in _INNOCENT


def _is_record(table: FoundTable, column: str) -> bool:
    """Whether it only records who, when or how much, as `reviewed_by`, `last_reviewed_at` and `points` do."""
    named = named_words(table, column)
    if named[-2:] == ["by", "id"]:
        named.pop()
    if len(named) < 2:
        return not _TALLIES.isdisjoint(named)
    hiding = HIDING_WORDS.intersection(named) - _STEPS
    if is_named_as_time(table, column):
        is_deadline = not {"valid", "visible", "public"}.isdisjoint(named)
        return named[0] in ("last", "review", "reviewed") and not hiding and not is_deadline
    if _READING_RIGHTS.intersection(named):
        return False
    if named[0] == "author":
        return hiding <= _STANDINGS
    return named[-1] in _RECORDED and not hiding


def is_feature_switch(table: FoundTable, column: str) -> bool:
    """Whether the column turns a part of the page on or off, and leaves the row itself alone."""
    named = {singular(word) for word in named_words(table, column) if word not in _FILLERS}
    features = named & _FEATURES
    switching = named - features
    if not features or not switching or not switching <= _SWITCHING:
        return False
    own_names = next((names for names in _SYNONYMS if table.noun in names), {table.noun})
    if not features.isdisjoint(own_names):  # In a table of photos, `show_image` is a flag.
        return False
    if switching & _LOCKING and not features <= _REPLIES:  # What is locked may be locked against readers.
        return False
    if switching & {"status", "state"}:
        return features <= _FEATURES_WITH_STATUS
    return not _hides_replies(table, column) or table.noun not in _THREADS


def _hides_replies(table: FoundTable, column: str) -> bool:
    """Whether the name is like `hide_replies`. A forum's replies are served, so there it is a flag."""
    named = {singular(word) for word in named_words(table, column)}
    return bool(named & _REPLIES and named & {"hide", "show", "display"})


def describes_flag(table: FoundTable, column: str) -> bool:
    """Whether the column says who set a flag of the table, or why, as `deleted_by` does beside `deleted_at`."""
    first, *rest = named_words(table, column) or [""]
    if "".join(rest) not in ("by", "byid", "userid", "byuserid", "reason"):
        return False
    flags = (other for other in table.columns if _plain_role(table, other) in ("hides", "shows"))
    return any(stem_of(table, flag)[:3] == first[:3] for flag in flags)


def _plain_role(table: FoundTable, column: str) -> Role | None:
    """The role of a column whose whole name is a flag's."""
    stem = stem_of(table, column)
    is_time = is_named_as_time(table, column)
    if stem in _EXPIRES and (is_time or stem not in HIDES):
        return "expires"
    if stem in HIDES:
        return "hides"
    if stem in _PUBLISHED or (stem in _SHOWS and not is_time):
        return "shows"
    if stem in _STARTS:
        return "starts"
    if is_time:
        return None
    if stem.removesuffix("id") in _STATUS:
        return "status"
    if stem.removesuffix("id") in _TYPE or named_words(table, column) == ["flag"]:
        return "type"
    return None
