"""Turn a parsed keyword into tantivy queries. They only gather candidates, which `search.scoring` then ranks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from tantivy import DocAddress, Occur, Order, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.schema import field_is, schema
from sitehub_core.search.query import Query
from sitehub_core.search.words import Word
from sitehub_core.text.tokens import index_terms, is_cjk_run

Clauses = list[tuple[Occur, IndexQuery]]

_FIELD_BOOSTS = {"title": 2.5, "opening": 1.0, "headings": 0.5}
"""The extra weight of a match in each of these fields, added to the weight of 1 for a match anywhere in the text."""
_HEADING_SCORE_PER_WORD = 5.0
_MIN_WEIGHT_FOR_FIELD_BOOSTS = 0.2
"""A term that weighs less than this gets no extra weight for being in a title, an opening or a heading."""


# The next three functions are cached, so that all sites can use the same queries.


@lru_cache(maxsize=32)
def containing_any_wording(wordings: tuple[Query, ...]) -> IndexQuery:
    """Return a query for the whole matches: the documents with every required word of some wording. It scores none."""
    return unscored(any_of(_all_of(map(containing_word, wording.required)) for wording in wordings))


@lru_cache(maxsize=32)
def scoring_clauses(wordings: tuple[Query, ...]) -> Clauses:
    """Return the clauses that put the most promising whole matches first. The first wording is the keyword."""
    return [(Occur.Should, _bm25_query(wordings)), (Occur.Should, _in_headings(wordings[0]))]


@lru_cache(maxsize=32)
def containing_any_term(keyword: Query) -> IndexQuery:
    """Return a query for the documents with a keyword's quoted phrases and any of its terms, scored by BM25."""
    has_phrases = [(Occur.Must, unscored(containing_word(word))) for word in keyword.subject if word.quoted]
    return with_clauses(_bm25_query([keyword]), has_phrases)


def subject_query(weights: Mapping[str, float]) -> IndexQuery:
    """Return a query that scores documents by the tokenised words of a subject, given with their weights."""
    queries = []
    for word, weight in weights.items():
        terms = index_terms(word)
        for index_term in terms:
            for field in ("pairs", "title"):
                query = IndexQuery.term_query(schema(), field, index_term, "freq")
                queries.append(IndexQuery.boost_query(query, weight**0.5 / len(terms)))
    return any_of(queries)


def word_bonuses(words: Sequence[Word], weights: Mapping[str, float]) -> Clauses:
    """Return clauses that add a fixed bonus, taken from `weights`, for each of `words` that an item contains.

    The bonus ignores the item's length. By BM25 alone, a word in a long text counts for almost nothing.
    """
    clauses = []
    for word in words:
        bonus = IndexQuery.const_score_query(containing_word(word), weights[word.key])
        clauses.append((Occur.Should, bonus))
    return clauses


def unscored(query: IndexQuery) -> IndexQuery:
    """Return a query that matches the same documents, but adds nothing to their scores."""
    return IndexQuery.const_score_query(query, 0.0)


def with_clauses(query: IndexQuery, clauses: Clauses) -> IndexQuery:
    """Return a boolean query that requires `query` and has the given clauses besides."""
    if not clauses:
        return query
    return IndexQuery.boolean_query([(Occur.Must, query), *clauses])


def containing(needle: str) -> IndexQuery:
    """Return a query for the documents that contain a tokenised word or phrase.

    Boilerplate (text that many items repeat, such as a footer) is searched too.
    """
    # A CJK run may be the end of a longer run in the item, so only its own pairs are sure to be neighbours.
    phrases: list[list[str]] = []
    for is_cjk, tokens in groupby(needle.split(), is_cjk_run):
        if is_cjk:
            phrases.extend(map(index_terms, tokens))
        else:
            phrases.append(list(tokens))

    queries = []
    for terms in phrases:
        in_own_text = _phrase_query(field_for(terms[0]), terms)
        in_boilerplate = _phrase_query("common_pairs", terms)
        queries.append(any_of([in_own_text, in_boilerplate]))
    return _all_of(queries)


def is_found_exactly(needle: str) -> bool:
    """Return whether `containing` matches only the documents that have a needle's tokens side by side."""
    tokens = needle.split()
    return len(tokens) == 1 or not any(map(is_cjk_run, tokens))


