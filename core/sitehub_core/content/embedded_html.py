"""Elements in Markdown that read as something else once their tags are gone: formulas, powers, struck text."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sitehub_core.content.edits import Edit
from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.inline import (
    BLOCK_ELEMENTS,
    MARKED_TEXT,
    RAISED_STYLE,
    STRUCK_ELEMENTS,
    STRUCK_STYLE,
    superscript,
    written_out,
)

_MISLEADING_END = re.compile(r"</(?i:sup|del|s|strike)>")
_MISLEADING_WORDS = ("line-through", "vertical-align", "katex", "math/tex")
_TAG = re.compile(r"<(?<!\\<)(/?)([A-Za-z][\w-]*+)(?:\s[^<>]*+)?>")
_FORMULA = re.compile(r"""<(?:span|div|p)\s.*?class=["']katex(?:-display)?["' ]|<script\s.*?math/tex""", re.I)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")

_Tag = re.Match[str]


def plainer_elements(markdown: str) -> Iterator[Edit]:
    """Each stretch to replace, and its Markdown. They may overlap, and may be in code."""
    if not (_MISLEADING_END.search(markdown) or any(word in markdown for word in _MISLEADING_WORDS)):
        return
    for marked in MARKED_TEXT.finditer(markdown):
        if (text := written_out(marked)) != marked["text"]:
            yield Edit(*marked.span(), text)
    # Only the outermost of each sort is read, so that no text is read more than a few times.
    done = {_formula: 0, _raised: 0, _struck: 0}
    for opening, closing in _elements(markdown):
        name = opening[2].lower()
        if _FORMULA.match(opening[0]):
            rewrite = _formula
        elif name == "sup" or RAISED_STYLE.search(opening[0]):
            rewrite = _raised
        elif name in STRUCK_ELEMENTS or STRUCK_STYLE.search(opening[0]):
            rewrite = _struck
        else:
            continue
        if opening.start() >= done[rewrite] and not MARKED_TEXT.match(markdown, opening.start()):
            done[rewrite] = closing.end()
            yield from rewrite(opening, markdown[opening.end() : closing.start()], closing)


def _elements(markdown: str) -> list[tuple[_Tag, _Tag]]:
    opened, pairs = defaultdict[str, list[_Tag]](list), []
    for tag in _TAG.finditer(markdown):
        same = opened[tag[2].lower()]
        if not tag[1]:
            same.append(tag)
        elif same:
            pairs.append((same.pop(), tag))
    return sorted(pairs, key=lambda pair: pair[0].start())


def _formula(opening: _Tag, inner: str, closing: _Tag) -> Iterator[Edit]:
    tex = html_to_markdown(opening[0] + inner + closing[0])
    if tex.startswith("$"):
        yield Edit(opening.start(), closing.end(), tex)


def _raised(opening: _Tag, inner: str, closing: _Tag) -> Iterator[Edit]:
    text = _TAG.sub("", inner)
    is_footnote = "<a " in inner or "](" in inner
    if _is_one_run(inner) and not is_footnote and superscript(text) != text:
        yield Edit(opening.start(), closing.end(), superscript(text))


def _struck(opening: _Tag, inner: str, closing: _Tag) -> Iterator[Edit]:
    """Only its ends change, so the links in it can still be made whole."""
    if not _is_one_run(inner) or "~~" in inner or "`" in inner:
        return
    first = opening.end() + len(inner) - len(inner.lstrip())
    last = opening.end() + len(inner.rstrip())
    # With the `>` or `<` beside it, so that a mark is known to be in code when its tag is.
    yield Edit(opening.end() - 1, first, opening.string[opening.end() - 1 : first] + "~~")
    yield Edit(last, closing.start() + 1, "~~" + closing.string[last : closing.start() + 1])


def _is_one_run(inner: str) -> bool:
    """Whether it has words, and all in one paragraph, as Markdown's marks need."""
    has_blocks = any(tag[2].lower() in BLOCK_ELEMENTS for tag in _TAG.finditer(inner))
    return bool(_TAG.sub("", inner).strip()) and not has_blocks and not _BLANK_LINE.search(inner)
