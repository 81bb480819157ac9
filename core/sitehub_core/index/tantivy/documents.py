"""Store an item as tantivy documents, and read it back.

tantivy can only fetch a whole document, and larger ones are slower, so an item is split into several:

- The *head* is the document that is searched. It stores the tokenised text for scoring, and the fields that a result
  shows (title, URL and so on). A section that is searched separately, called a *part*, has a head of its own.
- A *batch* stores a few passages (short stretches of the original, untokenised text), with their sections. A result's
  summary needs one batch, however long the item is. An item with only one batch keeps it in its head.
- The *full copy* stores the content and every section, so that the item can be read while its source is down.
"""

from array import array
from codecs import utf_16_le_decode, utf_16_le_encode
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import tantivy
from pydantic_core import from_json, to_json

from sitehub_core.index.tantivy.schema import PART, UNDATED, WHOLE, field_is
from sitehub_core.search.card import card_urls
from sitehub_core.search.contents import ContentsEntry
from sitehub_core.search.document import Document, NamedSection, Part, Readable, Searchable
from sitehub_core.search.name_variants import find_name_variants
from sitehub_core.search.parts import split_into_parts
from sitehub_core.text.addresses import address_key, exact_key, linked_keys
from sitehub_core.text.hashing import digest
from sitehub_core.text.tokens import indexed_forms

T = TypeVar("T")

Fields = list[tuple[str, str | bytes | int | float]]
"""One tantivy document as a list of field names and plain values, which can be passed between processes."""

_PASSAGES_PER_BATCH = 24
_FULL_COPY = "copy"
"""The last part of the storage key of an item's full copy. A batch of passages has its number in that place."""
_MAX_REPEATS_OF_A_CHARACTER = 4
"""The most times that one CJK character is indexed for one item, however often it occurs there."""
_OPENING_CHARS = 80

_ORIGINAL_TEXT_PRIOR = 1.5
"""The query-independent boost for a document that has real text: no index page, and no entry of a compilation."""
_MAX_TIMESTAMP = 2**32
_MAX_RECENCY_PRIOR = 1 / 8
"""The largest boost that a document gets for being recent. It is small, so that being newer only breaks ties."""


class EncodedItem(NamedTuple):
    """One item as tantivy documents, ready to be added to an index."""

    heads: list[Fields]
    """The searchable documents: one for the whole item, then one for each section that is searched separately."""
    batches: list[Fields]
    """The documents that hold the item's text for summaries. Like `full_copy`, they are fetched but never searched."""
    full_copy: Fields


def encode_item(document: Document, stamp: str) -> EncodedItem:
    """Convert a tokenised item into the tantivy documents that an index stores. `stamp` identifies its version."""
    item_id = document.item_id
    heads = []
    batch_documents = []
    for head_number, item_or_part in enumerate([document, *split_into_parts(document)]):
        head = _searched_fields(item_or_part) + _stored_head_fields(item_or_part, head_number)
        batches = _encode_batches(item_or_part.readable)
        if len(batches) == 1:
            head += _payload_fields(batches[0])
        else:
            for batch_number, batch in enumerate(batches):
                key = _storage_key(item_id, head_number, batch_number)
                batch_documents.append([("key", key), *_payload_fields(batch)])
        heads.append(head)
    heads[0] += _whole_item_fields(document, stamp)

    content_and_sections = to_json([document.content, list(document.readable.sections)])
    full_copy: Fields = [("key", _storage_key(item_id, 0, _FULL_COPY)), ("piece", content_and_sections)]

    item_digest = digest(item_id)
    for fields in [*heads, *batch_documents, full_copy]:
        fields.append(("item", item_digest))
    return EncodedItem(heads, batch_documents, full_copy)


def to_tantivy_document(fields: Fields) -> tantivy.Document:
    """Build a tantivy document from field names and plain values."""
    document = tantivy.Document()
    adders: dict[type, Callable[[str, Any], None]] = {
        str: document.add_text,
        bytes: document.add_bytes,
        int: document.add_integer,
        float: document.add_float,
    }
    for name, value in fields:
        add = adders[type(value)]
        add(name, value)
    return document


def _searched_fields(document: Document) -> Fields:
    """Return the tantivy fields by which a document is found, filtered and sorted."""
    text = document.searchable
    title_and_labels = f"{text.title} | {text.labels}"
    own_text = text.body[: text.boilerplate_at]
    boilerplate = text.body[text.boilerplate_at :]
    terms, characters = indexed_forms(f"{title_and_labels} | {own_text}")
    timestamp = -UNDATED if document.timestamp is None else document.timestamp
    published = UNDATED if document.published is None else document.published

    fields: Fields = [
        ("pairs", terms),
        ("characters", " ".join(_limit_repeats(characters))),
        ("title", _terms_and_characters(title_and_labels)),
        ("opening", _terms_and_characters(own_text[:_OPENING_CHARS])),
        ("timestamp", timestamp),
        ("published", published),
        ("prior", _prior(document)),
    ]
    fields += [("filter", label) for label in document.filters]
    fields += [("state", state) for state in document.facets.states]
    if text.headings:
        heading_terms, _ = indexed_forms(text.headings)
        fields.append(("headings", heading_terms))
    if boilerplate:
        fields.append(("common_pairs", _terms_and_characters(boilerplate)))
    if document.readable.has_parts:
        role = PART if document.part else WHOLE
        fields.append(("role", role))
    if document.part and document.part.in_compilation and document.part.link:
        fields.append(("reprint", address_key(document.part.link)))
    return fields


