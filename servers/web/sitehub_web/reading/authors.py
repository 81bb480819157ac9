"""Finding the name of a post's author among the texts around the post."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, names_of, self_and_ancestors, text_nodes, text_of
from sitehub_web.reading.timestamps import TIMESTAMP

_PROFILE_ADDRESS = re.compile(
    r"(?<![a-z])(?:users?|members?|memberlist|profile|people|uid|u|author)(?![a-z])|/[@~]"
)
_AUTHOR_NAME = re.compile(
    r"author|user|nick|poster|creator|member|(?<![a-z])(?:u?name|who|by)(?![a-z])", re.I
)
_CAPTION = re.compile(
    r"(?:发表|发布|回复|回答|提问|评论|發表|写)[于於]|^(?:作者|楼主|发帖人|提问者|回答者|用户|时间|日期)[:： ]"
    r"|^由 ?|#\d+|第? ?\d+ ?[楼樓#]"
    r"|\b(?:posted|post|asked|answered|replied|commented|started|written|wrote|says|said|by|on|at|author(?=:))\b"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun),? *$",
    re.I,
)
"""The words beside a name in a byline, as in `Posted by alice on` or `#2 张三 发表于`."""
_NOT_A_NAME = re.compile(
    r"楼主|沙发|板凳|地板|回复|引用|举报|登录|注册|作者|提问|回答|reply|quote|report|log ?in|register|re[:：].*"
    r"|.*[:：] ?\d+|\d+ ?(?:votes?|points?|posts?|views?|票|赞)|v?[\d\W]*",
    re.I,
)
_PUNCTUATION = " ·•|,，:：-–—»()（）[]"
_MAX_NAME_CHARS = 32
_MAX_TEXTS = 60
_MARKUP_LEVELS = 3
"""How many of the elements around a text are searched for markup that calls it an author."""


class Author(NamedTuple):
    """A text that may be the name of a post's author."""

    name: str
    node: LexborNode
    is_marked: bool
    """Whether a class, microdata or a link to a profile says that this is an author."""


def find_author(nodes: Iterable[LexborNode], labels: Collection[str] = ()) -> Author | None:
    """Return the first name in `nodes` that is marked as an author, or else the first that is not in `labels`."""
    unmarked = None
    for author in islice(possible_authors(nodes), _MAX_TEXTS):
        if author.is_marked:
            return author
        if not unmarked and author.name not in labels:
            unmarked = author
    return unmarked


def possible_authors(nodes: Iterable[LexborNode]) -> Iterator[Author]:
    """Yield each text in `nodes` that looks like a name."""
    for root in nodes:
        for node in text_nodes(root):
            name = _name_in(text_of(node))
            if not name:
                continue
            elements = list(islice(self_and_ancestors(node.parent), _MARKUP_LEVELS))
            is_initial = len(name) == 1 and "avatar" in names_of(elements[0]).lower()
            is_elsewhere = any(element.tag in ("h1", "nav", "time", "pre", "code") for element in elements)
            if not is_initial and not is_elsewhere:
                yield Author(name, node, any(map(marks_author, elements)))


def marks_author(element: LexborNode) -> bool:
    """Return whether an element links to a user's profile, or is named as an author."""
    if element.tag == "a" and _PROFILE_ADDRESS.search(attribute(element, "href")):
        return True
    if attribute(element, "itemprop") in ("author", "creator"):
        return True
    return bool(_AUTHOR_NAME.search(attribute(element, "class")))


def _name_in(text: str) -> str:
    """Return a byline's text without its date and captions, or "" if what is left is no name."""
    if len(text) > 3 * _MAX_NAME_CHARS:
        return ""
    for part in TIMESTAMP.split(text):
        name = _CAPTION.sub("", part).strip(_PUNCTUATION)
        is_sentence = name.endswith(("。", "？", "！", "?", "!"))
        if len(name) <= _MAX_NAME_CHARS and not is_sentence and not _NOT_A_NAME.fullmatch(name):
            return name
    return ""
