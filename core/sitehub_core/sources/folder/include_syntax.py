"""The syntax with which a VuePress or VitePress page includes another file, or a part of one."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

INCLUDE_DIRECTIVE = re.compile(
    # `<!-- @include: ./part.md -->`
    r"(?<!\\)<!--\s*+@include:\s*+(?P<markdown>[^\n]{1,500}?)\s*-->"
    # `<<< @/file.py`
    r"|^ {0,8}<<< +(?P<vitepress_code>[^\s<][^\n]{0,500})$"
    # `@[code{3-10}](./file.py)`
    r"|^ {0,8}@\[code(?P<lines>\{[\d,-]+\})?[^\]\n]{0,100}\]\((?P<vuepress_code>[^)\n]{1,500})\) *$",
    re.M,
)
"""Matches a directive that includes a file in a page, either as Markdown or as a block of code."""

_DIRECTIVE_MARKERS = ("@include", "<<<", "@[code")
# `./part.md#region{3,10}`
_TARGET = re.compile(r"(?P<path>[^#{\[]*)(?:#(?P<region>[\w-]+))?(?P<lines>\{[\d,-]+\})?")
# `{3}`, `{3,10}`, `{3-}` or `{,10}`
_LINE_RANGE = re.compile(r"\{(?P<first>\d{0,9})(?P<separator>[,-]?)(?P<last>\d{0,9})\}")


@dataclass(frozen=True, slots=True)
class Include:
    """A directive that includes a file in a page, such as `<!-- @include: ./part.md#intro -->`."""

    path: str
    """The file's path as the directive writes it."""
    region: str
    """The name of the `#region` to include, or "" for the whole file."""
    lines: str
    """The range of lines to include, such as `{3,10}`, or "" for all lines."""
    is_code: bool
    """Whether the file is shown as a block of code, and not as Markdown."""

    @classmethod
    def from_match(cls, directive: re.Match[str]) -> "Include":
        """Build an `Include` from a match of `INCLUDE_DIRECTIVE`."""
        target = _TARGET.match(
            directive["markdown"] or directive["vitepress_code"] or directive["vuepress_code"]
        )
        assert target  # Every part of the pattern is optional.
        is_code = not directive["markdown"]
        # Braces after the path of a code import only say which lines to highlight.
        lines = directive["lines"] if is_code else target["lines"]
        return cls(target["path"].strip(), target["region"] or "", lines or "", is_code)

    @property
    def is_whole_file(self) -> bool:
        """Whether the directive names neither a region nor a range of lines."""
        return not self.region and not self.lines

    def candidate_paths(self, including_path: str) -> list[str]:
        """Return the paths in the site's folder at which the included file may be, the likeliest first."""
        if not self.path.startswith(("@", "/")):
            folder = posixpath.dirname(including_path)
            return [posixpath.normpath(posixpath.join(folder, self.path))]
        # Only the site's own script knows what an alias such as `@` or `@src` stands for, so try the usual places.
        name = self.path.lstrip("@/")
        name_without_alias = name.partition("/")[2]
        return [posixpath.normpath(path) for path in (name, f"snippets/{name}", name_without_alias) if path]

    def find_span(self, text: str) -> tuple[int, int] | None:
        """Return the start and end offsets of the included part of a file's text, or None if its region is missing."""
        span = _find_region(text, self.region) if self.region else (0, len(text))
        line_range = _LINE_RANGE.fullmatch(self.lines)
        if not span or not line_range:
            return span
        start, end = span
        return _find_lines(text[start:end], line_range, offset=start)


def included_paths(path: str, text: str) -> Iterator[str]:
    """Yield the path of every file that the page at `path` may include directly, without parsing its text."""
    if not any(marker in text for marker in _DIRECTIVE_MARKERS):
        return
    for directive in INCLUDE_DIRECTIVE.finditer(text):
        yield from Include.from_match(directive).candidate_paths(path)


def _find_region(text: str, region: str) -> tuple[int, int] | None:
    """Return the offsets of the text between the comments `#region NAME` and `#endregion`, or None if it has none."""
    name = rf"{re.escape(region)}(?![\w-])"
    opening = re.search(rf"^\W{{0,20}}region {name}.*\n", text, re.M)
    if not opening:
        return None
    closing_pattern = re.compile(rf"^\W{{0,20}}endregion(?: {name}|\W{{0,20}}$)", re.M)
    closing = closing_pattern.search(text, opening.end())
    end = closing.start() if closing else len(text)
    return opening.end(), end


def _find_lines(text: str, line_range: re.Match[str], offset: int) -> tuple[int, int]:
    """Return the offsets of a range of lines such as `{3,10}`, in a text that starts at `offset` in its file."""
    first_number = int(line_range["first"] or 1)
    last_number = line_range["last"] if line_range["separator"] else line_range["first"]
    start_index = max(first_number - 1, 0)
    stop_index = int(last_number) if last_number else None

    lines = text.split("\n")
    start = offset + sum(len(line) + 1 for line in lines[:start_index])
    selected = "\n".join(lines[start_index:stop_index])
    return start, start + len(selected)
