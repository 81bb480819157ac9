"""Convert BBCode, as Discuz! and most other forums write it, to Markdown by way of HTML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from sitehub_core.content.code_spans import CodeSpan
from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.content.placeholders import WITHHELD_MARK
from sitehub_core.text.words import word_set

_TAG = re.compile(r"\[(?P<closes>/)?(?P<name>[a-z][a-z0-9]*+|\*)(?P<option>[= ][^\[\]\n]*+)?\]", re.I)
_CODE_OPENING = re.compile(r"\[(?P<name>code|pre|php|html)(?P<option>[= ][^\[\]\n]*+)?\]", re.I | re.A)
_LANGUAGE_OPTION = re.compile(r"""=["']?(?P<name>[\w+#-]++)""")
_AUTHOR_OPTION = re.compile(r"""=["']?(?P<name>[^"',;]++)""")
_HIGHLIGHTER_TAG = re.compile(r"(\[/?)mw_shl_code(?=[=\]])", re.I)  # A common plugin's name for `[code]`.

# "This post was last edited by …", which Discuz! puts at the start of a post.
_EDIT_NOTICE = re.compile(r"\A(?:\[i=s\][^\[\]]*+\[/i\]|\[ 本帖最[后後]由 [^\[\]]*+\])\s*+")
# A post's background, its opening animation, and the name of the group that it was copied from.
_DECORATION = re.compile(r"\[(postbg|begin|groupid)(?:=[^\[\]]*+)?\][^\[\]]*+\[/\1\]", re.I)
_SMILEY = re.compile(r"\{:\w++:\}")
_LINK_BREAKER = "\ufdee"
"""A temporary character between `]` and `(`, so that the scan for hidden text takes no tag for a Markdown link."""

_SAME_IN_HTML = word_set("b i s del strike sub sup ul ol li table tr td th h1 h2 h3 h4 h5 h6")
_HTML_ELEMENTS = {
    **{name: name for name in _SAME_IN_HTML},
    **dict.fromkeys(("align", "left", "center", "right", "justify", "p", "indent"), "div"),
    "quote": "blockquote",
    "list": "ul",
}
_STYLE_TAGS = word_set("u ins mark color backcolor size font float fly")
"""The tags that Markdown has no equivalent for. Only their text is kept."""
_LINK_TAGS = word_set("url email")
_PLAYER_TAGS = word_set("media audio video flash swf")
_ATTACHMENT_TAGS = word_set("attach attachimg")
_PAIRED_TAGS = frozenset(
    {*_HTML_ELEMENTS, *_STYLE_TAGS, *_LINK_TAGS, *_PLAYER_TAGS, *_ATTACHMENT_TAGS, "img"}
)
_VOID_TAGS = {"hr": "<hr>", "page": "<br><br>"}
_LIST_ITEM_TAG = "*"
_KNOWN_TAGS = frozenset({*_PAIRED_TAGS, *_VOID_TAGS, _LIST_ITEM_TAG})
_LAYOUT_TAGS = word_set("table tr td th list")
"""The table and list tags. A lone newline after one of them only formats the source, and does not become a `<br>`."""
_MAX_DEPTH = 30

_SCHEME = re.compile(r"(?P<name>[a-z][a-z0-9+.-]*+):", re.I)
_SAFE_SCHEMES = word_set("http https ftp mailto tel magnet ed2k thunder")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


@dataclass(slots=True)
class _Tag:
    """An opening or closing BBCode tag whose name is known."""

    name: str
    option: str
    """The text after the name, such as `=red` in `[color=red]`."""
    closes: bool
    written: str
    partner: int | None = None
    """The index, in the list of tokens, of the matching opening or closing tag. None if there is no match."""


@dataclass(frozen=True, slots=True)
class _CodeBlock:
    """A block of code in BBCode, given by its opening and closing tags."""

    opening: re.Match[str]
    closing: re.Match[str]


_Token = str | _Tag | _CodeBlock


def bbcode_source(body: str) -> str:
    """Return the BBCode that a post's author wrote, without the edit notice and decorations that the forum adds."""
    body = _EDIT_NOTICE.sub("", body)
    parts = []
    for part in _split_at_code(body):
        if isinstance(part, _CodeBlock):
            parts.append(body[part.opening.start() : part.closing.end()])
        else:
            undecorated = _DECORATION.sub("", part)
            parts.append(_HIGHLIGHTER_TAG.sub(r"\1code", undecorated))
    return "".join(parts).replace("](", f"]{_LINK_BREAKER}(")


