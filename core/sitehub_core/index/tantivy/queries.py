"""A parsed keyword as tantivy queries. They only gather candidates; `search.scoring` has the last word."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from tantivy import Occur, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.documents import exactly, schema
from sitehub_core.search.query import Query, Spellings, Term, Word, full_names
from sitehub_core.text.tokens import is_run, pairs

Clauses = list[tuple[Occur, IndexQuery]]

_FIELD_WEIGHTS = {"title": 2.5, "opening": 1.0, "headings": 0.5}
_LEAST_WEIGHT_IN_TITLES = 0.2
_MOST_SPELLINGS = 6


@dataclass(frozen=True, slots=True)
class IndexQueries:
    """The tantivy queries that gather one keyword's candidates."""

    complete: IndexQuery
    """Items that hold all of some wording, the likeliest first."""
    incomplete: IndexQuery
    """The other items that hold a word of the keyword."""

    def narrowed(self, clauses: Clauses) -> "IndexQueries":
        return IndexQueries(narrowed(self.complete, clauses), narrowed(self.incomplete, clauses))


@lru_cache(maxsize=32)
def index_queries(wordings: tuple[Query, ...]) -> IndexQueries:
    """Made once for all the sites of a process."""
    query = wordings[0]
    whole = _any_of(all_of(map(_holding, wording.required)) for wording in wordings)
    terms = [term for wording in wordings for term in wording.terms if term.key not in wording.implied]
    bm25 = _bm25([term for term in terms if term.gathers])
    # Every result must hold the quoted phrases, as far as the index can tell.
    quoted = [(Occur.Must, unscored(_holding(word))) for word in query.subject if word.quoted]
    return IndexQueries(
        narrowed(unscored(whole), [(Occur.Should, bm25)]),
        narrowed(bm25, [*quoted, (Occur.MustNot, whole)]),
    )


def favouring(query: IndexQuery, words: Sequence[Word], worths: Mapping[str, float]) -> IndexQuery:
    """Each word earns its worth just for being there: to BM25 alone, a long text hardly holds any."""
    return narrowed(
        query,
        [(Occur.Should, IndexQuery.const_score_query(_holding(word), worths[word.key])) for word in words],
    )


def all_of(queries: Iterable[IndexQuery]) -> IndexQuery:
    return _joined(Occur.Must, list(queries))


def unscored(query: IndexQuery) -> IndexQuery:
    return IndexQuery.const_score_query(query, 0.0)


def narrowed(query: IndexQuery, clauses: Clauses) -> IndexQuery:
    return IndexQuery.boolean_query([(Occur.Must, query), *clauses]) if clauses else query


def frequencies(searcher: Searcher, wordings: tuple[Query, ...]) -> dict[str, int]:
    """How many items hold each term, at most: as many as hold its rarest part."""
    counts: dict[str, int] = {}
    for key, tokens in _tokens(wordings):
        rarest = searcher.doc_freq(*tokens[0])
        for field, token in tokens[1:]:
            rarest = rarest and min(rarest, searcher.doc_freq(field, token))
        counts[key] = counts.get(key, 0) + rarest
    return counts


def other_spellings(searcher: Searcher, query: Query) -> Spellings:
    """The site's own ways of writing the keyword's names."""

    def longer_names(written: str) -> list[str]:
        terms = searcher.terms_with_prefix("spelling", written, None, _MOST_SPELLINGS)
        return [term[len(written) :] for term, _ in terms]

    found = [
        (word.key, needle)
        for word in query.subject
        if word.text.isascii() and word.text.isalnum() and len(word.text) > 3 and not word.quoted
        for needle in longer_names(word.key)
    ]
    for key, name in full_names(query):
        # Where the short form is the commoner, it is a word of its own: `graph` is not GraphQL.
        if (holders := searcher.doc_freq("pairs", name)) and holders > searcher.doc_freq("pairs", key):
            found.append((key, name))
    for first, second, joined in query.joinable:
        names = [name for name in longer_names(joined) if " " not in name]
        names += [joined] if searcher.doc_freq("pairs", joined) else []
        found += [(key, name) for key in (first, second, f"{first} {second}") for name in names]
    return tuple(found)


def may_be_boilerplate(searcher: Searcher, word: Word) -> bool:
    """Such text counts toward no frequency, and yet it is found."""

    def is_known(token: str) -> bool:
        return bool(searcher.doc_freq("common_pairs", token) or searcher.doc_freq(_field(token), token))

    return any(all(map(is_known, pairs(needle))) for needle in word.needles)


@lru_cache(maxsize=32)
def _tokens(wordings: tuple[Query, ...]) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each needle, its term's key, and its tokens with their fields."""
    needles = dict.fromkeys((term.key, n) for query in wordings for term in query.terms for n in term.needles)
    return [(key, [(_field(token), token) for token in pairs(needle)]) for key, needle in needles]


def _field(token: str) -> str:
    return "characters" if len(token) == 1 else "pairs"


def _joined(occur: Occur, queries: Sequence[IndexQuery]) -> IndexQuery:
    return (
        queries[0] if len(queries) == 1 else IndexQuery.boolean_query([(occur, query) for query in queries])
    )


def _any_of(queries: Iterable[IndexQuery]) -> IndexQuery:
    return _joined(Occur.Should, list(queries))


@lru_cache(maxsize=128)
def _holding(word: Word) -> IndexQuery:
    return _any_of(map(holding, word.needles))


def holding(needle: str) -> IndexQuery:
    # A run may be the end of a longer run in the item, so only its own pairs are sure to be neighbours.
    stretches: list[list[str]] = []
    for chinese, group in groupby(needle.split(), is_run):
        neighbours = list(group)
        stretches += map(pairs, neighbours) if chinese else [neighbours]
    return all_of(
        _any_of(_in_order(field, tokens) for field in (_field(tokens[0]), "common_pairs"))
        for tokens in stretches
    )


def _in_order(field: str, tokens: Sequence[str]) -> IndexQuery:
    return (
        exactly(field, tokens[0]) if len(tokens) == 1 else IndexQuery.phrase_query(schema(), field, [*tokens])
    )


def _bm25(terms: Sequence[Term]) -> IndexQuery:
    weights: dict[str, float] = defaultdict(float)
    for term in terms:
        for needle in term.needles:
            tokens = pairs(needle)
            for token in tokens:
                # Squared, so that light terms alone fill no window.
                weights[token] += term.weight**2 / len(tokens)
    return _any_of(
        IndexQuery.boost_query(IndexQuery.term_query(schema(), field, token, "freq"), weight * share)
        for token, weight in weights.items()
        for field, share in {
            _field(token): 1.0,
            **(_FIELD_WEIGHTS if weight >= _LEAST_WEIGHT_IN_TITLES else {}),
        }.items()
    )
