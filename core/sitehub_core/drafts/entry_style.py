"""Learning how a newsletter writes an entry, and writing a new entry in that way.

An entry's *pattern* is its Markdown with the number, title, link and comment replaced by placeholders. What is left is
markup, punctuation and a label such as `链接：`, so no text of an earlier entry can reach the draft.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sitehub_core.drafts.plain_text import escape_address, escape_inline, escape_line
from sitehub_core.model.items import Section
from sitehub_core.text.addresses import address_key

# The placeholders are characters for private use, which are no letters and no markup.
_NUMBER = "\ue000"
_TITLE = "\ue001"
_LINK = "\ue002"
_COMMENT = "\ue003"
_PLACEHOLDER = re.compile("[\ue000-\ue003]")
_DEFAULT_PATTERN = f"{_NUMBER}、[{_TITLE}]({_LINK})\n\n{_COMMENT}"

_CIRCLED = "".join(map(chr, [*range(0x2460, 0x2474), *range(0x3251, 0x3260), *range(0x32B1, 0x32C0)]))
_CHINESE_DIGITS = "一二三四五六七八九"
_MAX_ENTRY_CHARS = 4000
_COMPARED_TITLE_CHARS = 20

# The number at an entry's start, after any markup: `1、`, `### 01 `, `**（1）`, `① `, `一、`.
_ENTRY_NUMBER = re.compile(
    rf"[#*|(（【 ]*(?:\[(?=\d+\][^(]))?(?P<number>\d{{1,3}}(?=[、．)）】\]\ufe0f\u20e3 /|｜]|\.(?!\d))"
    rf"|[{_CIRCLED}]|[{_CHINESE_DIGITS}十]{{1,3}}(?=[、.．]))"
)
_LETTERS = re.compile(r"[^\W_]|(?<=[a-z+])[#+]")
_REFERENCE = re.compile(r"\]\[[^\[\]]*\]")
_IMAGE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
_INLINE_LINK = re.compile(
    r"\[(?P<text>(?:\\.|[^\[\]\\]|\[[^\[\]]*\])*)\]\((?P<url>(?:[^()\s]|\([^()\s]*\))+)[^()]*\)"
)
_BARE_ADDRESS = re.compile(r"https?://[^\s<>|\u3000-\u303f\uff00-\uffef]+")
_SEPARATORS = r"\s:：,，|｜—–-"
# What may come before a comment: an indent, a bullet, a quote's mark or a separator, and a label such as `推荐理由：`.
_BEFORE_COMMENT = re.compile(
    rf"(?:[>{_SEPARATORS}]|[+*](?=\s))*"
    r"(?:(?:\*\*)?(?:推荐理由|推荐语|[点短]评|简介|介绍|摘要|理由|说明|描述|亮点)(?:\*\*[:：]|[:：]\*\*|[:：]) ?)?"
)
# What may come before a link: a label such as `项目地址：`, or the start of a link such as `[阅读原文](`.
_BEFORE_LINK = re.compile(
    r"(?:(?:\*\*)?(?:\w{0,4}(?:链接|地址|网址)|原文|官网|来源|github|link|url)(?:\*\*[:：]|[:：]\*\*|[:：]))?"
    r" ?(?:\[[^\[\]]{1,12}\]\(|[\[(（<])?\Z",
    re.I,
)
_HEADING_MARKS = re.compile(r"^#{1,6} ")
_BEFORE_TITLE = re.compile(r"[*\[《「]*\Z")
# The markup that closes a title, a link or a number.
_CLOSING = re.compile(r"(?:[)）\]>》」】、.．]|\*\*)*")
# A remark that is no comment, such as `（英文）` after a title.
_REMARK = re.compile(r"\s*[(（【][^()（）]{1,20}[)）】]\s*")
_DROPPED_COMMENT = re.compile(rf"[{_SEPARATORS}]*{_COMMENT}")
_LIST_ITEM = re.compile(rf"[-+*] |{_NUMBER}[.)] ")
_ENTRY_START = re.compile(r"(?:[\s>|]|[-+*] |#{1,6} )*")


@dataclass(frozen=True, slots=True)
class EntryStyle:
    """A way of writing a newsletter's entries."""

    pattern: str = _DEFAULT_PATTERN
    numerals: str = "plain"
    """How numbers are written: a key of `_NUMERALS`."""
    separator: str = "\n\n"
    """What is between two entries."""
    table_head: str = ""
    """The first two lines of the table, if the entries are its rows."""

    def write(self, position: int, title: str, link: str, comment: str) -> str:
        """Return the Markdown of the entry at a position, counted from 1. The texts are plain."""
        pattern = self.pattern if comment or self.table_head else _without_comment(self.pattern)
        values = {_NUMBER: _NUMERALS[self.numerals](position), _LINK: escape_address(link)}
        texts = {_TITLE: title, _COMMENT: comment}

        def fill(placeholder: re.Match[str]) -> str:
            if placeholder[0] in values:
                return values[placeholder[0]]
            line_so_far = pattern[: placeholder.start()].rpartition("\n")[2]
            starts_block = _ENTRY_START.fullmatch(line_so_far.removeprefix(f"{_NUMBER}."))
            escape = escape_line if starts_block else escape_inline
            return escape(texts[placeholder[0]])

        return _PLACEHOLDER.sub(fill, pattern)

    def join(self, entries: Sequence[str]) -> str:
        """Return the Markdown of all the entries under one heading."""
        return self.table_head + self.separator.join(entries)


