"""The retriever for an indexed site, which finds candidates and whole items in one snapshot of the index."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.candidates import IndexCandidates
from sitehub_core.index.tantivy.documents import StoredDocument
from sitehub_core.index.tantivy.queries import Clauses, count_matches, search_by_date, unscored, with_clauses
from sitehub_core.index.tantivy.schema import (
    UNDATED,
    digest,
    every_item,
    every_item_and_part,
    field_in,
    field_is,
    schema,
)
from sitehub_core.index.tantivy.terms import IndexLexicon, term_frequencies, with_site_variants
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import Filters, Search
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_core.search.typos import Lexicon
from sitehub_core.text.folding import fold

_MAX_SUGGESTED_TAGS = 15
"""How many of the site's tags are suggested when a search filters by a tag that the site does not have."""
_MAX_OVERVIEW_TAGS = 10
_MAX_BUCKETS_READ_SEPARATELY = 8
"""The most buckets (groups of ids) that `stamps` looks up one by one. For more, it reads the whole index at once."""
_NO_FILTERS = Filters()


@dataclass(frozen=True, slots=True)
class IndexRetriever:
    """Finds a search's candidates, and whole items, in one snapshot of a site's index."""

    searcher: Searcher
    items: int
    items_and_parts: int
    """The number of searchable documents: one for each item, and one for each section that is searched separately."""
    hidden: Collection[str]
    """The id digests of items that are still in the index, but must not be served."""

    def candidates(self, search: Search) -> IndexCandidates:
        """Return the candidate items for a search by words."""
        return IndexCandidates(
            self.searcher,
            search,
            self._filter_clauses(search.filters),
            items_and_parts=self.items_and_parts,
            has_parts=self.items_and_parts > self.items,
        )

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[StoredDocument], int]:
        """Return one page of the items that pass the filters, sorted by date, and the number that pass."""
        query = self._served_items(filters)
        addresses, count = search_by_date(self.searcher, query, limit, offset, oldest_first=oldest_first)
        return [StoredDocument(self.searcher, address) for address in addresses], count

    def addressed(self, keys: Sequence[str], search: Search) -> tuple[Sequence[Document], int]:
        """Search by URL: find the items that have the URL, followed by the items that link to it.

        `keys` are the URL's normalised forms. Return the requested page of those items, and their total number.
        """
        request = search.request
        end = request.offset + request.limit
        is_served = (Occur.Must, self._served_items(search.filters))
        is_at_url = field_in("address", keys)
        at_url_query = with_clauses(is_at_url, [is_served])
        linking_query = with_clauses(field_is("link", keys[0]), [is_served, (Occur.MustNot, is_at_url)])

        at_url, at_url_count = search_by_date(self.searcher, at_url_query, end)
        linking, linking_count = search_by_date(
            self.searcher, linking_query, end, oldest_first=request.oldest_first
        )
        page = (at_url + linking)[request.offset : end]
        documents = [StoredDocument(self.searcher, address).load_full_copy() for address in page]
        return documents, at_url_count + linking_count

    def tags_instead_of(self, tag: str) -> Sequence[str] | None:
        """Return tags to suggest when no item has `tag`: the site's commonest tags and categories.

        None if an item has it.
        """
        if self.searcher.doc_freq("filter", fold(tag)):
            return None
        return self._commonest_terms("filter", _MAX_SUGGESTED_TAGS)

    def commonest_tags(self) -> Sequence[str]:
        """Return the tags that the most items of the site have."""
        return self._commonest_terms("tag", _MAX_OVERVIEW_TAGS)

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """Return the site's vocabulary, for correcting typos. An index knows all its words, so `words` is unused."""
        return IndexLexicon(self.searcher, self._served_items())

    def stamps(self, buckets: Collection[str]) -> set[str]:
        """Return the stamps (`BUCKET/ID-HASH/VERSION-HASH`) of the indexed items in some buckets (groups of ids).

        If many buckets are asked for, the stamps of all items are returned, so the caller must filter them.
        """
        prefixes = [""]
        if len(buckets) <= _MAX_BUCKETS_READ_SEPARATELY:
            prefixes = [f"{bucket}/" for bucket in buckets]
        stamps: set[str] = set()
        for prefix in prefixes:
            # The query leaves out deleted items, whose terms the index keeps for a while.
            terms = self.searcher.terms_with_prefix("stamp", prefix, every_item_and_part())
            stamps.update(stamp for stamp, _ in terms)
        return stamps

    def holds(self, item_id: str, version: str | None = None) -> bool:
        """Return whether the index holds an item, in `version` if that is given, even if it is hidden from searches."""
        return count_matches(self.searcher, _item_query(item_id, version)) > 0

    def serves(self, item_id: str) -> bool:
        """Return whether the index holds an item and does not hide it."""
        return count_matches(self.searcher, self._served_item(item_id)) > 0

    def document(self, item_id: str, version: str | None = None) -> Document | None:
        """Return a whole item, unless it is hidden. With `version`, only if the index holds that version."""
        hits = self.searcher.search(self._served_item(item_id, version), limit=1).hits
        if not hits:
            return None
        _, address = hits[0]
        return StoredDocument(self.searcher, address).load_full_copy()

    def scorer(self, query: Query) -> Scorer:
        """Return a scorer for a query, using this site's term statistics and its ways of spelling the query's names."""
        query = with_site_variants(self.searcher, query)
        frequencies = term_frequencies(self.searcher, (query,))
        return Scorer(query, TermStatistics(self.items_and_parts, frequencies))

    def _filter_clauses(self, filters: Filters) -> Clauses:
        """Return query clauses that leave out hidden items, and items that fail a search's tag or date filters."""
        clauses: Clauses = []
        if self.hidden:
            clauses.append((Occur.MustNot, field_in("item", self.hidden)))
        if filters.tag:
            clauses.append((Occur.Must, unscored(field_is("filter", fold(filters.tag)))))
        if filters.since or filters.until:
            clauses.append((Occur.Must, unscored(_date_range_query(filters))))
        return clauses

    def _served_items(self, filters: Filters = _NO_FILTERS) -> IndexQuery:
        """Return a query for the items that are not hidden, and that pass the filters."""
        return with_clauses(every_item(), self._filter_clauses(filters))

    def _served_item(self, item_id: str, version: str | None = None) -> IndexQuery:
        """Return a query for one item, unless it is hidden. With `version`, it matches only that version."""
        return with_clauses(_item_query(item_id, version), [(Occur.Must, self._served_items())])

    def _commonest_terms(self, field: str, count: int) -> list[str]:
        terms = self.searcher.terms_with_prefix(field, "", self._served_items(), count)
        return [term for term, _ in terms]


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


def _item_query(item_id: str, version: str | None) -> IndexQuery:
    """Return a query for all the tantivy documents of an item.

    With `version`, it matches only the item's main document, and only if that version is the one in the index.
    """
    key = digest(item_id)
    query = field_is("item", key)
    if version is None:
        return query
    stamp = IndexQuery.regex_query(schema(), "stamp", f"[^/]*/{key}/{digest(version)}")
    return with_clauses(query, [(Occur.Must, stamp)])
