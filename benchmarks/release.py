"""Measures this checkout beside any git revision, in one run, and prints a Markdown table.

    python -m benchmarks.release REVISION PATH [--only corpus scale edit sqlite pages huge]

REVISION is installed into a temporary environment. PATH is a corpus: see benchmarks/corpus.py.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import venv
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
from tests.release.installation import CURRENT, Installation
from tests.support.servers import Postgres

T = TypeVar("T")
_PARTS = ("corpus", "scale", "edit", "sqlite", "pages", "huge")
_ROOT = Path(__file__).resolve().parent.parent
_WARM_UP = 20
_SEARCHES = 300


def config_for(corpus: Corpus, name: str) -> Path:
    hub = {"data_dir": str(corpus.folder / f"indexes-{name}")}
    return corpus.write_config(f"{name}.toml", hub=hub, refresh_s=NEVER_S, timeout_s=60)


async def search_times(configs: Mapping[Installation, Path]) -> list[float]:
    """Return each installation's median milliseconds. They get the same keywords, and take turns to go first."""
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


def install(revision: str, folder: Path) -> Installation:
    """Install a git revision of the project into `folder`, with the versions in its own lock file."""
    archive = folder / "source.zip"
    subprocess.run(["git", "archive", f"--output={archive}", revision], cwd=_ROOT, check=True)
    shutil.unpack_archive(archive, folder / "source")
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    pip_install = [str(python), "-m", "pip", "install", "--quiet", "--constraint=requirements.lock", "."]
    subprocess.run(pip_install, cwd=folder / "source", check=True)
    return Installation(python)


def _figure(value: float, unit: str) -> str:
    if value >= 100:
        return f"{value:,.0f} {unit}"
    if value >= 1:
        return f"{value:.1f} {unit}"
    return f"{value:.2f} {unit}"


def _print_row(measure: str, unit: str, values: Sequence[float]) -> None:
    ours, theirs = values
    print(
        f"| {measure} | {_figure(ours, unit)} | {_figure(theirs, unit)} | {ours / theirs:.3g} |", flush=True
    )


def _on_both(other: Installation, measure: Callable[..., Awaitable[T]], *arguments: object) -> list[T]:
    """Return what `measure` gives for this checkout, and then for `other`."""
    results = []
    for installation in (CURRENT, other):
        with tempfile.TemporaryDirectory() as folder:
            results.append(anyio.run(measure, installation, *arguments, Path(folder)))
    return results


def _measure_corpus(other: Installation, source: Path, times: int) -> None:
    name = "the corpus" if times == 1 else f"{times} times the corpus"
    with loaded(source, times) as corpus:
        configs = {CURRENT: config_for(corpus, "current"), other: config_for(corpus, "other")}
        _print_row(f"First build of {name}", "s", [costs.build_s(*pair) for pair in configs.items()])
        _print_row(f"`search_all` on {name}, median", "ms", anyio.run(search_times, configs))
        megabytes = [anyio.run(memory_mb, *pair) for pair in configs.items()]
        _print_row(f"Memory while serving {name}", "MB", megabytes)
        if times == 1:
            seconds = []
            for number, installation in enumerate(configs):
                seconds.append(costs.build_s(installation, config_for(corpus, f"blog-{number}"), "blog"))
            _print_row("First build of its blog alone", "s", seconds)


def _measure_edit(other: Installation) -> None:
    with Postgres() as server:
        forum = server.create_database()
        costs.fill_forum(forum)
        edits = _on_both(other, costs.one_edit, forum)
    _print_row(f"One edit among {costs.ROWS:,} rows: CPU", "s", [edit.cpu_s for edit in edits])
    _print_row("The same: read from the database", "kB", [edit.kilobytes for edit in edits])
    seen = " | ".join("yes" if edit.is_seen_at_once else "no" for edit in edits)
    print(f"| The same: seen by the next search | {seen} | |", flush=True)


def _measure(other: Installation, source: Path, parts: Sequence[str]) -> None:
    if "corpus" in parts:
        _measure_corpus(other, source, times=1)
    if "scale" in parts:
        _measure_corpus(other, source, times=10)
    if "edit" in parts:
        _measure_edit(other)
    if "sqlite" in parts:
        _print_row(
            "The site's slowest SQLite write during checks", "ms", _on_both(other, costs.longest_write_ms)
        )
    if "pages" in parts:
        _print_row("Eight pages of a long item: CPU", "s", _on_both(other, costs.eight_pages_cpu_s))
    if "huge" in parts:
        ratios = [busy / quiet for busy, quiet in _on_both(other, costs.beside_a_huge_item)]
        _print_row("Another site's p95 beside a 17 MB item", "times idle", ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("revision", help="the commit, tag or branch to compare with")
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        other = install(options.revision, Path(folder))
        print(f"| Measure | This checkout | {options.revision} | Ratio |\n|---|---|---|---|")
        _measure(other, options.path, options.only)


if __name__ == "__main__":
    main()
