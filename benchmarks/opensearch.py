"""A million made-up items on two OpenSearch nodes, searched and read before, while and after one is killed.

python -m benchmarks.opensearch [--items N] [--rounds N]
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import anyio

from benchmarks.measuring import gateway, gateway_process, percentile, resident_mb
from tests.support.hub import Caller, write_config
from tests.support.opensearch import Index, OpenSearch, cluster

_CHARACTERS = (
    "山川林海星月风云雷电春夏秋冬江河湖泉松竹梅兰金银铜铁红黄蓝绿琴棋"
    "书画龙虎鹤鹿舟桥塔楼灯笔墨纸茶酒米麦雪霜露虹岩沙岛峰谷溪"
)
_WORDS = [first + second for first in _CHARACTERS for second in _CHARACTERS if first != second]
random.Random(0).shuffle(_WORDS)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_PRIVATE_EVERY = 20
_BATCH = 10_000
_CALLERS_DURING_THE_KILL = 2
_TEXT = {"type": "text", "analyzer": "cjk"}
_MAPPING = {
    "title": _TEXT,
    "content": _TEXT,
    "link": {"type": "keyword"},
    "edited": {"type": "date"},
    "public": {"type": "boolean"},
}


def made_up(number: int) -> dict[str, Any]:
    words = random.Random(number).choices(_WORDS, cum_weights=_ZIPF, k=25)
    return {
        "title": " ".join(words[:5]),
        "content": "，".join(words[5:]),
        "link": f"https://forum.example.com/t/{number}",
        "edited": 1_500_000_000_000 + 200_000 * number,
        "public": number % _PRIVATE_EVERY != 0,
    }


def fill(node: OpenSearch, items: int) -> tuple[Index, Counter[str]]:
    """Also counts the public items that hold each word, to check replies by."""
    index, holders = node.create_index(_MAPPING, number_of_shards=2, refresh_interval=-1), Counter[str]()
    for start in range(0, items, _BATCH):
        batch = {str(number): made_up(number) for number in range(start, min(start + _BATCH, items))}
        index.put(batch, refresh=False)
        for item in batch.values():
            if item["public"]:
                holders.update({*item["title"].split(), *item["content"].split("，")})
        print(f"{start + len(batch):,} items", file=sys.stderr, flush=True)
    node.call("POST", f"/{index.name}/_refresh")
    node.call("POST", f"/{index.name}/_flush")
    node.call("PUT", f"/{index.name}/_settings", {"number_of_replicas": 1})
    node.call("GET", "/_cluster/health?wait_for_status=green&timeout=230s")
    return index, holders


@dataclass
class Phase:
    """Calls whose right answers are known, with how long each took and what went wrong."""

    caller: Caller
    holders: Counter[str]
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)

    async def ask_about(self, numbers: Iterator[int]) -> None:
        for number in numbers:
            item, item_id = made_up(number), str(number)
            word = item["title"].split()[0]
            if reply := await self._call("one word", "search_content", keyword=word):
                self._check(reply["sites"]["forum"]["matches"] == self.holders[word], f"miscounted {word}")
            for name, keyword in (("a title, five words", item["title"]), ("an address", item["link"])):
                if reply := await self._call(name, "search_content", keyword=keyword):
                    self._check(item_id in [each["id"] for each in reply["results"]], f"missed {keyword}")
            if reply := await self._call("a read", "get_content", item_id=item_id):
                self._check(reply["content"] == item["content"], f"misread {item_id}")

    def report(self, title: str) -> None:
        calls = sum(map(len, self.times.values()))
        print(f"\n{title}: {calls} calls, {len(self.faults)} faults, load {os.getloadavg()[0]:.1f}")
        for name, times in self.times.items():
            median, p95 = percentile(times, 0.5), percentile(times, 0.95)
            print(f"  {name:20} median {median:5.0f} ms, p95 {p95:5.0f} ms, slowest {max(times):5.0f} ms")
        for fault, count in Counter(self.faults).most_common(10):
            print(f"  {count} × {fault}")
        sys.stdout.flush()

    async def _call(self, name: str, tool: str, **arguments: str) -> dict[str, Any] | None:
        started, reply = time.perf_counter(), None
        try:
            reply = await self.caller.call(tool, site="forum", **arguments)
        except AssertionError as error:
            self.faults.append(str(error))
        self.times[name].append(1000 * (time.perf_counter() - started))
        if reply:
            self._check("errors" not in reply, str(reply.get("errors")))
            shown = reply.get("results", [reply])
            self._check(all(int(each["id"]) % _PRIVATE_EVERY for each in shown), "served a private item")
        return reply

    def _check(self, is_right: bool, fault: str) -> None:
        if not is_right:
            self.faults.append(fault)


async def measure(config: Path, victim: OpenSearch, holders: Counter[str], items: int, rounds: int) -> bool:
    chosen = random.Random(1).sample(range(items), min(items, 5 * rounds))
    numbers = (number for number in chosen if number % _PRIVATE_EVERY)
    async with gateway(config) as caller:
        warming, before, during, after = (Phase(caller, holders) for _ in range(4))
        await warming.ask_about(islice(numbers, rounds))
        warming.report("Warming up")
        await before.ask_about(islice(numbers, rounds))
        before.report("Two nodes")
        async with anyio.create_task_group() as tasks:
            shared = islice(numbers, rounds)
            for _ in range(_CALLERS_DURING_THE_KILL):
                tasks.start_soon(during.ask_about, shared)
            while len(during.times["one word"]) < rounds // 4:
                await anyio.sleep(0.01)
            await anyio.to_thread.run_sync(victim.kill)
        during.report(f"The manager is killed under {_CALLERS_DURING_THE_KILL} callers")
        await after.ask_about(islice(numbers, rounds))
        after.report("One node")
        print(f"\nThe gateway holds {resident_mb(gateway_process()):.0f} MB")
    return not (warming.faults or before.faults or during.faults or after.faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=100, help="items asked about in each phase")
    options = parser.parse_args()
    with cluster(2, heap_mb=1024) as nodes, tempfile.TemporaryDirectory() as folder:
        index, holders = fill(nodes[0], options.items)
        [manager] = nodes[0].call("GET", "/_cat/cluster_manager?format=json")
        [victim] = [node for node in nodes if node.name == manager["node"]]
        site = {
            "kind": "opensearch",
            "hosts": [node.url for node in nodes],
            "indices": index.name,
            "fields": {"url": "link", "updated_at": "edited"},
            "filter": {"term": {"public": True}},
            "refresh_s": 30,
            "timeout_s": 30,
        }
        config = write_config(Path(folder), {"forum": site})
        is_right = anyio.run(measure, config, victim, holders, options.items, options.rounds)
        kept = sum(file.stat().st_size for file in (Path(folder) / "data").rglob("*") if file.is_file())
        print(f"Its data_dir holds {kept} bytes")
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
