"""What a site builds and does not show: unlisted posts, hidden elements and comments."""

import json
import shutil

import pytest

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, listing, post, prose, sitemap, write

pytestmark = pytest.mark.anyio

LISTED, UNLISTED = POSTS[:-1], POSTS[-1]
SECRET = "不该看到的话"
INDEX = "<sitemapindex><sitemap><loc>/posts.xml</loc></sitemap></sitemapindex>"


async def test_the_last_sitemap_stands_while_it_is_missing_and_new_posts_are_found(open_source, table, root):
    write(root, "index.html", listing("首页", LISTED[:2]))
    write(root, "sitemap.xml", sitemap(LISTED))
    source = open_source(**table)
    await versions_of(source)

    (root / "sitemap.xml").unlink()
    write(root, "notes/new/", post("新文章"))
    write(root, "notes/new-and-hidden/", post("新草稿"))
    write(root, "index.html", listing("首页", ["notes/new/", *LISTED[:2]]))
    assert sorted(await versions_of(source)) == sorted([*LISTED, "notes/new/"])
    assert await load_items(source, [UNLISTED]) == []
    assert "the sitemap is missing" in source.warnings[0]

    write(root, "sitemap.xml", sitemap(POSTS))
    assert sorted(await versions_of(source)) == sorted([*POSTS, "notes/new/"])
    assert source.warnings == []


@pytest.mark.parametrize("name", ["sitemap.xml", "posts.xml"])
@pytest.mark.parametrize(
    "damaged", [None, "", "<?xml vers", sitemap(LISTED)[:200], sitemap([])], ids=lambda text: f"{text!s:.9}"
)
async def test_a_damaged_sitemap_lets_no_unlisted_post_in(open_source, table, root, name, damaged):
    write(root, "index.html", listing("首页", LISTED[:2]))
    write(root, "sitemap.xml", INDEX)
    write(root, "posts.xml", sitemap(LISTED))
    source = open_source(**table)
    await versions_of(source)

    (root / name).unlink()
    if damaged is not None:
        write(root, name, damaged)

    assert sorted(await versions_of(source)) == sorted(LISTED)
    assert await source.records([UNLISTED], for_index=True) == []


@pytest.mark.parametrize("damaged", ["", sitemap(LISTED)[:200]], ids=["empty", "cut off"])
async def test_a_sitemap_that_was_never_whole_lets_no_unlisted_post_in(open_source, table, root, damaged):
    write(root, "index.html", listing("首页", LISTED))
    write(root, "sitemap.xml", damaged)

    assert sorted(await versions_of(open_source(**table))) == sorted(LISTED)


async def test_a_folder_says_that_its_sitemap_is_damaged(open_source, root):
    write(root, "sitemap.xml", sitemap(LISTED)[:200])
    source = open_source(path=root)

    await versions_of(source)

    assert source.warnings[0].startswith("sitemap.xml: it is not a whole sitemap")


async def test_a_post_is_hidden_when_its_sitemap_becomes_empty(open_source, table, root):
    write(root, "index.html", listing("首页", LISTED))
    write(
        root,
        "sitemap.xml",
        INDEX.replace("</sitemapindex>", "<sitemap><loc>/more.xml</loc></sitemap></sitemapindex>"),
    )
    write(root, "posts.xml", sitemap(LISTED))
    write(root, "more.xml", sitemap([UNLISTED]))
    source = open_source(**table)
    assert UNLISTED in await versions_of(source)

    write(root, "more.xml", sitemap([]))

    assert sorted(await versions_of(source)) == sorted(LISTED)


async def test_a_post_is_hidden_on_a_site_that_comes_late_in_its_hosts_sitemap(open_source, server, root):
    others = [f"shop/{number}/" for number in range(1200)]
    write(root, "notes/", listing("笔记", LISTED))
    write(root, "sitemap.xml", sitemap([*others, *POSTS], host=server.url))
    source = open_source(base_url=f"{server.url}notes/")
    assert len(await versions_of(source)) == len(POSTS)

    write(root, "sitemap.xml", sitemap([*others, *LISTED], host=server.url))

    assert len(await versions_of(source)) == len(LISTED)
    assert source.warnings == []


async def test_a_post_that_leaves_the_sitemap_and_many_sidebars_is_hidden_at_once(open_source, server, root):
    paths = [f"p/{number}/" for number in range(45)]

    def publish(listed, sidebar):
        for path in paths:
            write(root, path, post(prose(path, 1), prose(path)).replace("</body>", f"{sidebar}</body>"))
        write(root, "sitemap.xml", sitemap(listed))

    publish(paths, f'<aside><a href="/{paths[0]}">最新</a></aside>')
    source = open_source(base_url=server.url)
    assert paths[0] in await versions_of(source)

    publish(paths[1:], "")

    assert sorted(await versions_of(source)) == sorted([*POSTS, *paths[1:]])


