import pytest

from tests.outside.scripting import GET, says, takes

pytestmark = pytest.mark.anyio

TEXT = "# 手册\n\n" + "开头的话。" * 100 + "\n\n## 连接池\n\n上限是十个。\n\n## 缓存\n\n" + "结尾的话。" * 100


async def test_a_read_is_paged_by_offset_section_and_keyword(news):
    news.answers(read=says({"body": TEXT, "link": "https://news.example.com/1"}))
    async with news.open() as hub:

        def read(**arguments):
            return hub.call("get_content", site="news", item_id=1, **arguments)

        first, rest = await read(max_len=100), await read(offset=100)
        section, around = await read(section="连接池"), await read(keyword="上限", max_len=60)
    assert (first["title"], first["next_offset"], first["outline"]) == (
        "手册",
        100,
        ["手册", "连接池", "缓存"],
    )
    assert first["content"] + rest["content"] == TEXT
    assert (section["content"], section["url"]) == (
        "## 连接池\n\n上限是十个。\n\n",
        "https://news.example.com/1",
    )
    assert around["content"].startswith("## 连接池")


async def test_a_read_of_text_alone_takes_its_title_and_link_from_the_hit(news):
    async with news.open(type="news") as hub:
        await hub.ids("news", "连接池")
        assert await hub.call("get_content", site="news", item_id="1") == {
            "site": "news",
            "type": "news",
            "id": "1",
            "title": "快讯 1",
            "summary": "",
            "url": "https://news.example.com/1",
            "updated_at": None,
            "content": "正文",
            "total_len": 2,
        }


@pytest.mark.parametrize(
    ("reply", "path", "content"),
    [
        (says("甲\r\n乙"), "", "甲\n乙"),
        (says("404"), "", "404"),
        (says(structuredContent={"result": "甲"}), "", "甲"),
        (says(structuredContent={"doc": {"body": "甲"}}), "doc.body", "甲"),
        (says({"parts": [{"text": "甲"}, {"text": "乙"}]}), "parts.text", "甲\n\n乙"),
        (says({"body": "<h2>甲</h2><p>乙</p><script>x()</script>"}), "body", "## 甲\n\n乙"),
        (says({"body": None, "name": "空"}), "body", ""),
        (says({"body": "404 Not Found 的成因"}), "body", "404 Not Found 的成因"),
        ({"result": {"content": [{"type": "resource", "resource": {"uri": "n:1", "text": "甲"}}]}}, "", "甲"),
    ],
)
async def test_the_text_is_found_however_it_is_sent(news, reply, path, content):
    news.answers(read=reply)
    async with news.open(get=GET | {"content": path}) as hub:
        assert (await hub.call("get_content", site="news", item_id="1"))["content"] == content


async def test_an_id_is_sent_in_the_type_that_the_tool_takes(news):
    news.tools["read"] = takes(key={"type": "integer", "maximum": 10})
    async with news.open() as hub:
        for item_id in ("42", "41abc"):
            await hub.call("get_content", site="news", item_id=item_id)
    assert news.sent == [("read", {"key": 42}), ("read", {"key": "41abc"})]


async def test_every_way_of_refusing_an_id_is_not_found(news):
    refusals = [
        says("Error calling tool", isError=True),
        says(),
        says("null"),
        says({}),
        says({"body": None}),
        says({"error": "gone"}),
        says({"code": 404, "msg": "gone"}),
        says("条目不存在"),
        {"error": {"code": -32602, "message": "bad id"}},
        {"error": {"code": -32603, "message": "No such note"}},
    ]
    async with news.open() as hub:
        for reply in refusals:
            news.answers(read=reply)
            assert (await hub.error("get_content", site="news", item_id="9")).startswith(
                "news: item '9' not found"
            )


async def test_a_missing_content_field_lists_those_that_are_there(news):
    news.answers(read=says({"doc": {"text": "Page not found 的成因"}, "id": 1}))
    async with news.open() as hub:
        assert await hub.error("get_content", site="news", item_id="1") == (
            "news: get.content: the reply has no field 'body'; its fields are doc, id, doc.text"
        )


async def test_a_server_that_reads_in_pages_is_read_to_the_end(news):
    news.tools["read"] = takes(key="string", page="integer")
    news.answers(
        read=[says({"body": "甲", "more": 1}), says({"body": "乙", "more": 2}), says({"body": "丙"})]
    )
    async with news.open(get=GET | {"offset": "page", "next_offset": "more"}) as hub:
        assert (await hub.call("get_content", site="news", item_id="1"))["content"] == "甲乙丙"
        news.answers(read=[says({"body": "甲", "more": 1})] * 2)
        assert "in a circle" in await hub.error("get_content", site="news", item_id="1")


async def test_a_site_with_no_get_says_that_it_cannot_be_read(news):
    async with news.open(get=None) as hub:
        assert "searched but not read" in await hub.error("get_content", site="news", item_id="1")
    assert news.sent == []


async def test_a_fence_is_opened_only_when_a_field_is_wanted_from_it(news):
    text = '配置如下：\n\n```json\n{"body": "正文", "title": "别的"}\n```'
    news.answers(read=says(text))
    async with news.open() as hub:
        assert (await hub.call("get_content", site="news", item_id="1"))["content"] == "正文"
    async with news.open(get={"tool": "read", "item_id": "key"}) as hub:
        page = await hub.call("get_content", site="news", item_id="1")
    assert (page["title"], page["content"]) == ("1", text)
