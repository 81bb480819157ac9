"""Reading what a hub answers, seeing the processes that it starts, and cutting its writes short."""

import inspect
import json

import anyio

from sitehub_core.index.store import DiskStore
from tests.support.processes import descendants, is_alive, suspend

WORKER = "sitehub_core.index.worker"


def found(reply):
    return sorted((result["site"], result["id"]) for result in reply["results"])


def errors(reply):
    return {notice["site"]: notice["error"] for notice in reply.get("errors", ())}


def stale(reply):
    return [notice["site"] for notice in reply.get("errors", ()) if notice.get("stale")]


async def search(hub, keyword="缓存", **arguments):
    return await hub.call("search_all", keyword=keyword, **arguments)


async def healed(hub, keyword="缓存"):
    """What the first reply with no errors found."""
    return found(await hub.until(lambda reply: "errors" not in reply, keyword=keyword))


async def overview(hub):
    [content] = (await hub.client.read_resource("hub://overview")).contents
    return json.loads(content.text)


async def health(hub):
    return {code: site["health"] for code, site in (await overview(hub))["sites"].items()}


async def health_becomes(hub, expected):
    """A healthy site shows as building whenever a check of its source outlasts the overview's short wait."""
    while await health(hub) != expected:
        await anyio.sleep(0.05)


async def indexed(hub):
    """Wait for every site's index: until then, a SQL site answers from its database."""
    while set((await health(hub)).values()) != {"ok"}:
        await anyio.sleep(0.05)


async def eventually(check):
    """The first true result. The test's own timeout ends a wait in vain."""
    while True:
        result = check()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        await anyio.sleep(0.01)


async def together(calls):
    """The results of all of the awaitables, which run at once."""
    results = dict.fromkeys(calls)

    async def run(call):
        results[call] = await call

    async with anyio.create_task_group() as tasks:
        for call in results:
            tasks.start_soon(run, call)
    return list(results.values())


async def paused_worker():
    [worker] = await eventually(lambda: descendants(WORKER))
    suspend(worker)
    return worker


async def all_end(processes):
    await eventually(lambda: not any(map(is_alive, processes)))


def outages(caplog):
    """Lines such as "blog: source is down", without their reasons."""
    return [": ".join(line.split(": ")[: 2 - line.startswith("Redis")]) for line in _logged(caplog, "outage")]


def cache_states(caplog, site):
    """Of each call so far, as the gateway logged it."""
    calls = [record.fields["sites"] for record in caplog.records if "sites" in getattr(record, "fields", ())]
    return [call[site]["cache"] for call in calls if site in call]


def _logged(caplog, module):
    return [record.getMessage() for record in caplog.records if record.module == module]


def fail_the_last_save(patch):
    save = DiskStore.save

    def die_before_the_last_step(store, state):
        if state.is_settled:
            raise RuntimeError
        save(store, state)

    patch.setattr(DiskStore, "save", die_before_the_last_step)
