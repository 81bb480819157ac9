"""A default table is filtered by its plain flags, and an unclear flag stops the site."""

import tomllib
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitehub_blog import BlogSource
from sitehub_core import RefusedError
from sitehub_core.model.source import load_items
from sitehub_core.sources.sql.database import Database
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from tests.sql.proposing import create
from tests.sql.sites import (
    MYSQLS,
    SECRET,
    SERVERS,
    THREADS,
    assert_serves_only,
    engine_of,
    insert,
    load_all,
    on,
)
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio
PAST, FUTURE = "2024-03-05 10:00:00", "2137-01-01 00:00:00"
POSTS = "CREATE TABLE posts (<id>, title TEXT, content TEXT{})"


def pasted(error):
    """The setting at the end of the message, as it reads in hub.toml."""
    return tomllib.loads(str(error)[str(error).index(": query") + 2 :])


@pytest.mark.slow
async def test_plain_flags_filter_from_the_moment_they_are_added(database, connect):
    create(database, POSTS.format(""))
    insert(database, "posts", *({"id": number, "title": SECRET} for number in range(1, 9)), {"id": 9})
    source = connect(BlogSource, database)
    assert len(await versions_of(source)) == 9
    flags = [
        ("is_draft BOOLEAN", "TRUE"),
        ("deleted_at <time>", f"'{PAST}'"),
        ("is_public INT DEFAULT 1", "0"),
        ("hidden CHAR(1) DEFAULT 'N'", "'Y'"),
        ("view_password TEXT", f"'{SECRET}'"),
        ("published_at <time>", f"'{FUTURE}'"),
        ("scheduled_at BIGINT", "5000000000000"),
        ("expires_at <time>", f"'{PAST}'"),
    ]
    for number, (column, private) in enumerate(flags, 1):
        change = f"UPDATE posts SET {column.split()[0]} = {private} WHERE id = {number}"
        create(database, f"ALTER TABLE posts ADD {column}; {change}")
    await assert_serves_only(source, ["9"], range(1, 10))


@on(*MYSQLS)
async def test_a_bit_and_a_latin1_letter_are_switches(database, connect):
    create(
        database,
        POSTS.format(", deleted BIT(1), published BIT(1), hidden CHAR(1) CHARSET latin1 DEFAULT 'n'"),
    )
    database.script("INSERT INTO posts (id, deleted, published) VALUES (1, 0, 1), (2, 1, 1), (3, 0, 0)")
    assert list(await versions_of(connect(BlogSource, database))) == ["1"]


async def test_a_status_stops_the_site_with_a_query_that_works(database, connect):
    create(database, POSTS.format(", status VARCHAR(9), is_draft BOOLEAN"))
    rows = [{"status": "published"}, {"status": SECRET}, {"status": "published", "is_draft": True}]
    insert(database, "posts", *({"id": number, **row} for number, row in enumerate(rows, 1)))
    with pytest.raises(RefusedError, match="`status` of `posts`") as caught:
        await load_items(connect(BlogSource, database), ["1"])
    assert SECRET not in str(caught.value)
    assert list(await versions_of(connect(BlogSource, database, **pasted(caught.value)))) == ["1"]


@on("sqlite")
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("state", 1),
        ("staff_only", 0),
        ("min_level", 0),
        ("readperm", 0),
        ("is_open", 0),
        ("isShared", 0),
        ("is_personal", 1),
        ("withheld", 1),
        ("deleted_by", 1),
        ("visible_by", 1),
        ("min_score", 1),
        ("paid_version", 1),
        ("author_only", 1),
        ("read_points", 1),
        ("visible", "all"),
        ("type", "draft"),
    ],
)
async def test_an_unclear_flag_stops_the_site(database, connect, column, value):
    database.script(f"CREATE TABLE my_images (id, title, url, {column})")
    insert(database, "my_images", {"id": 1, column: value})
    with pytest.raises(RefusedError, match=f'"{column}" = <its public value>'):
        await versions_of(connect(GallerySource, database, table_prefix="my_"))


