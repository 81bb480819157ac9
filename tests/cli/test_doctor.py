import re
import shutil
import socket
import sqlite3
from contextlib import closing
from unittest.mock import ANY

import anyio
import pytest

from sitehub_blog import BlogSource
from tests.outside.scripting import GET, SEARCH, News, says
from tests.support.blogs import blog_site, post
from tests.support.servers import Redis

POSTS = "CREATE TABLE posts (id INT PRIMARY KEY, title TEXT, summary TEXT, content TEXT, url TEXT, updated_at DATE)"
POST = {"id": 1, "title": "连接池", "summary": "", "content": "正文", "url": "https://example.com/1"}


@pytest.fixture
def closed_port():
    """Held, so that nothing else can be listening there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(params=["mysql", "postgres"])
def blog(request):
    database = request.getfixturevalue(request.param).create_database()
    database.sql(POSTS)
    database.insert("posts", [POST])
    return database


@pytest.mark.parametrize("transport", ["memory", "stdio"])
def test_a_healthy_site_is_counted_searched_and_read(command, configure, docs, tmp_path, transport):
    config = configure({"docs": docs | {"transport": transport}})
    done = command("doctor", "--json")
    assert (done.status, done.err) == (0, "")
    site = {"ok": True, "name": "产品文档", "items": 2, "keyword": "连接池", "search_ms": ANY, "read_ms": ANY}
    assert done.json == {
        "ok": True,
        "config": str(config),
        "data_dir": str(tmp_path / "data"),
        "sites": {
            "docs": site
            | {
                "error": None,
                "warnings": [],
                "skipped": [],
                "left_out": [],
                "withheld": [],
            }
        },
        "warnings": [],
    }
    assert done.json["sites"]["docs"]["read_ms"] >= 0


def test_each_failure_is_one_row_with_its_cause(command, configure, docs, tmp_path, closed_port):
    (tmp_path / "docs" / "empty.md").touch()
    configure(
        {
            "res": {"pth": "index.json"},
            "docs": docs,
            "weekly": {"path": "gone"},
            "qa": {"url": f"http://127.0.0.1:{closed_port}/mcp", "token": "s3cr3t"},
            "blog": {"dsn": f"mysql://reader:s3cr3t@127.0.0.1:{closed_port}/blog"},
        }
    )
    done = command("doctor")
    assert (done.status, done.err, "s3cr3t" in done.out) == (1, "", False)
    assert re.findall(r"(?m)^(\w+) +\S+ +(ok|failed) ", done.out) == [
        ("res", "failed"),
        ("docs", "ok"),
        ("weekly", "failed"),
        ("qa", "failed"),
        ("blog", "failed"),
    ]
    for line in (
        r"docs +产品文档 +ok +2 +1 +\d+ ms +\d+ ms",
        r"res: failed: sites.res.pth: unknown setting; did you mean path\?",
        r"docs: skipped: .*empty\.md.*",
        r"weekly: failed: .*`path`.*",
        r"qa: failed: .*unreachable.*; .+",
        r"blog: failed: .*MySQL.*; .+",
        r"4 of 5 sites failed\.",
    ):
        assert re.search(f"(?m)^{line}$", done.out), done.out
    assert (command("doctor", "docs").status, command("doctor", "res").status) == (0, 1)


def test_a_source_that_is_gone_fails_though_its_index_still_answers(command, configure, docs, tmp_path):
    configure({"docs": docs})
    command("index")
    shutil.rmtree(tmp_path / "docs")
    assert (command("search", "缓存").status, command("doctor").status) == (0, 1)


@pytest.mark.parametrize("index", [True, False])
def test_an_account_that_can_write_is_a_warning(command, configure, blog, index):
    reader, admin = (
        {"kind": "blog", "dsn": dsn, "index": index} for dsn in (blog.reader_dsn, blog.admin_dsn)
    )
    configure({"reader": reader, "admin": admin})
    done = command("doctor", "--json")
    assert done.status == 0
    assert {code: (site["items"], site["warnings"]) for code, site in done.json["sites"].items()} == {
        "reader": (1, []),
        "admin": (1, ["the account in `dsn` can write; use one that can only SELECT"]),
    }


def test_a_missing_column_is_named(command, configure, blog):
    blog.sql("ALTER TABLE posts DROP COLUMN title")
    configure({"blog": {"dsn": blog.reader_dsn}})
    done = command("doctor", "--json")
    assert (done.status, "title" in done.json["sites"]["blog"]["error"]) == (1, True)


@pytest.mark.parametrize(
    "title",
    ["缓存策略".encode().decode("cp1252"), "缓存策略".encode().decode("gbk"), "锟斤拷锟斤拷 a", "???? a"],
)
def test_text_that_looks_misencoded_is_a_warning(command, configure, docs, tmp_path, title):
    (tmp_path / "docs" / "bad.md").write_text(f"# {title}\n\nText", encoding="utf-8")
    configure({"docs": docs})
    [warning] = command("doctor", "--json").json["sites"]["docs"]["warnings"]
    assert warning.startswith("the text of bad.md looks mis-encoded")


def test_no_links_no_items_and_a_keyword_in_vain_are_warnings(command, configure, docs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "blog.db")) as database:
        database.execute(POSTS)
    configure({"docs": docs | {"base_url": ""}, "blog": {"dsn": "sqlite:///blog.db"}})
    done = command("doctor", "--keyword", "量子纠缠")
    assert done.status == 0
    for start in ("docs: warning: its results have no links", "docs: warning: '量子纠缠' finds nothing"):
        assert start in done.out
    assert "blog: warning: it has no items" in done.out


@pytest.mark.parametrize(
    ("sample", "arguments", "used"),
    [("", [], "的"), ("快讯", [], "快讯"), ("快讯", ["--keyword", "连接"], "连接")],
)
def test_an_outside_server_is_searched_for_the_chosen_words(command, tmp_path, sample, arguments, used):
    news = News(tmp_path)
    news.config(search=SEARCH | {"sample": sample})
    site = command("doctor", "--json", *arguments).json["sites"]["news"]
    assert (site["error"], site["items"], site["warnings"], site["keyword"]) == (None, None, [], used)
    assert {sent["q"] for tool, sent in news.sent if tool == "find"} == {used}


def test_an_outside_server_fails_for_a_wrong_tool_but_not_for_finding_nothing(command, tmp_path):
    news = News(tmp_path)
    news.config(get=GET | {"tool": "fetch"})
    done = command("doctor")
    assert (done.status, "fetch" in done.out, "delete" in done.out) == (1, True, True)
    news.answers(find=says({"hits": []}))
    news.config()
    done = command("doctor")
    assert (done.status, "--keyword" in done.out) == (0, True)


def test_redis_is_checked_and_bypassed(command, configure, docs):
    with Redis() as redis:
        configure({"docs": docs}, redis_url=redis.url)
        assert command("doctor", "--json").json["warnings"] == []
        assert redis.client().keys() == []
        redis.client().config_set("requirepass", "s3cr3t")
        [warning] = command("doctor", "--json").json["warnings"]
    assert warning.startswith("Redis refuses us")


def test_silent_redis_and_a_misspelt_variable_are_warnings(
    command, configure, docs, closed_port, monkeypatch
):
    configure({"docs": docs}, redis_url=f"redis://:s3cr3t@127.0.0.1:{closed_port}/0")
    monkeypatch.setenv("HUB_DATADIR", "elsewhere")
    done = command("doctor")
    assert (done.status, "s3cr3t" in done.out + done.err) == (0, False)
    assert "hub: warning: HUB_DATADIR is not a setting; did you mean HUB_DATA_DIR?" in done.out
    assert "hub: warning: Redis does not answer" in done.out


def test_the_advice_on_links_names_settings_that_the_site_has(command, docs, tmp_path):
    (tmp_path / "index.json").write_text('[{"name": "manual.pdf", "key": "a/manual.pdf"}]')
    others = {"docs": {"path": "docs"}, "res": {"path": "index.json"}}
    News(tmp_path).config(others, search=SEARCH | {"fields": {"id": "key", "title": "name"}})
    sites = command("doctor", "--json").json["sites"]
    assert {code: re.findall("`(.*?)`", site["warnings"][-1]) for code, site in sites.items()} == {
        "news": ["search.fields.url"],
        "docs": ["base_url"],
        "res": ["storage", "fields.url"],
    }


@pytest.mark.parametrize("index", [True, False])
def test_each_withheld_name_is_listed_with_the_line_that_lets_it_in(command, configure, tmp_path, index):
    bodies = ["甲[tip]藏[/tip][tip]藏[/tip][tab]藏[/tab]", "乙[tip]藏[/tip][note]丙[/note]"]
    posts = [post("连接池", body, url="https://example.com/1") for body in bodies]
    table = blog_site(tmp_path / "blog.db", posts, index=index, hidden_shortcodes=["tab"])
    configure({"blog": table | {"shown_shortcodes": ["note"]}})
    done = command("doctor")
    assert done.status == 0
    assert [line for line in done.out.splitlines() if line.startswith("blog:")] == [
        "blog: withheld: `tip`, 3 times in 2 items; "
        'if every visitor sees that text, set shown_shortcodes = ["note", "tip"]',
        "blog: withheld: `tab`, 1 time in 1 item; it is in `hidden_shortcodes`",
    ]
    configure({"blog": table | {"shown_shortcodes": ["note", "[Tip]", "tab"]}})
    assert [each["name"] for each in command("doctor", "--json").json["sites"]["blog"]["withheld"]] == ["tab"]


@pytest.mark.slow
def test_a_source_that_is_slow_to_check_still_gets_the_slow_checks(command, configure, tmp_path, monkeypatch):
    configure({"blog": blog_site(tmp_path / "blog.db", [post("连接池", "甲[vip]藏[/vip]")], timeout_s=5)})
    assert command("index").status == 0
    checksums = BlogSource.checksums

    async def slowly(source):
        await anyio.sleep(0.5)
        return await checksums(source)

    monkeypatch.setattr(BlogSource, "checksums", slowly)
    assert [each["name"] for each in command("doctor", "--json").json["sites"]["blog"]["withheld"]] == ["vip"]
