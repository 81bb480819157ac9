"""What a Markdown source holds and its page does not show: comments, notes, hidden elements, locked containers."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from html import unescape

from sitehub_core.content.edits import Edit, edited, merged
from sitehub_core.content.events import CharOffsets, events, excess, with_mentions_masked
from sitehub_core.content.inline import BLOCK_ELEMENTS, VOID_ELEMENTS, is_hidden
from sitehub_core.content.rules import KNOWN_TO_HIDE, Rules

_MAY_HIDE = re.compile(r"hidden|display", re.I)
_ATTRIBUTES = r"""(?:[^<>"']|"[^"<]*+"|'[^'<]*+'|["'])*+"""
_MARKUP = re.compile(
    rf"(?<!\\)<(?:(?P<comment>!--)|(?P<closes>/)?(?P<element>[A-Za-z][\w-]*+)(?P<attributes>{_ATTRIBUTES})>)"
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s"'=/]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|\S*+))?""")
_INVISIBLE_STYLE = re.compile(r"(?<![\w-])visibility\s*:\s*hidden", re.I)
_INCLUDE = re.compile(r"<!--\s*+@include:[^\n]{1,510}?-->")
_BLANK_LINE = re.compile(r"\n[ \t>]*+\n")
_SCRIPTS = ("script", "style")
_LONGEST_INDENT = 40

_LINE_OPENING = r"(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+"
_FENCE = re.compile(
    rf"^(?P<indent>{_LINE_OPENING})(?P<colons>:{{3,}}+)[ \t]*+(?P<name>[\w-]++|\S*+).*\n?", re.M
)
# A link's definition that leads nowhere, or that has one of the labels which writers use for remarks.
_NOTE = re.compile(
    rf"^{_LINE_OPENING}(?P<note>\[(?:(?://|#|comment|\^_\^)\]:|(?P<label>[^\[\]\n]++)\]:[ \t]*+(?:#|<>)(?![^\s(\"']))"
    r"(?:[ \t\n]?+[^\n(\"']*+(?:\([^()]*+\)|\"[^\"]*+\"|'[^']*+'))?.*+(?:\n(?: {2}|\t).*+)*+)",
    re.M | re.I,
)
_NOTE_SIGN = re.compile(r"\]:(?:[ \t]*+(?:#|<>)|(?<=[/#t^]\]:))", re.I)
_REFERENCE = re.compile(r"\[([^\[\]\n]++)\](?!:)")


def unseen_edits(markdown: str, rules: Rules) -> list[Edit]:
    """The edits that take out what no visitor sees. Code is left alone."""
    source = _Source(markdown)
    edits: list[Edit] = []
    if ":::" in markdown and any(name in markdown for name in _locked_names(rules)):
        edits += _locked_containers(source, _locked_names(rules))
    if _NOTE_SIGN.search(markdown):
        edits += _notes(source)
    if not rules.html_is_text and _has_unseen_markup(markdown):
        edits += _HtmlScanner(source, rules).edits()
    return [_without_gap(markdown, edit) for edit in merged(edits)]


def may_have_unseen(body: str) -> bool:
    """A quick test, for a body of any format, that spares most of them a parse."""
    return ":::" in body or bool(_NOTE_SIGN.search(body)) or _has_unseen_markup(body)


def _has_unseen_markup(body: str) -> bool:
    for markup in _MARKUP.finditer(body):
        if markup["comment"] or markup["element"].lower() in _SCRIPTS or _hides(markup["attributes"]):
            return True
    return False


def _without_gap(markdown: str, edit: Edit) -> Edit:
    """A paragraph that goes takes the blank line after it along."""
    if markdown.endswith("\n\n", 0, edit.start) and markdown.startswith("\n\n", edit.end):
        return edit._replace(end=edit.end + 2)
    return edit


