"""Measuring how much each element of the sampled pages says that the rest of the sample does not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborNode

from sitehub_web.dom import names_of, page_title, self_and_ancestors, text_nodes, text_of
from sitehub_web.reading.authors import marks_author
from sitehub_web.reading.posts import SIGNATURES
from sitehub_web.reading.timestamps import TIMESTAMP

_REPEAT_PENALTY = 1.5
"""The power of its count by which a text's length is divided. Above 1, a repeated text counts less than one copy."""
_COUNTER_WEIGHT = 0.1
_COUNTER = re.compile(r"\D{0,10}\d[\d,.]*[^\d。.?？!！]{0,8}")
"""A text such as `Posts: 11` or `3 楼`."""
_BODY_NAME = re.compile(r"content|body|text|message", re.I)
_NUMBER = re.compile(r"[\W\d]+\w?")
_MAX_BYLINE_CHARS = 40
_NOT_OWN_TEXT = f"a, nav, h1, time, label, {SIGNATURES}"


def measure_own_text(pages: Sequence[LexborNode]) -> dict[int, float]:
    """Return how much text of its own each node has, by `mem_id`. A text counts less the more often it occurs."""
    nodes_of_pages = [list(_own_text_nodes(page)) for page in pages]
    counts = Counter(text_of(node) for nodes in nodes_of_pages for node in nodes)
    own_text: dict[int, float] = defaultdict(float)
    for nodes in nodes_of_pages:
        for node in nodes:
            text = text_of(node)
            weight = len(text) / counts[text] ** _REPEAT_PENALTY
            if _is_counter(node, text):
                weight *= _COUNTER_WEIGHT
            for holder in (node, *self_and_ancestors(node.parent)):
                own_text[holder.mem_id] += weight
    return own_text


def _is_counter(node: LexborNode, text: str) -> bool:
    """Return whether a text is a count with its caption, and not a very short post that has a number in it."""
    element = node.parent
    if not element or not _COUNTER.fullmatch(text):
        return False
    names = names_of(element).strip()
    is_running_text = _BODY_NAME.search(names) or (element.tag == "p" and not names)
    return not is_running_text


def _own_text_nodes(page: LexborNode) -> Iterator[LexborNode]:
    """Yield a page's text nodes, except links, numbers, dates, names, signatures and the page's title."""
    excluded = {node.mem_id for element in page.css(_NOT_OWN_TEXT) for node in text_nodes(element)}
    title = page_title(page)
    for node in text_nodes(page):
        text = text_of(node)
        if node.mem_id in excluded or text in title or _NUMBER.fullmatch(text):
            continue
        is_date_or_name = TIMESTAMP.search(text) or (node.parent and marks_author(node.parent))
        if len(text) > _MAX_BYLINE_CHARS or not is_date_or_name:
            yield node
