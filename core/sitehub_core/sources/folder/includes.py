"""Turning a page's body into what a visitor sees: its hidden parts removed, and its includes filled in."""

import posixpath
import re
from pathlib import Path

from sitehub_core.content.edits import Edit, apply_edits, shift_offset
from sitehub_core.content.markdown_events import (
    blank_out_code,
    fence_for,
    mask_unclosed_scripts,
    too_complex_reason,
)
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.sources.folder.files import MARKDOWN_SUFFIXES, Folder, read_bounded
from sitehub_core.sources.folder.front_matter import possible_front_matters, split_front_matter
from sitehub_core.sources.folder.include_syntax import INCLUDE_DIRECTIVE, Include
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.text.decoding import decode_with_warning

# The limits for one page, with all that it includes at any depth.
MAX_INCLUDES = 200
_MAX_INCLUDE_DEPTH = 8
_MAX_INCLUDED_BYTES = 2 * 1024 * 1024

_MARKDOWN_RULES = Rules(has_includes=True)
_MARKDOWN_AS_CODE_RULES = Rules(html_is_text=True)
_OVER_LIMIT_WARNING = "its includes are too many, too large or too deep, so some were left out"
_PARAGRAPH_BREAK = "\n\n"
# A lone component such as `<Badge />`, or a container's `:::`, with more text on the very next line.
# The generators end a block there, but CommonMark needs a blank line.
_UNENDED_BLOCK = r"^(?P<block><[A-Z][^<>\n]{0,500}/>(?= *\n[^<\s])|:{3,}+(?= *\n[-=]{3}))"
_INCLUDE_OR_UNENDED_BLOCK = re.compile(f"{INCLUDE_DIRECTIVE.pattern}|{_UNENDED_BLOCK}", re.M)


class _IncludeError(Exception):
    """An include must be left out of its page. The message is the warning for that page."""


