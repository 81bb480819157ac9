"""The official conformance suite, and clients that share no code with the server."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.http.peers import node_folder, python_folder
from tests.support.hub import COMMAND
from tests.support.programs import find_program

pytestmark = [pytest.mark.timeout(900), pytest.mark.slow]

CLIENTS = Path(__file__).with_name("clients")
# The other scenarios call tools and prompts that only the suite's own example server has.
SCENARIOS = [
    "server-initialize",
    "ping",
    "logging-set-level",
    "tools-list",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checks_of(scenario, server, folder):
    suite = node_folder() / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    options = ["--url", server.url, "--scenario", scenario, "--output-dir", folder]
    run(find_program("node"), suite, "server", *options)
    [report] = folder.rglob("checks.json")
    return {check["id"]: check["status"] for check in json.loads(report.read_text("utf-8"))}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_conformance_scenario_passes(open_gateway, tmp_path, scenario):
    assert set(checks_of(scenario, open_gateway, tmp_path).values()) == {"SUCCESS"}


def test_the_multiple_streams_scenario_only_notes_that_there_are_no_sessions(open_gateway, tmp_path):
    checks = checks_of("server-sse-multiple-streams", open_gateway, tmp_path)
    assert checks == {"server-sse-multiple-streams-session": "WARNING"}


def typescript_sdk(*arguments):
    # Node looks for packages beside the script.
    return run(find_program("node"), shutil.copy(CLIENTS / "search.mjs", node_folder()), *arguments)


def python_mcp_1(*arguments):
    # -S hides the project's own mcp 2. addsitedir reads .pth files, which Windows needs.
    start = "import runpy, site, sys; site.addsitedir(sys.argv.pop(1)); "
    start += "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    packages = python_folder("mcp==1.30.0")
    return run(sys.executable, "-S", "-c", start, packages, CLIENTS / "search.py", *arguments)


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
@pytest.mark.parametrize("client", [typescript_sdk, python_mcp_1])
def test_another_client_can_search(gateway, config, client, transport):
    targets = {
        "stdio": [*COMMAND, "serve", "--config", config],
        "http": [gateway.url, "owner-key"],
        "sse": [gateway.sse_url, "owner-key"],
    }
    seen = json.loads(client(transport, *targets[transport]))
    assert sorted(seen["tools"]) == ["get_content", "search_all", "search_content"]
    assert [result["title"] for result in json.loads(seen["reply"])["results"]] == ["缓存配置", "薪酬明细"]
