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
# `start` or `end` stands first or last, and what follows a colon after it is a remark.
_SIGNAL = r"(?:(?P<opens>starts?|begins?|开始)|ends?|stop|结束)"
_SIGNAL_LAST = re.compile(rf"(?P<name>.*?){_SIGNAL}[\W_]*+\Z", re.I | re.S)
_SIGNAL_FIRST = re.compile(rf"[\W_]*+{_SIGNAL}(?P<name>.*)", re.I | re.S)
_SIGNAL_WITHIN = re.compile(rf"(?P<name>.*?)(?<![a-z]){_SIGNAL}(?![a-z])", re.I | re.S)
_REMARK = re.compile(rf"{_SIGNAL}(?P<remark>\s*+[:：])", re.I)
_COMMENT_HEAD = re.compile(r"(?:(?!\s[\w-]++=)[^=(\[{\"'])*+")
_DIVIDER = re.compile(r"(?:[\w-]+/[\w-]*)?(?:paywall|members?[-_ ]?only|subscribers?[-_ ]?only)[\w-]*")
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
    yield from _comment_tags(text)


def is_divider(name: str) -> bool:
    """Whether a block or a comment of this name, standing alone, keeps the rest of the post for members."""
    return bool(_DIVIDER.fullmatch(name[:_LONGEST_COMMENT_NAME]))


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


def _comment_tags(text: str) -> Iterator[Tag]:
    """Blocks, and every other comment: any of them opens a pair, if a later one closes its name."""
    signalled: list[Tag] = []
    plain: list[Tag] = []
    for comment in _COMMENT.finditer(text):
        start, end = comment.span()
        said = comment["text"].strip()
        if block := _BLOCK.fullmatch(said):
            name = block["name"].casefold().removeprefix("core/")
            encloses_nothing = block["attributes"].endswith("/")
            if not encloses_nothing or is_divider(name):
                yield Tag(start, end, "block", name, block["attributes"], bool(block["closes"]))
            continue
        head = _head_of(said)
        tag = Tag(start, end, "comment", _trimmed(head), said[len(head) :], closes=head.startswith("/"))
        if tag.closes:
            signalled.append(tag)
            continue
        plain.append(tag)
        signal = _SIGNAL_LAST.match(head) or _SIGNAL_FIRST.match(head) or _SIGNAL_WITHIN.match(head)
        if signal:
            signalled.append(tag._replace(name=_trimmed(signal["name"]), closes=not signal["opens"]))
    tags = [*plain, *_with_matching_names(signalled, plain)]
    yield from sorted(tag for tag in tags if tag.name)


def _head_of(comment: str) -> str:
    """The comment's words, without any settings or remark after them."""
    head = _COMMENT_HEAD.match(comment[:_LONGEST_COMMENT_NAME])
    assert head  # The pattern matches an empty text too.
    remark = _REMARK.search(head[0])
    return head[0][: remark.start("remark")] if remark else head[0]


def _trimmed(name: str) -> str:
    return re.sub(r"^[\W_]+|[\W_]+$", "", name).casefold()


def _with_matching_names(signalled: Sequence[Tag], plain: Sequence[Tag]) -> Iterator[Tag]:
    """An end that names no start, as `<!-- end -->` does, takes the name of the last start that has no end."""
    opened = {tag.name for tag in (*signalled, *plain) if not tag.closes and tag.name}
    closed = {tag.name for tag in signalled if tag.closes}
    waiting: list[str] = []
    for tag in signalled:
        if not tag.closes and tag.name not in closed:
            waiting.append(tag.name)
        if tag.closes and tag.name not in opened and waiting:
            yield tag._replace(name=waiting[-1])
            if len(waiting) > 1:  # The outermost stays, since this may not be its real end.
                waiting.pop()
        else:
            yield tag
