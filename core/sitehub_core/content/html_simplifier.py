"""Rewrite an HTML tree, in one pass, as HTML that has only the few elements that Markdown can express.

Each element is converted to a *fragment*: a string of *pieces* joined by `_SEPARATOR`. A piece is either a finished
block, such as a heading or a list, or inline HTML. Fragments are passed up the tree, and an inline piece is wrapped in
`<p>` once it reaches the `<body>`, a quote or a list item.
"""

import re
from html import escape

from selectolax.lexbor import LexborNode

from sitehub_core.content.html_code import classes_of, code_in, code_in_table, language_of
from sitehub_core.content.html_elements import (
    BLOCK_ELEMENTS,
    STRUCK_ELEMENTS,
    STRUCK_STYLE,
    SUPERSCRIPT_STYLE,
    superscript,
)
from sitehub_core.content.html_escaping import LINE_BREAK, escape_inline_html, mask_html_syntax
from sitehub_core.content.html_tables import lay_out_grid, parse_number, rows_of
from sitehub_core.content.links import absolute_link
from sitehub_core.content.mathml import mathml_to_text
from sitehub_core.content.placeholders import EMBEDDED_IMAGE

_SEPARATOR = "\f"
_BLOCK_PREFIXES = ("<h", "<pre", "<ul", "<ol", "<table", "<blockquote")
"""The prefixes that mark a piece of converted HTML as a block element, as opposed to inline HTML."""
_MAX_DEPTH = 100
"""Elements nested deeper than this are read as plain text, so that the recursion is bounded."""

_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_EMPHASIS_TAGS = {
    "b": "strong",
    "strong": "strong",
    "i": "em",
    "em": "em",
    **dict.fromkeys(STRUCK_ELEMENTS, "del"),
}
# The attributes of lazy loading come first, since `src` then holds only a stand-in.
_IMAGE_URL_ATTRIBUTES = (
    "data-src",
    "data-original",
    "data-lazy-src",
    "data-actualsrc",
    "data-original-src",
    "src",
)
_IMAGE_SET_ATTRIBUTES = ("data-srcset", "srcset")
_UNUSABLE_SCHEMES = ("javascript:", "vbscript:", "data:", "about:", "blob:")
_MAX_SCHEME_CHARS = 40  # This allows for white space inside the scheme, which browsers ignore.

_WHITESPACE = re.compile(r"[ \t\r\n\f]+")
_COLLAPSIBLE_WHITESPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\f]")
_PADDED_LINE_BREAK = re.compile(rf"(?<![ \n])[ \n]*+{LINE_BREAK}[ \n]*+")
_REPEATED_LINE_BREAKS = re.compile(rf"{LINE_BREAK}{{2,}}")
_TAG = re.compile(r"<[^>]*>")
_ADJACENT_SAME_TAGS = re.compile(r"</(strong|em|del|code)><\1>")
_ONE_LINE_CODE_BLOCK = re.compile(r"<pre><code[^>]*>([^<\n]*)</code></pre>")
_HEADING = re.compile(r"(?P<start_tag><h\d>)(?P<content>.*)(?P<end_tag></h\d>)", re.S)
# The text of a heading's link to itself: `#`, `¶`, an icon font's glyph, or nothing. A caller may have tagged the
# heading with characters of the private-use planes, which are kept.
_PERMALINK_TEXT = re.compile("[\\s#¶§🔗⚓\ufe0f\u200b\ue000-\uf8ff]*(?P<kept>[\U000f0000-\U0010ffff]*)\\s*")


def simplify(body: LexborNode, base_url: str) -> str:
    """Return a parsed `<body>` as HTML of only the elements that Markdown has, with its links made absolute."""
    return _finish_blocks(_Simplifier(base_url).convert_children(body))


