"""Search by address: find the items that are at some URLs, and the items that link to them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from sitehub_core.search.card import card_urls
from sitehub_core.search.document import Document
from sitehub_core.search.results import Rankable, SearchResults, sort_time
from sitehub_core.search.retriever import AddressQuery, Filters, Retriever, Search
from sitehub_core.search.scoring import Evidence
from sitehub_core.search.summaries import build_link_result
from sitehub_core.text.addresses import address_key, exact_key, linked_keys, read_address

AT_THE_ADDRESS = "@"
"""The key of the one pseudo-term by which the results of a search for a URL are ranked.

Its strength is 1 for the item at the URL, and 0 for items that link to it.
"""


def choose_readings(retriever: Retriever, search: Search) -> Search:
    """Return a search with only one of the readings (see `address_readings`) of each typed address."""
    chosen = []
    for _, readings in groupby(search.addresses, key=lambda address: address.typed):
        chosen.append(_choose_reading(retriever, search, list(readings)))
    return replace(search, addresses=tuple(chosen))


def _choose_reading(retriever: Retriever, search: Search, readings: Sequence[AddressQuery]) -> AddressQuery:
    """Return the longest reading of an address that an item is at or links to, or else the shortest.

    The search's filters are ignored, since they do not change which page an address means.
    """
    *longer_readings, shortest = readings
    for reading in longer_readings:
        if retriever.address_uses(replace(search, filters=Filters(), addresses=(reading,))):
            return reading
    return shortest


def search_by_address(retriever: Retriever, search: Search) -> SearchResults:
    """Return the items at a search's URLs, and then the items that link to them."""
    found = retriever.addressed(search)
    link_keys = {address.key for address in search.addresses}
    results = []
    for document in (*found.at, *found.linking):
        if document in found.at:
            result = dict(document.readable.card)
            strength = 1.0
        else:
            result = build_link_result(document, link_keys)
            strength = 0.0
        if not read_address(search.request.keyword):  # The keyword is words, which found nothing.
            result["matched"] = _first_used(search.addresses, document)
        evidence = Evidence({AT_THE_ADDRESS: strength}, complete=True)
        results.append(Rankable(result, evidence, sort_time(document, search.request)))
    return SearchResults(results, found.matches)


def _first_used(addresses: Sequence[AddressQuery], document: Document) -> str:
    """Return the typed address that an item is at. If it is at none, return the first that its text links to."""
    typed_by_key = {key: address.typed for address in reversed(addresses) for key in address.keys}
    used_keys = [address_key(url) for url in card_urls(document.readable.card)]
    used_keys += [key for _, key in linked_keys(document.content)]
    return next(typed_by_key[key] for key in used_keys if key in typed_by_key)


def documents_at(address: AddressQuery, documents: Sequence[Document]) -> list[Document]:
    """Return those of some documents that are at an address. The ones that have it most exactly exclude the rest."""
    urls = {document: document.readable.card["url"] or "" for document in documents}
    at_page = [
        document for document in documents if urls[document] and address_key(urls[document]) in address.keys
    ]
    for key in address.exact_keys:
        at_exactly = [document for document in at_page if exact_key(urls[document]) == key]
        if at_exactly:
            return at_exactly
    return at_page
