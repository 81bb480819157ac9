import json
import os
from pathlib import Path
from urllib.parse import unquote

import pytest
from pydantic import ValidationError

pytestmark = pytest.mark.anyio

BASE = "https://example.com/base/"
GENERATORS = ("vuepress1", "vuepress2", "vitepress")
# Each heading, then its anchor in each generator, or once for all three.
HEADINGS = [
    ("如何部署 FastAPI？", "如何部署-fastapi"),
    ("读、写（缓存）", "读、写-缓存"),
    ("3.2 `pool_size` 参数", "_3-2-pool-size-参数"),
    ("Ｎａïｖｅ　②", "naive-2"),
    ("起因——经过", "起因-经过", "起因——经过", "起因——经过"),
    ("示例", "示例"),
    ("示例", "示例-2", "示例-1", "示例-1"),
    ("示例 1", "示例-1", "示例-1-1", "示例-1-1"),
    ("选项 {#opts}", "选项-opts", "选项-opts", "opts"),
    ('导出 <Badge type="tip" text="新"/>', "导出"),
    ("火:fire:箭 :thinking: 🎉", "火箭-🎉"),
    ("std::vector::size", "std-vector-size"),
    ("List<String> 与 [文档](https://example.com) ![图](a.png)", "list-与-文档"),
    ("读 &amp; 写 `&lt;` Q&A", "读-写-lt-q-a", "读-写-lt-q-a", "读-amp-写-lt-q-a"),
    ("Map&lt;K&#62;", "map-k", "map-k", "map-lt-k-62"),
    ("！", "", "heading", ""),
]


async def anchors(docs, headings, generator):
    item = await docs.item("".join(f"## {heading}\n\n" for heading in headings), generator=generator)
    return [section.anchor for section in item.sections]


@pytest.mark.parametrize("generator", GENERATORS)
async def test_anchors_are_those_of_the_generator(docs, generator):
    expected = [row[1 + GENERATORS.index(generator)] if len(row) > 2 else row[1] for row in HEADINGS]
    assert await anchors(docs, [row[0] for row in HEADINGS], generator) == expected


@pytest.mark.parametrize("generator", GENERATORS)
async def test_anchors_match_a_file_of_cases(docs, generator):
    if not (path := os.environ.get("SLUG_CASES")):
        pytest.skip("set SLUG_CASES to a JSON list of {heading, vuepress1, vuepress2, vitepress}")
    cases = json.loads(Path(path).read_text(encoding="utf-8"))
    assert await anchors(docs, [case["heading"] for case in cases], generator) == [
        case[generator] for case in cases
    ]


async def test_plain_anchors_are_made_as_github_makes_them(docs):
    assert await anchors(docs, ["🦄文章&教程", "1. Node.js 入门", "🦄文章&教程"], "plain") == [
        "文章教程",
        "1-nodejs-入门",
        "文章教程-1",
    ]


async def test_a_section_is_named_without_markup(docs):
    item = await docs.item('## **注意：**备份 <Badge text="beta"/> :tada: {#x}\n\n## List<String>')
    assert [section.heading for section in item.sections] == ["注意：备份", "List<String>"]


@pytest.mark.parametrize(
    ("name", "permalink", "routes"),
    [
        ("README.md", "", ["", "", "README.html"]),
        ("a/readme.md", "", ["a/", "a/", "a/readme.html"]),
        ("a/index.md", "", ["a/", "a/", "a/"]),
        ("a/INDEX.md", "", ["a/", "a/INDEX.html", "a/INDEX.html"]),
        ("01.入门/安 装.md", "", ["01.入门/安 装.html"] * 3),
        ("_c++/x&y.md", "", ["_c++/x&y.html", "c__/x_y.html", "_c++/x&y.html"]),
        ("a.md", "/pages/abc", ["pages/abc/", "pages/abc", "a.html"]),
        ("a.md", "/%E7%94%B2.html", ["甲.html", "甲.html", "a.html"]),
    ],
)
async def test_a_file_has_the_address_that_each_generator_gives_it(docs, name, permalink, routes):
    text = f"---\npermalink: {permalink}\n---\n正文"
    urls = [(await docs.item(text, name, base_url=BASE, generator=each)).url for each in GENERATORS]
    assert [unquote(url) for url in urls] == [BASE + route for route in routes]


