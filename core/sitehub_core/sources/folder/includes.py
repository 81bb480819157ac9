"""A page's body as its site shows it: what a visitor sees of it, with its includes filled in."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.content.edits import Edit, edited, moved
from sitehub_core.content.events import excess, fence_for, outside_code, with_mentions_masked
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.sources.folder.files import Folder, read_bounded
from sitehub_core.sources.folder.front_matter import detected_front_matter, split_front_matter
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.text.decoding import decode_with_warning

MAX_INCLUDES = 200
MAX_INCLUDE_DEPTH = 8
MAX_INCLUDED_BYTES = 2 * 1024 * 1024

_MARKDOWN = Rules(has_includes=True)
_MARKDOWN_AS_CODE = Rules(html_is_text=True)
_FOLLOWING_TEXT = "The page goes on."
_TOO_MUCH = "its includes are too many, too large or too deep, so some were left out"
_INCLUDE = (
    r"(?<!\\)<!--\s*+@include:\s*+(?P<markdown>[^\n]{1,500}?)\s*-->"
    r"|^ {0,8}<<< +(?P<code>[^\s<][^\n]{0,500})$"
    r"|^ {0,8}@\[code(?P<lines>\{[\d,-]+\})?[^\]\n]{0,100}\]\((?P<imported>[^)\n]{1,500})\) *$"
)
_INCLUDES = re.compile(_INCLUDE, re.M)
_DIRECTIVES = re.compile(
    _INCLUDE
    # The generators end a block at a lone component or a container's fence. CommonMark needs a blank line.
    + r"|^(?P<block><[A-Z][^<>\n]{0,500}/>(?= *\n[^<\s])|:{3,}+(?= *\n[-=]{3}))",
    re.M,
)
_TARGET = re.compile(r"(?P<path>[^#{\[]*)(?:#(?P<region>[\w-]+))?(?P<lines>\{[\d,-]+\})?")
_LINE_RANGE = re.compile(r"\{(\d{0,9})([,-]?)(\d{0,9})\}")


@dataclass(frozen=True, slots=True)
class _Include:
    path: str
    region: str
    lines: str
    is_code: bool

    @classmethod
    def of(cls, directive: re.Match[str]) -> "_Include":
        target = _TARGET.match(directive["markdown"] or directive["code"] or directive["imported"])
        assert target  # Every part of the pattern is optional.
        # After `<<<`, braces only say which lines to highlight.
        lines = target["lines"] if directive["markdown"] else directive["lines"]
        return cls(target["path"].strip(), target["region"] or "", lines or "", not directive["markdown"])

    def candidates(self, includer: str) -> list[str]:
        """Where it may be. What `@` stands for is in the site's own script, so the usual places are tried."""
        if not self.path.startswith(("@", "/")):
            return [posixpath.normpath(posixpath.join(posixpath.dirname(includer), self.path))]
        name = self.path.lstrip("@/")
        return [
            posixpath.normpath(path) for path in (name, f"snippets/{name}", name.partition("/")[2]) if path
        ]


def included_paths(path: str, text: str) -> Iterator[str]:
    """Every path whose file could become part of this one."""
    if "@include" in text or "<<<" in text or "@[code" in text:
        for directive in _INCLUDES.finditer(text):
            yield from _Include.of(directive).candidates(path)


