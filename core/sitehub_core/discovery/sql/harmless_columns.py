"""Recognise, by name, the columns that have nothing to do with who may read a row, such as `slug` or `view_count`.

The word lists here are allowlists of harmless names. Every other column either gets an SQL condition, or the site's
owner is asked about it. So a name that is missing from a list costs one extra question, and leaks nothing.
"""

import re
from collections.abc import Sequence

from sitehub_core.discovery.sql.references import split_joined_words
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.names import singular
from sitehub_core.sources.sql.privacy_columns import (
    TIME_WORDS,
    describes_flag,
    is_feature_switch,
    only_sounds_like_flag,
)
from sitehub_core.text.words import word_set

# A name that ends in one of these words is harmless, whatever is counted, linked or described: `github_url`.
_HARMLESS_LAST_WORDS = word_set(
    "count cnt num total url uri link title description desc keyword slug color colour image img pic picture "
    "thumbnail thumb icon cover html markdown md ip width height size caption alt summary "
    "excerpt css bio order"
)
# A name that starts with one of these words is harmless too: `seo_score`, `gps_speed`.
_HARMLESS_FIRST_WORDS = word_set("seo og twitter copyright exif iptc xmp gps camera lens sitemap hits")

# Counters, such as `views`, `num_likes` and `clicks_last_7d`.
_COUNTED_THINGS = word_set(
    "views pageviews likes hits clicks visits comments votes bookmarks reactions downloads words kudos hearts "
    "impressions claps thanks cheers applause reads plays listens shares reposts retweets forwards saves stars "
    "favorites favourites dislikes upvotes downvotes replies answers visitors revisions edits pingbacks "
    "trackbacks mentions backlinks pv uv"
)
_COUNTING_WORDS = word_set(
    "count cnt num total n nb unique cached today yesterday daily weekly monthly yearly"
)
_PERIOD_WORDS = word_set("this last per all time hour hours day days week month year")
_TIME_SPAN = re.compile(r"\d+[hdw]?")  # 24h, 7d, 30
# With one of these words, a number is a quota and not a count: `max_views`.
_LIMIT_WORDS = word_set("max limit allow allowed remaining")
# After an unknown word, these may not be counts: `whisper_replies`, `invited_visitors`.
_AMBIGUOUS_COUNTED_THINGS = word_set("replies answers visitors shares reads revisions")

# Translations, such as `title_en`.
_TRANSLATED_FIELDS = word_set("title subtitle summary excerpt description name")
_LANGUAGES = word_set("en zh cn tw hk ja jp ko fr de es pt ru it nl ar english chinese i18n")

# Words that are harmless alone and in most combinations: `sort_order`, `author_name`, `created_at`.
_SORT_WORDS = word_set("order ordering sort sorting position pos rank weight priority seq sequence ordinal")
_PERSON_WORDS = word_set(
    "author user username nickname creator owner editor updater modifier poster writer uploader asker "
    "publisher photographer artist contributor translator moderator by avatar email"
)
_EVENT_WORDS = word_set(
    "create created creation update updated modify modified modification mod edit edited change changed add "
    "added insert inserted upload uploaded post posted write written last latest first reply replied comment "
    "commented answer answered activity bump bumped take taken shot shoot capture captured read reading view "
    "viewed visit sync synced index indexed import imported pin pinned top sticky featured accepted solved "
    "resolved adopt event original metadata exif estimated "
    "rendered notified crawled fetched generated processed cached exported migrated revised saved"
)
_GENERAL_WORDS = word_set(
    # The text, and what is derived from it.
    "id uuid guid uid cuid ulid pk name label subject headline heading subtitle sub summary excerpt abstract "
    "intro introduction lead teaser brief digest tagline content body text raw rendered cooked plain plaintext "
    "message detail question article blog topic thread discussion photo remark note toc outline format "
    "formatted markup mobiledoc lexical json short long full main display alias permalink path "
    # Search engines and looks.
    "seo meta og twitter card canonical robot noindex nofollow sitemap changefreq search vector tsv tsvector "
    "focus keyphrase layout template theme style css js script custom head foot header footer banner hero "
    "feature background bg logo emoji default small medium large "
    # Counters.
    "hit click pv uv like liked dislike love vote upvote downvote up down net favorite favourite fav collect "
    "collection star thumbsup praise zan digg clap download score rating avg average heat hotness popularity "
    "word char character length minute min second duration time number no com comm of visitor "
    # Where it comes from, and what it is filed under.
    "source origin from copyright license licence language lang locale version tag category cate cat classify "
    "series year month day location place city country address latitude longitude lat lng lon agent "
    # Files and cameras.
    "file filename object oss storage bucket disk strategy src ext extension mime mimetype filesize byte "
    "md5 sha1 sha256 sum checksum phash etag blurhash dominant ratio aspect orientation rotation resolution "
    "dimension camera make model lens iso aperture exposure shutter speed focal video audio media attachment "
    "altitude elevation software megapixel dpi fps codec bitrate palette geo x y "
    # Bookkeeping.
    "revision rev external legacy old remote upstream wp wordpress disqus notion quote quoted trending pinyin "
    # Pointers and trees.
    "best next prev previous related root depth lft rgt rght tree ancestry ancestor uppercat global floor max"
)

