"""Reading the text arguments of the drafting tools, and their size limits."""

import re
import sys
import unicodedata

from sitehub_core.content.markdown_events import too_complex_reason
from sitehub_core.drafts.code import nesting_depth
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import RequestError
from sitehub_core.model.lengths import check_length

MAX_TITLE_CHARS = 200
MAX_CONTENT_CHARS = 100_000
MAX_SUMMARY_CHARS = 500
MAX_TAGS = 10
MAX_TAG_CHARS = 50
MAX_INTRO_CHARS = 2000
MAX_ITEMS = 50
MAX_COMMENT_CHARS = 1000
MAX_LINK_CHARS = 2000
MAX_SECTION_CHARS = 100
_MAX_NESTING = 100

_LINE_END = re.compile("\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]")
# Control characters, halves of surrogate pairs, marks that change the direction of text, and non-characters.
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
)
_BLANK_LINES_AT_START = re.compile(r"\A(?:[^\S\n]*\n)+")
_TAG_SEPARATOR = re.compile("[,，、;；|｜\n]")
# Some themes put a tag into the page as HTML.
_FULL_WIDTH_BRACKETS = str.maketrans("<>", "＜＞")


def printable(text: str) -> str:
    """Return a text with `\\n` line ends, and without the characters that a reviewer could not see."""
    return _UNPRINTABLE.sub("", _LINE_END.sub("\n", text)).replace("\x1f", " ")


def read_text(value: object, name: str, max_chars: int) -> str:
    """Return a plain-text argument without blank lines or repeated spaces. Errors call it by `name`."""
    lines = [" ".join(line.split()) for line in _read(value, name, max_chars).splitlines()]
    return "\n".join(line for line in lines if line)


def read_line(value: object, name: str, max_chars: int) -> str:
    """Return a plain-text argument as a single line."""
    return read_text(value, name, max_chars).replace("\n", " ")


def read_required_line(value: object, name: str, max_chars: int) -> str:
    """Return a plain-text argument as a single line. Raise `RequestError` if it is empty."""
    line = read_line(value, name, max_chars)
    if not line:
        raise RequestError(f"{name} is required")
    return line


def read_content(arguments: Arguments) -> str:
    """Return the Markdown in a tool's `content` argument. Its first line keeps its indent, which may mark code.

    Raise `RequestError` if it is empty, too long or too deeply nested.
    """
    text = _read(arguments.raw("content"), "content", MAX_CONTENT_CHARS)
    markdown = _BLANK_LINES_AT_START.sub("", text).rstrip()
    if not markdown:
        raise RequestError("content is required")
    if too_complex_reason(markdown) or nesting_depth(markdown) > _MAX_NESTING:
        raise RequestError(
            f"content has quotes, lists or emphasis nested over {_MAX_NESTING} deep; flatten them"
        )
    return markdown


def read_tags(arguments: Arguments) -> tuple[str, ...]:
    """Return the distinct tags in a tool's `tags` argument, which is a list or a text with commas."""
    if not arguments.option("tags", sys.maxsize):
        return ()
    tags = []
    for text in arguments.texts("tags"):
        for part in _TAG_SEPARATOR.split(unicodedata.normalize("NFC", text)):
            tags.append(read_line(part, "a tag", MAX_TAG_CHARS).translate(_FULL_WIDTH_BRACKETS))
    distinct = tuple(dict.fromkeys(filter(None, tags)))
    if len(distinct) > MAX_TAGS:
        raise RequestError(f"tags has {len(distinct)} tags and the limit is {MAX_TAGS}; drop some")
    return distinct


def _read(value: object, name: str, max_chars: int) -> str:
    if value is None:
        return ""
    if not isinstance(value, str | int | float):
        raise RequestError(f"{name} must be text")
    text = str(value)
    if len(text) > max_chars:  # White space at the ends does not count towards the limit.
        text = text.strip()
    check_length(name, text, max_chars)
    return printable(text)
