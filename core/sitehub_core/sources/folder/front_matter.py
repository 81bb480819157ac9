"""Finding the front matter at the top of a Markdown file, even if it is broken, and whether it hides the page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sitehub_core.content.markdown_events import blank_out_code
from sitehub_core.sources.folder.fields import FrontMatterField, parse_fields, split_at_keys
from sitehub_core.sources.privacy_fields import NO, is_hiding_flag, plain_value
from sitehub_core.text.decoding import decode, normalise_text

_MAX_FRONT_MATTER_CHARS = 64 * 1024
_MAX_FLAG_VALUE_CHARS = 100
"""How much of each value is looked at for a draft flag, in front matter that is too large to parse."""
_MISPLACED_FIELDS_WINDOW_CHARS = 4096
"""How much of the top of a page's body is searched for front matter that was put in the wrong place."""
_MAX_INDENT = 8

_OPENING_FENCE = re.compile(
    r"""(?:\s|<!--.{0,500}?-->)*+  # Blank lines and comments may come first.
    (?:-{3,}+|\+{3}|—{1,3})        # An editor may have turned the hyphens into dashes.
    [ \t]*+(?:ya?ml|json|toml)?[^\S\n]*\n""",
    re.S | re.VERBOSE,
)
_CLOSING_FENCE = re.compile(r"^(?: ?-{3,}+|\.{3}|\+{3}|—{1,3})[^\S\n]*+$\n?", re.M)
# A line that is surely a field, unlike `注意：` or `https://`, which may be prose between two horizontal rules.
_CERTAIN_KEY = re.compile(r"""^[^\S\n]{0,8}["']?(?:[A-Za-z][\w-]*+["']? *+[:：=](?!//)|\w++: )""", re.M)
_FIELD_LINES = re.compile(
    r"""(?:
        \n*+                                                # Any blank lines,
        ["']?[A-Za-z][\w-]*+["']?[ ]*+[:：=](?!//).*+\n?    # a line such as `tags:`,
        (?:(?:[ \t]|-[ ]).*+\n?)*+                          # and the indented lines or list items under it.
    )++""",
    re.VERBOSE,
)
_TITLE_OR_DATE_KEY = re.compile(r"^(?:title|date) *:", re.I | re.M)
_FIRST_INDENT = re.compile(r"\n*(?P<indent>[^\S\n]*)")

# `draft: true` in any syntax, such as `draft = "yes"`.
_DRAFT_FLAG = r"""[^\S\n]{0,20}["']?draft["']? *+[:：=]\s?\s?["']?(?:true|yes|on|1)\b"""
_DRAFT_LINE = re.compile(f"^{_DRAFT_FLAG}", re.M | re.I)
_DRAFT_LINE_OR_JSON_MEMBER = re.compile(f'(?:^|[{{]|",){_DRAFT_FLAG}', re.M | re.I)
_HINT_OF_HIDING_FIELD = re.compile(r"^\W*(?:draft|keys|password|private|publish)", re.I | re.M)
_PASSWORD_FIELDS = ("keys", "password", "passwords", "passwd", "密码")
_LABEL_SEPARATORS = re.compile(r"[,，、;；]")


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """The fields at the top of a Markdown page, and whether they hide the page from visitors."""

    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The texts in each field's value. Names are in lower case and have no `_` or `-`."""
    hidden_by: str = ""
    """The name of the field that makes the page a draft or gives it a password, if there is one."""
    problem: str = ""
    """A warning that the front matter is broken. Empty if it is well formed."""

    @property
    def hidden(self) -> bool:
        """Whether a field makes the page a draft or gives it a password."""
        return bool(self.hidden_by)

    def text(self, *names: str) -> str:
        """Return the value of the first of the named fields that has one, as a single line of text."""
        for name in names:
            values = self.fields.get(name)
            if values:
                words = " ".join(values).split()
                return " ".join(words)
        return ""

    def labels(self, *names: str) -> tuple[str, ...]:
        """Return the distinct labels, such as tags, in the named fields. A field may be a list or hold commas."""
        labels: list[str] = []
        for name in names:
            for value in self.fields.get(name, ()):
                labels += [label.strip() for label in _LABEL_SEPARATORS.split(value)]
        return tuple(dict.fromkeys(label for label in labels if label))

    def is_false(self, name: str) -> bool:
        """Return whether a field is set to a word for no, such as `false` or `off`."""
        return self.text(name).lower() in NO


class _FileParts(NamedTuple):
    """A Markdown file's text, divided into its unparsed front matter and its body."""

    head: str
    """The front matter without its fences, such as the `---` lines around it."""
    body: str
    problem: str = ""


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Split a Markdown file's text into its parsed front matter and its body.

    Broken front matter never raises an error. It is read as its author meant it, and its `problem` is set.
    """
    parts = _divide(text)
    fields, syntax_problem = _read_fields(parts.head)
    hidden_by = _find_hiding_field(fields) or _find_misplaced_hiding_field(parts.body)
    if not hidden_by and _DRAFT_LINE_OR_JSON_MEMBER.search(parts.head):
        hidden_by = "draft"
    front = FrontMatter(dict(fields), hidden_by, parts.problem or syntax_problem)
    return front, parts.body.lstrip("\n")


def front_matter_text(text: str) -> str:
    """Return a Markdown file's front matter as it is written, without its fences and without parsing it."""
    return _divide(text).head


