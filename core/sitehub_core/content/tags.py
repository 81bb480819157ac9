"""The tags by which plugins mark a part of a post, and which of them belong together.

| Syntax | Example |
|---|---|
| A shortcode | `[name a="b"]…[/name]`, `{name}…{/name}`, `【name】…【/name】` |
| A template's tag | `{% name %}…{% endname %}`, `{{< name >}}…{{< /name >}}` |
| A WordPress block | `<!-- wp:name {…} -->…<!-- /wp:name -->` |
| A pair of comments | `<!-- name start -->…<!-- name end -->`, `<!-- name -->…<!-- /name -->` |
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

Syntax = Literal["[", "{", "【", "{%", "{{", "block", "comment"]

# An editor that writes Markdown may put a backslash before a bracket or an underscore.
_NAME = r"(?P<name>(?:[\w-]|\\_|\.(?=\w))++)"
_SHORTCODES: dict[Syntax, re.Pattern[str]] = {
    "[": re.compile(rf"\\?\[(?P<closes>/ ?)?{_NAME}(?P<attributes>[^\[\]]*+)(?P<end>\])?"),
    "{": re.compile(rf"\{{(?P<closes>/ ?)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}})?"),
    "【": re.compile(rf"【(?P<closes>/ ?)?{_NAME}(?P<attributes>[^【】]*+)(?P<end>】)?"),
    "{%": re.compile(rf"\{{%-?\s*+(?P<closes>end[_ ]?)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}})?"),
    "{{": re.compile(rf"\{{\{{[<%]\s*+(?P<closes>/\s*+)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}}\}})?"),
}
_CLOSING_SIGNS: dict[Syntax, str] = {"[": "[/", "{": "{/", "【": "【/", "{%": "{%", "{{": "{{"}
_LINK_TARGET = re.compile(r"\((?:https?://|[./#])[^\s()\[\]]*+[)\s]")
_COMMENT = re.compile(r"<!--(?P<text>(?:(?!-->|<!--).)*+)-->", re.S)
_BLOCK = re.compile(r"(?P<closes>/)?wp:(?P<name>[\w/-]++)\s*+(?P<attributes>.*)", re.S)
_OPENING_WORDS = frozenset({"start", "starts", "begin", "begins", "开始"})
_CLOSING_WORDS = frozenset({"end", "ends", "stop", "结束"})
_COMMENT_WORD = re.compile(r"开始|结束|[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])|(?:(?!开始|结束)[^\W_a-zA-Z0-9])+")
_COMMENT_HEAD = re.compile(r"(?:(?!\s[\w-]++=)[^=(\[{\"'])*+")
_LONGEST_COMMENT_NAME = 200


class Tag(NamedTuple):
    """An opening or a closing tag."""

    start: int
    end: int
    """For a tag that never ends, the end of what was read of it."""
    syntax: Syntax
    name: str
    """In lower case."""
    attributes: str
    closes: bool
    is_link: bool = False
    """Whether it may be the words of a Markdown link, as in `[/docs](/docs)`."""


class Enclosure(NamedTuple):
    """An opening tag, with the closing tag that ends its text."""

    opening: Tag
    closing: Tag


def find_tags(text: str, syntaxes: Collection[Syntax] = ()) -> Iterator[Tag]:
    """Find the tags of every syntax that closes something in the text, and those of `syntaxes` in any case."""
    for syntax, pattern in _SHORTCODES.items():
        if syntax in syntaxes or _CLOSING_SIGNS[syntax] in text:
            yield from _shortcode_tags(text, syntax, pattern)
    for comment in _COMMENT.finditer(text):
        if tag := _comment_tag(comment):
            yield tag


def enclosures(outside: Sequence[Tag], in_code: Sequence[Tag]) -> list[Enclosure]:
    """Pair the tags of one name. Where they do not balance, every reading is given, the widest among them.

    Tags in code pair with each other and enclose nothing. One that is left over may still belong to a tag
    outside, since a stray backtick or an open fence makes code of what the plugin takes for a tag.
    """
    pairs, unclosed, unopened = _balanced(outside)
    _, unclosed_in_code, unopened_in_code = _balanced(in_code)
    closings = [tag for tag in (*outside, *unopened_in_code) if tag.closes]
    if closings:
        last = max(closings)
        pairs += [Enclosure(tag, last) for tag in unclosed if tag.start < last.start and not tag.is_link]
    openings = sorted(tag for tag in (*outside, *unclosed_in_code) if not tag.closes)
    for tag in unopened:
        if earlier := bisect_left(openings, tag):
            pairs.append(Enclosure(openings[earlier - 1], tag))
    return [pair for pair in pairs if not (pair.opening.is_link and pair.closing.is_link)]


def unclosed_tags(tags: Sequence[Tag]) -> list[Tag]:
    """Of the tags of one name, the opening ones that nothing closes."""
    return _balanced(tags)[1]


def _balanced(tags: Sequence[Tag]) -> tuple[list[Enclosure], list[Tag], list[Tag]]:
    """The pairs as they nest, then the opening tags and the closing tags that are left over."""
    pairs: list[Enclosure] = []
    opened: list[Tag] = []
    unopened: list[Tag] = []
    for tag in tags:
        if not tag.closes:
            opened.append(tag)
        elif opened:
            pairs.append(Enclosure(opened.pop(), tag))
        else:
            unopened.append(tag)
    return pairs, opened, unopened


def _shortcode_tags(text: str, syntax: Syntax, pattern: re.Pattern[str]) -> Iterator[Tag]:
    """Only the start of an opening tag decides its name, so nothing in its attributes can disguise it."""
    for found in pattern.finditer(text):
        closes = bool(found["closes"])
        is_path = found["attributes"].startswith("/")
        if closes and (is_path or not found["end"]):
            continue
        name = found["name"].replace("\\", "").casefold()
        link = _LINK_TARGET.match(text, found.end()) if syntax == "[" else None
        is_link = link is not None and (not closes or f"/{name}" in link[0].casefold())
        yield Tag(found.start(), found.end(), syntax, name, found["attributes"], closes, is_link)


def _comment_tag(comment: re.Match[str]) -> Tag | None:
    text = comment["text"].strip()
    start, end = comment.span()
    if block := _BLOCK.fullmatch(text):
        if block["attributes"].endswith("/"):  # It encloses nothing.
            return None
        name = block["name"].casefold().removeprefix("core/")
        return Tag(start, end, "block", name, block["attributes"], bool(block["closes"]))
    head = _COMMENT_HEAD.match(text[:_LONGEST_COMMENT_NAME])
    assert head  # The pattern matches an empty text too.
    name, closes = _comment_name(head[0])
    if not name:
        return None
    return Tag(start, end, "comment", name, text[head.end() :], closes)


def _comment_name(head: str) -> tuple[str, bool]:
    """The name in `name start`, `END name` or `/name`, and whether the comment closes it."""
    words = [(found[0].casefold(), found) for found in _COMMENT_WORD.finditer(head)]
    signals = [(word, found) for word, found in words if word in _OPENING_WORDS | _CLOSING_WORDS]
    name = head
    closes = head.startswith("/")
    if signals and not closes:
        word, found = signals[-1]
        name = head[: found.start()]
        if not _COMMENT_WORD.search(name):
            name = head[found.end() :]
        closes = word in _CLOSING_WORDS
    return re.sub(r"^[\W_]+|[\W_]+$", "", name).casefold(), closes
