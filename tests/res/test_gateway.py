import pytest

from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

ENTRY = {"id": "kit", "name": "部署模板", "description": "一键上线。", "key": "模板/a b.zip", "size": 2048}
BUCKET = {
    "endpoint": "oss-cn-hangzhou.aliyuncs.com",
    "bucket": "files",
    "key_id": "id",
    "secret": "hush-hush",
}


def hub_for(site, **settings):
    return open_hub(write_config(site.path.parent, {"res": {"path": site.path, **settings}}))


async def test_a_download_is_found_by_category_and_read_with_its_link(site):
    site.write([{**ENTRY, "category": "工具"}, {"name": "部署手册"}])
    async with hub_for(site, storage={"public_base": "https://cdn.example.com/"}) as hub:
        assert await hub.ids("res", "部署", tag="工具") == ["kit"]
        page = await hub.call("get_content", site="res", item_id="kit")
    assert page == {
        "site": "res",
        "type": "file",
        "id": "kit",
        "title": "部署模板",
        "summary": "一键上线。 工具 · 2 KB",
        "url": "https://cdn.example.com/%E6%A8%A1%E6%9D%BF/a%20b.zip",
        "updated_at": None,
        "size": "2 KB",
        "content": "一键上线。\n\n工具 · 2 KB",
        "total_len": 16,
    }


async def test_a_half_written_index_leaves_the_last_good_one_marked_stale(site):
    site.write([ENTRY])
    async with hub_for(site) as hub:
        good = await hub.call("search_all", keyword="部署")
        site.write('[{"id": "kit", "na')
        stale = await hub.call("search_all", keyword="部署")
        [error] = stale["errors"]
        assert (stale["results"], error["stale"]) == (good["results"], True)
        assert "index.json is not valid JSON" in error["error"]
        site.write([{**ENTRY, "id": "new"}])
        mended = await hub.until(lambda reply: "errors" not in reply, keyword="部署")
    assert [result["id"] for result in mended["results"]] == ["new"]


@pytest.mark.parametrize("transport", ["memory", "stdio"])
@pytest.mark.slow
async def test_replies_hold_signed_links_and_the_index_holds_none(site, transport):
    site.write([ENTRY])
    async with hub_for(site, storage=BUCKET, transport=transport) as hub:
        [result] = (await hub.call("search_all", keyword="部署"))["results"]
    kept = b"".join(path.read_bytes() for path in site.path.with_name("data").rglob("*") if path.is_file())
    assert "x-oss-signature=" in result["url"]
    assert (b"kit" in kept, b"x-oss-signature" in kept, b"hush-hush" in kept) == (True, False, False)


async def test_the_warning_about_keys_ends_once_storage_is_set(site):
    async def warnings(**settings):
        async with hub_for(site, **settings) as hub:
            await hub.ids("res", "部署")
            [overview] = (await hub.client.read_resource("hub://overview")).contents
            return overview.text.count("give no link")

    site.write([ENTRY])

    assert await warnings() == 1
    assert await warnings(storage={"public_base": "https://cdn.example.com/"}) == 0
