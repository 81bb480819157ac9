"""A word that no site has is corrected, and the reply says so."""

import sqlite3
from contextlib import closing
from functools import cache

import pytest

from sitehub_core.search import pinyin
from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

POSTS = [
    post("JavaScript 闭包", "函数记得它的作用域。"),
    post("数据库连接池", "大小要按并发来定。"),
    post("杭州的景点", "西湖最有名。"),
    post("macOS 技巧", FILLER),
    post("Kubernetes 集群", "用 gettext 翻译。"),
]


@pytest.mark.parametrize(
    ("keyword", "corrected", "found"),
    [
        ("javscript 闭包", {"javscript": "javascript"}, "1"),
        ("Javascirpt", {"Javascirpt": "javascript"}, "1"),
        ("数据库连结池", {"连结池": "连接池"}, "2"),
        ("shujuku 并发", {"shujuku": "数据库"}, "2"),
        ("cubernetes", {"cubernetes": "kubernetes"}, "5"),
        ("ubernetes", {"ubernetes": "kubernetes"}, "5"),
        ("ukbernetes", {"ukbernetes": "kubernetes"}, "5"),
        ("xkubernetes", {"xkubernetes": "kubernetes"}, "5"),
    ],
)
async def test_a_typo_is_corrected_and_the_reply_says_so(search, keyword, corrected, found):
    reply = await search(POSTS, keyword)

    assert reply["corrected"] == corrected
    assert [(hit["id"], hit.get("partial")) for hit in reply["results"]] == [(found, None)]


@pytest.mark.parametrize("keyword", ["经典", "nacos", "settext", '"javscript"'])
async def test_a_word_in_its_own_right_or_in_quotes_is_left_alone(search, keyword):
    reply = await search(POSTS, keyword)

    assert (reply["results"], reply.get("corrected")) == ([], None)


async def test_a_word_that_another_site_has_is_no_typo(tmp_path):
    async with hub_of(tmp_path, {"blog": POSTS, "notes": [post("Javscript 是个玩笑")]}) as hub:
        reply = await hub.call("search_content", site="blog", keyword="javscript")

    assert (reply["results"], reply.get("corrected")) == ([], None)


async def test_a_deleted_items_words_are_never_offered(tmp_path):
    others = [post(f"第{n}篇", FILLER) for n in range(40)]
    async with hub_of(tmp_path, {"blog": [post("Nightingale 计划"), *others]}) as hub:
        before = await hub.call("search_all", keyword="nightingle")
        with closing(sqlite3.connect(tmp_path / "blog.db")) as database, database:
            database.execute("DELETE FROM posts WHERE id = 1")
        after = await hub.call("search_all", keyword="nightingle")

    assert before["corrected"] == {"nightingle": "nightingale"}
    assert (after["results"], after.get("corrected")) == ([], None)


async def test_the_words_of_a_site_that_was_not_asked_are_never_offered(tmp_path):
    async with hub_of(tmp_path, {"blog": POSTS, "notes": [post("Nightingale 计划")]}) as hub:
        reply = await hub.call("search_all", keyword="nightingle", sites="blog")

    assert (reply["results"], reply.get("corrected")) == ([], None)


async def test_without_the_table_of_pinyin_other_typos_are_still_corrected(search, monkeypatch, caplog):
    monkeypatch.setattr(pinyin.pinyin_table, "__file__", "missing.py")
    monkeypatch.setattr(pinyin, "_load_table", cache(pinyin._load_table.__wrapped__))
    reply = await search(POSTS, "javscript shujuku")

    assert reply["corrected"] == {"javscript": "javascript"}
    assert "Chinese typos are not corrected" in caplog.text
