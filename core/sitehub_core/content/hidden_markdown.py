"""Find the parts of a Markdown text that the rendered page does not show.

There are three kinds. A *locked container* is a `:::` block that needs a password or a login, such as `::: encrypt`. A
*note* is a link definition used as a comment, such as `[//]: # (text)`. The third kind is hidden HTML.
"""

import re
from collections.abc import Iterator

from sitehub_core.content.edits import Edit, merge_edits
from sitehub_core.content.hidden_html_in_markdown import hidden_html_edits, may_have_hidden_html
from sitehub_core.content.parsed_markdown import ParsedMarkdown
from sitehub_core.content.rules import KNOWN_TO_HIDE, Rules

# An indent, and the markers of any quotes and lists.
_LINE_PREFIX = r"(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+"
# `::: name …` opens a container, and a bare `:::` closes it.
_CONTAINER_FENCE = re.compile(
    rf"^(?P<prefix>{_LINE_PREFIX})(?P<colons>:{{3,}}+)[ \t]*+(?P<name>[\w-]++|\S*+).*\n?", re.M
)

# A note is a link definition used as a comment. It has a label that writers use for remarks, as in `[^_^]: text`, or it
# leads nowhere, as in `[todo]: # (text)`.
_NOTE_LOOKAHEAD = r"(?=\[(?://|#|comment|\^_\^)\]:|\[[^\[\]\n]++\]:[ \t]*+(?:#|<>)(?![^\s(\"']))"
_INDENTED_LINES = r"(?:\n(?: {2}|\t).*+)++"
_MULTILINE_TITLE = r"\((?:[^()\n]|\n(?!\n))*+\)|\"(?:[^\"\n]|\n(?!\n))*+\""
_NOTE = re.compile(
    rf"^{_LINE_PREFIX}{_NOTE_LOOKAHEAD}(?P<note>\[(?P<label>[^\[\]\n]++)\]:[ \t]*+(?:#|<>)?+[ \t]*+"
    rf"(?:{_INDENTED_LINES}|{_MULTILINE_TITLE})?.*+)",
    re.M | re.I,
)
# A quick test that every note passes.
_MAY_BE_NOTE = re.compile(r"\]:(?:[ \t]*+(?:#|<>)|(?<=[/#t^]\]:))", re.I)
_LINK_REFERENCE = re.compile(r"\[([^\[\]\n]++)\](?!:)")
_PARAGRAPH_BREAK = "\n\n"


def hidden_markdown_edits(markdown: str, rules: Rules) -> list[Edit]:
    """Return the edits that remove hidden text from Markdown. Code is left alone.

    Hidden text is containers such as `::: encrypt`, comments such as `[//]: # (text)`, and HTML that a browser does not
    show.
    """
    source = ParsedMarkdown(markdown)
    edits: list[Edit] = []
    if ":::" in markdown:
        locked_names = _locked_container_names(rules)
        if any(name in markdown for name in locked_names):
            edits.extend(_locked_container_edits(source, locked_names))
    if _MAY_BE_NOTE.search(markdown):
        edits.extend(_note_edits(source))
    if not rules.html_is_text and may_have_hidden_html(markdown):
        edits.extend(hidden_html_edits(source, rules))
    return [_include_blank_line(markdown, edit) for edit in merge_edits(edits)]


def may_have_hidden_markup(body: str) -> bool:
    """Return whether a body may have a `:::` container, a `[//]: #` comment or hidden HTML. Nothing is parsed."""
    return ":::" in body or bool(_MAY_BE_NOTE.search(body)) or may_have_hidden_html(body)


def _include_blank_line(markdown: str, edit: Edit) -> Edit:
    """If an edit removes a whole paragraph, return it extended to remove the following blank line too."""
    starts_paragraph = markdown.endswith(_PARAGRAPH_BREAK, 0, edit.start)
    ends_paragraph = markdown.startswith(_PARAGRAPH_BREAK, edit.end)
    if starts_paragraph and ends_paragraph:
        return edit._replace(end=edit.end + len(_PARAGRAPH_BREAK))
    return edit


def _locked_container_names(rules: Rules) -> set[str]:
    """Return the names of the `:::` containers whose text is hidden from a site's visitors, such as `encrypt`."""
    names = {"encrypt"}
    if rules.has_plugins:
        names |= KNOWN_TO_HIDE - rules.shown
        names |= rules.hidden
    return names


def _locked_container_edits(source: ParsedMarkdown, locked_names: set[str]) -> Iterator[Edit]:
    """Yield an edit that removes each container with one of the `locked_names`, such as `::: encrypt`.

    The `:::` lines are removed too, since the opening one may contain a password. A container that is never closed is
    removed up to the end of the text.
    """
    start = 0
    quote_depth = 0
    # The number of colons in the fence of the open locked container, and then of each open container inside it.
    open_widths: list[int] = []
    # Inline code need not be blanked out: a fence ends a paragraph, so no inline code reaches over one.
    for fence in _CONTAINER_FENCE.finditer(source.outside_code_blocks):
        width = len(fence["colons"])
        if not open_widths:
            if fence["name"] in locked_names:
                start = fence.start()
                quote_depth = fence["prefix"].count(">")
                open_widths = [width]
            continue
        if fence["prefix"].count(">") > quote_depth:  # A fence in a deeper quote closes nothing outside it.
            continue
        if fence["name"]:
            open_widths.append(width)
        elif width >= open_widths[-1]:
            innermost_width = open_widths.pop()
            # A fence as wide as the locked container's closes it, even if narrower ones inside were left open.
            if open_widths and innermost_width < open_widths[0] <= width:
                open_widths.clear()
            if not open_widths:
                yield Edit(start, fence.end(), "")
    if open_widths:
        yield Edit(start, len(source.text), "")


def _note_edits(source: ParsedMarkdown) -> Iterator[Edit]:
    """Yield edits that remove link definitions used as comments, such as `[//]: # (text)`, unless a link uses them."""
    used_labels = {label.casefold() for label in _LINK_REFERENCE.findall(source.prose)}
    for note in _NOTE.finditer(source.prose):
        if note["label"].casefold() not in used_labels:
            yield Edit(*note.span("note"), "")