@on("sqlite")
async def test_unrelated_columns_change_nothing(database, connect):
    names = (
        "views author_id slug zorp is_top comment_status show_toc display_order review_count publisher type "
        "published_by reviewed_by approved_by_id last_reviewed_at review_score spam_score release_version "
        "reading_level author_role author_team points credit reviewed_at open_graph share_count"
    )
    create(
        database, POSTS.format("".join(f", {name} DEFAULT 'x'" for name in names.split()) + ", published_at")
    )
    dates = [None, "2024年3月5日", 20240305, PAST]
    insert(database, "posts", *({"id": number, "published_at": date} for number, date in enumerate(dates)))
    assert len(await versions_of(connect(BlogSource, database))) == len(dates)


async def test_a_date_of_publication_is_in_the_sites_zone_and_beside_created_at_null_is_a_draft(
    database, connect
):
    create(database, POSTS.format(", published_at <time>"))
    just_now = datetime.now(ZoneInfo("Asia/Shanghai")).replace(tzinfo=None, microsecond=0) - timedelta(
        minutes=5
    )
    insert(database, "posts", {"id": 1, "published_at": str(just_now)}, {"id": 2})
    source = connect(BlogSource, database)
    assert set(await versions_of(source)) == {"1", "2"}
    assert set(await versions_of(connect(BlogSource, database, timezone="UTC"))) == {"2"}
    create(database, "ALTER TABLE posts ADD created_at <time>")
    assert set(await versions_of(source)) == {"1"}


async def test_each_of_a_forums_tables_is_filtered(database, connect):
    database.script(THREADS)
    flags = ["questions ADD locked", "questions ADD deleted", "answers ADD is_hidden", "tags ADD is_private"]
    flags.append("questions ADD is_open")
    database.script(";".join(f"ALTER TABLE {flag} BOOLEAN" for flag in flags))
    insert(
        database,
        "questions",
        {"id": 1, "locked": True, "is_open": False},
        {"id": 2, "title": SECRET, "deleted": True},
    )
    answers = [{"question_id": 1, "is_hidden": True}, {"question_id": 2}]
    insert(database, "answers", *({"id": n, "body": SECRET, **row} for n, row in enumerate(answers)))
    insert(database, "tags", {"question_id": 1, "name": SECRET, "is_private": True})
    source = connect(QaSource, database)
    await assert_serves_only(source, ["1"], [1, 2])

    database.script("ALTER TABLE answers ADD state VARCHAR(9) DEFAULT 'visible'")
    with pytest.raises(RefusedError) as caught:
        await versions_of(source)
    assert [item.id for item in await load_all(connect(QaSource, database, **pasted(caught.value)))] == ["1"]


@on(*SERVERS)
async def test_an_account_that_cannot_see_a_flag_serves_only_through_a_query(database, connect):
    create(database, POSTS.format(", is_draft BOOLEAN"))
    insert(database, "posts", {"id": 1, "is_draft": True})
    user = f"few_{database.name}"
    if engine_of(database) == "mysql":
        account = f"'{user}'@'%'"
        database.script(f"CREATE USER {account} IDENTIFIED BY 'pw'")
    else:
        account = user
        database.script(
            f"CREATE ROLE {user} LOGIN PASSWORD 'pw'; GRANT CONNECT ON DATABASE {database.name} TO {user}"
        )
    database.script(f"GRANT SELECT (id, title, content) ON posts TO {account}")
    dsn = database.server.dsn(user, "pw", database.name)

    with pytest.raises(RefusedError, match="grant SELECT"):
        await versions_of(connect(BlogSource, dsn))
    with_query = connect(BlogSource, dsn, query="SELECT id, title, content FROM posts")
    assert (list(await versions_of(with_query)), await with_query.diagnose()) == (["1"], [])


async def test_a_default_table_is_described_once_for_each_reading_of_the_schema(
    database, connect, monkeypatch
):
    """Each description is several round trips, which a read waits for."""
    create(database, POSTS.format(", is_draft BOOLEAN"))
    insert(database, "posts", {"id": 1, "title": "缓存"})
    describe = Database.describe
    described = []

    def noting(self, select, **options):
        described.append(select)
        return describe(self, select, **options)

    monkeypatch.setattr(Database, "describe", noting)
    items = await load_items(connect(BlogSource, database), ["1"])

    assert [item.title for item in items] == ["缓存"]
    assert described == ["SELECT * FROM posts"]
