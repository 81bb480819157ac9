"""The server under the gateway's tools: its refusals, its lifespan, and what it leaves unimported."""

from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, types

from sitehub_core.serving.server import JsonResource, Prompt, ToolServer
from tests.support.hub import open_stdio, write_config

pytestmark = pytest.mark.anyio


async def fail_with_a_secret(_):
    raise RuntimeError("password=hunter2")


SERVER = ToolServer(
    "test",
    "",
    [],
    prompts=[Prompt("greet", "Greets.", lambda who, how: f"{who}/{how}", required=["who"], optional=["how"])],
    resources=[JsonResource("hub://broken", "broken", "Fails.", fail_with_a_secret)],
)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("call_tool", ["find"], "unknown tool 'find'; the tools are none"),
        ("get_prompt", ["wave"], "unknown prompt 'wave'; the prompts are greet"),
        ("get_prompt", ["greet", {"how": "warmly"}], "the prompt greet needs the argument who"),
        ("read_resource", ["hub://a"], "unknown resource 'hub://a'; the resources are hub://broken"),
    ],
)
async def test_a_wrong_request_is_told_what_there_is(method, arguments, message):
    async with Client(SERVER.sdk) as client:
        with pytest.raises(MCPError) as refusal:
            await getattr(client, method)(*arguments)

    assert (refusal.value.code, refusal.value.message) == (types.INVALID_PARAMS, message)


async def test_a_prompt_gets_only_its_own_arguments():
    async with Client(SERVER.sdk) as client:
        prompt = await client.get_prompt("greet", {"who": "小明", "other": "x"})

    assert prompt.messages[0].content.text == "小明/"


async def test_a_resource_that_fails_keeps_the_cause_from_the_client():
    async with Client(SERVER.sdk) as client:
        with pytest.raises(MCPError) as failure:
            await client.read_resource("hub://broken")

    assert failure.value.code == types.INTERNAL_ERROR
    assert "hunter2" not in failure.value.message


async def test_a_session_inside_another_shares_its_lifespan():
    events = []

    @asynccontextmanager
    async def lifespan():
        events.append("start")
        try:
            yield
        finally:
            events.append("end")

    server = ToolServer("test", "", [], lifespan=lifespan)
    async with Client(server.sdk):
        async with Client(server.sdk):
            pass
        assert events == ["start"]
    assert events == ["start", "end"]


@pytest.mark.slow
async def test_serving_a_folder_imports_nothing_that_it_does_not_use(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.md").write_text("# 数据库连接池", encoding="utf-8")
    config = write_config(tmp_path, {"docs": {"path": "docs"}})
    with open(tmp_path / "log", "w", encoding="utf-8") as log:
        async with open_stdio(
            "serve", "--config", config, env={"PYTHONPROFILEIMPORTTIME": "1"}, log=log
        ) as hub:
            reply = await hub.call("search_all", keyword="数据库连结池")

    lines = (tmp_path / "log").read_text(encoding="utf-8").splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert reply["corrected"] == {"连结池": "连接池"}
    assert "tantivy" in imported
    assert not imported & {"fastmcp", "pypinyin", "redis", "aiomysql", "asyncpg", "sitehub_core.discovery"}
