"""Chooses the next issue's number, and writes it into a title in the style of the last issue."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitehub_core.model.items import Item


@dataclass(frozen=True, slots=True)
class Numbering:
    """The state of a newsletter's numbering: its last published issue, and the highest unpublished number."""

    last_number: int = 0
    last_title: str = ""
    highest_unpublished: int = 0

    @classmethod
    def from_issues(cls, issues: Iterable[Item], highest_unpublished: int = 0) -> "Numbering":
        """Create the numbering from the published issues. The one with the highest number counts as the last."""
        numbered = [(int(issue.extra["issue"]), issue.title) for issue in issues if "issue" in issue.extra]
        last_number, last_title = max(numbered, default=(0, ""))
        return cls(last_number, last_title, highest_unpublished)

    def next_number(self, also_taken: Iterable[int] = ()) -> int:
        """Return the number after the highest one that is published, unpublished or in `also_taken`."""
        return max(self.last_number, self.highest_unpublished, *also_taken) + 1

    def title_prefix(self, number: int) -> str:
        """Return the start of an issue's title in the last title's style: `某周刊#42：` after `某周刊#41：…`."""
        before_number = r"(?P<before>[^：:\d]{0,40})"
        through_colon = r"(?P<after>[^：:\d]{0,6}(?:：|: ?))"
        match = re.match(f"{before_number}0*{self.last_number}{through_colon}", self.last_title)
        if not match:
            return f"第 {number} 期："
        return f"{match['before']}{number}{match['after']}"
