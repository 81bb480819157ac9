"""Learning which elements inside a forum's posts are menus and signatures, and not what the author wrote."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, text_of
from sitehub_web.reading.blocks import MAX_BLOCKS_PER_PAGE
from sitehub_web.reading.css_selectors import own_selectors
from sitehub_web.reading.posts import Post

_MIN_COUNT = 3
_MIN_POST_SHARE = 0.1
_TAGS = frozenset({"div", "ul", "p", "footer", "a", "span", "td"})
_QUOTED = re.compile(r"quot|code|highlight", re.I)


class _Occurrence(NamedTuple):
    """The text of an element in one post, and the post's author."""

    author: str
    text: str


def find_furniture(threads: Sequence[Sequence[Post]]) -> tuple[str, ...]:
    """Return the CSS selectors of the elements in the posts' bodies that say the same in each post of an author."""
    posts = [post for posts in threads for post in posts[:MAX_BLOCKS_PER_PAGE]]
    occurrences = defaultdict(list)
    for post in posts:
        for child in filter(_may_be_furniture, post.body.iter()):
            for selector in own_selectors(child)[:1]:
                occurrences[selector].append(_Occurrence(post.author_name, _text_without_counters(child)))
    min_count = max(_MIN_COUNT, _MIN_POST_SHARE * len(posts))
    frequent = [selector for selector in sorted(occurrences) if len(occurrences[selector]) >= min_count]
    return tuple(selector for selector in frequent if _depends_only_on_author(occurrences[selector]))


def _may_be_furniture(element: LexborNode) -> bool:
    if element.tag not in _TAGS or not text_of(element):
        return False
    return not _QUOTED.search(attribute(element, "class")) and not element.css_first("pre, blockquote")


def _text_without_counters(element: LexborNode) -> str:
    """Return an element's text. If it has a link, and so may be a menu, its numbers are left out."""
    text = text_of(element)
    return re.sub(r"\d+", "", text) if element.css_first("a") else text


def _depends_only_on_author(occurrences: Sequence[_Occurrence]) -> bool:
    authors = {occurrence.author for occurrence in occurrences}
    texts = {occurrence.text for occurrence in occurrences}
    return len(set(occurrences)) == len(authors) and len(texts) < len(occurrences)
