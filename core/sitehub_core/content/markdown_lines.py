"""Split Markdown into the lines that a person sees, each with its links, bold text and nesting.

Other modules use these lines to work out headings' anchors, and to split a changelog into releases or a newsletter into
its entries.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from html import unescape
from typing import Any, Literal, NamedTuple

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.content.markdown_events import CharOffsets, blank_out_code, parse_events
from sitehub_core.content.markdown_inline import WORD_BREAKING_ELEMENTS, InlineMarkup, element_name
from sitehub_core.text.addresses import written_addresses

LineKind = Literal["heading", "text", "item", "row", "rule"]

_LINE_KINDS: dict[str, LineKind] = {
    "Heading": "heading",
    "Paragraph": "text",
    "Item": "item",
    "TableRow": "row",
}
_SKIPPED_TAGS = frozenset({"CodeBlock", "HtmlBlock", "Image", "TableHead", "FootnoteDefinition"})
"""The Markdown elements, as the parser names them, whose content is left out of the lines."""

# `::: tip Title` opens a container, and a bare `:::` closes it.
_CONTAINER_FENCE = re.compile(r"^ {0,8}:{3,}+ *+(?P<name>[\w#-]*+)(?P<title>.*)$", re.M)
_LINK_START_TAG = re.compile(r"""<a\s[^>]*?href=["'](?P<url>[^"']+)""", re.I)
_ENTITY = re.compile(r"&#?\w{1,40};")
# Bold text that CommonMark does not recognise, as when it ends in Chinese punctuation: `**注意：**正文`.
_UNPARSED_BOLD = re.compile(r"\*\*(.{1,300}?)\*\*")


class LinkSpan(NamedTuple):
    """A link's URL, and where the link's words start and end in the text of its line."""

    start: int
    end: int
    url: str


class TextRun(NamedTuple):
    """A stretch of a heading's text that is all prose or all inline code. Anchors are computed from these."""

    text: str
    is_code: bool
    entity: str
    """The HTML entity that the text was written as, such as `&amp;`. Empty if it was written plainly."""


@dataclass
class Line:
    """One line of a Markdown heading, paragraph, list item or table row, as plain text with its links and nesting."""

    start: int
    """The offset of the line in the Markdown, in characters."""
    kind: LineKind
    """What the line is part of. In a list item, only the first line has the kind `item`, and the rest are `text`."""
    level: int = 0
    """A heading's level. For any other line, how many lists it is in."""
    opens_block: bool = True
    quoted: bool = False
    """Whether the line is in a block quote."""
    text: str = ""
    links: list[LinkSpan] = field(default_factory=list)
    bold: str = ""
    """The first bold text in the line."""
    runs: list[TextRun] = field(default_factory=list)
    anchor: str = ""
    container: int = 0
    """Which top-level `:::` container the line is in, counting from 1 in the text, or 0 for none.

    The title on a container's opening line counts as inside the container.
    """


class _ContainerFence(NamedTuple):
    """A `:::` line that opens or closes a VuePress container. CommonMark takes such a line for text."""

    start: int
    end: int
    title: str
    container: int
    """Which top-level container the text after this line is in, counting from 1 in the text, or 0 for none."""


class _OpenLink(NamedTuple):
    """A link whose words are still being read. `start` is an offset in the text of its line."""

    start: int
    url: str


def read_lines(source: str) -> list[Line]:
    """Return each line of a Markdown text that has words, and each horizontal rule.

    Code blocks, images, table headers, footnotes and blocks of HTML are left out.
    """
    fences = _find_container_fences(source)
    # Spaces take the place of each fence, so that offsets do not move.
    blanks = [Edit(fence.start, fence.end, " " * (fence.end - fence.start)) for fence in fences]
    lines = _LineReader(apply_edits(source, blanks)).read()

    for fence in fences:
        if not fence.title:
            continue
        title_lines = _LineReader(fence.title).read()
        if title_lines and title_lines[0].text:
            lines.append(replace(title_lines[0], start=fence.start, kind="text", level=0))

    fence_starts = [fence.start for fence in fences]
    for line in lines:
        fences_before = bisect_right(fence_starts, line.start)
        if fences_before:
            line.container = fences[fences_before - 1].container
    return sorted(lines, key=lambda line: line.start)


def tidy_line(text: str) -> str:
    """Prepare some of a line's text for display: collapse its white space, and remove the `**` around bold text."""
    return " ".join(_UNPARSED_BOLD.sub(r"\1", text).split())


def _find_container_fences(source: str) -> list[_ContainerFence]:
    if ":::" not in source:
        return []
    fences = []
    depth = 0
    outermost = 0
    for match in _CONTAINER_FENCE.finditer(blank_out_code(source)):
        if depth == 0:
            outermost += 1
        if match["name"]:
            depth += 1
        elif depth > 0:
            depth -= 1
        title = source[match.start("title") : match.end()].strip()
        container = outermost if depth else 0
        fences.append(_ContainerFence(match.start(), match.end(), title, container))
    return fences


class _LineReader:
    """Collects the lines of one Markdown text from the parser's events, whose offsets count bytes."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._char_offset = CharOffsets(source)
        self._inline = InlineMarkup(source, self._char_offset)
        self._lines: list[Line] = []

        # What the current event is inside of.
        self._list_depth = 0
        self._quote_depth = 0
        self._skipped_depth = 0
        self._heading_level = 0

        # The line that is being read.
        self._line: Line | None = None
        self._parts: list[str] = []
        self._length = 0
        self._link: _OpenLink | None = None
        self._first_bold_part = 0

        # The start of the latest source line, and how far the source has been searched for newlines, in characters.
        self._source_line_start = 0
        self._searched_until = 0

    def read(self) -> list[Line]:
        """Parse the text and return its lines."""
        for name, tag, value, start, end in parse_events(self._source):
            if self._skipped_depth:
                self._on_skipped_event(name, tag, value, start)
            elif name in ("Text", "Code", "Html"):
                self._on_text(value, start, is_code=name == "Code")
            elif tag == "Strikethrough":
                self._ensure_line(start)
                self._write(self._inline.strikethrough_tildes(start, end, opens=name == "Start"))
            elif name == "Start":
                self._on_start(tag, value, start)
            elif name == "End":
                self._on_end(tag)
            elif name in ("SoftBreak", "HardBreak"):
                self._on_line_break(start)
            elif name == "InlineHtml":
                self._on_inline_html(value, start)
            elif name == "Rule":
                self._open_line("rule", start)
                self._close_line()
        self._close_line()
        return self._lines

    def _on_skipped_event(self, name: str, tag: str, value: Any, start: int) -> None:
        """Handle an event inside a skipped element, such as an image: only track which elements are open."""
        if name == "Start" and tag in _SKIPPED_TAGS:
            self._skipped_depth += 1
        elif name == "End" and tag in _SKIPPED_TAGS:
            self._skipped_depth -= 1
        elif name == "InlineHtml" and not self._inline.is_type_parameter(value):
            self._inline.symbols_for_tag(value, element_name(value), start)

    def _on_start(self, tag: str, value: Any, start: int) -> None:
        if tag in _SKIPPED_TAGS:
            if tag == "FootnoteDefinition":  # Sites show footnotes under a rule.
                self._open_line("rule", start)
            self._skipped_depth += 1
        elif tag == "List":
            self._list_depth += 1
        elif tag == "BlockQuote":
            self._quote_depth += 1
        elif tag == "Heading":
            self._heading_level = int(value["level"].removeprefix("H"))
            self._open_line("heading", start)
        elif tag == "Paragraph":
            is_first_in_item = self._line is not None and self._line.kind == "item" and not self._parts
            if not is_first_in_item:
                self._open_line("text", start)
        elif tag in _LINE_KINDS:
            self._open_line(_LINE_KINDS[tag], start)
        elif tag == "Link":
            self._ensure_line(start)
            self._link = _OpenLink(self._length, value["dest_url"])
        elif tag == "Strong":
            self._ensure_line(start)
            self._first_bold_part = len(self._parts)

    def _on_end(self, tag: str) -> None:
        if tag == "List":
            self._list_depth -= 1
        elif tag == "BlockQuote":
            self._quote_depth -= 1
        elif tag in _LINE_KINDS:
            self._heading_level = 0
            self._close_line()
        elif tag == "TableCell":
            self._write(" ")
        elif tag == "Link":
            self._close_link()
        elif tag == "Strong" and self._line and not self._line.bold:
            self._line.bold = "".join(self._parts[self._first_bold_part :]).strip()

    def _on_text(self, text: str, start: int, *, is_code: bool) -> None:
        line = self._ensure_line(start)
        if line.kind == "heading":
            entity = _ENTITY.match(self._source, self._char_offset(start))
            if entity and unescape(entity[0]) == text:
                line.runs.append(TextRun(text, is_code, entity[0]))
            else:
                line.runs.append(TextRun(text, is_code, entity=""))
        self._write(text.replace("\n", " "))

    def _on_line_break(self, start: int) -> None:
        """End the line, unless the break is inside a link or a heading, each of which stays on one line."""
        if self._link or self._heading_level:
            self._on_text("\n", start, is_code=False)
        else:
            self._close_line()

    def _on_inline_html(self, html: str, start: int) -> None:
        self._ensure_line(start)
        element = element_name(html)
        if self._inline.is_type_parameter(html):
            self._write(html)
        elif element in WORD_BREAKING_ELEMENTS:
            self._write(" ")
        elif link := _LINK_START_TAG.match(html):
            self._link = _OpenLink(self._length, unescape(link["url"]))
        elif html.lower() == "</a>":
            self._close_link()
        else:
            self._write(self._inline.symbols_for_tag(html, element, start) or "")

    def _write(self, text: str) -> None:
        """Append text to the current line, without its leading white space if the line is still empty."""
        if not self._parts:
            text = text.lstrip()
        if text:
            self._parts.append(text)
            self._length += len(text)

    def _close_link(self) -> None:
        link = self._link
        self._link = None
        if link and self._line and self._length > link.start:
            self._line.links.append(LinkSpan(link.start, self._length, link.url))

    def _ensure_line(self, byte: int) -> Line:
        """Return the current line, first opening a new one if a line break has just closed the previous one."""
        return self._line or self._open_line("text", byte, opens_block=False)

    def _open_line(self, kind: LineKind, byte: int, *, opens_block: bool = True) -> Line:
        self._close_line()
        offset = self._char_offset(byte)
        # Searching only the part that is new keeps the time linear, even on one long line of nested lists.
        newline = self._source.rfind("\n", self._searched_until, offset)
        if newline >= 0:
            self._source_line_start = newline + 1
        self._searched_until = offset

        level = self._heading_level if kind == "heading" else self._list_depth
        self._line = Line(self._source_line_start, kind, level, opens_block, quoted=self._quote_depth > 0)
        return self._line

    def _close_line(self) -> None:
        line = self._line
        if line and (self._parts or line.kind in ("heading", "rule")):
            line.text = "".join(self._parts).rstrip()
            unparsed_bold = _UNPARSED_BOLD.match(line.text)
            if unparsed_bold and not line.bold:
                line.bold = unparsed_bold[1]
            if not line.links:
                for start, url in written_addresses(line.text):
                    line.links.append(LinkSpan(start, start + len(url), url))
            self._lines.append(line)

        self._line = None
        self._parts = []
        self._length = 0
        self._link = None
        self._first_bold_part = 0
