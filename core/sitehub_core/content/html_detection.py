"""Tell whether a body is HTML or Markdown. Each may hold some of the other, so the evidence for both is weighed.

The evidence is read from the body's *outline*: a copy of the body in which each HTML element, with its content, is
replaced by one marker character.
"""

import re
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple

from sitehub_core.content.html_elements import VOID_ELEMENTS

# The symbols for elements in an outline. They are private-use characters, which no pattern takes for text.
_BLOCK = "\ue000"  # Strong evidence of HTML.
_INLINE = "\ue001"  # Weak evidence of HTML.
_OTHER = "\ue002"  # No evidence either way.
_UNCLOSED = "\ue003"  # Probably no element at all.
_SYMBOLS = _BLOCK + _INLINE + _OTHER + _UNCLOSED
_ANY_SYMBOL = re.compile(f"[{_SYMBOLS}]")

_BLOCK_TAGS = re.compile(r"p|h[1-6]|[uod]l|li|pre|table|blockquote|figure|section|article")
_INLINE_TAGS = re.compile(
    r"a|b|i|u|s|em|strong|span|font|code|del|ins|strike|mark|small|big|center|iframe|video|audio"
)
_VERBATIM_TAGS = ("pre", "code", "script", "style")
_EMPTY_OR_CODE = re.compile(r"\A\s*\Z|[({=;]")
_OPENS_WITH_HTML = re.compile(r"\s*<(?:!--|!doctype|(?:p|br|hr|img|a|span|strong|b|em|font)[\s/>])", re.I)

