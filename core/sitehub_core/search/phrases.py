"""Check a search's quoted phrases against an item's own text. An index matches only their stems."""

from collections.abc import Sequence

from sitehub_core.search.query import Query, exact_form
from sitehub_core.search.readings import with_unannotated_copy
from sitehub_core.search.retriever import Retrieved
from sitehub_core.search.scoring import holds, holds_all


def filter_by_phrases(documents: Sequence[Retrieved], wordings: Sequence[Query]) -> list[Retrieved]:
    """Return the documents that contain a search's quoted phrases exactly."""
    if not any(query.phrases for query in wordings):
        return list(documents)
    return [document for document in documents if has_phrases(document, wordings)]


def has_excluded(document: Retrieved, excluded: Query) -> bool:
    """Return whether a document contains a word of `without`. A quoted word must be there exactly."""
    if not holds(document.searchable, excluded.words[0]):
        return False
    return not excluded.phrases or has_phrases(document, [excluded])


def has_phrases(document: Retrieved, wordings: Sequence[Query]) -> bool:
    """Return whether a document contains the quoted phrases of a search.

    A search may have several wordings, each with its own phrases. The document needs all the phrases of any one wording
    whose required words it contains. If there is no such wording, it needs those of the main keyword.
    """
    card = document.readable.card
    body = "".join(document.readable.passages)
    text = exact_form(" | ".join([card["title"], *card.get("tags", ()), with_unannotated_copy(body)]))
    matched_wordings = [query for query in wordings if holds_all(document.searchable, query)]
    for query in matched_wordings or wordings[:1]:
        if all(phrase in text for phrase in query.phrases):
            return True
    return False
