"""Rewriting an HTML tree, in one pass, as the few elements that Markdown has.

An element gives a string of pieces with `_GAP` between them. A piece is a finished block, or inline HTML that
becomes a paragraph when it reaches the body, a quote or a list item.
"""

import re
from html import escape

from selectolax.lexbor import LexborNode

from sitehub_core.content.html_code import classes_of, code_in, language_of, listing
from sitehub_core.content.html_escaping import LINE_BREAK, as_text, escaped
from sitehub_core.content.html_tables import grid, rows_of
from sitehub_core.content.inline import (
    BLOCK_ELEMENTS,
    EMBEDDED_IMAGE,
    RAISED_STYLE,
    STRUCK_ELEMENTS,
    STRUCK_STYLE,
    absolute,
    superscript,
)

_GAP = "\f"
_MAX_DEPTH = 100
_FINISHED = ("<h", "<pre", "<ul", "<ol", "<table", "<blockquote")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_STYLES = {"b": "strong", "strong": "strong", "i": "em", "em": "em"} | dict.fromkeys(STRUCK_ELEMENTS, "del")
_LAZY_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc", "data-original-src")
_SOURCE_SETS = ("data-srcset", "srcset")
_NO_ADDRESS = ("javascript:", "vbscript:", "data:", "about:", "blob:")

_SPACES = re.compile(r"[ \t\r\n\f]+")
_UNUSUAL_SPACES = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\f]")
_AROUND_LINE_BREAK = re.compile(rf"(?<![ \n])[ \n]*+{LINE_BREAK}[ \n]*+")
_BLANK_LINE = re.compile(rf"{LINE_BREAK}{{2,}}")
_TAG = re.compile(r"<[^>]*>")
_STYLE_SEAM = re.compile(r"</(strong|em|del|code)><\1>")
_ONE_LINE_OF_CODE = re.compile(r"<pre><code[^>]*>([^<\n]*)</code></pre>")
_HEADING = re.compile(r"(<h\d>)(.*)(</h\d>)", re.S)
_PERMALINK_SIGNS = re.compile("[\\s#¶§🔗⚓\ufe0f\u200b\ue000-\uf8ff]*([\U000f0000-\U0010ffff]*)\\s*")


def simplified(body: LexborNode, base_url: str) -> str:
    return _blocks(_Simplifier(base_url).children(body))


