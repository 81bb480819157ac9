"""A site whose text is in a search cluster. The cluster picks the candidates, and nothing is copied."""

import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import anyio

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import CandidateQuery, Listing, LiveSource, Record
from sitehub_core.text.dates import moment
from sitehub_opensearch.cluster import Cluster, Json
from sitehub_opensearch.hits import Hit, fetched_fields
from sitehub_opensearch.queries import (
    all_of,
    any_of,
    at_address,
    dated,
    holding,
    linking_to,
    narrowing,
    titles_first,
)
from sitehub_opensearch.schema import Schema
from sitehub_opensearch.settings import OpenSearchSettings

_TAGS_LISTED = 10


class OpenSearchSource(LiveSource[OpenSearchSettings]):
    """The documents of some indices that pass the owner's filter."""

    settings_class = OpenSearchSettings
    default_name = "站内搜索"
    content_type = "document"
    matches_substrings = False

    def __init__(self, settings: OpenSearchSettings) -> None:
        super().__init__(settings)
        self._cluster = Cluster(settings)
        self._known_schema: Schema | None = None
        self._schema_expires = 0.0

    @property
    def keeps_index(self) -> bool:
        return False

    async def run(self) -> None:
        with suppress(
            SourceError
        ):  # It spares the first call the client's slow import. That call reports a fault.
            await self._schema()

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        raise SourceError("a search cluster's items are not listed, since no copy of them is kept; search it")

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        schema = await self._schema()
        items = await _items([hit for item_id in ids if (hit := await self._with_id(schema, item_id))])
        return [Record.of(item) for item in items]

    async def candidates(self, wanted: CandidateQuery) -> Sequence[Item]:
        schema = await self._schema()
        if wanted.address_key:
            best = at_address(schema, wanted.address_key, self.settings.base_url)
            lesser = [linking_to(schema, wanted.address_key)]
        else:
            words = [holding(schema, word) for word in wanted.words]
            best, lesser = all_of(words), words if len(words) > 1 else []
        # Two searches, because the cluster's own order may put one rare word before all of them.
        filters = narrowing(schema, wanted)
        first = best if wanted.address_key else titles_first(schema, best, wanted)
        hits = await self._ordered(schema, all_of([first], filters=filters), wanted, wanted.limit)
        if lesser and len(hits) < wanted.limit:
            rest = all_of([any_of(lesser)], filters=filters, but=[best])
            fetch = self._ordered if wanted.address_key else self._most_relevant
            hits += await fetch(schema, rest, wanted, wanted.limit - len(hits))
        distinct = list({hit.id: hit for hit in hits}.values())  # One may be edited between the two.
        return [item for item in await _items(distinct) if isinstance(item, Item)]

    async def count(self, wanted: CandidateQuery) -> int:
        schema = await self._schema()
        query = all_of([], filters=[*narrowing(schema, wanted), *(holding(schema, w) for w in wanted.words)])
        reply = await self._cluster.search(query, wanted.problems, size=0, track_total_hits=True)
        return int(reply["hits"]["total"]["value"])

    async def frequencies(self, words: Sequence[Sequence[str]]) -> Sequence[int] | None:
        # One search for each word, which the cluster caches whatever keyword the word comes in.
        return [await self.count(CandidateQuery((tuple(word),), 0)) for word in words]

    async def commonest_tags(self) -> Sequence[str]:
        if not (field := (await self._schema()).countable(self.settings.fields.tags)):
            return ()
        tags = {"tags": {"terms": {"field": field, "size": _TAGS_LISTED}}}
        reply = await self._cluster.search(all_of([]), [], size=0, aggs=tags)
        return [bucket["key"] for bucket in reply["aggregations"]["tags"]["buckets"] if bucket["key"]]

    async def diagnose(self) -> Sequence[str]:
        everything = CandidateQuery((), 0)
        await self.count(everything)
        return [*(await self._schema()).doubts(), *everything.problems]

    async def aclose(self) -> None:
        self._cluster.close()

    async def _schema(self) -> Schema:
        if not self._known_schema or time.monotonic() >= self._schema_expires:
            schema = Schema(self.settings.fields, await self._cluster.field_capabilities())
            if self.settings.filter is None and (flags := schema.flags()):
                raise RefusedError(
                    f"nothing is served, because {', '.join(f'`{flag}`' for flag in flags)} may decide which "
                    "documents are public; say which are in `filter`, or set filter = [] if all are"
                )
            self._known_schema = schema
            self._schema_expires = time.monotonic() + self.settings.refresh_s
        return self._known_schema

    async def _with_id(self, schema: Schema, item_id: str) -> Hit | None:
        """By a search, since fetching a document by its id would pass the filter by."""
        index, _, bare_id = item_id.partition("/")
        ways: list[Json] = [{"ids": {"values": [item_id]}}]
        if index and bare_id:
            ways.append(all_of([{"ids": {"values": [bare_id]}}, {"term": {"_index": index}}]))
        wanted = CandidateQuery((), schema.index_count + 1)
        hits = await self._fetch(schema, any_of(ways), wanted, wanted.limit, ["_doc"])
        # Either form is taken, so that an id outlives a change in the number of indices.
        meant = [hit for hit in hits if hit.id == item_id] or [
            hit for hit in hits if item_id in (hit.bare_id, hit.full_id)
        ]
        if len(meant) == 1:
            meant[0].id = item_id
            return meant[0]
        if wanted.problems:  # It may be on the shard that failed.
            raise SourceError(wanted.problems[0])
        return None

    async def _ordered(self, schema: Schema, query: Json, wanted: CandidateQuery, size: int) -> list[Hit]:
        if not (wanted.newest_first or wanted.oldest_first):
            return await self._most_relevant(schema, query, wanted, size)
        # Without a script the cluster cannot fall back from one date on another, so each is asked for apart.
        names = schema.times(published_first=wanted.oldest_first)
        has_date = [dated(schema, name) for name in names]
        timed: list[tuple[float, Hit]] = []
        for at, name in enumerate(names):
            group = all_of([], filters=[query, has_date[at]], but=has_date[:at])
            order = [_by(schema, name, "asc" if wanted.oldest_first else "desc"), "_doc"]
            for hit in await self._fetch(schema, group, wanted, size, order):
                when = hit.time(name)
                timed.append((moment(when, self.settings.zone).timestamp() if when else 0, hit))
        timed.sort(key=lambda pair: pair[0], reverse=not wanted.oldest_first)
        hits = [hit for _, hit in timed[:size]]
        if len(hits) < size:
            hits += await self._fetch(
                schema, all_of([query], but=has_date), wanted, size - len(hits), ["_doc"]
            )
        return hits

    async def _most_relevant(
        self, schema: Schema, query: Json, wanted: CandidateQuery, size: int
    ) -> list[Hit]:
        newest = [_by(schema, name, "desc") for name in schema.times(published_first=False)[:1]]
        return await self._fetch(schema, query, wanted, size, ["_score", *newest, "_doc"])

    async def _fetch(
        self, schema: Schema, query: Json, wanted: CandidateQuery, size: int, order: list[Any]
    ) -> list[Hit]:
        # Replicas break ties differently, so every page of one search goes to the same ones.
        preference = str(zlib.crc32(ascii(query).encode()))
        options = {"size": size, "sort": order, **fetched_fields(schema)}
        reply = await self._cluster.search(query, wanted.problems, preference, **options)
        return [Hit(raw, schema, self.settings) for raw in reply["hits"]["hits"]]


def _by(schema: Schema, name: str, direction: str) -> Json:
    return {name: {"order": direction, "unmapped_type": "date" if schema.is_date(name) else "long"}}


async def _items(hits: Sequence[Hit]) -> list[Item | Skipped]:
    return await anyio.to_thread.run_sync(lambda: [hit.item() for hit in hits], abandon_on_cancel=True)
