"""Parse Markdown into events with pyromark, and guard against the input that it would misread or be slow on."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import pyromark

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.text.addresses import written_addresses

Event = tuple[str, str, Any, int, int]
"""A parser event: `(name, tag, value, start, end)`, such as `("Start", "Heading", {"level": "H2", …}, 0, 9)`.

`tag` is empty unless `name` is `Start` or `End`. `start` and `end` count UTF-8 bytes: see `CharOffsets`. It is a plain
tuple for speed, since building an index makes millions of events.
"""

# Past either of these limits, the parser can take minutes.
_MAX_NESTING = 100
_MAX_MARKUP_CHARS = 1_000_000
_MARKUP_CHARACTERS = "[<>*`|&\\"
_TOO_DEEP = re.compile(rf"^(?: *+(?:>|[-+*] |\d{{1,9}}[.)] )){{{_MAX_NESTING + 1}}}(?=.*\w)", re.M)

PARSER_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_FOOTNOTES
)

# A mask hides a character from the parser. Each is one byte, like the character, so offsets do not move.
_LESS_THAN_MASK = "\x01"
_STAR_MASK = "\x02"

# A start tag in quotes is part of a script's string, and a tag beside a backtick is code. Neither is matched.
_SCRIPT_OR_STYLE_TAG = re.compile(
    r"""<(?i:(?<!["'`]<)(?P<opens>script|style)(?=[\s>])|/(?P<closes>script|style)\s*+>(?!`))"""
)
# What may stand before a block on its line: an indent, and the markers of quotes and lists.
_LINE_PREFIX = re.compile(r"[ \t>*+\-.)0-9]*")
_MAX_LINE_PREFIX_CHARS = 40
# TeX within one paragraph: `$$a*b$$` or `$a*b$`.
_FORMULA = re.compile(r"\$\$(?:[^$\n`]|\n(?!\n))++\$\$|\$(?=\S)[^$\n`]++(?<=\S)\$(?![\w{(])")
_SINGLE_STAR = re.compile(r"(?<![*\\\n])\*(?!\*)")
_MIN_FENCE_LENGTH = 3
_EMPHASIS_MARK_LENGTHS = {"Emphasis": 1, "Strong": 2}


class VerbatimSpan(NamedTuple):
    """A range of characters that the parser reports as `Code` (inline), `CodeBlock` or `HtmlBlock`."""

    kind: str
    start: int
    end: int


def too_complex_reason(markdown: str) -> str:
    """Return a message that says why a Markdown text would take minutes to parse, or "" if it would not."""
    if sum(map(markdown.count, _MARKUP_CHARACTERS)) > _MAX_MARKUP_CHARS:
        return f"it has over {_MAX_MARKUP_CHARS:,} characters of markup; split it"
    if _TOO_DEEP.search(markdown):
        return f"its quotes or lists are nested over {_MAX_NESTING} deep; flatten them"
    return ""


def parse_events(source: str) -> Iterator[Event]:
    """Parse Markdown, and yield each event's name, tag, value, and start and end in UTF-8 bytes."""
    masked = _mask(source)
    is_masked = masked != source
    addresses = _Addresses(source)

    # pyromark gives a bare name, such as "SoftBreak", or a dict of one name and its value. Tags are nested likewise.
    raw_events: Any = pyromark.events_with_range(masked, options=PARSER_OPTIONS)
    value: Any
    for event, span in raw_events:
        if isinstance(event, str):
            name = event
            value = None
        else:
            [(name, value)] = event.items()

        tag = ""
        if name in ("Start", "End"):
            if isinstance(value, str):
                tag = value
            else:
                [(tag, value)] = value.items()
        elif is_masked and isinstance(value, str):
            value = value.replace(_LESS_THAN_MASK, "<").replace(_STAR_MASK, "*")

        if tag in _EMPHASIS_MARK_LENGTHS and addresses.cover(span["start"]):
            yield addresses.mark_as_text(name, tag, span["start"], span["end"])
        else:
            yield name, tag, value, span["start"], span["end"]


def starts_code(name: str, tag: str) -> bool:
    """Return whether a parser event is inline code or the start of a code block.

    In both cases the event's start and end offsets cover all of the code.
    """
    return name == "Code" or (name == "Start" and tag == "CodeBlock")


@lru_cache(maxsize=2)  # Several steps of one page's conversion ask about the same text.
def verbatim_spans(source: str) -> Sequence[VerbatimSpan]:
    """Return where a Markdown text has inline code, blocks of code and blocks of HTML, in order."""
    char_offset = CharOffsets(source)
    raw_events: Any = pyromark.events_with_range(_mask(source), options=PARSER_OPTIONS)
    spans = []
    for event, span in raw_events:
        if isinstance(event, str):
            continue
        tag = event.get("Start", "")
        if "Code" in event:
            kind = "Code"
        elif tag == "HtmlBlock":
            kind = "HtmlBlock"
        elif "CodeBlock" in tag:
            kind = "CodeBlock"
        else:
            continue
        spans.append(VerbatimSpan(kind, char_offset(span["start"]), char_offset(span["end"])))
    return spans


def _mask(source: str) -> str:
    """Hide from the parser the characters that it would misread: unclosed scripts, and the stars of formulas."""
    masked = mask_unclosed_scripts(source)
    if "$" in masked:
        masked = _FORMULA.sub(_mask_stars, masked)
    return masked


class CharOffsets:
    """Converts UTF-8 byte offsets in one text to character offsets. It is fast if they come roughly in order."""

    def __init__(self, source: str) -> None:
        self._data = source.encode()
        self._last_byte = 0
        self._last_char = 0

    def __call__(self, byte: int) -> int:
        if byte >= self._last_byte:
            self._last_char += len(self._data[self._last_byte : byte].decode())
        else:
            self._last_char -= len(self._data[byte : self._last_byte].decode())
        self._last_byte = byte
        return self._last_char


class _Addresses:
    """The URLs in a Markdown text. CommonMark takes the `__init__` of a bare URL for emphasis, but no author does."""

    def __init__(self, source: str) -> None:
        self._source = source

    def cover(self, byte: int) -> bool:
        """Return whether the character at a byte offset is part of a URL."""
        if not self._spans:
            return False
        offset = self._char_offset(byte)
        spans_before = bisect_right(self._spans, offset, key=lambda span: span.start)
        return spans_before > 0 and offset in self._spans[spans_before - 1]

    def mark_as_text(self, name: str, tag: str, start: int, end: int) -> Event:
        """Turn the `Start` or `End` event of emphasis into a `Text` event for its `_` or `*` characters."""
        mark = self._source[self._char_offset(start)] * _EMPHASIS_MARK_LENGTHS[tag]
        if name == "Start":
            return "Text", "", mark, start, start + len(mark)
        return "Text", "", mark, end - len(mark), end

    @cached_property
    def _char_offset(self) -> CharOffsets:
        return CharOffsets(self._source)

    @cached_property
    def _spans(self) -> list[range]:
        # In a table, a `|` ends the cell and the URL with it.
        addresses = written_addresses(self._source.replace("|", " "))
        return [range(start, start + len(address)) for start, address in addresses]


def mask_unclosed_scripts(source: str) -> str:
    """Replace the `<` of each unclosed `<script>` or `<style>` at the start of a line with a stand-in character.

    The author is only writing about such a tag, but the Markdown parser would take all the text after it for a script.
    """
    unclosed_starts: list[int] = []
    open_starts: dict[str, int] = {}
    for tag in _SCRIPT_OR_STYLE_TAG.finditer(source):
        if tag["closes"]:
            open_starts.pop(tag["closes"].lower(), None)
            continue
        name = tag["opens"].lower()
        if name in open_starts:
            unclosed_starts.append(open_starts[name])
        open_starts[name] = tag.start()
    unclosed_starts.extend(open_starts.values())

    edits = []
    for start in sorted(unclosed_starts):
        if _LINE_PREFIX.fullmatch(line_prefix(source, start)):
            edits.append(Edit(start, start + 1, _LESS_THAN_MASK))
    return apply_edits(source, edits)


def line_prefix(text: str, offset: int) -> str:
    """Return the text between the start of a line and an offset in it, limited to the last 40 characters."""
    start = max(offset - _MAX_LINE_PREFIX_CHARS, 0)
    return text[start:offset].rpartition("\n")[2]


def blank_out_code(source: str) -> str:
    """Return Markdown with all of its code overwritten by backticks. Offsets and line breaks do not change."""
    code = [span for span in verbatim_spans(source) if span.kind != "HtmlBlock"]
    return apply_edits(source, [blanking_edit(source, span.start, span.end) for span in code])


def blanking_edit(source: str, start: int, end: int) -> Edit:
    """Return the edit that overwrites a range of a text with backticks, and keeps its line breaks."""
    lines = source[start:end].split("\n")
    return Edit(start, end, "\n".join("`" * len(line) for line in lines))


def fence_for(code: str) -> str:
    """Return a Markdown fence for some code: at least three backticks, and more than any run of them in the code."""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(longest_run + 1, _MIN_FENCE_LENGTH)


def _mask_stars(formula: re.Match[str]) -> str:
    """Replace each single `*` in a TeX formula with a stand-in, so that the parser does not take it for emphasis."""
    return _SINGLE_STAR.sub(_STAR_MASK, formula[0])
