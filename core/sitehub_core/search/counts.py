"""Count the items that match a search by year, by month or by tag."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sitehub_core.model.limits import MAX_COUNTED_TAGS
from sitehub_core.text.folding import fold

_YEAR_CHARS = len("2024")


class Tally(NamedTuple):
    """How many items match a search, and how many of them have each month of publication or each tag."""

    matches: int
    by_value: Mapping[str, int]


class Counts(NamedTuple):
    """The answer to `count_by`."""

    counts: dict[str, int]
    undated: int = 0
    """How many matching items are in no year or month."""


def group_counts(tally: Tally, unit: str) -> Counts:
    """Turn a tally of months or tags into counts by a unit. Dates are in order, and tags commonest first."""
    if unit == "tag":
        return Counts(commonest_tags(tally.by_value, MAX_COUNTED_TAGS))
    counts: Counter[str] = Counter()
    for month, count in sorted(tally.by_value.items()):
        period = month[:_YEAR_CHARS] if unit == "year" else month
        counts[period] += count
    return Counts(dict(counts), undated=tally.matches - counts.total())


def commonest_tags(counts_by_spelling: Mapping[str, int], limit: int) -> dict[str, int]:
    """Return the commonest tags with their counts.

    `css` and `CSS` are one tag, as they are to a search's `tag`. It is shown in its commonest spelling.
    """
    spellings_by_tag: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in sorted(counts_by_spelling.items()):
        spellings_by_tag[fold(spelling)][spelling] = count
    totals: Counter[str] = Counter()
    for spellings in spellings_by_tag.values():
        [(commonest, _)] = spellings.most_common(1)
        totals[commonest] = spellings.total()
    return dict(totals.most_common(limit))
