"""Builders of queries in OpenSearch's query language.

A caller's text is only ever the value of a phrase or a term, so it is never read as query syntax.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice, permutations
from urllib.parse import quote

from sitehub_core.model.source import CandidateQuery
from sitehub_core.text.addresses import address_key, host_spellings
from sitehub_core.text.dates import MILLISECONDS_FROM
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.field_types import MAX_TIME, MIN_TIME, FieldTypes, SearchableField

_TITLE_BOOST = 3
_TITLE_BONUS = 1000
"""The score added when a title has every search word. It exceeds any score that ordinary matching gives."""
_MAX_SPELLINGS = 16
"""The most spellings of one search word that a query includes.

With eight words and four fields, the query then stays within the cluster's usual limit of 1,024 clauses.
"""
_MAX_ADDRESS_PHRASES = 400
_MAX_PARAMETER_ORDERS = 24
_PAGE_ENDINGS = ("", "/", ".html", ".htm", "/index.html", "/index.htm")
_SMALLEST_TOKEN = re.compile(r"[A-Za-z]+|[0-9]+|\w")
"""The smallest piece that a word analyser makes a token of: `vue3教程` has `vue`, `3`, `教` and `程`."""
_PERCENT_ESCAPE = re.compile(r"%[0-9A-F]{2}")


def any_of(queries: Iterable[Json]) -> Json:
    """Return a query for the documents that match at least one of the queries."""
    alternatives = list(queries)
    if not alternatives:
        return {"match_none": {}}
    return {"bool": {"should": alternatives, "minimum_should_match": 1}}


def all_of(queries: Iterable[Json], *, filters: Iterable[Json] = (), excluding: Iterable[Json] = ()) -> Json:
    """Return a query for the documents that match all `queries` and `filters`, and none of `excluding`.

    Only `queries` add to the score.
    """
    required = list(queries) or [{"match_all": {}}]
    return {"bool": {"must": required, "filter": list(filters), "must_not": list(excluding)}}


def word_query(types: FieldTypes, spellings: Sequence[str]) -> Json:
    """Return a query for the documents that contain any of the alternative spellings of one search word.

    Within each field, only the spelling that scores highest counts towards the document's score.
    """
    fields = types.fields
    spellings = spellings[:_MAX_SPELLINGS]
    field_queries = []
    for name in dict.fromkeys((fields.title, fields.tags, fields.summary, fields.content)):
        text_field = types.text_field(name)
        keyword_field = types.keyword_field(name)
        if text_field:
            alternatives = [_loose_phrase(text_field, spelling) for spelling in spellings]
        elif keyword_field and name == fields.tags:
            alternatives = [_whole_value(keyword_field, spelling) for spelling in spellings]
        else:
            continue
        boost = _TITLE_BOOST if name == fields.title else 1
        field_queries.append({"dis_max": {"queries": alternatives, "boost": boost}})
    return any_of(field_queries)


def boost_titles(types: FieldTypes, query: Json, wanted: CandidateQuery) -> Json:
    """Return a query that matches what `query` matches, but ranks first the titles that have every word.

    Common words score next to nothing, so a title made of them would otherwise rank below many other matches.
    """
    title = types.text_field(types.fields.title)
    if not (title and wanted.words):
        return query
    has_every_word = all_of(_any_phrase(title, spellings[:_MAX_SPELLINGS]) for spellings in wanted.words)
    has_keyword_as_typed = _phrase(title, wanted.keyword, slop=0)
    bonuses = [
        {"constant_score": {"filter": has_every_word, "boost": _TITLE_BONUS}},
        {"constant_score": {"filter": has_keyword_as_typed, "boost": _TITLE_BONUS}},
    ]
    return {"bool": {"must": query, "should": bonuses}}


def request_filters(types: FieldTypes, wanted: CandidateQuery) -> list[Json]:
    """Return the filters for a search's `tag`, `since` and `until` arguments."""
    filters = []
    tag = wanted.tag.strip()
    if tag:
        filters.append(_tag_filter(types, tag))
    if wanted.since or wanted.until:
        filters.append(_period_filter(types, wanted.since, wanted.until))
    return filters


