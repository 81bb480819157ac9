"""Every page that a visitor can reach is found, and no sitemap, feed or single page can fail a site."""

import shutil
from urllib.parse import quote

import pytest

from sitehub_core import SourceError
from sitehub_core.model.source import load_items
from sitehub_web.addresses import Scope
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, Server, links, listing, page, post, prose, sitemap, write

pytestmark = pytest.mark.anyio

FEED_LINK = '<link type="application/rss+xml" href="/feed/">'


def index_of(*urls):
    return f"<sitemapindex>{''.join(f'<sitemap><loc>{url}</loc></sitemap>' for url in urls)}</sitemapindex>"


async def titles_of(source):
    items = await load_items(source, list(await versions_of(source)))
    return sorted(item.title for item in items)


@pytest.mark.parametrize(
    "pattern",
    [
        "forum.php?mod=viewthread&tid={number}",
        "doku.php?id=note:{name}",
        "?/{name}",
        "a%2Fb/{name}",
        "c++/{name}",
    ],
)
async def test_a_page_is_fetched_at_its_address_as_written(open_source, server, root, pattern):
    addresses = [pattern.format(number=n, name=quote(subject).lower()) for n, subject in enumerate(SUBJECTS)]
    server.raw_pages = {
        f"/{address}": post(subject) for address, subject in zip(addresses, SUBJECTS, strict=True)
    }
    shutil.rmtree(root)
    write(root, "index.html", links(*addresses))
    source = open_source(base_url=server.url)

    items = await load_items(source, list(await versions_of(source)))

    expected = {subject: server.url + address for subject, address in zip(SUBJECTS, addresses, strict=True)}
    assert {item.title: item.url for item in items} == expected
    assert not [item.id for item in items if "%e" in item.id]


async def test_paths_that_are_percent_encoded_in_gbk_are_separate_pages(open_source, server, root):
    server.raw_pages = {f"/p/{quote(subject, encoding='gbk')}.html": post(subject) for subject in SUBJECTS}
    write(root, "index.html", links(*server.raw_pages))

    assert await titles_of(open_source(base_url=server.url)) == sorted(SUBJECTS)


async def test_paths_that_differ_in_case_are_separate_pages(open_source, server, root):
    server.raw_pages = {"/s/aB3/": post("第一篇"), "/s/Ab3/": post("第二篇")}
    shutil.rmtree(root)
    write(root, "index.html", links(*server.raw_pages))

    assert sorted(await versions_of(open_source(base_url=server.url))) == ["s/Ab3/", "s/aB3/"]


@pytest.mark.parametrize("base_url", ["https://例子.cn/博客/", "https://xn--fsqu00a.cn/%E5%8D%9A%E5%AE%A2/"])
@pytest.mark.parametrize(
    "link", ["//XN--FSQU00A.cn:443/博客/x/../a", "https://例子.cn/%e5%8d%9a%e5%ae%a2\\a", " a\n"]
)
def test_a_link_is_resolved_as_a_browser_resolves_it(base_url, link):
    assert Scope(base_url).resolve(link) == "a"


@pytest.mark.parametrize(
    "home",
    [
        links("lists/all/"),
        '<frameset><frame src="top.html"><frame src="lists/all/"></frameset>',
        page("首页", '<iframe src="lists/all/"></iframe>'),
        page("首页", '<map><area href="lists/all/"></map>'),
        '<meta http-equiv="refresh" content="0;lists/all/">',
        links("lists/all/").replace(
            "</head>", '<noscript><meta http-equiv="refresh" content="0;url=/x"></noscript>'
        ),
    ],
    ids=["link", "frameset", "iframe", "image map", "refresh", "refresh in noscript"],
)
async def test_posts_are_found_through_frames_and_a_base(open_source, server, root, home):
    write(root, "index.html", home)
    write(root, "lists/all/", links(*POSTS).replace("<head>", '<head><base href="/">'))

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_posts_that_the_sitemap_omits_are_found_by_links_and_hidden_ones_are_not(
    open_source, table, root
):
    write(root, "sitemap.xml", sitemap(POSTS[:2]))
    write(root, "index.html", listing("首页", [*POSTS[:2], "archive/"]))
    write(root, "archive/", listing("归档", POSTS[:-1]))

    assert sorted(await versions_of(open_source(**table))) == sorted(POSTS[:-1])


