import json
import os
import re
import subprocess
from importlib.metadata import version

import pytest

from tests.cli.conftest import Done
from tests.support.hub import COMMAND, run_command

pytestmark = pytest.mark.slow


HOSTILE = "# 告警 [bold]x[/] \x9b2J\n\n告警\x1b]0;title\x07 :smile: \u202e倒\n"


@pytest.fixture(autouse=True)
def config(configure, docs):
    return configure({"docs": docs})


def on_terminal(*arguments, **variables):
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm-256color", **variables}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
        os.close(ours)
    assert process.returncode == 0
    return shown


def test_a_search_shows_each_result_with_what_get_needs(command):
    assert command("search", "Redis", "缓存") == Done(
        0,
        "1. 缓存\n   先读 Redis。\n   docs cache.md · 2024-01-02\n   https://docs.example.com/cache.html\n\n"
        "Items with every word: docs 1\n",
        "",
    )


def test_json_is_the_tools_reply_on_one_line(command):
    done = command("search", "缓存", "--json")
    assert ([result["id"] for result in done.json["results"]], done.json["sites"]) == (
        ["cache.md"],
        {"docs": {"matches": 1}},
    )
    assert (done.out.count("\n"), "缓存" in done.out) == (1, True)


def test_no_keyword_is_the_overview(command):
    assert command("search").out.startswith("docs  产品文档: 2 items, newest 2024-03-05\n\n1. 连接池\n")


def test_finding_nothing_is_no_failure(command):
    done = command("search", "量子纠缠")
    assert (done.status, "Nothing found" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        (["--site", "docs", "--tag", "性能"], ["cache.md"]),
        (["--site", "Docs", "--offset", "1"], ["cache.md"]),
        (["--sites", "docs", "--limit", "1"], ["pool.md"]),
        (["--since", "2024-02-01"], ["pool.md"]),
        (["--", "-Xmx"], ["pool.md"]),
        (["把 -Xmx"], ["pool.md"]),
        (["--", "--help"], []),
        (["--", "--version"], []),
        (["404"], []),
    ],
)
def test_options_and_odd_keywords_reach_the_tool(command, arguments, ids):
    assert [result["id"] for result in command("search", "--json", *arguments).json["results"]] == ids


@pytest.mark.parametrize("options", [(), ("--sites", "all")])
def test_a_first_build_is_waited_for_past_the_deadline(command, configure, docs, tmp_path, options):
    for number in range(1200):
        (tmp_path / "docs" / f"{number}.md").write_text(f"# 第 {number} 篇\n\n{'灰度发布。' * 50}", "utf-8")
    configure({"docs": docs | {"timeout_s": 1, "refresh_s": 3600}})
    done = command("search", "灰度", "--json", *options)
    assert (done.json["sites"], done.err) == ({"docs": {"matches": 1200}}, "Indexing docs: 1202 items\n")


def test_a_site_that_is_down_is_reported_once_and_the_rest_answer(command, configure, docs):
    configure({"docs": docs, "weekly": {"path": "gone"}})
    done = command("search", "缓存")
    assert (done.status, done.out.startswith("1. 缓存")) == (0, True)
    assert [line.split(":")[0] for line in done.err.splitlines()] == ["weekly"]
    assert command("search", "缓存", "--sites", "weekly").status == 1


def test_get_reads_a_page_and_says_how_to_go_on(command):
    whole = command("get", "docs", "pool.md", "--json").json["content"]
    first = command("get", "docs", "pool.md", "--max-len", "8").out
    assert first.startswith("连接池\ndocs pool.md · 2024-03-05\nhttps://docs.example.com/pool.html\n\n")
    assert f"{len(whole) - 8} more characters: add --offset 8\nHeadings, for --section: " in first
    assert command("get", "docs", "pool.md", "--offset", "8").out.endswith(whole[8:] + "\n")
    assert "上限" not in command("get", "docs", "pool.md", "--section", "调优").out


@pytest.mark.parametrize("arguments", [["search", "告警"], ["get", "docs", "alarm.md"]])
def test_content_cannot_drive_the_terminal(command, tmp_path, arguments):
    (tmp_path / "docs" / "alarm.md").write_text(HOSTILE, encoding="utf-8")
    shown, as_json = command(*arguments).out, command(*arguments, "--json").out
    assert set(shown + as_json) & set("\x1b\x07\x9b\u202e") == set()
    assert "[bold]x[/]" in shown
    assert "告警" in str(json.loads(as_json))