class _Simplifier:
    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._depth = 0
        self._in_heading = False
        self._readings: list[str] = []

    def children(self, element: LexborNode) -> str:
        if self._depth > _MAX_DEPTH:
            return _text(element.text(separator=" "))
        # WordPress and Typecho store paragraphs as blank lines, and add the tags when they show them.
        has_paragraphs = element.tag in ("body", "div", "blockquote")
        parts = []
        self._depth += 1
        for child in element.iter(include_text=True):
            if child.is_text_node:
                parts.append(_text(child.text_content or "", has_paragraphs))
            elif child.is_element_node:
                parts.append(self._element(child))
        self._depth -= 1
        return "".join(parts)

    def _element(self, element: LexborNode) -> str:
        tag, attributes = element.tag or "", element.attributes
        if formula := _formula(element, tag, attributes.get("class") or ""):
            return formula
        inner = self._shape(element, tag)
        if STRUCK_STYLE.search(attributes.get("style") or ""):
            inner = _styled(inner, "del")
        return f"{_GAP}{inner}{_GAP}" if tag in BLOCK_ELEMENTS else inner

    def _shape(self, element: LexborNode, tag: str) -> str:
        match tag:
            case "br":
                return LINE_BREAK
            case "hr":
                return "<hr>"
            case "a":
                return self._link(element)
            case "img":
                return self._image(element)
            case "iframe" | "video" | "audio" | "embed":
                return self._player(element, tag)
            case "pre":
                return _code_block(code_in(element), language_of(element))
            case "code" | "kbd" | "samp" | "tt" if not element.css_first("pre"):
                return self._code(element)
            case "table":
                return self._table(element)
            case "ul" | "ol":
                return self._list(element, tag)
            case "ruby":
                return self._ruby(element)
            case "input" if element.attrs.get("type") == "checkbox" and "disabled" in element.attrs:
                return "[x] " if "checked" in element.attrs else "[ ] "
            case _ if tag in _HEADINGS:
                return self._heading(element, tag)
        inner = self.children(element)
        if tag in _STYLES:
            return _styled(inner, _STYLES[tag])
        if tag == "blockquote" and inner.strip():
            return f"<blockquote>{_blocks(inner)}</blockquote>"
        is_raised = tag == "sup" or RAISED_STYLE.search(element.attrs.get("style") or "")
        if is_raised and "<a " not in inner and _GAP not in inner:
            return superscript(_TAG.sub("", inner))
        return f" {inner} " if tag in ("button", "label") else inner

    def _heading(self, element: LexborNode, tag: str) -> str:
        outer, self._in_heading = self._in_heading, True
        pieces = _pieces(self.children(element))
        self._in_heading = outer
        words = _one_line([piece for piece in pieces if not piece.startswith(_FINISHED)])
        heading = f"<{tag}>{words}</{tag}>" if words else ""
        return _GAP.join([heading, *(piece for piece in pieces if piece.startswith(_FINISHED))])

    def _code(self, element: LexborNode) -> str:
        for struck in element.css(", ".join(STRUCK_ELEMENTS)):
            if struck.text(deep=False).strip():
                struck.insert_before("~~")
                struck.insert_after("~~")
        code = code_in(element)
        if "\n" in code and (element.css_first("br") or classes_of(element)):
            return _GAP + _code_block(code, language_of(element)) + _GAP
        words = _SPACES.sub(" ", code).strip()
        inner = f"<code>{escape(words)}</code>" if words else ""
        link = element.css_first("a[href]")
        is_linked = link and link.text().strip() == words
        return self._linked(inner, link.attrs.get("href") or "") if link and is_linked else inner

    def _link(self, element: LexborNode) -> str:
        inner, href = self.children(element), element.attrs.get("href") or ""
        if self._in_heading and "#" in href:
            # Private-use marks that a caller put in a heading's text stay.
            if sign := _PERMALINK_SIGNS.fullmatch(_TAG.sub("", inner)):
                return sign[1]
            if href.startswith("#") or self._address(href).startswith(self._address("#").rstrip("#") + "#"):
                return inner
        return self._linked(inner, href)

    def _linked(self, inner: str, href: str) -> str:
        address = escape(self._address(href))
        enlarges_image = inner.strip().startswith(f'<img src="{address}"') and not _TAG.sub("", inner).strip()
        if not address or enlarges_image:
            return inner
        return _wrapped(inner, f'<a href="{address}">', "</a>", in_headings=not href.startswith("#"))

    def _image(self, element: LexborNode) -> str:
        attributes = element.attributes
        written = [attributes.get(name) or "" for name in (*_LAZY_SOURCES, "src")]
        written += [(attributes.get(name) or "").strip().partition(" ")[0] for name in _SOURCE_SETS]
        alt = _SPACES.sub(" ", attributes.get("alt") or "").strip()
        address = next(filter(None, map(self._address, written)), EMBEDDED_IMAGE if alt else "")
        return f'<img src="{escape(address)}" alt="{escape(alt)}">' if address else ""

    def _player(self, element: LexborNode, tag: str) -> str:
        places = (element, *element.css("source"))
        written = (place.attrs.get(name) or "" for place in places for name in ("data-src", "src"))
        address = next(filter(self._address, written), "")
        label = _text(element.attrs.get("title") or "").strip() or tag
        return f" {self._linked(label, address)} " if address else ""

    def _address(self, written: str) -> str:
        if not written.strip() or _SPACES.sub("", written[:40]).lower().startswith(_NO_ADDRESS):
            return ""
        return absolute(written, self._base_url)

    def _ruby(self, element: LexborNode) -> str:
        """The readings follow the whole word, so that it stays one word. Each character may have its own ruby."""
        for reading in element.css("rt"):
            self._readings.append(_text(reading.text()).strip())
            reading.decompose(recursive=False)
        word = self.children(element)
        if element.next is not None and element.next.tag == "ruby":
            return word
        said, self._readings = " ".join(filter(None, self._readings)), []
        return f"{word}({said})" if said else word

    def _list(self, element: LexborNode, tag: str) -> str:
        items: list[list[str]] = []
        self._depth += 1
        for child in element.iter(include_text=True):
            if child.is_comment_node:
                continue
            is_read_as_text = child.is_text_node or self._depth > _MAX_DEPTH
            inner = _text(child.text(separator=" ")) if is_read_as_text else self._element(child)
            if inner.strip() and (child.tag == "li" or not items):
                items.append([inner])
            elif inner.strip():  # Editors put a nested list beside its item.
                items[-1].append(inner)
        self._depth -= 1
        start = (element.attrs.get("start") or "")[:9]
        opening = f'<ol start="{int(start)}">' if tag == "ol" and start.isdecimal() else f"<{tag}>"
        written = "".join(f"<li>{_blocks(''.join(item), is_item=True)}</li>" for item in items)
        return f"{opening}{written}</{tag}>" if items else ""

    def _table(self, table: LexborNode) -> str:
        rows = rows_of(table)
        caption = "".join(self._element(child) for child in table.iter() if child.tag == "caption")
        if code := listing(table, rows):
            return caption + _code_block(*code)
        self._depth += 2
        cells = [[self._element(cell) for cell in row] for row in rows]
        self._depth -= 2
        inline = [[_ONE_LINE_OF_CODE.sub(r"<code>\1</code>", cell) for cell in row] for row in cells]
        # A Markdown cell is one line, so a table that holds another, or lines of code, becomes plain blocks.
        fits = rows and not any("<table" in cell or "<pre" in cell for row in inline for cell in row)
        laid_out = (
            grid(rows, [[_one_line(_pieces(cell)) for cell in row] for row in inline]) if fits else None
        )
        if not laid_out or not laid_out[0]:
            return caption + "".join(cell for row in cells for cell in row)
        head, *body = laid_out
        written = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body)
        return f"{caption}<table><tr><th>{'</th><th>'.join(head)}</th></tr>{written}</table>"


