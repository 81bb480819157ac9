import json
import time
from datetime import UTC, datetime

import anyio
import pytest

from sitehub_blog import BlogSource
from sitehub_core import Item
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.source import load_items
from tests.sql.sites import MYSQLS, SECRET, assert_serves_only, found, insert, load_all, on, schema
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio
WHEN = datetime(2024, 3, 5, 16, 30, tzinfo=UTC)


@on(*MYSQLS)
async def test_wordpress_serves_only_what_a_visitor_sees(database, connect):
    database.script(schema("wordpress").replace("wp_", "site_"))
    body = (
        "<!-- wp:paragraph -->\n<p>先看<code>[gallery]</code></p>\n<!-- /wp:paragraph -->\n\n"
        '[caption id="a"]图注[/caption]\r\n\r\n[gallery ids="1"][reply]回复可见[/reply]结尾'
    )
    post = {"post_title": "R&amp;D", "post_excerpt": "<b>摘</b>要", "post_content": body}
    statuses = ["draft", "pending", "private", "future", "trash", "auto-draft", "inherit"]
    private = [
        *({"post_status": status} for status in statuses),
        *({"post_type": kind} for kind in ["revision", "attachment", "nav_menu_item", "wp_block"]),
        *({"post_password": password} for password in ["pw", " "]),
        {"post_date_gmt": "2099-01-01 00:00:00"},
    ]
    secret = dict.fromkeys(post, SECRET)
    insert(
        database,
        "site_posts",
        {"ID": 1, **post, "post_date_gmt": "2024-03-05 16:30:00", "post_modified_gmt": "2024-01-01 00:00:00"},
        {"ID": 2, **dict.fromkeys(post, ""), "post_type": "page"},
        *({"ID": number, **secret, **row} for number, row in enumerate(private, start=3)),
    )
    database.script(f"""
        INSERT INTO site_terms (term_id, name) VALUES (1, 'a, b &amp; c'), (2, '后端'), (3, '{SECRET}');
        INSERT INTO site_term_taxonomy VALUES (11, 1, 'post_tag'), (12, 2, 'category'), (13, 3, 'post_tag');
        INSERT INTO site_term_relationships VALUES (1, 11), (1, 12), (3, 13);
        INSERT INTO site_options VALUES ('home', 'https://a.example/blog')""")
    source = connect(BlogSource, database, preset="wordpress", table_prefix="site_")
    await assert_serves_only(source, ["1", "2"], range(30))
    content, url = f"先看`[gallery]`\n\n图注\n\n{PLACEHOLDER}结尾", "https://a.example/blog/?p=1"
    assert await load_all(source) == [
        Item("1", "R&D", content, "摘要", url, WHEN, ("a, b & c",), ("后端",), published_at=WHEN),
        Item("2", "", url="https://a.example/blog/?page_id=2"),
    ]
    assert (
        await found(source, "r&d") == await found(source, tag="a, b & c") == await found(source, since=WHEN)
    )
    assert await found(source, tag="后端") == ["1"]

    # The site's address is in every link, so changing it changes every bucket and every item.
    checksums_before = await source.checksums()
    versions_before = await versions_of(source)
    database.script("UPDATE site_options SET option_value = 'https://b.example'")
    checksums_after = await source.checksums()
    versions_after = await versions_of(source)
    assert checksums_after.keys() == checksums_before.keys()
    assert all(checksums_after[bucket] != checksums_before[bucket] for bucket in checksums_before)
    assert all(versions_after[item_id] != versions_before[item_id] for item_id in ("1", "2"))


@on(*MYSQLS)
async def test_wordpress_hides_hidden_blocks_and_fills_in_public_patterns(database, connect):
    database.script(schema("wordpress"))

    def block(name, inside, settings=""):
        return f"<!-- wp:{name} {settings}-->{inside}<!-- /wp:{name} -->"

    hidden, secret = '{"metadata":{"blockVisibility":false}} ', f"<p>{SECRET}</p>"
    body = [
        block("paragraph", secret, hidden),
        block("group", block("group", secret) + block("paragraph", secret), hidden),
        block("paragraph", "<p>甲</p>"),
        *(f'<!-- wp:block {{"ref":{ref}}} /-->' for ref in (2, 3)),
    ]
    pattern = {"post_title": "", "post_excerpt": "", "post_type": "wp_block"}
    insert(
        database,
        "wp_posts",
        {**pattern, "ID": 1, "post_content": "".join(body), "post_type": "post"},
        {
            **pattern,
            "ID": 2,
            "post_content": '<p>乙</p><!-- wp:block {"ref":4} /--><!-- wp:block {"ref":2} /-->',
        },
        {**pattern, "ID": 3, "post_content": secret, "post_status": "draft"},
        {**pattern, "ID": 4, "post_content": "<p>丙</p>" + block("paragraph", secret, hidden)},
    )
    source = connect(BlogSource, database, preset="wordpress")
    assert [item.content for item in await load_all(source)] == ["甲\n\n乙\n\n丙"]
    checksums_before = await source.checksums()
    versions_before = await versions_of(source)
    database.script("UPDATE wp_posts SET post_status = 'trash' WHERE ID = 4")
    assert await source.checksums() != checksums_before
    assert await versions_of(source) != versions_before