async def test_a_folder_without_a_sitemap_is_read_whole(open_source, root):
    write(root, "index.html", listing("首页", POSTS[:2]))

    assert sorted(await versions_of(open_source(path=root))) == sorted(POSTS)


async def test_links_to_the_host_that_a_site_was_built_for_count(open_source, table, root):
    write(root, "sitemap.xml", sitemap(POSTS[:1]))
    home = links(*(f"https://built.example/blog/{path}" for path in POSTS))
    write(
        root,
        "index.html",
        home.replace("<head>", '<head><link rel="canonical" href="https://built.example/blog/">'),
    )

    assert sorted(await versions_of(open_source(**table))) == sorted(POSTS)


@pytest.mark.parametrize("path", ["/feed/", "/sitemap.xml", "/wp-sitemap.xml"])
@pytest.mark.parametrize(
    "reply",
    [
        (500, {}, ""),
        (403, {}, ""),
        (200, {}, "<urlset><url><loc>"),
        (200, {"Content-Encoding": "gzip"}, "not gzip"),
        (302, {"Location": "https://elsewhere.invalid/"}, ""),
        (429, {"Retry-After": "0"}, ""),
        (200, {}, "<rss><channel><item><title>&#xD83D;&#99999999999;</title></item></channel></rss>"),
        (302, {"Location": "mailto:a@b.invalid"}, ""),
    ],
    ids=["500", "403", "cut off", "bad gzip", "away", "429", "bad character", "to mail"],
)
async def test_a_failing_feed_or_sitemap_fails_nothing(open_source, server, root, path, reply):
    write(root, "index.html", listing("首页", POSTS, FEED_LINK))
    server.answer = {path: reply}.get
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(POSTS)
    assert source.warnings == []


async def test_a_feed_that_fails_stands_as_it_was_last_read(open_source, server, root):
    write(root, "index.html", listing("首页", POSTS[:-1], FEED_LINK))
    entry = f"<item><link>{server.url}{POSTS[-1]}</link></item>"
    write(root, "feed/", f'<rss version="2.0"><channel>{entry}</channel></rss>')
    source = open_source(base_url=server.url)
    before = await versions_of(source)

    server.answer = {"/feed/": (500, {}, "")}.get

    assert await versions_of(source) == before
    assert sorted(before) == sorted(POSTS)


@pytest.mark.parametrize("location", ["mailto:a@b.invalid", "https://{host}/secure/"])
async def test_a_page_with_a_broken_redirect_fails_alone(open_source, server, location):
    location = location.format(host=f"127.0.0.1:{server.server_port}")
    server.answer = {f"/{POSTS[0]}": (302, {"Location": location}, "")}.get
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(POSTS[1:])
    assert source.warnings[0].startswith(f"{POSTS[0]}: it redirects to")


async def test_a_page_of_a_million_digits_is_read(open_source, table, root):
    refresh = f'<meta http-equiv="refresh" content="{"7" * 10**6}">'
    write(root, POSTS[0], post(SUBJECTS[0], "7" * 10**6, refresh))

    assert sorted(await versions_of(open_source(**table))) == sorted(POSTS)


async def test_two_sites_on_one_address_keep_each_others_copies(open_source, table, root, tmp_path):
    write(root, "index.html", links())
    write(root, "sitemap.xml", sitemap(POSTS))
    first = open_source(**table, include=POSTS[:3])
    second = open_source(**table, exclude=POSTS[:3])
    first.copies_dir = second.copies_dir = tmp_path / "copies"

    await versions_of(first)
    await versions_of(second)
    assert len(await first.records(POSTS, for_index=True)) == 3
    await versions_of(first)
    assert len(await second.records(POSTS, for_index=True)) == 3


async def test_the_good_children_of_a_sitemap_index_are_read(open_source, server, root, tmp_path):
    write(root, "index.html", listing("首页", POSTS[:2]))
    write(root, "a.xml", sitemap(POSTS[2:4]))
    server.answer = {"/b.xml": (404, {}, sitemap(POSTS[4:]))}.get
    with Server(tmp_path) as other:
        write(root, "sitemap.xml", index_of("/missing.xml", f"{other.url}away.xml", "/a.xml", "/b.xml"))

        assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)
        assert other.asked == []


async def test_a_sitemap_that_repeats_the_sites_folder_is_understood(open_source, table, root, server):
    write(root, "notes/", links())
    write(root, "notes/sitemap.xml", sitemap([f"notes/{path}" for path in POSTS], host=server.url))
    table["base_url"] += "notes/"
    if "path" in table:
        table["path"] /= "notes"

    assert await titles_of(open_source(**table)) == sorted(SUBJECTS)


