from datetime import date, timedelta

import pytest

from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

YESTERDAY = (date.today() - timedelta(days=1)).isoformat()
POSTS = [
    post("缓存", "缓存的一切。", updated_at="2020-05-01", tags="Redis,後端"),
    post("杂记", f"{FILLER}缓存。", updated_at=YESTERDAY, tags="随笔"),
    post("缓存失效", "难题。", updated_at="2023-03-05", tags="redis"),
    post("没有日期", f"{FILLER * 3}缓存。"),
    post("散步", FILLER, updated_at="2024-01-01", tags="随笔"),
]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ({"keyword": "缓存"}, "1324"),
        ({"keyword": "缓存", "sort": "newest"}, "2314"),
        ({"keyword": "缓存", "tag": "REDIS"}, "13"),
        ({"keyword": "缓存", "tag": "red"}, ""),
        ({"keyword": "缓存", "since": "2023-03-05"}, "32"),
        ({"keyword": "缓存", "since": "2023/3/6"}, "2"),
        ({"keyword": "缓存", "since": "2023"}, "32"),
        ({"keyword": "缓存", "since": "7d"}, "2"),
        ({"keyword": "缓存", "offset": 1, "limit": 2}, "32"),
        ({}, "25314"),
        ({"tag": "随笔"}, "25"),
        ({"since": "2023-01-01", "offset": 1}, "53"),
    ],
    ids=str,
)
async def test_filters_sort_and_offset(search, index, arguments, ids):
    reply = await search(POSTS, **{"keyword": "", **arguments}, settings={"site_settings": {"index": index}})

    assert "".join(hit["id"] for hit in reply["results"]) == ids


async def test_a_tag_meets_its_other_script(titles):
    assert await titles(POSTS, "", tag="后端") == ["缓存"]


async def test_pages_join_into_one_list_with_no_gap_or_repeat(tmp_path):
    posts = [post(f"第{n}篇", f"{FILLER * (n % 5)}{'缓存 ' * (1 + n % 3)}{'山' * n}") for n in range(60)]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        by_seven = [
            id for offset in range(0, 63, 7) for id in await hub.ids("blog", "缓存", limit=7, offset=offset)
        ]
        by_twenty = [
            id for offset in (0, 20, 40) for id in await hub.ids("blog", "缓存", limit=20, offset=offset)
        ]

    assert by_seven == by_twenty
    assert sorted(map(int, by_seven)) == list(range(1, 61))


async def test_newest_is_one_order_across_sites_and_zones(tmp_path):
    sites = {
        "a": [post("缓存甲", updated_at="2024-03-06 00:30:00"), post("缓存乙", updated_at="2024-03-07")],
        "b": [post("缓存丙", updated_at="2024-03-05T17:00:00+00:00")],
    }
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="缓存", sort="newest")

    assert [hit["title"] for hit in reply["results"]] == ["缓存乙", "缓存丙", "缓存甲"]


async def test_an_unknown_tag_lists_the_commonest(search):
    reply = await search(POSTS, "缓存", tag="Docker")

    assert (reply["results"], reply["hint"]) == (
        [],
        "No item has that tag. The commonest are: redis, 随笔, 后端.",
    )


async def test_the_overview_lists_a_sites_ten_commonest_tags(tmp_path):
    tags = [f"tag{letter}" for letter in "lkjihgfedcba"]
    posts = [post(f"第{n}篇", tags=",".join(tags[:n])) for n in range(1, 13)]
    async with hub_of(tmp_path, {"blog": posts, "plain": [post("散步")]}) as hub:
        sites = (await hub.call("search_all"))["sites"]

    assert (sites["blog"]["tags"], sites["plain"].get("tags")) == (tags[:10], None)


async def test_a_tag_narrows_every_site(tmp_path):
    async with hub_of(tmp_path, {"a": POSTS, "b": POSTS[1:], "c": POSTS[3:]}) as hub:
        reply = await hub.call("search_all", keyword="缓存", tag="redis")

    assert sorted((hit["site"], hit["id"]) for hit in reply["results"]) == [
        ("a", "1"),
        ("a", "3"),
        ("b", "2"),
    ]
    assert "hint" not in reply
