import sqlite3
from contextlib import closing

import pytest

from sitehub_gateway.config.shortcuts import create_demo_sites
from tests.support.blogs import FILLER, hub_of, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

LONG = FILLER * 12


@pytest.mark.parametrize(
    "about",
    [
        post("消息队列入门", LONG),
        post("消息队列入门"),
        post("笔记", LONG, tags="消息队列"),
        post("笔记", f"{LONG}\n\n## 消息队列\n\n{FILLER}"),
    ],
    ids=["title", "title alone", "tag", "heading"],
)
async def test_an_item_about_the_subject_beats_one_that_mentions_it(search, about):
    mention = post("杂记", f"{LONG}\n\n顺便说到消息队列。{FILLER}", updated_at="2025-01-01")

    reply = await search([mention, about], "消息队列")

    assert [hit["id"] for hit in reply["results"]] == ["2", "1"]


async def test_a_title_beats_many_mentions(titles):
    assert await titles([post("杂记", "又是缓存。" * 30), post("缓存的取舍", LONG)], "缓存") == [
        "缓存的取舍",
        "杂记",
    ]


@pytest.mark.parametrize("between", [FILLER * 2, LONG], ids=["in one passage", "far apart"])
async def test_words_close_together_beat_scattered_ones(titles, between):
    scattered = post("分散", f"{LONG}\n\n缓存。{between}Redis。", updated_at="2025-01-01")
    close = post("相邻", f"{LONG}\n\n缓存用 Redis。{between}")

    assert await titles([scattered, close], "Redis 缓存") == ["相邻", "分散"]


async def test_newer_breaks_ties_however_many_there_are(tmp_path):
    posts = [
        post("缓存", f"第{day}篇", updated_at=f"2024-01-{day:02}")
        for day in (*range(10, 31), 31, *range(10, 30))
    ]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        reply = await hub.call("search_all", keyword="缓存", limit=2)

    assert [hit["updated_at"] for hit in reply["results"]] == ["2024-01-31", "2024-01-30"]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_boilerplate_does_not_win_but_is_found(search, index):
    footer = "欢迎订阅本站，订阅之后每周收到邮件，随时可以取消订阅。"
    posts = [
        post(f"第{n}篇", f"今天写{subject}。\n\n{footer}")
        for n, subject in enumerate("山水花鸟鱼虫风云雷电日月星辰江河湖海春夏秋冬东南西北金木火土")
    ]

    reply = await search(
        [*posts, post("随笔", f"{LONG}我订阅了一份报纸。")],
        "订阅",
        settings={"site_settings": {"index": index}},
    )

    assert (reply["results"][0]["title"], reply["sites"]) == ("随笔", {"blog": {"matches": 31}})


async def test_an_item_with_most_of_the_subject_follows_as_partial(search):
    posts = [post("Redis 集群", "三主三从。"), post("Redis 集群扩容", "先加节点。"), post("散步", FILLER)]

    reply = await search(posts, "Redis 集群 扩容")

    assert [(hit["id"], hit.get("partial")) for hit in reply["results"]] == [("2", None), ("1", True)]
    assert reply["sites"] == {"blog": {"matches": 1}}


@pytest.mark.parametrize("keyword", ["红烧肉的做法", "如何挑选一架钢琴", "量子色动力学 入门", "Haskell 教程"])
async def test_a_subject_that_no_site_covers_gets_nothing_and_a_hint(search, keyword):
    posts = [post("部署的常见做法", "如何挑选一台服务器。"), post("Redis 入门", "颜色和动力都无关。")]

    reply = await search(posts, keyword)

    assert (reply["results"], reply["hint"][:13]) == ([], "Nothing found")


async def test_a_question_about_pools_returns_no_wallpaper(tmp_path):
    sites = {
        "blog": [post("数据库连接池", "连接池的大小要按并发来配置。")],
        "pictures": [post("连接两岸的大桥"), post("池塘里的荷花"), post("游泳池")],
    }
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="连接池怎么配置")

    assert [hit["site"] for hit in reply["results"]] == ["blog"]