# Booleans that hide nothing, such as `is_top` and `has_toc`.
_HARMLESS_BOOLEANS = word_set(
    "top topped sticky stick pin pinned featured feature hot original origin recommend recommended important "
    "highlight highlighted essence elite good best star starred favorite carousel slider banner cover "
    "accepted adopted answer answered solution solved resolved bestanswer edited anonymous markdown html "
    "first main primary default new comment comments commentable commentabled toc math mathjax katex mermaid "
    "reward appreciation reprint repost reprinted translated copyright external nav menu inmenu innav breaking "
    "sponsored animated"
)
_BOOLEAN_AFFIXES = word_set("is has if flag yn")

# Whole names, written without separators, that the rules below would not pass.
_HARMLESS_NAMES = word_set(
    "acount selchildid timetoread minutestoread sharestatement dateline dateavailable shares numchild "
    "editortype mimetype filetype mediatype imagetype covertype sourcetype texttype ogtype schematype "
    "covercontenttype imagecontenttype filecontenttype htmlon "
    "difficulty mood weather tldr githubrepo legacyid wpid oldid translationkey embedding rowversion hascode "
    "pinyin firstletter abbrlink bounty closedreason closereason "
    "fnumber fstop flash flashfired flashmode whitebalance meteringmode exposuremode exposureprogram "
    "exposurebias exposurecompensation focallength35mm colorspace colorprofile bitdepth "
    "publishedby reviewedby lastreviewedat reviewscore releaseversion schemaversion karma "
    "codeinjectionhead codeinjectionfoot replytoid replyto ctime mtime utime"
)
# As a whole name, each of these may hold anything: settings as JSON, a list of readers, or a boolean.
_VAGUE_NAMES = word_set("meta metadata json custom list from no max global full post posted")

_FILE_WORDS = word_set("file object oss s3 cos storage image img photo cover thumbnail thumb")
# Last words that are harmless only after certain other words: `file_key` is harmless, but `user_key` is not.
_REQUIRED_QUALIFIERS = {
    "key": _FILE_WORDS | {"cache"},
    "hash": _FILE_WORDS | word_set("content body source commit ip blur"),
    "list": _FILE_WORDS | word_set("tag category keyword attachment"),
    "rank": word_set("hot search sort trending popularity global"),
    "rating": word_set("avg average star"),
    "view": word_set("page last"),
    "read": word_set("last min minute"),
}
# Those of the last words above that are also harmless as a whole name. `key` and `list` are not.
_HARMLESS_UNQUALIFIED = word_set("hash rank rating view read")
# What may follow `user` or `visitor`: `user_name`, `visitor_city`.
_PERSON_ATTRIBUTES = _PERSON_WORDS | word_set(
    "id uid uuid name display agent address location city country twitter"
)
# What may follow `view` or `read`: `read_minutes`.
_MEASURE_WORDS = word_set("minute min duration number sum")

_PICTURE_NOUNS = word_set("image img photo picture pic wallpaper")
_LOCK_NAMES = word_set("lock locked closed close")

_KNOWN_NOUNS = (
    _HARMLESS_LAST_WORDS
    | _SORT_WORDS
    | _PERSON_WORDS
    | _EVENT_WORDS
    | _GENERAL_WORDS
    | TIME_WORDS
    | set(_REQUIRED_QUALIFIERS)
)
_KNOWN_WORDS = _KNOWN_NOUNS | _COUNTED_THINGS | {"today"} | _HARMLESS_BOOLEANS | _BOOLEAN_AFFIXES
# The words into which a run-together name, such as `viewcount`, is split.
_VOCABULARY = _KNOWN_WORDS | {f"{word}s" for word in _KNOWN_WORDS}


def has_harmless_name(table: TableInfo, column: str) -> bool:
    """Return whether a column's name shows that the column has nothing to do with who may read a row.

    Check `role_of` first: this function assumes that the name is not a known flag such as `is_draft`.
    """
    column_words = _split_column_name(table, column)
    joined_name = "".join(column_words)
    if joined_name in _HARMLESS_NAMES or only_sounds_like_flag(table, column):
        return True
    if is_feature_switch(table, column) or describes_flag(table, column):
        return True
    stem = "".join(word for word in column_words if word not in _BOOLEAN_AFFIXES)
    if stem in _HARMLESS_BOOLEANS:
        return True
    if _is_counter(column_words) or _is_picture_attribute(table, joined_name):
        return True

    if not column_words or joined_name in _VAGUE_NAMES:
        return False
    is_boolean = column_words[0] in ("is", "if") or column_words[-1] in ("flag", "yn")
    is_list = column_words[-1] in ("ids", "users")
    if is_boolean or is_list:
        return False
    return _is_harmless_phrase(column_words)


