"""Compares the file names in a newsletter's folder, to find each issue's number and the pages that are not issues."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from sitehub_core.sources.folder.page import MarkdownPage, is_index, page_name
from sitehub_weekly.issue_line import IssueLine
from sitehub_weekly.masthead import NumberedName, number_in_front_matter, parse_numbered_name, stated_number

# The end of a file name's prefix that marks the number after it as an issue's: `issue`, `vol`, `周刊`, `第`.
_ISSUE_WORD = re.compile(
    r"(?:(?<![a-z])(?:issue|no|vol|ep)|weekly|newsletter|[周月]刊|[周月]报|第|#)[\W_]*$", re.I
)
_DAY = re.compile(r"[0-9]{4}\D?[0-9]{2}\D?[0-9]{2}")
_ERROR_PAGE = "404"
# Two numbers this close are of one series, although a few issues between them may be missing.
_MAX_NUMBER_GAP = 3
# With fewer links to the web than this, an index page with no number or date is not an issue.
_MIN_WEB_LINKS = 3


class Archive:
    """The file names in a newsletter's folder, and the issue numbers that those names give."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = frozenset(paths)
        self.numbers = _find_issue_numbers(paths)
        """The issue number of each file whose name gives one, by path."""
        self._page_counts_by_folder: Counter[str] = Counter()
        for path in paths:
            self._page_counts_by_folder.update(_parent_folders(path))

    def is_folder_index(self, path: str) -> bool:
        """Return whether a file is the README or index page of a folder that holds other pages too."""
        return is_index(path) and self._page_counts_by_folder[posixpath.dirname(path)] > 1

    def is_navigation(self, page: MarkdownPage) -> bool:
        """Return whether a page is a list of the issues or the site's 404 page, and so not an issue."""
        if page.path in self.numbers:
            return False
        if self.is_folder_index(page.path):
            return not _is_index_an_issue(page)
        return page.name == _ERROR_PAGE and stated_number(page) is None


def _is_index_an_issue(index: MarkdownPage) -> bool:
    """Return whether a folder's README or index page is itself a newsletter issue.

    It is if it states an issue number, has a date in its name, or has mostly http and https links.
    """
    is_front_page = "/" not in index.path
    if is_front_page:  # Its title may well count the issues, so only the front matter is asked.
        if number_in_front_matter(index) is not None:
            return True
    elif stated_number(index, in_first_heading=False) is not None or _DAY.search(index.name):
        return True
    link_count = sum(len(line.links) for line in index.lines)
    web_link_count = sum(len(IssueLine.from_line(line).urls) for line in index.lines)
    return web_link_count >= _MIN_WEB_LINKS and web_link_count > link_count / 2


def _find_issue_numbers(paths: Collection[str]) -> dict[str, int]:
    """Return the issue number in each file's name, by path.

    A number that does not fit the other names, such as that of `top-100.md` beside `40.md` and `41.md`, is left out.
    """
    names = {}
    for path in paths:
        name = parse_numbered_name(page_name(path))
        if name:
            names[path] = name
    certain = _find_certain_numbers(names)
    candidates = {path: name for path, name in names.items() if page_name(path) != _ERROR_PAGE}

    pages = [path for path in paths if not is_index(path)]
    are_most_pages_numbered = len(candidates) >= len(pages) / 2
    if not certain and are_most_pages_numbered:
        return {path: name.number for path, name in candidates.items()}

    # Any other number counts if its name is written like those of the certain ones, unless it is far beyond them.
    known_prefixes = {names[path].prefix for path in certain} | {""}
    highest_expected = max([len(paths), *certain.values()])
    implausible_number = 4 * highest_expected + 200
    numbers = dict(certain)
    for path, name in candidates.items():
        if name.prefix in known_prefixes and name.number < implausible_number:
            numbers[path] = name.number
    return numbers


def _find_certain_numbers(names: Mapping[str, NumberedName]) -> dict[str, int]:
    """Return the numbers in file names that are surely issue numbers, by path.

    A number qualifies if it follows a word such as `issue`, or if another file has the same prefix and a nearby number.
    """
    all_names = set(names.values())
    numbers = {}
    for path, name in names.items():
        if _ISSUE_WORD.search(name.prefix) or _has_neighbour(name, all_names):
            numbers[path] = name.number
    return numbers


def _has_neighbour(name: NumberedName, all_names: set[NumberedName]) -> bool:
    """Return whether another file name has the same prefix and a number within `_MAX_NUMBER_GAP`."""
    for gap in range(1, _MAX_NUMBER_GAP + 1):
        for number in (name.number - gap, name.number + gap):
            if NumberedName(name.prefix, number) in all_names:
                return True
    return False


def _parent_folders(path: str) -> Iterator[str]:
    """Yield the folders above a file: `a/b`, `a` and "" for `a/b/c.md`."""
    while path:
        path = posixpath.dirname(path)
        yield path
