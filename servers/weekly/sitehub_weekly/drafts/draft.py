"""A draft as the caller gave it, checked, and as Markdown in which that text can only be text."""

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

_ITEMS_ADVICE = "items must be a list of objects, each with title, link and comment"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[<>\\`*_\[\]{}|~$]|&(?=#?\w+;)")
# What would make a line a heading, list, rule, container, import or entry of its own.
_BLOCK_START = re.compile(r"^(\d*)([#+=:-]|(?<=\d)[.)](?!\d))")
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Pick:
    """One recommendation in a draft."""

    title: str
    link: str
    comment: str


@dataclass(frozen=True, slots=True)
class Draft:
    """The checked text of a proposed issue."""

    title: str
    intro: str
    picks: tuple[Pick, ...]

    @classmethod
    def of(cls, title: str, intro: str, items: object) -> "Draft":
        picks = tuple(_pick(item, f"items[{index}]") for index, item in enumerate(_listed(items)))
        return cls(_line(title, "title", MAX_TITLE_CHARS), _text(intro, "intro", MAX_INTRO_CHARS), picks)

    @property
    def title_key(self) -> str:
        return _digest(self.title)

    @property
    def key(self) -> str:
        """The same for the same draft, whenever it is sent and whatever number it gets."""
        return f"{self.title_key}-{_digest([self.intro, [(p.title, p.link, p.comment) for p in self.picks]])}"

    def markdown(self, number: int, title_prefix: str) -> str:
        title = self.title if number_in_title(self.title) == number else title_prefix + self.title
        quoted = (
            json.dumps(_untemplated(title), ensure_ascii=False)
            .replace("<", r"\u003c")
            .replace(">", r"\u003e")
        )
        parts = [f"---\ntitle: {quoted}\nissue: {number}\ndraft: true\n---", *_paragraphs(self.intro)]
        for position, pick in enumerate(self.picks, 1):
            parts += [f"{position}、[{_escaped(pick.title)}]({pick.link})", *_paragraphs(pick.comment)]
        return "\n\n".join(parts) + "\n"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]


def _listed(items: object) -> list[Any]:
    if isinstance(items, str):  # Some clients send a list as JSON text.
        with suppress(ValueError, RecursionError):
            items = json.loads(items)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise RequestError(_ITEMS_ADVICE)
    if not 1 <= len(items) <= MAX_ITEMS:
        raise RequestError(f"items has {len(items)} entries; give 1 to {MAX_ITEMS}")
    return items


def _pick(item: dict[str, Any], name: str) -> Pick:
    if unknown := sorted(item.keys() - {"title", "link", "url", "comment"}):
        raise RequestError(f"{name} has the unknown key {unknown[0][:40]!r}; {_ITEMS_ADVICE}")
    return Pick(
        _line(item.get("title"), f"{name}.title", MAX_TITLE_CHARS),
        _link(item.get("link") or item.get("url"), f"{name}.link"),
        " ".join(_text(item.get("comment"), f"{name}.comment", MAX_COMMENT_CHARS).split()),
    )


def _text(value: object, name: str, longest: int) -> str:
    if not isinstance(value, str | int | float | None):
        raise RequestError(f"{name} must be text")
    text = "" if value is None else str(value).strip()
    if len(text) > longest:
        raise RequestError(f"{name} has {len(text)} characters and the limit is {longest}; shorten it")
    shown = (char for char in text if char.isspace() or unicodedata.category(char) not in ("Cc", "Cs"))
    lines = (" ".join(line.split()) for line in _DIRECTION_MARKS.sub("", "".join(shown)).splitlines())
    return "\n".join(filter(None, lines))


def _line(value: object, name: str, longest: int) -> str:
    if not (text := _text(value, name, longest)):
        raise RequestError(f"{name} is required")
    return text.replace("\n", " ")


def _link(value: object, name: str) -> str:
    link = _line(value, name, MAX_LINK_CHARS)
    try:
        parts = urlsplit(link)
        host = parts.hostname if parts.scheme in ("http", "https") and "@" not in parts.netloc else None
    except ValueError:
        host = None
    if not host or not re.fullmatch(r"[\w.:-]+", host):
        raise RequestError(f"{name} must be an http:// or https:// address, with no password in it")
    # A Markdown link would read `&copy;` as a character.
    return re.sub(r"&(?=#?\w+;)", r"\\&", quote(link, safe="%/;,:@&=+!?#[]"))


def _paragraphs(text: str) -> list[str]:
    return [_BLOCK_START.sub(r"\1\\\2", _escaped(line)) for line in text.splitlines()]


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), _untemplated(text))


def _untemplated(text: str) -> str:
    """Vue and Liquid run what is in `{{ }}` after Markdown has undone any escape, so the braces are parted."""
    return re.sub(r"\{(?=[{%])", "{ ", text)
