"""Questions about a set of items: `without`, `count_by`, and several addresses."""

import json
import random
from collections import Counter

import pytest

from sitehub_core.model.limits import MAX_REPLY_CHARS
from tests.search.test_entries import TOGETHER, apart, archive  # noqa: F401
from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

POSTS = [
    post("Docker 网络", "见 https://a.example/net", tags="Docker,网络", updated_at="2019-03-01"),
    post(
        "Docker 与 Spring Boot",
        "-Xmx",
        tags="docker,Java",
        updated_at="2024-01-01",
        published_at="2019-12-31",
    ),
    post(
        "Docker 日志", "[文档](https://b.example/log?x=1,2)", tags="Docker", updated_at="2019-12-31T17:00:00Z"
    ),
    post("Docker 随笔", "连接 pools <!-- 网络 -->", url="https://blog.example.com/4"),
    post("散步", f"{FILLER}https://a.example/net/", updated_at="2020-05-05"),
]


@pytest.fixture(params=[True, False], ids=["index", "no index"])
async def hub(request, tmp_path):
    async with hub_of(tmp_path, {"blog": POSTS}, site_settings={"index": request.param}) as caller:
        yield caller


async def test_without_leaves_out_the_items_that_visibly_have_a_word(hub):
    expected = {"網絡": "234", "网络|spring boot": "34", "java|pool": "13", "boot spring": "1234"}
    for without, ids in expected.items():
        reply = await hub.call("search_all", keyword="Docker", without=without, limit=9)
        assert sorted(hit["id"] for hit in reply["results"]) == list(ids), without
        assert reply["sites"] == {"blog": {"matches": len(ids)}}

    assert await hub.ids("blog", without=["网络", "日志"], offset=1) == ["5", "4"]
    assert await hub.ids("blog", "-Xmx") == ["2"]


async def test_counts_go_by_publication_in_the_sites_time_zone(hub):
    async def counted(**arguments):
        reply = await hub.call("search_all", **arguments)
        assert (reply["results"], reply.get("hint")) == ([], None)
        return reply["sites"]["blog"]

    assert await counted(count_by="year") == {"matches": 5, "counts": {"2019": 2, "2020": 2}, "undated": 1}
    assert await counted(count_by="month", keyword="Docker", until="2020", without="网络") == {
        "matches": 2,
        "counts": {"2019-12": 1, "2020-01": 1},
    }
    assert (await counted(count_by="tag"))["counts"] == {"Docker": 3, "Java": 1, "网络": 1}
    assert (await counted(count_by="year", keyword="https://a.example/net"))["counts"] == {
        "2019": 1,
        "2020": 1,
    }
    assert (await counted(count_by="year", keyword='"pools"', also="日志"))["matches"] == 2
    assert (await hub.call("search_all", count_by="year", keyword='"pooling"'))["sites"]["blog"][
        "matches"
    ] == 0


async def test_counts_of_random_posts_equal_the_sources(tmp_path):
    chance = random.Random(20)
    tags = [f"标签{n}" for n in range(130)]
    posts = [
        post(
            chance.choice(["缓存", "索引"]),
            tags=",".join(chance.sample(tags, 14)),
            updated_at=f"{chance.randint(2015, 2024)}-{chance.randint(1, 12):02}-15",
        )
        for _ in range(320)
    ]
    cached = [row for row in posts if row["title"] == "缓存"]
    by_tag = Counter(tag for row in cached for tag in row["tags"].split(","))
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        months = await hub.call("search_content", site="blog", keyword="缓存", count_by="month")
        commonest = await hub.call("search_content", site="blog", keyword="缓存", count_by="tag")

    counts = commonest["sites"]["blog"]["counts"]
    assert list(months["sites"]["blog"]["counts"].items()) == sorted(
        Counter(row["updated_at"][:7] for row in cached).items()
    )
    assert counts == {tag: by_tag[tag] for tag in counts}
    assert list(counts.values()) == [count for _, count in by_tag.most_common(100)]


