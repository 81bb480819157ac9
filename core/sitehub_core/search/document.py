"""Prepare an item for searching: cut its text into passages (summary-sized pieces), and tokenise each."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeVar

from sitehub_core.content.markdown_blocks import Block, heading_sections, plain_text, read_blocks
from sitehub_core.model.items import Item, Section
from sitehub_core.search.card import MAX_LABEL_CHARS, bounded_link, build_card, encodable, one_line, shorten
from sitehub_core.search.passages import Passage, Passages, cut_passages, split_paragraph
from sitehub_core.search.readings import with_readings_last
from sitehub_core.text.addresses import address_host
from sitehub_core.text.dates import to_datetime
from sitehub_core.text.folding import fold
from sitehub_core.text.tokens import tokenise

T_co = TypeVar("T_co", covariant=True)

_MAX_PARTS_OF_AN_ORIGINAL = 100
"""An item with more separately searched sections than this is assumed to be a compilation of other items."""
_OPENING_PASSAGES = 8
"""How many passages at the start of an item are used for its summary, if the author wrote none."""
_SUMMARY_PREFIX_CHARS = 40
"""How many leading characters of an author's summary are looked for in the item's boilerplate.

Boilerplate is text that many items repeat. A summary that is found there is discarded.
"""
_CHARS_PER_LINK_IN_INDEX_PAGE = 200
_LINK_TARGET = re.compile(r"(?<!!)\[[^\[\]\n]++\]\(<?([^\s()#>][^\s()>]*+)")
"""The target of a Markdown link, unless it is an image or an anchor in the same page."""
_SCHEME_WITHOUT_HOST = re.compile(r"[a-z][a-z0-9+.-]*+:(?!//)", re.I)
"""The start of a link that leads to no page, such as `mailto:` or `magnet:`."""
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NOT_IN_CONTENT = -1
"""The offset given to a passage that comes from the author's summary, and so has no position in the content."""


class Rows(Protocol[T_co]):
    """A sequence that can be indexed and iterated: a list, or an object that fetches its members on demand."""

    def __getitem__(self, number: int, /) -> T_co: ...
    def __iter__(self) -> Iterator[T_co]: ...


class NamedSection(NamedTuple):
    """A section of an item, with a name that no other section of the item has."""

    start: int
    name: str
    level: int
    anchor: str
    link: str
    is_part: bool


class Searchable(NamedTuple):
    """The tokenised text of an item, which is all that scoring reads."""

    title: str
    labels: str
    """The item's tags and categories."""
    body: str
    """The item's passages (summary-sized pieces of its text), one on each line."""
    boilerplate_at: int
    """The offset in `body` where the item's own text ends, and the passages that many other items repeat begin."""
    headings: str = ""
    """The lines of `body` that are headings."""
    is_stub: bool = False
    """Whether the item has nothing to read: it is only a title, or a question that nobody answered."""
    is_index_page: bool = False
    """Whether the item mainly links to other pages of its site, as a folder's README does."""


class Readable(NamedTuple):
    """The untokenised text of an item, from which replies are built: its reply fields, passages and sections.

    A passage is a summary-sized piece of the text. It is identified by its line number in `Searchable.body`.
    """

    card: dict[str, Any]
    """The fields that describe the item in a reply (id, title, summary and so on), without `site` and `type`."""
    passages: Rows[str]
    passage_starts: Sequence[int]
    """Each passage's offset in the item's content, or -1 for a passage of the author's summary."""
    line_starts: Sequence[int]
    """Each passage's offset in `Searchable.body`, plus a final offset at which a further passage would start."""
    heading_lines: Sequence[int]
    """The line numbers of the passages that are headings."""
    section_starts: Sequence[int]
    sections: Rows[NamedSection]
    has_parts: bool
    """Whether some of the item's sections are searched as separate documents."""

    def section_number(self, offset: int) -> int:
        """Return the number, from 1, of the section at an offset in the content. Text before any section gives 0."""
        return bisect_right(self.section_starts, offset)

    def section_at(self, offset: int) -> NamedSection | None:
        """Return the section at an offset in the content, or None if the offset is before the first section."""
        number = self.section_number(offset)
        if number == 0:
            return None
        return self.sections[number - 1]

    def section_indexes(self, lines: Iterable[int]) -> list[int]:
        """Return the sorted indexes, in `sections`, of the sections that contain the passages on the given lines."""
        numbers = {self.section_number(self.passage_starts[line]) for line in lines}
        return sorted(number - 1 for number in numbers if number)

    def line_at(self, body_offset: int) -> int:
        """Return the line number of the passage at an offset in the item's tokenised body."""
        return bisect_right(self.line_starts, body_offset) - 1

    def summary_passages(self) -> list[str]:
        """Return the passages of the author's summary. There are none if it only repeats the item's opening."""
        lines = [line for line, start in enumerate(self.passage_starts) if start == _NOT_IN_CONTENT]
        return [self.passages[line] for line in lines]


