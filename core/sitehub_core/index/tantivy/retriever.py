"""The retriever for an indexed site, which finds candidates and whole items in one snapshot of the index."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pydantic_core import from_json
from tantivy import Occur, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.candidates import IndexCandidates
from sitehub_core.index.tantivy.documents import StoredDocument
from sitehub_core.index.tantivy.queries import count_matches, search_by_date, subject_query, with_clauses
from sitehub_core.index.tantivy.schema import (
    WHOLE,
    every_item_and_part,
    field_in,
    field_is,
    schema,
    without_role,
)
from sitehub_core.index.tantivy.selection import Selector, linking_to
from sitehub_core.index.tantivy.terms import (
    IndexLexicon,
    term_frequencies,
    with_site_variants,
    word_frequencies,
)
from sitehub_core.model.limits import MAX_USES_PER_ADDRESS
from sitehub_core.search.contents import ContentsEntry
from sitehub_core.search.counts import Tally, commonest_tags
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query
from sitehub_core.search.retriever import Addressed, AddressQuery, Filters, Search
from sitehub_core.search.scoring import Scorer, TermStatistics
from sitehub_core.search.subjects import headline_key
from sitehub_core.search.typos import Lexicon
from sitehub_core.text.addresses import address_key
from sitehub_core.text.folding import fold
from sitehub_core.text.hashing import digest

_MAX_SUGGESTED_TAGS = 15
"""How many of the site's tags are suggested when a search filters by a tag that the site does not have."""
_MAX_OVERVIEW_TAGS = 10
_TAG_SPELLINGS_READ = 50
_MAX_BUCKETS_READ_SEPARATELY = 8
"""The most buckets (groups of ids) that `stamps` looks up one by one. For more, it reads the whole index at once."""
_NEIGHBOURS_PER_WINDOW = 8


