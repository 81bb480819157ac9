"""Precision of `search_all(like=...)` on a model-labelled set, and the time of `like`, `count_by` and addresses.

    python -m benchmarks.related PATH

PATH is a corpus, as for `python -m benchmarks`. related_items.jsonl has 60 sources: 49 items drawn at random with
seed 2028, and 11 passages that a model wrote. All were chosen before any result was seen, and none was in the two
earlier sets that the search was tuned on. The model judged the first five results of each, with the default limit and
with `limit=5`.

A result is related if it is on the source's specific subject: a writer would link to it, or it asks the same question.
A shared field, such as Linux, is not enough. A newsletter is judged by the entry that matched, but labelled as a whole
issue. Only results that were shown have labels, so the set does not measure recall.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import fmean, median
from typing import Any

import anyio

from benchmarks.asks import read_asks
from benchmarks.corpus import loaded
from benchmarks.measuring import NEVER_S, build_indexes, gateway, timed
from benchmarks.relevance import label_of, rows_of
from tests.support.hub import Caller

Arguments = dict[str, Any]

_LABELLED = Path(__file__).with_name("related_items.jsonl")
_SEED = 2026
_RESULTS_SCORED = 5
_ADDRESSES_PER_CALL = 10
_LINK_TARGET = re.compile(r"(?<!!)\[[^\[\]]+\]\((https?://[^\s()]+)\)")
_LIMITS: dict[str, Arguments] = {"The default limit": {}, "`limit=5`": {"limit": 5}}
_PLAIN = "`keyword` alone"
_PASSAGE = "Passage"
_NEWSLETTER = "Newsletter issue"
_KINDS_BY_SITE = {
    "blog": "Blog post",
    "docs": "Docs page",
    "qa": "Question",
    "res": "Download",
    "gallery": "Image",
    "weekly": _NEWSLETTER,
}


@dataclass(frozen=True)
class Source:
    """An item or a passage, with the labels of the results that were judged for it."""

    like: str
    related: frozenset[str]
    unrelated: frozenset[str]

    @property
    def kind(self) -> str:
        site = self.like.partition(":")[0]
        return _KINDS_BY_SITE.get(site, _PASSAGE)


@dataclass(frozen=True)
class Outcome:
    """How many results one source got. `related` and `unjudged` are counted among those that are `scored`."""

    kind: str
    shown: int
    scored: int
    related: int
    unjudged: int


@dataclass(frozen=True)
class RelatedResults:
    """Every source's outcome under each limit, and the median milliseconds of each kind of call."""

    outcomes: dict[str, list[Outcome]]
    median_ms: dict[str, float]


async def measure(config: Path, corpus_folder: Path) -> RelatedResults:
    """Measure a gateway whose sites are the corpus, already indexed."""
    outcomes = {}
    async with gateway(config) as hub:
        sources = await _read_sources(hub)
        for name, limit in _LIMITS.items():
            outcomes[name] = [await _score(hub, source, limit) for source in sources]
    # A new gateway, so that scoring has not warmed its caches.
    async with gateway(config) as hub:
        median_ms = await _times(hub, _rounds(sources, corpus_folder))
    return RelatedResults(outcomes, median_ms)


async def _read_sources(hub: Caller) -> list[Source]:
    sources = []
    for row in rows_of(_LABELLED):
        like = row["like"]
        if like.startswith("res:"):
            like = await _find_download(hub, like)
        sources.append(Source(like, frozenset(row["related"]), frozenset(row["unrelated"])))
    return sources


async def _find_download(hub: Caller, label: str) -> str:
    """Return the `site:id` of a download. The set has only its name, since the gateway makes up the id."""
    reply = await hub.call("search_content", site="res", keyword=label.removeprefix("res:"), limit=20)
    for result in reply["results"]:
        if label_of(result) == label:
            return f"res:{result['id']}"
    raise LookupError(f"{label} was not found; use the corpus that {_LABELLED.name} was labelled on")


async def _score(hub: Caller, source: Source, limit: Arguments) -> Outcome:
    reply = await hub.call("search_all", like=source.like, **limit)
    if "errors" in reply:
        raise RuntimeError(f"search_all(like={source.like!r}) gave {reply['errors']}")
    labels = [label_of(result) for result in reply["results"][:_RESULTS_SCORED]]
    judged = source.related | source.unrelated
    return Outcome(
        kind=source.kind,
        shown=len(reply["results"]),
        scored=len(labels),
        related=sum(label in source.related for label in labels),
        unjudged=sum(label not in judged for label in labels),
    )