class Part(NamedTuple):
    """Facts about a part: a section that is searched as a separate document, such as one story in a newsletter."""

    link: str
    """The URL of the article that the part points to, if any."""
    parts_in_item: int

    @property
    def in_compilation(self) -> bool:
        """Whether the item that contains this part has so many parts that it is probably a compilation of others."""
        return self.parts_in_item > _MAX_PARTS_OF_AN_ORIGINAL


class Facets(NamedTuple):
    """The values by which an item is counted and listed, and by which a question is filtered."""

    month: str = ""
    """The month of publication in the site's time zone, as `2024-03`, or "" if the item has no date."""
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    """The values of a search's `state` that a question has. Empty if it is unknown whether it has answers."""


_NO_FACETS = Facets()


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """An item ready to be scored, summarised and read, or one part (a separately searched section) of an item."""

    searchable: Searchable
    readable: Readable
    content: str
    filters: tuple[str, ...] = ()
    """The folded tags and categories that a search's `tag` is compared with."""
    timestamp: int | None = None
    """When the item last changed, in Unix time."""
    part: Part | None = None
    """Which part of an item this document holds, such as one entry of a newsletter. None if it holds the whole item."""
    published: int | None = None
    """When the item was published, in Unix time."""
    facets: Facets = _NO_FACETS

    @property
    def item_id(self) -> str:
        """The id of the item that the document was made from."""
        return str(self.readable.card["id"])


def parse(item: Item) -> list[Block]:
    """Parse an item's Markdown content into blocks of plain text, such as headings, paragraphs and code."""
    section_starts = [section.start for section in item.sections or ()]
    return read_blocks(encodable(item.content), section_starts)


def prepare(
    item: Item, zone: tzinfo, boilerplate: Collection[int] = (), blocks: Sequence[Block] | None = None
) -> Document:
    """Turn an item into a document that can be scored, summarised and read.

    `boilerplate` has the checksums of the paragraphs that many of the site's items repeat, from `find_boilerplate`. A
    caller that has already parsed the item can pass its `blocks`.
    """
    content = encodable(item.content)
    if blocks is None:
        blocks = parse(item)
    sections = heading_sections(blocks) if item.sections is None else item.sections
    named_sections = _name_sections(sections)
    passages = cut_passages(content, blocks, sections, boilerplate)

    part_names = [section.name for section in named_sections if section.is_part]
    authors_summary = _authors_summary(item, passages)
    summary = authors_summary or " / ".join(part_names) or _opening(passages, with_headings=False)
    # The author's summary is searched too, unless it only repeats the opening.
    if authors_summary not in _opening(passages, with_headings=True):
        passages.own += [Passage(_NOT_IN_CONTENT, text) for text in split_paragraph(authors_summary)]

    all_passages = passages.own + passages.boilerplate
    lines = [tokenise(with_readings_last(passage.text)) for passage in all_passages]
    labels = [one_line(label) for label in (*item.tags, *item.categories)]
    searchable = Searchable(
        title=_tokenise_title_and_aliases(item),
        labels=" | ".join(map(tokenise, labels)),
        body="\n".join(lines),
        boilerplate_at=len("\n".join(lines[: len(passages.own)])),
        headings="\n".join(lines[line] for line in passages.heading_lines),
        is_stub=item.unanswered or not lines,
        is_index_page=_is_index_page(content, item.url, passages),
    )
    readable = Readable(
        card=build_card(item, summary, zone),
        passages=[passage.text for passage in all_passages],
        passage_starts=[passage.start for passage in all_passages],
        line_starts=line_offsets(lines),
        heading_lines=passages.heading_lines,
        section_starts=[section.start for section in named_sections],
        sections=named_sections,
        has_parts=bool(part_names),
    )

    updated = _unix_time(item.updated_at, zone)
    published = _unix_time(item.published_at, zone)
    if updated is None:
        updated = published
    if published is None:
        published = updated
    filters = tuple(map(fold, labels))
    facets = Facets(
        month=_month(published, zone),
        tags=_distinct_labels(item.tags),
        categories=_distinct_labels(item.categories),
        states=_question_states(item),
    )
    return Document(
        searchable, readable, content, filters, timestamp=updated, published=published, facets=facets
    )


