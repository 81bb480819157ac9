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
"""How many tags are suggested in place of a tag that the site lacks."""
_MAX_OVERVIEW_TAGS = 10
_MAX_BUCKETS_READ_SEPARATELY = 8
"""For more buckets than this, the stamps of the whole index are read in one pass."""
_NO_FILTERS = Filters()


@dataclass(frozen=True, slots=True)
class IndexRetriever:
    """Finds a search's candidates, and whole items, in one snapshot of a site's index."""

    searcher: Searcher
    items: int
    items_and_parts: int
    """The number of searchable documents: one for each item, and one for each part of an item."""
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
        """Return one page of the items at a URL and then the items that link to it, and the number of such items."""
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
        """Return the site's commonest tags and categories if no item has the given tag, or None if some item has it."""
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
        """Return the version stamps of the indexed items in the given buckets, and perhaps those in other buckets."""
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
        """Return whether the index holds an item, in this version if one is given. Hidden items count too."""
        return count_matches(self.searcher, _item_query(item_id, version)) > 0

    def document(self, item_id: str, version: str | None = None) -> Document | None:
        """Return a whole item, unless it is hidden. With `version`, only if the index holds that version."""
        query = with_clauses(_item_query(item_id, version), [(Occur.Must, self._served_items())])
        hits = self.searcher.search(query, limit=1).hits
        if not hits:
            return None
        _, address = hits[0]
        return StoredDocument(self.searcher, address).load_full_copy()

    def scorer(self, query: Query) -> Scorer:
        """Return a scorer for a query that uses this site's term statistics and its spellings of names."""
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

    def _commonest_terms(self, field: str, count: int) -> list[str]:
        terms = self.searcher.terms_with_prefix(field, "", self._served_items(), count)
        return [term for term, _ in terms]


def _date_range_query(filters: Filters) -> IndexQuery:
    """Return a query for the items changed from `since` on or, if there is an `until`, published between the two."""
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
    """Return a query for an item's documents or, with `version`, for its head if the index holds that version."""
    key = digest(item_id)
    query = field_is("item", key)
    if version is None:
        return query
    stamp = IndexQuery.regex_query(schema(), "stamp", f"[^/]*/{key}/{digest(version)}")
    return with_clauses(query, [(Occur.Must, stamp)])
