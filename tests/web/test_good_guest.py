"""What a crawl of a forum costs, and which links it leaves alone."""

import pytest

from sitehub_core.model.source import convert_records, load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.forum import ACTION_PATH, Forum
from tests.web.made_up import POSTS, post

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("thread_count", "options"),
    [
        (120, {}),
        (120, {"numbered": True}),
        (120, {"permalinks_redirect": False}),
        (120, {"session": "PHPSESSID"}),
        (120, {"session": "visit"}),
        pytest.param(2000, {}, marks=[pytest.mark.slow, pytest.mark.timeout(600)]),
    ],
    ids=str,
)
async def test_a_forum_is_read_whole_at_three_requests_a_page_and_nothing_acts(
    open_source, server, thread_count, options
):
    forum = Forum(thread_count, **options)
    server.answer = forum.answer
    source = open_source(base_url=server.url)

    ids = list(await versions_of(source))
    items = await convert_records(await source.records(ids, for_index=True))

    assert {item.id: item.title for item in items} == {
        f"view.php?t={n}": forum.title(n) for n in forum.post_counts
    }
    for item in items:
        thread = int(item.id.partition("=")[2])
        counts = [item.content.count(forum.text(thread, floor)) for floor in range(forum.post_counts[thread])]
        assert set(counts) == {1}
    assert len(server.asked) <= 3 * forum.page_count
    assert not [path for path in server.asked if ACTION_PATH.match(path)]
    assert source.warnings == []


@pytest.mark.parametrize("options", [{}, {"session": "visit"}], ids=str)
async def test_a_refresh_of_a_quiet_forum_asks_for_the_home_page_and_the_site_files(
    open_source, server, options
):
    server.answer = Forum(60, **options).answer
    source = open_source(base_url=server.url)
    before = await versions_of(source)
    server.asked.clear()

    assert await versions_of(source) == before
    assert server.asked == ["/robots.txt", "/", "/sitemap.xml"]


async def test_a_new_thread_and_a_new_reply_are_found_by_the_next_refresh(open_source, server):
    forum = Forum(200)
    server.answer = forum.answer
    source = open_source(base_url=server.url)
    before = await versions_of(source)
    server.asked.clear()

    forum.post_counts |= {201: 1, 205: 1, 199: 3}
    after = await versions_of(source)

    assert after.keys() == before.keys() | {"view.php?t=201", "view.php?t=205"}
    assert after["view.php?t=199"] != before["view.php?t=199"]
    assert len(server.asked) < 60


async def test_a_read_gives_the_replies_on_a_threads_last_page_as_they_are_now(open_source, server):
    forum = Forum(20)
    server.answer = forum.answer
    source = open_source(base_url=server.url)
    await versions_of(source)

    for post_count in (10, 4):
        forum.post_counts[10] = post_count
        [item] = await load_items(source, ["view.php?t=10"])
        assert [floor for floor in range(10) if forum.text(10, floor) in item.content] == list(
            range(post_count)
        )


@pytest.mark.parametrize(
    "address", ["view.php?t=10&extra=page%3D1", "view.php?t=10&page=2#p4", "view.php?t=10&back=1"]
)
async def test_any_address_of_a_thread_that_the_crawl_met_reads_the_thread(tmp_path, server, address):
    forum = Forum(0)
    forum.post_counts = dict.fromkeys((10, 11, 12, 13), 7)
    server.answer = forum.answer

    async with open_hub(write_config(tmp_path, {"site": {"kind": "web", "base_url": server.url}})) as hub:
        read = await hub.call("get_content", site="site", item_id=server.url + address)

    assert (read["id"], read["title"]) == ("view.php?t=10", forum.title(10))


ACTION = "/post.php?action=delete&id=3"


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        (f"/{POSTS[0]}", (200, {}, f'<meta http-equiv="refresh" content="0; url={ACTION}">')),
        (f"/{POSTS[0]}", (200, {}, post("标题", head=f'<link rel="canonical" href="{ACTION}">'))),
        (f"/{POSTS[0]}", (302, {"Location": ACTION}, "")),
        ("/sitemap.xml", (302, {"Location": ACTION}, "")),
        (
            f"/{POSTS[0]}",
            (200, {"X-Robots-Tag": "nofollow"}, post("标题", '<a href="/post.php?id=3">看</a>')),
        ),
        (
            f"/{POSTS[0]}",
            (200, {}, post("标题", '<a href="/post.php?id=3">看</a>', "<meta name=robots content=none>")),
        ),
    ],
    ids=["refresh", "canonical", "redirect", "sitemap's redirect", "nofollow header", "nofollow meta"],
)
async def test_no_other_route_leads_to_an_action(open_source, server, path, reply):
    server.answer = {path: reply}.get

    assert set(await versions_of(open_source(base_url=server.url))) >= set(POSTS[1:])
    assert not [asked for asked in server.asked if "post.php" in asked]