def line_offsets(lines: Sequence[str]) -> list[int]:
    """Return the offset of each line in the lines joined by newlines, plus the offset where a next line would start."""
    lengths = [len(line) + 1 for line in lines]
    return list(accumulate(lengths, initial=0))


def _is_index_page(content: str, url: str | None, passages: Passages) -> bool:
    """Return whether an item has a link to another page of its site for every few lines of its text."""
    own_host = address_host(url or "")
    link_count = 0
    for target in _LINK_TARGET.findall(content):
        if address_host(target) in ("", own_host) and not _SCHEME_WITHOUT_HOST.match(target):
            link_count += 1
    text_chars = sum(len(passage.text) for passage in passages.own)
    return link_count * _CHARS_PER_LINK_IN_INDEX_PAGE > text_chars


def _month(unix_time: int | None, zone: tzinfo) -> str:
    if unix_time is None:
        return ""
    # `datetime.fromtimestamp` rejects a time before 1970 on Windows.
    local = (_UNIX_EPOCH + timedelta(seconds=unix_time)).astimezone(zone)
    return f"{local.year:04}-{local.month:02}"


def _distinct_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return an item's tags or categories as they are shown, without those that differ only in case or script."""
    by_folded: dict[str, str] = {}
    for label in labels:
        shown = shorten(one_line(label), MAX_LABEL_CHARS)
        if shown:
            by_folded.setdefault(fold(shown), shown)
    return tuple(by_folded.values())


def _question_states(item: Item) -> tuple[str, ...]:
    if item.unanswered:
        return ("unanswered", "unsolved")
    if item.extra.get("accepted"):
        return ("solved",)
    if item.extra.get("answers"):
        return ("unsolved",)
    return ()


def _tokenise_title_and_aliases(item: Item) -> str:
    title = tokenise(item.title)
    aliases = [alias for alias in map(tokenise, item.aliases) if alias not in title]
    return " | ".join(dict.fromkeys([title, *aliases]))


def _unix_time(when: date | None, zone: tzinfo) -> int | None:
    """Convert a date to Unix time. Return None for no date."""
    if when is None:
        return None
    return int(to_datetime(when, zone).timestamp())


def _authors_summary(item: Item, passages: Passages) -> str:
    """Return the summary that an item's author wrote, as plain text, or "" if it is text that many items repeat."""
    summary = plain_text(encodable(item.summary))
    prefix = summary[:_SUMMARY_PREFIX_CHARS]
    if any(prefix in passage.text for passage in passages.boilerplate):
        return ""
    return summary


def _opening(passages: Passages, *, with_headings: bool) -> str:
    """Return the text of an item's first few passages."""
    texts = []
    for line, passage in enumerate(passages.own[:_OPENING_PASSAGES]):
        if with_headings or line not in passages.heading_lines:
            texts.append(passage.text)
    return "".join(texts).strip()


def _name_sections(sections: Sequence[Section]) -> list[NamedSection]:
    """Name each section after its heading. A repeated heading is numbered: `Usage`, `Usage (2)`."""
    times_seen: Counter[str] = Counter()
    named = []
    for section in sections:
        name = shorten(one_line(section.heading), MAX_LABEL_CHARS)
        times_seen[name] += 1
        if name and times_seen[name] > 1:
            name = f"{name} ({times_seen[name]})"
        anchor = bounded_link(section.anchor)
        link = bounded_link(section.link)
        named.append(NamedSection(section.start, name, section.level, anchor, link, section.is_part))
    return named
