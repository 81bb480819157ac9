import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.blogs import FILLER, hub_of, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

SECTIONS = {
    "安装": f"## 安装\n\n{FILLER * 20}\n\n### 常见问题\n\n权限不足时用普通账号。\n\n",
    "调优": f"## 调优\n\n{FILLER * 40}\n\n把**连接池**的[上限](https://a.example)调到 `20`。\n\n{FILLER * 20}\n\n",
    "常见问题 (2)": "## 常见问题\n\n```sh\n# 不是标题\n```\n",
}
GUIDE = post("手册", "开场白。\n\n" + "".join(SECTIONS.values()))


@pytest.fixture
async def hub(tmp_path):
    posts = [GUIDE, post("长文", '"引号"\\\n' * 40_000), post("空白")]
    async with hub_of(tmp_path, {"blog": posts}) as caller:
        yield caller


async def read(hub, item_id="1", **arguments):
    return await hub.call("get_content", site="blog", item_id=item_id, **arguments)


async def test_a_hit_shows_its_passage_without_markup_and_names_its_section(search):
    [hit] = (await search([GUIDE], "连接池 上限"))["results"]

    assert hit["section"] == "调优"
    assert "把连接池的上限调到 20。" in hit["summary"]
    assert (hit["summary"][0], hit["summary"][-1]) == ("…", "…")
    assert 120 < len(hit["summary"]) < 260


@pytest.mark.parametrize(
    "lead", ["", "ﬁﬂ㎒㈱" * 40, "e\u0301\u200b" * 70], ids=["plain", "longer folded", "shorter folded"]
)
async def test_a_summary_keeps_the_authors_characters(search, lead):
    [hit] = (await search([post("甲", f"{lead}使用ＲＥＤＩＳ緩存，很快{'啊' * 400}")], "redis 缓存"))[
        "results"
    ]

    assert "使用ＲＥＤＩＳ緩存，很快" in hit["summary"]


async def test_the_summary_is_the_passage_with_the_most_words(search):
    content = f"只说缓存。{FILLER * 12}\n\n只说雪崩。{FILLER * 12}\n\n雪崩时缓存全失效。{FILLER * 12}"

    [hit] = (await search([post("甲", content)], "缓存 雪崩"))["results"]

    assert "雪崩时缓存全失效" in hit["summary"]


@pytest.mark.parametrize(
    ("columns", "summary"), [({"summary": "**作者**的摘要"}, "作者的摘要"), ({}, (FILLER * 9)[:199] + "…")]
)
async def test_a_hit_in_the_title_shows_the_items_own_summary_or_its_start(search, columns, summary):
    [hit] = (await search([post("缓存", FILLER * 9, **columns)], "缓存"))["results"]

    assert hit["summary"] == summary


@pytest.mark.parametrize("max_len", [1000, 333])
async def test_pages_join_into_the_whole_text(hub, max_len):
    pages = [await read(hub, max_len=max_len)]
    while "next_offset" in pages[-1]:
        pages.append(await read(hub, max_len=max_len, offset=pages[-1]["next_offset"]))

    assert "".join(page["content"] for page in pages) == GUIDE["content"]
    assert max(len(page["content"]) for page in pages) == max_len
    assert pages[0]["outline"] == ["安装", "常见问题", "调优", "常见问题 (2)"]
    assert (pages[-1]["total_len"], "outline" in pages[-1]) == (len(GUIDE["content"]), False)


@pytest.mark.parametrize(
    ("asked", "name"),
    [("安装", "安装"), ("## 調優", "调优"), ("调", "调优"), ("常见问题 (2)", "常见问题 (2)")],
)
async def test_a_section_is_read_with_its_subsections_and_no_more(hub, asked, name):
    page = await read(hub, section=asked)

    assert (page["section"], page["content"]) == (name, SECTIONS[name])


async def test_next_offset_leads_on_even_if_the_section_is_sent_again(hub):
    first = await read(hub, section="调优", max_len=100)
    second = await read(hub, section="调优", offset=first["next_offset"])
    third = await read(hub, section="调优", offset=second["next_offset"])

    assert (first["content"] + second["content"], third["content"]) == (
        SECTIONS["调优"],
        SECTIONS["常见问题 (2)"],
    )


async def test_an_unknown_section_lists_the_headings(hub):
    error = await hub.error("get_content", site="blog", item_id="1", section="卸载")

    assert (
        error
        == 'blog: no section is named \'卸载\'; the headings are ["安装","常见问题","调优","常见问题 (2)"]'
    )


@pytest.mark.parametrize("max_len", [60, 600])
async def test_a_keyword_reads_around_its_best_match(hub, max_len):
    page = await read(hub, keyword="連接池", max_len=max_len)

    assert "**连接池**" in page["content"]
    assert (page["section"], GUIDE["content"][page["offset"] :][:max_len]) == ("调优", page["content"])


async def test_a_keyword_that_is_absent_reads_from_the_start_and_says_so(hub):
    page = await read(hub, keyword="独角兽", max_len=4)

    assert (page["content"], "not in this item" in page["hint"]) == ("开场白。", True)


async def test_a_page_full_of_escapes_still_fits_a_reply(hub):
    result = await hub.client.call_tool("get_content", {"site": "blog", "item_id": "2", "max_len": 999_999})
    page = json.loads(result.content[0].text)

    assert 15_000 < len(result.content[0].text) <= 20_000
    assert (page["next_offset"], page["total_len"]) == (len(page["content"]), 240_000)


