"""The index's fields, and how an item is kept in them and read back.

Fetching a document costs by the byte, so an item is several:

- The *head* is what is searched. It stores the marked text for scoring, and the item's card. There is one more
  for each of its parts.
- A *piece* stores a few passages in the author's characters, with their sections. A summary needs one, however
  long the item is. An item with only one piece has it in its head.
- The *copy* stores the content and every section, for reading while the source is down.
"""

import hashlib
import zlib
from array import array
from codecs import utf_16_le_decode, utf_16_le_encode
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import tantivy
from pydantic_core import from_json, to_json

from sitehub_core.search.document import Document, NamedSection, Part, Readable, Searchable
from sitehub_core.search.names import spellings_of
from sitehub_core.search.parts import parts_of
from sitehub_core.text.addresses import address_key, linked_keys
from sitehub_core.text.tokens import indexed_forms

UNDATED = 2**62
"""As a time of publication. Its negative is for the time of the last change, so that both sort last."""
WHOLE, PART = "whole", "part"
"""An item with parts is indexed whole, to be counted and listed, and part by part, to be found."""
_TOKENIZER = "whitespace"
_MOST_MENTIONS_OF_A_CHARACTER = 4
_OPENING = 80

Fields = list[tuple[str, str | bytes | int | float]]
"""One document as plain values, which can pass between processes."""


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("item", "key", "stamp", "filter", "tag", "role", "spelling", "address", "link"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("pairs", "common_pairs"):
        builder.add_text_field(name, tokenizer_name=_TOKENIZER)
    for name in ("characters", "title", "opening", "headings"):
        builder.add_text_field(name, tokenizer_name=_TOKENIZER, index_option="freq")
    builder.add_integer_field("timestamp", fast=True)
    builder.add_integer_field("published", fast=True)
    builder.add_float_field("prior", fast=True)
    for name in ("marked", "fields", "numbers", "piece"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


def as_document(fields: Fields) -> tantivy.Document:
    document = tantivy.Document()
    adders: dict[type, Callable[[str, Any], None]] = {
        str: document.add_text,
        bytes: document.add_bytes,
        int: document.add_integer,
        float: document.add_float,
    }
    for name, value in fields:
        adders[type(value)](name, value)
    return document


def _searched_fields(document: Document) -> Fields:
    text = document.searchable
    names = f"{text.title} | {text.labels}"
    pairs, characters = indexed_forms(f"{names} | {text.body[: text.boilerplate_at]}")
    mentions = Counter(characters).items()
    fields: Fields = [
        ("pairs", pairs),
        ("characters", " ".join("".join([c * min(n, _MOST_MENTIONS_OF_A_CHARACTER) for c, n in mentions]))),
        ("title", _with_characters(names)),
        ("opening", _with_characters(text.body[: min(_OPENING, text.boilerplate_at)])),
        ("timestamp", -UNDATED if document.timestamp is None else document.timestamp),
        ("published", UNDATED if document.published is None else document.published),
        ("prior", _prior(document)),
        *(("filter", value) for value in document.filters),
    ]
    if text.headings:
        fields.append(("headings", indexed_forms(text.headings)[0]))
    if common := text.body[text.boilerplate_at :]:
        fields.append(("common_pairs", _with_characters(common)))
    if document.readable.has_parts:
        fields.append(("role", PART if document.part else WHOLE))
    return fields


def _with_characters(marked: str) -> str:
    pairs, characters = indexed_forms(marked)
    return f"{pairs} | {' '.join(dict.fromkeys(characters))}"


def _item_fields(document: Document, stamp: str) -> Fields:
    card = document.readable.card
    return [
        ("stamp", stamp),
        *([("address", address_key(card["url"]))] if card["url"] else []),
        *(("link", key) for key in {key for _, key in linked_keys(document.content)}),
        *(("tag", tag) for tag in card.get("tags", ())),
        *(("spelling", written + needle) for written, needle in spellings_of(document)),
    ]


def _prior(document: Document) -> float:
    """tantivy multiplies a score by log2(2 + this). Having text of its own counts, and being newer breaks ties."""
    is_original = not (document.part and document.part.in_compilation)
    recency = min(max(document.timestamp or 0, 0), 2**32) / 2**35
    return 1.5 * (is_original and not document.searchable.is_bare) + recency


def exactly(field: str, value: str) -> tantivy.Query:
    return tantivy.Query.term_query(schema(), field, value, "basic")


def any_of(field: str, values: Iterable[str]) -> tantivy.Query:
    return tantivy.Query.term_set_query(schema(), field, list(values))


@cache
def other_than(role: str) -> tuple[tantivy.Occur, tantivy.Query]:
    return tantivy.Occur.MustNot, exactly("role", role)


@cache
def every_searched() -> tantivy.Query:
    return tantivy.Query.exists_query("timestamp")


@cache
def every_item() -> tantivy.Query:
    return tantivy.Query.boolean_query([(tantivy.Occur.Must, every_searched()), other_than(PART)])


T = TypeVar("T")

_LINES_IN_PIECE = 24
_COPY = "copy"


class EncodedItem(NamedTuple):
    """One item as tantivy documents."""

    heads: list[Fields]
    others: list[Fields]


def encode(document: Document, stamp: str) -> EncodedItem:
    encoded, key = EncodedItem([], []), digest(document.item_id)
    for number, searched in enumerate([document, *parts_of(document)]):
        shown = searched.readable
        pieces = [_piece(shown, first) for first in range(0, len(shown.starts), _LINES_IN_PIECE)]
        encoded.heads.append(_head(searched, number, pieces.pop() if len(pieces) == 1 else []))
        encoded.others.extend(_stored(searched.item_id, number, *piece) for piece in enumerate(pieces))
    encoded.heads[0].extend(_item_fields(document, stamp))
    copy = zlib.compress(to_json([document.content, list(document.readable.places)]), 1)
    encoded.others.append(_stored(document.item_id, 0, _COPY, [copy]))
    for fields in encoded.heads + encoded.others:
        fields.append(("item", key))
    return encoded


def _head(document: Document, number: int, only_piece: list[bytes]) -> Fields:
    text, shown = document.searchable, document.readable
    times = document.timestamp, document.published
    for_scoring = [document.item_id, document.part, *times, text.boilerplate_at, text.is_bare]
    numbers = shown.starts, shown.marked_starts, shown.heading_lines, shown.place_starts
    return [
        *_searched_fields(document),
        *(("marked", _packed(marked)) for marked in (text.title, text.labels, text.headings, text.body)),
        ("fields", to_json(for_scoring)),
        ("fields", to_json([shown.card, shown.has_parts, number])),
        *(("numbers", array("i", row).tobytes()) for row in numbers),
        *(("piece", value) for value in only_piece),
    ]


def _piece(shown: Readable, first: int) -> list[bytes]:
    lines = range(first, min(first + _LINES_IN_PIECE, len(shown.starts)))
    return [
        _packed("\n".join(shown.passages[line] for line in lines)),
        to_json({number: shown.places[number] for number in shown.place_numbers(lines)}),
    ]


def _stored(item_id: str, head: int, name: int | str, values: list[bytes]) -> Fields:
    return [("key", _key(item_id, head, name)), *(("piece", value) for value in values)]


def _key(item_id: str, head: int, name: int | str) -> str:
    return f"{head} {name} {item_id}"


def _packed(text: str) -> bytes:
    """UTF-16 is smaller than UTF-8 for Chinese, and twice as fast for Python to decode."""
    return utf_16_le_encode(text)[0]


class StoredDocument:
    """An item read back. Only what scoring reads is unpacked at once: most candidates are never shown."""

    __slots__ = ("_head", "_readable", "_searcher", "item_id", "part", "published", "searchable", "timestamp")

    def __init__(self, searcher: tantivy.Searcher, address: tantivy.DocAddress) -> None:
        self._searcher, self._head = searcher, searcher.doc(address)
        item_id, part, timestamp, published, *others = from_json(self._head["fields"][0], cache_strings=False)
        title, labels, headings, body = [utf_16_le_decode(marked)[0] for marked in self._head["marked"]]
        self.searchable = Searchable(title, labels, body, others[0], headings, others[1])
        self.item_id: str = item_id
        self.part = Part(*part) if part else None
        self.timestamp: int | None = timestamp
        self.published: int | None = published
        self._readable: Readable | None = None

    @property
    def readable(self) -> Readable:
        if not self._readable:
            card, has_parts, number = from_json(self._head["fields"][1], cache_strings=False)
            starts, marked_starts, headings, place_starts = [array("i", row) for row in self._head["numbers"]]
            pieces = _Pieces(self._searcher, self.item_id, number, self._head["piece"])
            passages, places = _Lazy(pieces.passage, len(starts)), _Lazy(pieces.place, len(place_starts))
            self._readable = Readable(
                card, passages, starts, marked_starts, headings, place_starts, places, has_parts
            )
        return self._readable

    def whole(self) -> Document:
        [copy] = _fetch(self._searcher, _key(self.item_id, 0, _COPY))
        content, places = from_json(zlib.decompress(copy), cache_strings=False)
        shown = self.readable._replace(
            passages=list(self.readable.passages), places=[NamedSection(*place) for place in places]
        )
        return Document(self.searchable, shown, content, timestamp=self.timestamp, published=self.published)


def _fetch(searcher: tantivy.Searcher, key: str) -> list[bytes]:
    [(_, address)] = searcher.search(exactly("key", key), 1, False).hits
    return searcher.doc(address)["piece"]


class _Pieces:
    def __init__(self, searcher: tantivy.Searcher, item_id: str, head: int, only_piece: list[bytes]) -> None:
        self._searcher, self._id, self._head, self._only_piece = searcher, item_id, head, only_piece
        self._passages: dict[int, list[str]] = {}
        self._places: dict[str, list[Any]] = {}

    def passage(self, line: int) -> str:
        number, within = divmod(line, _LINES_IN_PIECE)
        if number not in self._passages:
            passages, places = self._only_piece or _fetch(self._searcher, _key(self._id, self._head, number))
            self._passages[number] = utf_16_le_decode(passages)[0].split("\n")
            self._places |= from_json(places, cache_strings=False)
        return self._passages[number][within]

    def place(self, number: int) -> NamedSection:
        """Only that of a passage which has been read. `StoredDocument.whole` has them all."""
        return NamedSection(*self._places[str(number)])


class _Lazy(Generic[T]):
    def __init__(self, member: Callable[[int], T], count: int) -> None:
        self._member, self._count = member, count

    def __getitem__(self, number: int) -> T:
        return self._member(number)

    def __iter__(self) -> Iterator[T]:
        return map(self._member, range(self._count))
