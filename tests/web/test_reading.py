"""What is read from a site, the same from its folder and from its address."""

import gzip
import shutil
from datetime import date
from urllib.parse import quote

import pytest

from sitehub_core import Item, Section, SourceError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, listing, page, post, sitemap, write

pytestmark = pytest.mark.anyio


async def test_an_unknown_theme_gives_its_articles_whole_and_nothing_else(open_source, table, server):
    source = open_source(**table)

    assert sorted(await versions_of(source)) == sorted(POSTS)
    opening = "关于缓存策略，先要弄清楚它解决什么问题，再看它的代价。\n\n"
    rest = (
        f"## 怎样做缓存策略\n\n```sh\nrun 缓存策略\n  --twice\n```\n\n缓存策略的结论见[首页]({server.url})。"
    )
    assert await load_items(source, POSTS[:1]) == [
        Item(
            id=POSTS[0],
            title="缓存策略",
            content=opening + rest,
            url=server.url + quote(POSTS[0]),
            updated_at=date(2024, 3, 1),
            published_at=date(2024, 3, 1),
            tags=("缓存策略",),
            sections=(Section(len(opening), "怎样做缓存策略", 2, "how-4"),),
        )
    ]


async def test_declared_dates_are_given_in_the_sites_zone(open_source, table, root):
    times = {"published": "2024-03-01T18:00:00Z", "modified": "2025-01-05T01:00:00Z"}
    head = "".join(f'<meta property="article:{name}_time" content="{at}">' for name, at in times.items())
    write(root, POSTS[0], post(SUBJECTS[0], head=head, day="2024-03-02"))

    [item] = await load_items(open_source(**table), POSTS[:1])

    assert [str(item.published_at), str(item.updated_at)] == [
        "2024-03-02 02:00:00+08:00",
        "2025-01-05 09:00:00+08:00",
    ]


async def test_what_a_visitor_is_not_meant_to_find_stays_out_and_is_named(open_source, table, root):
    write(root, POSTS[0], post(SUBJECTS[0], '<div id="hexo-blog-encrypt">密文</div>'))
    write(root, POSTS[1], post(SUBJECTS[1], head='<meta name="robots" content="NOINDEX, follow">'))
    write(root, "robots.txt", f"User-agent: *\nDisallow: /{POSTS[2]}")
    write(root, "old.html", f'<meta http-equiv="refresh" content="0; url=/{POSTS[4]}">')
    write(root, "index.html", listing("首页", [*POSTS[:3], *POSTS[4:]]))
    write(root, "sitemap.xml", sitemap(["", "tags/运维/", "old", *POSTS[:3], *POSTS[4:]]))
    source = open_source(**table)

    assert sorted(await versions_of(source)) == sorted(POSTS[4:])
    assert await load_items(source, [*POSTS[:4], "old.html"]) == []
    unlinked = [f"1 page that no sitemap, feed or link leads to: {POSTS[3]}"] if "path" in table else []
    assert await source.left_out() == [
        f"1 page locked: {POSTS[0]}",
        f"1 page marked noindex: {POSTS[1]}",
        f"1 page forbidden by robots.txt: {POSTS[2]}",
        *unlinked,
        "2 pages listing other pages: index.html, tags/运维/",
    ]
    assert source.warnings == []


async def test_a_sitemap_index_leads_to_gzipped_sitemaps(open_source, table, root):
    write(root, "index.html", listing("首页", POSTS[:2]))
    write(root, "robots.txt", "Sitemap: https://old.example/maps/all.xml")
    child = "<sitemap><loc>https://old.example/maps/1.xml.gz</loc></sitemap>"
    write(root, "maps/all.xml", f"\n<sitemapindex>{child}</sitemapindex>")
    write(root, "maps/1.xml.gz", gzip.compress(sitemap([path.rstrip("/") for path in POSTS[:4]]).encode()))
    source = open_source(**table)

    assert sorted(await versions_of(source)) == sorted(POSTS[:4])


async def test_a_page_that_the_sitemap_and_the_lists_drop_cannot_be_read(open_source, table, root):
    write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(**table)
    assert POSTS[0] in await versions_of(source)

    write(root, "sitemap.xml", sitemap(POSTS[1:]))
    write(root, "index.html", listing("首页", POSTS[1:]))
    write(root, "tags/运维/", listing("运维", POSTS[1:2]))

    assert await load_items(source, POSTS[:1]) == []


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
async def test_a_page_in_another_encoding_reads_the_same(open_source, table, root, encoding):
    before = await load_items(open_source(**table), POSTS[:1])
    write(root, POSTS[0], post(SUBJECTS[0]).replace("utf-8", encoding).replace("\n", "\r\n").encode(encoding))

    assert await load_items(open_source(**table), POSTS[:1]) == before != []


async def test_include_exclude_and_selector_narrow_it(open_source, table):
    source = open_source(**table, include=["notes/**"], exclude=[f"{POSTS[1]}**"], selector=".ink pre")

    assert sorted(await versions_of(source)) == sorted({*POSTS} - {POSTS[1]})
    assert "代价" not in (await load_items(source, POSTS[:1]))[0].content
    with pytest.raises(SourceError, match="no page has the element that `selector` names"):
        await versions_of(open_source(**table, selector=".absent"))


