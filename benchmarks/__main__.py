"""Measures relevance, speed and memory through the gateway on stdio, and prints a Markdown table.

    python -m benchmarks PATH [--only relevance speed scale]

PATH is a corpus (see benchmarks/corpus.py) that also has cmrc2018/, tech-answers/ and six-sites/ in relevance/.
It exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import anyio

from benchmarks import asks, cjk, meilisearch, relevance, speed
from benchmarks.corpus import Corpus, loaded
from tests.support.opensearch import OpenSearch

_PARTS = ("relevance", "speed", "scale")
_LEAST_MRR = {"cmrc2018": 0.992, "tech-answers": 0.731}
_OPENSEARCH_HEAP_MB = 768


class Table:
    def __init__(self) -> None:
        self.all_met = True
        print("| Measure | Target | Measured | Met |\n|---|---|---|---|")

    def row(self, measure: str, measured: str, target: str = "", met: bool | None = None) -> None:
        self.all_met &= met is not False
        print(
            f"| {measure} | {target} | {measured} | {'' if met is None else 'yes' if met else '**no**'} |",
            flush=True,
        )


def measure_relevance(source: Path, table: Table) -> None:
    for name, least in _LEAST_MRR.items():
        dataset = relevance.RelevanceSet.read(source / "relevance" / name)
        with tempfile.TemporaryDirectory() as scratch:
            ranks = anyio.run(relevance.reciprocal_ranks, dataset, Path(scratch, "one"), [1])
            split = anyio.run(
                relevance.reciprocal_ranks, dataset, Path(scratch, "six"), relevance.UNEVEN_SHARES
            )
        mrr, kept = fmean(ranks), fmean(split) / fmean(ranks)
        halves = f"{mrr:.4f} (tuning half {fmean(ranks[::2]):.4f}, other half {fmean(ranks[1::2]):.4f})"
        table.row(f"MRR@10, `{name}`, {len(ranks):,} queries", halves, f"{least} or more", mrr >= least)
        table.row(
            "The same, split over six sites",
            f"{kept:.1%} ({fmean(split):.4f})",
            "99% of one site's",
            kept >= 0.99,
        )
        with OpenSearch(heap_mb=_OPENSEARCH_HEAP_MB) as server:
            queries = [([keyword], relevant) for keyword, relevant in dataset.queries]
            compare_with_cjk(table, "The same", cjk.reciprocal_ranks(server, dataset.documents, queries), mrr)
        if meilisearch.PROGRAM:
            table.row(
                "The same, Meilisearch", "{:.4f}, in {:.1f} ms a search".format(*meilisearch.score(dataset))
            )


def compare_with_cjk(table: Table, measure: str, ranks: list[float], ours: float) -> None:
    theirs = fmean(ranks)
    table.row(f"{measure}, OpenSearch's `cjk` analyzer", f"{theirs:.4f}", "behind ours", theirs < ours)


def measure_asks(source: Path, corpus: Corpus, table: Table) -> None:
    requests = asks.read_asks(source)
    found = anyio.run(asks.measure, corpus, requests)
    ways = [("`keyword` with `also`", found.reworded, 0.935), ("`text` alone", found.as_typed, 0.55)]
    for name, scores, least in ways:
        measured = "{:.3f} (tuning half {:.3f}, other half {:.3f})".format(scores.mrr, *scores.halves)
        table.row(f"MRR@10, requests, {name}", measured, f"{least} or more", scores.mrr >= least)
        unmarked = f"{scores.unmarked} of {scores.unanswerable}"
        table.row(
            "Those with no answer that get an unmarked result", unmarked, "at most 2", scores.unmarked <= 2
        )
        with OpenSearch(heap_mb=_OPENSEARCH_HEAP_MB) as server:
            queries = [
                (asks.wordings_of(ask, as_typed=scores is found.as_typed), set(ask["relevant"]))
                for ask in requests
                if ask["relevant"]
            ]
            ranks = cjk.reciprocal_ranks(server, asks.documents(source), queries)
        compare_with_cjk(table, f"MRR@10, {name}", ranks, scores.mrr)
    five, typo, ratio = (
        found.reworded.in_first_five,
        found.as_typed.by_kind["typo"],
        found.four_ms / found.one_ms,
    )
    table.row("A right item in the first five, with `also`", f"{five:.0%}", "98% or more", five >= 0.98)
    partial = found.reworded.partial_share
    table.row(
        "Partial results beside whole matches, with `also`", f"{partial:.0%}", "at most 15%", partial <= 0.15
    )
    table.row("MRR@10, `text` with a typo", f"{typo:.3f}", "0.75 or more", typo >= 0.75)
    measured = f"{ratio:.2f} times ({found.four_ms:.0f} against {found.one_ms:.0f} ms)"
    table.row("Four wordings against one, median", measured, "at most twice the time", ratio <= 2)


def measure_searches(table: Table, found: speed.Searches, where: str, least: int, most_mb: int) -> None:
    ratio = found.baseline / found.hub
    measured = (
        f"{ratio:.1f} times ({found.hub:.1f} against {found.baseline:.0f} ms; p95 {found.hub_p95:.0f} ms)"
    )
    table.row(
        f"`search_all`, median, {where}", measured, f"{least} times the baseline's speed", ratio >= least
    )
    table.row("The protocol's own cost in that", f"{found.floor:.1f} ms ({found.floor / found.hub:.0%})")
    table.row(
        f"Memory while serving, {where}",
        f"{found.memory_mb:.0f} MB",
        f"{most_mb} MB",
        found.memory_mb <= most_mb,
    )


def measure_corpus(source: Path, table: Table, parts: list[str]) -> float:
    """Returns the first build's seconds."""
    with loaded(source) as corpus:
        build_s, peak_mb = speed.first_build(corpus)
        table.row("First build of the corpus", f"{build_s:.0f} s, at most {peak_mb:.0f} MB in all processes")
        if "relevance" in parts:
            scores = anyio.run(relevance.six_sites, corpus)
            table.row(
                "MRR@10 and precision at 5, six sites, model-labelled",
                f"{scores.mrr:.3f}, {scores.precision_at_5:.2f}",
            )
            table.row(
                "Its queries with no answer that get an unmarked result",
                f"{scores.unmarked} of {scores.unanswerable}",
            )
            measure_asks(source, corpus, table)
        if "speed" in parts:
            measure_searches(table, anyio.run(speed.searches, corpus, 100), "on the corpus", 10, 300)
            hub, plain = anyio.run(speed.after_idling, corpus, 20)
            measured = f"{hub / plain:.2f} times ({hub:.0f} against {plain:.0f} ms)"
            table.row(
                "The first `search_all` after idling", measured, "no slower than the baseline", hub <= plain
            )
            hub, plain = anyio.run(speed.start_up, corpus, 7)
            measured = f"{hub / plain:.2f} times ({hub:.2f} against {plain:.2f} s)"
            table.row(
                "Start to `tools/list`", measured, "within 1.5 times the baseline's", hub <= 1.5 * plain
            )
            busy, quiet = anyio.run(speed.while_building, corpus)
            measured = f"{busy / quiet:.2f} times ({busy:.0f} against {quiet:.0f} ms)"
            table.row(
                "Searching one site while another builds, p95",
                measured,
                "within 3 times idle",
                busy <= 3 * quiet,
            )
    return build_s


def measure_ten_times(source: Path, table: Table, small_build_s: float) -> None:
    with loaded(source, 10) as corpus:
        build_s, peak_mb = speed.first_build(corpus)
        measured = f"{build_s / small_build_s:.1f} times ({build_s:.0f} s), at most {peak_mb:.0f} MB"
        table.row(
            "First build at ten times", measured, "at most 12 times as long", build_s <= 12 * small_build_s
        )
        measure_searches(table, anyio.run(speed.searches, corpus, 50), "at ten times", 70, 600)
        edit_s = anyio.run(speed.one_edit, corpus)
        measured = f"{edit_s / build_s:.1%} ({edit_s:.1f} s)"
        table.row("One edit at ten times", measured, "under 5% of a full build", edit_s < 0.05 * build_s)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    options = parser.parse_args()
    if not (options.path / "relevance").is_dir():
        parser.error(f"{options.path} is not a corpus: it has no relevance/")
    table = Table()
    if "relevance" in options.only:
        measure_relevance(options.path, table)
    build_s = measure_corpus(options.path, table, options.only)
    if "scale" in options.only:
        measure_ten_times(options.path, table, build_s)
    return 0 if table.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
