"""OpenSearch's `cjk` analyzer on the same relevance sets: plain BM25 over pairs of characters."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from benchmarks.relevance import reciprocal_rank
from tests.support.opensearch import OpenSearch

_FIELD = {"type": "text", "analyzer": "cjk"}
_BATCH = 200


def reciprocal_ranks(
    server: OpenSearch,
    documents: Iterable[Mapping[str, str]],
    queries: Iterable[tuple[Sequence[str], set[str]]],
) -> list[float]:
    """One for each query, which is its wordings and the ids that answer it. The wordings' scores add up."""
    index, rows = server.create_index({"title": _FIELD, "text": _FIELD}), iter(documents)
    while batch := list(islice(rows, _BATCH)):
        index.put({row["id"]: {"title": row["title"], "text": row["text"]} for row in batch})
    ranks = []
    for wordings, relevant in queries:
        clauses = [{"match": {field: text}} for text in wordings for field in ("title", "text")]
        body = {"query": {"bool": {"should": clauses}}, "size": 10, "_source": False}
        hits = server.call("POST", f"/{index.name}/_search", body)["hits"]["hits"]
        ranks.append(reciprocal_rank((hit["_id"] for hit in hits), relevant))
    return ranks