def learn_style(content: str, entries: Sequence[tuple[Section, int]]) -> EntryStyle:
    """Return the commonest style of some entries of an issue. Each entry comes with the offset of its end."""
    patterns = Counter(_pattern_of(_text_of(content, entry, end), entry) for entry, end in entries)
    del patterns[""]
    if not patterns:
        return EntryStyle()
    pattern = max(patterns, key=lambda each: (_LINK in each, _COMMENT in each, patterns[each]))
    pattern = _completed(pattern)

    first_entry, _ = entries[0]
    first_start = _line_start(content, first_entry)
    table_head = ""
    if pattern.startswith("|"):
        table_head = "".join(content[:first_start].splitlines(keepends=True)[-2:])
    is_tight = any(not content.endswith("\n\n", 0, _line_start(content, entry)) for entry, _ in entries[1:])
    if len(entries) == 1:
        is_tight = bool(table_head or _LIST_ITEM.match(pattern))
    separator = "\n" if is_tight and "\n\n" not in pattern else "\n\n"
    return EntryStyle(pattern, _numerals_of(_number_of(content, first_entry)), separator, table_head)


def first_number(content: str, entry: Section) -> int:
    """Return the number that an entry of an issue starts with, or 0 if it has none."""
    written = _number_of(content, entry)
    write = _NUMERALS[_numerals_of(written)]
    return next((number for number in range(1, 100) if write(number) == written), 0)


def _line_start(content: str, entry: Section) -> int:
    return content.rfind("\n", 0, entry.start) + 1


def _text_of(content: str, entry: Section, end: int) -> str:
    start = _line_start(content, entry)
    return content[start : min(end, start + _MAX_ENTRY_CHARS)]


def _number_of(content: str, entry: Section) -> str:
    number = _ENTRY_NUMBER.match(content, _line_start(content, entry))
    return number["number"] if number else ""


def _numerals_of(written: str) -> str:
    if not written or written.isascii():
        return "padded" if written.startswith("0") else "plain"
    return "circled" if written in _CIRCLED else "chinese"


def _circled(number: int) -> str:
    return _CIRCLED[number - 1] if number <= len(_CIRCLED) else f"({number})"


def _chinese(number: int) -> str:
    tens, ones = divmod(number, 10)
    digits = ["", *_CHINESE_DIGITS]
    if not tens:
        return digits[ones]
    return f"{digits[tens] if tens > 1 else ''}十{digits[ones]}"


_NUMERALS: dict[str, Callable[[int], str]] = {
    "plain": str,
    "padded": "{:02}".format,
    "circled": _circled,
    "chinese": _chinese,
}


def _pattern_of(text: str, entry: Section) -> str:
    """Return the pattern of one entry, or "" if its parts cannot be told apart."""
    text = _IMAGE.sub("", _PLACEHOLDER.sub("", text))
    number = _ENTRY_NUMBER.match(text)
    if number:
        text = text[: number.start("number")] + _NUMBER + text[number.end("number") :]
    text = _mark_link(text, entry)
    if _TITLE not in text and entry.heading:
        text = text.replace(entry.heading, _TITLE, 1)
    if _TITLE not in text:
        return ""

    pieces_by_line = [_split_line(line) for line in text.split("\n")]
    comment_line, comment_index = _find_comment(pieces_by_line)
    lines = []
    for line_index, pieces in enumerate(pieces_by_line):
        marked = _mark_comment(pieces, comment_index if line_index == comment_line else None)
        is_blank = not "".join(pieces).strip()
        if is_blank:
            lines.append("")
        elif _PLACEHOLDER.search(marked):
            hard_break = "  " if pieces[-1].endswith("  ") else ""
            lines.append(marked.rstrip() + hard_break)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n").rstrip(" ")