class IncludeExpander:
    """Fills in the includes of one page, which all share its limits."""

    def __init__(self, folder: Folder, publication: Publication) -> None:
        self.warnings: list[str] = []
        self.has_hidden_parts = False
        """Whether anything was taken out of the page's own body."""
        self._folder = folder
        self._publication = publication
        self._hides_the_rest = False
        self._includes_left = MAX_INCLUDES
        self._bytes_left = MAX_INCLUDED_BYTES

    def page(self, body: str, path: str) -> str:
        """What a visitor sees of the page at `path`."""
        visible = visible_text(body, "markdown", _MARKDOWN)
        self.has_hidden_parts = bool(visible.edits)
        whole = self._expand(visible.markdown, (path,))
        if self._includes_left == MAX_INCLUDES:
            return whole
        # Lines that were code in their own file may hide something here.
        return visible_text(whole, "markdown", _MARKDOWN).markdown

    def _expand(self, visible: str, trail: tuple[str, ...]) -> str:
        """`trail` is the page, then the files through which it includes this text."""
        if not _DIRECTIVES.search(visible):
            return visible
        edits = []
        for directive in _DIRECTIVES.finditer(outside_code(with_mentions_masked(visible))):
            start, end = directive.span()
            if directive["block"]:
                edits.append(Edit(end, end, "\n"))
                continue
            filling = self._include(_Include.of(directive), trail)
            if self._hides_the_rest:
                edits.append(Edit(start, len(visible), filling))
                break
            leaves_gap = (
                not filling and visible.endswith("\n\n", 0, start) and visible.startswith("\n\n", end)
            )
            edits.append(Edit(start, end + 2 * leaves_gap, filling))
        return edited(visible, edits)

    def _include(self, include: _Include, trail: tuple[str, ...]) -> str:
        self._includes_left -= 1
        if self._includes_left < 0 or self._bytes_left < 0 or len(trail) > MAX_INCLUDE_DEPTH:
            return self._warn(_TOO_MUCH)
        candidates = include.candidates(trail[-1])
        found = ((path, file) for path in candidates if (file := self._folder.file(path)))
        path, file = next(found, ("", None))
        if not file:  # The name may be that of something withheld, so the warning does not give it.
            return self._warn("an include was left out: its file is missing, excluded or outside the folder")
        if path in trail and not include.is_code:
            return self._warn("an include was left out because it includes itself")
        try:
            data = read_bounded(file)
            self._bytes_left -= len(data)
            if self._bytes_left < 0:
                return self._warn(_TOO_MUCH)
            text, misread = decode_with_warning(data, self._folder.encoding)
        except (OSError, UnicodeError):
            return self._warn("an include was left out because its file cannot be read as text")
        if excess(text):
            return self._warn(_TOO_MUCH)
        front, body = split_front_matter(text)
        fronts = [front, detected_front_matter(data)] if self._folder.encoding else [front]
        if any(self._publication.hidden_by(path, each) for each in fronts):
            return ""
        if self._publication.holds_passwords(file):
            return self._warn("an include was left out because its file may hold the site's passwords")
        if misread:
            self._warn(f"{path}: {misread}")
        part = _visible_part(text, body, file, include)
        if part is None:
            return self._warn(f"an include was left out because {path} has no region {include.region}")
        if include.is_code:
            return _fenced(part, path)
        filling = self._expand(part, (*trail, path)).strip("\n")
        if not (include.region or include.lines) and _hides_what_follows(body):
            self._hides_the_rest = True
            self._warn("the text after an include was left out, because the include opens a hidden part")
        return filling

    def _warn(self, warning: str) -> str:
        if warning not in self.warnings:
            self.warnings.append(warning)
        return ""


def _visible_part(text: str, body: str, file: Path, include: _Include) -> str | None:
    """The whole body is judged before it is cut, since a part does not show what hides it.

    Lines count from the top of the file, but only a code import shows the front matter.
    """
    span = _span(text, include)
    if span is None:
        return None
    start, end = span
    if include.is_code and file.suffix.lower() not in (".md", ".markdown"):
        return text[start:end]
    body_start = len(text) - len(body)
    visible = visible_text(body, "markdown", _MARKDOWN_AS_CODE if include.is_code else _MARKDOWN)
    first = moved(max(start - body_start, 0), visible.edits)
    last = moved(max(end - body_start, 0), visible.edits)
    front_matter = text[start : min(end, body_start)] if include.is_code else ""
    return front_matter + visible.markdown[first:last]


def _hides_what_follows(body: str) -> bool:
    """Whether the body leaves a locked container, a comment or a hidden element open."""
    followed = f"{body}\n\n{_FOLLOWING_TEXT}"
    return not visible_text(followed, "markdown", _MARKDOWN).markdown.endswith(_FOLLOWING_TEXT)


def _span(text: str, include: _Include) -> tuple[int, int] | None:
    """Where the region and the lines that are asked for are. None if there is no such region."""
    start, end = 0, len(text)
    if include.region:
        name = re.escape(include.region)
        opening = re.search(rf"(?m)^\W{{0,20}}region {name}(?![\w-]).*\n", text)
        if not opening:
            return None
        start = opening.end()
        closing = re.compile(rf"(?m)^\W{{0,20}}endregion(?: {name}(?![\w-])|\W{{0,20}}$)").search(text, start)
        if closing:
            end = closing.start()
    if wanted := _LINE_RANGE.fullmatch(include.lines):
        first = max(int(wanted[1] or 1) - 1, 0)
        last = wanted[3] if wanted[2] else wanted[1]
        lines = text[start:end].split("\n")
        start += sum(len(line) + 1 for line in lines[:first])
        end = start + len("\n".join(lines[first : int(last) if last else None]))
    return start, end


def _fenced(code: str, path: str) -> str:
    fence = fence_for(code)
    return f"{fence}{posixpath.splitext(path)[1][1:]}\n{code.rstrip()}\n{fence}"
