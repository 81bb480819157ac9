"""Cut an item's text into passages: pieces of about a summary's length.

Boilerplate, meaning paragraphs that many of the site's items repeat, is kept separate.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from sitehub_core.content.markdown_blocks import Block
from sitehub_core.model.items import Section

_MIN_PASSAGE_CHARS = 80
"""A passage shorter than this is joined with the text that follows it in the same section."""
_MAX_PASSAGE_CHARS = 240
_LOCATING_PREFIX_CHARS = 6
"""How many of a passage's first characters are searched for in the Markdown source, to find its offset there."""

# A paragraph is boilerplate if at least 4 items repeat it, and at least one item in 30.
_MIN_REPEATS = 4
_REPEATED_BY_ONE_IN = 30
_MIN_BOILERPLATE_CHARS = 8
"""A paragraph shorter than this is never treated as boilerplate, however many items repeat it."""

_SENTENCE_END = re.compile(r"[。！？；;]|[.!?] ")
_CLAUSE_END = re.compile(r"[，、, ]")
_DIGITS = b"0123456789"
_URL_PARAGRAPH = re.compile(r".{0,8}?https?://[!-~]+")
"""A paragraph that is only a URL, perhaps after a short label: `地址：https://example.com/a`."""


class Passage(NamedTuple):
    """A summary-sized piece of an item's plain text. If it is the end of a paragraph, its text ends with a space."""

    start: int
    """The passage's offset in the item's Markdown content."""
    text: str


@dataclass(slots=True)
class Passages:
    """An item's passages, divided into its own text and the boilerplate that many other items repeat."""

    own: list[Passage] = field(default_factory=list)
    boilerplate: list[Passage] = field(default_factory=list)
    heading_lines: list[int] = field(default_factory=list)
    """The indexes, in `own`, of the passages that are headings."""


def find_boilerplate(sample: Iterable[Iterable[Block]]) -> list[int]:
    """Return the checksums of the paragraphs that many of a site's items repeat, such as a footer.

    `sample` has the parsed blocks of each item in a sample of the site.
    """
    item_count = 0
    repeats: Counter[int] = Counter()
    for blocks in sample:
        item_count += 1
        repeats.update({_checksum(block) for block in blocks if block.kind != "code"})
    min_repeats = max(_MIN_REPEATS, item_count // _REPEATED_BY_ONE_IN)
    return sorted(checksum for checksum, count in repeats.items() if count >= min_repeats)


def cut_passages(
    content: str, blocks: Sequence[Block], sections: Sequence[Section], boilerplate: Collection[int]
) -> Passages:
    """Cut an item's blocks into summary-sized passages, setting apart blocks whose checksum is in `boilerplate`."""
    passages = Passages()
    section_starts = [section.start for section in sections]
    previous_number = 0
    may_extend_last = False
    for block in blocks:
        number = bisect_right(section_starts, block.start)
        section = sections[number - 1] if number else None
        opens_section = number != previous_number
        previous_number = number
        if opens_section:
            may_extend_last = False

        is_heading = block.kind == "heading"
        in_label_section = section is not None and section.role == "label"
        if opens_section and in_label_section and is_heading:
            continue

        in_part = section is not None and section.is_part
        is_repeated = bool(boilerplate) and _checksum(block) in boilerplate
        if is_repeated and in_part and _URL_PARAGRAPH.fullmatch(block.text):
            is_repeated = False  # However often a URL is recommended, it is what this part is about.
        acts_as_heading = is_heading or (opens_section and in_part)

        if is_repeated and not is_heading and len(block.text) >= _MIN_BOILERPLATE_CHARS:
            passages.boilerplate.append(Passage(block.start, f"{block.text} "))
        elif acts_as_heading and not is_repeated and len(block.text) <= _MAX_PASSAGE_CHARS:
            passages.heading_lines.append(len(passages.own))
            passages.own.append(Passage(block.start, f"{block.text} "))
            may_extend_last = False
        else:
            _append_block(passages.own, content, block, may_extend_last)
            may_extend_last = True

    # An item with nothing but shared text is a copy of another, and the shared text is no footer.
    has_only_headings = len(passages.own) == len(passages.heading_lines)
    if passages.boilerplate and has_only_headings:
        return cut_passages(content, blocks, sections, boilerplate=())
    return passages


def split_paragraph(text: str) -> Iterator[str]:
    """Split a long paragraph into summary-sized passages.

    Cuts are made at the end of a sentence if possible, or else at a comma or a space. They never fall inside a word or
    a run of CJK characters.
    """
    start = 0
    while len(text) - start > _MAX_PASSAGE_CHARS:
        earliest = start + _MAX_PASSAGE_CHARS // 2
        latest = start + _MAX_PASSAGE_CHARS
        boundary = _SENTENCE_END.search(text, earliest, latest) or _CLAUSE_END.search(text, earliest)
        if not boundary or boundary.end() == len(text):
            break
        yield text[start : boundary.end()]
        start = boundary.end()
    yield text[start:]


def _append_block(passages: list[Passage], content: str, block: Block, may_extend_last: bool) -> None:
    """Cut a block's text into passages and append them to `passages`.

    If the previous passage is too short and `may_extend_last` is set, the first new one is merged into it.
    """
    start = block.start
    # Markup only adds characters, so each passage starts at least as far into the source as into the plain text.
    earliest = block.start
    for text in split_paragraph(f"{block.text} "):
        if earliest > block.start:
            start = _find_in_source(text, content, earliest, block.end)
        earliest = start + len(text) - 1
        if may_extend_last and len(passages[-1].text) < _MIN_PASSAGE_CHARS:
            last = passages[-1]
            passages[-1] = Passage(last.start, last.text + text)
        else:
            passages.append(Passage(start, text))
        may_extend_last = True


def _find_in_source(text: str, content: str, earliest: int, end: int) -> int:
    """Return the offset in the Markdown `content` at which a passage of plain text starts.

    If its first characters are not found, because markup interrupts them, return a lower bound.
    """
    prefix, _, _ = text.lstrip()[:_LOCATING_PREFIX_CHARS].partition(" ")
    offset = content.find(prefix, earliest, end)
    if offset < 0:
        return min(earliest, end - 1)
    return offset


def _checksum(block: Block) -> int:
    """Return a checksum of a block's text that ignores numbers, so that "Page 12 of 30" counts as boilerplate."""
    data = block.text.encode()
    is_url = "://" in block.text and _URL_PARAGRAPH.fullmatch(block.text)
    if is_url:  # URLs that differ in a number are different.
        return crc32(data)
    return crc32(data.translate(None, _DIGITS))
