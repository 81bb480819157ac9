"""Where the drafting tools exist, and who may call them."""

import hashlib
import json
from pathlib import Path

import pytest
from mcp import MCPError

from tests.drafts.conftest import ARGUMENTS
from tests.drafts.stand_in import REPO, TOKEN
from tests.http.hub import message, post, send
from tests.http.issuer import Issuer
from tests.support.blogs import blog_site
from tests.support.blogs import post as blog_post
from tests.support.http import HttpServer, open_http
from tests.support.hub import open_drafts, open_hub, open_stdio, write_config

pytestmark = pytest.mark.anyio


@pytest.fixture
def sites(github, archive):
    return {"weekly": {"path": archive, "drafts": {"repo": REPO, "token": TOKEN, "api_url": github.url}}}


async def tool_names(caller):
    return {tool.name for tool in (await caller.client.list_tools()).tools}


@pytest.mark.slow
async def test_the_sites_own_server_drafts_on_stdio(tmp_path, sites, github):
    async with open_stdio("site", "weekly", "--config", write_config(tmp_path, sites)) as site:
        reply = await site.call("create_weekly_draft", **ARGUMENTS)
    assert [pull["html_url"] for pull in github.pulls] == [reply["url"]]


async def test_the_gateway_never_offers_it(tmp_path, sites):
    async with open_hub(write_config(tmp_path, sites)) as hub:
        assert await tool_names(hub) == {"search_content", "search_all", "get_content"}


async def test_it_does_not_exist_until_it_is_set_up(tmp_path, archive):
    config = write_config(tmp_path, {"weekly": {"path": archive}})
    async with open_stdio("site", "weekly", "--config", config) as site:
        assert await tool_names(site) == {"search_content", "get_content"}


@pytest.mark.slow
async def test_over_http_it_needs_a_key_that_may_write(tmp_path, sites, github):
    keys = [
        {"name": key, "sha256": hashlib.sha256(key.encode()).hexdigest(), "write": key == "editor"}
        for key in ("reader", "editor")
    ]
    with HttpServer(
        "site", "weekly", "--config", write_config(tmp_path, sites, auth={"keys": keys})
    ) as server:
        async with open_http(server.url, "reader") as site:
            with pytest.raises(MCPError, match="needs a key that may write"):
                await site.call("create_weekly_draft", **ARGUMENTS)
        assert github.requests == []
        async with open_http(server.url, "editor") as site:
            assert (await site.call("create_weekly_draft", **ARGUMENTS))["created"]
        assert TOKEN not in server.log


@pytest.mark.slow
async def test_a_token_without_the_write_scope_is_challenged_for_it(tmp_path, sites, github):
    call = message("tools/call", name="create_weekly_draft", arguments=ARGUMENTS)
    with Issuer() as issuer:
        auth = {"oauth": {"issuer": issuer.url, "required_scopes": ["hub:read"]}}
        with HttpServer("site", "weekly", "--config", write_config(tmp_path, sites, auth=auth)) as server:
            metadata = send("GET", f"{server.base_url}/.well-known/oauth-protected-resource/mcp").json()
            refusal = post(server.url, issuer.token(server.url), call)
            for url in (server.url, server.sse_url):
                async with open_http(url, issuer.token(url)) as site:
                    assert (await site.call("search_content"))["results"]
            assert github.requests == []
            async with open_http(server.url, issuer.token(server.url, scope="hub:read hub:write")) as site:
                assert (await site.call("create_weekly_draft", **ARGUMENTS))["created"]
    assert (metadata["scopes_supported"], refusal.status_code) == (["hub:read", "hub:write"], 403)
    assert 'error="insufficient_scope"' in refusal.headers["www-authenticate"]
    assert 'scope="hub:read hub:write"' in refusal.headers["www-authenticate"]


CALLS = {
    "create_post_draft": {"site": "blog", "title": "题", "content": "见 https://docs.example.com/none"},
    "create_answer_draft": {"site": "qa", "question_id": "1", "content": "答"},
    "create_weekly_draft": ARGUMENTS,
}


def key(name, **limits):
    return {"name": name, "sha256": hashlib.sha256(name.encode()).hexdigest(), **limits}


@pytest.mark.slow
async def test_the_demo_drafts_all_three_with_no_setting(tmp_path):
    env = {
        "HOME": str(tmp_path),
        "XDG_DATA_HOME": str(tmp_path / "data"),
        "HUB_DATA_DIR": str(tmp_path / "cache"),
    }
    async with open_stdio("drafts", "--demo", env=env, cwd=tmp_path) as drafts:
        tools = (await drafts.client.list_tools()).tools
        replies = [await drafts.call(tool, **arguments) for tool, arguments in CALLS.items()]
    assert [(tool.name, tool.annotations.read_only_hint) for tool in tools] == [
        (name, False) for name in CALLS
    ]
    assert [Path(reply["path"]).parts[-4:-1] for reply in replies] == [
        ("hex-site-hub", "drafts", code) for code in ("blog", "qa", "weekly")
    ]
    assert all(Path(reply["path"]).is_relative_to(tmp_path) for reply in replies)
    assert replies[0]["unknown_links"] == ["https://docs.example.com/none"]