def _text(text: str, has_paragraphs: bool = False) -> str:
    def collapsed(spaces: re.Match[str]) -> str:
        newlines = spaces[0].count("\n")
        if newlines > 1 and has_paragraphs:
            return _GAP
        return "\n" if newlines else " "

    return as_text(_UNUSUAL_SPACES.sub(collapsed, text))


def _formula(element: LexborNode, tag: str, classes: str) -> str:
    """The TeX that KaTeX, MathJax or MathML was made from, between dollar signs."""
    if tag == "script":
        tex, is_display = element.text(), "display" in (element.attrs.get("type") or "")
    elif tag == "math" or (classes.startswith("katex") and classes.split()[0] in ("katex", "katex-display")):
        source = element.css_first('annotation[encoding*="tex"]')
        tex = source.text() if source else element.attrs.get("alttext") or ""
        if not tex and (flattened := element.css_first(".katex-mathml")):
            # A sanitiser took MathML's tags out, and the annotation is the last line of what is left.
            tex = flattened.text().strip().rpartition("\n")[2]
        is_display = "katex-display" in classes or element.attrs.get("display") == "block"
    else:
        return ""
    tex = _text(tex.strip().removeprefix("% <![CDATA[").removesuffix("%]]>")).strip()
    if not tex:
        return ""
    return f"{_GAP}$${tex}$${_GAP}" if is_display else f"${tex}$"


def _code_block(code: str, language: str) -> str:
    named = f' class="language-{language}"' if language else ""
    return f"<pre><code{named}>{escape(code.replace(_GAP, ''))}</code></pre>" if code else ""


def _styled(inner: str, tag: str) -> str:
    opening, closing = f"<{tag}>", f"</{tag}>"
    return _wrapped(inner.replace(opening, "").replace(closing, ""), opening, closing)


def _wrapped(inner: str, opening: str, closing: str, *, in_headings: bool = False) -> str:
    """Markdown's inline marks cannot run across blocks, so each piece gets its own."""
    pieces = inner.replace(LINE_BREAK * 2, _GAP).split(_GAP)
    for place, piece in enumerate(pieces):
        words = piece.strip()
        if words and not words.startswith(_FINISHED):
            before, _, after = piece.partition(words)
            pieces[place] = f"{before}{opening}{words}{closing}{after}"
        elif in_headings and (heading := _HEADING.fullmatch(words)):
            pieces[place] = f"{heading[1]}{opening}{heading[2]}{closing}{heading[3]}"
    return _GAP.join(pieces)


def _pieces(inner: str) -> list[str]:
    if LINE_BREAK in inner:
        inner = _BLANK_LINE.sub(_GAP, _AROUND_LINE_BREAK.sub(LINE_BREAK, inner))
    return [piece for piece in map(str.strip, inner.split(_GAP)) if piece]


def _finished(piece: str) -> str:
    return piece if piece.startswith(_FINISHED) else escaped(_STYLE_SEAM.sub("", piece))


def _one_line(pieces: list[str]) -> str:
    return " ".join(_finished(_SPACES.sub(" ", piece)) for piece in pieces)


def _blocks(inner: str, *, is_item: bool = False) -> str:
    pieces = _pieces(inner)
    # An item of one paragraph, with or without lists under it, keeps its list tight.
    is_tight = is_item and all(piece.startswith(("<ul", "<ol")) for piece in pieces[1:])
    return "".join(
        _finished(piece) if is_tight or piece.startswith(_FINISHED) else f"<p>{_finished(piece)}</p>"
        for piece in pieces
    )