def detect_front_matter(data: bytes) -> FrontMatter:
    """Parse a file's front matter from its bytes, detecting the encoding instead of trusting the `encoding` setting.

    It works even on a file that is not valid text, so that a draft is always recognised.
    """
    top = data[:_MAX_FRONT_MATTER_CHARS]
    try:
        text = decode(top)
    except UnicodeError:
        text = normalise_text(top.decode(errors="ignore"))
    front, _body = split_front_matter(text)
    return front


def possible_front_matters(front: FrontMatter, data: bytes, encoding: str) -> Iterator[FrontMatter]:
    """Yield a file's front matter decoded by the `encoding` setting, then by the detected encoding if that differs.

    This is a privacy guard. A setting that is wrong for one file can garble a field such as `status: 草稿` ("draft"),
    so a caller must withhold the file if either version hides it.
    """
    yield front
    if not encoding:
        return
    detected = detect_front_matter(data)
    if detected != front:
        yield detected


def _divide(text: str) -> _FileParts:
    """Divide a Markdown file's text into front matter and body, even if one of the two fences is missing."""
    opening = _OPENING_FENCE.match(text)
    if not opening:
        return _divide_without_opening_fence(text)

    start = opening.end()
    field_lines = _FIELD_LINES.match(text, start)
    closing = _CLOSING_FENCE.search(text, start)
    if closing:
        head = text[start : closing.start()]
        is_rule_in_body = field_lines is not None and _is_prose(text[field_lines.end() : closing.start()])
        if not is_rule_in_body and _looks_like_front_matter(head):
            return _FileParts(head, body=text[closing.end() :])
    if field_lines:
        body = text[field_lines.end() :]
        return _FileParts(field_lines[0], body, problem="the front matter has no closing ---")
    return _FileParts(head="", body=text)


def _divide_without_opening_fence(text: str) -> _FileParts:
    """Divide a file that has no opening `---` into front matter and body.

    Hexo allows front matter with only a closing `---`. If the file has no such front matter, all of it is body.
    """
    field_lines = _FIELD_LINES.match(text)
    if field_lines:
        closing = _CLOSING_FENCE.match(text, field_lines.end())
        if closing and _TITLE_OR_DATE_KEY.search(field_lines[0]):
            return _FileParts(field_lines[0], body=text[closing.end() :])
    return _FileParts(head="", body=text)


def _looks_like_front_matter(text: str) -> bool:
    """Return whether the text between two `---` lines is blank, is JSON, or has a line that is surely a field."""
    if not text.strip():
        return True
    return bool(_CERTAIN_KEY.search(text)) or text.lstrip().startswith("{")


def _is_prose(text: str) -> bool:
    """Return whether the text between the last field of front matter and the next `---` is the page's body.

    If it is, the front matter was never closed, and that `---` is a horizontal rule.
    """
    follows_blank_line = text.startswith("\n")
    if not follows_blank_line:
        return False
    # A comment, an indented line or a list item could belong to either.
    lines = [line for line in text.split("\n") if line and line[0] not in "# \t-"]
    has_field = any(_FIELD_LINES.match(line) for line in lines)
    return bool(lines) and not has_field


def _read_fields(head: str) -> tuple[list[FrontMatterField], str]:
    """Return the fields in the text of front matter, and a warning if it is broken or too large."""
    if not head.strip():
        return [], ""
    head = _dedent(head)
    if len(head) <= _MAX_FRONT_MATTER_CHARS:
        return parse_fields(head)

    warning = "the front matter is over 64 KB and was not read; shorten it"
    # A draft must stay hidden all the same, so look for the one field that says so.
    for name, value in split_at_keys(head):
        shortened = FrontMatterField(name, (value[:_MAX_FLAG_VALUE_CHARS].strip(),))
        if _hides_page(shortened):
            return [shortened], warning
    return [], warning


def _dedent(head: str) -> str:
    """Remove the indent of the first line of front matter from every line that has it."""
    first_line = _FIRST_INDENT.match(head)
    indent = first_line["indent"] if first_line else ""
    if not indent or len(indent) > _MAX_INDENT:
        return head
    return re.sub(f"^{indent}", "", head, flags=re.M)


def _find_hiding_field(fields: Iterable[FrontMatterField]) -> str:
    """Return the name of the first field that hides a page, or "" if none does.

    Every occurrence of a key counts, so that a key that is given twice cannot publish a draft.
    """
    for candidate in fields:
        if _hides_page(candidate):
            return candidate.name
    return ""


def _hides_page(candidate: FrontMatterField) -> bool:
    """Return whether one field of front matter makes its page a draft, or private, or gives it a password."""
    if is_hiding_flag(candidate.name, candidate.values):
        return True
    value = plain_value(candidate.values)
    if candidate.name == "build.render":  # Hugo's option.
        return value in ("never", "link", "false")
    if candidate.name in _PASSWORD_FIELDS:
        return value not in ("", "false")
    if candidate.name == "status":
        return value in ("draft", "private", "草稿")
    return False


def _find_misplaced_hiding_field(body: str) -> str:
    """Return the name of a field that hides a page but ended up at the top of its body, or "" if there is none.

    That happens when there is a stray `---` or a line of text above the front matter.
    """
    top = body[:_MISPLACED_FIELDS_WINDOW_CHARS]
    if not _HINT_OF_HIDING_FIELD.search(top):
        return ""
    prose = blank_out_code(top)
    if _DRAFT_LINE.search(prose):
        return "draft"
    for field_lines in _FIELD_LINES.finditer(prose):
        if not _CLOSING_FENCE.match(prose, field_lines.end()):
            continue
        fields, _problem = _read_fields(field_lines[0])
        name = _find_hiding_field(fields)
        if name:
            return name
    return ""
