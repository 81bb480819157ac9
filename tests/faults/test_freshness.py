"""Edits reach the index with no restart, and only what changed is read again."""

import anyio
import pytest

from tests.faults.sites import LARGE, site_in
from tests.faults.watching import healed, indexed, search
from tests.support.kinds import KINDS

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["mysql", "postgres", "sqlite", "markdown", "json"])
def site(request):
    return site_in(request.param, request, count=4)


@pytest.fixture
def loaded(site, monkeypatch):
    """The ids that the site's source has been asked for."""
    kind, ids = KINDS[site.table()["kind"]], []
    records = kind.records

    def noting(source, wanted, **options):
        if source.settings.name == "watched":
            ids.extend(wanted)
        return records(source, wanted, **options)

    monkeypatch.setattr(kind, "records", noting)
    return ids


async def test_each_kind_of_change_shows_in_the_next_search_and_loads_only_its_item(hub_with, site, loaded):
    async def showing(keyword):
        seen = sorted(await hub.ids("site", keyword)), set(loaded)
        loaded.clear()
        return seen

    one, two, three, four, five = map(site.id, range(1, 6))
    async with hub_with({"site": site.table(name="watched")}) as hub:
        await indexed(hub)
        loaded.clear()
        assert await showing("缓存") == ([one, two, three, four], set())
        site.put(5, "缓存")
        assert await showing("缓存") == ([one, two, three, four, five], {five})
        site.put(1, "部署")
        assert await showing("部署") == ([one], {one})
        site.delete(2)
        assert await showing("缓存") == ([three, four, five], set())
        site.unpublish(3)
        ids, read_again = await showing("缓存")
        assert (ids, read_again - {three}) == ([four, five], set())
        assert (await search(hub, ""))["sites"]["site"]["items"] == 3
    async with hub_with({"site": site.table(name="watched")}) as hub:
        assert await showing("缓存") == ([four, five], set())


async def test_a_withdrawn_item_cannot_be_read_and_then_leaves_the_index(hub_with, site):
    async with hub_with({"site": site.table(refresh_s=3600)}) as hub:
        await indexed(hub)
        site.unpublish(1)
        site.delete(2)
        assert len(await hub.ids("site", "缓存")) == 4
        for number in (1, 2):
            assert "not found" in await hub.error("get_content", site="site", item_id=site.id(number))
        assert sorted(await hub.ids("site", "缓存")) == [site.id(3), site.id(4)]


async def test_an_edit_shows_in_the_first_search_made_refresh_s_later(hub_with, pages):
    async with hub_with({"docs": pages.table(refresh_s=0.3)}) as hub:
        await healed(hub)
        pages.put(1, "部署")
        await anyio.sleep(0.3)
        assert await hub.ids("docs", "部署") == ["1.md"]


async def test_a_large_change_is_applied_whole(hub_with, pages):
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        for number in range(1, LARGE + 1):
            pages.put(number, "部署")
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="部署")
        assert (reply["sites"]["docs"], await hub.ids("docs", "缓存")) == ({"matches": LARGE}, [])


async def test_only_settings_that_shape_a_site_rebuild_it(tmp_path, hub_with, pages):
    async def builds_and_urls(**settings):
        async with hub_with({"docs": pages.table(**settings)}) as hub:
            reply = await hub.call("search_content", site="docs", keyword="缓存")
            await indexed(hub)
        return len(list(tmp_path.glob("data/*/build-*"))), [result["url"] for result in reply["results"]]

    assert await builds_and_urls(base_url="https://a.example/") == (2, ["https://a.example/1.html"])
    assert await builds_and_urls(base_url="https://a.example/", name="文档", timeout_s=20) == (
        2,
        ["https://a.example/1.html"],
    )
    assert await builds_and_urls(base_url="https://b.example/") == (3, ["https://b.example/1.html"])


async def test_a_site_that_has_grown_ranks_as_if_it_were_indexed_afresh(tmp_path, hub_with, pages):
    """Its footer could not be told from its text while it had one page."""

    async def ranking(hub):
        await healed(hub)
        return await hub.ids("docs", "订阅", limit=20)

    footer = "欢迎订阅本站，订阅之后每周收到邮件，随时可以取消订阅。"
    pages.put(1, f"今天写缓存。\n\n{footer}")
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        pages.put_all(
            {
                number: f"今天写{word}。\n\n{footer}"
                for number, word in enumerate("山水花鸟鱼虫风云雷电日月", 2)
            }
        )
        pages.put(20, "天气很好，出门散步。" * 20 + "我订阅了一份报纸。")
        grown = await ranking(hub)
    async with hub_with({"docs": pages.table()}, data_dir=tmp_path / "afresh") as hub:
        afresh = await ranking(hub)
    assert (grown[0], sorted(grown)) == (afresh[0], sorted(afresh)) and grown[0] == "20.md"
