"""What a Markdown source holds and its page does not show: comments, notes, hidden elements, locked containers."""

import re
from collections.abc import Iterator

from sitehub_core.content.edits import Edit, merged
from sitehub_core.content.hidden_html import HtmlScanner, may_have_hidden_html
from sitehub_core.content.markdown_source import MarkdownSource
from sitehub_core.content.rules import KNOWN_TO_HIDE, Rules

_LINE_OPENING = r"(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+"
_FENCE = re.compile(
    rf"^(?P<indent>{_LINE_OPENING})(?P<colons>:{{3,}}+)[ \t]*+(?P<name>[\w-]++|\S*+).*\n?", re.M
)
# A note is a link's definition that leads nowhere, or that has one of the labels which writers use for remarks.
_NOTE_LABEL = r"(?=\[(?://|#|comment|\^_\^)\]:|\[[^\[\]\n]++\]:[ \t]*+(?:#|<>)(?![^\s(\"']))"
_INDENTED_LINES = r"(?:\n(?: {2}|\t).*+)++"
_WRAPPED_TITLE = r"\((?:[^()\n]|\n(?!\n))*+\)|\"(?:[^\"\n]|\n(?!\n))*+\""
_NOTE = re.compile(
    rf"^{_LINE_OPENING}{_NOTE_LABEL}(?P<note>\[(?P<label>[^\[\]\n]++)\]:[ \t]*+(?:#|<>)?+[ \t]*+"
    rf"(?:{_INDENTED_LINES}|{_WRAPPED_TITLE})?.*+)",
    re.M | re.I,
)
_NOTE_SIGN = re.compile(r"\]:(?:[ \t]*+(?:#|<>)|(?<=[/#t^]\]:))", re.I)
_REFERENCE = re.compile(r"\[([^\[\]\n]++)\](?!:)")


def unseen_edits(markdown: str, rules: Rules) -> list[Edit]:
    """The edits that take out what no visitor sees. Code is left alone."""
    source = MarkdownSource(markdown)
    edits: list[Edit] = []
    if ":::" in markdown:
        locked = _locked_names(rules)
        if any(name in markdown for name in locked):
            edits += _locked_containers(source, locked)
    if _NOTE_SIGN.search(markdown):
        edits += _notes(source)
    if not rules.html_is_text and may_have_hidden_html(markdown):
        edits += HtmlScanner(source, rules).edits()
    return [_without_gap(markdown, edit) for edit in merged(edits)]


def may_have_unseen(body: str) -> bool:
    """A quick test, for a body of any format, that spares most of them a parse."""
    return ":::" in body or bool(_NOTE_SIGN.search(body)) or may_have_hidden_html(body)


def _without_gap(markdown: str, edit: Edit) -> Edit:
    """A paragraph that goes takes the blank line after it along."""
    if markdown.endswith("\n\n", 0, edit.start) and markdown.startswith("\n\n", edit.end):
        return edit._replace(end=edit.end + 2)
    return edit


def _locked_names(rules: Rules) -> frozenset[str]:
    of_plugins = (KNOWN_TO_HIDE - rules.shown) | rules.hidden if rules.has_plugins else frozenset()
    return of_plugins | {"encrypt"}


def _locked_containers(source: MarkdownSource, names: frozenset[str]) -> Iterator[Edit]:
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


def _notes(source: MarkdownSource) -> Iterator[Edit]:
    """Each `[//]: # (note)` and its like, unless a link uses it."""
    used = {label.casefold() for label in _REFERENCE.findall(source.prose)}
    for note in _NOTE.finditer(source.prose):
        if note["label"].casefold() not in used:
            yield Edit(*note.span("note"), "")