def is_lock_column(table: TableInfo, column: str) -> bool:
    """Return whether a column marks its row as locked, closed or open. In a forum, a lock only stops new replies."""
    affixes = _BOOLEAN_AFFIXES | TIME_WORDS
    stem = "".join(word for word in table.unprefixed_words(column) if word not in affixes)
    stem = stem.removeprefix("is")
    if stem == "open":
        return bool(table.column("title subject"))
    return stem in _LOCK_NAMES


def is_sort_column(table: TableInfo, column: str) -> bool:
    """Return whether a column gives its row's position in a sort order, as `sort_order` and `weight` do."""
    column_words = _split_column_name(table, column)
    return bool(column_words) and column_words[-1] in _SORT_WORDS


def _is_harmless_phrase(column_words: Sequence[str]) -> bool:
    """Return whether a column's name has nothing to do with who may read a row, judging by its first and last word."""
    nouns = [_as_noun(word) for word in column_words if word != "has"]
    if not nouns:
        return False
    if nouns[0] == "pin":  # `pin_order` is about pinning, but `pin_number` may be a PIN.
        return nouns[-1] in _SORT_WORDS | TIME_WORDS

    first_word, *later_words = column_words
    last_word = column_words[-1]
    if last_word in _COUNTED_THINGS:
        has_known_qualifiers = _KNOWN_NOUNS.issuperset(nouns[:-1])
        is_count = last_word not in _AMBIGUOUS_COUNTED_THINGS or has_known_qualifiers
        return is_count and _LIMIT_WORDS.isdisjoint(column_words)
    if nouns[-1] in _HARMLESS_LAST_WORDS or first_word in _HARMLESS_FIRST_WORDS:
        return True
    if first_word in _TRANSLATED_FIELDS and _LANGUAGES.issuperset(later_words):
        return True
    if nouns[-1] in TIME_WORDS:
        is_time_of_event = set(nouns) <= _EVENT_WORDS | TIME_WORDS
        return is_time_of_event or nouns[0] == "exposure"
    return _are_harmless_together(nouns)


def _are_harmless_together(nouns: Sequence[str]) -> bool:
    """Return whether the nouns in a column's name, alone and together, have nothing to do with who may read a row.

    Every noun must be on the allowlist, but that is not enough. `user`, `rank` and `view` are each on it, yet
    `user_rank` and `view_user` may limit who can read a row.
    """
    *qualifiers, last_noun = nouns
    if last_noun in _REQUIRED_QUALIFIERS:
        if not qualifiers:
            return last_noun in _HARMLESS_UNQUALIFIED
        return qualifiers[-1] in _REQUIRED_QUALIFIERS[last_noun]
    if not _KNOWN_NOUNS.issuperset(nouns):
        return False
    if last_noun == "of":  # With `revision_of`, the row is a copy of another row.
        return False
    if not qualifiers:
        return True
    if qualifiers[0] in ("view", "read"):
        return last_noun in _MEASURE_WORDS
    if qualifiers[0] in ("user", "visitor"):
        return last_noun in _PERSON_ATTRIBUTES
    return True


def _is_counter(column_words: Sequence[str]) -> bool:
    """Return whether a column is named like a counter: `kudos`, `views_today`, `likes_7d` or `view_count_week`."""
    things = [word for word in column_words if not _is_counter_affix(word)]
    if len(things) != 1:
        return False
    [thing] = things
    if thing in _COUNTED_THINGS:
        return True
    has_counting_word = not _COUNTING_WORDS.isdisjoint(column_words)
    return has_counting_word and f"{thing}s" in _COUNTED_THINGS


def _is_counter_affix(word: str) -> bool:
    return word in _COUNTING_WORDS or word in _PERIOD_WORDS or bool(_TIME_SPAN.fullmatch(word))


def _is_picture_attribute(table: TableInfo, name: str) -> bool:
    """Return whether a column's name would suggest restricted access elsewhere, but not in a table of pictures.

    A picture's `credit` names the photographer and is not a price. If the table also has a column about file storage, a
    picture's `key` is the path of its file and not a password.
    """
    if table.noun not in _PICTURE_NOUNS:
        return False
    if name == "key":
        return bool(table.column("strategy_id storage_id bucket"))
    return name in ("credit", "credits", "creditline")


def _as_noun(word: str) -> str:
    """Return the singular of a word, unless the word is already a known noun, such as `lens`."""
    return word if word in _KNOWN_NOUNS else singular(word)


def _split_column_name(table: TableInfo, column: str) -> list[str]:
    return split_joined_words(table.unprefixed_words(column), _VOCABULARY)
