"""Decide what is shown of a body. Every kind of site passes its text through `visible_text`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from sitehub_core.content.edits import Edit, apply_edits, merge_edits, shift_sections
from sitehub_core.content.formats import BodyFormat, Converter, converter_for
from sitehub_core.content.hidden_markdown import hidden_markdown_edits, may_have_hidden_markup
from sitehub_core.content.placeholders import PLACEHOLDER, WITHHELD_MARK
from sitehub_core.content.rewriting import make_quotable
from sitehub_core.content.rules import Rules
from sitehub_core.content.shortcodes import Redactions, TagKey, closed_tag_keys, find_redactions
from sitehub_core.content.summary_leaks import quotes_hidden_text
from sitehub_core.model.items import Item, Skipped, Withheld
from sitehub_core.model.settings import is_web_address

_Loaded = TypeVar("_Loaded", Item, Item | Skipped | None)

_MAX_PASSES = 5
"""The limit on passes that remove shortcodes. If the last pass still finds some, the whole body is withheld."""
# One or more marks in a row. The group matches if a `(`, `[` or `:` comes next.
_WITHHELD_MARKS = re.compile(rf"{WITHHELD_MARK}(?:\s*+{WITHHELD_MARK})*+(?P<link_syntax>(?=[(\[:]))?")


@dataclass(frozen=True, slots=True)
class VisibleText:
    """The part of a body that a visitor may read, as Markdown, with a record of what was taken out."""

    markdown: str
    withheld: Sequence[Withheld] = ()
    """One record for each shortcode, WordPress block or pair of comments that was replaced by the placeholder."""
    edits: Sequence[Edit] = ()
    """The edits that turn the body into `markdown`.

    They are valid only if the body was Markdown, `rules.has_plugins` was False and `page_url` was None.
    """
    secrets: Sequence[str] = ()
    """The texts inside the withheld shortcodes. They are kept to check that no summary leaks them. Never serve them."""


@dataclass(frozen=True, slots=True)
class _RedactedSource:
    """A body without its hidden parts, still in its own format. The other fields are as in `VisibleText`."""

    text: str
    withheld: list[Withheld]
    edits: list[Edit]
    secrets: list[str]


def visible_text(
    body: str,
    body_format: BodyFormat,
    rules: Rules,
    page_url: str | None = None,
    *,
    excerpt_of: str = "",
) -> VisibleText:
    """Convert a stored body to the Markdown that a visitor of its site could read. Call it off the event loop.

    `page_url` is the URL of the page that shows the body, and relative links are resolved against it. Pass "" if it is
    unknown: the other edits of `make_quotable` are still made. Pass None to skip `make_quotable`, if the caller
    resolves the links itself.

    If `body` is a summary, pass the full body as `excerpt_of`. A summary that is cut off inside a hidden part is
    withheld from there to its end. A summary that repeats hidden text without the tags gives an empty result.
    """
    converter = converter_for(body, body_format)
    closed_later = closed_tag_keys(excerpt_of) if rules.has_plugins else frozenset()
    source = _remove_hidden_parts(converter.unwrap(body), converter, rules, closed_later)

    base_url = page_url if page_url and is_web_address(page_url) else ""
    markdown = converter.to_markdown(source.text, base_url)
    markdown = _WITHHELD_MARKS.sub(_placeholder_for, markdown)
    if page_url is not None:
        markdown = make_quotable(markdown, base_url)
        if source.text != body:  # The removed parts may have left blank lines at either end.
            markdown = markdown.lstrip("\n").rstrip()

    may_leak = markdown and (closed_later or may_have_hidden_markup(excerpt_of))
    if may_leak and _summary_leaks(markdown, excerpt_of, body_format, rules):
        markdown = ""
    return VisibleText(markdown, source.withheld, source.edits, source.secrets)


def screen_item(item: _Loaded) -> _Loaded:
    """Remove hidden Markdown from an item's title, summary, content and headings, unless its source has done so.

    This is a safety net for third-party plugins that add a kind of site. Anything but an `Item` is returned unchanged.
    """
    if not isinstance(item, Item) or item.is_screened:
        return item
    content = visible_text(item.content, "markdown", Rules())
    summary = visible_text(item.summary, "markdown", Rules(), excerpt_of=item.content)
    sections = item.sections
    if sections:
        shifted = shift_sections(sections, content.edits)
        sections = tuple(replace(section, heading=_visible_title(section.heading)) for section in shifted)
    return replace(
        item,
        title=_visible_title(item.title),
        content=content.markdown,
        summary=summary.markdown,
        sections=sections,
        is_screened=True,
    )


def _remove_hidden_parts(
    text: str, converter: Converter, rules: Rules, closed_later: frozenset[TagKey]
) -> _RedactedSource:
    """Remove hidden shortcodes and hidden Markdown from the author's text, repeating until no shortcode is left.

    One pass is not enough, because a removal can change how the rest is parsed. If it takes away a code fence, tags
    that were inside code become real tags.
    """
    withheld: list[Withheld] = []
    secrets: list[str] = []
    edits: list[Edit] = []
    shortcode_rules = rules
    for _ in range(_MAX_PASSES):
        redactions = Redactions()
        if rules.has_plugins:
            redactions = find_redactions(text, shortcode_rules, converter.code_spans, closed_later)
        withheld.extend(redactions.withheld)
        for secret in merge_edits(redactions.secrets):
            secrets.append(text[secret.start : secret.end])

        markdown_edits = hidden_markdown_edits(text, rules) if converter.is_markdown else []
        edits = merge_edits([*redactions.edits, *markdown_edits])
        text = apply_edits(text, edits)
        if not redactions.edits:
            return _RedactedSource(text, withheld, edits, secrets)
        # If there was a preview, it is all that is left now, and its tags are gone.
        shortcode_rules = replace(rules, preview="")
    return _RedactedSource(WITHHELD_MARK, withheld, edits, secrets)


def _summary_leaks(summary: str, body: str, body_format: BodyFormat, rules: Rules) -> bool:
    """Return whether a summary contains text that occurs only in the hidden parts of the full body."""
    visible = visible_text(body, body_format, rules)
    if visible.markdown == body:
        return False
    return quotes_hidden_text(summary, body, visible.markdown, visible.secrets)


def _visible_title(title: str) -> str:
    """Remove hidden Markdown from a title or heading.

    If nothing would be left, as with the title `<!-- -->`, the markup is the title's topic, and the title is kept.
    """
    return visible_text(title, "markdown", Rules()).markdown.strip() or title


def _placeholder_for(marks: re.Match[str]) -> str:
    """Return the placeholder, plus a space if a `(`, `[` or `:` follows, which would turn it into a Markdown link."""
    if marks["link_syntax"] is None:
        return PLACEHOLDER
    return f"{PLACEHOLDER} "
