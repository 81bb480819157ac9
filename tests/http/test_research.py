"""`/research/mcp`."""

import json
import re

import pytest

from tests.http.hub import entry, message, post, send
from tests.support.blogs import FILLER, blog_site
from tests.support.http import HttpServer, open_http
from tests.support.hub import write_config

pytestmark = pytest.mark.anyio

PATH = "/research/mcp"


async def structured(caller, tool, **arguments):
    """The SDK's client checks it against the tool's output schema."""
    result = await caller.client.call_tool(tool, arguments)
    [block] = result.content
    assert not result.is_error, block.text
    assert result.structured_content == json.loads(block.text)
    return result.structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_offers_search_and_fetch_alone(gateway, mode):
    async with open_http(gateway.base_url + PATH, "guest-key", mode=mode) as caller:
        tools = (await caller.client.list_tools()).tools
        found = await structured(caller, "search", query="缓存")
        item = await structured(caller, "fetch", id=found["results"][0]["id"])
    assert [(tool.name, bool(tool.output_schema), tool.annotations.read_only_hint) for tool in tools] == [
        ("search", True, True),
        ("fetch", True, True),
    ]
    assert found == {"results": [{"id": "manual:page.md", "title": "缓存配置", "url": ""}]}
    assert (item["text"], item["metadata"]["site"]) == ("# 缓存配置\n\n先打开缓存。", "manual")


async def test_a_limited_key_neither_reads_nor_hears_of_other_sites(gateway):
    async with open_http(gateway.base_url + PATH, "guest-key") as caller:
        assert (
            await caller.error("fetch", id="payroll:page.md")
            == "unknown site 'payroll'; the sites are manual"
        )
        assert "薪酬" not in caller.client.instructions
        assert "write the id as site:id" in await caller.error("fetch", id="page.md")
        assert "the limit is 256" in await caller.error("search", query="长" * 257)


def test_it_needs_a_key_and_is_not_on_a_sites_own_server(gateway, payroll):
    assert post(gateway.base_url + PATH).status_code == 401
    assert post(gateway.base_url + PATH, "former-key").status_code == 403
    assert post(payroll.base_url + PATH, "owner-key").status_code == 404


def test_it_has_metadata_and_an_audience_of_its_own(gateway, issuer):
    url = gateway.base_url + PATH
    [address] = re.findall(r'resource_metadata="(.*?)"', post(url).headers["www-authenticate"])
    assert send("GET", address).json()["resource"] == url
    statuses = [
        post(to, issuer.token(audience)).status_code
        for to in (url, gateway.url)
        for audience in (url, gateway.url)
    ]
    assert statuses == [200, 401, 401, 200]


def test_an_unknown_tool_is_a_protocol_error_that_names_the_tools(gateway):
    reply = post(gateway.url, "owner-key", message("tools/call", name="search", arguments={})).json()
    advice = "unknown tool 'search'; the tools are search_content, search_all, get_content"
    assert reply["error"] == {"code": -32602, "message": advice}


@pytest.mark.slow
async def test_a_long_item_comes_whole_and_a_failed_site_is_named(tmp_path):
    text = f"{FILLER * 1000}\n\n## 结尾\n\n连接池。"
    posts = [
        {"title": "长文", "content": text, "url": "https://blog.example.com/1", "tags": "甲,乙"},
        {"title": "更长", "content": f"{FILLER}\n\n" * 32_000 + "完"},
    ]
    sites = {"blog": blog_site(tmp_path / "blog.db", posts), "docs": {"path": "absent"}}
    keys = [entry("owner"), entry("reader", sites=["docs"]), entry("hasty", rate_per_minute=1)]
    with HttpServer("serve", "--config", write_config(tmp_path, sites, auth={"keys": keys})) as server:
        url = server.base_url + PATH
        async with open_http(url, "owner-key") as caller:
            found = await structured(caller, "search", query="连接池")
            item = await structured(caller, "fetch", id="blog:1")
            assert await structured(caller, "fetch", id="https://blog.example.com/1#结尾") == item
            longer = await structured(caller, "fetch", id="blog:2")
        async with open_http(url, "reader-key") as caller:
            assert (await caller.error("search", query="连接池")).startswith("docs: ")
        assert [post(to, "hasty-key").status_code for to in (server.url, url)] == [200, 429]
    assert found["results"] == [{"id": "blog:1", "title": "长文", "url": "https://blog.example.com/1"}]
    assert [error.partition(":")[0] for error in found["errors"]] == ["docs"]
    assert (item["text"], item["metadata"]) == (text, {"site": "blog", "type": "article", "tags": "甲, 乙"})
    assert longer["text"] == posts[1]["content"][:1_000_000]
    assert "first 1,000,000 of" in longer["metadata"]["truncated"]
