"""Telling an HTML body from a Markdown one. Each may hold some of the other, so the signs are weighed."""

import re
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser

from sitehub_core.content.inline import VOID_ELEMENTS

# What stands for markup in a body's outline. Private-use characters, which no pattern takes for text.
_BLOCK, _INLINE, _OTHER, _UNCLOSED = _MARKS = "\ue000\ue001\ue002\ue003"
_ANY_MARK = re.compile(f"[{_MARKS}]")

_BLOCK_TAGS = re.compile(r"p|h[1-6]|[uod]l|li|pre|table|blockquote|figure|section|article")
_INLINE_TAGS = re.compile(
    r"a|b|i|u|s|em|strong|span|font|code|del|ins|strike|mark|small|big|center|iframe|video|audio"
)
_CODE_MARKS = re.compile(r"\A\s*\Z|[({=;]")
_VERBATIM = ("pre", "code", "script", "style")
_OPENS_WITH_MARKUP = re.compile(r"\s*<(?:!--|!doctype|(?:p|br|hr|img|a|span|strong|b|em|font)[\s/>])", re.I)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2})(?:[^`\n]|\n(?!\n))++\1")
_ENCLOSED_MARKDOWN = re.compile(r"\n\n#{1,6} |\n```")
_FENCE_OR_HEADING = re.compile(r"\n(?:```|#{2,6} )")
_ONLY_MARKDOWN = re.compile(
    r"^[ \t>]*(?:(?:[-*+]|\d+\.) +)?(?:```|~~~(?!~))"  # A fence, even in a list.
    r"|^ {0,3}#{2,6} |(?:\A|\n\n)# .*(?:\n\n|\n?\Z)"  # A heading that is no shell prompt.
    r"|\]\([^\s()./#]*+[./#][^\n()]*+\)|^ {0,3}\[[^\]\n]+\]: "  # A link.
    r"|^ {0,3}\|[ :]*-+[ :]*\|"  # A table.
    rf"|[^\s{_MARKS}] *\n\n+(?: {{4}}|\t)[ \t]*[{_MARKS}]",  # Markup as indented code.
    re.M,
)
# People type these in any editor, but converting a Markdown body would spoil them.
_LIKELY_MARKDOWN = re.compile(
    r"^ {0,3}(?:[#*>] |={3}|-{3}|[ :]*-+[ :]*\|)|^[ \t]+(?:[-*+]|\d+\.) |`x`|\*\*[^*\n]+\*\*|~~[^~\n]+~~",
    re.M,
)
_INDENTED_CODE = re.compile(r"\n\n(?: {4}|\t)[ \t]*[!-~]")
_PLAIN_LIST = re.compile(r"^(?:[-+]|\d+\.) ", re.M)


def is_html(body: str) -> bool:
    if "<" not in body:
        return False
    if body.lstrip().startswith("<"):
        body = body.lstrip()
    elif _FENCE_OR_HEADING.search(body, 0, body.index("<")):  # No element encloses it, which spares a parse.
        return False
    parser = _Outliner()
    with suppress(AssertionError):  # How older Pythons refuse a malformed `<![`.
        parser.feed(parseable(_CODE_SPAN.sub("`x`", _ANY_MARK.sub("x", body).replace("\r\n", "\n"))))
        parser.close()
    outline = "".join(parser.pieces)
    if parser.encloses_markdown or _ONLY_MARKDOWN.search(outline):
        return False
    signs = len(_LIKELY_MARKDOWN.findall(outline))
    if outline.count(_BLOCK) > signs:
        return True
    if signs:  # Markdown often has a little HTML in its sentences, so one sign outweighs any amount of that.
        return False
    if _OPENS_WITH_MARKUP.match(body):
        return _INLINE in outline or not _PLAIN_LIST.search(outline)
    return _INLINE in outline and _UNCLOSED not in outline and not _INDENTED_CODE.search(outline)


def parseable(html: str) -> str:
    """A `<` with no `>` after it is text. The standard parser takes quadratic time to find that out."""
    tagged, last, tail = html.rpartition(">")
    return tagged + last + tail.replace("<", "&lt;")


class _Outliner(HTMLParser):
    """Keeps the text that no element encloses, and one mark for each element."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.encloses_markdown = False
        self._open: list[tuple[str, int]] = []
        self._depths: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in VOID_ELEMENTS:
            self.pieces.append(_INLINE if tag == "br" and self._is_flush(len(self.pieces)) else _OTHER)
            return
        self._open.append((tag, len(self.pieces)))
        self._depths[tag] += 1
        # Until it is closed, it may be `List<String>`, a Markdown link, or a tag that is being talked about.
        self.pieces.append(_OTHER if tag in ("p", "li") else _UNCLOSED)

    def handle_endtag(self, tag: str) -> None:
        if not self._depths[tag]:
            return
        closed = None
        while closed != tag:
            closed, start = self._open.pop()
            self._depths[closed] -= 1
        inside = self.pieces[start:]
        if tag == "details":  # Markdown's only way to fold text, which is still Markdown.
            self.pieces[start] = _OTHER
            return
        if tag in ("script", "style"):  # A sentence may name both tags, with only words between them.
            mark = _INLINE if self._is_flush(start) and _CODE_MARKS.search("".join(inside[1:])) else _UNCLOSED
        elif _BLOCK_TAGS.fullmatch(tag) or _BLOCK in inside:
            mark = _BLOCK
        elif _INLINE_TAGS.fullmatch(tag) or _INLINE in inside or (tag == "div" and self._is_flush(start)):
            mark = _INLINE
        else:
            mark = _OTHER
        self.pieces[start:] = [mark]

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
        if self._open and not any(self._depths[tag] for tag in _VERBATIM):
            self.encloses_markdown |= bool(_ENCLOSED_MARKDOWN.search(data))

    def _is_flush(self, place: int) -> bool:
        """After a space, a tag is more often pasted code or a sentence's subject."""
        return not (place and self.pieces[place - 1].endswith((" ", "\t")))