def _mark_link(text: str, entry: Section) -> str:
    """Put placeholders for an entry's link and, if the link's text is the entry's title, for that too."""
    if not entry.link:
        return text
    key = address_key(entry.link)
    if not _INLINE_LINK.search(text):
        text = _REFERENCE.sub(lambda _: f"]({escape_address(entry.link)})", text, count=1)
    for link in _INLINE_LINK.finditer(text):
        if address_key(link["url"]) != key:
            continue
        label = link["text"]
        if _BARE_ADDRESS.fullmatch(label):
            label = _LINK
        elif _title_start(label) == _title_start(entry.heading):
            label = f"**{_TITLE}**" if label.startswith("**") and label.endswith("**") else _TITLE
        return f"{text[: link.start()]}[{label}]({_LINK}){text[link.end() :]}"
    for address in _BARE_ADDRESS.finditer(text):
        url = address[0].rstrip(").,*")
        if address_key(url) == key:
            return text[: address.start()] + _LINK + text[address.start() + len(url) :]
    return text


def _title_start(title: str) -> str:
    """Return the first letters of a title, after any number. The reader of an issue may shorten a long title."""
    return letters_of(title).lstrip(string.digits)[:_COMPARED_TITLE_CHARS]


def _split_line(line: str) -> list[str]:
    """Split a line at its placeholders and a table's cell borders. Those are at the odd indexes, between the texts."""
    cell_border = r"|(?<!\\)\|" if line.startswith("|") else ""
    return re.split(f"({_PLACEHOLDER.pattern}{cell_border})", line)


def _find_comment(pieces_by_line: Sequence[Sequence[str]]) -> tuple[int, int]:
    """Return the line and the index of an entry's comment: its longest prose that is not before the title."""
    lengths = {(0, 0): 0}
    for line_index, pieces in enumerate(pieces_by_line):
        for index, piece in enumerate(pieces):
            if _TITLE not in pieces[index:]:
                lengths[line_index, index] = len(letters_of(_BARE_ADDRESS.sub("", piece)))
    return max(lengths, key=lengths.__getitem__)


def _mark_comment(pieces: Sequence[str], comment_index: int | None) -> str:
    """Join the pieces of a line, with a placeholder for the comment and without any other prose."""
    bordered = ["", *pieces, ""]
    marked = list(pieces)
    for index in range(0, len(pieces), 2):
        replacement = _COMMENT if index == comment_index and _TITLE not in pieces[index:] else ""
        marked[index] = _replace_prose(pieces[index], replacement, bordered[index], bordered[index + 2])
    return "".join(marked)


def _replace_prose(text: str, replacement: str, preceding: str, following: str) -> str:
    """Replace the prose in the text between two placeholders, and keep the markup and labels at its ends."""
    opening = ""
    if following in (_LINK, _TITLE):
        opening = _first_match(_BEFORE_LINK if following == _LINK else _BEFORE_TITLE, text)
    elif following == "|":
        opening = " "
    rest = text.removesuffix(opening)
    if not any(map(str.isalnum, rest)):
        return text

    closing = _first_match(_CLOSING, rest) if _PLACEHOLDER.match(preceding) else ""
    separator = _first_match(_BEFORE_COMMENT, rest.removeprefix(closing))
    if _REMARK.fullmatch(rest.removeprefix(closing)):
        replacement = ""
    if not replacement and not following:
        return closing
    if not replacement:
        return closing + (_first_match(_HEADING_MARKS, rest) or separator) + opening
    if preceding and not separator:
        separator = "："
    if following == _LINK and not opening.startswith((" ", "（")):
        opening = f" {opening}"
    return closing + separator + replacement + opening


def _first_match(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[0] if match else ""


def _completed(pattern: str) -> str:
    """Add a place for the link and for the comment to a pattern that lacks one, so that neither is lost."""
    if _LINK not in pattern:
        pattern = pattern.replace(_TITLE, f"[{_TITLE}]({_LINK})")
    if _COMMENT in pattern:
        return pattern
    if pattern.startswith("|"):
        return f"{pattern.removesuffix('|').rstrip()} {_COMMENT} |"
    if _LIST_ITEM.match(pattern):
        separator = " " if pattern.endswith(_LINK) else "："
        return pattern + separator + _COMMENT
    return f"{pattern}\n\n{_COMMENT}"


def _without_comment(pattern: str) -> str:
    """Return a pattern without the comment's placeholder, and without the line or the separator that only it needs."""
    lines = []
    for line in pattern.split("\n"):
        if _PLACEHOLDER.findall(line) != [_COMMENT]:
            lines.append(_DROPPED_COMMENT.sub("", line))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def letters_of(text: str) -> str:
    """Return a text's letters and digits in lower case, by which two ways of writing it can be compared.

    The signs of `C#` and `C++` count as letters.
    """
    return "".join(_LETTERS.findall(unicodedata.normalize("NFKC", text).casefold()))