class _Source:
    """A text, and where its code and its blocks of HTML are. In one too slow to parse, nothing is code."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def prose(self) -> str:
        """The text with its code blanked out."""
        return self._blanked("Code", "CodeBlock")

    @cached_property
    def outside_code_blocks(self) -> str:
        return self._blanked("CodeBlock")

    def is_in_html_block(self, offset: int) -> bool:
        blocks = self._html_blocks
        earlier = bisect_right(blocks, offset, key=lambda block: block[0])
        return earlier > 0 and offset < blocks[earlier - 1][1]

    @cached_property
    def _html_blocks(self) -> list[tuple[int, int]]:
        if excess(self.text):
            return [(0, len(self.text))]
        return [(start, end) for kind, start, end in self._spans if kind == "HtmlBlock"]

    @cached_property
    def _spans(self) -> list[tuple[str, int, int]]:
        if excess(self.text):
            return []
        chars = CharOffsets(self.text)
        spans = []
        for name, tag, _, start, end in events(self.text):
            if name == "Code" or (name == "Start" and tag in ("CodeBlock", "HtmlBlock")):
                spans.append((tag or name, chars(start), chars(end)))
        return spans

    def _blanked(self, *kinds: str) -> str:
        edits = []
        for kind, start, end in self._spans:
            if kind in kinds:
                lines = self.text[start:end].split("\n")
                edits.append(Edit(start, end, "\n".join("`" * len(line) for line in lines)))
        return edited(self.text, edits)


def _locked_names(rules: Rules) -> frozenset[str]:
    of_plugins = (KNOWN_TO_HIDE - rules.shown) | rules.hidden if rules.has_plugins else frozenset()
    return of_plugins | {"encrypt"}


def _locked_containers(source: _Source, names: frozenset[str]) -> Iterator[Edit]:
    """Each container such as `::: encrypt`, whose first line may hold its password. An open one runs to the end."""
    start = 0
    quotes = 0
    widths: list[int] = []
    # A fence ends a paragraph, so no code span reaches over one.
    for fence in _FENCE.finditer(source.outside_code_blocks):
        width = len(fence["colons"])
        if not widths:
            if fence["name"] in names:
                start = fence.start()
                quotes = fence["indent"].count(">")
                widths = [width]
            continue
        if fence["indent"].count(">") > quotes:  # One in a deeper quote closes nothing outside that.
            continue
        if fence["name"]:
            widths.append(width)
        elif width >= widths[-1]:
            closed = widths.pop()
            if widths and closed < widths[0] <= width:  # The inner ones were left open.
                widths.clear()
            if not widths:
                yield Edit(start, fence.end(), "")
    if widths:
        yield Edit(start, len(source.text), "")


def _notes(source: _Source) -> Iterator[Edit]:
    """Each `[//]: # (note)` and its like, unless a link uses it."""
    used = {label.casefold() for label in _REFERENCE.findall(source.prose)}
    for note in _NOTE.finditer(source.prose):
        if (note["label"] or "").casefold() not in used:
            yield Edit(*note.span("note"), "")


class _HtmlScanner:
    """Finds comments, scripts and hidden elements in one pass, as a browser would."""

    def __init__(self, source: _Source, rules: Rules) -> None:
        self._source = source
        self._rules = rules
        self._prose = with_mentions_masked(source.prose)
        self._found: dict[
            str, int
        ] = {}  # Where each closing mark was last found, so no text is searched twice.
        self._depths: Counter[str] = Counter()
        self._hidden: dict[tuple[str, int], re.Match[str]] = {}  # Open hidden elements, by name and depth.

    def edits(self) -> Iterator[Edit]:
        at = 0
        while markup := _MARKUP.search(self._prose, at):
            at = markup.end()
            if markup["comment"]:
                end = self._comment_end(markup)
            elif self._is_script(markup):
                end = self._end_of(f"</{markup['element']}>", at)
            else:
                yield from self._element(markup)
                continue
            if end:
                at = end
                yield Edit(markup.start(), end, "")
        yield from self._unclosed_elements()

    def _comment_end(self, opening: re.Match[str]) -> int:
        """Where the comment ends, or 0 if it is no comment to remove."""
        text = self._source.text
        if self._rules.has_includes and _INCLUDE.match(text, opening.start()):
            return 0
        end = self._end_of("-->", opening.start() + 2)
        if self._source.is_in_html_block(opening.start()):
            return end or len(text)
        # One that opens in a sentence ends in that paragraph, or it is just text.
        paragraph_end = self._end_of("\n\n", opening.end()) or len(text)
        return end if end <= paragraph_end else 0

    def _is_script(self, tag: re.Match[str]) -> bool:
        """Whether a script or a style opens a line. In a sentence, it is only mentioned."""
        if self._rules.scripts_are_text or tag["closes"] or tag["element"].lower() not in _SCRIPTS:
            return False
        before = self._prose[max(tag.start() - _LONGEST_INDENT, 0) : tag.start()].rpartition("\n")[2]
        return not before.strip() and "math/tex" not in tag["attributes"]

    def _end_of(self, mark: str, start: int) -> int:
        """The offset after the next such mark, or 0 if there is none."""
        if 0 <= self._found.get(mark, 0) <= start:
            self._found[mark] = self._source.text.find(mark, start)
        found = self._found[mark]
        return found + len(mark) if found >= 0 else 0

    def _element(self, tag: re.Match[str]) -> Iterator[Edit]:
        name = tag["element"].lower()
        if tag["closes"]:
            if opening := self._hidden.pop((name, self._depths[name]), None):
                yield Edit(opening.start(), tag.end(), "")
            self._depths[name] -= 1
            return
        is_component = tag["attributes"].endswith("/") and name not in BLOCK_ELEMENTS
        if name in VOID_ELEMENTS or is_component:
            if _hides(tag["attributes"]):
                yield Edit(*tag.span(), "")
            return
        self._depths[name] += 1
        if _hides(tag["attributes"]):
            self._hidden[name, self._depths[name]] = tag

    def _unclosed_elements(self) -> Iterator[Edit]:
        """A block that is never closed hides the rest of the page, and any other element its paragraph."""
        end = 0
        for tag in sorted(self._hidden.values(), key=lambda each: each.start()):
            if tag.start() < end and tag["element"].lower() not in BLOCK_ELEMENTS:
                continue
            is_in_a_sentence = not self._source.is_in_html_block(tag.start())
            ends_early = is_in_a_sentence and tag["element"].lower() not in BLOCK_ELEMENTS
            gap = _BLANK_LINE.search(self._prose, tag.end()) if ends_early else None
            end = gap.start() if gap else len(self._prose)
            yield Edit(tag.start(), end, "")


def _hides(written: str) -> bool:
    """Whether a tag's attributes hide its element. Markdown has no script that would undo `visibility`."""
    if not _MAY_HIDE.search(written):
        return False
    attributes: dict[str, str | None] = {}
    for found in _ATTRIBUTE.finditer(written):
        attributes.setdefault(found["name"].lower(), unescape((found["value"] or "").strip("\"'")))
    return is_hidden(attributes) or bool(_INVISIBLE_STYLE.search(attributes.get("style") or ""))
