"""Conversion of an article's HTML to Markdown, with the headings' own ids as the anchors of its sections.

Markdown has no place for a heading's id. So each heading is tagged with a private-use character, which survives the
conversion and tells which id belongs to which line.
"""

import re
from dataclasses import replace
from html import escape
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_core.content.markdown_blocks import heading_sections, read_blocks
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Section
from sitehub_web.dom import HEADINGS, TABLES_OF_CONTENTS, attribute, heading_text, remove_matches
from sitehub_web.reading.pagers import remove_pagers

_BOILERPLATE = (
    f"nav, {TABLES_OF_CONTENTS}, .secedit, .mw-editsection, .sr-only, .md-content__button, .md-source-file,"
    " .md-feedback, .post-copyright, .reward-container, .sharedaddy, .post-tags, .post-meta, .post-nav"
)
"""The elements that themes put inside the content's container, but that are not part of the article."""
_MAJOR_HEADING_TAG = re.compile(r"(</?)h[12]\b")
_FIRST_MARKER = 0xF0000
_MAX_MARKERS = 60_000
_MARKER = re.compile(f"[{chr(_FIRST_MARKER)}-{chr(_FIRST_MARKER + _MAX_MARKERS)}]")


class _Heading(NamedTuple):
    """What the Markdown cannot say of a heading."""

    anchor: str = ""
    role: Literal["heading", "label"] = "heading"


class Converter:
    """Collects the content of an article's or a thread's pages, and converts it to one Markdown text.

    The elements that it is given are changed on the way.
    """

    def __init__(self) -> None:
        self._headings: list[_Heading] = []
        self._pages: list[tuple[str, list[str]]] = []
        """The base URL of each page, and the pieces of HTML that were added from it."""

    def start_page(self, base_url: str) -> None:
        """Begin the next page, whose links are resolved against `base_url`."""
        self._pages.append((base_url, []))

    def add_content(self, container: LexborNode) -> None:
        """Add an element that holds the page's article, or a part of it."""
        _remove_boilerplate(container)
        remove_pagers(container)
        self._add_html(f"<div>{self._marked_html(container)}</div>")

    def add_post(self, label: str, anchor: str, body: LexborNode) -> None:
        """Add a thread's post under a heading. The post's own headings are put below that one."""
        _restore_code_blocks(body)
        marker = self._new_marker(_Heading(anchor, "label"))
        html = _MAJOR_HEADING_TAG.sub(r"\1h3", self._marked_html(body))
        if body.tag == "pre":
            html = f"<pre>{html}</pre>"
        self._add_html(f"<h2>{escape(label)}{marker}</h2><div>{html}</div>")

    def finish(self) -> tuple[str, tuple[Section, ...]]:
        """Return the Markdown and its sections."""
        texts = []
        for base_url, pieces in self._pages:
            texts.append(visible_text("".join(pieces), "page", Rules(), base_url).markdown)
        markdown, headings_by_line_start = self._remove_markers("\n\n".join(filter(None, texts)))

        sections = []
        for section in heading_sections(read_blocks(markdown)):
            line_start = markdown.rfind("\n", 0, section.start) + 1
            heading = headings_by_line_start.get(line_start, _Heading())
            sections.append(replace(section, anchor=heading.anchor, role=heading.role))
        return markdown, tuple(sections)

    def _add_html(self, html: str) -> None:
        _, pieces = self._pages[-1]
        pieces.append(html)

    def _marked_html(self, container: LexborNode) -> str:
        """Return an element's inner HTML, with a marker at the end of each heading."""
        for heading in container.css(HEADINGS):
            if heading_text(heading):
                heading.insert_child(self._new_marker(_Heading(_heading_anchor(heading))))
        return container.inner_html or ""

    def _new_marker(self, heading: _Heading) -> str:
        """Note a heading, and return the character by which it can be found again in the Markdown."""
        if len(self._headings) == _MAX_MARKERS:
            return ""
        if len(self._pages) > 1:  # The item's URL is that of its first page, which lacks the anchor.
            heading = heading._replace(anchor="")
        self._headings.append(heading)
        return chr(_FIRST_MARKER + len(self._headings) - 1)

    def _remove_markers(self, marked_markdown: str) -> tuple[str, dict[int, _Heading]]:
        """Return the Markdown without its markers, and the heading of each marked line by the line's offset."""
        lines = []
        headings_by_line_start = {}
        line_start = 0
        for line in marked_markdown.split("\n"):
            marker = _MARKER.search(line)
            if marker:
                position = ord(marker[0]) - _FIRST_MARKER
                if position < len(self._headings):  # The page's own text may use such a character too.
                    headings_by_line_start[line_start] = self._headings[position]
                line = _MARKER.sub("", line).rstrip()
            lines.append(line)
            line_start += len(line) + 1
        return "\n".join(lines), headings_by_line_start


def _restore_code_blocks(body: LexborNode) -> None:
    """Turn the code that a forum shows as a numbered list of lines into `<pre>`."""
    for block in body.css("div[class*=code]:has(ol):not(:has(pre))"):
        lines = [line.text().replace("\xa0", " ").strip("\r\n") for line in block.css("li")]
        code = block.parser.create_node("pre")
        code.insert_child("\n".join(lines))
        block.insert_before(code)
        block.decompose(recursive=False)


def _remove_boilerplate(container: LexborNode) -> None:
    """Remove menus and buttons from the element that holds an article.

    If that element is `<body>`, `<main>` or `<article>`, also remove its header, footer and asides.
    """
    remove_matches(container, _BOILERPLATE)
    if container.tag not in ("body", "main", "article"):
        return
    for child in list(container.iter()):
        holds_title = container.tag != "body" and child.css_first("h1")
        is_page_frame = child.tag in ("header", "footer", "aside") and not holds_title
        if is_page_frame:
            child.decompose(recursive=False)


def _heading_anchor(heading: LexborNode) -> str:
    """Return the id by which a link can point at a heading, or "" if there is none."""
    inner = heading.css_first("[id]:not([id=''])") or heading.css_first("a[name]")
    anchor = attribute(heading, "id") or attribute(inner, "id") or attribute(inner, "name")
    if anchor:
        return anchor
    # Sphinx and pandoc put the id on the section that the heading opens.
    parent = heading.parent
    if not parent:
        return ""
    is_section = parent.tag == "section" or "section" in attribute(parent, "class").split()
    first_heading = parent.css_first(HEADINGS)
    opens_parent = first_heading is not None and first_heading.mem_id == heading.mem_id
    if is_section and opens_parent:
        return attribute(parent, "id")
    return ""
