"""Replacing stretches of a text, by their offsets in the original."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Edit(NamedTuple):
    """A stretch of a text, and what takes its place."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    parts, done = [], 0
    for edit in edits:
        parts += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join(parts) + text[done:]


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """Sort the edits, and join those that overlap, so that all that any of them removes is removed."""
    joined: list[Edit] = []
    for edit in sorted(edits, key=lambda each: (each.start, -each.end)):
        if not joined or edit.start >= joined[-1].end:
            joined.append(edit)
        elif edit.end > joined[-1].end:
            last = joined[-1]
            joined[-1] = Edit(last.start, edit.end, last.text or edit.text)
    return joined


def moved(offset: int, edits: Sequence[Edit]) -> int:
    """Where an offset of the original is once the edits are made. One inside an edit moves to its end."""
    shift = 0
    for edit in edits:
        if edit.start >= offset:
            break
        shift += len(edit.text) - (min(edit.end, offset) - edit.start)
    return offset + shift
