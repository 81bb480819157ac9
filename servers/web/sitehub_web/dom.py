"""Helpers for a parsed HTML page: reading text and attributes, and removing what a visitor does not see."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.hidden_elements import is_hidden
from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page

PASSWORD_FIELD = "input[type=password i]"
_NEVER_TEXT = "script:not([type^='math/']), style, template, noscript, svg, button, select, textarea, dialog"
_REACT_STREAMED_ID = re.compile(r"S:[\da-f]+")
"""The id, such as `S:1a`, of an element that React sends hidden and then shows at once."""


def parse_or_empty(html: str) -> LexborHTMLParser:
    """Parse a page. A page that is too complex to parse in linear time is read as an empty one."""
    try:
        return parse_page(html)
    except PageTooComplexError:
        return parse_page("")


def text_of(node: LexborNode) -> str:
    """Return an element's text, with runs of white space collapsed and zero-width spaces removed."""
    return " ".join(node.text().replace("\u200b", "").split())


def attribute(node: LexborNode | None, name: str) -> str:
    """Return the stripped value of an element's attribute, or "" if the element or the attribute is missing."""
    if not node or not node.is_element_node:
        return ""
    return node.attrs.sget(name).strip()


def self_and_ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield an element, then its parent, and so on up to `<html>`."""
    while node and node.is_element_node:
        yield node
        node = node.parent


def heading_link(heading: LexborNode) -> LexborNode | None:
    """Return the link that wraps a heading, or else the first link inside the heading."""
    parent = heading.parent
    if parent and parent.tag == "a":
        return parent
    return heading.css_first("a[href]")


def largest_match(tree: LexborHTMLParser, selector: str) -> LexborNode | None:
    """Return the element with the most text among those that match a CSS selector."""
    return max(tree.css(selector), key=lambda node: len(node.text()), default=None)


def remove_matches(root: LexborNode, selector: str) -> None:
    """Remove every element below `root` that matches a CSS selector."""
    for node in root.css(selector):
        if node.mem_id != root.mem_id:
            # A recursive removal would free nested matches that the loop has yet to reach.
            node.decompose(recursive=False)


def remove_children(node: LexborNode) -> None:
    """Remove all the elements and text inside an element."""
    for child in list(node.iter(include_text=True)):
        child.decompose(recursive=False)


def body_without_scripts(tree: LexborHTMLParser) -> LexborNode:
    """Remove scripts, styles and controls from a page's body, and return the body. Hidden elements stay."""
    body = tree.body or tree.create_node("body")  # A frameset has no body.
    # A form for comments may ask for a password, but does not lock the page.
    for form in body.css("form:has(textarea)"):
        remove_matches(form, PASSWORD_FIELD)
    remove_matches(body, _NEVER_TEXT)
    return body


def visible_body(tree: LexborHTMLParser, loaders: Iterable[str] = ()) -> LexborNode:
    """Remove everything that a visitor does not see from a page's body, and return the body.

    `loaders` are the CSS selectors of elements that the theme sends hidden and then shows. Those elements are kept.
    """
    body = body_without_scripts(tree)
    for selector in loaders:
        loader = largest_match(tree, selector)
        if loader:
            _unhide(loader)
    remove_hidden_elements(tree, body)
    return body


def remove_hidden_elements(tree: LexborHTMLParser, body: LexborNode) -> None:
    """Remove the elements of a page that are `hidden` or have the style `display: none`.

    The conversion to Markdown removes hidden text too, but sees only the inside of the content's container.
    """
    for node in tree.css("html, body, body [hidden], body [style*=none i]"):
        if not is_hidden(node.attributes) or _REACT_STREAMED_ID.fullmatch(attribute(node, "id")):
            continue
        if node.tag in ("html", "body"):
            remove_children(body)
        else:
            node.decompose(recursive=False)


def _unhide(node: LexborNode) -> None:
    for name in ("hidden", "style"):
        if name in node.attributes:
            del node.attrs[name]