async def test_a_large_site_with_no_index_refuses_what_would_read_it_all(tmp_path):
    posts = [post("甲")] * 301 + [post("乙", updated_at="2020-01-01")]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        replies = [await hub.call("search_all", **each) for each in ({"count_by": "year"}, {"without": "甲"})]
        contents = await hub.error("get_content", site="blog", item_id="/")
        narrowed = await hub.call("search_all", count_by="year", keyword="乙")

    for error in (*(reply["errors"][0]["error"] for reply in replies), contents):
        assert "works on at most 300 items;" in error
    assert narrowed["sites"]["blog"]["counts"] == {"2020": 1}


async def test_a_newsletter_is_counted_by_entry_and_left_out_whole(archive):  # noqa: F811
    async with archive(apart(3) | TOGETHER) as hub:
        counted = await hub.call("search_all", keyword="Gevent 部署", count_by="month")
        assert await hub.ids("weekly", "Gevent", without="清单") == ["2024-01-01.md"]

    assert counted["sites"]["weekly"] == {"matches": 1, "counts": {"2024-01": 1}}


async def test_counts_that_do_not_fit_are_an_error_and_never_cut(tmp_path):
    posts = [post("甲", tags=",".join(f"{n}{'长' * 100}" for n in range(100)))]
    async with hub_of(tmp_path, {"a": posts, "b": posts}) as hub:
        reply = await hub.call("search_all", count_by="tag")

    assert [len(site["counts"]) for site in reply["sites"].values()] == [100]
    assert "ask this site alone" in reply["errors"][0]["error"]


USES = {
    "http://www.a.example/net?utm_source=x": ["blog:5", "blog:1"],
    "https://b.example/log?x=1,2": ["blog:3"],
    "blog.example.com/4": ["blog:4"],
    "https://c.example/never": [],
}


async def test_every_address_is_answered_however_they_are_listed(hub):
    first, *others = USES
    listings = [{"keyword": separator.join(USES)} for separator in (" ", "\n", "|", " | ", ", ")]
    listings += [{"keyword": list(USES)}, {"keyword": json.dumps(list(USES))}, {"also": "|".join(USES)}]
    listings += [{"keyword": first, "also": " ".join(others)}, {"keyword": "- " + "\n- ".join(USES)}]
    for listing in listings:
        reply = await hub.call("search_all", limit=9, **listing)
        assert reply["addresses"] == USES, listing
        assert [hit["id"] for hit in reply["results"]] == ["4", "5", "3", "1"]


@pytest.mark.parametrize(
    "template",
    [
        "工具：{}\n文章：{}",
        "`{}` `{}`",
        "({}) （{}）",
        "['{}', '{}']",
        "**{}**、【{}】",
        "见{}，很好用。还有{}（转载）",
    ],
)
async def test_addresses_are_picked_out_of_the_text_around_them(hub, template):
    addresses = ["https://a.example/net", "https://b.example/log?x=1,2"]
    reply = await hub.call("search_all", keyword=template.format(*addresses))

    assert reply["addresses"] == dict(zip(addresses, [["blog:5", "blog:1"], ["blog:3"]], strict=True))


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_an_addresss_own_punctuation_is_kept_and_a_sentences_full_stop_is_not(tmp_path, index):
    linked = [
        "https://w.example/Apple_Inc.",
        "https://w.example/Go_(game)",
        "https://w.example/你好，世界",
        "https://archive.example/2020/https://a.example/",
        "https://w.example/plain",
    ]
    posts = [post("链接", f"[这里]({address})") for address in linked]
    typed = [*linked[:-1], f"{linked[-1]}."]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        reply = await hub.call("search_all", keyword=" ".join(typed))

    assert reply["addresses"] == {address: [f"blog:{n}"] for n, address in enumerate(typed, 1)}


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_an_address_ends_where_the_sites_own_does(tmp_path, index):
    paths = ["周刊（一）", "周刊", "你好！", "Python：第1篇", "Inc.", "Inc", "tool"]
    posts = [post("甲", url=f"https://w.example/{path}") for path in paths]
    typed = [f"https://w.example/{path}" for path in (*paths[:-1], "tool（好用）")]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        reply = await hub.call("search_all", keyword="\n".join(typed))
        read = await hub.call("get_content", item_id="|".join(typed))

    assert reply["addresses"] == {address: [f"blog:{n}"] for n, address in enumerate(typed, 1)}
    assert [item["id"] for item in read["items"]] == list("1234567")


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_a_filter_does_not_turn_an_address_into_a_shorter_one(tmp_path, index):
    first_issue, home = "https://w.example/周刊（一）", "https://w.example/周刊"
    posts = [
        post("甲", url=first_issue, updated_at="2010-01-01"),
        post("乙", url=home, updated_at="2020-01-01"),
    ]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        reply = await hub.call("search_all", keyword=f"{first_issue} {home}", since="2019")

    assert reply["addresses"] == {first_issue: [], home: ["blog:2"]}


