"""What a page certainly shows. Whatever a style may hide is left out, since a lock can be no more than a style."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from sitehub_core.discovery.visit.faults import LinkError
from sitehub_core.discovery.visit.page import VisitedPage, attribute_letters, body_text
from sitehub_core.discovery.visit.passages import letters_of
from sitehub_core.discovery.visit.visitor import Visitor

_MOST_STYLESHEETS = 40
_NEVER_SHOWN = ["head", "script", "style", "template", "noscript", "textarea", "dialog"]
# The usual names, for the stylesheets on other hosts, which are not opened.
_HIDING_CLASSES = (
    "hidden",
    "hide",
    "is-hidden",
    "d-none",
    "invisible",
    "sr-only",
    "blur",
    "blurred",
    "locked",
)
_HIDING_SELECTORS = ("[hidden]", "[aria-hidden=true]", *(f".{name}" for name in _HIDING_CLASSES))
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)|color\s*:\s*transparent"
    r"|(?:opacity|font-size|(?:max-)?height)\s*:\s*0(?![.\d])|filter\s*:\s*blur|(?:left|text-indent)\s*:\s*-\d{4})",
    re.IGNORECASE,
)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_BRACE = re.compile(r"([{}])")
_NOT_ON_A_DESKTOP = re.compile(r"@media[^{]*(?:print|max-width)|@[\w-]*keyframes")
_SELECTOR = re.compile(r"(?:[^,(]|\([^()]*+\)|\()++")


@dataclass(frozen=True, slots=True)
class Sight:
    """The letters of a page's elements that nothing hides."""

    text: bytes
    attributes: bytes


class PlainSight:
    """Applies a site's styles to its pages. Each stylesheet on its own hosts is fetched once."""

    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor
        self._selectors_by_sheet: dict[str, list[str]] = {}
        self._sights: dict[str, Sight] = {}

    async def of(self, page: VisitedPage) -> Sight:
        if page.url not in self._sights:
            selectors = list(_HIDING_SELECTORS)
            for url in page.stylesheets:
                selectors += await self._hidden_by(url)
            self._sights[page.url] = _sight(page.html, selectors)
        return self._sights[page.url]

    async def _hidden_by(self, url: str) -> list[str]:
        known = self._selectors_by_sheet
        if url not in known and self._visitor.may_open(url) and len(known) < _MOST_STYLESHEETS:
            known[url] = []
            with suppress(LinkError):
                known[url] = list(_hiding_selectors(await self._visitor.stylesheet(url)))
        return known.get(url, [])


def _sight(html: str, selectors: list[str]) -> Sight:
    tree = LexborHTMLParser(html)
    own = [selector for node in tree.css("style") for selector in _hiding_selectors(node.text())]
    # Everything is matched before anything goes, since a selector may depend on an element's siblings.
    hidden = [node for node in tree.css("[style]") if _HIDING_STYLE.search(node.attributes["style"] or "")]
    for selector in dict.fromkeys([*selectors, *own]):
        with suppress(SelectolaxError):
            hidden += tree.css(selector)
    for node in hidden:
        node.attrs["hidden"] = ""
    for node in reversed(tree.css("body [hidden]")):  # Children go before their parents.
        node.decompose()
    tree.strip_tags(_NEVER_SHOWN)
    return Sight(letters_of(body_text(tree)), attribute_letters(tree))


def _hiding_selectors(css: str) -> Iterator[str]:
    """The selectors of the rules that hide an element on a wide screen."""
    preludes: list[str] = []
    skipped_depth = 0
    text = ""
    for token in _CSS_BRACE.split(_CSS_COMMENT.sub("", css)):
        if token == "{":
            preludes.append(text.rpartition(";")[2].strip())
            if skipped_depth or _NOT_ON_A_DESKTOP.match(preludes[-1]):
                skipped_depth += 1
        elif token == "}" and preludes:
            prelude = preludes.pop()
            if skipped_depth:
                skipped_depth -= 1
            elif _HIDING_STYLE.search(text):
                # A pseudo-element's style does not hide its element.
                yield from (each for each in _SELECTOR.findall(prelude) if "::" not in each)
        else:
            text = token
