"""Converting Markdown to the blocks of WordPress's editor, in the markup that the editor itself saves."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from itertools import groupby, takewhile

import pyromark
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.text.addresses import written_addresses

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_FOOTNOTES
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTS = ("ul", "ol")
# What a list item's block cannot hold.
_LARGE_ELEMENTS = ("pre", "table", "blockquote", "hr", *_HEADINGS)
_DEFAULT_HEADING_LEVEL = 2
_LANGUAGE_CLASS = re.compile(r'^<pre><code class="(?P<name>language-[a-zA-Z0-9]+)')
_ALIGNMENT = re.compile(r"left|center|right")
# WordPress would replace an address that is alone on its line with an embedded page, even in code.
_LONE_ADDRESS_START = re.compile(r"^(\s*https?:)//", re.M | re.I)
# When the editor saves a post again it writes `&#91;` as `[`, except in a block of code. So outside those, something
# invisible has to stand between the bracket and a shortcode's name.
_SHORTCODE_START = re.compile(r"&#91;(?=[^\W\d])")
_WORD_JOINER = "\u2060"
# Bold text that CommonMark does not recognise, as when it ends in Chinese punctuation: `**注意：**正文`.
_UNPARSED_BOLD = re.compile(r"\*\*(?=\S)([^*<>]{1,300})(?<=[^\s\x00-\x7f])\*\*")


def write_blocks(markdown: str) -> list[str]:
    """Return the blocks for Markdown that has been made harmless."""
    document = LexborHTMLParser(f"<body>{pyromark.html(markdown, options=_OPTIONS)}")
    assert document.body
    return _blocks_of(_children(document.body))


def block(name: str, content: str, attributes: Mapping[str, object] | None = None) -> str:
    """Return one block: some HTML between the comments that name its type."""
    settings = f" {json.dumps(attributes, separators=(',', ':'))}" if attributes else ""
    return f"<!-- wp:{name}{settings} -->\n{content}\n<!-- /wp:{name} -->"


def escape_text(text: str) -> str:
    """Return plain text as HTML in which WordPress finds no tag to strip, and no shortcode to run."""
    # WordPress's sanitiser turns `&amp;#60;` into `&#60;`, which would show as `<`.
    escaped = html.escape(text, quote=False).replace("&amp;#", "&#38;#")
    return escaped.replace("[", "&#91;")


def _children(node: LexborNode) -> list[LexborNode]:
    return list(node.iter(include_text=True))


def _blocks_of(nodes: Iterable[LexborNode]) -> list[str]:
    blocks = []
    for node in nodes:
        if node.is_comment_node:  # `make_harmless` lets no comment through but a "read more" mark.
            blocks.append(block("more", "<!--more-->"))
        elif node.tag in _LISTS:
            blocks += _list_blocks(node)
        elif node.tag == "div":
            blocks += _footnote_blocks(node)
        elif node.is_element_node:
            blocks.append(_block_of(node))
    return blocks


def _block_of(node: LexborNode) -> str:
    """Return the block for a paragraph, a heading, code, a table, a quote or a rule."""
    if node.tag in _HEADINGS:
        level = _HEADINGS.index(node.tag) + 1
        attributes = {} if level == _DEFAULT_HEADING_LEVEL else {"level": level}
        return block("heading", f"<h{level}>{_inline(_children(node))}</h{level}>", attributes)
    match node.tag:
        case "pre":
            return _code_block(node)
        case "table":
            return _table_block(node)
        case "blockquote":
            quoted = "\n\n".join(_blocks_of(_children(node)))
            return block("quote", f'<blockquote class="wp-block-quote">{quoted}</blockquote>')
        case "hr":
            return block("separator", '<hr class="wp-block-separator has-alpha-channel-opacity"/>')
    children = _children(node)
    if [child.tag for child in children] == ["img"]:
        image = f"<img{_attributes(children[0], 'src', 'alt', 'title')}/>"
        return block("image", f'<figure class="wp-block-image">{image}</figure>')
    return block("paragraph", f"<p>{_inline(children)}</p>")


def _code_block(pre: LexborNode) -> str:
    code = _LONE_ADDRESS_START.sub(r"\1&#47;&#47;", escape_text(pre.text().removesuffix("\n")))
    language = _LANGUAGE_CLASS.search(pre.html or "")
    if not language:
        return block("code", f'<pre class="wp-block-code"><code>{code}</code></pre>')
    element = f'<pre class="wp-block-code {language["name"]}"><code>{code}</code></pre>'
    return block("code", element, {"className": language["name"]})


def _table_block(table: LexborNode) -> str:
    parts = ""
    for name in ("thead", "tbody"):
        rows = ["".join(map(_table_cell, row.iter())) for row in table.css(f"{name} tr")]
        if rows:
            parts += f"<{name}><tr>{'</tr><tr>'.join(rows)}</tr></{name}>"
    element = f'<figure class="wp-block-table"><table>{parts}</table></figure>'
    return block("table", element, {"hasFixedLayout": False})


def _table_cell(cell: LexborNode) -> str:
    alignment = _ALIGNMENT.search(cell.attributes.get("style") or "")
    attributes = f' class="has-text-align-{alignment[0]}" data-align="{alignment[0]}"' if alignment else ""
    return f"<{cell.tag}{attributes}>{_inline(_children(cell))}</{cell.tag}>"


def _list_blocks(node: LexborNode) -> list[str]:
    """Return the blocks for a list. An item cannot hold code or a table, so the list is interrupted for those."""
    blocks = []
    items: list[str] = []
    number = int(node.attributes.get("start") or 1)
    for item in node.iter():
        content, following = _split_item(item)
        items.append(block("list-item", f"<li>{content}</li>"))
        if following:
            blocks += [_list_block(node, items, number), *following]
            number += len(items)
            items = []
    if items:
        blocks.append(_list_block(node, items, number))
    return blocks


def _split_item(item: LexborNode) -> tuple[str, list[str]]:
    """Return the HTML that a list item's block can hold, which is text and then one list, and blocks for the rest."""
    children = _children(item)
    text_nodes = list(takewhile(lambda node: node.tag not in (*_LISTS, *_LARGE_ELEMENTS), children))
    paragraphs = [""]
    for node in text_nodes:
        if node.tag == "p":
            paragraphs += [_inline(_children(node)), ""]
        else:
            paragraphs[-1] += _inline([node])
    text = "<br>".join(filter(None, map(str.strip, paragraphs)))

    rest = children[len(text_nodes) :]
    following = _blocks_of_rest(rest)
    if rest and rest[0].tag in _LISTS:
        return text + following[0], following[1:]
    return text, following


