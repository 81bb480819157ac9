"""What the names of a folder's files, taken together, say about which of them are issues."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator

from sitehub_core.sources.folder.page import Page, is_index, page_name
from sitehub_weekly.masthead import number_in_front_matter, number_in_name, stated_number
from sitehub_weekly.shapes import ShapedLine

_ISSUE_WORD = re.compile(
    r"(?:(?<![a-z])(?:issue|no|vol|ep)|weekly|newsletter|[周月]刊|[周月]报|第|#)[\W_]*$", re.I
)
_DAY = re.compile(r"[0-9]{4}\D?[0-9]{2}\D?[0-9]{2}")
_ERROR_PAGE = "404"
_MOST_MISSING = 3
_FEWEST_RECOMMENDED = 3


class Archive:
    """A folder's file names, and the issue numbers that they give."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = frozenset(paths)
        self.numbers = _numbers(paths)
        """The issue's number for each file whose name gives one."""
        self._pages_under = Counter(folder for path in paths for folder in _folders(path))

    def is_contents(self, path: str) -> bool:
        """Whether it is the index of a folder of other pages."""
        return is_index(path) and self._pages_under[posixpath.dirname(path)] > 1

    def is_navigation(self, page: Page) -> bool:
        """Whether it is a list of the issues, or the site's error page."""
        if page.path in self.numbers:
            return False
        if self.is_contents(page.path):
            return not _is_issue(page)
        return page.name == _ERROR_PAGE and stated_number(page) is None


def _is_issue(index: Page) -> bool:
    if "/" not in index.path:  # The front page's title may well count the issues.
        is_named = number_in_front_matter(index) is not None
    else:
        is_named = stated_number(index, in_headings=False) is not None or bool(_DAY.search(index.name))
    links = [link for line in index.lines for link in line.links]
    recommended = sum(len(ShapedLine(**vars(line)).urls) for line in index.lines)
    return is_named or (recommended >= _FEWEST_RECOMMENDED and 2 * recommended > len(links))


def _numbers(paths: Collection[str]) -> dict[str, int]:
    """A number in a name is the issue's, unless the other names show it to be a stray, such as `top-100`."""
    parsed = {path: number_in_name(page_name(path)) for path in paths}
    named = {path: found for path, found in parsed.items() if found}
    taken = set(named.values())
    steps = [step for step in range(-_MOST_MISSING, _MOST_MISSING + 1) if step]
    sure = {
        path: number
        for path, (prefix, number) in named.items()
        if _ISSUE_WORD.search(prefix) or any((prefix, number + step) in taken for step in steps)
    }
    others = {path: found for path, found in named.items() if page_name(path) != _ERROR_PAGE}
    if not sure and 2 * len(others) >= sum(not is_index(path) for path in paths):
        return {path: number for path, (_, number) in others.items()}
    prefixes = {"", *(named[path][0] for path in sure)}
    far_ahead = 4 * max([len(paths), *sure.values()]) + 200
    return sure | {
        path: number for path, (prefix, number) in others.items() if prefix in prefixes and number < far_ahead
    }


def _folders(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path