@pytest.mark.parametrize(
    ("directives", "is_served"),
    [
        ("bingbot: noindex", True),
        ("googlebot: nofollow, noindex", True),
        ("max-image-preview: none", True),
        ("unavailable_after: 25 Jun 2099 15:00:00 PST", True),
        ("max-snippet:-1, noindex", False),
        ("bingbot: nofollow, hex-site-hub: noindex", False),
        ("NONE", False),
    ],
)
@pytest.mark.parametrize("place", ["header", "meta"])
async def test_only_a_noindex_for_the_hub_keeps_a_page_out(open_source, server, directives, is_served, place):
    headers = {"X-Robots-Tag": directives} if place == "header" else {}
    head = f'<meta name="robots" content="{directives}">' if place == "meta" else ""
    server.answer = {f"/{POSTS[0]}": (200, headers, post(SUBJECTS[0], head=head))}.get

    assert (POSTS[0] in await versions_of(open_source(base_url=server.url))) == is_served


@pytest.mark.parametrize("title_links", [True, False])
async def test_a_password_post_on_the_home_page_locks_only_itself(open_source, server, root, title_links):
    form = '<form class="protected"><p>请输入密码访问</p><input type="password"></form>'
    title = '<a href="/notes/locked/">受保护</a>' if title_links else "受保护"
    write(
        root,
        "index.html",
        listing("首页", POSTS).replace("</body>", f"<article><h2>{title}</h2>{form}</article>"),
    )
    write(root, "notes/locked/", post("受保护", f"</p>{form}<p>"))
    source = open_source(base_url=server.url)

    for _ in range(2):
        assert sorted(await versions_of(source)) == sorted(POSTS)


async def test_a_page_that_always_answers_429_is_named_and_the_rest_are_read(open_source, server):
    server.answer = {f"/{POSTS[0]}": (429, {"Retry-After": "0"}, "")}.get
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(POSTS[1:])
    assert source.warnings == [
        f"{POSTS[0]}: it keeps answering HTTP 429; wait, or raise the site's rate limit"
    ]


@pytest.mark.parametrize("path", [POSTS[0], "sitemap.xml"])
async def test_one_address_that_asks_for_a_long_pause_is_left_alone_and_stops_nothing(
    open_source, server, path
):
    server.answer = {f"/{path}": (503, {"Retry-After": "120"}, "")}.get
    source = open_source(base_url=server.url)

    for _ in range(2):
        assert set(await versions_of(source)) == {*POSTS} - {path}
    assert server.asked.count(f"/{path}") == 1


async def test_a_long_pause_that_two_pages_ask_for_stops_the_crawl(open_source, server, root):
    write(root, "sitemap.xml", sitemap([f"notes/{number}/" for number in range(50)]))
    server.answer = lambda path: (429, {"Retry-After": "120"}, "") if path.startswith("/notes/") else None

    with pytest.raises(SourceError, match="asks to be left alone"):
        await versions_of(open_source(base_url=server.url))
    assert len([path for path in server.asked if path.startswith("/notes/")]) < 10


async def test_numbered_posts_that_only_link_to_each_other_are_found(open_source, server, root):
    shutil.rmtree(root)
    write(root, "index.html", links("p/1/"))
    for number in range(1, 41):
        next_post = f'<a href="/p/{number + 1}/">周报 {number + 1}</a>' if number < 40 else ""
        write(root, f"p/{number}/", post(f"周报 {number}").replace("</body>", f"{next_post}</body>"))

    assert len(await versions_of(open_source(base_url=server.url))) == 40


async def test_many_failing_pages_fail_no_site_and_are_fetched_when_they_work(open_source, server, root):
    broken = [f"broken/{number}/" for number in range(20)]
    write(root, "sitemap.xml", sitemap([*broken, *POSTS]))
    server.answer = lambda path: (500, {}, "") if "broken" in path else None
    source = open_source(base_url=server.url)
    assert sorted(await versions_of(source)) == sorted(POSTS)

    server.answer = lambda path: (200, {}, post(prose(path, 1), prose(path))) if "broken" in path else None
    assert sorted(await versions_of(source)) == sorted([*broken, *POSTS])