async def test_a_post_that_leaves_the_sitemap_stays_while_a_list_links_to_it(open_source, table, root):
    write(root, "index.html", listing("首页", POSTS[1:]))
    write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(**table)
    await versions_of(source)

    write(root, "sitemap.xml", sitemap(POSTS[1:]))

    assert sorted(await versions_of(source)) == sorted(POSTS)


@pytest.mark.parametrize("query", ["?from=home", "?page=2"])
async def test_a_query_does_not_get_a_page_past_exclude(open_source, server, root, query):
    write(root, "secret.html", post("私密", SECRET))
    write(root, "index.html", listing("首页", [*POSTS, f"secret.html{query}"]))

    assert sorted(await versions_of(open_source(base_url=server.url, exclude=["secret.html"]))) == sorted(
        POSTS
    )
    assert not [path for path in server.asked if "secret" in path]


async def test_a_noindex_header_counts_on_an_unchanged_page(open_source, server):
    source = open_source(base_url=server.url)
    await versions_of(source)

    server.headers = {"X-Robots-Tag": "noindex"}
    assert await load_items(source, POSTS[:1]) == []

    server.headers = {}
    assert len(await load_items(source, POSTS[:1])) == 1


async def test_a_restart_does_not_forget_the_sitemap(table, root, tmp_path):
    write(root, "index.html", listing("首页", LISTED[:2]))
    write(root, "sitemap.xml", sitemap(LISTED))
    config = write_config(tmp_path, {"site": table})
    for _ in range(2):
        async with open_hub(config) as hub:
            assert sorted(await hub.ids("site")) == sorted(LISTED)
            assert "not found" in await hub.error("get_content", site="site", item_id=UNLISTED)
        (root / "sitemap.xml").unlink(missing_ok=True)


@pytest.mark.parametrize("selector", ["", ".ink"])
@pytest.mark.parametrize(
    ("shown", "hidden"),
    [
        ('<div class="ink">', '<div class="ink" hidden>'),
        ('<div class="leaf">', '<div class="leaf" style="DISPLAY: NONE">'),
        ("<body>", '<body style="display:none">'),
    ],
    ids=["container", "around", "body"],
)
async def test_an_article_in_a_hidden_element_is_not_served(open_source, root, shown, hidden, selector):
    write(root, POSTS[0], post(SUBJECTS[0], SECRET * 50).replace(shown, hidden))

    assert sorted(await versions_of(open_source(path=root, selector=selector))) == sorted(POSTS[1:])


@pytest.mark.parametrize(
    "wrapper", ['hidden id="S:1"', 'role="tabpanel" hidden', 'style="visibility:hidden"']
)
async def test_an_article_that_every_visitor_gets_to_see_is_served(open_source, root, wrapper):
    write(root, POSTS[0], post(SUBJECTS[0]).replace('<div class="leaf">', f'<div class="leaf" {wrapper}>'))

    [item] = await load_items(open_source(path=root), POSTS[:1])

    assert "它的代价" in item.content


def rewrite(root, paths, old, new):
    for path in paths:
        file = root / path / "index.html"
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize("element", ["<html", "<body", '<div class="middle"', '<div class="ink"'])
async def test_a_theme_that_hides_every_page_while_it_loads_is_read(open_source, table, root, element):
    write(root, POSTS[0], post(SUBJECTS[0], f"看得到的话。<span hidden>{SECRET}</span>"))
    write(root, POSTS[1], post(SUBJECTS[1], SECRET * 50).replace('class="leaf"', 'class="leaf" hidden'))
    write(root, "demo/", "<title>演示</title><p>这一页没有用站点的主题。</p>")
    write(root, "sitemap.xml", sitemap([*POSTS, "demo/"]))
    before = await load_items(open_source(**table), POSTS)
    rewrite(root, ["", *POSTS], element, f'{element} style="display:none"')

    assert await load_items(open_source(**table), POSTS) == before
    assert [item.id for item in before] == [POSTS[0], *POSTS[2:]]


@pytest.mark.parametrize("element", ["<body", '<div class="ink"'])
async def test_articles_that_are_hidden_on_all_pages_but_one_stay_out(open_source, root, element):
    rewrite(root, POSTS[1:], element, f"{element} hidden")

    items = await load_items(open_source(path=root), POSTS)

    assert [item.id for item in items if "它的代价" in item.content] == POSTS[:1]


