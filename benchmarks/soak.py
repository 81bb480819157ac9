"""Many callers on one gateway, while faults are injected and content is edited. Everything is on loopback.

    python -m benchmarks.soak PATH [--seconds 600] [--callers 32]

PATH is a corpus, as for `benchmarks.corpus`. It exits with 1 if a reply is wrong, crossed or late, if a site fails
with no cause or does not heal, or if the gateway's memory, descriptors, tasks or children grow.
"""

import argparse
import itertools
import json
import os
import random
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anyio
import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.corpus import Corpus, loaded
from benchmarks.soak_checks import CACHE_TTL_S, REFRESH_S, TIMEOUT_S, WORDS, Exchange, Footprint, Judge
from benchmarks.soak_edits import IDS, Edits, marker
from benchmarks.soak_faults import CHILD, REMOTE, Fault, faults
from benchmarks.soak_gateway import TASKS_URI
from tests.support.http import HttpServer
from tests.support.hub import run_command, write_config
from tests.support.programs import UnavailableError
from tests.support.servers import Redis

_HEALING_LIMIT_S = 120
_EDIT_GAP_S = 0.5
_STAGES = 3
"""The gateway is measured at rest after each. The first warms it up, and the last is compared with it."""


class Soak:
    def __init__(self, client: Client, gateway: psutil.Process, edits: Edits) -> None:
        self._client, self._gateway, self._edits = client, gateway, edits
        self._judge, self._random = Judge(edits), random.Random(5)
        self._harmed: frozenset[str] = frozenset()
        self.durations: list[float] = []
        self.outcomes: Counter[str] = Counter()
        self.failures: dict[str, list[str]] = defaultdict(list)
        self.healing_s: dict[str, list[float]] = defaultdict(list)
        self.footprints: list[Footprint] = []
        self.busy_s = self.cpu_s = 0.0

    async def run(self, planned: list[Fault], seconds: float, callers: int, fault_s: float) -> None:
        await self._learn()
        schedule, cpu_before = itertools.cycle(planned), sum(self._gateway.cpu_times()[:2])
        for stage in range(1, _STAGES + 1):
            started, stop = time.monotonic(), anyio.Event()
            async with anyio.create_task_group() as tasks:
                for _ in range(callers):
                    tasks.start_soon(self._keep_calling, stop)
                await self._inject(next(schedule), fault_s)
                while self.busy_s + time.monotonic() - started < seconds * stage / _STAGES:
                    await self._inject(next(schedule), fault_s)
                stop.set()
            self.busy_s += time.monotonic() - started
            self.footprints.append(await self._footprint())
        self.cpu_s = sum(self._gateway.cpu_times()[:2]) - cpu_before
        self.failures["growth"] += self.footprints[-1].grown_since(self.footprints[0])

    async def _learn(self) -> None:
        """Note what the sites say before any fault."""
        if await self._heal("the start") >= _HEALING_LIMIT_S:
            raise RuntimeError("the sites did not all answer at the start; see why with --log FILE")
        for site, word in itertools.product(IDS, WORDS):
            reply = (await self._call("search_content", site=site, keyword=word, limit=15)).reply
            if not isinstance(reply, str) and reply["sites"][site]["matches"]:
                item_id = reply["results"][0]["id"]
                page = (await self._call("get_content", site=site, item_id=item_id)).reply
                self._judge.known_hits[site, word] = {result["id"] for result in reply["results"]}
                self._judge.pages[site, item_id] = page

    async def _call(self, tool: str, **arguments: Any) -> Exchange:
        started, harmed = time.time(), self._harmed
        with anyio.fail_after(_HEALING_LIMIT_S):
            result = await self._client.call_tool(tool, arguments)
        ended, text = time.time(), result.content[0].text
        reply = text if result.is_error else json.loads(text)
        return Exchange(tool, arguments, started, ended, reply, harmed | self._harmed)

    async def _keep_calling(self, stop: anyio.Event) -> None:
        while not stop.is_set():
            tool, arguments = self._question()
            exchange = await self._call(tool, **arguments)
            self.durations.append(exchange.ended - exchange.started)
            stale = {bool(notice.get("stale")) for notice in exchange.notices.values()}
            self.outcomes["with an error" if False in stale else "stale" if stale else "whole"] += 1
            for kind, particulars in self._judge.failures(exchange):
                when = time.strftime("%X", time.localtime(exchange.started))
                self.failures[kind].append(
                    f"{when} {tool} {arguments}, harming {set(exchange.harmed)}: {particulars}"
                )

    def _question(self) -> tuple[str, dict[str, Any]]:
        pick = self._random.choice
        site, word, limit = pick(list(IDS)), pick(WORDS), self._random.randint(1, 5)
        page_site, item_id = pick(list(self._judge.pages))
        return pick(
            [
                ("search_all", {"keyword": word, "limit": limit}),
                ("search_all", {"keyword": marker(site), "limit": limit}),
                ("search_content", {"site": site, "keyword": word, "limit": limit}),
                ("get_content", {"site": page_site, "item_id": item_id}),
                ("get_content", {"site": site, "item_id": IDS[site]}),
            ]
        )

    async def _inject(self, fault: Fault, fault_s: float) -> None:
        def act() -> None:
            with fault.during():
                self._edit_for(fault_s, IDS.keys() - fault.harms)

        print(f"{time.strftime('%X')} {fault.name}", file=sys.stderr)
        self._harmed = fault.harms
        await anyio.to_thread.run_sync(act)
        self.healing_s[fault.name].append(await self._heal(fault.name))
        self._harmed = frozenset()
        await anyio.to_thread.run_sync(self._edit_for, 2 * _EDIT_GAP_S, fault.harms or IDS)

    def _edit_for(self, seconds: float, sites: Iterable[str]) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._edits.edit(self._random.choice(sorted(sites)))
            time.sleep(_EDIT_GAP_S)

    async def _heal(self, cause: str) -> float:
        """How long it takes until every site answers a question that is in no cache, and builds nothing."""
        started = time.monotonic()
        while time.monotonic() - started < _HEALING_LIMIT_S:
            if not (await self._call("search_all", keyword=str(time.time_ns()))).notices:
                sites = json.loads(await self._resource("hub://overview"))["sites"]
                if all(site["health"] == "ok" for site in sites.values()):
                    return time.monotonic() - started
            await anyio.sleep(0.2)
        self.failures["did not heal"].append(cause)
        return _HEALING_LIMIT_S

    async def _resource(self, uri: str) -> str:
        return (await self._client.read_resource(uri)).contents[0].text

    async def _footprint(self) -> Footprint:
        await anyio.sleep(TIMEOUT_S)
        gateway, tasks = self._gateway, int(await self._resource(TASKS_URI))
        return Footprint(gateway.memory_info().rss >> 20, gateway.num_fds(), tasks, len(gateway.children()))


