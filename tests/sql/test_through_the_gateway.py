"""SQL sites as an MCP client sees them."""

import asyncio

import pytest

from tests.sql.sites import SERVERS, THREADS, create_posts, insert, on, sessions
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

MAX_CONNECTIONS = 10
PUBLIC = "SELECT * FROM posts WHERE summary IS NULL"


@pytest.mark.parametrize("index", [True, False])
async def test_inserts_edits_and_withdrawals_show_in_the_next_search(database, tmp_path, index):
    create_posts(database, {"id": 1, "title": "连接池", "content": "<p>调<b>小</b></p><script>x()</script>"})
    config = write_config(tmp_path, {"blog": {"dsn": database.reader_dsn, "query": PUBLIC, "index": index}})
    async with open_hub(config) as hub:
        assert await hub.ids("blog", "连接池") == ["1"]
        assert (await hub.call("get_content", site="blog", item_id="1"))["content"] == "调**小**"
        insert(database, "posts", {"id": 2, "title": "緩存設計"})
        assert await hub.ids("blog", "缓存") == ["2"]
        database.script("UPDATE posts SET title = '线程模型' WHERE id = 1")
        assert (await hub.ids("blog", "线程"), await hub.ids("blog", "连接池")) == (["1"], [])
        database.script("UPDATE posts SET summary = 'draft' WHERE id = 2")
        assert "not found" in await hub.error("get_content", site="blog", item_id="2")
        assert await hub.ids("blog", "缓存") == []
    assert any((tmp_path / "data").rglob("meta.json")) == index


@on(*SERVERS)
@pytest.mark.slow
async def test_a_burst_queues_for_connections_and_each_call_gets_its_own_row(database, tmp_path):
    create_posts(database, *({"id": number, "title": f"第{number}篇"} for number in range(60)))
    async with open_hub(
        write_config(tmp_path, {"blog": {"dsn": database.reader_dsn, "index": False}})
    ) as hub:
        replies = await asyncio.gather(*(hub.call("get_content", site="blog", item_id=n) for n in range(60)))
        assert [reply["title"] for reply in replies] == [f"第{number}篇" for number in range(60)]
        assert 1 < len(sessions(database)) <= MAX_CONNECTIONS


@on("sqlite")
async def test_each_body_is_read_in_the_format_that_it_is_written_in(database, tmp_path):
    classic, markdown = "先说<strong>结论</strong>\n\n1. 调小\n<script>track()</script>", "## 甲\n\n乙<br>丙"
    create_posts(database, {"id": 1, "content": classic}, {"id": 2, "content": markdown})
    async with open_hub(write_config(tmp_path, {"blog": {"dsn": database.reader_dsn}})) as hub:
        pages = [await hub.call("get_content", site="blog", item_id=key) for key in (1, 2)]
        assert await hub.ids("blog", "track") == []
    assert [page["content"] for page in pages] == ["先说**结论**\n\n1. 调小", markdown]


@on("sqlite")
async def test_code_is_searched_and_hidden_text_is_not(database, tmp_path):
    body = '[code lang="c"]#include <stdio.h>[/code]<div style="display:none">广告</div>'
    create_posts(database, {"id": 1, "content": body})
    async with open_hub(write_config(tmp_path, {"blog": {"dsn": database.reader_dsn}})) as hub:
        assert (await hub.ids("blog", "stdio"), await hub.ids("blog", "广告")) == (["1"], [])
        page = await hub.call("get_content", site="blog", item_id=1)
    assert page["content"] == "```c\n#include <stdio.h>\n```"


@on(*SERVERS)
@pytest.mark.parametrize("index", [True, False])
async def test_an_id_that_its_column_pads_is_found_and_read(database, tmp_path, index):
    database.script(THREADS.replace("(id INTEGER", "(id CHAR(8)").replace("_id INTEGER", "_id VARCHAR(8)"))
    insert(database, "questions", {"id": "q1", "title": "连接池"})
    insert(database, "answers", {"id": "a1", "question_id": "q1", "body": "调小"})
    async with open_hub(write_config(tmp_path, {"qa": {"dsn": database.reader_dsn, "index": index}})) as hub:
        assert await hub.ids("qa", "连接池") == ["q1"]
        assert "调小" in (await hub.call("get_content", site="qa", item_id="q1"))["content"]
        database.script("UPDATE answers SET body = '扩容'")
        assert await hub.ids("qa", "扩容") == ["q1"]


@on("sqlite")
async def test_a_new_storage_secret_keeps_the_gallerys_index(database, tmp_path):
    database.script(
        "CREATE TABLE images (id, title, tags, category, thumbnail_url, url, updated_at);"
        "INSERT INTO images (id, title, url) VALUES (1, '封面', 'a.png')"
    )

    async def link(**settings):
        table = {"dsn": database.reader_dsn, "base_url": "https://example.com/", **settings}
        async with open_hub(write_config(tmp_path, {"gallery": table})) as hub:
            [result] = (await hub.call("search_all", keyword="封面"))["results"]
        return result["url"]

    bucket = {"endpoint": "oss-cn-hangzhou.aliyuncs.com", "bucket": "files"}
    assert "=old" in await link(storage=bucket | {"key_id": "old", "secret": "1"})
    assert "=new" in await link(storage=bucket | {"key_id": "new", "secret": "2"})
    assert len(list((tmp_path / "data").glob("gallery-*"))) == 1
    assert await link() == "https://example.com/a.png"
