"""What a draft's reply says of its links: `unknown_links` and `repeats`."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.drafts.conftest import ARGUMENTS, call_once
from tests.support.blogs import blog_site, post
from tests.support.hub import write_config

pytestmark = pytest.mark.anyio

POSTS = [
    post(
        "甲",
        "![图](https://blog.example.com/a.png) [旧](https://blog.example.com/gone)",
        url="https://blog.example.com/p/1",
    ),
    post("乙", "正文", url="https://old.example.org/文章 二"),
    post("丙", "正文", url="https://github.com/me/blog/issues/3"),
    post("丁", "正文", url="https://zhuanlan.zhihu.com/p/4"),
]


@pytest.fixture(params=[True, False], ids=["indexed", "no index"])
def sites(request, tmp_path, pages):
    downloads = [{"id": str(n), "name": f"包{n}", "url": f"https://dl.example.com/{n}.zip"} for n in range(5)]
    downloads.append({"id": "python", "name": "Python", "url": "https://www.python.org/downloads/"})
    (tmp_path / "index.json").write_text(json.dumps(downloads), encoding="utf-8")
    blog = blog_site(tmp_path / "blog.db", POSTS, index=request.param)
    return {"blog": blog, "docs": pages, "res": {"path": tmp_path / "index.json"}}


async def preview(tmp_path, sites, content, site="blog"):
    config = write_config(tmp_path, sites)
    return await call_once(config, "create_post_draft", site=site, title="题", content=content, preview=True)


async def test_an_address_on_an_own_host_with_no_item_is_listed_as_it_was_written(tmp_path, sites):
    invented = [
        "https://blog.example.com/posts/redis",
        "https://blog.example.com/gone",
        "http://www.old.example.org/x",
        "https://github.com/me/blog/issues/99",
        "https://docs.example.com/缓存.html",
        "https://dl.example.com/9.zip",
        "https://blog.example.com/b.png",
        "/p/9",
        "https://docs.example.com/a_b_c",
    ]
    content = '[a]({}) <{}> 见 {}，[d][d] | [e]({}) <a href="{}">f</a> ![g]({}) [h]({}) {}\n\n[d]: {}'.format(
        *invented[:3], *invented[4:], invented[3]
    )
    reply = await preview(tmp_path, sites, content)
    assert reply["unknown_links"] == invented
    assert "errors" not in reply


async def test_real_items_other_peoples_hosts_and_code_are_not_listed(tmp_path, sites):
    addresses = [
        "http://www.blog.example.com/p/1/?utm_source=x#top",
        "https://old.example.org/%E6%96%87%E7%AB%A0%20%E4%BA%8C",
        "https://docs.example.com/pool.html",
        "https://docs.example.com/",
        "https://dl.example.com/1.zip",
        "https://github.com/redis/redis",
        "https://zhuanlan.zhihu.com/p/5",
        "https://www.python.org/doc/",
        "https://blog.example.com.evil.example/p/9",
        "/p/1",
        "#小节",
        "mailto:me@blog.example.com",
    ]
    content = " ".join(f"[a]({address})" for address in addresses)
    content += " ![图](https://blog.example.com/a.png) `https://blog.example.com/x`\n\n```\nhttps://blog.example.com/y\n```"
    reply = await preview(tmp_path, sites, content)
    assert (reply["unknown_links"], reply.get("unchecked_links"), reply.get("errors")) == ([], None, None)


async def test_a_path_in_a_page_of_docs_may_name_the_markdown_file(tmp_path, pages):
    site = pages | {"base_url": "https://example.com/manual/"}
    content = "[a](/pool.md#a) [b](/manual/pool.html) [c](/cache.md)"
    assert (await preview(tmp_path, {"docs": site}, content, "docs"))["unknown_links"] == ["/cache.md"]


async def test_a_page_that_visitors_cannot_see_is_unknown(tmp_path, pages):
    (pages["path"] / "plan.md").write_text("---\ndraft: true\n---\n\n计划", encoding="utf-8")
    reply = await preview(tmp_path, {"docs": pages}, "https://docs.example.com/plan.html", "docs")
    assert reply["unknown_links"] == ["https://docs.example.com/plan.html"]


async def test_links_to_a_site_that_is_down_are_unchecked_and_the_rest_are_still_checked(tmp_path, pages):
    blog = {"dsn": "sqlite:///missing.db", "base_url": "https://blog.example.com/"}
    content = "https://blog.example.com/p/1 https://docs.example.com/x"
    reply = await preview(tmp_path, {"blog": blog, "docs": pages}, content)
    assert reply["unknown_links"] == ["https://docs.example.com/x"]
    assert reply["unchecked_links"] == ["https://blog.example.com/p/1"]
    assert [error["site"] for error in reply["errors"]] == ["blog"]


async def test_links_past_the_limit_are_unchecked(tmp_path, pages):
    addresses = [f"https://docs.example.com/{number}" for number in range(202)]
    reply = await preview(tmp_path, {"docs": pages}, " ".join(addresses), "docs")
    assert (reply["unknown_links"], reply["unchecked_links"]) == (addresses[:200], addresses[200:])


async def test_repeats_names_the_earlier_issues_and_the_draft_itself(tmp_path, archive, pages):
    for number in (10, 11):
        text = f"---\ndate: 2024-01-{number}\n---\n\n# 小报#{number}\n\n1、[旧](https://a.com/old)"
        (archive / f"{number}.md").write_text(text, encoding="utf-8")
    (archive / "12.md").write_text("---\ndraft: true\n---\n\n1、[未发](https://a.com/new)", encoding="utf-8")
    links = [
        "http://www.a.com/old/?utm_source=x",
        "https://a.com/new",
        "https://a.com/twice",
        "https://a.com/twice#b",
        "https://weekly.example.com/41",
        "https://docs.example.com/none",
    ]
    items = [{"title": "题", "link": link, "comment": "另见 https://weekly.example.com/99"} for link in links]
    config = write_config(
        tmp_path, {"weekly": {"path": archive, "base_url": "https://weekly.example.com/"}, "docs": pages}
    )
    for is_preview in (True, False):
        reply = await call_once(
            config, "create_weekly_draft", **ARGUMENTS | {"items": items}, preview=is_preview
        )
        assert reply["repeats"] == {
            links[0]: ["weekly:11.md", "weekly:10.md"],
            links[2]: ["this draft"],
            links[3]: ["this draft"],
        }
        assert reply["unknown_links"] == ["https://docs.example.com/none", "https://weekly.example.com/99"]


async def test_a_relative_path_is_unchecked_and_a_signed_address_is_named(tmp_path, pages):
    signed = "https://files.example.org/a.zip?X-Amz-Expires=3600&X-Amz-Signature=1"
    reply = await preview(
        tmp_path, {"docs": pages}, f"[a](./nope.md) [b]({signed})\n\n<div>\n[c](/none)", "docs"
    )
    lists = [reply[key] for key in ("unchecked_links", "expiring_links", "unknown_links")]
    assert lists == [["./nope.md"], [signed], ["/none"]]


async def test_a_pictures_thumbnail_is_known(tmp_path, pages):
    with closing(sqlite3.connect(tmp_path / "gallery.db")) as database, database:
        database.execute("CREATE TABLE images (id INTEGER PRIMARY KEY, title, url, thumbnail_url)")
        database.execute(
            "INSERT INTO images VALUES (1, '星空', 'https://i.example.com/1', 'https://i.example.com/t/1')"
        )
    content = "![a](https://i.example.com/t/1) [b](https://i.example.com/t/1) ![c](https://i.example.com/t/2)"
    reply = await preview(
        tmp_path, {"docs": pages, "gallery": {"dsn": "sqlite:///gallery.db"}}, content, "docs"
    )
    assert reply["unknown_links"] == ["https://i.example.com/t/2"]