def field_for(index_term: str) -> str:
    """Return the name of the field that holds an index term: single CJK characters have a field of their own."""
    return "characters" if len(index_term) == 1 else "pairs"


def search_by_date(
    searcher: Searcher, query: IndexQuery, limit: int, offset: int = 0, *, oldest_first: bool = False
) -> tuple[list[DocAddress], int]:
    """Return one page of a query's matches, and the total number of matches.

    The most recently changed come first. With `oldest_first`, the earliest published come first.
    """
    if oldest_first:
        found = searcher.search(query, limit, order_by_field="published", offset=offset, order=Order.Asc)
    else:
        found = searcher.search(query, limit, order_by_field="timestamp", offset=offset, order=Order.Desc)
    return _addresses_and_count(found)


def search_unordered(searcher: Searcher, query: IndexQuery, limit: int) -> tuple[list[DocAddress], int]:
    """Return some matches of a query that scores none, and the total number of matches."""
    return _addresses_and_count(searcher.search(query, limit))


def search_by_score(searcher: Searcher, query: IndexQuery, limit: int, offset: int) -> list[DocAddress]:
    """Return one page of a query's matches, best first.

    Each score is weighted by the document's `prior` field, a query-independent boost.
    """
    found = searcher.search(query, limit, count=False, offset=offset, weight_by_field="prior")
    return [address for _, address in found.hits]


def item_digests(searcher: Searcher, query: IndexQuery) -> list[str]:
    """Return the id digest of each item that has a document which matches a query."""
    return [item for item, _ in searcher.terms_with_prefix("item", "", unscored(query))]


def count_matches(searcher: Searcher, query: IndexQuery) -> int:
    """Count the documents that match a query."""
    _, count = search_by_date(searcher, query, limit=1)  # In order of date, nothing is scored.
    return count


def _addresses_and_count(found: Any) -> tuple[list[DocAddress], int]:
    """Unpack a tantivy search result, whose type stub lacks `count`."""
    return [address for _, address in found.hits], found.count


def _all_of(queries: Iterable[IndexQuery]) -> IndexQuery:
    return _combine(Occur.Must, list(queries))


def any_of(queries: Iterable[IndexQuery]) -> IndexQuery:
    """Return a query for the documents that match any of some queries."""
    return _combine(Occur.Should, list(queries))


def _combine(occur: Occur, queries: Sequence[IndexQuery]) -> IndexQuery:
    if len(queries) == 1:
        return queries[0]
    return IndexQuery.boolean_query([(occur, query) for query in queries])


@lru_cache(maxsize=128)
def containing_word(word: Word) -> IndexQuery:
    """Return a query for the documents that contain a word in any of its spellings."""
    return any_of(map(containing, word.needles))


def _phrase_query(field: str, terms: Sequence[str]) -> IndexQuery:
    if len(terms) == 1:
        return field_is(field, terms[0])
    return IndexQuery.phrase_query(schema(), field, list(terms))


def _in_headings(keyword: Query) -> IndexQuery:
    """Return a query that gives a fixed score to the documents whose headings have every word of a keyword.

    By BM25 alone, one heading of a long page counts for almost nothing.
    """
    terms = []
    for word in keyword.required:
        terms += index_terms(word.key)
    has_all_terms = _all_of(field_is("headings", term) for term in terms)
    return IndexQuery.const_score_query(has_all_terms, _HEADING_SCORE_PER_WORD * len(keyword.required))


def _bm25_query(wordings: Sequence[Query]) -> IndexQuery:
    """Return a query that scores documents by BM25, with extra weight for terms in the title, opening or headings."""
    terms = []
    for wording in wordings:
        terms += [term for term in wording.terms if term.finds_candidates and term.key not in wording.implied]

    weights: dict[str, float] = defaultdict(float)
    for term in terms:
        for needle in term.needles:
            needle_terms = index_terms(needle)
            for index_term in needle_terms:
                # Squared, so that light terms alone do not fill a window of candidates.
                weights[index_term] += term.weight**2 / len(needle_terms)

    queries = []
    for index_term, weight in weights.items():
        boosts = {field_for(index_term): 1.0}
        if weight >= _MIN_WEIGHT_FOR_FIELD_BOOSTS:
            boosts |= _FIELD_BOOSTS
        for field, boost in boosts.items():
            query = IndexQuery.term_query(schema(), field, index_term, "freq")
            queries.append(IndexQuery.boost_query(query, weight * boost))
    return any_of(queries)