async def test_six_sites_rank_as_one_index_would(tmp_path_factory):
    subjects = ["缓存", "缓存 雪崩", "雪崩", "缓存 缓存 雪崩", "雪崩 雪崩 缓存", "缓存 穿透"]
    posts = [post(f"第{n}篇", f"{FILLER * (n % 7)}{subjects[n % 6]}。{'山' * n}") for n in range(18)]
    split = {
        "big": posts[:11],
        "a": posts[11:13],
        "b": posts[13:15],
        "c": posts[15:16],
        "d": posts[16:17],
        "e": posts[17:],
    }

    async def order(sites):
        async with hub_of(tmp_path_factory.mktemp("sites"), sites) as hub:
            reply = await hub.call("search_all", keyword="缓存 雪崩", limit=20)
        return [hit["title"] for hit in reply["results"] if not hit.get("partial")]

    together = await order({"all": posts})
    assert len(together) == 9
    assert await order(split) == together


async def test_a_small_site_is_not_crowded_out(tmp_path):
    sites = {
        "big": [post(f"杂记{n}", f"{LONG}提到缓存{'山' * n}。") for n in range(40)],
        "small": [post("缓存", "说明。")],
    }
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="缓存")

    assert [hit["site"] for hit in reply["results"]] == ["small", "big", "big", "big"]


async def test_a_bare_title_follows_an_item_with_something_to_read(tmp_path):
    bare = [post(f"垂直居中{'吗' * n}") for n in range(12)]
    async with hub_of(
        tmp_path, {"blog": [*bare, post("元素的垂直居中", f"用弹性布局就能居中。{LONG}")]}
    ) as hub:
        reply = await hub.call("search_all", keyword="垂直居中")

    assert reply["results"][0]["title"] == "元素的垂直居中"


async def test_a_word_for_a_type_of_item_is_answered_by_that_type(tmp_path):
    async with open_hub(write_config(tmp_path, create_demo_sites(tmp_path / "data"))) as hub:
        best = {
            keyword: (await hub.call("search_all", keyword=keyword))["results"][0]["type"]
            for keyword in ("帮我找一张连接池的配图", "哪一期周刊提到连接池", "连接池的文档")
        }

    assert list(best.values()) == ["image", "newsletter", "doc"]


async def test_search_all_keeps_every_whole_match_that_fits_and_no_weak_partial_one(tmp_path):
    chance = post("杂记", f"{LONG}\n\n说到 Redis。\n\n{LONG * 10}\n\n浏览器也有缓存。")
    sites = {"blog": [chance, chance, post("Redis 缓存", FILLER)], "notes": [post("随笔", f"{LONG}有缓存。")]}
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="Redis 缓存")
        assert await hub.ids("notes", "Redis 缓存") == ["1"]

    assert [(hit["site"], hit["title"]) for hit in reply["results"]] == [
        ("blog", "Redis 缓存"),
        ("blog", "杂记"),
        ("blog", "杂记"),
    ]


async def test_a_page_that_answers_comes_before_the_index_pages_that_link_to_it(tmp_path):
    (tmp_path / "docs").mkdir()
    for number in range(8):
        links = f"- [缓存穿透](./answers.md)：缓存穿透怎么办{'呢' * number}\n- [其他](./other.md)\n"
        (tmp_path / f"docs/list{number}.md").write_text(f"# 缓存专题\n\n{links}", "utf-8")
    answer = f"# 常见问题\n\n{LONG * 3}\n\n## 缓存穿透\n\n查不到的键也存一个空值。\n\n## 别的\n\n{LONG * 3}"
    (tmp_path / "docs/answers.md").write_text(answer, "utf-8")
    async with open_hub(write_config(tmp_path, {"docs": {"path": "docs"}})) as hub:
        assert (await hub.ids("docs", "缓存穿透"))[0] == "answers.md"
        assert (await hub.ids("docs", "缓存专题"))[0].startswith("list")


@pytest.mark.parametrize("scheme", ["mailto:", "magnet:?xt=urn:btih:"])
async def test_links_that_lead_to_no_page_do_not_make_an_index_page(tmp_path, scheme):
    def linking(target):
        return post("联系方式", "\n".join(f"- [值班人员]({target}{number})" for number in range(5)))

    async with hub_of(tmp_path, {"blog": [linking("/p/"), linking(scheme), linking("/p/")]}) as hub:
        assert (await hub.ids("blog", "值班人员"))[0] == "2"


