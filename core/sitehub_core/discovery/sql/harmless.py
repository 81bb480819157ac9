"""The columns that are known to have nothing to do with who may read a row. Any other is a flag or a doubt."""

import re
from collections.abc import Sequence

from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.flags import TIME_WORDS, describes_flag, is_feature_switch, is_innocent
from sitehub_core.sources.sql.names import singular, split_joined
from sitehub_core.text.words import word_set

# Whatever is counted, linked or described, a name that ends in one of these is no flag: `github_url`.
_HEADS = word_set(
    "count cnt num total url uri link title description desc keyword slug color colour image img pic picture "
    "thumbnail thumb icon cover html markdown md ip width height size caption alt summary "
    "excerpt css bio order"
)
_COUNTERS = word_set(
    "views pageviews likes hits clicks visits comments votes bookmarks reactions downloads words kudos hearts "
    "impressions claps thanks cheers applause reads plays listens shares reposts retweets forwards saves stars "
    "favorites favourites dislikes upvotes downvotes replies answers visitors revisions edits pingbacks "
    "trackbacks mentions backlinks pv uv"
)
_COUNTING = word_set("count cnt num total n nb unique cached today yesterday daily weekly monthly yearly")
_PERIODS = word_set("this last per all time hour hours day days week month year")
_SPAN = re.compile(r"\d+[hdw]?")
_LIMITS = word_set("max limit allow allowed remaining")
# After a word that is not known, these may be no counts: `whisper_replies`, `invited_visitors`.
_ALSO_CONTENT = word_set("replies answers visitors shares reads revisions")
# So is a name that starts with one of these: `seo_score`, `gps_speed`.
_TOPICS = word_set("seo og twitter copyright exif iptc xmp gps camera lens sitemap hits")
_TEXTS = word_set("title subtitle summary excerpt description name")
_LANGUAGES = word_set("en zh cn tw hk ja jp ko fr de es pt ru it nl ar english chinese i18n")
_ORDERS = word_set("order ordering sort sorting position pos rank weight priority seq sequence ordinal")
_PEOPLE = word_set(
    "author user username nickname creator owner editor updater modifier poster writer uploader asker "
    "publisher photographer artist contributor translator moderator by avatar email"
)
_EVENTS = word_set(
    "create created creation update updated modify modified modification mod edit edited change changed add "
    "added insert inserted upload uploaded post posted write written last latest first reply replied comment "
    "commented answer answered activity bump bumped take taken shot shoot capture captured read reading view "
    "viewed visit sync synced index indexed import imported pin pinned top sticky featured accepted solved "
    "resolved adopt event original metadata exif estimated "
    "rendered notified crawled fetched generated processed cached exported migrated revised saved"
)
_THINGS = word_set(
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
_SWITCHES = word_set(
    "top topped sticky stick pin pinned featured feature hot original origin recommend recommended important "
    "highlight highlighted essence elite good best star starred favorite carousel slider banner cover "
    "accepted adopted answer answered solution solved resolved bestanswer edited anonymous markdown html "
    "first main primary default new comment comments commentable commentabled toc math mathjax katex mermaid "
    "reward appreciation reprint repost reprinted translated copyright external nav menu inmenu innav breaking "
    "sponsored animated"
)
_WHOLE_NAMES = word_set(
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
_FILES = word_set("file object oss s3 cos storage image img photo cover thumbnail thumb")
# Each of these ends a harmless name only after the words beside it: `file_key`, but not `key` or `user_key`.
_QUALIFIERS = {
    "key": _FILES | {"cache"},
    "hash": _FILES | word_set("content body source commit ip blur"),
    "list": _FILES | word_set("tag category keyword attachment"),
    "rank": word_set("hot search sort trending popularity global"),
    "rating": word_set("avg average star"),
    "view": word_set("page last"),
    "read": word_set("last min minute"),
}
_PLAIN_ALONE = word_set("hash rank rating view read")
_OF_A_PERSON = _PEOPLE | word_set("id uid uuid name display agent address location city country twitter")
_PICTURES = word_set("image img photo picture pic wallpaper")
_MEASURES = word_set("minute min duration number sum")
_THREAD_SWITCHES = word_set("lock locked closed close")
_NOUNS = _HEADS | _ORDERS | _PEOPLE | _EVENTS | _THINGS | TIME_WORDS | set(_QUALIFIERS)
_SWITCH_AFFIXES = word_set("is has if flag yn")
_JOINABLE = _NOUNS | _COUNTERS | {"today"} | _SWITCHES | _SWITCH_AFFIXES
_JOINABLE_OR_PLURAL = _JOINABLE | {f"{word}s" for word in _JOINABLE}
# Alone, these may hold anything: settings as JSON, a list of readers, or a switch.
_VAGUE = word_set("meta metadata json custom list from no max global full post posted")


def is_harmless(table: FoundTable, column: str) -> bool:
    """Whether a column that is no flag by its name is a known one."""
    named = _words(table, column)
    joined = "".join(named)
    if joined in _WHOLE_NAMES or is_innocent(table, column):
        return True
    if is_feature_switch(table, column) or describes_flag(table, column):
        return True
    stem = "".join(word for word in named if word not in _SWITCH_AFFIXES)
    if stem in _SWITCHES or _is_counter(named) or _is_of_picture(table, joined):
        return True
    if not named or joined in _VAGUE:
        return False
    is_switch_or_list = named[0] in ("is", "if") or named[-1] in ("flag", "yn", "ids", "users")
    if is_switch_or_list:
        return False
    nouns = [word if word in _NOUNS else singular(word) for word in named if word != "has"]
    if not nouns:
        return False
    if nouns[0] == "pin":  # It may be a PIN, as in `pin_number`.
        return nouns[-1] in _ORDERS | TIME_WORDS
    if named[-1] in _COUNTERS:
        is_plain_count = named[-1] not in _ALSO_CONTENT or set(nouns[:-1]) <= _NOUNS
        return is_plain_count and _LIMITS.isdisjoint(named)
    if nouns[-1] in _HEADS or named[0] in _TOPICS:
        return True
    if named[0] in _TEXTS and set(named[1:]) <= _LANGUAGES:
        return True
    if nouns[-1] in TIME_WORDS:
        return set(nouns) <= _EVENTS | TIME_WORDS or nouns[0] == "exposure"
    return _is_known_phrase(nouns)


def _is_known_phrase(nouns: Sequence[str]) -> bool:
    """Whether known nouns are harmless together. Those of `user_rank` and `view_user` are not."""
    *before, head = nouns
    if head in _QUALIFIERS:
        return before[-1] in _QUALIFIERS[head] if before else head in _PLAIN_ALONE
    if not set(nouns) <= _NOUNS or head == "of":  # With `revision_of`, the row is a copy of another.
        return False
    if before[:1] in (["view"], ["read"]):
        return head in _MEASURES
    is_about_readers = before[:1] in (["user"], ["visitor"])
    return head in _OF_A_PERSON or not is_about_readers


def _is_counter(named: Sequence[str]) -> bool:
    """Such as `kudos`, `views_today`, `likes_7d` and `view_count_week`."""
    counted = [word for word in named if word not in _COUNTING | _PERIODS and not _SPAN.fullmatch(word)]
    if len(counted) != 1:
        return False
    return counted[0] in _COUNTERS or (f"{counted[0]}s" in _COUNTERS and not _COUNTING.isdisjoint(named))


def _is_of_picture(table: FoundTable, name: str) -> bool:
    """A picture's `credit` is no price, and beside its store its `key` is no password."""
    if table.noun not in _PICTURES:
        return False
    is_in_store = bool(table.column("strategy_id storage_id bucket"))
    return name in ("credit", "credits", "creditline") or (name == "key" and is_in_store)


def is_lock(table: FoundTable, column: str) -> bool:
    """Whether the column locks or closes its row. In a forum that only stops replies."""
    named = [word for word in table.bare(column) if word not in _SWITCH_AFFIXES | TIME_WORDS]
    stem = "".join(named).removeprefix("is")
    return stem in _THREAD_SWITCHES or (stem == "open" and bool(table.column("title subject")))


def is_order(table: FoundTable, column: str) -> bool:
    return not _ORDERS.isdisjoint(_words(table, column)[-1:])


def _words(table: FoundTable, column: str) -> list[str]:
    return [part for word in table.bare(column) for part in split_joined(word, _JOINABLE_OR_PLURAL)]
