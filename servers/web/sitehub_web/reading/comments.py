"""Recognising and removing the readers' comments under a blog's post."""

import re
from datetime import UTC

from selectolax.lexbor import LexborNode

from sitehub_web.dom import HEADINGS, attribute, holder_ids, names_of, page_title, self_and_ancestors, text_of
from sitehub_web.reading.timestamps import has_timestamp

_SECTION_TAGS = ("div", "section", "aside", "ol", "ul", "dl", "li", "article", "table", "form")
_NAMED_SECTIONS = f":is({', '.join(_SECTION_TAGS)}):is([class], [id], [itemtype], [itemprop])"
_COMMENT_WORD = re.compile(
    r"(?<![a-z])(?:comments?(?:list|area|box|wrap)?|cmts?(?:list)?|respond|liuyan|pinglun)(?![a-z])|评论|留言"
)
_STATE_WORD = re.compile(
    r"(?:^|[-_])(?:has|no|with|and|allow|open|closed|enabled|disabled|tag|category|language|hljs|tsd|doc)(?:[-_]|$)"
)
"""A word that makes a class mean something else, as in `has-comments`, `tag-comments` or `doc-comment`."""
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_COMMENT_TYPE = re.compile(r"schema\.org/(?:Comment|UserComments)$")
_COMMENT_HEADING = re.compile(
    r"\W*(?:(?:共有?|已有|仅有|全部|所有|最新|精选|读者|网友|访客|文章|all|readers?'?|one) ?)?"
    r"(?:(?:\d+|一) ?[条條个则]? ?)?"
    r"(?:评论|評論|留言|comments?|responses?(?= to|$)|thoughts?(?= on “))(?:列表|区|區|板)?"
    r"(?: (?:on|to) [“\"].*)?[\W\d条條]*",
    re.I,
)
"""A heading such as `评论`, `3 条留言`, `Comments (3)` or `2 thoughts on “Title”`."""
_COMMENT_COUNT = re.compile(r"\d ?[条條]|[(（]\d+[)）]")
_MAX_HEADING_CHARS = 120
_ARTICLE_PARTS = "h1, main, [itemprop=articleBody]"


def remove_comments(body: LexborNode, learnt_selector: str = "", wanted_selector: str = "") -> None:
    """Remove the readers' comments from a page's body.

    `learnt_selector` matches the comments of this site. Whatever `wanted_selector` matches is kept.
    """
    title = page_title(body)
    comments = [node for node in body.css(_NAMED_SECTIONS) if _is_comment_section(node)]
    for heading in body.css(HEADINGS):
        is_title = heading.tag == "h1" or title.startswith(text_of(heading))
        if not is_title and is_comment_heading(heading):
            comments += _comments_under(heading)
    if learnt_selector:
        comments += body.css(learnt_selector)

    kept = holder_ids(body.css(_ARTICLE_PARTS))
    if wanted_selector:
        kept |= holder_ids(body.css(wanted_selector))
    for node in {node.mem_id: node for node in comments}.values():
        if node.mem_id not in kept:
            node.decompose(recursive=False)


def is_named_as_comments(node: LexborNode) -> bool:
    """Return whether an element's id, class or microdata says that it holds readers' comments."""
    if _COMMENT_TYPE.search(attribute(node, "itemtype")) or attribute(node, "itemprop") == "comment":
        return True
    names = _CAMEL_CASE_JOINT.sub("-", names_of(node)).lower().split()
    return any(_COMMENT_WORD.search(name) and not _STATE_WORD.search(name) for name in names)


def is_comment_heading(node: LexborNode) -> bool:
    """Return whether an element's text is a heading for readers' comments."""
    text = text_of(node)
    return len(text) <= _MAX_HEADING_CHARS and bool(_COMMENT_HEADING.fullmatch(text))


def _is_comment_section(node: LexborNode) -> bool:
    if not is_named_as_comments(node):
        return False
    if any(ancestor.tag in ("pre", "code") for ancestor in self_and_ancestors(node)):
        return False
    return not _is_chapter(node) or has_timestamp(node, UTC)


def _is_chapter(node: LexborNode) -> bool:
    """Return whether an element is one of an article's own sections, whose id a generator made from its heading."""
    parent = node.parent
    if not parent:
        return False
    if _is_section(node) and _is_section(parent):
        return True
    previous = node.prev
    while previous and not previous.is_element_node:
        previous = previous.prev
    if not previous or previous.tag != node.tag:
        return False
    has_same_class = attribute(previous, "class") == attribute(node, "class")
    return has_same_class and _opens_with_heading(previous) and _opens_with_heading(node)


def _is_section(node: LexborNode) -> bool:
    return node.tag == "section" or "section" in attribute(node, "class").split()


def _opens_with_heading(node: LexborNode) -> bool:
    first = next(node.iter(), None)
    return first is not None and first.tag in ("h2", "h3", "h4")


def _comments_under(heading: LexborNode) -> list[LexborNode]:
    """Return a heading such as `Comments` with what follows it, or nothing if that is a part of the article."""
    section = [heading]
    sibling = heading.next
    while sibling:
        if sibling.tag == heading.tag:
            return []
        section.append(sibling)
        sibling = sibling.next

    has_count = _COMMENT_COUNT.search(text_of(heading))
    elements = [node for node in section[1:] if node.is_element_node]
    has_form = any(node.css_first("textarea") for node in elements)
    if has_count or has_form or any(has_timestamp(node, UTC) for node in elements):
        return section
    parent = heading.parent
    has_own_wrapper = parent and _opens_with_heading(parent) and len(parent.css(HEADINGS)) == 1
    if parent and has_own_wrapper and not _is_chapter(parent) and not parent.css_first("pre"):
        return section
    return []
