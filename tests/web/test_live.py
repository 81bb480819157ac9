"""How a live site is asked, and what happens when it fails."""

import gzip
import itertools

import anyio
import pytest

from sitehub_core import SourceError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, Server, listing, page, post, sitemap, write

pytestmark = pytest.mark.anyio

CHALLENGE = "<title>Just a moment…</title><p>Checking your browser.</p><script>solve()</script>"


def config(folder, server, **settings):
    return write_config(folder, {"site": {"kind": "web", "base_url": server.url, **settings}})


def pages_asked(server):
    return [path[1:] for path in server.asked if path.startswith("/notes/")]


async def test_a_refresh_asks_for_no_page_that_is_unchanged(open_source, server, root):
    write(root, "index.html", listing("首页", POSTS[:5]))
    write(root, "sitemap.xml", sitemap(POSTS[:5]))
    source = open_source(base_url=server.url)
    first = await versions_of(source)
    server.asked.clear()
    server.statuses.clear()

    assert await versions_of(source) == first
    assert dict(zip(server.asked, server.statuses, strict=True)) == {
        "/robots.txt": 404,
        "/": 304,
        "/sitemap.xml": 304,
    }

    write(root, "sitemap.xml", sitemap(POSTS))
    assert sorted(await versions_of(source)) == sorted(POSTS)
    assert pages_asked(server) == POSTS[5:]


async def test_a_post_that_only_the_feed_names_is_found_with_its_date(open_source, server, root):
    write(root, "index.html", listing("首页", POSTS, '<link type="application/rss+xml" href="/rss.xml">'))
    write(root, "notes/new/", post("新文章", day=""))
    entry = (
        f"<item><link>{server.url}notes/new/</link><pubDate>Fri, 01 Mar 2024 18:00:00 GMT</pubDate></item>"
    )
    write(root, "rss.xml", f'<rss version="2.0"><channel>{entry}</channel></rss>')

    [item] = await load_items(open_source(base_url=server.url), ["notes/new/"])

    assert str(item.published_at) == "2024-03-02 02:00:00+08:00"


async def test_a_second_start_fetches_no_page_again(tmp_path, server):
    for _ in range(2):
        async with open_hub(config(tmp_path, server, refresh_s=30)) as hub:
            assert await hub.ids("site", SUBJECTS[0]) == POSTS[:1]

    assert sorted(pages_asked(server)) == sorted(POSTS)


@pytest.mark.slow
async def test_an_edit_that_nothing_announces_is_found_in_the_background(tmp_path, server, root):
    async with open_hub(config(tmp_path, server, recheck_s=1)) as hub:
        assert await hub.ids("site", "雪崩") == []
        write(root, POSTS[3], post(SUBJECTS[3], "这一段后来改成了讲雪崩。"))

        reply = await hub.until(lambda reply: reply["results"], keyword="雪崩")

    assert [result["id"] for result in reply["results"]] == [POSTS[3]]


@pytest.mark.parametrize(
    "reply",
    [(200, {}, CHALLENGE), (403, {}, CHALLENGE), (404, {}, ""), (502, {}, "")],
    ids=lambda reply: reply[0],
)
async def test_an_outage_or_a_challenge_gives_a_stale_copy(tmp_path, server, root, reply):
    write(root, "sitemap.xml", sitemap(POSTS))
    async with open_hub(config(tmp_path, server)) as hub:
        assert len(await hub.ids("site")) == len(POSTS)
        server.answer = lambda path: reply

        found = await hub.call("search_content", site="site", keyword=SUBJECTS[0])
        read = await hub.call("get_content", site="site", item_id=POSTS[0])
        assert [result["id"] for result in found["results"]] == [read["id"]]
        assert found["errors"][0]["stale"] and read["errors"][0]["stale"]

        server.answer = lambda path: None
        assert "errors" not in await hub.call("search_content", site="site", keyword=SUBJECTS[0])


async def test_one_failing_page_is_named_and_the_rest_are_read(open_source, server):
    server.answer = lambda path: (500, {}, "") if path == f"/{POSTS[0]}" else None
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(POSTS[1:])
    assert source.warnings == [f"{POSTS[0]}: it answered HTTP 500; check the server"]


