"""A Markdown file after parsing, and the rules that give it a title and dates."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, tzinfo
from functools import cached_property

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.markdown_events import blank_out_code
from sitehub_core.content.markdown_lines import Line
from sitehub_core.model.items import Section
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.routing import Routing
from sitehub_core.text.dates import find_date, parse_date

_UPDATED_FIELDS = ("updated", "updatedat", "updateddate", "updatetime", "lastupdated", "lastmod", "modified")
_PUBLISHED_FIELDS = (
    "date",
    "pubdate",
    "publishdate",
    "publishedat",
    "createtime",
    "created",
    "createdat",
    "日期",
)
_MAX_TITLE_CHARS = 300
_MAX_QUOTED_DATE_CHARS = 40
# An `<h1` at the start of a line or right after another tag. In a sentence, the tag is only being mentioned.
_H1_OPENING = re.compile(r"(?:^ {0,20}|>)<h1(?=[\s>])", re.I | re.M)
# What follows `<h1`: its attributes, its content and its closing tag.
_H1_REST = re.compile(r"[^>]{0,1000}>(?P<content>.{0,4000}?)</h1>", re.I | re.S)


@dataclass
class MarkdownPage:
    """One published Markdown file, with its front matter, parsed lines and dates."""

    path: str
    front: FrontMatter
    content: str
    """The page's Markdown, without its front matter."""
    lines: list[Line]
    warnings: list[str] = field(default_factory=list)
    published: date | None = None
    updated: date | None = None
    has_bad_date: bool = False
    """Whether the front matter has a date that could not be parsed."""
    routing: Routing = field(default_factory=Routing)
    address_of: Callable[[str], str | None] = field(default=lambda path: None, repr=False)
    """A function that returns the URL of another file, or None unless that file is a published page."""

    @property
    def name(self) -> str:
        """The page's file name without its suffix, or its folder's name if it is a README or an index."""
        return page_name(self.path)

    @property
    def title(self) -> str:
        """The page's title: the front matter's `title`, else the first level-1 heading, else the file's name."""
        title = self.front.text("title") or self.h1 or self.name
        return title[:_MAX_TITLE_CHARS]

    @cached_property
    def h1(self) -> str:
        """The text of the page's first level-1 heading, or "" if it has none."""
        headings = [line for line in self.lines if line.kind == "heading"]
        # An HTML `<h1>` counts only above every heading and `:::` container. Further down, it is an example.
        top_end = headings[0].start if headings else len(self.content)
        top = self.content[:top_end].partition(":::")[0]
        html_heading = _find_html_h1(top)
        if html_heading:
            return html_heading
        for heading in headings:
            if heading.level == 1 and heading.text:
                return heading.text
        return ""

    @property
    def headings(self) -> tuple[Section, ...]:
        """A `Section` for each of the page's headings, except the empty ones."""
        return tuple(heading_section(line) for line in self.lines if line.kind == "heading" and line.text)

    def read_dates(self, zone: tzinfo) -> None:
        """Set the page's `updated` and `published` dates from its front matter, or `published` from its path."""
        self.updated = self._read_date(_UPDATED_FIELDS, zone)
        stated_date = self._read_date(_PUBLISHED_FIELDS, zone)
        self.published = stated_date or find_date(self.name) or find_date(self.path)

    def _read_date(self, names: tuple[str, ...], zone: tzinfo) -> date | None:
        """Return the first valid date in the named front matter fields, and warn of each invalid one before it."""
        for name in names:
            written = self.front.text(name)
            if written.lower() in ("", "true", "false"):  # `lastUpdated: false` is a theme's switch.
                continue
            parsed = parse_date(written, zone)
            if parsed:
                return parsed
            self.has_bad_date = True
            quoted = written[:_MAX_QUOTED_DATE_CHARS]
            self.warnings.append(f"{quoted!r} is not a date, or not a clear one; write it as 2024-03-05")
        return None


def _find_html_h1(markdown: str) -> str:
    """Return the text of the first `<h1>` element outside code, or "" if there is none or it holds a template."""
    if not _H1_OPENING.search(markdown):  # Most pages have none, and masking their code is slow.
        return ""
    opening = _H1_OPENING.search(blank_out_code(markdown))
    if not opening:
        return ""
    element = _H1_REST.match(markdown, opening.end())
    if not element or "{{" in element["content"]:
        return ""
    one_line = " ".join(element["content"].split())
    return plain_text(f"<div>{one_line}</div>")


def is_index(path: str) -> bool:
    """Return whether a file is its folder's own page, named `README` or `index`."""
    return _stem(path).lower() in ("readme", "index")


def page_name(path: str) -> str:
    """Return a file's name without its suffix, or its folder's name if the file is a README or an index."""
    folder = posixpath.dirname(path)
    if folder and is_index(path):
        return posixpath.basename(folder)
    return _stem(path)


def _stem(path: str) -> str:
    stem, _suffix = posixpath.splitext(posixpath.basename(path))
    return stem


def heading_section(heading: Line) -> Section:
    """Convert a parsed Markdown heading to a `Section`: its offset, title, level and anchor."""
    return Section(heading.start, heading.text[:_MAX_TITLE_CHARS], heading.level, heading.anchor)
