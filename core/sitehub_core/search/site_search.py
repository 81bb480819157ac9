"""Run one site's part of a search: choose the kind of search that the request asks for."""

from collections.abc import Sequence
from dataclasses import replace

from sitehub_core.search.by_address import choose_readings, search_by_address
from sitehub_core.search.counts import Tally, group_counts
from sitehub_core.search.ranking import search_by_words
from sitehub_core.search.related import search_related
from sitehub_core.search.results import Rankable, SearchResults, sort_time
from sitehub_core.search.retriever import Filters, Retriever, Search
from sitehub_core.search.scoring import Evidence, TermStatistics
from sitehub_core.text.addresses import read_address


def run_search(retriever: Retriever, search: Search) -> SearchResults:
    """Search, count or list one site's items. This blocks, so use a thread."""
    if search.filters.tag:
        known_tags = retriever.tags_instead_of(search.filters.tag)
        if known_tags is not None:
            return _answer_unknown_tag(retriever, search, known_tags)
    search = choose_readings(retriever, search)
    found = _search_words_or_addresses(retriever, search)
    if search.request.lists_addresses:
        found.address_uses = retriever.address_uses(search)
    return found


def _search_words_or_addresses(retriever: Retriever, search: Search) -> SearchResults:
    """Run a search that may have both words and addresses.

    The keyword decides which are searched first. The others are searched only if no item matches.
    """
    if not (search.wordings and search.addresses):
        return _search(retriever, search)
    for_words = replace(search, addresses=())
    for_addresses = replace(search, wordings=())
    if read_address(search.request.keyword):
        found = _search(retriever, for_addresses)
        return found if found.matches else _search(retriever, for_words)
    found = _search(retriever, for_words)
    if found.matches:
        return found
    by_address = _search(retriever, for_addresses)
    return by_address if by_address.matches else found


def _search(retriever: Retriever, search: Search) -> SearchResults:
    """Run a search that has words or addresses, or neither, but not both."""
    request = search.request
    has_nothing_to_look_for = request.keyword and not search.wordings and not search.addresses
    if has_nothing_to_look_for:
        return _counted(Tally(0, {}), search)
    if request.count_by:
        return _counted(retriever.tally(search), search)
    if request.like:
        return search_related(retriever, search)
    if search.addresses:
        return search_by_address(retriever, search)
    if search.wordings:
        return search_by_words(retriever, search)
    return _list_by_date(retriever, search)


def _counted(tally: Tally, search: Search) -> SearchResults:
    """Return a search's number of matches, with their counts if the request asks for them."""
    found = SearchResults(matches=tally.matches)
    if search.request.count_by:
        found.counts = group_counts(tally, search.request.count_by)
    return found


def _answer_unknown_tag(retriever: Retriever, search: Search, known_tags: Sequence[str]) -> SearchResults:
    """Return the empty answer of a site that lacks the requested tag, with the tags that it does have."""
    if search.request.count_by:
        found = _counted(Tally(0, {}), search)
    else:
        found = _list_by_date(retriever, search)
    return replace(found, known_tags=known_tags)


def _list_by_date(retriever: Retriever, search: Search) -> SearchResults:
    """List a site's items by date, without scoring. Add the newest date and, if unfiltered, the commonest tags."""
    request = search.request
    documents, matches = retriever.by_date(
        search.filters, request.limit, request.offset, oldest_first=request.oldest_first
    )
    results = []
    for document in documents:
        evidence = Evidence({}, complete=True)
        results.append(Rankable(document.readable.card, evidence, sort_time(document, request)))

    newest, item_count = retriever.by_date(Filters(), limit=1, offset=0)
    found = SearchResults(results, matches, TermStatistics(item_count, {}))
    if newest:
        found.updated_at = newest[0].readable.card["updated_at"]
    if not request.is_filtered and not request.offset:
        found.tags = retriever.commonest_tags()
    return found
