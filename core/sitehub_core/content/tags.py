"""Find the tags with which plugins mark a part of a post, and pair the opening tags with the closing ones.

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
"""How a tag is written: the bracket that starts a shortcode, or `block` (WordPress) or `comment`."""

# An editor that writes Markdown may put a backslash before a bracket or an underscore.
_NAME = r"(?P<name>(?:[\w-]|\\_|\.(?=\w))++)"
_SHORTCODE_PATTERNS: dict[Syntax, re.Pattern[str]] = {
    "[": re.compile(rf"\\?\[(?P<closes>/ ?)?{_NAME}(?P<attributes>[^\[\]]*+)(?P<end>\])?"),
    "{": re.compile(rf"\{{(?P<closes>/ ?)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}})?"),
    "【": re.compile(rf"【(?P<closes>/ ?)?{_NAME}(?P<attributes>[^【】]*+)(?P<end>】)?"),
    "{%": re.compile(rf"\{{%-?\s*+(?P<closes>end[_ ]?)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}})?"),
    "{{": re.compile(rf"\{{\{{[<%]\s*+(?P<closes>/\s*+)?{_NAME}(?P<attributes>[^{{}}]*+)(?P<end>\}}\}})?"),
}
_CLOSING_TAG_PREFIXES: dict[Syntax, str] = {"[": "[/", "{": "{/", "【": "【/", "{%": "{%", "{{": "{{"}
# The address after the words of a Markdown link: `(https://a.example)`, `(/docs)`.
_LINK_ADDRESS = re.compile(r"\((?:https?://|[./#])[^\s()\[\]]*+[)\s]")

_COMMENT = re.compile(r"<!--(?P<text>(?:(?!-->|<!--).)*+)-->", re.S)
_WORDPRESS_BLOCK = re.compile(r"(?P<closes>/)?wp:(?P<name>[\w/-]++)\s*+(?P<attributes>.*)", re.S)
# A keyword says whether a comment opens or closes a part: `fans start`, `BEGIN fans`, `fans end here`.
_KEYWORD = r"(?:(?P<opens>starts?|begins?|开始)|ends?|stop|结束)"
_KEYWORD_LAST = re.compile(rf"(?P<name>.*?){_KEYWORD}[\W_]*+\Z", re.I | re.S)
_KEYWORD_FIRST = re.compile(rf"[\W_]*+{_KEYWORD}(?P<name>.*)", re.I | re.S)
_KEYWORD_WITHIN = re.compile(rf"(?P<name>.*?)(?<![a-z]){_KEYWORD}(?![a-z])", re.I | re.S)
# A colon after the keyword starts a remark: `fans start: do not edit`.
_REMARK = re.compile(rf"{_KEYWORD}(?P<remark>\s*+[:：])", re.I)
# A comment's text up to its first `key=`, bracket or quote.
_BEFORE_ATTRIBUTES = re.compile(r"(?:(?!\s[\w-]++=)[^=(\[{\"'])*+")
_SURROUNDING_PUNCTUATION = re.compile(r"^[\W_]+|[\W_]+$")
# `jetpack/paywall`, `members-only`.
_PAYWALL_DIVIDER = re.compile(
    r"(?:[\w-]+/[\w-]*)?(?:paywall|members?[-_ ]?only|subscribers?[-_ ]?only)[\w-]*"
)
_MAX_COMMENT_NAME_CHARS = 200


class Tag(NamedTuple):
    """An opening or closing tag of a shortcode, a WordPress block or a pair of comments. Tags sort by position."""

    start: int
    end: int
    """The offset after the tag. If its closing bracket is missing, the offset after its attributes."""
    syntax: Syntax
    name: str
    """The tag's name, in lower case."""
    attributes: str
    closes: bool
    is_link: bool = False
    """Whether the supposed tag may really be the text of a Markdown link, as in `[/docs](/docs)`."""


class TagPair(NamedTuple):
    """An opening tag, and the closing tag that ends its text."""

    opening: Tag
    closing: Tag


class _Nesting(NamedTuple):
    """The result of matching tags that share a name: the properly nested pairs, and the unmatched tags."""

    pairs: list[TagPair]
    unclosed: list[Tag]
    unopened: list[Tag]


def find_tags(text: str, syntaxes: Collection[Syntax] = ()) -> Iterator[Tag]:
    """Yield the tags of the shortcodes, WordPress blocks and HTML comments in a text.

    A shortcode syntax such as `{name}` is skipped if the text has no sign of a closing tag in that syntax. The syntaxes
    in `syntaxes` are never skipped.
    """
    for syntax, pattern in _SHORTCODE_PATTERNS.items():
        if syntax in syntaxes or _CLOSING_TAG_PREFIXES[syntax] in text:
            yield from _find_shortcode_tags(text, syntax, pattern)
    yield from _find_comment_tags(text)


def is_paywall_divider(name: str) -> bool:
    """Return whether a WordPress block or comment of this name makes the rest of a post members-only.

    Such a divider, like `<!--members-only-->`, has no closing tag.
    """
    return bool(_PAYWALL_DIVIDER.fullmatch(name[:_MAX_COMMENT_NAME_CHARS]))