async def test_a_failing_home_page_leaves_the_sitemaps_pages(open_source, server, root):
    write(root, "sitemap.xml", sitemap(POSTS))
    server.answer = {"/": (500, {}, "")}.get

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_a_short_site_of_one_page_with_a_script_is_read(open_source, table, root):
    shutil.rmtree(root)
    write(root, "index.html", f"<title>名片</title><h1>名片</h1><p>{prose(1)}</p><script>count()</script>")

    assert list(await versions_of(open_source(**table))) == ["index.html"]


async def test_robots_txt_that_redirects_to_another_host_stops_the_crawl(open_source, server):
    server.answer = {"/robots.txt": (301, {"Location": "https://cdn.example.invalid/robots.txt"}, "")}.get

    with pytest.raises(SourceError, match=r"robots\.txt redirects to https://cdn.*nothing is crawled"):
        await versions_of(open_source(base_url=server.url))
    assert server.asked == ["/robots.txt"]


async def test_a_post_that_loses_its_last_link_is_dropped(open_source, server, root):
    source = open_source(base_url=server.url)
    await versions_of(source)

    write(root, "index.html", listing("首页", POSTS[:-1]))

    assert sorted(await versions_of(source)) == sorted(POSTS[:-1])
    assert await load_items(source, POSTS[-1:]) == []


def write_paged_blog(root, paths, per_page):
    for start in range(0, len(paths), per_page):
        number = start // per_page + 1
        pager = f'<a href="/page/{number + 1}/">下一页</a>' if paths[start + per_page :] else ""
        html = listing("首页", paths[start : start + per_page]).replace("</body>", f"{pager}</body>")
        write(root, "index.html" if number == 1 else f"page/{number}/", html)


@pytest.mark.parametrize("post_count", [6, 80])
async def test_posts_that_a_new_post_pushes_to_the_next_page_stay(open_source, server, root, post_count):
    shutil.rmtree(root)
    paths = [f"p/{number}/" for number in range(post_count + 1)]
    for path in paths:
        write(root, path, post(prose(path, 1), prose(path)))
    write_paged_blog(root, paths[1:], 2)
    source = open_source(base_url=server.url)
    assert sorted(await versions_of(source)) == sorted(paths[1:])

    write_paged_blog(root, paths, 2)

    for _ in range(2):
        assert sorted(await versions_of(source)) == sorted(paths)


@pytest.mark.parametrize("change", [{"selector": ".ink"}, {"exclude": [POSTS[0]]}, {"include": ["notes/**"]}])
async def test_a_change_of_settings_fetches_no_page_again(tmp_path, server, change):
    for settings in ({}, change, {}):
        table = {"kind": "web", "base_url": server.url, "refresh_s": 30, **settings}
        async with open_hub(write_config(tmp_path, {"site": table})) as hub:
            assert sorted(await hub.ids("site")) == sorted({*POSTS} - {*settings.get("exclude", ())})

    assert sorted(path[1:] for path in server.asked if path.startswith("/notes/")) == sorted(POSTS)


@pytest.mark.parametrize(("setting", "target"), [("", "usage"), ("relativePath: true", "guide/usage")])
async def test_docsify_links_lead_where_docsify_takes_them(open_source, server, root, setting, target):
    shutil.rmtree(root)
    write(root, "index.html", f"<script>window.$docsify = {{\n// relativePath: true\n{setting}}}</script>")
    write(root, "README.md", "# 手册\n\n见[安装](guide/install.md)。")
    write(
        root,
        "guide/install.md",
        "# 安装\n\n[用法](usage.md#步骤)、[再看](usage)、[上面](#安装)、![图](img/a.png)",
    )
    for path in ("usage.md", "guide/usage.md"):
        write(root, path, "# 用法\n\n正文。")
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(["README.md", "guide/install.md", f"{target}.md"])
    [item] = await load_items(source, ["guide/install.md"])
    route = f"{server.url}#/"
    assert item.content == (
        f"# 安装\n\n[用法]({route}{target}?id=步骤)、[再看]({route}{target})、[上面]({route}guide/install?id=安装)、"
        f"![图]({server.url}guide/img/a.png)"
    )


async def test_reading_one_page_of_a_folder_lists_no_folder(open_source, root, monkeypatch):
    write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(path=root)
    await versions_of(source)
    monkeypatch.setattr("os.scandir", None)

    assert [item.id for item in await load_items(source, [POSTS[0], "notes/none/"])] == POSTS[:1]
