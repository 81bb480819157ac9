"""Find the text that a web page certainly shows, by leaving out every element that a CSS rule may hide.

Some sites lock text with nothing more than a style, such as `display: none` or a blur.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from selectolax.lexbor import SelectolaxError

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page
from sitehub_core.discovery.visit.faults import LinkError
from sitehub_core.discovery.visit.page import VisitedPage, attribute_letters, body_text
from sitehub_core.discovery.visit.text_comparison import letters_of
from sitehub_core.discovery.visit.visitor import Visitor

_MAX_STYLESHEETS = 40
_INVISIBLE_TAGS = ["head", "script", "style", "template", "noscript", "textarea", "dialog"]
# Stylesheets on other hosts are never fetched, so these usual ways to hide an element are assumed on every page.
_USUAL_HIDING_SELECTORS = (
    "[hidden]",
    "[aria-hidden=true]",
    ".hidden",
    ".hide",
    ".is-hidden",
    ".d-none",
    ".invisible",
    ".sr-only",
    ".blur",
    ".blurred",
    ".locked",
)
_HIDING_DECLARATION = re.compile(
    r"""
    (?<![\w-])
    (?: display \s*:\s* none
      | (?:content-)?visibility \s*:\s* (?:hidden|collapse)
      | color \s*:\s* transparent
      | (?:opacity|font-size|(?:max-)?height) \s*:\s* 0(?![.\d])
      | filter \s*:\s* blur
      | (?:left|text-indent) \s*:\s* -\d{4}  # Moved off the screen.
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_BRACE = re.compile(r"([{}])")
# The rules inside these blocks are for paper, for narrow screens or for one frame of an animation.
_IGNORED_AT_RULE = re.compile(r"@media[^{]*(?:print|max-width)|@[\w-]*keyframes")
# One selector of a list. A comma in parentheses does not end it: `a, :is(b, c)` has two.
_SELECTOR = re.compile(r"(?:[^,(]|\([^()]*+\)|\()++")


@dataclass(frozen=True, slots=True)
class VisibleContent:
    """The part of a web page that no CSS rule hides: its text and attribute values, reduced to letters and digits."""

    text: bytes
    attributes: bytes


class CssFilter:
    """Removes from a site's web pages the elements that its CSS hides. Each stylesheet is fetched only once."""

    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor
        self._selectors_by_url: dict[str, list[str]] = {}
        self._content_by_url: dict[str, VisibleContent] = {}

    async def visible_content(self, page: VisitedPage) -> VisibleContent:
        """Return the content of a web page that none of the page's styles and stylesheets hides."""
        if page.url not in self._content_by_url:
            selectors = list(_USUAL_HIDING_SELECTORS)
            for url in page.stylesheet_urls:
                selectors += await self._fetch_hiding_selectors(url)
            self._content_by_url[page.url] = _extract_visible_content(page.html, selectors)
        return self._content_by_url[page.url]

    async def _fetch_hiding_selectors(self, url: str) -> list[str]:
        """Return the selectors of the elements that a stylesheet hides, or `[]` if the stylesheet is not available."""
        if url in self._selectors_by_url:
            return self._selectors_by_url[url]
        if not self._visitor.may_open(url) or len(self._selectors_by_url) >= _MAX_STYLESHEETS:
            return []
        try:
            css = await self._visitor.stylesheet(url)
        except LinkError:
            css = ""
        self._selectors_by_url[url] = list(_find_hiding_selectors(css))
        return self._selectors_by_url[url]


def _extract_visible_content(html: str, hiding_selectors: list[str]) -> VisibleContent:
    """Return what is left of an HTML page without the elements that `hiding_selectors` or its own styles hide."""
    try:
        tree = parse_page(html)
    except PageTooComplexError:
        return VisibleContent(b"", b"")
    selectors = list(hiding_selectors)
    for node in tree.css("style"):
        selectors.extend(_find_hiding_selectors(node.text()))

    # All selectors are matched before any element is removed, since a selector may depend on an element's siblings.
    hidden_nodes = []
    for node in tree.css("[style]"):
        if _HIDING_DECLARATION.search(node.attributes["style"] or ""):
            hidden_nodes.append(node)
    for selector in dict.fromkeys(selectors):
        with suppress(SelectolaxError):
            hidden_nodes += tree.css(selector)

    # Marking the elements and selecting them again gives each of them once, in document order.
    for node in hidden_nodes:
        node.attrs["hidden"] = ""
    for node in reversed(tree.css("body [hidden]")):  # Children must be removed before their parents.
        node.decompose()
    tree.strip_tags(_INVISIBLE_TAGS)
    return VisibleContent(letters_of(body_text(tree)), attribute_letters(tree))


def _find_hiding_selectors(css: str) -> Iterator[str]:
    """Yield the selectors of the CSS rules that hide an element on a wide screen."""
    open_preludes: list[str] = []  # A prelude is the text before a `{`: a list of selectors, or an at-rule.
    ignored_depth = 0
    text_before_brace = ""
    for token in _CSS_BRACE.split(_CSS_COMMENT.sub("", css)):
        if token == "{":
            _, _, prelude = text_before_brace.rpartition(";")
            prelude = prelude.strip()
            open_preludes.append(prelude)
            if ignored_depth or _IGNORED_AT_RULE.match(prelude):
                ignored_depth += 1
        elif token == "}" and open_preludes:
            prelude = open_preludes.pop()
            if ignored_depth:
                ignored_depth -= 1
            elif _HIDING_DECLARATION.search(text_before_brace):
                yield from _element_selectors(prelude)
        else:
            text_before_brace = token


def _element_selectors(selector_list: str) -> list[str]:
    """Split a list of CSS selectors, and drop those of pseudo-elements: hiding `p::after` does not hide `p`."""
    return [selector for selector in _SELECTOR.findall(selector_list) if "::" not in selector]
