"""The fields of a site's index, and the simple queries on them."""

from collections.abc import Iterable
from functools import cache

import tantivy

from sitehub_core.text.hashing import digest

UNDATED = 2**62
"""A huge time that makes undated items sort last.

It is their `published`, which is sorted ascending. Its negative is their `timestamp`, which is sorted descending.
"""

WHOLE = "whole"
"""The `role` of the document that covers a whole item, when the item's sections are also indexed separately.

This document is the one used to count items and to list them by date.
"""
PART = "part"
"""The `role` of a document that covers one separately indexed section of an item. Keyword searches use these."""

_EXACT_FIELDS = (
    "item",  # The digest of the item's id, on each of its documents.
    "key",  # The name under which a batch of passages or a full copy is fetched.
    "stamp",  # The item's bucket, id and version, from which a refresh tells what has changed.
    "filter",  # The folded tags and categories.
    "tag",  # The tags as they are shown.
    "category",  # The categories as they are shown.
    "month",  # The month of publication, as `2024-03`.
    "state",  # The states that a question is in.
    "listing",  # The item's `ContentsEntry`, as JSON. The term dictionary lists all items without fetching any.
    "role",  # `WHOLE` or `PART`, for an item that has parts.
    "spelling",  # Each name variant: the typed form, followed by the written form.
    "address",  # The address key and the exact key of the item's own URL.
    "link",  # The address keys of the URLs that the item links to.
    "reprint",  # For an entry of a compilation, the address key of the article that it recommends.
)
_FIELDS_WITH_POSITIONS = (
    "pairs",  # The words, and the pairs of CJK characters, of the title, the labels and the item's own text.
    "common_pairs",  # The words, pairs and single characters of the boilerplate.
)
_FIELDS_WITH_FREQUENCIES = (
    "characters",  # The single CJK characters of the same text as `pairs`.
    "title",  # The title and the labels.
    "opening",  # The start of the item's own text.
    "headings",
)
_STORED_FIELDS = (
    "marked",  # The tokenised title, labels, headings and body.
    "fields",  # Two JSON arrays: the facts for scoring, and those for showing the item.
    "numbers",  # The offsets and line numbers of `Readable`.
    "piece",  # A batch of passages, or a full copy.
)


@cache
def schema() -> tantivy.Schema:
    """Return the schema of a site's index. Text is tokenised beforehand, so tantivy only splits it at spaces."""
    builder = tantivy.SchemaBuilder()
    for name in _EXACT_FIELDS:
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in _FIELDS_WITH_POSITIONS:
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in _FIELDS_WITH_FREQUENCIES:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field("timestamp", fast=True)
    builder.add_integer_field("published", fast=True)
    builder.add_float_field("prior", fast=True)
    for name in _STORED_FIELDS:
        builder.add_bytes_field(name, stored=True)
    return builder.build()


def field_is(field: str, value: str) -> tantivy.Query:
    """Return a query for the documents that have an exact term in a field."""
    return tantivy.Query.term_query(schema(), field, value, "basic")


def field_in(field: str, values: Iterable[str]) -> tantivy.Query:
    """Return a query for the documents that have any of several exact terms in a field."""
    return tantivy.Query.term_set_query(schema(), field, list(values))


def items_with_ids(item_ids: Iterable[str]) -> tantivy.Query:
    """Return a query for all the documents of the items with some ids."""
    return field_in("item", map(digest, item_ids))


@cache
def without_role(role: str) -> tuple[tantivy.Occur, tantivy.Query]:
    """Return a query clause that leaves out the documents with a role, either `WHOLE` or `PART`."""
    return tantivy.Occur.MustNot, field_is("role", role)


@cache
def every_item_and_part() -> tantivy.Query:
    """Return a query for every searchable document: one per item, and one per section that is searched separately."""
    return tantivy.Query.exists_query("timestamp")


@cache
def every_item() -> tantivy.Query:
    """Return a query that matches exactly one document for each item in the index."""
    return tantivy.Query.boolean_query([(tantivy.Occur.Must, every_item_and_part()), without_role(PART)])
