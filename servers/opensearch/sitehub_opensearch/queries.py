"""Queries in the cluster's language. A caller's text is only ever the value of a phrase or a term."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice, permutations, product
from urllib.parse import quote

from sitehub_core.model.source import CandidateQuery
from sitehub_core.text.addresses import address_key
from sitehub_core.text.dates import MILLISECONDS_FROM
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.schema import EARLIEST, LATEST, Schema

_TITLE_BOOST = 3
_BEFORE_THE_REST = 1000
"""More than words alone can score."""
_MOST_SPELLINGS = 16
"""With eight words in four fields, this keeps within the cluster's usual limit of 1,024 clauses."""
_MOST_PHRASES = 400
_MOST_PARAMETER_ORDERS = 24
_PAGE_ENDINGS = ("", "/", ".html", ".htm", "/index.html", "/index.htm")


def any_of(queries: Iterable[Json]) -> Json:
    listed = list(queries)
    return {"bool": {"should": listed, "minimum_should_match": 1}} if listed else {"match_none": {}}


def all_of(queries: Iterable[Json], *, filters: Iterable[Json] = (), but: Iterable[Json] = ()) -> Json:
    must = list(queries) or [{"match_all": {}}]
    return {"bool": {"must": must, "filter": list(filters), "must_not": list(but)}}


def holding(schema: Schema, spellings: Sequence[str]) -> Json:
    """Items that have a word in any of its spellings, scored by the best one in each field."""
    fields, spellings, queries = schema.fields, spellings[:_MOST_SPELLINGS], []
    for name in dict.fromkeys((fields.title, fields.tags, fields.summary, fields.content)):
        if analysed := schema.analysed(name):
            forms = [_phrase(analysed, spelling) for spelling in spellings]
        elif name == fields.tags and (exact := schema.exact(name)):
            forms = [_whole(exact, spelling) for spelling in spellings]
        else:
            continue
        queries.append({"dis_max": {"queries": forms, "boost": _TITLE_BOOST if name == fields.title else 1}})
    return any_of(queries)


def titles_first(schema: Schema, query: Json, wanted: CandidateQuery) -> Json:
    """The same items. Common words score next to nothing, so a title made of them would be lost in the crowd."""
    title = schema.analysed(schema.fields.title)
    if not (title and wanted.words):
        return query
    words = [any_of(_phrase(title, form) for form in word[:_MOST_SPELLINGS]) for word in wanted.words]
    signs = [all_of(words), _phrase(title, wanted.keyword)]
    bonuses = [{"constant_score": {"filter": sign, "boost": _BEFORE_THE_REST}} for sign in signs]
    return {"bool": {"must": query, "should": bonuses}}


def narrowing(schema: Schema, wanted: CandidateQuery) -> list[Json]:
    """The caller's `tag`, `since` and `until`."""
    filters = []
    if tag := wanted.tag.strip():
        exact, analysed = schema.exact(schema.fields.tags), schema.analysed(schema.fields.tags)
        filters.append(_whole(exact, tag) if exact else any_of([_phrase(analysed, tag)] if analysed else []))
    if wanted.since or wanted.until:
        names = schema.times(published_first=bool(wanted.until))
        filters.append(
            any_of(
                all_of(
                    [dated(schema, name, wanted.since, wanted.until)],
                    but=[dated(schema, n) for n in names[:at]],
                )
                for at, name in enumerate(names)
            )
        )
    return filters


def dated(schema: Schema, name: str, since: datetime | None = None, until: datetime | None = None) -> Json:
    """Items whose field has a time, within the period if one is given."""
    start, end = (
        int(min(max(each, EARLIEST), LATEST).timestamp()) for each in (since or EARLIEST, until or LATEST)
    )
    if schema.is_date(name):
        return {"range": {name: {"gte": start * 1000, "lt": end * 1000, "format": "epoch_millis"}}}
    seconds = {"gte": start, "lt": end}
    milliseconds = {"gte": max(start * 1000, MILLISECONDS_FROM), "lt": end * 1000}
    return any_of({"range": {name: bounds}} for bounds in (seconds, milliseconds))


def at_address(schema: Schema, key: str, base_url: str) -> Json:
    """Items whose own address may have this key. Each way of writing it is listed: a pattern would read every term."""
    forms = _written_forms(key)
    paths = [form.partition("/")[2] for form in forms]
    base, below = address_key(base_url), []
    if base_url and key.startswith((f"{base}/", f"{base}?")):
        below = [form.lstrip("/") for form in _written_forms(key.removeprefix(base))]
        below += [f"/{path}" for path in (*below, *paths)]
    if exact := schema.exact(schema.fields.url):
        whole = [f"{scheme}//{form}" for scheme in ("https:", "http:", "") for form in _with_www(forms)]
        return {"terms": {exact: [each for each in (*whole, *below) if each]}}
    analysed = schema.analysed(schema.fields.url)
    return any_of(_phrase(analysed, form) for form in _phrases([*_with_www(forms), *below]) if analysed)


def linking_to(schema: Schema, key: str) -> Json:
    """Items whose text may hold an address with this key."""
    analysed = schema.analysed(schema.fields.content)
    return any_of(_phrase(analysed, form) for form in _phrases(_with_www(_written_forms(key))) if analysed)


def _written_forms(key: str) -> list[str]:
    page, _, query = key.partition("?")
    orders = islice(permutations(query.split("&")), _MOST_PARAMETER_ORDERS)
    queries = [f"?{'&'.join(order)}" if query else "" for order in orders]
    plain = ["".join(parts) for parts in product([page], _PAGE_ENDINGS, queries)]
    encoded = [quote(form, safe="/?&=#:@,;+!$'()*", errors="replace") for form in plain]
    return list(dict.fromkeys([*plain, *encoded, *map(_with_small_escapes, encoded)]))


def _with_small_escapes(encoded: str) -> str:
    first, *escaped = encoded.split("%")
    return "%".join([first, *(part[:2].lower() + part[2:] for part in escaped)])


def _with_www(forms: Sequence[str]) -> list[str]:
    return [prefix + form for form in forms for prefix in ("", "www.")]


def _phrases(forms: Sequence[str]) -> list[str]:
    """An analyser ignores case and a closing slash."""
    return list(dict.fromkeys(form.lower().rstrip("/") for form in forms))[:_MOST_PHRASES]


def _phrase(field: str, text: str) -> Json:
    return {"match_phrase": {field: {"query": text}}}


def _whole(field: str, text: str) -> Json:
    return {"term": {field: {"value": text, "case_insensitive": True}}}
