"""The look that `add` takes at a site's pages before it writes."""

import io
import json
import socket
import sqlite3
import tomllib
from contextlib import closing

import pytest

from sitehub_core.discovery.visit.sample import ItemProfile, choose_sample
from tests.cli.pages import PICTURE
from tests.support.daemon import free_port
from tests.support.home import user_config_file

TEXT = "连接池的上限取决于数据库能承受多少并发。"
FOLDED = "这一段折叠起来，但人人都能展开。"
SECRET = "内部价格是每年九百九十元"
SCRIPT = "<script src=/app.js></script>"


@pytest.fixture
def add(command, monkeypatch):
    """Returns what was printed, and the site's table if it was written."""

    def add(source, base_url, answers=None):
        monkeypatch.setattr("sys.stdin", io.StringIO(answers or ""))
        done = command("add", source, "--base-url", base_url, *([] if answers else ["--yes"]))
        assert SECRET not in done.out + done.err
        file = user_config_file()
        assert done.status == (0 if file.exists() else 1), done.err
        if not file.exists():
            return done, None
        [table] = tomllib.loads(file.read_text("utf-8"))["sites"].values()
        return done, table

    return add


@pytest.fixture
def add_blog(add, tmp_path):
    """Post N has the link `/N/`."""

    def add_blog(bodies, base_url, answers=None, times=None):
        with closing(sqlite3.connect(tmp_path / "blog.db")) as database, database:
            database.execute(
                "CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, content TEXT, created_at DATETIME)"
            )
            for key, body in bodies.items():
                row = (key, f"笔记 {key}", body, (times or {}).get(key, 1_700_000_000))
                database.execute("INSERT INTO articles VALUES (?, ?, ?, ?)", row)
        return add("blog.db", base_url + "{id}/", answers)

    return add_blog


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ((401, {}), "answers 401"),
        ((403, {}), "answers 403"),
        ((404, {}), "answers 404"),
        ((302, {"Location": "/user/login?next=/2/"}), "leads to a login page"),
        ((302, {"Location": "https://sso.example.com/"}), "leads to a login page on sso.example.com"),
        ((302, {"Location": "https://a.example.com/x?return_to=%2F2%2F"}), "leads to a login page on a."),
        ("<meta http-equiv=refresh content='0; url=/signin'>", "leads to a login page"),
        ("<script>window.location.href = '/login.php'</script>", "leads to a login page"),
        (f"<form><input type=password></form>{SCRIPT}", "asks for a login"),
        (f"<p>Subscribe to read on</p>{SCRIPT}", "asks for a login"),
        (f"<h1>笔记 2</h1>付费后可见<div style='display:none'>{SECRET}</div>", "asks for a login"),
        (f'<h1>笔记 2</h1><script type=application/ld+json>"{SECRET}"</script>', "lacks some of its text"),
        ("<h1>首页</h1>", "shows neither its title nor its text"),
    ],
)
def test_an_item_that_a_visitor_cannot_read_stops_it(add_blog, serve, home, page, reason):
    site = serve({"/1/": TEXT, "/2/": page, "/user/login?next=/2/": f"<div id=app></div>{SCRIPT}"})

    done, table = add_blog({1: TEXT, 2: SECRET}, site.url)

    assert table is None
    assert "nothing was written: a visitor cannot read 1 of the 2 items" in done.err
    assert f"Item 2 ({site.url}2/): the link" in done.err and reason in done.err and "`query`" in done.err
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_short_text_behind_a_password_stops_it(add_blog, serve):
    site = serve({"/1/": "<h1>笔记 1</h1><input type=password>"})

    assert add_blog({1: "x7k9"}, site.url)[1] is None


def test_a_login_form_beside_the_text_stops_nothing(add_blog, serve):
    site = serve({"/1/": f"<aside><input type=password></aside>{TEXT}<footer>请登录后评论</footer>"})

    done, table = add_blog({1: TEXT}, site.url)

    assert table and done.err == "" and "A visitor can read 1 of the 1 item" in done.out


@pytest.mark.parametrize(
    "page",
    [
        (500, {}),
        (429, {"Retry-After": "3600"}),
        (403, {"cf-mitigated": "challenge"}),
        (301, {"Location": "https://www.example.com/1/"}),
        f"<div id=app></div>{SCRIPT}",
    ],
)
def test_a_site_that_cannot_be_compared_only_warns(add_blog, serve, page):
    done, table = add_blog({1: TEXT}, serve({"/1/": page}).url)

    assert table and "warning: could not compare item 1" in done.err