def time_query(
    types: FieldTypes, name: str, since: datetime | None = None, until: datetime | None = None
) -> Json:
    """Return a query for the documents that have a time in the named field, within the period if one is given."""
    start_s = _clamped_timestamp(since or MIN_TIME)
    end_s = _clamped_timestamp(until or MAX_TIME)
    if types.is_date(name):
        return {"range": {name: {"gte": start_s * 1000, "lt": end_s * 1000, "format": "epoch_millis"}}}
    # A number may be a Unix time in either unit.
    in_seconds = {"gte": start_s, "lt": end_s}
    in_milliseconds = {"gte": max(start_s * 1000, MILLISECONDS_FROM), "lt": end_s * 1000}
    return any_of([{"range": {name: in_seconds}}, {"range": {name: in_milliseconds}}])


def has_value(field: SearchableField) -> Json:
    """Return a query for the documents for which the index holds any value in a field."""
    return _reach_nested(field, {"exists": {"field": field.name}})


def own_address_query(types: FieldTypes, key: str, base_url: str) -> Json:
    """Return a query for the documents whose `url` field may hold a given URL.

    `key` is that URL as normalised by `address_key`. The query lists each way to write the URL, because a wildcard
    pattern would make the cluster scan every term of the field.
    """
    addresses = _with_and_without_www(_address_spellings(key))
    paths = _path_spellings(key, base_url)
    by_words = _any_phrase(types.text_field(types.fields.url), _address_phrases([*addresses, *paths]))
    keyword_field = types.keyword_field(types.fields.url)
    if not keyword_field:
        return by_words

    values = []
    for scheme in ("https:", "http:", ""):
        values += [f"{scheme}//{address}" for address in addresses]
    values += filter(None, paths)
    by_whole_value = _reach_nested(keyword_field, {"terms": {keyword_field.name: values}})
    # A keyword field leaves out a value longer than its `ignore_above`, which is 256 in a dynamic mapping.
    by_words_if_too_long = all_of([by_words], excluding=[has_value(keyword_field)])
    return any_of([by_whole_value, by_words_if_too_long])


def link_query(types: FieldTypes, key: str) -> Json:
    """Return a query for the documents whose content may link to a URL. `key` is the URL's `address_key`."""
    addresses = _with_and_without_www(_address_spellings(key))
    return _any_phrase(types.text_field(types.fields.content), _address_phrases(addresses))


def _tag_filter(types: FieldTypes, tag: str) -> Json:
    keyword_field = types.keyword_field(types.fields.tags)
    if keyword_field:
        return _whole_value(keyword_field, tag)
    return _any_phrase(types.text_field(types.fields.tags), [tag])


def _period_filter(types: FieldTypes, since: datetime | None, until: datetime | None) -> Json:
    """Return a filter for the documents dated within a period, each by the first time field that it has."""
    alternatives = []
    has_preferred_field: list[Json] = []
    for name in types.time_fields(published_first=bool(until)):
        is_in_period = time_query(types, name, since, until)
        alternatives.append(all_of([is_in_period], excluding=has_preferred_field))
        has_preferred_field.append(time_query(types, name))
    return any_of(alternatives)


def _clamped_timestamp(time: datetime) -> int:
    clamped = min(max(time, MIN_TIME), MAX_TIME)
    return int(clamped.timestamp())


