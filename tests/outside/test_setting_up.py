"""Wrong settings, what `doctor` is told, and what a child process is given."""

import os
import sys

import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.config import load_config
from tests.outside.scripting import FIELDS, GET, SEARCH, SERVER, diagnosis, says
from tests.support.hub import run_command

pytestmark = pytest.mark.anyio

URL = "http://127.0.0.1:1/mcp"


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"url": URL}, "sites.news: needs either command or url"),
        ({"command": None}, "sites.news: needs either command or url"),
        ({"command": "server --stdio"}, "sites.news.command: must be a list"),
        ({"command": []}, "sites.news.command: must begin with the program"),
        ({"token": "t"}, "sites.news: token and headers go with url"),
        ({"command": None, "url": URL, "env": {"A": "b"}}, "sites.news: env goes with command"),
        ({"search": None}, "sites.news: search is required"),
        ({"hub": True}, "sites.news: hub = true needs no search or get"),
        ({"search": {"keyword": "q"}}, "sites.news.search.tool: is required"),
        (
            {"search": SEARCH | {"fields": {"titel": "name"}}},
            "sites.news.search.fields.titel: unknown setting",
        ),
    ],
)
def test_a_wrong_setting_is_named(news, changes, problem):
    with pytest.raises(ConfigError) as raised:
        load_config(news.config(**changes))
    assert str(raised.value).startswith(problem)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({}, None),
        (
            {"search": SEARCH | {"tool": "seek"}, "get": GET | {"item_id": "id"}},
            "search: the server has no tool 'seek'; its tools are find, read, delete; "
            "get: the tool 'read' has no argument 'id'; its arguments are key",
        ),
        (
            {"search": SEARCH | {"arguments": {"lang": "zh"}}},
            "search: the tool 'find' has no argument 'lang'; its arguments are q, n",
        ),
        (
            {"search": SEARCH | {"limit": ""}},
            "search: the tool 'find' also needs n; set that in search.arguments",
        ),
        (
            {"search": SEARCH | {"fields": FIELDS | {"url": "href"}}},
            "no hit has the field 'href' (search.fields.url); their fields are key, name, text, link",
        ),
        (
            {"get": GET | {"content": "text"}},
            "get.content: the reply has no field 'text'; its fields are body",
        ),
    ],
)
async def test_the_diagnosis_names_what_is_not_there_and_lists_what_is(news, changes, problem):
    news.tools["find"]["required"] = ["q", "n"]
    status = await diagnosis(news.config(**changes))
    assert (status.state, status.error, status.warnings) == ("down" if problem else "ready", problem, [])
    assert {tool for tool, _ in news.sent} <= {"find", "read"}


async def test_the_diagnosis_only_warns_of_a_field_that_a_read_can_do_without(news):
    status = await diagnosis(news.config(get=GET | {"fields": {"title": "head"}}))
    assert status.state == "ready"
    assert status.warnings == ["get.fields.title: the reply has no field 'head'; its fields are body"]


async def test_the_diagnosis_admits_that_it_found_nothing_to_check(news):
    news.answers(find=says({"hits": []}))
    status = await diagnosis(news.config(search=SEARCH | {"sample": "连接池"}))
    assert status.state == "ready" and "set search.sample" in status.warnings[0]
    assert news.sent == [("find", {"q": "连接池", "n": 10})]


@pytest.mark.slow
def test_doctor_passes_a_right_mapping_and_fails_a_wrong_one(news):
    right = run_command("doctor", "--config", news.config())
    assert right.returncode == 0, right.stdout + right.stderr
    wrong = run_command("doctor", "--json", "--config", news.config(get=GET | {"content": "text"}))
    assert wrong.returncode == 1 and "no field 'text'; its fields are body" in wrong.stdout


async def test_a_child_gets_its_own_variables_and_nothing_of_the_gateways(news, monkeypatch):
    monkeypatch.setenv("QA_TOKEN", "gateway-secret")
    async with news.open(
        env={"DEPTH": 3, "QUIET": True}, settings={"synonyms": [["连接池", "codename"]]}
    ) as hub:
        await hub.ids("news", "连接池")
    [call] = news.calls
    assert (call["env"]["DEPTH"], call["env"]["QUIET"], "PATH" in call["env"]) == ("3", "true", True)
    assert "gateway-secret" not in str(call) and "codename" not in str(call)


@pytest.mark.skipif(os.name == "nt", reason="the command is a shell script")
@pytest.mark.parametrize("command", ["./run-news", "run-news"])
async def test_a_relative_command_is_found_beside_the_config(news, command):
    (news.folder / "run-news").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{SERVER}"\n')
    (news.folder / "run-news").chmod(0o755)
    async with news.open(command=[command]) as hub:
        assert await hub.ids("news", "连接池") == ["1"]


async def test_a_missing_command_is_explained(news):
    async with news.open(command=["./absent"]) as hub:
        assert "command cannot be started" in await hub.error("search_content", site="news", keyword="池")


async def test_a_servers_error_is_short_and_holds_none_of_its_secrets(news):
    trace = 'Traceback (most recent call last):\n  File "x.py", line 1\n    log_in()\n'
    news.answers(
        find=says(
            trace + "Denied: env-secret flag-secret p@ssword\n    at f (x.js:1)\n" + "长" * 9000, isError=True
        )
    )
    command = [sys.executable, str(SERVER), "--api-key", "flag-secret", "mysql://me:p%40ssword@db/x"]
    async with news.open(command=command, env={"NEWS": "env-secret"}) as hub:
        error = await hub.error("search_content", site="news", keyword="池")
    assert error == "news: its tool 'find' failed: " + ("Denied: *** *** *** " + "长" * 500)[:499] + "…"
