"""Choosing the next issue's number, and writing it into a title in the style of the last issue."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitehub_core.model.source import PastIssues
from sitehub_core.text.issue_numbers import number_in_title

ISSUE_FILE = re.compile(r"\.?issue-(?P<number>[0-9]{1,6})-(?P<slug>.+)-[0-9a-f]{8}\.md")
"""The name of a drafted issue's file in a folder."""


@dataclass(frozen=True, slots=True)
class Numbering:
    """The state of a newsletter's numbering: its last published issue, and the highest unpublished number."""

    last_number: int = 0
    last_title: str = ""
    highest_unpublished: int = 0

    @classmethod
    def after(cls, past: PastIssues, slug: str) -> "Numbering":
        """Return the numbering that follows some issues. Earlier versions of the draft with a slug take no number."""
        numbered = [
            (int(issue.extra["issue"]), issue.title) for issue in past.published if "issue" in issue.extra
        ]
        last_number, last_title = max(numbered, default=(0, ""))
        unpublished = [number for path, number in past.unpublished.items() if _slug_of(path) != slug]
        return cls(last_number, last_title, max(unpublished, default=0))

    def next_number(self, also_taken: Iterable[int] = ()) -> int:
        """Return the number after the highest one that is published, unpublished or in `also_taken`."""
        return max(self.last_number, self.highest_unpublished, *also_taken) + 1

    def title_for(self, number: int, theme: str) -> str:
        """Return an issue's title in the last title's style: `某周刊#42：…` after `某周刊#41：…`."""
        if number_in_title(theme) == number:
            return theme
        before_number = r"(?P<before>[^：:\d]{0,40})"
        through_colon = r"(?P<after>[^：:\d]{0,6}(?:：|: ?))"
        match = re.match(f"{before_number}0*{self.last_number}{through_colon}", self.last_title)
        if not match:
            return f"第 {number} 期：{theme}"
        return f"{match['before']}{number}{match['after']}{theme}"


def _slug_of(path: str) -> str:
    name = ISSUE_FILE.fullmatch(posixpath.basename(path))
    return name["slug"] if name else ""