async def test_nothing_outside_base_url_is_asked_for(open_source, server, root, tmp_path):
    with Server(tmp_path) as other:
        targets = {"/notes/away/": f"{other.url}x/", "/notes/up/": "/admin/"}
        server.answer = lambda path: (302, {"Location": targets[path]}, "") if path in targets else None
        write(root, "robots.txt", f"Sitemap: {other.url}sitemap.xml")
        write(root, "notes/", listing("笔记", [*POSTS, "notes/away/", "notes/up/", "notes/%2e%2e/admin/"]))
        source = open_source(base_url=f"{server.url}notes/")

        assert sorted(await versions_of(source)) == sorted(f"{subject}/" for subject in SUBJECTS)
        assert await load_items(source, ["../admin/", "unannounced/", other.url]) == []
        assert other.asked == []
    assert {path for path in server.asked if not path.startswith("/notes/")} == {
        "/robots.txt",
        "/sitemap.xml",
    }
    assert not [path for path in server.asked if "admin" in path or "unannounced" in path]


@pytest.mark.slow
@pytest.mark.parametrize(("folder", "branches"), [("calendar", 1), ("calendar", 5), ("when", 1)])
async def test_a_calendar_of_endless_links_ends(open_source, server, root, folder, branches):
    numbers = itertools.count()

    def calendar(path):
        links = "".join(f'<a href="/{folder}/x{next(numbers)}/">下个月</a>' for _ in range(branches))
        return (200, {}, page("日历", f"<p>{path} 没有安排。</p>{links}")) if folder in path else None

    server.answer = calendar
    write(root, "index.html", listing("首页", [*POSTS, f"{folder}/x/"]))
    source = open_source(base_url=server.url)

    assert set(await versions_of(source)) >= set(POSTS)
    assert "some links were not followed" in source.warnings[0]
    asked = len(server.asked)
    await versions_of(source)
    assert asked < 200
    assert not [path for path in server.asked[asked:] if folder in path]


async def test_a_page_that_inflates_past_the_limit_is_refused(open_source, server):
    bomb = (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * (21 << 20), 1))
    server.answer = lambda path: bomb if path == f"/{POSTS[0]}" else None
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted(POSTS[1:])
    assert source.warnings == [f"{POSTS[0]}: it is over 20 MB; split it"]


@pytest.mark.slow
async def test_crawl_delay_spaces_the_requests(open_source, server, root):
    write(root, "robots.txt", "User-agent: *\nCrawl-delay: 0.2")

    await versions_of(open_source(base_url=server.url))

    assert server.times[-1] - server.times[1] >= 0.19 * (len(server.times) - 3)


async def test_retry_after_stops_every_request_until_it_is_over(open_source, server):
    source = open_source(base_url=server.url)
    await versions_of(source)
    server.answer = lambda path: (429, {"Retry-After": "600"}, "")
    server.asked.clear()

    for _ in range(2):
        with anyio.fail_after(60), pytest.raises(SourceError, match="asks to be left alone"):
            await versions_of(source)

    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("キャッシュの有効期限をまず確かめてから、追い出しの順序を考えます。", "shift_jis", "Shift_JIS"),
        ("先看过期时间，再看淘汰顺序，最后才考虑容量。", "gbk", "iso-8859-1"),
        ("先看过期时间，再看淘汰顺序，最后才考虑容量。", "utf-8", '"no-such-charset"'),
    ],
)
async def test_a_declared_charset_is_used_unless_it_is_wrong(open_source, server, text, encoding, declared):
    html = (
        post(SUBJECTS[0], text).encode(encoding, "xmlcharrefreplace").replace(b'<meta charset="utf-8">', b"")
    )
    reply = 200, {"Content-Type": f"text/html; charset={declared}"}, html
    server.answer = lambda path: reply if path == f"/{POSTS[0]}" else None

    [item] = await load_items(open_source(base_url=server.url), POSTS[:1])

    assert item.content.startswith(text)


async def test_rechecks_go_on_after_a_crawl_is_cancelled(open_source, server):
    source = open_source(base_url=server.url, recheck_s=1)
    await versions_of(source)
    with anyio.CancelScope() as scope:
        token = anyio.lowlevel.current_token()
        server.answer = lambda path: anyio.from_thread.run_sync(scope.cancel, token=token)
        await versions_of(source)
    assert scope.cancelled_caught
    server.answer = lambda path: None
    server.asked.clear()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(source.run)
        with anyio.fail_after(30):
            while not pages_asked(server):
                await anyio.sleep(0.05)
        tasks.cancel_scope.cancel()