async def test_a_list_among_words_keeps_its_addresses_that_have_no_scheme(hub):
    keyword = "本周 https://c.example/1 https://c.example/2\n网络：a.example/net（好用）\nd.example/"
    reply = await hub.call("search_all", keyword=keyword)

    assert list(reply["addresses"].items())[2:] == [
        ("a.example/net", ["blog:5", "blog:1"]),
        ("d.example/", []),
    ]


async def test_a_host_alone_is_a_word_and_is_found_outside_links_too(tmp_path):
    posts = [post("甲", "ping www.a.example"), post("乙", "https://www.a.example/")]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        assert sorted(await hub.ids("blog", "www.a.example")) == ["1", "2"]


async def test_a_clone_url_is_its_repositorys_address(tmp_path):
    posts = [post("甲", "https://github.com/a/one"), post("乙", "https://github.com/a/two.git")]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        reply = await hub.call("search_all", keyword="https://github.com/a/one.git https://github.com/a/two")

    assert list(reply["addresses"].values()) == [["blog:1"], ["blog:2"]]


async def test_matched_names_the_address_whose_passage_is_shown(tmp_path):
    posts = [post("甲", f"先看 https://a.example/1\n\n{FILLER}\n\n再看 https://a.example/2")]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        reply = await hub.call("search_all", keyword="火山 https://a.example/2 https://a.example/1")

    [hit] = reply["results"]
    assert (hit["matched"], "先看" in hit["summary"]) == ("https://a.example/1", True)


async def test_one_address_among_words_that_match_nothing_gets_a_hint(hub):
    reply = await hub.call("search_all", keyword="https://b.example/log?x=1,2 推荐过火山吗")

    assert "search for the address alone" in reply["hint"]


async def test_a_site_with_no_index_gives_no_count_when_link_targets_crowd_out_the_matches(tmp_path):
    posts = [post("甲", "[这里](https://github.com/a)", updated_at="2020-01-01")] * 301
    posts.append(post("乙", "GitHub", updated_at="2010-01-01"))
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        reply = await hub.call("search_all", keyword="github", count_by="year")

    assert "works on at most 300 items" in reply["errors"][0]["error"]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_pages_by_date_stay_in_order_across_wordings(tmp_path, index):
    posts = [post("火山" if n % 10 == 0 else "你好", updated_at=f"{2020 - n}-01-01") for n in range(50)]
    arguments = {"also": "你好", "sort": "newest", "limit": 10}
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        pages = [await hub.ids("blog", "火山", offset=at, **arguments) for at in range(0, 50, 10)]

    assert [int(item_id) for page in pages for item_id in page] == list(range(1, 51))


async def test_a_site_with_no_index_says_when_it_checked_only_some_links(tmp_path):
    posts = [post("新", f"https://a.example/tool/issues/{n}", updated_at="2020-01-01") for n in range(301)]
    posts.append(post("旧", "https://a.example/tool", updated_at="2010-01-01"))
    addresses = "https://a.example/tool https://c.example/never"
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        reply = await hub.call("search_all", keyword=addresses)
        narrowed = await hub.call("search_all", keyword=addresses, until="2019")

    assert "only 300 of its items with a similar address were checked" in reply["errors"][0]["error"]
    assert (narrowed["addresses"]["https://a.example/tool"], narrowed.get("errors")) == (["blog:302"], None)


