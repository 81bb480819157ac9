"""Finding and removing banners: the blocks that a site repeats inside the content of every page."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, names_of, text_of
from sitehub_web.reading.timestamps import TIMESTAMP

_MIN_PAGES = 4
_MIN_PAGE_SHARE = 0.8
_MIN_PAGES_IF_NAMED = 3
"""A block with a class or an id needs fewer pages, since an author's own paragraphs seldom have one."""
_MIN_TEXT_CHARS = 8
"""A shorter text that many articles share is more likely a caption, such as `Example:`."""
_MAX_TEXT_CHARS = 1000
_MAX_BYLINE_CHARS = 60
_BLOCK_TAGS = (
    "p",
    "div",
    "section",
    "aside",
    "blockquote",
    "ul",
    "ol",
    "table",
    "header",
    "footer",
    "center",
)
_INLINE_TAGS = ("span", "a", "b", "strong", "em", "small", "font")
"""The elements that count as blocks if there is no bare text beside them."""
_THEME_NAME = re.compile(r"footer|copyright|licen[cs]e|share|reward|donate", re.I)
"""The name of a block that a theme may add to only one kind of page, such as its blog's posts."""
_BYLINE_NAME = re.compile(r"meta|info|byline|date|time", re.I)
_EDGE_BLOCKS = 3
"""How far from the start or the end of the content a block without a class may be, and still be a banner."""


def find_banners(containers: Sequence[LexborNode]) -> tuple[str, ...]:
    """Return the fingerprints of the blocks that nearly all of the sampled pages have in their content."""
    distinct = {text_of(container): container for container in containers}
    page_counts: Counter[str] = Counter()
    min_pages = {}
    for container in distinct.values():
        blocks = {_fingerprint(block): block for block in _possible_banners(container)}
        page_counts.update(blocks.keys())
        for text, block in blocks.items():
            min_pages[text] = _min_pages(block, len(distinct))
    return tuple(sorted(text for text, count in page_counts.items() if text and count >= min_pages[text]))


def remove_banners(container: LexborNode, banners: Collection[str]) -> None:
    """Remove the blocks of a page's content whose fingerprints are in `banners`."""
    if not banners:
        return
    for block in list(_possible_banners(container)):
        if _fingerprint(block) in banners:
            block.decompose(recursive=False)


def _min_pages(block: LexborNode, page_count: int) -> float:
    """Return how many of the sampled pages must have a block for it to be a banner."""
    if _THEME_NAME.search(attribute(block, "class")):
        return _MIN_PAGES_IF_NAMED
    fewest = _MIN_PAGES_IF_NAMED if _is_set_apart(block) else _MIN_PAGES
    return max(fewest, _MIN_PAGE_SHARE * page_count)


def _is_set_apart(block: LexborNode) -> bool:
    return bool(attribute(block, "class") or attribute(block, "id")) or block.tag == "aside"


def _possible_banners(container: LexborNode) -> Iterator[LexborNode]:
    """Yield the blocks that the theme may have added: those with a class, and those around the article's sections."""
    children = [child for child in container.iter() if child.is_element_node and child.tag != "hr"]
    has_bare_text = any(child.is_text_node and text_of(child) for child in container.iter(include_text=True))
    tags = _BLOCK_TAGS if has_bare_text else _BLOCK_TAGS + _INLINE_TAGS
    previous_tag = None
    for position, child in enumerate(children):
        is_at_edge = position < _EDGE_BLOCKS or position >= len(children) - _EDGE_BLOCKS
        opens_section = previous_tag in ("h2", "h3", "h4")
        previous_tag = child.tag
        if child.tag not in tags or _is_code_or_section(child) or _is_byline(child):
            continue
        if _is_danger_notice(child):
            continue
        if _is_set_apart(child) or (is_at_edge and not opens_section):
            yield child


def _is_code_or_section(block: LexborNode) -> bool:
    if block.css_first("pre, h1"):
        return True
    inner = block.css_first("code, h2, h3, h4")
    return inner is not None and text_of(inner) == text_of(block)


def _is_danger_notice(block: LexborNode) -> bool:
    """Return whether a block is a theme's gravest kind of warning. One that is on every page still applies to each."""
    return "danger" in attribute(block, "class").split()


def _is_byline(block: LexborNode) -> bool:
    """Return whether a block dates its page. All the posts of a site may have been published on one day."""
    text = text_of(block)
    if len(text) > _MAX_BYLINE_CHARS or not TIMESTAMP.search(text):
        return False
    return bool(TIMESTAMP.fullmatch(text) or _BYLINE_NAME.search(names_of(block)) or block.css_first("time"))


def _fingerprint(block: LexborNode) -> str:
    """Return a block's text, or the addresses of its images if it has no text. Return "" if it cannot be a banner."""
    text = text_of(block)
    if not text:
        images = block.css("img")
        text = " ".join(attribute(image, "data-src") or attribute(image, "src") for image in images)
        if "data:" in text:  # A stand-in for an image that a script loads.
            return ""
    return text if _MIN_TEXT_CHARS <= len(text) <= _MAX_TEXT_CHARS else ""
