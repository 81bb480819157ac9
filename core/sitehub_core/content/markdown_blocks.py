"""Split Markdown into blocks of plain text, which are what a search reads."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, Literal, NamedTuple

from sitehub_core.content.html_elements import BLOCK_STYLE, SUPERSCRIPT_OR_STRUCK, element_to_markdown
from sitehub_core.content.markdown_events import CharOffsets, parse_events
from sitehub_core.content.markdown_inline import WORD_BREAKING_ELEMENTS, InlineMarkup, element_name
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.items import Section
from sitehub_core.text.folding import UNSPACED

_BLOCK_TAGS = frozenset({"Heading", "Paragraph", "Item", "TableRow", "TableHead", "HtmlBlock", "CodeBlock"})
_INVISIBLE_ELEMENTS = frozenset({"script", "style", "rp"})

# The syntax of site generators, which CommonMark leaves as text though no visitor sees it.
_GENERATOR_SYNTAX = re.compile(
    r"^ *:{3,} *[a-z-]*(?:#\w+)?"  # ::: tip
    r"|^\[\[?(?:toc|TOC)\]\]?$"  # [[toc]]
    r"|^\[![A-Z]{3,9}\]"  # [!NOTE]
    r"|^@tab(?::active)? "  # @tab npm
    r"| \{#[\w-]{1,100}\}$",  # {#anchor}
    re.MULTILINE,
)
# A quick test: text that has none of these has no such syntax.
_GENERATOR_SYNTAX_SIGNS = (":::", "[!", "[toc", "[TOC", "@tab", "{#")
# Bold text that CommonMark does not recognise, as when it ends in Chinese punctuation: `**注意：**正文`.
# After a path's slash, the stars belong to the path.
_UNPARSED_BOLD = re.compile(r"\*\*(?<![a-z0-9]/\*\*)(?=\S)(.{1,300}?)\*\*")
_STARS_IN_CODE = "*\0*"
"""A temporary stand-in for `**` in inline code, which protects it while leftover `**bold**` markers are removed."""

_ADJACENT_RUBY_TAGS = re.compile(r"</ruby><ruby(?:\s[^<>]*+)?>", re.I)
_ADJACENT_CODE_TAGS = re.compile(r"</code><code(?=[\s>])", re.I)

_SOFT_BREAK = "\x03"
"""Stands for a newline inside a paragraph, until it is known whether that newline separates two words."""
_SOFT_BREAK_IN_CHINESE = re.compile(rf"{_SOFT_BREAK}(?<=[{UNSPACED}]{_SOFT_BREAK})(?=[{UNSPACED}])")
# The first line of a container or a tab, which holds its title: `::: tip 提示`, `@tab 安装`.
_TITLE_LINE = re.compile(rf"((?::::|@tab)[^{_SOFT_BREAK}]*+){_SOFT_BREAK}?")


class Block(NamedTuple):
    """The plain text of a paragraph, heading, list item, table row or code block, and where it is in the Markdown."""

    start: int
    """The offset in the Markdown, in characters."""
    end: int
    """The offset at which the block ends. For a list item, any nested list is not included."""
    text: str
    kind: Literal["text", "heading", "code"] = "text"
    level: int = 0
    """A heading's level, from 1 to 6."""


def read_blocks(source: str, cuts: Sequence[int] = ()) -> list[Block]:
    """Return the blocks of a Markdown text, in order.

    `cuts` are sorted character offsets at which to split blocks further, such as the starts of sections. The split is
    made at the start of the first line that begins at or after the offset.
    """
    return _BlockReader(source, cuts).read()


def plain_text(source: str) -> str:
    """Return a Markdown text without its markup, on one line."""
    return " ".join(block.text for block in read_blocks(source))


def heading_sections(blocks: Sequence[Block]) -> tuple[Section, ...]:
    """Return a `Section` for each block that is a heading."""
    return tuple(Section(block.start, block.text, block.level) for block in blocks if block.kind == "heading")