def bbcode_code_spans(source: str) -> list[CodeSpan]:
    """Find the code blocks in BBCode.

    Only `[code]` with no option is marked as certainly code. Discuz! does not recognise `[code=php]` or `[php]`, so it
    still runs any tags inside them.
    """
    spans = []
    for part in _split_at_code(source):
        if isinstance(part, _CodeBlock):
            is_certain = part.opening[0].lower() == "[code]" and part.closing[0] in ("[/code]", "[/CODE]")
            spans.append(CodeSpan(part.opening.end(), part.closing.start(), is_certain))
    return spans


def bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert BBCode to Markdown, treating any HTML in it as plain text."""
    html = _HtmlWriter(source, allows_html=False).write()
    return html_to_markdown(html, page_url)


def html_bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert a post to Markdown, interpreting both its HTML and its BBCode."""
    html = _HtmlWriter(source, allows_html=True).write()
    return html_to_markdown(html, page_url)


def raw_bbcode_to_markdown(source: str, page_url: str) -> str:
    """Convert a post to Markdown, treating its BBCode and HTML as plain text. This is for posts with BBCode off."""
    html = _text_to_html(source.replace(_LINK_BREAKER, ""))
    return html_to_markdown(html, page_url)


def _split_at_code(source: str) -> Iterator[str | _CodeBlock]:
    """Split BBCode at its code blocks, and yield text and code blocks alternately, starting and ending with text."""
    position = 0
    never_closed = set()
    for opening in _CODE_OPENING.finditer(source):
        name = opening["name"].lower()
        if opening.start() < position or name in never_closed:
            continue
        closing_tag = re.compile(rf"\[/{name}\]", re.I | re.A)
        closing = closing_tag.search(source, opening.end())
        if not closing:
            never_closed.add(name)
            continue
        yield source[position : opening.start()]
        yield _CodeBlock(opening, closing)
        position = closing.end()
    yield source[position:]


def _tokenise(source: str) -> list[_Token]:
    """Split BBCode into tokens: known tags, code blocks and text.

    Every tag and code block has a text token on each side, which may be an empty string.
    """
    tokens: list[_Token] = []
    for part in _split_at_code(source):
        if isinstance(part, _CodeBlock):
            tokens.append(part)
            continue
        position = 0
        for match in _TAG.finditer(part):
            name = match["name"].lower()
            if name in _KNOWN_TAGS:
                tokens.append(part[position : match.start()])
                tokens.append(_Tag(name, match["option"] or "", bool(match["closes"]), written=match[0]))
                position = match.end()
        tokens.append(part[position:])
    _pair_tags(tokens)
    return tokens


def _pair_tags(tokens: list[_Token]) -> None:
    """Match each closing tag with the nearest unclosed opening tag of its name, and set `partner` on both."""
    open_tags: dict[str, list[tuple[int, _Tag]]] = defaultdict(list)
    for index, tag in enumerate(tokens):
        if not isinstance(tag, _Tag) or tag.name not in _PAIRED_TAGS:
            continue
        if not tag.closes:
            open_tags[tag.name].append((index, tag))
        elif open_tags[tag.name]:
            opening_index, opening = open_tags[tag.name].pop()
            tag.partner = opening_index
            opening.partner = index


