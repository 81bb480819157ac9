"""Replace ranges of a text, and map offsets in the original text to offsets in the edited text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sitehub_core.model.items import Section


class Edit(NamedTuple):
    """A range of characters in the original text, and the text that replaces it."""

    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Return the text with the edits made. The edits must be in order, and must not overlap."""
    parts = []
    position = 0
    for edit in edits:
        parts.append(text[position : edit.start])
        parts.append(edit.text)
        position = edit.end
    parts.append(text[position:])
    return "".join(parts)


def merge_edits(edits: Iterable[Edit]) -> list[Edit]:
    """Sort edits and join the overlapping ones, so that every character that any edit removes is still removed."""
    merged: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if not merged or edit.start >= merged[-1].end:
            merged.append(edit)
        elif edit.end > merged[-1].end:
            previous = merged[-1]
            merged[-1] = Edit(previous.start, edit.end, previous.text or edit.text)
    return merged


def shift_offset(offset: int, edits: Sequence[Edit]) -> int:
    """Convert an offset in the original text to the offset of the same place in the edited text.

    An offset inside an edit moves to the end of the replacement.
    """
    shift = 0
    for edit in edits:
        if edit.start >= offset:
            break
        removed = min(edit.end, offset) - edit.start
        shift += len(edit.text) - removed
    return offset + shift


def shift_sections(sections: Sequence[Section], edits: Sequence[Edit]) -> tuple[Section, ...]:
    """Return the sections with their start offsets adjusted for the edits, dropping any that starts inside an edit."""
    edit_ends = [edit.end for edit in edits]
    shifts = [0]  # `shifts[n]` is how many characters the first n edits add.
    for edit in edits:
        shifts.append(shifts[-1] + len(edit.text) - (edit.end - edit.start))

    kept = []
    for section in sections:
        edits_before = bisect_right(edit_ends, section.start)
        is_inside_edit = edits_before < len(edits) and edits[edits_before].start < section.start
        if not is_inside_edit:
            kept.append(replace(section, start=section.start + shifts[edits_before]))
    return tuple(kept)