_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?:[^`\n]|\n(?!\n))++\1")
_HEADING_OR_FENCE_IN_ELEMENT = re.compile(r"\n\n#{1,6} |\n```")
_HEADING_OR_FENCE = re.compile(r"\n(?:```|#{2,6} )")
_CERTAIN_MARKDOWN = re.compile(
    r"^[ \t>]*(?:(?:[-*+]|\d+\.) +)?(?:```|~~~(?!~))"  # A fence, even in a list.
    r"|^ {0,3}#{2,6} |(?:\A|\n\n)# .*(?:\n\n|\n?\Z)"  # A heading that is no shell prompt.
    r"|\]\([^\s()./#]*+[./#][^\n()]*+\)|^ {0,3}\[[^\]\n]+\]: "  # A link.
    r"|^ {0,3}\|[ :]*-+[ :]*\|"  # A table.
    rf"|[^\s{_SYMBOLS}] *\n\n+(?: {{4}}|\t)[ \t]*[{_SYMBOLS}]",  # HTML as indented code.
    re.M,
)
# People type these in any editor. They still count, because converting a Markdown body as HTML would spoil them.
_LIKELY_MARKDOWN = re.compile(
    r"^ {0,3}(?:[#*>] |={3}|-{3}|[ :]*-+[ :]*\|)"  # A heading, bullet, quote, rule or table.
    r"|^[ \t]+(?:[-*+]|\d+\.) "  # A nested list.
    r"|`x`|\*\*[^*\n]+\*\*|~~[^~\n]+~~",  # Inline code, bold or struck text.
    re.M,
)
_INDENTED_CODE = re.compile(r"\n\n(?: {4}|\t)[ \t]*[!-~]")
_LIST_ITEM = re.compile(r"^(?:[-+]|\d+\.) ", re.M)


def is_html(body: str) -> bool:
    """Return whether a body is written in HTML, and not in Markdown or plain text."""
    if "<" not in body:
        return False
    if body.lstrip().startswith("<"):
        body = body.lstrip()
    elif _HEADING_OR_FENCE.search(body, 0, body.index("<")):
        return False  # Markdown before the first tag settles the question without a parse.

    parser = _parse_outline(body)
    outline = "".join(parser.parts)
    if parser.has_markdown_in_element or _CERTAIN_MARKDOWN.search(outline):
        return False
    markdown_signs = len(_LIKELY_MARKDOWN.findall(outline))
    if outline.count(_BLOCK) > markdown_signs:
        return True
    # Markdown often has inline HTML in its sentences, so one sign of Markdown outweighs any amount of that.
    if markdown_signs:
        return False

    has_inline_html = _INLINE in outline
    if _OPENS_WITH_HTML.match(body):
        return has_inline_html or not _LIST_ITEM.search(outline)
    return has_inline_html and _UNCLOSED not in outline and not _INDENTED_CODE.search(outline)


def escape_unfinished_tags(html: str) -> str:
    """Escape each `<` that has no `>` after it, since Python's HTML parser takes quadratic time on them."""
    head, last_bracket, tail = html.rpartition(">")
    return head + last_bracket + tail.replace("<", "&lt;")


def _parse_outline(body: str) -> "_OutlineParser":
    body = _ANY_SYMBOL.sub("x", body).replace("\r\n", "\n")
    body = _INLINE_CODE.sub("`x`", body)  # A tag in inline code is no evidence of HTML.
    parser = _OutlineParser()
    with suppress(AssertionError):  # Older Pythons refuse a malformed `<![` with this error.
        parser.feed(escape_unfinished_tags(body))
        parser.close()
    return parser


class _OpenElement(NamedTuple):
    """An HTML element whose end tag has not been read yet. `start` is the index of its marker in the outline."""

    tag: str
    start: int


class _OutlineParser(HTMLParser):
    """Builds a body's outline in `parts`: its top-level text, with one marker character in place of each element."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.has_markdown_in_element = False
        self._open_elements: list[_OpenElement] = []
        self._depths: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in VOID_ELEMENTS:
            is_line_break = tag == "br" and not self._follows_space(len(self.parts))
            self.parts.append(_INLINE if is_line_break else _OTHER)
            return
        self._open_elements.append(_OpenElement(tag, len(self.parts)))
        self._depths[tag] += 1
        # Until it is closed, a tag may be `List<String>`, a Markdown autolink, or the subject of a sentence.
        needs_no_end_tag = tag in ("p", "li")
        self.parts.append(_OTHER if needs_no_end_tag else _UNCLOSED)

    def handle_endtag(self, tag: str) -> None:
        if not self._depths[tag]:
            return
        while True:
            element = self._open_elements.pop()
            self._depths[element.tag] -= 1
            if element.tag == tag:
                break
        # This is Markdown's only way to fold text, so the text inside stays in the outline.
        if tag == "details":
            self.parts[element.start] = _OTHER
        else:
            self.parts[element.start :] = [self._symbol_for(element)]

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
        if not self._open_elements:
            return
        is_verbatim = any(self._depths[tag] for tag in _VERBATIM_TAGS)
        if not is_verbatim and _HEADING_OR_FENCE_IN_ELEMENT.search(data):
            self.has_markdown_in_element = True

    def _symbol_for(self, element: _OpenElement) -> str:
        """Return the marker character for an element that has just closed. It says how strongly that suggests HTML."""
        content = self.parts[element.start + 1 :]
        follows_space = self._follows_space(element.start)
        if element.tag in ("script", "style"):
            # A sentence may name both the start tag and the end tag, with only words between them.
            is_real = not follows_space and _EMPTY_OR_CODE.search("".join(content))
            return _INLINE if is_real else _UNCLOSED
        if _BLOCK_TAGS.fullmatch(element.tag) or _BLOCK in content:
            return _BLOCK
        if _INLINE_TAGS.fullmatch(element.tag) or _INLINE in content:
            return _INLINE
        if element.tag == "div" and not follows_space:
            return _INLINE
        return _OTHER

    def _follows_space(self, index: int) -> bool:
        """Return whether the text before `parts[index]` ends with a space or tab.

        A tag in that position is often pasted code, or is only mentioned in a sentence.
        """
        return index > 0 and self.parts[index - 1].endswith((" ", "\t"))
