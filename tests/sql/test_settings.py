import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from sitehub_blog import BlogSettings, BlogSource
from sitehub_core.model.source import load_items
from sitehub_core.sources.sql.dsn import Dsn, parse_dsn
from sitehub_qa import QaSettings
from tests.sql.sites import create_posts, on

DSN = "mysql://u:hunter2@db/site"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mysql://u:p@ss#w/1?@db:3307/site", Dsn("mysql", "site", "db", 3307, "u", "p@ss#w/1?")),
        ("MariaDB+pymysql://u:100%@[::1]/site?charset=utf8", Dsn("mysql", "site", "::1", None, "u", "100%")),
        (" postgres://u:p%40ss@db/%E7%AB%99\n", Dsn("postgresql", "站", "db", None, "u", "p@ss")),
        ("postgresql:///site?host=/run/pg", Dsn("postgresql", "site", options={"socket": "/run/pg"})),
        ("postgresql://%2Frun%2Fpg/site", Dsn("postgresql", "site", options={"socket": "/run/pg"})),
        (
            "mysql://db/s?ssl-mode=VERIFY_IDENTITY",
            Dsn("mysql", "s", "db", options={"sslmode": "verify-full"}),
        ),
        ("sqlite:////data/a #1.db?mode=ro", Dsn("sqlite", "/data/a #1.db")),
        ("sqlite:///C:\\data\\a.db", Dsn("sqlite", "C:\\data\\a.db")),
    ],
)
def test_dsns_are_read_as_people_write_them(text, expected):
    assert parse_dsn(text) == parse_dsn(expected.url()) == expected


@given(st.text())
def test_any_password_survives_once_encoded(password):
    dsn = parse_dsn(f"postgresql://u:{quote(password, safe='')}@db/site")
    assert dsn.password == parse_dsn(dsn.url()).password == password


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dsn": "oracle://u:hunter2@db/site"}, "must start with mysql://"),
        ({"dsn": "mysql://u:hunter2/site"}, "must look like mysql://user:password@host"),
        ({"dsn": "mysql://u:hunter2@db"}, "names no database"),
        ({"dsn": "mysql://u:hunter2@/site"}, "names no host"),
        ({"dsn": f"{DSN}?sslmode=maybe"}, "unknown sslmode"),
        ({"dsn": f"{DSN}?hunter2"}, "unknown option"),
        ({"dsn": "sqlite://site.db"}, "must name a file"),
        ({"preset": "ghost"}, "must be typecho or wordpress"),
        ({"preset": "wordpress", "query": "SELECT 1"}, "cannot both be set"),
        ({"preset": "WordPress", "dsn": "sqlite:///a.db"}, "needs a `dsn` that starts with mysql://"),
        ({"query": "/* select */ DELETE FROM posts"}, "must be a SELECT"),
        ({"table_prefix": "wp_; --"}, "table_prefix"),
        ({"base_url": "blog.example.com"}, "must start with https://"),
    ],
)
def test_a_wrong_setting_is_explained_without_the_password(settings, message):
    with pytest.raises(ValidationError, match=message) as caught:
        BlogSettings.model_validate({"dsn": DSN, **settings})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("query", ["SELECT 1", {"questions": " "}, {"posts": "SELECT 1"}])
def test_a_forums_query_is_one_select_for_each_table(query):
    with pytest.raises(ValidationError, match="query"):
        QaSettings.model_validate({"dsn": DSN, "query": query})


def test_relative_paths_are_resolved_against_the_config_file(tmp_path):
    def parsed(dsn):
        settings = BlogSettings.model_validate({"dsn": dsn}, context={"base_dir": tmp_path})
        return parse_dsn(settings.dsn.get_secret_value())

    assert parsed("sqlite:///data/a.db").database == str(tmp_path.resolve() / "data" / "a.db")
    assert parsed(f"{DSN}?ssl_ca=ca.pem").options == {"sslrootcert": str(tmp_path.resolve() / "ca.pem")}


@pytest.mark.parametrize(
    ("stored", "link"),
    [
        ("p/1", "https://a.example/blog/p/1"),
        ("/p/1", "https://a.example/blog/p/1"),
        ("/blog/p/1", "https://a.example/blog/p/1"),
        ("/?p=1#top", "https://a.example/blog/?p=1#top"),
        ("/%e7%94%b2 乙", "https://a.example/blog/%e7%94%b2%20%E4%B9%99"),
        ("//cdn.example/a", "https://cdn.example/a"),
        ("http://b.example/甲", "http://b.example/甲"),
        (" ", None),
    ],
)
@pytest.mark.anyio
@on("sqlite")
async def test_paths_go_under_base_url(database, connect, stored, link):
    create_posts(database, {"id": 1, "title": "甲", "url": stored})
    [item] = await load_items(connect(BlogSource, database, base_url="https://a.example/blog"), ["1"])
    assert item.url == link


def test_making_a_source_imports_no_driver():
    code = (
        "import sys, sitehub_blog as b, sitehub_qa, sitehub_gallery;"
        f"b.BlogSource(b.BlogSettings(dsn={DSN!r}));"
        "print({'aiomysql', 'asyncpg', 'selectolax', 'html_to_markdown'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
