"""Fetch and count the candidates of one search in a source, and check them against their visible text."""

from collections.abc import Sequence
from typing import Any

from anyio import from_thread

from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.search.document import Document, parse, prepare
from sitehub_core.search.passages import find_boilerplate
from sitehub_core.search.phrases import has_excluded
from sitehub_core.search.query import Term
from sitehub_core.search.retriever import Filters
from sitehub_core.search.scoring import holds
from sitehub_core.search.words import Word
from sitehub_core.sources.live.spellings import spellings_of

WINDOW_SIZE = 60
"""The size of a window: a batch of candidates that are ranked together."""
MAX_CANDIDATES = 300
MAX_WORDS = 8
"""The most words of a search that are sent to the source. A database reads every body once for each word."""


class Fetcher:
    """Calls a `LiveSource` for one search. It runs in a worker thread, and calls the source on the event loop."""

    def __init__(self, source: LiveSource[Any]) -> None:
        self.source = source
        self.problems: list[str] = []
        """Why the results of this search are incomplete, if they are."""

    def spell_out(self, words: Sequence[Word]) -> tuple[tuple[str, ...], ...]:
        """Return, for each of the first few search words, the spellings that the source should look for."""
        return tuple(spellings_of(word, self.source.matches_substrings) for word in words[:MAX_WORDS])

    def make_query(
        self, words: tuple[tuple[str, ...], ...], limit: int, filters: Filters, **options: Any
    ) -> CandidateQuery:
        """Build a `CandidateQuery`, with `options` as further fields. The source reports to `self.problems`."""
        return CandidateQuery(
            words,
            limit,
            tag=filters.tag,
            since=filters.since,
            until=filters.until,
            state=filters.state,
            problems=self.problems,
            **options,
        )

    def count(self, query: CandidateQuery) -> int:
        """Ask the source how many items pass a query's filters and contain all of its words."""
        from_thread.check_cancelled()
        return from_thread.run(self.source.count, query)

    def fetch(self, query: CandidateQuery, offset: int = 0) -> list[Document]:
        """Fetch a query's candidates from the source, skip the first `offset`, and prepare the rest for scoring."""
        from_thread.check_cancelled()
        items = from_thread.run(self.source.candidates, query)[offset:]
        parsed = [parse(item) for item in items]
        boilerplate = frozenset(find_boilerplate(parsed[:WINDOW_SIZE]))
        zone = self.source.settings.zone
        return [prepare(item, zone, boilerplate, blocks) for item, blocks in zip(items, parsed, strict=True)]


def count_containing(documents: Sequence[Document], term: Word | Term) -> int:
    return sum(holds(document.searchable, term) for document in documents)


def drop_excluded(filters: Filters, documents: Sequence[Document]) -> list[Document]:
    """Return the documents that have none of a search's excluded words.

    The source is not asked to do this, because it would also go by words in markup and in withheld text.
    """
    return [
        document
        for document in documents
        if not any(has_excluded(document, word) for word in filters.without)
    ]