@pytest.mark.parametrize(
    ("settings", "route"),
    [
        ({"generator": "vuepress1", "permalink_pattern": "/:year/:i_month/:slug"}, "2024/3/my-post/"),
        (
            {"generator": "vuepress2", "permalink_pattern": ":year/:month/:slug.html"},
            "2024/03/My%20Post.html",
        ),
        ({"generator": "vitepress", "clean_urls": True}, "zh/2024-03-05-My%20Post"),
        ({"generator": "vitepress", "rewrites": {"zh/:rest*": ":rest*"}}, "2024-03-05-My%20Post.html"),
        ({"generator": "vitepress", "rewrites": {":lang/:page": "p/:lang/index.md"}}, "p/zh/"),
    ],
)
async def test_site_wide_rules_shape_the_address(docs, settings, route):
    assert (
        await docs.item("正文", "zh/2024-03-05-My Post.md", base_url=BASE, **settings)
    ).url == BASE + route


async def test_an_address_is_encoded_once_and_absent_without_a_base(docs):
    item = await docs.item("正文", "甲 #1 5%.md", base_url="https://example.com", generator="vitepress")
    assert item.url == "https://example.com/%E7%94%B2%20%231%205%25.html"
    assert (await docs.item("正文")).url is None


@pytest.mark.parametrize(
    ("template", "url"),
    [
        ("", BASE + "2024/2024-03-05-%E7%94%B2"),
        ("issues/{issue:03}/", BASE + "issues/007/"),
        ("{base_url}/{file}", BASE + "2024/2024-03-05-%E7%94%B2.md"),
        (
            "https://example.org/{year}/{month}/{slug}?期={issue}",
            "https://example.org/2024/03/%E7%94%B2?%E6%9C%9F=7",
        ),
    ],
)
async def test_a_template_builds_an_issues_link(weekly, template, url):
    item = await weekly.item("# 第 7 期", "2024/2024-03-05-甲.md", base_url=BASE, url_template=template)
    assert item.url == url


async def test_an_issue_that_lacks_what_the_template_needs_gets_no_wrong_link(weekly):
    item = await weekly.item("# 特刊", url_template="https://example.com/{issue}")
    assert (item.url, item.warnings) == (None, ("it has no link, because url_template needs its issue",))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "example.com"}, "such as https://"),
        ({"url_template": "https://example.com/{issue.real}"}, "may hold only"),
        ({"url_template": "issues/{issue}"}, "unless base_url is set"),
        ({"rewrites": {":a/:a": ":a"}}, "a name of its own"),
    ],
)
def test_a_wrong_link_setting_is_refused(weekly, settings, message):
    with pytest.raises(ValidationError, match=message):
        weekly.source(**settings)


@pytest.mark.parametrize(
    ("generator", "pattern", "front", "route"),
    [
        ("vuepress2", "/posts/:title/", "", "posts/cache/"),
        ("vuepress1", "/posts/:abbrlink/", "abbrlink: 3f2a", "posts/3f2a/"),
        ("plain", "/p/:id.html", "id: 7", "p/7.html"),
        ("plain", "/:year/:category/:title/", "date: 2024-03-01\ncategories: [db]", "2024/db/cache/"),
        ("vuepress2", "/:year/:month/:day/", "date: 2024-03-01T07:00:00+08:00", "2024/02/29/"),
        ("vuepress2", "/:year/:month/:day/", "date: 2024-03-01 07:00:00", "2024/03/01/"),
    ],
)
async def test_a_pattern_is_filled_from_the_page(docs, generator, pattern, front, route):
    settings = {"generator": generator, "permalink_pattern": pattern, "base_url": "https://a.example/"}
    item = await docs.item(f"---\n{front}\n---\n正文", "cache.md", **settings)
    assert item.url == f"https://a.example/{route}"


async def test_a_page_that_cannot_fill_the_pattern_has_no_link_and_a_warning(docs):
    item = await docs.item("正文", permalink_pattern="/posts/:abbrlink/", base_url="https://a.example/")
    assert item.url is None
    assert "`permalink_pattern`" in item.warnings[0]


async def test_a_rewrite_may_have_a_group_and_a_template_is_no_page(docs):
    settings = {
        "generator": "vitepress",
        "rewrites": {"old/(.*)": "new/(.*)"},
        "base_url": "https://a.example/",
    }
    items = await docs.items({"old/a/b.md": "甲", "[name].md": "乙"}, **settings)
    assert [item.url for item in items.values()] == ["https://a.example/new/a/b.html"]
