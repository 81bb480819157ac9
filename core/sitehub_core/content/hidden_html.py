"""The HTML in a Markdown text that a browser does not show: comments, scripts and hidden elements."""

import re
from collections import Counter
from collections.abc import Iterator
from html import unescape

from sitehub_core.content.edits import Edit
from sitehub_core.content.events import with_mentions_masked
from sitehub_core.content.inline import BLOCK_ELEMENTS, VOID_ELEMENTS, is_hidden
from sitehub_core.content.markdown_source import MarkdownSource
from sitehub_core.content.rules import Rules

_MARKUP = re.compile(
    r"<(?:(?P<comment>!--)|(?P<closes>/)?(?P<element>[A-Za-z][\w-]*+)"
    r"""(?P<attributes>(?:[^<>"']|"[^"<]*+"|'[^'<]*+'|["'])*+)>)"""
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s"'=/]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|\S*+))?""")
_ATTRIBUTE_NAME = re.compile(r"[A-Za-z_:@#][\w:.@#-]*", re.A)
_MOST_BARE_ATTRIBUTES = 2
_MAY_HIDE = re.compile(r"hidden|display|v-if|v-show", re.I)
_INVISIBLE_STYLE = re.compile(r"(?<![\w-])visibility\s*:\s*hidden", re.I)
_INCLUDE = re.compile(r"<!--\s*+@include:[^\n]{1,510}?-->")
_COMMENT_END = re.compile("-->")
_BLANK_LINE = re.compile(r"\n[ \t>]*+\n")
_SCRIPT_ENDS = {name: re.compile(rf"</{name}\s*+>", re.I) for name in ("script", "style")}
_LONGEST_INDENT = 40

# The elements whose end tag may be left out, under each start tag that ends them.
_ENDED_BY = {
    "p": ("p",),
    "li": ("p", "li"),
    "dt": ("p", "dt", "dd"),
    "dd": ("p", "dt", "dd"),
    "td": ("p", "td", "th"),
    "th": ("p", "td", "th"),
    "tr": ("p", "td", "th", "tr"),
}

_Tag = re.Match[str]


def may_have_hidden_html(body: str) -> bool:
    """A quick test that spares most bodies a parse."""
    for markup in _MARKUP.finditer(body):
        if markup["comment"] or _name(markup) in _SCRIPT_ENDS or _hides(markup):
            return True
    return False


