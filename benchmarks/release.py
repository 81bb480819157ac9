"""Measures this checkout beside the released commit, in one run, and prints a Markdown table.

    python -m benchmarks.release PATH [--only corpus scale edit sqlite pages huge]

PATH is a corpus: see benchmarks/corpus.py.
"""

import argparse
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from typing import TypeVar

import anyio

from benchmarks import costs
from benchmarks.corpus import Corpus, loaded
from benchmarks.measuring import NEVER_S, gateway, gateway_process, resident_mb, timed
from benchmarks.queries import fresh_queries
from tests.release.installation import CURRENT, Installation, released
from tests.support.servers import Postgres

T = TypeVar("T")
_PARTS = ("corpus", "scale", "edit", "sqlite", "pages", "huge")
_WARM_UP, _SEARCHES = 20, 300


def config_for(corpus: Corpus, name: str) -> Path:
    hub = {"data_dir": str(corpus.folder / f"indexes-{name}")}
    return corpus.write_config(f"{name}.toml", hub=hub, refresh_s=NEVER_S, timeout_s=60)


async def search_times(configs: Mapping[Installation, Path]) -> list[float]:
    """Each one's median milliseconds. They get the same keywords, and take turns to go first."""
    queries = fresh_queries()
    async with AsyncExitStack() as stack:
        hubs = [await stack.enter_async_context(gateway(path, each.python)) for each, path in configs.items()]
        times: dict[object, list[float]] = {hub: [] for hub in hubs}
        for _ in range(_WARM_UP + _SEARCHES):
            keyword = next(queries)
            hubs.reverse()
            for hub in hubs:
                times[hub].append(await timed(hub, "search_all", keyword=keyword))
    return [median(values[_WARM_UP:]) for values in times.values()]


async def memory_mb(installation: Installation, config: Path) -> float:
    async with gateway(config, installation.python) as hub:
        for keyword, _ in zip(fresh_queries(), range(500), strict=False):
            await timed(hub, "search_all", keyword=keyword)
        return resident_mb(gateway_process())


def _row(measure: str, unit: str, values: Sequence[float]) -> None:
    now, before = (f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f} {unit}" for value in values)
    print(f"| {measure} | {now} | {before} | {values[0] / values[1]:.3g} |", flush=True)


def _on_both(measure: Callable[..., Awaitable[T]], *arguments: object) -> list[T]:
    results = []
    for installation in (CURRENT, released()):
        with tempfile.TemporaryDirectory() as folder:
            results.append(anyio.run(measure, installation, *arguments, Path(folder)))
    return results


def _measure_corpus(source: Path, times: int) -> None:
    name = "the corpus" if times == 1 else f"{times} times the corpus"
    with loaded(source, times) as corpus:
        configs = {CURRENT: config_for(corpus, "current"), released(): config_for(corpus, "release")}
        _row(f"First build of {name}", "s", [costs.build_s(*pair) for pair in configs.items()])
        _row(f"`search_all` on {name}, median", "ms", anyio.run(search_times, configs))
        _row(f"Memory while serving {name}", "MB", [anyio.run(memory_mb, *pair) for pair in configs.items()])
        if times == 1:
            seconds = [
                costs.build_s(each, config_for(corpus, f"blog-{n}"), "blog") for n, each in enumerate(configs)
            ]
            _row("First build of its blog alone", "s", seconds)


def _measure_edit() -> None:
    with Postgres() as server:
        costs.fill_forum(forum := server.create_database())
        edits = _on_both(costs.one_edit, forum)
    _row(f"One edit among {costs.ROWS:,} rows: CPU", "s", [edit.cpu_s for edit in edits])
    _row("The same: read from the database", "kB", [edit.kilobytes for edit in edits])
    seen = " | ".join("yes" if edit.is_seen_at_once else "no" for edit in edits)
    print(f"| The same: seen by the next search | {seen} | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    options = parser.parse_args()
    print("| Measure | This checkout | The release | Ratio |\n|---|---|---|---|")
    for part, times in (("corpus", 1), ("scale", 10)):
        if part in options.only:
            _measure_corpus(options.path, times)
    if "edit" in options.only:
        _measure_edit()
    if "sqlite" in options.only:
        _row("The site's slowest SQLite write during checks", "ms", _on_both(costs.longest_write_ms))
    if "pages" in options.only:
        _row("Eight pages of a long item: CPU", "s", _on_both(costs.eight_pages_cpu_s))
    if "huge" in options.only:
        ratios = [busy / quiet for busy, quiet in _on_both(costs.beside_a_huge_item)]
        _row("Another site's p95 beside a 17 MB item", "times idle", ratios)


if __name__ == "__main__":
    main()
