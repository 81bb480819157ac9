from datetime import UTC, datetime

import pytest

from sitehub_core import SourceError
from sitehub_qa import QaSource
from tests.sql.sites import SECRET, assert_serves_only, insert, load_all, on, schema
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio
BASE = "https://qa.example"
GONE = "2024-03-06 00:00:00"


@pytest.fixture
def discourse(database):
    database.script(schema("discourse"))
    database.script("INSERT INTO categories VALUES (1, '求助', false), (2, '员工', true)")
    add_topic(database, 1, "连接池", slug="pool", closed=True)
    insert(
        database,
        "posts",
        {"id": 100, "topic_id": 1, "post_number": 2, "raw": "调小"},
        {"id": 101, "topic_id": 1, "post_number": 3, "raw": "调大", "like_count": 5},
    )
    return database


def add_topic(database, number, text, first_post=None, **topic):
    usual = {"id": number, "title": text, "category_id": 1, "bumped_at": "2024-03-05 17:00:00"}
    insert(database, "topics", usual | topic)
    insert(database, "posts", {"topic_id": number, "post_number": 1, "raw": text, **(first_post or {})})


@on("postgres")
async def test_discourse_serves_only_what_a_visitor_sees(discourse, connect):
    hidden_posts = [{"hidden": True}, {"user_deleted": True}, {"deleted_at": GONE}]
    hidden_posts += [{"post_type": kind} for kind in (3, 4)]
    hidden_topics = [
        {},  # A shared draft, below.
        {"archetype": "private_message", "category_id": None},
        {"archetype": "private_message"},
        {"category_id": 2},
        {"visible": False},
        {"deleted_at": GONE},
        *({"first_post": post} for post in hidden_posts),
    ]
    for number, topic in enumerate(hidden_topics, start=2):
        add_topic(discourse, number, SECRET, **topic)
        insert(discourse, "posts", {"topic_id": number, "post_number": 2, "raw": SECRET})
    for number, post in enumerate(hidden_posts, start=4):
        insert(discourse, "posts", {"topic_id": 1, "post_number": number, "raw": SECRET, **post})
    discourse.script(f"""
        INSERT INTO shared_drafts VALUES (2, 1);
        INSERT INTO tags VALUES (1, 'free'), (2, 'shown'), (3, '{SECRET}');
        INSERT INTO topic_tags VALUES (1, 1), (1, 2), (1, 3);
        INSERT INTO tag_group_memberships VALUES (2, 20), (3, 30);
        INSERT INTO tag_group_permissions VALUES (20, 0), (20, 3), (30, 3)""")
    source = connect(QaSource, discourse, preset="discourse", base_url=BASE)
    await assert_serves_only(source, ["1"], range(20))
    (item,) = await load_all(source)
    assert (item.content, item.url, item.updated_at, item.tags, item.categories, item.extra) == (
        "连接池\n\n# 回答 1\n\n调大\n\n# 回答 2\n\n调小",
        f"{BASE}/t/pool/1",
        datetime(2024, 3, 5, 17, tzinfo=UTC),
        ("free", "shown"),
        ("求助",),
        {"answers": 2},
    )


@on("postgres")
async def test_discourse_serves_posts_in_staff_colours_and_dates_a_topic(discourse, connect):
    discourse.script(
        "UPDATE posts SET post_type = 2; ALTER TABLE topics ADD created_at timestamp DEFAULT '2020-01-02'"
    )
    (item,) = await load_all(connect(QaSource, discourse, preset="discourse"))
    assert (item.extra, item.published_at) == ({"answers": 2}, datetime(2020, 1, 2, tzinfo=UTC))


@on("postgres")
async def test_discourses_private_topics_and_replies_stay_out(discourse, connect):
    discourse.script("""
        INSERT INTO categories VALUES (3, '工单', false);
        INSERT INTO site_settings VALUES ('private_topics_enabled', 't'), ('private_replies_enabled', 't');
        INSERT INTO topic_custom_fields VALUES (2, 'private_replies', 'true')""")
    add_topic(discourse, 2, "作业")
    insert(discourse, "posts", {"topic_id": 2, "post_number": 2, "raw": SECRET})
    add_topic(discourse, 3, SECRET, category_id=3)
    discourse.script("""
        CREATE TABLE category_custom_fields AS
        SELECT 3 AS category_id, 'private_topics_enabled' AS name, 'true' AS value""")
    await assert_serves_only(connect(QaSource, discourse, preset="discourse"), ["1", "2"], range(5))
    discourse.script("REVOKE SELECT ON category_custom_fields FROM reader")
    with pytest.raises(SourceError, match=r"read `category_custom_fields`.*grant SELECT"):
        await versions_of(connect(QaSource, discourse, preset="discourse"))
    discourse.script("DELETE FROM site_settings")
    assert len(await versions_of(connect(QaSource, discourse, preset="discourse"))) == 3


