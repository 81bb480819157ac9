"""Finding the time zone of a database's times, from the times that its pages declare."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.model.items import Item
from sitehub_core.text.dates import parse_date

_HAS_OFFSET = re.compile(r"\d:\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?)$", re.IGNORECASE)
_JSON_TIME = re.compile(r'"(datePublished|dateCreated|dateModified)"\s*:\s*"([^"]{1,40})"')
_PUBLISHED = re.compile(r"publish|created", re.IGNORECASE)
_MODIFIED = re.compile(r"modified|updated", re.IGNORECASE)
_STEP = timedelta(minutes=15)
_WESTERNMOST = timedelta(hours=-12)
_EASTERNMOST = timedelta(hours=14)
_SAME_MOMENT = timedelta(seconds=2)
# One for each common rule of summer time, since no fixed offset fits such a site.
_ZONES_WITH_SUMMER_TIME = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


@dataclass(frozen=True, slots=True)
class DeclaredTimes:
    """The times with an offset that a page declares, in `<meta>`, `<time>` or JSON-LD."""

    published: Sequence[datetime]
    modified: Sequence[datetime]
    unlabelled: Sequence[datetime]

    @classmethod
    def of(cls, tree: LexborHTMLParser) -> "DeclaredTimes":
        published: list[datetime] = []
        modified: list[datetime] = []
        unlabelled: list[datetime] = []
        for label, written in _labelled_times(tree):
            when = parse_date(written, UTC) if _HAS_OFFSET.search(written.strip()) else None
            if not isinstance(when, datetime):
                continue
            if _MODIFIED.search(label):
                modified.append(when)
            elif _PUBLISHED.search(label):
                published.append(when)
            else:
                unlabelled.append(when)
        return cls(published, modified, unlabelled)

    def __bool__(self) -> bool:
        return bool(self.published or self.modified or self.unlabelled)


@dataclass(frozen=True, slots=True)
class _Clue:
    """A stored time, and the offsets at which it is a time that its page declares."""

    stored: datetime
    offsets: frozenset[timedelta]

    def fits(self, zone: tzinfo) -> bool:
        return self.stored.replace(tzinfo=zone).utcoffset() in self.offsets


def zone_shown(pages: Sequence[tuple[Item, DeclaredTimes]], assumed: tzinfo) -> str:
    """The `timezone` that makes the items' times those of their pages. Empty if `assumed` does, or if none does."""
    found = (_clue(item, declared) for item, declared in pages)
    clues = [clue for clue in found if clue]
    is_most_pages = 2 * len(clues) > len(pages)
    if not is_most_pages or all(clue.fits(assumed) for clue in clues):
        return ""
    common = frozenset.intersection(*(clue.offsets for clue in clues))
    if len(common) == 1:
        [offset] = common
        return str(timezone(offset)).removeprefix("UTC") or "UTC"
    if not common:
        for name in _ZONES_WITH_SUMMER_TIME:
            if all(clue.fits(ZoneInfo(name)) for clue in clues):
                return name
    return ""


def _labelled_times(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for node in tree.css("meta[content]"):
        label = " ".join(node.attributes.get(name) or "" for name in ("property", "name", "itemprop"))
        if _PUBLISHED.search(label) or _MODIFIED.search(label):
            yield label, node.attributes["content"] or ""
    for node in tree.css("time[datetime]"):
        yield node.attributes.get("itemprop") or "", node.attributes["datetime"] or ""
    for node in tree.css("script[type*='ld+json']"):
        yield from _JSON_TIME.findall(node.text())


def _clue(item: Item, declared: DeclaredTimes) -> _Clue | None:
    """Like is compared with like first, since an edit may happen to come whole hours after publication."""
    pairs = (
        (item.published_at, declared.published),
        (item.updated_at, declared.modified),
        (item.published_at, declared.unlabelled),
        (item.updated_at, declared.published),
        (item.updated_at, declared.unlabelled),
    )
    for stored, shown in pairs:
        if isinstance(stored, datetime) and (offsets := frozenset(_offsets(stored, shown))):
            return _Clue(stored.replace(tzinfo=None), offsets)
    return None


def _offsets(stored: datetime, shown: Iterable[datetime]) -> Iterator[timedelta]:
    for when in shown:
        if _is_only_a_day(when) and not _is_only_a_day(stored):
            continue
        on_the_clock = stored.replace(tzinfo=UTC)
        if not when.second:  # The page may leave the seconds out.
            on_the_clock = on_the_clock.replace(second=0, microsecond=0)
        difference = on_the_clock - when
        offset = round(difference / _STEP) * _STEP
        if abs(difference - offset) <= _SAME_MOMENT and _WESTERNMOST <= offset <= _EASTERNMOST:
            yield offset


def _is_only_a_day(when: datetime) -> bool:
    return when.time() == time()
