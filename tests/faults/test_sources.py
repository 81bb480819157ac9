"""Folders and files that vanish, and how long an old copy stands in for them."""

import shutil

import anyio
import pytest

from sitehub_core.sources.folder import source as folder_source
from sitehub_core.sources.folder import versions
from tests.faults.sites import Downloads
from tests.faults.watching import errors, found, healed, outages, search, stale
from tests.support.kinds import KINDS

pytestmark = pytest.mark.anyio

BOTH = [("docs", "1.md"), ("other", "1.md")]


@pytest.mark.parametrize("mount_point_stays", [False, True], ids=["gone", "empty"])
async def test_a_folder_that_vanishes_does_not_wipe_the_index(
    tmp_path, hub_with, pages, caplog, mount_point_stays
):
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        pages.path.rename(tmp_path / "away")
        if mount_point_stays:
            pages.path.mkdir()
        for _ in range(2):
            reply, page = await search(hub), await hub.call("get_content", site="docs", item_id="1.md")
            assert (found(reply), stale(reply), stale(page)) == (BOTH, ["docs"], ["docs"])
            assert "mounted" in errors(reply)["docs"]
        assert "mounted" in await hub.error("get_content", site="docs", item_id="2.md")
        shutil.copytree(tmp_path / "away", pages.path, dirs_exist_ok=True)
        reply = await search(hub)
    assert (found(reply), errors(reply)) == (BOTH, {})
    assert outages(caplog) == ["docs: source is down", "docs: source is back"]


async def test_a_withdrawn_item_is_neither_served_nor_denied_while_its_source_is_away(
    tmp_path, hub_with, pages, monkeypatch
):
    async def never(*_):
        await anyio.sleep_forever()

    async with hub_with({"docs": pages.table(refresh_s=3600)}) as hub:
        await healed(hub)
        monkeypatch.setattr(KINDS["docs"], "listing", never)  # The index keeps its copy.
        pages.unpublish(1)
        assert "not found" in await hub.error("get_content", site="docs", item_id="1.md")
        pages.put(1, "缓存")
        pages.path.rename(tmp_path / "away")
        assert "mounted" in await hub.error("get_content", site="docs", item_id="1.md")


async def test_a_json_index_that_vanishes_leaves_stale_answers_after_a_restart(tmp_path, hub_with):
    downloads = Downloads(tmp_path / "index.json")
    async with hub_with({"res": downloads.table()}) as hub:
        await healed(hub)
        downloads.path.unlink()
        before = await search(hub)
    async with hub_with({"res": downloads.table()}) as hub:
        assert (await search(hub), stale(before)) == (before, ["res"])
        downloads.put(2, "缓存")
        assert await healed(hub) == [("other", "1.md"), ("res", "file1"), ("res", "file2")]


async def test_a_copy_older_than_max_stale_s_is_not_served(tmp_path, hub_with, pages):
    async with hub_with({"docs": pages.table()}, max_stale_s=0.2) as hub:
        await healed(hub)
        pages.path.rename(tmp_path / "away")
        await anyio.sleep(0.3)
        reply = await search(hub)
        assert (found(reply), stale(reply)) == ([("other", "1.md")], [])
        assert "older than max_stale_s" in errors(reply)["docs"]
        assert "older than max_stale_s" in await hub.error("get_content", site="docs", item_id="1.md")
        (tmp_path / "away").rename(pages.path)
        assert await healed(hub) == BOTH


@pytest.mark.parametrize("replaced", [False, True], ids=["gone", "an empty mount point"])
async def test_a_folder_that_goes_during_a_scan_loses_no_page(
    tmp_path, hub_with, pages, monkeypatch, replaced
):
    pages.put_all({2: "缓存", 3: "缓存"})
    state_of = versions._StateReader.state_of

    def after_the_first_file(reader, path, status):
        state = state_of(reader, path, status)
        if not (tmp_path / "away").exists():
            pages.path.rename(tmp_path / "away")
            if replaced:
                pages.path.mkdir()
        return state

    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        monkeypatch.setattr(versions._StateReader, "state_of", after_the_first_file)
        reply = await hub.call("search_content", site="docs", keyword="缓存")
    assert (len(reply["results"]), stale(reply)) == (3, ["docs"])


async def test_a_page_whose_folder_goes_during_a_read_is_not_withdrawn(
    tmp_path, hub_with, pages, monkeypatch
):
    read = folder_source.read_bounded

    def too_late(file):
        pages.path.rename(tmp_path / "away")
        return read(file)

    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        monkeypatch.setattr(folder_source, "read_bounded", too_late)
        assert "mounted" in await hub.error("get_content", site="docs", item_id="1.md")
        assert await hub.ids("docs", "缓存") == ["1.md"]