def _limit_repeats(characters: str) -> str:
    """Return a text's characters with equal ones grouped, and each group cut short: `ababaaa` gives `aaaabb`."""
    counts = Counter(characters)
    groups = [character * min(count, _MAX_REPEATS_OF_A_CHARACTER) for character, count in counts.items()]
    return "".join(groups)


def _terms_and_characters(tokenised: str) -> str:
    """Return the index terms of a tokenised text, followed by each of its CJK characters once."""
    terms, characters = indexed_forms(tokenised)
    unique_characters = " ".join(dict.fromkeys(characters))
    return f"{terms} | {unique_characters}"


def _prior(document: Document) -> float:
    """Return a document's query-independent boost, which favours original text and, slightly, recent dates.

    tantivy multiplies the document's score by log2(2 + boost).
    """
    timestamp = min(max(document.timestamp or 0, 0), _MAX_TIMESTAMP)
    recency = _MAX_RECENCY_PRIOR * timestamp / _MAX_TIMESTAMP
    in_compilation = document.part is not None and document.part.in_compilation
    if in_compilation or document.searchable.is_stub or document.searchable.is_index_page:
        return recency
    return _ORIGINAL_TEXT_PRIOR + recency


def _whole_item_fields(document: Document, stamp: str) -> Fields:
    """Return the fields that are indexed once per item, and not for its sections: its version, URL, links and so on."""
    card = document.readable.card
    facets = document.facets
    listing = to_json(ContentsEntry.of(document)).decode()
    fields: Fields = [("stamp", stamp), ("listing", listing)]
    if facets.month:
        fields.append(("month", facets.month))
    fields += [("address", address_key(url)) for url in card_urls(card)]
    if card["url"]:
        fields.append(("address", exact_key(card["url"])))
    links = {key for _, key in linked_keys(document.content)}
    fields += [("link", key) for key in links]
    fields += [("tag", tag) for tag in facets.tags]
    fields += [("category", category) for category in facets.categories]
    fields += [("spelling", variant.typed + variant.written) for variant in find_name_variants(document)]
    return fields


def _stored_head_fields(document: Document, head_number: int) -> Fields:
    """Return the values that are stored in a searchable document, for scoring it and showing it as a result.

    Their order matters, since `StoredDocument` reads them back by position.
    """
    text = document.searchable
    readable = document.readable
    for_scoring = [
        document.item_id,
        document.part,
        document.timestamp,
        document.published,
        text.boilerplate_at,
        text.is_stub,
        text.is_index_page,
    ]
    for_showing = [readable.card, readable.has_parts, head_number]
    texts = (text.title, text.labels, text.headings, text.body)
    number_lists = (
        readable.passage_starts,
        readable.line_starts,
        readable.heading_lines,
        readable.section_starts,
    )

    fields: Fields = [("marked", _encode_text(tokenised)) for tokenised in texts]
    fields.append(("fields", to_json(for_scoring)))
    fields.append(("fields", to_json(for_showing)))
    fields += [("numbers", array("i", numbers).tobytes()) for numbers in number_lists]
    return fields


def _encode_batches(readable: Readable) -> list[list[bytes]]:
    """Split an item's passages (short stretches of its text) into batches that can be fetched separately.

    Each batch is two byte strings: the text of its passages, and JSON for the sections that they belong to.
    """
    line_count = len(readable.passage_starts)
    batches = []
    for first_line in range(0, line_count, _PASSAGES_PER_BATCH):
        lines = range(first_line, min(first_line + _PASSAGES_PER_BATCH, line_count))
        passages = "\n".join(readable.passages[line] for line in lines)
        sections = {index: readable.sections[index] for index in readable.section_indexes(lines)}
        batches.append([_encode_text(passages), to_json(sections)])
    return batches


def _payload_fields(values: list[bytes]) -> Fields:
    return [("piece", value) for value in values]


def _storage_key(item_id: str, head_number: int, batch: int | str) -> str:
    return f"{head_number} {batch} {item_id}"


def _encode_text(text: str) -> bytes:
    """Encode a text as UTF-16, which is smaller than UTF-8 for Chinese, and twice as fast for Python to decode."""
    encoded, _ = utf_16_le_encode(text)
    return encoded