async def test_a_refusal_does_not_give_away_what_many_items_withhold(tmp_path):
    posts = [post("甲", "你好 <!-- 暗号 https://a.example/secret -->")] * 301
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        withheld, withheld_address, absent, shown = [
            await hub.call("search_all", keyword=keyword, count_by="year")
            for keyword in ("暗号", "https://a.example/secret", "暗语", "你好")
        ]

    for reply in (withheld, withheld_address, absent):
        assert (reply["sites"]["blog"]["matches"], reply.get("errors")) == (0, None)
    assert "works on at most 300 items" in shown["errors"][0]["error"]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_pages_reach_every_match_of_another_wording(tmp_path, index):
    posts = [post(f"问候{'啊' * (n % 7)}", "你好") for n in range(70)] + [post("火山")]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        pages = [
            await hub.call("search_content", site="blog", keyword="火山", also="你好", limit=15, offset=at)
            for at in range(0, 75, 15)
        ]

    assert sorted(int(hit["id"]) for page in pages for hit in page["results"]) == list(range(1, 72))
    assert all(page["sites"]["blog"]["matches"] >= 70 for page in pages)


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_without_takes_a_quoted_word_exactly_and_a_number_whole(tmp_path, index):
    posts = [post("入门", text) for text in ("live", "liveness", "1,000 元", "第 1 课", "返回 None")]
    expected = {"liveness": "345", '"liveness"': "1345", "1,000": "1245", '"None"': "1234", "课,404": "1235"}
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        for without, ids in expected.items():
            assert sorted(await hub.ids("blog", "入门", without=without)) == list(ids), without


async def test_addresses_beside_words_and_filters(hub):
    with_words = await hub.call("search_all", keyword="散步", also="https://b.example/log?x=1,2")
    filtered = await hub.call("search_all", keyword=list(USES), tag="docker")
    among_words = await hub.call("search_all", keyword="网络 https://a.example/net")

    assert with_words["addresses"] == {"https://b.example/log?x=1,2": ["blog:3"]}
    assert [hit["id"] for hit in with_words["results"]] == ["5"]
    assert list(filtered["addresses"].values()) == [["blog:1"], ["blog:3"], [], []]
    assert ("addresses" in among_words, among_words["results"][0]["id"]) == (False, "1")


async def test_an_address_with_a_bar_stays_whole(tmp_path):
    fonts = "https://fonts.example/css?family=A|B"
    async with hub_of(tmp_path, {"blog": [post("字体", f"见 {fonts} 。")]}) as hub:
        reply = await hub.call("search_all", keyword=f"https://c.example/ {fonts}")

    assert reply["addresses"] == {"https://c.example/": [], fonts: ["blog:1"]}


async def test_much_used_addresses_fit_in_a_reply_and_none_looks_unused(tmp_path):
    addresses = [f"https://a.example/{n}" for n in range(50)]
    posts = [post("链接", " ".join(addresses), id=10**15 + n) for n in range(20)]
    async with hub_of(tmp_path, {"a": posts, "b": posts}) as hub:
        result = await hub.client.call_tool("search_all", {"keyword": addresses})

    text = result.content[0].text
    uses = json.loads(text)["addresses"]
    assert len(text) <= MAX_REPLY_CHARS
    assert {address: {name[0] for name in names} for address, names in uses.items()} == {
        address: {"a", "b"} for address in addresses
    }


async def test_a_site_that_failed_is_not_taken_to_have_no_use_for_an_address(tmp_path):
    async with hub_of(tmp_path, {"blog": POSTS, "gone": POSTS}, site_settings={"index": False}) as hub:
        (tmp_path / "gone.db").unlink()
        reply = await hub.call("search_all", keyword=list(USES))

    assert reply["addresses"] == USES
    assert "may still be in use there" in reply["hint"]


