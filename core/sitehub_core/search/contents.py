"""Write a site's list of contents as one Markdown item, which is read and paged like any other."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sitehub_core.model.items import Item, Section
from sitehub_core.model.requests import CONTENTS_ID
from sitehub_core.search.card import one_line
from sitehub_core.search.document import Document
from sitehub_core.text.words import format_count

_UNDATED = "Undated"
_MAX_MARKDOWN_LEVEL = 6
_DATE_FOLDER = re.compile(r"(?:^|/)(?:19|20)\d\d(?:[/-]|$)")
_DIGITS = re.compile(r"([0-9]{1,18})")


class ContentsEntry(NamedTuple):
    """What a site's list of contents needs to know about one item."""

    id: str
    title: str
    month: str
    """The month of publication, as `2024-03`, or "" if the item has no date."""
    published: int | None

    @classmethod
    def of(cls, document: Document) -> "ContentsEntry":
        title = document.readable.card["title"]
        return cls(document.item_id, title, document.facets.month, document.published)


class _Group(NamedTuple):
    """A heading of the list, and the items directly under it. The first group may have no heading."""

    heading: str
    level: int
    entries: Sequence[ContentsEntry]


def contents_item(site_name: str, entries: Sequence[ContentsEntry], folder_of: Callable[[str], str]) -> Item:
    """Return a site's contents: a line for each item, under headings for its folders, or else for its years."""
    folder_by_id = {entry.id: folder_of(entry.id) for entry in entries}
    if _has_useful_folders(entries, folder_by_id):
        groups = _group_by_folder(entries, folder_by_id)
    else:
        groups = _group_by_year(entries)

    blocks = []
    sections = []
    offset = 0
    for group in groups:
        lines = [f"- {entry.title} (`{one_line(entry.id)}`)\n" for entry in group.entries]
        if lines:
            lines.append("\n")
        if group.heading:
            # The anchor lets `section="jvm"` choose `java/jvm`, and not a heading that merely contains the letters.
            _, _, last_folder = group.heading.rpartition("/")
            sections.append(Section(offset, group.heading, group.level, anchor=last_folder))
            hashes = "#" * min(group.level, _MAX_MARKDOWN_LEVEL)
            lines.insert(0, f"{hashes} {one_line(group.heading)}\n\n")
        blocks.append("".join(lines))
        offset += len(blocks[-1])
    return Item(
        CONTENTS_ID,
        site_name,
        content="".join(blocks).rstrip(),
        summary=format_count(len(entries), "item"),
        sections=tuple(sections),
    )


def _has_useful_folders(entries: Sequence[ContentsEntry], folder_by_id: Mapping[str, str]) -> bool:
    """Return whether a site's folders sort its items better than years do. `2024/03/` and a lone `posts/` do not."""
    folders = folder_by_id.values()
    if not any(folders):
        return False
    dated_count = sum(bool(entry.month) for entry in entries)
    if 2 * dated_count <= len(entries):
        return True
    in_date_folders = sum(bool(_DATE_FOLDER.search(folder)) for folder in folders)
    return len(set(folders)) > 1 and 2 * in_date_folders <= len(entries)


def _group_by_folder(entries: Sequence[ContentsEntry], folder_by_id: Mapping[str, str]) -> list[_Group]:
    """Group items by folder. Each folder comes before its subfolders, even if it has no item of its own."""
    by_folder: dict[tuple[str, ...], list[ContentsEntry]] = {}
    for entry in sorted(entries, key=lambda entry: _natural_key(entry.id)):
        names = tuple(filter(None, folder_by_id[entry.id].split("/")))
        for depth in range(1, len(names)):
            by_folder.setdefault(names[:depth], [])
        by_folder.setdefault(names, []).append(entry)
    folders = sorted(by_folder, key=lambda names: [(_natural_key(name), name) for name in names])
    return [_Group("/".join(names), len(names), by_folder[names]) for names in folders]


def _group_by_year(entries: Sequence[ContentsEntry]) -> list[_Group]:
    """Group items by their year of publication, newest first, with undated items last."""
    by_year: dict[str, list[ContentsEntry]] = defaultdict(list)
    by_id = sorted(entries, key=lambda entry: _natural_key(entry.id))
    for entry in sorted(by_id, key=lambda entry: (entry.published is None, -(entry.published or 0))):
        year, _, _ = entry.month.partition("-")
        by_year[year or _UNDATED].append(entry)
    return [_Group(year, 1, members) for year, members in by_year.items()]


def _natural_key(text: str) -> list[str | int]:
    """Return a key that sorts `part2` before `part10`."""
    pieces = _DIGITS.split(text.lower())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
