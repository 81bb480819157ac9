"""Rewrite the formulas, superscripts and struck text that a Markdown body writes in HTML.

These elements change their meaning if their tags are just dropped: `10<sup>6</sup>` would read as 106.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sitehub_core.content.edits import Edit
from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.html_elements import (
    BLOCK_ELEMENTS,
    STRUCK_ELEMENTS,
    STRUCK_STYLE,
    SUPERSCRIPT_OR_STRUCK,
    SUPERSCRIPT_STYLE,
    element_to_markdown,
    superscript,
)

# A text that has none of these end tags and none of these words has nothing to rewrite.
_TELLTALE_END_TAG = re.compile(r"</(?i:sup|del|s|strike)>")
_TELLTALE_WORDS = ("line-through", "vertical-align", "katex", "math/tex", "<math")

_TAG = re.compile(r"<(?<!\\<)(?P<closes>/?)(?P<name>[A-Za-z][\w-]*+)(?:\s[^<>]*+)?>")
# The start tag of a formula: `<span class="katex">`, `<script type="math/tex">`, `<math>`.
_FORMULA_TAG = re.compile(
    r"""<(?:span|div|p)\s.*?class=["']katex(?:-display)?["' ]|<script\s.*?math/tex|<math[\s>]""", re.I
)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


class _Element(NamedTuple):
    """An HTML element in a Markdown text, given by its start tag and its end tag."""

    opening: re.Match[str]
    closing: re.Match[str]

    def content(self) -> str:
        """Return the text between the two tags."""
        return self.opening.string[self.opening.end() : self.closing.start()]


_Rewriter = Callable[[_Element], Iterator[Edit]]


def embedded_html_edits(markdown: str) -> Iterator[Edit]:
    """Yield the edits that rewrite HTML formulas, superscripts and struck text as `$x$`, `^6` and `~~old~~`.

    The edits may overlap, and may lie inside code.
    """
    has_telltale_word = any(word in markdown for word in _TELLTALE_WORDS)
    if not has_telltale_word and not _TELLTALE_END_TAG.search(markdown):
        return

    # First the elements that hold only text, and then those with other tags inside.
    for match in SUPERSCRIPT_OR_STRUCK.finditer(markdown):
        replacement = element_to_markdown(match)
        if replacement != match["text"]:
            yield Edit(*match.span(), replacement)

    # Only the outermost element of each kind is rewritten, so that no text is read more than a few times.
    rewritten_until: dict[_Rewriter, int] = {}
    for element in _find_elements(markdown):
        rewrite = _rewriter_for(element.opening)
        if rewrite is None:
            continue
        start = element.opening.start()
        is_outermost = start >= rewritten_until.get(rewrite, 0)
        if is_outermost and not SUPERSCRIPT_OR_STRUCK.match(markdown, start):
            rewritten_until[rewrite] = element.closing.end()
            yield from rewrite(element)


def _find_elements(markdown: str) -> list[_Element]:
    """Return the elements that have both a start tag and an end tag, in the order in which they start."""
    open_tags: dict[str, list[re.Match[str]]] = defaultdict(list)
    elements = []
    for tag in _TAG.finditer(markdown):
        same_name = open_tags[tag["name"].lower()]
        if not tag["closes"]:
            same_name.append(tag)
        elif same_name:
            elements.append(_Element(same_name.pop(), tag))
    return sorted(elements, key=lambda element: element.opening.start())


def _rewriter_for(start_tag: re.Match[str]) -> _Rewriter | None:
    name = start_tag["name"].lower()
    if _FORMULA_TAG.match(start_tag[0]):
        return _rewrite_formula
    if name == "sup" or SUPERSCRIPT_STYLE.search(start_tag[0]):
        return _rewrite_superscript
    if name in STRUCK_ELEMENTS or STRUCK_STYLE.search(start_tag[0]):
        return _rewrite_struck_text
    return None


def _rewrite_formula(element: _Element) -> Iterator[Edit]:
    opening, closing = element
    tex = html_to_markdown(opening[0] + element.content() + closing[0])
    is_mathml = opening["name"].lower() == "math"
    if is_mathml or tex.startswith("$"):
        yield Edit(opening.start(), closing.end(), tex)


def _rewrite_superscript(element: _Element) -> Iterator[Edit]:
    content = element.content()
    is_footnote_link = "<a " in content or "](" in content
    if is_footnote_link or not _is_one_paragraph(content):
        return
    text = _TAG.sub("", content)
    exponent = superscript(text)
    if exponent != text:
        yield Edit(element.opening.start(), element.closing.end(), exponent)


def _rewrite_struck_text(element: _Element) -> Iterator[Edit]:
    """Insert `~~` at both ends of an element's text. The rest is untouched, so its links can still be rewritten."""
    content = element.content()
    has_conflicting_markup = "~~" in content or "`" in content
    if has_conflicting_markup or not _is_one_paragraph(content):
        return
    markdown = element.opening.string
    content_start = element.opening.end()
    words_start = content_start + len(content) - len(content.lstrip())
    words_end = content_start + len(content.rstrip())
    # Each edit takes in the `>` or `<` of the tag beside it, so that it counts as inside code when the tag does.
    before = content_start - 1
    after = element.closing.start() + 1
    yield Edit(before, words_start, markdown[before:words_start] + "~~")
    yield Edit(words_end, after, "~~" + markdown[words_end:after])


def _is_one_paragraph(html: str) -> bool:
    """Return whether some HTML has text and is a single paragraph, which is the most that `~~` or `^` can cover."""
    has_blocks = any(tag["name"].lower() in BLOCK_ELEMENTS for tag in _TAG.finditer(html))
    has_text = bool(_TAG.sub("", html).strip())
    return has_text and not has_blocks and not _BLANK_LINE.search(html)
