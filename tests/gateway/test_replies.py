import json

import pytest

from tests.support.blogs import FILLER, hub_of, post
from tests.support.hub import open_stdio

pytestmark = pytest.mark.anyio


async def test_a_reply_is_one_block_of_compact_unescaped_json(tmp_path):
    sites = {
        "blog": [post("部署", "在 Docker 里部署。", url="https://a.example/1", updated_at="2024-09-12")],
        "docs": [],
    }
    async with hub_of(tmp_path, sites) as hub:
        result = await hub.client.call_tool("search_all", {"keyword": "docker"})

    assert result.structured_content is None
    assert [block.text for block in result.content] == [
        '{"results":[{"site":"blog","type":"article","id":"1","title":"部署","summary":"在 Docker 里部署。",'
        '"url":"https://a.example/1","updated_at":"2024-09-12"}],"sites":{"blog":{"matches":1},"docs":{"matches":0}}}'
    ]


async def test_an_empty_keyword_is_the_overview(tmp_path):
    sites = {
        "a": [post("旧", updated_at="2020-01-01"), post("新", updated_at="2024-01-01")],
        "b": [post("无日期")],
        "c": [],
    }
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="  ", limit=1)

    assert [hit["title"] for hit in reply["results"]] == ["新", "无日期"]
    assert reply["sites"] == {
        "a": {"name": "技术博客 (a)", "items": 2, "updated_at": "2024-01-01"},
        "b": {"name": "技术博客 (b)", "items": 1, "updated_at": None},
        "c": {"name": "技术博客 (c)", "items": 0, "updated_at": None},
    }
    assert reply["hint"].startswith("No keyword was given")


async def test_a_reply_too_long_loses_its_lowest_results_and_says_so(tmp_path):
    mentions = [post("杂记", f"{FILLER * 4}缓存{'山' * n}。{FILLER * 9}") for n in range(20)]
    sites = dict.fromkeys("abcde", mentions) | {"f": [post("缓存")]}
    async with hub_of(tmp_path, sites) as hub:
        [block] = (await hub.client.call_tool("search_all", {"keyword": "缓存", "limit": 20})).content
    reply = json.loads(block.text)

    assert 19_500 < len(block.text) <= 20_000
    assert (reply["results"][0]["site"], "left out" in reply["hint"]) == ("f", True)


async def test_the_demo_answers_its_three_queries_on_several_sites(tmp_path):
    async with open_stdio("serve", "--demo", env={"HUB_DATA_DIR": str(tmp_path)}) as hub:
        for keyword in ("FastAPI 部署", "数据库连接池", "缓存策略"):
            reply = await hub.until(lambda reply: "errors" not in reply, keyword=keyword)
            best = reply["results"][0]
            page = await hub.call("get_content", site=best["site"], item_id=best["id"])

            assert len({hit["site"] for hit in reply["results"] if not hit.get("partial")}) >= 4
            assert (page["title"], bool(page["content"])) == (best["title"], True)


async def test_the_prompts_carry_their_arguments_and_name_the_second_entry(tmp_path):
    async with open_stdio("serve", "--demo", env={"HUB_DATA_DIR": str(tmp_path)}) as hub:
        names = [prompt.name for prompt in (await hub.client.list_prompts()).prompts]
        research = await hub.client.get_prompt("research", {"subject": "缓存 {雪崩}"})
        week = await hub.client.get_prompt("gather_week", {})

    assert names == ["research", "gather_week", "answer_questions", "draft_post"]
    assert "缓存 {雪崩}" in research.messages[0].content.text
    assert 'since="7d"' in week.messages[0].content.text
    assert "client-config CLIENT --drafts" in week.messages[0].content.text
