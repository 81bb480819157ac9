"""A client written against the release gets what it got then."""

import json
import subprocess

import pytest

from tests.release.comparing import lost_inputs, lost_keys, lost_values
from tests.release.installation import CURRENT, SITES, environment
from tests.release.serving import HELLO, Server, message
from tests.support.daemon import free_port

pytestmark = pytest.mark.slow

SEARCHES = [
    {},
    {"keyword": "部署"},
    {"keyword": "FastAPI 部署", "sort": "newest", "since": "2020"},
    {"keyword": "缓存"},
    {"keyword": "zzzqqq"},
]


@pytest.fixture(params=["gateway", *SITES])
def servers(request, sides):
    return [side.sites.get(request.param, side.gateway) for side in sides]


@pytest.fixture(params=[(code, way) for code in SITES for way in ("gateway", "own")], ids="-".join)
def site(request, sides):
    """Both sides' servers for one site, and the arguments that name it."""
    code, way = request.param
    if way == "gateway":
        return [side.gateway for side in sides], {"site": code}
    return [side.sites[code] for side in sides], {}


def listed(server, what, by="name"):
    return {entry[by]: entry for entry in server.ask(f"{what}/list")[what]}


def test_every_tool_takes_what_it_took(servers):
    old, new = (listed(server, "tools") for server in servers)
    assert {"search_content", "get_content"} <= old.keys() <= new.keys()
    for name, tool in old.items():
        assert not list(lost_inputs(tool["inputSchema"], new[name]["inputSchema"], name))
        assert tool["annotations"].get("readOnlyHint") == new[name]["annotations"].get("readOnlyHint")


def test_every_resource_keeps_its_keys(servers):
    old, new = (listed(server, "resources", "uri") for server in servers)
    assert old and old.keys() <= new.keys()
    for uri in old:
        texts = [server.ask("resources/read", uri=uri)["contents"][0]["text"] for server in servers]
        assert not list(lost_keys(*map(json.loads, texts)))


def test_every_prompt_takes_what_it_took(sides):
    old, new = (listed(side.gateway, "prompts") for side in sides)
    assert old and old.keys() <= new.keys()
    for name, prompt in old.items():
        before, after = (
            {argument["name"]: argument.get("required") for argument in each["arguments"]}
            for each in (prompt, new[name])
        )
        assert before.keys() <= after.keys()
        assert all(before.get(argument) for argument, required in after.items() if required)
        reply = sides[1].gateway.ask("prompts/get", name=name, arguments=dict.fromkeys(before, "13d"))
        assert "13d" in reply["messages"][0]["content"]["text"]


@pytest.mark.parametrize("arguments", [*SEARCHES, {"keyword": "部署", "sites": "blog,docs"}], ids=str)
def test_search_all_keeps_its_keys(sides, arguments):
    replies = [side.gateway.call("search_all", limit=5, **arguments) for side in sides]
    assert not list(lost_keys(*replies))


def test_a_sites_search_keeps_its_keys(site):
    servers, named = site
    for arguments in [*SEARCHES, {"tag": "Docker"}, {"tag": "zzzqqq"}, {"offset": 1}]:
        replies = [server.call("search_content", limit=20, **named, **arguments) for server in servers]
        assert not list(lost_keys(*replies)), arguments


def test_every_item_is_read_by_its_old_id_and_keeps_its_keys(site):
    servers, named = site
    results = servers[0].call("search_content", limit=20, **named)["results"]
    assert len(results) == 10

    def read(**arguments):
        old, new = (server.call("get_content", **named, **arguments) for server in servers)
        assert not list(lost_keys(old, new)), arguments
        assert not list(lost_values({key: old[key] for key in ("site", "type", "id", "title", "url")}, new))
        return old

    for result in results:
        read(item_id=result["id"])
    item_id = max(results, key=lambda result: "FastAPI" in result["title"])["id"]
    page = read(item_id=item_id, max_len=100)
    read(item_id=item_id, max_len=100, offset=page.get("next_offset", 1))
    read(item_id=item_id, keyword="部署")
    for heading in page.get("outline", [])[-1:]:
        read(item_id=item_id, section=heading.lstrip("# "))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search_content", {"site": "nowhere", "keyword": "部署"}),
        ("search_content", {"site": "blog", "since": "whenever"}),
        ("get_content", {"site": "blog", "item_id": "999"}),
        ("get_content", {"site": "blog"}),
    ],
    ids=str,
)
def test_a_wrong_call_is_still_a_tool_error(sides, tool, arguments):
    old, new = (side.gateway.ask("tools/call", name=tool, arguments=arguments) for side in sides)
    assert old["isError"] and new["isError"]
    assert not list(lost_keys(old, new))


