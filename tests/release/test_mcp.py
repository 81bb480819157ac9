"""A client written against a release gets what it got then."""

import json
import subprocess

import pytest

from tests.release import observing
from tests.release.comparing import lost_inputs, lost_keys, lost_values
from tests.release.installation import CURRENT, environment
from tests.release.serving import HELLO, message
from tests.release.snapshot import SITES

# The changelog lists this: the gateway announced FastMCP's default extension, for apps, and had no app.
UNUSED_EXTENSIONS = ".result.capabilities.extensions"


def check_tools(snapshot, name, server):
    tools = server.listed("tools")
    for old in snapshot.records("listings", server=name, kind="tool"):
        new = tools[old["name"]]
        assert list(lost_inputs(old["schema"], new["inputSchema"], old["name"])) == []
        assert new["annotations"].get("readOnlyHint") == old["read_only"]


def check_resources(snapshot, name, server):
    uris = server.listed("resources")
    for old in snapshot.records("listings", server=name, kind="resource"):
        assert old["uri"] in uris
        assert list(lost_keys(old["reply"], server.read(old["uri"]))) == []


def check_calls(snapshot, group, server, **further_arguments):
    for old in snapshot.records("calls", group=group):
        reply = server.call(old["tool"], **old["arguments"], **further_arguments)
        assert list(lost_keys(old["reply"], reply)) == [], old["arguments"]
        assert list(lost_values(old["values"], reply)) == [], old["arguments"]


def check_routes(snapshot, name, server):
    for old in snapshot.records("routes", server=name):
        status, body = server.visit(*old["request"])
        assert status == old["status"], old["request"]
        lost = [key for key in lost_keys(old["body"], body) if not key.startswith(UNUSED_EXTENSIONS)]
        assert lost == [], old["request"]


def check_sse(server):
    with server.opened("GET", "/sse") as stream:
        assert stream.status == 200
        events = (line[5:].decode().strip() for line in stream if line.startswith(b"data:"))
        path = next(events).removeprefix(".")
        assert path.startswith("/messages/")
        assert server.request("POST", path, message("initialize", **HELLO))[0] == 202
        assert json.loads(next(events))["result"]["protocolVersion"] == HELLO["protocolVersion"]


def test_every_tool_takes_what_it_took(snapshot, gateway):
    check_tools(snapshot, "gateway", gateway)


def test_every_resource_keeps_its_keys(snapshot, gateway):
    check_resources(snapshot, "gateway", gateway)


def test_every_prompt_takes_what_it_took(snapshot, gateway):
    prompts = gateway.listed("prompts")
    for old in snapshot.records("listings", kind="prompt"):
        before = old["required"]
        after = {argument["name"]: argument.get("required") for argument in prompts[old["name"]]["arguments"]}
        assert before.keys() <= after.keys()
        assert all(before.get(argument) for argument, required in after.items() if required)
        reply = gateway.ask("prompts/get", name=old["name"], arguments=dict.fromkeys(before, "13d"))
        assert "13d" in reply["messages"][0]["content"]["text"]


def test_calls_that_name_no_site_keep_their_keys(snapshot, gateway):
    check_calls(snapshot, "all", gateway)


@pytest.mark.parametrize("code", SITES)
def test_searches_keep_their_keys_and_every_item_is_read_by_its_old_id(snapshot, gateway, code):
    check_calls(snapshot, code, gateway, site=code)


def test_deep_research_keeps_its_tools_and_keys(snapshot, gateway):
    check_tools(snapshot, "research", gateway.research())
    check_calls(snapshot, "research", gateway.research())


def test_a_wrong_call_is_still_a_tool_error(snapshot, gateway):
    for old in snapshot.records("calls", group="wrong"):
        result = gateway.ask("tools/call", name=old["tool"], arguments=old["arguments"])
        assert result["isError"], old["arguments"]
        assert list(lost_keys(old["reply"], result)) == []


def test_every_route_answers_as_it_did(snapshot, gateway):
    check_routes(snapshot, "gateway", gateway)


def test_an_sse_client_is_still_served(gateway):
    check_sse(gateway)


@pytest.mark.slow
@pytest.mark.parametrize("code", SITES)
def test_a_sites_own_server_answers_as_it_did(snapshot, site_server, code):
    with site_server(code) as server:
        check_tools(snapshot, code, server)
        check_resources(snapshot, code, server)
        check_calls(snapshot, code, server)
        if code == "weekly":
            check_calls(snapshot, "draft", server)
        if code == "docs":
            check_routes(snapshot, code, server)
            check_sse(server)


@pytest.mark.slow
def test_a_site_that_is_down_is_reported_with_the_same_keys(snapshot, user_folder):
    [old] = snapshot.records("calls", group="down")
    errors = observing.errors_of_a_down_site(CURRENT, user_folder, snapshot.keys["laptop"])
    assert [error["site"] for error in errors] == ["down"]
    assert list(lost_keys(old["errors"], errors)) == []


@pytest.mark.slow
def test_oauth_metadata_keeps_its_route_and_values(snapshot, user_folder):
    [old] = snapshot.records("routes", server="oauth")
    new = observing.oauth_metadata(CURRENT, user_folder)
    assert new["status"] == old["status"] == 200
    assert list(lost_values(old["body"], new["body"])) == []


@pytest.mark.slow
def test_the_entry_that_a_release_gave_a_client_still_starts_the_gateway(snapshot, user_folder, tmp_path):
    [entry] = snapshot.records("commands", kind="client entry")
    arguments = [argument.replace("FOLDER", str(user_folder)) for argument in entry["args"]]
    with subprocess.Popen(
        [CURRENT.python, *arguments],
        cwd=tmp_path,
        env=environment(tmp_path) | entry["env"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as gateway:
        print(message("initialize", **HELLO), file=gateway.stdin, flush=True)
        assert "tools" in json.loads(gateway.stdout.readline())["result"]["capabilities"]