@pytest.mark.parametrize("arguments", [["search"], ["get", "docs", "pool.md", "--keyword"]])
def test_a_keyword_in_another_encoding_than_the_locale_is_refused(command, arguments):
    done = command(*arguments, "连接".encode("gbk").decode(errors="surrogateescape"))
    assert (done.status, done.out) == (2, "")
    assert "keyword is not in the locale's encoding" in done.err


def test_a_terminal_shows_the_matches_highlighted():
    assert b"\x1b[1;33mRedis\x1b[0m" in on_terminal("search", "redis")


def test_a_gbk_terminal_gets_gbk_and_a_pipe_gets_utf8(tmp_path):
    (tmp_path / "docs" / "rocket.md").write_text("# 发布🚀\n", encoding="utf-8")
    assert "发布?" in on_terminal("get", "docs", "rocket.md", PYTHONIOENCODING="gbk").decode("gbk")
    assert run_command("get", "docs", "rocket.md", env={"PYTHONIOENCODING": "gbk"}).stdout.startswith(
        "发布🚀\n"
    )


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way")
def test_a_reader_that_leaves_early_causes_no_complaint():
    with subprocess.Popen([*COMMAND, "search"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["get", "docs", "../hub.toml"], 1, "not found"),
        (["get", "docs", "pool.md", "--section", "没有"], 2, "调优"),
        (["get", "blog", "1"], 2, "the sites are docs"),
        (["get", "docs"], 2, "Example: hex-site-hub get blog 12"),
        (["search", "-Xmx"], 2, "put -- before it"),
        (["search", "-hello"], 2, "put -- before it"),
        (["search", "--limit", "五"], 2, "--limit"),
        (["search", "--sort", "longest"], 2, "oldest"),
        (["search", "长" * 257], 2, "the limit is 256"),
        (["search", "--demo", "--config", "hub.toml"], 2, "choose one"),
        (["serach"], 2, "search"),
    ],
)
def test_a_failure_is_one_line_and_an_exit_code(command, arguments, status, words):
    done = command(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1)
    assert words in done.err


@pytest.mark.parametrize(
    "name",
    ["add", "list", "remove", "init", "doctor", "client-config", "serve", "site", "search", "get", "index"],
)
def test_every_command_is_listed_and_has_help(command, name):
    assert f" {name} " in command("--help").out
    done = command(name, "--help")
    assert (done.status, f"hex-site-hub {name}" in done.out, "--config" in done.out) == (0, True, True)


def test_the_version_is_printed_without_loading_the_gateway():
    done = run_command("--version", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, done.stdout) == (0, version("hex-site-hub") + "\n")
    assert ("cyclopts" in done.stderr, "fastmcp" in done.stderr) == (True, False)


def test_sets_of_items_are_counted_checked_and_read(tmp_path):
    def output(*arguments):
        done = run_command(*arguments, "--demo", env={"HUB_DATA_DIR": str(tmp_path / "demo")})
        assert done.returncode == 0, done.stderr
        return done.stdout

    counted = output(
        "search", "--site", "qa", "--state", "solved", "--without", "Docker", "--count-by", "tag"
    )
    related = output("search", "--site", "docs", "--like", "blog:2")
    used = output("search", "https://blog.example.com/p/2", "https://none.example/", "--site", "blog")
    read = output("get", "blog", "2", "/", "--max-len", "2000")

    assert re.match(r"qa: \d+ items\n +\d+  \w+\n", counted)
    assert "docs tuning/connection-pool.md" in related
    assert used.startswith("https://blog.example.com/p/2\n   blog:2\nhttps://none.example/\n   no items\n")
    assert "- 数据库连接池到底该开多大 (`2`)" in read
    assert "大促前压测" in read


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        (["https://docs.example.com/pool"], ["pool.md"]),
        (["docs.example.com/cache"], ["cache.md"]),
        (["Docs:pool.md"], ["pool.md"]),
        (["docs:/"], ["/"]),
        (["docs", "https://docs.example.com/pool"], ["pool.md"]),
        (["docs:cache.md", "https://docs.example.com/pool"], ["cache.md", "pool.md"]),
        (["docs:cache.md|https://docs.example.com/pool"], ["cache.md", "pool.md"]),
    ],
)
def test_get_reads_by_address_or_by_code_and_id_before_any_index_is_built(command, arguments, found):
    reply = command("get", *arguments, "--json").json

    assert [item["id"] for item in reply.get("items", [reply])] == found
