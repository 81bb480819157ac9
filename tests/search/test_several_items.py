"""`get_content` with several items, and with a site's contents."""

import json

import pytest

from sitehub_core.model.limits import MAX_REPLY_CHARS
from tests.support.blogs import FILLER, blog_site, hub_of, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

LONG = f"{FILLER * 300}\n\n## 结论\n\n就这样。"
SITES = {
    "blog": [
        post("短文", "很短。", updated_at="2019-01-01"),
        post(
            "长文", LONG, url="https://blog.example.com/2", updated_at="2024-01-01", published_at="2020-01-01"
        ),
        post("随笔", "没有日期。"),
    ],
    "notes": [post("笔记", LONG)],
}


def outcomes(reply):
    return [item.get("error") or (item["site"], item["id"]) for item in reply["items"]]


def docs_site(folder, files):
    for name, text in files.items():
        (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "docs" / name).write_text(text, "utf-8")
    return write_config(folder, {"docs": {"path": "docs", "name": "手册"}})


async def test_items_come_in_order_and_a_missing_one_does_not_fail_the_rest(tmp_path):
    ids = ["1", "notes:1", "9", "https://blog.example.com/2#结论", "wiki:1"]
    async with hub_of(tmp_path, SITES) as hub:
        replies = [
            await hub.call("get_content", site="blog", item_id=written)
            for written in ("|".join(ids), " | ".join(ids), ids, json.dumps(ids))
        ]
        without_site = await hub.call("get_content", item_id="blog:1|1")
        after_fragment = await hub.call("get_content", item_id="https://blog.example.com/2#结论|blog:1")
        alone = await hub.call("get_content", item_id="notes:1")

    assert replies[1:] == replies[:1] * 3
    assert outcomes(replies[0]) == [
        ("blog", "1"),
        ("notes", "1"),
        "blog: item '9' not found; use an id from a search result",
        ("blog", "2"),
        "blog: item 'wiki:1' not found; use an id from a search result",
    ]
    assert (replies[0]["items"][2]["id"], replies[0]["items"][3]["content"]) == ("9", "## 结论\n\n就这样。")
    assert outcomes(without_site)[1].startswith("site is required")
    assert outcomes(after_fragment) == [("blog", "2"), ("blog", "1")]
    assert alone["title"] == "笔记"


