"""Validates the text of a drafted issue, and writes it as Markdown with all markup and templates escaped."""

import hashlib
import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from sitehub_core.model.errors import RequestError
from sitehub_weekly.masthead import number_in_title

MAX_ITEMS = 50
MAX_TITLE_CHARS = 200
MAX_INTRO_CHARS = 2000
MAX_COMMENT_CHARS = 1000
MAX_LINK_CHARS = 2000

_ITEM_KEYS = frozenset({"title", "link", "url", "comment"})
_ITEMS_ADVICE = "items must be a list of objects, each with title, link and comment"
_HOST_NAME = re.compile(r"[\w.:-]+")
# Unicode's categories for control characters and for halves of surrogate pairs.
_UNPRINTABLE_CATEGORIES = ("Cc", "Cs")
# Marks that change the direction of text, the byte-order mark, and two non-characters.
_INVISIBLE_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")

_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# The `&` of `&copy;` or `&#169;`, which Markdown would read as one character.
_ENTITY_START = re.compile(r"&(?=#?\w+;)")
_INLINE_MARKUP = re.compile(rf"[<>\\`*_\[\]{{}}|~$]|{_ENTITY_START.pattern}")
# What would make a line a heading, list, rule, container, import or entry of its own: `#`, `-`, `:::`, `1.`
_BLOCK_MARKUP = re.compile(r"^(?P<digits>\d*)(?P<mark>[#+=:-]|(?<=\d)[.)](?!\d))")
# The first brace of `{{` or `{%`.
_TEMPLATE_START = re.compile(r"\{(?=[{%])")


@dataclass(frozen=True, slots=True)
class Recommendation:
    """One recommended link in a drafted issue, with its title and a comment on it."""

    title: str
    link: str
    comment: str


@dataclass(frozen=True, slots=True)
class Draft:
    """The validated text of a proposed newsletter issue."""

    title: str
    intro: str
    recommendations: tuple[Recommendation, ...]

    @classmethod
    def from_arguments(cls, title: str, intro: str, items: object) -> "Draft":
        """Make a draft from the arguments of `create_weekly_draft`. Raise `RequestError` if one is invalid."""
        recommendations = []
        for index, item in enumerate(_read_items(items)):
            recommendations.append(_read_recommendation(item, f"items[{index}]"))
        return cls(
            title=_read_required_line(title, "title", MAX_TITLE_CHARS),
            intro=_read_text(intro, "intro", MAX_INTRO_CHARS),
            recommendations=tuple(recommendations),
        )

    @property
    def title_key(self) -> str:
        """A short hash of the draft's title. `key` starts with it."""
        return _short_hash(self.title)

    @property
    def key(self) -> str:
        """A short hash of the draft's whole text, which does not depend on its date or issue number."""
        items = [(item.title, item.link, item.comment) for item in self.recommendations]
        return f"{self.title_key}-{_short_hash([self.intro, items])}"

    def to_markdown(self, number: int, title_prefix: str) -> str:
        """Return the draft as a Markdown file. `title_prefix` goes before a title that lacks the issue's number."""
        title = self.title
        if number_in_title(title) != number:
            title = title_prefix + title
        blocks = [f"---\ntitle: {_quote_for_yaml(title)}\nissue: {number}\ndraft: true\n---"]
        blocks += _escape_paragraphs(self.intro)
        for position, item in enumerate(self.recommendations, 1):
            blocks.append(f"{position}、[{_escape_inline(item.title)}]({item.link})")
            blocks += _escape_paragraphs(item.comment)
        return "\n\n".join(blocks) + "\n"


def _short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]


def _read_items(items: object) -> list[dict[str, Any]]:
    """Return the `items` argument as a list of 1 to `MAX_ITEMS` objects, or raise `RequestError`."""
    if isinstance(items, str):  # Some clients send a list as JSON text.
        with suppress(ValueError, RecursionError):
            items = json.loads(items)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise RequestError(_ITEMS_ADVICE)
    if not 1 <= len(items) <= MAX_ITEMS:
        raise RequestError(f"items has {len(items)} entries; give 1 to {MAX_ITEMS}")
    return items


