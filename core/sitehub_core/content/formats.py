"""The formats that bodies are stored in: where each has its code, and how it becomes Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sitehub_core.content.bbcode import (
    bbcode_code,
    bbcode_source,
    bbcode_to_markdown,
    html_bbcode_to_markdown,
    raw_bbcode_to_markdown,
)
from sitehub_core.content.edits import Edit, edited
from sitehub_core.content.events import CharOffsets, events, excess
from sitehub_core.content.flarum import flarum_source
from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.html_detection import is_html
from sitehub_core.content.listings import CodeSpan, listing_spans, with_code_blocks
from sitehub_core.content.rewriting import with_spaced_headings

BodyFormat = Literal["auto", "markdown", "html", "page", "bbcode", "html_bbcode", "raw_bbcode", "flarum"]
"""`html` is a body as an editor stores it, with any shortcodes. `page` is HTML as a server sends it.

In `bbcode` HTML is text, in `html_bbcode` both are markup, and in `raw_bbcode` neither is.
"""

_TYPECHO_MARKDOWN = "<!--markdown-->"


def _as_stored(body: str) -> str:
    return body


@dataclass(frozen=True, slots=True)
class Reader:
    """Reads one format. Hidden text is taken out between `unwrap` and `to_markdown`."""

    code_spans: Callable[[str], list[CodeSpan]]
    """Finds the code in the author's text."""
    to_markdown: Callable[[str, str], str]
    """Takes the author's text and the page's address. It must keep `WITHHELD_MARK`."""
    unwrap: Callable[[str], str] = _as_stored
    """Gives the author's text, for a format that stores it inside something else."""
    is_markdown: bool = False
    """Whether the author's text is Markdown, in which comments and hidden elements would survive `to_markdown`."""


def reader_for(body: str, body_format: BodyFormat) -> Reader:
    """Choose the reader. A body that names its own format, as Typecho's do, is taken at its word."""
    if body_format in _FORUM_READERS:
        return _FORUM_READERS[body_format]
    if body.startswith(_TYPECHO_MARKDOWN):
        return _TYPECHO
    if body_format == "auto":
        body_format = "html" if is_html(with_code_blocks(body)) else "markdown"
    return _READERS[body_format]


def _html_code(html: str) -> list[CodeSpan]:
    return list(listing_spans(html))


def _html_to_markdown(html: str, page_url: str) -> str:
    return html_to_markdown(with_code_blocks(html), page_url)


def _as_written(markdown: str, page_url: str) -> str:
    return markdown


def _markdown_code(markdown: str) -> list[CodeSpan]:
    """Find Markdown's own code, and that of the HTML in it. Nothing is code in a text too slow to parse."""
    if excess(markdown):
        return []
    spans = _marked_code(markdown)
    # A `<pre>` that Markdown's own code only mentions opens nothing.
    prose = edited(markdown, [Edit(span.start, span.end, " " * (span.end - span.start)) for span in spans])
    return [*spans, *listing_spans(prose)]


def _marked_code(markdown: str) -> list[CodeSpan]:
    """Find the code that backticks, a fence or an indent marks."""
    if excess(markdown):
        return []
    chars = CharOffsets(markdown)
    spans = []
    for name, tag, value, start, end in events(markdown):
        if name == "Code" or (name == "Start" and tag == "CodeBlock"):
            is_indented = name == "Start" and value == "Indented"
            spans.append(CodeSpan(chars(start), chars(end), is_certain=not is_indented))
    return spans


def _typecho_source(body: str) -> str:
    return body.removeprefix(_TYPECHO_MARKDOWN)


def _typecho_to_markdown(source: str, page_url: str) -> str:
    return with_spaced_headings(source.strip())


_TYPECHO = Reader(_markdown_code, _typecho_to_markdown, _typecho_source, is_markdown=True)
_READERS: dict[BodyFormat, Reader] = {
    "markdown": Reader(_markdown_code, _as_written, is_markdown=True),
    "html": Reader(_html_code, _html_to_markdown),
    "page": Reader(_html_code, html_to_markdown),
}
_FORUM_READERS: dict[BodyFormat, Reader] = {
    "bbcode": Reader(bbcode_code, bbcode_to_markdown, bbcode_source),
    "html_bbcode": Reader(bbcode_code, html_bbcode_to_markdown, bbcode_source),
    "raw_bbcode": Reader(bbcode_code, raw_bbcode_to_markdown, bbcode_source),
    "flarum": Reader(_marked_code, _as_written, flarum_source, is_markdown=True),
}
