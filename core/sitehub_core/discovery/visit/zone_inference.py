"""Infer the time zone of a database's dates, by comparing them with the times that the site's web pages declare."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.model.items import Item
from sitehub_core.text.dates import parse_date

# The end of a time such as 12:30:00Z or 12:30 +08:00.
_ENDS_IN_OFFSET = re.compile(r"\d:\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?)$", re.IGNORECASE)
_JSON_LD_TIME = re.compile(r'"(datePublished|dateCreated|dateModified)"\s*:\s*"([^"]{1,40})"')
_PUBLISHED_LABEL = re.compile(r"publish|created", re.IGNORECASE)
_MODIFIED_LABEL = re.compile(r"modified|updated", re.IGNORECASE)

# Every time zone's offset is a multiple of this step, and lies in this range.
_OFFSET_STEP = timedelta(minutes=15)
_MIN_OFFSET = timedelta(hours=-12)
_MAX_OFFSET = timedelta(hours=14)
# Two times that differ by no more than this are taken for the same moment.
_TOLERANCE = timedelta(seconds=2)
# No fixed offset fits a site that has summer time, so one zone is tried for each common rule.
_ZONES_WITH_SUMMER_TIME = (
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Australia/Sydney",
    "Pacific/Auckland",
)


@dataclass(frozen=True, slots=True)
class DeclaredTimes:
    """The times with a UTC offset that a web page declares in `<meta>`, `<time>` or JSON-LD."""

    published: Sequence[datetime]
    modified: Sequence[datetime]
    unlabelled: Sequence[datetime]

    @property
    def is_empty(self) -> bool:
        """Whether the web page declares no time with a UTC offset."""
        return not (self.published or self.modified or self.unlabelled)


@dataclass(frozen=True, slots=True)
class _OffsetEvidence:
    """Evidence of the database's time zone, from one item.

    `stored_time` is the item's time in the database, which has no zone. `offsets` are the UTC offsets at which it
    equals a time on the item's web page.
    """

    stored_time: datetime
    offsets: frozenset[timedelta]

    def fits(self, zone: tzinfo) -> bool:
        """Return whether reading the database's time in `zone` gives a time that the item's page declares."""
        return self.stored_time.replace(tzinfo=zone).utcoffset() in self.offsets


def find_declared_times(tree: LexborHTMLParser) -> DeclaredTimes:
    """Collect the times of publication and of modification that an HTML page declares with a UTC offset."""
    published = []
    modified = []
    unlabelled = []
    for label, text in _find_labelled_times(tree):
        if not _ENDS_IN_OFFSET.search(text.strip()):
            continue
        moment = parse_date(text, UTC)
        if not isinstance(moment, datetime):
            continue
        if _MODIFIED_LABEL.search(label):
            modified.append(moment)
        elif _PUBLISHED_LABEL.search(label):
            published.append(moment)
        else:
            unlabelled.append(moment)
    return DeclaredTimes(published, modified, unlabelled)


def infer_zone(pages: Sequence[tuple[Item, DeclaredTimes]], current_zone: tzinfo) -> str:
    """Infer the `timezone` setting that makes items' times in the database equal the times on their web pages.

    Return "" to leave the setting as it is. That happens if `current_zone` already fits, if no single zone fits, or if
    no more than half of the pages have a time that can be matched.
    """
    evidence = []
    for item, declared in pages:
        item_evidence = _find_evidence(item, declared)
        if item_evidence:
            evidence.append(item_evidence)

    def fits_all(zone: tzinfo) -> bool:
        return all(item_evidence.fits(zone) for item_evidence in evidence)

    has_majority = 2 * len(evidence) > len(pages)
    if not has_majority or fits_all(current_zone):
        return ""

    common_offsets = frozenset.intersection(*(item_evidence.offsets for item_evidence in evidence))
    if len(common_offsets) == 1:
        [offset] = common_offsets
        return str(timezone(offset)).removeprefix("UTC") or "UTC"
    if not common_offsets:
        for name in _ZONES_WITH_SUMMER_TIME:
            if fits_all(ZoneInfo(name)):
                return name
    return ""


def _find_labelled_times(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    """Yield each time in an HTML page's markup as a label and a text: `("datePublished", "2024-05-01T08:00Z")`."""
    for node in tree.css("meta[content]"):
        label = " ".join(node.attributes.get(name) or "" for name in ("property", "name", "itemprop"))
        if _PUBLISHED_LABEL.search(label) or _MODIFIED_LABEL.search(label):
            yield label, node.attributes["content"] or ""
    for node in tree.css("time[datetime]"):
        label = node.attributes.get("itemprop") or ""
        yield label, node.attributes["datetime"] or ""
    for node in tree.css("script[type*='ld+json']"):
        yield from _JSON_LD_TIME.findall(node.text())


def _find_evidence(item: Item, declared: DeclaredTimes) -> _OffsetEvidence | None:
    """Work out which UTC offsets would make an item's time in the database equal a time on the item's web page.

    Return None if there is no such offset, for either the time of publication or the time of the last edit.
    """
    # Like is compared with like first, since an edit may happen to come whole hours after publication.
    comparisons = (
        (item.published_at, declared.published),
        (item.updated_at, declared.modified),
        (item.published_at, declared.unlabelled),
        (item.updated_at, declared.published),
        (item.updated_at, declared.unlabelled),
    )
    for stored_time, page_times in comparisons:
        if not isinstance(stored_time, datetime):
            continue
        offsets = frozenset(_matching_offsets(stored_time, page_times))
        if offsets:
            return _OffsetEvidence(stored_time.replace(tzinfo=None), offsets)
    return None


def _matching_offsets(stored_time: datetime, page_times: Iterable[datetime]) -> Iterator[timedelta]:
    """Yield each UTC offset that would make `stored_time` the same moment as one of `page_times`.

    For example, a stored 16:00 and a page's 08:00 UTC give +08:00. Any zone that `stored_time` has is ignored.
    """
    for page_time in page_times:
        page_gives_only_date = _is_midnight(page_time) and not _is_midnight(stored_time)
        if page_gives_only_date:
            continue
        clock_reading = stored_time.replace(tzinfo=UTC)
        if not page_time.second:  # The page may leave the seconds out.
            clock_reading = clock_reading.replace(second=0, microsecond=0)
        difference = clock_reading - page_time
        offset = round(difference / _OFFSET_STEP) * _OFFSET_STEP
        is_same_moment = abs(difference - offset) <= _TOLERANCE
        if is_same_moment and _MIN_OFFSET <= offset <= _MAX_OFFSET:
            yield offset


def _is_midnight(moment: datetime) -> bool:
    return moment.time() == time()