class _Simplifier:
    """Converts the elements of one HTML tree to fragments: strings of simple HTML, divided by `_SEPARATOR`."""

    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._depth = 0
        self._is_in_heading = False
        self._ruby_readings: list[str] = []

    def convert_children(self, element: LexborNode) -> str:
        """Convert an element's children to simple HTML, and return them concatenated."""
        if self._depth > _MAX_DEPTH:
            return _convert_text(element.text(separator=" "))
        # WordPress and Typecho store paragraphs as blank lines, and add the `<p>` tags only when they show a post.
        splits_paragraphs = element.tag in ("body", "div", "blockquote")
        parts = []
        self._depth += 1
        for child in element.iter(include_text=True):
            if child.is_text_node:
                parts.append(_convert_text(child.text_content or "", splits_paragraphs=splits_paragraphs))
            elif child.is_element_node:
                parts.append(self._convert_element(child))
        self._depth -= 1
        return "".join(parts)

    def _convert_element(self, element: LexborNode) -> str:
        tag = element.tag or ""
        attributes = element.attributes
        formula = _convert_formula(element, tag, attributes.get("class") or "")
        if formula:
            return formula
        fragment = self._convert_by_tag(element, tag)
        if STRUCK_STYLE.search(attributes.get("style") or ""):
            fragment = _emphasise(fragment, "del")
        if tag in BLOCK_ELEMENTS:
            return f"{_SEPARATOR}{fragment}{_SEPARATOR}"
        return fragment

    def _convert_by_tag(self, element: LexborNode, tag: str) -> str:
        match tag:
            case "br":
                return LINE_BREAK
            case "hr":
                return "<hr>"
            case "a":
                return self._convert_link(element)
            case "img":
                return self._convert_image(element)
            case "iframe" | "video" | "audio" | "embed":
                return self._convert_player(element, tag)
            case "pre":
                return _code_block(code_in(element), language_of(element))
            case "code" | "kbd" | "samp" | "tt" if not element.css_first("pre"):
                return self._convert_inline_code(element)
            case "table":
                return self._convert_table(element)
            case "ul" | "ol":
                return self._convert_list(element, tag)
            case "ruby":
                return self._convert_ruby(element)
            case "input" if _is_task_list_checkbox(element):
                return "[x] " if "checked" in element.attrs else "[ ] "
            case _ if tag in _HEADING_TAGS:
                return self._convert_heading(element, tag)
        return self._convert_container(element, tag)

    def _convert_container(self, element: LexborNode, tag: str) -> str:
        """Convert an element that has no converter of its own.

        Emphasis, a quote or a superscript adds its markup to the converted children. Any other element gives just its
        children.
        """
        fragment = self.convert_children(element)
        if tag in _EMPHASIS_TAGS:
            return _emphasise(fragment, _EMPHASIS_TAGS[tag])
        if tag == "blockquote" and fragment.strip():
            return f"<blockquote>{_finish_blocks(fragment)}</blockquote>"
        if tag == "sup" or SUPERSCRIPT_STYLE.search(element.attrs.get("style") or ""):
            has_link_or_block = "<a " in fragment or _SEPARATOR in fragment
            if not has_link_or_block:
                return superscript(_TAG.sub("", fragment))
        if tag in ("button", "label"):
            return f" {fragment} "
        return fragment

    def _convert_heading(self, element: LexborNode, tag: str) -> str:
        """Convert a heading to one line. Any blocks inside the heading are moved after it."""
        was_in_heading = self._is_in_heading
        self._is_in_heading = True
        pieces = _split_pieces(self.convert_children(element))
        self._is_in_heading = was_in_heading

        inline_pieces = [piece for piece in pieces if not piece.startswith(_BLOCK_PREFIXES)]
        blocks = [piece for piece in pieces if piece.startswith(_BLOCK_PREFIXES)]
        words = _finish_as_one_line(inline_pieces)
        heading = f"<{tag}>{words}</{tag}>" if words else ""
        return _SEPARATOR.join([heading, *blocks])

    def _convert_inline_code(self, element: LexborNode) -> str:
        """Convert a `<code>` or similar element outside a `<pre>`. If multi-line, it may become a code block."""
        for struck in element.css(", ".join(STRUCK_ELEMENTS)):
            if struck.text(deep=False).strip():
                struck.insert_before("~~")
                struck.insert_after("~~")
        code = code_in(element)
        is_block = "\n" in code and (element.css_first("br") or classes_of(element))
        if is_block:
            return _SEPARATOR + _code_block(code, language_of(element)) + _SEPARATOR

        words = _WHITESPACE.sub(" ", code).strip()
        fragment = f"<code>{escape(words)}</code>" if words else ""
        link = element.css_first("a[href]")
        if link and link.text().strip() == words:
            return self._wrap_in_link(fragment, link.attrs.get("href") or "")
        return fragment

    def _convert_link(self, element: LexborNode) -> str:
        fragment = self.convert_children(element)
        href = element.attrs.get("href") or ""
        if self._is_in_heading and "#" in href:
            permalink = _PERMALINK_TEXT.fullmatch(_TAG.sub("", fragment))
            if permalink:
                return permalink["kept"]
            if self._is_anchor_on_this_page(href):
                return fragment
        return self._wrap_in_link(fragment, href)

    def _is_anchor_on_this_page(self, href: str) -> bool:
        if href.startswith("#"):
            return True
        page_url = self._resolve("#").rstrip("#")
        return self._resolve(href).startswith(f"{page_url}#")

    def _wrap_in_link(self, fragment: str, href: str) -> str:
        """Wrap HTML in a link to `href`, unless the URL is unusable or the HTML is just the image at that URL."""
        address = escape(self._resolve(href))
        if not address:
            return fragment
        starts_with_same_image = fragment.strip().startswith(f'<img src="{address}"')
        if starts_with_same_image and not _TAG.sub("", fragment).strip():
            return fragment
        return _wrap_pieces(fragment, f'<a href="{address}">', "</a>", in_headings=not href.startswith("#"))

    def _convert_image(self, element: LexborNode) -> str:
        attributes = element.attributes
        alt = _WHITESPACE.sub(" ", attributes.get("alt") or "").strip()
        address = self._image_address(attributes)
        if not address and not alt:
            return ""
        return f'<img src="{escape(address or EMBEDDED_IMAGE)}" alt="{escape(alt)}">'

    def _image_address(self, attributes: dict[str, str | None]) -> str:
        """Return the first usable URL in an image's attributes, or an empty string."""
        candidates = [attributes.get(name) or "" for name in _IMAGE_URL_ATTRIBUTES]
        for name in _IMAGE_SET_ATTRIBUTES:
            source_set = (attributes.get(name) or "").strip()
            first_url, _, _ = source_set.partition(" ")
            candidates.append(first_url)
        for candidate in candidates:
            address = self._resolve(candidate)
            if address:
                return address
        return ""

    def _convert_player(self, element: LexborNode, tag: str) -> str:
        """Convert a `<video>`, `<audio>`, `<iframe>` or `<embed>` to a link to its source."""
        label = _convert_text(element.attrs.get("title") or "").strip() or tag
        for source in [element, *element.css("source")]:
            for attribute in ("data-src", "src"):
                href = source.attrs.get(attribute) or ""
                if self._resolve(href):
                    return f" {self._wrap_in_link(label, href)} "
        return ""

    def _resolve(self, href: str) -> str:
        """Return a URL made absolute, or an empty string if it is blank or has a scheme like `javascript:`."""
        if not href.strip():
            return ""
        beginning = _WHITESPACE.sub("", href[:_MAX_SCHEME_CHARS]).lower()
        if beginning.startswith(_UNUSABLE_SCHEMES):
            return ""
        return absolute_link(href, self._base_url)

    def _convert_ruby(self, element: LexborNode) -> str:
        """Convert a `<ruby>`, putting its pronunciations after the whole word to keep it intact: `汉字(hàn zì)`."""
        for reading in element.css("rt"):
            self._ruby_readings.append(_convert_text(reading.text()).strip())
            reading.decompose(recursive=False)
        word = self.convert_children(element)
        word_goes_on = element.next is not None and element.next.tag == "ruby"
        if word_goes_on:  # Each character may have a `<ruby>` of its own.
            return word
        readings = " ".join(reading for reading in self._ruby_readings if reading)
        self._ruby_readings = []
        return f"{word}({readings})" if readings else word

    def _convert_list(self, element: LexborNode, tag: str) -> str:
        items = self._convert_list_items(element)
        if not items:
            return ""
        start = parse_number(element.attrs.get("start") or "")
        start_tag = f"<{tag}>"
        if tag == "ol" and start is not None:
            start_tag = f'<ol start="{start}">'
        content = "".join(f"<li>{_finish_blocks(item, is_list_item=True)}</li>" for item in items)
        return f"{start_tag}{content}</{tag}>"

    def _convert_list_items(self, element: LexborNode) -> list[str]:
        """Return the converted HTML of each non-empty item in a list."""
        items: list[list[str]] = []
        self._depth += 1
        for child in element.iter(include_text=True):
            if child.is_comment_node:
                continue
            if child.is_text_node or self._depth > _MAX_DEPTH:
                fragment = _convert_text(child.text(separator=" "))
            else:
                fragment = self._convert_element(child)
            if not fragment.strip():
                continue
            if child.tag == "li" or not items:
                items.append([fragment])
            else:  # Editors put a nested list beside its item, and not inside it.
                items[-1].append(fragment)
        self._depth -= 1
        return ["".join(fragments) for fragments in items]

    def _convert_table(self, table: LexborNode) -> str:
        """Convert a table to a code block, a simple table or a series of blocks.

        A syntax highlighter's table becomes a code block. If Markdown cannot express the table, its cells are written
        one after another.
        """
        rows = rows_of(table)
        caption = "".join(self._convert_element(child) for child in table.iter() if child.tag == "caption")
        code = code_in_table(table, rows)
        if code:
            return caption + _code_block(code.text, code.language)

        self._depth += 2  # The cells are inside a row, which is inside a group of rows.
        fragments = []
        for row in rows:
            fragments.append([self._convert_element(cell) for cell in row])
        self._depth -= 2

        simple_table = _simple_table(rows, fragments)
        if simple_table:
            return caption + simple_table
        return caption + "".join("".join(row) for row in fragments)