class IndexRetriever:
    """Finds a search's candidates, and whole items, in one snapshot of a site's index."""

    def __init__(self, searcher: Searcher, items: int, items_and_parts: int, hidden: Collection[str]) -> None:
        """`hidden` has the id digests of items that are still in the index, but must not be served."""
        self.searcher = searcher
        self.items_and_parts = items_and_parts
        """The number of searchable documents: one for each item, and one for each section that is searched alone."""
        self._select = Selector(searcher, hidden, has_parts=items_and_parts > items)

    def candidates(self, search: Search) -> IndexCandidates:
        """Return the candidate items for a search by words."""
        return IndexCandidates(self._select, search, self.items_and_parts)

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[StoredDocument], int]:
        """Return one page of the items that pass the filters, sorted by date, and the number that pass."""
        query = self._select.served(filters)
        addresses, count = search_by_date(self.searcher, query, limit, offset, oldest_first=oldest_first)
        return [StoredDocument(self.searcher, address) for address in addresses], count

    def addressed(self, search: Search) -> Addressed:
        """Return one page of the items that are at a search's URLs, followed by the items that link to them."""
        request = search.request
        end = request.offset + request.limit
        at_query, linking_query = self._address_queries(search.addresses, self._select.served(search.filters))
        at, at_count = search_by_date(self.searcher, at_query, end)
        linking, linking_count = search_by_date(
            self.searcher, linking_query, end, oldest_first=request.oldest_first
        )

        page = (at + linking)[request.offset : end]
        documents = [StoredDocument(self.searcher, address).load_full_copy() for address in page]
        at_on_page = len(at[request.offset :])
        return Addressed(documents[:at_on_page], documents[at_on_page:], at_count + linking_count)

    def address_uses(self, search: Search) -> dict[str, list[str]]:
        """Return the ids of the items at each URL of a search, and of the newest that link to it, by the typed URL."""
        served = self._select.served(search.filters)
        uses: dict[str, list[str]] = {}
        for address in filter(self._is_known, search.addresses):
            found = []
            for query in self._address_queries([address], served):
                found += search_by_date(self.searcher, query, MAX_USES_PER_ADDRESS)[0]
            ids = [StoredDocument(self.searcher, each).item_id for each in found[:MAX_USES_PER_ADDRESS]]
            if ids:
                uses[address.typed] = ids
        return uses

    def address_keys(self) -> Iterator[str]:
        """Yield the `address_key` of each item that has an address."""
        for key, count in self.searcher.terms_with_prefix("address", "", self._select.served()):
            is_exact_key = "\t" in key
            if not is_exact_key:
                yield from [key] * count

    def tally(self, search: Search) -> Tally:
        """Count the items that match a search, by tag or by month. A site with no tags is counted by category."""
        field = "month"
        if search.request.count_by == "tag":
            field = "tag" if self._commonest_terms("tag", 1) else "category"
        query = self._select.matching(search)
        by_value = dict(self.searcher.terms_with_prefix(field, "", query))
        return Tally(count_matches(self.searcher, query), by_value)

    def neighbours(
        self, search: Search, subjects: Sequence[Mapping[str, float]]
    ) -> Iterator[Sequence[StoredDocument]]:
        """Yield batches of the items that match a search and have some subject's words, the most promising first."""
        clauses = self._select.filter_clauses(search.filters)
        clauses.append(without_role(WHOLE))
        context = search.request.context
        if context.like_id:  # Neither the item itself is related, nor a compilation's copies of its entries.
            entry_links = [address_key(subject.link) for subject in context.subjects if subject.link]
            clauses.append((Occur.MustNot, field_is("item", digest(context.like_id))))
            clauses.append((Occur.MustNot, field_in("reprint", entry_links)))
        if search.request.keyword:
            clauses.append((Occur.Must, self._select.matching_keyword(search)))
        nearest_subject = IndexQuery.disjunction_max_query([subject_query(weights) for weights in subjects])
        query = with_clauses(nearest_subject, clauses)

        offset = 0
        while True:
            hits = self.searcher.search(query, _NEIGHBOURS_PER_WINDOW, count=False, offset=offset).hits
            yield [StoredDocument(self.searcher, address) for _, address in hits]
            if len(hits) < _NEIGHBOURS_PER_WINDOW:
                return
            offset += len(hits)

    def statistics(self, words: Iterable[str]) -> TermStatistics:
        """Return how common some tokenised words are in the site's items, and in their titles and headings."""
        frequencies = {}
        for word in words:
            frequencies[word], headlines = word_frequencies(self.searcher, word)
            if headlines:
                frequencies[headline_key(word)] = headlines
        return TermStatistics(self.items_and_parts, frequencies)

    def contents(self) -> Sequence[ContentsEntry]:
        """Return an entry for each item that is served, in any order."""
        listings = self.searcher.terms_with_prefix("listing", "", self._select.served())
        return [ContentsEntry(*from_json(listing)) for listing, _ in listings]

    def tags_instead_of(self, tag: str) -> Sequence[str] | None:
        """Return tags to suggest when no item has `tag`: the site's commonest tags and categories.

        None if an item has it.
        """
        if self.searcher.doc_freq("filter", fold(tag)):
            return None
        return self._commonest_terms("filter", _MAX_SUGGESTED_TAGS)

    def commonest_tags(self) -> Sequence[str]:
        """Return the tags that the most items of the site have."""
        counts = dict(self.searcher.terms_with_prefix("tag", "", self._select.served(), _TAG_SPELLINGS_READ))
        return list(commonest_tags(counts, _MAX_OVERVIEW_TAGS))

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        """Return the site's vocabulary, for correcting typos. An index knows all its words, so `words` is unused."""
        return IndexLexicon(self.searcher, self._select.served())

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

    def _address_queries(
        self, addresses: Sequence[AddressQuery], served: IndexQuery
    ) -> tuple[IndexQuery, IndexQuery]:
        """Return a query for the served items at some addresses, and one for the others that link to them."""
        is_at = self._select.at(addresses)
        is_served = (Occur.Must, served)
        linking = with_clauses(linking_to(addresses), [is_served, (Occur.MustNot, is_at)])
        return with_clauses(is_at, [is_served]), linking

    def _is_known(self, address: AddressQuery) -> bool:
        """Quickly test whether some item may be at an address or link to it."""
        if self.searcher.doc_freq("link", address.key):
            return True
        return any(self.searcher.doc_freq("address", key) for key in address.keys)

    def _served_item(self, item_id: str, version: str | None = None) -> IndexQuery:
        """Return a query for one item, unless it is hidden. With `version`, it matches only that version."""
        return with_clauses(_item_query(item_id, version), [(Occur.Must, self._select.served())])

    def _commonest_terms(self, field: str, count: int) -> list[str]:
        terms = self.searcher.terms_with_prefix(field, "", self._select.served(), count)
        return [term for term, _ in terms]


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
