"""Speed and memory of the gateway on stdio, against the baseline, interleaved in one run."""

import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import anyio

from benchmarks.corpus import Corpus
from benchmarks.measuring import (
    NEVER_S,
    baseline,
    build_indexes,
    gateway,
    gateway_process,
    percentile,
    resident_mb,
    timed,
)
from benchmarks.queries import fresh_queries
from tests.support.hub import Caller

_WARM_UP = 5
_NOTHING_SEARCHABLE = "？"
_IDLE_S = 1.0


@dataclass
class Searches:
    """Medians, in milliseconds."""

    hub: float
    hub_p95: float
    baseline: float
    floor: float
    memory_mb: float


def first_build(corpus: Corpus) -> tuple[float, float]:
    return build_indexes(corpus.config)


async def searches(corpus: Corpus, count: int) -> Searches:
    config, queries = corpus.write_config("speed.toml", refresh_s=NEVER_S, timeout_s=60), fresh_queries()
    times: dict[str, list[float]] = {"hub": [], "baseline": [], "floor": []}
    async with gateway(config) as hub, baseline(config) as plain:
        for _ in range(_WARM_UP + count):
            keyword = next(queries)
            times["hub"].append(await timed(hub, "search_all", keyword=keyword))
            times["baseline"].append(await timed(plain, "search_all", keyword=keyword))
            # This goes to all six sites and back, but looks nothing up.
            times["floor"].append(await timed(hub, "search_all", keyword=_NOTHING_SEARCHABLE))
        for _ in range(500):  # Memory is read after enough searches to have touched much of the index.
            await timed(hub, "search_all", keyword=next(queries))
        memory = resident_mb(gateway_process())
    hub_ms, baseline_ms, floor_ms = (values[_WARM_UP:] for values in times.values())
    return Searches(median(hub_ms), percentile(hub_ms, 0.95), median(baseline_ms), median(floor_ms), memory)


async def after_idling(corpus: Corpus, count: int) -> tuple[float, float]:
    """Median milliseconds of a search that first checks every source, and of the baseline's."""
    config, queries = corpus.write_config("idle.toml", refresh_s=_IDLE_S, timeout_s=60), fresh_queries()
    hub_ms, baseline_ms = [], []
    async with gateway(config) as hub, baseline(config) as plain:
        for _ in range(2 + count):
            keyword = next(queries)
            await anyio.sleep(1.1 * _IDLE_S)
            hub_ms.append(await timed(hub, "search_all", keyword=keyword))
            baseline_ms.append(await timed(plain, "search_all", keyword=keyword))
    return median(hub_ms[2:]), median(baseline_ms[2:])


async def start_up(corpus: Corpus, count: int) -> tuple[float, float]:
    """Median seconds from starting the process to the list of tools: the gateway's, and the baseline's."""
    seconds: dict[object, list[float]] = {gateway: [], baseline: []}
    for _ in range(count):
        for start in (gateway, baseline):
            started = time.perf_counter()
            async with start(corpus.config) as caller:
                await caller.client.list_tools()
                seconds[start].append(time.perf_counter() - started)
    return median(seconds[gateway]), median(seconds[baseline])


async def while_building(corpus: Corpus) -> tuple[float, float]:
    """The p95 of searching docs while the blog's index is built from nothing, and when all is quiet."""
    config, queries = corpus.write_config("building.toml", refresh_s=NEVER_S, timeout_s=60), fresh_queries()
    [blog_index] = (corpus.folder / "indexes").glob("blog-*")
    shutil.rmtree(blog_index)
    busy: list[float] = []
    async with gateway(config) as hub:

        async def search(queries: Iterator[str]) -> float:
            await anyio.sleep(0.02)
            return await timed(hub, "search_content", site="docs", keyword=next(queries))

        for _ in range(_WARM_UP):
            await search(queries)
        while await _health(hub, "blog") != "ok":
            busy += [await search(queries) for _ in range(10)]
        quiet = [await search(queries) for _ in range(200)]
    return percentile(busy, 0.95), percentile(quiet, 0.95)


async def _health(hub: Caller, site: str) -> str:
    return json.loads((await hub.client.read_resource("hub://overview")).contents[0].text)["sites"][site][
        "health"
    ]


async def one_edit(corpus: Corpus) -> float:
    """Seconds for the search that notices an edited post, indexes it and finds it."""
    config = corpus.write_config("edit.toml", refresh_s=0, timeout_s=120)
    async with gateway(config) as hub:
        await hub.call("search_all")
        edit = "UPDATE posts SET content = CONCAT(content, ' quokkaberry') ORDER BY id LIMIT 1"
        await anyio.to_thread.run_sync(corpus.mysql.sql, edit)
        started = time.perf_counter()
        if not await hub.ids("blog", "quokkaberry"):
            raise RuntimeError("the edit was not found")
        return time.perf_counter() - started