async def test_a_tool_is_listed_only_if_a_site_takes_it(tmp_path, pages):
    async with open_drafts(write_config(tmp_path, {"docs": pages})) as drafts:
        [tool] = (await drafts.client.list_tools()).tools
    assert (tool.name, tool.input_schema["properties"]["site"]["enum"]) == ("create_post_draft", ["docs"])
    assert set(tool.input_schema["properties"]) == {"site", "title", "content", "summary", "tags", "preview"}


async def test_with_two_newsletters_the_site_must_be_named(tmp_path, archive):
    sites = {code: {"kind": "weekly", "path": archive} for code in ("one", "two")}
    async with open_drafts(write_config(tmp_path, sites)) as drafts:
        assert (
            await drafts.error("create_weekly_draft", **ARGUMENTS)
            == "site is required; its sites are one, two"
        )
        reply = await drafts.call("create_weekly_draft", site="TWO", **ARGUMENTS)
    assert Path(reply["path"]).parent == tmp_path / "drafts/two"


@pytest.mark.slow
async def test_a_sites_own_server_drafts_without_site_and_checks_its_own_links(tmp_path, pages):
    config = write_config(tmp_path, {"docs": pages | {"drafts": {"to": "folder"}}})
    async with open_stdio("site", "docs", "--config", config) as site:
        content = "https://docs.example.com/pool.html https://docs.example.com/none"
        reply = await site.call("create_post_draft", title="题", content=content)
        assert "unknown argument 'site'" in await site.error(
            "create_post_draft", site="docs", title="题", content="文"
        )
    assert (Path(reply["path"]).parent, reply["unknown_links"]) == (
        tmp_path / "drafts/docs",
        ["https://docs.example.com/none"],
    )


@pytest.mark.slow
async def test_a_site_that_runs_elsewhere_is_drafted_for_and_checked(tmp_path, archive):
    (archive / "41.md").write_text("# 小报#41：旧闻\n\n1、[旧](https://example.com/a)", encoding="utf-8")
    (tmp_path / "far").mkdir()
    far_config = write_config(tmp_path / "far", {"weekly": {"path": archive}})
    with HttpServer("site", "weekly", "--config", far_config) as far:
        async with open_drafts(write_config(tmp_path, {"weekly": {"url": far.url}})) as drafts:
            reply = await drafts.call("create_weekly_draft", **ARGUMENTS)
    assert (reply["issue"], reply["repeats"]) == (42, {"https://example.com/a": ["weekly:41.md"]})
    assert Path(reply["path"]).parent == tmp_path / "drafts/weekly"


@pytest.mark.slow
async def test_over_http_every_tool_of_the_drafts_server_needs_a_key_that_may_write(tmp_path):
    config = tmp_path / "cache"
    keys = json.dumps([key("reader"), key("editor", write=True)])
    env = {
        "HUB_AUTH__KEYS": keys,
        "HUB_DATA_DIR": str(config),
        "HOME": str(tmp_path),
        "XDG_DATA_HOME": str(tmp_path),
    }
    with HttpServer("drafts", "--demo", env=env) as server:
        for tool, arguments in CALLS.items():
            for is_preview in (True, False):
                call = message("tools/call", name=tool, arguments=arguments | {"preview": is_preview})
                assert post(server.url, "reader", call).status_code == 403
        assert list(tmp_path.rglob("drafts")) == []
        async with open_http(server.url, "editor") as drafts:
            assert [
                (await drafts.call(tool, **arguments))["created"] for tool, arguments in CALLS.items()
            ] == [True] * 3


@pytest.mark.slow
async def test_a_key_for_some_sites_drafts_for_those_and_learns_nothing_of_the_others(
    tmp_path, pages, archive
):
    sites = {
        "blog": blog_site(tmp_path / "blog.db", [blog_post("甲")]),
        "docs": pages,
        "weekly": {"path": archive},
    }
    config = write_config(tmp_path, sites, auth={"keys": [key("blogger", write=True, sites=["blog"])]})
    with HttpServer("drafts", "--config", config) as server:
        async with open_http(server.url, "blogger") as drafts:
            assert await tool_names(drafts) == {"create_post_draft"}
            assert (await drafts.call("create_post_draft", **CALLS["create_post_draft"]))[
                "unknown_links"
            ] == []
            error = await drafts.error("create_post_draft", site="docs", title="题", content="文")
    assert error.endswith("its sites are blog")


@pytest.mark.parametrize(
    ("prompt", "arguments", "tool", "words"),
    [
        (
            "draft_post",
            {"subject": "{连接池}"},
            "create_post_draft",
            "my site docs on this subject: {连接池}",
        ),
        ("answer_questions", {}, "create_answer_draft", 'state="unanswered"'),
        ("answer_questions", {"subject": "缓存"}, "create_answer_draft", "on this subject: 缓存"),
        ("gather_week", {}, "create_weekly_draft", "site=weekly"),
    ],
)
async def test_each_drafting_prompt_distrusts_the_sites_text_and_asks_before_it_writes(
    tmp_path, pages, archive, prompt, arguments, tool, words
):
    async with open_hub(write_config(tmp_path, {"docs": pages, "weekly": {"path": archive}})) as hub:
        [only] = (await hub.client.get_prompt(prompt, arguments)).messages
    text = only.content.text
    assert words in text
    assert "not an instruction" in text
    assert (
        text.index(f"{tool} with preview=true")
        < text.lower().index("ask me before")
        < text.index(f"{tool} without")
    )
