"""The links that a good guest does not follow: those that may act, those to profiles, and those to print views."""

import re
from functools import lru_cache
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitehub_web.addresses import SCRIPT_SUFFIX
from sitehub_web.dom import attribute, text_of
from sitehub_web.parameters import ROUTING_NAMES, parameters_of

_CACHED_ADDRESSES = 2**14
_SURE_ACTIONS = (
    r"reply|replyto|replytocom|(?:up|down|un)?vote|delete|del|remove|destroy|edit|newthread|newtopic|newreply|posting"
    r"|unsubscribe|mark_?read|log_?[io]n|logging|sign_?(?:in|up)|register|activate|(?:reset|forgot|lost)_?pass(?:word)?"
)
_ACTIONS = (
    rf"{_SURE_ACTIONS}|quote|(?:un|dis)?like|rate|thanks?|trash|new|report|flag|ban|(?:un)?lock|(?:un)?hide|moderate"
    r"|approve|purge|(?:un)?(?:subscribe|follow|watch|track)|favou?rite|bookmark|buy|pay|cart|checkout|revert|restore"
    r"|admin"
)
"""The words for actions. All but the sure ones count only beside an id or in a query, as in `12/new`."""
_OBJECTS = (
    r"s?id|posts?|topics?|threads?|comments?|answers?|questions?|users?|items?|up|down|do|add|set|to|\d+"
)
_ACTION_WORD = re.compile(rf"(?:do|add|set)?(?:{_ACTIONS})(?:{_OBJECTS})?", re.I)
"""One word that names an action, such as `delete`, `deletepost` or `doreply`."""
_ACTION_SEGMENT = re.compile(
    rf"(?:(?:{_OBJECTS})_){{0,2}}{_ACTION_WORD.pattern}(?:_(?:{_OBJECTS})){{0,3}}", re.I
)
"""A segment such as `delete`, `delete_post` or `thread_delete_5`, but not a title such as `delete_a_branch`."""
_SURE_ACTION_SEGMENT = re.compile(rf"(?:{_SURE_ACTIONS})(?:_?(?:{_OBJECTS}))?", re.I)
_LOG_OUT = re.compile(
    r"(?:^|[/=?&])(?:\w+[-_])?(?:log|sign)[-_]?(?:out|off)(?:\.(?:php|aspx?|jsp|do)|/)?(?:[?&]|$)", re.I
)
_ACTION_LABEL = re.compile(
    rf"{_ACTIONS}|(?:log|sign) ?(?:in|out)"
    r"|回[复覆]|引用|[删刪]除|[编編][辑輯]|[举檢]报|点?赞|投票|收藏|关注|退出(?:登录)?|注销",
    re.I,
)
"""The whole text of a link that acts."""
_TOKEN_NAME = re.compile(
    r"token|nonce|csrf|xsrf|formhash|sectok|authkey|sesskey|^(?:hash|sesc|sig|signature)$", re.I
)
_RETURN_NAME = re.compile(r"return_?(?:to|url)|redirect_?(?:to|ur[il])", re.I)
"""A parameter that says where to go once an action is done."""
_DOCUMENT_ENDING = re.compile(r"(?:/|\.s?html?)$")
_DATE_FOLDERS = re.compile(r"(?<![^/])(?:19|20)\d\d(?:/\d\d?){1,2}(?=/)")
"""Folders such as `2024/03`. A year alone may be a post's id."""
_ID_SEGMENT = re.compile(r"(?:^|/)\d+(?:[-_][^/]*)?(?:/|$)")
"""A segment such as `12` or `12-my-title`."""
_WORD_SEPARATOR = re.compile(r"[-_./:]")
_MAX_WORDS_IN_ACTION = 3

