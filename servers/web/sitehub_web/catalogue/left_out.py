"""Naming the pages of a site that are no items, and why, for `doctor` and `add`."""

from collections import defaultdict
from collections.abc import Mapping

from sitehub_core.text.words import format_count
from sitehub_web.catalogue.extractor import WITHHELD_PREFIX
from sitehub_web.catalogue.verdicts import LIST, Verdict
from sitehub_web.pages.inventory import Inventory

_MAX_PAGES_NAMED = 20
_MAX_ROUTINE_PAGES_NAMED = 3
_WORDINGS = {
    "locked": "locked",
    "noindex": "marked noindex",
    "forbidden": "forbidden by robots.txt",
    "unlinked": "that no sitemap, feed or link leads to",
    "empty": "without content",
    "unselected": "without the element that `selector` names",
    "notice": 'with a notice such as "not found"',
    "profile": "of users' profiles",
    LIST: "listing other pages",
    "copy": "repeating other pages",
    "fruitless": "not fetched, as the links like them led to nothing new",
}
"""The words for each reason why pages are left out, in the order in which they are reported."""
_ROUTINE_REASONS = ("profile", "fruitless")
"""The reasons for which nobody is likely to miss a page."""


def describe_left_out(verdicts: Mapping[str, Verdict], inventory: Inventory) -> list[str]:
    """Return a line such as `2 pages locked: a/, b/` for each reason that keeps some pages out."""
    paths_by_reason = defaultdict(list)
    for path, verdict in verdicts.items():
        paths_by_reason["empty" if verdict.role == "blank" else verdict.role].append(path)
    for unread_reason, paths in inventory.unread.items():
        paths_by_reason[unread_reason] += paths

    wordings = dict(_WORDINGS)
    for reason in paths_by_reason:
        if reason.startswith(WITHHELD_PREFIX):
            wordings[reason] = reason.removeprefix(WITHHELD_PREFIX)
    lines = []
    for reason, wording in wordings.items():
        paths = paths_by_reason[reason]
        if paths:
            limit = _MAX_ROUTINE_PAGES_NAMED if reason in _ROUTINE_REASONS else _MAX_PAGES_NAMED
            lines.append(f"{format_count(len(paths), 'page')} {wording}: {_name_some(paths, limit)}")
    return lines


def _name_some(paths: list[str], limit: int) -> str:
    # An address with many parameters is seldom one that the owner is looking for.
    plainest_first = sorted(paths, key=lambda path: path.count("="))
    names = ", ".join(plainest_first[:limit])
    if len(paths) > limit:
        return f"{names} and {len(paths) - limit:,} more"
    return names