class HtmlScanner:
    """Finds comments, scripts and hidden elements in one pass, and ends each where a browser would."""

    def __init__(self, source: MarkdownSource, rules: Rules) -> None:
        self._source = source
        self._rules = rules
        self._prose = with_mentions_masked(source.prose)
        # The last match of each closing mark, so that no text is searched twice.
        self._found: dict[re.Pattern[str], re.Match[str] | None] = {}
        self._depths: Counter[str] = Counter()
        self._open_blocks: list[_Tag] = []
        # Other elements nest freely, so the open ones that hide are kept by their name and depth.
        self._hidden_spans: dict[tuple[str, int], _Tag] = {}

    def edits(self) -> Iterator[Edit]:
        at = 0
        while markup := _MARKUP.search(self._prose, at):
            at = markup.end()
            if not self._is_html(markup):
                continue
            if markup["comment"] or self._is_script(markup):
                end = self._comment_end(markup) if markup["comment"] else self._script_end(markup)
                if end:
                    at = end
                    yield Edit(markup.start(), end, "")
            elif _name(markup) in BLOCK_ELEMENTS and _name(markup) not in VOID_ELEMENTS:
                yield from self._block(markup)
            else:
                yield from self._span(markup)
        yield from self._unclosed_elements()

    def _is_html(self, markup: _Tag) -> bool:
        """In a sentence, a `<` may be escaped, or only compare: `i<n and the hidden size h>1`."""
        if self._source.is_in_html_block(markup.start()):
            return True
        if self._prose.endswith("\\", 0, markup.start()):
            return False
        return bool(markup["comment"]) or _reads_as_attributes(markup["attributes"])

    def _comment_end(self, opening: _Tag) -> int:
        """Where the comment ends, or 0 if it is no comment to remove."""
        text = self._source.text
        if self._rules.has_includes and _INCLUDE.match(text, opening.start()):
            return 0
        closing = self._next(_COMMENT_END, opening.start() + 2)
        if self._source.is_in_html_block(opening.start()):
            return closing.end() if closing else len(text)
        # One that opens in a sentence ends in that paragraph, or it is just text.
        if closing and closing.end() <= self._paragraph_end(opening):
            return closing.end()
        return 0

    def _is_script(self, tag: _Tag) -> bool:
        """Whether it opens a script or a style. In a sentence, one is only mentioned."""
        if self._rules.scripts_are_text or tag["closes"] or _name(tag) not in _SCRIPT_ENDS:
            return False
        if "math/tex" in tag["attributes"]:
            return False
        before = self._prose[max(tag.start() - _LONGEST_INDENT, 0) : tag.start()].rpartition("\n")[2]
        return not before.strip() or self._source.is_in_html_block(tag.start())

    def _script_end(self, opening: _Tag) -> int:
        closing = self._next(_SCRIPT_ENDS[_name(opening)], opening.end())
        return closing.end() if closing else 0

    def _paragraph_end(self, tag: _Tag) -> int:
        gap = self._next(_BLANK_LINE, tag.end())
        return gap.start() if gap else len(self._prose)

    def _next(self, mark: re.Pattern[str], start: int) -> re.Match[str] | None:
        """The first match from that offset on. Offsets must not go back."""
        last = self._found.get(mark)
        if mark not in self._found or (last and last.start() < start):
            self._found[mark] = mark.search(self._source.text, start)
        return self._found[mark]

    def _block(self, tag: _Tag) -> Iterator[Edit]:
        name = _name(tag)
        if not tag["closes"]:
            while self._open_blocks and _name(self._open_blocks[-1]) in _ENDED_BY.get(name, ()):
                yield from self._close_block(tag.start())
            self._open_blocks.append(tag)
            self._depths[name] += 1
        elif self._depths[name]:
            while _name(self._open_blocks[-1]) != name:
                yield from self._close_block(tag.start())
            yield from self._close_block(tag.end())

    def _close_block(self, end: int) -> Iterator[Edit]:
        opening = self._open_blocks.pop()
        self._depths[_name(opening)] -= 1
        if _hides(opening):
            yield Edit(opening.start(), end, "")

    def _span(self, tag: _Tag) -> Iterator[Edit]:
        name = _name(tag)
        if tag["closes"]:
            if opening := self._hidden_spans.pop((name, self._depths[name]), None):
                yield Edit(opening.start(), tag.end(), "")
            self._depths[name] -= 1
        elif name in VOID_ELEMENTS or tag["attributes"].endswith("/"):
            if _hides(tag):
                yield Edit(*tag.span(), "")
        else:
            self._depths[name] += 1
            if _hides(tag):
                self._hidden_spans[name, self._depths[name]] = tag

    def _unclosed_elements(self) -> Iterator[Edit]:
        """An element that is never closed hides the rest of the page, unless it is a paragraph or stands in one."""
        self._found.clear()
        unclosed = [*filter(_hides, self._open_blocks), *self._hidden_spans.values()]
        for tag in sorted(unclosed, key=lambda each: each.start()):
            is_inline = _name(tag) not in BLOCK_ELEMENTS
            is_in_a_sentence = is_inline and not self._source.is_in_html_block(tag.start())
            if is_in_a_sentence or _name(tag) == "p":
                yield Edit(tag.start(), self._paragraph_end(tag), "")
            else:
                yield Edit(tag.start(), len(self._prose), "")


def _name(tag: _Tag) -> str:
    return tag["element"].lower()


def _reads_as_attributes(written: str) -> bool:
    if _BLANK_LINE.search(written):
        return False
    attributes = list(_ATTRIBUTE.finditer(written))
    if sum(each["value"] is None for each in attributes) > _MOST_BARE_ATTRIBUTES:
        return any(each["value"] and each["value"][0] in "\"'" for each in attributes)
    return all(_ATTRIBUTE_NAME.fullmatch(each["name"]) for each in attributes)


def _hides(tag: _Tag) -> bool:
    """Whether a tag's attributes hide its element. Markdown has no script that would undo `visibility`."""
    if not _MAY_HIDE.search(tag["attributes"]):
        return False
    attributes: dict[str, str | None] = {}
    for found in _ATTRIBUTE.finditer(tag["attributes"]):
        attributes.setdefault(found["name"].lower(), unescape((found["value"] or "").strip("\"'")))
    is_switched_off = "false" in (attributes.get("v-if"), attributes.get("v-show"))
    is_invisible = bool(_INVISIBLE_STYLE.search(attributes.get("style") or ""))
    return is_switched_off or is_invisible or is_hidden(attributes)