class _BlockReader:
    """Collects the blocks of one Markdown text from the parser's events, whose offsets count bytes."""

    def __init__(self, source: str, cuts: Sequence[int]) -> None:
        self._source = source
        self._cuts = cuts
        self._char_offset = CharOffsets(source)
        self._inline = InlineMarkup(source, self._char_offset)
        self._blocks: list[Block] = []

        # The block that is being read. Its tag is empty between blocks.
        self._tag = ""
        self._heading_level = 0
        self._start = 0
        self._end = 0
        self._parts: list[str] = []
        # How many cuts are at or before the block's start. It is counted at the block's first line break.
        self._cuts_before: int | None = None
        # For each open `<script>`, `<style>`, `<rp>` or `<rt>`, the index of its first part.
        self._removable_from: dict[str, int] = {}
        # The pronunciations in a `<ruby>`. They are written after the whole word, so that it stays one word.
        self._ruby_readings: list[str] = []

    def read(self) -> list[Block]:
        """Parse the text and return its blocks."""
        for name, tag, value, start, end in parse_events(self._source):
            if name in ("Text", "Html"):
                self._add_text(value, start, end)
            elif name == "Code":
                self._add_text(value.replace("**", _STARS_IN_CODE), start, end)
            elif tag == "Strikethrough":
                self._on_strikethrough(start, end, opens=name == "Start")
            elif name == "Start":
                self._on_start(tag, value, start)
            elif name == "End":
                self._on_end(tag, end)
            elif name == "SoftBreak":
                self._on_line_break(_SOFT_BREAK, end)
            elif name == "HardBreak":
                self._on_line_break("\n", end)
            elif name == "InlineHtml":
                self._on_inline_html(value, start, end)
        self._begin_block("", 0)
        return self._blocks

    def _on_start(self, tag: str, value: Any, start: int) -> None:
        if tag in _BLOCK_TAGS:
            self._begin_block(tag, start)
            if tag == "Heading":
                self._heading_level = int(value["level"].removeprefix("H"))
        elif tag == "TableCell":
            self._parts.append(" ")

    def _on_end(self, tag: str, end: int) -> None:
        if tag == "Item":  # An item's range takes in its nested lists, so its block ends with its last text.
            self._begin_block("", end)
        elif tag in _BLOCK_TAGS:
            self._end = end
            self._begin_block("", end)
        elif tag not in ("List", "TableCell"):
            self._end = max(self._end, end)

    def _on_strikethrough(self, start: int, end: int, *, opens: bool) -> None:
        tildes = self._inline.strikethrough_tildes(start, end, opens=opens)
        if opens:
            end = start + len(tildes)
        self._add_text(tildes, start, end)

    def _on_line_break(self, separator: str, end: int) -> None:
        self._parts.append(separator)
        if not self._cuts or self._tag == "Heading":
            return
        if self._cuts_before is None:
            self._cuts_before = bisect_right(self._cuts, self._char_offset(self._start))
        has_reached_cut = bisect_right(self._cuts, self._char_offset(end)) > self._cuts_before
        if has_reached_cut:
            self._begin_block(self._tag, end)

    def _on_inline_html(self, html: str, start: int, end: int) -> None:
        element = element_name(html)
        is_end_tag = html.startswith("</")
        if self._inline.is_type_parameter(html):
            self._add_text(html, start, end)
        elif element in _INVISIBLE_ELEMENTS and not is_end_tag:
            # Unless an end tag follows, the author only mentions this tag, and it stays as text.
            self._removable_from[element] = len(self._parts)
            self._add_text(html, start, end)
        elif element in ("ruby", "rb", "rt"):
            self._on_ruby_tag(element, start, is_end_tag=is_end_tag)
        elif element in self._removable_from:
            first_part = self._removable_from.pop(element)
            del self._parts[first_part:]
        elif element in WORD_BREAKING_ELEMENTS:
            self._parts.append(" ")
        else:
            symbols = self._inline.symbols_for_tag(html, element, start)
            if symbols is not None:
                self._add_text(symbols, start, end)

    def _on_ruby_tag(self, element: str, start: int, *, is_end_tag: bool) -> None:
        """Handle a `<ruby>`, `<rb>` or `<rt>` tag, so that pronunciations are written after the whole word.

        `<ruby>汉<rt>hàn</rt>字<rt>zì</rt></ruby>` becomes `汉字(hàn zì)`.
        """
        if element == "ruby" and not is_end_tag:
            return
        if "rt" in self._removable_from:
            first_part = self._removable_from.pop("rt")
            self._ruby_readings.append("".join(self._parts[first_part:]))
            del self._parts[first_part:]

        if element == "rt" and not is_end_tag:
            self._removable_from["rt"] = len(self._parts)
        elif element == "ruby" and self._ruby_readings:
            word_goes_on = _ADJACENT_RUBY_TAGS.match(self._source, self._char_offset(start))
            if not word_goes_on:
                self._parts.append(_format_readings(self._ruby_readings))
                self._ruby_readings = []

    def _add_text(self, text: str, start: int, end: int) -> None:
        # Text after a nested block in a list item has no Start event, so it opens a block of its own.
        if not self._parts and not self._tag:
            self._start = start
            self._cuts_before = None
        self._parts.append(text)
        self._end = end

    def _begin_block(self, tag: str, start: int) -> None:
        """Finish the block that is being read, and start an empty one at a byte offset."""
        if self._parts:
            self._finish_block()
            self._parts = []
            self._removable_from = {}
        self._tag = tag
        self._cuts_before = None
        self._start = start
        self._end = start

    def _finish_block(self) -> None:
        text = "".join(self._parts)
        if self._tag == "HtmlBlock":
            text = _html_block_text(text)
        if _SOFT_BREAK in text:
            text = _join_wrapped_lines(text)
        if self._tag != "CodeBlock":
            text = _remove_leftover_markup(text)
        text = " ".join(text.replace(PLACEHOLDER, " ").split())
        if not text:
            return

        start = self._char_offset(self._start)
        end = self._char_offset(max(self._start, self._end))
        if self._tag == "Heading":
            self._blocks.append(Block(start, end, text, "heading", self._heading_level))
        elif self._tag == "CodeBlock":
            self._blocks.append(Block(start, end, text, "code"))
        else:
            self._blocks.append(Block(start, end, text, "text"))