async def test_a_call_past_a_limit_is_refused(tmp_path):
    refusals = {
        "the search has 51 addresses and the limit is 50; drop some": {
            "keyword": [f"https://a.example/{n}" for n in range(51)]
        },
        "an address has 3018 characters and the limit is 3000; shorten it": {
            "also": f"https://a.example/ https://a.example/{'x' * 3000}"
        },
        "without has 21 words and the limit is 20; drop some": {"without": "|".join(map(str, range(21)))},
        "'？' in without has no letter or digit to look for; drop it": {"without": "？"},
        "count_by must be year, month or tag; got 'day'": {"count_by": "day"},
        "state must be unanswered, unsolved or solved; got 'open'": {"state": "open"},
    }
    async with hub_of(tmp_path, {"blog": POSTS}) as hub:
        assert [await hub.error("search_all", **arguments) for arguments in refusals.values()] == list(
            refusals
        )


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_without_takes_a_phrase_whole_and_pages_reach_every_other_item_once(tmp_path, index):
    texts = ["C 语言的指针", "Go 语言，维生素 C", "B站", "方案 B 是建网站"]
    posts = [post(f"入门{'啊' * (n % 7)}", texts[n % 4]) for n in range(140)]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": index}) as hub:
        pages = [
            await hub.ids("blog", "入门", without="C语言，B站", limit=20, offset=at)
            for at in range(0, 80, 20)
        ]

    assert sorted(int(item_id) for page in pages for item_id in page) == list(range(2, 141, 2))


async def test_terms_that_look_like_addresses_are_still_searched_as_words(tmp_path):
    async with hub_of(tmp_path, {"blog": [post("ASP.NET/MVC 与 ASP.NET/Core"), post("猫狗的区别")]}) as hub:
        assert await hub.ids("blog", "ASP.NET/MVC 和 ASP.NET/Core 区别") == ["1"]
        assert await hub.ids("blog", "长连接", also="Socket.IO/WebSocket|ASP.NET/Core") == ["1"]


async def test_words_and_addresses_stand_in_for_each_other_in_results_and_counts(hub):
    linked = "https://b.example/log?x=1,2"
    searches = [
        ({"keyword": "火山", "also": linked}, ["3"]),
        ({"keyword": linked, "also": "散步"}, ["3"]),
        ({"keyword": "https://c.example/never", "also": "散步"}, ["5"]),
    ]
    for arguments, ids in searches:
        counted = await hub.call("search_all", count_by="year", **arguments)
        assert (await hub.ids("blog", **arguments), counted["sites"]["blog"]["matches"]) == (ids, 1)

    [found] = (await hub.call("search_all", keyword="火山", also=f"https://c.example/never|{linked}"))[
        "results"
    ]
    assert found["matched"] == linked


async def test_cached_replies_about_sets_of_items_are_whole(tmp_path, redis_server):
    calls = [
        {"keyword": list(USES)},
        {"count_by": "year"},
        {"count_by": "tag"},
        {"like": "blog:1"},
        {"like": "blog:3"},
    ]
    settings = {"site_settings": {"refresh_s": 3600}}
    async with hub_of(tmp_path, {"blog": POSTS}, redis_url=redis_server.url, **settings) as hub:
        first = [await hub.call("search_all", **call) for call in calls]
        again = [await hub.call("search_all", **call) for call in calls]

    assert again == first
    assert (again[0]["addresses"], again[1]["sites"]["blog"]["undated"]) == (USES, 1)


async def test_a_read_opens_at_the_link_that_its_keyword_names(tmp_path):
    text = f"## 甲\n\nhttps://a.example/blog/uv\n\n{FILLER * 9}\n\n## 乙\n\n[工具](https://a.example/uv/)"
    async with hub_of(tmp_path, {"blog": [post("周报", text)]}) as hub:
        linked, unlinked = [
            await hub.call("get_content", item_id="blog:1", keyword=address, max_len=90)
            for address in ("https://a.example/uv", "https://a.example/blog")
        ]

    assert (linked["section"], linked.get("hint")) == ("乙", None)
    assert unlinked["hint"].startswith("The keyword is not in this item")
