"""The retriever over one state of an index."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tantivy import DocAddress, FieldType, Index, Occur, Order, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.documents import (
    PART,
    UNDATED,
    WHOLE,
    StoredDocument,
    any_of,
    digest,
    every_item,
    every_searched,
    exactly,
    other_than,
    schema,
)
from sitehub_core.index.tantivy.queries import (
    Clauses,
    IndexQueries,
    favouring,
    frequencies,
    holding,
    index_queries,
    may_be_boilerplate,
    narrowed,
    other_spellings,
    unscored,
)
from sitehub_core.model.errors import DamagedIndexError
from sitehub_core.search.document import Document
from sitehub_core.search.query import Query, respelled
from sitehub_core.search.retriever import Filters, PageSoFar, Search, Window
from sitehub_core.search.scoring import Scorer, Statistics
from sitehub_core.search.typos import Lexicon
from sitehub_core.text.folding import fold
from sitehub_core.text.tokens import pairs

_TAGS_SUGGESTED = 15
_TAGS_LISTED = 10
_BUCKETS_LISTED_APART = 8
_LEAST_WINDOW, _WINDOW, _WINDOW_OF_PHRASES = 5, 24, 60
_FOR_EACH_WORD, _FOR_EACH_OTHER_WORDING = 3, 1
_MOST_CANDIDATES = 1200

_Hits = list[tuple[Any, DocAddress]]


@contextmanager
def reporting_damage(*errors: type[Exception]) -> Iterator[None]:
    """tantivy may meet bad data with a Rust panic, which is not an `Exception` and would end the server."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, errors) or type(error).__name__ == "PanicException":
            raise DamagedIndexError("it cannot be read") from error
        raise


class Snapshot:
    """An index as it was at one commit. Later writes do not change it."""

    def __init__(self, index: Index, folder: Path | None) -> None:
        with reporting_damage(ValueError, OSError):
            index.reload()
            self._searcher = index.searcher()
            self._sizes = (
                {str(file): file.stat().st_size for file in folder.glob("[0-9a-f]*")} if folder else {}
            )
            self.items = _count(self._searcher, every_item())
            self._searched = _count(self._searcher, every_searched())

    @contextmanager
    def reading(self, hidden: Collection[str] = ()) -> Iterator["IndexRetriever"]:
        """A retriever that leaves out the `hidden` keys. Its documents can be read only inside the block."""
        # The files are memory-mapped: a deleted one stays readable, but a truncated one would kill the process.
        for path, size in self._sizes.items():
            try:
                if os.stat(path).st_size < size:
                    raise DamagedIndexError("one of its files was truncated")
            except OSError:
                continue
        with reporting_damage(ValueError, OSError, zlib.error):
            yield IndexRetriever(self._searcher, self.items, self._searched, hidden)


@dataclass(frozen=True, slots=True)
class IndexRetriever:
    """Finds candidates, and whole items, in a snapshot."""

    searcher: Searcher
    items: int
    searched: int
    """How many items and parts the index holds."""
    hidden: Collection[str]

    def candidates(self, search: Search) -> "_IndexCandidates":
        return _IndexCandidates(self, search)

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[StoredDocument], int]:
        found = _dated(self.searcher, self._items(filters), limit, offset, oldest_first)
        return [StoredDocument(self.searcher, address) for _, address in found.hits], found.count

    def addressed(self, keys: Sequence[str], search: Search) -> tuple[Sequence[Document], int]:
        request, at_it = search.request, any_of("address", keys)
        end, items = request.offset + request.limit, self._items(search.filters)
        own = _dated(self.searcher, narrowed(at_it, [(Occur.Must, items)]), end)
        linking = narrowed(exactly("link", keys[0]), [(Occur.Must, items), (Occur.MustNot, at_it)])
        others = _dated(self.searcher, linking, end, 0, request.oldest_first)
        hits = (own.hits + others.hits)[request.offset : end]
        return [
            StoredDocument(self.searcher, address).whole() for _, address in hits
        ], own.count + others.count

    def tags_instead_of(self, tag: str) -> Sequence[str] | None:
        if self.searcher.doc_freq("filter", fold(tag)):
            return None
        return self._commonest("filter", _TAGS_SUGGESTED)

    def commonest_tags(self) -> Sequence[str]:
        return self._commonest("tag", _TAGS_LISTED)

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        return _IndexLexicon(self.searcher, self._items(Filters()))

    def stamps(self, buckets: Collection[str]) -> set[str]:
        prefixes = [f"{bucket}/" for bucket in buckets] if len(buckets) <= _BUCKETS_LISTED_APART else [""]
        alive = every_searched()
        return {
            term for each in prefixes for term, _ in self.searcher.terms_with_prefix("stamp", each, alive)
        }

    def holds(self, item_id: str, version: str | None = None) -> bool:
        """Return whether the index holds an item, in this version if one is given. Hidden items count too."""
        return bool(_count(self.searcher, _item_query(item_id, version)))

    def document(self, item_id: str, version: str | None = None) -> Document | None:
        """Return a whole item, unless it is hidden. With `version`, only if the index holds that version."""
        query = narrowed(_item_query(item_id, version), [(Occur.Must, self._items(Filters()))])
        hits = self.searcher.search(query, 1).hits
        return StoredDocument(self.searcher, hits[0][1]).whole() if hits else None

    def scorer(self, query: Query) -> Scorer:
        query = self.respelled(query)
        return Scorer(query, Statistics(self.searched, frequencies(self.searcher, (query,))))

    def respelled(self, query: Query) -> Query:
        spellings = other_spellings(self.searcher, query)
        return respelled(query, spellings) if spellings else query

    def clauses(self, filters: Filters) -> Clauses:
        required = [exactly("filter", fold(filters.tag))] if filters.tag else []
        if filters.since or filters.until:
            first = int(filters.since.timestamp()) if filters.since else -UNDATED
            last = int(filters.until.timestamp()) - 1 if filters.until else UNDATED
            field = "published" if filters.until else "timestamp"
            required.append(IndexQuery.range_query(schema(), field, FieldType.Integer, first, last))
        clauses: Clauses = [(Occur.MustNot, any_of("item", self.hidden))] if self.hidden else []
        return clauses + [(Occur.Must, unscored(query)) for query in required]

    def _items(self, filters: Filters) -> IndexQuery:
        return narrowed(every_item(), self.clauses(filters))

    def _commonest(self, field: str, count: int) -> list[str]:
        return [term for term, _ in self.searcher.terms_with_prefix(field, "", self._items(Filters()), count)]


