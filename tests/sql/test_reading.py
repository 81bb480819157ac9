"""Rows become items, on every engine."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from sitehub_blog import BlogSource
from sitehub_core import Item, Link, Section, Skipped, SourceError
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.source import load_items
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from tests.sql.sites import MYSQLS, SERVERS, THREADS, create_posts, engine_of, found, insert, load_all, on
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

MAX_DOCUMENT_BYTES = 20 * 2**20
SHANGHAI = ZoneInfo("Asia/Shanghai")


async def test_a_post_becomes_an_item_and_nulls_cost_nothing(database, connect):
    body = "# 标题\r\n\r\n<ruby>池<rt>pool</rt></ruby> a_b \\ 🚀"
    full = {"title": " 连接池 ", "summary": "摘要", "content": body, "url": "https://a.example/1"}
    create_posts(
        database, {"id": 1, **full, "updated_at": "2024-03-06 00:30:00", "tags": "甲, 乙，甲,"}, {"id": 2}
    )
    when = datetime(2024, 3, 6, 0, 30, tzinfo=SHANGHAI)
    assert await load_all(connect(BlogSource, database)) == [
        Item("1", "连接池", body.replace("\r", ""), "摘要", "https://a.example/1", when, ("甲", "乙")),
        Item("2", ""),
    ]


async def test_only_the_exact_id_finds_a_row(database, connect):
    create_posts(database, {"id": 41}, {"id": 0}, {"id": 10010000000000001})
    source = connect(BlogSource, database)
    near = [
        "41abc",
        " 41",
        "41 ",
        "41\n",
        "041",
        "+41",
        "41.0",
        "4.1e1",
        "４１",
        "-0",
        "",
        "abc",
        "41' OR '1'='1",
    ]
    for item_id in [
        *near,
        "9" * 19,
        "9" * 20,
        "9" * 5000,
        str(2**64 + 41),
        "\0",
        "\ud800",
        "10010000000000000",
    ]:
        assert await load_items(source, [item_id]) == [], item_id
    assert [item.id for item in await load_items(source, ["10010000000000001", *near, "41", "41"])] == [
        "10010000000000001",
        "41",
    ]


async def test_text_ids_are_exact_whatever_the_collation(database, connect):
    options = "CHARSET utf8mb3" if engine_of(database) == "mysql" else ""
    create_posts(database, {"id": "Post-甲"}, {"id": "007"}, id="VARCHAR(30)", options=options)
    source = connect(BlogSource, database)
    assert [item.id for item in await load_items(source, ["post-甲", "Post-甲 ", "7", "🚀", "007"])] == [
        "007"
    ]
    assert [item.id for item in await load_all(source)] == ["007", "Post-甲"]


@on("postgres")
async def test_uuids_arrays_json_and_infinity_are_read(database, connect):
    key = "0b9f1c52-7d0e-4a43-9d6e-3f1f6f0c2a11"
    create_posts(
        database, {"id": key, "tags": "{甲,乙 丙}", "updated_at": "infinity"}, id="UUID", tags="TEXT[]"
    )
    source = connect(BlogSource, database)
    expected = [Item(key, "", tags=("甲", "乙 丙"))]
    assert await load_items(source, ["41", key.upper(), key]) == await load_all(source) == expected
    assert await found(source, tag="乙 丙") == [key]
    database.script("ALTER TABLE posts ALTER tags TYPE jsonb USING to_jsonb(tags)")
    assert await load_all(source) == expected


@on("mysql")
async def test_reading_one_item_reads_one_row(database, connect):
    create_posts(database, *({"id": number} for number in range(300)))
    source = connect(BlogSource, database)
    reads = (
        "SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = %s"
    )
    await load_items(source, ["41"])
    assert database.sql(reads, database.name) == [(1,)]


@pytest.mark.parametrize(
    ("column", "stored"),
    [("BIGINT", 1709656200), ("BIGINT", 1709656200000), ("VARCHAR(40)", "2024-03-06T00:30:00+08:00")],
)
async def test_times_are_read_and_filtered_however_they_are_stored(database, connect, column, stored):
    create_posts(database, {"id": 1, "updated_at": stored}, {"id": 2, "updated_at": 0}, time=column)
    source = connect(BlogSource, database)
    assert [item.updated_at for item in await load_all(source)] == [
        datetime(2024, 3, 5, 16, 30, tzinfo=UTC),
        None,
    ]
    assert await found(source, since=datetime(2024, 3, 6, tzinfo=SHANGHAI)) == ["1"]
    assert await found(source, since=datetime(2024, 3, 6, 1, tzinfo=SHANGHAI)) == []


async def test_round_numbers_in_numeric_columns_keep_their_digits(database, connect):
    create_posts(database, {"id": 10000, "updated_at": 1709640000}, id="NUMERIC(20)", time="NUMERIC(20)")
    source = connect(BlogSource, database)
    assert [(item.id, item.updated_at) for item in await load_all(source)] == [
        ("10000", datetime(2024, 3, 5, 12, tzinfo=UTC))
    ]
    assert await found(source) == ["10000"]


@pytest.mark.parametrize("column", ["BIGINT", "VARCHAR(20)"])
async def test_a_date_in_digits_alone_is_not_taken_for_unix_time(database, connect, column):
    times = [20240305, 20240305200741, 2024]
    create_posts(database, *({"id": n, "updated_at": time} for n, time in enumerate(times)), time=column)
    assert [item.updated_at for item in await load_all(connect(BlogSource, database))] == [
        date(2024, 3, 5),
        datetime(2024, 3, 5, 20, 7, 41, tzinfo=SHANGHAI),
        None,
    ]


@on(*MYSQLS)
@pytest.mark.parametrize("column", ["DATETIME", "TIMESTAMP NULL", "DATE"])
async def test_a_zero_date_costs_only_the_date(database, connect, column):
    times = ["0000-00-00 00:00:00", None, "2024-03-05 12:00:00"]
    create_posts(database, *({"id": n, "updated_at": time} for n, time in enumerate(times)), time=column)
    source = connect(BlogSource, database)
    assert [item.updated_at is None for item in await load_all(source)] == [True, True, False]
    assert await found(source, since=datetime(2024, 1, 1, tzinfo=UTC)) == ["2"]


async def test_each_site_has_its_own_zone(database, connect):
    create_posts(database, {"id": 1, "updated_at": "2024-03-05 17:00:00"})
    utc, shanghai = connect(BlogSource, database, timezone="UTC"), connect(BlogSource, database)
    since = datetime(2024, 3, 6, 0, 30, tzinfo=SHANGHAI)
    assert (await load_all(utc))[0].updated_at == datetime(2024, 3, 5, 17, tzinfo=UTC)
    assert (await found(utc, since=since), await found(shanghai, since=since)) == (["1"], [])


@on(*SERVERS)
async def test_a_column_that_knows_its_zone_ignores_the_sites(database, connect):
    on_mysql = engine_of(database) == "mysql"
    create_posts(database, time="TIMESTAMP NULL" if on_mysql else "TIMESTAMPTZ")
    instant = "FROM_UNIXTIME(1709658000)" if on_mysql else "to_timestamp(1709658000)"
    database.script(f"INSERT INTO posts (id, updated_at) VALUES (1, {instant})")
    source, when = connect(BlogSource, database), datetime(2024, 3, 5, 17, tzinfo=UTC)
    assert (await load_all(source))[0].updated_at == when
    assert (await found(source, since=when), await found(source, since=when.replace(second=1))) == (["1"], [])


@on(*MYSQLS)
@pytest.mark.parametrize(("charset", "title"), [("utf8mb3", "发布"), ("gbk", "发布"), ("latin1", "Café")])
async def test_any_keyword_is_safe_against_an_old_character_set(database, connect, charset, title):
    create_posts(database, {"id": 1, "title": title}, options=f"CHARSET {charset}")
    source = connect(BlogSource, database)
    assert await found(source, "发布🚀") == await found(source, tag="🚀") == []
    assert await found(source, title.lower()) == ["1"]
    assert await load_all(source) == [Item("1", title)]


@on(*MYSQLS)
@pytest.mark.parametrize("charset", ["latin1", "utf8mb4"])
async def test_utf8_stored_through_latin1_is_diagnosed_and_repaired_on_request(database, connect, charset):
    create_posts(database, {"id": 2, "title": "Café"}, options=f"CHARSET {charset}")
    database.script("SET NAMES latin1; INSERT INTO posts (id, title, tags) VALUES (1, '缓存配置', '配置')")
    assert await connect(BlogSource, database).diagnose() == [
        "titles look like UTF-8 that was stored through latin1; set `repair_latin1 = true`"
    ]
    source = connect(BlogSource, database, repair_latin1=True)
    assert await load_all(source) == [Item("1", "缓存配置", tags=("配置",)), Item("2", "Café")]
    assert await found(source, "配置") == await found(source, tag="配置") == ["1"]
    assert await source.diagnose() == []


@pytest.mark.slow
async def test_an_oversized_row_is_skipped_alone(database, connect):
    create_posts(database, {"id": 1}, {"id": 2})
    size = MAX_DOCUMENT_BYTES + 1
    body = f"printf('%.{size}c', 'x')" if engine_of(database) == "sqlite" else f"REPEAT('x', {size})"
    database.script(f"UPDATE posts SET content = {body} WHERE id = 1")
    assert await load_all(connect(BlogSource, database)) == [
        Skipped("1", "it is over 20 MB; split it"),
        Item("2", ""),
    ]


@on("sqlite")
async def test_bytes_that_are_not_text_cost_one_row(database, connect):
    create_posts(database, {"id": 1}, {"id": 2})
    gbk = "缓存".encode("gbk").hex()
    database.script(f"UPDATE posts SET title = CAST(CASE id WHEN 1 THEN X'ff81' ELSE X'{gbk}' END AS TEXT)")
    assert await load_all(connect(BlogSource, database)) == [
        Skipped("1", "it holds bytes that are not text; save it again as UTF-8"),
        Item("2", "缓存"),
    ]


@on("postgres")
async def test_a_value_that_the_server_cannot_send_costs_one_row(database, connect):
    create_posts(database, {"id": 1}, {"id": 2}, {"id": 3}, tags="TEXT")
    query = "SELECT id, title, summary, (6 / (id - 2))::text AS content, url, updated_at FROM posts"
    loaded = await load_items(connect(BlogSource, database, query=query), ["1", "2", "3"])
    assert [type(each) for each in loaded] == [Item, Skipped, Item]


async def test_a_query_maps_any_schema_and_its_text_stays_text(database, connect):
    database.script("CREATE TABLE notes (no INTEGER PRIMARY KEY, name VARCHAR(50), state VARCHAR(9))")
    insert(
        database,
        "notes",
        {"no": 1, "name": "甲%", "state": "live"},
        {"no": 2, "name": "乙", "state": "draft"},
    )
    query = """-- 只要公开的
        SELECT no AS ID, name AS Title, NULL AS summary, '%s %(a)s ? $1 :x @b #c {0} ${d};' AS content,
               CONCAT('/p/', name) AS url, NULL AS updated_at, state
        FROM notes WHERE state LIKE 'li%'; -- done
    """
    source = connect(BlogSource, database, query=query, base_url="https://a.example/blog")
    expected = [
        Item("1", "甲%", "%s %(a)s ? $1 :x @b #c {0} ${d};", url="https://a.example/blog/p/%E7%94%B2%25")
    ]
    assert await load_items(source, ["1", "2"]) == await load_all(source) == expected
    assert await found(source, "%s") == ["1"]


async def test_missing_tables_and_columns_are_named_and_heal(database, connect):
    database.script("CREATE TABLE other (id INTEGER)")
    source = connect(BlogSource, database, table_prefix="my_", refresh_s=600)
    with pytest.raises(SourceError, match="has no table `my_posts`"):
        await versions_of(source)
    database.script("CREATE TABLE my_posts (id INTEGER, title TEXT, summary TEXT, url TEXT, updated_at DATE)")
    with pytest.raises(SourceError, match="`posts` has no column `content`"):
        await versions_of(source)
    with pytest.raises(SourceError, match="has no column `heading`"):
        await versions_of(connect(BlogSource, database, query="SELECT heading FROM my_posts"))
    database.script("ALTER TABLE my_posts ADD content TEXT")
    assert await versions_of(source) == {}


async def test_a_syntax_error_shows_no_sql(database, connect):
    create_posts(database)
    with pytest.raises(SourceError, match="rejected the query") as caught:
        await versions_of(connect(BlogSource, database, query="SELECT id FROM posts WHERE WHERE hush = 1"))
    assert "hush" not in str(caught.value)


async def test_the_accepted_answer_comes_first_and_an_open_fence_swallows_nothing(database, connect):
    database.script(THREADS)
    insert(
        database, "questions", {"id": 1, "title": "问", "body": "# 背景\n正文"}, {"id": 2, "title": "无人答"}
    )
    answers = [("低分", False, -1), ("```sh\n# 注释", False, 9), ("## 做法\n这样", True, 2)]
    for number, (body, accepted, score) in enumerate(answers):
        insert(
            database,
            "answers",
            {"id": number, "question_id": 1, "body": body, "accepted": accepted, "score": score},
        )
    insert(
        database, "tags", {"question_id": 1, "name": "b"}, {"question_id": 1, "name": "a"}, {"question_id": 9}
    )
    text = "# 背景\n正文\n\n# 回答 1（已采纳）\n\n## 做法\n这样\n\n"
    text += "# 回答 2\n\n```sh\n# 注释\n```\n\n# 回答 3\n\n低分"
    sections = (
        Section(0, "背景", 2),
        Section(text.index("# 回答 1"), "回答 1（已采纳）", 1, role="label"),
        Section(text.index("## 做法"), "做法", 3),
        Section(text.index("# 回答 2"), "回答 2", 1, role="label"),
        Section(text.index("# 回答 3"), "回答 3", 1, role="label"),
    )
    assert await load_all(connect(QaSource, database)) == [
        Item("1", "问", text, tags=("a", "b"), extra={"answers": 3, "accepted": True}, sections=sections),
        Item("2", "无人答", extra={"answers": 0}, sections=(), unanswered=True),
    ]


@on("sqlite")
async def test_a_forum_may_have_no_tags_table(database, connect):
    database.script(THREADS + "; DROP TABLE tags; INSERT INTO questions (id) VALUES (1)")
    assert list(await versions_of(connect(QaSource, database, query={"tags": ""}))) == ["1"]


async def test_an_image_keeps_its_keys_until_a_link_is_asked_for(database, connect):
    database.script(
        "CREATE TABLE images (id INT, title TEXT, tags TEXT, category TEXT, thumbnail_url TEXT, url TEXT, "
        "updated_at DATE)"
    )
    links = {"thumbnail_url": "s/a b.png", "url": "a b.png", "updated_at": "2024-03-05"}
    insert(
        database, "images", {"id": 1, "title": "图", "tags": '["\\u732b", 7]', "category": "插画", **links}
    )
    source = connect(GallerySource, database, storage={"public_base": "https://cdn.example/"})
    extra = {"thumbnail_url": "s/a b.png", "category": "插画"}
    assert await load_all(source) == [
        Item("1", "图", "", "", "a b.png", date(2024, 3, 5), ("猫", "7"), ("插画",), extra)
    ]
    assert source.link("a b.png") == Link("https://cdn.example/a%20b.png")
    assert (
        await found(source, "猫") == await found(source, tag="猫") == await found(source, tag="插画") == ["1"]
    )
    assert await source.diagnose() == []
    assert await connect(GallerySource, database).diagnose() == [
        "some links are only paths; set `base_url` to the site's address"
    ]


@on("sqlite")
@pytest.mark.parametrize("kind", [BlogSource, QaSource, GallerySource])
@pytest.mark.parametrize(
    ("body", "settings"),
    [
        ('甲[hidecontent type="payshow"]藏[/hidecontent]乙', {}),
        ("甲[hide]藏[/hide][hide=50]藏[/hide]乙", {}),
        ('甲[hidecontent type="payshow" desc="[VIP] {a}"]藏[/hidecontent]乙', {}),
        ('甲[hide&nbsp;type="a"]藏[/hide][hide:1a2b]藏[/hide:1a2b]{HIDE}藏{/hide}乙', {}),
        ("甲[hide]藏[reply]藏[/hide]藏[/reply]乙", {}),
        ("甲[hide]藏[hide]藏[/hide]藏[/hide]乙", {}),
        ("甲[inner]藏[/inner]乙", {}),
        ("甲[tab]藏[/tab][vip]藏[/vip]乙", {"hidden_shortcodes": ["tab"]}),
    ],
)
async def test_every_kind_hides_what_a_shortcode_hides(database, connect, kind, body, settings):
    database.script("CREATE TABLE t (id INT, title TEXT, body TEXT)")
    insert(database, "t", {"id": 1, "title": "题", "body": body})
    select = "SELECT id, title, body, body AS content, body AS description, '' AS url FROM t"
    query = {"questions": select, "answers": "", "tags": ""} if kind is QaSource else select
    assert [item.content for item in await load_all(connect(kind, database, query=query, **settings))] == [
        f"甲{PLACEHOLDER}乙"
    ]


@on("sqlite")
async def test_an_excerpt_that_is_cut_inside_a_shortcode_hides_it_too(database, connect):
    create_posts(
        database, {"id": 1, "title": "题", "content": "甲[hide]藏藏[/hide]", "summary": "[VIP]甲[hide]藏…"}
    )
    assert [item.summary for item in await load_all(connect(BlogSource, database))] == ["[VIP]甲"]


@pytest.mark.parametrize("flag", ["status", "is_draft", "deleted_at"])
async def test_doctor_names_a_flag_that_a_query_does_not_filter(database, connect, flag):
    database.script(f"CREATE TABLE posts (id INT, title TEXT, content TEXT, {flag} TEXT)")
    for whole in ("SELECT * FROM posts", "SELECT p.id, title, content\nFROM posts AS p"):
        assert f"`{flag}`" in str(await connect(BlogSource, database, query=whole).diagnose())
    query = f"SELECT id, title, content FROM posts WHERE {flag} IS NULL"
    assert flag not in str(await connect(BlogSource, database, query=query).diagnose())
