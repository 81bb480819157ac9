"""Look up words in an index's term dictionary: how common they are, and how the site spells them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tantivy import Occur, Searcher
from tantivy import Query as IndexQuery

from sitehub_core.index.tantivy.documents import StoredDocument
from sitehub_core.index.tantivy.queries import containing, count_matches, field_for, unscored, with_clauses
from sitehub_core.search.name_variants import MIN_NAME_CHARS, NameVariant, add_name_variants, guess_full_names
from sitehub_core.search.query import Query
from sitehub_core.search.words import Word
from sitehub_core.text.tokens import index_terms

_MAX_VARIANTS_PER_NAME = 6
_ITEMS_FOR_EXAMPLES = 2

_FieldTerms = list[tuple[str, str]]
"""A list of (field name, term) pairs to look up in the index."""


def term_frequencies(searcher: Searcher, wordings: tuple[Query, ...]) -> dict[str, int]:
    """Return, for each term of a search, an upper bound on the number of items that contain it, by `Term.key`.

    A term has one or more spellings (its `needles`), whose counts are added up. The index may store one spelling as
    several tokens, and then the count of the rarest token is used.
    """
    frequencies: dict[str, int] = {}
    for key, field_terms in _index_terms_of_needles(wordings):
        frequencies[key] = frequencies.get(key, 0) + _rarest_count(searcher, field_terms)
    return frequencies


def word_frequencies(searcher: Searcher, word: str) -> tuple[int, int]:
    """Return two upper bounds for a tokenised word: the items that contain it, and the headlines that do.

    An item's title and tags count as one headline, and its headings as another.
    """
    terms = index_terms(word)
    items = _rarest_count(searcher, [(field_for(term), term) for term in terms])
    if not items:
        return 0, 0
    titles = _rarest_count(searcher, [("title", term) for term in terms])
    headings = _rarest_count(searcher, [("headings", term) for term in terms])
    return items, titles + headings


def _rarest_count(searcher: Searcher, field_terms: _FieldTerms) -> int:
    """Return how many items have the rarest of some (field name, term) pairs."""
    counts = []
    for field, index_term in field_terms:
        count = searcher.doc_freq(field, index_term)
        if count == 0:
            return 0
        counts.append(count)
    return min(counts)


@lru_cache(maxsize=32)
def _index_terms_of_needles(wordings: tuple[Query, ...]) -> list[tuple[str, _FieldTerms]]:
    """Return what to look up in the index for each spelling (needle) of each term of a search.

    Each element is the `Term.key` of the term, and the (field name, token) pairs that the spelling is indexed as.
    """
    by_needle = {}
    for query in wordings:
        for term in query.terms:
            for needle in term.needles:
                field_terms = [(field_for(index_term), index_term) for index_term in index_terms(needle)]
                by_needle[term.key, needle] = (term.key, field_terms)
    return list(by_needle.values())


def may_be_in_boilerplate(searcher: Searcher, word: Word) -> bool:
    """Return whether a word may occur in a site's boilerplate (text that many items repeat, such as a footer).

    Boilerplate is searched but is left out of term frequencies, so a word with a frequency of 0 may still be found.
    """

    def is_indexed(index_term: str) -> bool:
        if searcher.doc_freq("common_pairs", index_term):
            return True
        return searcher.doc_freq(field_for(index_term), index_term) > 0

    for needle in word.needles:
        if all(map(is_indexed, index_terms(needle))):
            return True
    return False


def with_site_variants(searcher: Searcher, query: Query) -> Query:
    """Return a query that also matches a site's own ways of writing its names: `Spring Boot` for `springboot`."""
    variants = (
        *_stored_variants(searcher, query),
        *_full_name_variants(searcher, query),
        *_joined_variants(searcher, query),
    )
    if not variants:
        return query
    return add_name_variants(query, variants)


def _stored_variants(searcher: Searcher, query: Query) -> Iterator[NameVariant]:
    """Yield the site's own spellings of a query's Latin words, such as `GPT-4o` for `gpt4o`.

    They are looked up among the spelling variants that were stored when the site's items were indexed.
    """
    for word in query.subject:
        is_latin = word.text.isascii() and word.text.isalnum()
        if is_latin and len(word.text) >= MIN_NAME_CHARS and not word.quoted:
            for written in _written_forms(searcher, word.key):
                yield NameVariant(word.key, written)


def _full_name_variants(searcher: Searcher, query: Query) -> Iterator[NameVariant]:
    """Yield the full names, such as `mongodb` for `mongo`, that a site uses more often than the query's short form."""
    for variant in guess_full_names(query):
        full_name_count = searcher.doc_freq("pairs", variant.written)
        # Where the short form is the commoner, it is a word of its own: `graph` is not GraphQL.
        if full_name_count and full_name_count > searcher.doc_freq("pairs", variant.typed):
            yield variant


def _joined_variants(searcher: Searcher, query: Query) -> Iterator[NameVariant]:
    """Yield the single words that a site writes for two words of a query: `TeamViewer` for `team viewer`."""
    for pair in query.joinable:
        names = [written for written in _written_forms(searcher, pair.joined) if " " not in written]
        if searcher.doc_freq("pairs", pair.joined):
            names.append(pair.joined)
        side_by_side = f"{pair.first_key} {pair.second_key}"
        for key in (pair.first_key, pair.second_key, side_by_side):
            for name in names:
                yield NameVariant(key, name)


def _written_forms(searcher: Searcher, typed: str) -> list[str]:
    """Return the ways in which the site writes a name that was typed as `typed`: `GPT-4o` for `gpt4o`.

    Both the argument and the results are in tokenised form.
    """
    terms = searcher.terms_with_prefix("spelling", typed, None, _MAX_VARIANTS_PER_NAME)
    return [term.removeprefix(typed) for term, _ in terms]


@dataclass(frozen=True, slots=True)
class IndexLexicon:
    """The vocabulary of an indexed site, in which corrections for typos are looked up."""

    searcher: Searcher
    served_items: IndexQuery
    """A query for the items that can be served. The term dictionary keeps the words of deleted items for a while."""

    def may_hold(self, needle: str) -> bool:
        """Return whether the index may contain a word, which it may if it has every token of that word."""
        doc_freq = self.searcher.doc_freq
        return all(doc_freq("pairs", term) or doc_freq("common_pairs", term) for term in index_terms(needle))

    def count_items_with(self, needle: str) -> int:
        """Count the items that contain a word, among those that can be served now."""
        if not self.may_hold(needle):
            return 0
        return count_matches(self.searcher, self._items_containing(needle))

    def is_in_a_title(self, needle: str) -> bool:
        """Return whether each token of a word occurs in the title, tags or categories of some item."""
        return all(self.searcher.doc_freq("title", term) for term in index_terms(needle))

    def words(self, prefix: str) -> Sequence[str]:
        """Return the site's tokenised words that start with a prefix."""
        return [term for term, _ in self.searcher.terms_with_prefix("pairs", prefix)]

    def examples(self, needle: str) -> Iterator[str]:
        """Yield sample texts from a few items that contain a word: the title, tags and first matching line of each."""
        for _, address in self.searcher.search(self._items_containing(needle), _ITEMS_FOR_EXAMPLES).hits:
            document = StoredDocument(self.searcher, address)
            readable = document.readable
            yield readable.card["title"]
            yield from readable.card.get("tags", ())
            offset = document.searchable.body.find(needle)
            if offset >= 0:
                yield readable.passages[readable.line_at(offset)]

    def _items_containing(self, needle: str) -> IndexQuery:
        return with_clauses(containing(needle), [(Occur.Must, unscored(self.served_items))])