@dataclass(frozen=True, slots=True)
class _IndexLexicon:
    searcher: Searcher
    served: IndexQuery
    """The index keeps the terms of deleted items for a while, so only a search tells what is there."""

    def may_hold(self, needle: str) -> bool:
        count = self.searcher.doc_freq
        return all(count("pairs", token) or count("common_pairs", token) for token in pairs(needle))

    def holders(self, needle: str) -> int:
        return _count(self.searcher, self._holding(needle)) if self.may_hold(needle) else 0

    def is_in_a_title(self, needle: str) -> bool:
        return all(self.searcher.doc_freq("title", token) for token in pairs(needle))

    def words(self, prefix: str) -> Sequence[str]:
        return [term for term, _ in self.searcher.terms_with_prefix("pairs", prefix)]

    def examples(self, needle: str) -> Iterator[str]:
        for _, address in self.searcher.search(self._holding(needle), 2).hits:
            document = StoredDocument(self.searcher, address)
            shown, at = document.readable, document.searchable.body.find(needle)
            yield from (shown.card["title"], *shown.card.get("tags", ()))
            if at >= 0:
                yield shown.passages[shown.line_at(at)]

    def _holding(self, needle: str) -> IndexQuery:
        return narrowed(holding(needle), [(Occur.Must, unscored(self.served))])


