"""The parts of an item are unrelated to each other, so each is searched as a small document of its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sitehub_core.search.document import Document, NamedSection, Part, Readable, Searchable, line_starts
from sitehub_core.text.tokens import mark

_LONGEST_CONTEXT = 1000
_NUMBERING = re.compile(r" \(\d+\)$")
"""What makes a repeated name unique is not the author's text."""


def parts_of(document: Document) -> list[Document]:
    """Everything outside the parts, then each part. Nothing for an item that has none."""
    text, shown = document.searchable, document.readable
    if not shown.has_parts:
        return []
    places, marked = list(shown.places), text.body.split("\n")
    owners = [None, *_owners(places)]
    own_lines = shown.line_at(text.boilerplate_at) + 1
    heading_lines, context = set(shown.heading_lines), f"{text.title} | {text.labels}"[:_LONGEST_CONTEXT]
    groups: dict[NamedSection | None, list[int]] = defaultdict(list, {None: []})
    for line, start in enumerate(shown.starts):
        groups[owners[shown.section_of(start)]].append(line)

    def document_of(place: NamedSection | None, lines: list[int]) -> Document:
        readable = _only(shown, lines, [marked[line] for line in lines], heading_lines)
        own = "\n".join(marked[line] for line in lines if line < own_lines)
        headings = "\n".join(marked[lines[line]] for line in readable.heading_lines)
        body = "\n".join(marked[line] for line in lines)
        searchable = Searchable(text.title, text.labels, body, len(own), headings)
        if place:
            # The item's name still finds the part, but counts for as little as boilerplate.
            name = mark(_NUMBERING.sub("", place.name)) if own else ""
            searchable = Searchable(name, "", f"{body}\n{context}", len(own), headings)
        part = Part(place.link if place else "", len(groups) - 1)
        return replace(document, searchable=searchable, readable=readable, content="", part=part)

    return [document_of(place, lines) for place, lines in groups.items()]


def _owners(places: Sequence[NamedSection]) -> list[NamedSection | None]:
    """For each section, the part that it is, or is under."""
    owners: list[NamedSection | None] = []
    owner = None
    for place in places:
        if place.is_part:
            owner = place
        elif owner and place.level <= owner.level:
            owner = None
        owners.append(owner)
    return owners


def _only(shown: Readable, lines: Sequence[int], marked: Sequence[str], headings: set[int]) -> Readable:
    places = [shown.places[number] for number in shown.place_numbers(lines)]
    return shown._replace(
        passages=[shown.passages[line] for line in lines],
        starts=[shown.starts[line] for line in lines],
        marked_starts=line_starts(marked),
        heading_lines=[index for index, line in enumerate(lines) if line in headings],
        place_starts=[place.start for place in places],
        places=places,
    )
