"""The headings of a newsletter's last issue, and the style of the entries under each, for the next issue to follow."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

from sitehub_core.drafts.entry_style import EntryStyle, first_number, learn_style, letters_of
from sitehub_core.drafts.numbering import order_of_publication
from sitehub_core.drafts.plain_text import escape_inline
from sitehub_core.model.items import Item, Section

# The markup around a heading's text: `## ` before it, or `**` on both sides.
_HEADING_MARKUP = re.compile(r"#{1,6} |\*\*")


@dataclass(frozen=True, slots=True)
class Group:
    """A heading of an issue, and how the entries under it are written."""

    name: str
    """The heading as plain text. It is empty for entries that are under no heading."""
    heading: str
    """The heading's line of Markdown."""
    style: EntryStyle


@dataclass(frozen=True, slots=True)
class IssueLayout:
    """How a newsletter's issue is laid out."""

    groups: tuple[Group, ...] = ()
    numbers_run_on: bool = False
    """Whether the entries are numbered through the whole issue, and not from 1 under each heading."""
    usual_style: EntryStyle = field(default_factory=EntryStyle)
    """The style under the heading with the most entries. It is used under a new heading."""

    @classmethod
    def of_last(cls, issues: Sequence[Item]) -> Self:
        """Return the layout of the last of some issues that has entries. A special issue may be an essay with none."""
        for issue in sorted(issues, key=order_of_publication, reverse=True):
            layout = cls._of(issue)
            if layout.groups:
                return layout
        return cls()

    @classmethod
    def _of(cls, issue: Item) -> Self:
        groups = []
        first_numbers = []
        entry_counts: Counter[EntryStyle] = Counter()
        for heading, entries in _entries_by_heading(issue).items():
            style = learn_style(issue.content, entries)
            entry_counts[style] += len(entries)
            first_numbers.append(first_number(issue.content, entries[0][0]))
            if heading is None:
                groups.append(Group("", "", style))
            else:
                groups.append(Group(heading.heading, _heading_markdown(issue.content, heading), style))
        numbers_run_on = any(number > 1 for number in first_numbers[1:])
        usual_style = max(entry_counts, key=entry_counts.__getitem__, default=EntryStyle())
        return cls(tuple(groups), numbers_run_on, usual_style)

    @property
    def names(self) -> list[str]:
        """The text of each heading."""
        return [group.name for group in self.groups if group.name]

    def group_for(self, section: str) -> Group:
        """Return the group that an item's `section` names. `文章` is enough for `🦄文章&教程`, if only that has it."""
        wanted = letters_of(section)
        exact = [group for group in self.groups if group.name.casefold() == section.casefold()]
        same_letters = [group for group in self.groups if wanted and wanted == letters_of(group.name)]
        containing = [group for group in self.groups if wanted and wanted in letters_of(group.name)]
        if exact:
            return exact[0]
        for similar in (same_letters, containing):
            if len(similar) == 1:
                return similar[0]
        return Group(section, self._new_heading(section), self.usual_style)

    def _new_heading(self, section: str) -> str:
        """Return the Markdown for a heading that the last issue did not have, with the markup of those that it had."""
        if not section:
            return ""
        text = escape_inline(section).replace("#", "\\#")
        markups = [_HEADING_MARKUP.match(group.heading) for group in self.groups]
        markup = next((match[0] for match in markups if match), "## ")
        if markup == "**":
            return f"**{text}**"
        return markup + text


def _entries_by_heading(issue: Item) -> dict[Section | None, list[tuple[Section, int]]]:
    """Return an issue's entries, each with the offset of its end, by the heading that they are under."""
    sections = issue.sections or ()
    end_of_text = Section(len(issue.content), "")
    entries: dict[Section | None, list[tuple[Section, int]]] = {}
    headings: list[Section] = []
    for section, following in pairwise([*sections, end_of_text]):
        if section.role == "entry":
            above = [heading for heading in headings if heading.level < section.level]
            entries.setdefault(above[-1] if above else None, []).append((section, following.start))
        elif section.heading and not _is_issue_title(section, issue):
            headings.append(section)
    return entries


def _is_issue_title(heading: Section, issue: Item) -> bool:
    return heading.heading == issue.title or (heading.level == 1 and heading.start == 0)


def _heading_markdown(content: str, heading: Section) -> str:
    """Return a heading as it is written, with the line of `=` or `-` that may be under it."""
    line, _, below = content[heading.start :].partition("\n")
    underline = re.match(r"(?:=+|-+) *(?=\n)", below)
    if underline and not line.startswith("#"):
        return f"{line}\n{underline[0]}"
    return line.strip()
