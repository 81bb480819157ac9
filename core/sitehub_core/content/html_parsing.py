"""Parse HTML into a tree, and remove the elements that a visitor does not see."""

import re
from collections import Counter
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitehub_core.content.hidden_elements import is_hidden
from sitehub_core.content.html_code import remove_code_controls
from sitehub_core.content.html_limits import PageTooComplexError, check_complexity
from sitehub_core.content.scripted_text import restore_protected_emails, show_streamed_content

_INVISIBLE_SELECTOR = 'script:not([type^="math/tex"]), style, template, noscript, title, svg, select, rp'
_TEX_SCRIPT_SELECTOR = 'script[type^="math/tex"]'
# MathJax's renderings of a formula, which repeat the TeX in the script beside them.
_RENDERED_FORMULA_SELECTOR = ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_CHTML"

_FLATTENED_DEPTH = (
    128  # Each nested table adds four levels, and their sum must be within `MAX_OPEN_ELEMENTS`.
)
_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[A-Za-z][^\s/<>]*+)[^<>]*+>")
# The elements that are void, close themselves or hold only text, and so add no depth if they are left unclosed.
_NEVER_NESTS = re.compile(
    r"area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr|p|li|d[td]|t[rdh]|tbody|a|option"
    r"|script|style|title|textarea|iframe"
)
_MAY_HIDE = re.compile(r"\shidden|display\s*:\s*none|^<(?:template|noscript|svg|select)", re.I)


def parse_page(html: str) -> LexborHTMLParser:
    """Parse a whole web page in linear time, or raise `PageTooComplexError` if it is past a limit of `html_limits`.

    Text that Cloudflare has enciphered is restored, and content that React streams is moved to its place.
    """
    check_complexity(html)
    tree = _parse(html)
    assert tree.root is not None
    restore_protected_emails(tree.root)
    show_streamed_content(tree.root)
    return tree


def parse_visible_body(html: str, *, is_page: bool = False) -> LexborNode:
    """Parse HTML, and return its `<body>` without scripts, hidden elements or code blocks' buttons and labels.

    `is_page` says that a web server sent the HTML, so that what React streams in hidden elements is visible.
    HTML that nests too deep is flattened. Raises `PageTooComplexError` if it is past a limit even then.
    """
    try:
        check_complexity(html)
    except PageTooComplexError:
        html = _TAG.sub(_DepthLimiter().replace_tag, html)
        check_complexity(html)
    body = _parse("<body>" + html).body
    assert body is not None
    restore_protected_emails(body)
    if is_page:
        show_streamed_content(body)

    invisible = body.css(_INVISIBLE_SELECTOR)
    for element in body.css("[hidden], [style]"):
        if is_hidden(element.attributes):
            invisible.append(element)
    if body.css_first(_TEX_SCRIPT_SELECTOR):
        invisible.extend(body.css(_RENDERED_FORMULA_SELECTOR))
    for element in invisible:
        if element.tag != "body":
            element.decompose(recursive=False)
    remove_code_controls(body)
    return body


def _parse(html: str) -> LexborHTMLParser:
    # With events, each `<option>` makes the parser go through all the others in its `<select>`.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


class _OpenElement(NamedTuple):
    """An HTML element whose end tag has not been read yet. `is_kept` is False if its tags are dropped as too deep."""

    name: str
    is_kept: bool


class _DepthLimiter:
    """Drops the tags that nest deeper than `_FLATTENED_DEPTH`, since the parser's time is quadratic in the depth.

    A deeper tag that may hide its text is still kept, so that the text stays hidden.
    """

    def __init__(self) -> None:
        self._open_elements: list[_OpenElement] = []
        self._open_counts: Counter[str] = Counter()

    def replace_tag(self, tag: re.Match[str]) -> str:
        """Return an HTML tag unchanged if it is kept, or else a space. Call this for every tag, in order."""
        name = tag["name"].lower()
        if _NEVER_NESTS.fullmatch(name):
            return tag[0]
        is_kept = self._close(name) if tag["closes"] else self._open(name, tag[0])
        return tag[0] if is_kept else " "

    def _open(self, name: str, start_tag: str) -> bool:
        """Record a start tag, and return whether to keep it."""
        is_kept = len(self._open_elements) < _FLATTENED_DEPTH or bool(_MAY_HIDE.search(start_tag))
        self._open_elements.append(_OpenElement(name, is_kept))
        self._open_counts[name] += 1
        return is_kept

    def _close(self, name: str) -> bool:
        """Record an end tag, and return whether to keep it. It also closes any unclosed child elements."""
        if not self._open_counts[name]:
            return True
        while True:
            element = self._open_elements.pop()
            self._open_counts[element.name] -= 1
            if element.name == name:
                return element.is_kept