def _address_spellings(key: str) -> list[str]:
    """Return the ways to write a normalised URL, varying its host, ending, parameter order and percent-encoding.

    The endings are those in `_PAGE_ENDINGS`, such as a trailing slash.
    """
    page, _, query = key.partition("?")
    query_strings = [""]
    if query:
        orders = islice(permutations(query.split("&")), _MAX_PARAMETER_ORDERS)
        query_strings = ["?" + "&".join(order) for order in orders]
    plain = []
    for spelling in host_spellings(page):
        for ending in _PAGE_ENDINGS:
            plain += [spelling + ending + query_string for query_string in query_strings]
    encoded = [quote(address, safe="/?&=#:@,;+!$'()*", errors="replace") for address in plain]
    encoded_in_lower_case = [_lower_escapes(address) for address in encoded]
    return list(dict.fromkeys([*plain, *encoded, *encoded_in_lower_case]))


def _path_spellings(key: str, base_url: str) -> list[str]:
    """Return the ways to write a URL without its host, or none if the URL is not below `base_url`.

    Below `https://example.com/t/`, the URL `example.com/t/41` may be stored as `41`, `/41` or `/t/41`.
    """
    base_key = address_key(base_url)
    if not base_url or not key.startswith((f"{base_key}/", f"{base_key}?")):
        return []
    below_base = [path.lstrip("/") for path in _address_spellings(key.removeprefix(base_key))]
    below_host = [address.partition("/")[2] for address in _address_spellings(key)]
    with_leading_slash = [f"/{path}" for path in (*below_base, *below_host)]
    return below_base + with_leading_slash


def _lower_escapes(address: str) -> str:
    return _PERCENT_ESCAPE.sub(lambda escape: escape[0].lower(), address)


def _with_and_without_www(addresses: Sequence[str]) -> list[str]:
    spellings = []
    for address in addresses:
        spellings += [address, f"www.{address}"]
    return spellings


def _address_phrases(addresses: Sequence[str]) -> list[str]:
    """Return the URLs in lower case, without trailing slashes or duplicates, for use in phrase queries.

    The cluster's text analyser ignores case and a trailing slash, so such variants would match the same documents.
    """
    phrases = dict.fromkeys(address.lower().rstrip("/") for address in addresses)
    return list(phrases)[:_MAX_ADDRESS_PHRASES]


def _any_phrase(field: SearchableField | None, phrases: Sequence[str]) -> Json:
    """Return a query for any of the phrases in a text field. Without a field, it matches nothing."""
    if not field:
        return any_of([])
    return any_of(_loose_phrase(field, phrase) for phrase in phrases)


def _loose_phrase(field: SearchableField, text: str) -> Json:
    """Return a phrase query with slop, so that a few other tokens may stand between the tokens of the phrase.

    The slop is needed when a field is split more finely for indexing than for searching. For example, the Chinese
    analyser plugin IK indexes 测试工具 as 测试, 试工, 工具 (`ik_max_word`), but searches for 测试, 工具 (`ik_smart`),
    which are then not adjacent. A read-only account cannot see which analysers a field uses, so every field gets slop.
    The hub drops false matches later, when it checks each document's text itself.
    """
    boundaries = len(_SMALLEST_TOKEN.findall(text)) - 1
    # Two tokens may overlap each boundary. One is taken off, since a slop of 2 would let 上海 match 海上.
    # On 300 phrases under IK, this cut those that found nothing from 39 to 4, and 2% of its matches were false.
    slop = max(2 * boundaries - 1, 0)
    return _phrase(field, text, slop)


def _phrase(field: SearchableField, text: str, slop: int) -> Json:
    return _reach_nested(field, {"match_phrase": {field.name: {"query": text, "slop": slop}}})


def _whole_value(field: SearchableField, text: str) -> Json:
    return _reach_nested(field, {"term": {field.name: {"value": text, "case_insensitive": True}}})


def _reach_nested(field: SearchableField, query: Json) -> Json:
    """Wrap a query in a `nested` query if its field is inside a `nested` field. Unwrapped, it would match nothing."""
    if not field.nested_path:
        return query
    nested = {"path": field.nested_path, "query": query, "score_mode": "max", "ignore_unmapped": True}
    return {"nested": nested}
