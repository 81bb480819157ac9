"""Measures relevance through the gateway on stdio, and prints a Markdown table.

    python -m benchmarks PATH

PATH is a corpus (see benchmarks/corpus.py) that also has cmrc2018/, tech-answers/ and six-sites/ in relevance/.
It exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import anyio

from benchmarks import asks, cjk, meilisearch, relevance
from benchmarks.corpus import Corpus, loaded
from benchmarks.measuring import build_indexes
from tests.support.opensearch import OpenSearch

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
    five = found.reworded.in_first_five
    typo = found.as_typed.by_kind["typo"]
    table.row("A right item in the first five, with `also`", f"{five:.0%}", "98% or more", five >= 0.98)
    partial = found.reworded.partial_share
    table.row(
        "Partial results beside whole matches, with `also`", f"{partial:.0%}", "at most 15%", partial <= 0.15
    )
    table.row("MRR@10, `text` with a typo", f"{typo:.3f}", "0.75 or more", typo >= 0.75)


def measure_corpus(source: Path, table: Table) -> None:
    with loaded(source) as corpus:
        build_indexes(corpus.config)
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    options = parser.parse_args()
    if not (options.path / "relevance").is_dir():
        parser.error(f"{options.path} is not a corpus: it has no relevance/")
    table = Table()
    measure_relevance(options.path, table)
    measure_corpus(options.path, table)
    return 0 if table.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
