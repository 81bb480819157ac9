"""The Markdown parser's events, and what is refused or masked before the parser sees it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from sitehub_core.content.edits import Edit, edited

MAX_NESTING = 100
MAX_MARKS = 1_000_000

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_OPTIONS |= pyromark.Options.ENABLE_TASKLISTS | pyromark.Options.ENABLE_FOOTNOTES
_TOO_DEEP = re.compile(rf"^(?: *+(?:>|[-+*] |\d{{1,9}}[.)] )){{{MAX_NESTING + 1}}}(?=.*\w)", re.M)
_MARKS = "[<>*`|&\\"
_STAND_IN = "\x01"  # For `<`. It is as long, so offsets stay as they are.
# In quotes, a tag is part of a script's string; between backticks, it is code.
_HIDING_TAG = re.compile(r"""<(?i:(?<!["'`]<)(script|style)(?=[\s>])|/(script|style)\s*+>(?!`))""")
_STAR_STAND_IN = "\x02"
_FORMULA = re.compile(r"\$\$(?:[^$\n`]|\n(?!\n))++\$\$|\$(?=\S)[^$\n`]++(?<=\S)\$(?![\w{(])")
_LONE_STAR = re.compile(r"(?<![*\\\n])\*(?!\*)")
_LINE_OPENING = re.compile(r"[ \t>*+\-.)0-9]*")
_MOST_INDENT = 40
_FENCE = re.compile(r"^ {0,8}:{3,}+ *+(?P<name>[\w#-]*+)(?P<title>.*)$", re.M)


def excess(markdown: str) -> str:
    """Why the text would take minutes to parse, or nothing."""
    if sum(map(markdown.count, _MARKS)) > MAX_MARKS:
        return f"it has over {MAX_MARKS:,} characters of markup; split it"
    if _TOO_DEEP.search(markdown):
        return f"its quotes or lists are nested over {MAX_NESTING} deep; flatten them"
    return ""


def events(source: str) -> Iterator[tuple[str, str, Any, int, int]]:
    """Each event's name, tag (if it is a Start or an End), value, and range in UTF-8 bytes."""
    masked = with_mentions_masked(source)
    if "$" in masked:  # In a formula, `*` is no emphasis.
        masked = _FORMULA.sub(lambda formula: _LONE_STAR.sub(_STAR_STAND_IN, formula[0]), masked)
    is_masked = masked != source
    parsed: Any = pyromark.events_with_range(masked, options=_OPTIONS)
    value: Any
    for event, span in parsed:
        name, tag, value = event, "", None
        if not isinstance(event, str):
            [(name, value)] = event.items()
        if name in ("Start", "End"):
            tag = value
            if not isinstance(value, str):
                [(tag, value)] = value.items()
        elif is_masked and isinstance(value, str):
            value = value.replace(_STAND_IN, "<").replace(_STAR_STAND_IN, "*")
        yield name, tag, value, span["start"], span["end"]


class CharOffsets:
    """Turns byte offsets into character offsets, cheaply when they come roughly in order."""

    def __init__(self, source: str) -> None:
        self._data = source.encode()
        self._byte = self._char = 0

    def __call__(self, byte: int) -> int:
        if byte >= self._byte:
            self._char += len(self._data[self._byte : byte].decode())
        else:
            self._char -= len(self._data[byte : self._byte].decode())
        self._byte = byte
        return self._char


def with_mentions_masked(source: str) -> str:
    """Masks a `<script>` or `<style>` that starts a line and is never closed: it would hide what follows."""
    unclosed: list[int] = []
    last_opened: dict[str, int] = {}
    for tag in _HIDING_TAG.finditer(source):
        opened = last_opened.pop((tag[1] or tag[2]).lower(), None)
        if tag[1]:
            unclosed += [] if opened is None else [opened]
            last_opened[tag[1].lower()] = tag.start()
    edits = []
    for start in sorted([*unclosed, *last_opened.values()]):
        if _LINE_OPENING.fullmatch(source[max(start - _MOST_INDENT, 0) : start].rpartition("\n")[2]):
            edits.append(Edit(start, start + 1, _STAND_IN))
    return edited(source, edits)


def outside_code(source: str) -> str:
    """The source with its code blanked out, so that offsets and line breaks stay as they are."""
    chars, edits = CharOffsets(source), []
    for name, tag, _, start, end in events(source):
        if name == "Code" or (name == "Start" and tag == "CodeBlock"):
            edits.append(blanking(source, chars(start), chars(end)))
    return edited(source, edits)


def blanking(source: str, start: int, end: int) -> Edit:
    """The edit that overwrites a piece of code with backticks, and keeps its line breaks."""
    lines = source[start:end].split("\n")
    return Edit(start, end, "\n".join("`" * len(line) for line in lines))


def fence_for(code: str) -> str:
    """A fence that no run of backticks in the code can close."""
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(longest + 1, 3)


class Fence(NamedTuple):
    """A `:::` line that opens or closes a VuePress container, which CommonMark takes for text."""

    start: int
    title: str
    container: int
    """Which outermost container the text after it is in, from 1; 0 for none."""


def without_fences(source: str) -> tuple[str, list[Fence]]:
    """The source with spaces for each fence, so that offsets stay as they are, and the fences."""
    if ":::" not in source:
        return source, []
    fences: list[Fence] = []
    edits, depth, count = [], 0, 0
    for fence in _FENCE.finditer(outside_code(source)):
        count += not depth
        depth = depth + 1 if fence["name"] else max(depth - 1, 0)
        title = source[fence.start("title") : fence.end()].strip()
        fences.append(Fence(fence.start(), title, count if depth else 0))
        edits.append(Edit(*fence.span(), " " * len(fence[0])))
    return edited(source, edits), fences
