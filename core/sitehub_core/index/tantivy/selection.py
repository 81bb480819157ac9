"""The queries that select sets of items without ranking them: by a search's filters, its words or its addresses."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.shared_thread import check_cancelled
from sitehub_core.index.tantivy.documents import StoredDocument
from sitehub_core.index.tantivy.queries import (
    Clauses,
    any_of,
    containing_any_wording,
    containing_word,
    count_matches,
    is_found_exactly,
    item_digests,
    search_by_date,
    unscored,
    with_clauses,
)
from sitehub_core.index.tantivy.schema import (
    PART,
    UNDATED,
    WHOLE,
    every_item,
    field_in,
    field_is,
    items_with_ids,
    schema,
    without_role,
)
from sitehub_core.index.tantivy.terms import with_site_variants
from sitehub_core.model.errors import RequestError
from sitehub_core.search.phrases import has_excluded, has_phrases
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import ANSWERS_NOT_READ, AddressQuery, Filters, Search
from sitehub_core.text.folding import fold

_NO_FILTERS = Filters()


@dataclass(frozen=True, slots=True)
class Selector:
    """Builds queries for sets of items in one snapshot of an index.

    Only `served`, `matching` and `filter_clauses` leave out hidden items. Combine any other query with one of them.
    """

    searcher: Searcher
    hidden: Collection[str]
    """The id digests of items that are still in the index, but must not be served."""
    has_parts: bool

    def filter_clauses(self, filters: Filters) -> Clauses:
        """Return query clauses that leave out hidden items, and items that fail a search's filters."""
        clauses: Clauses = []
        if self.hidden:
            clauses.append((Occur.MustNot, field_in("item", self.hidden)))
        if filters.tag:
            clauses.append((Occur.Must, unscored(field_is("filter", fold(filters.tag)))))
        if filters.since or filters.until:
            clauses.append((Occur.Must, unscored(_date_range_query(filters))))
        if filters.state:
            self._check_states_are_known()
            clauses.append((Occur.Must, unscored(field_is("state", filters.state))))
        if filters.without:
            clauses.append((Occur.MustNot, self._containing_any(filters.without)))
        return clauses

    def served(self, filters: Filters = _NO_FILTERS) -> IndexQuery:
        """Return a query for the items that are not hidden, and that pass the filters."""
        return with_clauses(every_item(), self.filter_clauses(filters))

    def matching(self, search: Search) -> IndexQuery:
        """Return a query for the items that pass a search's filters, and are whole matches if it has a keyword."""
        served = self.served(search.filters)
        if not search.request.keyword:
            return served
        has_keyword = self.matching_keyword(search)
        is_by_entry = not search.wordings or not search.wordings[0].phrases
        if is_by_entry:
            has_keyword = self.matching_in_one_part(has_keyword)
        query = with_clauses(served, [(Occur.Must, has_keyword)])
        if not any(wording.phrases for wording in search.wordings):
            return query
        ids = [
            document.item_id for document in self._read_all(query) if has_phrases(document, search.wordings)
        ]
        return with_clauses(served, [(Occur.Must, items_with_ids(ids))])

    def matching_keyword(self, search: Search) -> IndexQuery:
        """Return a query for the documents that have a whole wording of a search, or are at or link to its URLs."""
        if search.addresses:
            by_address = any_of([self.at(search.addresses), linking_to(search.addresses)])
            return unscored(self.with_their_parts(by_address))
        wordings = tuple(with_site_variants(self.searcher, wording) for wording in search.wordings)
        return containing_any_wording(wordings)

    def at(self, addresses: Iterable[AddressQuery]) -> IndexQuery:
        """Return a query for the items whose own URL is one of some addresses."""
        keys: list[str] = []
        for address in addresses:
            keys += self._closest_keys(address)
        return field_in("address", keys)

    def with_their_parts(self, query: IndexQuery) -> IndexQuery:
        """Widen a query to all the documents of each item that it matches, such as every entry of a newsletter."""
        if not self.has_parts:
            return query
        return field_in("item", item_digests(self.searcher, query))

    def matching_in_one_part(self, query: IndexQuery) -> IndexQuery:
        """Narrow a query so that a newsletter matches only if one of its entries does, and not by several together."""
        return self.with_their_parts(with_clauses(query, [without_role(WHOLE)]))

    def _closest_keys(self, address: AddressQuery) -> Sequence[str]:
        """Return the most exact of an address's keys that some item has, so that `/a#one` does not find `/a#two`."""
        is_shared = self.searcher.doc_freq("address", address.key) > 1
        if is_shared:
            for key in address.exact_keys:
                # A hidden item still claims its address, or the address would lead to the item beside it.
                if count_matches(self.searcher, field_is("address", key)):
                    return [key]
        return address.keys

    def _containing_any(self, queries: Iterable[Query]) -> IndexQuery:
        """Return a query for all the documents of the items that contain the one word of any of some queries."""
        queries = [with_site_variants(self.searcher, query) for query in queries]
        return self.with_their_parts(any_of(map(self._containing_exactly, queries)))

    def _containing_exactly(self, excluded: Query) -> IndexQuery:
        """Return a query for the items that contain a word, and not just its parts, such as `C` and 语言 of `C语言`."""
        word = excluded.words[0]
        query = containing_word(word)
        if not excluded.phrases and all(map(is_found_exactly, word.needles)):
            return query
        candidates = self._read_all(with_clauses(query, [without_role(PART)]))
        return items_with_ids(
            [document.item_id for document in candidates if has_excluded(document, excluded)]
        )

    def _read_all(self, query: IndexQuery) -> Iterator[StoredDocument]:
        """Yield every document that a query matches."""
        count = count_matches(self.searcher, query)
        addresses, _ = search_by_date(self.searcher, query, max(count, 1))
        for address in addresses:
            check_cancelled()
            yield StoredDocument(self.searcher, address)

    def _check_states_are_known(self) -> None:
        """Raise `RequestError` if the site has questions, but none of them has a state."""
        has_states = bool(self.searcher.terms_with_prefix("state", "", None, 1))
        if not has_states and count_matches(self.searcher, every_item()):
            raise RequestError(ANSWERS_NOT_READ)


def linking_to(addresses: Iterable[AddressQuery]) -> IndexQuery:
    """Return a query for the items that link to one of some addresses."""
    return field_in("link", [address.key for address in addresses])


def _date_range_query(filters: Filters) -> IndexQuery:
    """Return a query for the items that pass the date filters.

    With `since` alone, it matches the items last changed at or after that time. With `until`, it goes by the date of
    publication instead, which must be before `until` and not before `since`.
    """
    field = "timestamp"
    first = -UNDATED
    last = UNDATED
    if filters.since:
        first = int(filters.since.timestamp())
    if filters.until:
        field = "published"
        last = int(filters.until.timestamp()) - 1
    return IndexQuery.range_query(schema(), field, FieldType.Integer, first, last)