def _blocks_of_rest(nodes: Iterable[LexborNode]) -> list[str]:
    """Return the blocks for the rest of a list item, in which text need not be inside a paragraph."""
    blocks = []
    for is_block, run in groupby(nodes, key=lambda node: node.tag in ("p", *_LISTS, *_LARGE_ELEMENTS)):
        if is_block:
            blocks += _blocks_of(run)
            continue
        text = _inline(run).strip()
        if text:
            blocks.append(block("paragraph", f"<p>{text}</p>"))
    return blocks


def _list_block(node: LexborNode, items: Iterable[str], start: int) -> str:
    content = "\n\n".join(items)
    if node.tag == "ul":
        return block("list", f"<ul>{content}</ul>")
    if start == 1:
        return block("list", f"<ol>{content}</ol>", {"ordered": True})
    return block("list", f'<ol start="{start}">{content}</ol>', {"ordered": True, "start": start})


def _footnote_blocks(footnote: LexborNode) -> list[str]:
    """Return the blocks for a footnote's text, the first of which starts with the footnote's number."""
    label, *body = _children(footnote)
    number = f"<sup>{escape_text(label.text())}</sup> "
    first, *rest = _blocks_of(body) or [block("paragraph", "<p></p>")]
    if first.startswith("<!-- wp:paragraph"):
        return [first.replace("<p>", f"<p>{number}", 1), *rest]
    return [block("paragraph", f"<p>{number}</p>"), first, *rest]


def _inline(nodes: Iterable[LexborNode], *, links_addresses: bool = True) -> str:
    """Return the HTML of some text and inline elements. Only the elements that the editor knows are kept."""
    pieces = []
    for node in nodes:
        if node.is_text_node:
            text = node.text().replace("\n", " ")
            text = _link_addresses(text) if links_addresses else escape_text(text)
            pieces.append(_break_shortcodes(_UNPARSED_BOLD.sub(r"<strong>\1</strong>", text)))
        elif node.tag == "code":
            pieces.append(f"<code>{_break_shortcodes(escape_text(node.text()))}</code>")
        elif node.tag == "br":
            pieces.append("<br>")
        elif node.tag == "img":
            pieces.append(f"<img{_attributes(node, 'src', 'alt')}>")
        elif node.tag == "sup":  # A footnote's number.
            pieces.append(f"<sup>{escape_text(node.text())}</sup>")
        elif node.tag == "a":
            pieces.append(
                f"<a{_attributes(node, 'href')}>{_inline(_children(node), links_addresses=False)}</a>"
            )
        else:
            tag = {"strong": "strong", "em": "em", "del": "s"}.get(node.tag or "")
            inner = _inline(_children(node), links_addresses=links_addresses)
            pieces.append(f"<{tag}>{inner}</{tag}>" if tag else inner)
    return "".join(pieces)


def _break_shortcodes(escaped: str) -> str:
    """Return escaped text in which each bracket that could start a shortcode is an element of its own."""
    return _SHORTCODE_START.sub(r"<span>\g<0></span>", escaped)


def _link_addresses(text: str) -> str:
    """Return plain text as HTML in which each address is a link."""
    pieces = []
    position = 0
    for start, address in written_addresses(text):
        pieces.append(escape_text(text[position:start]))
        target = address.replace("[", "%5B").replace("]", "%5D")
        pieces.append(f'<a href="{_escape_attribute(target)}">{escape_text(address)}</a>')
        position = start + len(address)
    return "".join(pieces) + escape_text(text[position:])


def _attributes(node: LexborNode, *names: str) -> str:
    present = [name for name in names if name in node.attributes]
    return "".join(f' {name}="{_escape_attribute(node.attributes[name] or "")}"' for name in present)


def _escape_attribute(value: str) -> str:
    escaped = _SHORTCODE_START.sub(rf"\g<0>{_WORD_JOINER}", escape_text(value))
    return escaped.replace('"', "&quot;").replace("*", "&#42;")