def _rounds(sources: Sequence[Source], corpus_folder: Path) -> Iterator[dict[str, Arguments]]:
    """Yield one call of each kind for every keyword in asks.jsonl. The set's items and passages are reused."""
    chance = random.Random(_SEED)
    keywords = [ask["keyword"] for ask in read_asks(corpus_folder)]
    # Another order, since a count would be quicker just after a search for the same keyword.
    counted_keywords = chance.sample(keywords, len(keywords))
    items = cycle(source.like for source in sources if source.kind not in (_PASSAGE, _NEWSLETTER))
    passages = cycle(source.like for source in sources if source.kind == _PASSAGE)
    files = sorted((corpus_folder / "weekly").glob("*.md"))
    issues = cycle(chance.sample(files, len(files)))
    addresses = _addresses_in(files)
    for keyword, counted_keyword in zip(keywords, counted_keywords, strict=True):
        yield {
            _PLAIN: {"keyword": keyword},
            "`like` an item": {"like": next(items)},
            "`like` a passage": {"like": next(passages)},
            "`like` a newsletter issue": {"like": f"weekly:{next(issues).name}"},
            '`count_by="year"` with a keyword': {"keyword": counted_keyword, "count_by": "year"},
            '`count_by="tag"` with none': {"count_by": "tag"},
            "Ten addresses": {"keyword": " ".join(chance.sample(addresses, _ADDRESSES_PER_CALL))},
        }


def _addresses_in(files: Sequence[Path]) -> list[str]:
    """Return the distinct addresses that some Markdown files link to."""
    addresses: set[str] = set()
    for file in files:
        addresses.update(_LINK_TARGET.findall(file.read_text(encoding="utf-8")))
    return sorted(addresses)


async def _times(hub: Caller, rounds: Iterator[dict[str, Arguments]]) -> dict[str, float]:
    """Return each kind of call's median milliseconds. Rounds are shuffled, so that no kind always follows another."""
    chance = random.Random(_SEED)
    times: dict[str, list[float]] = {}
    for calls in rounds:
        for name in calls:
            times.setdefault(name, [])
        for name in chance.sample(list(calls), len(calls)):
            times[name].append(await timed(hub, "search_all", **calls[name]))
    return {name: median(values) for name, values in times.items()}


def print_results(results: RelatedResults) -> None:
    for limit, outcomes in results.outcomes.items():
        by_kind = defaultdict(list)
        for outcome in outcomes:
            by_kind[outcome.kind].append(outcome)
        print(f"| {limit} | Sources | Precision of the first five | Unjudged | Shown per source | Get none |")
        print("|---|---|---|---|---|---|")
        _print_row("All", outcomes)
        for kind, of_kind in by_kind.items():
            _print_row(kind, of_kind)
        print()

    print("| `search_all` with | Median | Ratio to a plain search |\n|---|---|---|")
    for name, milliseconds in results.median_ms.items():
        print(f"| {name} | {milliseconds:.1f} ms | {milliseconds / results.median_ms[_PLAIN]:.2f} |")


def _print_row(name: str, outcomes: Sequence[Outcome]) -> None:
    """Print the figures of some sources. Precision pools their results, so a source with none does not lower it."""
    scored = sum(outcome.scored for outcome in outcomes)
    related = sum(outcome.related for outcome in outcomes)
    unjudged = sum(outcome.unjudged for outcome in outcomes)
    shown = fmean(outcome.shown for outcome in outcomes)
    empty = sum(outcome.shown == 0 for outcome in outcomes)
    precision = "no results"
    if scored:
        precision = f"{related / scored:.2f} ({related} of {scored})"
    print(f"| {name} | {len(outcomes)} | {precision} | {unjudged} | {shown:.1f} | {empty} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    arguments = parser.parse_args()

    with loaded(arguments.path) as corpus:
        config = corpus.write_config("related.toml", refresh_s=NEVER_S, timeout_s=60)
        build_indexes(config)
        print_results(anyio.run(measure, config, arguments.path))


if __name__ == "__main__":
    main()