async def test_an_offset_past_the_end_gives_the_length(hub):
    error = await hub.error("get_content", site="blog", item_id="2", offset=10**6)

    assert error == "blog: offset 1000000 is past the end; the item has 240000 characters"


async def test_an_item_with_no_text_says_so(hub):
    page = await read(hub, "3")

    assert (page["content"], page["total_len"], page["hint"]) == (
        "",
        0,
        "This item has no text besides its title.",
    )


LINKS = "".join(f"[第{n}处](https://a.example/{'x' * 200})，" for n in range(60))


@pytest.mark.parametrize(
    "content",
    [
        f"{LINKS}这里讲索引失效。{FILLER * 100}",
        f"{FILLER * 100}这里讲索引失效。{LINKS}",
        f"索引。{FILLER * 3}\n\n失效。{FILLER * 3}\n\n" * 40 + "失效的索引在这里讲。",
    ],
    ids=["after links", "before links", "common words"],
)
async def test_the_best_match_is_found_wherever_it_is(tmp_path, content):
    async with hub_of(tmp_path, {"blog": [post("甲", content)]}) as hub:
        [hit] = (await hub.call("search_all", keyword="索引 失效"))["results"]
        page = await read(hub, keyword="索引 失效", max_len=300)

    assert "这里讲" in hit["summary"]
    assert "这里讲" in page["content"]


async def test_a_heading_called_none_can_be_read_and_null_means_no_section(tmp_path):
    async with hub_of(tmp_path, {"blog": [post("甲", "开头\n\n## None\n\n空值")]}) as hub:
        pages = [(await read(hub, section=section))["content"] for section in ("None", "null")]

    assert pages == ["## None\n\n空值", "开头\n\n## None\n\n空值"]


async def test_a_link_too_long_for_a_reply_costs_only_the_link(search):
    reply = await search([post("缓存", "正文", url=f"https://a.example/{'x' * 25_000}")], "缓存")

    assert [(hit["title"], hit["url"]) for hit in reply["results"]] == [("缓存", None)]


async def test_the_words_that_the_title_lacks_choose_the_section(search):
    headings = ("Nginx 是什么", "Nginx 的安装", "Nginx 的模块", "压缩")
    guide = post("Nginx 手册", "".join(f"## {heading}\n\n{FILLER * 4}\n\n" for heading in headings))
    others = [post("压缩") for _ in range(8)]  # So that it is the lighter word.

    reply = await search([guide, *others], "Nginx 压缩")

    assert (reply["results"][0]["id"], reply["results"][0]["section"]) == ("1", "压缩")


async def test_every_passage_of_a_long_text_has_its_own_summary_and_section(tmp_path):
    content = "".join(f"## 第{n}节\n\n{FILLER * 3}mark{n}x 在这里。\n\n{FILLER * 3}\n\n" for n in range(30))
    async with hub_of(tmp_path, {"blog": [post("长文", content)]}) as hub:
        for n in range(30):
            [hit] = (await hub.call("search_all", keyword=f"mark{n}x"))["results"]

            assert hit["section"] == f"第{n}节"
            assert f"mark{n}x 在这里。 {FILLER}" in hit["summary"]


async def test_a_section_repeats_neither_the_summary_nor_the_whole_outline(tmp_path):
    text = "".join(f"## 第{n}步\n\n{FILLER * 9}\n\n" for n in range(1, 21))
    async with hub_of(tmp_path, {"blog": [post("手册", text, summary="二十步。")]}) as hub:
        start, section = await read(hub), await read(hub, section="第5步")

    assert (start["summary"], len(start["outline"])) == ("二十步。", 20)
    assert (section["summary"], section["outline"]) == ("", ["第6步", "第7步", "第8步"])
    assert section.keys() >= start.keys()


async def test_an_image_gives_its_caption_once(tmp_path):
    with closing(sqlite3.connect(tmp_path / "gallery.db")) as database, database:
        database.execute("CREATE TABLE images (id INTEGER PRIMARY KEY, title, url, description)")
        database.execute(
            "INSERT INTO images VALUES (1, '雪山', 'https://img.example/1.png', '日出时的主峰。')"
        )
    async with open_hub(write_config(tmp_path, {"gallery": {"dsn": "sqlite:///gallery.db"}})) as hub:
        image = await hub.call("get_content", site="gallery", item_id="1")

    assert (json.dumps(image, ensure_ascii=False).count("日出时的主峰。"), image["summary"]) == (1, "")


async def test_a_read_says_which_words_of_its_keyword_the_item_lacks(tmp_path):
    text = f"{FILLER * 30}\n\n## 故障\n\n机器会出故障，负载均衡器会发现。"
    async with hub_of(tmp_path, {"blog": [post("笔记", text)]}) as hub:
        hints = [
            (await hub.call("get_content", site="blog", item_id="1", keyword=keyword, max_len=60)).get("hint")
            for keyword in ("故障转移", "负载管理器", "故障")
        ]

    assert hints[0] == "This item lacks 转移, so this is the best match of the other words."
    assert (hints[1].startswith("This item lacks"), hints[2]) == (True, None)