class _IndexCandidates:
    def __init__(self, retriever: IndexRetriever, search: Search) -> None:
        self._searcher, self._request = retriever.searcher, search.request
        self.wordings = tuple(map(retriever.respelled, search.wordings))
        query = self.wordings[0]
        self._seen: dict[tuple[int, int], str] = {}  # The item's id for each address fetched.
        self._complete = 0  # How many documents hold all of some wording.

        has_parts = retriever.searched > retriever.items
        # Checking phrases corrects a count of items, and a list by date has room for no second pass.
        self._by_part = has_parts and not query.phrases and not self._request.by_date
        queries = index_queries(self.wordings).narrowed(retriever.clauses(search.filters))
        self._of_items = queries.narrowed([other_than(PART)]) if has_parts else queries
        self._first = queries.narrowed([other_than(WHOLE)]) if self._by_part else self._of_items

        counts = frequencies(self._searcher, self.wordings)
        unknown = [
            [w for w in wording.required if not counts[w.key] and not may_be_boilerplate(self._searcher, w)]
            for wording in self.wordings
        ]
        self.unknown_words: Sequence[str] = [word.text for word in unknown[0]]
        self._may_be_complete = not all(unknown)
        telling = [word for word in query.telling if word not in unknown[0] or word.splits]
        self._may_be_partial = bool(telling) and (len(query.required) > 1 or query.required[0].splits)
        self.statistics = Statistics(retriever.searched, counts)

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        yield from self._windows(page, self._first, loosely=self._may_be_partial)
        if (
            self._by_part and self._may_be_complete
        ):  # Last come the items that have the words in different parts.
            for window in self._windows(page, self._of_items, loosely=False):
                yield window._replace(is_in_passing=True)

    def count(self) -> int:
        if self._by_part and self._may_be_complete:
            return _count(self._searcher, self._of_items.complete)
        return self._complete

    def _windows(self, page: PageSoFar, queries: IndexQueries, *, loosely: bool) -> Iterator[Window]:
        request, query = self._request, self.wordings[0]
        size = _WINDOW_OF_PHRASES if query.phrases else self._first_window()
        complete, others = (
            _Cursor(self._ranked, request.offset),
            _Cursor(self._loosely_ranked, request.offset),
        )
        for _ in range(0, _MOST_CANDIDATES, _WINDOW):
            # An item on the page takes up no more candidates, however many parts it has.
            placed = page.item_ids if self._by_part else ()
            rest = (
                queries.narrowed([(Occur.MustNot, any_of("item", map(digest, placed)))])
                if placed
                else queries
            )
            for cursor in (complete, others) if placed else ():
                cursor.keep_only(lambda at: self._seen[at.segment_ord, at.doc] not in page.item_ids)
            whole = complete.take(rest.complete, size) if self._may_be_complete else []
            room, loose = size - len(whole), _Hits()
            if room and loosely and not (request.by_date and self._complete):
                loose = others.take(favouring(rest.incomplete, query.subject, page.worths), room)
            yield Window(self._unseen(whole), self._unseen(loose))
            # Loose matches only get worse, so once most of a window is padding, the next is not worth a look.
            if len(loose) < room or (loose and page.was_padded):
                return
            size = max(size, _WINDOW)

    def _first_window(self) -> int:
        """The more words there are, the less the index's order foretells the scorer's."""
        keyword, *others = self.wordings
        words = sum(len(word.key) > 1 for word in keyword.subject)
        size = max(_LEAST_WINDOW, _FOR_EACH_WORD * words) + _FOR_EACH_OTHER_WORDING * len(others)
        return min(size, _WINDOW)

    def _ranked(self, query: IndexQuery, limit: int, offset: int) -> _Hits:
        if self._request.by_date:
            found = _dated(self._searcher, query, limit, offset, self._request.oldest_first)
        else:
            found = _best(self._searcher, query, limit, offset)
        self._complete = max(self._complete, found.count)
        return list(found.hits)

    def _loosely_ranked(self, query: IndexQuery, limit: int, offset: int) -> _Hits:
        return self._searcher.search(query, limit, False, offset=offset).hits

    def _unseen(self, hits: _Hits) -> list[StoredDocument]:
        documents = []
        for _, address in hits:
            key = (address.segment_ord, address.doc)
            if key not in self._seen:
                documents.append(StoredDocument(self._searcher, address))
                self._seen[key] = documents[-1].item_id
        return documents


class _Cursor:
    """A query's hits, a window at a time. A late page takes one search, and not one for each window before it."""

    def __init__(self, search: Callable[[IndexQuery, int, int], _Hits], ahead: int) -> None:
        self._search, self._ahead = search, ahead
        self._taken, self._waiting = _Hits(), _Hits()

    def take(self, query: IndexQuery, count: int) -> _Hits:
        if len(self._waiting) < count:
            self._waiting = self._search(query, count + self._ahead, len(self._taken))
        hits, self._waiting = self._waiting[:count], self._waiting[count:]
        self._taken += hits
        return hits

    def keep_only(self, still_matches: Callable[[DocAddress], bool]) -> None:
        """For when the query is about to be narrowed."""
        self._taken, self._waiting = [hit for hit in self._taken if still_matches(hit[1])], []


def _dated(
    searcher: Searcher, query: IndexQuery, limit: int, offset: int = 0, oldest_first: bool = False
) -> Any:
    field, order = ("published", Order.Asc) if oldest_first else ("timestamp", Order.Desc)
    return searcher.search(query, limit, True, field, offset, order)


def _best(searcher: Searcher, query: IndexQuery, limit: int, offset: int = 0) -> Any:
    # Weighing visits every match, which counting does anyway.
    return searcher.search(query, limit, offset=offset, weight_by_field="prior")


def _count(searcher: Searcher, query: IndexQuery) -> int:
    return int(_dated(searcher, query, 1).count)  # In order of date, nothing is scored.


def _item_query(item_id: str, version: str | None) -> IndexQuery:
    key = digest(item_id)
    query = exactly("item", key)
    if version is None:
        return query
    stamp = IndexQuery.regex_query(schema(), "stamp", f"[^/]*/{key}/{digest(version)}")
    return narrowed(query, [(Occur.Must, stamp)])