async def test_generic_words_that_make_one_word_are_no_subject(titles):
    posts = [post("wxPython 入门教程", FILLER), post("用 Loguru 记日志", FILLER), post("散步", FILLER)]

    assert await titles(posts, "loguru入门教程") == ["用 Loguru 记日志"]


@pytest.mark.parametrize(
    ("keyword", "accident"), [("索引", "搜索引擎"), ("录屏", "登录屏幕"), ("内存", "国内存在")]
)
async def test_characters_that_meet_by_accident_do_not_win(tmp_path, keyword, accident):
    posts = [post(accident, f"{accident}。" * 5), post("笔记", f"{FILLER}{accident}，还有{keyword}。")]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        everywhere = await hub.call("search_all", keyword=keyword)
        assert await hub.ids("blog", keyword) == ["2", "1"]

    assert [hit["id"] for hit in everywhere["results"]] == ["2", "1"]


async def test_a_good_section_is_not_buried_by_the_length_of_its_page(titles):
    section = "消息堆积了。先看消息堆积的量，再给消息堆积的主题加分区。"
    manual = post("手册", f"{LONG * 40}\n\n{section}\n\n{LONG * 40}")
    mention = post("杂记", f"{LONG * 2}\n\n消息堆积了。\n\n{LONG * 2}")

    assert await titles([mention, manual], "消息堆积") == ["手册", "杂记"]


async def test_a_long_text_with_most_words_is_not_crowded_out_by_short_ones_with_one(titles):
    words = ("熔断", "限流", "降级", "重试", "隔离", "超时")
    short = [post(f"短文{n}", f"第{n}个服务：{word}。") for n in range(20) for word in words]
    manual = post("手册", f"{LONG * 60}\n\n{'、'.join(words)}。")

    assert (await titles([*short, manual], " ".join([*words, "服务"])))[0] == "手册"


async def test_the_words_of_speech_are_no_subject(titles):
    posts = [post("以后的日子特别长", FILLER), post("月球的高清影像"), post("接口很慢", FILLER)]

    assert await titles(posts, "接口上线以后特别慢") == ["接口很慢"]
    assert await titles(posts, "有没有长城的高清照片") == []


async def test_one_piece_of_a_long_name_is_not_enough(titles):
    posts = [post("布达佩斯的壁纸"), *(post(f"第{n}张", "山水。") for n in range(9))]

    assert await titles(posts, "找一张布达拉宫的壁纸") == []


async def test_a_word_is_not_found_whole_in_its_scattered_characters(search):
    reply = await search(
        [post("甲", "我对微软的云服务有些看法"), post("微服务简介", FILLER)], "对微服务的看法"
    )

    assert reply["results"][0]["title"] == "微服务简介"
    assert [hit for hit in reply["results"][1:] if not hit.get("partial")] == []


async def test_an_answered_question_comes_before_those_with_no_answer(tmp_path):
    titles = ["移动端 1px 边框"] * 8 + ["移动端 1px 边框问题"]
    with closing(sqlite3.connect(tmp_path / "qa.db")) as database, database:
        database.executescript("""
            CREATE TABLE questions (id INTEGER PRIMARY KEY, title, body);
            CREATE TABLE answers (id INTEGER PRIMARY KEY, question_id, body);
            CREATE TABLE tags (question_id, name);
            INSERT INTO answers VALUES (1, 9, '用伪元素，再缩小一半。');
        """)
        rows = [(title, f"第{n}台手机上太粗了。") for n, title in enumerate(titles)]
        database.executemany("INSERT INTO questions (title, body) VALUES (?, ?)", rows)
    async with open_hub(write_config(tmp_path, {"qa": {"dsn": "sqlite:///qa.db"}})) as hub:
        reply = await hub.call("search_all", keyword="移动端 1px 边框")

    assert [hit["answers"] for hit in reply["results"]] == [1, 0, 0]


async def test_the_one_whole_match_is_not_buried_under_partial_ones(search):
    crowd = [post(f"{word} {word}", word) for word in ("苹果", "香蕉") for _ in range(15)]

    reply = await search([*crowd, post("杂记", f"{LONG}苹果，香蕉")], "苹果 香蕉", limit=3)

    assert [hit["title"] for hit in reply["results"] if not hit.get("partial")] == ["杂记"]