class IncludeExpander:
    """Fills in the includes of one page, within limits on their number, depth and size. Make one for each page."""

    def __init__(self, folder: Folder, publication: Publication) -> None:
        self.warnings: list[str] = []
        self.has_hidden_parts = False
        """Whether any hidden text was removed from the page's own body."""
        self._folder = folder
        self._publication = publication
        self._is_rest_of_page_hidden = False
        self._includes_left = MAX_INCLUDES
        self._bytes_left = _MAX_INCLUDED_BYTES

    def expand_page(self, body: str, path: str) -> str:
        """Return the body of the page at `path` as a visitor sees it: includes filled in, hidden parts removed."""
        visible = visible_text(body, "markdown", _MARKDOWN_RULES)
        self.has_hidden_parts = bool(visible.edits)
        expanded = self._expand(visible.markdown, chain=(path,))
        has_includes = self._includes_left < MAX_INCLUDES
        if not has_includes:
            return expanded
        # Lines that were code in their own file may hide something once they are in the page.
        return visible_text(expanded, "markdown", _MARKDOWN_RULES).markdown

    def _expand(self, markdown: str, chain: tuple[str, ...]) -> str:
        """Fill in the includes in one file's visible text.

        `chain` holds the paths of the files being expanded, from the page down to the file that has this text.
        """
        if not _INCLUDE_OR_UNENDED_BLOCK.search(markdown):
            return markdown
        prose = blank_out_code(mask_unclosed_scripts(markdown))
        edits = []
        for directive in _INCLUDE_OR_UNENDED_BLOCK.finditer(prose):
            start, end = directive.span()
            if directive["block"]:
                edits.append(Edit(end, end, "\n"))
                continue

            try:
                included = self._read_include(Include.from_match(directive), chain)
            except _IncludeError as error:
                self._warn(str(error))
                included = ""

            if self._is_rest_of_page_hidden:
                edits.append(Edit(start, len(markdown), included))
                break
            if not included and _is_whole_paragraph(markdown, start, end):
                end += len(_PARAGRAPH_BREAK)
            edits.append(Edit(start, end, included))
        return apply_edits(markdown, edits)

    def _read_include(self, include: Include, chain: tuple[str, ...]) -> str:
        """Return the Markdown that replaces one include directive. Raises `_IncludeError`."""
        self._count_include(depth=len(chain))
        path, file = self._locate(include, including_path=chain[-1])
        if path in chain and not include.is_code:
            raise _IncludeError("an include was left out because it includes itself")

        try:
            data = self._read_within_limit(file)
            text, encoding_warning = decode_with_warning(data, self._folder.encoding)
        except (OSError, UnicodeError):
            raise _IncludeError("an include was left out because its file cannot be read as text") from None
        if too_complex_reason(text):
            raise _IncludeError(_OVER_LIMIT_WARNING)

        front, body = split_front_matter(text)
        for reading in possible_front_matters(front, data, self._folder.encoding):
            if self._publication.hidden_reason(path, reading):
                return ""
        if self._publication.may_hold_passwords(file):
            raise _IncludeError("an include was left out because its file may hold the site's passwords")
        if encoding_warning:
            self._warn(f"{path}: {encoding_warning}")

        part = _cut_visible_part(text, body, file, include)
        if part is None:
            raise _IncludeError(f"an include was left out because {path} has no region {include.region}")
        if include.is_code:
            return _as_code_block(part, path)

        markdown = self._expand(part, (*chain, path)).strip("\n")
        if include.is_whole_file and _leaves_hidden_part_open(body):
            self._is_rest_of_page_hidden = True
            self._warn("the text after an include was left out, because the include opens a hidden part")
        return markdown

    def _count_include(self, depth: int) -> None:
        """Count one more include against the page's limits. Raises `_IncludeError` if a limit is passed."""
        self._includes_left -= 1
        is_budget_spent = self._includes_left < 0 or self._bytes_left < 0
        if is_budget_spent or depth > _MAX_INCLUDE_DEPTH:
            raise _IncludeError(_OVER_LIMIT_WARNING)

    def _locate(self, include: Include, including_path: str) -> tuple[str, Path]:
        """Return an included file's path in the folder, and the real file. Raises `_IncludeError` if there is none."""
        for path in include.candidate_paths(including_path):
            file = self._folder.file(path)
            if file:
                return path, file
        # The name may be that of something withheld, so the warning does not give it.
        raise _IncludeError("an include was left out: its file is missing, excluded or outside the folder")

    def _read_within_limit(self, file: Path) -> bytes:
        """Read an included file, and count its size against the page's limit. Raises `_IncludeError` past it."""
        data = read_bounded(file)
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise _IncludeError(_OVER_LIMIT_WARNING)
        return data

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _is_whole_paragraph(markdown: str, start: int, end: int) -> bool:
    """Return whether `markdown[start:end]` has a blank line both before and after it."""
    return markdown.endswith(_PARAGRAPH_BREAK, 0, start) and markdown.startswith(_PARAGRAPH_BREAK, end)


def _cut_visible_part(text: str, body: str, file: Path, include: Include) -> str | None:
    """Return the part of a file that an include asks for, without hidden text. Return None if its region is missing.

    `text` is the whole file, and `body` is what follows its front matter.
    """
    span = include.find_span(text)
    if span is None:
        return None
    start, end = span
    if include.is_code and file.suffix.lower() not in MARKDOWN_SUFFIXES:
        return text[start:end]

    # Hidden text is removed from the whole body before it is cut, because a part does not show what hides it.
    rules = _MARKDOWN_AS_CODE_RULES if include.is_code else _MARKDOWN_RULES
    visible = visible_text(body, "markdown", rules)
    body_start = len(text) - len(body)
    visible_start = shift_offset(max(start - body_start, 0), visible.edits)
    visible_end = shift_offset(max(end - body_start, 0), visible.edits)
    part = visible.markdown[visible_start:visible_end]
    if not include.is_code:
        return part

    # Lines count from the top of the file, but only a code import shows the front matter.
    front_matter = text[start : min(end, body_start)]
    return front_matter + part


def _leaves_hidden_part_open(body: str) -> bool:
    """Return whether Markdown leaves a hidden part unclosed, so that any text after it would be hidden too.

    A hidden part is a comment, a hidden HTML element, or a `:::` container whose content is locked.
    """
    probe = "The page goes on."
    visible = visible_text(f"{body}\n\n{probe}", "markdown", _MARKDOWN_RULES)
    return not visible.markdown.endswith(probe)


def _as_code_block(code: str, path: str) -> str:
    """Wrap code in a fenced block, with the suffix of its file as the language."""
    fence = fence_for(code)
    language = posixpath.splitext(path)[1].removeprefix(".")
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"
