"""A cached answer never outlives the index that it came from, however writes and calls interleave."""

import errno
import threading
from datetime import UTC
from pathlib import Path

import anyio
import pytest

from sitehub_core import Item
from sitehub_core.index.changes import make_stamp
from sitehub_core.index.store import DiskStore
from sitehub_core.index.tantivy.documents import encode_item
from sitehub_core.index.tantivy.engine import Index, Writer
from sitehub_core.index.updater import IndexUpdater
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import RefusedError, StoreError
from sitehub_core.search.document import prepare
from tests.faults.sites import Pages
from tests.faults.watching import eventually, found, healed, health_becomes, indexed, search, stale
from tests.support.hub import open_hub, run_command, write_config
from tests.support.kinds import KINDS

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.usefixtures("patient_cache")]

SLOW_READ_S = 0.2
"""Longer than `Deadline.for_short_wait`, which the tests of slow reads put in place of the source's usual share."""


@pytest.fixture
def config_for(tmp_path, pages, redis):
    return lambda **table: write_config(tmp_path, {"docs": pages.table(**table)}, redis_url=redis.url)


@pytest.fixture
def index_elsewhere(tmp_path, pages):
    """Updates the same index from another process, which does not know of Redis."""
    (tmp_path / "elsewhere").mkdir()
    config = write_config(tmp_path / "elsewhere", {"docs": pages.table()}, data_dir=tmp_path / "data")

    async def index():
        await anyio.to_thread.run_sync(lambda: run_command("index", "--config", config, check=True))

    return index


def make_read_only(patch):
    def refuse(_):
        raise OSError(errno.EROFS, "Read-only file system")

    patch.setattr(DiskStore, "_make_folder", refuse)


def pause_indexing(patch):
    """Holds each write after it has read its items. Returns the events `is_paused` and `may_go_on`."""
    records = KINDS["docs"].records
    is_paused, may_go_on = anyio.Event(), anyio.Event()

    async def pausing(source, ids, *, for_index=False):
        read = await records(source, ids)
        if for_index:
            is_paused.set()
            await may_go_on.wait()
        return read

    patch.setattr(KINDS["docs"], "records", pausing)
    return is_paused, may_go_on


async def test_a_write_during_the_opening_of_the_last_one_is_not_missed(
    config_for, pages, index_elsewhere, monkeypatch
):
    open_snapshot = IndexUpdater._open_snapshot
    gates = []

    def slowly(updater, state):
        snapshot = open_snapshot(updater, state)
        if len(gates) < 2:
            gates.append(threading.Event())
            gates[-1].wait(60)
        return snapshot

    async with open_hub(config_for(refresh_s=3600)) as hub:
        await indexed(hub)
        monkeypatch.setattr(IndexUpdater, "_open_snapshot", slowly)
        pages.put(2, "缓存")
        await index_elsewhere()
        async with anyio.create_task_group() as calls:
            calls.start_soon(search, hub)
            await eventually(lambda: gates)
            pages.put(3, "缓存")
            await index_elsewhere()
            gates[0].set()
            await eventually(lambda: gates[1:])
            pages.delete(1)
            await index_elsewhere()
            calls.start_soon(search, hub, "部署")
            await anyio.wait_all_tasks_blocked()
            gates[1].set()
        assert await healed(hub) == [("docs", "2.md"), ("docs", "3.md")]


async def test_an_index_in_memory_does_not_keep_what_another_process_removed_meanwhile(
    config_for, pages, index_elsewhere, monkeypatch
):
    pages.put(4, "缓存")
    async with open_hub(config_for(refresh_s=3600)) as hub:
        await indexed(hub)
        make_read_only(monkeypatch)
        pages.put_all({2: "缓存", 3: "缓存"})
        pages.delete(4)
        await hub.error("get_content", site="docs", item_id="4.md")  # This starts a build in memory.
        assert len(await healed(hub)) == 3
        is_paused, may_go_on = pause_indexing(monkeypatch)
        pages.put(2, "缓存 部署")
        pages.delete(3)
        await hub.error("get_content", site="docs", item_id="3.md")  # This starts an update of it.
        await is_paused.wait()
        pages.delete(1)
        await index_elsewhere()
        may_go_on.set()
        await health_becomes(hub, {"docs": "ok"})
        assert await healed(hub) == [("docs", "2.md")]


async def test_the_cache_follows_an_index_that_returns_from_memory_to_disk(
    config_for, pages, redis, monkeypatch
):
    async with open_hub(config_for()) as hub:
        await indexed(hub)
        with monkeypatch.context() as patch:
            make_read_only(patch)
            pages.put(2, "缓存")
            assert len(await healed(hub)) == 2
            pages.delete(2)
        await search(hub, "部署")
        with redis.client() as store:
            await eventually(lambda: not any(b"2.md" in (store.get(key) or b"") for key in store.keys("*")))
            assert await hub.ids("docs", "缓存") == ["1.md"]
            assert any(b"1.md" in store.get(key) for key in store.keys("*"))


