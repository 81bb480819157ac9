"""The next issue's number, and the way that the archive writes one into a title."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitehub_core.model.items import Item


@dataclass(frozen=True, slots=True)
class Series:
    """How far the newsletter's numbering has got."""

    last_number: int = 0
    last_title: str = ""
    taken: int = 0
    """The highest number of an issue that is not published."""

    @classmethod
    def of(cls, archive: Iterable[Item], taken: int = 0) -> "Series":
        issues = ((int(item.extra["issue"]), item.title) for item in archive if "issue" in item.extra)
        return cls(*max(issues, default=(0, "")), taken)

    def next_number(self, also_taken: Iterable[int] = ()) -> int:
        return max(self.last_number, self.taken, *also_taken) + 1

    def title_prefix(self, number: int) -> str:
        """`某周刊#42：`, if the last title began `某周刊#41：`."""
        pattern = rf"([^：:\d]{{0,40}})0*{self.last_number}([^：:\d]{{0,6}}(?:：|: ?))"
        last = re.match(pattern, self.last_title)
        return f"{last[1]}{number}{last[2]}" if last else f"第 {number} 期："