class _HtmlWriter:
    """Rewrites one BBCode text as HTML, in one pass."""

    def __init__(self, source: str, *, allows_html: bool) -> None:
        self._tokens = _tokenise(source.replace(_LINK_BREAKER, ""))
        self._allows_html = allows_html
        # The HTML end tag of each open element, by the index of its closing BBCode tag.
        self._end_tags: dict[int, str] = {}
        self._open_lists = 0

    def write(self) -> str:
        """Return the whole text as HTML."""
        parts = []
        index = 0
        while index < len(self._tokens):
            token = self._tokens[index]
            if isinstance(token, str):
                parts.append(self._convert_text(token, index))
            elif isinstance(token, _CodeBlock):
                parts.append(_convert_code_block(token))
            elif element := self._convert_address_element(token, index):
                parts.append(element)
                index += 2  # The address and the closing tag are part of the element.
            else:
                parts.append(self._convert_tag(token, index))
            index += 1
        return "".join(parts)

    def _convert_text(self, text: str, index: int) -> str:
        text = _SMILEY.sub("", text)
        if self._allows_html:
            return text
        previous = self._tokens[index - 1] if index else None
        follows_layout_tag = isinstance(previous, _Tag) and previous.name in _LAYOUT_TAGS
        if follows_layout_tag and text == "\n":
            return ""
        return _text_to_html(text)

    def _convert_address_element(self, tag: _Tag, index: int) -> str:
        """Return the HTML for a tag that encloses only a URL or an attachment's id, such as `[img]a.png[/img]`.

        The result is empty for any other tag.
        """
        content = self._tokens[index + 1]
        if tag.partner != index + 2 or not isinstance(content, str):
            return ""
        content = content.strip()
        if tag.name in _ATTACHMENT_TAGS or content.startswith("attach://"):
            return WITHHELD_MARK  # An attachment has permissions of its own.

        is_bare_link = tag.name in _LINK_TAGS and not tag.option
        encloses_address = is_bare_link or tag.name in _PLAYER_TAGS or tag.name == "img"
        if not encloses_address:
            return ""
        address = _safe_address(content, tag.name)
        if not address:
            return _text_to_html(content)
        if tag.name == "img":
            return f'<img src="{address}">'
        return f'<a href="{address}">{escape(content)}</a>'

    def _convert_tag(self, tag: _Tag, index: int) -> str:
        is_bare_opening = not tag.closes and not tag.option
        if tag.name in _VOID_TAGS and is_bare_opening:
            return _VOID_TAGS[tag.name]
        if tag.name == _LIST_ITEM_TAG and self._open_lists:
            return "" if tag.closes else "<li>"
        if tag.partner is None:
            # Editors leave style tags unbalanced, but the `[i]` of `a[i]` is text.
            is_style_with_value = tag.name in _STYLE_TAGS and tag.option.startswith("=")
            if tag.closes or is_style_with_value:
                return ""
            return escape(tag.written)

        if tag.closes:
            if tag.name == "list":
                self._open_lists -= 1
            return self._end_tags.pop(index, "")

        if tag.name == "list":
            self._open_lists += 1
        if len(self._end_tags) >= _MAX_DEPTH:
            return ""
        start_tag, end_tag = _html_tags_for(tag)
        self._end_tags[tag.partner] = end_tag
        return start_tag


def _html_tags_for(tag: _Tag) -> tuple[str, str]:
    """Return the HTML start tag and end tag for an opening BBCode tag. Both are empty if only its text is kept."""
    if tag.name in _LINK_TAGS:
        address = _safe_address(tag.option[1:].strip("\"' "), tag.name)
        if not address:
            return "", ""
        return f'<a href="{address}">', "</a>"
    if tag.name == "list" and tag.option:
        return "<ol>", "</ol>"
    if tag.name == "quote":
        author = _AUTHOR_OPTION.match(tag.option)
        if author:
            return f"<blockquote>{escape(author['name'])}:<br>", "</blockquote>"
    element = _HTML_ELEMENTS.get(tag.name)
    if not element:
        return "", ""
    return f"<{element}>", f"</{element}>"


def _safe_address(written: str, tag_name: str) -> str:
    """Return a link's URL escaped for an HTML attribute, or an empty string if it is unsafe to link to."""
    if not written or WITHHELD_MARK in written or _CONTROL_CHARACTER.search(written):
        return ""
    if tag_name == "email":
        written = f"mailto:{written}"
    elif written.lower().startswith("www."):
        written = f"http://{written}"
    scheme = _SCHEME.match(written)
    if scheme and scheme["name"].lower() not in _SAFE_SCHEMES:
        return ""
    return escape(written)


def _convert_code_block(block: _CodeBlock) -> str:
    code = block.opening.string[block.opening.end() : block.closing.start()]
    option = _LANGUAGE_OPTION.search(block.opening["option"] or "")
    language = option["name"] if option else block.opening["name"]
    language = language.lower()
    if language in ("code", "pre"):
        language = ""
    return f'<pre class="language-{language}">{escape(code)}</pre>'


def _text_to_html(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")
