"""Proposals for real applications' shapes, as if no preset knew them. No text marked LEAK may be served."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from sitehub_blog import BlogSource
from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Origin
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from tests.sql.proposing import UNRELATED, propose
from tests.sql.sites import engine_of, on

pytestmark = pytest.mark.anyio


def install(database, name):
    statements = (Path(__file__).parent / "applications" / f"{name}.sql").read_text(encoding="utf-8")
    if engine_of(database) == "mysql":  # As the applications themselves connect.
        statements = f"SET sql_mode = '';\n{statements}"
    database.script(statements)


async def public_items(proposed):
    items = await proposed.items()
    assert "LEAK" not in repr([items, proposed.owner.shown])
    assert set(proposed.origin.covering_ids) <= set(items)
    return items


@on("mysql")
@pytest.mark.parametrize(
    ("name", "kind", "doubts"),
    [
        (
            "discuz",
            QaSource,
            ["thread.readperm", "thread.price", "thread.displayorder", "forumfield.viewperm"],
        ),
        ("flarum", QaSource, ["posts.type", "group_permission"]),
        ("piwigo", GallerySource, ["images.level"]),
        ("lsky", GallerySource, ["images.permission"]),
        ("zblog", BlogSource, ["log_Status", "log_Meta"]),
    ],
)
async def test_with_nobody_to_answer_the_doubts_are_named(database, connect, name, kind, doubts):
    install(database, name)
    with pytest.raises(HubError) as caught:
        await propose(connect, kind, database)
    assert [doubt for doubt in doubts if doubt not in str(caught.value)] == []


@on("sqlite")
async def test_flaskbb_serves_the_forums_that_guests_may_enter_in_utc(database, connect):
    install(database, "flaskbb")
    proposed = await propose(connect, QaSource, database)
    items = await public_items(proposed)
    assert {key: item.updated_at for key, item in items.items()} == {
        "1": datetime(2024, 2, 11, 1, 30, tzinfo=UTC)
    }
    database.script("DELETE FROM forumgroups WHERE group_id = 6")
    assert await proposed.ids() == set()


@on("mysql")
async def test_ghost_needs_no_answer_and_is_in_utc(database, connect):
    install(database, "ghost")
    items = await public_items(await propose(connect, BlogSource, database))
    assert {key: item.updated_at for key, item in items.items()} == {
        "a": datetime(2024, 1, 10, 1, 30, tzinfo=UTC)
    }


@on("mysql")
async def test_emlog_needs_no_answer(database, connect):
    install(database, "emlog")
    database.script(
        "UPDATE emlog_blog SET date = 4000000000 WHERE gid = 33; UPDATE emlog_blog SET tags = '1,2'"
    )
    items = await public_items(await propose(connect, BlogSource, database))
    assert {key: item.tags for key, item in items.items()} == {"10": ()}


@on("mysql")
async def test_zblog_is_read_through_its_columns_prefix(database, connect):
    install(database, "zblog")
    answers = {"log_Status": "= 0", "log_Type": "= 0", "log_IsLock": UNRELATED, "log_Meta": UNRELATED}
    items = await public_items(await propose(connect, BlogSource, database, answers))
    assert {key: item.title for key, item in items.items()} == {"10": "数据库连接池到底该开多大"}


@on("mysql", "mariadb")
async def test_question2answer_has_questions_and_answers_in_one_table(database, connect):
    install(database, "question2answer")
    database.script("UPDATE qa_posts SET tags = '连接池,mysql' WHERE postid = 100")
    proposed = await propose(connect, QaSource, database)
    items = await public_items(proposed)
    assert {key: item.extra for key, item in items.items()} == {"100": {"answers": 2, "accepted": True}}
    assert items["100"].tags == ("mysql", "连接池")
    assert "（已采纳）\n\n我们用的是十六" in items["100"].content
    assert sorted(row[0] for row in database.sql(proposed.settings["query"]["answers"])) == [101, 102]
    assert await BlogSource.recognise(Origin(dsn=database.reader_dsn)) == []


@on("mysql", "mariadb")
async def test_lsky_has_titles_and_links_to_files(database, connect):
    install(database, "lsky")
    answers = {"images.permission": "= 1", "images.group_id": UNRELATED}
    items = await public_items(await propose(connect, GallerySource, database, answers))
    assert [(item.title, item.url, item.categories) for item in items.values()] == [
        ("川西彩林.jpg", "https://img.example.com/i/2024/03/10/65ed0a1b2c3d1.jpg", ("旅行",)),
        ("连接池架构图.png", "https://img.example.com/i/2024/03/10/65ed0a1b2c3d2.jpg", ("旅行",)),
    ]


@on("mysql", "mariadb")
async def test_piwigos_shape_keeps_out_private_albums_and_photos_in_none(database, connect):
    install(database, "piwigo")
    proposed = await propose(connect, GallerySource, database, {"images.level": "= 0"})
    assert set(await public_items(proposed)) == {"1", "2"}
    database.script("DELETE FROM piwigo_image_category WHERE image_id = 2")
    assert await proposed.ids() == {"1"}


@on("mysql", "mariadb")
async def test_flarums_shape_keeps_out_restricted_tags_and_their_children(database, connect):
    install(database, "flarum")
    answers = {"posts.type": "'comment'", "group_permission": "yes"}
    items = await public_items(await propose(connect, QaSource, database, answers))
    assert set(items) == {"1", "2", "3"}
    assert items["1"].content.startswith("**最大连接数**从一百")
    assert items["1"].updated_at == datetime(2024, 1, 10, 5, 30, tzinfo=UTC)


@on("mysql")
async def test_discuzs_shape_keeps_out_what_guests_cannot_read(database, connect):
    install(database, "discuz")
    answers = {
        "replies too": "= 0",
        "thread.status": ["= 0", "= 2"],
        "forum.status": "= 1",
        "perm`": ["= 0", "= ''"],
        **dict.fromkeys(["price", "displayorder", "post.status"], "= 0"),
        **dict.fromkeys(["special", "posttableid", "forum.type"], UNRELATED),
    }
    items = await public_items(await propose(connect, QaSource, database, answers))
    assert {key: item.extra["answers"] for key, item in items.items()} == {"10": 2, "37": 1, "39": 0, "40": 0}
    assert "[b]" not in items["10"].content
