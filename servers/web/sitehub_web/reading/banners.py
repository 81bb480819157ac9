"""Finding and removing banners: the blocks that a site repeats inside the content of every page."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, text_of

_MIN_PAGES = 4
_MIN_PAGE_SHARE = 0.8
_MIN_TEXT_CHARS = 8
"""A shorter text that many articles share is more likely a caption, such as `Example:`."""
_MAX_TEXT_CHARS = 1000
_BLOCK_TAGS = ("p", "div", "section", "aside", "blockquote", "ul", "ol", "table", "header", "footer")
_WARNING_CLASSES = frozenset({"warning", "danger", "caution"})
_EDGE_BLOCKS = 3
"""How far from the start or the end of the content a block without a class may be, and still be a banner."""


def find_banners(containers: Sequence[LexborNode]) -> tuple[str, ...]:
    """Return the fingerprints of the blocks that nearly all of the sampled pages have in their content."""
    distinct = {text_of(container): container for container in containers}
    page_counts: Counter[str] = Counter()
    for container in distinct.values():
        page_counts.update({_fingerprint(block) for block in _possible_banners(container)})
    min_pages = max(_MIN_PAGES, _MIN_PAGE_SHARE * len(distinct))
    return tuple(sorted(text for text, count in page_counts.items() if text and count >= min_pages))


def remove_banners(container: LexborNode, banners: Collection[str]) -> None:
    """Remove the blocks of a page's content whose fingerprints are in `banners`."""
    if not banners:
        return
    for block in list(_possible_banners(container)):
        if _fingerprint(block) in banners:
            block.decompose(recursive=False)


def _possible_banners(container: LexborNode) -> Iterator[LexborNode]:
    """Yield the blocks that the theme may have added: those with a class, and those around the article's sections."""
    children = [child for child in container.iter() if child.is_element_node and child.tag != "hr"]
    previous_tag = None
    for position, child in enumerate(children):
        is_at_edge = position < _EDGE_BLOCKS or position >= len(children) - _EDGE_BLOCKS
        opens_section = previous_tag in ("h2", "h3", "h4")
        is_set_apart = attribute(child, "class") or attribute(child, "id") or child.tag == "aside"
        previous_tag = child.tag
        if child.tag not in _BLOCK_TAGS or _is_code_or_section(child) or _is_warning(child):
            continue
        if is_set_apart or (is_at_edge and not opens_section):
            yield child


def _is_code_or_section(block: LexborNode) -> bool:
    if block.css_first("pre, h1"):
        return True
    inner = block.css_first("code, h2, h3, h4")
    return inner is not None and text_of(inner) == text_of(block)


def _is_warning(block: LexborNode) -> bool:
    """Return whether a block is a warning. One that is on every page, such as "out of date", still applies to each."""
    return not _WARNING_CLASSES.isdisjoint(attribute(block, "class").split())


def _fingerprint(block: LexborNode) -> str:
    """Return a block's text, or the addresses of its images if it has no text. Return "" if it cannot be a banner."""
    text = text_of(block)
    if not text:
        images = block.css("img")
        text = " ".join(attribute(image, "data-src") or attribute(image, "src") for image in images)
        if "data:" in text:  # A stand-in for an image that a script loads.
            return ""
    return text if _MIN_TEXT_CHARS <= len(text) <= _MAX_TEXT_CHARS else ""