async def test_a_list_that_shows_one_whole_post_is_no_article(open_source, table, root):
    teaser = post(SUBJECTS[0]).replace(
        ">缓存策略</h2><span", f'><a href="/{POSTS[0]}">缓存策略</a></h2><span'
    )
    write(root, "page/2/", teaser)
    write(root, "git/tag/", post("打标签", "标签是指向某次提交的名字。" * 20))
    write(root, "index.html", listing("首页", [*POSTS, "page/2/", "git/tag/"]))

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, "git/tag/"])


async def test_docsify_is_read_from_its_markdown(table, root, tmp_path, server):
    shutil.rmtree(root)
    write(root, "index.html", '<div id="app"></div><script>window.$docsify = {loadSidebar: true}</script>')
    write(root, "README.md", "# 手册\n\n从这里开始。")
    write(root, "_sidebar.md", "- [安装](guide/install)\n- [草稿](draft.md)")
    write(root, "guide/install.md", "# 安装\n\n先下载。\n\n## 1. 用 Docker\n\n拉取镜像即可。")
    write(root, "draft.md", "---\ndraft: true\n---\n# 草稿")

    async with open_hub(write_config(tmp_path, {"site": table})) as hub:
        assert sorted(await hub.ids("site")) == ["README.md", "guide/install.md"]
        [hit] = (await hub.call("search_content", site="site", keyword="镜像"))["results"]

    assert hit["url"] == f"{server.url}#/guide/install?id={quote('_1-用-docker')}"


async def test_a_site_that_needs_a_browser_says_so(open_source, table, root):
    shutil.rmtree(root)
    write(root, "index.html", '<div id="root"></div><script src="/app.js"></script>')

    with pytest.raises(SourceError, match="need a browser"):
        await versions_of(open_source(**table))


async def test_a_page_that_is_gone_cannot_be_read_and_leaves_the_search(table, root, tmp_path):
    async with open_hub(write_config(tmp_path, {"blog": table})) as hub:
        overview = await hub.call("search_content", site="blog")
        assert overview["sites"]["blog"]["name"] == "技术博客"
        assert {result["type"] for result in overview["results"]} == {"page"}

        shutil.rmtree(root / POSTS[0])

        assert "not found" in await hub.error("get_content", site="blog", item_id=POSTS[0])
        assert await hub.ids("blog", SUBJECTS[0]) == []


async def test_one_page_that_is_not_text_is_named_and_the_rest_are_read(open_source, table, root):
    write(root, POSTS[0], b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9)
    write(root, POSTS[1], page("深", "<div>" * 40_000 + "很深"))
    source = open_source(**table)

    assert sorted(await versions_of(source)) == sorted(POSTS[2:])
    assert set(source.warnings) == {
        f"{POSTS[0]}: it is not text; save it as UTF-8",
        f"{POSTS[1]}: it has elements nested more than 1,000 deep; close its unclosed tags",
    }


@pytest.mark.parametrize(("shown", "day"), [("2024-03-01", "2024-03-01"), ("2024-03-02", "2024-03-02")])
async def test_the_day_that_a_page_shows_decides_between_utc_and_the_sites_zone(
    open_source, root, shown, day
):
    head = '<meta property="article:published_time" content="2024-03-01T23:00:00Z">'
    write(root, POSTS[0], post("缓存策略", head=head, day=shown))

    [item] = await load_items(open_source(path=root), POSTS[:1])

    assert str(item.published_at)[:10] == day


@pytest.mark.parametrize("address", ["http://example.com：8080/", "http://example.com]/", "http://[example/"])
async def test_a_heading_with_an_invalid_link_does_not_lose_the_page(open_source, table, root, address):
    html = post(SUBJECTS[0]).replace("</body>", f'<h1><a href="{address}">友链</a></h1></body>')
    write(root, POSTS[0], html)

    [item] = await load_items(open_source(**table), POSTS[:1])

    assert item.title == SUBJECTS[0]


@pytest.mark.parametrize("place", ['<template id="B:0"></template>', ""])
async def test_text_that_react_streams_in_a_hidden_element_is_read(open_source, table, root, place):
    streamed = f'{place}<div hidden id="S:0"><p>稍后送来的正文。</p></div><p hidden>藏起来的话。</p>'
    write(root, POSTS[0], post(SUBJECTS[0]).replace("<pre>", f"{streamed}<pre>"))

    [item] = await load_items(open_source(**table), POSTS[:1])

    assert "稍后送来的正文。" in item.content
    assert "藏起来的话。" not in item.content


async def test_a_slash_in_a_pages_query_makes_no_folder(open_source, table):
    source = open_source(**table)

    folders = [source.folder_of(path) for path in ("guide/install/", "wiki/index.php?title=TCP/IP")]

    assert folders == ["guide", "wiki"]
