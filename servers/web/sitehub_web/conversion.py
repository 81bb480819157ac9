"""Conversion of an article's HTML to Markdown, with the headings' own ids as the anchors of its sections.

Markdown has no place for a heading's id. So each heading is tagged with a private-use character, which survives the
conversion and tells which id belongs to which line.
"""

import re
from dataclasses import replace

from selectolax.lexbor import LexborNode

from sitehub_core.content.markdown_blocks import heading_sections, read_blocks
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Section
from sitehub_web.dom import attribute, remove_matches, text_of
from sitehub_web.layout import is_comment_section

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_PERMALINKS = ".header-anchor, .headerlink, .hash-link, .anchor, .anchorjs-link"
_BOILERPLATE = (
    "nav, .toc, #toc, #TableOfContents, .table-of-contents, .sr-only, .md-content__button, .md-source-file,"
    " .md-feedback, .post-copyright, .reward-container, .sharedaddy, .post-tags, .post-meta, .post-nav"
)
"""The elements that themes put inside the content's container, but that are not part of the article."""
_FIRST_MARKER = 0xF0000
_MAX_MARKERS = 60_000
_MARKER = re.compile(f"[{chr(_FIRST_MARKER)}-{chr(_FIRST_MARKER + _MAX_MARKERS)}]")


def convert_to_markdown(containers: list[LexborNode], url: str) -> tuple[str, tuple[Section, ...]]:
    """Return the Markdown and the sections of an article, given the elements that contain it.

    Links are resolved against `url`. The elements are changed on the way.
    """
    anchors: list[str] = []
    for container in containers:
        _remove_boilerplate(container)
        _mark_headings(container, anchors)
    html = "".join(f"<div>{container.inner_html}</div>" for container in containers)
    marked_markdown = visible_text(html, "page", Rules(), url).markdown
    markdown, anchors_by_line_start = _remove_markers(marked_markdown, anchors)

    sections = []
    for section in heading_sections(read_blocks(markdown)):
        line_start = markdown.rfind("\n", 0, section.start) + 1
        sections.append(replace(section, anchor=anchors_by_line_start.get(line_start, "")))
    return markdown, tuple(sections)


def heading_text(heading: LexborNode) -> str:
    """Return a heading's text without the sign of its permalink, such as `#` or `¶`."""
    text = text_of(heading)
    for link in heading.css(_PERMALINKS):
        sign = text_of(link)
        if len(sign) == 1:
            text = text.removeprefix(sign).removesuffix(sign)
    return text.strip()


def _remove_boilerplate(container: LexborNode) -> None:
    """Remove menus and buttons from the element that holds an article.

    If that element is `<body>`, `<main>` or `<article>`, also remove its header, footer, asides and readers' comments.
    """
    remove_matches(container, _BOILERPLATE)
    if container.tag not in ("body", "main", "article"):
        return
    for child in list(container.iter()):
        holds_title = container.tag != "body" and child.css_first("h1")
        is_page_frame = child.tag in ("header", "footer", "aside") and not holds_title
        if is_page_frame or is_comment_section(child):
            child.decompose(recursive=False)


def _mark_headings(container: LexborNode, anchors: list[str]) -> None:
    """Append each heading's id to `anchors`, and add a marker character to the end of the heading's text.

    The marker encodes the id's index in `anchors`, so that the id can be found again after conversion to Markdown.
    """
    markers_left = _MAX_MARKERS - len(anchors)
    for heading in container.css(_HEADINGS)[:markers_left]:
        if heading_text(heading):
            marker = chr(_FIRST_MARKER + len(anchors))
            anchors.append(_heading_anchor(heading))
            heading.insert_child(marker)


def _remove_markers(marked_markdown: str, anchors: list[str]) -> tuple[str, dict[int, str]]:
    """Return the Markdown without its markers, and the anchor of each marked line by the line's offset."""
    lines = []
    anchors_by_line_start = {}
    line_start = 0
    for line in marked_markdown.split("\n"):
        marker = _MARKER.search(line)
        if marker:
            position = ord(marker[0]) - _FIRST_MARKER
            if position < len(anchors):  # The page's own text may use such a character too.
                anchors_by_line_start[line_start] = anchors[position]
            line = _MARKER.sub("", line).rstrip()
        lines.append(line)
        line_start += len(line) + 1
    return "\n".join(lines), anchors_by_line_start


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
    first_heading = parent.css_first(_HEADINGS)
    opens_parent = first_heading is not None and first_heading.mem_id == heading.mem_id
    if is_section and opens_parent:
        return attribute(parent, "id")
    return ""
