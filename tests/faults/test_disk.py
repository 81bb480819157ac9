"""Deleted text leaves the disk, and so do indexes that nothing uses."""

import os
import shutil
import time

import pytest
import tantivy

from sitehub_core.index import cleanup
from sitehub_core.index.freshness import Freshness
from sitehub_core.index.tantivy.schema import digest
from tests.faults.sites import site_in
from tests.faults.watching import eventually, healed, indexed
from tests.support.hub import open_hub, run_command, write_config
from tests.support.kinds import KINDS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

DAY_S = 86400


@pytest.fixture
def posts(request):
    return site_in("sqlite", request, count=3)


def copies(tmp_path, item_id):
    """How many documents of the item are in any index's files. The engine's count includes deleted ones."""
    builds = [tantivy.Index.open(str(build)) for build in tmp_path.glob("data/*/build-*")]
    return sum(index.searcher().doc_freq("item", digest(item_id)) for index in builds)


def folders(tmp_path):
    return {path.name for path in tmp_path.glob("data/blog-*")}


def index(config):
    done = run_command("index", "--config", config)
    assert done.returncode == 0, done.stderr


def age(folder, seconds):
    for path in (*folder.iterdir(), folder):
        os.utime(path, (time.time() - seconds,) * 2)


async def test_index_gets_deleted_and_replaced_text_off_the_disk_beside_a_gateway(
    tmp_path, config_with, posts
):
    config = config_with({"blog": posts.table()})
    async with open_hub(config) as hub:
        await indexed(hub)
        each = copies(tmp_path, "1")
        posts.delete(1)
        posts.put(2, "部署")
        await healed(hub)
        assert (copies(tmp_path, "1"), copies(tmp_path, "2")) == (each, 2 * each) != (0, 0)
        index(config)
        assert (copies(tmp_path, "1"), copies(tmp_path, "2")) == (0, each)
        assert (await hub.ids("blog", "缓存"), await hub.ids("blog", "部署")) == (["3"], ["2"])


async def test_a_gateway_gets_deleted_text_off_the_disk_after_a_day(tmp_path, hub_with, posts, monkeypatch):
    clean_up, rounds = Freshness.clean_up, []

    async def counting(self):
        await clean_up(self)
        rounds.append(self)

    async def after_two_rounds():
        rounds.clear()
        await eventually(lambda: len(set(rounds)) == 2 and all(rounds.count(each) > 1 for each in rounds))
        return [build.name for build in tmp_path.glob("data/blog-*/build-*")]

    monkeypatch.setattr(cleanup, "_CLEANUP_GAP_S", 0.05)
    monkeypatch.setattr(Freshness, "clean_up", counting)
    async with hub_with({"blog": posts.table()}) as hub:
        await indexed(hub)
        posts.delete(1)
        await healed(hub)
        first = await after_two_rounds()
        assert copies(tmp_path, "1") and cleanup.PURGE_AFTER_S == DAY_S
        monkeypatch.setattr(cleanup, "PURGE_AFTER_S", 0)
        [purged] = await after_two_rounds()
        assert (copies(tmp_path, "1"), sorted(await hub.ids("blog", "缓存"))) == (0, ["2", "3"])
        assert await after_two_rounds() == [purged] != first  # It is not built again and again.


def test_index_removes_the_sites_earlier_indexes_and_no_other_configurations(tmp_path, posts):
    def table(condition):
        return {"blog": posts.table(query=f"{posts.table()['query']} AND {condition}")}

    (tmp_path / "elsewhere").mkdir()
    index(write_config(tmp_path / "elsewhere", table("id = 3"), data_dir=tmp_path / "data"))
    others = folders(tmp_path)
    index(write_config(tmp_path, table("id > 0")))
    assert copies(tmp_path, "1")
    index(write_config(tmp_path, table("id > 1")))
    assert (copies(tmp_path, "1"), len(folders(tmp_path) - others), others < folders(tmp_path)) == (
        0,
        1,
        True,
    )


async def test_an_index_that_nothing_has_used_for_a_week_is_removed(tmp_path, hub_with, posts):
    async def serve(**settings):
        async with hub_with({"blog": posts.table(**settings)}) as hub:
            await indexed(hub)

    await serve(base_url="https://old.example/")
    [old] = folders(tmp_path)
    await serve(base_url="https://recent.example/")
    [recent] = folders(tmp_path) - {old}
    older_format, not_ours = (tmp_path / "data" / name for name in (f"blog-v1-{'0' * 16}", "blog-notes"))
    for folder in (older_format, not_ours):
        folder.mkdir()
        (folder / "state.json").touch()
        age(folder, 30 * DAY_S)
    age(tmp_path / "data" / old, 7.1 * DAY_S)
    age(tmp_path / "data" / recent, 6.9 * DAY_S)
    async with hub_with({"blog": posts.table()}) as hub:
        await indexed(hub)
        await eventually(lambda: not {old, older_format.name} & folders(tmp_path))
    assert {recent, not_ours.name} < folders(tmp_path)


async def test_the_index_of_a_site_that_now_keeps_none_is_removed(tmp_path, posts):
    index(write_config(tmp_path, {"blog": posts.table()}))
    [old] = folders(tmp_path)
    unused = shutil.copytree(tmp_path / "data" / old, tmp_path / "data" / f"blog-v1-{'0' * 16}")
    age(unused, 7.1 * DAY_S)
    config = write_config(tmp_path, {"blog": posts.table(index=False)})
    async with open_hub(config) as hub:
        assert await hub.ids("blog", "缓存")
        await eventually(lambda: folders(tmp_path) == {old})
    index(config)
    assert not folders(tmp_path)


async def test_what_goes_during_a_purge_does_not_return_with_the_new_index(
    tmp_path, hub_with, posts, monkeypatch
):
    records, due = KINDS["blog"].records, [2]

    async def deleting_what_was_read(source, ids, **options):
        read = await records(source, ids, **options)
        while due:
            posts.delete(due.pop())
        return read

    monkeypatch.setattr(cleanup, "_CLEANUP_GAP_S", 0.05)
    async with hub_with({"blog": posts.table()}) as hub:
        await indexed(hub)
        posts.delete(1)
        await healed(hub)
        [old] = tmp_path.glob("data/blog-*/build-*")
        monkeypatch.setattr(KINDS["blog"], "records", deleting_what_was_read)
        monkeypatch.setattr(cleanup, "PURGE_AFTER_S", 0)
        await eventually(lambda: not old.exists())
        with posts.away():
            assert await hub.ids("blog", "缓存") == ["3"]