async def _soak(corpus: Corpus, edits: Edits, options: argparse.Namespace) -> Soak:
    tables = {code: t | {"timeout_s": TIMEOUT_S, "refresh_s": REFRESH_S} for code, t in corpus.sites.items()}
    local = corpus.write_config("local.toml", timeout_s=TIMEOUT_S, refresh_s=REFRESH_S)
    run_command("index", "--config", local, check=True)
    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        remote = stack.enter_context(HttpServer("site", REMOTE, "--config", local))
        tables[REMOTE] = {"url": remote.url, "timeout_s": TIMEOUT_S}
        tables[CHILD] |= {"transport": "stdio"}
        config = write_config(
            corpus.folder, tables, data_dir="indexes", redis_url=redis.url, cache_ttl_s=CACHE_TTL_S
        )
        arguments = ["-m", "benchmarks.soak_gateway", str(config)]
        program = StdioServerParameters(
            command=sys.executable, args=arguments, env=dict(os.environ), cwd=Path(__file__).parents[1]
        )
        async with Client(stdio_client(program, stack.enter_context(options.log.open("w")))) as client:
            gateway = next(child for child in psutil.Process().children() if child.cmdline()[1:] == arguments)
            soak = Soak(client, gateway, edits)
            planned = faults(corpus, local, gateway, remote, redis)
            await soak.run(planned, options.seconds, options.callers, options.fault_seconds)
    return soak


def _report(soak: Soak, edits: Edits) -> None:
    calls, cuts = len(soak.durations), statistics.quantiles(soak.durations, n=100)
    print(f"{calls:,} calls in {soak.busy_s:.0f} s: {calls / soak.busy_s:.0f} a second; {len(edits)} edits")
    print("Replies:", ", ".join(f"{count:,} {outcome}" for outcome, count in soak.outcomes.most_common()))
    print(f"Gateway's CPU: {1000 * soak.cpu_s / calls:.1f} ms a call")
    times = {"median": cuts[49], "p95": cuts[94], "p99": cuts[98], "slowest": max(soak.durations)}
    print("Time:", ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in times.items()))
    for name in ("megabytes", "descriptors", "tasks", "children"):
        print(f"Gateway's {name}, after each third:", *(getattr(each, name) for each in soak.footprints))
    for name, seconds in soak.healing_s.items():
        print(f"  {name}: {len(seconds)} times, healed within {max(seconds):.1f} s")
    for kind in ("wrong or crossed", "late", "unharmed site failed", "did not heal", "growth"):
        print(f"{'FAILED' if soak.failures[kind] else 'ok':<6} {kind}: {len(soak.failures[kind])}")
        for example in soak.failures[kind][:8]:
            print("      ", example)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--seconds", type=float, default=600, help="how long the callers call")
    parser.add_argument("--callers", type=int, default=32, help="how many call at once")
    parser.add_argument("--fault-seconds", type=float, default=8, help="how long each fault lasts")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="where to keep the gateway's log")
    options = parser.parse_args()
    if min(options.seconds, options.callers, options.fault_seconds) <= 0:
        parser.error("--seconds, --callers and --fault-seconds must be more than 0")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with loaded(options.path) as corpus:
            edits = Edits(corpus)
            for site in IDS:
                edits.edit(site)
            soak = anyio.run(_soak, corpus, edits, options)
    except (FileNotFoundError, UnavailableError) as error:
        parser.exit(1, f"{error}\n")
    _report(soak, edits)
    return int(any(soak.failures.values()))


if __name__ == "__main__":
    sys.exit(main())
