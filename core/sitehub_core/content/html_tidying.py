"""Parsing HTML, and taking out of the tree what a reader does not see."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.html_code import drop_code_controls
from sitehub_core.content.inline import is_hidden

_UNSEEN = 'script:not([type^="math/tex"]), style, template, noscript, title, svg, select, rp'
_DRAWN_FORMULAS = ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_CHTML"

_MAX_OPEN_ELEMENTS = 512
_TAG = re.compile(r"<(/?)([A-Za-z][^\s/<>]*+)[^<>]*+>")
_NEVER_NESTS = re.compile(
    r"area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr|p|li|d[td]|t[rdh]|tbody|a|option"
    r"|script|style|title|textarea|iframe"
)
_MAY_HIDE = re.compile(r"\shidden|display\s*:\s*none|^<(?:template|noscript|svg|select)", re.I)


def visible_body(html: str) -> LexborNode:
    tree = LexborHTMLParser("<body>" + _shallow(html))
    body = tree.body
    assert body is not None
    unseen = body.css(_UNSEEN)
    unseen += [each for each in body.css("[hidden], [style]") if is_hidden(each.attributes)]
    if body.css_first('script[type^="math/tex"]'):
        unseen += body.css(_DRAWN_FORMULAS)
    for element in unseen:
        if element.tag != "body":
            element.decompose(recursive=False)
    drop_code_controls(body)
    return body


def _shallow(html: str) -> str:
    """Without the tags that nest deeper than browsers allow: the parser's time is quadratic in the depth."""
    if html.count("<") < 8 * _MAX_OPEN_ELEMENTS:
        return html
    opened: list[tuple[str, bool]] = []  # Each open element's name, and whether its tags are kept.
    counts: Counter[str] = Counter()
    hiding_left = _MAX_OPEN_ELEMENTS

    def kept(tag: re.Match[str]) -> str:
        nonlocal hiding_left
        name, keeps = tag[2].lower(), True
        if _NEVER_NESTS.fullmatch(name):
            return tag[0]
        if not tag[1]:
            keeps = len(opened) < _MAX_OPEN_ELEMENTS
            if not keeps and hiding_left and _MAY_HIDE.search(tag[0]):
                keeps = True
                hiding_left -= 1
            opened.append((name, keeps))
            counts[name] += 1
        elif counts[name]:
            closed = ""
            while closed != name:
                closed, keeps = opened.pop()
                counts[closed] -= 1
                hiding_left += keeps and len(opened) >= _MAX_OPEN_ELEMENTS
        return tag[0] if keeps else " "

    return _TAG.sub(kept, html)
