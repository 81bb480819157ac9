"""An item prepared for searching: short passages of plain text, each beside its marked form."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeVar

from sitehub_core.content.reader import Block, blocks, heading_sections, plain_text
from sitehub_core.model.items import FileTime, Item, Section
from sitehub_core.search.card import LONGEST_NAME, bounded_link, card_of, encodable, one_line, shorten
from sitehub_core.search.passages import Passages, cut, split
from sitehub_core.text.dates import moment
from sitehub_core.text.folding import fold
from sitehub_core.text.tokens import mark

T_co = TypeVar("T_co", covariant=True)

_MOST_PARTS_OF_AN_ORIGINAL = 100
_OPENING_PASSAGES = 8
_ENOUGH_TO_RECOGNISE = 40


class Rows(Protocol[T_co]):
    """A list, or something that fetches its members when they are needed."""

    def __getitem__(self, number: int, /) -> T_co: ...
    def __iter__(self) -> Iterator[T_co]: ...


class NamedSection(NamedTuple):
    """A section, under a name that is unique in its item."""

    start: int
    name: str
    level: int
    anchor: str
    link: str
    is_part: bool


class Searchable(NamedTuple):
    """What scoring reads. All text is in marked form."""

    title: str
    labels: str
    body: str
    """One passage a line."""
    boilerplate_at: int
    """Where, in `body`, the passages that many other items repeat begin."""
    headings: str = ""
    """Those lines of `body` that are headings."""
    is_bare: bool = False
    """Whether it gives a reader nothing: it is only a title, or a question that nobody answered."""


class Readable(NamedTuple):
    """What a reply is cut from."""

    card: dict[str, Any]
    """The item's reply keys, without `site` and `type`."""
    passages: Rows[str]
    """In step with the lines of `Searchable.body`."""
    starts: Sequence[int]
    """Each passage's offset in the content; -1 for the item's own summary."""
    marked_starts: Sequence[int]
    """Each passage's offset in `Searchable.body`, and then where one more would start."""
    heading_lines: Sequence[int]
    """Which passages `Searchable.headings` are."""
    place_starts: Sequence[int]
    places: Rows[NamedSection]
    has_parts: bool
    """Whether some of its sections are searched by themselves."""

    def section_of(self, offset: int) -> int:
        """From 1; 0 is the text before the first."""
        return bisect_right(self.place_starts, offset)

    def place_at(self, offset: int) -> NamedSection | None:
        return self.places[number - 1] if (number := self.section_of(offset)) else None

    def place_numbers(self, lines: Iterable[int]) -> list[int]:
        """Which of `places` these passages are in."""
        return sorted(
            section - 1 for section in {self.section_of(self.starts[line]) for line in lines} if section
        )

    def line_at(self, marked_offset: int) -> int:
        return bisect_right(self.marked_starts, marked_offset) - 1


class Part(NamedTuple):
    """A section that is searched as a small document of its own."""

    link: str
    among: int
    """How many parts its item has."""

    @property
    def in_compilation(self) -> bool:
        """Whether its item is so long that it probably repeats other items' parts."""
        return self.among > _MOST_PARTS_OF_AN_ORIGINAL


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """An item, or one part of it, ready to be scored, summarised and read."""

    searchable: Searchable
    readable: Readable
    content: str
    filters: tuple[str, ...] = ()
    """Folded tags and categories."""
    timestamp: int | None = None
    part: Part | None = None
    """Set if this is only a part of its item."""
    published: int | None = None

    @property
    def item_id(self) -> str:
        return str(self.readable.card["id"])


def parse(item: Item) -> list[Block]:
    return blocks(encodable(item.content), [section.start for section in item.sections or ()])


def prepare(
    item: Item, zone: tzinfo, boilerplate: Collection[int] = (), parsed: Sequence[Block] | None = None
) -> Document:
    """`parsed` saves a caller who has the item's blocks from parsing it again."""
    content, parsed = encodable(item.content), parse(item) if parsed is None else parsed
    sections = heading_sections(parsed) if item.sections is None else item.sections
    places, passages = _places(sections), cut(content, parsed, sections, boilerplate)
    parts = [place.name for place in places if place.is_part]
    summary = _own_summary(item, passages)
    card = card_of(item, summary or " / ".join(parts) or _opening(passages, with_headings=False), zone)
    if summary not in _opening(passages, with_headings=True):
        passages.own += [(-1, text) for text in split(summary)]

    every = passages.own + passages.repeated
    lines = [mark(text) for _, text in every]
    labels = [one_line(label) for label in (*item.tags, *item.categories)]
    title = mark(item.title)
    searchable = Searchable(
        title=" | ".join(dict.fromkeys([title, *(n for n in map(mark, item.aliases) if n not in title)])),
        labels=" | ".join(map(mark, labels)),
        body="\n".join(lines),
        boilerplate_at=len("\n".join(lines[: len(passages.own)])),
        headings="\n".join(lines[line] for line in passages.headings),
        is_bare=item.unanswered or not lines,
    )
    readable = Readable(
        card,
        passages=[text for _, text in every],
        starts=[start for start, _ in every],
        marked_starts=line_starts(lines),
        heading_lines=passages.headings,
        place_starts=[place.start for place in places],
        places=places,
        has_parts=bool(parts),
    )
    updated, published = _unix_time(item.updated_at, zone), _unix_time(item.published_at, zone)
    updated, published = (
        (published if updated is None else updated),
        (updated if published is None else published),
    )
    return Document(searchable, readable, content, tuple(map(fold, labels)), updated, published=published)


def _unix_time(when: date | None, zone: tzinfo) -> int | None:
    return int(moment(when, zone).timestamp()) if when and not isinstance(when, FileTime) else None


def line_starts(lines: Sequence[str]) -> list[int]:
    return list(accumulate((len(line) + 1 for line in lines), initial=0))


def _own_summary(item: Item, passages: Passages) -> str:
    """Nothing, if it is only the site's boilerplate."""
    summary = plain_text(encodable(item.summary))
    return "" if any(summary[:_ENOUGH_TO_RECOGNISE] in text for _, text in passages.repeated) else summary


def _opening(passages: Passages, *, with_headings: bool) -> str:
    first = enumerate(passages.own[:_OPENING_PASSAGES])
    return "".join(
        text for line, (_, text) in first if with_headings or line not in passages.headings
    ).strip()


def _places(sections: Sequence[Section]) -> list[NamedSection]:
    seen: Counter[str] = Counter()
    places = []
    for section in sections:
        name = shorten(one_line(section.heading), LONGEST_NAME)
        seen[name] += 1
        if name and seen[name] > 1:
            name = f"{name} ({seen[name]})"
        anchor, link = bounded_link(section.anchor), bounded_link(section.link)
        places.append(NamedSection(section.start, name, section.level, anchor, link, section.is_part))
    return places
