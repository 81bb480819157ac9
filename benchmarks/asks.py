"""Requests over the six sites, as a person typed them and as an assistant would ask."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.corpus import Corpus
from benchmarks.measuring import NEVER_S, gateway
from benchmarks.relevance import label_of, reciprocal_rank, rows_of
from tests.support.hub import Caller

Ask = dict[str, Any]

_TITLE = re.compile(r"^(?:title:|#) +(.*)", re.MULTILINE)


@dataclass(frozen=True)
class AskScores:
    """How well one way of asking did."""

    ranks: list[float]
    """The reciprocal rank for each request that has an answer."""
    halves: tuple[float, float]
    """The MRR of the requests on even lines, which were tuned on, and of the others."""
    by_kind: dict[str, float]
    unmarked: int
    """How many requests with no answer got a result that is not marked `partial`."""
    unanswerable: int
    partial_share: float
    """The share of results that are partial, in the replies that have a whole match."""

    @property
    def mrr(self) -> float:
        return fmean(self.ranks)

    @property
    def in_first_five(self) -> float:
        return fmean(rank >= 1 / 5 for rank in self.ranks)


@dataclass(frozen=True)
class AskResults:
    """How well both ways of asking did."""

    reworded: AskScores
    as_typed: AskScores


def read_asks(source: Path) -> list[Ask]:
    return rows_of(source / "relevance/six-sites/asks.jsonl")


def wordings_of(ask: Ask, *, as_typed: bool) -> list[str]:
    return [ask["text"]] if as_typed else [ask["keyword"], *ask["also"]]


async def measure(corpus: Corpus, asks: list[Ask]) -> AskResults:
    config = corpus.write_config("asks.toml", refresh_s=NEVER_S, timeout_s=60)
    async with gateway(config) as hub:
        reworded = await _score(hub, asks, as_typed=False)
        as_typed = await _score(hub, asks, as_typed=True)
    return AskResults(reworded, as_typed)


async def _score(hub: Caller, asks: list[Ask], *, as_typed: bool) -> AskScores:
    ranks: dict[int, float] = {}
    by_kind, unmarked = defaultdict(list), []
    are_partial = []
    for line, ask in enumerate(asks):
        keyword, *also = wordings_of(ask, as_typed=as_typed)
        results = (await hub.call("search_all", keyword=keyword, also=also))["results"]
        if not all(hit.get("partial") for hit in results):
            are_partial += [bool(hit.get("partial")) for hit in results]
        if ask["relevant"]:
            ranks[line] = reciprocal_rank(map(label_of, results), set(ask["relevant"]))
            by_kind[ask["kind"]].append(ranks[line])
        else:
            unmarked.append(any(not hit.get("partial") for hit in results))
    even, odd = (fmean(rank for line, rank in ranks.items() if line % 2 == half) for half in (0, 1))
    kinds = {kind: fmean(values) for kind, values in by_kind.items()}
    return AskScores(
        list(ranks.values()), (even, odd), kinds, sum(unmarked), len(unmarked), fmean(are_partial)
    )


def documents(source: Path) -> Iterator[dict[str, str]]:
    """The six sites' items for another engine, each under its label."""

    def document(site: str, name: object, title: str, *texts: str | list[str] | None) -> dict[str, str]:
        lines = (" ".join(text) if isinstance(text, list) else text or "" for text in texts)
        return {"id": f"{site}:{name}", "title": title, "text": "\n".join(lines)}

    answers = defaultdict(list)
    for row in rows_of(source / "qa/answers.jsonl"):
        answers[row["question_id"]].append(row["body"])
    for row in rows_of(source / "qa/questions.jsonl"):
        yield document("qa", row["id"], row["title"], row["tags"], row["body"], answers[row["id"]])
    for row in rows_of(source / "blog/posts.jsonl"):
        yield document("blog", row["id"], row["title"], row["tags"], row["content"])
    for row in rows_of(source / "gallery/images.jsonl"):
        yield document("gallery", row["id"], row["title"], row["tags"], row["description"])
    for row in json.loads((source / "res/index.json").read_bytes()):
        yield document("res", row["name"], row["name"], row["category"], row["description"])
    for site in ("docs", "weekly"):
        for file in sorted((source / site).rglob("*.md")):
            text = file.read_text(encoding="utf-8")
            title = _TITLE.search(text)
            yield document(site, file.relative_to(source / site).as_posix(), title[1] if title else "", text)