def _is_task_list_checkbox(element: LexborNode) -> bool:
    return element.attrs.get("type") == "checkbox" and "disabled" in element.attrs


def _simple_table(rows: list[list[LexborNode]], fragments: list[list[str]]) -> str:
    """Return a `<table>` with a header row and no merged cells, or "" if Markdown cannot express the table.

    A Markdown cell is one line, so it can hold neither another table nor several lines of code.
    """
    if not rows:
        return ""
    texts = []
    for row in fragments:
        row_texts = []
        for fragment in row:
            inline = _ONE_LINE_CODE_BLOCK.sub(r"<code>\1</code>", fragment)
            if "<table" in inline or "<pre" in inline:
                return ""
            row_texts.append(_finish_as_one_line(_split_pieces(inline)))
        texts.append(row_texts)

    grid = lay_out_grid(rows, texts)
    if not grid or not grid[0]:
        return ""
    header, *body = grid
    header_html = f"<tr><th>{'</th><th>'.join(header)}</th></tr>"
    body_html = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body)
    return f"<table>{header_html}{body_html}</table>"


def _convert_text(text: str, *, splits_paragraphs: bool = False) -> str:
    """Convert plain text to simple HTML, with its white space collapsed.

    With `splits_paragraphs`, a blank line becomes `_SEPARATOR`, and so starts a new paragraph.
    """

    def collapse(whitespace: re.Match[str]) -> str:
        newlines = whitespace[0].count("\n")
        if newlines > 1 and splits_paragraphs:
            return _SEPARATOR
        return "\n" if newlines else " "

    return mask_html_syntax(_COLLAPSIBLE_WHITESPACE.sub(collapse, text))


