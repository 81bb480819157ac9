"""The preset for Flarum. Its rules were compared with Flarum's own visibility scopes."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.source import load_items
from sitehub_qa import QaSource
from tests.sql.application_sites import BASE, limited_account, served
from tests.sql.sites import MYSQLS, engine_of, found, insert, on
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio
PUBLIC = {1, 2, 3}
CLOSE = "DELETE FROM group_permission WHERE permission = 'viewForum'"
TAGS_OFF = "UPDATE settings SET value = '[]' WHERE value LIKE '[%'"


@pytest.fixture
def forum(database):
    """The made-up forum, with the types that Flarum 2 gives it on the other engines."""
    script = (Path(__file__).parent / "applications" / "flarum.sql").read_text(encoding="utf-8")
    if engine_of(database) != "mysql":
        script = re.sub(r" unsigned|medium", "", script).replace("datetime", "timestamp")
        script = script.replace("`key`", '"key"').replace("`", "").replace("\\n", "\n")
        script = script.replace("tinyint(1)", "int")
    database.script(script)
    if engine_of(database) == "postgresql":
        for table, column in [
            ("discussions", "is_private"),
            ("posts", "is_private"),
            ("tags", "is_restricted"),
        ]:
            alter = f"ALTER TABLE {table} ALTER {column}"
            database.script(f"{alter} DROP DEFAULT; {alter} TYPE boolean USING {column} = 1")
    return database


@pytest.fixture
def source(forum, connect):
    return connect(QaSource, forum, preset="flarum", base_url=BASE)


async def test_a_guest_reads_the_public_discussions_with_their_times(forum, source):
    forum.script("UPDATE discussions SET slug = 'pool' WHERE id = 1")
    items = await served(source)
    assert set(items) == PUBLIC
    item = items[1]
    assert (item.url, items[2].url, item.tags, item.extra) == (
        f"{BASE}/d/1-pool",
        f"{BASE}/d/2",
        ("综合",),
        {"answers": 1},
    )
    assert item.content.startswith("**最大连接数**从一百")
    assert [item.published_at.isoformat(), item.updated_at.isoformat()] == [
        "2024-01-10T09:30:00+08:00",
        "2024-01-10T13:30:00+08:00",
    ]
    assert await found(source, since=datetime(2024, 3, 12, 3, tzinfo=UTC)) == ["3"]
    assert await found(source, since=datetime(2024, 3, 12, 4, tzinfo=UTC)) == []
    assert await source.diagnose() == []


@on("sqlite")
async def test_a_timezone_that_is_set_wins_and_gets_an_index_of_its_own(forum, source, connect):
    local = connect(QaSource, forum, preset="flarum", base_url=BASE, timezone="Asia/Shanghai")
    assert (await served(local))[1].published_at.isoformat() == "2024-01-10T01:30:00+08:00"
    assert local.settings.digest() != source.settings.digest()


async def test_every_tag_of_a_discussion_must_be_public(forum, source):
    forum.script("""
        INSERT INTO discussion_tag (discussion_id, tag_id) VALUES (2, 3);
        DELETE FROM discussion_tag WHERE discussion_id = 3""")
    assert set(await served(source)) == {1, 3}


async def test_a_closed_forum_serves_only_the_tags_that_admit_guests(forum, source, connect):
    forum.script(f"{CLOSE}; DELETE FROM discussion_tag WHERE discussion_id = 3")
    assert await served(source) == {}
    assert ["members_only = true" in warning for warning in await source.diagnose()] == [True]
    assert set(await served(connect(QaSource, forum, preset="flarum", members_only=True))) == PUBLIC

    forum.script("INSERT INTO group_permission VALUES (2, 'tag2.viewForum')")
    assert list(await versions_of(source)) == ["20"]
    assert await source.diagnose() == []
    forum.script("UPDATE settings SET value = '2' WHERE value = '1'")  # The least number of primary tags.
    assert await served(source) == {}


async def test_tags_restrict_nothing_once_their_extension_is_off(forum, source):
    forum.script(TAGS_OFF)
    assert sorted(map(int, await versions_of(source))) == [1, 2, 3, 20, 21]
    assert [item.tags for item in await load_items(source, ["20"])] == [()]
    forum.script("DROP TABLE discussion_tag; DROP TABLE tags")
    assert len(await versions_of(source)) == 5
    forum.script(CLOSE)
    assert await served(source) == {}


async def test_a_hidden_first_post_leaves_the_replies_and_the_best_answer_leads(forum, source):
    forum.script("""
        UPDATE posts SET hidden_at = '2024-05-01', content = '<t>LEAK</t>' WHERE id = 6;
        UPDATE discussions SET comment_count = 0 WHERE id = 1;
        UPDATE discussions SET first_post_id = NULL WHERE id = 3;
        ALTER TABLE discussions ADD best_answer_post_id int;
        UPDATE discussions SET best_answer_post_id = 8 WHERE id = 2;
        CREATE TABLE post_likes AS SELECT 11 AS post_id""")
    items = await served(source)
    assert set(items) == {2, 3}
    assert items[2].content.startswith("# 回答 1（已采纳）\n\n布隆过滤器")
    assert re.match("这台旧路由器.*\n\n# 回答 1\n\n我的变砖了", items[3].content)


@on("sqlite")
async def test_extensions_with_rules_of_their_own_are_respected(forum, source, connect):
    forum.script("CREATE TABLE blog_meta AS SELECT 2 AS discussion_id, 1 AS is_pending_review")
    assert set(await served(source)) == {1, 3}
    forum.script("DELETE FROM settings")
    insert(
        forum, "settings", {"key": "extensions_enabled", "value": '["flarum-tags","a-see-past-first-post"]'}
    )
    with pytest.raises(RefusedError, match="`a-see-past-first-post`"):
        await load_items(source, ["1"])
    assert set(await served(connect(QaSource, forum, preset="flarum", members_only=True))) == {1, 3}


@on(*MYSQLS)
@pytest.mark.slow
async def test_nothing_is_served_without_a_table_that_guards_privacy(forum, connect):
    guards = {"group_permission", "settings", "tags", "discussion_tag"}
    for withheld in guards:
        dsn = limited_account(forum, "discussions", "posts", *(guards - {withheld}))
        with pytest.raises(RefusedError, match=f"read `{withheld}`.*grant SELECT"):
            await versions_of(connect(QaSource, dsn, preset="flarum"))
    forum.script("DROP TABLE discussion_tag")
    with pytest.raises(SourceError, match="no table `discussion_tag`"):
        await versions_of(connect(QaSource, forum, preset="flarum"))


@on(*MYSQLS)
async def test_tags_that_are_switched_on_later_need_their_grant_at_once(forum, connect):
    forum.script(TAGS_OFF)
    dsn = limited_account(forum, "discussions", "posts", "group_permission", "settings")
    source = connect(QaSource, dsn, preset="flarum", refresh_s=600)
    assert len(await versions_of(source)) == 5
    forum.script("""UPDATE settings SET value = '["flarum-tags"]' WHERE value = '[]'""")
    assert await load_items(source, ["20"]) == []
