"""One Markdown file, read and understood."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, tzinfo
from functools import cached_property

from sitehub_core.content.events import outside_code
from sitehub_core.content.reader import Line, plain_text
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
# One in a sentence is only mentioned.
_H1_OPENING = re.compile(r"(?:^ {0,20}|>)<h1(?=[\s>])", re.I | re.M)
_H1_REST = re.compile(r"[^>]{0,1000}>(.{0,4000}?)</h1>", re.I | re.S)


@dataclass
class Page:
    """One published Markdown file, with its front matter, parsed lines and dates."""

    path: str
    front: FrontMatter
    content: str
    lines: list[Line]
    warnings: list[str] = field(default_factory=list)
    published: date | None = None
    updated: date | None = None
    has_bad_date: bool = False
    routing: Routing = field(default_factory=Routing)
    address_of: Callable[[str], str | None] = field(default=lambda path: None, repr=False)
    """Gives another file's address, or None unless that file is a published page."""

    @property
    def name(self) -> str:
        return page_name(self.path)

    @property
    def title(self) -> str:
        return (self.front.text("title") or self.h1 or self.name)[:_MAX_TITLE_CHARS]

    @cached_property
    def h1(self) -> str:
        """The first one. One in HTML counts only above all headings and containers; below, it is an example."""
        headings = [line for line in self.lines if line.kind == "heading"]
        top = self.content[: headings[0].start if headings else None].partition(":::")[0]
        return _html_h1(top) or next((line.text for line in headings if line.level == 1 and line.text), "")

    @property
    def headings(self) -> tuple[Section, ...]:
        return tuple(heading_section(line) for line in self.lines if line.kind == "heading" and line.text)

    def read_dates(self, zone: tzinfo) -> None:
        self.updated = self._date(_UPDATED_FIELDS, zone)
        self.published = self._date(_PUBLISHED_FIELDS, zone) or find_date(self.name) or find_date(self.path)

    def _date(self, names: tuple[str, ...], zone: tzinfo) -> date | None:
        for name in names:
            written = self.front.text(name)
            if written.lower() in ("", "true", "false"):  # `lastUpdated: false` is a switch of the theme's.
                continue
            if found := parse_date(written, zone):
                return found
            self.has_bad_date = True
            self.warnings.append(
                f"{written[:40]!r} is not a date, or not a clear one; write it as 2024-03-05"
            )
        return None


def _html_h1(markdown: str) -> str:
    opening = _H1_OPENING.search(markdown) and _H1_OPENING.search(outside_code(markdown))
    rest = _H1_REST.match(markdown, opening.end()) if opening else None
    return plain_text(f"<div>{' '.join(rest[1].split())}</div>") if rest and "{{" not in rest[1] else ""


def is_index(path: str) -> bool:
    return _stem(path).lower() in ("readme", "index")


def page_name(path: str) -> str:
    """The file's name without its suffix, or its folder's if it is that folder's index."""
    folder = posixpath.dirname(path)
    return posixpath.basename(folder) if folder and is_index(path) else _stem(path)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def heading_section(line: Line) -> Section:
    return Section(line.start, line.text[:_MAX_TITLE_CHARS], line.level, line.anchor)