def _read_recommendation(item: dict[str, Any], name: str) -> Recommendation:
    """Validate one object of the `items` argument. Errors call it by `name`, such as `items[0]`."""
    unknown_keys = item.keys() - _ITEM_KEYS
    if unknown_keys:
        raise RequestError(f"{name} has the unknown key {min(unknown_keys)[:40]!r}; {_ITEMS_ADVICE}")
    title = _read_required_line(item.get("title"), f"{name}.title", MAX_TITLE_CHARS)
    link = _read_link(item.get("link") or item.get("url"), f"{name}.link")
    comment = _read_text(item.get("comment"), f"{name}.comment", MAX_COMMENT_CHARS)
    return Recommendation(title, link, " ".join(comment.split()))


def _read_text(value: object, name: str, max_chars: int) -> str:
    """Return a text argument without invisible characters, blank lines or repeated spaces."""
    if value is None:
        return ""
    if not isinstance(value, str | int | float):
        raise RequestError(f"{name} must be text")
    text = str(value).strip()
    if len(text) > max_chars:
        raise RequestError(f"{name} has {len(text)} characters and the limit is {max_chars}; shorten it")
    text = "".join(char for char in text if _is_printable(char))
    text = _INVISIBLE_MARKS.sub("", text)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    return "\n".join(line for line in lines if line)


def _is_printable(char: str) -> bool:
    return char.isspace() or unicodedata.category(char) not in _UNPRINTABLE_CATEGORIES


def _read_required_line(value: object, name: str, max_chars: int) -> str:
    """Return a text argument as a single line. Raise `RequestError` if it is empty."""
    text = _read_text(value, name, max_chars)
    if not text:
        raise RequestError(f"{name} is required")
    return text.replace("\n", " ")


def _read_link(value: object, name: str) -> str:
    """Validate a link argument, and return it escaped for use as the target of a Markdown link."""
    link = _read_required_line(value, name, MAX_LINK_CHARS)
    if not _is_web_url_without_login(link):
        raise RequestError(f"{name} must be an http:// or https:// address, with no password in it")
    encoded = quote(link, safe="%/;,:@&=+!?#[]")
    return _ENTITY_START.sub(r"\\&", encoded)


def _is_web_url_without_login(link: str) -> bool:
    try:
        parts = urlsplit(link)
    except ValueError:
        return False
    if parts.scheme not in ("http", "https") or "@" in parts.netloc:
        return False
    return bool(_HOST_NAME.fullmatch(parts.hostname or ""))


def _quote_for_yaml(text: str) -> str:
    """Return text as a quoted YAML string that holds no HTML tag and no template."""
    quoted = json.dumps(_break_templates(text), ensure_ascii=False)
    return quoted.replace("<", r"\u003c").replace(">", r"\u003e")


def _escape_paragraphs(text: str) -> list[str]:
    """Return each line of plain text as a Markdown paragraph, with inline and block markup escaped."""
    return [_BLOCK_MARKUP.sub(r"\g<digits>\\\g<mark>", _escape_inline(line)) for line in text.splitlines()]


def _escape_inline(text: str) -> str:
    """Escape the characters that Markdown, HTML or a template engine would read as markup within a line."""

    def escape(match: re.Match[str]) -> str:
        char = match[0]
        return _HTML_ENTITIES.get(char, "\\" + char)

    return _INLINE_MARKUP.sub(escape, _break_templates(text))


def _break_templates(text: str) -> str:
    """Put a space inside `{{` and `{%`, so that Vue and Liquid do not run the text as a template.

    A Markdown escape would not do, because it is undone before the template engine sees the page.
    """
    return _TEMPLATE_START.sub("{ ", text)