def test_a_site_that_is_down_is_tried_twice_and_only_warns(add_blog):
    done, table = add_blog(dict.fromkeys(range(1, 30), TEXT), f"http://127.0.0.1:{free_port()}/")

    assert table and done.err.count("http://127.0.0.1") == 2 and " more" not in done.err
    assert done.err.count("warning:") == 1 and "is unreachable" in done.err


def test_the_tests_resolve_no_made_up_host(add_blog, monkeypatch):
    asked = []
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    done, table = add_blog({1: TEXT}, "https://blog.example.com/")

    assert table and "is unreachable" in done.err and set(asked) <= {"127.0.0.1", b"127.0.0.1"}


def test_docs_that_are_ahead_of_their_site_are_told_so(add, docs, serve):
    site = serve({"/pool": "连接池 先看上限。调优 把 -Xmx 调大。"})

    done, table = add("docs", site.url)

    assert table is None and "Item cache.md" in done.err and "ahead of the published site" in done.err


@pytest.mark.parametrize(
    ("answer", "is_added"),
    [
        (PICTURE, True),
        ((404, {}), False),
        ((302, {"Location": "/login"}), False),
        ("<input type=password>", False),
    ],
)
def test_a_download_only_has_to_be_there(add, serve, tmp_path, answer, is_added):
    entries = [{"name": "工具甲", "url": "a.zip", "description": TEXT}]
    (tmp_path / "files.json").write_text(json.dumps(entries), encoding="utf-8")
    site = serve({"/a.zip": answer, "/login": "Welcome"})

    assert bool(add("files.json", site.url)[1]) == is_added


@pytest.mark.slow
def test_a_rare_shortcode_of_a_large_site_is_opened(add_blog, serve):
    site = serve({f"/{key}/": TEXT for key in range(1, 300)} | {"/173/": (403, {})})

    done, table = add_blog(dict.fromkeys(range(1, 300), TEXT) | {173: f"{TEXT}[zz]{SECRET}[/zz]"}, site.url)

    assert (table, len(site.asked)) == (None, 50) and "Item 173" in done.err


@pytest.mark.slow
def test_a_rare_value_of_a_flag_is_opened(add, serve, tmp_path):
    site = serve({f"/{key}/": TEXT for key in range(1, 300)} | {"/173/": (403, {})})
    with closing(sqlite3.connect(tmp_path / "blog.db")) as database, database:
        database.execute(
            "CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, content TEXT, status TEXT)"
        )
        rows = [(key, TEXT, "public" if key == 173 else "published") for key in range(1, 300)]
        database.executemany("INSERT INTO articles VALUES (?, '笔记', ?, ?)", rows)

    done, table = add("blog.db", site.url + "{id}/")

    assert table is None and "Item 173" in done.err