def _join_wrapped_lines(text: str) -> str:
    """Turn soft line breaks into newlines, but delete those between CJK characters, which may fall inside a word."""
    if ":::" in text or "@tab" in text:
        text = _TITLE_LINE.sub("\\1\n", text)  # A title ends with its line, even in Chinese.
    return _SOFT_BREAK_IN_CHINESE.sub("", text).replace(_SOFT_BREAK, "\n")


def _remove_leftover_markup(text: str) -> str:
    """Remove markup that CommonMark leaves as text: syntax such as `::: tip`, and `**` not parsed as bold."""
    for sign in _GENERATOR_SYNTAX_SIGNS:
        if sign in text:
            text = _GENERATOR_SYNTAX.sub("", text)
            break
    if "**" in text:
        text = _UNPARSED_BOLD.sub(r"\1", text)
    return text.replace("\0", "")  # This restores each `_STARS_IN_CODE`.


def _format_readings(readings: Sequence[str]) -> str:
    return f"({' '.join(readings)})"


def _html_block_text(html: str) -> str:
    """Return the text that a browser would show for a block of raw HTML."""
    html = _ADJACENT_RUBY_TAGS.sub("</rt>", html)
    if "<pre" in html:  # Some editors give each line of code its own `<code>`.
        html = _ADJACENT_CODE_TAGS.sub("</code> <code", html)
    html = SUPERSCRIPT_OR_STRUCK.sub(element_to_markdown, html)

    parser = _HtmlTextParser()
    with suppress(AssertionError):  # Older Pythons refuse a malformed `<![` with this error.
        # The added tag flushes the last text. So would `close`, but it is quadratic in tags that never end.
        parser.feed(html + "<br>")
    return "".join(parser.parts)


class _HtmlTextParser(HTMLParser):
    """Collects the visible text of some HTML in `parts`."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_invisible = False
        self._is_ruby_reading = False
        self._ruby_readings: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_invisible = tag in _INVISIBLE_ELEMENTS
        self._is_ruby_reading = tag == "rt"
        if tag in WORD_BREAKING_ELEMENTS or BLOCK_STYLE.search(dict(attrs).get("style") or ""):
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._is_invisible = False
        self._is_ruby_reading = False
        if tag == "ruby" and self._ruby_readings:
            self.parts.append(_format_readings(self._ruby_readings))
            self._ruby_readings = []
        if tag in WORD_BREAKING_ELEMENTS:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if self._is_ruby_reading:
            self._ruby_readings.append(data)
        elif not self._is_invisible:
            self.parts.append(data)
