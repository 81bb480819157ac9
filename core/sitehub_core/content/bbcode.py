"""Reading BBCode, as Discuz! and most other forums write it. It is rewritten as HTML, which then becomes Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.inline import WITHHELD_MARK
from sitehub_core.content.listings import CodeSpan

_CODE_OPENING = re.compile(r"\[(?P<name>code|pre|php|html)(?P<option>[= ][^\[\]\n]*+)?\]", re.I | re.A)
_LANGUAGE = re.compile(r"""=["']?(?P<name>[\w+#-]++)""")
_HIGHLIGHTER = re.compile(r"(\[/?)mw_shl_code(?=[=\]])", re.I)  # A common plugin's name for `[code]`.
_TAG = re.compile(r"\[(?P<closes>/)?(?P<name>[a-z][a-z0-9]*+|\*)(?P<option>[= ][^\[\]\n]*+)?\]", re.I)

_EDIT_NOTICE = re.compile(r"\A(?:\[i=s\][^\[\]]*+\[/i\]|\[ 本帖最[后後]由 [^\[\]]*+\])\s*+")
# A post's background, its opening animation, and the name of the group that it was copied from.
_DECORATION = re.compile(r"\[(postbg|begin|groupid)(?:=[^\[\]]*+)?\][^\[\]]*+\[/\1\]", re.I)
_SMILEY = re.compile(r"\{:\w++:\}")
_NO_LINK = "\ufdee"
"""Stands between `]` and `(` while hidden text is sought, so that no tag is taken for a Markdown link."""

_SAME_IN_HTML = "b i s del strike sub sup ul ol li table tr td th h1 h2 h3 h4 h5 h6"
_ELEMENTS = {
    **{name: name for name in _SAME_IN_HTML.split()},
    **dict.fromkeys(("align", "left", "center", "right", "justify", "p", "indent"), "div"),
    "quote": "blockquote",
    "list": "ul",
}
_STYLES = frozenset({"u", "ins", "mark", "color", "backcolor", "size", "font", "float", "fly"})
"""Markdown has nothing for these, so only their text is kept."""
_LINKS = frozenset({"url", "email"})
_PLAYERS = frozenset({"media", "audio", "video", "flash", "swf"})
_ATTACHMENTS = frozenset({"attach", "attachimg"})
_PAIRED = frozenset({*_ELEMENTS, *_STYLES, *_LINKS, *_PLAYERS, *_ATTACHMENTS, "img"})
_LONE = {"hr": "<hr>", "page": "<br><br>"}
_DEEPEST = 30

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*+):", re.I)
_LINK_SCHEMES = frozenset({"http", "https", "ftp", "mailto", "tel", "magnet", "ed2k", "thunder"})
_CONTROL = re.compile(r"[\x00-\x1f]")
_QUOTED_AUTHOR = re.compile(r"""=["']?(?P<name>[^"',;]++)""")


@dataclass(slots=True)
class _Tag:
    """A tag of a known name."""

    name: str
    option: str
    closes: bool
    written: str
    partner: int | None = None
    """The place, among the tokens, of the tag that it pairs with."""


@dataclass(frozen=True, slots=True)
class _Code:
    """A block of code, from its opening tag to its closing one."""

    opening: re.Match[str]
    closing: re.Match[str]


_Token = str | _Tag | _Code


def bbcode_source(body: str) -> str:
    """The author's text, without what the forum adds to it."""
    body = _EDIT_NOTICE.sub("", body)
    parts = []
    for part in _split_at_code(body):
        if isinstance(part, _Code):
            parts.append(body[part.opening.start() : part.closing.end()])
        else:
            parts.append(_HIGHLIGHTER.sub(r"\1code", _DECORATION.sub("", part)))
    return "".join(parts).replace("](", f"]{_NO_LINK}(")


def bbcode_code(source: str) -> list[CodeSpan]:
    """Find the code. Discuz! knows only a bare `[code]`, and acts on the tags inside any other spelling."""
    spans = []
    for part in _split_at_code(source):
        if isinstance(part, _Code):
            is_certain = part.opening[0].lower() == "[code]" and part.closing[0] in ("[/code]", "[/CODE]")
            spans.append(CodeSpan(part.opening.end(), part.closing.start(), is_certain))
    return spans


def bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert BBCode in which HTML is only text."""
    return html_to_markdown(_HtmlWriter(source, allows_html=False).html(), page_url)


def html_bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert HTML that has BBCode in it."""
    return html_to_markdown(_HtmlWriter(source, allows_html=True).html(), page_url)