def test_a_site_that_is_down_is_reported_with_the_same_keys(sides):
    old, new = (side.crossed.call("search_all", keyword="部署", sites="blog,down") for side in sides)
    assert [error["site"] for error in new["errors"]] == ["down"]
    assert not list(lost_keys(old["errors"], new["errors"]))


def test_a_drafts_preview_keeps_its_keys(sides):
    items = [{"title": "连接池", "link": "https://blog.example.com/p/2", "comment": "值得一读。"}]
    draft = {"title": "缓存", "intro": "本期谈缓存。", "items": items, "preview": True}
    assert not list(lost_keys(*(side.sites["weekly"].call("create_weekly_draft", **draft) for side in sides)))


@pytest.mark.parametrize(
    ("method", "path", "key", "status"),
    [
        ("GET", "/healthz", "", 200),
        ("GET", "/readyz", None, 200),
        ("HEAD", "/readyz", None, 200),
        ("GET", "/readyz", "", 401),
        ("POST", "/mcp", None, 200),
        ("POST", "/mcp/", None, 200),
        ("POST", "/mcp", "wrong", 401),
        ("GET", "/nowhere", None, 404),
    ],
)
def test_every_route_answers_as_it_did(sides, method, path, key, status):
    body = message("initialize", **HELLO) if method == "POST" else None
    for servers in ([side.gateway for side in sides], [side.sites["docs"] for side in sides]):
        old, new = (server.request(method, path, body, key) for server in servers)
        assert old[0] == new[0] == status
        assert not list(lost_keys(old[1], new[1]))


def test_an_sse_client_is_still_served(sides):
    for server in (sides[1].gateway, sides[1].sites["docs"]):
        with server.opened("GET", "/sse") as stream:
            assert stream.status == 200
            events = (line[5:].decode().strip() for line in stream if line.startswith(b"data:"))
            path = next(events).removeprefix(".")
            assert path.startswith("/messages/")
            assert server.request("POST", path, message("initialize", **HELLO))[0] == 202
            assert json.loads(next(events))["result"]["protocolVersion"] == HELLO["protocolVersion"]


def test_oauth_metadata_keeps_its_route_and_values(release, stored):
    issuer = f"http://127.0.0.1:{free_port()}"
    env = {"HUB_HTTP__PUBLIC_URL": "http://localhost/hub", "HUB_AUTH__OAUTH__ISSUER": issuer}
    replies = []
    for installation in (release, CURRENT):
        with Server(installation, "serve", "--config", stored.folder / "hub.toml", key="", env=env) as server:
            replies.append(server.request("GET", "/.well-known/oauth-protected-resource/hub/mcp"))
    assert [status for status, _ in replies] == [200, 200]
    assert not list(lost_values(replies[0][1], replies[1][1]))


def test_the_entry_that_the_release_gave_a_client_still_starts_the_gateway(release, stored, tmp_path):
    config = stored.folder / "hub.toml"
    printed = release.output("client-config", "cursor", "--config", config, cwd=tmp_path)
    [entry] = json.loads(printed)["mcpServers"].values()
    with subprocess.Popen(
        [CURRENT.python, *entry["args"]],
        cwd=tmp_path,
        env=environment(tmp_path) | entry.get("env", {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as gateway:
        print(message("initialize", **HELLO), file=gateway.stdin, flush=True)
        assert "tools" in json.loads(gateway.stdout.readline())["result"]["capabilities"]