def pair_tags(in_prose: Sequence[Tag], in_code: Sequence[Tag]) -> list[TagPair]:
    """Pair up opening and closing tags that share a name, given those outside code and those inside it.

    An unmatched tag is paired too, even with a tag that already has a partner, so that errors hide more text and not
    less.

    Tags inside code are examples, and pairs of them are not returned. But an unmatched tag in code may be paired with
    one in prose. A stray backtick or an unclosed fence can make a tag look like code although the site's plugin runs
    it.
    """
    prose = _match_nested(in_prose)
    code = _match_nested(in_code)
    pairs = prose.pairs

    # An opening tag that is left over runs to the very last closing tag.
    closings = [tag for tag in (*in_prose, *code.unopened) if tag.closes]
    if closings:
        last_closing = max(closings)
        for opening in prose.unclosed:
            if opening.start < last_closing.start and not opening.is_link:
                pairs.append(TagPair(opening, last_closing))

    # A closing tag that is left over runs back to the nearest opening tag.
    openings = sorted(tag for tag in (*in_prose, *code.unclosed) if not tag.closes)
    for closing in prose.unopened:
        openings_before = bisect_left(openings, closing)
        if openings_before:
            pairs.append(TagPair(openings[openings_before - 1], closing))

    return [pair for pair in pairs if not (pair.opening.is_link and pair.closing.is_link)]


def unclosed_tags(tags: Sequence[Tag]) -> list[Tag]:
    """Return the opening tags that have no closing tag, from among the tags of one name."""
    return _match_nested(tags).unclosed


def _match_nested(tags: Sequence[Tag]) -> _Nesting:
    """Pair each closing tag with the nearest opening tag before it that is still open."""
    pairs = []
    open_tags = []
    unopened = []
    for tag in tags:
        if not tag.closes:
            open_tags.append(tag)
        elif open_tags:
            pairs.append(TagPair(open_tags.pop(), tag))
        else:
            unopened.append(tag)
    return _Nesting(pairs, unclosed=open_tags, unopened=unopened)


def _find_shortcode_tags(text: str, syntax: Syntax, pattern: re.Pattern[str]) -> Iterator[Tag]:
    """Yield the shortcode tags of one syntax.

    An opening tag needs no closing bracket, so that nothing in its attributes can stop it from being recognised.
    """
    for match in pattern.finditer(text):
        closes = bool(match["closes"])
        is_path = match["attributes"].startswith("/")  # Such as `[/usr/bin]`.
        if closes and (is_path or not match["end"]):
            continue
        name = match["name"].replace("\\", "").casefold()
        is_link = syntax == "[" and _may_be_link_text(match, name)
        yield Tag(match.start(), match.end(), syntax, name, match["attributes"], closes, is_link)


def _may_be_link_text(tag: re.Match[str], name: str) -> bool:
    """Return whether a tag in square brackets is followed by `(URL)`, and so may be the text of a Markdown link.

    For a closing tag, the URL must also contain the tag's name, as in `[/docs](/docs)`.
    """
    address = _LINK_ADDRESS.match(tag.string, tag.end())
    if address is None:
        return False
    return not tag["closes"] or f"/{name}" in address[0].casefold()


def _find_comment_tags(text: str) -> Iterator[Tag]:
    """Yield the tags of WordPress blocks, and then those of all other HTML comments.

    A comment can open a pair in two ways, so `<!-- fans start -->` gives two opening tags. The explicit one is named
    `fans`, and is closed by `<!-- fans end -->`. The implicit one is named after the whole comment, and is closed by
    `<!-- /fans start -->`.
    """
    explicit: list[Tag] = []  # The comments that say whether they open or close, with a keyword or a `/`.
    implicit: list[Tag] = []
    for comment in _COMMENT.finditer(text):
        start, end = comment.span()
        content = comment["text"].strip()
        block = _WORDPRESS_BLOCK.fullmatch(content)
        if block:
            name = block["name"].casefold().removeprefix("core/")
            is_self_closing = block["attributes"].endswith("/")
            if not is_self_closing or is_paywall_divider(name):
                yield Tag(start, end, "block", name, block["attributes"], closes=bool(block["closes"]))
            continue

        label = _comment_label(content)
        attributes = content[len(label) :]
        tag = Tag(start, end, "comment", _normalise_name(label), attributes, closes=label.startswith("/"))
        if tag.closes:
            explicit.append(tag)
            continue
        implicit.append(tag)
        keyword = _KEYWORD_LAST.match(label) or _KEYWORD_FIRST.match(label) or _KEYWORD_WITHIN.match(label)
        if keyword:
            explicit.append(tag._replace(name=_normalise_name(keyword["name"]), closes=not keyword["opens"]))

    tags = [*implicit, *_name_unmatched_ends(explicit, implicit)]
    yield from sorted(tag for tag in tags if tag.name)


def _comment_label(content: str) -> str:
    """Return an HTML comment's text without any attributes or remark: `fans start` for `fans start: do not edit`."""
    match = _BEFORE_ATTRIBUTES.match(content[:_MAX_COMMENT_NAME_CHARS])
    assert match  # The pattern matches an empty text too.
    label = match[0]
    remark = _REMARK.search(label)
    return label[: remark.start("remark")] if remark else label


def _normalise_name(name: str) -> str:
    return _SURROUNDING_PUNCTUATION.sub("", name).casefold()


def _name_unmatched_ends(explicit: Sequence[Tag], implicit: Sequence[Tag]) -> Iterator[Tag]:
    """Yield the `explicit` comment tags, giving a name to each closing tag that matches no opening tag.

    In `<!-- fans start -->…<!-- end -->`, the closing tag gets the name `fans`. The name comes from the latest opening
    tag that has no closing tag of its own.
    """
    opened_names = {tag.name for tag in (*explicit, *implicit) if not tag.closes and tag.name}
    closed_names = {tag.name for tag in explicit if tag.closes}
    unclosed_names: list[str] = []
    for tag in explicit:
        if not tag.closes and tag.name not in closed_names:
            unclosed_names.append(tag.name)
        is_unmatched_end = tag.closes and tag.name not in opened_names
        if is_unmatched_end and unclosed_names:
            yield tag._replace(name=unclosed_names[-1])
            if len(unclosed_names) > 1:  # The outermost name stays, since this tag may not be its real end.
                unclosed_names.pop()
        else:
            yield tag