def test_the_sample_covers_flags_shortcodes_categories_and_tags_and_spreads_the_rest():
    profiles = [
        ItemProfile(str(key), "", groups=frozenset({"common"}), shortcodes=frozenset({"note"}))
        for key in range(1000)
    ]
    profiles[333] = ItemProfile("333", "", groups=frozenset({"diary"}))
    profiles[444] = ItemProfile("444", "", shortcodes=frozenset({"zz"}))
    profiles[555] = ItemProfile("555", "", tags=frozenset({"vip"}))

    sample = choose_sample(profiles, ["777", "not served"])

    assert len(set(sample)) == len(sample) == 50
    assert sample[:4] == ["777", "333", "444", "555"]
    assert {int(item_id) // 100 for item_id in sample} == set(range(10))


@pytest.mark.parametrize(
    ("answers", "shown"), [(None, None), ("\ny\n", None), ("n\ny\n", None), ("y\ny\n", ["unfold"])]
)
def test_only_the_owners_own_yes_lets_a_shortcode_in(add_blog, command, serve, answers, shown):
    site = serve({"/1/": f"开头<details><summary>展开</summary>{FOLDED}</details>结尾{TEXT}", "/2/": TEXT})
    bodies = {1: f"开头[unfold]{FOLDED}[/unfold]结尾{TEXT}", 2: f"{TEXT}[circle]{SECRET}[/circle]"}

    done, table = add_blog(bodies, site.url, answers)

    assert table.get("shown_shortcodes") == shown
    assert FOLDED not in done.out + done.err
    assert ('\n  shown_shortcodes = ["unfold"]\n' in done.out) == (answers is None)
    assert "`circle`, 1 time in 1 item" in done.out
    assert ("`unfold`, 1 time in 1 item" in done.out) == (not shown)
    assert (FOLDED in command("get", "blog", "1").out) == bool(shown)


def test_a_name_is_offered_only_if_every_opened_page_plainly_shows_its_text(add_blog, serve):
    cases = [
        (f"[simple]{FOLDED}[/simple]", FOLDED),
        (f"[outer][inner]{FOLDED}[/inner][/outer]", FOLDED),
        (f"[frame]{FOLDED}[paid]{SECRET}[/paid][/frame]", FOLDED),
        (f"[later]{FOLDED}[/later]", "<a href='?page=2'>2</a>"),
        (f"[desktop]{FOLDED}[/desktop]", f"<link rel=stylesheet href=/a.css><p class=wide>{FOLDED}</p>"),
        (f"[mixed]{FOLDED}[/mixed]", FOLDED),
        ("[mixed]42[/mixed]", ""),
        (f"[picture]{FOLDED}[/picture]", FOLDED),
        ("[picture]![](/private-plan.png)[/picture]", ""),
        (f"[dl] [{FOLDED}](https://pan.example.com/s/1aBcD3fGh) [/dl]", FOLDED),
        (f"[teaser]{FOLDED}码是 x7[/teaser]", f"{FOLDED}码是"),
        (f"[echo]{TEXT}[/echo]", ""),
        (f"[in_script]{FOLDED}[/in_script]", f"<script>'{FOLDED}'</script>"),
        (f"[attribute]{FOLDED}[/attribute]", f"<p data-text='{FOLDED}'>"),
        (f"[styled]{FOLDED}[/styled]", f"<p style='display: none'>{FOLDED}"),
        (f"[in_template]{FOLDED}[/in_template]", f"<template>{FOLDED}</template>"),
        (f"[ruled]{FOLDED}[/ruled]", f"<style>b,#a>p{{visibility:hidden}}</style><div id=a><p>{FOLDED}"),
        (f"[sheet]{FOLDED}[/sheet]", f"<link rel=stylesheet href=/a.css><p class=veil>{FOLDED}"),
    ]
    pages = {f"/{key}/": f"<p>{TEXT}</p>{html}" for key, (_, html) in enumerate(cases, start=1)}
    css = "@charset 'utf-8'; @media print { .wide { display: none } } a:odd(, .x{color:red} .veil { filter: blur(9px) }"
    site = serve(pages | {"/4/?page=2": FOLDED, "/a.css": css})

    done, _ = add_blog({key: f"{TEXT}\n\n{body}" for key, (body, _) in enumerate(cases, start=1)}, site.url)

    assert '\n  shown_shortcodes = ["desktop", "frame", "inner", "later", "outer", "simple"]\n' in done.out


WINTER, SUMMER = "2024-01-05 02:03:04", "2024-07-05 02:03:04"


@pytest.mark.parametrize(
    ("stored", "markup", "declared", "timezone"),
    [
        (
            (WINTER, SUMMER),
            '<meta property="article:published_time" content="{}">',
            ("2024-01-05T02:03:04.000Z", "2024-07-05T02:03:04.000Z"),
            "UTC",
        ),
        (
            (WINTER, SUMMER),
            '<time datetime="{}">',
            ("2024-01-05T10:03+08:00", "2024-07-05T10:03+08:00"),
            "UTC",
        ),
        (
            (WINTER, SUMMER),
            '<script type="application/ld+json">{{"datePublished": "{}"}}</script>',
            ("2024-01-05T02:03:04+05:30", "2024-07-05T02:03:04+05:30"),
            "+05:30",
        ),
        (
            (WINTER, SUMMER),
            '<time datetime="{}">',
            ("2024-01-05T02:03:04-05:00", "2024-07-05T02:03:04-04:00"),
            "America/New_York",
        ),
        ((WINTER, SUMMER), '<time datetime="{}">', ("2024-01-04T18:03:04Z", "2024-07-04T18:03:04Z"), None),
        ((WINTER, SUMMER), '<time datetime="{}">', ("2024-01-05T02:03:04Z", "2024-07-05T07:03:04Z"), None),
        ((WINTER, SUMMER), '<time datetime="{}">', ("2024-01-05T02:03:04", "2024-07-05T02:03:04"), None),
        (
            (1704420184, 1720144984),
            '<time datetime="{}">',
            ("2024-01-05T10:03:04Z", "2024-07-05T10:03:04Z"),
            None,
        ),
    ],
)
def test_the_zone_of_times_that_have_none_is_taken_from_the_pages(
    add_blog, serve, stored, markup, declared, timezone
):
    site = serve({f"/{key}/": markup.format(when) + TEXT for key, when in enumerate(declared, start=1)})

    done, table = add_blog({1: TEXT, 2: TEXT}, site.url, times=dict(enumerate(stored, start=1)))

    assert table.get("timezone") == timezone
    assert (f"its times are in {timezone}," in done.out) == bool(timezone)