def _decode_text(encoded: bytes) -> str:
    text, _ = utf_16_le_decode(encoded)
    return text


class StoredDocument:
    """An item, or a separately searched section of one, that is read back from an index.

    Only the text needed for scoring is decoded up front, since most candidates are never shown.
    """

    __slots__ = ("_head", "_readable", "_searcher", "item_id", "part", "published", "searchable", "timestamp")

    def __init__(self, searcher: tantivy.Searcher, address: tantivy.DocAddress) -> None:
        self._searcher = searcher
        self._head = searcher.doc(address)
        self._readable: Readable | None = None
        for_scoring, _ = self._head["fields"]
        item_id, part, timestamp, published, boilerplate_at, is_stub, is_index_page = from_json(
            for_scoring, cache_strings=False
        )
        title, labels, headings, body = map(_decode_text, self._head["marked"])
        self.searchable = Searchable(title, labels, body, boilerplate_at, headings, is_stub, is_index_page)
        self.item_id: str = item_id
        self.part = Part(*part) if part else None
        self.timestamp: int | None = timestamp
        self.published: int | None = published

    @property
    def readable(self) -> Readable:
        """What is needed to show the document: its result fields (title, URL and so on), its text and its sections.

        The text is fetched from the index lazily, a batch at a time.
        """
        if self._readable is None:
            self._readable = self._decode_readable()
        return self._readable

    def load_full_copy(self) -> Document:
        """Fetch the whole item, with its content and all its sections, so that it no longer depends on the index."""
        [full_copy] = _fetch_payload(self._searcher, _storage_key(self.item_id, 0, _FULL_COPY))
        content, sections = from_json(full_copy, cache_strings=False)
        readable = self.readable._replace(
            passages=list(self.readable.passages),
            sections=[NamedSection(*section) for section in sections],
        )
        return Document(
            self.searchable, readable, content, timestamp=self.timestamp, published=self.published
        )

    def _decode_readable(self) -> Readable:
        _, for_showing = self._head["fields"]
        card, has_parts, head_number = from_json(for_showing, cache_strings=False)
        number_lists = [array("i", encoded) for encoded in self._head["numbers"]]
        passage_starts, line_starts, heading_lines, section_starts = number_lists
        batches = _BatchReader(self._searcher, self.item_id, head_number, self._head["piece"])
        return Readable(
            card=card,
            passages=_LazyRows(batches.passage, len(passage_starts)),
            passage_starts=passage_starts,
            line_starts=line_starts,
            heading_lines=heading_lines,
            section_starts=section_starts,
            sections=_LazyRows(batches.section, len(section_starts)),
            has_parts=has_parts,
        )


def _fetch_payload(searcher: tantivy.Searcher, key: str) -> list[bytes]:
    """Fetch the byte strings stored under a key: either one batch of an item's text, or the item's full copy."""
    [(_, address)] = searcher.search(field_is("key", key), limit=1, count=False).hits
    return searcher.doc(address)["piece"]


class _BatchReader:
    """Lazily fetches and caches a document's passages (short stretches of text) and sections, a batch at a time."""

    def __init__(
        self, searcher: tantivy.Searcher, item_id: str, head_number: int, batch_in_head: list[bytes]
    ) -> None:
        self._searcher = searcher
        self._item_id = item_id
        self._head_number = head_number
        self._batch_in_head = batch_in_head
        self._passages_by_batch: dict[int, list[str]] = {}
        self._sections: dict[str, list[Any]] = {}

    def passage(self, line: int) -> str:
        """Return the passage (short stretch of text) with the given number, fetching its batch if needed."""
        batch_number, index = divmod(line, _PASSAGES_PER_BATCH)
        if batch_number not in self._passages_by_batch:
            self._load(batch_number)
        return self._passages_by_batch[batch_number][index]

    def section(self, index: int) -> NamedSection:
        """Return a section from the batches that have been fetched so far. This method fetches nothing itself.

        So call `passage` for some text in that section first, or this raises `KeyError`. To get every section, use
        `StoredDocument.load_full_copy`.
        """
        return NamedSection(*self._sections[str(index)])

    def _load(self, batch_number: int) -> None:
        key = _storage_key(self._item_id, self._head_number, batch_number)
        passages, sections = self._batch_in_head or _fetch_payload(self._searcher, key)
        self._passages_by_batch[batch_number] = _decode_text(passages).split("\n")
        self._sections |= from_json(sections, cache_strings=False)


class _LazyRows(Generic[T]):
    """A lazy sequence, which gets element `i` by calling `get_member(i)` each time it is accessed."""

    def __init__(self, get_member: Callable[[int], T], length: int) -> None:
        self._get_member = get_member
        self._length = length

    def __getitem__(self, number: int) -> T:
        return self._get_member(number)

    def __iter__(self) -> Iterator[T]:
        return map(self._get_member, range(self._length))
