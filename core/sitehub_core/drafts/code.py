"""Finding the code in a draft's Markdown, and writing it so that every renderer takes it for code.

Code is the one place where a draft keeps `<script>` and `{{ }}`. Hexo and Typecho find code with patterns of their own,
and end a block where CommonMark does not. So any unusual block or span is rewritten in the form that all agree on.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import pyromark

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.content.markdown_events import PARSER_OPTIONS, CharOffsets, fence_for
from sitehub_core.content.parsed_markdown import admonitions_as_lists

# It hides `<` from the parser, since no HTML will be left. It is one byte too, so offsets do not move.
_LESS_THAN_MASK = "\x01"
_CODE_INDENT = 4

# A language, and perhaps a file's name, a title or the lines to highlight: `js`, `js title="a.js" {1,3}`.
_PLAIN_INFO = re.compile(
    r'[\w+#.:/-]*+(?: +(?:[\w+#.:/-]++|(?:title|linenums|hl_lines)="[\w ./-]*"|\[[\w ./-]+\])| *\{[\d,-]+\})*'
)
# With more than a language after it, a fence stops Hugo's build, and is no fence to MkDocs.
_LANGUAGE_ONLY = ("hugo", "mkdocs")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_NOT_QUOTE_MARK = re.compile(r"[^>]")
# What code must have before it matters whether a renderer takes it for code.
_ACTIVE = re.compile(r"[<{\[`~]|!!!|\$\$")


@dataclass(slots=True)
class Code:
    """A block or a span of code, with its delimiters."""

    start: int
    end: int
    text: str = ""
    is_block: bool = False
    info: str | None = None
    """What follows a block's opening fence. None for an indented block and for a span."""
    is_in_table: bool = False


@dataclass(slots=True)
class Parts:
    """Where a Markdown text has code, and where it has text that is no markup."""

    code: list[Code] = field(default_factory=list)
    literal_brackets: set[int] = field(default_factory=set)
    """The offset of each `[` and `]` that is text, and not the markup of a link."""
    links: list[range] = field(default_factory=list)
    table_cells: list[range] = field(default_factory=list)


def find_parts(markdown: str, renderer: str) -> Parts:
    """Parse Markdown as if it had no raw HTML, and return the places of its code, brackets, links and table cells."""
    parts = Parts()
    block = None
    # MkDocs takes the indented text under `!!! note` for prose.
    commonmark = admonitions_as_lists(markdown) if renderer == "mkdocs" else markdown
    for name, value, start, end in _events(commonmark):
        match name, value:
            case "Start", {"CodeBlock": kind}:
                info = None if kind == "Indented" else kind["Fenced"].replace(_LESS_THAN_MASK, "<")
                block = Code(start, end, is_block=True, info=info)
                parts.code.append(block)
            case "End", "CodeBlock":
                block = None
            case "Text", text if block:
                block.text += text.replace(_LESS_THAN_MASK, "<")
            case "Text", _:
                parts.literal_brackets.update(at for at in range(start, end) if markdown[at] in "[]")
            case "Code", text:
                is_in_table = bool(parts.table_cells) and start in parts.table_cells[-1]
                parts.code.append(
                    Code(start, end, text.replace(_LESS_THAN_MASK, "<"), is_in_table=is_in_table)
                )
            case "Start", {"Link": _} | {"Image": _} if not parts.links or start not in parts.links[-1]:
                parts.links.append(range(start, end))
            case "Start", "TableCell":
                parts.table_cells.append(range(start, end))
    return parts


def nesting_depth(markdown: str) -> int:
    """Return how many elements, such as quotes, lists and emphasis, are open at once at the deepest place."""
    steps = [{"Start": 1, "End": -1}.get(name, 0) for name, *_ in _events(markdown)]
    return max(accumulate(steps), default=0)


def _events(markdown: str) -> Iterator[tuple[str, Any, int, int]]:
    """Yield the name, the value and the character offsets of each parser event that has a value."""
    char_offset = CharOffsets(markdown)
    events: Any = pyromark.events_with_range(markdown.replace("<", _LESS_THAN_MASK), options=PARSER_OPTIONS)
    for event, span in events:
        if isinstance(event, dict):
            [(name, value)] = event.items()
            yield name, value, char_offset(span["start"]), char_offset(span["end"])


def with_plain_code(markdown: str, renderer: str = "") -> str:
    """Return Markdown in which each block of code is fenced and closed, and each span of code is on one line."""
    edits = []
    for code in find_parts(markdown, renderer).code:
        edit = _plain_block(markdown, code, renderer) if code.is_block else _plain_span(markdown, code)
        if edit:
            edits.append(edit)
    return apply_edits(markdown, edits)


def _plain_block(markdown: str, block: Code, renderer: str) -> Edit | None:
    """Return the edit that puts a block between two fences on lines of their own, or None if none is needed."""
    if block.info is None and not _ACTIVE.search(block.text):
        return None
    line_start = markdown.rfind("\n", 0, block.start) + 1
    before = markdown[line_start : block.start].expandtabs(_CODE_INDENT)
    if block.info is None:
        first_indent = _indent_within(markdown, block)
        before = before[: -(_CODE_INDENT + first_indent)]
    margin = _NOT_QUOTE_MARK.sub(" ", before)
    if margin.endswith(">"):  # A quote would take the first space of each line of code for its own.
        margin += " "

    written = markdown[block.start : block.end]
    fence = fence_for(block.text)
    if written.startswith("~~~") and block.info is not None and "~~~" not in block.text:
        fence = "~~~"
    lines = [fence + _plain_info(block.info or "", renderer), *block.text.split("\n")]
    if not lines[-1]:
        lines.pop()
    lines.append(fence)
    new_lines = [margin + line if line else margin.rstrip() for line in lines]
    has_list_marker = before.strip(" >")
    if has_list_marker:
        new_lines.insert(0, before.rstrip())
    line_end = "\n" if written.endswith("\n") else ""
    return Edit(line_start, block.end, "\n".join(new_lines) + line_end)


def _indent_within(markdown: str, block: Code) -> int:
    """Return how many spaces of an indented block's first line are code, and yet come before `block.start`."""
    written = markdown[block.start : block.end]
    return _count_leading_spaces(block.text) - _count_leading_spaces(written)


def _count_leading_spaces(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def _plain_info(info: str, renderer: str) -> str:
    """Return what may follow a fence. A renderer could turn anything more into attributes of the block's element."""
    if _PLAIN_INFO.fullmatch(info) and renderer not in _LANGUAGE_ONLY:
        return info
    language, *_ = _LANGUAGE.findall(info)
    return str(language)


def _plain_span(markdown: str, span: Code) -> Edit | None:
    """Return the edit that puts a span on one line, with the fewest backticks, or None if none is needed."""
    written = markdown[span.start : span.end]
    if "\n" not in written and not written.startswith("```"):
        return None
    run_lengths = {len(run) for run in re.findall("`+", span.text)}
    delimiter = "`"
    while len(delimiter) in run_lengths:
        delimiter += "`"
    text = span.text.replace("|", "\\|") if span.is_in_table else span.text
    needs_padding = text.strip() and (text[0] in "` " or text[-1] in "` ")
    if needs_padding:
        text = f" {text} "
    return Edit(span.start, span.end, delimiter + text + delimiter)
