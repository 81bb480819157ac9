"""MRR@10 through the gateway: on the public relevance sets, and on a model-labelled set over the six sites."""

import json
import random
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import anyio

from benchmarks.corpus import Corpus
from benchmarks.measuring import NEVER_S, build_indexes, gateway
from sitehub_core.model.limits import MAX_KEYWORD_CHARS
from tests.support.hub import write_config

UNEVEN_SHARES = (60, 20, 10, 6, 3, 1)
_LABELLED = Path(__file__).with_name("six_sites_queries.jsonl")


@dataclass(frozen=True)
class RelevanceSet:
    documents: list[dict[str, str]]
    queries: list[tuple[str, set[str]]]

    @classmethod
    def read(cls, folder: Path) -> "RelevanceSet":
        relevant = defaultdict(set)
        for line in (folder / "qrels.tsv").read_text(encoding="utf-8").splitlines()[1:]:
            query_id, document_id, score = line.split("\t")
            if int(score) > 0:
                relevant[query_id].add(document_id)
        queries = [
            (row["text"][:MAX_KEYWORD_CHARS], relevant[row["id"]])
            for row in rows_of(folder / "queries.jsonl")
        ]
        return cls(rows_of(folder / "corpus.jsonl"), queries)


@dataclass(frozen=True)
class LabelledScores:
    mrr: float
    precision_at_5: float
    unanswerable: int
    unmarked: int


def label_of(result: dict[str, Any]) -> str:
    """As the sets name an item. A download has no id of its own, and goes by its name."""
    return f"{result['site']}:{result['title' if result['site'] == 'res' else 'id']}"


def reciprocal_rank(ranked: Iterable[str], relevant: set[str]) -> float:
    return next(
        (1 / rank for rank, found in zip(range(1, 11), ranked, strict=False) if found in relevant), 0.0
    )


async def reciprocal_ranks(dataset: RelevanceSet, folder: Path, shares: Sequence[int]) -> list[float]:
    """One for each query, with the documents dealt at random to a site for each of `shares`."""
    folder.mkdir()
    homes = random.Random(6).choices(range(len(shares)), shares, k=len(dataset.documents))
    sites = {}
    for site in range(len(shares)):
        rows = [row for row, home in zip(dataset.documents, homes, strict=True) if home == site]
        sites[f"part{site}"] = blog_of(rows, folder / f"{site}.db")
    config = write_config(folder, sites)
    await anyio.to_thread.run_sync(build_indexes, config)
    # One site is asked as a caller would ask one site.
    tool, arguments = ("search_all", {}) if len(shares) > 1 else ("search_content", {"site": "part0"})
    ranks = []
    async with gateway(config) as hub:
        for keyword, relevant in dataset.queries:
            reply = await hub.call(tool, keyword=keyword, limit=10, **arguments)
            ranks.append(reciprocal_rank((result["id"] for result in reply["results"]), relevant))
    return ranks


async def six_sites(corpus: Corpus) -> LabelledScores:
    entries = json.loads((corpus.folder / "res/index.json").read_text(encoding="utf-8"))

    def label(text: str) -> str:
        """Downloads have no ids, so the set names them by position, and they are compared by name."""
        return f"res:{entries[int(text[5:])]['name']}" if text.startswith("res:#") else text

    ranks, precisions, unmarked = [], [], []
    async with gateway(corpus.write_config("labelled.toml", refresh_s=NEVER_S, timeout_s=60)) as hub:
        for row in rows_of(_LABELLED):
            results = (await hub.call("search_all", keyword=row["query"]))["results"]
            found = list(map(label_of, results))
            if relevant := set(map(label, row["relevant"])):
                ranks.append(reciprocal_rank(found, relevant))
                precisions.append(fmean([hit in relevant for hit in found[:5]] or [0]))
            else:
                unmarked.append(any(not hit.get("partial") for hit in results))
    return LabelledScores(fmean(ranks), fmean(precisions), len(unmarked), sum(unmarked))


def blog_of(documents: Sequence[dict[str, str]], file: Path) -> dict[str, Any]:
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE posts (id TEXT PRIMARY KEY, title, summary, content, url, updated_at)")
        database.executemany("INSERT INTO posts (id, title, content) VALUES (:id, :title, :text)", documents)
    return {"kind": "blog", "dsn": f"sqlite:///{file.name}", "refresh_s": NEVER_S}


def rows_of(file: Path) -> list[dict[str, Any]]:
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
