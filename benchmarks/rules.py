"""What each rule of the scorer earns: MRR@10 with the rule taken out, on the queries that were not tuned on.

    python -m benchmarks.rules PATH

PATH is a corpus, as for `python -m benchmarks`. The gateway runs in this process, so that a rule can be switched off.
"""

import argparse
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import anyio

from benchmarks.asks import read_asks, wordings_of
from benchmarks.corpus import Corpus, loaded
from benchmarks.measuring import NEVER_S, build_indexes
from benchmarks.relevance import RelevanceSet, blog_of, label_of, reciprocal_rank
from sitehub_core.model.limits import DEFAULT_RESULTS_PER_SITE
from sitehub_core.search import query, scoring
from tests.support.hub import Caller, open_hub, write_config

Changes = Mapping[str, Any]

_RULES: dict[str, Changes] = {
    "A word in the title": {"TITLE_BONUS": 0},
    "A title that the keyword spells out": {"NAMED_TITLE_FACTOR": 1},
    "A word in the tags or category": {"LABEL_BONUS": 0},
    "A heading that has every word": {"HEADING_BONUS": 0},
    "A page that mainly links to others": {"INDEX_PAGE_FACTOR": 1},
    "A word near the start": {"OPENING_BONUS": 0},
    "Words together in one passage": {"BEST_PASSAGE_BONUS": 0},
    "More of the subject": {"COVERAGE_POWER": 0},
    "An item with nothing to read": {"STUB_FACTOR": 1},
    "Pieces of a long word": {"PIECE_WEIGHT": 1e-6},
    "Neighbours side by side": {"NEIGHBOUR_WEIGHT": 1e-6, "FILLER_NEIGHBOUR_WEIGHT": 1e-6},
    "A match across a word boundary": {"_MAX_BOUNDARY_MATCHES": 0},
    "The scores of other wordings": {"OTHER_WORDING_SHARE": 0},
}


@dataclass(frozen=True)
class Trial:
    """Searches whose right answers are known, and the gateway to put them to."""

    hub: Caller
    searches: Sequence[tuple[Sequence[str], set[str]]]
    limit: int = DEFAULT_RESULTS_PER_SITE

    async def mrr(self) -> float:
        ranks = []
        for (keyword, *also), relevant in self.searches:
            reply = await self.hub.call("search_all", keyword=keyword, also=also, limit=self.limit)
            ranks.append(reciprocal_rank(map(label_of, reply["results"]), relevant))
        return fmean(ranks)


@asynccontextmanager
async def trials(source: Path, corpus: Corpus, half: int) -> AsyncIterator[dict[str, Trial]]:
    """Half 0 is the one that was tuned on."""

    async def hub_of(config: Path) -> Caller:
        await anyio.to_thread.run_sync(build_indexes, config)
        return await stack.enter_async_context(open_hub(config))

    async with AsyncExitStack() as stack:
        found = {}
        for name, every in (("cmrc2018", 8), ("tech-answers", 2)):
            dataset, folder = RelevanceSet.read(source / "relevance" / name), corpus.folder / name
            folder.mkdir()
            hub = await hub_of(write_config(folder, {"blog": blog_of(dataset.documents, folder / "blog.db")}))
            searches = [([text], {f"blog:{each}" for each in ids}) for text, ids in dataset.queries]
            found[f"`{name}`"] = Trial(hub, searches[half::every], limit=10)
        hub = await hub_of(corpus.write_config("rules.toml", refresh_s=NEVER_S, timeout_s=60))
        asks = [ask for ask in read_asks(source)[half::2] if ask["relevant"]]
        for name, as_typed in (("Requests, reworded", False), ("As typed", True)):
            found[name] = Trial(hub, [(wordings_of(a, as_typed=as_typed), set(a["relevant"])) for a in asks])
        yield found


@contextmanager
def changed(changes: Changes) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch.object(scoring if hasattr(scoring, name) else query, name, value))
        query.parse_query.cache_clear()
        yield


async def _measure(source: Path, corpus: Corpus) -> None:
    async with trials(source, corpus, half=1) as found:
        print("| Rule |", " | ".join(found), "|\n" + "|---" * (len(found) + 1) + "|")
        whole = [await trial.mrr() for trial in found.values()]
        print("| With every rule |", " | ".join(f"{mrr:.3f}" for mrr in whole), "|", flush=True)
        for rule, changes in _RULES.items():
            with changed(changes):
                gains = [mrr - await trial.mrr() for mrr, trial in zip(whole, found.values(), strict=True)]
            print(f"| {rule} |", " | ".join(f"{gain:+.3f}" for gain in gains), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    source = parser.parse_args().path
    with loaded(source) as corpus:
        anyio.run(_measure, source, corpus)


if __name__ == "__main__":
    main()
