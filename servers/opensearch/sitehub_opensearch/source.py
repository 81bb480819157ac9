"""The source for a site whose text is in an OpenSearch or Elasticsearch cluster.

Each search asks the cluster for the documents that may match. The hub keeps no copy of them.
"""

import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import anyio

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import CandidateQuery, Listing, LiveSource, Record
from sitehub_core.text.dates import to_datetime
from sitehub_opensearch.cluster import Cluster, Json
from sitehub_opensearch.field_types import FieldTypes
from sitehub_opensearch.hits import ClusterHit, item_field_options
from sitehub_opensearch.queries import (
    all_of,
    any_of,
    boost_titles,
    has_value,
    link_query,
    own_address_query,
    request_filters,
    time_query,
    word_query,
)
from sitehub_opensearch.settings import OpenSearchSettings

_MAX_OVERVIEW_TAGS = 10
_ADDRESS_SAMPLE_SIZE = 100
"""How many documents `doctor` samples to find URLs that are stored but not indexed, and so cannot be searched."""


class _DatedHit(NamedTuple):
    """A hit with the Unix time by which it is sorted."""

    timestamp: float
    hit: ClusterHit


class OpenSearchSource(LiveSource[OpenSearchSettings]):
    """A source whose items are the documents of OpenSearch or Elasticsearch indices that pass the owner's filter."""

    settings_class = OpenSearchSettings
    default_name = "站内搜索"
    content_type = "document"
    matches_substrings = False

    def __init__(self, settings: OpenSearchSettings) -> None:
        super().__init__(settings)
        self._cluster = Cluster(settings)
        self._cached_types: FieldTypes | None = None
        self._types_expire_at = 0.0

    @property
    def keeps_index(self) -> bool:
        """Whether the hub builds its own index of the site: never, since the cluster is searched directly."""
        return False

    async def run(self) -> None:
        """Connect to the cluster at start, so that the first call is spared the client's slow import."""
        with suppress(SourceError):  # The first call meets the same error, and reports it.
            await self._field_types()

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Raise `SourceError`, because this source cannot list all its items' ids and versions. It can only search."""
        raise SourceError("a search cluster's items are not listed, since no copy of them is kept; search it")

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Fetch the documents with these item ids, leaving out those that are missing or not public."""
        types = await self._field_types()
        hits = []
        for item_id in ids:
            hit = await self._find_by_id(types, item_id)
            if hit:
                hits.append(hit)
        return [Record.of(item) for item in await _convert_hits(hits)]

    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        """Search the cluster for the items that may match a keyword or a URL, best first."""
        types = await self._field_types()
        if wanted.address_key:
            hits = await self._search_by_address(types, wanted)
        else:
            hits = await self._search_by_words(types, wanted)
        # A document that is edited between two requests may be in both replies.
        hits_by_id = {hit.item_id: hit for hit in hits}
        items = await _convert_hits(list(hits_by_id.values()))
        return [item for item in items if isinstance(item, Item)]

    async def count(self, wanted: CandidateQuery) -> int:
        """Count the documents that pass a search's filters and have all of its words."""
        types = await self._field_types()
        filters = request_filters(types, wanted)
        filters += [word_query(types, spellings) for spellings in wanted.words]
        query = all_of([], filters=filters)
        reply = await self._cluster.search(query, wanted.problems, size=0, track_total_hits=True)
        return int(reply["hits"]["total"]["value"])

    async def frequencies(self, words: Sequence[Sequence[str]]) -> Sequence[int] | None:
        """Count, for each word, the documents that have the word in any of its spellings."""
        # One request for each word, so that the cluster caches the count whatever keyword the word comes in.
        counts = []
        for spellings in words:
            counts.append(await self.count(CandidateQuery(words=(tuple(spellings),), limit=0)))
        return counts

    async def commonest_tags(self) -> Sequence[str]:
        """Return the tags that most documents have, or none if the cluster cannot count the tag field."""
        types = await self._field_types()
        field = types.countable_field(self.settings.fields.tags)
        if not field:
            return ()
        aggregations: Json = {"tags": {"terms": {"field": field.name, "size": _MAX_OVERVIEW_TAGS}}}
        if field.nested_path:
            aggregations = {"inside": {"nested": {"path": field.nested_path}, "aggs": aggregations}}
        reply = await self._cluster.search(all_of([]), [], size=0, aggs=aggregations)
        results = reply["aggregations"]
        if field.nested_path:
            results = results["inside"]
        return [bucket["key"] for bucket in results["tags"]["buckets"] if bucket["key"]]

    async def diagnose(self) -> Sequence[str]:
        """Return `doctor`'s warnings about fields that cannot be searched and shards that do not answer."""
        everything = CandidateQuery(words=(), limit=0)
        await self.count(everything)
        types = await self._field_types()
        warnings = [*types.warnings(), *everything.problems]
        if await self._has_unindexed_addresses(types):
            warnings.append(
                "some addresses are longer than the `ignore_above` of `fields.url`, so their items are not "
                "found by address; raise it, or add a text subfield, and reindex"
            )
        return warnings

    async def aclose(self) -> None:
        """Close the connections to the cluster."""
        self._cluster.close()

    async def _field_types(self) -> FieldTypes:
        """Return the types of the index's fields. They are cached for `refresh_s` seconds.

        Raises `RefusedError` if the owner has set no `filter` and the index has a field, such as `is_draft`, whose name
        suggests that some documents are private.
        """
        if self._cached_types and time.monotonic() < self._types_expire_at:
            return self._cached_types
        types = FieldTypes(self.settings.fields, await self._cluster.field_capabilities())
        if self.settings.filter is None:
            _refuse_visibility_flags(types)
        self._cached_types = types
        self._types_expire_at = time.monotonic() + self.settings.refresh_s
        return types

    async def _has_unindexed_addresses(self, types: FieldTypes) -> bool:
        """Return whether any sampled document has a URL that is stored but not indexed, and so cannot be searched."""
        name = self.settings.fields.url
        keyword_field = types.keyword_field(name)
        if not keyword_field or types.text_field(name):
            return False
        query = all_of([], excluding=[has_value(keyword_field)])
        reply = await self._cluster.search(query, [], size=_ADDRESS_SAMPLE_SIZE, _source=[name])
        return any(hit.first_text(name) for hit in self._hits_in(reply, types))

    async def _find_by_id(self, types: FieldTypes, item_id: str) -> ClusterHit | None:
        """Find the document with an item id, which is either `_id` or `INDEX/_id`.

        It takes a search, because the cluster's own way to get a document by id would bypass the owner's filter.
        """
        index, _, document_id = item_id.partition("/")
        alternatives: list[Json] = [{"ids": {"values": [item_id]}}]
        if index and document_id:
            alternatives.append(all_of([{"ids": {"values": [document_id]}}, {"term": {"_index": index}}]))
        wanted = CandidateQuery(words=(), limit=types.index_count + 1)
        hits = await self._fetch(types, any_of(alternatives), wanted, wanted.limit, ["_doc"])

        matches = [hit for hit in hits if hit.item_id == item_id]
        if not matches:
            # Either form is accepted, so that an id outlives a change in the number of indices.
            matches = [hit for hit in hits if item_id in (hit.document_id, hit.qualified_id)]
        if len(matches) == 1:
            matches[0].item_id = item_id
            return matches[0]
        if wanted.problems:  # The document may be on the shard that failed.
            raise SourceError(wanted.problems[0])
        return None

    async def _search_by_address(self, types: FieldTypes, wanted: CandidateQuery) -> list[ClusterHit]:
        """Return the documents whose own URL is the one searched for, followed by the documents that link to it."""
        filters = request_filters(types, wanted)
        is_at_address = own_address_query(types, wanted.address_key, self.settings.base_url)
        hits = await self._fetch_sorted(types, all_of([is_at_address], filters=filters), wanted, wanted.limit)
        if len(hits) < wanted.limit:
            links_to_address = link_query(types, wanted.address_key)
            query = all_of([links_to_address], filters=filters, excluding=[is_at_address])
            hits += await self._fetch_sorted(types, query, wanted, wanted.limit - len(hits))
        return hits

    async def _search_by_words(self, types: FieldTypes, wanted: CandidateQuery) -> list[ClusterHit]:
        """Return the documents that have every word, followed by the documents that have only some.

        It takes two requests, because the cluster's own ranking may put one rare word before all the words.
        """
        filters = request_filters(types, wanted)
        word_queries = [word_query(types, spellings) for spellings in wanted.words]
        has_every_word = all_of(word_queries)
        query = all_of([boost_titles(types, has_every_word, wanted)], filters=filters)
        hits = await self._fetch_sorted(types, query, wanted, wanted.limit)
        if len(word_queries) > 1 and len(hits) < wanted.limit:
            query = all_of([any_of(word_queries)], filters=filters, excluding=[has_every_word])
            hits += await self._fetch_by_relevance(types, query, wanted, wanted.limit - len(hits))
        return hits

    async def _fetch_sorted(
        self, types: FieldTypes, query: Json, wanted: CandidateQuery, size: int
    ) -> list[ClusterHit]:
        """Fetch the first `size` matches in the order that the caller asked for."""
        if wanted.newest_first or wanted.oldest_first:
            return await self._fetch_by_date(types, query, wanted, size)
        return await self._fetch_by_relevance(types, query, wanted, size)

    async def _fetch_by_date(
        self, types: FieldTypes, query: Json, wanted: CandidateQuery, size: int
    ) -> list[ClusterHit]:
        """Fetch the newest or oldest `size` matches. Documents with no date come last.

        A document's date may be in either of two fields. The cluster would need a script to sort by "this field, or
        else that one", so one request is sent for each field.
        """
        direction = "asc" if wanted.oldest_first else "desc"
        dated_hits = []
        has_preferred_field: list[Json] = []
        for name in types.time_fields(published_first=wanted.oldest_first):
            has_this_field = time_query(types, name)
            group = all_of([], filters=[query, has_this_field], excluding=has_preferred_field)
            order = [_sort_by(types, name, direction), "_doc"]
            for hit in await self._fetch(types, group, wanted, size, order):
                dated_hits.append(_DatedHit(self._timestamp(hit, name), hit))
            has_preferred_field.append(has_this_field)

        dated_hits.sort(key=lambda dated: dated.timestamp, reverse=not wanted.oldest_first)
        hits = [dated.hit for dated in dated_hits[:size]]
        if len(hits) < size:
            undated = all_of([query], excluding=has_preferred_field)
            hits += await self._fetch(types, undated, wanted, size - len(hits), ["_doc"])
        return hits

    async def _fetch_by_relevance(
        self, types: FieldTypes, query: Json, wanted: CandidateQuery, size: int
    ) -> list[ClusterHit]:
        """Fetch the `size` matches that score best. Among equal scores, the newest comes first."""
        order: list[Any] = ["_score"]
        time_fields = types.time_fields(published_first=False)
        if time_fields:
            order.append(_sort_by(types, time_fields[0], "desc"))
        order.append("_doc")
        return await self._fetch(types, query, wanted, size, order)

    async def _fetch(
        self, types: FieldTypes, query: Json, wanted: CandidateQuery, size: int, order: list[Any]
    ) -> list[ClusterHit]:
        """Send one search, and return its hits with the fields that items are made from."""
        # Replicas break ties differently, so every page of one search goes to the same replicas.
        preference = str(zlib.crc32(ascii(query).encode()))
        options = {"size": size, "sort": order, **item_field_options(types)}
        reply = await self._cluster.search(query, wanted.problems, preference, **options)
        return self._hits_in(reply, types)

    def _hits_in(self, reply: Json, types: FieldTypes) -> list[ClusterHit]:
        return [ClusterHit(raw, types, self.settings) for raw in reply["hits"]["hits"]]

    def _timestamp(self, hit: ClusterHit, name: str) -> float:
        """Return the Unix time in a hit's named field, or 0 if the field has no valid time."""
        when = hit.time(name)
        if not when:
            return 0
        return to_datetime(when, self.settings.zone).timestamp()


def _refuse_visibility_flags(types: FieldTypes) -> None:
    """Raise `RefusedError` if the index has a field, such as `is_draft`, that may mark private documents."""
    flags = types.visibility_flags()
    if flags:
        names = ", ".join(f"`{flag}`" for flag in flags)
        raise RefusedError(
            f"nothing is served, because {names} may decide which "
            "documents are public; say which are in `filter`, or set filter = [] if all are"
        )


def _sort_by(types: FieldTypes, name: str, direction: str) -> Json:
    """Return the sort clause for a time field, which some of the indices may lack."""
    unmapped_type = "date" if types.is_date(name) else "long"
    return {name: {"order": direction, "unmapped_type": unmapped_type}}


async def _convert_hits(hits: Sequence[ClusterHit]) -> list[Item | Skipped]:
    """Convert hits to items in a worker thread."""
    return await anyio.to_thread.run_sync(lambda: [hit.to_item() for hit in hits], abandon_on_cancel=True)