async def test_the_old_index_answers_while_a_full_disk_forces_a_build_in_memory(
    config_for, pages, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with open_hub(config_for(timeout_s=1)) as hub:
        await indexed(hub)
        pages.put(2, "缓存")
        paused = []
        commit = Writer.commit

        def fill_the_disk(*_):
            monkeypatch.setattr(Writer, "commit", commit)
            paused.extend(pause_indexing(monkeypatch))
            full()

        monkeypatch.setattr(Writer, "commit", fill_the_disk)
        monkeypatch.setattr(DiskStore, "has_room", lambda _: False)
        await search(hub, "部署")
        is_paused, may_go_on = await eventually(lambda: paused)
        await is_paused.wait()
        reply = await search(hub)
        assert (found(reply), stale(reply)) == ([("docs", "1.md")], ["docs"])
        may_go_on.set()
        assert len(await healed(hub)) == 2


async def test_a_refusal_that_follows_a_slow_read_ends_the_cached_answers(config_for, monkeypatch):
    async def slow_then_refusing(*_, **__):
        await anyio.sleep(SLOW_READ_S)
        raise RefusedError("HTTP 401")

    async with open_hub(config_for(timeout_s=2, refresh_s=3600)) as hub:
        await healed(hub)
        monkeypatch.setattr(Deadline, "for_source", Deadline.for_short_wait)
        for method in ("records", "listing"):
            monkeypatch.setattr(KINDS["docs"], method, slow_then_refusing)
        assert "HTTP 401" in await hub.error("get_content", site="docs", item_id="new.md")
        assert found(await search(hub)) == []


@pytest.mark.parametrize("reason", ["new", "hidden", "too old"])
async def test_a_slow_read_gets_all_the_time_if_the_index_has_no_copy_to_give(
    tmp_path, pages, monkeypatch, reason
):
    records = KINDS["docs"].records
    reads = []

    async def slowly(source, ids, *, for_index=False):
        reads.append(ids)
        await anyio.sleep(SLOW_READ_S)
        return await records(source, ids)

    if reason != "new":
        pages.put(2, "缓存")
    max_stale_s = 0 if reason == "too old" else 3600
    config = write_config(tmp_path, {"docs": pages.table(refresh_s=3600)}, max_stale_s=max_stale_s)
    async with open_hub(config) as hub:
        await healed(hub)
        monkeypatch.setattr(IndexUpdater, "update", lambda *_: anyio.sleep_forever())
        if reason == "hidden":
            pages.delete(2)
            await hub.error("get_content", site="docs", item_id="2.md")
        pages.put(2, "新的正文")
        monkeypatch.setattr(Deadline, "for_source", Deadline.for_short_wait)
        monkeypatch.setattr(KINDS["docs"], "records", slowly)
        page = await hub.call("get_content", site="docs", item_id="2.md")

    assert "新的正文" in page["content"]
    assert reads == [["2.md"]]


def test_a_file_that_is_merged_away_while_a_snapshot_opens_is_no_damage(tmp_path, monkeypatch):
    index = Index.create(tmp_path / "build")
    monkeypatch.setattr(Path, "glob", lambda folder, _: [folder / "0merged.idx"])

    assert index.snapshot().items == 0


def test_a_snapshot_shows_no_later_commit_however_often_it_is_read(tmp_path):
    index = Index.create(tmp_path / "build")
    earlier = index.snapshot()
    with index.writing() as writer:
        writer.add([encode_item(prepare(Item(id="1", title="缓存"), UTC), make_stamp("", "1", "1"))])
        writer.commit(is_last=True)
    later = index.snapshot()

    for _ in range(20):
        with earlier.reading() as before, later.reading() as after:
            assert (before.holds("1"), after.holds("1")) == (False, True)


async def test_one_failed_commit_is_tried_again_without_a_rebuild(tmp_path, monkeypatch):
    pages = Pages(tmp_path / "pages")
    commit = Writer.commit

    def fail_once(*_):
        monkeypatch.setattr(Writer, "commit", commit)
        raise StoreError("Access is denied")

    async with open_hub(write_config(tmp_path, {"docs": pages.table()})) as hub:
        await indexed(hub)
        builds = list(tmp_path.glob("data/*/build-*"))
        monkeypatch.setattr(Writer, "commit", fail_once)
        pages.put(2, "缓存")

        assert await healed(hub) == [("docs", "1.md"), ("docs", "2.md")]
    assert Writer.commit is commit
    assert list(tmp_path.glob("data/*/build-*")) == builds != []
