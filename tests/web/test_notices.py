"""A notice is no article: "not found" means gone, and maintenance is an outage."""

import itertools

import pytest

from sitehub_core import RefusedError, SourceError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, listing, page, post, prose, sitemap, write

pytestmark = pytest.mark.anyio

MAINTENANCE = (200, {}, post("Maintenance", "We will be back in a few minutes."))


def themed(title, text):
    return lambda path: (200, {}, post(title, text.format(path=path)))


SOFT_404S = {
    "in the theme": themed("哎呀", "这里什么也没有。"),
    "repeating the address": themed("哎呀", "{path} 这里什么也没有。"),
    "by a redirect": lambda path: (
        themed("哎呀", "空空如也。")(path) if path == "/x.html" else (302, {"Location": "/x.html"}, "")
    ),
    "below one folder": lambda path: (
        themed("哎呀", "文章不存在。")(path) if path.startswith("/notes/") else None
    ),
    "the home page": lambda path: (200, {}, listing("首页", POSTS)),
}


def answer_missing_pages(server, answer):
    server.answer = lambda path: None if (server.root / path[1:]).exists() else answer(path)


@pytest.mark.parametrize("kind", SOFT_404S)
async def test_a_dead_link_that_answers_200_is_no_item(open_source, server, root, kind):
    write(root, "index.html", listing("首页", [*POSTS, "notes/dead/"]))
    answer_missing_pages(server, SOFT_404S[kind])

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


@pytest.mark.parametrize("kind", SOFT_404S)
async def test_a_deleted_post_that_answers_200_is_gone(open_source, server, root, kind):
    source = open_source(base_url=server.url)
    await versions_of(source)

    server.answer = lambda path: SOFT_404S[kind](path) if path[1:] not in ("", *POSTS[1:]) else None

    assert await load_items(source, POSTS[:1]) == []
    assert sorted(await versions_of(source)) == sorted(POSTS[1:])


async def test_a_refusal_that_many_pages_share_is_no_item(open_source, server, root):
    refusal = post("提示信息", "抱歉，本帖要求阅读权限高于 10 才能浏览。", day="")
    server.raw_pages = {f"/read.php?id={number}": refusal for number in range(3)}
    write(root, "index.html", listing("首页", [*POSTS, *(address[1:] for address in server.raw_pages)]))

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_an_article_about_a_notice_is_an_item(open_source, server, root):
    titles = ["404 页面不存在怎么办", "服务器维护记录"]
    for title, path in zip(titles, POSTS, strict=False):
        write(root, path, post(title, prose(title)))
    answer_missing_pages(server, SOFT_404S["in the theme"])

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_a_post_that_is_rewritten_under_a_new_title_is_an_edit(open_source, server, root):
    source = open_source(base_url=server.url)
    await versions_of(source)

    write(root, POSTS[0], post("服务器维护记录", prose(1)))

    assert [item.title for item in await load_items(source, POSTS[:1])] == ["服务器维护记录"]


@pytest.mark.parametrize("spared", [(), ("/", "/robots.txt")], ids=["everywhere", "but a cached home page"])
async def test_maintenance_gives_the_last_copies_and_leaves_no_trace(tmp_path, server, spared):
    config = write_config(tmp_path, {"site": {"kind": "web", "base_url": server.url}})
    async with open_hub(config) as hub:
        assert len(await hub.ids("site")) == len(POSTS)
        server.answer = lambda path: None if path in spared else MAINTENANCE

        for subject, path in zip(SUBJECTS, POSTS, strict=True):
            read = await hub.call("get_content", site="site", item_id=path)
            assert read["title"] == subject and read["errors"][0]["stale"]

        server.answer = lambda path: None
        found = await hub.call("search_content", site="site")
        assert sorted(result["title"] for result in found["results"]) == sorted(SUBJECTS)


@pytest.mark.parametrize("requests_before", [0, 9, 14, 30])
@pytest.mark.parametrize("is_everywhere", [True, False], ids=["everywhere", "on real pages only"])
async def test_maintenance_during_the_first_crawl_loses_no_post(
    open_source, server, root, requests_before, is_everywhere
):
    paths = [f"p/{number}/" for number in range(40)]
    for path in paths:
        write(root, path, post(prose(path, 1), prose(path)))
    write(root, "sitemap.xml", sitemap(paths))
    counter = itertools.count()

    def answer(path):
        is_affected = is_everywhere or (root / path[1:]).is_dir()
        return MAINTENANCE if next(counter) >= requests_before and is_affected else None

    server.answer = answer
    source = open_source(base_url=server.url)
    with pytest.raises(SourceError) as raised:
        await versions_of(source)
    assert not isinstance(raised.value, RefusedError)

    server.answer = lambda path: None
    items = await load_items(source, list(await versions_of(source)))
    assert sorted(item.title for item in items) == sorted([*SUBJECTS, *(prose(path, 1) for path in paths)])


async def test_a_notice_that_is_over_before_it_can_be_confirmed_is_not_stored(open_source, server):
    source = open_source(base_url=server.url)
    await versions_of(source)
    server.answer = lambda path, replies={f"/{POSTS[0]}": MAINTENANCE}: replies.pop(path, None)

    with pytest.raises(SourceError, match="notice"):
        await load_items(source, POSTS[:1])

    [item] = await source.records(POSTS[:1], for_index=True)
    assert item.convert().title == SUBJECTS[0]


@pytest.mark.parametrize(
    "text", ["Just a moment please", "系统升级中，请稍后访问", "出了点岔子，站长正在赶来"]
)
async def test_posts_that_showed_a_notice_in_the_first_crawl_are_fetched_again(open_source, server, text):
    notice = (200, {}, page("山间小站", f'<div class="ink"><p>{text}</p></div>'))
    server.answer = lambda path: notice if path[1:] in POSTS[2:] else None
    source = open_source(base_url=server.url)
    assert sorted(await versions_of(source)) == sorted(POSTS[:2])

    server.answer = lambda path: None

    assert sorted(await versions_of(source)) == sorted(POSTS)


@pytest.mark.parametrize(
    "text", ["We will be right back.", "服务器繁忙，请稍后再试", "Error establishing a database connection"]
)
async def test_an_outage_that_only_a_themed_pages_text_announces_is_no_refusal(open_source, server, text):
    source = open_source(base_url=server.url)
    await versions_of(source)
    server.answer = lambda path: (200, {}, page("抱歉", f"<p>{text}</p>"))

    with pytest.raises(SourceError, match="shows a notice") as raised:
        await versions_of(source)

    assert not isinstance(raised.value, RefusedError)


async def test_dead_links_that_are_fetched_together_are_all_known_as_gone(open_source, server, root):
    dead = [f"notes/dead-{number}/" for number in range(8)]
    write(root, "index.html", listing("首页", [*POSTS, *dead]))
    notice = themed("哎呀", "空空如也。")
    answer_missing_pages(server, lambda path: notice(path) if path.startswith("/notes/") else None)

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_a_site_whose_name_reads_like_an_outage_is_healthy(open_source, server, root):
    write(root, "index.html", listing("首页", [*POSTS, "?from=feed"]))
    for file in root.rglob("*.html"):
        file.write_text(file.read_text("utf-8").replace("山间小站", "服务器维护笔记"), "utf-8")
    source = open_source(base_url=server.url)

    for _ in range(2):
        assert sorted(await versions_of(source)) == sorted(POSTS)
    assert source.warnings == []
