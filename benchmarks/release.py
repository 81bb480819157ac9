"""Measures the speed and memory of this checkout beside any git revision, in one run, and prints a Markdown table.

    python -m benchmarks.release REVISION PATH [--only corpus scale edit sqlite pages huge]

Both are installed into temporary environments. PATH is a corpus: see benchmarks/corpus.py. On the corpus, SQL's LIKE
is measured too, and so is qmd if it is on PATH.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import venv
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import anyio

from benchmarks import asks, costs, qmd, speed
from benchmarks.contenders import Contender, InstalledHub, Like
from benchmarks.corpus import loaded
from benchmarks.queries import fresh_queries
from tests.release.installation import Installation
from tests.support.servers import Postgres

T = TypeVar("T")
_PARTS = ("corpus", "scale", "edit", "sqlite", "pages", "huge")
_ROOT = Path(__file__).resolve().parent.parent
_SEARCHES = 320
_BUILDS = 3
_SCALE = 10
_PEER_COLUMNS = 2


def install(source: Path, environment: Path) -> Installation:
    """Install a copy of the project into a new environment, with the versions in its own lock file."""
    venv.create(environment, with_pip=True)
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    pip_install = [str(python), "-m", "pip", "install", "--quiet", "--constraint=requirements.lock", "."]
    subprocess.run(pip_install, cwd=source, check=True)
    return Installation(python)


def export(revision: str, folder: Path) -> Path:
    """Write the files of a git revision under `folder`, and return their root."""
    archive = folder / "source.zip"
    subprocess.run(["git", "archive", f"--output={archive}", revision], cwd=_ROOT, check=True)
    shutil.unpack_archive(archive, folder / "source")
    return folder / "source"


def _figure(value: float, unit: str) -> str:
    if value >= 100:
        return f"{value:,.0f} {unit}"
    if value >= 10:
        return f"{value:.1f} {unit}"
    return f"{value:.2f} {unit}"


def _print_cells(measure: str, ours: str, theirs: str, ratio: str, peers: Sequence[str]) -> None:
    blanks = [""] * (_PEER_COLUMNS - len(peers))
    print("|", " | ".join([measure, ours, theirs, ratio, *peers, *blanks]), "|", flush=True)


def _print_row(measure: str, unit: str, values: Sequence[float]) -> None:
    """Print this checkout's value, the revision's, their ratio, and any values of the peers."""
    ours, theirs, *peers = [_figure(value, unit) for value in values]
    _print_cells(measure, ours, theirs, f"{values[0] / values[1]:.2f}", peers)


def _searches(source: Path) -> dict[str, list[speed.Wordings]]:
    """Return the searches to time, by the name of their row."""
    return {
        "`search_all`, median": [(keyword, ()) for keyword in islice(fresh_queries(), _SEARCHES)],
        "`search_all` with `also`, median": [(ask["keyword"], ask["also"]) for ask in asks.read_asks(source)],
    }


def _measure_corpus(installations: Sequence[Installation], source: Path) -> None:
    with loaded(source) as corpus:
        hubs = [InstalledHub(each, corpus, str(number)) for number, each in enumerate(installations)]
        peers: list[Contender] = [Like(corpus)]
        if qmd.PROGRAM:
            peers.append(qmd.Qmd(source, corpus.folder / "qmd"))
        contenders = [*hubs, *peers]

        builds = speed.first_builds(contenders, _BUILDS)
        _print_row("First build", "s", [build.seconds for build in builds])
        _print_row("The same: CPU", "s", [build.cpu_s for build in builds])
        starts = anyio.run(speed.first_answers, contenders)
        _print_row("From start to the first answer", "s", [start.seconds for start in starts])
        _print_row("The same: CPU", "s", [start.cpu_s for start in starts])
        ours, theirs, *_ = [str(start.incomplete) for start in starts]
        _print_cells("The same: answers that were stale", ours, theirs, "", [])
        for measure, searches in _searches(source).items():
            # A peer's scan of every row would empty the processor's caches between the hubs' turns.
            measured = anyio.run(speed.search_times, hubs, searches)
            measured += anyio.run(speed.search_times, peers, searches)
            _print_row(measure, "ms", [each.median_ms for each in measured])
            ours, theirs, *of_peers = [f"{each.empty_share:.0%}" for each in measured]
            _print_cells("The same: searches with no result", ours, theirs, "", of_peers)
        megabytes = [anyio.run(speed.memory_mb, contender) for contender in contenders]
        _print_row("Memory after 500 searches, without mapped files", "MB", megabytes)


def _measure_scale(installation: Installation, source: Path) -> None:
    """Compare this checkout on ten copies of the corpus with itself on one."""
    with loaded(source, _SCALE) as large, loaded(source) as small:
        hubs = [InstalledHub(installation, corpus, "scale") for corpus in (large, small)]
        for hub in hubs:
            hub.build()
        for measure, searches in _searches(source).items():
            large_ms, small_ms = [each.median_ms for each in anyio.run(speed.search_times, hubs, searches)]
            both = f"{_figure(large_ms, 'ms')}, against {_figure(small_ms, 'ms')}"
            _print_cells(f"{measure}, at ten times the corpus", both, "", f"{large_ms / small_ms:.2f}", [])


def _on_each(
    installations: Sequence[Installation], measure: Callable[..., Awaitable[T]], *arguments: object
) -> list[T]:
    """Return what `measure` gives for each installation, in a folder of its own."""
    results = []
    for installation in installations:
        with tempfile.TemporaryDirectory() as folder:
            results.append(anyio.run(measure, installation, *arguments, Path(folder)))
    return results


def _measure_edit(installations: Sequence[Installation]) -> None:
    with Postgres() as server:
        forum = server.create_database()
        costs.fill_forum(forum)
        edits = _on_each(installations, costs.one_edit, forum)
    _print_row(f"One edit among {costs.ROWS:,} rows: CPU", "s", [edit.cpu_s for edit in edits])
    _print_row("The same: read from the database", "kB", [edit.kilobytes for edit in edits])
    ours, theirs = ["yes" if edit.is_seen_at_once else "no" for edit in edits]
    _print_cells("The same: seen by the next search", ours, theirs, "", [])


def _measure_costs(installations: Sequence[Installation], parts: Sequence[str]) -> None:
    if "edit" in parts:
        _measure_edit(installations)
    if "sqlite" in parts:
        _print_row(
            "The site's slowest SQLite write during checks",
            "ms",
            _on_each(installations, costs.longest_write_ms),
        )
    if "pages" in parts:
        _print_row("Eight pages of a long item: CPU", "s", _on_each(installations, costs.eight_pages_cpu_s))
    if "huge" in parts:
        ratios = [busy / quiet for busy, quiet in _on_each(installations, costs.beside_a_huge_item)]
        _print_row("Another site's p95 beside a 17 MB item", "times idle", ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("revision", help="the commit, tag or branch to compare with")
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        theirs = install(export(options.revision, folder), folder / "revision")
        ours = install(_ROOT, folder / "checkout")
        print(f"| Measure | This checkout | {options.revision} | Ratio | SQL's `LIKE` | qmd |")
        print("|---|---|---|---|---|---|")
        if "corpus" in options.only:
            _measure_corpus([ours, theirs], options.path)
        if "scale" in options.only:
            _measure_scale(ours, options.path)
        _measure_costs([ours, theirs], options.only)


if __name__ == "__main__":
    main()
