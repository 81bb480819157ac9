"""Cutting an item's blocks into passages of about a summary's length, and telling boilerplate from its own text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from zlib import crc32

from sitehub_core.content.reader import Block
from sitehub_core.model.items import Section

_SHORTEST, _LONGEST = 80, 240
_SENTENCE_END = re.compile(r"[。！？；;]|[.!?] ")
_CLAUSE_END = re.compile(r"[，、, ]")
_DIGITS = re.compile(r"[0-9]+")
_ADDRESS = re.compile(r".{0,8}?https?://[!-~]+")
_SHORTEST_BOILERPLATE = 8
_LEAST_REPEATS, _REPEATED_BY_ONE_IN = 4, 30
_ENOUGH_TO_LOCATE = 6


@dataclass(slots=True)
class Passages:
    """An item's text in short passages, each with its offset. One that ends a paragraph ends with a space."""

    own: list[tuple[int, str]] = field(default_factory=list)
    repeated: list[tuple[int, str]] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)
    """Which of `own` are headings."""


def find_boilerplate(sample: Iterable[Iterable[Block]]) -> list[int]:
    """Checksums of the paragraphs that a good part of a site's items repeat."""
    items = [{_checksum(block) for block in item if block.kind != "code"} for item in sample]
    repeats = Counter(checksum for item in items for checksum in item)
    least = max(_LEAST_REPEATS, len(items) // _REPEATED_BY_ONE_IN)
    return sorted(checksum for checksum, count in repeats.items() if count >= least)


def cut(
    content: str, parsed: Sequence[Block], sections: Sequence[Section], boilerplate: Collection[int]
) -> Passages:
    found = Passages()
    starts = [section.start for section in sections]
    current, open_ended = 0, False
    for block in parsed:
        section = bisect_right(starts, block.start)
        opened = sections[section - 1] if section != current else None
        in_part = bool(section) and sections[section - 1].is_part
        open_ended, current = open_ended and not opened, section
        is_heading = block.kind == "heading"
        if opened and opened.role == "label" and is_heading:
            continue
        common = bool(boilerplate) and _checksum(block) in boilerplate
        if common and in_part and _ADDRESS.fullmatch(block.text):
            common = False  # However often it is recommended, it is what this part is about.
        if common and not is_heading and len(block.text) >= _SHORTEST_BOILERPLATE:
            found.repeated.append((block.start, f"{block.text} "))
        elif not common and (is_heading or (opened and in_part)) and len(block.text) <= _LONGEST:
            found.headings.append(len(found.own))
            found.own.append((block.start, f"{block.text} "))
            open_ended = False
        else:
            for start, text in _located(content, block):
                if open_ended and len(found.own[-1][1]) < _SHORTEST:
                    found.own[-1] = (found.own[-1][0], found.own[-1][1] + text)
                else:
                    found.own.append((start, text))
                open_ended = True
    # Nothing but shared text is a copy, not a footer.
    if found.repeated and len(found.own) == len(found.headings):
        return cut(content, parsed, sections, ())
    return found


def split(text: str) -> Iterator[str]:
    """Cut a long paragraph after a sentence, else after a clause; never inside a word or a Chinese run."""
    start = 0
    while len(text) - start > _LONGEST:
        earliest = start + _LONGEST // 2
        end = _SENTENCE_END.search(text, earliest, start + _LONGEST) or _CLAUSE_END.search(text, earliest)
        if not end or end.end() == len(text):
            break
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]


def _located(content: str, block: Block) -> Iterator[tuple[int, str]]:
    """A block's pieces with their offsets. Markup only adds to the source, so each is at least that far on."""
    start, earliest = block.start, block.start
    for text in split(f"{block.text} "):
        if earliest > block.start:
            opening = text.lstrip()[:_ENOUGH_TO_LOCATE].split(" ")[0]
            start = max(content.find(opening, earliest, block.end), min(earliest, block.end - 1))
        yield start, text
        earliest = start + len(text) - 1


def _checksum(block: Block) -> int:
    # "Page 12 of 30" is boilerplate too, but addresses that differ in a number are different.
    return crc32((block.text if _ADDRESS.fullmatch(block.text) else _DIGITS.sub("", block.text)).encode())
