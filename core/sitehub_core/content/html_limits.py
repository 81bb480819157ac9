"""Refuse HTML that would take the parser quadratic time or memory, before it is parsed whole.

The parser searches all open elements for most tags, and all of an element's attributes for each new one. Which
elements a tag closes is up to the HTML standard's many rules, so the parser itself is asked: it is given the page's
tags in batches, each after the start tags of the elements that the batch before left open.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

MAX_OPEN_ELEMENTS = 1000
MAX_ATTRIBUTES = 1000
MAX_REOPENED_ELEMENTS = 500_000
"""The limit on the copies that the parser makes of unclosed tags such as `<font>`, one in each later paragraph."""

_BATCH_TAGS = 1000
_MAX_CARRIED_VALUE_CHARS = 200
_END_MARKER = "sitehub-batch-end"

# No branch can fail once it has begun, so no text is scanned twice.
_COMMENT_OR_TAG = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))"
    r"|<(?P<slash>/?)(?P<name>[A-Za-z][^\s/>]*+)"
    r"""(?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))*+)""",
    re.S | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""", re.ASCII)
# The end tag of each element whose content is text, even where it looks like tags.
_END_OF_TEXT = {
    name: re.compile(rf"</{name}[\s/>]|\Z", re.I)
    for name in ("script", "style", "title", "textarea", "iframe", "xmp", "noembed", "noframes")
}


class PageTooComplexError(ValueError):
    """A page's HTML is past one of the limits of this module.

    The message has no subject, so that the caller can put one before it: "the page" + " has more than…".
    """


def check_complexity(html: str) -> None:
    """Raise `PageTooComplexError` if HTML is past a limit. The time that this takes is linear in its length."""
    tags = _read_tags(html)
    open_tags = ""
    reopened_count = 0
    while batch := list(islice(tags, _BATCH_TAGS)):
        if len(batch) < _BATCH_TAGS and not open_tags:  # The whole page has too few tags to be past a limit.
            return
        # The `x` stands for any text between the tags, for which the parser reopens unclosed formatting elements.
        sample = f"<!doctype html>{open_tags}{'x'.join(batch)}<{_END_MARKER}>"
        tree = LexborHTMLParser(sample, options=LexborDocumentOptions.WO_EVENTS)

        open_elements = _find_open_elements(tree)
        if len(open_elements) > MAX_OPEN_ELEMENTS:
            raise PageTooComplexError(
                f"has elements nested more than {MAX_OPEN_ELEMENTS:,} deep; close its unclosed tags"
            )
        reopened_count += max(0, len(tree.css("*")) - sample.count("<"))
        if reopened_count > MAX_REOPENED_ELEMENTS:
            raise PageTooComplexError(
                f"has unclosed tags such as <font> that repeat more than {MAX_REOPENED_ELEMENTS:,} times; close them"
            )
        open_tags = "".join(_start_tag(element) for element in open_elements)


def _read_tags(html: str) -> Iterator[str]:
    """Yield the start and end tags that can open or close an element with children, and check their attributes."""
    position = 0
    while match := _COMMENT_OR_TAG.search(html, position):
        position = match.end()
        if not match["name"]:
            continue
        name = match["name"].lower()
        attributes = match["attributes"]
        if len(attributes) > MAX_ATTRIBUTES:
            _check_attribute_count(len(_ATTRIBUTE.findall(attributes)))

        # The parser keeps a template's content out of the tree, where it cannot be measured.
        if name == "template":
            yield f"<{match['slash']}object>"
        elif name not in _END_OF_TEXT:
            yield f"{match[0]}>"
        elif not match["slash"] and not attributes.endswith("/"):  # In SVG, `<title/>` is a whole element.
            end_of_text = _END_OF_TEXT[name].search(html, position)
            assert end_of_text  # It also matches the end of the page.
            position = end_of_text.end()


def _find_open_elements(tree: LexborHTMLParser) -> list[LexborNode]:
    """Return the elements around the end marker, outermost first."""
    elements = []
    marker = tree.css_first(_END_MARKER)
    element = marker.parent if marker else tree.root
    while element and element.is_element_node:
        elements.append(element)
        element = element.parent
    return elements[::-1]


def _start_tag(element: LexborNode) -> str:
    """Write an element's start tag. It has the attributes, since the parser reopens only three tags that are alike."""
    attributes = element.attributes
    _check_attribute_count(len(attributes))  # Each further `<body>` tag adds its attributes to the first.
    parts = [element.tag or ""]
    for name, value in attributes.items():
        short_value = (value or "")[:_MAX_CARRIED_VALUE_CHARS]
        parts.append(f'{name}="{escape(short_value)}"')
    return f"<{' '.join(parts)}>"


def _check_attribute_count(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise PageTooComplexError(f"has a tag with more than {MAX_ATTRIBUTES:,} attributes; correct its HTML")