def _convert_formula(element: LexborNode, tag: str, classes: str) -> str:
    """Return the TeX of a KaTeX, MathJax or MathML element between dollar signs, or "" for any other element.

    MathML that carries no TeX is written as plain text.
    """
    is_katex = classes.startswith("katex") and classes.split()[0] in ("katex", "katex-display")
    if tag == "script":  # All scripts but MathJax's were removed when the HTML was parsed.
        tex = element.text()
        is_display = "display" in (element.attrs.get("type") or "")
    elif tag == "math" or is_katex:
        tex = _mathml_source(element)
        is_display = "katex-display" in classes or element.attrs.get("display") == "block"
        if not tex:
            return _convert_mathml(element, is_display=is_display)
    else:
        return ""

    tex = tex.strip().removeprefix("% <![CDATA[").removesuffix("%]]>")
    tex = _convert_text(tex).strip()
    if not tex:
        return ""
    if is_display:
        return f"{_SEPARATOR}$${tex}$${_SEPARATOR}"
    return f"${tex}$"


def _convert_mathml(element: LexborNode, *, is_display: bool) -> str:
    """Return the plain text of a `<math>` element or of the one in a KaTeX element, or "" if there is none."""
    math = element.css_first("math")
    if not math:
        return ""
    text = _convert_text(mathml_to_text(math))
    if is_display:
        return f"{_SEPARATOR}{text}{_SEPARATOR}"
    return text