@pytest.mark.parametrize(
    "cover", ["<p>{}的开头。</p>", f'<p>{"请先输入口令。" * 9}</p><input type="password">']
)
async def test_text_hidden_behind_a_teaser_or_a_lock_on_every_page_stays_out(open_source, root, cover):
    for subject, path in zip(SUBJECTS, POSTS, strict=True):
        write(root, path, post(subject, (subject + SECRET) * 50))
        rewrite(root, [path], '<div class="ink"', f'{cover.format(subject)}<div class="ink" hidden')

    assert SECRET not in str(await load_items(open_source(path=root), POSTS))


def paid_post(declared):
    text = f'免费的开头。</p><div class="paid"><p>{SECRET}</p></div><p>'
    data = declared if isinstance(declared, str) else json.dumps(declared)
    return post(SUBJECTS[0], text, f'<script type="application/ld+json">{data}</script>')


@pytest.mark.parametrize(
    "declared",
    [
        {"isAccessibleForFree": False, "hasPart": {"isAccessibleForFree": False, "cssSelector": ".paid"}},
        {"@graph": [{"isAccessibleForFree": "False", "hasPart": [{"cssSelector": [".paid"]}]}]},
    ],
)
async def test_a_part_that_is_declared_paid_is_withheld(open_source, table, root, declared):
    write(root, POSTS[0], paid_post(declared))

    [item] = await load_items(open_source(**table), POSTS[:1])

    assert item.content.startswith(f"免费的开头。\n\n{PLACEHOLDER}\n\n## 怎样做")


@pytest.mark.parametrize(
    "declared",
    [
        {"isAccessibleForFree": False},
        '{"isAccessibleForFree": false,}',
        *(
            {"isAccessibleForFree": False, "hasPart": {"cssSelector": selector}}
            for selector in (".ink", ".leaf", "html", ".absent", "[[", "", 7)
        ),
    ],
)
async def test_a_paid_page_with_no_known_free_part_is_locked(open_source, root, declared):
    write(root, POSTS[0], paid_post(declared))
    source = open_source(path=root)

    assert sorted(await versions_of(source)) == sorted(POSTS[1:])
    assert f"1 page locked: {POSTS[0]}" in await source.left_out()


@pytest.mark.parametrize(
    "declared", [{"isAccessibleForFree": True}, {"itemListElement": [{"isAccessibleForFree": False}]}]
)
async def test_a_free_page_is_served_whole(open_source, root, declared):
    write(root, POSTS[0], paid_post(declared))

    [item] = await load_items(open_source(path=root), POSTS[:1])

    assert SECRET in item.content


async def test_no_title_or_label_comes_from_a_hidden_element(open_source, root):
    hidden = (
        f'<h1 hidden>{SECRET}</h1><h1>真标题<span style="display:none">{SECRET}</span></h1>'
        f'<div hidden><a rel="tag" href="/tags/a/">{SECRET}</a><a href="/categories/b/">{SECRET}</a></div>'
    )
    html = post(SUBJECTS[0]).replace("<title>缓存策略 · ", "<title>")
    write(root, POSTS[0], html.replace('<div class="leaf">', f'<div class="leaf">{hidden}'))

    [item] = await load_items(open_source(path=root), POSTS[:1])

    assert (item.title, item.tags, item.categories) == ("真标题", ("缓存策略",), ())


async def test_docsify_keeps_options_and_includes_and_follows_no_hidden_link(open_source, server, root):
    shutil.rmtree(root)
    write(root, "index.html", "<script>window.$docsify = {}</script>")
    include = "[part](part.md ':include')"
    write(
        root,
        "README.md",
        f"---\nsee: '[a](front.md)'\n---\n# 手册 <!-- {{docsify-ignore-all}} -->\n\n"
        f"<!-- {SECRET} [b](comment.md) -->\n\n"
        f"## Set up <!-- {{docsify-ignore}} -->\n\n{include}\n\n<div hidden>\n\n## Use\n\n[c](hidden.md)\n\n</div>\n\n"
        "## 用法 :id=usage\n\n[//]: # ([d](note.md))\n\n## FAQ {docsify-ignore}\n",
    )
    for name in ("part", "front", "comment", "hidden", "note"):
        write(root, f"{name}.md", f"# {name}\n\n正文。")
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == ["README.md", "part.md"]
    [item] = await load_items(source, ["README.md"])
    assert [(section.heading, section.anchor) for section in item.sections] == [
        ("手册", "?id=手册"),
        ("Set up", "?id=set-up"),
        ("用法", "?id=usage"),
        ("FAQ", "?id=faq"),
    ]
    assert f"[part]({server.url}#/part ':include')" in item.content
    assert SECRET not in item.content


async def test_a_link_in_a_comment_of_a_page_is_not_followed(open_source, server, root):
    write(root, "index.html", listing("首页", LISTED) + f'<!-- <a href="/{UNLISTED}">草稿</a> -->')

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(LISTED)