@on("postgres")
@pytest.mark.parametrize(
    "solved",
    [
        "INSERT INTO topic_custom_fields VALUES (1, 'accepted_answer_post_id', '100'), (1, 'other', '101')",
        "CREATE TABLE discourse_solved_solved_topics AS SELECT 1 AS topic_id, 100 AS answer_post_id",
        "CREATE TABLE discourse_solved_solved_topics AS SELECT 7 AS id, 1 AS topic_id;"
        "CREATE TABLE discourse_solved_topic_answers AS SELECT 7 AS solved_topic_id, 100 AS answer_post_id",
    ],
)
async def test_discourse_finds_the_accepted_answer_in_every_layout(discourse, connect, solved):
    discourse.script(solved)
    (item,) = await load_all(connect(QaSource, discourse, preset="discourse"))
    assert item.content == "连接池\n\n# 回答 1（已采纳）\n\n调小\n\n# 回答 2\n\n调大"


@on("postgres")
async def test_discourse_is_served_without_likes_and_category_names(discourse, connect):
    discourse.script("ALTER TABLE posts DROP like_count; ALTER TABLE categories DROP name")
    (item,) = await load_all(connect(QaSource, discourse, preset="discourse"))
    assert (item.content, item.categories) == ("连接池\n\n# 回答 1\n\n调小\n\n# 回答 2\n\n调大", ())


async def assert_needs_members_only(connect, database, preset):
    source = connect(QaSource, database, preset=preset)
    await assert_serves_only(source, [], [1])
    assert ["members_only = true" in warning for warning in await source.diagnose()] == [True]
    assert list(await versions_of(connect(QaSource, database, preset=preset, members_only=True))) == ["1"]


@on("postgres")
async def test_a_discourse_that_requires_a_login_is_private(discourse, connect):
    discourse.script("INSERT INTO site_settings VALUES ('login_required', 't')")
    await assert_needs_members_only(connect, discourse, "discourse")
    discourse.script("REVOKE SELECT ON site_settings FROM reader")
    with pytest.raises(SourceError, match="does not let this account read `site_settings`"):
        await versions_of(connect(QaSource, discourse, preset="discourse"))


async def test_answer_serves_only_what_a_visitor_sees(database, connect):
    database.script(schema("answer"))
    first = 10010000000000001
    questions = [{"status": 1}, {"status": 2}, {"status": 10}, {"status": 11}, {"show": 2}]
    for number, question in enumerate(questions):
        text = "问" if number < 2 else SECRET
        insert(database, "question", {"id": first + number, "title": text, "original_text": text, **question})
    database.script(f"""
        INSERT INTO answer VALUES (1, {first}, '高票', 1, 1, 9), (2, {first}, '采纳', 1, 2, 0),
            (3, {first}, '{SECRET}', 10, 1, 0), (4, {first}, '{SECRET}', 11, 1, 0),
            (5, {first + 2}, '{SECRET}', 1, 1, 0);
        INSERT INTO tag VALUES (1, 'mysql', 'MySQL', 1), (2, 'a', '{SECRET}', 10), (3, 'b', '{SECRET}', 1);
        INSERT INTO tag_rel VALUES ({first}, 1, 1), ({first}, 2, 1), ({first}, 3, 10);
        INSERT INTO site_info VALUES ('security', '{{"login_required":false}}', 1)""")
    source = connect(QaSource, database, preset="answer", base_url=BASE)
    await assert_serves_only(source, [str(first), str(first + 1)], range(first, first + 9))
    item, _ = await load_all(source)
    assert (item.content, item.url, item.tags, item.extra) == (
        "问\n\n# 回答 1（已采纳）\n\n采纳\n\n# 回答 2\n\n高票",
        f"{BASE}/questions/10010000000000001",
        ("MySQL",),
        {"answers": 2, "accepted": True},
    )
    assert item.updated_at is not None


async def test_an_answer_site_that_requires_a_login_is_private(database, connect):
    database.script(schema("answer"))
    insert(database, "question", {"id": 1, "original_text": "问"})
    insert(database, "site_info", {"type": "security", "content": '{"login_required":true}'})
    await assert_needs_members_only(connect, database, "answer")


@on("sqlite")
async def test_answer_keeps_utc_in_sqlite(database, connect):
    database.script(schema("answer"))
    insert(database, "question", {"id": 1, "original_text": "问", "created_at": "2024-03-05 17:00:00"})
    (item,) = await load_all(connect(QaSource, database, preset="answer"))
    assert item.published_at.isoformat() == "2024-03-06T01:00:00+08:00"