@pytest.fixture
def typecho(database):
    database.script(schema("typecho"))
    created = int(WHEN.timestamp())
    markdown = "<!--markdown-->## 甲\r\n<!--more-->\r\n<b>乙</b>{hide}回复可见{/hide}"
    insert(
        database,
        "typecho_contents",
        {"cid": 1, "title": "&quot;池&quot;", "slug": "连接池", "text": markdown, "created": created},
        {"cid": 2, "slug": "about", "text": "<p>丙</p>", "type": "page", "password": ""},
    )
    insert(
        database,
        "typecho_metas",
        {"mid": 1, "name": "MySQL", "slug": "mysql", "type": "tag"},
        {"mid": 2, "name": "杂谈", "slug": "misc", "type": "category", "order": 2},
        {"mid": 3, "name": "后端", "slug": "backend", "type": "category", "order": 1},
    )
    database.script("INSERT INTO typecho_relationships VALUES (1, 1), (1, 2), (1, 3)")
    return database


async def test_typecho_serves_only_what_a_visitor_sees(typecho, connect):
    private = [
        *({"status": status} for status in ["hidden", "private", "waiting"]),
        *({"type": kind} for kind in ["post_draft", "page_draft", "revision", "attachment"]),
        {"password": "pw"},
        {"created": int(time.time()) + 3600},
    ]
    rows = ({"cid": cid, "title": SECRET, "text": SECRET, **row} for cid, row in enumerate(private, start=3))
    insert(typecho, "typecho_contents", *rows)
    source = connect(BlogSource, typecho, preset="typecho", base_url="https://a.example")
    await assert_serves_only(source, ["1", "2"], range(20))
    url = "https://a.example/archives/1/"
    content = f"## 甲\n\n<b>乙</b>{PLACEHOLDER}"
    assert await load_all(source) == [
        Item(
            "1",
            '"池"',
            content,
            "",
            url,
            WHEN,
            ("MySQL",),
            ("后端", "杂谈"),
            published_at=WHEN,
        ),
        Item("2", "", "丙", url="https://a.example/about.html"),
    ]


async def test_typecho_is_served_without_the_columns_that_only_routes_use(typecho, connect):
    typecho.script("DROP TABLE typecho_metas; CREATE TABLE typecho_metas (mid INT, name TEXT, type TEXT)")
    insert(typecho, "typecho_metas", {"mid": 1, "name": "MySQL", "type": "tag"})
    [item] = await load_items(connect(BlogSource, typecho, preset="typecho"), ["1"])
    assert (item.url, item.tags) == ("/archives/1/", ("MySQL",))


@pytest.mark.slow
async def test_a_scheduled_post_appears_when_its_time_comes(typecho, connect):
    source = connect(BlogSource, typecho, preset="typecho", refresh_s=600)
    before = await source.checksums()
    insert(typecho, "typecho_contents", {"cid": 3, "created": int(time.time())})
    with anyio.fail_after(30):
        while await source.checksums() == before:
            await anyio.sleep(0.1)
    assert "3" in await versions_of(source)


@pytest.mark.parametrize("written_as", ["json", "php"])
async def test_typecho_links_follow_the_sites_own_routes(typecho, connect, written_as):
    route = "/[category]/[year:digital:4]/[month:digital:2]/[day:digital:2]/[slug].html"
    table = {
        "json": json.dumps({"post": {"url": route}}, separators=(",", ":")).replace("/", "\\/"),
        "php": f'a:1:{{s:4:"post";a:1:{{s:3:"url";s:{len(route)}:"{route}";}}}}',
    }[written_as]
    options = {"siteUrl": "https://a.example", "rewrite": "0", "timezone": "28800", "routingTable": table}
    insert(typecho, "typecho_options", *({"name": name, "value": value} for name, value in options.items()))
    assert [item.url for item in await load_all(connect(BlogSource, typecho, preset="typecho"))] == [
        "https://a.example/index.php/backend/2024/03/06/%E8%BF%9E%E6%8E%A5%E6%B1%A0.html",
        "https://a.example/index.php/about.html",
    ]


async def test_a_typecho_post_with_no_category_stays_on_its_host(typecho, connect):
    typecho.script("DELETE FROM typecho_relationships")
    table = json.dumps({"post": {"url": "/[category]/[slug].html"}}, separators=(",", ":"))
    options = {"siteUrl": "https://a.example", "rewrite": "1", "routingTable": table}
    insert(typecho, "typecho_options", *({"name": name, "value": value} for name, value in options.items()))
    [item] = await load_items(connect(BlogSource, typecho, preset="typecho"), ["1"])
    assert item.url == "https://a.example/%E8%BF%9E%E6%8E%A5%E6%B1%A0.html"
