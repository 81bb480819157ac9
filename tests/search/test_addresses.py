"""A pasted address: the item at it, and the items that link to it."""

import pytest

from sitehub_core.text.addresses import address_key
from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

OWN = "https://blog.example.com/posts/缓存.html"
SITES = {
    "blog": [
        post("缓存设计", f"开场白。\n\n## Cache Keys\n\n键要短。\n\n## 失效\n\n{FILLER}", url=OWN),
        post(
            "旧文重读", f"见[那一篇]({OWN})。", url="https://blog.example.com/?p=2", updated_at="2025-01-01"
        ),
        post("Vue.js 入门", "说到 tool.example 的 fast 模式。", url="https://blog.example.com/?p=3"),
    ],
    "notes": [
        post("好工具", f"{FILLER * 9}\n\n推荐[这个工具](https://www.tool.example/fast/?utm_source=x)。"),
        post("别的工具", "还有 https://tool.example/faster 可用。"),
    ],
}


@pytest.fixture(params=[True, False], ids=["index", "no index"])
async def hub(request, tmp_path):
    async with hub_of(tmp_path, SITES, site_settings={"index": request.param}) as caller:
        yield caller


async def titles_for(hub, keyword):
    return [hit["title"] for hit in (await hub.call("search_all", keyword=keyword))["results"]]


async def test_every_way_of_writing_an_address_finds_its_item_and_then_those_that_link_to_it(hub):
    for address in (
        OWN,
        "http://www.blog.example.com/posts/缓存/",
        "blog.example.com/posts/%E7%BC%93%E5%AD%98",
        "https://blog.example.com/posts/缓存/index.html?utm_source=feed#top",
        f"{OWN}?utm_campaign={'x' * 2900}",
    ):
        assert await titles_for(hub, address) == ["缓存设计", "旧文重读"], address
        assert (await hub.call("get_content", item_id=address))["title"] == "缓存设计"


async def test_an_address_elsewhere_finds_the_passage_that_links_to_just_it(hub):
    [hit] = (await hub.call("search_all", keyword="https://tool.example/fast"))["results"]

    assert (hit["title"], "推荐这个工具" in hit["summary"]) == ("好工具", True)
    assert await titles_for(hub, "tool.example/faster") == ["别的工具"]


@pytest.mark.parametrize("use", ["[利器][fast]", "利器 [fast]", "利器 [fast][]"])
async def test_a_reference_link_is_summarised_where_it_is_used(tmp_path, use):
    text = f"{FILLER * 9}\n\n推荐{use}。\n\n{FILLER * 9}\n\n[fast]: https://tool.example/fast"
    async with hub_of(tmp_path, {"notes": [post("好工具", text)]}) as hub:
        [hit] = (await hub.call("search_all", keyword="https://tool.example/fast"))["results"]

    assert "推荐利器" in hit["summary"]


async def test_a_parameter_that_names_the_page_counts(hub):
    assert await titles_for(hub, "https://blog.example.com/?p=3") == ["Vue.js 入门"]


async def test_a_fragment_chooses_the_section_whichever_site_is_named(hub):
    page = await hub.call("get_content", site="notes", item_id=f"{OWN}#cache-keys")

    assert (page["site"], page["section"]) == ("blog", "Cache Keys")
    assert page["content"].strip() == "## Cache Keys\n\n键要短。"


async def test_an_unknown_address_blames_none_of_its_words(hub):
    reply = await hub.call("search_all", keyword="https://tool.example/slow")

    assert (reply["results"], reply["hint"]) == (
        [],
        "Nothing found: no item is at that address or links to it; try the name of what it is about.",
    )
    assert await hub.error("get_content", item_id="https://tool.example/fast") == (
        "item not found at that address; search for it to see which items link to it"
    )


async def test_a_name_with_a_dot_stays_a_word(hub):
    assert await titles_for(hub, "vue.js") == ["Vue.js 入门"]


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://www.例子.CN/文/", "xn--fsqu00a.cn/文"),
        ("HTTP://XN--FSQU00A.cn:80/%e6%96%87", "xn--fsqu00a.cn/文"),
        ("https://例子。cn/%E6%96%87/index.html", "xn--fsqu00a.cn/文"),
        ("https://me:p@ss@a.example:0443/x/../y/%2e/z", "a.example/y/z"),
        ("https:\\\\a.example\\y\\z", "a.example/y/z"),
        ("//a.example:8080", "a.example:8080"),
        ("http://[0:0::1]/a", "[::1]/a"),
        ("https://a.example/s/aB3/", "a.example/s/aB3"),
        ("https://a.example/%d6%d0%CE%C4.html?q=%b2%e2", "a.example/%D6%D0%CE%C4?q=%B2%E2"),
        ("https://a.example/a b|[^]100%", "a.example/a b|[^]100%"),
        ("https://a.example/a.html;JSESSIONID=1A.node?p=2&PHPSESSID=3&jsessionid=4", "a.example/a?p=2"),
        ("https://a.example/a;v=2", "a.example/a;v=2"),
        ("https://a.example/#/指南?id=a", "a.example/指南"),
        ("tools/a:b.zip", "/tools/a:b.zip"),
        ("/tools/甲.zip", "/tools/甲.zip"),
        ("", ""),
        ("http://host:port/a", "http://host:port/a"),
    ],
)
def test_an_address_is_normalised_as_a_browser_reads_it(address, key):
    assert address_key(address) == key


@pytest.mark.parametrize("has_index", [True, False])
async def test_a_chinese_domain_equals_its_punycode_and_gbk_paths_stay_apart(tmp_path, has_index):
    posts = [
        post("甲", "见 https://www.例子.cn/a 。"),
        post("乙", "见 https://xn--fsqu00a.cn/a 。"),
        post("丙", "见 https://a.example/%D6%D0 。"),
        post("丁", "见 https://a.example/%CE%C4 。"),
    ]
    async with hub_of(tmp_path, {"notes": posts}, site_settings={"index": has_index}) as hub:
        for address in ("https://例子.cn/a", "https://xn--fsqu00a.cn/a", "例子.cn/a"):
            assert set(await titles_for(hub, address)) == {"甲", "乙"}, address
        assert await titles_for(hub, "https://a.example/%d6%d0") == ["丙"]
