"""The measures of start-up, search, memory and building. Each takes turns between the programs that it compares."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import islice
from statistics import median
from typing import NamedTuple

import psutil
from mcp import Client

from benchmarks.contenders import Contender, IncompleteReplyError
from benchmarks.measuring import connect, unmapped_mb
from benchmarks.queries import TYPOS, fresh_queries

Wordings = tuple[str, Sequence[str]]
"""A keyword, and its other wordings."""

_STARTS = 9
_WARM_UP = 20
_SEARCHES_BEFORE_MEMORY = 500
_CPU_SAMPLE_GAP_S = 0.1


class Start(NamedTuple):
    """The time from starting a process to its first answer."""

    seconds: float
    cpu_s: float
    incomplete: int
    """How many of the first answers were stale, or lacked a site."""


class Searches(NamedTuple):
    median_ms: float
    empty_share: float
    """The share of the searches that gave no result, and so may be quick for the wrong reason."""


class Build(NamedTuple):
    seconds: float
    cpu_s: float


class _NewProcesses:
    """The processes that this one starts from now on, and theirs, even after their parents have ended."""

    def __init__(self) -> None:
        self._earlier = set(psutil.Process().children())
        self._cpu_s: dict[psutil.Process, float] = {}

    def running(self) -> list[psutil.Process]:
        found = []
        for child in set(psutil.Process().children()) - self._earlier:
            with suppress(psutil.Error):
                found += [child, *child.children(recursive=True)]
        return found

    def cpu_s(self) -> float:
        """Return the CPU time that they have used. One that has ended counts as it was at the last call."""
        for process in {*self._cpu_s, *self.running()}:
            with suppress(psutil.Error):
                times = process.cpu_times()
                self._cpu_s[process] = times.user + times.system
        return sum(self._cpu_s.values())


def _in_turns(contenders: Sequence[Contender], turn: int) -> Iterator[Contender]:
    """Yield every contender, with a different one first in each turn."""
    for number in range(len(contenders)):
        yield contenders[(turn + number) % len(contenders)]


def first_builds(contenders: Sequence[Contender], rounds: int) -> list[Build]:
    """Build each contender's index from nothing a few times, and return the medians."""
    builds: dict[Contender, list[Build]] = {contender: [] for contender in contenders}
    for turn in range(rounds):
        for contender in _in_turns(contenders, turn):
            builds[contender].append(_measure_build(contender.build))
    return [Build(*map(median, zip(*measured, strict=True))) for measured in builds.values()]


def _measure_build(build: Callable[[], None]) -> Build:
    processes = _NewProcesses()
    done = threading.Event()

    def sample_cpu() -> None:
        while not done.wait(_CPU_SAMPLE_GAP_S):
            processes.cpu_s()

    threading.Thread(target=sample_cpu).start()
    started = time.perf_counter()
    try:
        build()
    finally:
        done.set()
    return Build(time.perf_counter() - started, processes.cpu_s())


async def first_answers(contenders: Sequence[Contender]) -> list[Start]:
    """Start each contender on its built index, list its tools and search at once. Return the medians."""
    starts: dict[Contender, list[Start]] = {contender: [] for contender in contenders}
    for turn, keyword in enumerate(islice(fresh_queries(), _STARTS)):
        for contender in _in_turns(contenders, turn):
            starts[contender].append(await _first_answer(contender, keyword))

    medians = []
    for measured in starts.values():
        seconds, cpu_s, incomplete = zip(*measured, strict=True)
        medians.append(Start(median(seconds), median(cpu_s), sum(incomplete)))
    return medians


async def _first_answer(contender: Contender, keyword: str) -> Start:
    processes = _NewProcesses()
    incomplete = 0
    started = time.perf_counter()
    async with connect(contender.server) as client:
        await client.list_tools()
        try:
            await contender.search(client, keyword)
        except IncompleteReplyError:
            incomplete = 1
        return Start(time.perf_counter() - started, processes.cpu_s(), incomplete)


async def search_times(contenders: Sequence[Contender], searches: Sequence[Wordings]) -> list[Searches]:
    """Give each contender the same searches, and return how each one did."""
    times: dict[Contender, list[float]] = {contender: [] for contender in contenders}
    empty: Counter[Contender] = Counter()
    async with AsyncExitStack() as stack:
        clients = {each: await stack.enter_async_context(connect(each.server)) for each in contenders}
        for contender, client in clients.items():
            await _wait_until_complete(contender, client)
        for turn, (keyword, also) in enumerate(searches):
            for contender in _in_turns(contenders, turn):
                started = time.perf_counter()
                results = await contender.search(clients[contender], keyword, also)
                times[contender].append(1000 * (time.perf_counter() - started))
                if not results:
                    empty[contender] += 1
    return [Searches(median(times[each][_WARM_UP:]), empty[each] / len(searches)) for each in contenders]


async def memory_mb(contender: Contender) -> float:
    """Return a contender's memory, without mapped files, after many searches of which a few have typos."""
    keywords = [*islice(fresh_queries(), _SEARCHES_BEFORE_MEMORY - len(TYPOS)), *TYPOS]
    processes = _NewProcesses()
    async with connect(contender.server) as client:
        await _wait_until_complete(contender, client)
        for keyword in keywords:
            await contender.search(client, keyword)
        return sum(map(unmapped_mb, processes.running()))


async def _wait_until_complete(contender: Contender, client: Client) -> None:
    """Search until a reply has every site, up to date. A large site takes a while to check after a start."""
    while True:
        with suppress(IncompleteReplyError):
            await contender.search(client, "开始")
            return
