"""The links that a good guest does not follow: those that may act, those to profiles, and those to print views."""

import re
from functools import lru_cache
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitehub_web.addresses import SCRIPT_SUFFIX
from sitehub_web.dom import attribute, text_of
from sitehub_web.parameters import ROUTING_NAMES, parameters_of

_CACHED_ADDRESSES = 2**14
_ACTIONS = (
    r"reply|replyto|replytocom|quote|(?:up|down|un)?vote|(?:un|dis)?like|rate|thanks?|delete|del|remove|destroy|trash"
    r"|edit|new|newthread|newtopic|newreply|posting|report|flag|ban|(?:un)?lock|(?:un)?hide|moderate|approve|purge"
    r"|(?:un)?(?:subscribe|follow|watch|track)|favou?rite|bookmark|mark_?read|buy|pay|cart|checkout|revert|restore"
    r"|log_?[io]n|logging|sign_?(?:in|up)|register|admin|activate|(?:reset|forgot|lost)_?pass(?:word)?"
)
_ACTION_WORD = re.compile(rf"(?:do|add|set)?(?:{_ACTIONS})(?:s?id|post|topic|thread|comment|up|down)?", re.I)
"""One word that names an action, such as `delete`, `deletepost` or `doreply`."""
_LOG_OUT = re.compile(
    r"(?:^|[/=?&])(?:\w+[-_])?(?:log|sign)[-_]?(?:out|off)(?:\.(?:php|aspx?|jsp|do)|/)?(?:[?&]|$)", re.I
)
_ACTION_LABEL = re.compile(
    rf"{_ACTIONS}|(?:log|sign) ?(?:in|out)"
    r"|回[复覆]|引用|[删刪]除|[编編][辑輯]|[举檢]报|点?赞|投票|收藏|关注|退出(?:登录)?|注销",
    re.I,
)
"""The whole text of a link that acts."""
_TOKEN_NAME = re.compile(r"token|nonce|csrf|xsrf|formhash|sectok|authkey|^(?:hash|sesc|sig|signature)$", re.I)
_RETURN_NAME = re.compile(r"return_?(?:to|url)|redirect_?(?:to|ur[il])", re.I)
"""A parameter that says where to go once an action is done."""
_DOCUMENT_ENDING = re.compile(r"(?:/|\.s?html?)$")
_DATE_FOLDERS = re.compile(r"(?<![^/])(?:19|20)\d\d(?:/\d\d?){0,2}(?=/)")
_ID_SEGMENT = re.compile(r"(?:^|/)\d+(?:[-_][^/]*)?(?:/|$)")
"""A segment such as `12` or `12-my-title`."""
_WORD_SEPARATOR = re.compile(r"[-_./:]")
_MAX_WORDS_IN_ACTION = 3

_USERS = r"u|users?|members?|people|profiles?|space|usercp"
_PROFILE = re.compile(
    rf"""
      (?:^|[/?=])(?:{_USERS})/[^/]                                       # user/alice, ?qa=user/alice
    | (?:^|/)(?:{_USERS}|space-(?:uid|username)|home-space-uid)-[^/]*\d  # space-uid-12.html
    | (?:^|/)(?:{_USERS}|memberlist|showuser|userinfo)(?:\.php|\.aspx?|\.jsp)?/?\?
    | (?:^|/)@[^/]+/?$
    | [?&](?:qa|mod|mode|action|act|do|view|page)=(?:{_USERS}|viewprofile|viewuser)(?:[&;]|$)
    | [?&](?:showuser|uid|user_?id|username)=[^&]*$
    """,
    re.I | re.VERBOSE,
)
_PLAIN_VIEW = re.compile(
    r"(?:^|/)archiver/|/\d[^/]*/print/?$|[?&](?:print|printable|mobile)=|=print(?:able|page)?(?:&|$)|(?:^|/)print\w*\.php\?",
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
    if _LOG_OUT.search(address):
        return True
    for name, value in parameters_of(address):
        if _TOKEN_NAME.search(name) or _RETURN_NAME.fullmatch(name) or _has_action_word(name or value):
            return True
        if name.lower() in ROUTING_NAMES and _has_action_word(value):
            return True
    if is_document_address(address):
        return False

    location, _, _ = address.partition("?")
    for segment in unquote(location).split("/"):
        name = SCRIPT_SUFFIX.sub("", segment)
        if _ACTION_WORD.fullmatch(name.replace("-", "_")):
            return True
        is_script = name != segment
        if is_script and _has_action_word(name):
            return True
    return False


def is_plain_view(address: str) -> bool:
    """Return whether an address is that of a page without its theme, for printing or for old browsers.

    A crawl that met these first would take the real pages for their repeats.
    """
    return bool(_PLAIN_VIEW.search(address))


def names_user(address: str) -> bool:
    """Return whether an address is written like that of a user's profile, such as `user/alice` or `?uid=12`."""
    return bool(_PROFILE.search(unquote(address)))


def is_profile_address(address: str) -> bool:
    """Return whether an address alone shows that a page is a user's profile. `user/quickstart/` may be a document."""
    return names_user(address) and not is_document_address(address)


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
