"""`also`: several wordings of one need, in one call."""

import pytest

from sitehub_gateway.clients.site import SiteServerClient
from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

POSTS = [
    post("首屏优化", "先压缩图片。"),
    post("Page load performance", "Compress the images first."),
    post("数据库优化", "先看执行计划。"),
    post("散步", FILLER),
]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
@pytest.mark.parametrize(
    "also",
    [
        "首屏 优化|page load",
        "首屏 优化 ｜ page load|",
        ["首屏 优化", "page load"],
        '["首屏 优化", "page load"]',
    ],
    ids=["bars", "wide bars", "list", "list in a string"],
)
async def test_each_wording_finds_its_items_whole_and_brings_no_padding(search, index, also):
    reply = await search(POSTS, "网页打开慢", also=also, settings={"site_settings": {"index": index}})

    assert sorted((hit["id"], hit.get("partial")) for hit in reply["results"]) == [("1", None), ("2", None)]
    assert reply["sites"] == {"blog": {"matches": 2}}


async def test_an_item_that_answers_several_wordings_comes_first_and_once(tmp_path):
    sites = {"a": [post("甲", "死锁的排查。"), post("散步", FILLER)], "b": [post("乙", "死锁即 deadlock。")]}
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="死锁", also="deadlock|死锁")

    assert [hit["title"] for hit in reply["results"]] == ["乙", "甲"]


async def test_the_keyword_counts_for_more_than_another_wording(titles):
    posts = [post("熔断", FILLER), post("限流", FILLER)]

    assert await titles(posts, "熔断", also="限流") == ["熔断", "限流"]
    assert await titles(posts, "限流", also="熔断") == ["限流", "熔断"]


async def test_the_summary_shows_the_wording_that_matched(search):
    text = f"{FILLER * 20}\n\n## 排查\n\nA deadlock stopped both.\n\n{FILLER * 20}"

    [hit] = (await search([post("笔记", text)], "互相等待", also="deadlock"))["results"]

    assert (hit["section"], "A deadlock stopped both." in hit["summary"]) == ("排查", True)


async def test_other_wordings_with_no_keyword_are_a_search(titles):
    assert await titles(POSTS, "", also="执行计划") == ["数据库优化"]


async def test_a_fifth_wording_is_refused_with_the_limit(tmp_path):
    async with hub_of(tmp_path, {"blog": POSTS}) as hub:
        error = await hub.error("search_all", keyword="甲", also="a|b|c|d|e")

    assert error == "also has 5 wordings and the limit is 4; drop some"


async def test_all_wordings_make_one_trip_to_a_site(tmp_path, monkeypatch):
    sent, search = [], SiteServerClient.search

    async def recording(self, request, call):
        sent.append((request.keyword, request.also))
        return await search(self, request, call)

    monkeypatch.setattr(SiteServerClient, "search", recording)
    async with hub_of(tmp_path, {"blog": POSTS}) as hub:
        await hub.call("search_all", keyword="网页打开慢", also="首屏|page load")

    assert sent == [("网页打开慢", ("首屏", "page load"))]


async def test_a_rarer_synonym_follows_the_keywords_matches_and_is_marked(search):
    posts = [post(f"海边的灯塔{'啊' * n}", FILLER) for n in range(12)] + [post("瞭望塔", "瞭望塔。")] * 8

    reply = await search(posts, "灯塔", also="lighthouse|瞭望塔", limit=20)

    matched = [hit.get("matched") for hit in reply["results"]]
    assert (matched[0], matched.count("瞭望塔")) == (None, 8)
    assert matched == [None if "灯塔" in hit["title"] else "瞭望塔" for hit in reply["results"]]


async def test_many_strong_matches_of_other_wordings_do_not_bury_the_keywords_own_best(tmp_path):
    own = [post("杂记", f"{FILLER * 9}提到熔断{'吧' * n}。") for n in range(2)]
    crowd = [post("限流 降级", "限流，降级。")] * 30
    async with hub_of(tmp_path, {"blog": own + crowd, "notes": crowd}) as hub:
        reply = await hub.call("search_all", keyword="熔断", also="限流|降级")

    assert [hit["title"] for hit in reply["results"][:4]].count("杂记") == 2


async def test_a_keyword_in_the_other_language_does_not_bury_its_translations_best(titles):
    posts = [post(f"apt-cache {n}", "cache 缓存") for n in range(4)]
    posts.append(post("缓存", f"缓存的原理。{FILLER * 5}也叫 cache。"))

    assert "缓存" in (await titles(posts, "caching", also="缓存"))[:3]
