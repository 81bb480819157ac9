"""The formats that bodies are stored in. Each has a converter, which finds its code and turns it into Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sitehub_core.content.bbcode import (
    bbcode_code_spans,
    bbcode_source,
    bbcode_to_markdown,
    html_bbcode_to_markdown,
    raw_bbcode_to_markdown,
)
from sitehub_core.content.code_spans import CodeSpan, code_shortcodes_to_pre, html_code_spans
from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.content.flarum import flarum_source
from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.html_detection import is_html
from sitehub_core.content.markdown_events import CharOffsets, parse_events, starts_code, too_complex_reason
from sitehub_core.content.rewriting import add_heading_spaces

BodyFormat = Literal["auto", "markdown", "html", "page", "bbcode", "html_bbcode", "raw_bbcode", "flarum"]
"""The format that a body is stored in. `auto` chooses between `markdown` and `html` for each body.

`html` is HTML as a post editor stores it, possibly with shortcodes. `page` is HTML as a web server sends it.

The BBCode formats differ in what is interpreted: `bbcode` interprets only BBCode, `html_bbcode` both BBCode and HTML,
and `raw_bbcode` neither. Whatever is not interpreted is plain text.
"""

_TYPECHO_MARKDOWN_PREFIX = "<!--markdown-->"


def _unchanged(body: str) -> str:
    return body


@dataclass(frozen=True, slots=True)
class Converter:
    """The functions that turn one body format into Markdown.

    `unwrap` runs first. Hidden text is then removed, with the help of `code_spans`, and `to_markdown` runs last.
    """

    code_spans: Callable[[str], list[CodeSpan]]
    """Finds the code in the author's text."""
    to_markdown: Callable[[str, str], str]
    """Converts the author's text, given the URL of its page.

    It must preserve every `WITHHELD_MARK`, the character that marks where hidden text was removed.
    """
    unwrap: Callable[[str], str] = _unchanged
    """Extracts the author's text from the stored body, for a format that wraps it, as Flarum does in XML."""
    is_markdown: bool = False
    """Whether the author's text is Markdown.

    If so, its HTML comments and hidden elements need a separate step, because `to_markdown` does not remove them.
    """


def converter_for(body: str, body_format: BodyFormat) -> Converter:
    """Choose the converter for a body.

    The Typecho blog engine starts a Markdown body with `<!--markdown-->`. That prefix overrides `body_format`, unless
    the format is a forum's (BBCode or Flarum).
    """
    if body_format in _FORUM_CONVERTERS:
        return _FORUM_CONVERTERS[body_format]
    if body.startswith(_TYPECHO_MARKDOWN_PREFIX):
        return _TYPECHO_CONVERTER
    if body_format == "auto":
        body_format = "html" if is_html(code_shortcodes_to_pre(body)) else "markdown"
    return _CONVERTERS[body_format]


def _stored_html_to_markdown(html: str, page_url: str) -> str:
    return html_to_markdown(code_shortcodes_to_pre(html), page_url)


def _page_to_markdown(html: str, page_url: str) -> str:
    return html_to_markdown(html, page_url, is_page=True)


def _keep_markdown(markdown: str, page_url: str) -> str:
    return markdown


def _markdown_and_html_code_spans(markdown: str) -> list[CodeSpan]:
    """Find Markdown's own code, plus any `<pre>`, `<code>` or code shortcode. Return [] if too complex to parse."""
    if too_complex_reason(markdown):
        return []
    spans = _markdown_code_spans(markdown)
    # Markdown's code is blanked first, since a `<pre>` that it only mentions opens nothing.
    blanks = [Edit(span.start, span.end, " " * (span.end - span.start)) for span in spans]
    return spans + html_code_spans(apply_edits(markdown, blanks))


def _markdown_code_spans(markdown: str) -> list[CodeSpan]:
    """Find inline code and fenced or indented code blocks. Return [] if the text is too complex to parse."""
    if too_complex_reason(markdown):
        return []
    char_offset = CharOffsets(markdown)
    spans = []
    for name, tag, value, start, end in parse_events(markdown):
        if starts_code(name, tag):
            is_indented = name == "Start" and value == "Indented"
            spans.append(CodeSpan(char_offset(start), char_offset(end), is_certain=not is_indented))
    return spans


def _typecho_source(body: str) -> str:
    return body.removeprefix(_TYPECHO_MARKDOWN_PREFIX)


def _typecho_to_markdown(source: str, page_url: str) -> str:
    return add_heading_spaces(source.strip())


_TYPECHO_CONVERTER = Converter(
    _markdown_and_html_code_spans, _typecho_to_markdown, _typecho_source, is_markdown=True
)
_CONVERTERS: dict[BodyFormat, Converter] = {
    "markdown": Converter(_markdown_and_html_code_spans, _keep_markdown, is_markdown=True),
    "html": Converter(html_code_spans, _stored_html_to_markdown),
    "page": Converter(html_code_spans, _page_to_markdown),
}
_FORUM_CONVERTERS: dict[BodyFormat, Converter] = {
    "bbcode": Converter(bbcode_code_spans, bbcode_to_markdown, bbcode_source),
    "html_bbcode": Converter(bbcode_code_spans, html_bbcode_to_markdown, bbcode_source),
    "raw_bbcode": Converter(bbcode_code_spans, raw_bbcode_to_markdown, bbcode_source),
    "flarum": Converter(_markdown_code_spans, _keep_markdown, flarum_source, is_markdown=True),
}
