"""Where the tool exists, and who may call it."""

import hashlib

import pytest
from mcp import MCPError

from tests.drafts.conftest import ARGUMENTS
from tests.drafts.stand_in import REPO, TOKEN
from tests.http.hub import message, post, send
from tests.http.issuer import Issuer
from tests.support.http import HttpServer, open_http
from tests.support.hub import open_hub, open_stdio, write_config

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