def raw_bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert a post whose author switched BBCode off, so that its tags are text too."""
    return html_to_markdown(_text_as_html(source.replace(_NO_LINK, "")), page_url)


def _split_at_code(source: str) -> Iterator[str | _Code]:
    done = 0
    never_closed = set()
    for opening in _CODE_OPENING.finditer(source):
        name = opening["name"].lower()
        if opening.start() < done or name in never_closed:
            continue
        closing = re.compile(rf"\[/{name}\]", re.I | re.A).search(source, opening.end())
        if not closing:
            never_closed.add(name)
            continue
        yield source[done : opening.start()]
        yield _Code(opening, closing)
        done = closing.end()
    yield source[done:]


def _tokens(source: str) -> list[_Token]:
    tokens: list[_Token] = []
    for part in _split_at_code(source):
        if isinstance(part, _Code):
            tokens.append(part)
            continue
        done = 0
        for found in _TAG.finditer(part):
            name = found["name"].lower()
            if name in _PAIRED or name in _LONE or name == "*":
                tokens.append(part[done : found.start()])
                tokens.append(_Tag(name, found["option"] or "", bool(found["closes"]), found[0]))
                done = found.end()
        tokens.append(part[done:])
    _pair(tokens)
    return tokens


def _pair(tokens: list[_Token]) -> None:
    """Give each closing tag the nearest open one of its name."""
    opened: dict[str, list[tuple[int, _Tag]]] = defaultdict(list)
    for place, tag in enumerate(tokens):
        if not isinstance(tag, _Tag) or tag.name not in _PAIRED:
            continue
        if not tag.closes:
            opened[tag.name].append((place, tag))
        elif opened[tag.name]:
            tag.partner, opening = opened[tag.name].pop()
            opening.partner = place


class _HtmlWriter:
    """Rewrites one text as HTML, in one pass."""

    def __init__(self, source: str, *, allows_html: bool) -> None:
        self._tokens = _tokens(source.replace(_NO_LINK, ""))
        self._allows_html = allows_html
        self._end_tags: dict[int, str] = {}  # For each open element, by the place of its closing tag.
        self._open_lists = 0

    def html(self) -> str:
        parts = []
        place = 0
        while place < len(self._tokens):
            token = self._tokens[place]
            if isinstance(token, str):
                parts.append(self._text(token, place))
            elif isinstance(token, _Code):
                parts.append(_code_block(token))
            elif whole := self._whole_element(token, place):
                parts.append(whole)
                place += 2
            else:
                parts.append(self._tag(token, place))
            place += 1
        return "".join(parts)

    def _text(self, text: str, place: int) -> str:
        text = _SMILEY.sub("", text)
        if self._allows_html:
            return text
        before = self._tokens[place - 1] if place else None
        is_in_a_frame = isinstance(before, _Tag) and before.name in ("table", "tr", "td", "th", "list")
        return "" if is_in_a_frame and text == "\n" else _text_as_html(text)

    def _whole_element(self, tag: _Tag, place: int) -> str:
        """The HTML for a pair of tags around an address or an id. Empty for any other tag."""
        inside = self._tokens[place + 1]
        if tag.partner != place + 2 or not isinstance(inside, str):
            return ""
        inside = inside.strip()
        if tag.name in _ATTACHMENTS or inside.startswith("attach://"):
            return WITHHELD_MARK  # A file has permissions of its own.
        is_bare_link = tag.name in _LINKS and not tag.option
        if not (is_bare_link or tag.name in _PLAYERS or tag.name == "img"):
            return ""
        address = _address(inside, tag.name)
        if not address:
            return _text_as_html(inside)
        if tag.name == "img":
            return f'<img src="{address}">'
        return f'<a href="{address}">{escape(inside)}</a>'

    def _tag(self, tag: _Tag, place: int) -> str:
        if tag.name in _LONE and not tag.closes and not tag.option:
            return _LONE[tag.name]
        if tag.name == "*" and self._open_lists:
            return "" if tag.closes else "<li>"
        if tag.partner is None:
            # Editors leave styles unbalanced, but the `[i]` of `a[i]` is text.
            is_leftover = tag.closes or (tag.name in _STYLES and tag.option.startswith("="))
            return "" if is_leftover else escape(tag.written)
        if tag.name == "list":
            self._open_lists += -1 if tag.closes else 1
        if tag.closes:
            return self._end_tags.pop(place, "")
        if len(self._end_tags) >= _DEEPEST:
            return ""
        start_tag, self._end_tags[tag.partner] = _element(tag)
        return start_tag


def _element(tag: _Tag) -> tuple[str, str]:
    """The HTML that stands for an opening tag, and for its closing one."""
    if tag.name in _LINKS:
        address = _address(tag.option[1:].strip("\"' "), tag.name)
        return (f'<a href="{address}">', "</a>") if address else ("", "")
    name = "ol" if tag.name == "list" and tag.option else _ELEMENTS.get(tag.name)
    if not name:
        return "", ""
    author = _QUOTED_AUTHOR.match(tag.option) if tag.name == "quote" else None
    credit = f"{escape(author['name'])}:<br>" if author else ""
    return f"<{name}>{credit}", f"</{name}>"


def _address(written: str, tag_name: str) -> str:
    """The address, escaped for an attribute. Empty if it is no safe link."""
    if not written or WITHHELD_MARK in written or _CONTROL.search(written):
        return ""
    if tag_name == "email":
        written = f"mailto:{written}"
    elif written.lower().startswith("www."):
        written = f"http://{written}"
    scheme = _SCHEME.match(written)
    if scheme and scheme[1].lower() not in _LINK_SCHEMES:
        return ""
    return escape(written)


def _code_block(code: _Code) -> str:
    text = code.opening.string[code.opening.end() : code.closing.start()]
    named = _LANGUAGE.search(code.opening["option"] or "")
    language = (named["name"] if named else code.opening["name"]).lower()
    if language in ("code", "pre"):
        language = ""
    return f'<pre class="language-{language}">{escape(text)}</pre>'


def _text_as_html(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")
