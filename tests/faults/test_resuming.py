"""A first build that is cut short is searchable as far as it got, and goes on from there."""

import re
from datetime import date, timedelta
from types import SimpleNamespace

import anyio
import pytest

from sitehub_core.index import updater, writer
from sitehub_core.index.tantivy.engine import Writer
from tests.faults.sites import Pages, Posts
from tests.faults.watching import all_end, errors, eventually, indexed, paused_worker, search
from tests.support.hub import open_hub, open_stdio
from tests.support.kinds import KINDS
from tests.support.processes import suspend

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

FIRST_COMMIT_S = 2
ITEMS_OVERTAKEN = (0, 100, 200)
"""Up to three processes encode a batch each, so a commit may lack two batches that are newer than its last."""
PARTLY = r"the index is being built \((\d+) of 2000 items done\); only the newest items were searched"


def day(number):
    return date(2015, 1, 1) + timedelta(number)


async def run_until(worker, data_dir, done):
    """A few milliseconds at a time, so that it cannot get to the end unseen."""
    while max((int(file.read_text().split()[0]) for file in data_dir.glob("*/progress")), default=0) < done:
        worker.resume()
        await anyio.sleep(0.005)
        suspend(worker)


async def test_a_build_goes_on_where_a_closed_client_left_it(tmp_path, config_with):
    pages = Pages(tmp_path / "large", 0)
    for number in range(2000):
        pages.put(number, "缓存", front=f"---\ndate: {day(number)}\n---\n")
    config = config_with({"docs": pages.table(timeout_s=2)})
    async with open_stdio("serve", "--config", config):
        worker = await paused_worker()
        await run_until(worker, tmp_path / "data", 100)
        await anyio.sleep(FIRST_COMMIT_S)
        await run_until(worker, tmp_path / "data", 500)
        worker.resume()
    await all_end([worker])
    async with open_hub(config) as hub:
        worker = await paused_worker()
        reply = await hub.call("search_content", site="docs", keyword="缓存", sort="oldest", limit=1)
        done = int(re.fullmatch(PARTLY, errors(reply)["docs"])[1])
        assert reply["sites"]["docs"]["matches"] == done >= 100
        [oldest] = reply["results"]
        oldest_if_in_order = 2000 - done
        assert oldest["id"] in [pages.id(oldest_if_in_order - overtaken) for overtaken in ITEMS_OVERTAKEN]
        worker.resume()
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="缓存")
        assert reply["sites"]["docs"]["matches"] == 2000


@pytest.fixture
def posts(postgres, monkeypatch):
    """They are indexed in this process, where a test can step in."""

    async def cannot_start(*_):
        raise updater.WorkerUnavailableError

    monkeypatch.setattr(updater, "write_in_worker", cannot_start)
    posts = Posts(postgres.create_database(), 500)
    posts.database.script("UPDATE posts SET updated_at = DATE '2015-01-01' + id::int")
    return posts


async def test_a_build_goes_on_after_an_outage(hub_with, postgres, posts, monkeypatch):
    records, batches = KINDS["blog"].records, []

    async def until_the_outage(source, ids, **options):
        batches.append(ids)
        if len(batches) == 4:  # After the sample, and two batches.
            postgres.stop()
        return await records(source, ids, **options)

    monkeypatch.setattr(KINDS["blog"], "records", until_the_outage)
    async with hub_with({"blog": posts.table()}) as hub:
        await eventually(lambda: batches[3:])
        try:
            reply = await search(hub, sites=["blog"], sort="oldest", limit=1)
        finally:
            postgres.start()
        assert errors(reply)["blog"].endswith("; only the newest items were searched")
        assert (reply["sites"]["blog"]["matches"], reply["results"][0]["id"]) == (200, "301")
        batches[:] = [[]] * 4
        await indexed(hub)
        assert sorted(int(item_id) for ids in batches for item_id in ids) == list(range(1, 301))
        assert (await search(hub))["sites"]["blog"]["matches"] == 500


async def test_what_is_built_answers_for_a_database_that_is_too_slow_to_search(hub_with, posts, monkeypatch):
    records, batches = KINDS["blog"].records, []

    async def until_the_second_batch(source, ids, **options):
        batches.append(ids)
        if len(batches) == 3:
            await anyio.sleep_forever()
        return await records(source, ids, **options)

    async def slowly(*_):
        await anyio.sleep(3)
        return []

    monkeypatch.setattr(writer, "_FIRST_COMMIT_S", 0)
    monkeypatch.setattr(KINDS["blog"], "records", until_the_second_batch)
    monkeypatch.setattr(KINDS["blog"], "candidates", slowly)
    async with hub_with({"blog": posts.table(timeout_s=2)}) as hub:
        await eventually(lambda: batches[2:])
        reply = await search(hub, sites=["blog"])
    partly = "the index is being built (100 of 500 items done); only the newest items were searched"
    assert (reply["sites"], errors(reply)) == ({"blog": {"matches": 100}}, {"blog": partly})


async def test_a_build_that_is_always_cut_short_while_it_samples_takes_a_smaller_sample(
    hub_with, posts, monkeypatch
):
    records, sizes = KINDS["blog"].records, []

    async def only_a_few_in_time(source, ids, **options):
        sizes.append(len(ids))
        if len(ids) > 50:
            await anyio.sleep_forever()
        return await records(source, ids, **options)

    monkeypatch.setattr(KINDS["blog"], "records", only_a_few_in_time)
    for session in range(3):
        async with hub_with({"blog": posts.table()}):
            await eventually(lambda session=session: sizes[session:])

    assert sizes[0] > sizes[1] > sizes[2] == 50


async def test_slow_sampling_does_not_make_the_first_commit_a_small_one(hub_with, posts, monkeypatch):
    now, commits = [0], []
    records, commit = KINDS["blog"].records, Writer.commit

    async def sample_slowly(source, ids, **options):
        now[0] = 60
        return await records(source, ids, **options)

    def note_and_commit(index_writer, is_last):
        commits.append(is_last)
        commit(index_writer, is_last)

    monkeypatch.setattr(writer, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(KINDS["blog"], "records", sample_slowly)
    monkeypatch.setattr(Writer, "commit", note_and_commit)
    async with hub_with({"blog": posts.table()}) as hub:
        await indexed(hub)

    assert set(commits) == {True}
