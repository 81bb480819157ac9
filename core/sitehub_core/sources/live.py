"""The retriever for a site with no index: its source picks a bounded set of candidates for each search."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from anyio import from_thread

from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.search.document import Document, parse, prepare
from sitehub_core.search.passages import find_boilerplate
from sitehub_core.search.query import Word
from sitehub_core.search.ranking import is_at
from sitehub_core.search.retriever import Filters, PageSoFar, Search, Window
from sitehub_core.search.scoring import Statistics, holds, holds_all
from sitehub_core.search.typos import Lexicon
from sitehub_core.text.addresses import linked_keys
from sitehub_core.text.folding import converter
from sitehub_core.text.tokens import mark

_WINDOW = 60
_MOST_CANDIDATES = 300
_CANDIDATES_OF_ANOTHER_WORDING = 20
_MOST_WORDS = 8
_ENDINGS = ("", "s", "e", "es", "ed", "ing", "y", "ies", "ied", "ying")


class LiveRetriever:
    """Searches a `LiveSource`, for one call. It runs in a worker thread, and asks the source on the event loop."""

    def __init__(self, source: LiveSource[Any]) -> None:
        self.source = source
        self.problems: list[str] = []
        """Why the source's answers were incomplete."""

    def candidates(self, search: Search) -> "_LiveCandidates":
        return _LiveCandidates(self, search)

    def by_date(
        self, filters: Filters, limit: int, offset: int, *, oldest_first: bool = False
    ) -> tuple[Sequence[Document], int]:
        wanted = self.wanted(
            (), offset + limit, filters, newest_first=not oldest_first, oldest_first=oldest_first
        )
        return self.fetch(wanted, offset), self.count(wanted)

    def addressed(self, keys: Sequence[str], search: Search) -> tuple[Sequence[Document], int]:
        # The source matches the address's most telling part, and the rest is compared here.
        request, parts = search.request, [part for part in re.split("[/?&#]", keys[0]) if part]
        words = tuple(tuple({part.lower(), quote(part, safe="=:").lower()}) for part in parts[-3:])
        order = {"newest_first": not request.oldest_first, "oldest_first": request.oldest_first}
        wanted = self.wanted(words, _MOST_CANDIDATES, search.filters, **order)
        found = self.fetch(replace(wanted, in_addresses=True, address_key=keys[0]))
        linking = [each for each in found if any(key == keys[0] for _, key in linked_keys(each.content))]
        documents = list(dict.fromkeys([*(each for each in found if is_at(each, keys)), *linking]))
        return documents[request.offset :][: request.limit], len(documents)

    def lexicon(self, words: Sequence[str]) -> Lexicon:
        found = self.fetch(self.wanted(tuple((word,) for word in words), _WINDOW, Filters()))
        return _TypedWords({mark(word) for word in words}, found)

    def tags_instead_of(self, tag: str) -> None:
        """Listing the tags would mean reading every row."""

    def commonest_tags(self) -> Sequence[str]:
        return from_thread.run(self.source.commonest_tags)

    def spellings(self, words: Sequence[Word]) -> tuple[tuple[str, ...], ...]:
        return tuple(_forms(word, self.source.matches_substrings) for word in words[:_MOST_WORDS])

    def wanted(
        self, words: tuple[tuple[str, ...], ...], limit: int, filters: Filters, **how: Any
    ) -> CandidateQuery:
        return CandidateQuery(words, limit, **filters._asdict(), **how, problems=self.problems)

    def count(self, wanted: CandidateQuery) -> int:
        from_thread.check_cancelled()
        return from_thread.run(self.source.count, wanted)

    def fetch(self, wanted: CandidateQuery, offset: int = 0) -> list[Document]:
        from_thread.check_cancelled()
        items = from_thread.run(self.source.candidates, wanted)[offset:]
        parsed = [parse(item) for item in items]
        boilerplate = frozenset(find_boilerplate(parsed[:_WINDOW]))
        zone = self.source.settings.zone
        return [prepare(item, zone, boilerplate, blocks) for item, blocks in zip(items, parsed, strict=True)]


@dataclass(frozen=True, slots=True)
class _TypedWords:
    """A source can say which words it has as they were typed, but has no list of others to offer."""

    needles: set[str]
    documents: Sequence[Document]

    def may_hold(self, needle: str) -> bool:
        return needle in self.needles

    def holders(self, needle: str) -> int:
        return sum(holds(each.searchable, Word(needle, (needle,))) for each in self.documents)

    def is_in_a_title(self, needle: str) -> bool:
        return False

    def words(self, prefix: str) -> Sequence[str]:
        return ()

    def examples(self, needle: str) -> Iterator[str]:
        return iter(())