async def test_long_items_share_what_the_short_ones_leave(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        reply = await hub.call("get_content", item_id="blog:1|blog:2|notes:1", max_len=903)

    assert [(len(item["content"]), item.get("next_offset")) for item in reply["items"]] == [
        (3, None),
        (450, 450),
        (450, 450),
    ]


async def test_ten_long_items_fit_in_one_reply_and_can_be_continued(tmp_path):
    text = "".join(f'## 第 {n} 节{"长" * 30}\n\n"引号"\n\n{FILLER}\n\n' for n in range(60)).strip()
    async with hub_of(tmp_path, {"blog": [post("题" * 300, text)] * 10}) as hub:
        arguments = {"site": "blog", "item_id": list(range(1, 11)), "max_len": 15000}
        written = (await hub.client.call_tool("get_content", arguments)).content[0].text

    assert len(written) <= MAX_REPLY_CHARS
    for item in json.loads(written)["items"]:
        assert item["content"] == text[: item["next_offset"]]
        assert item["next_offset"] > 1000


async def test_what_works_on_one_item_only_is_refused(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        errors = [
            await hub.error("get_content", site="blog", **arguments)
            for arguments in (
                {"item_id": "|".join("12345678901")},
                {"item_id": "1|2", "offset": 5},
                {"item_id": "1|2", "image": True},
                {"item_id": "|"},
                {"item_id": "|" * 2000},
            )
        ]

    assert errors == [
        "item_id has 11 items and the limit is 10; read them in several calls",
        "offset works on one item; read that item alone",
        "image works on one item; read that item alone",
        "blog: item '|' not found; use an id from a search result",
        "item_id has 2000 characters and the limit is 1024; shorten it",
    ]


async def test_an_id_that_holds_a_bar_or_a_sites_code_still_reads_that_item(tmp_path):
    entries = [{"id": item_id, "name": f"名为 {item_id}"} for item_id in ("a", "b", "a|b", "res:a")]
    (tmp_path / "res.json").write_text(json.dumps(entries))
    async with open_hub(write_config(tmp_path, {"res": {"path": "res.json"}})) as hub:
        for item_id in ("a|b", "res:a"):
            assert (await hub.call("get_content", site="res", item_id=item_id))["id"] == item_id
        assert (await hub.call("get_content", item_id="res:a|b"))["id"] == "a|b"
        listed = await hub.call("get_content", site="res", item_id=["a|b", "b"])

    assert outcomes(listed) == [("res", "a|b"), ("res", "b")]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_items_that_differ_only_in_a_fragment_or_a_tracking_parameter_keep_their_addresses(
    tmp_path, index
):
    urls = [f"https://a.example/notes{ending}" for ending in ("#one", "#two", "?source=1", "?source=2", "")]
    posts = [post("笔记", "开头。\n\n## one\n\n正文。", url=url) for url in urls]
    sites = {
        "blog": blog_site(tmp_path / "blog.db", posts, index=index),
        "more": blog_site(
            tmp_path / "more.db", [post("别处", url="https://a.example/notes#three")], index=index
        ),
    }
    async with open_hub(write_config(tmp_path, sites)) as hub:
        pages = [
            await hub.call("get_content", item_id=url) for url in [*urls, "https://a.example/notes#three"]
        ]
        found = [await hub.ids("blog", url) for url in urls]

    assert [page["url"] for page in pages] == [*urls, "https://a.example/notes#three"]
    assert pages[0]["content"].startswith("开头")
    assert found == [["1"], ["2"], ["3"], ["4"], ["5"]]


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_a_blogs_contents_go_by_year_of_publication(tmp_path, index):
    async with hub_of(tmp_path, SITES, site_settings={"index": index}) as hub:
        contents = await hub.call("get_content", site="blog", item_id="/")
        one_year = await hub.call("get_content", item_id="blog:/", section="2019")

    assert (
        contents["content"] == "# 2020\n\n- 长文 (`2`)\n\n# 2019\n\n- 短文 (`1`)\n\n# Undated\n\n- 随笔 (`3`)"
    )
    assert one_year["content"].strip() == "# 2019\n\n- 短文 (`1`)"


async def test_the_contents_of_docs_nest_as_the_folders_do_and_leave_out_drafts(tmp_path):
    files = {
        "README.md": "# 首页",
        "action/run.md": "# 运行",
        "java/io/10.md": "# 第十讲",
        "java/io/2.md": "# 第二讲",
        "secret/plan.md": "---\ndraft: true\n---\n# 计划",
    }
    async with open_hub(docs_site(tmp_path, files)) as hub:
        whole = await hub.call("get_content", site="docs", item_id="/")
        first_page = await hub.call("get_content", site="docs", item_id="/", max_len=30)
        rest = await hub.call("get_content", site="docs", item_id="/", offset=first_page["next_offset"])
        sections = [
            (await hub.call("get_content", site="docs", item_id="/", **place))["section"]
            for place in ({"section": "io"}, {"section": "/java/"}, {"keyword": "第十讲"})
        ]
        (tmp_path / "docs/action/run.md").unlink()
        later = await hub.call("get_content", site="docs", item_id="/")

    assert whole["content"] == (
        "- 首页 (`README.md`)\n\n# action\n\n- 运行 (`action/run.md`)\n\n# java\n\n"
        "## java/io\n\n- 第二讲 (`java/io/2.md`)\n- 第十讲 (`java/io/10.md`)"
    )
    assert (whole["title"], whole["summary"]) == ("手册", "4 items")
    assert first_page["content"] + rest["content"] == whole["content"]
    assert first_page["outline"] == ["action", "java", "java/io"]
    assert sections == ["java/io", "java", "java/io"]
    assert "运行" not in later["content"]


async def test_the_contents_keep_a_folder_with_a_question_mark_in_its_name(tmp_path):
    files = {"README.md": "# 首页", "faq/why?/cache.md": "# 缓存"}
    async with open_hub(docs_site(tmp_path, files)) as hub:
        contents = await hub.call("get_content", site="docs", item_id="/")

    assert contents["content"].endswith("# faq\n\n## faq/why?\n\n- 缓存 (`faq/why?/cache.md`)")
