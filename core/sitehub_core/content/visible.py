"""The one place that decides what is shown. Every kind of site passes its text through `visible_text`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import unescape
from typing import TypeVar

from sitehub_core.content.edits import Edit, edited, merged
from sitehub_core.content.formats import BodyFormat, reader_for
from sitehub_core.content.inline import PLACEHOLDER, WITHHELD_MARK
from sitehub_core.content.rewriting import quotable, shifted
from sitehub_core.content.rules import Rules
from sitehub_core.content.shortcodes import ShortcodeJudge, Verdict, closed_names
from sitehub_core.content.unseen import may_have_unseen, unseen_edits
from sitehub_core.model.items import Item, Skipped, Withheld
from sitehub_core.model.settings import is_web_address

_Read = TypeVar("_Read", Item, Item | Skipped | None)

_MOST_PASSES = 5
_MARKS = re.compile(rf"{WITHHELD_MARK}(?:\s*+{WITHHELD_MARK})*+(?P<link_syntax>(?=[(\[:]))?")
_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_NOT_LETTERS = re.compile(r"[\W_]++")
# In UTF-8 bytes: twelve letters, or four Chinese characters.
_QUOTED_RUN = 12
_SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class VisibleText:
    """What a visitor sees of a body."""

    markdown: str
    withheld: Sequence[Withheld] = ()
    """One for each shortcode, block or pair of comments that gave way to the placeholder."""
    edits: Sequence[Edit] = ()
    """For Markdown with no plugins and no `page_url`: the edits that turn the body into `markdown`."""
    secrets: Sequence[str] = ()
    """The texts that were taken out. They are kept to compare a summary with, and must never be served."""


def visible_text(
    body: str,
    body_format: BodyFormat,
    rules: Rules,
    page_url: str | None = None,
    *,
    excerpt_of: str = "",
) -> VisibleText:
    """Turn a body into the Markdown that a visitor of its site could read. It blocks.

    `page_url` is the address of the page that shows the body, or empty if that is not known. The result is then fit
    to quote, with whole links. With None, the caller sees to the links, and Markdown stays as it was written.

    `excerpt_of` is the body that this one summarises. A summary may be cut off inside a hidden part, or repeat one
    without its tags.
    """
    reader = reader_for(body, body_format)
    text = reader.unwrap(body)
    closed_later = closed_names(excerpt_of) if rules.has_plugins else frozenset()
    withheld: list[Withheld] = []
    secrets: list[str] = []
    edits: list[Edit] = []
    judged_by = rules
    # What is left after one pass may read differently: a fence that made code of later tags may be gone.
    for _ in range(_MOST_PASSES):
        verdict = Verdict()
        if rules.has_plugins:
            verdict = ShortcodeJudge(text, judged_by, reader.code_spans).verdict(closed_later)
        unseen = unseen_edits(text, rules) if reader.is_markdown else []
        withheld += verdict.withheld
        secrets += [text[secret.start : secret.end] for secret in merged(verdict.secrets)]
        edits = merged([*verdict.edits, *unseen])
        text = edited(text, edits)
        if not verdict.edits:
            break
        judged_by = replace(rules, preview="")  # Only the preview is left, and its tags are gone.
    else:
        text = WITHHELD_MARK
    base_url = page_url if page_url and is_web_address(page_url) else ""
    markdown = _MARKS.sub(_placeholder, reader.to_markdown(text, base_url))
    if page_url is not None:
        markdown = quotable(markdown, base_url)
        if text != body:  # What went may leave blank lines at the ends.
            markdown = markdown.lstrip("\n").rstrip()
    may_quote = markdown and (closed_later or may_have_unseen(excerpt_of))
    if may_quote and _quotes_hidden_text(markdown, excerpt_of, body_format, rules):
        markdown = ""
    return VisibleText(markdown, withheld, edits, secrets)


def screened(item: _Read) -> _Read:
    """Pass an item through `visible_text`, unless its kind has. This covers kinds from other packages."""
    if not isinstance(item, Item) or item.is_screened:
        return item
    content = visible_text(item.content, "markdown", Rules())
    summary = visible_text(item.summary, "markdown", Rules(), excerpt_of=item.content)
    sections = item.sections
    if sections:
        kept = shifted(sections, content.edits)
        sections = tuple(replace(section, heading=_visible_line(section.heading)) for section in kept)
    return replace(
        item,
        title=_visible_line(item.title),
        content=content.markdown,
        summary=summary.markdown,
        sections=sections,
        is_screened=True,
    )


def _visible_line(line: str) -> str:
    """A title or a heading. One that would vanish whole is about the markup, and stays."""
    return visible_text(line, "markdown", Rules()).markdown.strip() or line


def _placeholder(marks: re.Match[str]) -> str:
    """A space keeps a bracket or a colon that follows from making a link of it."""
    return PLACEHOLDER if marks["link_syntax"] is None else f"{PLACEHOLDER} "


def _quotes_hidden_text(summary: str, body: str, body_format: BodyFormat, rules: Rules) -> bool:
    """Whether the summary holds text that the body has only in its hidden parts."""
    said = _letters(summary.replace(PLACEHOLDER, ""))
    visible = visible_text(body, body_format, rules)
    if visible.markdown == body:
        return False
    public = _letters(visible.markdown)
    # A secret too short for a run, or one that the summary's end cuts that short.
    openings = {_letters(secret)[: _QUOTED_RUN - 1] for secret in visible.secrets}
    quoted = {opening for opening in openings if opening in said}
    for size in range(_SHORTEST_SECRET, _QUOTED_RUN):
        ending = said[-size:]
        if any(opening.startswith(ending) for opening in openings):
            quoted.add(ending)
    if any(len(each) >= _SHORTEST_SECRET and each not in public for each in quoted):
        return True
    copied = set(_runs(said)).intersection(_runs(_letters(body)))
    if copied:
        copied.difference_update(_runs(public))
    return bool(copied)


def _letters(text: str) -> bytes:
    return _NOT_LETTERS.sub("", unescape(_HTML_TAG.sub("", text))).casefold().encode()


def _runs(letters: bytes) -> Iterable[bytes]:
    return (letters[start : start + _QUOTED_RUN] for start in range(len(letters) - _QUOTED_RUN + 1))