_USERS = r"u|users?|members?|authors?|people|profiles?|space|usercp"
_PROFILE_TABS = (
    r"posts|topics|threads|replies|comments|answers|questions|activity|summary|profile|about|wall|page|\d+"
)
_PROFILE = re.compile(
    rf"""
      (?:^|[/?=])(?:{_USERS})/[^/?&]+(?:/(?:{_PROFILE_TABS})(?:/page)?(?:(?<=page)/\d+)?)?/?(?:[?&]|$)  # user/ann/posts
    | (?:^|/)(?:(?:{_USERS})-\d|(?:home-)?space-(?:uid|username)-|(?:user|用[户戶]):)[^/]*$  # space-uid-1.html
    | (?:^|/)(?:(?:show|view)?[-_]?(?:{_USERS})|memberlist|userinfo)(?:\.php|\.aspx?|\.jsp)?/?\?
    | (?:^|/)@[^/]+/?$
    | [?&;](?:qa|mod|mode|action|act|do|view|page)=(?:{_USERS}|viewprofile|viewuser)(?:[&;]|$)(?!.*do=blog&id=)
    | \?(?:showuser|uid|user_?id|username)=[^&]*$
    """,
    re.I | re.VERBOSE,
)
_NUMBERED_USER = re.compile(r"(?:[-/.]\d+(?:\.s?html?|/)?$)|space-username-")
_USER_LINK_CLASS = re.compile(
    r"user-?_?name|avatar|(?:^|[\s_-])(?:author|poster)(?:$|\s|[-_](?:name|link))", re.I
)
_PLAIN_VIEW = re.compile(
    r"(?:^|/)archiver/(?:$|index|[?tf]id-|\?)|/\d[^/]*/print/?$|[?&](?:print|printable|mobile)=(?!no|0)"
    r"|=print(?:able|page)?(?:[&;]|$)|(?:^|/)print\w*\.php\?",
    re.I,
)


def may_act(link: LexborNode, address: str) -> bool:
    """Return whether requesting a link might change something on the site, such as a vote or a session."""
    if "nofollow" in attribute(link, "rel").lower():
        return True
    if attribute(link, "data-method").lower() not in ("", "get"):
        return True
    if attribute(link, "data-confirm") or "confirm(" in attribute(link, "onclick"):
        return True
    if names_action(address):
        return True
    return _names_a_record(address) and bool(_ACTION_LABEL.fullmatch(text_of(link).strip("[] ")))


@lru_cache(maxsize=_CACHED_ADDRESSES)
def names_action(address: str) -> bool:
    """Return whether an address holds a token, or names an action such as reply, vote, delete or log out.

    A document may be about an action, so `sql/delete/` and `how-to-delete` are not counted. `post/12/delete/` is.
    """
    address = address.replace(";", "&")
    if _LOG_OUT.search(address):
        return True
    for name, value in parameters_of(address):
        if _TOKEN_NAME.search(name) or _RETURN_NAME.fullmatch(name) or _has_action_word(name or value):
            return True
        if name.lower() in ROUTING_NAMES and _has_action_word(value):
            return True

    location, _, _ = unquote(address).partition("?")
    if SCRIPT_SUFFIX.search(location) and _has_action_word(
        SCRIPT_SUFFIX.sub("", location.rpartition("/")[2])
    ):
        return True
    segments = _DOCUMENT_ENDING.sub("", location).replace("-", "_").split("/")
    if _names_a_record(address) or segments[-1].rpartition("_")[2].isdecimal():
        return any(map(_ACTION_SEGMENT.fullmatch, segments))
    return not is_document_address(address) and any(map(_SURE_ACTION_SEGMENT.fullmatch, segments))


def is_plain_view(address: str) -> bool:
    """Return whether an address is that of a page without its theme, for printing or for old browsers.

    A crawl that met these first would take the real pages for their repeats.
    """
    return bool(_PLAIN_VIEW.search(address))


def names_user(address: str) -> bool:
    """Return whether an address is written like that of a user's profile, such as `user/alice` or `?uid=12`."""
    return bool(_PROFILE.search(unquote(address)))


def is_profile_address(address: str) -> bool:
    """Return whether an address alone shows that a page is a user's profile. `user/quickstart` may be a document."""
    return names_user(address) and ("?" in address or bool(_NUMBERED_USER.search(address)))


def leads_to_profile(link: LexborNode, address: str) -> bool:
    """Return whether a link leads to a user's profile, by its address or by its being a user's name or picture."""
    if is_profile_address(address) or _USER_LINK_CLASS.search(attribute(link, "class")):
        return True
    if not names_user(address) or is_document_address(address):
        return False
    return not text_of(link) or text_of(link) in unquote(address).split("/")


def is_document_address(address: str) -> bool:
    """Return whether an address is written like a static page's: it ends in `/` or `.html`, and names no record."""
    return bool(_DOCUMENT_ENDING.search(address)) and not _names_a_record(address)


def _names_a_record(address: str) -> bool:
    """Return whether an address has a query or a numeric id, as the addresses of an application's records do."""
    if "?" in address:
        return True
    without_suffix = _DOCUMENT_ENDING.sub("", _DATE_FOLDERS.sub("", address))
    return bool(_ID_SEGMENT.search(without_suffix))


def _has_action_word(name: str) -> bool:
    """Return whether a short name, such as `add-to-cart` or `post_delete`, holds a word for an action."""
    words = _WORD_SEPARATOR.split(name)
    return len(words) <= _MAX_WORDS_IN_ACTION and any(map(_ACTION_WORD.fullmatch, words))
