"""Split an item whose sections are unrelated, such as a newsletter's stories, into a small document for each.

Such a section is called a *part*.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sitehub_core.search.document import Document, NamedSection, Part, Readable, Searchable, line_offsets
from sitehub_core.search.retriever import Retrieved
from sitehub_core.text.tokens import tokenise

_MAX_CONTEXT_CHARS = 1000
"""How many characters of an item's title, tags and categories are added to the searched text of each of its parts."""
_NUMBERING = re.compile(r" \(\d+\)$")
"""The ` (2)` that makes a repeated section name unique. The author did not write it, so it is not searched."""


def split_into_parts(document: Document) -> list[Document]:
    """Split a document into one for each part (a section that is searched separately).

    The list starts with an extra document for the text outside all parts. It is empty if the item has no parts.
    """
    text = document.searchable
    readable = document.readable
    if not readable.has_parts:
        return []
    body_lines = text.body.split("\n")
    first_boilerplate_line = readable.line_at(text.boilerplate_at) + 1
    heading_lines = set(readable.heading_lines)
    context = f"{text.title} | {text.labels}"[:_MAX_CONTEXT_CHARS]
    lines_by_part = _group_lines_by_part(readable)
    part_count = len(lines_by_part) - 1

    documents = []
    for section, lines in lines_by_part.items():
        tokenised = [body_lines[line] for line in lines]
        part_readable = _select_lines(readable, lines, tokenised, heading_lines)
        body = "\n".join(tokenised)
        own_text = "\n".join(body_lines[line] for line in lines if line < first_boilerplate_line)
        headings = "\n".join(tokenised[line] for line in part_readable.heading_lines)
        if section is None:
            searchable = Searchable(text.title, text.labels, body, len(own_text), headings)
            part = Part("", part_count)
        else:
            title = tokenise(_NUMBERING.sub("", section.name)) if own_text else ""
            # The item's title still finds the part, but counts for as little as boilerplate.
            searchable = Searchable(title, "", f"{body}\n{context}", len(own_text), headings)
            part = Part(section.link, part_count)
        documents.append(
            replace(document, searchable=searchable, readable=part_readable, content="", part=part)
        )
    return documents


def is_copy_of_any(document: Retrieved, others: Iterable[Retrieved]) -> bool:
    """Return whether a document is an entry of a compilation, such as a yearly digest, that repeats another.

    It is if one of `others` links to the same article from an item with fewer parts.
    """
    part = document.part
    if part is None or not part.link or not part.in_compilation:
        return False
    for other in others:
        if other.part and other.part.link == part.link and other.part.parts_in_item < part.parts_in_item:
            return True
    return False


def _group_lines_by_part(readable: Readable) -> dict[NamedSection | None, list[int]]:
    """Group the line numbers of an item's passages by the part (separately searched section) that they are in.

    The first key is None, for the lines outside any part.
    """
    parts_by_section_number: list[NamedSection | None] = [None]
    current_part = None
    for section in readable.sections:
        if section.is_part:
            current_part = section
        elif current_part and section.level <= current_part.level:
            current_part = None
        parts_by_section_number.append(current_part)

    lines_by_part: dict[NamedSection | None, list[int]] = {None: []}
    for line, start in enumerate(readable.passage_starts):
        part = parts_by_section_number[readable.section_number(start)]
        lines_by_part.setdefault(part, []).append(line)
    return lines_by_part


def _select_lines(
    readable: Readable, lines: Sequence[int], tokenised: Sequence[str], heading_lines: set[int]
) -> Readable:
    """Return a copy of an item's readable text with only the passages on the given lines, and their sections."""
    sections = [readable.sections[index] for index in readable.section_indexes(lines)]
    return readable._replace(
        passages=[readable.passages[line] for line in lines],
        passage_starts=[readable.passage_starts[line] for line in lines],
        line_starts=line_offsets(tokenised),
        heading_lines=[index for index, line in enumerate(lines) if line in heading_lines],
        section_starts=[section.start for section in sections],
        sections=sections,
    )