class _LiveCandidates:
    unknown_words: Sequence[str] = ()

    def __init__(self, retriever: LiveRetriever, search: Search) -> None:
        self._retriever, self.wordings = retriever, search.wordings
        request, (query, *others) = search.request, search.wordings
        needed = request.offset + request.limit
        limit = min(math.ceil(needed / _WINDOW) * _WINDOW, _MOST_CANDIDATES)
        order = {"newest_first": request.sort == "newest", "oldest_first": request.oldest_first}
        words = retriever.spellings(query.required)
        self._wanted = retriever.wanted(words, limit, search.filters, keyword=request.keyword, **order)
        found = retriever.fetch(self._wanted)
        # The database also matches markup and link targets, which may have filled the candidates.
        useful = sum(any(holds(each.searchable, word) for word in query.required) for each in found)
        if len(found) == limit < _MOST_CANDIDATES and useful < needed:
            self._wanted = replace(self._wanted, limit=_MOST_CANDIDATES)
            found = retriever.fetch(self._wanted)
        # Once a candidate lacks a word, every item that holds them all is among the candidates.
        self._has_all = len(found) < self._wanted.limit or not holds_all(found[-1].searchable, query)
        self._pages = [found[start : start + _WINDOW] for start in range(0, len(found), _WINDOW)] or [[]]
        seen = {each.item_id for each in found}
        for other in others:
            wanted = replace(
                self._wanted, words=retriever.spellings(other.required), limit=_CANDIDATES_OF_ANOTHER_WORDING
            )
            more = [each for each in retriever.fetch(wanted) if holds_all(each.searchable, other)]
            self._pages[0] += [each for each in more if each.item_id not in seen]
            seen.update(each.item_id for each in more)
        self.statistics = Statistics(retriever.count(retriever.wanted((), 1, Filters())), self._frequencies())

    def windows(self, page: PageSoFar) -> Iterator[Window]:
        for documents in self._pages:
            complete = [each for each in documents if self._is_complete(each)]
            yield Window(complete, [each for each in documents if each not in complete])

    def count(self) -> int:
        seen = sum(self._is_complete(each) for documents in self._pages for each in documents)
        if self._has_all:
            return seen
        # The source also counts words in markup and in withheld text, as the candidates show how often.
        fetched = sum(map(len, self._pages))
        return max(seen, round(self._retriever.count(self._wanted) * seen / fetched))

    def _is_complete(self, document: Document) -> bool:
        return any(holds_all(document.searchable, query) for query in self.wordings)

    def _frequencies(self) -> dict[str, int]:
        terms = [term for query in self.wordings for term in query.terms]
        counts = {term.key: sum(holds(each.searchable, term) for each in self._pages[0]) for term in terms}
        words = [word for query in self.wordings for word in query.subject[:_MOST_WORDS]]
        spellings = [forms for query in self.wordings for forms in self._retriever.spellings(query.subject)]
        if exact := from_thread.run(self._retriever.source.frequencies, spellings):
            # A word that no candidate shows may be only in withheld text, which a count would give away.
            exact = [count if counts[word.key] else 0 for word, count in zip(words, exact, strict=True)]
            # The lesser terms are scaled as the words are, so that they do not pass for rare.
            scale = max(sum(exact) / max(sum(counts[word.key] for word in words), 1), 1)
            counts = {key: round(scale * count) for key, count in counts.items()}
            counts |= {word.key: count for word, count in zip(words, exact, strict=True)}
        return counts


def _forms(word: Word, as_substrings: bool) -> tuple[str, ...]:
    """A source cannot fold, so a word goes as its stem or its inflections, and in both scripts."""
    forms = [word.text, *word.synonyms]
    if word.text.isascii() and word.text.isalpha():
        stem = word.key.strip("<>")
        # The stem of `study` and `studies` is `studi`, and they share only `stud`.
        shared = stem[:-1] if len(stem) > 3 and word.text.endswith(("y", "ies", "ied")) else stem
        if as_substrings:
            forms[0] = shared if word.text.startswith(shared) else word.text
        else:
            guesses = [shared + ending for ending in (*_ENDINGS, shared[-1] + "ed", shared[-1] + "ing")]
            forms += [guess for guess in guesses if mark(guess) == word.key]
    elif word.text.isascii() and word.needles[1:] and not word.synonyms:
        forms.append(word.text.replace(".", "").replace("-", ""))
    chinese = [form for form in forms if not form.isascii()]
    scripts = [converter(script).convert(form) for form in chinese for script in ("s2t", "s2tw")]
    return tuple(dict.fromkeys(forms + scripts))
