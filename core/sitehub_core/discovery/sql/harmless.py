"""The columns that are known to have nothing to do with who may read a row. Any other is a flag or a doubt."""

from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.flags import TIME_WORDS, describes_flag, is_feature_switch, is_innocent
from sitehub_core.sources.sql.names import singular, split_joined, word_set

# Whatever is counted, linked or described, a name that ends in one of these is no flag: `github_url`.
_HEADS = word_set(
    "count cnt num total url uri link title description desc keyword slug color colour image img pic picture "
    "thumbnail thumb icon cover html markdown md ip width height size caption alt summary "
    "excerpt css bio order"
)
_COUNTERS = word_set(
    "views pageviews likes hits clicks visits comments votes bookmarks reactions downloads words"
)
# So is a name that starts with one of these: `title_en`, `seo_score`.
_TOPICS = word_set("seo og twitter title summary excerpt cover thumbnail exif camera copyright sitemap hits")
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
    "rendered notified"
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
    "series list year month day location place city country address latitude longitude lat lng lon agent "
    # Files and cameras.
    "file filename key object oss storage bucket disk strategy src ext extension mime mimetype filesize byte "
    "md5 sha1 sha256 sum hash checksum blurhash dominant ratio aspect orientation rotation resolution "
    "dimension camera make model lens iso aperture exposure shutter speed focal video audio media attachment "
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
    "codeinjectionhead codeinjectionfoot replytoid replyto ctime mtime utime"
)
_MEASURES = word_set("minute min duration number sum")
_THREAD_SWITCHES = word_set("lock locked closed close")
_NOUNS = _HEADS | _ORDERS | _PEOPLE | _EVENTS | _THINGS | TIME_WORDS
_SWITCH_AFFIXES = word_set("is has if flag yn")
_JOINABLE = _NOUNS | _COUNTERS | _SWITCHES | _SWITCH_AFFIXES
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
    if stem in _SWITCHES:
        return True
    if not named or joined in _VAGUE:
        return False
    is_switch_or_list = named[0] in ("is", "if") or named[-1] in ("flag", "yn", "ids", "users")
    if is_switch_or_list:
        return False
    nouns = [word if word in _NOUNS else singular(word) for word in named if word != "has"]
    if not nouns:
        return False
    if nouns[-1] in _HEADS or named[-1] in _COUNTERS or named[0] in _TOPICS:
        return True
    if nouns[-1] in TIME_WORDS:
        return set(nouns) <= _EVENTS | TIME_WORDS
    may_limit_readers = len(nouns) > 1 and nouns[0] in ("view", "read") and nouns[-1] not in _MEASURES
    return set(nouns) <= _NOUNS and not may_limit_readers


def is_lock(table: FoundTable, column: str) -> bool:
    """Whether the column locks or closes its row. In a forum that only stops replies."""
    named = [word for word in table.bare(column) if word not in _SWITCH_AFFIXES | TIME_WORDS]
    return "".join(named).removeprefix("is") in _THREAD_SWITCHES


def is_order(table: FoundTable, column: str) -> bool:
    return not _ORDERS.isdisjoint(_words(table, column)[-1:])


def _words(table: FoundTable, column: str) -> list[str]:
    return [part for word in table.bare(column) for part in split_joined(word, _JOINABLE_OR_PLURAL)]
