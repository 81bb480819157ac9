"""The Markdown reader. One pass gives the blocks that are searched and the lines that a person sees."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import unescape
from html.parser import HTMLParser
from typing import Any, Literal, NamedTuple

from sitehub_core.content.events import CharOffsets, events, without_fences
from sitehub_core.content.inline import BLOCK_ELEMENTS, BLOCK_STYLE, MARKED_TEXT, PLACEHOLDER, written_out
from sitehub_core.model.items import Section
from sitehub_core.text.addresses import written_addresses
from sitehub_core.text.folding import UNSPACED

LineKind = Literal["heading", "text", "item", "row", "rule"]

_LINE_TAGS: dict[str, LineKind] = {
    "Heading": "heading",
    "Paragraph": "text",
    "Item": "item",
    "TableRow": "row",
}
_BLOCK_TAGS = frozenset({*_LINE_TAGS, "TableHead", "HtmlBlock", "CodeBlock"})
_LINELESS_TAGS = frozenset({"CodeBlock", "HtmlBlock", "Image", "TableHead", "FootnoteDefinition"})
_UNSEEN_ELEMENTS = frozenset({"script", "style", "rp"})
_BREAKING_ELEMENTS = BLOCK_ELEMENTS | {"br", "button", "label", "option"}
_TAG_NAME = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_TYPE_PARAMETER = re.compile(r"<[A-Z]\w*>")
_COMPONENT_END = re.compile(r"</([A-Z]\w*)>")
# What CommonMark leaves as text and no reader sees: bold that ends in Chinese punctuation, container fences.
_LEFTOVER_MARKUP = re.compile(
    r"^ *:{3,} *[a-z-]*(?:#\w+)?|^\[\[?(?:toc|TOC)\]\]?$"
    r"|^\[![A-Z]{3,9}\]|^@tab(?::active)? | \{#[\w-]{1,100}\}$",
    re.MULTILINE,
)
_LEFTOVER_BOLD = re.compile(r"\*\*(?=\S)(.{1,300}?)\*\*")
_HREF = re.compile(r"""<a\s[^>]*?href=["']([^"']+)""", re.I)
_RUBY_SEAM = re.compile(r"</ruby><ruby(?:\s[^<>]*+)?>", re.I)
_CODE_SEAM = re.compile(r"</code><code(?=[\s>])", re.I)
_ENTITY = re.compile(r"&#?\w{1,40};")
_WRAPPED_RUN = re.compile(rf"\x03(?<=[{UNSPACED}]\x03)(?=[{UNSPACED}])")
_TITLE_LINE = re.compile(r"((?::::|@tab)[^\x03]*+)\x03?")
_SOFT_BREAK = "\x03"
_UNPARSED_BOLD = re.compile(r"\*\*(.{1,300}?)\*\*")


class Block(NamedTuple):
    """The plain text of a paragraph, heading, list item, table row or code block."""

    start: int  # In the source, in characters.
    end: int  # A list item's block ends where its nested list begins.
    text: str
    kind: Literal["text", "heading", "code"] = "text"
    level: int = 0


class LinkSpan(NamedTuple):
    """A link, and where its words are in the line's text."""

    start: int
    end: int
    url: str


class TextRun(NamedTuple):
    """A stretch of a heading's text or code. Anchors are made from these."""

    text: str
    is_code: bool
    entity: str  # How the text was written, if as an HTML entity.


@dataclass
class Line:
    """One line of a block, with its links and what it is nested in."""

    start: int  # In the source, in characters.
    kind: LineKind  # Only a list item's first line is an "item".
    level: int = 0  # A heading's level, or how many lists the line is in.
    opens_block: bool = True
    quoted: bool = False
    text: str = ""
    links: list[LinkSpan] = field(default_factory=list)
    bold: str = ""  # The first bold text.
    runs: list[TextRun] = field(default_factory=list)
    anchor: str = ""
    container: int = 0  # Which `:::` container it is in, from 1. A container's title is its first line.


def blocks(source: str, cuts: Sequence[int] = ()) -> list[Block]:
    """The source's blocks in order. A block is also split at each of `cuts`, sorted character offsets."""
    return _MarkdownReader(source, cuts, with_lines=False).read().blocks


def read_lines(source: str) -> list[Line]:
    """Every line with text, and every rule. Code blocks, images, footnotes and blocks of HTML are left out."""
    text, fences = without_fences(source)
    lines = _MarkdownReader(text).read().lines
    for fence in fences:
        title = _MarkdownReader(fence.title).read().lines if fence.title else []
        if title and title[0].text:
            lines.append(replace(title[0], start=fence.start, kind="text", level=0))
    starts = [fence.start for fence in fences]
    for line in lines:
        if passed := bisect_right(starts, line.start):
            line.container = fences[passed - 1].container
    return sorted(lines, key=lambda line: line.start)


def plain_text(source: str) -> str:
    return " ".join(block.text for block in blocks(source))


def heading_sections(parsed: Sequence[Block]) -> tuple[Section, ...]:
    return tuple(Section(block.start, block.text, block.level) for block in parsed if block.kind == "heading")


def tidy(text: str) -> str:
    """Part of a line's text, fit to show: on one line and without leftover bold marks."""
    return " ".join(_UNPARSED_BOLD.sub(r"\1", text).split())


class _MarkdownReader:
    def __init__(self, source: str, cuts: Sequence[int] = (), *, with_lines: bool = True) -> None:
        self.blocks: list[Block] = []
        self.lines: list[Line] = []
        self._source, self._cuts, self._chars = source, cuts, CharOffsets(source)
        self._lists = self._quotes = 0
        self._lineless = 0 if with_lines else 1  # How many open tags give no lines.
        # The open block. Its offsets count bytes.
        self._tag = ""
        self._level = self._start = self._end = 0
        self._parts: list[str] = []
        self._unseen_from: dict[str, int] = {}  # The part at which each such element was opened.
        self._readings: list[str] = []  # Of a `<ruby>`. They follow the whole word.
        self._closings: dict[str, str] = {}  # What ends each raised or struck element.
        self._cuts_behind: int | None = None
        # The open line.
        self._line: Line | None = None
        self._words: list[str] = []
        self._link: tuple[int, str] | None = None
        self._length = self._bold_from = self._line_start = self._last_start = 0

    def read(self) -> "_MarkdownReader":
        for name, tag, value, start, end in events(self._source):
            if name in ("Text", "Code", "Html"):
                self._text(value, start, end, name == "Code")
            elif tag == "Strikethrough":
                self._strike(start, end, opens=name == "Start")
            elif name == "Start":
                self._open(tag, value, start)
            elif name == "End":
                self._close(tag, end)
            elif name in ("SoftBreak", "HardBreak"):
                self._break(start, end, _SOFT_BREAK if name == "SoftBreak" else "\n")
            elif name == "InlineHtml":
                self._html(value, start, end)
            elif name == "Rule" and not self._lineless:
                self._open_line("rule", start)
                self._close_line()
        self._next_block("", 0)
        self._close_line()
        return self

    def _open(self, tag: str, value: Any, start: int) -> None:
        if tag in _BLOCK_TAGS:
            self._next_block(tag, start)
            self._level = int(value["level"][1]) if tag == "Heading" else 0
        elif tag == "TableCell":
            self._parts.append(" ")
        if tag == "FootnoteDefinition" and not self._lineless:  # Sites show it under a rule.
            self._open_line("rule", start)
        self._lineless += tag in _LINELESS_TAGS
        if self._lineless:
            return
        self._lists += tag == "List"
        self._quotes += tag == "BlockQuote"
        is_fresh_item = self._line and self._line.kind == "item" and not self._words
        if tag in _LINE_TAGS and not (tag == "Paragraph" and is_fresh_item):
            self._open_line(_LINE_TAGS[tag], start)
        elif tag == "Link":
            self._line_at(start)
            self._link = (self._length, value["dest_url"])
        elif tag == "Strong":
            self._line_at(start)
            self._bold_from = len(self._words)

    def _close(self, tag: str, end: int) -> None:
        if tag not in ("Item", "List", "TableCell"):
            self._end = end if tag in _BLOCK_TAGS else max(self._end, end)
        if tag in _BLOCK_TAGS:
            self._next_block("", end)
        if self._lineless:
            self._lineless -= tag in _LINELESS_TAGS
            return
        self._lists -= tag == "List"
        self._quotes -= tag == "BlockQuote"
        if tag in _LINE_TAGS:
            self._close_line()
        elif tag == "TableCell":
            self._write(" ")
        elif tag == "Link":
            self._close_link()
        elif tag == "Strong" and self._line and not self._line.bold:
            self._line.bold = "".join(self._words[self._bold_from :]).strip()

    def _text(self, text: str, start: int, end: int, is_code: bool) -> None:
        self._add(text.replace("**", "*\0*") if is_code else text, start, end)  # In code, `**` is not bold.
        if self._lineless:
            return
        line = self._line_at(start)
        if line.kind == "heading":
            written = _ENTITY.match(self._source, self._chars(start))
            entity = written[0] if written and unescape(written[0]) == text else ""
            line.runs.append(TextRun(text, is_code, entity))
        self._write(text.replace("\n", " "))

    def _strike(self, start: int, end: int, *, opens: bool) -> None:
        """Struck text keeps its marks, or it would read as still true."""
        edge = self._chars(start) if opens else self._chars(end) - 2
        marks = "~~" if self._source.startswith("~~", edge) else "~"
        self._mark(marks, start, start + len(marks) if opens else end)

    def _mark(self, marks: str, start: int, end: int) -> None:
        """Text that is in no heading's anchor."""
        self._add(marks, start, end)
        if not self._lineless:
            self._line_at(start)
            self._write(marks)

    def _break(self, start: int, end: int, sign: str) -> None:
        if not self._lineless and (self._link or self._tag == "Heading"):
            self._text("\n", start, self._end, is_code=False)
        else:
            self._parts.append(sign)
            if not self._lineless:
                self._close_line()
        if self._cuts and self._tag != "Heading":
            if self._cuts_behind is None:
                self._cuts_behind = bisect_right(self._cuts, self._chars(self._start))
            if bisect_right(self._cuts, self._chars(end)) > self._cuts_behind:
                self._next_block(self._tag, end)

    @cached_property
    def _components(self) -> frozenset[str]:
        """A component is closed somewhere. The `<String>` of `List<String>` is not, and is prose."""
        return frozenset(_COMPONENT_END.findall(self._source))

    def _html(self, html: str, start: int, end: int) -> None:
        tag = _TAG_NAME.match(html)
        element = tag[2].lower() if tag else ""
        is_prose = _TYPE_PARAMETER.fullmatch(html) and html[1:-1] not in self._components
        if is_prose:
            self._add(html, start, end)
        elif element in _UNSEEN_ELEMENTS and html[1] != "/":  # Until it is closed, it is only mentioned.
            self._unseen_from[element] = len(self._parts)
            self._add(html, start, end)
        elif element == "rt" and html[1] != "/":
            self._end_reading()
            self._unseen_from[element] = len(self._parts)
        elif element in ("rt", "rb") or _RUBY_SEAM.match(self._source, self._chars(start)):
            self._end_reading()
        elif element == "ruby" and html[1] == "/":
            self._end_reading()
            self._parts += [f"({' '.join(self._readings)})"] if self._readings else []
            self._readings = []
        elif element in self._unseen_from:
            del self._parts[self._unseen_from.pop(element) :]
        elif element in _BREAKING_ELEMENTS:
            self._parts.append(" ")
        elif html[1] == "/" and element in self._closings:
            self._mark(self._closings.pop(element), start, end)
        elif marked := MARKED_TEXT.match(self._source, self._chars(start)):
            opening, _, closing = written_out(marked).partition(marked["text"].strip() or " ")
            self._closings[element] = closing.strip()
            self._mark(opening.strip(), start, end)
        if self._lineless:
            return
        self._line_at(start)
        if is_prose or element in _BREAKING_ELEMENTS:
            self._write(html if is_prose else " ")
        elif href := _HREF.match(html):
            self._link = (self._length, unescape(href[1]))
        elif html.lower() == "</a>":
            self._close_link()

    def _end_reading(self) -> None:
        if (first := self._unseen_from.pop("rt", None)) is not None:
            self._readings.append("".join(self._parts[first:]))
            del self._parts[first:]

    def _add(self, text: str, start: int, end: int) -> None:
        if not self._parts and not self._tag:
            self._start, self._cuts_behind = start, None
        self._parts.append(text)
        self._end = end

    def _next_block(self, tag: str, byte: int) -> None:
        if self._parts:
            self._keep_block("".join(self._parts))
            self._parts, self._unseen_from = [], {}
        self._tag, self._cuts_behind = tag, None
        self._start = self._end = byte

    def _keep_block(self, text: str) -> None:
        if self._tag == "HtmlBlock":
            text = _HtmlText.of(text)
        if _SOFT_BREAK in text:  # A hard wrap may fall inside a Chinese word.
            text = self._unwrapped(text)
        if self._tag != "CodeBlock":
            if (
                ":::" in text
                or "[!" in text
                or "[toc" in text
                or "[TOC" in text
                or "@tab" in text
                or "{#" in text
            ):
                text = _LEFTOVER_MARKUP.sub("", text)
            if "**" in text:
                text = _LEFTOVER_BOLD.sub(r"\1", text)
            text = text.replace("\0", "")
        if text := " ".join(text.replace(PLACEHOLDER, " ").split()):
            start, end = self._chars(self._start), self._chars(max(self._start, self._end))
            if self._tag == "Heading":
                self.blocks.append(Block(start, end, text, "heading", self._level))
            else:
                self.blocks.append(Block(start, end, text, "code" if self._tag == "CodeBlock" else "text"))

    @staticmethod
    def _unwrapped(text: str) -> str:
        # A container's or a tab's title ends with its line.
        titled = _TITLE_LINE.sub("\\1\n", text) if ":::" in text or "@tab" in text else text
        return _WRAPPED_RUN.sub("", titled).replace(_SOFT_BREAK, "\n")

    def _write(self, text: str) -> None:
        if not self._words:
            text = text.lstrip()
        if text:
            self._words.append(text)
            self._length += len(text)

    def _close_link(self) -> None:
        if self._link and self._line and self._length > self._link[0]:
            self._line.links.append(LinkSpan(self._link[0], self._length, self._link[1]))
        self._link = None

    def _line_at(self, byte: int) -> Line:
        return self._line or self._open_line("text", byte, opens_block=False)

    def _open_line(self, kind: LineKind, byte: int, *, opens_block: bool = True) -> Line:
        self._close_line()
        start = self._chars(byte)
        # Looking back no further than the last line keeps a long line of nested lists linear.
        self._line_start = self._source.rfind("\n", self._last_start, start) + 1 or self._line_start
        self._last_start = start
        level = self._level if kind == "heading" else self._lists
        self._line = Line(self._line_start, kind, level, opens_block, self._quotes > 0)
        return self._line

    def _close_line(self) -> None:
        line, self._line = self._line, None
        if line and (self._words or line.kind in ("heading", "rule")):
            line.text = "".join(self._words).rstrip()
            unparsed = _UNPARSED_BOLD.match(line.text)
            if unparsed and not line.bold:
                line.bold = unparsed[1]
            if not line.links:
                line.links = [LinkSpan(at, at + len(url), url) for at, url in written_addresses(line.text)]
            self.lines.append(line)
        self._words, self._length, self._link, self._bold_from = [], 0, None, 0


class _HtmlText(HTMLParser):
    """The text that a browser would show for a block of raw HTML."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._unseen = False
        self._readings: list[str] = []
        self._in_reading = False

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        html = _RUBY_SEAM.sub("</rt>", html)
        if "<pre" in html:  # Some editors give each line its own `<code>`.
            html = _CODE_SEAM.sub("</code> <code", html)
        with suppress(AssertionError):  # How older Pythons refuse a malformed `<![`.
            # The last tag flushes the text. `close` would too, but is quadratic in tags that never end.
            parser.feed(MARKED_TEXT.sub(written_out, html) + "<br>")
        return "".join(parser._parts)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = tag in _UNSEEN_ELEMENTS
        self._in_reading = tag == "rt"
        if tag in _BREAKING_ELEMENTS or BLOCK_STYLE.search(dict(attrs).get("style") or ""):
            self._parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = self._in_reading = False
        if tag == "ruby" and self._readings:
            self._parts.append(f"({' '.join(self._readings)})")
            self._readings = []
        if tag in _BREAKING_ELEMENTS:
            self._parts.append(" ")

    def handle_data(self, data: str) -> None:
        if self._in_reading:
            self._readings.append(data)
        elif not self._unseen:
            self._parts.append(data)
