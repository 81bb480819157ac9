"""Helpers for a parsed HTML page: reading text and attributes, and removing what a visitor does not see."""

from collections.abc import Iterable, Iterator, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.hidden_elements import is_hidden
from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page

HEADINGS = "h1, h2, h3, h4, h5, h6"
TABLES_OF_CONTENTS = ".toc, #toc, #dw__toc, #TableOfContents, .table-of-contents"
PASSWORD_FIELD = "input[type=password i]"
_PERMALINKS = ".header-anchor, .headerlink, .hash-link, .anchor, .anchorjs-link"
_NEVER_TEXT = "script:not([type^='math/']), style, template, noscript, svg, button, select, textarea, dialog"
_MAX_SHELL_CHARS = 100
"""A page with less text than this, not counting links, may be an empty shell that a script fills."""
_MAX_SCRIPT_NOTICE_CHARS = 300
_SHELL_TAGS = frozenset({"a", "nav", "header", "footer", "script", "style", "template", "noscript", "svg"})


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


def page_title(node: LexborNode) -> str:
    """Return the text of the `<title>` of the page that an element is on, or ""."""
    title = node.parser.css_first("title")
    return text_of(title) if title else ""


def names_of(node: LexborNode) -> str:
    """Return an element's id and classes, separated by spaces."""
    return f"{attribute(node, 'id')} {attribute(node, 'class')}"


def holder_ids(nodes: Iterable[LexborNode]) -> set[int]:
    """Return the `mem_id` of each of the elements, and of every element that contains one of them."""
    ids: set[int] = set()
    for node in nodes:
        for ancestor in self_and_ancestors(node):
            if ancestor.mem_id in ids:
                break
            ids.add(ancestor.mem_id)
    return ids


def outermost(nodes: Sequence[LexborNode]) -> list[LexborNode]:
    """Return the elements that are not inside another of them, each once."""
    nodes_by_id = {node.mem_id: node for node in nodes}
    found = []
    for node in nodes_by_id.values():
        if not any(ancestor.mem_id in nodes_by_id for ancestor in self_and_ancestors(node.parent)):
            found.append(node)
    return found


def text_nodes(root: LexborNode) -> Iterator[LexborNode]:
    """Yield the text nodes below `root` that are not blank, or `root` itself if it is one."""
    nodes = root.traverse(include_text=True) if root.is_element_node else [root]
    for node in nodes:
        if node.is_text_node and (node.text_content or "").strip():
            yield node


def heading_link(heading: LexborNode) -> LexborNode | None:
    """Return the link that wraps a heading, or else the first link inside the heading."""
    parent = heading.parent
    if parent and parent.tag == "a":
        return parent
    return heading.css_first("a[href]")


def heading_text(heading: LexborNode) -> str:
    """Return a heading's text without the sign of its permalink, such as `#` or `¶`."""
    text = text_of(heading)
    for link in heading.css(_PERMALINKS):
        sign = text_of(link)
        if len(sign) == 1:
            text = text.removeprefix(sign).removesuffix(sign)
    return text.strip()


def opening_h1(container: LexborNode) -> LexborNode | None:
    """Return a container's `<h1>` if it comes before every other major heading and code block, else None."""
    first = container.css_first(f":is(h1, h2, h3, pre):not(:is({TABLES_OF_CONTENTS}) *)")
    if first and first.tag == "h1":
        return first
    return None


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
    fallbacks = [node for node in body.css("noscript") if _is_fallback_content(node)]
    if fallbacks and _is_empty_shell(body):
        for fallback in fallbacks:
            fallback.unwrap()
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
        if not is_hidden(node.attributes):
            continue
        if node.tag in ("html", "body"):
            remove_children(body)
        else:
            node.decompose(recursive=False)


def _unhide(node: LexborNode) -> None:
    for name in ("hidden", "style"):
        if name in node.attributes:
            del node.attrs[name]


def _is_fallback_content(noscript: LexborNode) -> bool:
    """Return whether a `<noscript>` holds a page for visitors without scripts, and not a request to allow them."""
    if is_hidden(noscript.attributes) or not noscript.css_first("h1, h2, article, p, li, td"):
        return False
    text = text_of(noscript)
    is_notice = len(text) < _MAX_SCRIPT_NOTICE_CHARS and "javascript" in text.lower()
    has_title = noscript.css_first("h1")
    if is_notice:
        return bool(has_title and noscript.css_first("article, time, [itemprop]"))
    return bool(has_title or noscript.css_first("h2, article, a[href]") or len(text) > _MAX_SHELL_CHARS)


def _is_empty_shell(body: LexborNode) -> bool:
    """Return whether a page shows next to nothing until a script has run."""
    char_count = 0
    stack = [body]
    while stack:
        for child in stack.pop().iter(include_text=True):
            if child.is_text_node:
                char_count += len(text_of(child))
            elif child.tag == "article":
                return False
            elif child.is_element_node and child.tag not in _SHELL_TAGS and not is_hidden(child.attributes):
                stack.append(child)
    return char_count < _MAX_SHELL_CHARS
