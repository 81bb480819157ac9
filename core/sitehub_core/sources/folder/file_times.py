"""Telling the modification time that an edit gave a page, which is a date, from one that a copy of the folder gave it.

A copy writes one file after another, so it leaves most of the folder's pages with times that are close together.
"""

import os
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import median_low

from sitehub_core.sources.folder.files import Folder

_NS_PER_S = 1_000_000_000
_MAX_PAUSE_NS = 60 * _NS_PER_S
"""The longest that a copy may pause between two pages, as when it uploads pictures."""
# A page that trails the copy is an edit if it is over 2 s behind, and over 100 times the copy's usual gap.
_MIN_EDIT_DELAY_NS = 2 * _NS_PER_S
_MIN_EDIT_DELAY_IN_GAPS = 100
_MIN_COPIED_PAGES = 2


class ListedTimes:
    """The modification times of a folder's pages at one listing, and which of them are a copy's."""

    def __init__(self, pages: Mapping[str, os.stat_result]) -> None:
        self.by_path = {path: status.st_mtime_ns for path, status in pages.items()}
        self._copy_times = _find_copy(self.by_path.values())

    def edited_at(self, path: str) -> int | None:
        """Return a listed page's modification time in Unix time, or None if that time is a copy's."""
        modified_ns = self.by_path[path]
        if modified_ns in self._copy_times:
            return None
        return modified_ns // _NS_PER_S


class FileTimes:
    """Dates pages by their files. It lists the folder only for a page that changed since the last listing."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._listed = ListedTimes({})

    def update(self, pages: Mapping[str, os.stat_result]) -> ListedTimes:
        """Keep the times from a new listing of the folder, and return them."""
        listed = ListedTimes(pages)
        self._listed = listed
        return listed

    def edited_at(self, path: str, status: os.stat_result) -> int | None:
        """Return the modification time in a page's `stat` result in Unix time, or None if that time is a copy's."""
        listed = self._listed  # A scan in another thread may replace the attribute meanwhile.
        if listed.by_path.get(path) != status.st_mtime_ns:
            pages = dict(self._folder.pages([]))
            pages[path] = status
            listed = self.update(pages)
        return listed.edited_at(path)


def _find_copy(times_ns: Iterable[int]) -> range:
    """Return the span of time in which more than half of the pages were copied. It is empty if there was no copy."""
    times = sorted(times_ns)
    burst = _longest_burst(times)
    if len(burst) < _MIN_COPIED_PAGES:
        return range(0)

    usual_gap = median_low(later - earlier for earlier, later in pairwise(burst))
    edit_delay = max(_MIN_EDIT_DELAY_NS, _MIN_EDIT_DELAY_IN_GAPS * usual_gap)
    while burst[-1] - burst[-2] > edit_delay:  # This stops at the usual gap, if not before.
        burst.pop()

    is_most_of_folder = 2 * len(burst) > len(times)
    if not is_most_of_folder:
        return range(0)
    return range(burst[0], burst[-1] + 1)


def _longest_burst(sorted_times: list[int]) -> list[int]:
    """Return the longest series of times in which no pause is too long for a copy."""
    bursts: list[list[int]] = []
    for time in sorted_times:
        if bursts and time - bursts[-1][-1] <= _MAX_PAUSE_NS:
            bursts[-1].append(time)
        else:
            bursts.append([time])
    return max(bursts, key=len, default=[])