def _mathml_source(element: LexborNode) -> str:
    """Return the TeX source that a MathML or KaTeX element carries, or an empty string if it has none."""
    annotation = element.css_first('annotation[encoding*="tex"]')
    tex = annotation.text() if annotation else element.attrs.get("alttext")
    if tex:
        return tex
    # If a sanitiser has taken out MathML's tags, the annotation is the last line of the text that is left.
    sanitised = element.css_first(".katex-mathml")
    if not sanitised or sanitised.css_first("math"):
        return ""
    _, _, last_line = sanitised.text().strip().rpartition("\n")
    return last_line


def _code_block(code: str, language: str) -> str:
    if not code:
        return ""
    class_attribute = f' class="language-{language}"' if language else ""
    return f"<pre><code{class_attribute}>{escape(code.replace(_SEPARATOR, ''))}</code></pre>"


def _emphasise(fragment: str, tag: str) -> str:
    """Wrap a fragment in `<strong>`, `<em>` or `<del>`, and drop the same tags inside it."""
    start_tag = f"<{tag}>"
    end_tag = f"</{tag}>"
    fragment = fragment.replace(start_tag, "").replace(end_tag, "")
    return _wrap_pieces(fragment, start_tag, end_tag)


def _wrap_pieces(fragment: str, start_tag: str, end_tag: str, *, in_headings: bool = False) -> str:
    """Wrap each inline piece of converted HTML in its own pair of tags, since inline Markdown cannot span blocks.

    With `in_headings`, the text of each heading is wrapped too.
    """
    pieces = fragment.replace(LINE_BREAK * 2, _SEPARATOR).split(_SEPARATOR)
    for index, piece in enumerate(pieces):
        content = piece.strip()
        if content and not content.startswith(_BLOCK_PREFIXES):
            space_before, _, space_after = piece.partition(content)
            pieces[index] = f"{space_before}{start_tag}{content}{end_tag}{space_after}"
        elif in_headings:
            heading = _HEADING.fullmatch(content)
            if heading:
                wrapped = start_tag + heading["content"] + end_tag
                pieces[index] = heading["start_tag"] + wrapped + heading["end_tag"]
    return _SEPARATOR.join(pieces)


def _split_pieces(fragment: str) -> list[str]:
    """Split converted HTML at each `_SEPARATOR` and double line break. Return the non-empty pieces, stripped."""
    if LINE_BREAK in fragment:
        fragment = _PADDED_LINE_BREAK.sub(LINE_BREAK, fragment)
        fragment = _REPEATED_LINE_BREAKS.sub(_SEPARATOR, fragment)
    return [piece for piece in map(str.strip, fragment.split(_SEPARATOR)) if piece]


def _finish_piece(piece: str) -> str:
    """Escape inline HTML for Markdown, and merge adjacent tags such as `</em><em>`. Blocks are left unchanged."""
    if piece.startswith(_BLOCK_PREFIXES):
        return piece
    return escape_inline_html(_ADJACENT_SAME_TAGS.sub("", piece))


def _finish_as_one_line(pieces: list[str]) -> str:
    return " ".join(_finish_piece(_WHITESPACE.sub(" ", piece)) for piece in pieces)


def _finish_blocks(fragment: str, *, is_list_item: bool = False) -> str:
    """Turn converted HTML into a series of block elements, by wrapping each inline piece in a `<p>`."""
    pieces = _split_pieces(fragment)
    # An item of one paragraph, with or without lists under it, gets no `<p>`, so that its list stays tight.
    is_tight = is_list_item and all(piece.startswith(("<ul", "<ol")) for piece in pieces[1:])
    blocks = []
    for piece in pieces:
        if is_tight or piece.startswith(_BLOCK_PREFIXES):
            blocks.append(_finish_piece(piece))
        else:
            blocks.append(f"<p>{_finish_piece(piece)}</p>")
    return "".join(blocks)
