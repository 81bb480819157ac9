"""Choosing the next issue's number, and writing it into a title in the style of the last issue."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitehub_core.model.items import Item
from sitehub_core.model.source import PastIssues
from sitehub_core.text.issue_numbers import find_number_in_title, number_in_title

ISSUE_FILE = re.compile(r"\.?issue-(?P<number>[0-9]{1,6})-(?P<slug>.+)-[0-9a-f]{8}\.md")
"""The name of a drafted issue's file in a folder."""
_DRAFT_FILE = re.compile(r".+-[0-9a-f]{8}\.md")

# The year of a newsletter whose numbers start again each year: `2025 年第 1 期`.
_YEAR_OF_NUMBER = re.compile(r"(\d{4}) ?年 ?第")
# What comes between a title's parts: `某周刊#41：主题`, `Weekly 41 - Theme`.
_SEPARATOR = re.compile(r"：|: ?| ?[|｜] ?| [-–—] ")
# What still belongs to a number: the `期）` of `（第 9 期）`.
_AFTER_NUMBER = re.compile(r"(?: ?期)?[)）】》\]]?")
_MAX_NAME_CHARS = 50


@dataclass(frozen=True, slots=True)
class Numbering:
    """The state of a newsletter's numbering: its last published issue, and the highest unpublished number."""

    last_number: int = 0
    last_title: str = ""
    highest_unpublished: int = 0

    @classmethod
    def after(cls, past: PastIssues, slug: str) -> "Numbering":
        """Return the numbering that follows some issues, for the draft with a slug."""
        taken = [number for path, number in past.unpublished.items() if _is_other_issue(path, slug)]
        highest_unpublished = max(taken, default=0)
        if not past.published:
            return cls(highest_unpublished=highest_unpublished)
        last = max(past.published, key=order_of_publication)
        return cls(int(last.extra.get("issue", 0)), last.title, highest_unpublished)

    def next_number(self, also_taken: Iterable[int] = ()) -> int:
        """Return the number after the highest one that is published, unpublished or in `also_taken`."""
        return max(self.last_number, self.highest_unpublished, *also_taken) + 1

    def title_for(self, number: int, theme: str) -> str:
        """Return an issue's title in the last title's style: `某周刊#42：…` after `某周刊#41：…`."""
        has_no_numbers = self.last_title and not self.last_number
        if has_no_numbers or number_in_title(theme) == number:
            return theme
        written = find_number_in_title(self.last_title)
        if written is None or number_in_title(self.last_title) != self.last_number:
            return f"第 {number} 期：{theme}"

        before, old_number, after = written
        *_, name = _SEPARATOR.split(before)  # An old theme may come first.
        if len(name) > _MAX_NAME_CHARS:
            return f"第 {number} 期：{theme}"
        digits = str(number).zfill(len(old_number)) if old_number.startswith("0") else str(number)
        closing, *_ = _AFTER_NUMBER.findall(after)
        separator = _SEPARATOR.match(after.removeprefix(closing))
        return f"{name}{digits}{closing}{separator[0] if separator else '：'}{theme}"


def order_of_publication(issue: Item) -> tuple[str, int, str, str]:
    """Return a key that sorts issues from the first to the last: by number, within the year if numbers go by year."""
    year = _YEAR_OF_NUMBER.search(issue.title)
    day = str(issue.published_at or issue.updated_at or "")
    number = int(issue.extra.get("issue", 0))
    return year[1] if year and number else "", number, day, issue.id


def _is_other_issue(path: str, slug: str) -> bool:
    """Return whether an unpublished file is an issue, and neither a version of this draft nor the draft of a post."""
    name = posixpath.basename(path)
    drafted_issue = ISSUE_FILE.fullmatch(name)
    if drafted_issue:
        return drafted_issue["slug"] != slug
    return not _DRAFT_FILE.fullmatch(name)
